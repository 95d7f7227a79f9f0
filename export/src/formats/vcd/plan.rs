//! The variables of a VCD, and which events go to which.

use tracefab_decoder::Event;

use super::pen::{Pen, Scope};
use super::syntax::{Axis, Code, Header, put_bit, put_vector};
use crate::Selection;
use crate::escape::{self, Names};
use crate::formats::outline::Notation;
use crate::loss::LostUnit;
use crate::read::Reading;
use crate::totals::Counters;

pub struct Plan<'c> {
    pub selection: &'c Selection<'c>,
    pub reading: &'c Reading<'c>,
    pub header: Header,
    axis: Axis<'c>,
    /// The first tick.
    pub begin: u64,
    /// By row, then by kind.
    scopes: Vec<Scope<'c>>,
    /// For each stream, the first scope of its row.
    row_starts: Vec<usize>,
    loss: Code,
    /// For each [`LostUnit`].
    pub lost: [Code; 3],
    pub counters: Counters<'c>,
    /// For each counter.
    pub graphs: Vec<Code>,
}

impl<'c> Plan<'c> {
    pub fn new(selection: &'c Selection<'c>, reading: &'c Reading<'c>) -> Self {
        let (catalog, coverage) = (selection.catalog, &reading.coverage);
        let begin = coverage.begin();
        let axis = Axis::new(&catalog.time, begin);
        let meaning = match catalog.time.is_timed {
            true => format!("Time 0 is {} ns from the clock's origin.", catalog.time.nanoseconds(axis.zero)),
            false => "The trace has no clock: time counts events.".into(),
        };
        let (mut header, mut names) = (Header::default(), Names::default());
        header.text = format!("$version tracefab $end\n$comment {meaning} $end\n$timescale 1 {} $end\n", axis.unit.0);
        let (loss, lost) = header.scope(&names.claim("tracefab"), |header| {
            let loss = header.variable(Notation::Unsigned, 1, "loss");
            (loss, LostUnit::ALL.map(|unit| header.variable(Notation::Unsigned, 64, unit.name())))
        });
        let rows = coverage.row_names().into_iter().enumerate();
        let scopes = rows.flat_map(|row| declare(selection, row, &mut header, &mut names)).collect();
        let counters = Counters::new(selection);
        let graphs = declare_graphs(&counters, &mut header, &mut names);
        let rows = (0..catalog.streams.len()).map(|stream| coverage.row_of(coverage.track_of(stream)));
        let row_starts = rows.map(|row| row * catalog.kinds.len()).collect();
        Self { selection, reading, header, axis, begin, scopes, row_starts, loss, lost, counters, graphs }
    }

    pub fn pen(&self) -> Pen<'_> {
        Pen::new(&self.scopes, self.axis.clone(), &self.loss, self.begin)
    }

    /// Writes the declarations and the first values.
    pub fn open(&self, pen: &mut Pen) {
        pen.text.extend([&self.header.text, "$enddefinitions $end\n"].concat().bytes());
        pen.stamp();
        let text = &mut pen.text;
        text.extend_from_slice(b"$dumpvars\n");
        put_bit(b'0', &self.loss, text);
        self.lost.iter().for_each(|code| put_vector(&[0], 64, code, text));
        for scope in self.scopes.iter().filter(|scope| !scope.strobe.is_empty()) {
            put_bit(b'0', &scope.strobe, text);
            scope.put_unknown(text);
        }
        text.extend_from_slice(b"$end\n");
    }

    /// The scope of an event of `kind` in the row of `stream`.
    #[inline]
    pub fn scope_of(&self, kind: usize, stream: usize) -> usize {
        let subject = self.selection.catalog.subjects[kind];
        if self.selection.catalog.kinds[subject].is_state { self.row_starts[stream] + subject } else { subject }
    }

    /// Its scopes in all rows.
    pub fn scopes_of(&self, kind: usize) -> impl Iterator<Item = usize> + use<> {
        let catalog = self.selection.catalog;
        (catalog.subjects[kind]..self.scopes.len()).step_by(catalog.kinds.len())
    }

    /// Draws an event inside the window, and outside any gap.
    #[inline]
    pub fn draw(&self, pen: &mut Pen, event: Event, kind: usize, tick: u64, selected: bool) {
        let (catalog, scope) = (self.selection.catalog, self.scope_of(kind, event.packet().stream_index()));
        let subject = catalog.subjects[kind];
        if selected && !self.scopes[scope].strobe.is_empty() {
            pen.move_to(tick);
            pen.draw(scope, &catalog.kinds[subject], event, (subject == kind).then(|| catalog.time.cycle_after(event)));
        } else if catalog.kinds[subject].is_state && pen.known[scope] {
            // The last selected value must not seem to hold.
            pen.move_to(tick);
            pen.make_unknown(scope);
        }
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
