//! Pairs the begins and ends of one span in one run, and knows whether that is exact.
//!
//! An end closes the oldest open span of its key, and after a gap that may be one whose begin is not in the trace.
//! Pairing as if there were none closes each span no later than it really ended, so every latency is a lower bound. The
//! number of open spans then differs from the true one by the *unseen* ones, and only an end that finds no begin
//! lessens that. So once the core reports its count, pairing is exact from when the difference reaches 0.
//! A key that is never without an open span would keep it from that, so the core also counts those of its first keys.
//!
//! Where spans nest, an end closes the newest, which is never an unseen one.

use super::observer::{EndedSpan, Observer, Outcome};
use super::opens::Opens;
use super::roles::{Mark, SpanEvents};
use crate::coverage::Effect;
use crate::read::Sample;

/// Spans of one name that may be open at once. Past it, the older half are given up as unfinished.
const MAX_OPEN: u64 = 1 << 16;
/// The keys whose open spans a core counts apart.
const COUNTED_KEYS: usize = 4;
/// One cycle holds few events, whatever a trace with a coarse clock may claim.
const MAX_EARLY: usize = 64;

pub struct Pairing<'r, T> {
    span: &'r SpanEvents,
    index: usize,
    open: Opens<Open<T>>,
    /// The age of the next to begin. Lower ones are left for unseen spans.
    age: u64,
    unseen: Unseen,
    /// The tick of the report that last said how many are unseen.
    counted_at: Option<u64>,
    /// How many of the oldest in `open` stand for unseen spans. While one is open, its age is not known.
    stand_ins: u64,
    /// Since when pairing is exact, if it is.
    exact_since: Option<u64>,
    /// The ticks in which it was, until the timeline takes them. `None` takes all earlier ones back.
    pub exact: Vec<Option<(u64, u64)>>,
    /// Before this tick, events may be missing.
    blind_until: u64,
    /// Before this tick, the events may be switched off.
    doubted_until: u64,
    /// The keys of the ends at `early_tick` that found no begin. Theirs may follow within the cycle.
    early_ends: Vec<u64>,
    early_tick: u64,
    /// The first tick of the window.
    start: u64,
    pub counts: Counts,
}

/// What the observer is not told of.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// Ends that had no begin.
    pub unmatched_ends: u64,
    /// Begins in a gap.
    pub unmeasured: u64,
    /// Whether two of one key were open at once, if that is a sign that they nest.
    pub seem_nested: bool,
}

/// How many spans are open whose begins were not seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unseen {
    Unknown,
    Known(u64),
    /// Another tracer's trace is taken to begin with none, until an end without a begin shows otherwise.
    Presumed,
}

struct Open<T> {
    begin: u64,
    watch: Watch<T>,
}

enum Watch<T> {
    Unselected,
    /// It began before the window, and the observer is told of it only if it reaches into that.
    Early,
    /// It began at some time before `begin`.
    Unseen {
        is_selected: bool,
    },
    Token(T),
}

impl<'r, T> Pairing<'r, T> {
    pub fn new(span: &'r SpanEvents, index: usize, unseen: Unseen, start: u64) -> Self {
        Self {
            span,
            index,
            open: Opens::new(),
            age: MAX_OPEN,
            unseen,
            counted_at: None,
            stand_ins: 0,
            exact_since: Some(0),
            exact: Vec::new(),
            blind_until: 0,
            doubted_until: 0,
            early_ends: Vec::new(),
            early_tick: 0,
            start,
            counts: Counts::default(),
        }
    }

    /// Takes a begin, and says whether the observer knows of it.
    #[inline]
    pub fn begin(&mut self, mark: Mark, sample: Option<Sample>, observer: &mut impl Observer<Token = T>) -> bool {
        let Mark { tick, value: key, selected, .. } = mark;
        if tick < self.blind_until {
            self.counts.unmeasured += u64::from(selected && tick >= self.start);
            return false;
        }
        if !self.early_ends.is_empty() || self.open.len >= MAX_OPEN {
            self.tidy(tick, observer);
        }
        if self.span.may_nest {
            self.counts.seem_nested |= self.open.has(key);
        }
        let watch = match selected {
            false => Watch::Unselected,
            true if tick < self.start => Watch::Early,
            true => Watch::Token(observer.span_began(self.index, tick, sample)),
        };
        match self.early_ends.iter().position(|early| *early == key) {
            None => {
                self.open.add(key, self.age, Open { begin: tick, watch });
                self.age += 1;
            }
            Some(early) => {
                self.early_ends.swap_remove(early);
                let is_exact = matches!(self.unseen, Unseen::Known(0) | Unseen::Presumed);
                let outcome = if is_exact { Outcome::Ended } else { Outcome::AtLeast };
                self.close(key, Open { begin: tick, watch }, tick, outcome, None, observer);
            }
        }
        selected
    }

    /// Takes an end, and says whether it closed a span that the observer knows of.
    #[inline]
    pub fn end(&mut self, mark: Mark, sample: Option<Sample>, observer: &mut impl Observer<Token = T>) -> bool {
        let Mark { tick, value: key, .. } = mark;
        if tick < self.blind_until {
            return false;
        }
        if !self.early_ends.is_empty() {
            self.tidy(tick, observer);
        }
        let Some(open) = self.open.take(key, self.span.is_nested) else {
            if self.span.is_period || self.early_ends.len() >= MAX_EARLY {
                self.counts.unmatched_ends += u64::from(tick >= self.start);
            } else {
                self.early_tick = tick;
                self.early_ends.push(key);
            }
            return false;
        };
        let is_exact = self.exact_since.is_some();
        if self.stand_ins > 0 && matches!(open.watch, Watch::Unseen { .. }) {
            self.stand_ins -= 1;
            self.exact_since = (self.stand_ins == 0).then_some(tick + 1);
        }
        self.close(key, open, tick, if is_exact { Outcome::Ended } else { Outcome::AtLeast }, sample, observer)
    }

