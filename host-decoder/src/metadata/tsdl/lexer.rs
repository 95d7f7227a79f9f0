//! Cuts TSDL into tokens.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Number(u64),
    Text(String),
    Symbol(&'static str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Symbol(text) => write!(f, "`{text}`"),
            Self::Number(number) => write!(f, "`{number}`"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::End => write!(f, "the end of the file; the metadata may be only partly written"),
        }
    }
}

/// Longer symbols come before those they start with.
const SYMBOLS: [&str; 19] =
    ["...", ":=", "->", ";", "=", "{", "}", ",", "[", "]", "(", ")", ".", "*", "+", "-", "<", ">", ":"];

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    rest: &'a [u8],
    pub line: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn next(&mut self) -> Result<Token<'a>, String> {
        self.skip_blanks()?;
        match *self.rest {
            [] => Ok(Token::End),
            [b'L', b'"' | b'\'', ..] => {
                self.take(1);
                self.next()
            }
            [b'"', ..] => Ok(Token::Text(self.quoted(b'"')?)),
            [b'\'', ..] => match self.quoted(b'\'')?.parse::<char>() {
                Ok(character) => Ok(Token::Number(character.into())),
                Err(_) => Err("a character constant must hold one character".into()),
            },
            [b'0'..=b'9', ..] => number(self.word()?).map(Token::Number),
            [first, ..] if is_word_byte(first) => self.word().map(Token::Word),
            [first, ..] => {
                let symbol = SYMBOLS
                    .into_iter()
                    .filter(|it| it.as_bytes()[0] == first)
                    .find(|it| self.rest.starts_with(it.as_bytes()));
                let symbol = symbol.ok_or_else(|| format!("unexpected character {:?}", char::from(first)))?;
                self.take(symbol.len());
                Ok(Token::Symbol(symbol))
            }
        }
    }

    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(count);
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, limit: usize, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.rest.iter().take(limit).take_while(|&&byte| wanted(byte)).count())
    }

    fn word(&mut self) -> Result<&'a str, String> {
        str::from_utf8(self.take_while(usize::MAX, is_word_byte)).map_err(|_| "this is not UTF-8 text".into())
    }

    fn skip_blanks(&mut self) -> Result<(), String> {
        loop {
            let length = match self.rest {
                [b'/', b'*', comment @ ..] => {
                    4 + memchr::memmem::find(comment, b"*/")
                        .ok_or("a comment is not closed; the metadata may be only partly written")?
                }
                [b'/', b'/', ..] => memchr::memchr(b'\n', self.rest).unwrap_or(self.rest.len()),
                [blank @ (b' ' | b'\t'..=b'\r'), rest @ ..] => {
                    (self.line, self.rest) = (self.line + usize::from(*blank == b'\n'), rest);
                    continue;
                }
                _ => return Ok(()),
            };
            self.line += self.take(length).iter().filter(|&&byte| byte == b'\n').count();
        }
    }

    fn quoted(&mut self, quote: u8) -> Result<String, String> {
        self.take(1);
        let mut text = Vec::new();
        loop {
            text.extend_from_slice(self.take_while(usize::MAX, |byte| ![quote, 0, b'\n', b'\\'].contains(&byte)));
            match *self.rest {
                [] | [b'\n', ..] | [b'\\'] => {
                    return Err("a string is not closed; the metadata may be only partly written".into());
                }
                [0, ..] => return Err("a string holds a null byte".into()),
                [b'\\', ..] => self.escape(&mut text)?,
                [byte, ..] => {
                    self.take(1);
                    if byte == quote {
                        // As in C, the text ends at an escaped null.
                        let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
                        return Ok(String::from_utf8_lossy(text).into_owned());
                    }
                    text.push(byte);
                }
            }
        }
    }

    fn escape(&mut self, text: &mut Vec<u8>) -> Result<(), String> {
        let letter = self.rest[1];
        self.take(if matches!(letter, b'0'..=b'7') { 1 } else { 2 });
        let mut digits = |limit, radix| {
            let digits = self.take_while(limit, |byte| char::from(byte).is_digit(radix));
            str::from_utf8(digits).ok().and_then(|digits| u32::from_str_radix(digits, radix).ok())
        };
        let invalid = || format!("invalid escape sequence `\\{}`", letter.escape_ascii());
        let byte = match letter {
            b'u' | b'U' => {
                let character = digits(if letter == b'u' { 4 } else { 8 }, 16).and_then(char::from_u32);
                text.extend(character.ok_or_else(invalid)?.encode_utf8(&mut [0; 4]).bytes());
                return Ok(());
            }
            b'0'..=b'7' => digits(3, 8).and_then(|value| u8::try_from(value).ok()).ok_or_else(invalid)?,
            b'x' | b'X' => digits(2, 16).ok_or_else(invalid)? as u8,
            b'a' => 0x07,
            b'b' => 0x08,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 0x0b,
            b'\\' | b'\'' | b'"' | b'?' => letter,
            _ => return Err(invalid()),
        };
        text.push(byte);
        Ok(())
    }
}

fn number(word: &str) -> Result<u64, String> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).map_err(|_| format!("`{word}` is not an integer of up to 64 bits"))
}
