//! `tracefab stats`

use std::io::{self, Write};

use tracefab_export::stats::stats;
use tracefab_export::text::{TextFormat, TextOptions};

use crate::reading::{Input, Messages};
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab stats run
  tracefab stats run --event bus_write --where 'addr >= 0x4000'
  tracefab stats run --span service=irq,irq_done,line
  tracefab stats run --elf firmware.elf
  tracefab stats run --json > stats.json";

/// Sum up a trace: counts, rates, ranges, time in states, latencies and losses
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print JSON instead of tables and a chart
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(Args { json, input }: Args) -> anyhow::Result<Status> {
    let trace = input.open()?;
    let catalog = input.catalog(&trace)?;
    let text = TextFormat::new(&trace, &TextOptions { utc: input.clock_gmt, ..TextOptions::default() });
    let mut messages = Messages::new(&trace, &text, |notice| !notice.is_loss());
    let report = stats(&input.selection(&catalog)?, &mut messages)?;
    let status = messages.finish();
    io::stdout().write_all(if json { report.to_json() + "\n" } else { report.to_string() }.as_bytes())?;
    Ok(status)
}
