//! The table's columns in Parquet's types.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::{Type as Node, TypePtr};

use crate::Catalog;
use crate::formats::table::{Column, LEADING, Type};

pub fn leading_columns(catalog: &Catalog) -> Vec<Column> {
    // A signed cycle count is one that every engine can subtract.
    let last_cycle = catalog.reach.iter().filter_map(|it| it.end.or(it.first_event)).max().unwrap_or(0);
    let [time, cycle] = [true, last_cycle >> 62 == 0].map(|signed| Type::Integer { bits: 64, signed });
    let leading = LEADING.iter().zip([time, cycle, Type::Label, Type::Label]);
    leading.map(|(name, ty)| Column { name: (*name).into(), ty, is_list: false }).collect()
}

pub fn root<'a>(columns: impl Iterator<Item = &'a Column>) -> Result<TypePtr, ParquetError> {
    Node::group_type_builder("trace").with_fields(columns.map(node).collect::<Result<_, _>>()?).build().map(Arc::new)
}

fn node(column: &Column) -> Result<TypePtr, ParquetError> {
    let (physical, logical) = match column.ty {
        Type::Bool => (Physical::BOOLEAN, None),
        Type::Integer { bits: ..=32, signed } => (Physical::INT32, Some(LogicalType::integer(32, signed))),
        Type::Integer { signed, .. } => (Physical::INT64, Some(LogicalType::integer(64, signed))),
        Type::Float { double } => (if double { Physical::DOUBLE } else { Physical::FLOAT }, None),
        Type::Text | Type::Label => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    let leaf = |name, repetition| {
        let builder = Node::primitive_type_builder(name, physical).with_logical_type(logical.clone());
        builder.with_repetition(repetition).build().map(Arc::new)
    };
    if !column.is_list {
        return leaf(&column.name, Repetition::OPTIONAL);
    }
    let group = |name, repetition, inner| Node::group_type_builder(name).with_repetition(repetition).with_fields(inner);
    let list = group("list", Repetition::REPEATED, vec![leaf("element", Repetition::REQUIRED)?]).build()?;
    let outer = group(&column.name, Repetition::OPTIONAL, vec![Arc::new(list)]);
    outer.with_logical_type(Some(LogicalType::List)).build().map(Arc::new)
}
