//! What the core computes from a domain's ports, besides recording them.
//!
//! ```text
//! ports -> latches -+-> monitors, sample timers -+
//!                   +----------------------------+-> sampler -> open spans, counters -> the row
//! ```
//!
//! The blocks before the sampler give it ports and events like any other. Those after it see what happened before any
//! filter, and put their values into the row of the same cycle.

mod counters;
pub mod hang;
mod latches;
mod levels;
mod monitor;
mod open_count;
mod seen;
mod span_timer;
mod totals;
mod tracker;

use std::collections::BTreeMap;

use tracefab_schema::instruments::{TOTAL_COUNTER_PORT, TOTAL_VALUE_PORT};
use tracefab_schema::model::{Domain, Firing, Schema};

pub use self::levels::{Late, Signals};
use self::open_count::open_count;
pub use self::seen::{Observed, Seen};
use crate::parts::period::every;
use crate::rtl::{Clock, Design, Sig, low};

/// One clock domain of a core.
#[derive(Clone, Copy)]
pub struct Instruments<'a> {
    pub design: &'a Design,
    pub schema: &'a Schema,
    pub index: usize,
}

/// What the blocks after the sampler add to a row.
#[derive(Debug)]
pub struct Additions {
    /// By internal port.
    pub fields: Signals,
    /// The row has a total.
    pub total: Sig,
}

impl Instruments<'_> {
    fn domain(&self) -> &Domain {
        &self.schema.domains[self.index]
    }

    /// The latches' values, by their internal ports. `clock` has the domain's own reset.
    pub fn latches(self, clock: Clock, ports: &Signals) -> Signals {
        let latches = &self.domain().instruments.latches;
        let name = self.domain().prefixed("address_phase");
        self.design.module(&name, clock, latches::ABOUT, ports.clone(), |b, ports| latches::build(b, latches, &ports))
    }

    /// When each fault or sample happens, by its event's name. `clock` has the domain's own reset.
    pub fn strobes(self, clock: Clock, ports: &Signals) -> BTreeMap<String, Late> {
        let about = "Fires each periodic event at edge 0, and then once in its period.";
        let mut strobes = self.design.module(&self.domain().prefixed("sample_timers"), clock, about, (), |b, ()| {
            let was_reset = b.flop("was_reset", b.clock.reset.expect("every domain has a reset port"));
            let timers = self.schema.events.iter().filter_map(|event| match event.firing {
                Firing::Every(cycles) if event.domain == self.index => {
                    let is_due = every(b, &format!("{}_cycles", event.name), cycles.into(), was_reset);
                    let value = b.flop(&format!("{}_is_due", event.name), was_reset | is_due);
                    Some((event.name.clone(), Late { value, stage: 1 }))
                }
                _ => None,
            });
            timers.collect::<BTreeMap<_, _>>()
        });
        for monitor in &self.domain().instruments.monitors {
            strobes.extend(monitor::build(self.design, clock, monitor, ports.clone()));
        }
        strobes
    }

    /// `clock` has the data path's reset.
    pub fn additions(self, clock: Clock, observed: Observed) -> Additions {
        let (schema, domain) = (self.schema, self.domain());
        let events = || schema.events.iter().filter(|event| event.domain == self.index);
        let about = "Counts each span's begins less its ends, so that a trace which joins late can pair them.";
        let mut fields =
            self.design.module(&domain.prefixed("open_spans"), clock, about, observed.seen.clone(), |b, seen| {
                let reported = schema.spans.iter().filter_map(|span| {
                    let fields = &events().find(|event| event.name == span.open_event())?.fields;
                    let (name, edges) = (format!("{}_open", span.name), seen.span(schema, span));
                    let open = open_count(b, &name, fields[0].ty.port_bits(), edges.begin, edges.end);
                    let by_key =
                        fields.get(1).map(|it| (it.port.clone(), open.by_key(b, &name, it.ty.port_bits(), edges)));
                    Some([(fields[0].port.clone(), open.count)].into_iter().chain(by_key))
                });
                reported.flatten().collect::<Signals>()
            });
        let Some(event) = events().find(|event| event.firing == Firing::Total) else {
            return Additions { fields, total: low() };
        };
        let bits = event.fields[1].ty.port_bits();
        let total =
            self.design.module(&domain.prefixed("counters"), clock, counters::ABOUT, observed, |b, observed| {
                counters::build(b, schema, domain, bits, observed)
            });
        fields.extend([(TOTAL_COUNTER_PORT.to_owned(), total.counter), (TOTAL_VALUE_PORT.to_owned(), total.value)]);
        Additions { fields, total: total.offer }
    }
}
