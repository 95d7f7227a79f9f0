//! What `decode`, `stats` and `check` share: which events to read, and what is shown while they are read.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracefab_decoder::{Notice, Trace, Window};
use tracefab_export::code::Elf;
use tracefab_export::text::{TextFormat, TimeBound, printable};
use tracefab_export::{Catalog, Condition, Order, Reason, Selection, Span, Watcher, not_covered};

use crate::status::Status;

/// Shorter work shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Input {
    /// A CTF folder, or a folder with traces below it
    trace: PathBuf,
    /// Only these events; `*` is a wildcard
    #[arg(short, long = "event", value_name = "NAME", value_delimiter = ',', help_heading = "Selection")]
    events: Vec<String>,
    /// Only events that meet CONDITION, such as `addr & 0xf000 == 0x4000 and data > 7` or `fsm.state != idle`
    #[arg(short = 'w', long = "where", value_name = "CONDITION", help_heading = "Selection")]
    conditions: Vec<Condition>,
    /// Leave out events before TIME: seconds from the clock's origin, `HH:MM[:SS[.NNN]]`, or that after `YYYY-MM-DD`
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, help_heading = "Selection")]
    begin: Option<TimeBound>,
    /// Leave out events after TIME
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, help_heading = "Selection")]
    end: Option<TimeBound>,
    /// Read and print times of day in UTC instead of local time
    #[arg(long, help_heading = "Selection")]
    pub clock_gmt: bool,
    /// Declare a span from one event to another, besides those of the schema; KEY is a field that pairs them
    #[arg(long = "span", value_name = "NAME=BEGIN,END[,KEY]", help_heading = "Selection")]
    spans: Vec<Span>,
    /// As --span, but an end closes the newest begin, as with calls
    #[arg(long = "nested-span", value_name = "NAME=BEGIN,END[,KEY]", help_heading = "Selection")]
    nested_spans: Vec<Span>,
    /// As --span, and an end is sure to close the oldest begin even if the events are named like calls
    #[arg(long = "queued-span", value_name = "NAME=BEGIN,END[,KEY]", help_heading = "Selection")]
    queued_spans: Vec<Span>,
    /// The program that ran, to name the addresses in fields with `show = "code"`; may be given again
    #[arg(long, value_name = "FILE")]
    elf: Vec<PathBuf>,
}

impl Input {
    pub fn open(&self) -> anyhow::Result<Trace> {
        let mut trace = Trace::open(&self.trace)?;
        let time = |bound: Option<TimeBound>| bound.map(|bound| bound.nanoseconds(&trace, self.clock_gmt)).transpose();
        let window = Window { begin: time(self.begin)?, end: time(self.end)? };
        anyhow::ensure!(window.begin.zip(window.end).is_none_or(|(begin, end)| begin <= end), "--begin is after --end");
        let streams = trace.streams();
        let can_be_timed = streams.is_empty() || streams.iter().any(|stream| stream.clock().is_some());
        anyhow::ensure!(can_be_timed || window == Window::default(), "the trace has no clock for --begin and --end");
        explain_emptiness(&trace, window)?;
        trace.set_window(window);
        Ok(trace)
    }

    pub fn asks_about_events(&self) -> bool {
        !self.events.is_empty() || !self.conditions.is_empty() || self.spans().next().is_some() || !self.elf.is_empty()
    }

    fn spans(&self) -> impl Iterator<Item = Span> {
        let lists =
            [(&self.spans, None), (&self.nested_spans, Some(Order::Nested)), (&self.queued_spans, Some(Order::Queued))];
        lists.into_iter().flat_map(|(spans, order)| spans.iter().map(move |span| Span { order, ..span.clone() }))
    }

    pub fn catalog<'t>(&self, trace: &'t Trace) -> anyhow::Result<Catalog<'t>> {
        let mut catalog = Catalog::new(trace)?;
        self.spans().try_for_each(|span| catalog.declare_span(span))?;
        if !self.elf.is_empty() {
            catalog.name_code(Elf::open(&self.elf)?.into())?;
        }
        Ok(catalog)
    }

    pub fn selection<'c>(&self, catalog: &'c Catalog) -> anyhow::Result<Selection<'c>> {
        let names = self.events.iter().map(|name| name.trim().to_owned());
        let by_name = (!self.events.is_empty()).then(|| Condition::events(names));
        Ok(Selection::new(catalog, &Vec::from_iter(by_name.into_iter().chain(self.conditions.iter().cloned())))?)
    }
}

pub fn is_from_a_core(trace: &Trace) -> bool {
    trace.segments().iter().any(|segment| segment.metadata.env.contains_key("tracefab_layout"))
}

/// For a command whose output does not say what the trace would not have shown.
pub fn warn_of_gaps(catalog: &Catalog) {
    for gap in not_covered(catalog).iter().filter(|gap| gap.reason != Reason::RotatedAway) {
        // A closed standard error is no reason to stop.
        let _ = writeln!(io::stderr(), "warning: not covered: {}", printable(&gap.to_string()));
    }
}

/// Warns of the two likely reasons for seeing no events at all.
fn explain_emptiness(trace: &Trace, window: Window) -> anyhow::Result<()> {
    if is_from_a_core(trace) && trace.streams().is_empty() {
        eprintln!("warning: the trace has no packets; a core sends one when it is full, or after its `flush` time");
    } else if let Some(end) = window.end
        && let Some(start) = trace.start_time()?.filter(|&start| end < start)
    {
        eprintln!("warning: --end is before the trace begins, {:.6} s from its clock's origin", start as f64 / 1e9);
    }
    Ok(())
}

/// Warnings and a progress bar on standard error.
pub struct Messages<'a> {
    text: &'a TextFormat<'a>,
    /// Picks the notices that the command's own output does not report.
    is_warning: fn(&Notice) -> bool,
    bar: ProgressBar,
    /// When the bar is to appear, until it has.
    appears: Option<Instant>,
    damaged: bool,
}

impl<'a> Messages<'a> {
    pub fn new(trace: &Trace, text: &'a TextFormat, is_warning: fn(&Notice) -> bool) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left");
        let bar = ProgressBar::with_draw_target(Some(trace.size()), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid"));
        Self { text, is_warning, bar, appears: Some(Instant::now() + PATIENCE), damaged: false }
    }

    /// For when results are going to the terminal as they come.
    pub fn hide_progress(&mut self) {
        self.appears = None;
    }

    /// Clears the bar, and says whether damaged data was skipped.
    pub fn finish(self) -> Status {
        self.bar.finish_and_clear();
        Status::damaged_if(self.damaged)
    }
}

impl Watcher for Messages<'_> {
    fn notice(&mut self, notice: &Notice) {
        self.damaged |= notice.is_damage();
        if (self.is_warning)(notice) {
            let line = format!("warning: {}\n", self.text.notice(notice));
            // A closed standard error is no reason to stop.
            let _ = self.bar.suspend(|| io::stderr().write_all(line.as_bytes()));
        }
    }

    fn advance(&mut self, bytes: u64) {
        if self.appears.take_if(|time| Instant::now() >= *time).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(bytes);
    }
}
