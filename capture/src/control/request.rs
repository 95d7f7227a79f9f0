//! The settings that a user asks for by name, and the register values that they come to.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use tracefab_schema::control::{RegisterMap, Setting, Settings};

use super::pattern::Pattern;
use crate::description::Description;

/// An event, and values that its fields must have: `bus_write`, or `bus_write.addr=0x4xxx,data=0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    event: String,
    fields: Vec<(String, String)>,
}

impl FromStr for Condition {
    type Err = RequestError;

    fn from_str(text: &str) -> Result<Self, RequestError> {
        let (event, fields) = text.split_once('.').map_or((text, None), |(event, fields)| (event, Some(fields)));
        let event = event.trim();
        let field = |text: &str| {
            let (name, pattern) = text.split_once('=')?;
            let name = name.trim().strip_prefix(&format!("{event}.")).unwrap_or(name.trim());
            Some((name.to_owned(), pattern.trim_start_matches('=').trim().to_owned()))
        };
        let fields = fields.into_iter().flat_map(|fields| fields.split(',')).map(field).collect::<Option<_>>();
        let fields = fields.filter(|_| !event.is_empty() && !event.contains('=')).ok_or(RequestError::Syntax)?;
        Ok(Self { event: event.to_owned(), fields })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.event)?;
        for (index, (field, pattern)) in self.fields.iter().enumerate() {
            write!(f, "{}{field}={pattern}", if index == 0 { '.' } else { ',' })?;
        }
        Ok(())
    }
}

/// What to change from the settings that the core has after reset.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// Record these events and no others.
    pub only: Vec<String>,
    pub except: Vec<String>,
    /// Record these events only when their fields match.
    pub filters: Vec<Condition>,
    /// Replaces the schema's trigger, and arms the recorder.
    pub triggers: Vec<Condition>,
    /// The occurrence that triggers, from 1.
    pub nth: Option<u32>,
    /// Trigger when the triggering events are missing for this many cycles instead.
    pub missing_for: Option<u32>,
    /// The share of the window that follows the trigger, from 0 to 1.
    pub after: Option<f64>,
    pub rearm: bool,
    pub arm: bool,
    /// Trigger from the host when the capture ends, if nothing else has.
    pub trigger_at_end: bool,
    /// Stream even if the recorder is armed.
    pub disarm: bool,
}

/// Why a core cannot do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    #[error("expected EVENT or EVENT.FIELD=VALUE[,FIELD=VALUE...]")]
    Syntax,
    #[error("the core has no event {event:?}; it has {}", known.join(", "))]
    UnknownEvent { event: String, known: Vec<String> },
    #[error("the core cannot match field {field:?} of `{event}`: the event's `match` in the schema is {known:?}")]
    NotMatchable { event: String, field: String, known: Vec<String> },
    #[error("{event}.{field}={pattern}: {cause}")]
    BadPattern { event: String, field: String, pattern: String, cause: String },
    #[error("a filter needs a field and a value, as in {0}.FIELD=VALUE")]
    EmptyFilter(String),
    #[error("the core has one mask and value for each field, so all conditions on `{0}` must agree")]
    Conflict(String),
    #[error("`{0}` cannot trigger while it is not recorded")]
    DisabledTrigger(String),
    #[error("the core has no flight recorder; set `recorder = true` in the schema")]
    NoRecorder,
    #[error("the core's recorder was generated without `{0}`; add it to `[recorder]` in the schema")]
    NoRecorderOption(Setting),
}

type Matches<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Pattern>>;

impl Request {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it uses the flight recorder.
    pub fn arms(&self) -> bool {
        let tuned = self.nth.is_some() || self.missing_for.is_some() || self.after.is_some();
        self.arm || self.rearm || self.trigger_at_end || tuned || !self.triggers.is_empty()
    }

