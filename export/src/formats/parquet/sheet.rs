//! The rows of one batch, which one thread fills and turns into a page for each column.

use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;
use tracefab_decoder::{Event, Notice, Timestamp};

use super::column::Values;
use super::pages::{Chunk, Compressor, Pages, TIME_ENCODING};
use crate::Catalog;
use crate::coverage::{Coverage, Gap};
use crate::formats::rows::Rows;
use crate::formats::table::{Column, Table};
use crate::loss::Loss;

#[derive(Clone)]
pub struct Sheet {
    /// Whether each row has a time, and the nanoseconds and cycles of those that do.
    timed: Vec<i16>,
    times: [Vec<i64>; 2],
    stream: Values,
    event: Values,
    fields: Vec<Values>,
}

/// What was a sheet.
#[derive(Default)]
pub struct Encoded {
    pub rows: usize,
    pub columns: Vec<Pages>,
}

impl Sheet {
    /// An empty chunk for each column.
    pub fn chunks(&self) -> Result<Vec<Chunk>> {
        let mut compressor = Compressor::new();
        let times = self.times.iter().map(|_| Ok(Chunk::new(TIME_ENCODING, None)));
        let others = [&self.stream, &self.event].into_iter().chain(&self.fields);
        times.chain(others.map(|values| values.chunk(&mut compressor))).collect()
    }

    /// Takes the rows out.
    pub fn encode(&mut self, descriptors: &[ColumnDescPtr]) -> Result<Encoded> {
        let (rows, mut columns, mut compressor) = (self.timed.len(), Vec::new(), Compressor::new());
        if rows > 0 {
            for (times, descriptor) in self.times.iter_mut().zip(descriptors) {
                columns.push(Pages::of_times(descriptor.clone(), &self.timed, times)?);
                times.clear();
            }
            self.timed.clear();
            for values in [&mut self.stream, &mut self.event].into_iter().chain(&mut self.fields) {
                columns.push(values.take_page(rows, &mut compressor)?);
            }
        }
        Ok(Encoded { rows, columns })
    }
}

/// Knows where each value goes in a sheet.
pub struct Filler<'c> {
    catalog: &'c Catalog<'c>,
    table: &'c Table<'c>,
    pub blank: Sheet,
    /// Indexes into the dictionaries. The last stream is none, and the last events are a loss and a gap.
    streams: Vec<u32>,
    kinds: Vec<u32>,
    /// For each entry of each kind, the index of each label.
    labels: Vec<Vec<Vec<u32>>>,
}

impl<'c> Filler<'c> {
    pub fn new(catalog: &'c Catalog<'c>, leading: &[Column], table: &'c Table<'c>) -> Self {
        let (mut stream, mut event) = (Values::new(&leading[2]), Values::new(&leading[3]));
        let streams = catalog.streams.iter().map(|s| &*s.name).chain([""]).map(|name| stream.define(name)).collect();
        let kinds = catalog
            .kinds
            .iter()
            .map(|k| &*k.name)
            .chain([Loss::NAME, Gap::NAME])
            .map(|name| event.define(name))
            .collect();
        let mut fields: Vec<Values> = table.columns.iter().map(Values::new).collect();
        let mut labels = Vec::new();
        for row in &table.rows {
            labels.push(Vec::from_iter(row.iter().map(|entry| {
                let mappings = entry.label_of.iter().flat_map(|integer| &integer.labels).flat_map(|l| &*l.mappings);
                mappings.map(|mapping| fields[entry.column].define(&mapping.label)).collect()
            })));
        }
        let blank = Sheet { timed: Vec::new(), times: Default::default(), stream, event, fields };
        Self { catalog, table, blank, streams, kinds, labels }
    }

    /// Starts a row, and returns its number.
    #[inline]
    fn begin_row(&self, time: Option<Timestamp>, stream: usize, kind: usize, sheet: &mut Sheet) -> usize {
        let row = sheet.timed.len();
        sheet.timed.push(time.is_some().into());
        if let Some(time) = time {
            sheet.times[0].push(time.nanoseconds);
            sheet.times[1].push(time.cycles as i64);
        }
        sheet.stream.label(row, self.streams[stream]);
        sheet.event.label(row, self.kinds[kind]);
        row
    }

    /// Starts the row of a loss or a gap.
    fn begin_lack(
        &self,
        times: [Option<Timestamp>; 2],
        stream: Option<usize>,
        kind: usize,
        sheet: &mut Sheet,
    ) -> usize {
        let row = self.begin_row(times[0], stream.unwrap_or(self.streams.len() - 1), kind, sheet);
        if let Some(end) = times[1] {
            sheet.fields[self.table.until_column()].integer(row, end.nanoseconds as u64);
        }
        row
    }
}

impl Rows<Sheet> for Filler<'_> {
    #[inline]
    fn event(&self, event: Event, sheet: &mut Sheet) {
        let kind = self.catalog.kind_of(event);
        let row = self.begin_row(event.timestamp(), event.packet().stream_index(), kind, sheet);
        for (entry, labels) in self.table.rows[kind].iter().zip(&self.labels[kind]) {
            let (values, shape) = (&mut sheet.fields[entry.column], &entry.field.shape);
            let cell = self.catalog.kinds[kind].cell(entry.field, event);
            if let Some(integer) = entry.label_of {
                integer.label_index(cell.word()).into_iter().for_each(|label| values.label(row, labels[label]));
            } else if let Some(number) = shape.number() {
                values.numbers(row, number, shape.numbers(cell.words));
            } else {
                values.text(row, |out| shape.put_plain(cell, out));
            }
        }
    }

    fn loss(&self, loss: Loss, notice: &Notice, sheet: &mut Sheet) {
        let row = self.begin_lack([notice.begin, notice.end], loss.stream, self.kinds.len() - 2, sheet);
        sheet.fields[self.table.lost_column(loss.unit)].integer(row, loss.count);
    }

    fn gap(&self, gap: &Gap, coverage: &Coverage, sheet: &mut Sheet) {
        let (begin, end) = coverage.times_of(gap);
        let row = self.begin_lack([Some(begin), end], coverage.tracks[gap.track].stream, self.kinds.len() - 1, sheet);
        sheet.fields[self.table.reason_column()].text(row, |out| out.extend(gap.reason.name().bytes()));
    }
}
