//! A domain's counters: what each cycle adds to each, on the way to the totals.
//!
//! They count what happened, whatever the host filters or the link loses. When tracing stops they are sent once
//! more, so that a capture has its last totals even if it ends in a loss. Reset starts them from zero.

use std::collections::BTreeMap;

use tracefab_schema::instruments::{Bytes, Cause, Counter, Measure};
use tracefab_schema::layout::{bits_for, counter_bits};
use tracefab_schema::model::{Domain, Schema, Span, Strobe};

use super::levels::{Signals, holds};
use super::seen::{Observed, Seen};
use super::span_timer::{self, Times};
use super::totals::{self, Fold, Tally};
use crate::hurry::{self, Request};
use crate::parts::period::every;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, concat, constant, high, select, zeros};

pub const ABOUT: &str = "Counts events, bytes, waits and spans before any filter, and offers the totals once in each \
                         period. They are exact however many events the link loses.";

/// The totals have `bits` bits.
pub fn build(b: Block, schema: &Schema, domain: &Domain, bits: u32, observed: Observed) -> totals::Outputs {
    let Observed { seen, bus, is_held, fired, running, is_stopped, report, has_room } = observed;
    let stops = !running & b.flag("was_running", running);
    let has_stopped = Stages::flowing(b).delay_flag("has_stopped", stops, seen.stage + totals::MOST_AGE);
    let dropped = fired.into_iter().map(|(event, fired)| (event, fired & !has_room)).collect();
    let aligned = |name: &str, value| Stages::flowing(b).delay(&name.replace(' ', "_"), value, seen.stage);
    let bus = bus.iter().map(|(port, value)| (port.clone(), aligned(port, *value))).collect();
    let times = span_timer::times(b, counter_bits(domain.hz as f64, 30));
    let is_held = aligned("is_held", is_held);
    let mut steps = Steps { b, schema, seen, bus, is_held, dropped, times, timers: BTreeMap::new() };

    let counters = &domain.instruments.counters;
    let tallies: Vec<_> = counters.iter().map(tally).collect();
    let step = counters.iter().zip(&tallies).map(|(counter, tally)| steps.of(counter, &tally.name)).collect();
    let reset = b.clock.reset.expect("the data path has a reset");
    let round =
        b.flag("round", report | has_stopped | (running & every(b, "period", domain.instruments.period, reset)));
    hurry::on(Request::Totals, round, "@ <= 1'b1");
    let was_taken = b.forward("was_taken", 1);
    let total = totals::build(b, &tallies, bits, totals::Inputs { step, round, is_open: !is_stopped, was_taken });
    let offer = total.offer & has_room;
    was_taken.drive(b.flag("offer_was_taken", offer));
    totals::Outputs { offer, ..total }
}

fn tally(counter: &Counter) -> Tally {
    let fold = match counter.measure {
        Measure::Longest => Fold::Greatest,
        Measure::Sum { signed: true, .. } => Fold::SignedSum,
        _ => Fold::Sum,
    };
    Tally { name: counter.to_string().replace([' ', '.'], "_"), fold }
}

/// Everything here is at the stage of `seen`.
struct Steps<'a> {
    b: Block,
    schema: &'a Schema,
    seen: Seen,
    bus: Signals,
    is_held: Sig,
    dropped: Signals,
    times: Times,
    timers: BTreeMap<String, span_timer::Outputs>,
}

impl Steps<'_> {
    /// What a cycle adds to `counter`, out of a register.
    fn of(&mut self, Counter { subject, measure }: &Counter, name: &str) -> Sig {
        let b = self.b;
        let step = |value| b.flag(&format!("{name}_step"), value);
        match measure {
            Measure::Cycles => high(),
            Measure::Count(Cause::Event) => step(self.seen.happened[subject]),
            Measure::Count(Cause::Levels(levels)) | Measure::Stalled(levels) => step(self.has(levels)),
            Measure::Discarded => step(self.dropped[subject]),
            Measure::Sum { event, field, .. } => step(self.seen.probes[&field.port].masked(self.seen.happened[event])),
            Measure::Bytes(levels, bytes) => {
                let (bytes, stages) = self.bytes(name, bytes);
                step(bytes.masked(Stages::flowing(b).delay_flag(&format!("{name}_moves"), self.has(levels), stages)))
            }
            Measure::Spans => self.timer(subject).ended,
            Measure::Time => self.timer(subject).open,
            Measure::Longest => self.timer(subject).duration,
            Measure::Untimed => self.timer(subject).untimed,
        }
    }

    fn has(&self, levels: &[Strobe]) -> Sig {
        holds(levels, &self.bus) & !self.is_held
    }

    /// The bytes of a transfer, and the stages to there.
    fn bytes(&self, name: &str, bytes: &Bytes) -> (Sig, u32) {
        match bytes {
            Bytes::Fixed(bytes) => (constant((*bytes).into(), bits_for((*bytes).into())), 0),
            Bytes::Lanes(lanes) => Stages::flowing(self.b).count_ones(&format!("{name}_lanes"), self.bus[&lanes.port]),
            Bytes::Beats { length, size } => {
                let length = length.as_ref().map_or(zeros(0), |length| self.bus[&length.port]);
                let beats = self.b.flop(&format!("{name}_beats"), length.resize(length.width() + 1).plus(1));
                let size = self.b.flop(&format!("{name}_size"), self.bus[&size.port]);
                (scaled(beats, size), 1)
            }
        }
    }

    fn timer(&mut self, name: &str) -> span_timer::Outputs {
        let span: &Span = self.schema.spans.iter().find(|span| span.name == name).expect("the schema has the span");
        *self.timers.entry(name.to_owned()).or_insert_with(|| {
            let inputs = span_timer::Inputs { span: self.seen.span(self.schema, span), times: self.times };
            span_timer::build(self.b, name, span.outstanding, span.begin == span.end, inputs)
        })
    }
}

/// `value` times two to the power of `size`.
pub fn scaled(value: Sig, size: Sig) -> Sig {
    let sizes = 1 << size.width();
    let options = (0..sizes).map(|size| concat([zeros(size), value]).resize(value.width() + sizes - 1));
    select(size, &options.collect::<Vec<_>>())
}
