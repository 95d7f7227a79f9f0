//! The values of one column of a row group, kept encoded.
//!
//! Most fields are absent from most rows. The library's column writer wants a level for every row of every column,
//! whereas here a run of absent rows costs one step, so that the work follows the events and not the table's area.

use std::collections::HashMap;
use std::io::Write;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use crate::catalog::Shape;
use crate::escape::put_leb128;
use crate::formats::table::{Column, Type};

#[derive(Clone)]
pub struct Values {
    ty: Type,
    is_list: bool,
    /// The rows that have levels so far.
    rows: usize,
    /// Later rows that have a value, and labels. Encoding those is left to the thread that writes the group, since
    /// filling it is what the others wait for.
    present: Vec<u32>,
    labels: Vec<u32>,
    definitions: Runs,
    repetitions: Runs,
    /// Numbers and text in Parquet's plain encoding.
    plain: Vec<u8>,
    /// Booleans, or indexes into the dictionary.
    packed: Runs,
    dictionary: Vec<u8>,
    entries: HashMap<String, u32>,
}

/// Small numbers in Parquet's hybrid of runs and bit-packed groups of eight.
#[derive(Clone, Default)]
struct Runs {
    width: u32,
    count: usize,
    encoded: Vec<u8>,
    /// The bit-packed numbers that are not in `encoded` yet, and their count.
    literal: Vec<u8>,
    literal_count: usize,
    /// The run in progress.
    value: u32,
    repeats: usize,
}

impl Runs {
    /// Shorter runs are smaller bit-packed.
    const MIN_RUN: usize = 32;

    fn new(width: u32) -> Self {
        Self { width, ..Self::default() }
    }

    #[inline]
    fn push(&mut self, value: u32, count: usize) {
        if value != self.value && count > 0 {
            self.end_run();
            self.value = value;
        }
        self.repeats += count;
        self.count += count;
    }

    #[inline]
    fn end_run(&mut self) {
        let repeats = std::mem::take(&mut self.repeats);
        if repeats < Self::MIN_RUN {
            return self.pack(self.value, repeats);
        }
        let to_whole_group = self.literal_count.wrapping_neg() % 8;
        self.pack(self.value, to_whole_group);
        self.end_literal();
        put_leb128(((repeats - to_whole_group) as u64) << 1, &mut self.encoded);
        self.encoded.extend_from_slice(&self.value.to_le_bytes()[..self.width.div_ceil(8) as usize]);
    }

    #[inline]
    fn pack(&mut self, value: u32, count: usize) {
        let (width, first) = (self.width as usize, self.literal_count);
        self.literal_count += count;
        // Zeros to spare, so that each number is placed by one 64-bit write.
        let needed = self.literal_count * width / 8 + 40;
        if self.literal.len() < needed {
            self.literal.resize(needed + 256, 0);
        }
        for bit in (first..self.literal_count).map(|index| index * width).take_while(|_| value != 0) {
            let bytes = self.literal[bit / 8..].first_chunk_mut().expect("there are bytes to spare");
            *bytes = (u64::from_le_bytes(*bytes) | u64::from(value) << (bit % 8)).to_le_bytes();
        }
    }

    fn end_literal(&mut self) {
        let groups = std::mem::take(&mut self.literal_count).div_ceil(8);
        if groups > 0 {
            put_leb128((groups as u64) << 1 | 1, &mut self.encoded);
            let bytes = &mut self.literal[..groups * self.width as usize];
            self.encoded.extend_from_slice(bytes);
            bytes.fill(0);
        }
    }

    fn finish(&mut self) -> Vec<u8> {
        self.end_run();
        self.end_literal();
        std::mem::replace(self, Self::new(self.width)).encoded
    }

    fn finish_with_length(&mut self, page: &mut Vec<u8>) {
        let encoded = self.finish();
        page.extend((encoded.len() as u32).to_le_bytes());
        page.extend(encoded);
    }
}

/// Writes text with its length before it.
#[inline]
fn put_text(out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) -> usize {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    put(out);
    let length = out.len() - start - 4;
    out[start..start + 4].copy_from_slice(&(length as u32).to_le_bytes());
    length + 4
}

impl Values {
    pub fn new(column: &Column) -> Self {
        let (present, labels, plain, dictionary, entries) = Default::default();
        Self {
            ty: column.ty,
            is_list: column.is_list,
            rows: 0,
            present,
            labels,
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
            put_text(&mut self.dictionary, |out| out.extend(label.bytes()));
            // Whole bytes compress better.
            self.packed.width = (new.max(1).ilog2() + 1).next_power_of_two();
        }
        index
    }

