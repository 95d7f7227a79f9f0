//! CSV, as RFC 4180 has it but for plain line feeds. Text is always quoted, so an empty cell is an absent field.

use tracefab_decoder::{Event, Notice, Timestamp};

use super::rows::{Lines, Rows};
use super::table::{Entry, LEADING, Table};
use crate::catalog::{Cell, Shape};
use crate::coverage::{Coverage, Gap};
use crate::escape::{self, put_integer};
use crate::loss::Loss;
use crate::{Catalog, Selection};

pub struct Csv<'c> {
    catalog: &'c Catalog<'c>,
    table: Table<'c>,
    /// The cell of each stream and of each kind, with the comma before it.
    streams: Vec<Vec<u8>>,
    kinds: Vec<Vec<u8>>,
}

/// Names are quoted only if they must be, since people search for them with `grep` and `cut`.
fn name_cell(name: &str) -> Vec<u8> {
    let mut cell = vec![b','];
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:/-".contains(&byte)) && !name.starts_with('-') {
        cell.extend(name.bytes());
    } else {
        escape::csv(name, &mut cell);
    }
    cell
}

impl<'c> Csv<'c> {
    pub fn new(selection: &Selection<'c>, coverage: &Coverage) -> Self {
        let catalog = selection.catalog;
        let streams = catalog.streams.iter().map(|stream| name_cell(&stream.name)).collect();
        let kinds = catalog.kinds.iter().map(|kind| name_cell(&kind.name)).collect();
        Self { catalog, table: Table::new(selection, coverage), streams, kinds }
    }

    /// Writes the row of a loss or a gap: its stream and event, its times, and one more cell.
    fn put_lack(
        &self,
        names: [&str; 2],
        times: (Option<Timestamp>, Option<Timestamp>),
        column: usize,
        cell: &str,
        out: &mut Vec<u8>,
    ) {
        put_time(times.0, out);
        out.extend(names.into_iter().flat_map(name_cell));
        let mut begun = 0;
        begin_columns(&mut begun, column + 1, out);
        out.extend(cell.bytes());
        begin_columns(&mut begun, self.table.until_column() + 1, out);
        times.1.into_iter().for_each(|end| put_integer(end.nanoseconds, out));
        out.push(b'\n');
    }
}

#[inline]
fn put_time(time: Option<Timestamp>, out: &mut Vec<u8>) {
    let Some(time) = time else { return out.push(b',') };
    put_integer(time.nanoseconds, out);
    out.push(b',');
    put_integer(time.cycles, out);
}

/// Writes the commas up to the start of the `count`th column, of which `begun` have been started.
#[inline]
fn begin_columns(begun: &mut usize, count: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + count - std::mem::replace(begun, count), b',');
}

#[inline]
fn put_entry(entry: &Entry, cell: Cell, out: &mut Vec<u8>) {
    let shape = &entry.field.shape;
    match (entry.label_of, shape) {
        (Some(integer), _) => integer.label(cell.word()).into_iter().for_each(|label| escape::csv(label, out)),
        (_, Shape::Integer(_) | Shape::Bool | Shape::Float(_)) => shape.put_number(cell.word(), out),
        (_, Shape::Wide(integer)) => integer.put_wide(cell.words, out),
        (_, Shape::Text(encoding)) => escape::csv(&cell.text(*encoding), out),
        _ => {
            let start = out.len();
            out.push(b'"');
            shape.put_plain(cell, out);
            // JSON has no control characters and starts no formula, so only its quotes need care.
            if out[start + 1..].contains(&b'"') {
                for byte in out.split_off(start + 1) {
                    out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"')));
                }
            }
            out.push(b'"');
        }
    }
}

impl Lines for Csv<'_> {
    fn header(&self) -> Vec<u8> {
        let names = self.table.columns.iter().flat_map(|column| name_cell(&column.name));
        LEADING.join(",").bytes().chain(names).chain(*b"\n").collect()
    }

    fn is_wide(&self) -> bool {
        self.table.columns.len() > 512
    }
}

impl Rows<Vec<u8>> for Csv<'_> {
    fn event(&self, event: Event, out: &mut Vec<u8>) {
        let kind = self.catalog.kind_of(event);
        put_time(event.timestamp(), out);
        out.extend_from_slice(&self.streams[event.packet().stream_index()]);
        out.extend_from_slice(&self.kinds[kind]);
        let mut begun = 0;
        for entry in &self.table.rows[kind] {
            begin_columns(&mut begun, entry.column + 1, out);
            put_entry(entry, self.catalog.kinds[kind].cell(entry.field, event), out);
        }
        begin_columns(&mut begun, self.table.columns.len(), out);
        out.push(b'\n');
    }

    fn loss(&self, loss: Loss, notice: &Notice, out: &mut Vec<u8>) {
        let names = [self.catalog.stream_name(loss.stream), Loss::NAME];
        self.put_lack(
            names,
            (notice.begin, notice.end),
            self.table.lost_column(loss.unit),
            &loss.count.to_string(),
            out,
        );
    }

    fn gap(&self, gap: &Gap, coverage: &Coverage, out: &mut Vec<u8>) {
        let names = [self.catalog.stream_name(coverage.tracks[gap.track].stream), Gap::NAME];
        let (begin, end) = coverage.times_of(gap);
        self.put_lack(
            names,
            (Some(begin), end),
            self.table.reason_column(),
            &format!("\"{}\"", gap.reason.name()),
            out,
        );
    }
}
