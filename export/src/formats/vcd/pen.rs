//! Draws events on the signals of their scopes, as time goes on.

use tracefab_decoder::Event;

use super::syntax::{Axis, Code, Signal, put_bit};
use crate::catalog::Kind;

/// An event, or a state in one row of runs.
#[derive(Default)]
pub struct Scope<'c> {
    /// Empty if the event is not shown.
    pub strobe: Code,
    pub signals: Vec<Signal<'c>>,
}

#[derive(Clone)]
pub struct Pen<'c> {
    pub scopes: &'c [Scope<'c>],
    pub text: Vec<u8>,
    pub axis: Axis<'c>,
    pub now: u64,
    /// For each scope, whether its fields are not X.
    pub known: Vec<bool>,
    pub high: Vec<Strobe>,
    /// The signal of a loss, and the tick at which it falls if it is high.
    loss: &'c [u8],
    pub loss_until: Option<u64>,
}

/// A strobe that is high.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Strobe {
    scope: usize,
    pub falls: u64,
    /// Whether the scope's fields become unknown then.
    is_fading: bool,
}

impl Scope<'_> {
    #[inline]
    pub fn put_values(&self, kind: &Kind, event: Event, text: &mut Vec<u8>) {
        self.signals.iter().for_each(|signal| signal.put(kind.cell(signal.field, event), text));
    }

    pub fn put_unknown(&self, text: &mut Vec<u8>) {
        self.signals.iter().for_each(|signal| signal.put_unknown(text));
    }
}

impl<'c> Pen<'c> {
    pub fn new(scopes: &'c [Scope<'c>], axis: Axis<'c>, loss: &'c [u8], now: u64) -> Self {
        let known = vec![false; scopes.len()];
        Self { scopes, text: Vec::new(), axis, now, known, high: Vec::new(), loss, loss_until: None }
    }

    /// Moves on to `tick`, lowering the signals whose time is up before it. Time cannot step back in a VCD.
    #[inline]
    pub fn move_to(&mut self, tick: u64) {
        while self.now < tick {
            self.lower_signals();
            self.now = self.high.iter().map(|strobe| strobe.falls).chain(self.loss_until).fold(tick, u64::min);
        }
    }

    /// Makes the present the time of the changes that follow.
    #[inline]
    pub fn stamp(&mut self) {
        self.axis.stamp(self.now, &mut self.text);
    }

    /// Ends the changes of the present tick. A strobe stays high if its event fired again.
    #[inline]
    pub fn lower_signals(&mut self) {
        let Self { scopes, axis, text, now, .. } = self;
        self.high.retain(|&Strobe { scope, falls, is_fading }| {
            if falls <= *now {
                axis.stamp(*now, text);
                put_bit(b'0', &scopes[scope].strobe, text);
                if is_fading {
                    scopes[scope].put_unknown(text);
                }
            }
            falls > *now
        });
        if self.loss_until.take_if(|until| until <= now).is_some() {
            axis.stamp(*now, text);
            put_bit(b'0', self.loss, text);
        }
    }

    /// Draws an event's values now, and its strobe for `cycle` ticks unless it is only a report.
    #[inline]
    pub fn draw(&mut self, scope: usize, kind: &Kind, event: Event, cycle: Option<u64>) {
        self.stamp();
        self.known[scope] = true;
        let falls = cycle.map(|cycle| self.now.saturating_add(cycle));
        match (self.high.iter_mut().find(|strobe| strobe.scope == scope), falls) {
            (Some(strobe), _) => *strobe = Strobe { scope, falls: falls.unwrap_or(strobe.falls), is_fading: false },
            (None, Some(falls)) => {
                self.high.push(Strobe { scope, falls, is_fading: false });
                put_bit(b'1', &self.scopes[scope].strobe, &mut self.text);
            }
            (None, None) => {}
        }
        self.scopes[scope].put_values(kind, event, &mut self.text);
    }

    pub fn make_unknown(&mut self, scope: usize) {
        if std::mem::take(&mut self.known[scope]) {
            match self.high.iter_mut().find(|strobe| strobe.scope == scope) {
                // The values of an event must be there to read for its own cycle.
                Some(strobe) => strobe.is_fading = true,
                None => {
                    self.stamp();
                    self.scopes[scope].put_unknown(&mut self.text);
                }
            }
        }
    }

    /// Raises the signal of a loss from now until `end`.
    pub fn raise_loss(&mut self, end: u64) {
        self.stamp();
        if self.loss_until.is_none() {
            put_bit(b'1', self.loss, &mut self.text);
        }
        self.loss_until = self.loss_until.max(Some(end.max(self.now.saturating_add(1))));
    }
}
