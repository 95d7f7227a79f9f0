//! Runs a core through its stimulus and records the link, by the same path as a capture from hardware.

use std::path::Path;

use tracefab_capture::{Description, Recording, RecordingOptions};
use tracefab_decoder::{Metadata, PacketDecoder, Trace};
use tracefab_schema::model::{Event, Firing};
use tracefab_schema::{Layout, Schema, limits};

use crate::design::Ending;
use crate::host::{BackPressure, Host, LinkHost};
use crate::reference::PacketInfo;
use crate::setup::Setup;
use crate::stimulus::is_probed;
use crate::{Error, Options, Traffic, longest_silence};

/// Cycles between looks at the link's bytes.
const STEP: u64 = 4096;
/// Main cycles by which the timestamp of a further domain's event may be late.
const LATEST_STAMP: u64 = 3;

/// How far a simulation has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Main cycles so far, those after the stimulus included.
    pub cycles: u64,
    /// The stimulus's length in main cycles.
    pub stimulus_cycles: u64,
    /// Events that happened.
    pub fired: u64,
    /// Of the events fired. Those neither recorded nor discarded at the end are outside a flight recorder's windows.
    pub recorded: u64,
    /// Those of them that found no room.
    pub discarded: u64,
    /// Sent through the link.
    pub bytes: u64,
    /// Whether the flight recorder has triggered.
    pub has_triggered: bool,
    /// Why a design's run ended, unless the recorder was done first.
    pub design_ending: Option<Ending>,
}

/// Plays the stimulus, runs on until every event is out, and writes the trace with `metadata` to `folder`, which must
/// be empty or absent. `progress` is called often once the model is built.
pub fn simulate(
    layout: &Layout,
    metadata: String,
    options: Options,
    folder: &Path,
    mut progress: impl FnMut(&Summary),
) -> Result<Summary, Error> {
    tracefab_capture::ensure_vacant(folder)?;
    let needs_trigger = options.needs_trigger;
    // A stimulus file does not say when it is over, so its trace keeps the idle time until the last packet.
    let has_an_end = options.cycles.is_some() || !matches!(options.traffic, Traffic::Scripts(_));
    let mut setup = Setup::new(layout, options)?;
    setup.play();
    let Setup { layout, mut bench, mut host, mut cycles, .. } = setup;
    let fault = |cycle, cause: String| Error::Core { cycle, cause };
    let trace = Metadata::parse(metadata.as_bytes()).map_err(|error| fault(0, error.to_string()))?;
    let trace = Trace::from_bytes(trace, Vec::<Vec<u8>>::new()).map_err(|error| fault(0, error.to_string()))?;
    let mut counter = Counter::new(&layout, &trace);
    let mut recording = Recording::create(
        folder,
        Description::new(metadata).map_err(tracefab_capture::Error::from)?,
        RecordingOptions::default(),
    )?;

    let mut summary = Summary { stimulus_cycles: cycles, ..Summary::default() };
    let tail = unprompted_tail(&layout.schema);
    let (mut last_news, mut horizon, mut sent) = (0, 0, 0);
    let recorder = layout.schema.recorder.as_ref().filter(|recorder| recorder.armed);
    let (triggered, mut last_of_window) = (recorder.map(|_| bench.core().pin("triggered")).transpose()?, 0);
    loop {
        bench.run(&mut host, STEP);
        if let Some((ending, length)) = bench.design_ending() {
            (summary.design_ending, summary.stimulus_cycles, cycles) = (Some(ending), length, length);
        }
        let discarded = summary.discarded;
        let whole = counter.count(host.received(), &mut summary).map_err(|cause| fault(bench.time(), cause))?;
        recording.push(host.received().drain(..whole).as_slice())?;
        (summary.cycles, summary.fired) = (bench.time(), bench.fired_count());
        summary.has_triggered |=
            recorder.is_some() && summary.recorded > 0 || triggered.is_some_and(|pin| bench.core().is_high(pin));
        progress(&summary);
        if whole > 0 || !summary.has_triggered {
            last_of_window = bench.time();
        }
        // Nothing follows the one window that was asked for.
        let is_last_window = needs_trigger && recorder.is_some_and(|recorder| !recorder.rearm);
        if is_last_window && bench.time() > last_of_window + longest_silence(&layout) {
            summary.stimulus_cycles = cycles.min(bench.time());
            break;
        }

        let is_playing = bench.is_playing() || bench.time() < cycles;
        // Totals wait for a loss to end.
        if is_playing || horizon == 0 || summary.discarded > discarded {
            horizon = bench.time() + tail.unwrap_or(0);
        }
        // Events that no stimulus fired cannot be counted ahead, so then the packets' times say what is still to come.
        let (now_sent, all) = match tail {
            None => (summary.recorded + summary.discarded, summary.fired),
            Some(_) => counter.cycles_sent(horizon),
        };
        if std::mem::replace(&mut sent, now_sent) != now_sent || is_playing {
            last_news = bench.time();
        }
        if !is_playing {
            if let LinkHost::Stream(stream) = &mut host {
                stream.set_back_pressure(BackPressure::NONE);
            }
            if sent >= all || bench.time() > last_news.max(horizon) + longest_silence(&layout) {
                break;
            }
        }
    }
    if tail.is_some() {
        summary.fired = summary.fired.max(summary.recorded + summary.discarded);
    }

    if needs_trigger && !summary.has_triggered {
        recording.withdraw();
        return Err(Error::NeverTriggered(summary.stimulus_cycles));
    }
    let is_armed = recorder.is_some();
    if recording.tally().is_damaged() || !is_armed && summary.recorded + summary.discarded != summary.fired {
        let Summary { fired, recorded, discarded, .. } = summary;
        return Err(fault(summary.cycles, format!("of {fired} events it sent {recorded} and discarded {discarded}")));
    }
    if !is_armed {
        let stamping = if layout.streams.len() > 1 { LATEST_STAMP } else { 0 };
        recording.complete_until(match tail {
            _ if summary.design_ending.is_some() => cycles.saturating_sub(1),
            Some(_) => horizon,
            None if has_an_end => (cycles + stamping).saturating_sub(1),
            None => summary.cycles,
        })?;
    }
    recording.finish()?;
    Ok(summary)
}

