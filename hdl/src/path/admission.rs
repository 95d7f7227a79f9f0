//! Lets rows into the queue, or drops and counts their events.
//!
//! A row is admitted in the cycle in which it arrives. Reset ends a loss and clears the count.

use tracefab_schema::layout::{PacketRole, bits_for};

use super::lane::Lane;
use crate::parts::counter::{accumulator, accumulator_settles, counter, shifting_accumulator};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, concat, constant, high, low, one_hot_mux, ports, wrapped, zeros};

const ABOUT: &str = "Queues one row for each cycle in which anything fired. Once a row meets a full queue, events are \
                     dropped and counted until it has drained, so that overload gives long runs of events between \
                     losses. Reset clears the count.";
/// From the sum of a cycle's dropped events to the count: one register on each side of the adder tree.
const STAGES_AROUND_SUM: u32 = 2;

ports! {
    pub struct Inputs {
        /// One bit for each event that counts if it is dropped.
        pub fired: Sig,
        /// This cycle has an event.
        pub any_fired: Sig,
        /// It has the trigger, which comes only while no row is refused.
        pub mark: Sig,
        /// Asks for a row that closes its packet, in the next cycle or as soon as there is room.
        pub wants_tick: Sig,
        /// Asks likewise for a row that begins a packet, and so has reports.
        pub wants_report: Sig,
        /// Low while tracing is stopped; a report waits meanwhile.
        pub running: Sig,
        pub full: Sig,
        /// The main domain's reset, a cycle early.
        pub reset_is_next: Sig,
        /// The queue has drained, and the packer is ready to report the loss.
        pub resume: Sig,
        /// The low bits of the time, which are all that rows have of it, are at their last value.
        pub lap_ends: Sig,
    }

    /// The most that one loss can last.
    #[derive(Copy)]
    pub struct LongestLoss {
        pub cycles: u64,
        pub laps: u64,
    }

    /// What a loss has cost.
    #[derive(Copy)]
    pub struct Count {
        /// For the main domain's serial packer, only the lowest bit.
        pub value: Sig,
        /// That packer takes the bit, and the others move down.
        pub shift: Sig as back,
    }

    #[derive(Copy)]
    pub struct Admission {
        pub push: Sig,
        /// Events are being discarded.
        pub dropping: Sig,
        /// This cycle's row is not taken.
        pub refused: Sig,
        /// Tracing resumes with this row.
        pub resuming: Sig,
        /// A packet begins with this row.
        pub boundary: Sig,
        /// The packet closes after it.
        pub tick: Sig,
        /// A lap has ended since the last row.
        pub lap: Sig,
        /// The first header form that holds the time since the last event.
        pub form: Sig,
        /// Events dropped: for a wide packer since reset, for a serial one in the last loss.
        pub discarded: Count,
        /// Laps that ended in the last loss, besides the one that the row after it tells of.
        pub missed_laps: Count,
        /// The count has settled after a loss, and is put aside.
        pub has_count: Sig,
        /// Cycles from a dropped event to the count's lowest bits.
        pub count_stages: u32,
    }
}

/// Without a `longest_loss`, there is no limit.
pub fn build(lane: &Lane, clock: Clock, longest_loss: Option<LongestLoss>, inputs: Inputs) -> Admission {
    lane.module("admission", clock, ABOUT, inputs, |b, inputs| {
        let dropping = b.state("dropping", 1, 0);
        let refused = b.wire("refused", dropping | inputs.full);
        let is_settling = if lane.sets_count_aside() { b.state("is_settling", 1, 0) } else { low() };
        let resume = inputs.resume & !inputs.full & !is_settling;
        let resuming = b.flag("resuming", dropping & resume);
        let push = b.forward("push", 1);
        let lap = request(b, "lap", inputs.lap_ends, !push);
        // A row tells of one lap at most, so a second takes a row as an event does.
        let laps_again = lap & inputs.lap_ends;
        let needs_row = b.wire("needs_row", inputs.any_fired | laps_again);
        dropping.otherwise((dropping & !resume) | (needs_row & inputs.full));

        let tick = request(b, "tick", inputs.wants_tick, refused);
        let report = request(b, "report", inputs.wants_report, refused | !inputs.running);
        let boundary = b.wire("boundary", resuming | (report & inputs.running));
        push.drive(inputs.mark | (!refused & (needs_row | boundary | tick)));

        let (amount, count_stages) = count_ones(b, inputs.fired.masked(refused));
        let total_bits = lane.layout.packet.field(&PacketRole::Discarded).bits;
        let most = longest_loss.map_or(u64::MAX, |loss| loss.cycles * u64::from(inputs.fired.width()));
        let bits = if lane.is_serial() { bits_for(most).min(total_bits) } else { total_bits };
        let mut has_count = low();
        if lane.sets_count_aside() {
            has_count = Stages::flowing(b).delay_flag("resumed", resuming, count_stages + accumulator_settles(bits));
            is_settling.note("The count of the last loss is not yet put aside");
            is_settling.otherwise((dropping & resume) | (is_settling & !has_count));
        }
        let discarded = if lane.is_serial() {
            since_last_loss(lane, b, "discarded", bits, amount, has_count)
        } else {
            let total = accumulator(b, "count", bits, lane.start.discarded, amount);
            Count {
                value: if lane.sets_count_aside() { b.hold("discarded", has_count, total) } else { total },
                shift: low(),
            }
        };
        let missed_laps = match longest_loss.filter(|_| !lap.is_constant()) {
            Some(LongestLoss { laps, .. }) => {
                let misses = b.flag("misses_lap", laps_again & refused);
                since_last_loss(lane, b, "missed_laps", bits_for(laps), misses, has_count)
            }
            None => Count { value: low(), shift: low() },
        };
        let form = if lane.is_main() {
            form(lane, b, inputs.mark | (inputs.any_fired & !refused), inputs.reset_is_next)
        } else {
            zeros(0)
        };
        Admission {
            push,
            dropping,
            refused,
            resuming,
            boundary,
            tick,
            lap,
            form,
            discarded,
            missed_laps,
            has_count,
            count_stages,
        }
    })
}

