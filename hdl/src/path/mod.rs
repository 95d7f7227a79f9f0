//! The data path of one clock domain.
//!
//! ```text
//! probes -> sampler -> admission -> queue -> picker -> frame -> packer -> buffer -> packets
//! ```

pub(crate) mod admission;
pub(crate) mod buffer;
pub(crate) mod closer;
mod compressed;
pub(crate) mod crossing;
mod frame;
mod job;
mod lane;
pub(crate) mod packer;
mod pieces;
mod probes;
pub mod queue;
mod sampler;
mod serial;
mod tails;
mod wide;

pub use lane::Lane;
pub use probes::Probes;
use tracefab_schema::control::{Pulse, Setting};
use tracefab_schema::model::Firing;

use self::buffer::{Buffer, History};
use self::closer::{Closer, Requests};
use self::crossing::{Crossing, Loss};
use self::frame::Row;
use self::job::Control;
use self::queue::{Reading, Rows};
use self::sampler::Sample;
use crate::link::Host;
use crate::parts::stream::Stream;
use crate::recorder::{Activity, Recorder};
use crate::rtl::{Clock, Sig, concat, high, low, zeros};
use crate::timebase::Timebase;

/// What every lane shares; all of it is in the main clock domain.
pub struct Shared<'a> {
    pub host: &'a Host<'a>,
    pub timebase: &'a Timebase,
    pub recorder: &'a Recorder,
    /// The ports of the packet context's user fields.
    pub context: &'a Probes,
}

pub struct Path {
    pub packets: Stream,
    pub dropping: Sig,
    pub activity: Activity,
    /// Cycles from a probe to the queue.
    pub sampler_stages: u32,
}

