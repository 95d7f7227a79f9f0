//! An expression whose names have been found in the design.

use crate::design::Constant;
use crate::formula::{Path, Step, Token};
use crate::{Design, Formula, Problem, Reference, Shape};

/// What drives one input of the core.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression(Vec<Token<Reference>>);

impl Expression {
    /// A constant bit.
    pub fn bit(level: bool) -> Self {
        Self(vec![Token::Number(format!("1'b{}", u8::from(level)))])
    }

    /// Looks up the names in `formula`.
    pub fn resolve(formula: &Formula, design: &Design) -> Result<Self, Problem> {
        let paths =
            formula.0.iter().filter_map(|token| if let Token::Signal(path) = token { Some(path) } else { None });
        let signals: Vec<_> = paths.filter_map(|path| design.find(path).ok().flatten()).collect();
        let expression = Self::convert(formula, |path| match design.find(path)? {
            Some(reference) => Ok(Token::Signal(reference)),
            None => {
                let name = path.to_string();
                let value = constant(design, &name, &signals).ok_or_else(|| design.no_such_signal(&name))?;
                Ok(Token::Number(format!("{value} /* {name} */")))
            }
        })?;
        let operands = expression.operands().filter(|_| expression.as_reference().is_none());
        if let Some((whole, _)) =
            operands.filter(|(operand, is_indexed)| !operand.shape.is_packed() && !is_indexed).last()
        {
            let cause = format!("`{}` is a `{}`, which is not a number", whole.path, whole.shape);
            return Err(Problem::new(cause, "select an element or a member"));
        }
        Ok(expression)
    }

    /// Takes the names in `formula` on trust. A lone signal is taken to have `bits`, and any other to have one.
    pub fn unchecked(formula: &Formula, bits: u64) -> Self {
        let is_lone = formula.0.len() == 1;
        let has_numbers = formula.0.iter().any(|token| matches!(token, Token::Number(_)));
        let trusted = Self::convert(formula, |path| {
            let whole = Reference::whole(&path.to_string(), Shape::unsigned(if is_lone { bits } else { 1 }), None);
            // Yosys checks a whole wire's width, but would take a wrong guess at a part's place.
            let is_whole = matches!(path.0.last(), Some(Step::Name(_))) && (is_lone || bits == 1 && !has_numbers);
            Ok(Token::Signal(Reference { net: whole.net.clone().filter(|_| is_whole), ..whole }))
        });
        trusted.expect("nothing is looked up")
    }

    fn convert(formula: &Formula, find: impl Fn(&Path) -> Result<Token<Reference>, Problem>) -> Result<Self, Problem> {
        let tokens = formula.0.iter().map(|token| match token {
            Token::Mark(text) => Ok(Token::Mark(text.clone())),
            Token::Number(text) => Ok(Token::Number(text.clone())),
            Token::Signal(path) => find(path),
        });
        tokens.collect::<Result<_, _>>().map(Self)
    }

    /// The bits of `reference`. An array has the element of its lowest index in the lowest bits.
    pub fn bits_of(reference: &Reference) -> Self {
        let is_in_order = match &reference.shape {
            Shape::Array { left, right, packed, .. } => *packed && left >= right,
            other => other.is_packed(),
        };
        if is_in_order {
            return Self(vec![Token::Signal(reference.clone())]);
        }
        let mut parts = reference.parts();
        if matches!(reference.shape, Shape::Array { .. }) {
            parts.reverse();
        }
        let parts: Vec<_> = parts.iter().map(|(_, part)| Self::bits_of(part).0).collect();
        Self(parts.join(&Token::Mark(", ".to_owned()))).within("{", "}")
    }

    /// One bit that is high when this is not zero.
    pub fn as_condition(&self) -> Self {
        let is_one_bit = self.0.iter().all(|token| match token {
            Token::Mark(mark) => mark != "{",
            Token::Number(_) => false,
            Token::Signal(reference) => reference.signal.is_some() && reference.shape.bits() == 1,
        });
        if is_one_bit { self.clone() } else { self.clone().within("|(", ")") }
    }

    /// Its value, or `most` if that is less, so that a narrower wire can take it.
    pub fn at_most(self, most: u32) -> Self {
        let limit = Token::Number(most.to_string());
        let test = self.clone().within("(", ") > ").0;
        Self([test, vec![limit.clone(), Token::Mark(" ? ".to_owned()), limit], self.within(" : (", ")").0].concat())
    }

    fn within(self, open: &str, close: &str) -> Self {
        Self([vec![Token::Mark(open.to_owned())], self.0, vec![Token::Mark(close.to_owned())]].concat())
    }

