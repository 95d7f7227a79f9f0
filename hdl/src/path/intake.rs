//! From a domain's samples to its queued rows: admission, the recorder's window, and the queue.

use tracefab_schema::model::Firing;

use super::admission::{self, Admission, LongestLoss};
use super::frame::Row;
use super::front::{Front, Further};
use super::job::Control;
use super::lane::Lane;
use super::queue::two_clocks::{self, Eviction};
use super::queue::{Queue, Ring, Rows, Shape, Status, one_clock};
use super::sampler::Sample;
use super::shared::Shared;
use super::{epochs, instrumented, stranded, window};
use crate::rtl::{Sig, concat, high, low, zeros};

/// Wires from further down the path.
#[derive(Clone, Copy, Debug)]
pub struct Feedback {
    /// The queue has drained, and the packer is ready to report the loss.
    pub resume: Sig,
    /// The open packet spans a loss.
    pub in_loss: Sig,
    /// The packer is at work on a row.
    pub holds_rows: Sig,
    /// The packer is to get no rows.
    pub hold: Sig,
    /// The packet buffer has had its share of the recorder's window.
    pub has_packets: Sig,
}

pub struct Intake {
    pub admitted: Admission,
    pub queue: Queue,
    pub status: Status,
    /// A row may be stranded in a domain whose clock has stopped.
    pub is_pending: Sig,
    /// The row that was fetched last is a time row.
    pub is_time: Sig,
    /// The same a cycle later, and low after reset.
    pub was_time: Sig,
    /// A cycle after its fetch: the row is lean and has no events, so the packet must close before it.
    pub is_bare: Sig,
    /// How the queue's two words are made up.
    pub control: Control,
    pub row: Row,
    /// `None` without a recorder.
    pub ring: Option<RingState>,
}

/// How the queue does as the recorder's ring, in the main clock domain.
#[derive(Clone, Copy, Debug)]
pub struct RingState {
    /// History is still being overwritten.
    pub is_circling: Sig,
    /// In the main domain, it takes every cycle.
    pub is_ready: Sig,
    /// Rows go unread, or must.
    pub evicts: Sig,
    /// A row may have to evict another in the next cycle.
    pub may_evict_next: Sig,
    /// In the main domain, the window's last row is queued.
    pub ends: Sig,
    /// In a further domain, it has had its share of the window.
    pub is_complete: Sig,
    pub has_row: Sig,
}

impl Intake {
    /// With no recorder, and no row stranded.
    fn plain(admitted: Admission, queue: Queue, status: Status, control: Control, row: Row) -> Self {
        Self {
            admitted,
            queue,
            status,
            is_pending: low(),
            is_time: low(),
            was_time: low(),
            is_bare: low(),
            control,
            row,
            ring: None,
        }
    }
}

pub fn build(lane: &Lane, front: &Front, shared: &Shared, feedback: Feedback) -> Intake {
    match &front.further {
        None => on_main_clock(lane, front, shared, feedback),
        Some(further) => across_clocks(lane, front, further, shared, feedback),
    }
}

