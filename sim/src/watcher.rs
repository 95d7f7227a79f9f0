//! Says which events the probe inputs fire, by the schema's rules and without looking at the core.

use tracefab_schema::Layout;
use tracefab_schema::model::{Field, Firing, Type};

use crate::stimulus::{Stimulus, is_probed};
use crate::{Port, Probes};

/// One event, as the core saw it.
#[derive(Clone, Debug)]
pub struct Fired {
    /// Its clock domain.
    pub domain: usize,
    /// Index into the records of the domain's stream.
    pub record: usize,
    /// The edge of the main clock that sampled it; in another domain, the last one before.
    pub time: u64,
    /// The edge of its own clock, counted from its own reset.
    pub cycle: u64,
    /// The inputs of that domain when it fired.
    pub probes: Probes,
}

/// The events that `stimulus` fires in `domain`, with no hardware. Their times are the domain's own cycles.
pub fn replay(layout: &Layout, domain: usize, stimulus: &mut dyn Stimulus) -> Vec<Fired> {
    let mut probes = Probes::new(layout, domain);
    let mut watcher = Watcher::new(layout, domain, &probes);
    let (mut fired, mut next) = (Vec::new(), Some(0));
    while let Some(cycle) = next {
        next = stimulus.drive(cycle, &mut probes);
        probes.drain_written(|port, _| watcher.notice(port));
        watcher
            .edge(&probes, |record| fired.push(Fired { domain, record, time: cycle, cycle, probes: probes.clone() }));
    }
    fired
}

pub(crate) struct Watcher {
    conditions: Vec<Condition>,
    /// For each port, the records whose condition reads it.
    readers: Vec<Vec<usize>>,
    /// Records that can fire at the next edge: those that just did, and those with an input written.
    candidates: Vec<usize>,
}

enum Condition {
    Levels(Vec<(Port, bool)>),
    /// `last` is empty until the first edge.
    Change {
        ports: Vec<Port>,
        last: Vec<u8>,
    },
    Never,
}

impl Watcher {
    pub fn new(layout: &Layout, domain: usize, probes: &Probes) -> Self {
        let mut readers = vec![Vec::new(); probes.names().count()];
        let mut conditions = Vec::new();
        for (index, record) in layout.streams[domain].records.iter().enumerate() {
            let event = layout.event(record);
            let mut read = |name: &str| {
                readers[probes.port(name).0].push(index);
                probes.port(name)
            };
            conditions.push(match &event.firing {
                Firing::When(strobes) if is_probed(event) => {
                    Condition::Levels(strobes.iter().map(|s| (read(&s.port), s.level)).collect())
                }
                Firing::Change => {
                    let ports = port_names(&event.fields).iter().map(|name| read(name)).collect();
                    Condition::Change { ports, last: Vec::new() }
                }
                _ => Condition::Never,
            });
        }
        Self { candidates: (0..conditions.len()).collect(), conditions, readers }
    }

    /// The next edge is the first after a reset.
    pub fn restart(&mut self) {
        self.candidates = (0..self.conditions.len()).collect();
        for condition in &mut self.conditions {
            if let Condition::Change { last, .. } = condition {
                last.clear();
            }
        }
    }

    /// `port` was written.
    #[inline]
    pub fn notice(&mut self, port: Port) {
        self.readers[port.0].iter().for_each(|record| self.candidates.push(*record));
    }

    /// Sets the inputs so that no event fires: those that are recorded when they change stay, and all others are 0.
    pub fn quieten(&self, probes: &mut Probes) {
        let is_state = |record: &usize| matches!(self.conditions[*record], Condition::Change { .. });
        let others = self.readers.iter().enumerate().filter(|(_, readers)| !readers.iter().any(is_state));
        others.for_each(|(port, _)| probes.set(Port(port), 0));
    }

    /// Calls `fire` with each record that fires at this edge, in schema order.
    #[inline]
    pub fn edge(&mut self, probes: &Probes, mut fire: impl FnMut(usize)) {
        if self.candidates.is_empty() {
            return;
        }
        self.candidates.sort_unstable();
        self.candidates.dedup();
        self.candidates.retain(|record| self.conditions[*record].holds(probes));
        self.candidates.iter().for_each(|record| fire(*record));
    }
}

impl Condition {
    fn holds(&mut self, probes: &Probes) -> bool {
        match self {
            Condition::Levels(levels) => levels.iter().all(|(port, level)| probes.bytes(*port)[0] == u8::from(*level)),
            Condition::Change { ports, last } => {
                let now = ports.iter().flat_map(|port| probes.bytes(*port));
                let changed = !now.clone().eq(&*last);
                if changed {
                    last.clear();
                    last.extend(now);
                }
                changed
            }
            Condition::Never => false,
        }
    }
}

fn port_names(fields: &[Field]) -> Vec<String> {
    let names = |field: &Field| match &field.ty {
        Type::Struct(members) => port_names(members),
        Type::DynamicArray { .. } => vec![field.length_port(), field.port.clone()],
        _ => vec![field.port.clone()],
    };
    fields.iter().flat_map(names).collect()
}