    /// The signal that it is, if it is no more than one.
    pub fn as_reference(&self) -> Option<&Reference> {
        if let [Token::Signal(reference)] = &self.0[..] { Some(reference) } else { None }
    }

    /// Its type, if it is a signal that was found, a concatenation of such and of sized numbers, or a cast of either.
    pub fn shape(&self) -> Option<Shape> {
        let vector = |bits: u64, signed| Shape::Vector { left: bits as i64 - 1, right: 0, signed };
        match &self.0[..] {
            [Token::Signal(lone)] => lone.signal.map(|_| lone.shape.clone()),
            [Token::Mark(cast), inner @ .., Token::Mark(_)] if cast.starts_with('$') => {
                Some(vector(width(inner)?, cast == "$signed("))
            }
            [Token::Mark(_), ..] => Some(vector(width(&self.0)?, false)),
            _ => None,
        }
    }

    /// The signals that it reads.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.operands().map(|(reference, _)| reference)
    }

    /// Whether it can be written over whole wires that are numbered from 0, which Yosys's `connect` can drive.
    pub fn has_only_nets(&self) -> bool {
        self.operands().all(|(reference, is_indexed)| {
            let is_plain = |bits| reference.shape == Shape::unsigned(bits);
            reference.net.as_ref().is_some_and(|net| !is_indexed || is_plain(net.bits))
        })
    }

    /// Each signal, and whether an index that is not a plain number follows it.
    fn operands(&self) -> impl Iterator<Item = (&Reference, bool)> {
        self.0.iter().enumerate().filter_map(|(at, token)| {
            let Token::Signal(reference) = token else { return None };
            Some((reference, matches!(self.0.get(at + 1), Some(Token::Mark(mark)) if mark == "[")))
        })
    }

    /// As Verilog, with each signal as `spell` gives it.
    pub fn verilog(&self, spell: impl Fn(&Reference) -> String) -> String {
        let words = self.0.iter().map(|token| match token {
            Token::Mark(text) | Token::Number(text) => text.clone(),
            Token::Signal(reference) => spell(reference),
        });
        words.collect()
    }
}

impl From<Reference> for Expression {
    fn from(reference: Reference) -> Self {
        Self(vec![Token::Signal(reference)])
    }
}

/// The bits of `tokens`, if they are one operand of a concatenation.
fn width(tokens: &[Token<Reference>]) -> Option<u64> {
    leading_width(tokens).filter(|(_, rest)| rest.is_empty()).map(|(bits, _)| bits)
}

/// The same for the operand at their start, and the tokens after it.
fn leading_width(tokens: &[Token<Reference>]) -> Option<(u64, &[Token<Reference>])> {
    let is = |token: &Token<_>, text| matches!(token, Token::Mark(mark) if mark == text);
    match tokens {
        [Token::Signal(reference), rest @ ..] => Some((reference.signal.map(|_| reference.shape.bits())?, rest)),
        [Token::Number(number), rest @ ..] => Some((number.split_once('\'')?.0.parse().ok()?, rest)),
        [open, Token::Number(times), inner, ..] if is(open, "{") && is(inner, "{") => {
            let (bits, rest) = leading_width(&tokens[2..])?;
            Some((bits.checked_mul(times.parse().ok()?)?, &rest[1..]))
        }
        [open, rest @ ..] if is(open, "{") => {
            let (mut sum, mut rest) = (0u64, rest);
            loop {
                let (bits, [mark, after @ ..]) = leading_width(rest)? else { return None };
                (sum, rest) = (sum.checked_add(bits)?, after);
                if !is(mark, ", ") {
                    return is(mark, "}").then_some((sum, rest));
                }
            }
        }
        _ => None,
    }
}

/// The parameter or label `name` as a number. Without a path, it may belong to one of `signals` or stand beside it.
fn constant(design: &Design, name: &str, signals: &[Reference]) -> Option<String> {
    let literal = |bits, signed: bool, value: &str| match value.strip_prefix('-') {
        Some(magnitude) => format!("(-{bits}'sd{magnitude})"),
        None => format!("{bits}'{}d{value}", if signed { "s" } else { "" }),
    };
    let declared =
        |path: &str| design.constants.get(path).map(|Constant { bits, signed, value }| literal(*bits, *signed, value));
    let label = signals.iter().find_map(|signal| {
        let Shape::Enum { base, labels, .. } = &signal.shape else { return None };
        labels.iter().find(|label| label.0 == name).map(|(_, value)| literal(base.bits(), base.is_signed(), value))
    });
    let beside = |signal: &Reference| {
        let whole = &design.signals[signal.signal?].path;
        declared(&format!("{}{name}", &whole[..whole.rfind('.').map_or(0, |dot| dot + 1)]))
    };
    label.or_else(|| signals.iter().find_map(beside)).or_else(|| declared(name))
}
