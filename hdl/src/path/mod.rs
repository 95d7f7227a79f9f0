//! The data path of one clock domain.
//!
//! ```text
//! probes -> sampler -> admission -> queue -> picker -> frame -> packer -> buffer -> packets
//! ```

mod admission;
mod buffer;
mod closer;
mod crossing;
mod frame;
mod gearbox;
mod lane;
mod packer;
mod picker;
mod pieces;
mod probes;
pub mod queue;
mod runs;
mod sampler;
mod serial;
mod serial_fields;
mod tails;
mod wide;
mod wide_fields;

pub use lane::Lane;
pub use probes::Probes;
use tracefab_schema::control::{Pulse, Setting};
use tracefab_schema::model::Firing;

use self::buffer::{Buffer, History};
use self::closer::{Closer, Requests};
use self::crossing::Crossing;
use self::frame::Row;
use self::picker::Control;
use self::queue::{Queue, Rows};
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
    let (full, resume) = (queue_block.forward("is_full", 1), queue_block.forward("resume", 1));
    let tick = if lane.is_main() { timebase.heartbeat } else { low() };
    let admitted = admission::build(lane, front, &admission::Inputs { fired: &fired, any_fired, tick, full, resume });

    let present = lane.pieces.iter().zip(&sample.tails.present);
    let control = Control {
        pieces: concat(present.map(|(piece, present)| admitted.kept[piece.record] & *present)),
        boundary: admitted.boundary,
        tick: admitted.tick,
        form: admitted.form,
        stops: sample.tails.stops.clone(),
        time: crossing.as_ref().map_or(zeros(0), |crossing| crossing.time(timebase.gray_time, sample.stages)),
    };
    let stored = Row { probes: sample.probes.clone(), time: if lane.is_main() { timebase.row_time } else { zeros(0) } };
    let data = concat([stored.probes.word(), stored.time]);
    let rows = Rows { push: admitted.push, writable: !admitted.dropping, control: control.word(), data };
    let depth = lane.queue_depth(&timebase.periods);
    let queue: Queue = queue::build(queue_block, depth, &rows, crossing.as_ref().map(Crossing::reader));
    full.drive(queue.full);

    let (closer, buffer) = (Closer::new(lane, main), Buffer::new(lane, main));
    let (discarded, count_is_steady) = match &crossing {
        Some(crossing) => crossing.end_loss(resume, &admitted, &closer),
        None => {
            resume.drive(closer.block().flag("resume", closer.in_loss & closer.can_close));
            (admitted.discarded, high())
        }
    };
    let advance = closer.block().forward("advance", 1);
    let picker = picker::build(lane, main, &queue, &control, advance);
    let (queue, stored, slot) = (&queue, &stored, buffer.open_slot);
    let inputs =
        packer::Inputs { lane, clock: main, picker: &picker, queue, stored, closer: &closer, slot, discarded, context };
    let packer = if lane.is_serial() { serial::build(&inputs) } else { wide::build(&inputs) };
    advance.drive(packer.advance);

    let rows_waiting = closer.block().flop("rows_waiting", queue.available | picker.holds_rows | packer.holds_job);
    let requests = Requests {
        timer: timebase.flush,
        flush: host.pulse(Pulse::Flush),
        finish: recorder.stopped,
        only_full: recorder.only_full,
        rows_waiting,
        has_free_slot: buffer.has_free_slot(lane),
        count_is_steady,
    };
    closer.connect(&packer, &requests);
    let activity = Activity {
        hit: crossing.as_ref().map_or(sample.hit, |crossing| crossing.hits(sample.hit)),
        rows_waiting,
        full: packer.full,
        commit: packer.commit,
        has_unsent: closer.holds_events | closer.closing | closer.in_loss | buffer.stored.any(),
    };
    let packets = buffer.connect(lane, &packer, &History { armed: recorder.status.armed, after: recorder.after });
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