    #[inline]
    fn skip_to(&mut self, row: usize) {
        let absent = row - self.rows;
        self.definitions.push(0, absent);
        if self.is_list {
            self.repetitions.push(0, absent);
        }
        self.rows = row + 1;
    }

    #[inline]
    fn begin_row(&mut self, row: usize) {
        if row == self.rows {
            self.define_row(row);
        } else {
            self.present.push(row as u32);
        }
    }

    #[inline]
    fn define_row(&mut self, row: usize) {
        self.skip_to(row);
        self.definitions.push(1, 1);
    }

    #[inline]
    pub fn label(&mut self, row: usize, index: u32) {
        self.begin_row(row);
        self.labels.push(index);
    }

    /// Adds text, and returns its size.
    #[inline]
    pub fn text(&mut self, row: usize, put: impl FnOnce(&mut Vec<u8>)) -> usize {
        self.begin_row(row);
        put_text(&mut self.plain, put)
    }

    pub fn integer(&mut self, row: usize, word: u64) {
        self.begin_row(row);
        self.plain.extend_from_slice(&word.to_le_bytes());
    }

    /// Adds a number, or a list of them.
    #[inline]
    pub fn numbers(&mut self, row: usize, shape: &Shape, words: &[u64]) {
        if self.is_list {
            self.skip_to(row);
            self.definitions.push(1 + u32::from(!words.is_empty()), words.len().max(1));
            self.repetitions.push(0, 1);
            self.repetitions.push(1, words.len().saturating_sub(1));
        } else {
            self.begin_row(row);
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

    /// Takes the column's one data page.
    fn take_page(&mut self, rows: usize) -> (Vec<u8>, usize, Encoding) {
        std::mem::take(&mut self.present).into_iter().for_each(|row| self.define_row(row as usize));
        std::mem::take(&mut self.labels).into_iter().for_each(|index| self.packed.push(index, 1));
        self.skip_to(rows);
        self.rows = 0;
        let (mut page, levels) = (Vec::new(), self.definitions.count);
        if self.is_list {
            self.repetitions.finish_with_length(&mut page);
        }
        self.definitions.finish_with_length(&mut page);
        let encoding = match self.ty {
            Type::Bool => {
                self.packed.finish_with_length(&mut page);
                Encoding::RLE
            }
            Type::Label => {
                page.push(self.packed.width as u8);
                page.extend(self.packed.finish());
                Encoding::RLE_DICTIONARY
            }
            _ => {
                page.extend(std::mem::take(&mut self.plain));
                Encoding::PLAIN
            }
        };
        (page, levels, encoding)
    }

    /// Writes the values as the next column of a group of `rows`, and starts afresh.
    pub fn write(
        &mut self,
        rows: usize,
        descriptor: ColumnDescPtr,
        group: &mut SerializedRowGroupWriter<impl Write + Send>,
    ) -> Result<()> {
        let compress = |bytes: &[u8]| {
            snap::raw::Encoder::new().compress_vec(bytes).map(Bytes::from).map_err(|e| ParquetError::External(e.into()))
        };
        let (page, levels, encoding) = self.take_page(rows);
        let mut chunk = TrackedWrite::new(Vec::new());
        let mut writer = SerializedPageWriter::new(&mut chunk);
        let mut metadata = ColumnChunkMetaData::builder(descriptor);
        let (mut encodings, mut size) = (vec![Encoding::RLE, encoding], 0);
        if self.ty == Type::Label {
            let (buf, num_values) = (compress(&self.dictionary)?, self.entries.len() as u32);
            let dictionary = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
            size += writer.write_page(CompressedPage::new(dictionary, self.dictionary.len()))?.uncompressed_size;
            metadata = metadata.set_dictionary_page_offset(Some(0));
            encodings.push(Encoding::PLAIN);
        }
        let data = Page::DataPage {
            buf: compress(&page)?,
            num_values: levels as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let written = writer.write_page(CompressedPage::new(data, page.len()))?;
        let chunk = Bytes::from(chunk.into_inner()?);
        let metadata = metadata
            .set_compression(Compression::SNAPPY)
            .set_encodings(encodings)
            .set_num_values(levels as i64)
            .set_data_page_offset(written.offset as i64)
            .set_total_compressed_size(chunk.len() as i64)
            .set_total_uncompressed_size((size + written.uncompressed_size) as i64)
            .build()?;
        let (bytes_written, rows_written) = (chunk.len() as u64, rows as u64);
        let (bloom_filter, column_index, offset_index) = (None, None, None);
        let close =
            ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index };
        group.append_column(&chunk, close)
    }
}
