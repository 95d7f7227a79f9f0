//! Runs the design that a schema names, as the source of the core's inputs.
//!
//! The design is a program of its own, which sends a *sample* of those inputs at each rising edge of a domain's clock.
//! So the core's model is the one that any other stimulus uses, and the design waits whenever the core does.

mod testbench;

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use tracefab_schema::Layout;
use tracefab_schema::design::Dialect;

pub use self::testbench::{Drive, Inputs};
use self::testbench::{RESET_CYCLES, TOP};
use crate::{Error, Probes, verilator};

/// Cycles in which a design must have been reset and released: enough for a power-up counter of 22 bits.
const LONGEST_RESET: u64 = 1 << 23;
/// An exit status of `main.cpp`.
const NO_CLOCK: i32 = 11;

/// Why a schema's design cannot be run.
#[derive(Debug, thiserror::Error)]
pub enum DesignError {
    /// The schema has no `[design]`.
    #[error("the schema names no design to run; `tracefab init --top` writes one that does")]
    NoDesign,
    /// Its top module cannot be instantiated alone.
    #[error("the ports of `{0}` are not all plain wires; make a testbench around it the schema's `top`")]
    OddPorts(String),
    /// It has instances of these modules.
    #[error("the design has no source for {}; add a simulation model to `files`, or make a module below it the `top`", .0.join(", "))]
    NoSource(Vec<String>),
    /// An input that was to be held does not exist.
    #[error("the design has no input `{name}`; its inputs are: {}", inputs.join(", "))]
    NoSuchInput {
        /// As it was given.
        name: String,
        /// Those that exist.
        inputs: Vec<String>,
    },
    /// A value does not fit the input that was to be held at it.
    #[error("{value} does not fit the input `{name}`, which is {bits} wide")]
    TooWide {
        /// The input's.
        name: String,
        /// The input's.
        bits: u64,
        /// As it was given.
        value: u64,
    },
    /// Its program cannot be started.
    #[error("cannot run the design's model")]
    Start(#[source] io::Error),
    /// Its `reset` never rises.
    #[error("the schema's `reset` is never true, and the core needs a reset; without that key it has one at power-up")]
    NeverReset,
    /// Its `reset` never falls.
    #[error("the schema's `reset` stays true; check its polarity, and the inputs that `--input` may have to hold")]
    NeverReleased,
    /// It stops before cycle 0.
    #[error("the design's run is over before its reset is: {0}")]
    TooShort(Ending),
}

/// Why a design's run is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ending {
    /// It has run for as long as was asked.
    #[error("it has run for all of --cycles")]
    Limit,
    /// It called `$finish`.
    #[error("it called $finish")]
    Finished,
    /// It called `$stop`, `$error` or `$fatal`, or its model crashed.
    #[error("it failed")]
    Failed,
    /// Its main clock stopped.
    #[error("its clock does not run")]
    NoClock,
    /// Its reset came again, which would empty the core.
    #[error("it was reset again")]
    Reset,
}

/// A design that has been compiled.
#[derive(Debug)]
pub struct DesignModel {
    /// What its inputs are given.
    pub inputs: Inputs,
    program: PathBuf,
    /// For each domain, the length of a sample.
    sample_bytes: Vec<usize>,
    has_reset: bool,
}

/// A design that is running, and is just out of reset at first.
#[derive(Debug)]
pub(crate) struct Design {
    process: Child,
    output: BufReader<ChildStdout>,
    /// The latest of each domain.
    samples: Vec<Vec<u8>>,
    /// The main domain's has not been taken yet.
    is_at_first_edge: bool,
    /// Edges of the main clock so far, and how many it may have.
    pub cycles: u64,
    most_cycles: u64,
    pub ending: Option<Ending>,
}

/// One rising edge of a domain's clock.
pub(crate) struct Sample<'a> {
    pub domain: usize,
    pub is_in_reset: bool,
    /// Those of the domain's [`Probes`].
    pub bytes: &'a [u8],
}

