//! A core's clocks, resets and probe inputs.

use tracefab_hdl::hurry;
use tracefab_schema::Layout;

use crate::design::{Design, Ending, Sample};
use crate::host::Host;
use crate::stimulus::Stimulus;
use crate::verilator::{Error, FLUSH_PIN, Instance, Pin};
use crate::watcher::Watcher;
use crate::{Fired, Probes};

/// The unit of time is this fraction of the main clock's period.
const TICKS_PER_CYCLE: u128 = 1 << 40;
/// Edges of the slowest clock in [`Bench::reset`].
const RESET_EDGES: u128 = 8;
/// Edges of the slowest clock in which any event reaches its packer.
const SETTLING_EDGES: u128 = 100;

/// The state of a domain's reset input, from the next falling edge of its clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    /// It is high.
    Held,
    /// It is low.
    Released,
    /// For a further domain: held until edge 0 of the main clock.
    WithMain,
}

/// A core with its clocks running. Inputs change at falling edges.
pub struct Bench {
    core: Instance,
    domains: Vec<Domain>,
    now: u128,
    picoseconds_per_tick: f64,
    /// `None` unless events are kept.
    fired: Option<Vec<Fired>>,
    fired_count: u64,
    /// While it runs, it gives the inputs, and the edges of the further clocks.
    design: Option<Design>,
    aftermath: Option<Aftermath>,
}

impl std::fmt::Debug for Bench {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bench").field("now", &self.now).finish_non_exhaustive()
    }
}

struct Domain {
    clock: Pin,
    half_period: u128,
    /// `u128::MAX` while the clock is stopped.
    next_toggle: u128,
    is_high: bool,
    /// The clock has fallen since the core was last evaluated.
    has_fallen: bool,
    reset_pin: Pin,
    reset: Reset,
    in_reset: bool,
    /// Rising edges since the reset ended.
    edges: u64,
    pins: Vec<Pin>,
    probes: Probes,
    watcher: Watcher,
    playing: Option<Playing>,
}

/// What follows a design's run. The core is hurried then, so that the trace ends about when the run does.
struct Aftermath {
    ending: Ending,
    design_cycles: u64,
    flush_pin: Pin,
    /// Once the last events have reached the packer.
    first_flush: u64,
}

struct Playing {
    stimulus: Box<dyn Stimulus>,
    cycle: u64,
    next_change: u64,
}

impl Bench {
    /// Every reset is held, and every clock runs at the schema's rate.
    pub fn new(layout: &Layout, mut core: Instance) -> Result<Self, Error> {
        let main_hz = layout.schema.clock_hz();
        let mut domains = Vec::new();
        for (index, domain) in layout.schema.domains.iter().enumerate() {
            let probes = Probes::new(layout, index);
            domains.push(Domain {
                clock: core.pin(&domain.clock_port())?,
                half_period: TICKS_PER_CYCLE / 2 * u128::from(main_hz) / u128::from(domain.hz),
                next_toggle: 0,
                is_high: true,
                has_fallen: false,
                reset_pin: core.pin(&domain.reset_port())?,
                reset: Reset::Held,
                in_reset: true,
                edges: 0,
                pins: probes.names().map(|name| core.pin(name)).collect::<Result<_, _>>()?,
                watcher: Watcher::new(layout, index, &probes),
                probes,
                playing: None,
            });
        }
        // Verilator applies an asynchronous preset only at an edge, so the reset must be low before it is high.
        for level in [false, true] {
            core.drive(domains[0].clock, level);
            core.eval();
        }
        let picoseconds_per_tick = 1e12 / main_hz as f64 / TICKS_PER_CYCLE as f64;
        Ok(Self {
            core,
            domains,
            now: 0,
            picoseconds_per_tick,
            fired: None,
            fired_count: 0,
            design: None,
            aftermath: None,
        })
    }

    /// For ports that are neither probes nor the host's.
    pub fn core(&mut self) -> &mut Instance {
        &mut self.core
    }

    /// What the inputs of `domain` have now.
    pub fn probes(&self, domain: usize) -> &Probes {
        &self.domains[domain].probes
    }