    /// Takes the core's count of the spans that were open before `tick`.
    #[cold]
    pub fn report(&mut self, count: u64, tick: u64, observer: &mut impl Observer<Token = T>) {
        self.tidy(tick, observer);
        let is_wanted =
            self.exact_since.is_none() && self.stand_ins == 0 && tick >= self.blind_until.max(self.doubted_until);
        let Some(unseen) = count.checked_sub(self.open.len).filter(|&it| is_wanted && it < MAX_OPEN) else {
            return;
        };
        if (self.span.key.is_some() || self.span.is_nested) && unseen > 0 {
            (self.unseen, self.counted_at) = (Unseen::Known(unseen), Some(tick));
            return;
        }
        self.stand_in(&[unseen], tick);
    }

    /// Takes the rest of that report: a hexadecimal digit for each key from 0, which is its count modulo 16.
    #[cold]
    pub fn report_keys(&mut self, digits: u64, tick: u64) {
        let unseen: [u64; COUNTED_KEYS] =
            std::array::from_fn(|key| (digits >> (4 * key)).wrapping_sub(self.open.count(key)) % 16);
        // They add up only if no digit has wrapped and no other key has an unseen span.
        if self.counted_at == Some(tick) && !self.span.is_nested && self.unseen == Unseen::Known(unseen.iter().sum()) {
            self.stand_in(&unseen, tick);
        }
    }

    /// Opens a span for each that is unseen, given how many of each key are.
    fn stand_in(&mut self, unseen: &[u64], tick: u64) {
        let open = || Open { begin: tick, watch: Watch::Unseen { is_selected: self.span.is_wholly_selected } };
        for (key, count) in (0..).zip(unseen) {
            (0..*count).rev().for_each(|age| self.open.add(key, age, open()));
        }
        let unseen = unseen.iter().sum();
        (self.unseen, self.stand_ins, self.exact_since) = (Unseen::Known(0), unseen, (unseen == 0).then_some(tick));
    }

    /// Gives up all that are open at `tick`.
    pub fn interrupt(&mut self, effect: Effect, tick: u64, until: u64, observer: &mut impl Observer<Token = T>) {
        self.tidy(u64::MAX, observer);
        self.abandon(u64::MAX, tick, if effect == Effect::End { Outcome::Unfinished } else { Outcome::Cut }, observer);
        self.lose_count(tick);
        match effect {
            Effect::Gap => self.blind_until = self.blind_until.max(until),
            Effect::Doubt => self.doubted_until = self.doubted_until.max(until),
            Effect::End => self.blind_until = u64::MAX,
        }
        let from = self.blind_until.max(tick);
        if (self.span.is_nested || self.span.is_period) && from >= self.doubted_until {
            self.exact_since = Some(from);
        }
    }

    fn lose_count(&mut self, tick: u64) {
        self.exact.extend(self.exact_since.take().map(|since| Some((since, tick))));
        (self.unseen, self.stand_ins) = (Unseen::Unknown, 0);
    }

    /// Draws the conclusions from the ends of an earlier cycle that found no begin, and makes room.
    #[cold]
    fn tidy(&mut self, tick: u64, observer: &mut impl Observer<Token = T>) {
        if tick != self.early_tick && !self.early_ends.is_empty() {
            let count = self.early_ends.drain(..).len() as u64;
            self.counts.unmatched_ends += if self.early_tick >= self.start { count } else { 0 };
            match self.unseen {
                Unseen::Known(unseen @ 1..) => {
                    self.unseen = Unseen::Known(unseen.saturating_sub(count));
                    self.exact_since = (count >= unseen).then_some(self.early_tick + 1);
                }
                Unseen::Presumed if !self.span.is_nested => {
                    (self.unseen, self.exact_since) = (Unseen::Unknown, None);
                    self.exact.push(None);
                    observer.spans_doubted(self.index);
                }
                _ => {}
            }
        }
        if self.open.len >= MAX_OPEN && tick < u64::MAX {
            self.abandon(self.age - MAX_OPEN / 2, tick, Outcome::Unfinished, observer);
            if !self.span.is_nested && !self.span.is_period {
                self.lose_count(tick);
            }
        }
    }

    /// Gives up the open spans that are older than `age`.
    fn abandon(&mut self, age: u64, tick: u64, outcome: Outcome, observer: &mut impl Observer<Token = T>) {
        for (key, open) in self.open.take_older(age) {
            // An end that may be switched off says nothing by not coming.
            let end = if open.begin < self.doubted_until { open.begin } else { tick };
            self.close(key, open, end, outcome, None, observer);
        }
    }

    #[inline]
    fn close(
        &self,
        key: u64,
        Open { begin, watch }: Open<T>,
        end: u64,
        outcome: Outcome,
        sample: Option<Sample>,
        observer: &mut impl Observer<Token = T>,
    ) -> bool {
        let token = match watch {
            Watch::Token(token) => token,
            Watch::Early | Watch::Unseen { is_selected: true } if end >= self.start => {
                observer.span_began(self.index, begin, None)
            }
            _ => return false,
        };
        observer.span_ended(EndedSpan { span: self.index, key, token, begin, end: end.max(begin), outcome }, sample);
        true
    }
}
