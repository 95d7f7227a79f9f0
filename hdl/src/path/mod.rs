//! The data path of one clock domain.
//!
//! ```text
//!  front  |            intake            |
//! sampler -> admission -> window -> queue -> reports -> packer -> buffer -> packets
//!                ^                    ^                   ^          ^
//!                +------- loss -------|------ closer -----+          |
//!                                     +------ opener, retention -----+
//! ```
//!
//! The window, the opener and retention exist only with a recorder. Up to the queue's writing end a path runs on its
//! domain's clock, and from there on the main one.

pub(crate) mod admission;
pub(crate) mod buffer;
pub(crate) mod closer;
mod compressed;
pub(crate) mod crossing;
mod epochs;
mod frame;
pub(crate) mod front;
mod instrumented;
mod intake;
mod job;
mod lag;
mod lane;
pub(crate) mod loss;
mod packer;
mod pieces;
mod probes;
pub(crate) mod queue;
mod reports;
mod sampler;
mod serial;
mod shared;
mod steering;
mod stranded;
mod tails;
pub(crate) mod timebase;
mod wide;
pub(crate) mod window;

pub(crate) use front::Front;
pub use lane::Lane;
pub use probes::Probes;
pub(crate) use sampler::software_strobe;
pub(crate) use shared::Shared;
use tracefab_schema::control::Pulse;

use self::closer::Closer;
use self::intake::{Feedback, Intake};
use self::packer::Packer;
use self::queue::Queue;
use self::steering::{Blocks, Steering};
use crate::parts::stream::Stream;
use crate::recorder::Progress;
use crate::rtl::{Sig, low};

#[derive(Debug)]
pub(crate) struct Path {
    pub packets: Stream,
    pub dropping: Sig,
    /// `None` without a recorder.
    pub progress: Option<Progress>,
}

pub(crate) fn build(lane: &Lane, front: &Front, shared: &Shared) -> Path {
    let (clock, packet, steering) = (shared.clock, Closer::forward(lane), Steering::forward(lane));
    let [resume, holds_rows] = ["loss_resumes", "rows_in_packer"].map(|name| lane.forward(name, 1));
    let open_slot = lane.forward("open_slot", buffer::slot_bits(lane));

    let feedback = Feedback {
        resume,
        holds_rows,
        in_loss: packet.in_loss,
        hold: steering.hold,
        has_packets: steering.has_packets,
    };
    let intake = intake::build(lane, front, shared, feedback);
    let Intake { admitted, status, .. } = intake;
    let Queue { control: word, shift, .. } = intake.queue;
    let inputs = reports::Inputs {
        controls: shared.controls.clone(),
        word,
        opens: steering.opens & !intake.is_time,
        is_bare: intake.is_bare,
        fetched: status.fetched,
        shift,
    };
    let reports::Outputs { row: control, meets_boundary } = reports::build(lane, clock, &intake.control, inputs);

    let queue = Queue { control: control.word(), ..intake.queue };
    let inputs = packer::Inputs {
        lane,
        clock,
        queue: &queue,
        control: &control,
        row: &intake.row,
        closer: &packet,
        keeps_open: intake.was_time & !steering.hold,
        slot: open_slot,
        discarded: admitted.discarded,
        missed_laps: admitted.missed_laps,
        context: &shared.context,
    };
    let packer = match lane.layout.compression {
        Some(_) => compressed::build(&inputs),
        None if lane.is_serial() => serial::build(&inputs),
        None => wide::build(&inputs),
    };
    let Packer { close, takes_event, tick, port, last_word, .. } = packer;
    holds_rows.drive(packer.holds_rows);

    let (Steering { withholds, discards, .. }, link_reset) = (steering, shared.rst);
    let inputs = buffer::Inputs { port, last_word, withholds, discards, link_reset };
    let buffer = buffer::build(lane, clock, inputs);
    open_slot.drive(buffer.open_slot);

    let (front_ready, front_dropping, has_count) = (front.is_ready(), admitted.dropping, admitted.has_count);
    let inputs = loss::Inputs { front: front.clock, front_ready, front_dropping, has_count, packet };
    let loss = loss::build(lane, front.further.as_ref().map_or(clock, |further| further.main), inputs);
    resume.drive(loss.resume);

    let inputs = closer::Inputs {
        close,
        commit: port.commit,
        takes_event,
        tick: tick | shared.timebase.rowless_heartbeat,
        timer: shared.timebase.flush,
        flush: shared.controls.pulse(Pulse::Flush),
        finish: shared.phase.map_or(low(), |phase| phase.stopped),
        is_quiet: steering.is_quiet,
        insists: steering.closes,
        has_rows: status.has_rows | packer.holds_rows,
        dropping: loss.dropping,
        has_free_slot: buffer.has_free_slot,
        count_is_steady: loss.count_is_steady,
    };
    packet.drive(closer::build(lane, clock, inputs));

    let blocks = Blocks { intake: &intake, boundary: meets_boundary, packer: &packer, packet, loss: &loss, buffer };
    Path { packets: buffer.packets, dropping: admitted.dropping, progress: steering.connect(lane, shared, &blocks) }
}
