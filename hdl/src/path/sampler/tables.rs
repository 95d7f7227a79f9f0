//! What the sampler does for a core with tables: it shows them each cycle, and waits for their verdict.

use tracefab_schema::layout::CYCLE_PORT;
use tracefab_schema::model::Type;

use super::{Sampler, Seen, Timed};
use crate::instruments::Late;
use crate::parts::delay;
use crate::path::probes::Probes;
use crate::rtl::{Sig, concat};
use crate::trigger::{Verdict, Watched};

impl Sampler<'_> {
    /// The word of `probes`, which are at stage `from`, at stage `to`, if they wait for a verdict for so long that a memory is smaller than registers.
    pub(super) fn in_memory(&self, name: &str, probes: &Probes, from: u32, to: u32) -> Option<Sig> {
        let varying = |word: Sig| concat(word.each_bit().filter(|bit| !bit.is_constant()));
        let word = varying(probes.word());
        let is_worth_it = to - from >= delay::LEAST_CYCLES && word.width() >= delay::LEAST_BITS;
        // The memory registers them itself, which spares the first stage of those that nothing else reads.
        let is_plain = |(port, value): (&String, &Sig)| port != CYCLE_PORT && value.is_same(self.sampled.port(port));
        let ports = || varying(concat(probes.0.keys().map(|port| self.inputs.probe.port(port))));
        let (word, from) = if from == 1 && probes.0.iter().all(is_plain) { (ports(), 0) } else { (word, from) };
        (self.inputs.verdict.is_some() && self.lane.is_main() && is_worth_it)
            .then(|| delay::in_memory(self.b, name, word, to - from))
    }

    pub(super) fn watched(&self, seen: &[Option<Seen>]) -> Watched {
        let events = || self.lane.events().zip(seen).filter_map(|(event, seen)| Some((event, seen.as_ref()?)));
        let stages = events().map(|(event, seen)| (event.name.clone(), seen.happened.stage)).collect();
        let stage = Watched::facts_stage(&self.lane.layout.schema, &stages);
        let (probe, matches, happened) = Default::default();
        let mut watched = Watched { probe, matches, happened, was_reset: self.was_reset, stage };
        for (event, seen) in events() {
            let numbers = event.fields.iter().filter(|it| matches!(it.ty, Type::Integer { .. } | Type::Bool));
            watched.probe.extend(numbers.map(|field| (field.port.clone(), self.sampled.port(&field.port))));
            let Timed { value, stage, .. } = seen.happened;
            watched.happened.insert(event.name.clone(), Late { value, stage });
            watched.matches.insert(event.name.clone(), seen.matches.clone());
        }
        watched
    }

    /// Applies the `verdict` on the facts of `stage`. A further domain cannot wait for one, and only stops recording.
    pub(super) fn obey(&self, verdict: &Verdict, stage: u32, fired: &mut [Timed], hits: &mut Vec<Timed>) {
        let (kept_stage, last) = (stage + Verdict::KEEP_STAGES, stage + Verdict::STAGES);
        let is_main = self.lane.is_main();
        let recording =
            if is_main { verdict.recording } else { self.b.synchronize("recording_seen", verdict.was_recording) };
        for (event, timed) in self.lane.events().zip(fired).filter(|(event, _)| !event.firing.is_the_cores_own()) {
            if is_main {
                let value = self.at(&format!("{}_passes", event.name), *timed, kept_stage) & verdict.keep[&event.name];
                let kept = self.at(&format!("{}_kept", event.name), Timed { value, stage: kept_stage, terms: 1 }, last);
                *timed = self.registered(
                    &format!("{}_recorded", event.name),
                    Timed { value: kept & recording, stage: last, terms: 2 },
                );
            } else {
                timed.value = timed.value & recording;
            }
        }
        if is_main {
            let plain = self.any_of("plain_hit", hits);
            let value = self.at("plain_hit", plain, last) | verdict.hit;
            *hits = vec![self.registered("any_hit", Timed { value, stage: last, terms: 2 })];
        }
    }
}