/// For a core with events that no stimulus fires: the main cycles after the stimulus in which the last that is about
/// it has fired, such as its final totals.
fn unprompted_tail(schema: &Schema) -> Option<u64> {
    let is_unprompted = |event: &Event| match event.firing {
        Firing::Software | Firing::TriggerMark | Firing::Report { .. } => false,
        _ => !is_probed(event),
    };
    let tails = schema.domains.iter().map(|domain| {
        let cycles = u128::from(domain.instruments.period + 2 * limits::COUNTERS as u64);
        (cycles * u128::from(schema.clock_hz())).div_ceil(domain.hz.into()) as u64
    });
    tails.max().filter(|_| schema.events.iter().any(is_unprompted))
}

/// Counts the events in a link's packets, to know when the last is out.
struct Counter<'a> {
    layout: &'a Layout,
    decoder: PacketDecoder<'a>,
    /// For each class, whether the core adds its events by itself, so that no stimulus fired them.
    is_own: Vec<bool>,
    /// For each stream.
    discarded: Vec<u64>,
    /// For each stream, when its last packet ended.
    ends: Vec<u64>,
}

impl<'a> Counter<'a> {
    fn new(layout: &'a Layout, trace: &'a Trace) -> Self {
        let own: Vec<_> = layout.schema.events.iter().filter(|event| event.firing.is_the_cores_own()).collect();
        let is_own = trace.classes().iter().map(|class| own.iter().any(|event| event.name == class.name())).collect();
        let zeros = vec![0; layout.streams.len()];
        Self { layout, decoder: PacketDecoder::new(trace, "link"), is_own, discarded: zeros.clone(), ends: zeros }
    }

    /// The cycles before `horizon` that packets have covered, and that there are, over all streams with events.
    fn cycles_sent(&self, horizon: u64) -> (u64, u64) {
        let ends = self.ends.iter().zip(&self.layout.streams).filter(|(_, stream)| !stream.records.is_empty());
        ends.fold((0, 0), |(sent, all), (end, _)| (sent + horizon.min(*end), all + horizon))
    }

    /// Adds the whole packets at the start of `bytes` to `summary`, and returns their length.
    fn count(&mut self, bytes: &[u8], summary: &mut Summary) -> Result<usize, String> {
        let mut done = 0;
        while let Some(info) = PacketInfo::read(self.layout, &bytes[done..])
            && let Some(packet) = bytes[done..].get(..info.packet_bits as usize / 8)
        {
            let decoded = self.decoder.decode(packet, |batch| {
                summary.recorded += batch.events().filter(|event| !self.is_own[event.class_index()]).count() as u64;
            });
            decoded.map_err(|fault| fault.to_string())?;
            (self.discarded[info.stream], self.ends[info.stream]) = (info.discarded, info.end);
            done += packet.len();
        }
        summary.discarded = self.discarded.iter().sum();
        summary.bytes += done as u64;
        Ok(done)
    }
}