/// For a serial packer: the sum of `amount`, which starts again when the packer takes it or `has_count` puts it aside.
fn since_last_loss(lane: &Lane, b: Block, name: &str, bits: u32, amount: Sig, has_count: Sig) -> Count {
    let shift = if lane.is_main() { b.forward(&format!("{name}_shift"), 1) } else { low() };
    let sum_name = format!("{name}_sum");
    if !lane.sets_count_aside() {
        return Count { value: shifting_accumulator(b, &sum_name, zeros(bits), amount, shift).bit(0), shift };
    }
    let clear = b.flop(&format!("clear_{name}"), b.clock.reset.expect("the data path has a reset") | has_count);
    let sum = accumulator(b.clocked(b.clock.with_reset(clear)), &sum_name, bits, 0, amount);
    let aside = b.reg(&format!("{name}_aside"), bits);
    aside.when(has_count, sum).when(shift, concat([aside.above(1), low()]));
    Count { value: if lane.is_main() { aside.bit(0) } else { aside }, shift }
}

/// High from the cycle after `asks` until one in which it need not wait.
fn request(b: Block, name: &str, asks: Sig, must_wait: Sig) -> Sig {
    if asks.is_constant() {
        return low();
    }
    let waits = b.state(name, 1, 0).note("A request awaits its row");
    waits.otherwise(asks | (waits & must_wait))
}

/// How many of the events `dropped` there were, and the cycles from them to a count that adds it.
fn count_ones(b: Block, dropped: Sig) -> (Sig, u32) {
    let flow = Stages::flowing(b);
    let (amount, stages) =
        flow.count_ones("dropped_count", b.flag("dropped", dropped).note("One bit for each event that was dropped"));
    // The sum's stages have no reset, so they count only once they have been filled anew.
    let amount = b.flag("amount", amount.masked(flow.delay_flag("count_filled", high(), stages)));
    (amount.note("Events dropped in one cycle"), stages + STAGES_AROUND_SUM)
}

/// The number of the form after the last of `outgrown` that is set. Those before it are set too.
pub fn form_number(outgrown: &[Sig]) -> Sig {
    let bits = bits_for(outgrown.len() as u64);
    let is_last = |at: usize| outgrown[at] & !outgrown.get(at + 1).copied().unwrap_or_else(low);
    one_hot_mux(bits, (0..outgrown.len()).map(|at| (is_last(at), constant(at as u64 + 1, bits))))
}

/// Counts the cycles since the last recorded event, one ahead, and notes each timestamp width that they outgrow.
fn form(lane: &Lane, b: Block, recorded: Sig, reset_is_next: Sig) -> Sig {
    let forms = &lane.layout.event_header.forms;
    let widths: Vec<_> = forms[..forms.len() - 1].iter().map(|form| form.timestamp_bits).collect();
    let just_recorded = b.flag("just_recorded", recorded).note("The gap is 1");
    let bits = widths.last().map_or(0, |widest| widest + 1);
    let restart = b.flop("restart_gap", reset_is_next | recorded);
    let start =
        b.clock.reset.expect("the data path has a reset").mux(wrapped(lane.start.gap + 1, bits), wrapped(3, bits));
    let gap = counter(b, "next_gap", restart, start, high()).value;
    let outgrown = widths.iter().map(|width| {
        let flag = b.state(&format!("gap_over_{width}_bits"), 1, u64::from(lane.start.gap >> width != 0));
        flag.otherwise(!just_recorded & (flag | gap.bit(*width)))
    });
    b.wire("form", form_number(&outgrown.collect::<Vec<_>>()).masked(!just_recorded))
}
