//! Writes a trace in the format of another tool, in constant memory.

mod csv;
mod jsonl;
pub mod outline;
mod parquet;
mod perfetto;
mod rows;
mod table;
mod vcd;

use std::io::Write;
use std::path::Path;

use tracefab_decoder::{Event, Trace};

pub use self::vcd::write as write_vcd;
use crate::read::{Odometer, Reading};
use crate::text::TextFormat;
use crate::{Error, Selection, Watcher};

/// Bytes gathered before each write.
const CHUNK: usize = 128 << 10;

/// A format that [`export`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A JSON object per line and event.
    Jsonl,
    /// A row per event, a column per field name.
    Csv,
    /// A waveform for GTKWave and Surfer.
    Vcd,
    /// A timeline for ui.perfetto.dev.
    Perfetto,
    /// A typed table with a row per event.
    Parquet,
}

impl Format {
    /// The format that the extension of `path` stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "jsonl" | "ndjson" | "json" => Self::Jsonl,
            "csv" => Self::Csv,
            "vcd" => Self::Vcd,
            "pftrace" | "perfetto" | "perfetto-trace" | "pb" => Self::Perfetto,
            "parquet" | "pq" => Self::Parquet,
            _ => return None,
        })
    }

    /// Whether it is unfit for a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Perfetto | Self::Parquet)
    }
}

/// Writes the selected events, and every loss and gap, to `out`, which needs no buffer.
pub fn export(
    selection: &Selection,
    format: Format,
    out: &mut (dyn Write + Send),
    watcher: &mut dyn Watcher,
) -> Result<(), Error> {
    match format {
        Format::Jsonl => rows::write(
            &jsonl::JsonLines::new(selection.catalog),
            selection,
            &Reading::new(selection.catalog),
            out,
            watcher,
        ),
        Format::Csv => {
            let reading = Reading::new(selection.catalog);
            rows::write(&csv::Csv::new(selection, &reading.coverage), selection, &reading, out, watcher)
        }
        Format::Vcd => vcd::write(selection, out, watcher).map(drop),
        Format::Perfetto => perfetto::write(selection, out, watcher),
        Format::Parquet => parquet::write(selection, out, watcher),
    }?;
    Ok(out.flush()?)
}

/// Writes the events of `trace`, or those selected, as text.
pub fn print(
    trace: &Trace,
    selection: Option<&Selection>,
    text: &TextFormat,
    out: &mut (impl Write + Send),
    watcher: &mut dyn Watcher,
) -> Result<(), Error> {
    let filter = selection.map(|selection| |event: Event| selection.contains(event));
    let mut odometer = Odometer::new(trace);
    text.write_trace(out, filter.as_ref().map(|filter| filter as _), |batch| odometer.report(batch, watcher))
}

/// Empties `buffer` into `out` once it is worth a write.
#[inline]
fn spill(buffer: &mut Vec<u8>, out: &mut dyn Write) -> Result<(), Error> {
    if buffer.len() >= CHUNK {
        out.write_all(buffer)?;
        buffer.clear();
    }
    Ok(())
}
