//! `tracefab decode`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tracefab_export::text::{ClockStyle, TextFormat, TextOptions};
use tracefab_export::{Format, Selection, export, print};

use crate::copy;
use crate::output::Output;
use crate::reading::{Input, Messages, is_from_a_core, warn_of_gaps};
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab decode run
  tracefab decode run --event 'bus_*' --where 'addr & 0xf000 == 0x4000'
  tracefab decode run -o run.vcd
  tracefab decode run -o run.pftrace
  tracefab decode run --elf firmware.elf --where 'pc in main'
  tracefab decode run --begin 1.5 --end 1.6 --format ctf -o excerpt
  tracefab decode run --begin 1.5 --end 1.501 --format jsonl";

/// Print the events of a CTF 1.8 or CTF 2 trace, or convert them for another tool
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to write [default: by the extension of FILE, or text]
    #[arg(short, long)]
    format: Option<FormatName>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    text: TextArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FormatName {
    /// As Babeltrace prints it
    Text,
    /// A JSON object per line (.jsonl)
    #[value(alias = "json")]
    Jsonl,
    /// A row per event (.csv)
    Csv,
    /// A waveform for GTKWave and Surfer (.vcd)
    Vcd,
    /// A timeline for ui.perfetto.dev (.pftrace)
    Perfetto,
    /// A typed table for DuckDB, pandas and Spark (.parquet)
    Parquet,
    /// A plain CTF trace for Babeltrace and Trace Compass, in the folder that -o names
    Ctf,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Text")]
struct TextArgs {
    /// Print times in seconds from the clock's origin
    #[arg(long)]
    clock_seconds: bool,
    /// Print times in clock cycles
    #[arg(long)]
    clock_cycles: bool,
    /// Print the date before the time of day
    #[arg(long)]
    clock_date: bool,
    /// Leave out the time since the previous event
    #[arg(long)]
    no_delta: bool,
    /// When to use colours
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
}

impl Args {
    /// `None` is text, or CTF.
    fn format(&self) -> Option<Format> {
        match self.format {
            None => Format::of_path(self.output.as_ref()?),
            Some(FormatName::Text | FormatName::Ctf) => None,
            Some(FormatName::Jsonl) => Some(Format::Jsonl),
            Some(FormatName::Csv) => Some(Format::Csv),
            Some(FormatName::Vcd) => Some(Format::Vcd),
            Some(FormatName::Perfetto) => Some(Format::Perfetto),
            Some(FormatName::Parquet) => Some(Format::Parquet),
        }
    }

    /// An extension that stands for no format may be a slip, which must not end in gigabytes of text.
    fn ensure_format_is_meant(&self) -> anyhow::Result<()> {
        const TEXT: [&str; 4] = ["txt", "text", "log", "out"];
        let Some(extension) = self.output.as_deref().and_then(Path::extension) else { return Ok(()) };
        let is_text = TEXT.iter().any(|text| extension.eq_ignore_ascii_case(text));
        ensure!(
            is_text || self.format.is_some() || self.format().is_some(),
            "which format is .{} meant to be? Use .txt, .jsonl, .csv, .vcd, .pftrace or .parquet, or give --format",
            extension.display()
        );
        Ok(())
    }

    fn is_for_terminal(&self) -> bool {
        self.output.is_none() && io::stdout().is_terminal()
    }

    fn text_options(&self) -> TextOptions {
        let clock = match self.text {
            TextArgs { clock_cycles: true, .. } => ClockStyle::Cycles,
            TextArgs { clock_seconds: true, .. } => ClockStyle::Seconds,
            TextArgs { clock_date: true, .. } => ClockStyle::Date,
            _ => ClockStyle::TimeOfDay,
        };
        let color = match self.text.color {
            clap::ColorChoice::Auto => self.is_for_terminal() && std::env::var_os("NO_COLOR").is_none(),
            choice => choice == clap::ColorChoice::Always,
        };
        TextOptions { clock, utc: self.input.clock_gmt, no_delta: self.text.no_delta, color }
    }
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let format = args.format();
    args.ensure_format_is_meant()?;
    ensure!(!(format.is_some_and(Format::is_binary) && args.is_for_terminal()), "this format is binary: add -o FILE");
    let trace = args.input.open()?;
    // Plain text of another tracer needs no catalog, which spares a short window of a long trace the search for its end.
    let is_copy = args.format == Some(FormatName::Ctf);
    let selects = is_copy || format.is_some() || args.input.asks_about_events();
    let catalog = (selects || is_from_a_core(&trace)).then(|| args.input.catalog(&trace)).transpose()?;
    let selection: Option<Selection> =
        catalog.as_ref().filter(|_| selects).map(|it| args.input.selection(it)).transpose()?;
    catalog.iter().for_each(warn_of_gaps);
    let text = TextFormat::new(&trace, &args.text_options()).naming_code(catalog.as_ref());
    let mut messages = Messages::new(&trace, &text, |_| true);
    if args.is_for_terminal() {
        messages.hide_progress();
    }
    let output = args.output.as_ref().filter(|path| *path != Path::new("-"));
    if let Some(selection) = selection.as_ref().filter(|_| is_copy) {
        copy::write(selection, &trace, output.context("a CTF trace is a folder: add -o DIR")?, &mut messages)?;
        return Ok(messages.finish());
    }
    let output = output.map(|path| Output::begin(path, Some(&trace))).transpose()?;
    let mut out: Box<dyn Write + Send> = match &output {
        Some(output) => Box::new(output.open()?),
        None => Box::new(io::stdout()),
    };
    match (format, &selection) {
        (Some(format), Some(selection)) => export(selection, format, &mut out, &mut messages)?,
        _ => print(&trace, selection.as_ref(), &text, &mut out, &mut messages)?,
    }
    drop(out);
    output.map_or(Ok(()), Output::commit)?;
    Ok(messages.finish())
}
