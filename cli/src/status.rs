//! Exit statuses, and the message for an error that ends a command.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

pub const HELP: &str = "Exit status:
  0  done
  1  could not do the job
  2  wrong usage
  3  finished, but damaged data was skipped (for `check`: any loss, and an expectation that is broken or not settled)";

/// How a command that ran to its end went. An `Err` is status 1, and clap's usage errors are status 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Status 0.
    Done,
    /// Status 3: damaged data was skipped, or a check failed.
    Damaged,
}

impl Status {
    pub fn damaged_if(damaged: bool) -> Self {
        if damaged { Self::Damaged } else { Self::Done }
    }
}

pub fn report(result: anyhow::Result<Status>) -> ExitCode {
    match result {
        Ok(Status::Done) => ExitCode::SUCCESS,
        Ok(Status::Damaged) => ExitCode::from(3),
        Err(error) if reader_went_away(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // With standard error closed too, the status is all that is left to say.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// `tracefab decode | head` is not a failure.
fn reader_went_away(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|e| e.kind() == ErrorKind::BrokenPipe)
}
