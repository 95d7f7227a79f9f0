//! The syntax of conditions, such as `irq or (addr & 0xf000 == 0x4000 and data > 7)`.

use std::cmp::Ordering;
use std::str::FromStr;

use num_bigint::BigInt;

use crate::QueryError;

/// Parentheses and negations inside one another.
const MAX_DEPTH: usize = 64;
const SYMBOLS: [&str; 14] = ["==", "!=", "<=", ">=", "&&", "||", "<", ">", "=", "!", "&", "(", ")", ","];

/// A condition on an event's name and fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition(pub(super) Expression);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expression {
    /// An event name, which may have wildcards.
    Event(String),
    Compare(Comparison),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Comparison {
    pub field: String,
    pub mask: Option<BigInt>,
    pub operator: Operator,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token<'a> {
    Symbol(&'static str),
    Word(&'a str),
    Quoted(&'a str),
}

impl Operator {
    fn of(token: Token) -> Option<Self> {
        Some(match token {
            Token::Symbol("==" | "=") => Self::Equal,
            Token::Symbol("!=") => Self::NotEqual,
            Token::Symbol("<") => Self::Less,
            Token::Symbol("<=") => Self::AtMost,
            Token::Symbol(">") => Self::Greater,
            Token::Symbol(">=") => Self::AtLeast,
            _ => return None,
        })
    }

    /// Whether it holds of two values in this order; `None` is unordered, as NaN is.
    #[inline]
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Self::NotEqual, |order| match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        })
    }
}

impl Condition {
    /// Holds of events that have any of these names, in which `*` and `?` are wildcards.
    pub fn events(names: impl IntoIterator<Item = String>) -> Self {
        Self(Expression::Any(names.into_iter().map(Expression::Event).collect()))
    }

    /// Reads a condition followed by a bound on its count, such as `irq >= 1` or `(line == 3) < 10`.
    pub(crate) fn with_count(text: &str) -> Result<(Self, Operator, u64), QueryError> {
        let tokens = tokenize(text)?;
        if let [condition @ .., operator, Token::Word(count)] = &tokens[..]
            && let Some(operator) = Operator::of(*operator)
            && let Some(count) = integer(count).and_then(|count| count.try_into().ok())
        {
            return Ok((Parser::whole(condition)?, operator, count));
        }
        Err(QueryError::Syntax("expected events, a comparison and a count, such as `irq >= 1`".into()))
    }
}

impl FromStr for Condition {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self, QueryError> {
        Parser::whole(&tokenize(text)?)
    }
}

/// Reads a whole number in decimal, or with `0x`, `0o` or `0b`.
pub(super) fn integer(text: &str) -> Option<BigInt> {
    let text = text.to_ascii_lowercase();
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, &*text), |rest| (-1, rest));
    let prefixed = |(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, radix));
    let (digits, radix) = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(prefixed).unwrap_or((unsigned, 10));
    Some(BigInt::parse_bytes(digits.as_bytes(), radix)? * sign)
}

fn tokenize(text: &str) -> Result<Vec<Token<'_>>, QueryError> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let (token, length) = if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            (Token::Symbol(symbol), symbol.len())
        } else if matches!(first, '"' | '\'') {
            let (inner, _) = rest[1..].split_once(first).ok_or(QueryError::Syntax("a quote is not closed".into()))?;
            (Token::Quoted(inner), inner.len() + 2)
        } else {
            match rest.find(|c: char| c.is_whitespace() || "=!<>&|(),\"'".contains(c)).unwrap_or(rest.len()) {
                0 => return Err(QueryError::Syntax(format!("unexpected `{first}`; write `or` for either"))),
                length => (Token::Word(&rest[..length]), length),
            }
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
}

impl<'a> Parser<'a> {
    fn whole(tokens: &'a [Token<'a>]) -> Result<Condition, QueryError> {
        let mut parser = Self { tokens };
        let expression = parser.any(0)?;
        if parser.tokens.is_empty() { Ok(Condition(expression)) } else { Err(parser.expected("`and` or `or`")) }
    }

    fn expected(&self, what: &str) -> QueryError {
        QueryError::Syntax(match self.tokens.first() {
            Some(Token::Symbol(text) | Token::Word(text) | Token::Quoted(text)) => {
                format!("expected {what}, not `{text}`")
            }
            None => format!("expected {what} at the end"),
        })
    }

    fn accept(&mut self, spellings: &[&str]) -> bool {
        let found = matches!(self.tokens.first(), Some(Token::Symbol(text) | Token::Word(text))
            if spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(text)));
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn text(&mut self, what: &str) -> Result<String, QueryError> {
        let [Token::Word(text) | Token::Quoted(text), rest @ ..] = self.tokens else { return Err(self.expected(what)) };
        self.tokens = rest;
        Ok((*text).to_owned())
    }

    fn any(&mut self, depth: usize) -> Result<Expression, QueryError> {
        let mut terms = vec![self.all(depth)?];
        while self.accept(&["or", "||", ","]) {
            terms.push(self.all(depth)?);
        }
        Ok(Expression::Any(terms))
    }

    fn all(&mut self, depth: usize) -> Result<Expression, QueryError> {
        let mut terms = vec![self.term(depth)?];
        while self.accept(&["and", "&&"]) {
            terms.push(self.term(depth)?);
        }
        Ok(Expression::All(terms))
    }

    fn term(&mut self, depth: usize) -> Result<Expression, QueryError> {
        if depth > MAX_DEPTH {
            return Err(QueryError::Syntax(format!("nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        if self.accept(&["not", "!"]) {
            return Ok(Expression::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.accept(&["("]) {
            let inner = self.any(depth + 1)?;
            return if self.accept(&[")"]) { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        let name = self.text("an event or a field")?;
        let mut mask = None;
        if self.accept(&["&"]) {
            let not_a_mask = self.expected("a mask");
            mask = Some(integer(&self.text("a mask")?).ok_or(not_a_mask)?);
        }
        match self.tokens.first().copied().and_then(Operator::of) {
            Some(operator) => {
                self.tokens = &self.tokens[1..];
                Ok(Expression::Compare(Comparison { field: name, mask, operator, value: self.text("a value")? }))
            }
            None if mask.is_some() => Err(self.expected("a comparison")),
            None => Ok(Expression::Event(name)),
        }
    }
}
