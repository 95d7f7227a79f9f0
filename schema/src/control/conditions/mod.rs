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
mod registers;
mod stage_word;
mod table;

use tracefab_language::{Condition, QueryError};

pub use self::core::{Core, CoreEvent, CoreField, CoreSpan, Number};
pub use needs::Needs;
pub use stage_word::{Countdown, StageWord};
pub use table::{Column, FieldBit, FieldTest, Input, Table};

use super::{RegisterMap, Setting, Settings};
use crate::model::Pattern;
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
    #[error("the core cannot do this. It can if its schema also has these tables and keys:\n\n{0}")]
    TooSmall(Needs),
    /// No core could.
    #[error("{0}")]
    Impossible(String),
}

impl Conditions {
    /// Changes `settings`, which are those after reset, so that `core` watches for these conditions.
    pub fn compile(&self, core: &Core, settings: &mut Settings) -> Result<(), Refusal> {
        let mut program = Program::new(self, core, settings.map())?;
        if !self.triggers.is_empty() {
            program.needs.add_recorder(settings.map(), [].into_iter());
        }
        // The masks of the schema's triggers go with them, and would narrow a filter.
        let is_replaced = |event: &String| !self.triggers.is_empty() || program.tests(event);
        let masks = settings.map().registers.iter().filter_map(|register| match &register.setting {
            Setting::Mask(event, _) if is_replaced(event) => Some((register.setting.clone(), Vec::new())),
            _ => None,
        });
        settings.set_all(Vec::from_iter(masks));
        match program.as_switches(settings.map()) {
            Some(_) if !program.needs.is_empty() => return Err(Refusal::TooSmall(program.needs)),
            Some(values) => settings.set_all(values),
            None => program.load(settings)?,
        }
        Ok(())
    }
}

/// The events that trigger, and the patterns of their fields, for `triggers` that hold from reset.
pub(crate) fn after_reset(core: &Core, triggers: Vec<Condition>) -> Result<(Vec<String>, Vec<Pattern>), Refusal> {
    let program = Program::new(&Conditions { triggers, ..Conditions::default() }, core, &RegisterMap::default())?;
    let too_rich =
        || Refusal::Impossible("a trigger that holds from reset has one mask and value for each field".into());
    let is_on =
        |(setting, value)| if let Setting::Trigger(event) = setting { (value == [1]).then_some(event) } else { None };
    let events = program.trigger_switches(true).ok_or_else(too_rich)?.into_iter().filter_map(is_on).collect();
    let too_wide = || Refusal::Impossible("a trigger that holds from reset tests only a field's lowest 64 bits".into());
    let pattern = |(event, field, (mask, value)): (String, String, &fields::Pattern)| {
        let (mask, value) = mask.try_into().ok().zip(value.try_into().ok()).ok_or_else(too_wide)?;
        Ok(Pattern { event, field, mask, value })
    };
    Ok((events, program.patterns().map(pattern).collect::<Result<_, Refusal>>()?))
}
