//! Value Change Dump (IEEE 1364), with the string variables that GTKWave and Surfer add to it.
//!
//! Each event is a scope with a strobe, `fired`, that is high for the event's cycle, and a signal for each field.

use std::io::Write;

use tracefab_decoder::Notice;

use super::outline::{self, Notation, Outline};
use super::spill;
use crate::Catalog;
use crate::catalog::{Cell, Field, Shape, Timebase};
use crate::escape::{self, Names, put_integer};
use crate::read::{self, Gap, LostUnit, Sample, Sink};
use crate::timeline::{Break, Breaks};
use crate::{Error, Selection, Watcher};

/// The end of a value change: a variable's identifier code and a line feed.
type Code = Box<[u8]>;

struct Signal<'c> {
    field: &'c Field,
    code: Code,
    label: Option<Code>,
}

#[derive(Default)]
struct Scope<'c> {
    strobe: Code,
    signals: Vec<Signal<'c>>,
    /// If its strobe is high, the tick at which it falls.
    high: Option<u64>,
    is_known: bool,
    /// Whether its fields become unknown when its strobe falls.
    is_fading: bool,
}

struct Vcd<'c, 'o> {
    catalog: &'c Catalog<'c>,
    out: &'o mut (dyn Write + Send),
    text: Vec<u8>,
    axis: Axis<'c>,
    breaks: Breaks<'c>,
    scopes: Vec<Scope<'c>>,
    /// The kinds whose strobe is high, and those whose fields are not X.
    high: Vec<usize>,
    known: Vec<usize>,
    now: u64,
    loss: Loss,
    declared: Vec<outline::Scope>,
}

struct Loss {
    code: Code,
    /// The tick at which the signal falls, if it is high.
    until: Option<u64>,
    totals: [(Code, u64); 3],
}

/// Turns ticks into VCD times.
struct Axis<'c> {
    time: &'c Timebase,
    unit: (&'static str, u64),
    /// The tick of time 0.
    zero: u64,
    /// Units per tick, if that is whole.
    step: Option<u64>,
    written: Option<u64>,
}

/// Writes the selected events as a waveform, and says what is in it.
pub fn write(selection: &Selection, out: &mut (dyn Write + Send), watcher: &mut dyn Watcher) -> Result<Outline, Error> {
    let mut vcd = Vcd::new(selection, out);
    let start = vcd.axis.time_of(vcd.now);
    read::feed(selection, watcher, &mut vcd)?;
    vcd.pass_breaks(u64::MAX);
    let falls = vcd.high.iter().map(|&kind| vcd.scopes[kind].high).chain([vcd.loss.until]).flatten();
    vcd.move_to(falls.fold(vcd.breaks.horizon.max(vcd.catalog.time.end), u64::max));
    vcd.lower_signals();
    vcd.axis.stamp(vcd.now, &mut vcd.text);
    vcd.out.write_all(&vcd.text)?;
    Ok(Outline {
        scopes: vcd.declared,
        times: start..vcd.axis.time_of(vcd.now),
        zero_nanoseconds: vcd.axis.time.nanoseconds(vcd.axis.zero),
        units_per_nanosecond: vcd.axis.unit.1 / 1_000_000_000,
    })
}

impl<'c> Axis<'c> {
    fn new(time: &'c Timebase) -> Self {
        let units: [(_, u64); 2] = [("ns", 1_000_000_000), ("ps", 1_000_000_000_000)];
        let unit = units[usize::from(!units[0].1.is_multiple_of(time.hz))];
        // Viewers hold times in 63 bits.
        let zero = if time.scale(time.start, unit.1) >> 62 == 0 { 0 } else { time.start };
        Self { time, unit, zero, step: unit.1.is_multiple_of(time.hz).then(|| unit.1 / time.hz), written: None }
    }

    #[inline]
    fn time_of(&self, tick: u64) -> u64 {
        let ticks = tick - self.zero;
        self.step.map_or_else(|| self.time.scale(ticks, self.unit.1), |step| ticks.saturating_mul(step))
    }

