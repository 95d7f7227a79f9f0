//! The settings that a user asks for by name, and the register values that they come to.

use std::collections::BTreeSet;
use std::fmt;

use tracefab_language::{Condition, QueryError, Time, matching};
use tracefab_schema::control::conditions::{Conditions, Core, Needs, Refusal};
use tracefab_schema::control::{RegisterMap, Setting, Settings};

use crate::description::Description;

/// What to change from the settings that the core has after reset.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// Record these events and no others. Names may have wildcards.
    pub only: Vec<String>,
    /// Do not record these.
    pub except: Vec<String>,
    /// What the core watches for. A trigger among them arms the recorder.
    pub conditions: Conditions,
    /// The occurrence that triggers, from 1.
    pub nth: Option<u32>,
    /// Trigger when the triggering events are missing for this long instead.
    pub missing_for: Option<Time>,
    /// The share of the window that follows the trigger, from 0 to 1.
    pub after: Option<f64>,
    /// Arm again after each window.
    pub rearm: bool,
    /// Wait for the schema's own trigger.
    pub arm: bool,
    /// Trigger from the host when the capture ends, if nothing else has.
    pub trigger_at_end: bool,
    /// Stream even if the recorder is armed.
    pub disarm: bool,
}

/// Why a core cannot do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// It names something that the core lacks.
    #[error(transparent)]
    Query(#[from] QueryError),
    /// The core cannot watch for a condition.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The window would not show its cause.
    #[error("`{0}` cannot trigger while it is not recorded")]
    DisabledTrigger(String),
    /// The event's masks can serve the filter or the trigger, not both.
    #[error("the schema's trigger tests `{0}`, and so does a condition; give the trigger with --trigger too")]
    SharedMask(String),
    /// The timer cannot count this time.
    #[error("the core cannot wait for {0}: it counts from 1 to 4294967295 cycles")]
    BadTimeout(Time),
}

impl Request {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it uses the flight recorder.
    pub fn arms(&self) -> bool {
        let tuned = self.nth.is_some() || self.missing_for.is_some() || self.after.is_some();
        self.arm || self.rearm || self.trigger_at_end || tuned || !self.conditions.triggers.is_empty()
    }

    /// What it comes to for a core that has this metadata and these settings.
    pub fn settings(&self, description: &Description, map: &RegisterMap) -> Result<Settings, RequestError> {
        let core = description.core(map);
        let disabled = self.disabled(&core)?;
        let mut values: Vec<_> =
            disabled.iter().map(|at| (Setting::Enable(core.events[*at].name.clone()), 0)).collect();
        let mut settings = Settings::new(map.clone());
        let mut needs = match self.conditions.compile(&core, &mut settings) {
            Err(Refusal::TooSmall(needs)) => needs,
            outcome => outcome.map(|()| Needs::default())?,
        };
        if self.arms() {
            values.extend(self.recorder_values(core.hz, map)?);
            needs.add_recorder(map, values.iter().map(|(setting, _)| setting));
        }
        if !needs.is_empty() {
            return Err(Refusal::TooSmall(needs).into());
        }
        for (setting, value) in values {
            settings.set(&setting, &value.to_le_bytes()).map_err(|error| Refusal::Impossible(error.to_string()))?;
        }
        for trigger in self.conditions.triggers.iter().filter(|trigger| trigger.is_one_step()) {
            let causes = trigger.bind(&core)?.subjects;
            if let Some(first) = causes.first().filter(|_| causes.is_subset(&disabled)) {
                return Err(RequestError::DisabledTrigger(core.events[*first].name.clone()));
            }
        }
        if self.arms() && self.conditions.triggers.is_empty() {
            self.check_schema_trigger(&core, map)?;
        }
        Ok(settings)
    }

    /// The other conditions must leave the masks of the schema's trigger alone.
    fn check_schema_trigger(&self, core: &Core, map: &RegisterMap) -> Result<(), RequestError> {
        let Conditions { filters, start, stop, .. } = &self.conditions;
        for condition in filters.iter().chain(start).chain(stop) {
            for (event, _) in condition.bind(core)?.tests {
                let name = &core.events[event].name;
                let is_own = |setting: &Setting| matches!(setting, Setting::Mask(owner, _) if owner == name);
                if map.registers.iter().any(|register| register.reset != 0 && is_own(&register.setting)) {
                    return Err(RequestError::SharedMask(name.clone()));
                }
            }
        }
        Ok(())
    }

    /// The indices of the events that are not to be recorded.
    fn disabled(&self, core: &Core) -> Result<BTreeSet<usize>, QueryError> {
        let named = |patterns: &[String]| -> Result<Vec<usize>, QueryError> {
            let events = |pattern: &String| matching("event", pattern, core.events.iter().map(|event| &*event.name));
            Ok(patterns.iter().map(events).collect::<Result<Vec<_>, _>>()?.concat())
        };
        let (only, except) = (named(&self.only)?, named(&self.except)?);
        Ok((0..core.events.len()).filter(|event| !only.is_empty() && !only.contains(event)).chain(except).collect())
    }

    fn recorder_values(&self, hz: u64, map: &RegisterMap) -> Result<Vec<(Setting, u32)>, RequestError> {
        let mut values = Vec::from_iter(self.after.map(|share| (Setting::After, Setting::after(share))));
        values.extend(self.rearm.then_some((Setting::Rearm, 1)));
        let cycles = |time: Time| {
            u32::try_from(time.cycles_at(hz)).ok().filter(|cycles| *cycles > 0).ok_or(RequestError::BadTimeout(time))
        };
        let timeout = self.missing_for.map(cycles).transpose()?;
        for (setting, asked, plain) in [(Setting::Nth, self.nth, 1), (Setting::Timeout, timeout, 0)] {
            let replaced = (!self.conditions.triggers.is_empty() && map.get(&setting).is_some()).then_some(plain);
            values.extend(asked.or(replaced).map(|value| (setting, value)));
        }
        Ok(values)
    }
}

/// In the words of the command line, as it is recorded with the trace.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [("only", &self.only), ("except", &self.except)].into_iter().filter(|(_, list)| !list.is_empty());
        let mut words: Vec<_> = lists.map(|(name, list)| format!("--{name} {}", list.join(","))).collect();
        let Conditions { filters, triggers, start, stop } = &self.conditions;
        let conditions =
            [("filter", &filters[..]), ("trigger", triggers), ("start", start.as_slice()), ("stop", stop.as_slice())];
        words.extend(
            conditions.iter().flat_map(|(name, list)| list.iter().map(move |it| format!("--{name} {}", quoted(it)))),
        );
        words.extend(self.nth.map(|nth| format!("--nth {nth}")));
        words.extend(self.missing_for.map(|time| format!("--missing-for {time}")));
        words.extend(self.after.map(|share| format!("--after {share}")));
        let flags = [
            ("--rearm", self.rearm),
            ("--arm", self.arm),
            ("--trigger-at-end", self.trigger_at_end),
            ("--disarm", self.disarm),
        ];
        words.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.to_owned()));
        if words.is_empty() { write!(f, "defaults") } else { write!(f, "{}", words.join(" ")) }
    }
}

fn quoted(condition: &Condition) -> String {
    let text = condition.to_string();
    if text.contains(char::is_whitespace) { format!("'{text}'") } else { text }
}
