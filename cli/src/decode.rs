//! `tracefab decode`

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Context;
use tracefab_decoder::{Trace, Window};
use tracefab_export::text::{ClockStyle, TextFormat, TextOptions, TimeBound};

use crate::status::Status;

/// Print the events of a CTF 1.8 or CTF 2 trace
#[derive(clap::Args)]
pub struct Args {
    /// A CTF folder, or a folder with traces below it
    trace: PathBuf,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave out events before TIME: seconds from the clock's origin, `HH:MM[:SS[.NNN]]`, or that after `YYYY-MM-DD`
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    begin: Option<TimeBound>,
    /// Leave out events after TIME
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    end: Option<TimeBound>,
    /// Print times in seconds from the clock's origin
    #[arg(long)]
    clock_seconds: bool,
    /// Print times in clock cycles
    #[arg(long)]
    clock_cycles: bool,
    /// Print and read times in UTC instead of local time
    #[arg(long)]
    clock_gmt: bool,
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
    fn text_options(&self) -> TextOptions {
        let clock = match self {
            Self { clock_cycles: true, .. } => ClockStyle::Cycles,
            Self { clock_seconds: true, .. } => ClockStyle::Seconds,
            Self { clock_date: true, .. } => ClockStyle::Date,
            _ => ClockStyle::TimeOfDay,
        };
        let color = match self.color {
            clap::ColorChoice::Auto => {
                self.output.is_none() && io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none()
            }
            choice => choice == clap::ColorChoice::Always,
        };
        TextOptions { clock, utc: self.clock_gmt, no_delta: self.no_delta, color }
    }
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let mut trace = Trace::open(&args.trace)?;
    let time = |bound: Option<TimeBound>| bound.map(|bound| bound.nanoseconds(&trace, args.clock_gmt)).transpose();
    let window = Window { begin: time(args.begin)?, end: time(args.end)? };
    anyhow::ensure!(window.begin.zip(window.end).is_none_or(|(begin, end)| begin <= end), "--begin is after --end");
    trace.set_window(window);

    let mut out: Box<dyn Write + Send> = match &args.output {
        Some(path) => Box::new(File::create(path).with_context(|| format!("cannot create {}", path.display()))?),
        None => Box::new(io::stdout()),
    };
    let format = TextFormat::new(&trace, &args.text_options());
    let mut damaged = false;
    format.write_trace(&mut out, None, |notice| {
        damaged |= notice.is_damage();
        let _ = io::stderr().write_all(format!("warning: {}\n", format.notice(notice)).as_bytes());
    })?;
    Ok(Status::damaged_if(damaged))
}
