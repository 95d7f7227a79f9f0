//! The parser's state, and what all of TSDL's constructs share: tokens, expressions and blocks of attributes.

use std::collections::{BTreeMap, HashMap};

use super::lexer::{Lexer, Token};
use crate::metadata::{ByteOrder, FieldType, TraceClass, TypeBudget, check_nesting};

pub(super) type Parsed<T> = Result<T, String>;

pub(super) struct Parser<'a> {
    lexer: Lexer<'a>,
    pub token: Token<'a>,
    /// The line of the last token that was consumed, or of the one that is not acceptable.
    pub line: usize,
    pub trace: TraceClass,
    pub native: ByteOrder,
    /// Named types by lexical scope, innermost last. Tagged names are as in `struct point`.
    pub aliases: Vec<HashMap<String, FieldType>>,
    pub budget: TypeBudget,
    pub depth: usize,
}

/// The right-hand side of an attribute.
#[derive(Debug)]
pub(super) enum Expression {
    Integer(i128),
    Text(String),
    /// Identifiers, joined by dots.
    Path(String),
    Type(FieldType),
}

/// The attributes of a block. Those that are never asked for are ignored, as tracers add their own.
pub(super) struct Block {
    kind: &'static str,
    pub entries: BTreeMap<String, Expression>,
}

impl<'a> Parser<'a> {
    pub fn new() -> Self {
        Self {
            lexer: Lexer::new(&[]),
            token: Token::End,
            line: 1,
            trace: TraceClass::default(),
            native: ByteOrder::Little,
            aliases: vec![HashMap::new()],
            budget: TypeBudget::default(),
            depth: 0,
        }
    }

    pub fn start(&mut self, text: &'a [u8]) -> Parsed<()> {
        self.lexer = Lexer::new(text);
        self.advance().map(drop)
    }

    pub fn advance(&mut self) -> Parsed<Token<'a>> {
        self.line = self.lexer.line;
        let next = self.lexer.next().inspect_err(|_| self.line = self.lexer.line)?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    /// The token after the current one.
    pub fn peek(&self) -> Token<'a> {
        self.lexer.clone().next().unwrap_or(Token::End)
    }

    /// Whether the current token is this symbol or word.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.token, Token::Symbol(token) | Token::Word(token) if token == text)
    }

    pub fn eat(&mut self, text: &str) -> Parsed<bool> {
        if self.is(text) { self.advance().map(|_| true) } else { Ok(false) }
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text)? { Ok(()) } else { self.unexpected(&format!("`{text}`")) }
    }

    pub fn unexpected<T>(&mut self, wanted: &str) -> Parsed<T> {
        self.line = self.lexer.line;
        Err(format!("expected {wanted}, found {}", self.token))
    }

    pub fn word(&mut self, wanted: &str) -> Parsed<&'a str> {
        let Token::Word(word) = self.token else { return self.unexpected(wanted) };
        self.advance().map(|_| word)
    }

    /// Runs `parse` one level deeper, in a lexical scope of its own.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        check_nesting(self.depth)?;
        self.aliases.push(HashMap::new());
        let result = parse(self)?;
        self.aliases.pop();
        self.depth -= 1;
        Ok(result)
    }

    pub fn path(&mut self) -> Parsed<String> {
        let mut path = self.word("a name")?.to_owned();
        while self.eat(".")? || self.eat("->")? {
            path.push('.');
            path.push_str(self.word("a name")?);
        }
        Ok(path)
    }

    pub fn expression(&mut self) -> Parsed<Expression> {
        match self.token {
            Token::Word(_) => return self.path().map(Expression::Path),
            Token::Number(_) | Token::Text(_) | Token::Symbol("(" | "+" | "-") => {}
            _ => return self.unexpected("a value"),
        }
        match self.advance()? {
            Token::Number(number) => Ok(Expression::Integer(number.into())),
            Token::Text(text) => Ok(Expression::Text(text)),
            Token::Symbol("(") => {
                let inner = self.nested(Self::expression)?;
                self.expect(")").map(|()| inner)
            }
            sign => {
                let number = self.nested(Self::integer)?;
                Ok(Expression::Integer(if sign == Token::Symbol("-") { -number } else { number }))
            }
        }
    }

    pub fn integer(&mut self) -> Parsed<i128> {
        match self.expression()? {
            Expression::Integer(number) => Ok(number),
            _ => Err("expected an integer".into()),
        }
    }

    /// `{ name = value; name := type; typedef …; }`
    pub fn block(&mut self, kind: &'static str) -> Parsed<Block> {
        self.expect("{")?;
        self.nested(|parser| {
            let mut entries = BTreeMap::new();
            while !parser.eat("}")? {
                if parser.eat(";")? {
                    continue;
                }
                let is_assigned = matches!(parser.peek(), Token::Symbol("=" | ":=" | "."));
                if !is_assigned && ["typealias", "typedef", "struct", "variant", "enum"].iter().any(|w| parser.is(w)) {
                    parser.declaration(None)?;
                    continue;
                }
                let name = parser.path()?;
                let value = if parser.eat(":=")? {
                    Expression::Type(parser.complete_type()?)
                } else {
                    parser.expect("=")?;
                    parser.expression()?
                };
                // Some tracers repeat entries of the environment.
                if entries.contains_key(&name) && kind != "env" {
                    return Err(format!("`{name}` is given twice in this {kind}"));
                }
                entries.insert(name, value);
                if !parser.is("}") {
                    parser.expect(";")?;
                }
            }
            Ok(Block { kind, entries })
        })
    }
}