    /// The number that the next edge of the main clock will have.
    pub fn time(&self) -> u64 {
        self.domains[0].edges
    }

    /// Runs a further domain's clock with a period, and a delay before its next edge, in main cycles.
    pub fn set_clock(&mut self, domain: usize, period: f64, delay: f64) {
        let ticks = |cycles: f64| (cycles * TICKS_PER_CYCLE as f64) as u128;
        self.domains[domain].half_period = ticks(period / 2.0).max(1);
        self.domains[domain].next_toggle = self.now + 1 + ticks(delay);
    }

    /// Stops a further domain's clock until [`Bench::set_clock`].
    pub fn stop_clock(&mut self, domain: usize) {
        self.domains[domain].next_toggle = u128::MAX;
    }

    /// Holds or releases the reset of `domain`.
    pub fn set_reset(&mut self, domain: usize, reset: Reset) {
        self.domains[domain].reset = reset;
    }

    /// Ends any stimulus and holds every reset for a few edges of the slowest clock.
    pub fn hold_resets(&mut self, host: &mut (impl Host + ?Sized)) {
        for domain in &mut self.domains {
            (domain.reset, domain.playing) = (Reset::Held, None);
        }
        self.run(host, self.slowest_cycles(RESET_EDGES));
    }

    /// `edges` of the slowest clock, in main cycles.
    fn slowest_cycles(&self, edges: u128) -> u64 {
        let slowest = self.domains.iter().map(|domain| 2 * domain.half_period).max().unwrap_or(0);
        (edges * slowest).div_ceil(TICKS_PER_CYCLE) as u64
    }

    /// Resets the whole core. The next main edge is edge 0.
    pub fn reset(&mut self, host: &mut (impl Host + ?Sized)) {
        self.hold_resets(host);
        self.domains.iter_mut().for_each(|domain| domain.reset = Reset::WithMain);
        self.domains[0].reset = Reset::Released;
    }

    /// Cycle 0 of `stimulus` is the domain's next edge with its reset low.
    pub fn play(&mut self, domain: usize, stimulus: Box<dyn Stimulus>) {
        self.domains[domain].playing = Some(Playing { stimulus, cycle: 0, next_change: 0 });
    }

    /// The design's next cycle is the main clock's next.
    pub(crate) fn follow(&mut self, design: Design) {
        (1..self.domains.len()).for_each(|domain| self.stop_clock(domain));
        self.design = Some(design);
    }

    /// Why the design's run is over, and how many cycles it had.
    pub fn design_ending(&self) -> Option<(Ending, u64)> {
        self.aftermath.as_ref().map(|it| (it.ending, it.design_cycles))
    }

    /// Whether any stimulus has more to do.
    pub fn is_playing(&self) -> bool {
        self.design.is_some() || self.domains.iter().any(|domain| domain.playing.is_some())
    }

    /// From now on, keeps the events that fire for [`Bench::take_fired`].
    pub fn keep_fired(&mut self) {
        self.fired.get_or_insert_default();
    }