/// `clock` is the domain's clock with its own reset port, and `ports` holds that port and its probes.
pub fn build(lane: &Lane, clock: Clock, ports: Probes, shared: &Shared) -> Path {
    let Shared { host, timebase, recorder, context } = *shared;
    let main = timebase.clock;
    let crossing = (!lane.is_main()).then(|| Crossing::new(lane, clock, main, timebase.rst));
    let front = crossing.as_ref().map_or(main, Crossing::clock);
    let sample = sample(lane, clock, front, ports, shared, crossing.as_ref());

    let is_mark = lane.events().map(|event| event.firing == Firing::TriggerMark);
    let fired: Vec<_> =
        is_mark.zip(&sample.fired).map(|(mark, fired)| if mark { recorder.mark } else { *fired }).collect();
    let any_fired = sample.any_fired | if lane.is_main() { recorder.mark } else { low() };
    let queue_block = lane.block("queue", front, queue::ABOUT);
    let [full, resume, counted] = ["is_full", "resume", "counted"].map(|name| queue_block.forward(name, 1));
    let tick = if lane.is_main() { timebase.heartbeat } else { low() };
    let (longest_loss, reset_is_next) = (timebase.longest_drain, timebase.reset_is_next);
    let inputs =
        admission::Inputs { fired: &fired, any_fired, tick, full, reset_is_next, resume, counted, longest_loss };
    let admitted = admission::build(lane, front, &inputs);

    let present = lane.pieces.iter().zip(&sample.tails.present);
    let control = Control {
        pieces: concat(present.map(|(piece, present)| fired[piece.record] & *present)),
        boundary: admitted.resuming,
        tick: admitted.tick,
        form: admitted.form,
        stops: sample.tails.stops.clone(),
        time: crossing.as_ref().map_or(zeros(0), |crossing| crossing.time(timebase.gray_time, sample.stages)),
    };
    let row = Row { probes: sample.probes.clone(), time: if lane.is_main() { timebase.row_time } else { zeros(0) } };
    let rows = Rows { push: admitted.push, control: control.word(), data: row.word() };
    let reader = crossing.as_ref().map(Crossing::reader);
    let reading = Reading { depth: lane.queue_depth(), ahead: !lane.is_serial(), crossing: reader };
    let queue = queue::build(queue_block, &rows, reading);
    full.drive(queue.full);

    let buffer = Buffer::new(lane, main);
    let closer = Closer::new(lane, main);
    let loss = match &crossing {
        Some(crossing) => crossing.loss(&admitted, &closer),
        None => Loss {
            dropping: admitted.dropping,
            discarded: admitted.discarded,
            count_is_steady: high(),
            resume: closer.block().flag("resume", closer.in_loss & closer.can_close),
            set_aside: low(),
        },
    };
    let (control, row, slot, discarded) = (&control, &row, buffer.open_slot, loss.discarded);
    let inputs =
        packer::Inputs { lane, clock: main, queue: &queue, control, row, closer: &closer, slot, discarded, context };
    let packer = match lane.layout.compression {
        Some(_) => compressed::build(&inputs),
        None if lane.is_serial() => serial::build(&inputs),
        None => wide::build(&inputs),
    };
    resume.drive(loss.resume);
    counted.drive(if lane.is_main() { packer.counted } else { loss.set_aside });

    let rows_waiting = closer.block().flag("rows_waiting", queue.available | packer.holds_rows);
    // A packet ends at the time of the last row, so none can close before the first. The main lane has the mark's.
    let has_time = if lane.is_main() {
        high()
    } else {
        let has_had_row = closer.block().state("has_had_row", 1, 0);
        has_had_row.otherwise(has_had_row | rows_waiting)
    };
    let skipping = recorder.skipping(&lane.domain().prefixed("skipping"), has_time, buffer.release);
    let requests = Requests {
        timer: timebase.flush,
        flush: host.pulse(Pulse::Flush),
        finish: recorder.stopped,
        only_full: recorder.only_full,
        skip: skipping & !buffer.stored.any(),
        rows_waiting,
        dropping: loss.dropping,
        has_free_slot: buffer.has_free_slot(lane),
        count_is_steady: loss.count_is_steady,
    };
    closer.connect(&packer, &requests);
    let activity = Activity {
        hit: crossing.as_ref().map_or(sample.hit, |crossing| crossing.hits(sample.hit)),
        rows_waiting,
        full: packer.full,
        commit: packer.commit,
        has_unsent: closer.holds_events | closer.closing | closer.in_loss | buffer.stored.any(),
    };
    let history = History { armed: recorder.status.armed, after: recorder.after, skipping };
    let packets = buffer.connect(lane, &packer, &history, timebase.rst);
    Path { packets, dropping: admitted.dropping, activity, sampler_stages: sample.stages }
}

fn sample(
    lane: &Lane,
    own: Clock,
    front: Clock,
    ports: Probes,
    shared: &Shared,
    crossing: Option<&Crossing>,
) -> Sample {
    let Shared { host, timebase, recorder, .. } = *shared;
    let running = host.setting(&Setting::Running) & !recorder.stopped;
    let software = |event| host.software_event(event).0;
    let Some(crossing) = crossing else {
        let announce = timebase.was_reset | host.pulse(Pulse::Report);
        let setting = |setting| host.setting(&setting);
        let inputs = sampler::Inputs {
            ports,
            software: &software,
            setting: &setting,
            running,
            held: low(),
            announce,
            least_stages: 1,
        };
        return sampler::build(lane, front, &inputs);
    };
    let setting = |setting: Setting| {
        let value = host.setting(&setting);
        let idle = if let Setting::Enable(_) = setting { high() } else { zeros(value.width()) };
        crossing.setting(&setting.to_string().replace('.', "_"), value, idle)
    };
    let held = own.reset.expect("every domain has a reset port");
    let inputs = sampler::Inputs {
        ports,
        software: &software,
        setting: &setting,
        running: crossing.setting("running", crossing.registered("running", running), high()),
        held,
        announce: crossing.remembered("was_held", held) | crossing.pulse("report", host.pulse(Pulse::Report)),
        least_stages: crossing::STAGES,
    };
    let sample = sampler::build(lane, front, &inputs);
    crossing.stretch_reset(sample.stages);
    sample
}
