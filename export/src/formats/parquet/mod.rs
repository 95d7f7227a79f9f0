//! Parquet: the table of CSV with types, compressed by Snappy.

mod column;
mod groups;

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type as Node, TypePtr};
use tracefab_decoder::{Notice, Timestamp};

use self::column::Values;
use self::groups::Group;
use super::table::{Column, LEADING, Table, Type};
use crate::coverage::{Coverage, Gap};
use crate::feeder::feed;
use crate::loss::{Loss, Upset};
use crate::read::{Reading, Sample, Sink};
use crate::{Catalog, Error, Selection, Watcher};

/// About this many bytes of values make a row group.
const GROUP_BYTES: usize = 8 << 20;
/// Those of a row's time, stream and event.
const ROW_BYTES: usize = 20;

struct Parquet<'c> {
    catalog: &'c Catalog<'c>,
    coverage: &'c Coverage<'c>,
    table: Table<'c>,
    group: Group,
    bytes: usize,
    /// To the thread that writes groups, and back.
    full: Sender<Group>,
    empty: Receiver<Group>,
    /// Indexes into the dictionaries. The last stream is none, and the last events are a loss and a gap.
    streams: Vec<u32>,
    kinds: Vec<u32>,
    /// For each entry of each kind, the index of each label.
    labels: Vec<Vec<Vec<u32>>>,
}

pub fn write(selection: &Selection, out: &mut (dyn Write + Send), watcher: &mut dyn Watcher) -> Result<(), Error> {
    let reading = Reading::new(selection.catalog);
    let (table, leading) = (Table::new(selection, &reading.coverage), leading_columns(selection.catalog));
    let mut file = open(leading.iter().chain(&table.columns), out)?;
    let ((full, to_write), (written, empty)) = (channel(), channel());
    let mut parquet = Parquet::new(&reading, table, &leading, full, empty);
    written.send(parquet.group.clone()).expect("the receiver is in `parquet`");
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| groups::write_all(&mut file, to_write, written));
        let wanted = selection.catalog.by_class(|kind| selection.may_contain(kind));
        let fed = feed(&reading, &wanted, |event| selection.contains(event), watcher, &mut parquet);
        let fed = fed.and_then(|()| if parquet.group.timed.is_empty() { Ok(()) } else { parquet.write_group() });
        drop(parquet);
        // If the writer failed, that is why feeding stopped.
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        fed
    })?;
    file.close()?;
    Ok(())
}

fn leading_columns(catalog: &Catalog) -> Vec<Column> {
    // A signed cycle count is one that every engine can subtract.
    let last_cycle = catalog.reach.iter().filter_map(|it| it.end.or(it.first_event)).max().unwrap_or(0);
    let [time, cycle] = [true, last_cycle >> 62 == 0].map(|signed| Type::Integer { bits: 64, signed });
    let leading = LEADING.iter().zip([time, cycle, Type::Label, Type::Label]);
    leading.map(|(name, ty)| Column { name: (*name).into(), ty, is_list: false }).collect()
}

fn open<'a, W: Write + Send>(
    columns: impl Iterator<Item = &'a Column>,
    out: W,
) -> Result<SerializedFileWriter<W>, ParquetError> {
    let schema = Node::group_type_builder("trace").with_fields(columns.map(node).collect::<Result<_, _>>()?).build()?;
    // These apply to the two columns of times, whose statistics let readers skip row groups.
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_encoding(Encoding::DELTA_BINARY_PACKED)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))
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

impl<'c> Parquet<'c> {
    fn new(
        reading: &'c Reading<'c>,
        table: Table<'c>,
        leading: &[Column],
        full: Sender<Group>,
        empty: Receiver<Group>,
    ) -> Self {
        let Reading { catalog, coverage, .. } = reading;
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
        let group = Group { timed: Vec::new(), times: Default::default(), stream, event, fields };
        Self { catalog, coverage, table, group, bytes: 0, full, empty, streams, kinds, labels }
    }

    /// Starts a row, in a new group if the last one is full, and returns its number there.
    #[inline]
    fn begin_row(&mut self, time: Option<Timestamp>, stream: usize, kind: usize) -> Result<usize, Error> {
        if self.bytes >= GROUP_BYTES {
            self.write_group()?;
        }
        let row = self.group.timed.len();
        self.group.timed.push(time.is_some().into());
        if let Some(time) = time {
            self.group.times[0].push(time.nanoseconds);
            self.group.times[1].push(time.cycles as i64);
        }
        self.group.stream.label(row, self.streams[stream]);
        self.group.event.label(row, self.kinds[kind]);
        self.bytes += ROW_BYTES;
        Ok(row)
    }

    /// Starts the row of a loss or a gap.
    fn begin_lack(
        &mut self,
        times: [Option<Timestamp>; 2],
        stream: Option<usize>,
        kind: usize,
    ) -> Result<usize, Error> {
        let row = self.begin_row(times[0], stream.unwrap_or(self.streams.len() - 1), kind)?;
        if let Some(end) = times[1] {
            self.group.fields[self.table.until_column()].integer(row, end.nanoseconds as u64);
        }
        Ok(row)
    }

    fn write_group(&mut self) -> Result<(), Error> {
        let stopped = || Error::Write(io::ErrorKind::BrokenPipe.into());
        let full = std::mem::replace(&mut self.group, self.empty.recv().map_err(|_| stopped())?);
        self.bytes = 0;
        self.full.send(full).map_err(|_| stopped())
    }
}

impl Sink for Parquet<'_> {
    #[inline]
    fn event(&mut self, Sample { event, kind, selected, .. }: Sample) -> Result<(), Error> {
        if !selected {
            return Ok(());
        }
        let row = self.begin_row(event.timestamp(), event.packet().stream_index(), kind)?;
        for (entry, labels) in self.table.rows[kind].iter().zip(&self.labels[kind]) {
            let (values, shape) = (&mut self.group.fields[entry.column], &entry.field.shape);
            let cell = self.catalog.kinds[kind].cell(entry.field, event);
            if let Some(integer) = entry.label_of {
                integer.label_index(cell.word()).into_iter().for_each(|label| values.label(row, labels[label]));
            } else if let Some(number) = shape.number() {
                let words = shape.numbers(cell.words);
                values.numbers(row, number, words);
                self.bytes += size_of_val(words);
            } else {
                self.bytes += values.text(row, |out| shape.put_plain(cell, out));
            }
        }
        Ok(())
    }

    fn upset(&mut self, upset: Upset, notice: &Notice) -> Result<(), Error> {
        if let Upset::Loss(loss) | Upset::EarlyLoss(loss) = upset {
            let row = self.begin_lack([notice.begin, notice.end], loss.stream, self.kinds.len() - 2)?;
            self.group.fields[self.table.lost_column(loss.unit)].integer(row, loss.count);
        }
        Ok(())
    }

    fn gap(&mut self, gap: &Gap) -> Result<(), Error> {
        let (begin, end) = self.coverage.times_of(gap);
        let row = self.begin_lack([Some(begin), end], self.coverage.tracks[gap.track].stream, self.kinds.len() - 1)?;
        self.group.fields[self.table.reason_column()].text(row, |out| out.extend(gap.reason.name().bytes()));
        Ok(())
    }
}
