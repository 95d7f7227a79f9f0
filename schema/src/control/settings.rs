//! The settings of a core, where each lies, and how the metadata describes them.
//!
//! Settings are packed without gaps from bit 0 of [`Command::FIRST_SETTING_ADDRESS`], lowest bit first. The `env`
//! entry `tracefab_settings` lists them in that order as `name`, `name:bits` or `name:bits=value after reset`.

use std::fmt;

use super::{Command, Memory, Store};
use crate::layout::bits_for;
use crate::model::EnvValue;
use crate::{Layout, Schema};

const SETTINGS_KEY: &str = "tracefab_settings";
const MEMORIES_KEY: &str = "tracefab_memories";
/// The width of [`Setting::After`], which counts in 128ths of a window.
pub const AFTER_BITS: u32 = 7;
const MOST_SETTING_BITS: u32 = 8 * (0x1_0000 - Command::FIRST_SETTING_ADDRESS as u32);

/// A setting. Events and fields go by their names in the schema.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    /// Record anything at all.
    Running,
    /// Record the event.
    Enable(String),
    /// Record the event only when its fields match.
    Filter(String),
    /// Trigger when the event fires and its fields match.
    Trigger(String),
    /// Arm again once a window has been sent.
    Rearm,
    /// The share of the window that follows the trigger; see [`Setting::after`].
    After,
    /// The occurrence that triggers.
    Nth,
    /// Cycles without a triggering event that trigger instead; 0 is off.
    Timeout,
    /// An event's field matches when it equals its value in every bit set in its mask.
    Mask(String, String),
    /// That value.
    Value(String, String),
    /// A value that an event's field is compared with, by its number. It holds how far the value is below the greatest
    /// that the field can have, so that a sum overflows when the field is above it.
    Bound(String, String, u32),
    /// The values of a field that a further domain's filter rejects. The lowest bit is the answer below all its bounds;
    /// then come two for each bound, which invert that above it and at it.
    Rejects(String, String),
    /// The cycles for which a span of this name must have been open to be stuck.
    StuckAfter(String),
    /// The tables are filled: they decide the main domain's filters, and the sequencer runs.
    Tables,
    /// The input that a selector of a domain's table chooses.
    Select(usize, u32),
    /// The [`StageWord`](super::conditions::StageWord) of the sequence's first stage.
    FirstStage,
    /// The sequence does not trigger, but starts the recording of the filtered events.
    Start,
    /// The same of the [step beside it](super::conditions::Column::Lone).
    LoneStart,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Setting::Running => write!(f, "running"),
            Setting::Enable(event) => write!(f, "enable.{event}"),
            Setting::Filter(event) => write!(f, "filter.{event}"),
            Setting::Trigger(event) => write!(f, "trigger.{event}"),
            Setting::Rearm => write!(f, "rearm"),
            Setting::After => write!(f, "after"),
            Setting::Nth => write!(f, "nth"),
            Setting::Timeout => write!(f, "timeout"),
            Setting::Mask(event, field) => write!(f, "mask.{event}.{field}"),
            Setting::Value(event, field) => write!(f, "value.{event}.{field}"),
            Setting::Bound(event, field, at) => write!(f, "bound.{event}.{field}.{at}"),
            Setting::Rejects(event, field) => write!(f, "rejects.{event}.{field}"),
            Setting::StuckAfter(span) => write!(f, "stuck.{span}"),
            Setting::Tables => write!(f, "tables"),
            Setting::Select(domain, at) => write!(f, "select.{domain}.{at}"),
            Setting::FirstStage => write!(f, "first_stage"),
            Setting::Start => write!(f, "start"),
            Setting::LoneStart => write!(f, "lone_start"),
        }
    }
}

impl Setting {
    /// The value of [`Setting::After`] for a `share` from 0 to 1. The trigger itself keeps the last step.
    pub fn after(share: f64) -> u32 {
        ((share * f64::from(1 << AFTER_BITS)).round() as u32).min((1 << AFTER_BITS) - 1)
    }

    fn parse(name: &str) -> Option<Self> {
        Some(match name.split('.').collect::<Vec<_>>()[..] {
            ["running"] => Setting::Running,
            ["enable", event] => Setting::Enable(event.into()),
            ["filter", event] => Setting::Filter(event.into()),
            ["trigger", event] => Setting::Trigger(event.into()),
            ["rearm"] => Setting::Rearm,
            ["after"] => Setting::After,
            ["nth"] => Setting::Nth,
            ["timeout"] => Setting::Timeout,
            ["mask", event, field] => Setting::Mask(event.into(), field.into()),
            ["value", event, field] => Setting::Value(event.into(), field.into()),
            ["bound", event, field, at] => Setting::Bound(event.into(), field.into(), at.parse().ok()?),
            ["rejects", event, field] => Setting::Rejects(event.into(), field.into()),
            ["stuck", span] => Setting::StuckAfter(span.into()),
            ["tables"] => Setting::Tables,
            ["select", domain, at] => Setting::Select(domain.parse().ok()?, at.parse().ok()?),
            ["first_stage"] => Setting::FirstStage,
            ["start"] => Setting::Start,
            ["lone_start"] => Setting::LoneStart,
            _ => return None,
        })
    }
}

