//! Stimulus from lines such as `{"cycle": 7, "event": "irq", "fields": {"line": 3}}`.
//!
//! The whole file is read and checked before any of it is played, so a mistake on its last line costs nothing.

use std::io::{self, Read};

use tracefab_schema::Layout;

use super::json_line::Parser;
use super::json_objects::Objects;
use super::steps::{Spool, Step, Steps};
use super::{Stimulus, Strobes};
use crate::{Port, Probes};

/// Why a stimulus file cannot be played.
#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    /// One of its lines is wrong, or cannot be read.
    #[error("line {line}: {cause}")]
    Line {
        /// From 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// There is no room for it.
    #[error("cannot keep its lines in a temporary file (TMPDIR chooses the folder)")]
    Spool(#[from] io::Error),
}

/// The lines of a stimulus file that belong to one clock domain.
pub struct Script {
    steps: Steps,
    strobes: Strobes,
    last_cycle: u64,
    /// For each port, the last cycle in which a line gave it a value.
    given_in: Vec<Option<u64>>,
}

impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Script").finish_non_exhaustive()
    }
}

impl Script {
    /// One script for each clock domain. Memory does not grow with a file whose lines are in order within each.
    pub fn parse(layout: &Layout, file: impl Read) -> Result<Vec<Self>, ScriptError> {
        let probes: Vec<_> = (0..layout.streams.len()).map(|domain| Probes::new(layout, domain)).collect();
        let (parser, mut objects) = (Parser::new(layout, &probes), Objects::new(file));
        let (mut spools, mut step) = (Vec::from_iter(probes.iter().map(|_| Spool::new())), Step::default());
        while let Some((line, domain)) = objects.next(|entries| parser.read(entries, &mut step)) {
            step.line = line;
            spools[domain.map_err(|cause| ScriptError::Line { line, cause })?].push(&step)?;
        }
        let script = |(domain, (spool, probes)): (usize, (Spool, &Probes))| {
            let (last_cycle, strobes) = (spool.last_cycle, Strobes::new(layout, domain, probes));
            let mut steps = spool.sorted()?;
            check_compatible(&mut steps, &strobes, probes)?;
            Ok(Self { steps, strobes, last_cycle, given_in: vec![None; probes.names().count()] })
        };
        spools.into_iter().zip(&probes).enumerate().map(script).collect()
    }

    /// The cycle of the last line.
    pub fn last_cycle(&self) -> u64 {
        self.last_cycle
    }
}

impl Stimulus for Script {
    fn drive(&mut self, cycle: u64, probes: &mut Probes) -> Option<u64> {
        self.strobes.lower(probes);
        while let Some(step) = self.steps.peek().filter(|step| step.cycle == cycle) {
            for (port, value) in step.inputs() {
                match value {
                    Some(value) => {
                        probes.write(port, value);
                        self.given_in[port.0] = Some(cycle);
                    }
                    None if self.given_in[port.0] == Some(cycle) => {}
                    None => probes.set(port, 0),
                }
            }
            self.strobes.raise(step.record, probes);
            self.strobes.levels[step.record].iter().for_each(|(port, _)| self.given_in[port.0] = Some(cycle));
            self.steps.advance().expect("the temporary file has been read once already");
        }
        self.strobes.next_change(cycle, self.steps.peek().map(|step| step.cycle))
    }
}

/// Refuses lines of one cycle that ask for what wires cannot do.
fn check_compatible(steps: &mut Steps, strobes: &Strobes, probes: &Probes) -> Result<(), ScriptError> {
    // The cycle and the line that last fired each event, and that last gave each input its value.
    let (mut fired, mut given) = (vec![None; strobes.levels.len()], vec![None; probes.names().count()]);
    let mut values = vec![Vec::new(); given.len()];
    while let Some(step @ &Step { cycle, line, record, .. }) = steps.peek() {
        let fail = |cause| Err(ScriptError::Line { line, cause });
        let other_line =
            |last: &mut Option<(u64, usize)>| Some(last.replace((cycle, line)).filter(|it| it.0 == cycle)?.1);
        if let Some(other) = other_line(&mut fired[record]) {
            return fail(format!("line {other} already fires this event in cycle {cycle}, and it can fire only once"));
        }
        let levels = strobes.levels[record].iter().map(|(port, level)| (*port, if *level { &[1][..] } else { &[0] }));
        for (Port(port), value) in step.inputs().filter_map(|(port, value)| Some((port, value?))).chain(levels) {
            if let Some(other) = other_line(&mut given[port]).filter(|_| values[port] != value) {
                let name = probes.names().nth(port).unwrap_or_default();
                return fail(format!("line {other} gives the input `{name}` another value in cycle {cycle}"));
            }
            value.clone_into(&mut values[port]);
        }
        steps.advance()?;
    }
    Ok(steps.rewind()?)
}
