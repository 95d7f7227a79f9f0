use std::io;

use crate::design::DesignError;
use crate::verilator;

/// Why a simulation could not be run to its end.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Verilator(#[from] verilator::Error),
    #[error(transparent)]
    Recording(#[from] tracefab_capture::Error),
    #[error(transparent)]
    Design(#[from] DesignError),
    #[error("the trigger did not come in {0} cycles, so there is no trace")]
    NeverTriggered(u64),
    #[error("only a stream link has back-pressure")]
    NoBackPressure,
    #[error("a link that firmware drains has no cable to serve; simulate it with `-o`")]
    NothingToServe,
    #[error("cannot serve the link")]
    Serve(#[from] io::Error),
    /// A fault in tracefab itself.
    #[error("the core misbehaved by cycle {cycle}: {cause}. Please report this, with the schema")]
    Core { cycle: u64, cause: String },
}
