//! The columns of CSV and Parquet: time, stream and event, a column per field name, then those of a loss.

use std::collections::HashMap;

use crate::Selection;
use crate::catalog::{Field, Integer, Kind, Shape};
use crate::coverage::Coverage;
use crate::escape::Names;
use crate::loss::LostUnit;

pub const LEADING: [&str; 4] = ["time_ns", "cycle", "stream", "event"];
/// The latest time at which a loss may have happened.
pub const UNTIL: &str = "lost_until_ns";
/// Why there is a gap. Only the table of a trace that has one has this column.
pub const REASON: &str = "gap_reason";

pub struct Table<'c> {
    /// Those after [`LEADING`].
    pub columns: Vec<Column>,
    /// For each kind, what it puts in which column, by ascending column.
    pub rows: Vec<Vec<Entry<'c>>>,
}

pub struct Column {
    pub name: String,
    pub ty: Type,
    pub is_list: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Integer {
        bits: u32,
        signed: bool,
    },
    Float {
        double: bool,
    },
    /// Strings, and whatever has no type of its own in a table.
    Text,
    Label,
}

pub struct Entry<'c> {
    pub column: usize,
    pub field: &'c Field,
    /// The enumeration, if the column holds the field's label rather than its value.
    pub label_of: Option<&'c Integer>,
}

impl<'c> Table<'c> {
    pub fn new(selection: &Selection<'c>, coverage: &Coverage) -> Self {
        let loss_names = || LostUnit::ALL.map(LostUnit::name).into_iter().chain([UNTIL]);
        let mut builder = Builder::default();
        LEADING.into_iter().chain(loss_names()).chain([REASON]).for_each(|name| _ = builder.names.claim(name));
        let mut rows: Vec<Vec<Entry>> = selection.catalog.kinds.iter().map(|_| Vec::new()).collect();
        for (index, kind) in selection.kinds() {
            for field in &kind.fields {
                let (ty, is_list) = Type::of(&field.shape);
                let column = builder.place((index, kind), Column { name: field.name.clone(), ty, is_list });
                rows[index].push(Entry { column, field, label_of: None });
                if let Shape::Integer(integer @ Integer { labels: Some(_), .. }) = &field.shape {
                    let name = format!("{}_label", field.name);
                    let column = builder.place((index, kind), Column { name, ty: Type::Label, is_list: false });
                    rows[index].push(Entry { column, field, label_of: Some(integer) });
                }
            }
            rows[index].sort_by_key(|entry| entry.column);
        }
        let reason = Column { name: REASON.into(), ty: Type::Text, is_list: false };
        builder.columns.extend(coverage.surveyed_losses().next().map(|_| reason));
        builder.columns.extend(loss_names().map(|name| Column {
            name: name.into(),
            ty: Type::Integer { bits: 64, signed: name == UNTIL },
            is_list: false,
        }));
        Self { columns: builder.columns, rows }
    }

    pub fn reason_column(&self) -> usize {
        self.lost_column(LostUnit::ALL[0]) - 1
    }

    pub fn lost_column(&self, unit: LostUnit) -> usize {
        self.until_column() - LostUnit::ALL.len() + unit as usize
    }

    pub fn until_column(&self) -> usize {
        self.columns.len() - 1
    }
}

#[derive(Default)]
struct Builder {
    columns: Vec<Column>,
    /// For each column, the last kind to use it.
    users: Vec<usize>,
    by_field_name: HashMap<String, usize>,
    names: Names,
}

impl Builder {
    /// Shares the column of the field's name if one type can hold both. Otherwise the field gets `event.field`.
    fn place(&mut self, (user, kind): (usize, &Kind), mut wanted: Column) -> usize {
        if let Some(&index) = self.by_field_name.get(&wanted.name)
            && let Some(ty) = self.columns[index].ty.union(wanted.ty)
            && self.columns[index].is_list == wanted.is_list
            && self.users[index] != user
        {
            (self.columns[index].ty, self.users[index]) = (ty, user);
            return index;
        }
        if self.names.is_taken(&wanted.name) {
            wanted.name = format!("{}.{}", kind.name, wanted.name);
        } else {
            self.by_field_name.insert(wanted.name.clone(), self.columns.len());
        }
        self.columns.push(Column { name: self.names.claim(&wanted.name), ..wanted });
        self.users.push(user);
        self.columns.len() - 1
    }
}

impl Type {
    /// The type of a field or of its elements, and whether it is a list of those.
    fn of(shape: &Shape) -> (Self, bool) {
        let ty = match shape.number() {
            Some(Shape::Integer(integer)) => Self::Integer { bits: integer.bits, signed: integer.signed },
            Some(Shape::Float(bits)) => Self::Float { double: bits.size == 64 },
            Some(_) => Self::Bool,
            None => return (Self::Text, false),
        };
        (ty, !shape.is_word())
    }

    fn union(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Integer { bits: a, signed: a_signed }, Self::Integer { bits: b, signed: b_signed }) => {
                let signed = a_signed || b_signed;
                let bits = (a + u32::from(signed != a_signed)).max(b + u32::from(signed != b_signed));
                (bits <= 64).then_some(Self::Integer { bits, signed })
            }
            (Self::Float { double: a }, Self::Float { double: b }) => Some(Self::Float { double: a || b }),
            _ => (self == other).then_some(self),
        }
    }
}
