//! Splits a condition into words, symbols and quoted texts.

use crate::QueryError;
use crate::numeral::Pattern;

const SYMBOLS: [&str; 14] = ["==", "!=", "<=", ">=", "&&", "||", "<", ">", "=", "!", "&", "(", ")", ","];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Symbol(&'static str),
    Word(&'a str),
    Quoted(&'a str),
}

pub fn tokenize(text: &str) -> Result<Vec<Token<'_>>, QueryError> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let (token, length) = match (SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)), word_length(rest)) {
            (Some(symbol), _) => (Token::Symbol(symbol), symbol.len()),
            (None, 0) if first == '|' => {
                return Err(QueryError::Syntax("unexpected `|`; write `or` for either".into()));
            }
            (None, 0) => {
                let unclosed = QueryError::Syntax("a quote is not closed".into());
                let (inner, _) = rest[1..].split_once(first).ok_or(unclosed)?;
                (Token::Quoted(inner), inner.len() + 2)
            }
            (None, length) => (Token::Word(&rest[..length]), length),
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

/// An apostrophe belongs to a word if it is a Verilog literal's, as in `16'h4000` or `'b1x0`.
fn word_length(text: &str) -> usize {
    let plain = |text: &str| text.find(|c: char| c.is_whitespace() || "=!<>&|(),\"'".contains(c)).unwrap_or(text.len());
    let mut length = plain(text);
    while let Some(rest) = text[length..].strip_prefix('\'') {
        let (word, after) = rest.split_at(plain(rest));
        let digits = word.split(['.', '/']).next().unwrap_or(word);
        let is_literal = Pattern::parse(&format!("'{digits}")).is_some() && !after.starts_with('\'');
        if !(is_literal || text[..length].ends_with(|c: char| c.is_ascii_digit())) {
            break;
        }
        length += 1 + word.len();
    }
    length
}
