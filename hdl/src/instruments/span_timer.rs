//! Times a span in the core: it keeps the begin time of each open one, and takes it from the time of its end.
//!
//! A duration comes out some cycles after its end. Reset forgets what is open.

use tracefab_schema::instruments::{OPEN_BITS, USUAL_OUTSTANDING};

use super::open_count::open_count;
use super::seen::SpanEdges;
use super::tracker;
use crate::parts::counter::counter;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, constant, high, low, ports, zeros};

/// Spans without a key take only memory, and no block RAM is shallower.
pub const SLOTS_IN_ORDER: u32 = 256;
/// An end reaches the subtraction three cycles later than a begin reaches memory, and that takes one off by itself.
const BEGIN_TIME_LEAD: u64 = 2;

ports! {
    #[derive(Copy)]
    pub struct Times {
        /// Cycles since reset
        pub now: Sig,
        /// The same, ahead by what the pipeline would add to a duration
        pub ahead: Sig,
    }

    pub struct Inputs {
        pub span: SpanEdges,
        pub times: Times,
    }

    #[derive(Copy)]
    pub struct Outputs {
        /// A span ended
        pub ended: Sig,
        /// Spans that are open
        pub open: Sig,
        /// The cycles of a span that ended; otherwise zero
        pub duration: Sig,
        /// A span began that there is no room to time
        pub untimed: Sig,
    }
}

/// The clocks that all timers of a domain share.
pub fn times(b: Block, bits: u32) -> Times {
    let reset = b.clock.reset.expect("the data path has a reset");
    let from = |name, start| counter(b, name, reset, constant(start, bits), high()).value;
    Times { now: from("now", 0), ahead: from("ahead", BEGIN_TIME_LEAD) }
}

/// With `is_interval`, one event ends a span and begins the next. Otherwise a cycle's begin comes before its end.
pub fn build(b: Block, name: &str, outstanding: Option<u32>, is_interval: bool, inputs: Inputs) -> Outputs {
    let about = format!("Times the span `{name}`.");
    b.module(&format!("{name}_timer"), &about, inputs, |b, Inputs { span, times }| {
        let SpanEdges { begin, begin_key, end, end_key } = span;
        let flow = Stages::flowing(b);
        let end_lag = u32::from(!is_interval);
        let (end, end_key) = (flow.delay_flag("end", end, end_lag), flow.delay("end_key", end_key, end_lag));

        let pairing = |slots| tracker::Inputs { begin, begin_key, end_key, end, end_of_slot: zeros(slots) };
        // A span keeps its slot for as long as its end lags.
        let asked = outstanding.map(|spans| spans + 1);
        let (slots, paired) = if begin_key.width() > 0 {
            let slots = asked.unwrap_or(USUAL_OUTSTANDING + 1);
            (slots, tracker::by_key(b, "slots", slots, pairing(slots)))
        } else {
            let slots = asked.unwrap_or(SLOTS_IN_ORDER).next_power_of_two();
            (slots, tracker::in_order(b, "slots", slots, pairing(0)))
        };

        let begin_times = b.memory("begin_times", times.now.width(), slots);
        let store_slot = b.flop("store_slot", paired.free_slot);
        b.write(begin_times, b.flop("is_storing", paired.is_stored), store_slot, times.ahead);
        let began = b.read_registered(begin_times, "began", high(), b.flop("read_slot", paired.found_slot), high());
        let (elapsed, stages) = flow.add("elapsed", times.now, !began, if is_interval { high() } else { low() });
        let is_timed = flow.delay_flag("is_timed", end & paired.is_found, 3 + stages);

        let ended = b.flag("ended", end & (paired.is_found | paired.has_untracked));
        // As late as the end, so that the count is up for as many cycles as the span lasts.
        let begun = flow.delay_flag("begun", begin, 1 + end_lag);
        Outputs {
            ended,
            open: open_count(b, "open", OPEN_BITS, begun, ended).count,
            duration: b.flag("duration", elapsed.masked(is_timed)),
            untimed: b.flag("untimed", begin & !paired.is_stored),
        }
    })
}
