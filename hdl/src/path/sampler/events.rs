//! Whether each event happens, and what its switches make of that.

use tracefab_schema::control::Setting;
use tracefab_schema::layout::Record;
use tracefab_schema::model::{Event, Firing};

use super::{Sampler, Seen, TERMS_IN_A_CYCLE, Timed, software_strobe};
use crate::instruments::Late;
use crate::parts::tree::Stages;
use crate::path::probes::Probes;
use crate::rtl::{Sig, all, any, concat, low};
use crate::trigger::Watched;
use crate::trigger::bounds::Compared;

/// Mismatch bits that three levels of four-input gates take, beside an event's strobe and switches.
const MISMATCHES_IN_A_CYCLE: u32 = 56;
/// Differences that two levels of gates take.
const DIFFERENCES_IN_A_CYCLE: u32 = 16;

impl Sampler<'_> {
    /// `None` for an event that the core adds by itself.
    pub(super) fn seen(&self, record: &Record) -> Option<Seen> {
        let event = self.lane.layout.event(record);
        let strobe = |value| Timed { value: self.b.flop(&format!("{}_strobe", event.name), value), stage: 1, terms: 1 };
        let happened = match &event.firing {
            Firing::When(strobes) => {
                let levels = strobes.iter().map(|strobe| self.inputs.probe.port(&strobe.port).is(strobe.level.into()));
                strobe(all(levels) & !self.held)
            }
            Firing::Software => strobe(self.inputs.probe.port(&software_strobe(event))),
            Firing::Change => self.changed(event, record),
            Firing::Every(_) | Firing::Fault => {
                let Late { value, stage } = self.inputs.strobe[&event.name];
                // A further domain has no stages to spare, so there a fault is stamped when it is found.
                let stage = if self.lane.is_main() { stage } else { 1 };
                Timed { value: value & !self.b.flop(&format!("{}_held", event.name), self.held), stage, terms: 1 }
            }
            Firing::Total | Firing::TriggerMark | Firing::Report { .. } => return None,
        };
        let mismatches = self.mismatches(event);
        let matches = mismatches.iter().filter(|_| self.inputs.verdict.is_some()).map(|(field, mismatches)| {
            (field.clone(), Watched::matches(self.b, &format!("{}_{field}_matches", event.name), *mismatches))
        });
        Some(Seen { happened, matches: matches.collect(), mismatches })
    }

    /// Whether the switches let the event be recorded, and whether they let it trigger the recorder.
    pub(super) fn event(&self, event: &Event, seen: &Option<Seen>) -> (Timed, Timed) {
        let name = |what: &str| format!("{}_{what}", event.name);
        let setting = |kind: fn(String) -> Setting| self.inputs.controls.get(&kind(event.name.clone()));
        let never = Timed { value: low(), stage: 1, terms: 0 };
        let Some(seen) = seen else { return (never, never) };
        let (happened, mismatch) = (seen.happened, self.mismatch(&name("miss"), seen));
        let stage = happened.stage.max(mismatch.stage);
        let terms = happened.terms + mismatch.terms;
        let (happened, mismatch) =
            (self.at(&name("happened"), happened, stage), self.at(&name("miss"), mismatch, stage));
        // A switch goes with the masks and values that were in force beside it.
        let lag = if event.matches.is_empty() || self.has_masks_first() { 0 } else { stage };
        let switch = |what, value| Stages::flowing(self.b).delay(&name(what), value, lag);
        let table_filters = if self.lane.is_main() { self.inputs.controls.get(&Setting::Tables) } else { low() };
        let bounded = event.fields.iter().filter(|field| !self.lane.is_main() && event.bounds(field) > 0);
        let compared = bounded.map(|field| Compared { event, field, value: self.sampled.port(&field.port) });
        let is_rejected = any(compared.map(|it| it.is_rejected(self.b, &self.inputs.controls)));
        let filtered = switch("filter", setting(Setting::Filter) & !table_filters) & (mismatch | is_rejected);
        let switches = self.inputs.running & setting(Setting::Enable);
        let fired = Timed { value: happened & switches & !filtered, stage, terms };
        let fired = if switches.is_constant() { fired } else { self.registered(&name("fired"), fired) };
        let triggers = switch("trigger", setting(Setting::Trigger));
        let hit = Timed { value: happened & self.inputs.running & triggers & !mismatch, stage, terms };
        // With tables, the hits pass several registers once they are joined.
        let hit = if self.inputs.verdict.is_some() { hit } else { self.registered(&name("hit"), hit) };
        (fired, if triggers.is_all(false) { never } else { hit })
    }

    /// Compares two bits to a gate, straight from the probes, so that the other fields need no second stage.
    fn changed(&self, event: &Event, record: &Record) -> Timed {
        let mut ports = Vec::new();
        record.payload.iter().for_each(|member| member.wire.collect_ports(&mut ports));
        ports.dedup();
        let pairs = |probes: &Probes| concat(ports.iter().map(|port| probes.port(&port.0))).chunks(2);
        let differs =
            pairs(&self.inputs.probe).into_iter().zip(pairs(&self.sampled)).map(|(new, old)| !new.equals(old));
        let differs = self.b.flop(&format!("{}_differs", event.name), concat(differs));
        let name = format!("{}_changed", event.name);
        // An event that has switches passes a register after them anyway.
        let most_terms = if self.inputs.running.is_constant() { TERMS_IN_A_CYCLE } else { DIFFERENCES_IN_A_CYCLE };
        let changed = self.reduced(&name, concat([differs, self.is_first]), 1, most_terms);
        let held = Timed { value: self.b.flop(&format!("{}_held", event.name), self.held), stage: 1, terms: 0 };
        Timed { value: changed.value & !self.at(&format!("{}_held", event.name), held, changed.stage), ..changed }
    }

    fn mismatches(&self, event: &Event) -> Vec<(String, Sig)> {
        let fields = event.fields.iter().filter(|field| event.matches.contains(&field.name));
        let differences = fields.map(|field| {
            let setting =
                |kind: fn(_, _) -> Setting| self.inputs.controls.setting(&kind(event.name.clone(), field.name.clone()));
            let bits = (self.inputs.probe.port(&field.port) ^ setting(Setting::Value)) & setting(Setting::Mask);
            (field.name.clone(), self.b.flop(&format!("{}_{}_mismatches", event.name, field.name), bits))
        });
        differences.collect()
    }

    /// Whether any field fails to match. The main domain has time to wait for what its table sees.
    fn mismatch(&self, name: &str, seen: &Seen) -> Timed {
        if seen.matches.is_empty() || !self.lane.is_main() {
            return self.reduced(name, concat(seen.mismatches.iter().map(|it| it.1)), 1, MISMATCHES_IN_A_CYCLE);
        }
        let fields =
            seen.matches.values().map(|Late { value, stage }| Timed { value: !*value, stage: *stage, terms: 1 });
        self.any_of(name, &Vec::from_iter(fields))
    }

    /// Whether masks and values are in force well before the switches: a host writes those last, in the first byte.
    fn has_masks_first(&self) -> bool {
        let schema = &self.lane.layout.schema;
        // A recorder's settings fill that byte before any mask.
        self.lane.is_main() && schema.cpu_port.is_none() && schema.recorder.is_some()
    }
}
