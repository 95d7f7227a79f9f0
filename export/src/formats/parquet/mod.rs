//! Parquet: the table of CSV with types, compressed by Snappy. Each batch becomes a page of each column on the thread
//! that decoded it, so that only joining the pages into row groups is left to do in order.

mod column;
mod pages;
mod runs;
mod schema;
mod sheet;

use std::io::{self, Write};

use parquet::errors::{ParquetError, Result};
use parquet::file::writer::SerializedFileWriter;
use tracefab_decoder::Batch;

use self::pages::Chunk;
use self::sheet::{Encoded, Filler, Sheet};
use super::rows::Lister;
use super::table::Table;
use crate::read::{Gaps, Odometer, Reading};
use crate::{Error, Selection, Watcher};

/// About this many bytes of values make a row group.
const GROUP_BYTES: usize = 8 << 20;
/// What a row counts for besides its pages, which may hardly grow with it.
const ROW_BYTES: usize = 16;

pub fn write(selection: &Selection, out: &mut (dyn Write + Send), watcher: &mut dyn Watcher) -> Result<(), Error> {
    let reading = Reading::new(selection.catalog);
    let (leading, table) = (schema::leading_columns(selection.catalog), Table::new(selection, &reading.coverage));
    let filler = Filler::new(selection.catalog, &leading, &table);
    let lister = Lister { rows: &filler, selection, reading: &reading };
    let writer =
        SerializedFileWriter::new(out, schema::root(leading.iter().chain(&table.columns))?, Default::default())?;
    let columns = writer.schema_descr().columns().to_vec();
    let mut file = File { writer, chunks: filler.blank.chunks()?, rows: 0, bytes: 0 };

    // Enough for a page to outweigh its header, even in a table of thousands of columns.
    let batch_words = (columns.len() << 8).clamp(1 << 18, 1 << 20);
    let init = || (filler.blank.clone(), Ok(Encoded::default()));
    let map = |(sheet, encoded): &mut (Sheet, _), batch: &Batch| {
        batch.items().for_each(|item| lister.put(item, sheet));
        *encoded = sheet.encode(&columns);
    };
    let (mut gaps, mut odometer) = (Gaps::new(&reading.coverage), Odometer::new(&reading.trace));
    reading.trace.map_ordered_by(batch_words, init, map, |(sheet, encoded), batch| {
        odometer.report(batch, watcher);
        if lister.meets_gap(batch, &gaps) {
            batch.items().for_each(|item| lister.put_after_gaps(item, &mut gaps, sheet));
            *encoded = sheet.encode(&columns);
        }
        Ok::<_, Error>(file.add(std::mem::replace(encoded, Ok(Encoded::default()))?)?)
    })?;
    let mut last = filler.blank.clone();
    lister.put_rest(gaps, &mut last);
    file.add(last.encode(&columns)?)?;
    Ok(file.finish()?)
}

struct File<W: Write> {
    writer: SerializedFileWriter<W>,
    /// The row group that is being gathered.
    chunks: Vec<Chunk>,
    rows: usize,
    bytes: usize,
}

impl<W: Write + Send> File<W> {
    fn add(&mut self, Encoded { rows, columns }: Encoded) -> Result<()> {
        self.chunks.iter_mut().zip(&columns).for_each(|(chunk, pages)| chunk.add(pages));
        self.rows += rows;
        self.bytes += rows * ROW_BYTES + columns.iter().map(|pages| pages.uncompressed_size).sum::<usize>();
        if self.bytes >= GROUP_BYTES { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> Result<()> {
        let columns = self.writer.schema_descr().columns().to_vec();
        let mut group = self.writer.next_row_group()?;
        self.chunks
            .iter_mut()
            .zip(columns)
            .try_for_each(|(chunk, column)| chunk.write(self.rows, column, &mut group))?;
        (self.rows, self.bytes) = (0, 0);
        group.close().map(drop)
    }

    fn finish(mut self) -> Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.writer.close().map(drop)
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) => {
                cause.downcast::<io::Error>().map_or_else(Self::Parquet, |e| Self::Write(*e))
            }
            error => Self::Parquet(error.into()),
        }
    }
}