impl DesignModel {
    /// Compiles the design of `layout`. The inputs in `held` keep those values.
    pub fn build(layout: &Layout, held: &[(String, u64)]) -> Result<Self, Error> {
        let wiring = layout.schema.wiring.as_ref().ok_or(DesignError::NoDesign)?;
        let header = wiring.header.as_ref().ok_or_else(|| DesignError::OddPorts(wiring.sources.top.clone()))?;
        let missing: BTreeSet<_> = wiring.black_boxes.iter().map(|instance| instance.module.clone()).collect();
        if !missing.is_empty() {
            return Err(DesignError::NoSource(Vec::from_iter(missing)).into());
        }
        let inputs = Inputs::new(layout, wiring, header, held)?;
        let probes: Vec<_> = (0..layout.streams.len()).map(|domain| Probes::new(layout, domain)).collect();
        // The front end has read the sources with this macro, and in this language.
        let options = ["-DSYNTHESIS", if wiring.dialect == Dialect::Verilog2005 { "+1364-2005ext+v" } else { "-sv" }];
        let testbench = testbench::verilog(layout, wiring, &inputs, &probes);
        let program = verilator::program(&wiring.sources, &options, &testbench, TOP, include_str!("main.cpp"))?;
        let sample_bytes = probes.iter().map(|probes| 1 + probes.input_bytes()).collect();
        Ok(Self { inputs, program, sample_bytes, has_reset: wiring.inputs.contains_key("rst") })
    }

    /// Runs it through its reset, after which it has up to `most_cycles`.
    pub(crate) fn start(&self, most_cycles: u64) -> Result<Design, DesignError> {
        let process = Command::new(&self.program).stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut process = process.map_err(DesignError::Start)?;
        let output = BufReader::new(process.stdout.take().expect("it is piped"));
        let samples = self.sample_bytes.iter().map(|bytes| vec![0; *bytes]).collect();
        let mut design =
            Design { process, output, samples, is_at_first_edge: true, cycles: 0, most_cycles, ending: None };
        design.pass_reset(self.has_reset)?;
        Ok(design)
    }
}

impl Design {
    /// Reads up to the sample of the core's edge 0.
    fn pass_reset(&mut self, has_reset: bool) -> Result<(), DesignError> {
        let mut was_reset = false;
        for cycle in 0..LONGEST_RESET {
            match self.read_main_sample() {
                Err(Ending::Finished) if has_reset && !was_reset => break,
                Err(ending) => return Err(DesignError::TooShort(ending)),
                Ok(is_in_reset) if is_in_reset || !has_reset && cycle < RESET_CYCLES => was_reset = true,
                Ok(_) if was_reset => return Ok(()),
                Ok(_) => {}
            }
        }
        Err(if was_reset { DesignError::NeverReleased } else { DesignError::NeverReset })
    }

    /// Whether it is in reset.
    fn read_main_sample(&mut self) -> Result<bool, Ending> {
        while self.read_sample()? != 0 {}
        Ok(self.samples[0][0] != 0)
    }

    /// Returns its domain.
    fn read_sample(&mut self) -> Result<usize, Ending> {
        let mut domain = [0];
        let read = self.output.read_exact(&mut domain);
        if read.and_then(|()| self.output.read_exact(&mut self.samples[usize::from(domain[0])])).is_ok() {
            return Ok(domain[0].into());
        }
        Err(match self.process.wait().ok().and_then(|status| status.code()) {
            Some(0) => Ending::Finished,
            Some(NO_CLOCK) => Ending::NoClock,
            _ => Ending::Failed,
        })
    }

    /// `None` once the run is over.
    pub fn next_sample(&mut self) -> Option<Sample<'_>> {
        let read = match self.ending {
            Some(ending) => Err(ending),
            None if self.cycles == self.most_cycles => Err(Ending::Limit),
            None if std::mem::take(&mut self.is_at_first_edge) => Ok(0),
            None => self.read_sample(),
        };
        let read = read.and_then(|domain| if self.samples[0][0] == 0 { Ok(domain) } else { Err(Ending::Reset) });
        let domain = read.inspect_err(|ending| self.ending = Some(*ending)).ok()?;
        self.cycles += u64::from(domain == 0);
        Some(Sample { domain, is_in_reset: self.samples[domain][0] != 0, bytes: &self.samples[domain][1..] })
    }
}

impl Drop for Design {
    fn drop(&mut self) {
        // It may have ended by itself.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
