//! From a schema and a choice of stimulus to a core on its bench.

use std::path::PathBuf;
use std::time::Duration;

use tracefab_schema::link::Tap;
use tracefab_schema::model::{JtagPort, Link};
use tracefab_schema::{Layout, Schema};

use crate::design::{Design, DesignModel};
use crate::host::{BackPressure, LinkHost};
use crate::stimulus::{Random, Script, Stimulus, is_probed, poisson};
use crate::verilator::{BuildOptions, Model};
use crate::{Bench, Error};

/// Random traffic of no given length runs for about this many events, within the bounds below.
const USUAL_EVENTS: f64 = 1000.0;
const USUAL_CYCLES: (u64, u64) = (10_000, 10_000_000);
/// The longest `flush` that is always simulated as it is: a little over the default at 100 MHz.
const PATIENCE_CYCLES: u64 = 1 << 21;
/// A design that does not end by itself runs for this long, unless a length is given.
const DESIGN_CYCLES: u64 = 10_000_000;
/// From this length on, a faster model pays for its compilation.
const LONG_RUN_CYCLES: u64 = 2_000_000;

/// What happens on the probe inputs.
#[derive(Debug)]
pub enum Traffic {
    /// Poisson arrivals of all events alike, at this share of the link's capacity.
    Random {
        /// Their rate, as a share of what the link carries.
        load: f64,
    },
    /// One for each domain.
    Scripts(Vec<Script>),
    /// The schema's own design.
    Design(DesignModel),
}

/// What to simulate, besides the schema.
#[derive(Debug)]
pub struct Options {
    /// The events to fire.
    pub traffic: Traffic,
    /// Main cycles of random traffic, or the most of a design. Scripts always play to their end.
    pub cycles: Option<u64>,
    /// Chooses all that is random.
    pub seed: u64,
    /// Share of cycles in which a stream link is not ready.
    pub back_pressure: f64,
    /// A VCD file to write.
    pub waveform: Option<PathBuf>,
    /// Whether it is an error if the flight recorder never triggers.
    pub needs_trigger: bool,
}

/// A core just out of reset, and the stimulus that it has yet to be given.
pub(crate) struct Setup {
    /// Of the core as it is simulated.
    pub layout: Layout,
    pub bench: Bench,
    pub host: LinkHost,
    /// The stimulus's length in main cycles. A design may end sooner.
    pub cycles: u64,
    stimuli: Vec<Box<dyn Stimulus>>,
    design: Option<Design>,
}

impl Setup {
    pub fn new(layout: &Layout, options: Options) -> Result<Self, Error> {
        let Options { traffic, cycles, seed, back_pressure, waveform, .. } = options;
        if back_pressure > 0.0 && !matches!(layout.schema.link, Link::Stream { .. }) {
            return Err(Error::NoBackPressure);
        }
        let mut design = None;
        let (stimuli, cycles) = match traffic {
            Traffic::Random { load } => random_stimuli(layout, load, cycles, seed),
            Traffic::Scripts(scripts) => scripted_stimuli(&layout.schema, scripts, cycles),
            Traffic::Design(model) => {
                design = Some(model);
                (Vec::new(), cycles.unwrap_or(DESIGN_CYCLES))
            }
        };
        let layout = simulated(layout, cycles);
        let options = BuildOptions {
            waveform: waveform.is_some(),
            lint: false,
            for_long_run: cycles >= LONG_RUN_CYCLES,
            has_flush_pin: design.is_some(),
        };
        let model = Model::of_core(&tracefab_hdl::generate(&layout), &layout.schema.name, options)?;
        let core = model.instantiate(seed, waveform.as_deref())?;
        let mut host = LinkHost::new(&layout.schema, &core, BackPressure { share: back_pressure, mean_run: 8 }, seed)?;
        let mut bench = Bench::new(&layout, core)?;
        bench.reset(&mut host);
        let design = design.map(|model| model.start(cycles)).transpose()?;
        Ok(Self { layout, bench, host, cycles, stimuli, design })
    }

