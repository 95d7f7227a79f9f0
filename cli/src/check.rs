//! `tracefab check`

use std::io::{self, ErrorKind, Write};

use tracefab_export::check::{Check, Count, MaxSpan};
use tracefab_export::text::{ClockStyle, TextFormat, TextOptions};

use crate::reading::{Input, Messages};
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab check run
  tracefab check run --count 'irq >= 1' --forbid 'fsm.state == trap'
  tracefab check run --count '(irq.line == 3) == 2' --max-span read=200ns

The exit status is 3 if anything was lost or damaged, if an expectation is broken, or if the trace could have missed a
breach of one.";

/// Fail if a trace has a loss or damage, or breaks an expectation
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Expect a number of events, such as `irq >= 1` or `(addr == 0x10) == 4`
    #[arg(long = "count", value_name = "EXPECTATION")]
    counts: Vec<Count>,
    /// Expect no event to meet CONDITION, such as `bus_error` or `fsm.state == trap`
    #[arg(long = "forbid", value_name = "CONDITION", value_parser = Count::forbidding)]
    forbidden: Vec<Count>,
    /// Expect a span never to take longer than a time or a number of cycles, such as `read=2us` or `read=40cycles`
    #[arg(long = "max-span", value_name = "SPAN=LIMIT")]
    limits: Vec<MaxSpan>,
    /// Judge only the time that the trace covers, instead of failing on a loss or another gap
    #[arg(long)]
    allow_gaps: bool,
    /// Give the times of offending events in clock cycles instead of seconds
    #[arg(long)]
    clock_cycles: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(Args { counts, forbidden, limits, allow_gaps, clock_cycles, input }: Args) -> anyhow::Result<Status> {
    let trace = input.open()?;
    let catalog = input.catalog(&trace)?;
    let selection = input.selection(&catalog)?;
    let mut check = Check::new(&selection, &[counts, forbidden].concat(), &limits)?;
    if allow_gaps {
        check.allow_gaps();
    }
    let clock = if clock_cycles { ClockStyle::Cycles } else { ClockStyle::Seconds };
    let text = TextFormat::new(&trace, &TextOptions { clock, ..TextOptions::default() }).naming_code(Some(&catalog));
    let mut messages = Messages::new(&trace, &text, |notice| !notice.is_loss() && !notice.is_damage());
    let verdict = check.run(&text, &mut messages)?;
    messages.finish();
    match io::stdout().write_all(verdict.to_string().as_bytes()) {
        // A closed pipe must not turn a failure into a success.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Status::damaged_if(!verdict.passed())),
    }
}
