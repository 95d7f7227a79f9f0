//! Where the instruments join a data path: before its sampler, and after it.

use std::collections::BTreeMap;

use super::front::Front;
use super::lane::Lane;
use super::probes::Probes;
use super::sampler::Sample;
use crate::instruments::{Instruments, Late, Observed, Seen, Signals};
use crate::rtl::{Clock, Sig};

fn instruments<'a>(lane: &Lane<'a>) -> Instruments<'a> {
    Instruments { design: lane.design, schema: &lane.layout.schema, index: lane.index }
}

/// The sampler's ports with the latches among them, and the strobes of faults and samples. `clock` has the domain's
/// own reset.
pub fn inputs(lane: &Lane, clock: Clock, Probes(mut ports): Probes) -> (Probes, BTreeMap<String, Late>) {
    ports.extend(instruments(lane).latches(clock, &ports));
    let strobes = instruments(lane).strobes(clock, &ports);
    (Probes(ports), strobes)
}

/// The front's sample with the open spans and a total among its probes, and whether its row has that total.
pub fn sample(lane: &Lane, front: &Front, report: Sig, has_room: Sig) -> (Sample, Sig) {
    let mut sample = front.sample.clone();
    let by_name =
        |bits: Sig| -> Signals { lane.events().map(|event| event.name.clone()).zip(bits.each_bit()).collect() };
    let seen = Seen { happened: by_name(sample.happened), probes: sample.probes.0.clone(), stage: sample.stage };
    let (bus, fired) = (front.ports.0.clone(), by_name(sample.fired));
    let observed = Observed { seen, bus, is_held: front.is_held, fired, running: front.running, report, has_room };
    let additions = instruments(lane).additions(front.clock, observed);
    sample.probes.0.extend(additions.fields);
    (sample, additions.total)
}