    /// Starts the stimulus at the next edge, unless it has started.
    pub fn play(&mut self) {
        self.stimuli.drain(..).enumerate().for_each(|(domain, stimulus)| self.bench.play(domain, stimulus));
        self.design.take().into_iter().for_each(|design| self.bench.follow(design));
    }
}

/// More main cycles than a core that holds events, and streams to a willing host, can take to deliver the next.
pub fn longest_silence(layout: &Layout) -> u64 {
    let schema = &layout.schema;
    let cycles_per_bit = (1.6 / schema.link_needs().bits_per_cycle).ceil().max(4.0) as u64;
    let packet_bits = u64::from(layout.packet.packet_bits(layout.sizing.slot_bits));
    2 * schema.flush_cycles()
        + 2 * packet_bits * cycles_per_bit * layout.streams.len() as u64
        + 100 * schema.slowest_period()
        + 20_000
}

/// The same bytes from a core that can be simulated: with its own TAP in place of a vendor's primitive, and with no
/// minute-long wait for the last packet. A `flush` that is shortened still outlasts `cycles` twice over.
fn simulated(layout: &Layout, cycles: u64) -> Layout {
    let mut layout = layout.clone();
    let schema = &mut layout.schema;
    if let Link::Jtag { port, user } = &mut schema.link {
        (*port, *user) = (JtagPort::Pins, Tap::Own.usual_user());
    }
    // A power of two, so that runs of about the same length share a model.
    let patience = (2 * u128::from(cycles)).next_power_of_two().max(PATIENCE_CYCLES.into());
    if u128::from(schema.flush_cycles()) > patience {
        schema.flush = Duration::from_secs_f64(patience as f64 / schema.clock_hz() as f64);
    }
    layout
}

fn random_stimuli(layout: &Layout, load: f64, cycles: Option<u64>, seed: u64) -> (Vec<Box<dyn Stimulus>>, u64) {
    let schema = &layout.schema;
    let per_second = load * layout.capacity().events_per_second;
    let usual = (USUAL_EVENTS / per_second * schema.clock_hz() as f64) as u64;
    let cycles = cycles.unwrap_or(usual.clamp(USUAL_CYCLES.0, USUAL_CYCLES.1));
    let mut seeds = fastrand::Rng::with_seed(seed);
    let events = schema.events.iter().filter(|event| !event.firing.is_the_cores_own()).count();
    let stimulus = |(domain, clock): (usize, &tracefab_schema::model::Domain)| -> Box<dyn Stimulus> {
        // Beyond a few arrivals in a cycle, an event just fires in every one.
        let rate = (per_second / events as f64 / clock.hz as f64).min(8.0);
        let records = layout.streams[domain].records.iter();
        let rates: Vec<_> = records.map(|record| if is_probed(layout.event(record)) { rate } else { 0.0 }).collect();
        let schedule = poisson(&rates, convert(cycles, schema.clock_hz(), clock.hz), seeds.u64(..));
        Box::new(Random::new(layout, domain, seeds.u64(..), schedule))
    };
    (schema.domains.iter().enumerate().map(stimulus).collect(), cycles)
}

fn scripted_stimuli(schema: &Schema, scripts: Vec<Script>, cycles: Option<u64>) -> (Vec<Box<dyn Stimulus>>, u64) {
    let ends = scripts.iter().zip(&schema.domains);
    let ends = ends.map(|(script, domain)| convert(script.last_cycle() + 1, domain.hz, schema.clock_hz()));
    let cycles = ends.chain(cycles).max().unwrap_or(0);
    (scripts.into_iter().map(|script| Box::new(script) as _).collect(), cycles)
}

/// Cycles of one clock as cycles of another.
fn convert(cycles: u64, from_hz: u64, to_hz: u64) -> u64 {
    (u128::from(cycles) * u128::from(to_hz) / u128::from(from_hz)).try_into().unwrap_or(u64::MAX)
}
