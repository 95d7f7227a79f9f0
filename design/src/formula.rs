//! Checks that a schema's text is a Verilog expression, and nothing more.
//!
//! Only the tokens found here are ever written out again, so no comment, directive, statement or call can pass.

use std::fmt::{self, Display, Formatter};

use num_bigint::BigUint;

use crate::Problem;

const LONGEST_BYTES: usize = 16_384;
const DEEPEST_NESTING: usize = 64;
/// Longer ones stand before their prefixes.
const BINARY: [&str; 26] = [
    "===", "!==", "<<<", ">>>", "==", "!=", "&&", "||", "<=", ">=", "<<", ">>", "~^", "^~", "**", "+", "-", "*", "/",
    "%", "<", ">", "&", "|", "^", "?",
];
const UNARY: [&str; 11] = ["~&", "~|", "~^", "^~", "!", "~", "-", "+", "&", "|", "^"];
const CASTS: [&str; 2] = ["$signed", "$unsigned"];

/// A well-formed expression whose names have not been looked up.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula(pub(crate) Vec<Token<Path>>);

/// A part of an expression in which `S` stands for a signal.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token<S> {
    /// An operator or a bracket, with the spaces that it is written with.
    Mark(String),
    Number(String),
    Signal(S),
}

/// `work.lanes[1].u.count[3:1]`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Path(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    Name(String),
    Index(i64),
    Range(i64, i64),
    /// `[start +: bits]`, or `[start -: bits]`.
    Part {
        start: i64,
        bits: i64,
        upward: bool,
    },
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, ".{name}"),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Range(left, right) => write!(f, "[{left}:{right}]"),
            Self::Part { start, bits, upward } => write!(f, "[{start}{}:{bits}]", if *upward { '+' } else { '-' }),
        }
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Step::to_string).collect::<String>()[1..])
    }
}

/// Whether `word` is a plain Verilog name.
pub fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && word.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

impl Formula {
    /// Checks `text`.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        if text.len() > LONGEST_BYTES {
            return Err(Problem::new(format!("an expression has at most {LONGEST_BYTES} characters"), "shorten it"));
        }
        let mut parser = Parser { rest: text.trim(), tokens: Vec::new() };
        parser.expression(0)?;
        if parser.rest.is_empty() { Ok(Self(parser.tokens)) } else { Err(parser.unexpected("an operator")) }
    }

    /// Whether it names nothing but a package's constants.
    pub fn is_constant(&self) -> bool {
        self.0.iter().all(|token| !matches!(token, Token::Signal(path) if !path.to_string().contains("::")))
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|token| match token {
            Token::Mark(text) | Token::Number(text) => f.write_str(text),
            Token::Signal(path) => path.fmt(f),
        })
    }
}

/// Precedence does not matter here: operands keep their order and their brackets.
struct Parser<'t> {
    rest: &'t str,
    tokens: Vec<Token<Path>>,
}

impl<'t> Parser<'t> {
    fn expression(&mut self, depth: usize) -> Result<(), Problem> {
        if depth > DEEPEST_NESTING {
            return Err(Problem::new(format!("an expression nests at most {DEEPEST_NESTING} deep"), "simplify it"));
        }
        self.operand(depth)?;
        while let Some(operator) = BINARY.into_iter().find(|operator| self.skip(operator)) {
            self.mark(format!(" {operator} "));
            if operator == "?" {
                self.expression(depth + 1)?;
                self.expect(":", " : ")?;
            }
            self.operand(depth)?;
        }
        Ok(())
    }

    fn operand(&mut self, depth: usize) -> Result<(), Problem> {
        // Verilog takes only a primary after a unary operator, so `!~a` needs brackets.
        let mut operators = 0;
        while let Some(operator) = UNARY.into_iter().find(|operator| self.skip(operator)) {
            self.mark(if operators == 0 { operator.to_owned() } else { format!("({operator}") });
            operators += 1;
        }
        self.primary(depth)?;
        (1..operators).for_each(|_| self.mark(")"));
        Ok(())
    }

