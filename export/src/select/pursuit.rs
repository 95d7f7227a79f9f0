//! Follows a condition through a trace as far as that covers its events, in each run apart.

use tracefab_language::Condition;

use super::{Hit, Matcher};
use crate::coverage::{Break, Breaks, Coverage, Effect, Merge};
use crate::loss::Upset;
use crate::read::Sample;
use crate::{Catalog, QueryError};

/// `T` is what the caller wants to keep of an event.
pub struct Pursuit<'c, T> {
    catalog: &'c Catalog<'c>,
    condition: Condition,
    /// Whether it is to be judged. Otherwise it only picks events, and takes filtered ones as they come.
    is_strict: bool,
    breaks: Breaks<'c>,
    runs: Vec<InRun<'c, T>>,
    /// Those not yet taken.
    pub hits: Vec<Hit<T>>,
}

struct InRun<'c, T> {
    matcher: Matcher<'c, T>,
    /// The tick from which its events are covered again.
    covered_from: u64,
}

impl<'c, T: Clone> Pursuit<'c, T> {
    pub fn new(
        catalog: &'c Catalog<'c>,
        coverage: Coverage<'c>,
        condition: &Condition,
        is_strict: bool,
    ) -> Result<Self, QueryError> {
        let (condition, breaks) = (condition.clone(), Breaks::new(coverage, Merge::ByTime));
        let mut pursuit = Self { catalog, condition, is_strict, breaks, runs: Vec::new(), hits: Vec::new() };
        pursuit.add_runs()?;
        Ok(pursuit)
    }

    fn add_runs(&mut self) -> Result<(), QueryError> {
        let (catalog, coverage) = (self.catalog, &self.breaks.coverage);
        for run in &coverage.runs[self.runs.len()..] {
            let begin = run.tracks.iter().filter_map(|&track| Some(coverage.tracks[track].time?.0)).min();
            let mut matcher = Matcher::new(catalog, &self.condition)?;
            if self.is_strict {
                matcher.report_hangs_at(coverage.window.0);
            }
            self.runs.push(InRun { matcher, covered_from: begin.unwrap_or(0) });
        }
        Ok(())
    }

    /// Whether it needs the events of `kind`.
    pub fn reads(&self, kind: usize) -> bool {
        self.runs.first().is_some_and(|run| run.matcher.reads(kind))
    }

    /// Takes, in time order, at least those that it reads and the last of each stream.
    pub fn event(&mut self, Sample { event, tick, .. }: Sample, witness: impl FnOnce() -> T) {
        self.breaks.enter(event.packet().stream_index());
        while let Some(due) = self.breaks.due(tick) {
            self.interrupt(due);
        }
        self.breaks.reach(tick);
        let InRun { matcher, covered_from } = &mut self.runs[self.breaks.run()];
        if tick >= *covered_from {
            matcher.resume(*covered_from);
            matcher.event(event, tick, witness, &mut |hit| self.hits.push(hit));
        }
    }

    pub fn upset(&mut self, upset: Upset) {
        self.breaks.upset(upset).into_iter().for_each(|due| self.interrupt(due));
        self.add_runs().expect("the condition fitted the trace in its first run");
    }

    pub fn finish(&mut self) {
        self.breaks.finish().into_iter().for_each(|due| self.interrupt(due));
    }

    fn interrupt(&mut self, due: Break) {
        let track = &self.breaks.coverage.tracks[due.track];
        let InRun { matcher, covered_from } = &mut self.runs[track.run];
        let stops = |&kind: &usize| self.breaks.effect_on(&due, kind).is_some_and(|effect| effect != Effect::Doubt);
        if matcher.events().iter().any(stops) && (self.is_strict || due.is_for_all()) {
            let (end, resumes) = match due.effect {
                Effect::End => (due.tick.max(track.listens_until), u64::MAX),
                _ => (due.tick, due.tick.max(due.until)),
            };
            if *covered_from < end {
                matcher.resume(*covered_from);
            }
            matcher.hole(end.saturating_sub(1), &mut |hit| self.hits.push(hit));
            *covered_from = resumes.max(*covered_from);
        }
    }
}