    /// The events that have been noted since the last call.
    pub fn take_fired(&mut self) -> Vec<Fired> {
        self.fired.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Events fired so far.
    pub fn fired_count(&self) -> u64 {
        self.fired_count
    }

    /// Runs to just after the `cycles`th rising edge of the main clock from here.
    pub fn run(&mut self, host: &mut (impl Host + ?Sized), cycles: u64) {
        for _ in 0..cycles {
            if self.design.is_some() {
                self.follow_design();
            } else if let Some(Aftermath { flush_pin, first_flush, .. }) = self.aftermath {
                self.core.drive(
                    flush_pin,
                    self.time().checked_sub(first_flush).is_some_and(|since| since % hurry::FLUSH_CYCLES < 2),
                );
            }
            self.run_to_main_toggle();
            if self.domains[0].in_reset {
                host.reset(&mut self.core);
            } else {
                host.tick(&mut self.core);
            }
            self.settle();
            self.run_to_main_toggle();
            self.settle();
        }
    }

    /// Makes the further clocks' edges up to the design's next main one, and sets the inputs for that.
    fn follow_design(&mut self) {
        while let Some(Sample { domain: index, is_in_reset, bytes }) =
            self.design.as_mut().and_then(Design::next_sample)
        {
            self.domains[index].probes.write_all(bytes);
            if index == 0 {
                return;
            }
            self.domains[index].reset = if is_in_reset { Reset::Held } else { Reset::WithMain };
            self.domains[index].is_high = true;
            for _ in 0..2 {
                self.toggle(index);
                self.core.eval();
            }
        }
        let (flush_pin, first_flush) =
            (self.core.pin(FLUSH_PIN).ok(), self.time() + self.slowest_cycles(SETTLING_EDGES));
        self.aftermath = self.design.take().and_then(|design| {
            Some(Aftermath { ending: design.ending?, design_cycles: design.cycles, flush_pin: flush_pin?, first_flush })
        });
        for (index, domain) in self.domains.iter_mut().enumerate() {
            domain.watcher.quieten(&mut domain.probes);
            if index != 0 {
                domain.next_toggle = self.now + 1;
            }
        }
    }

    /// Leaves the last toggle, and any that coincide with it, for the caller to settle.
    #[inline]
    fn run_to_main_toggle(&mut self) {
        let until = self.domains[0].next_toggle;
        if self.domains.len() == 1 {
            self.now = until;
            return self.tick(0);
        }
        loop {
            let next = self.domains[1..].iter().fold(until, |first, domain| first.min(domain.next_toggle));
            // A fall changes no register, so it can wait for the next evaluation, unless its clock rises first.
            if self.domains.iter().any(|domain| domain.has_fallen && domain.next_toggle == next) {
                self.settle();
            }
            self.now = next;
            let mut has_risen = false;
            for index in 0..self.domains.len() {
                if self.domains[index].next_toggle == next {
                    self.tick(index);
                    has_risen |= self.domains[index].is_high;
                }
            }
            if next == until {
                return;
            }
            if has_risen || self.core.has_waveform() {
                self.settle();
            }
        }
    }

    #[inline]
    fn tick(&mut self, index: usize) {
        let domain = &mut self.domains[index];
        domain.next_toggle += domain.half_period;
        domain.has_fallen = domain.is_high;
        self.toggle(index);
    }

    #[inline]
    fn toggle(&mut self, index: usize) {
        let main_edges = self.domains[0].edges;
        let domain = &mut self.domains[index];
        domain.is_high = !domain.is_high;
        self.core.drive(domain.clock, domain.is_high);
        if !domain.is_high {
            domain.set_inputs(&mut self.core, main_edges > 0);
        } else if domain.in_reset {
            domain.edges = 0;
            domain.watcher.restart();
        } else {
            let cycle = domain.edges;
            domain.edges += 1;
            let Some(time) = (if index == 0 { Some(cycle) } else { main_edges.checked_sub(1) }) else { return };
            domain.watcher.edge(&domain.probes, |record| {
                self.fired_count += 1;
                if let Some(fired) = &mut self.fired {
                    fired.push(Fired { domain: index, record, time, cycle, probes: domain.probes.clone() });
                }
            });
        }
    }

    #[inline]
    fn settle(&mut self) {
        self.core.eval();
        self.domains.iter_mut().for_each(|domain| domain.has_fallen = false);
        if self.core.has_waveform() {
            self.core.dump((self.now as f64 * self.picoseconds_per_tick).round() as u64);
        }
    }
}

impl Domain {
    #[inline]
    fn set_inputs(&mut self, core: &mut Instance, main_is_running: bool) {
        self.in_reset = self.reset == Reset::Held || (self.reset == Reset::WithMain && !main_is_running);
        core.drive(self.reset_pin, self.in_reset);
        if let Some(playing) = self.playing.as_mut().filter(|playing| playing.cycle > 0 || !self.in_reset) {
            let cycle = playing.cycle;
            playing.cycle += 1;
            if cycle == playing.next_change {
                match playing.stimulus.drive(cycle, &mut self.probes) {
                    Some(next) => playing.next_change = next,
                    None => self.playing = None,
                }
            }
        }
        self.probes.drain_written(|port, value| {
            core.write(self.pins[port.0], value);
            self.watcher.notice(port);
        });
    }
}
