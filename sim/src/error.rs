use std::io;

use crate::design::DesignError;
use crate::verilator;

/// Why a simulation could not be run to its end.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model cannot be built or run.
    #[error(transparent)]
    Verilator(#[from] verilator::Error),
    /// The trace cannot be written.
    #[error(transparent)]
    Recording(#[from] tracefab_capture::Error),
    /// The user's design cannot be simulated.
    #[error(transparent)]
    Design(#[from] DesignError),
    /// The recorder waited in vain, for this many cycles.
    #[error("the trigger did not come in {0} cycles, so there is no trace")]
    NeverTriggered(u64),
    /// Back-pressure was asked of a link that is never stalled.
    #[error("only a stream link has back-pressure")]
    NoBackPressure,
    /// The link has no far end to offer to a host.
    #[error("a link that firmware drains has no cable to serve; simulate it with `-o`")]
    NothingToServe,
    /// The socket or terminal for the host failed.
    #[error("cannot serve the link")]
    Serve(#[from] io::Error),
    /// A fault in tracefab itself.
    #[error("the core misbehaved by cycle {cycle}: {cause}. Please report this, with the schema")]
    Core {
        /// When, in cycles of the main clock.
        cycle: u64,
        /// What it did.
        cause: String,
    },
}
