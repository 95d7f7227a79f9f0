//! The types of a design's signals.

use std::fmt::{self, Display, Formatter};

use serde::Deserialize;

/// A signal's type. `left` and `right` are the bounds as declared, in `[left:right]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Shape {
    Vector {
        left: i64,
        right: i64,
        signed: bool,
    },
    /// Each label has its value in decimal.
    Enum {
        name: String,
        base: Box<Shape>,
        labels: Vec<(String, String)>,
    },
    Array {
        left: i64,
        right: i64,
        packed: bool,
        element: Box<Shape>,
    },
    Struct {
        packed: bool,
        union: bool,
        members: Vec<Member>,
    },
    /// What hardware cannot hold, such as `real`, by its name.
    Other(String),
}

/// A part of a structure.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Its lowest bit, in a packed structure.
    pub offset: u64,
    /// Its type.
    pub shape: Shape,
}

impl Shape {
    /// `[bits-1:0]`, unsigned.
    pub fn unsigned(bits: u64) -> Self {
        Self::Vector { left: bits as i64 - 1, right: 0, signed: false }
    }

    /// The bits of a whole value.
    pub fn bits(&self) -> u64 {
        match self {
            Self::Vector { left, right, .. } => left.abs_diff(*right) + 1,
            Self::Enum { base, .. } => base.bits(),
            Self::Array { left, right, element, .. } => element.bits().saturating_mul(left.abs_diff(*right) + 1),
            Self::Struct { union: true, members, .. } => members.first().map_or(0, |member| member.shape.bits()),
            Self::Struct { members, .. } => members.iter().map(|member| member.shape.bits()).sum(),
            Self::Other(_) => 0,
        }
    }

    /// With each packed array as one vector, which plain Verilog can declare.
    pub fn flattened(&self) -> Self {
        match self {
            Self::Array { packed: true, .. } => Self::unsigned(self.bits()),
            Self::Array { left, right, element, .. } => {
                Self::Array { left: *left, right: *right, packed: false, element: Box::new(element.flattened()) }
            }
            other => other.clone(),
        }
    }

    /// What stands before and after the name of a wire that can be indexed as this can. `None` if no wire can hold it.
    pub fn declaration(&self) -> Option<(String, String)> {
        match self {
            Self::Array { left, right, packed, element } => {
                let (ty, dimensions) = element.declaration()?;
                Some(match packed {
                    true => (format!("[{left}:{right}]{}", ty.trim_start_matches("signed ")), dimensions),
                    false => (ty, format!("[{left}:{right}]{dimensions}")),
                })
            }
            _ if self.is_packed() => {
                let range = match self {
                    Self::Vector { left: 0, right: 0, .. } => String::new(),
                    Self::Vector { left, right, .. } => format!("[{left}:{right}]"),
                    _ => format!("[{}:0]", self.bits() - 1),
                };
                Some((if self.is_signed() { format!("signed {range}") } else { range }, String::new()))
            }
            _ => None,
        }
    }

    /// Whether it is a signed number.
    pub fn is_signed(&self) -> bool {
        match self {
            Self::Vector { signed, .. } => *signed,
            Self::Enum { base, .. } => base.is_signed(),
            _ => false,
        }
    }

    /// Whether a whole value is one vector of bits, which an expression can use.
    pub fn is_packed(&self) -> bool {
        match self {
            Self::Vector { .. } | Self::Enum { .. } => true,
            Self::Array { packed, .. } | Self::Struct { packed, .. } => *packed,
            Self::Other(_) => false,
        }
    }
}

/// As a schema would spell it, with an enumeration's labels.
impl Display for Shape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector { signed, .. } => write!(f, "{}{}", if *signed { 'i' } else { 'u' }, self.bits()),
            Self::Enum { base, labels, .. } => {
                write!(f, "{base} {{{}}}", labels.iter().map(|label| &*label.0).collect::<Vec<_>>().join(", "))
            }
            Self::Array { .. } => {
                let (mut shape, mut dimensions) = (self, String::new());
                while let Self::Array { left, right, element, .. } = shape {
                    dimensions += &format!("[{}]", left.abs_diff(*right) + 1);
                    shape = element;
                }
                write!(f, "{shape}{dimensions}")
            }
            Self::Struct { union, .. } => f.write_str(if *union { "union" } else { "struct" }),
            Self::Other(name) => f.write_str(name),
        }
    }
}
