//! Cuts a stimulus file into its objects, so that each is parsed alone and has a line for messages.

/// The JSON parser recurses without a limit. No schema's structures and arrays go half as deep.
const DEEPEST: usize = 64;
/// A number of more characters may be an integer above 64 bits, which the JSON parser would round to a float.
const ALWAYS_EXACT_DIGITS: usize = 18;

/// Each outermost object's first line, and its text as JSON5. They may be the elements of a list.
pub(super) struct Objects<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Objects<'a> {
    pub fn new(file: &'a str) -> Self {
        Self { rest: file, line: 1 }
    }

    /// The next string, word or other character that is not in a comment.
    fn token(&mut self) -> Option<&'a str> {
        loop {
            let rest = self.rest;
            let first = rest.chars().next()?;
            let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
            let (length, is_comment) = match first {
                '"' | '\'' => (end_of_string(rest, first), false),
                _ if first == '#' || rest.starts_with("//") => (rest.find(['\n', '\r']), true),
                _ if rest.starts_with("/*") => rest[2..].find("*/").map_or((Some(2), false), |at| (Some(at + 4), true)),
                _ if is_in_word(first) => (rest.find(|c| !is_in_word(c)), false),
                _ => (Some(first.len_utf8()), false),
            };
            let token;
            (token, self.rest) = rest.split_at(length.unwrap_or(rest.len()));
            self.line += token.matches('\n').count();
            if !is_comment {
                return Some(token);
            }
        }
    }

    /// Reads on from an object's opening brace.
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
            // The space keeps two words apart that had only a comment between them.
            text.extend([quote, token, quote, " "]);
        }
        Ok(text)
    }
}

impl Iterator for Objects<'_> {
    type Item = (usize, Result<String, String>);

    fn next(&mut self) -> Option<Self::Item> {
        let is_between_objects = |token: &&str| matches!(token.trim(), "" | "[" | "," | "]" | "\u{feff}");
        let token = std::iter::from_fn(|| self.token()).find(|token| !is_between_objects(token))?;
        let line = self.line;
        Some((line, if token == "{" { self.object() } else { Err(format!("{token:?} is outside any object")) }))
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