    /// Makes `tick` the time of the changes that follow.
    #[inline]
    fn stamp(&mut self, tick: u64, text: &mut Vec<u8>) {
        if self.written.replace(tick) != Some(tick) {
            text.push(b'#');
            put_integer(self.time_of(tick), text);
            text.push(b'\n');
        }
    }
}

/// Writes the declarations.
#[derive(Default)]
struct Header {
    text: String,
    variables: usize,
    scopes: Vec<outline::Scope>,
}

impl Header {
    fn variable(&mut self, notation: Notation, bits: u32, name: &str) -> Code {
        let ty = match notation {
            Notation::Unsigned | Notation::Hexadecimal => "wire",
            Notation::Signed => "integer",
            Notation::Real => "real",
            Notation::Text => "string",
        };
        let scope = self.scopes.last_mut().expect("every variable is in a scope");
        scope.signals.push(outline::Signal { name: name.to_owned(), bits, notation });
        // `$` would make a keyword of some codes.
        let (first, radix) = (b'%', usize::from(b'~' - b'%') + 1);
        let digits = std::iter::successors(Some(self.variables), |rest| (rest / radix).checked_sub(1));
        let code: String = digits.map(|digit| char::from(first + (digit % radix) as u8)).collect();
        self.variables += 1;
        let range = if ty == "wire" && bits > 1 { format!(" [{}:0]", bits - 1) } else { String::new() };
        self.text += &format!("$var {ty} {bits} {code} {name}{range} $end\n");
        format!("{code}\n").into_bytes().into()
    }

    fn scope<T>(&mut self, name: &str, declare: impl FnOnce(&mut Self) -> T) -> T {
        self.text += &format!("$scope module {name} $end\n");
        self.scopes.push(outline::Scope { name: name.to_owned(), signals: Vec::new() });
        let declared = declare(self);
        self.text += "$upscope $end\n";
        declared
    }

    fn event<'c>(&mut self, fields: &'c [Field]) -> Scope<'c> {
        let mut names = Names::default();
        let strobe = self.variable(Notation::Unsigned, 1, &names.claim("fired"));
        let signals = fields.iter().map(|field| {
            let name = names.claim(&escape::identifier(&field.name));
            let code = match &field.shape {
                Shape::Integer(integer) if integer.signed => self.variable(Notation::Signed, integer.bits, &name),
                Shape::Integer(integer) if !integer.hex => self.variable(Notation::Unsigned, integer.bits, &name),
                Shape::Integer(integer) | Shape::Wide(integer) => {
                    self.variable(Notation::Hexadecimal, integer.bits, &name)
                }
                Shape::Bool => self.variable(Notation::Unsigned, 1, &name),
                Shape::Float(_) => self.variable(Notation::Real, 64, &name),
                _ => self.variable(Notation::Text, 1, &name),
            };
            let label =
                field.shape.labels().map(|_| self.variable(Notation::Text, 1, &names.claim(&(name + "_label"))));
            Signal { field, code, label }
        });
        Scope { strobe, signals: signals.collect(), ..Scope::default() }
    }
}

