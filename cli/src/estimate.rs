//! `tracefab estimate`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use indicatif::HumanCount;
use tracefab_decoder::{CompressionEstimate, EstimateOptions, Stream, Trace};
use tracefab_export::Watcher;
use tracefab_export::text::{TextFormat, TextOptions};
use tracefab_schema::layout::compression::{USUAL_CONTENT_BITS, usual_table_entries};
use tracefab_schema::model::DEFAULT_FLUSH;

use crate::reading::Messages;
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab estimate run";

/// Say what `compress = true` would gain, from a plain trace of the design
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A CTF folder, or a folder with traces below it
    trace: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let trace = Trace::open(&args.trace)?;
    let is_plain = trace.segments().iter().all(|segment| !segment.metadata.is_compressed);
    ensure!(is_plain, "the trace is compressed already");
    let mut estimates = trace.streams().iter().map(estimate).collect::<Result<Vec<_>, _>>()?;

    let text = TextFormat::new(&trace, &TextOptions::default());
    let mut messages = Messages::new(&trace, &text, |notice| !notice.is_loss());
    let (mut events, mut losses) = (0, 0);
    trace.map_ordered(
        || (),
        |_, _| {},
        |_, batch| {
            batch.events().for_each(|event| estimates[event.packet().stream_index()].add(event));
            batch.notices().for_each(|notice| messages.notice(notice));
            events += batch.events().len() as u64;
            losses += batch.notices().filter(|notice| notice.is_loss()).count() as u64;
            anyhow::Ok(())
        },
    )?;
    let status = messages.finish();
    ensure!(events > 0, "the trace has no events to judge by");

    let (plain, compressed) = (trace.size(), estimates.into_iter().map(CompressionEstimate::finish).sum::<u64>() / 8);
    let size =
        |bytes: u64| format!("{:.2} bits an event, {} bytes", 8.0 * bytes as f64 / events as f64, HumanCount(bytes));
    let mut out = io::stdout().lock();
    writeln!(out, "Events      {}", HumanCount(events))?;
    writeln!(out, "Plain       {}", size(plain))?;
    writeln!(out, "Compressed  {}", size(compressed))?;
    writeln!(out, "Gain        {:.1} times the events through the same link", plain as f64 / compressed as f64)?;
    if losses > 0 {
        writeln!(out, "Losses      {}; each breaks a pattern, so the gain is likely to be higher", HumanCount(losses))?;
    }
    Ok(status)
}

/// For a core with the default table, buffer and `flush`.
fn estimate(stream: &Stream) -> anyhow::Result<CompressionEstimate> {
    let flush_cycles =
        stream.clock().map_or(u64::MAX, |clock| (clock.frequency as f64 * DEFAULT_FLUSH.as_secs_f64()) as u64);
    let options =
        EstimateOptions { table_entries: usual_table_entries, content_bits: USUAL_CONTENT_BITS.into(), flush_cycles };
    CompressionEstimate::new(stream.class(), options).map_err(|problem| anyhow!(problem))
}
