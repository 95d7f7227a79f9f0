//! Reads a condition.
//!
//! ```text
//! condition  = step { "then" step }
//! step       = any [ COUNT "times" ] [ "within" TIME ] | any "for" TIME
//! any        = all { "or" all }
//! all        = term { "and" term }
//! term       = "not" term | [ "rose" | "fell" ] "(" any ")" | SPAN "stuck" "for" TIME
//!            | [ NUMBER OPERATOR ] NAME [ [ "&" MASK ] OPERATOR VALUE ]
//! ```
//!
//! No word is reserved: one is a keyword only where a name cannot stand.

use std::str::FromStr;

use crate::syntax::{Expression, Form, Step};
use crate::tokens::{Token, tokenize};
use crate::{Comparison, Condition, Numeral, Operator, QueryError, Time, whole_number};

/// Parentheses and negations inside one another.
const MAX_DEPTH: usize = 64;

type Result<T> = std::result::Result<T, QueryError>;

impl FromStr for Condition {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self> {
        Parser::whole(text, &tokenize(text)?)
    }
}

impl Condition {
    /// Reads a condition followed by a bound on its count, such as `irq >= 1` or `(line == 3) < 10`.
    pub fn with_count(text: &str) -> Result<(Self, Operator, u64)> {
        let tokens = tokenize(text)?;
        if let [condition @ .., symbol @ Token::Symbol(spelling), Token::Word(count)] = &tokens[..]
            && let (Some(operator), Ok(count)) = (operator(*symbol), whole_number(count))
            && let Some((text, _)) = text.rsplit_once(spelling)
        {
            return Ok((Parser::whole(text, condition)?, operator, count));
        }
        Err(QueryError::Syntax("expected events, a comparison and a count, such as `irq >= 1`".into()))
    }

    /// Reads a condition for a core, which may also be the list `EVENT.FIELD=VALUE,FIELD=VALUE`: all must match.
    pub fn for_core(text: &str) -> Result<Self> {
        let parsed = text.parse();
        let Some(list) = field_list(text) else { return parsed };
        let is_one_word =
            |comparison: &Comparison| matches!(tokenize(&comparison.value).as_deref(), Ok([Token::Word(_)]));
        // A label in such a list needs no quotes around its spaces.
        if list.iter().all(is_one_word) || parsed.is_err() && !text.contains("==") && !text.contains(" then ") {
            return Ok(Self::of(text, Expression::All(list.into_iter().map(Expression::Compare).collect())));
        }
        parsed
    }
}

fn field_list(text: &str) -> Option<Vec<Comparison>> {
    let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_*?".contains(c));
    let (event, list) = text.split_once('.')?;
    let prefix = format!("{}.", Some(event.trim()).filter(is_name)?);
    let comparison = |entry: &str| {
        let (field, value) = entry.split_once('=')?;
        let field = Some(field.trim().strip_prefix(&prefix).unwrap_or(field.trim())).filter(is_name)?;
        Some(Comparison::new(&format!("{prefix}{field}"), Operator::Equal, value.trim_start_matches('=').trim()))
    };
    list.split(',').map(comparison).collect()
}

fn operator(token: Token) -> Option<Operator> {
    Some(match token {
        Token::Symbol("==" | "=") | Token::Word("in") => Operator::Equal,
        Token::Symbol("!=") => Operator::NotEqual,
        Token::Symbol("<") => Operator::Less,
        Token::Symbol("<=") => Operator::AtMost,
        Token::Symbol(">") => Operator::Greater,
        Token::Symbol(">=") => Operator::AtLeast,
        _ => return None,
    })
}

fn is_any_of(token: Option<&Token>, spellings: &[&str]) -> bool {
    matches!(token, Some(Token::Symbol(text) | Token::Word(text))
        if spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(text)))
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
}

