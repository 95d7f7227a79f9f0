//! `recorder`: the flight recorder and its trigger.

use super::item::{Item, Table};
use super::link::Connections;
use super::{Result, conditions, rows, units};
use crate::model::{Domain, Event, Recorder};
use crate::{keys, limits};

/// The name of the event that marks the trigger in the trace.
pub const MARK: &str = "trigger";

/// The `recorder` entry, unless it is absent or `false`.
pub fn entry<'t, 'a>(top: &'t Table<'a>) -> Result<Option<&'t Item<'a>>> {
    let Some(item) = top.get("recorder") else { return Ok(None) };
    Ok((item.is_table() || item.flag()?).then_some(item))
}

pub fn read(item: &Item, events: &[Event], domains: &[Domain], connections: &Connections) -> Result<Recorder> {
    let mut recorder = Recorder {
        armed: !connections.control,
        rearm: false,
        depth: None,
        after: 0.5,
        trigger: Vec::new(),
        patterns: Vec::new(),
        stuck: Vec::new(),
        stages: None,
        terms: None,
        pin: false,
        output: false,
        nth: None,
        timeout: None,
    };
    let table = item.is_table().then(|| item.table(keys::RECORDER)).transpose()?;
    if let Some(table) = &table {
        ["stages", "terms", "stuck"]
            .into_iter()
            .try_for_each(|key| conditions::need_control(table, key, connections))?;
        read_settings(table, &mut recorder, events, domains)?;
    }
    let can_trigger = recorder.pin || table.as_ref().is_some_and(has_triggers);
    if !(connections.control || recorder.armed && can_trigger) {
        let cause = "without `control`, the recorder must be armed from reset and have a trigger";
        let suggestion =
            format!("write `recorder = {{ trigger = [\"EVENT\"] }}`, or {}", connections.how_to_get_control());
        return Err(item.key_mistake(cause, suggestion));
    }
    Ok(recorder)
}

fn read_settings(table: &Table, recorder: &mut Recorder, events: &[Event], domains: &[Domain]) -> Result<()> {
    recorder.depth = table.read("depth", |item| rows::read(item, events, domains))?;
    recorder.armed = table.read("armed", Item::flag)?.unwrap_or(recorder.armed);
    recorder.rearm = table.read("rearm", Item::flag)?.unwrap_or(recorder.rearm);
    recorder.pin = table.read("pin", Item::flag)?.unwrap_or(recorder.pin);
    recorder.after = table.read("after", share)?.unwrap_or(recorder.after);
    recorder.nth = table.read("nth", |item| item.integer(1..=u32::MAX))?;
    recorder.timeout = table.read("timeout", |item| cycles(item, domains[0].hz))?;
    recorder.output = table.read("output", Item::flag)?.unwrap_or(recorder.output);
    recorder.stages = table.read("stages", |item| item.integer(1..=limits::STAGES))?;
    recorder.terms = table.read("terms", |item| item.integer(1..=limits::TERMS))?;
    match table.get("timeout") {
        Some(item) if recorder.armed && recorder.timeout != Some(0) && !has_triggers(table) => {
            Err(item.key_mistake("`timeout` has no event to wait for", "name it in `trigger`"))
        }
        _ => Ok(()),
    }
}

/// They are read once the schema is whole, since they may name any of it.
fn has_triggers(table: &Table) -> bool {
    !table.list_of("trigger").is_empty()
}

fn share(item: &Item) -> Result<f64> {
    // Rounded, so that "35%" and 0.35 are the same number.
    let share = (item.quantity(units::SHARE)? * 1e6).round() / 1e6;
    if (0.0..=1.0).contains(&share) { Ok(share) } else { Err(item.not_a("a share from \"0%\" to \"100%\"", "\"25%\"")) }
}

/// A number of cycles, or a time.
pub fn cycles(item: &Item, clock_hz: u64) -> Result<u32> {
    if item.quantity(units::CYCLES).is_ok() {
        return item.count(units::CYCLES, 0..=u32::MAX);
    }
    let cycles = (item.quantity(units::NANOSECONDS)? * clock_hz as f64 / 1e9).round();
    if !(1.0..=u32::MAX.into()).contains(&cycles) {
        let longest = f64::from(u32::MAX) / clock_hz as f64;
        return Err(item.mistake(
            format!("a timeout is 1 to {} cycles", u32::MAX),
            format!("keep it between one cycle and {longest:.1} s"),
        ));
    }
    Ok(cycles as u32)
}