    fn primary(&mut self, depth: usize) -> Result<(), Problem> {
        if let Some(cast) = CASTS.into_iter().find(|cast| self.skip(cast)) {
            self.expect("(", &format!("{cast}("))?;
        } else if self.rest.starts_with('{') {
            return self.concatenation(depth);
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '\'') {
            return self.number();
        } else if self.skip("(") {
            self.mark("(");
        } else {
            return self.signal(depth);
        }
        self.expression(depth + 1)?;
        self.expect(")", ")")
    }

    fn concatenation(&mut self, depth: usize) -> Result<(), Problem> {
        self.expect("{", "{")?;
        self.expression(depth + 1)?;
        if self.rest.starts_with('{') {
            self.concatenation(depth + 1)?;
        }
        while self.skip(",") {
            self.mark(", ");
            self.expression(depth + 1)?;
        }
        self.expect("}", "}")
    }

    fn number(&mut self) -> Result<(), Problem> {
        let before = self.rest;
        let word = self.take(|c| c.is_ascii_alphanumeric() || c == '_' || c == '\'').to_lowercase();
        let (size, based) = word.split_once('\'').unwrap_or_default();
        let based = based.strip_prefix('s').unwrap_or(based);
        let (base, digits) = based.split_at_checked(1).unwrap_or(("d", &word));
        let radix = [("b", 2), ("o", 8), ("d", 10), ("h", 16)].into_iter().find(|known| known.0 == base);
        let is_number = |digits: &str, radix| {
            digits.starts_with(|c| c != '_') && digits.chars().all(|c| c == '_' || c.is_digit(radix))
        };
        let has_size = size.is_empty() || size.parse::<u16>().is_ok_and(|bits| bits > 0);
        let text = match word.strip_prefix("0x") {
            Some(hex) if is_number(hex, 16) => format!("{}'h{hex}", 4 * hex.replace('_', "").len().max(8)),
            _ if word == "'0" => "0".to_owned(),
            _ if has_size && radix.is_some_and(|(_, radix)| is_number(digits, radix)) => word.clone(),
            _ => {
                self.rest = before;
                return Err(self.unexpected("a number such as 12 or 8'hff, with no x or z,"));
            }
        };
        if let (Ok(bits), Some((_, radix))) = (size.parse::<u64>(), radix)
            && BigUint::parse_bytes(digits.as_bytes(), radix).is_some_and(|value| value.bits() > bits)
        {
            return Err(Problem::new(
                format!("`{text}` does not fit in {bits} bits"),
                "correct its size or its digits",
            ));
        }
        self.tokens.push(Token::Number(text));
        Ok(())
    }

    fn signal(&mut self, depth: usize) -> Result<(), Problem> {
        let mut first = self.name()?;
        if self.skip("::") {
            first = format!("{first}::{}", self.name()?);
        }
        let mut steps = vec![Step::Name(first)];
        loop {
            let before = self.rest;
            if self.skip(".") {
                steps.push(Step::Name(self.name()?));
            } else if let Some(select) = self.constant_select() {
                steps.push(select);
            } else {
                self.rest = before;
                break;
            }
        }
        self.tokens.push(Token::Signal(Path(steps)));
        if self.skip("[") {
            self.mark("[");
            self.expression(depth + 1)?;
            self.expect("]", "]")?;
        }
        Ok(())
    }

