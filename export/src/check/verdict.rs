//! How expectations fared, and the rule by which they pass.

use std::fmt;

use crate::Catalog;
use crate::coverage::{Coverage, Covered, Known, Reason};
use crate::text::{TextFormat, printable};
use crate::timeline::Counts;

/// Offences that are quoted for each expectation.
const QUOTED: usize = 10;

/// How a trace fared. `Display` gives a line for each expectation, and quotes what offends.
#[derive(Debug)]
pub struct Verdict {
    /// First that there is a trace and nothing of it was lost, then the counts, then the spans.
    pub findings: Vec<Finding>,
}

/// How one expectation fared.
#[derive(Debug)]
pub struct Finding {
    /// Whether it holds.
    pub judgement: Judgement,
    /// What was expected and what was found.
    pub summary: String,
    /// The number of offences.
    pub offences: u64,
    /// The first few of them.
    pub quoted: Vec<String>,
    /// What was not covered, and advice.
    pub remarks: Vec<String>,
}

/// What a trace says of an expectation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// It holds throughout the time that the summary gives.
    Holds,
    /// The trace shows a breach.
    Broken,
    /// The trace shows no breach, but could have missed one.
    CannotTell,
}

/// The offences against an expectation so far.
#[derive(Default)]
pub(super) struct Offences {
    pub count: u64,
    pub quoted: Vec<String>,
}

/// What a timeline that has finished knows of time, by the indices of its roles.
pub(super) struct Seen<'a> {
    pub coverage: &'a Coverage<'a>,
    pub states: &'a [Known],
    pub spans: &'a [Known],
    pub span_counts: &'a [Counts],
}

/// Turns what was seen and what was covered into findings.
pub(super) struct Bench<'a> {
    pub catalog: &'a Catalog<'a>,
    pub text: &'a TextFormat<'a>,
    pub allows_gaps: bool,
}

impl Offences {
    pub fn add(&mut self, quote: impl FnOnce() -> String) {
        if self.note() {
            self.quoted.push(quote());
        }
    }

    /// Counts one, and says whether to add its quote.
    pub fn note(&mut self) -> bool {
        self.count += 1;
        self.count <= QUOTED as u64
    }

    pub fn wants_quotes(&self) -> bool {
        self.count < QUOTED as u64
    }

    pub fn into_finding(self, judgement: Judgement, summary: String) -> Finding {
        Finding { judgement, summary, offences: self.count, quoted: self.quoted, remarks: Vec::new() }
    }
}

impl Bench<'_> {
    /// Judges an expectation of which no breach was seen. `judgement` is what the events alone would give.
    pub fn judge(&self, expected: &str, found: &str, judgement: Judgement, covered: &Covered) -> Finding {
        let mut finding = if covered.ticks == 0 || !covered.is_whole() && !self.allows_gaps {
            let why = if covered.ticks == 0 { "no time is covered" } else { "not all of the time is covered" };
            cannot_tell(expected, &format!("{found}, but {why}"))
        } else {
            Offences::default().into_finding(judgement, format!("{expected}: {found}{}", self.time(covered)))
        };
        let gaps = covered.gaps.iter().filter(|gap| gap.reason != Reason::RotatedAway);
        finding.remarks.extend(gaps.map(|gap| format!("not covered: {gap}")));
        finding
    }

    /// Such as `, in 2 us from [0.000001000] to [0.000003000]`.
    pub fn time(&self, covered: &Covered) -> String {
        let Some((first, last)) = covered.ends.filter(|_| self.catalog.time.is_timed) else { return String::new() };
        let (length, [first, last]) =
            (self.catalog.time.duration(covered.ticks), [first, last].map(|it| self.text.time(it)));
        let runs = if covered.runs > 1 { format!(" of {} runs", covered.runs) } else { String::new() };
        format!(", in {length}{runs} from {first} to {last}")
    }
}

pub(super) fn cannot_tell(expected: &str, why: &str) -> Finding {
    Offences::default().into_finding(Judgement::CannotTell, format!("{expected}: cannot tell: {why}"))
}

impl Verdict {
    /// Whether every finding holds.
    pub fn passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.judgement == Judgement::Holds)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            let label = match finding.judgement {
                Judgement::Holds => "ok",
                Judgement::Broken => "FAIL",
                Judgement::CannotTell => "?",
            };
            writeln!(f, "{label:<6}{}", printable(&finding.summary))?;
            finding.quoted.iter().flat_map(|quote| quote.lines()).try_for_each(|line| writeln!(f, "        {line}"))?;
            match finding.offences - finding.quoted.len() as u64 {
                0 => {}
                more => writeln!(f, "        and {more} more")?,
            }
            finding.remarks.iter().try_for_each(|remark| writeln!(f, "        {}", printable(remark)))?;
        }
        Ok(())
    }
}