impl<'a> Parser<'a> {
    fn whole(text: &str, mut tokens: &'a [Token<'a>]) -> Result<Condition> {
        // Steps are parenthesized only as a whole, as before the bound of a count.
        if let [Token::Symbol("("), inner @ .., Token::Symbol(")")] = tokens
            && Self::steps(inner).is_ok()
        {
            tokens = inner;
        }
        Ok(Condition { text: text.trim().to_owned(), steps: Self::steps(tokens)? })
    }

    fn steps(tokens: &'a [Token<'a>]) -> Result<Vec<Step>> {
        let mut parser = Self { tokens };
        let mut steps = vec![parser.step()?];
        while parser.accept(&["then"]) {
            steps.push(parser.step()?);
        }
        match steps[0].form {
            _ if !parser.tokens.is_empty() => Err(parser.expected("`and`, `or` or `then`")),
            Form::Occurs { times: 1, within: Some(_) } => {
                Err(QueryError::Syntax("`within` counts from the step before, as in `put then done within 1us`".into()))
            }
            _ => Ok(steps),
        }
    }

    fn step(&mut self) -> Result<Step> {
        let starts_with_not = is_any_of(self.tokens.first(), &["not", "!"]);
        let expression = self.any(0)?;
        if self.accept(&["for"]) {
            return Ok(Step { expression, form: Form::Lasts(self.time()?) });
        }
        let times = self.times()?;
        let within = self.accept(&["within"]).then(|| self.time()).transpose()?;
        match (expression, within.filter(|_| starts_with_not)) {
            (expression, None) => Ok(Step { expression, form: Form::Occurs { times: times.unwrap_or(1), within } }),
            (Expression::Not(inner), Some(time)) if times.is_none() => {
                Ok(Step { expression: *inner, form: Form::IsMissing(time) })
            }
            _ => Err(QueryError::Syntax(
                "`not ... within` takes one term and no count; for several terms, write `not (a or b) within 1us`"
                    .into(),
            )),
        }
    }

    fn times(&mut self) -> Result<Option<u32>> {
        if !is_any_of(self.tokens.get(1), &["times", "time"]) || is_any_of(self.tokens.first(), &["then"]) {
            return Ok(None);
        }
        let not_a_count = self.expected("a count from 1 to 4294967295");
        let count = whole_number(&self.text("a count")?).ok().and_then(|count| u32::try_from(count).ok());
        self.tokens = &self.tokens[1..];
        count.filter(|count| *count > 0).map(Some).ok_or(not_a_count)
    }

    /// The unit may be a word of its own.
    fn time(&mut self) -> Result<Time> {
        let (time, length) = match self.tokens {
            [Token::Word(number), Token::Word(unit), ..] if number.parse::<Time>().is_err() => {
                (format!("{number}{unit}").parse().ok(), 2)
            }
            [Token::Word(text) | Token::Quoted(text), ..] => (text.parse().ok(), 1),
            _ => (None, 0),
        };
        let time = time.ok_or_else(|| self.expected("a time with its unit, such as `20 cycles` or `1.5us`"))?;
        self.tokens = &self.tokens[length..];
        Ok(time)
    }

    fn any(&mut self, depth: usize) -> Result<Expression> {
        let mut terms = vec![self.all(depth)?];
        while self.accept(&["or", "||", ","]) {
            terms.push(self.all(depth)?);
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { Expression::Any(terms) })
    }

    fn all(&mut self, depth: usize) -> Result<Expression> {
        let mut terms = vec![self.term(depth)?];
        while self.accept(&["and", "&&"]) {
            terms.push(self.term(depth)?);
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { Expression::All(terms) })
    }

    fn term(&mut self, depth: usize) -> Result<Expression> {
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
        let is_call = is_any_of(self.tokens.get(1), &["("]);
        if is_call && self.accept(&["rose"]) {
            return Ok(Expression::Rose(Box::new(self.term(depth + 1)?)));
        }
        if is_call && self.accept(&["fell"]) {
            return Ok(Expression::Rose(Box::new(Expression::Not(Box::new(self.term(depth + 1)?)))));
        }
        if is_any_of(self.tokens.get(1), &["stuck"]) {
            let span = self.text("a span")?;
            if !(self.accept(&["stuck"]) && self.accept(&["for"])) {
                return Err(self.expected("`for` and a time"));
            }
            return Ok(Expression::Stuck(span, self.time()?));
        }
        self.comparison()
    }

    fn comparison(&mut self) -> Result<Expression> {
        if let [Token::Word(value), symbol @ Token::Symbol(_), Token::Word(name) | Token::Quoted(name), ..] =
            self.tokens
            && let Some(operator) =
                operator(*symbol).filter(|_| Numeral::parse(value).is_some() && Numeral::parse(name).is_none())
        {
            self.tokens = &self.tokens[2..];
            let first =
                |mask| Expression::Compare(Comparison { mask, ..Comparison::new(name, operator.mirrored(), value) });
            return Ok(match self.comparison()? {
                Expression::Compare(second) => {
                    Expression::All(vec![first(second.mask.clone()), Expression::Compare(second)])
                }
                _ => first(None),
            });
        }
        let name = self.text("an event or a field")?;
        let mut mask = None;
        if self.accept(&["&"]) {
            let not_a_mask = self.expected("a mask");
            mask = Some(Numeral::parse(&self.text("a mask")?).and_then(|mask| mask.to_big()).ok_or(not_a_mask)?);
        }
        match self.tokens.first().copied().and_then(operator) {
            Some(operator) => {
                self.tokens = &self.tokens[1..];
                Ok(Expression::Compare(Comparison { mask, ..Comparison::new(&name, operator, &self.value()?) }))
            }
            None if mask.is_some() => Err(self.expected("a comparison")),
            None => Ok(Expression::Name(name)),
        }
    }

    /// A range, or a value with its mask, may have spaces around its mark.
    fn value(&mut self) -> Result<String> {
        let mut value = self.text("a value")?;
        if let [Token::Word(mark @ (".." | "..." | "/")), Token::Word(second), rest @ ..] = self.tokens {
            (value, self.tokens) = (format!("{value}{mark}{second}"), rest);
        }
        Ok(value)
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
        let found = is_any_of(self.tokens.first(), spellings);
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn text(&mut self, what: &str) -> Result<String> {
        let [Token::Word(text) | Token::Quoted(text), rest @ ..] = self.tokens else { return Err(self.expected(what)) };
        self.tokens = rest;
        Ok((*text).to_owned())
    }
}