    pub(crate) fn settings(&self, core: &Description, map: &RegisterMap) -> Result<Settings, RequestError> {
        let events: Vec<_> = (map.registers.iter())
            .filter_map(|register| if let Setting::Enable(event) = &register.setting { Some(event) } else { None })
            .collect();
        let conditions = self.filters.iter().chain(&self.triggers).map(|condition| &condition.event);
        if let Some(event) = self.only.iter().chain(&self.except).chain(conditions).find(|it| !events.contains(it)) {
            let known = events.into_iter().cloned().collect();
            return Err(RequestError::UnknownEvent { event: event.clone(), known });
        }
        if let Some(filter) = self.filters.iter().find(|filter| filter.fields.is_empty()) {
            return Err(RequestError::EmptyFilter(filter.event.clone()));
        }
        let (filters, triggers) = (matches(&self.filters, core, map)?, matches(&self.triggers, core, map)?);

        let mut values: Vec<(Setting, Vec<u8>)> = Vec::new();
        let number = |value: u32| value.to_le_bytes().to_vec();
        for event in events {
            let enabled = (self.only.is_empty() || self.only.contains(event)) && !self.except.contains(event);
            let (filter, trigger) = (filters.get(event.as_str()), triggers.get(event.as_str()));
            if trigger.is_some() && !enabled {
                return Err(RequestError::DisabledTrigger(event.clone()));
            }
            if filter.zip(trigger).is_some_and(|(filter, trigger)| !trigger.is_empty() && filter != trigger) {
                return Err(RequestError::Conflict(event.clone()));
            }
            values.push((Setting::Enable(event.clone()), number(enabled.into())));
            values.extend(filter.map(|_| (Setting::Filter(event.clone()), number(1))));
            if !triggers.is_empty() && map.window_packets.is_some() {
                values.push((Setting::Trigger(event.clone()), number(trigger.is_some().into())));
            }
            for (field, pattern) in filter.or(trigger).into_iter().flatten() {
                values.push((Setting::Mask(event.clone(), (*field).to_owned()), pattern.mask()));
                values.push((Setting::Value(event.clone(), (*field).to_owned()), pattern.value()));
            }
        }
        if self.arms() {
            let most_after = map.window_packets.ok_or(RequestError::NoRecorder)?.saturating_sub(1);
            let after = self.after.map(|share| (share.clamp(0.0, 1.0) * f64::from(most_after)).round() as u32);
            values.extend(after.map(|packets| (Setting::After, number(packets))));
            values.extend(self.rearm.then(|| (Setting::Rearm, number(1))));
            for (setting, asked, plain) in [(Setting::Nth, self.nth, 1), (Setting::Timeout, self.missing_for, 0)] {
                let replaced = (!triggers.is_empty() && map.get(&setting).is_some()).then_some(plain);
                values.extend(asked.or(replaced).map(|value| (setting, number(value))));
            }
        }

        let mut settings = Settings::new(map.clone());
        for (setting, value) in values {
            settings.set(&setting, &value).map_err(|_| RequestError::NoRecorderOption(setting))?;
        }
        Ok(settings)
    }
}

/// The patterns of `conditions`, by event and field.
fn matches<'a>(
    conditions: &'a [Condition],
    core: &Description,
    map: &RegisterMap,
) -> Result<Matches<'a>, RequestError> {
    let mut all = Matches::new();
    for Condition { event, fields } in conditions {
        let patterns = all.entry(event).or_default();
        for (field, text) in fields {
            let Some(register) = map.get(&Setting::Mask(event.clone(), field.clone())) else {
                let known = map.registers.iter().filter_map(|register| match &register.setting {
                    Setting::Mask(owner, field) if owner == event => Some(field.clone()),
                    _ => None,
                });
                return Err(RequestError::NotMatchable {
                    event: event.clone(),
                    field: field.clone(),
                    known: known.collect(),
                });
            };
            let members = core.event(event).and_then(|class| class.payload.as_ref()).map(|payload| payload.members());
            let ty = members.into_iter().flatten().find(|member| *member.name == **field).map(|member| &member.ty);
            let pattern = Pattern::parse(text, ty, register.bits as usize).map_err(|cause| {
                RequestError::BadPattern { event: event.clone(), field: field.clone(), pattern: text.clone(), cause }
            })?;
            if patterns.insert(field, pattern.clone()).is_some_and(|earlier| earlier != pattern) {
                return Err(RequestError::Conflict(event.clone()));
            }
        }
    }
    Ok(all)
}

/// In the words of the command line, as it is recorded with the trace.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [("only", &self.only), ("except", &self.except)].into_iter().filter(|(_, list)| !list.is_empty());
        let mut words: Vec<_> = lists.map(|(name, list)| format!("--{name} {}", list.join(","))).collect();
        words.extend(self.filters.iter().map(|filter| format!("--filter {filter}")));
        words.extend(self.triggers.iter().map(|trigger| format!("--trigger {trigger}")));
        words.extend(self.nth.map(|nth| format!("--nth {nth}")));
        words.extend(self.missing_for.map(|cycles| format!("--missing-for {cycles}")));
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
