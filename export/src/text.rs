//! The text that Babeltrace 2.1 prints, one line per event.

mod buffer;
mod escape;
mod float;
mod labels;
mod lines;
mod program;
mod time;

use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use buffer::TextBuffer;
use labels::LabelCache;
use lines::Lines;
use program::{Compiler, Program, Style};
pub use time::{ClockStyle, TimeBound, TimeError};
use time::{Stamper, describe};
use tracefab_decoder::metadata::Scope;
use tracefab_decoder::{Batch, Event, Notice, NoticeKind, Packet, Timestamp, Trace};

use crate::code::Elf;
use crate::{Catalog, Error};

/// Babeltrace's options for its text.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextOptions {
    /// How times are written.
    pub clock: ClockStyle,
    /// Dates and times of day are in UTC rather than the local time zone.
    pub utc: bool,
    /// Leaves out the time since the previous event.
    pub no_delta: bool,
    /// Uses the terminal's colours.
    pub color: bool,
}

/// Writes the events of one trace. What it prepares for an event class is made when the class first occurs.
pub struct TextFormat<'t> {
    trace: &'t Trace,
    options: TextOptions,
    labels: LabelCache,
    /// The program, and for each class the fields that hold its addresses.
    code: Option<(Arc<Elf>, Vec<Vec<String>>)>,
    classes: Vec<OnceLock<Line>>,
    /// By stream; `None` if its packet context has nothing to show.
    contexts: Vec<OnceLock<Option<Program>>>,
}

/// A line after its time.
struct Line {
    /// Up to the packet context, if one is shown.
    before_context: Option<TextBuffer>,
    rest: Program,
}

impl std::fmt::Debug for TextFormat<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TextFormat").field("options", &self.options).finish_non_exhaustive()
    }
}

impl<'t> TextFormat<'t> {
    /// A format for the events of `trace`.
    pub fn new(trace: &'t Trace, options: &TextOptions) -> Self {
        let classes = trace.classes().iter().map(|_| OnceLock::new()).collect();
        let contexts = trace.streams().iter().map(|_| OnceLock::new()).collect();
        Self { trace, options: *options, labels: LabelCache::default(), code: None, classes, contexts }
    }

    /// Follows each address with its function and line, if `catalog` has a program.
    pub fn naming_code(self, catalog: Option<&Catalog>) -> Self {
        let code = catalog.and_then(|catalog| {
            let fields =
                |class| catalog.kinds[catalog.kind_of_class(class)].fields.iter().filter(|field| field.is_code);
            let names = (0..self.classes.len()).map(|class| fields(class).map(|field| field.name.clone()).collect());
            Some((catalog.elf.clone()?, names.collect()))
        });
        Self { code, ..self }
    }

    /// Writes the events for which `filter` is true to `out`, using all cores. `on_batch` sees each batch, in order.
    pub fn write_trace(
        &self,
        out: &mut (impl Write + Send),
        filter: Option<&(dyn Fn(Event) -> bool + Sync)>,
        mut on_batch: impl FnMut(&Batch) + Send,
    ) -> Result<(), Error> {
        let mut previous = None;
        self.trace.map_ordered(
            || (Lines::default(), TextBuffer::default(), TextBuffer::default(), None),
            |(lines, _, rest, seam), batch| {
                match filter {
                    None => self.draft(batch, |_| true, lines),
                    Some(filter) => self.draft(batch, filter, lines),
                }
                rest.clear();
                *seam = self.write_after_first(batch, lines, rest);
            },
            |(_, first, rest, seam), batch| {
                on_batch(batch);
                let Some(Seam { at, time, last }) = *seam else { return Ok(out.write_all(rest.as_bytes())?) };
                // Only now is the time of the previous line known, whatever the filter left out.
                first.clear();
                Stamper::new(&self.options, previous.replace(last)).stamp(time, first);
                out.write_all(&rest.as_bytes()[..at])?;
                out.write_all(rest.splice(first.as_bytes(), at + time::MAX_STAMP))?;
                Ok::<(), Error>(())
            },
        )?;
        Ok(out.flush()?)
    }

    /// Appends a line for each event of `batch` for which `filter` is true. Deltas go on from the buffer's last line.
    pub fn write(&self, batch: &Batch, filter: impl Fn(Event) -> bool, out: &mut TextBuffer) {
        let mut stamper = Stamper::new(&self.options, out.previous);
        let mut lines = Lines::default();
        self.draft(batch, filter, &mut lines);
        lines.write(batch, out, |time, out| stamper.stamp(time, out));
        out.previous = stamper.previous;
    }

    /// One event, with no delta and no line feed.
    pub fn event(&self, event: Event) -> String {
        let mut out = TextBuffer::default();
        if let Some(time) = event.timestamp() {
            Stamper::new(&TextOptions { no_delta: true, ..self.options }, None).stamp(time, &mut out);
        }
        self.after_time(self.line(event), event, &mut Contexts::default(), &mut out);
        String::from_utf8_lossy(out.as_bytes().trim_ascii_end()).into_owned()
    }

    /// A time as an event's line has it.
    pub fn time(&self, time: Timestamp) -> String {
        format!("[{}]", describe(time, &self.options))
    }

