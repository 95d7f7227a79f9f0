//! Asks a trace what the commands would.

use std::path::Path;

use tempfile::TempDir;
use tracefab_decoder::{Notice, Trace, Window};
use tracefab_export::check::{Check, Count, Finding, Verdict};
use tracefab_export::stats::{Report, SpanStats, stats};
use tracefab_export::text::{ClockStyle, TextFormat, TextOptions};
use tracefab_export::{Catalog, Format, Selection, Span, Watcher, export, write_ctf};

/// The options that the commands share. Times are microseconds.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub begin: Option<u64>,
    pub end: Option<u64>,
    pub condition: Option<String>,
    pub span: Option<Span>,
    pub allows_gaps: bool,
}

struct Quiet;

impl Watcher for Quiet {
    fn notice(&mut self, _: &Notice) {}
}

impl Options {
    pub fn from(begin: u64) -> Self {
        Self { begin: Some(begin), ..Self::default() }
    }

    pub fn only(condition: &str) -> Self {
        Self { condition: Some(condition.into()), ..Self::default() }
    }

    fn ask<T>(&self, folder: &Path, ask: impl FnOnce(&Trace, &Selection) -> T) -> T {
        let mut trace = Trace::open(folder).unwrap();
        let [begin, end] = [self.begin, self.end].map(|time| Some(time? as i64 * 1000));
        trace.set_window(Window { begin, end });
        let mut catalog = Catalog::new(&trace).unwrap();
        self.span.iter().for_each(|span| catalog.declare_span(span.clone()).unwrap());
        let conditions = Vec::from_iter(self.condition.iter().map(|text| text.parse().unwrap()));
        ask(&trace, &Selection::new(&catalog, &conditions).unwrap())
    }

    pub fn stats(&self, folder: &Path) -> Report {
        self.ask(folder, |_, selection| stats(selection, &mut Quiet).unwrap())
    }

    pub fn export(&self, folder: &Path, format: Format) -> String {
        let mut out = Vec::new();
        self.ask(folder, |_, selection| export(selection, format, &mut out, &mut Quiet).unwrap());
        String::from_utf8_lossy(&out).into_owned()
    }

    pub fn copy(&self, folder: &Path) -> TempDir {
        let copy = tempfile::tempdir().unwrap();
        self.ask(folder, |_, selection| write_ctf(selection, copy.path(), &mut Quiet).unwrap());
        copy
    }

    /// Each expectation is `no CONDITION`, `count EXPECTATION` or `SPAN=LIMIT`; the spans come last.
    pub fn check(&self, folder: &Path, expectations: &[&str]) -> Verdict {
        let (mut counts, mut spans) = (Vec::new(), Vec::new());
        for text in expectations {
            match text.split_once(' ') {
                Some(("no", condition)) => counts.push(Count::forbidding(condition).unwrap()),
                Some((_, count)) => counts.push(count.parse().unwrap()),
                None => spans.push(text.parse().unwrap()),
            }
        }
        self.ask(folder, |trace, selection| {
            let mut check = Check::new(selection, &counts, &spans).unwrap();
            if self.allows_gaps {
                check.allow_gaps();
            }
            let text = TextFormat::new(trace, &TextOptions { clock: ClockStyle::Seconds, ..TextOptions::default() });
            check.run(&text, &mut Quiet).unwrap()
        })
    }
}

pub fn span<'r>(report: &'r Report, name: &str) -> &'r SpanStats {
    report.spans.iter().find(|span| span.name == name).unwrap()
}

/// The microseconds that a finding says it is about.
pub fn reported_time(finding: &Finding) -> std::ops::Range<u64> {
    let time = |text: &str| (text.split(']').next().unwrap().parse::<f64>().unwrap() * 1e6).round() as u64;
    let times: Vec<_> = finding.summary.split('[').skip(1).map(time).collect();
    times[0]..times[1]
}