impl<'c, 'o> Vcd<'c, 'o> {
    fn new(selection: &Selection<'c>, out: &'o mut (dyn Write + Send)) -> Self {
        let catalog = selection.catalog;
        let mut axis = Axis::new(&catalog.time);
        let meaning = match catalog.time.is_timed {
            true => format!("Time 0 is {} ns from the clock's origin.", catalog.time.nanoseconds(axis.zero)),
            false => "The trace has no clock: time counts events.".into(),
        };
        let text = format!("$version tracefab $end\n$comment {meaning} $end\n$timescale 1 {} $end\n", axis.unit.0);
        let mut header = Header { text, ..Header::default() };
        let mut names = Names::default();
        let loss = header.scope(&names.claim("tracefab"), |header| Loss {
            code: header.variable(Notation::Unsigned, 1, "loss"),
            until: None,
            totals: LostUnit::ALL.map(|unit| (header.variable(Notation::Unsigned, 64, unit.name()), 0)),
        });
        let mut scopes: Vec<Scope> = catalog.kinds.iter().map(|_| Scope::default()).collect();
        for (index, kind) in selection.kinds() {
            let name = names.claim(&escape::identifier(&kind.name));
            scopes[index] = header.scope(&name, |header| header.event(&kind.fields));
        }

        let mut text = (header.text + "$enddefinitions $end\n").into_bytes();
        let now = catalog.time.start;
        axis.stamp(now, &mut text);
        text.extend_from_slice(b"$dumpvars\n");
        put_bit(b'0', &loss.code, &mut text);
        loss.totals.iter().for_each(|(code, _)| put_vector(&[0], 64, code, &mut text));
        for (index, _) in selection.kinds() {
            put_bit(b'0', &scopes[index].strobe, &mut text);
            scopes[index].put_unknown(&mut text);
        }
        text.extend_from_slice(b"$end\n");
        let (high, known) = Default::default();
        Self {
            catalog,
            out,
            text,
            axis,
            breaks: Breaks::new(catalog),
            scopes,
            high,
            known,
            now,
            loss,
            declared: header.scopes,
        }
    }

    /// Moves on to `tick`, lowering the signals whose time is up before it. Time cannot step back in a VCD.
    #[inline]
    fn move_to(&mut self, tick: u64) {
        while self.now < tick {
            self.lower_signals();
            let strobes_fall = self.high.iter().filter_map(|&kind| self.scopes[kind].high).min();
            self.now = [strobes_fall, self.loss.until].into_iter().flatten().fold(tick, u64::min);
        }
    }

