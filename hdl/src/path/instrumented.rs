//! Where the instruments join a data path after its sampler.

use super::front::Front;
use super::lane::Lane;
use super::sampler::Sample;
use crate::instruments::{Observed, Seen, Signals};
use crate::rtl::{Sig, low};

/// The front's sample with the open spans and a total among its probes, and whether its row has that total.
pub fn sample(lane: &Lane, front: &Front, report: Sig, has_room: Sig) -> (Sample, Sig) {
    let mut sample = front.sample.clone();
    let by_name =
        |bits: Sig| -> Signals { lane.events().map(|event| event.name.clone()).zip(bits.each_bit()).collect() };
    let seen = Seen { happened: by_name(sample.happened), probes: sample.probes.0.clone(), stage: sample.stage };
    let (bus, fired) = (front.ports.0.clone(), by_name(sample.fired));
    let is_stopped = front.further.as_ref().map_or(low(), |further| further.is_stopped);
    let observed =
        Observed { seen, bus, is_held: front.is_held, fired, running: front.running, is_stopped, report, has_room };
    let additions = lane.instruments().additions(front.clock, observed);
    sample.probes.0.extend(additions.fields);
    (sample, additions.total)
}