    /// A plain name, or an escaped one such as `\data$1 `, with its space.
    fn name(&mut self) -> Result<String, Problem> {
        if self.rest.starts_with('\\') {
            self.rest = &self.rest[1..];
            let name = self.take(|c| is_name_character(c) || ".[]".contains(c));
            return match name {
                "" => Err(self.unexpected("a name")),
                name if is_identifier(name) => Ok(name.to_owned()),
                name => Ok(format!("\\{name} ")),
            };
        }
        if !self.rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.unexpected("a signal's name"));
        }
        Ok(self.take(is_name_character).to_owned())
    }

    fn constant_select(&mut self) -> Option<Step> {
        self.skip("[").then_some(())?;
        let start = self.integer()?;
        let step = match ["+:", "-:", ":"].into_iter().find(|mark| self.skip(mark)) {
            None => Step::Index(start),
            Some(":") => Step::Range(start, self.integer()?),
            Some(mark) => Step::Part { start, bits: self.integer().filter(|bits| *bits > 0)?, upward: mark == "+:" },
        };
        self.skip("]").then_some(step)
    }

    fn integer(&mut self) -> Option<i64> {
        let sign = if self.skip("-") { -1 } else { 1 };
        Some(sign * i64::from(self.take(|c| c.is_ascii_digit()).parse::<u32>().ok()?))
    }

    fn take(&mut self, is_wanted: impl Fn(char) -> bool) -> &'t str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !is_wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        taken
    }

    fn skip(&mut self, mark: &str) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn mark(&mut self, text: impl Into<String>) {
        self.tokens.push(Token::Mark(text.into()));
    }

    fn expect(&mut self, mark: &str, written: &str) -> Result<(), Problem> {
        if !self.skip(mark) {
            return Err(self.unexpected(&format!("`{mark}`")));
        }
        self.mark(written);
        Ok(())
    }

    fn unexpected(&self, wanted: &str) -> Problem {
        let place = match self.rest.chars().take(20).collect::<String>() {
            found if found.is_empty() => "at its end".to_owned(),
            found => format!("at `{found}`"),
        };
        let starts = |words: &[&str]| words.iter().any(|word| self.rest.starts_with(word));
        let suggestion = if starts(&["and ", "or ", "not "]) {
            "Verilog writes these as `&&`, `||` and `!`"
        } else if starts(&["="]) {
            "compare with `==`"
        } else {
            "it takes signals by path, numbers, operators, `{...}`, `$signed` and `$unsigned`"
        };
        Problem::new(format!("this is not a Verilog expression: {wanted} should stand {place}"), suggestion)
    }
}

#[cfg(test)]
mod tests {
    use super::Formula;

    #[test]
    fn expressions_keep_their_meaning() {
        let cases = [
            (" a.b[1].c[3:1]&&!d ", "a.b[1].c[3:1] && !d"),
            ("a?b:c?1:'h1F", "a ? b : c ? 1 : 'h1f"),
            ("{2{a,b[4+:2]}}==8'sb1_0", "{2{a, b[4+:2]}} == 8'sb1_0"),
            ("!~a^~&b", "!(~a) ^~ &b"),
            ("a- -b", "a - -b"),
            ("$signed( a )<0x10", "$signed(a) < 32'h10"),
            ("v[sel+1]|p::IDLE", "v[sel + 1] | p::IDLE"),
            ("\\top.u .\\x$1 ", "\\top.u .x$1"),
        ];
        for (text, written) in cases {
            assert_eq!(Formula::parse(text).unwrap().to_string(), written);
        }
    }

    #[test]
    fn nothing_else_passes() {
        let deep = "(".repeat(5000);
        let texts = [
            "",
            "a;",
            "a) , .b(c",
            "a // b",
            "a /* b */",
            "`A",
            "$system(\"x\")",
            "f(a)",
            "a = 1",
            "a++",
            "a b",
            "(* keep *) a",
            "\"a\"",
            "4'bx",
            "8'hg",
            "8'h141",
            "0'd1",
            "a\n!ls",
            "\\a;b ",
            "a.",
            "a[",
            "{a,}",
            "a ? b",
            &deep,
        ];
        for text in texts {
            assert!(Formula::parse(text).is_err(), "{text}");
        }
    }
}
