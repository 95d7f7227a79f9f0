//! Compressed pages, and the chunks in which a row group gathers them.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::{ColumnCloseResult, ColumnWriterImpl};
use parquet::data_type::Int64Type;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

pub const TIME_ENCODING: Encoding = Encoding::DELTA_BINARY_PACKED;

/// Consecutive pages of one column, as the file holds them.
#[derive(Default)]
pub struct Pages {
    bytes: Vec<u8>,
    pub uncompressed_size: usize,
    levels: usize,
    /// Of a column of times, for readers to skip row groups by: the least and the greatest, and the rows without one.
    range: Option<(i128, i128)>,
    nulls: usize,
}

impl Pages {
    /// Those of the `times` of the rows that are `timed`.
    pub fn of_times(column: ColumnDescPtr, timed: &[i16], times: &[i64]) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_encoding(TIME_ENCODING)
            .set_statistics_enabled(EnabledStatistics::None);
        let is_signed = column.sort_order().is_signed();
        let values = times.iter().map(|&time| if is_signed { i128::from(time) } else { i128::from(time as u64) });
        let mut bytes = TrackedWrite::new(Vec::new());
        let pages = Box::new(SerializedPageWriter::new(&mut bytes));
        let mut writer = ColumnWriterImpl::<Int64Type>::new(column, Arc::new(properties.build()), pages);
        writer.write_batch(times, Some(timed), None)?;
        let uncompressed_size = writer.close()?.metadata.uncompressed_size() as usize;
        let range = values.map(|time| (time, time)).reduce(union);
        let (levels, nulls) = (timed.len(), timed.len() - times.len());
        Ok(Self { bytes: bytes.into_inner()?, uncompressed_size, levels, range, nulls })
    }

    fn append(&mut self, more: &Self) {
        self.bytes.extend_from_slice(&more.bytes);
        self.uncompressed_size += more.uncompressed_size;
        self.levels += more.levels;
        self.nulls += more.nulls;
        self.range = self.range.into_iter().chain(more.range).reduce(union);
    }
}

fn union(a: (i128, i128), b: (i128, i128)) -> (i128, i128) {
    (a.0.min(b.0), a.1.max(b.1))
}

pub struct Compressor(snap::raw::Encoder);

impl Compressor {
    pub fn new() -> Self {
        Self(snap::raw::Encoder::new())
    }

    pub fn dictionary(&mut self, plain: &[u8], entries: usize) -> Result<Pages> {
        let (num_values, encoding) = (entries as u32, Encoding::PLAIN);
        self.page(plain, 0, |buf| Page::DictionaryPage { buf, num_values, encoding, is_sorted: false })
    }

    pub fn data(&mut self, encoded: &[u8], levels: usize, encoding: Encoding) -> Result<Pages> {
        self.page(encoded, levels, |buf| Page::DataPage {
            buf,
            num_values: levels as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }

    fn page(&mut self, content: &[u8], levels: usize, wrap: impl FnOnce(Bytes) -> Page) -> Result<Pages> {
        let compressed = self.0.compress_vec(content).map_err(|error| ParquetError::External(error.into()))?;
        let (page, mut bytes) = (wrap(compressed.into()), TrackedWrite::new(Vec::new()));
        let written = SerializedPageWriter::new(&mut bytes).write_page(CompressedPage::new(page, content.len()))?;
        Ok(Pages {
            bytes: bytes.into_inner()?,
            uncompressed_size: written.uncompressed_size,
            levels,
            ..Pages::default()
        })
    }
}

/// One column of the row group that is being gathered.
pub struct Chunk {
    encoding: Encoding,
    dictionary: Option<Pages>,
    pages: Pages,
}

impl Chunk {
    pub fn new(encoding: Encoding, dictionary: Option<Pages>) -> Self {
        Self { encoding, dictionary, pages: Pages::default() }
    }

    pub fn add(&mut self, pages: &Pages) {
        if let Some(dictionary) = self.dictionary.as_ref().filter(|_| self.pages.bytes.is_empty()) {
            self.pages.append(dictionary);
        }
        self.pages.append(pages);
    }

    /// Writes itself as the next column of a group of `rows`, and starts afresh.
    pub fn write(
        &mut self,
        rows: usize,
        column: ColumnDescPtr,
        group: &mut SerializedRowGroupWriter<impl Write + Send>,
    ) -> Result<()> {
        let Pages { bytes, uncompressed_size, levels, range, nulls } = std::mem::take(&mut self.pages);
        let dictionary = self.dictionary.as_ref();
        let encodings = [Encoding::RLE, self.encoding].into_iter().chain(dictionary.map(|_| Encoding::PLAIN));
        let mut metadata = ColumnChunkMetaData::builder(column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(encodings.collect())
            .set_num_values(levels as i64)
            .set_dictionary_page_offset(dictionary.map(|_| 0))
            .set_data_page_offset(dictionary.map_or(0, |page| page.bytes.len() as i64))
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(uncompressed_size as i64);
        if let Some((least, greatest)) = range {
            let statistics =
                Statistics::int64(Some(least as i64), Some(greatest as i64), None, Some(nulls as u64), false);
            metadata = metadata.set_statistics(statistics);
        }
        let summary = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: rows as u64,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        group.append_column(&Bytes::from(bytes), summary)
    }
}