/// Where a setting lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// What it holds.
    pub setting: Setting,
    /// From bit 0 of [`Command::FIRST_SETTING_ADDRESS`].
    pub offset_bits: u32,
    /// Its width.
    pub bits: u32,
    /// Its value after reset.
    pub reset: u64,
}

/// Every setting of a core.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegisterMap {
    /// In the order of their addresses.
    pub registers: Vec<Register>,
    /// Empty unless the schema has `compare`, `stages`, `terms` or `stuck`.
    pub memories: Vec<Memory>,
}

/// The metadata's list of settings cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the metadata's list of settings has an entry that cannot be used: {0:?}")]
pub struct BadRegisterMap(String);

/// Why a setting cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    /// The core does not have it.
    #[error("the core has no setting {0}")]
    Unknown(Setting),
    /// The value does not fit in its register.
    #[error("the value does not fit the {bits} bits of {setting}")]
    TooWide {
        /// Which.
        setting: Setting,
        /// The register's width.
        bits: u32,
    },
}

impl RegisterMap {
    /// The settings of a core. Without `control` they keep their values after reset.
    pub fn new(layout: &Layout) -> Self {
        Self::of(&layout.schema)
    }

    pub(crate) fn of(schema: &Schema) -> Self {
        let events = || schema.events.iter().filter(|event| !event.firing.is_the_cores_own());
        let (mut map, has_tables) = (Self::default(), schema.has_tables());
        map.push(Setting::Running, 1, 1);
        events().for_each(|event| map.push(Setting::Enable(event.name.clone()), 1, 1));
        for event in events().filter(|event| has_tables || !event.matches.is_empty()) {
            map.push(Setting::Filter(event.name.clone()), 1, 0);
        }
        if let Some(recorder) = &schema.recorder {
            for event in events() {
                map.push(Setting::Trigger(event.name.clone()), 1, recorder.trigger.contains(&event.name).into());
            }
            map.push(Setting::Rearm, 1, recorder.rearm.into());
            map.push(Setting::After, AFTER_BITS, Setting::after(recorder.after).into());
            recorder.nth.into_iter().for_each(|nth| map.push(Setting::Nth, 32, nth.into()));
            recorder.timeout.into_iter().for_each(|cycles| map.push(Setting::Timeout, 32, cycles.into()));
        }
        for event in events() {
            for field in event.fields.iter().filter(|field| event.matches.contains(&field.name)) {
                let mut patterns = schema.recorder.iter().flat_map(|recorder| &recorder.patterns);
                let pattern = patterns.find(|it| it.event == event.name && it.field == field.name);
                let (mask, value) = pattern.map_or((0, 0), |pattern| (pattern.mask, pattern.value));
                map.push(Setting::Mask(event.name.clone(), field.name.clone()), field.ty.port_bits(), mask);
                map.push(Setting::Value(event.name.clone(), field.name.clone()), field.ty.port_bits(), value);
            }
        }
        map.add_tables(schema);
        map
    }

    pub(super) fn push(&mut self, setting: Setting, bits: u32, reset: u64) {
        self.registers.push(Register { setting, offset_bits: self.bits(), bits, reset });
    }

    /// The bits of all settings together.
    pub fn bits(&self) -> u32 {
        self.registers.last().map_or(0, |last| last.offset_bits + last.bits)
    }

    /// One more than the highest address.
    pub fn addresses(&self) -> u32 {
        self.memories.last().map_or(self.setting_addresses(), Memory::end)
    }

    /// One more than the highest address of a setting.
    pub fn setting_addresses(&self) -> u32 {
        u32::from(Command::FIRST_SETTING_ADDRESS) + self.bits().div_ceil(8)
    }

    /// The memory that holds `store`, if the core has one.
    pub fn memory(&self, store: Store) -> Option<&Memory> {
        self.memories.iter().find(|memory| memory.store == store)
    }

    /// The stages that a sequence may have.
    pub fn stages(&self) -> u32 {
        1 + self.memory(Store::Stages).map_or(0, |memory| memory.rows)
    }

    /// The size of an address in this core's frames.
    pub fn address_bytes(&self) -> usize {
        if self.addresses() <= 0x100 { 1 } else { 2 }
    }

    /// The bytes that carry `command` to this core.
    pub fn frame(&self, command: Command) -> Vec<u8> {
        command.frame(self.address_bytes())
    }

    /// The register of `setting`, if the core has it.
    pub fn get(&self, setting: &Setting) -> Option<&Register> {
        self.registers.iter().find(|register| register.setting == *setting)
    }

    /// Whether the core has a flight recorder.
    pub fn has_recorder(&self) -> bool {
        self.get(&Setting::After).is_some()
    }