fn on_main_clock(lane: &Lane, front: &Front, shared: &Shared, feedback: Feedback) -> Intake {
    let (clock, timebase, recorder) = (shared.clock, shared.timebase, shared.phase.zip(lane.stream.history));
    let (mark, full) = (shared.phase.map_or(low(), |phase| phase.mark), lane.forward("is_full", 1));
    // Heartbeats would push history out, and after a window they would claim time in which nothing is recorded.
    let tick = shared.phase.map_or(timebase.heartbeat, |phase| (timebase.heartbeat & phase.streaming) | phase.expired);
    let requests = Requests { mark, tick, report: shared.report, time: timebase.row_time, lap_ends: timebase.lap_ends };
    let (admitted, control, row) = admit(lane, front, requests, timebase.longest_loss, full, feedback);
    let rows = Rows { push: admitted.push, control: control.word(), data: row.word() };

    let Some((phase, history)) = recorder else {
        let queue = one_clock::build(lane, clock, shape(lane), 0, one_clock::Inputs { rows, ring: None });
        full.drive(queue.status.full);
        return Intake::plain(admitted, queue.out, queue.status, control, row);
    };
    let ends = lane.forward("last_row", 1);
    let (untickable, probes) = (Control { tick: low(), ..control.clone() }, row.probes.word());
    let format = epochs::Format::new(lane, untickable.word().width() + probes.width(), control.form.width());
    let (rows, may_end, latency) = format.as_ref().map_or((rows, rows.push, 0), |format| {
        let rows = Rows { control: format.kept(&control).word(), data: probes, ..rows };
        let later = front.sample.later.filter(|later| later.width() == probes.width());
        let inputs =
            epochs::writer::Inputs { rows, later, time: row.time, form: control.form, stopped: phase.stopped | ends };
        let lean = epochs::writer::build(lane, clock, format, inputs);
        (lean.out, lean.has_row, format.latency())
    });

    let (is_calm, is_tight) = (lane.forward("is_calm", 1), lane.forward("is_tight", 1));
    let inputs = window::main::Inputs { rows, phase, is_calm, is_tight, may_end, has_packets: feedback.has_packets };
    let window = window::main::build(lane, clock, history, latency, inputs);
    // The window's last row takes the last place, but for that of a row which a wide packer may be reading.
    let shape = Shape { latency, ..shape(lane) };
    let is_shared = history.in_packets && shape.reads_ahead;
    let crowd = if history.in_packets { shape.depth } else { history.rows } - 1 - u32::from(is_shared);
    let ring = Some(Ring { hold: feedback.hold, may_evict: window.may_evict });
    let one_clock::Outputs { out, status } =
        one_clock::build(lane, clock, shape, crowd, one_clock::Inputs { rows: window.out, ring });
    full.drive(status.full & !window.is_ready);
    is_calm.drive(!admitted.dropping & !status.full & !feedback.in_loss);
    is_tight.drive(status.is_tight);
    ends.drive(window.ends);

    // Reading ahead, an eviction must not meet a fetch. This is a cycle early, and so may be in vain.
    let is_pushing = admitted.push & window.is_ready & !phase.stopped;
    let ring = RingState {
        is_circling: window.is_circling,
        is_ready: window.is_ready,
        evicts: status.evicts,
        may_evict_next: if is_shared { is_pushing & status.is_nearly_crowded } else { low() },
        ends: window.ends,
        is_complete: low(),
        has_row: window.out.push,
    };
    let intake = Intake { ring: Some(ring), ..Intake::plain(admitted, out, status, control, row) };
    let Some(format) = format else { return intake };
    let inputs = epochs::reader::Inputs { leaves: status.fetched | status.evicts, kind: out.control, word: out.data };
    let epochs::reader::Outputs { control, is_bare, data, is_time, was_time } =
        epochs::reader::build(lane, clock, &format, &untickable, inputs);
    Intake { queue: Queue { control, data, ..out }, is_time, was_time, is_bare, control: untickable, ..intake }
}

