//! Value Change Dump (IEEE 1364), with the string variables that GTKWave and Surfer add to it.
//!
//! Each event is a scope with a strobe, `fired`, that is high for the event's cycle, and a signal for each field.

mod syntax;

use std::collections::BTreeMap;
use std::io::Write;

use tracefab_decoder::{Event, Notice};

use self::syntax::{Axis, Code, Header, Signal, put_bit, put_real, put_vector};
use super::outline::{self, Notation, Outline};
use super::spill;
use crate::catalog::Kind;
use crate::coverage::{Break, Breaks, Coverage, Effect, Gap, Merge};
use crate::escape::{self, Names};
use crate::loss::{LostUnit, Upset};
use crate::read::{Reading, Sample, Sink};
use crate::totals::{Counters, Readings, Total};
use crate::{Catalog, Error, Selection, Watcher};

/// An event, or a state in one row of runs.
#[derive(Default)]
struct Scope<'c> {
    /// Empty if the event is not shown.
    strobe: Code,
    signals: Vec<Signal<'c>>,
    /// If its strobe is high, the tick at which it falls.
    high: Option<u64>,
    is_known: bool,
    /// Whether its fields become unknown when its strobe falls.
    is_fading: bool,
    /// The values that a state has from before the window, until they are written.
    inherited: Vec<u8>,
}

struct Vcd<'c, 'o> {
    catalog: &'c Catalog<'c>,
    out: &'o mut (dyn Write + Send),
    text: Vec<u8>,
    axis: Axis<'c>,
    breaks: Breaks<'c>,
    /// By row, then by kind.
    scopes: Vec<Scope<'c>>,
    /// The track of the last event, and the first scope of its row.
    track: usize,
    row_start: usize,
    /// By track and kind of state: before this tick its changes may be missing, so that no value lasts.
    blind_until: BTreeMap<(usize, usize), u64>,
    /// The scopes whose strobe is high.
    high: Vec<usize>,
    /// Whether any scope has inherited values.
    has_inherited: bool,
    now: u64,
    loss: Loss,
    counters: Counters<'c>,
    readings: Readings,
    /// For each counter.
    graphs: Vec<Code>,
    declared: Vec<outline::Scope>,
}

struct Loss {
    code: Code,
    /// The tick at which the signal falls, if it is high.
    until: Option<u64>,
    totals: [(Code, u64); 3],
}

/// Writes the selected events as a waveform, and says what is in it.
pub fn write(selection: &Selection, out: &mut (dyn Write + Send), watcher: &mut dyn Watcher) -> Result<Outline, Error> {
    let states: Vec<_> = selection.kinds().filter(|(_, kind)| kind.is_state).map(|(index, _)| index).collect();
    let reading = Reading::looking_back(selection.catalog, &states, false)?;
    let mut vcd = Vcd::new(selection, reading.coverage.clone(), out);
    let start = vcd.axis.time_of(vcd.now);
    reading.feed(|event| selection.contains(event), watcher, &mut vcd)?;
    let left = vcd.breaks.finish();
    let end = vcd.breaks.coverage.end();
    left.into_iter().filter(|due| due.tick < end).for_each(|due| vcd.forget(due));
    let falls = vcd.high.iter().map(|&scope| vcd.scopes[scope].high).chain([vcd.loss.until]).flatten();
    vcd.move_to(falls.fold(end, u64::max));
    vcd.lower_signals();
    vcd.axis.stamp(vcd.now, &mut vcd.text);
    vcd.out.write_all(&vcd.text)?;
    Ok(Outline {
        scopes: vcd.declared,
        times: start..vcd.axis.time_of(vcd.now),
        zero_nanoseconds: vcd.catalog.time.nanoseconds(vcd.axis.zero),
        units_per_nanosecond: vcd.axis.unit.1 / 1_000_000_000,
    })
}