    /// Ends the changes of the present tick. A strobe stays high if its event fired again.
    #[inline]
    fn lower_signals(&mut self) {
        let Self { scopes, axis, text, now, .. } = self;
        self.high.retain(|&kind| {
            let scope = &mut scopes[kind];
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

    #[inline]
    fn pass_breaks(&mut self, tick: u64) {
        while let Some(due) = self.breaks.due(tick) {
            self.forget(due);
        }
    }

    #[cold]
    fn forget(&mut self, Break { tick, stream }: Break) {
        self.move_to(tick);
        let catalog = self.catalog;
        self.make_unknown(|kind| catalog.carries(stream, kind));
    }

    fn make_unknown(&mut self, mut is_affected: impl FnMut(usize) -> bool) {
        for kind in self.known.extract_if(.., |kind| is_affected(*kind)) {
            let scope = &mut self.scopes[kind];
            // The values of an event must be there to read for its own cycle.
            (scope.is_known, scope.is_fading) = (false, scope.high.is_some());
            if !scope.is_fading {
                self.axis.stamp(self.now, &mut self.text);
                scope.put_unknown(&mut self.text);
            }
        }
    }
}

impl Sink for Vcd<'_, '_> {
    #[inline]
    fn event(&mut self, Sample { event, kind, tick, selected }: Sample) -> Result<(), Error> {
        self.breaks.enter(event.packet().stream_index(), tick);
        self.pass_breaks(tick);
        self.breaks.reach(tick);
        if !selected {
            // The last selected value must not seem to hold.
            if self.catalog.kinds[kind].is_state && self.scopes[kind].is_known {
                self.move_to(tick);
                self.make_unknown(|other| other == kind);
            }
            return spill(&mut self.text, self.out);
        }
        self.move_to(tick);
        self.axis.stamp(self.now, &mut self.text);
        let scope = &mut self.scopes[kind];
        let falls = self.now.saturating_add(self.catalog.time.cycle_after(event));
        scope.is_fading = false;
        if scope.high.replace(falls).is_none() {
            self.high.push(kind);
            put_bit(b'1', &scope.strobe, &mut self.text);
        }
        if !std::mem::replace(&mut scope.is_known, true) {
            self.known.push(kind);
        }
        let kind = &self.catalog.kinds[kind];
        scope.signals.iter().for_each(|signal| signal.put(kind.cell(signal.field, event), &mut self.text));
        spill(&mut self.text, self.out)
    }

    fn gap(&mut self, gap: Gap, _: &Notice) -> Result<(), Error> {
        let (begin, end) = self.breaks.gap(gap);
        self.pass_breaks(begin);
        self.axis.stamp(self.now, &mut self.text);
        if self.loss.until.is_none() {
            put_bit(b'1', &self.loss.code, &mut self.text);
        }
        self.loss.until = self.loss.until.max(Some(end.max(self.now.saturating_add(1))));
        let (code, total) = &mut self.loss.totals[gap.unit as usize];
        *total = total.saturating_add(gap.count);
        put_vector(&[*total], 64, code, &mut self.text);
        spill(&mut self.text, self.out)
    }
}

impl Scope<'_> {
    fn put_unknown(&self, text: &mut Vec<u8>) {
        self.signals.iter().for_each(|signal| signal.put_unknown(text));
    }
}

impl Signal<'_> {
    #[inline]
    fn put(&self, cell: Cell, text: &mut Vec<u8>) {
        let shape = &self.field.shape;
        match shape {
            Shape::Integer(integer) | Shape::Wide(integer) => put_vector(cell.words, integer.bits, &self.code, text),
            Shape::Bool => put_bit(b'0' + u8::from(cell.word() != 0), &self.code, text),
            Shape::Float(bits) => {
                text.push(b'r');
                text.extend_from_slice(ryu::Buffer::new().format(bits.float(cell.word())).as_bytes());
                put_bit(b' ', &self.code, text);
            }
            _ => put_string(&self.code, text, |text| shape.put_plain(cell, text)),
        }
        if let Some(code) = &self.label {
            put_string(code, text, |text| shape.put_name(cell.word(), text));
        }
    }

    fn put_unknown(&self, text: &mut Vec<u8>) {
        let unknown: &[u8] = match &self.field.shape {
            Shape::Integer(integer) | Shape::Wide(integer) if integer.bits > 1 => b"bx ",
            Shape::Integer(_) | Shape::Bool => b"x",
            Shape::Float(_) => b"rNaN ",
            _ => b"s? ",
        };
        text.extend([unknown, &self.code].concat());
        self.label.iter().for_each(|code| put_string(code, text, |text| text.push(b'?')));
    }
}

#[inline]
fn put_bit(bit: u8, code: &[u8], text: &mut Vec<u8>) {
    text.push(bit);
    match code {
        [only, _] => text.extend_from_slice(&[*only, b'\n']),
        _ => text.extend_from_slice(code),
    }
}

/// Writes the low `bits` of `words` without their leading zeros.
#[inline]
fn put_vector(words: &[u64], bits: u32, code: &[u8], text: &mut Vec<u8>) {
    if bits == 1 {
        return put_bit(b'0' + (words[0] & 1) as u8, code, text);
    }
    let top = (bits as usize - 1) / 64;
    let word = words[top] & u64::MAX >> (bits.wrapping_neg() % 64);
    text.push(b'b');
    put_binary(word, word.max(1).ilog2() + 1, text);
    words[..top].iter().rev().for_each(|&word| put_binary(word, 64, text));
    put_bit(b' ', code, text);
}

#[inline]
fn put_binary(word: u64, digits: u32, text: &mut Vec<u8>) {
    // The product has a copy of the byte every nine bits, so that each of its bytes starts with another bit.
    let spread = |byte: u8| (u64::from(byte).wrapping_mul(0x8040_2010_0804_0201) >> 7) & 0x0101_0101_0101_0101;
    let bytes = (word << (64 - digits)).to_be_bytes().map(|byte| (spread(byte) | 0x3030_3030_3030_3030).to_le_bytes());
    let end = text.len() + digits as usize;
    text.extend_from_slice(bytes.as_flattened());
    text.truncate(end);
}

#[inline]
fn put_string(code: &[u8], text: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) {
    text.push(b's');
    let start = text.len();
    put(text);
    escape::vcd(text, start);
    put_bit(b' ', code, text);
}