    /// The `env` entries for the metadata of a core with `control`.
    pub fn env(&self) -> Vec<(String, EnvValue)> {
        let entries = self.registers.iter().map(|Register { setting, bits, reset, .. }| match (bits, reset) {
            (1, 0) => setting.to_string(),
            (_, 0) => format!("{setting}:{bits}"),
            _ => format!("{setting}:{bits}={reset}"),
        });
        let settings = (SETTINGS_KEY.to_owned(), EnvValue::Text(entries.collect::<Vec<_>>().join(" ")));
        let memories = Vec::from_iter(self.memories.iter().map(Memory::to_string)).join(" ");
        let memories = (!memories.is_empty()).then(|| (MEMORIES_KEY.to_owned(), EnvValue::Text(memories)));
        [settings].into_iter().chain(memories).collect()
    }

    /// Reads [`Self::env`] back, given a function that returns an entry as text. `None` for a core without `control`.
    pub fn from_env(entry: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, BadRegisterMap> {
        let Some(settings) = entry(SETTINGS_KEY) else { return Ok(None) };
        let mut map = Self::default();
        for text in settings.split(' ') {
            map.push_entry(text).ok_or_else(|| BadRegisterMap(text.to_owned()))?;
        }
        for text in entry(MEMORIES_KEY).unwrap_or_default().split_whitespace() {
            map.memories.push(Memory::parse(text, map.addresses()).ok_or_else(|| BadRegisterMap(text.to_owned()))?);
        }
        Ok(Some(map))
    }

    fn push_entry(&mut self, text: &str) -> Option<()> {
        let (text, reset) = text.split_once('=').unwrap_or((text, "0"));
        let (name, bits) = text.split_once(':').unwrap_or((text, "1"));
        let bits = bits.parse().ok().filter(|bits| (1..=MOST_SETTING_BITS - self.bits()).contains(bits))?;
        let reset = reset.parse().ok().filter(|reset: &u64| bits_for(*reset) <= bits)?;
        self.push(Setting::parse(name)?, bits, reset);
        Some(())
    }
}

/// A value for every setting of a core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    map: RegisterMap,
    bytes: Vec<u8>,
    /// The writes to memories.
    stored: Vec<Command>,
}

impl Settings {
    /// The values after reset.
    pub fn new(map: RegisterMap) -> Self {
        let mut bytes = vec![0; map.bits().div_ceil(8) as usize];
        map.registers.iter().for_each(|register| store(&mut bytes, register, &register.reset.to_le_bytes()));
        Self { map, bytes, stored: Vec::new() }
    }

    /// The registers that they are for.
    pub fn map(&self) -> &RegisterMap {
        &self.map
    }

    /// The content of the addresses from [`Command::FIRST_SETTING_ADDRESS`] on.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether the lowest bit of `register` is set.
    pub fn is_set(&self, register: &Register) -> bool {
        bit(&self.bytes, register.offset_bits)
    }

    /// Gives `setting` the unsigned little-endian `value`, of any length.
    pub fn set(&mut self, setting: &Setting, value: &[u8]) -> Result<(), SettingError> {
        let register = self.map.get(setting).ok_or_else(|| SettingError::Unknown(setting.clone()))?;
        if (register.bits..8 * value.len() as u32).any(|at| bit(value, at)) {
            return Err(SettingError::TooWide { setting: setting.clone(), bits: register.bits });
        }
        store(&mut self.bytes, register, value);
        Ok(())
    }

    /// Like [`Self::set`], for values that were made for this core. A setting that it lacks stays away.
    pub(super) fn set_all(&mut self, values: impl IntoIterator<Item = (Setting, Vec<u8>)>) {
        for (setting, value) in values {
            self.map.get(&setting).into_iter().for_each(|register| store(&mut self.bytes, register, &value));
        }
    }

    /// Fills a row of a memory with as many of the little-endian `bytes` as it has room for.
    pub(super) fn store(&mut self, store: Store, row: u32, bytes: &[u8]) {
        let Some(memory) = self.map.memory(store) else { return };
        let addresses = (memory.address + row * memory.row_addresses()..).take(memory.bits.div_ceil(8) as usize);
        self.stored.extend(addresses.zip(bytes).map(|(address, &data)| Command { address: address as u16, data }));
    }

    /// A write to every setting, highest first: masks, values and memories land before what uses them, and `running`
    /// last.
    pub fn commands(&self) -> Vec<Command> {
        let write = |(at, &data): (usize, &u8)| Command { address: Command::FIRST_SETTING_ADDRESS + at as u16, data };
        let mut commands: Vec<_> = self.bytes.iter().enumerate().rev().map(write).collect();
        let last = commands.pop();
        commands.into_iter().chain(self.stored.iter().copied()).chain(last).collect()
    }
}

fn bit(bytes: &[u8], at: u32) -> bool {
    bytes.get(at as usize / 8).is_some_and(|byte| byte >> (at % 8) & 1 == 1)
}

fn store(bytes: &mut [u8], register: &Register, value: &[u8]) {
    for from in 0..register.bits {
        let to = register.offset_bits + from;
        let byte = &mut bytes[to as usize / 8];
        *byte = *byte & !(1 << (to % 8)) | u8::from(bit(value, from)) << (to % 8);
    }
}