impl<'c, 'o> Vcd<'c, 'o> {
    fn new(selection: &Selection<'c>, coverage: Coverage<'c>, out: &'o mut (dyn Write + Send)) -> Self {
        let (catalog, now) = (selection.catalog, coverage.begin());
        let mut axis = Axis::new(&catalog.time, now);
        let meaning = match catalog.time.is_timed {
            true => format!("Time 0 is {} ns from the clock's origin.", catalog.time.nanoseconds(axis.zero)),
            false => "The trace has no clock: time counts events.".into(),
        };
        let (mut header, mut names) = (Header::default(), Names::default());
        header.text = format!("$version tracefab $end\n$comment {meaning} $end\n$timescale 1 {} $end\n", axis.unit.0);
        let loss = header.scope(&names.claim("tracefab"), |header| Loss {
            code: header.variable(Notation::Unsigned, 1, "loss"),
            until: None,
            totals: LostUnit::ALL.map(|unit| (header.variable(Notation::Unsigned, 64, unit.name()), 0)),
        });
        let rows = coverage.row_names().into_iter().enumerate();
        let scopes: Vec<_> = rows.flat_map(|row| declare(selection, row, &mut header, &mut names)).collect();

        let counters = Counters::new(selection);
        let graphs = declare_graphs(&counters, &mut header, &mut names);

        let mut text = (header.text + "$enddefinitions $end\n").into_bytes();
        axis.stamp(now, &mut text);
        text.extend_from_slice(b"$dumpvars\n");
        put_bit(b'0', &loss.code, &mut text);
        loss.totals.iter().for_each(|(code, _)| put_vector(&[0], 64, code, &mut text));
        for scope in scopes.iter().filter(|scope| !scope.strobe.is_empty()) {
            put_bit(b'0', &scope.strobe, &mut text);
            scope.put_unknown(&mut text);
        }
        text.extend_from_slice(b"$end\n");
        let (breaks, high) = (Breaks::new(coverage, Merge::ByTime), Vec::new());
        Self {
            catalog,
            out,
            text,
            axis,
            breaks,
            scopes,
            track: 0,
            row_start: 0,
            blind_until: BTreeMap::new(),
            high,
            has_inherited: false,
            now,
            loss,
            counters,
            readings: Readings::default(),
            graphs,
            declared: header.scopes,
        }
    }

    /// Moves on to `tick`, lowering the signals whose time is up before it. Time cannot step back in a VCD.
    #[inline]
    fn move_to(&mut self, tick: u64) {
        if self.has_inherited && tick >= self.now {
            self.put_inherited();
        }
        while self.now < tick {
            self.lower_signals();
            let strobes_fall = self.high.iter().filter_map(|&scope| self.scopes[scope].high).min();
            self.now = [strobes_fall, self.loss.until].into_iter().flatten().fold(tick, u64::min);
        }
    }

    /// Ends the changes of the present tick. A strobe stays high if its event fired again.
    #[inline]
    fn lower_signals(&mut self) {
        let Self { scopes, axis, text, now, .. } = self;
        self.high.retain(|&scope| {
            let scope = &mut scopes[scope];
            if scope.high.take_if(|falls| falls <= now).is_some() {
                axis.stamp(*now, text);
                put_bit(b'0', &scope.strobe, text);
                if std::mem::take(&mut scope.is_fading) {
                    scope.put_unknown(text);
                }
            }
            scope.high.is_some()
        });
        if self.loss.until.take_if(|until| until <= now).is_some() {
            axis.stamp(*now, text);
            put_bit(b'0', &self.loss.code, text);
        }
    }

    #[cold]
    fn put_inherited(&mut self) {
        self.has_inherited = false;
        self.scopes.iter_mut().for_each(|scope| self.text.append(&mut scope.inherited));
    }

    #[cold]
    fn forget(&mut self, due: Break) {
        self.move_to(due.tick);
        let kinds = self.catalog.kinds.len();
        let row_start = self.breaks.coverage.row_of(due.track) * kinds;
        for &kind in self.breaks.coverage.tracks[due.track].kinds.clone().iter() {
            if self.breaks.effect_on(&due, kind).is_some_and(|effect| effect != Effect::Doubt) {
                if self.catalog.kinds[kind].is_state {
                    let until = self.blind_until.entry((due.track, kind)).or_default();
                    *until = due.until.max(*until);
                }
                self.make_unknown(if self.catalog.kinds[kind].is_state { row_start + kind } else { kind });
            }
        }
    }

    fn make_unknown(&mut self, index: usize) {
        let scope = &mut self.scopes[index];
        if std::mem::take(&mut scope.is_known) && std::mem::take(&mut scope.inherited).is_empty() {
            // The values of an event must be there to read for its own cycle.
            scope.is_fading = scope.high.is_some();
            if !scope.is_fading {
                self.axis.stamp(self.now, &mut self.text);
                scope.put_unknown(&mut self.text);
            }
        }
    }

    /// Shows what a counter gained in the time that has just ended, since a VCD cannot go back.
    #[cold]
    fn draw(&mut self, total: Total) {
        let Some(gain) = self.readings.gain(total, &self.counters, &self.breaks.coverage) else { return };
        self.move_to(gain.until);
        self.axis.stamp(self.now, &mut self.text);
        put_real(self.counters.level(gain), &self.graphs[gain.counter], &mut self.text);
    }

    /// Raises the signal of a loss from now until `end`.
    fn raise_loss(&mut self, (begin, end): (u64, u64)) {
        while let Some(due) = self.breaks.due(begin) {
            self.forget(due);
        }
        self.move_to(begin);
        self.axis.stamp(self.now, &mut self.text);
        if self.loss.until.is_none() {
            put_bit(b'1', &self.loss.code, &mut self.text);
        }
        self.loss.until = self.loss.until.max(Some(end.max(self.now.saturating_add(1))));
    }
}