impl Block {
    fn take<T>(
        &mut self,
        name: &str,
        wanted: &str,
        convert: impl FnOnce(Expression) -> Option<T>,
    ) -> Parsed<Option<T>> {
        let wrong = || format!("`{name}` of this {} must be {wanted}", self.kind);
        self.entries.remove(name).map(|value| convert(value).ok_or_else(wrong)).transpose()
    }

    pub fn require<T>(&mut self, name: &str, take: impl FnOnce(&mut Self, &str) -> Parsed<Option<T>>) -> Parsed<T> {
        take(self, name)?.ok_or_else(|| format!("this {} has no `{name}`", self.kind))
    }

    pub fn unsigned(&mut self, name: &str) -> Parsed<Option<u64>> {
        self.take(name, "an unsigned integer", |value| value.integer()?.try_into().ok())
    }

    pub fn signed(&mut self, name: &str) -> Parsed<Option<i128>> {
        self.take(name, "an integer", |value| value.integer())
    }

    pub fn text(&mut self, name: &str) -> Parsed<Option<String>> {
        self.take(name, "a string", Expression::text)
    }

    pub fn boolean(&mut self, name: &str) -> Parsed<Option<bool>> {
        self.take(name, "`true` or `false`", |value| match value.integer() {
            Some(number) => (number >= 0).then_some(number != 0),
            None => value.choose(&[("true TRUE", true), ("false FALSE", false)]),
        })
    }

    /// One of `choices`, each with its spellings separated by spaces.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Parsed<Option<T>> {
        if !self.entries.contains_key(name) {
            return Ok(None);
        }
        let spellings: Vec<_> = choices.iter().filter_map(|(spellings, _)| spellings.split(' ').next()).collect();
        self.take(name, &format!("one of {}", spellings.join(", ")), |value| value.choose(choices))
    }

    pub fn uuid(&mut self, name: &str) -> Parsed<Option<[u8; 16]>> {
        self.take(name, "a UUID", |value| {
            let text = value.text()?;
            let is_grouped = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && !text.starts_with('+');
            u128::from_str_radix(&text.replace('-', ""), 16).ok().filter(|_| is_grouped).map(u128::to_be_bytes)
        })
    }

    pub fn structure(&mut self, name: &str) -> Parsed<Option<FieldType>> {
        self.take(name, "a structure, given with `:=`", |value| match value {
            Expression::Type(ty @ FieldType { kind: crate::metadata::Kind::Struct(_), .. }) => Some(ty),
            _ => None,
        })
    }
}

impl Expression {
    pub fn integer(&self) -> Option<i128> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    pub fn text(self) -> Option<String> {
        if let Self::Text(text) | Self::Path(text) = self { Some(text) } else { None }
    }

    fn choose<T: Copy>(self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.integer().map(|number| number.to_string()).or_else(|| self.text())?;
        choices.iter().find(|(spellings, _)| spellings.split(' ').any(|s| s == text)).map(|&(_, choice)| choice)
    }
}
