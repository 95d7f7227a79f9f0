//! Says whether a span has been open too long: it keeps the begin time of each open one, and watches the oldest.
//!
//! The answer comes [`STAGES`] after the cycle's begin and end. Spans that found no slot count from the last begin, or
//! from when the last with a slot ended, so a hang among them shows late but is never invented. Reset forgets them all.

use tracefab_schema::instruments::USUAL_OUTSTANDING;
use tracefab_schema::limits::OUTSTANDING_WITH_KEYS;
use tracefab_schema::model::Span;

use super::seen::SpanEdges;
use super::span_timer::SLOTS_IN_ORDER;
use super::tracker;
use crate::parts::arithmetic::{compare_segments, is_less};
use crate::parts::counter::counter;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, high, low, ports, zeros};

/// The end's lag, the slots, the memory's two, the comparison and its result.
pub const STAGES: u32 = 6;
/// Half of their range is a fortnight at 100 MHz.
const TIME_BITS: u32 = 48;

ports! {
    pub struct Inputs {
        pub edges: SpanEdges,
        /// The cycles after which a span is stuck
        pub limit: Sig,
    }
}

pub fn build(b: Block, span: &Span, inputs: Inputs) -> Sig {
    let about = format!("Says whether a span `{}` has been open too long.", span.name);
    let outputs = b.module(&format!("{}_hang", span.name), &about, inputs, |b, Inputs { edges, limit }| {
        let (flow, SpanEdges { begin, begin_key, end, end_key }) = (Stages::flowing(b), edges);
        // A cycle's begin comes before its end, so a span keeps its slot for a cycle more.
        let (end, end_key) = (b.flag("was_ended", end), b.flop("ended_key", end_key));
        let (inputs, nests) =
            (tracker::Inputs { begin, begin_key, end_key, end, end_of_slot: zeros(0) }, span.nested == Some(true));
        let (slots, open) = if begin_key.width() > 0 || nests {
            let slots = span.outstanding.unwrap_or(USUAL_OUTSTANDING).min(OUTSTANDING_WITH_KEYS) + 1;
            (slots, tracker::by_age(b, "slots", slots, nests, inputs))
        } else {
            let slots = span.outstanding.map_or(SLOTS_IN_ORDER, |spans| spans + 1).next_power_of_two();
            (slots, tracker::in_order(b, "slots", slots, inputs))
        };

        let now = counter(b, "now", b.clock.reset.expect("it has the samples' reset"), zeros(TIME_BITS), high()).value;
        let begin_times = b.memory("begin_times", TIME_BITS, slots);
        // The free slot becomes the oldest when the last one ends, and then stands for the spans that have none.
        b.write(begin_times, open.has_room & (begin | open.is_found), open.free_slot, now);
        let began = b.read_registered(begin_times, "began", high(), open.found_slot, high());
        let is_open = flow.delay_flag("is_open", open.is_found | (open.has_untracked & !begin), 3);

        let (cutoff, stages) = flow.add("cutoff", now, !limit.resize(TIME_BITS), low());
        assert_eq!(stages, 2, "with as many, what began before the cutoff is stuck in the cycle that is judged");
        let [began_low, cutoff_low] = [began, cutoff].map(|time| time.bits(0..TIME_BITS - 1));
        let compared = b.flop("compared", compare_segments(began_low, cutoff_low)).note("Less and equal, by segment");
        let has_wrapped = b.flop("has_wrapped", began.msb() ^ cutoff.msb());
        ("is_stuck", b.flag("stuck", is_open & (is_less(compared) ^ has_wrapped)))
    });
    outputs.1
}