/// Declares the scopes of a row. Only states have one in each, and a report has none: it gives the values of its event.
fn declare<'c>(
    selection: &Selection<'c>,
    (row, name): (usize, Option<String>),
    header: &mut Header,
    names: &mut Names,
) -> Vec<Scope<'c>> {
    let catalog = selection.catalog;
    let mut scopes: Vec<Scope> = catalog.kinds.iter().map(|_| Scope::default()).collect();
    for index in catalog.counted(selection.kinds().map(|(index, _)| index)) {
        let (scope, kind) = (&mut scopes[catalog.subjects[index]], &catalog.kinds[catalog.subjects[index]]);
        let name = match &name {
            Some(row) if kind.is_state => format!("{row}_{}", kind.name),
            _ if row == 0 => kind.name.clone(),
            _ => continue,
        };
        let name = names.claim(&escape::identifier(&name));
        (scope.strobe, scope.signals) = header.scope(&name, |header| header.event(&kind.fields));
    }
    scopes
}

/// Declares a signal for each counter.
fn declare_graphs(counters: &Counters, header: &mut Header, scopes: &mut Names) -> Vec<Code> {
    if counters.all.is_empty() {
        return Vec::new();
    }
    let mut names = Names::default();
    header.scope(&scopes.claim("counters"), |header| {
        let names = counters.all.iter().map(|counter| names.claim(&escape::identifier(&counter.graph_name())));
        names.map(|name| header.variable(Notation::Real, 64, &name)).collect()
    })
}

impl Sink for Vcd<'_, '_> {
    #[inline]
    fn event(&mut self, Sample { event, kind, tick, selected, is_early }: Sample) -> Result<(), Error> {
        let (catalog, stream) = (self.catalog, event.packet().stream_index());
        if self.breaks.enter(stream) {
            self.track = self.breaks.coverage.track_of(stream);
            self.row_start = self.breaks.coverage.row_of(self.track) * catalog.kinds.len();
        }
        while let Some(due) = self.breaks.due(tick) {
            self.forget(due);
        }
        self.breaks.reach(tick);
        if let Some(total) = self.counters.read(event, kind) {
            self.draw(total);
        }
        let subject = catalog.subjects[kind];
        let (is_report, kind) = (subject != kind, &catalog.kinds[subject]);
        let index = if kind.is_state { self.row_start + subject } else { subject };
        let is_blind = || self.blind_until.get(&(self.track, subject)).is_some_and(|&until| tick < until);
        let lasts = self.scopes[index].is_known || !kind.is_state || !is_blind();
        if !selected || self.scopes[index].strobe.is_empty() || !lasts && (is_early || is_report) {
            // The last selected value must not seem to hold.
            if kind.is_state && self.scopes[index].is_known {
                self.move_to(tick);
                self.make_unknown(index);
            }
        } else if !is_early {
            self.move_to(tick);
            self.axis.stamp(self.now, &mut self.text);
            let scope = &mut self.scopes[index];
            (scope.is_known, scope.is_fading) = (lasts, !lasts);
            let falls = self.now.saturating_add(catalog.time.cycle_after(event));
            if !is_report && scope.high.replace(falls).is_none() {
                self.high.push(index);
                put_bit(b'1', &scope.strobe, &mut self.text);
            }
            put_values(&scope.signals, kind, event, &mut self.text);
        } else if kind.is_state {
            let scope = &mut self.scopes[index];
            (scope.is_known, self.has_inherited) = (true, true);
            scope.inherited.clear();
            put_values(&scope.signals, kind, event, &mut scope.inherited);
        }
        spill(&mut self.text, self.out)
    }

    fn upset(&mut self, upset: Upset, _: &Notice) -> Result<(), Error> {
        self.breaks.upset(upset).into_iter().for_each(|due| self.forget(due));
        if let Upset::Loss(loss) = upset {
            let time = self.breaks.time_of(loss);
            self.raise_loss(time);
            let (code, total) = &mut self.loss.totals[loss.unit as usize];
            *total = total.saturating_add(loss.count);
            put_vector(&[*total], 64, code, &mut self.text);
        }
        spill(&mut self.text, self.out)
    }

    fn gap(&mut self, gap: &Gap) -> Result<(), Error> {
        self.raise_loss((gap.begin, gap.end));
        Ok(())
    }
}

#[inline]
fn put_values(signals: &[Signal], kind: &Kind, event: Event, text: &mut Vec<u8>) {
    signals.iter().for_each(|signal| signal.put(kind.cell(signal.field, event), text));
}

impl Scope<'_> {
    fn put_unknown(&self, text: &mut Vec<u8>) {
        self.signals.iter().for_each(|signal| signal.put_unknown(text));
    }
}
