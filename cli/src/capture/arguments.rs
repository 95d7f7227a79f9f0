//! The options of `capture`.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use tracefab_capture::Request;
use tracefab_export::code::Elf;
use tracefab_language::{Condition, Time};
use tracefab_schema::control::conditions::Conditions;

use super::numbers::{count, cycles, duration, part};
use super::source::{Source, SourceArgs, SourceOptions};

const EXAMPLES: &str = "Examples:
  tracefab capture --serial /dev/ttyUSB1 -o run
  tracefab capture --openocd localhost:6666 -o run --duration 10s --print
  tracefab capture --serial /dev/ttyUSB1 -o run --filter bus_write.addr=0x4xxx --trigger fsm.state=trap
  tracefab capture --udp 0.0.0.0:5555 --metadata core/metadata -o run --keep 20GB
  tracefab capture --file link.bin --metadata core/metadata -o run";
const LIMITS: &str = "Limits";
const SETTINGS: &str = "Settings (a core with `control`)";
const RECORDER: &str = "Flight recorder (each but --disarm arms it)";

/// Record a core's link into a trace
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The trace's folder, which must be empty or absent
    #[arg(short, long, value_name = "TRACE", required_unless_present = "list_ports")]
    pub output: Option<PathBuf>,
    /// The metadata from `generate` [default: ask the core]
    #[arg(long, value_name = "FILE")]
    pub metadata: Option<PathBuf>,
    /// Also print the events as they arrive
    #[arg(long)]
    pub print: bool,
    /// Offer the design's own UART as a terminal at this new path; - is standard input and output
    #[arg(long, value_name = "PATH")]
    pub console: Option<PathBuf>,
    /// Also show each new window, or the newest events, in a waveform viewer
    #[arg(long)]
    pub view: bool,

    #[command(flatten, next_help_heading = "Source")]
    pub source: SourceArgs,
    #[command(flatten)]
    source_options: SourceOptions,

    /// Stop after this long, such as 90s or 2h
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = LIMITS)]
    pub duration: Option<Duration>,
    /// Stop when the trace has this size, such as 500MB
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = LIMITS)]
    pub size: Option<ByteSize>,
    /// Delete the oldest packets to stay within this size, such as 20GB
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = LIMITS)]
    pub keep: Option<ByteSize>,

    /// The program that runs, so that a condition may name a function, as in `retire.pc in main`
    #[arg(long, value_name = "FILE", help_heading = SETTINGS)]
    elf: Vec<PathBuf>,
    /// Record only these events; `*` is a wildcard
    #[arg(long, value_name = "EVENT,...", value_delimiter = ',', help_heading = SETTINGS)]
    only: Vec<String>,
    /// Do not record these events
    #[arg(long, value_name = "EVENT,...", value_delimiter = ',', help_heading = SETTINGS)]
    except: Vec<String>,
    /// Record the events that CONDITION is about only when they meet it, such as `put.addr == 0x4xxx`
    #[arg(long, value_name = "CONDITION", value_parser = Condition::for_core, help_heading = SETTINGS)]
    filter: Vec<Condition>,
    /// Record nothing until CONDITION is met
    #[arg(long, value_name = "CONDITION", value_parser = Condition::for_core, help_heading = SETTINGS)]
    start: Option<Condition>,
    /// Record nothing after CONDITION is met, until --start is met again
    #[arg(long, value_name = "CONDITION", value_parser = Condition::for_core, help_heading = SETTINGS)]
    stop: Option<Condition>,

    /// Trigger on CONDITION, such as `fsm.state == trap` or `put then not done within 1us`; any of several will do
    #[arg(long, value_name = "CONDITION", value_parser = Condition::for_core, help_heading = RECORDER)]
    trigger: Vec<Condition>,
    /// Trigger on the Nth occurrence
    #[arg(long, value_name = "N", value_parser = count, help_heading = RECORDER)]
    nth: Option<u32>,
    /// Trigger instead when the triggering events are missing for this time, or this many cycles: a hang
    #[arg(long, value_name = "TIME", value_parser = cycles, help_heading = RECORDER)]
    missing_for: Option<Time>,
    /// Trigger when the capture ends, if nothing has: the latest history on Ctrl-C
    #[arg(long, help_heading = RECORDER)]
    trigger_at_end: bool,
    /// The share of the window that follows the trigger, such as 25%
    #[arg(long, value_name = "SHARE", value_parser = part, help_heading = RECORDER)]
    after: Option<f64>,
    /// Arm again after each window, instead of ending
    #[arg(long, help_heading = RECORDER)]
    rearm: bool,
    /// Wait for the schema's own trigger, or the trigger pin
    #[arg(long, help_heading = RECORDER)]
    arm: bool,
    /// Stream, even from a core that is armed
    #[arg(long, help_heading = RECORDER)]
    #[arg(conflicts_with_all = ["trigger", "nth", "missing_for", "trigger_at_end", "after", "rearm", "arm"])]
    disarm: bool,
}

impl Args {
    pub fn source(&self) -> anyhow::Result<Source> {
        Source::new(&self.source, &self.source_options)
    }

    pub fn request(&self) -> anyhow::Result<Request> {
        let elf = Elf::open(&self.elf)?;
        let named = |conditions: &[Condition]| -> Vec<_> {
            conditions.iter().map(|it| it.clone().with_ranges(&|name| elf.addresses_of(name))).collect()
        };
        let names = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        Ok(Request {
            only: names(&self.only),
            except: names(&self.except),
            conditions: Conditions {
                filters: named(&self.filter),
                triggers: named(&self.trigger),
                start: named(self.start.as_slice()).pop(),
                stop: named(self.stop.as_slice()).pop(),
            },
            nth: self.nth,
            missing_for: self.missing_for,
            after: self.after,
            rearm: self.rearm,
            arm: self.arm,
            trigger_at_end: self.trigger_at_end,
            disarm: self.disarm,
        })
    }
}

/// `--keep 20` must not delete all but 20 bytes.
fn size(text: &str) -> Result<ByteSize, String> {
    let size: ByteSize = text.parse()?;
    if size < ByteSize::kb(1) { Err("expected a size of at least 1kB, such as 20GB".into()) } else { Ok(size) }
}
