//! The steps of a condition in time.
//!
//! One attempt is followed at a time, and takes at most one stage in a cycle. When it fails, the same cycle may begin
//! the next attempt; the cycle that completes one does not.

use crate::syntax::Form;
use crate::{Bound, QueryError, Time};

/// A step, or the first cycle of a first step that needs several. The first stage always waits for one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    /// The step whose expression it looks at.
    pub step: usize,
    /// Whether it looks for the cycles in which that expression is false.
    pub is_negated: bool,
    /// What it does with those cycles.
    pub wait: Wait,
}

/// What a stage does with the cycles that it looks for. Its time counts from the cycle that passed the stage before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Passes at the last of `times` of them, and fails when the time is up.
    For {
        /// At least 1.
        times: u32,
        /// In cycles, at least 1.
        within: Option<u64>,
    },
    /// Fails at one of them, and passes after this many cycles, at least 1.
    Without(u64),
}

impl Wait {
    /// For one cycle, however long it takes.
    pub const ONCE: Self = Self::For { times: 1, within: None };

    /// The cycles after which the stage passes or fails by itself.
    pub fn limit(self) -> Option<u64> {
        match self {
            Self::For { within, .. } => within,
            Self::Without(cycles) => Some(cycles),
        }
    }
}

impl<T> Bound<T> {
    /// Its stages, given the whole cycles in a time.
    pub fn stages(&self, cycles_in: impl Fn(Time) -> Result<u64, QueryError>) -> Result<Vec<Stage>, QueryError> {
        let cycles = |time| at_least_one(time, cycles_in(time)?);
        let mut stages = Vec::new();
        for (step, form) in self.forms.iter().enumerate() {
            let (is_negated, wait) = match *form {
                Form::Occurs { times, within } => (false, Wait::For { times, within: within.map(cycles).transpose()? }),
                Form::IsMissing(time) => (false, Wait::Without(cycles(time)?)),
                Form::Lasts(time) => (true, Wait::Without(cycles(time)?)),
            };
            let stage = Stage { step, is_negated, wait };
            if step > 0 {
                stages.push(stage);
                continue;
            }
            let (is_negated, rest) = match wait {
                Wait::For { times, within } => {
                    (is_negated, (times > 1).then(|| Wait::For { times: times - 1, within }))
                }
                Wait::Without(cycles) => (!is_negated, (cycles > 1).then(|| Wait::Without(cycles - 1))),
            };
            stages.push(Stage { step, is_negated, wait: Wait::ONCE });
            stages.extend(rest.map(|wait| Stage { wait, ..stage }));
        }
        let is_hurried =
            |stage: &Stage| matches!(stage.wait, Wait::For { times, within: Some(cycles) } if cycles < times.into());
        if stages.iter().any(is_hurried) {
            return Err(QueryError::Mismatch(
                "a step is met at most once in a cycle, so this count needs more time".into(),
            ));
        }
        Ok(stages)
    }

    /// The cycles of each of its hangs, given the whole cycles in a time.
    pub fn limits(&self, cycles_in: impl Fn(Time) -> Result<u64, QueryError>) -> Result<Vec<u64>, QueryError> {
        self.hangs.iter().map(|hang| at_least_one(hang.time, cycles_in(hang.time)?)).collect()
    }
}

fn at_least_one(time: Time, cycles: u64) -> Result<u64, QueryError> {
    if cycles == 0 { Err(QueryError::Mismatch(format!("`{time}` is less than one cycle"))) } else { Ok(cycles) }
}

/// How far the present attempt at a sequence has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    stage: usize,
    /// The cycle that passed the stage before.
    since: u64,
    /// The cycles that this stage has found.
    found: u32,
}

impl Progress {
    /// The stage that is waiting; 0 if no attempt has begun.
    pub fn stage(&self) -> usize {
        self.stage
    }

    /// Takes one cycle, in which `is_found` says what each stage finds. Gives the stage that passed.
    pub fn take(&mut self, stages: &[Stage], cycle: u64, is_found: &mut impl FnMut(usize) -> bool) -> Option<usize> {
        let (wait, found) = (stages[self.stage].wait, is_found(self.stage));
        let is_up = self.deadline(stages).is_some_and(|deadline| cycle >= deadline);
        self.found += u32::from(found);
        let (passes, fails) = match wait {
            Wait::For { times, .. } => (self.found == times, is_up),
            Wait::Without(_) => (is_up && !found, found),
        };
        if passes {
            let passed = self.stage;
            *self = Self { stage: (passed + 1) % stages.len(), since: cycle, found: 0 };
            return Some(passed);
        }
        if fails {
            *self = Self::default();
            return self.take(stages, cycle, is_found);
        }
        None
    }

    /// Takes the cycles `first..=last`, in all of which each stage finds the same, in a time that their number does
    /// not affect. `passed` is told the stages that pass and their cycles, but not of attempts that only repeat.
    pub fn take_alike(
        &mut self,
        stages: &[Stage],
        (first, last): (u64, u64),
        is_found: &mut impl FnMut(usize) -> bool,
        mut passed: impl FnMut(usize, u64),
    ) {
        let (mut next, mut begun) = (Some(first), None);
        while let Some(mut cycle) = next.filter(|cycle| *cycle <= last) {
            if !is_found(self.stage) {
                let Some(deadline) = self.deadline(stages).filter(|deadline| *deadline <= last) else { return };
                cycle = cycle.max(deadline);
            }
            if let Some(stage) = self.take(stages, cycle, is_found) {
                passed(stage, cycle);
                if let Some(earlier) = (stage == 0).then(|| begun.replace(cycle)).flatten() {
                    cycle = last - (last - cycle) % (cycle - earlier);
                    (self.since, begun) = (cycle, None);
                }
            }
            next = cycle.checked_add(1);
        }
    }

    fn deadline(&self, stages: &[Stage]) -> Option<u64> {
        stages[self.stage].wait.limit().map(|limit| self.since.saturating_add(limit))
    }
}
