//! Compiles conditions into the settings of a core.
//!
//! Every core with `control` has *switches*: an event triggers, or is recorded, when all its `match` fields match. A
//! core with `compare` or `stages` also has a [`Table`] in each clock domain, which gives any function of its events,
//! and a sequencer that follows the table's columns through [`StageWord`]s. The switches are used where they suffice.

mod core;
mod fields;
mod load;
mod needs;
mod program;
mod stage_word;
mod table;

use tracefab_language::{Condition, QueryError};

pub use self::core::{Core, CoreEvent, CoreField, CoreSpan, Number};
pub use needs::Needs;
pub use stage_word::{Countdown, StageWord};
pub use table::{Column, FieldBit, FieldTest, Input, Table};

use super::Settings;
use program::Program;

/// What a core is asked to watch for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    /// The events that one of these is about are recorded only if they meet it.
    pub filters: Vec<Condition>,
    /// Any of these triggers the recorder. Without one, the schema's triggers stay.
    pub triggers: Vec<Condition>,
    /// Nothing is recorded before this.
    pub start: Option<Condition>,
    /// Nothing is recorded after this, until `start` is met again.
    pub stop: Option<Condition>,
}

/// Why a core cannot watch for something.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It makes no sense for these events.
    #[error(transparent)]
    Query(#[from] QueryError),
    /// A larger core could.
    #[error("the core cannot hold this condition. It can if its schema has:\n\n{0}")]
    TooSmall(Needs),
    /// No core could.
    #[error("{0}")]
    Impossible(String),
}

impl Conditions {
    /// Changes `settings`, which are those after reset, so that `core` watches for these conditions.
    pub fn compile(&self, core: &Core, settings: &mut Settings) -> Result<(), Refusal> {
        let program = Program::new(self, core, settings.map())?;
        match program.as_switches(settings.map()) {
            Some(_) if !program.needs.is_empty() => return Err(Refusal::TooSmall(program.needs)),
            Some(values) => settings.set_all(values),
            None => program.load(settings)?,
        }
        Ok(())
    }
}
