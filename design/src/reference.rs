//! A signal, or a part of one, that a path has led to.

use crate::formula::Step;
use crate::{Problem, Shape, problem};

/// A value in the design.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// From below the top module, as Verilog spells it.
    pub path: String,
    /// Its type.
    pub shape: Shape,
    /// Its signal's index in [`Design::signals`](crate::Design::signals); `None` if no front end has checked it.
    pub signal: Option<usize>,
    /// The wire that holds it, unless it lies where Yosys's own Verilog reader has none.
    pub net: Option<Net>,
}

/// A wire of the flattened design, and a place in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Net {
    /// A signal's path, with an index for a word of an array.
    pub path: String,
    /// The path of the array that it is a word of.
    pub array: Option<String>,
    /// The whole wire's width.
    pub bits: u64,
    /// The reference's lowest bit, counted from 0.
    pub low: u64,
}

impl Reference {
    pub(crate) fn whole(path: &str, shape: Shape, signal: Option<usize>) -> Self {
        let net = Net { path: path.to_owned(), array: None, bits: shape.bits(), low: 0 };
        Self { path: path.to_owned(), shape, signal, net: Some(net) }
    }

    /// A structure's members with their names, or an array's elements from the lowest index; of others, none.
    pub fn parts(&self) -> Vec<(String, Reference)> {
        let steps: Vec<_> = match &self.shape {
            Shape::Struct { union: false, members, .. } => {
                members.iter().map(|member| (member.name.clone(), Step::Name(member.name.clone()))).collect()
            }
            Shape::Array { left, right, .. } => {
                (*left.min(right)..=*left.max(right)).map(|index| (index.to_string(), Step::Index(index))).collect()
            }
            _ => Vec::new(),
        };
        steps.into_iter().filter_map(|(name, step)| Some((name, self.step(&step).ok()?))).collect()
    }

    /// Itself, or for a structure its members, however deep.
    pub fn leaves(self) -> Vec<Reference> {
        match self.shape {
            Shape::Struct { union: false, .. } => self.parts().into_iter().flat_map(|part| part.1.leaves()).collect(),
            _ => vec![self],
        }
    }

    /// The member, element or bits that `step` selects.
    pub(crate) fn step(&self, step: &Step) -> Result<Self, Problem> {
        let (shape, low) = match step {
            Step::Name(name) => self.member(name)?,
            _ => self.selection(step)?,
        };
        let path = format!("{}{step}", self.path);
        let net = self.net.clone().and_then(|net| match &self.shape {
            whole if whole.is_packed() => Some(Net { low: net.low + low, ..net }),
            Shape::Array { .. } if shape.is_packed() && net.array.is_none() => {
                Some(Net { path: path.clone(), array: Some(net.path), bits: shape.bits(), low: 0 })
            }
            _ => None,
        });
        Ok(Self { path, shape, signal: self.signal, net })
    }

    fn member(&self, name: &str) -> Result<(Shape, u64), Problem> {
        let cause = format!("`{}` has no member `{name}`", self.path);
        let Shape::Struct { members, .. } = &self.shape else {
            return Err(Problem::new(cause, format!("it is a `{}`", self.shape)));
        };
        let names = || members.iter().map(|member| &*member.name);
        let found = members.iter().find(|member| member.name == name);
        found.map(|member| (member.shape.clone(), member.offset)).ok_or_else(|| {
            let listed = || format!("it has {}", names().collect::<Vec<_>>().join(", "));
            Problem::new(cause, problem::nearest(name, names()).unwrap_or_else(listed))
        })
    }

    fn selection(&self, step: &Step) -> Result<(Shape, u64), Problem> {
        let refuse = |suggestion: String| Problem::new(format!("`{}` has no `{step}`", self.path), suggestion);
        let (left, right, element) = match &self.shape {
            Shape::Vector { left, right, .. } => (*left, *right, Shape::unsigned(1)),
            Shape::Array { left, right, element, .. } => (*left, *right, (**element).clone()),
            packed if packed.is_packed() => (packed.bits() as i64 - 1, 0, Shape::unsigned(1)),
            other => return Err(refuse(format!("it is a `{other}`"))),
        };
        if self.path.ends_with(']') && self.path.rsplit('[').next().is_some_and(|select| select.contains(':')) {
            return Err(refuse("nothing can be selected from a range; select it from the whole".to_owned()));
        }
        let (first, last) = match *step {
            Step::Range(first, last) if (first - last).signum() * (left - right).signum() < 0 => {
                return Err(refuse(format!("it is declared `[{left}:{right}]`, so write `[{last}:{first}]`")));
            }
            Step::Range(first, last) => (first, last),
            Step::Part { start, bits, upward } => (start, start + if upward { bits - 1 } else { 1 - bits }),
            Step::Index(index) => (index, index),
            Step::Name(_) => unreachable!("a name selects a member"),
        };
        if [first, last].iter().any(|index| !(left.min(right)..=left.max(right)).contains(index)) {
            return Err(refuse(format!("it is declared `[{left}:{right}]`")));
        }
        let low = first.abs_diff(right).min(last.abs_diff(right)).saturating_mul(element.bits());
        match step {
            Step::Index(_) => Ok((element, low)),
            _ if self.shape.is_packed() => Ok((Shape::unsigned((first.abs_diff(last) + 1) * element.bits()), low)),
            _ => Err(refuse("take the whole array, or one element".to_owned())),
        }
    }
}