fn across_clocks(lane: &Lane, front: &Front, further: &Further, shared: &Shared, feedback: Feedback) -> Intake {
    let (recorder, full) = (shared.phase.zip(lane.stream.history), lane.forward("is_full", 1));
    let requests =
        Requests { mark: low(), tick: further.stops, report: further.report, time: zeros(0), lap_ends: low() };
    let (admitted, control, row) = admit(lane, front, requests, None, full, feedback);
    let mut next = further.next.clone();
    next.probes.0 = row.probes.0.clone().into_iter().chain(next.probes.0).collect();
    let (next_control, next_row) =
        (self::control(lane, &next, [low(); 2], &admitted), Row { probes: next.probes, time: zeros(0) });
    let rows = Rows { push: admitted.push, control: control.word(), data: row.word() };

    let is_circling = lane.forward("is_circling", 1);
    let ring = recorder.map(|_| Ring { hold: feedback.hold, may_evict: is_circling });
    let eviction = Eviction { kept: lane.kept_rows(), step: lane.eviction_step() };
    let inputs = two_clocks::Inputs { rows, reader: further.main, writer_ready: further.is_ready, ring };
    let two_clocks::Outputs { out, status, written, will_be_full } =
        two_clocks::build(lane, front.clock, shape(lane), eviction, inputs);
    full.drive(status.full);

    // A request for a flag has to wait for an edge, so the second row has none.
    let next_control = Control { boundary: low(), tick: low(), ..next_control }.word_like(&control);
    let is_running = !front.clock.reset.expect("the data path has a reset");
    let will_push = is_running & further.next.any_fired & !admitted.refused & !will_be_full;
    let second = Rows { push: will_push, control: next_control, data: next_row.word() };
    let first = Rows { push: is_running & rows.push, ..rows };
    let (local, is_ready, Feedback { hold, holds_rows, .. }) = (front.clock, further.is_ready, feedback);
    let inputs = stranded::Inputs { local, is_ready, first, second, queue: out, status, hold, holds_rows };
    let stranded::Outputs { out, has_rows, fetched, is_pending } = stranded::build(lane, further.main, inputs);
    let status = Status { has_rows, fetched, ..status };

    let ring = recorder.map(|(phase, history)| {
        let (is_crowded, has_packets) = (status.is_crowded, feedback.has_packets);
        let inputs = window::further::Inputs { phase, written, is_crowded, has_packets };
        let window = window::further::build(lane, shared.clock, history, inputs);
        is_circling.drive(window.is_circling);
        RingState {
            is_circling,
            is_ready: low(),
            evicts: is_crowded & is_circling,
            may_evict_next: low(),
            ends: low(),
            is_complete: window.is_complete,
            has_row: window.has_row,
        }
    });
    Intake { is_pending, ring, ..Intake::plain(admitted, out, status, control, row) }
}

fn shape(lane: &Lane) -> Shape {
    Shape { depth: lane.queue_depth(), reads_ahead: !lane.is_serial(), latency: 0 }
}

/// What a row may have besides its sample.
struct Requests {
    mark: Sig,
    tick: Sig,
    report: Sig,
    time: Sig,
    lap_ends: Sig,
}

/// This cycle's row, and whether it is let in.
fn admit(
    lane: &Lane,
    front: &Front,
    asked: Requests,
    longest_loss: Option<LongestLoss>,
    full: Sig,
    from: Feedback,
) -> (Admission, Control, Row) {
    let [has_room, is_boundary] = ["has_room", "is_boundary"].map(|name| lane.forward(name, 1));
    let (sample, total) = instrumented::sample(lane, front, is_boundary, has_room);
    let inputs = admission::Inputs {
        fired: concat(sample.fired.each_bit().filter(|bit| !bit.is_constant())),
        any_fired: sample.any_fired | total,
        mark: asked.mark,
        wants_tick: asked.tick,
        wants_report: asked.report,
        running: front.running,
        full,
        reset_is_next: front.reset_is_next,
        resume: from.resume,
        lap_ends: asked.lap_ends,
    };
    let admitted = admission::build(lane, front.clock, longest_loss, inputs);
    has_room.drive(!admitted.refused);
    is_boundary.drive(admitted.boundary);
    (admitted, control(lane, &sample, [asked.mark, total], &admitted), Row { probes: sample.probes, time: asked.time })
}

/// The control word of `sample`'s row, in which a report's bit only says whether its piece exists.
fn control(lane: &Lane, sample: &Sample, [mark, total]: [Sig; 2], admitted: &Admission) -> Control {
    let pieces = lane.pieces.iter().zip(&sample.tails.present).map(|(piece, present)| {
        let fired = match lane.layout.event(lane.record_of(piece)).firing {
            Firing::TriggerMark => mark,
            Firing::Total => total,
            Firing::Report { .. } => high(),
            _ => sample.fired.bit(piece.record as u32),
        };
        fired & *present
    });
    let Admission { boundary, tick, lap, form, .. } = *admitted;
    Control { pieces: concat(pieces), boundary, tick, lap, form, stops: sample.tails.stops.clone(), time: sample.time }
}