    /// A notice on one line, with its times in the style of the events'.
    pub fn notice(&self, notice: &Notice) -> String {
        let time = |time| self.time(time);
        let when = match (notice.begin.map(time), notice.end.map(time)) {
            (Some(from), Some(to)) if notice.kind == NoticeKind::ClockSteppedBack => format!(" from {from} to {to}"),
            (Some(begin), Some(end)) => format!(" between {begin} and {end}"),
            (Some(begin), None) => format!(" after {begin}"),
            (None, Some(end)) => format!(" up to {end}"),
            (None, None) => String::new(),
        };
        printable(&format!("{notice}{when}"))
    }

    /// Writes the lines without their times. Doing so class by class lets the processor predict what comes next.
    fn draft(&self, batch: &Batch, filter: impl Fn(Event) -> bool, lines: &mut Lines) {
        let mut contexts = Contexts::default();
        lines.restart(batch);
        for group in batch.groups() {
            let mut line = None;
            for (position, event) in group.positions().zip(group.events()).filter(|&(_, event)| filter(event)) {
                let line = *line.get_or_insert_with(|| self.line(event));
                lines.add(position, |out| self.after_time(line, event, &mut contexts, out));
            }
        }
    }

    /// Writes all but the first time stamp, for which it leaves room.
    fn write_after_first(&self, batch: &Batch, lines: &mut Lines, out: &mut TextBuffer) -> Option<Seam> {
        let (mut stamper, mut first) = (Stamper::new(&self.options, None), None);
        lines.write(
            batch,
            out,
            #[inline(always)]
            |time, out| {
                if first.is_some() {
                    return stamper.stamp(time, out);
                }
                (first, stamper.previous) = (Some((out.len(), time)), Some(time));
                out.put(&[0; time::MAX_STAMP]);
            },
        );
        first.zip(stamper.previous).map(|((at, time), last)| Seam { at, time, last })
    }

    fn line(&self, event: Event) -> &Line {
        self.classes[event.class_index()].get_or_init(|| self.compile_line(event))
    }

    #[inline(always)]
    fn after_time(&self, line: &Line, event: Event, contexts: &mut Contexts, out: &mut TextBuffer) {
        let packet = event.packet();
        if let Some(start) = &line.before_context {
            out.put_short(start.onward(0), start.len());
            let span = contexts.span(packet, |text| {
                if let Some(context) = self.context(packet) {
                    context.run(packet.context_words(), packet, text);
                }
            });
            out.put_short(contexts.text.onward(span.start), span.len());
        }
        line.rest.run(event.words(), packet, out);
    }

    fn context(&self, packet: Packet) -> &Option<Program> {
        self.contexts[packet.stream_index()].get_or_init(|| {
            let context = packet.context_type().filter(|ty| ty.members().iter().any(|member| !member.has_role()))?;
            let mut compiler = Compiler::new(self.options.color, &self.labels);
            compiler.field(context);
            Some(compiler.finish())
        })
    }

    #[cold]
    fn compile_line(&self, event: Event) -> Line {
        let class = &self.trace.classes()[event.class_index()];
        let env = class.metadata();
        let mut compiler = Compiler::new(self.options.color, &self.labels);
        let names = ["hostname", "procname"].into_iter().filter_map(|name| env.env_string(name).map(String::from));
        let origin: Vec<_> = names.chain(env.env_integer("vpid").map(|vpid| format!("({vpid})"))).collect();
        if !origin.is_empty() {
            compiler.text(&(printable(&origin.join(":")) + " "));
        }
        let style = if class.event().name.is_some() { Style::EventName } else { Style::Unknown };
        compiler.styled(style, |compiler| compiler.text(&printable(class.name())));
        compiler.text(": ");
        let before_context = self.context(event.packet()).is_some().then(|| {
            let mut text = TextBuffer::default();
            text.put(&compiler.take_text());
            text
        });
        for (index, (place, scope)) in class.scopes().enumerate() {
            if index > 0 || before_context.is_some() {
                compiler.text(", ");
            }
            match &self.code {
                Some((elf, names)) if place == Scope::Payload => {
                    compiler.structure(scope.members(), &|name| {
                        names[event.class_index()].iter().any(|it| it == name).then(|| elf.clone())
                    });
                }
                _ => compiler.field(scope),
            }
        }
        compiler.text("\n");
        Line { before_context, rest: compiler.finish() }
    }
}

/// Where a batch's text lacks its first time stamp.
#[derive(Clone, Copy)]
struct Seam {
    at: usize,
    time: Timestamp,
    /// The time of the batch's last line.
    last: Timestamp,
}

/// The text of each packet context of a batch, made once.
#[derive(Default)]
struct Contexts {
    text: TextBuffer,
    spans: Vec<Range<usize>>,
}

impl Contexts {
    #[inline(always)]
    fn span(&mut self, packet: Packet, write: impl FnOnce(&mut TextBuffer)) -> Range<usize> {
        if self.spans.len() <= packet.index() {
            self.spans.resize(packet.index() + 1, 0..0);
        }
        let span = &mut self.spans[packet.index()];
        if span.end == 0 {
            span.start = self.text.len();
            write(&mut self.text);
            span.end = self.text.len();
        }
        span.clone()
    }
}

/// `text` with its control characters escaped, so that it cannot command a terminal or break a line.
pub fn printable(text: &str) -> String {
    let mut out = TextBuffer::default();
    escape::controls(text.as_bytes(), &mut out);
    String::from_utf8_lossy(out.as_bytes()).into_owned()
}
