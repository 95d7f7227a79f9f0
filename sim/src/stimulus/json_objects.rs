//! Cuts a stimulus file into its objects, so that each is parsed alone and has a line for messages.
//!
//! A line that is one object of plain JSON goes straight to a fast parser. All else goes to one of JSON5, which allows
//! hexadecimal numbers, single quotes, bare keys and trailing commas. The tokens here are only for what that cannot do:
//! find where an object ends without reading the whole file, keep wide integers exact, and bound the nesting.

use std::io::{BufRead, BufReader, ErrorKind, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::json::{Entry, Json};

const EXAMPLE: &str = r#"{"cycle": 7, "event": "irq", "fields": {"line": 3}}"#;
/// The JSON5 parser recurses without a limit. No schema's structures and arrays go half as deep.
const DEEPEST: usize = 64;
/// A number of more characters may be an integer above 64 bits, which either parser would round to a float.
const ALWAYS_EXACT_DIGITS: usize = 18;

/// The outermost objects of a file. They may be the elements of a list.
pub(super) struct Objects<R> {
    file: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    /// The line in hand, its number, and how much of it has been taken.
    text: String,
    line: usize,
    at: usize,
    /// Why the file could not be read to its end.
    failure: Option<String>,
}

impl<R: Read> Objects<R> {
    pub fn new(file: R) -> Self {
        let file = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file));
        Self { file, text: String::new(), line: 0, at: 0, failure: None }
    }

    /// The next object's first line, and what `read` makes of its entries.
    pub fn next<T>(&mut self, read: impl FnOnce(&[Entry]) -> Result<T, String>) -> Option<(usize, Result<T, String>)> {
        let (line, text) = loop {
            if self.at == self.text.len()
                && self.next_line()
                && let Ok(object) = serde_json::from_str::<Json>(self.text.trim_end_matches([',', ' ', '\r', '\n']))
                && let Json::Object(entries) = &object
                && !object.has_float()
            {
                self.at = self.text.len();
                return Some((self.line, read(entries)));
            }
            match self.token().map(str::trim) {
                None => return Some((self.line, Err(self.failure.take()?))),
                Some("" | "[" | "," | "]" | "\u{feff}") => {}
                Some("{") => break (self.line, self.object()),
                Some(other) => {
                    let cause = format!("{other:?} is outside any object");
                    break (self.line, Err(cause));
                }
            }
        };
        if let Some(failure) = self.failure.take() {
            return Some((self.line, Err(failure)));
        }
        let advise = |cause| format!("{cause}; each event is one whole object, such as {EXAMPLE}");
        let parse = |text: String| match json5::from_str(&text) {
            Ok(Json::Object(entries)) => read(&entries),
            Ok(other) => Err(advise(format!("{other} is not an object"))),
            // Its position would be in `text`, not in the file.
            Err(error) => Err(advise(error.code().map_or_else(|| error.to_string(), |code| code.to_string()))),
        };
        Some((line, text.map_err(advise).and_then(parse)))
    }

    /// Whether there is one.
    fn next_line(&mut self) -> bool {
        self.text.clear();
        self.at = 0;
        if self.failure.is_none() {
            let read = self.file.read_line(&mut self.text);
            self.line += usize::from(!matches!(read, Ok(0)));
            self.failure = read.err().map(|error| match error.kind() {
                ErrorKind::InvalidData => "this is not UTF-8; save the file in that encoding".into(),
                _ => error.to_string(),
            });
        }
        !self.text.is_empty()
    }

    /// The next string, word or other character. A comment is a space.
    fn token(&mut self) -> Option<&str> {
        if self.at == self.text.len() && !self.next_line() {
            return None;
        }
        let (start, rest) = (self.at, &self.text[self.at..]);
        let first = rest.chars().next()?;
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
        let (length, is_comment) = match first {
            '"' | '\'' => (end_of_string(rest, first), false),
            _ if first == '#' || rest.starts_with("//") => (rest.find(['\n', '\r']), true),
            _ if rest.starts_with("/*") => return Some(if self.pass_block_comment() { " " } else { "/*" }),
            _ if is_in_word(first) => (rest.find(|c| !is_in_word(c)), false),
            _ => (Some(first.len_utf8()), false),
        };
        self.at += length.unwrap_or(rest.len());
        Some(if is_comment { " " } else { &self.text[start..self.at] })
    }

    /// Whether it ends. One that does not is a mistake of its first line.
    fn pass_block_comment(&mut self) -> bool {
        let first_line = self.line;
        self.at += "/*".len();
        loop {
            if let Some(length) = self.text[self.at..].find("*/") {
                self.at += length + "*/".len();
                return true;
            }
            if !self.next_line() {
                self.line = if self.failure.is_some() { self.line } else { first_line };
                return false;
            }
        }
    }

    /// Reads on from an object's opening brace, and returns it as JSON5.
    fn object(&mut self) -> Result<String, String> {
        let (mut text, mut depth) = (String::from("{"), 1);
        while depth > 0 {
            let token = self.token().ok_or("a bracket or a quote in this object is never closed")?;
            match token {
                "{" | "[" if depth == DEEPEST => return Err(format!("brackets nest more than {DEEPEST} deep")),
                "{" | "[" => depth += 1,
                "}" | "]" => depth -= 1,
                _ => {}
            }
            let is_number = token.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+');
            let quote = if is_number && token.len() > ALWAYS_EXACT_DIGITS { "\"" } else { "" };
            text.extend([quote, token, quote]);
        }
        Ok(text)
    }
}

/// Where the string at the start of `text` ends: after its closing `quote`, or with its line if it has none.
fn end_of_string(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    let (at, last) = text.char_indices().skip(1).find(|&(_, c)| {
        let is_last = c == '\n' || c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_last
    })?;
    Some(at + usize::from(last == quote))
}
