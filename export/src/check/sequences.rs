//! Judges a `--count` or `--forbid` whose condition relates events in time.

use super::counts::{CountRule, Match, Tally};
use crate::Catalog;
use crate::catalog::Timebase;
use crate::coverage::Coverage;
use crate::loss::Upset;
use crate::read::Sample;
use crate::select::Pursuit;
use crate::text::TextFormat;

/// Counts the hits of one rule.
pub struct Sequence<'c> {
    /// The index of the rule.
    pub rule: usize,
    /// It keeps of an event whether it is selected, its tick, and its text if that may be quoted.
    pursuit: Pursuit<'c, (bool, u64, String)>,
    time: &'c Timebase,
    /// The first tick of the window.
    start: u64,
}

impl<'c> Sequence<'c> {
    pub fn new(catalog: &'c Catalog<'c>, coverage: &Coverage<'c>, index: usize, rule: &CountRule) -> Self {
        let pursuit = Pursuit::new(catalog, coverage.clone(), &rule.expected.condition, true);
        Self {
            rule: index,
            pursuit: pursuit.expect("the rule has fitted its condition"),
            time: &catalog.time,
            start: coverage.window.0,
        }
    }

    pub fn reads(&self, kind: usize) -> bool {
        self.pursuit.reads(kind)
    }

    pub fn event(&mut self, sample: Sample, text: &TextFormat, rule: &CountRule, tally: &mut Tally) {
        let quote = || if tally.offences.wants_quotes() { text.event(sample.event) } else { String::new() };
        self.pursuit.event(sample, || (sample.selected, sample.tick, quote()));
        self.count(rule, tally);
    }

    pub fn upset(&mut self, upset: Upset) {
        self.pursuit.upset(upset);
    }

    pub fn finish(&mut self, rule: &CountRule, tally: &mut Tally) {
        self.pursuit.finish();
        self.count(rule, tally);
    }

    fn count(&mut self, rule: &CountRule, tally: &mut Tally) {
        for hit in self.pursuit.hits.drain(..).filter(|hit| rule.forbids || !hit.is_report) {
            let (selected, tick, quote) = hit.witness.unwrap_or_else(|| (true, hit.tick, "(no event came)".into()));
            let quote = || match hit.tick.saturating_sub(tick) {
                0 => quote,
                later => format!("{quote}, and met {:#} later", self.time.duration(later)),
            };
            if hit.tick < self.start {
                tally.was_met_earlier = true;
            } else {
                rule.count(tally, if selected { Match::Yes } else { Match::LeftOut }, quote);
            }
        }
    }
}
