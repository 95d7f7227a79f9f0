//! TSDL's integers, floating-point numbers, strings and enumerations.

use std::collections::HashMap;

use super::lexer::Token;
use super::parser::{Block, Parsed, Parser};
use crate::metadata::{Bits, ByteOrder, Encoding, FieldType, Integer, Kind, Mapping, check_alignment};

const BASES: [(&str, u32); 4] =
    [("10 decimal dec d i u", 10), ("16 hexadecimal hex x X p", 16), ("8 octal oct o", 8), ("2 binary bin b", 2)];

/// Whether each encoding makes characters of integers.
const ENCODINGS: [(&str, bool); 3] = [("UTF8 utf8 UTF-8 utf-8", true), ("ASCII ascii", true), ("none", false)];

impl Parser<'_> {
    /// The storage and the alignment of a field of `size` bits.
    fn storage(&self, block: &mut Block, size: u32) -> Parsed<(Bits, u64)> {
        let orders = [("le", ByteOrder::Little), ("be network", ByteOrder::Big), ("native", self.native)];
        let order = block.choice("byte_order", &orders)?.unwrap_or(self.native);
        let align = block.unsigned("align")?.unwrap_or(if size.is_multiple_of(8) { 8 } else { 1 });
        Ok((Bits { size, order, reversed: false }, check_alignment(align)?))
    }

    pub fn integer_type(&mut self) -> Parsed<FieldType> {
        let mut block = self.block("integer")?;
        let size = block.require("size", Block::unsigned)?;
        if !(1..=64).contains(&size) {
            return Err(format!("the size of an integer must be 1 to 64 bits, not {size}"));
        }
        let (bits, align) = self.storage(&mut block, size as u32)?;
        let clock = block.text("map")?.map(|path| {
            let name = path.strip_prefix("clock.").and_then(|path| path.strip_suffix(".value"));
            let name = name.filter(|&name| self.trace.clocks.iter().any(|clock| clock.name == name));
            name.map(Into::into).ok_or(format!("`map` must be `clock.NAME.value` for a declared clock, not `{path}`"))
        });
        let integer = Integer {
            bits: Some(bits),
            signed: block.boolean("signed")?.unwrap_or(false),
            base: block.choice("base", &BASES)?.unwrap_or(10),
            mappings: Default::default(),
            roles: Vec::new(),
            clock: clock.transpose()?,
            character: block.choice("encoding", &ENCODINGS)?.unwrap_or(false),
        };
        Ok(FieldType { align, kind: Kind::Integer(integer) })
    }

    pub fn float_type(&mut self) -> Parsed<FieldType> {
        let mut block = self.block("floating_point")?;
        let size = match (block.require("exp_dig", Block::unsigned)?, block.require("mant_dig", Block::unsigned)?) {
            (5, 11) => 16,
            (8, 24) => 32,
            (11, 53) => 64,
            _ => return Err("`exp_dig` and `mant_dig` must be 5 and 11, 8 and 24, or 11 and 53".into()),
        };
        let (bits, align) = self.storage(&mut block, size)?;
        Ok(FieldType { align, kind: Kind::Float(bits) })
    }

    pub fn string_type(&mut self) -> Parsed<FieldType> {
        if self.is("{") {
            self.block("string")?.choice("encoding", &ENCODINGS)?;
        }
        Ok(FieldType { align: 8, kind: Kind::String { encoding: Encoding::Utf8, length: None } })
    }

    /// `: type { label = low ... high, … }`
    pub fn enum_type(&mut self) -> Parsed<FieldType> {
        let mut ty = if self.eat(":")? { self.nested(Self::complete_type)? } else { self.lookup("int")? };
        let Kind::Integer(integer) = &mut ty.kind else { return Err("an enumeration must be of integers".into()) };
        self.expect("{")?;
        let (mut labels, mut by_label) = (Vec::<(String, Vec<_>)>::new(), HashMap::new());
        let mut next = 0;
        while labels.is_empty() || !self.is("}") {
            let label = match &self.token {
                Token::Word(word) => word.to_string(),
                Token::Text(text) => text.clone(),
                _ => return self.unexpected("a label"),
            };
            self.advance()?;
            self.budget.charge(1)?;
            let low = if self.eat("=")? { self.integer()? } else { next };
            let high = if self.eat("...")? { self.integer()? } else { low };
            if low > high || (low < 0 && !integer.signed) {
                return Err(format!("`{label}` cannot have the values {low} to {high}"));
            }
            next = high + 1;
            let index = *by_label.entry(label.clone()).or_insert(labels.len());
            if index == labels.len() {
                labels.push((label, Vec::new()));
            }
            labels[index].1.push(low..=high);
            if !self.eat(",")? {
                break;
            }
        }
        self.expect("}")?;
        integer.mappings = labels.into_iter().map(|(label, ranges)| Mapping { label, ranges: ranges.into() }).collect();
        integer.character = false;
        Ok(ty)
    }
}
