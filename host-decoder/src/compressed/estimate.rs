//! What a plain stream would take compressed: the core's guesses, with the tokens counted instead of written.

use super::format::*;
use super::model::{Context, Model, Step};
use super::sized_for;
use crate::Event;
use crate::metadata::StreamClass;

/// The CRC, and half a word of padding.
const TRAILER_BITS: u64 = 64;

/// The core that a [`CompressionEstimate`] stands for.
#[derive(Clone, Copy, Debug)]
pub struct EstimateOptions {
    /// The entries in its table of guesses, from the bits of all columns.
    pub table_entries: fn(u32) -> u32,
    /// A packet closes when its tokens have this many bits.
    pub content_bits: u64,
    /// It closes this long after its first event at the latest.
    pub flush_cycles: u64,
}

/// Counts the bits that a tracefab core with `compress` would send for the events of one stream.
pub struct CompressionEstimate {
    format: Format,
    options: EstimateOptions,
    tokens: Box<dyn Count>,
    /// When the open packet must close, if there is one.
    due: Option<u64>,
    time: u64,
    closed_bits: u64,
}

impl CompressionEstimate {
    /// Fails, with the reason, if no core could compress the events of `stream`.
    pub fn new(stream: &StreamClass, options: EstimateOptions) -> Result<Self, String> {
        let format = Format::new(stream, options.table_entries)?;
        let tokens: Box<dyn Count> = sized_for!(Counter, &format);
        Ok(Self { format, options, tokens, due: None, time: 0, closed_bits: 0 })
    }

    /// Takes the stream's next event.
    pub fn add(&mut self, event: Event) {
        let (time, options) = (event.cycles(), self.options);
        if self.due.is_some_and(|due| time > due) || self.tokens.bits() >= options.content_bits {
            self.close();
        }
        if self.due.is_none() {
            self.due = Some(time.saturating_add(options.flush_cycles));
            self.closed_bits += event.packet().info().header_bits + TRAILER_BITS;
            self.tokens.start_packet();
        }
        let gap = time.wrapping_sub(std::mem::replace(&mut self.time, time));
        self.tokens.add(&self.format, event, gap);
    }

    /// The bits of all packets.
    pub fn finish(mut self) -> u64 {
        self.close();
        self.closed_bits
    }

    fn close(&mut self) {
        if self.due.take().is_some() {
            self.tokens.end_run();
            self.closed_bits += self.tokens.bits();
        }
    }
}

impl std::fmt::Debug for CompressionEstimate {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("CompressionEstimate").field("options", &self.options).finish_non_exhaustive()
    }
}

/// A [`Counter`] for any number of columns.
trait Count: Send {
    fn start_packet(&mut self);
    fn add(&mut self, format: &Format, event: Event, gap: u64);
    fn end_run(&mut self);
    /// Of the open packet's tokens.
    fn bits(&self) -> u64;
}

struct Counter<const N: usize> {
    model: Model<N>,
    context: Context,
    /// Where the current run started, and its length less one.
    run: Option<(Context, u64)>,
    follows_run: bool,
    bits: u64,
}

impl<const N: usize> Counter<N> {
    fn new(format: &Format) -> Self {
        Self { model: Model::new(format), context: Context::default(), run: None, follows_run: false, bits: 0 }
    }

    fn count(&mut self, token: Token, bits: u32) {
        let ranks = Token::ranks(self.follows_run);
        let ones = ranks.iter().take_while(|other| **other != token).count();
        self.bits += (ones + 1).min(ranks.len() - 1) as u64 + u64::from(bits);
        self.follows_run = token == Token::Run;
    }

    fn count_spelt_out(&mut self, format: &Format, step: Step<N>, guess: Option<Step<N>>) {
        let (mut whole_bits, mut short_bits, mut classes) = (0, 0, 0);
        for (column, &whole) in format.kinds[step.kind()].bits.iter().enumerate() {
            let difference = step.differences[column];
            let holds_it = |size: &u32| match size {
                0 => guess.is_some_and(|guess| guess.differences[column] == difference),
                _ => sign_extended(difference, *size) & mask(format.widths[column]) == difference,
            };
            let has_class = whole >= LEAST_GUESSED_BITS;
            let size = format.difference_sizes(column).into_iter().filter(|_| has_class).find(holds_it);
            whole_bits += whole;
            short_bits += size.map_or(whole, |size| size.min(whole));
            classes += u32::from(has_class);
        }
        let head = number_bits(step.gap(), guess.map(|guess| guess.gap()), GAP_SIZES) + format.kind_bits();
        if short_bits < whole_bits {
            self.count(Token::Miss, head + short_bits + classes * CLASS_BITS);
        } else {
            self.count(Token::Literal, head + whole_bits);
        }
    }
}

impl<const N: usize> Count for Counter<N> {
    fn start_packet(&mut self) {
        (self.context, self.follows_run, self.bits) = (self.model.start_packet(), false, 0);
    }

    fn add(&mut self, format: &Format, event: Event, mut gap: u64) {
        if gap >> GAP_BITS != 0 {
            self.end_run();
            self.count(Token::Time, event.packet().info().widths.end.into());
            gap = 0;
        }
        let (kind, mut values) = (event.class().event, [0; N]);
        for (number, word) in format.kinds[kind].numbers.iter().zip(event.words()) {
            values[number.column] |= (word & number.mask) << number.shift;
        }
        let (step, guess) = (self.model.step_to(kind, gap, values), self.model.first_guess(self.context));
        if guess == Some(step) {
            let (start, count) = self.run.map_or((self.context, 0), |(start, count)| (start, count + 1));
            self.run = Some((start, count));
            if count == mask(RUN_SIZES[3]) {
                self.end_run();
            }
        } else {
            self.end_run();
            if self.model.second_guess(self.context) == Some(step) {
                self.count(Token::Second, 0);
            } else {
                self.count_spelt_out(format, step, guess);
            }
        }
        self.model.take(&mut self.context, step);
    }

    fn end_run(&mut self) {
        if let Some((start, count)) = self.run.take() {
            self.count(Token::Run, number_bits(count, self.model.run_guess(start), RUN_SIZES));
            self.model.take_run(start, count);
        }
    }

    fn bits(&self) -> u64 {
        self.bits
    }
}

fn number_bits(number: u64, guess: Option<u64>, sizes: [u32; 4]) -> u32 {
    let size = sizes.into_iter().find(|size| number >> size == 0).filter(|_| guess != Some(number));
    1 + size.map_or(0, |size| CLASS_BITS + size)
}
