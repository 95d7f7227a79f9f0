//! Quotes the spans that offend. Few do, so a begin is put into words only if it offends or outlives its batch.

use std::collections::HashMap;

use tracefab_decoder::Batch;

use crate::Duration;
use crate::read::Sample;
use crate::text::TextFormat;
use crate::timeline::{EndedSpan, Outcome};

/// The number of the event that began a span, if it may have to be quoted.
pub type Token = Option<u64>;

#[derive(Default)]
pub struct Quotes {
    /// The number of the current batch's first event.
    first: u64,
    /// For each of its events, how many open spans it began.
    open: Vec<u32>,
    /// The same for earlier events, with their text.
    earlier: HashMap<u64, (u32, String)>,
    /// The offences of the current batch.
    pending: Vec<Offence>,
}

struct Offence {
    rule: usize,
    took: String,
    begin: Begin,
    end: String,
}

enum Begin {
    Text(String),
    InBatch(usize),
}

impl Quotes {
    pub fn begin_batch(&mut self, first: u64, batch: &Batch) {
        self.first = first;
        self.open.resize(batch.events().len(), 0);
    }

    #[inline]
    pub fn began(&mut self, sample: Sample) -> Token {
        self.open[(sample.number - self.first) as usize] += 1;
        Some(sample.number)
    }

    /// Notes that a span breaks a rule, before it has [ended](Self::ended).
    #[cold]
    pub fn offends(&mut self, rule: usize, ended: &EndedSpan<Token>, took: Duration, end: Option<String>) {
        let begin = match ended.token.map(|number| (number, self.earlier.get(&number))) {
            None => Begin::Text("(began before the time that is checked)".into()),
            Some((_, Some((_, text)))) => Begin::Text(text.clone()),
            Some((number, None)) => Begin::InBatch((number - self.first) as usize),
        };
        let took = format!("{}{took:#}", if ended.outcome == Outcome::AtLeast { "at least " } else { "" });
        let end = match ended.outcome {
            Outcome::Ended | Outcome::AtLeast => end.unwrap_or_default(),
            Outcome::Cut => "(still open at a loss)".into(),
            Outcome::Unfinished => "(never ended)".into(),
        };
        self.pending.push(Offence { rule, took, begin, end });
    }

    #[inline]
    pub fn ended(&mut self, token: Token) {
        let Some(number) = token else { return };
        if number >= self.first {
            self.open[(number - self.first) as usize] -= 1;
        } else if self.earlier.get_mut(&number).is_some_and(|(open, _)| std::mem::replace(open, *open - 1) == 1) {
            self.earlier.remove(&number);
        }
    }

    /// Gives each offence of the batch with its rule. There is no batch for the spans that end with the trace.
    pub fn end_batch(&mut self, batch: Option<&Batch>, text: &TextFormat, mut quote: impl FnMut(usize, String)) {
        let text_of = |position| batch.map(|batch| text.event(batch.event(position))).unwrap_or_default();
        for Offence { rule, took, begin, end } in self.pending.drain(..) {
            let begin = match begin {
                Begin::Text(text) => text,
                Begin::InBatch(position) => text_of(position),
            };
            quote(rule, format!("{took}\n  {begin}\n  {end}"));
        }
        let open = self.open.drain(..).enumerate().filter(|(_, open)| *open > 0);
        self.earlier.extend(open.map(|(position, open)| (self.first + position as u64, (open, text_of(position)))));
        self.first = u64::MAX;
    }
}
