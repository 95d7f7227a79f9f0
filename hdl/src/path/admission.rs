//! Lets rows into the queue, or drops and counts their events.

use tracefab_schema::layout::{PacketRole, bits_for};

use super::lane::Lane;
use crate::parts::counter::{accumulator, counter};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, concat, constant, high, low, one_hot_mux, wrapped};

pub struct Inputs<'a> {
    pub fired: &'a [Sig],
    pub any_fired: Sig,
    /// Asks for a row in the next cycle, or as soon as there is room.
    pub tick: Sig,
    pub full: Sig,
    /// The main domain's reset, a cycle early.
    pub reset_is_next: Sig,
    /// The queue has drained, and the packer is ready to report the loss.
    pub resume: Sig,
    /// A serial packer has added the count to its total, so it starts again.
    pub counted: Sig,
    /// The most cycles that a loss can last, if there is a limit.
    pub longest_loss: Option<u64>,
}

pub struct Admission {
    pub push: Sig,
    pub dropping: Sig,
    /// The cycle in which tracing resumes. Its row is a boundary.
    pub resuming: Sig,

    pub tick: Sig,
    /// The first header form that holds the time since the last event.
    pub form: Sig,
    /// Events dropped since reset or `counted`; exact `count_stages` cycles after the last, plus its carries.
    pub discarded: Sig,
    pub count_stages: u32,
}

pub fn build(lane: &Lane, clock: Clock, inputs: &Inputs) -> Admission {
    let about = "Queues one row for each cycle in which anything fired. Once a row meets a full queue, events are dropped \
                 and counted until it has drained, so that overload gives long runs of events between losses. \
                 Reset clears the count.";
    let b = lane.block("admission", clock, about);
    let dropping = b.state("dropping", 1, 0).note("Events are being discarded");
    let refused = b.wire("refused", dropping | inputs.full);
    let resume = inputs.resume & !inputs.full;
    let resuming = b.flag("resuming", dropping & resume).note("This row marks the end of a loss");
    dropping.otherwise((dropping & !resume) | (inputs.any_fired & inputs.full));

    let tick = if inputs.tick.is_constant() {
        low()
    } else {
        let tick = b.state("tick", 1, 0).note("A heartbeat awaits a row");
        tick.otherwise(inputs.tick | (tick & refused))
    };
    let push = b.wire("push", !refused & (inputs.any_fired | resuming | tick));

    let fired = concat(inputs.fired.iter().copied());
    let dropped = b.flag("dropped", fired.gated(refused));
    let (amount, stages) = Stages::flowing(b).count_ones("dropped_count", dropped);
    // The sum's stages have no reset, so they count only once they have been filled anew.
    let amount = b.flag("amount", amount.gated(Stages::flowing(b).delay_flag("count_filled", high(), stages)));
    let total_bits = lane.layout.packet.field(&PacketRole::Discarded).bits;
    let discarded = if lane.is_serial() {
        let most = inputs.longest_loss.map_or(u64::MAX, |cycles| cycles * u64::from(fired.width()));
        let clear = b.flop("clear_count", clock.reset.expect("the data path has a reset") | inputs.counted);
        accumulator(b.clocked(clock.with_reset(clear)), "discarded", bits_for(most).min(total_bits), 0, amount)
    } else {
        accumulator(b, "discarded", total_bits, lane.start.discarded, amount)
    };

    Admission {
        push,
        dropping,
        resuming,

        tick,
        form: if lane.is_main() {
            form(lane, b, inputs.any_fired & !refused, inputs.reset_is_next)
        } else {
            constant(0, 0)
        },
        discarded,
        count_stages: stages + 2,
    }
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
    b.wire("form", form_number(&outgrown.collect::<Vec<_>>()).gated(!just_recorded))
}
