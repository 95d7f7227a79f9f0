//! What happens on a core's probe inputs.

mod json;
mod json_line;
mod json_objects;
mod poisson;
mod random;
mod script;
mod steps;

pub use poisson::poisson;
pub use random::Random;
pub use script::{Script, ScriptError};
use tracefab_schema::Layout;
use tracefab_schema::instruments::is_internal;
use tracefab_schema::model::{Event, Firing};

use crate::{Port, Probes};

/// Drives the probe inputs of one clock domain.
pub trait Stimulus {
    /// Sets the inputs for edge `cycle`, and returns the next edge for which it will change them, if there is one.
    /// The first call is for edge 0.
    fn drive(&mut self, cycle: u64, probes: &mut Probes) -> Option<u64>;
}

/// Raises an event's strobes for one cycle.
struct Strobes {
    /// For each record, the levels that fire it.
    levels: Vec<Vec<(Port, bool)>>,
    raised: Vec<Port>,
}

impl Strobes {
    fn new(layout: &Layout, domain: usize, probes: &Probes) -> Self {
        let levels = layout.streams[domain].records.iter().map(|record| match &layout.event(record).firing {
            Firing::When(strobes) if is_probed(layout.event(record)) => {
                strobes.iter().map(|strobe| (probes.port(&strobe.port), strobe.level)).collect()
            }
            _ => Vec::new(),
        });
        let levels: Vec<Vec<_>> = levels.collect();
        // An earlier stimulus may have been cut off with strobes high.
        let raised = levels.iter().flatten().map(|(port, _)| *port).collect();
        Self { levels, raised }
    }

    fn set(&mut self, (port, level): (Port, bool), probes: &mut Probes) {
        probes.set(port, level.into());
        self.raised.push(port);
    }

    fn raise(&mut self, record: usize, probes: &mut Probes) {
        for index in 0..self.levels[record].len() {
            self.set(self.levels[record][index], probes);
        }
    }

    fn lower(&mut self, probes: &mut Probes) {
        self.raised.drain(..).for_each(|port| probes.set(port, 0));
    }

    /// The next cycle that needs a change, given that of the next event.
    fn next_change(&self, cycle: u64, next_event: Option<u64>) -> Option<u64> {
        if self.raised.is_empty() { next_event } else { Some(cycle + 1) }
    }
}

/// Whether a stimulus can fire `event`: its inputs in one cycle decide that, and nothing inside the core.
pub(crate) fn is_probed(event: &Event) -> bool {
    match &event.firing {
        Firing::When(strobes) => !strobes.iter().any(|strobe| is_internal(&strobe.port)),
        firing => *firing == Firing::Change,
    }
}
