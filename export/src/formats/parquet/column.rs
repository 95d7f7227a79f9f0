//! The values of one column of a sheet, and their page.
//!
//! Most fields are absent from most rows. The library's column writer wants a level for every row of every column,
//! whereas here a run of absent rows costs one step, so that the work follows the events and not the table's area.

use std::collections::HashMap;

use parquet::basic::Encoding;
use parquet::errors::Result;

use super::pages::{Chunk, Compressor, Pages};
use super::runs::Runs;
use crate::catalog::Shape;
use crate::formats::table::{Column, Type};

#[derive(Clone)]
pub struct Values {
    ty: Type,
    is_list: bool,
    /// The rows that have a value, unless it is a list.
    present: Vec<u32>,
    /// The rows that have a list's levels so far.
    rows: usize,
    definitions: Runs,
    repetitions: Runs,
    /// Numbers and text in Parquet's plain encoding.
    plain: Vec<u8>,
    /// Booleans, or indexes into the dictionary.
    packed: Runs,
    dictionary: Vec<u8>,
    entries: HashMap<String, u32>,
}

/// Writes what `put` does, with its length before it.
#[inline]
fn put_sized(out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    put(out);
    let length = out.len() - start - 4;
    out[start..start + 4].copy_from_slice(&(length as u32).to_le_bytes());
}

impl Values {
    pub fn new(column: &Column) -> Self {
        let (present, plain, dictionary, entries) = Default::default();
        Self {
            ty: column.ty,
            is_list: column.is_list,
            rows: 0,
            present,
            // A list is absent (0), empty (1) or has an element (2).
            definitions: Runs::new(1 + u32::from(column.is_list)),
            repetitions: Runs::new(1),
            plain,
            packed: Runs::new(1),
            dictionary,
            entries,
        }
    }

    /// The index of `label` in the column's dictionary, which must be complete before the first value.
    pub fn define(&mut self, label: &str) -> u32 {
        let new = self.entries.len() as u32;
        let index = *self.entries.entry(label.to_owned()).or_insert(new);
        if index == new {
            put_sized(&mut self.dictionary, |out| out.extend(label.bytes()));
            // Whole bytes compress better.
            self.packed.width = (new.max(1).ilog2() + 1).next_power_of_two();
        }
        index
    }

    #[inline]
    pub fn label(&mut self, row: usize, index: u32) {
        self.present.push(row as u32);
        self.packed.push(index, 1);
    }

    #[inline]
    pub fn text(&mut self, row: usize, put: impl FnOnce(&mut Vec<u8>)) {
        self.present.push(row as u32);
        put_sized(&mut self.plain, put);
    }

    pub fn integer(&mut self, row: usize, word: u64) {
        self.present.push(row as u32);
        self.plain.extend_from_slice(&word.to_le_bytes());
    }

    /// Adds a number, or a list of them.
    #[inline]
    pub fn numbers(&mut self, row: usize, shape: &Shape, words: &[u64]) {
        if self.is_list {
            self.skip_lists_to(row);
            self.definitions.push(1 + u32::from(!words.is_empty()), words.len().max(1));
            self.repetitions.push(0, 1);
            self.repetitions.push(1, words.len().saturating_sub(1));
        } else {
            self.present.push(row as u32);
        }
        for &word in words {
            match (self.ty, shape) {
                (Type::Float { double: true }, Shape::Float(bits)) => self.plain.extend(bits.float(word).to_le_bytes()),
                (_, Shape::Float(bits)) => self.plain.extend((bits.float(word) as f32).to_le_bytes()),
                (Type::Integer { bits: ..=32, .. }, _) => self.plain.extend_from_slice(&(word as u32).to_le_bytes()),
                (Type::Integer { .. }, _) => self.plain.extend_from_slice(&word.to_le_bytes()),
                _ => self.packed.push((word != 0).into(), 1),
            }
        }
    }

    #[inline]
    fn skip_lists_to(&mut self, row: usize) {
        self.definitions.push(0, row - self.rows);
        self.repetitions.push(0, row - self.rows);
        self.rows = row + 1;
    }

    fn encoding(&self) -> Encoding {
        match self.ty {
            Type::Bool => Encoding::RLE,
            Type::Label => Encoding::RLE_DICTIONARY,
            _ => Encoding::PLAIN,
        }
    }

    /// A chunk that takes this column's pages.
    pub fn chunk(&self, compressor: &mut Compressor) -> Result<Chunk> {
        let dictionary = (self.ty == Type::Label).then(|| compressor.dictionary(&self.dictionary, self.entries.len()));
        Ok(Chunk::new(self.encoding(), dictionary.transpose()?))
    }

    /// Makes a page of the values of `rows` rows, and starts afresh.
    pub fn take_page(&mut self, rows: usize, compressor: &mut Compressor) -> Result<Pages> {
        let mut page = Vec::with_capacity(self.plain.len() + self.present.len() + 64);
        if self.is_list {
            self.skip_lists_to(rows);
            self.rows = 0;
            put_sized(&mut page, |out| self.repetitions.finish(out));
        } else {
            self.definitions.mark(&self.present, rows);
            self.present.clear();
        }
        let levels = self.definitions.count;
        put_sized(&mut page, |out| self.definitions.finish(out));
        match self.ty {
            Type::Bool => put_sized(&mut page, |out| self.packed.finish(out)),
            Type::Label => {
                page.push(self.packed.width as u8);
                self.packed.finish(&mut page);
            }
            _ => page.append(&mut self.plain),
        }
        compressor.data(&page, levels, self.encoding())
    }
}
