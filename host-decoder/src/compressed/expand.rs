//! A packet's tokens to the times, kinds and columns of its events, a block at a time.

use super::format::{CLASS_BITS, Format, GAP_SIZES, LEAST_GUESSED_BITS, RUN_SIZES, Token, mask, sign_extended};
use super::model::{Context, Model, Step};
use crate::{Fault, PacketInfo};

/// Enough events to make the work for each block vanish, and few enough to stay in the nearest cache.
const BLOCK_EVENTS: usize = 256;

/// Events that have been expanded.
pub struct Block {
    pub count: usize,
    pub times: [u64; BLOCK_EVENTS],
    pub kinds: [u32; BLOCK_EVENTS],
    /// `stride` columns for each event.
    pub values: Vec<u64>,
    pub stride: usize,
}

/// The bits of a packet's content, from the lowest of each byte.
pub struct Bits<'a> {
    pub data: &'a [u8],
    pub position: u64,
    pub end: u64,
}

impl Bits<'_> {
    /// What comes next, whether it is content or not.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let rest = &self.data[(self.position / 8) as usize..];
        let bytes =
            rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
        (u128::from_le_bytes(bytes) >> (self.position % 8)) as u64
    }

    #[inline(always)]
    fn skip(&mut self, bits: u32) -> Result<(), Fault> {
        if self.position + u64::from(bits) > self.end {
            return Err(Fault::PastContent);
        }
        self.position += u64::from(bits);
        Ok(())
    }

    #[inline(always)]
    fn take(&mut self, bits: u32) -> Result<u64, Fault> {
        let value = self.peek() & mask(bits);
        self.skip(bits).map(|()| value)
    }

    #[inline(always)]
    fn token(&mut self, follows_run: bool) -> Result<Token, Fault> {
        let ranks = Token::ranks(follows_run);
        let last = ranks.len() as u32 - 1;
        let ones = self.peek().trailing_ones().min(last);
        self.skip((ones + 1).min(last)).map(|()| ranks[ones as usize])
    }

    /// A gap, or the count of a run.
    #[inline(always)]
    fn number(&mut self, guess: Option<u64>, sizes: &[u32; 4]) -> Result<u64, Fault> {
        let next = self.peek();
        if next & 1 == 0 {
            return self.skip(1).and(guess.ok_or(Fault::NoGuess));
        }
        let size = sizes[(next >> 1 & mask(CLASS_BITS)) as usize];
        self.skip(1 + CLASS_BITS + size).map(|()| next >> (1 + CLASS_BITS) & mask(size))
    }
}

/// An [`Expander`] for any number of columns.
pub trait Expand: Send {
    /// An empty block for [`Expand::fill`].
    fn block(&self) -> Block;

    fn start_packet(&mut self, info: &PacketInfo);

    /// Replaces the events in `block` with the next; there are none at the end. Those before a fault are kept.
    fn fill(&mut self, bits: &mut Bits, block: &mut Block) -> Result<(), Fault>;
}

pub struct Expander<'f, const N: usize> {
    format: &'f Format,
    model: Model<N>,
    context: Context,
    time: u64,
    end_time: u64,
    time_bits: u32,
    /// Events that the packet may still claim.
    allowed: u64,
    /// Events of the current run that are still to come.
    run: usize,
    follows_run: bool,
}

impl<'f, const N: usize> Expander<'f, N> {
    pub fn new(format: &'f Format) -> Self {
        let (model, context) = (Model::new(format), Context::default());
        Self { format, model, context, time: 0, end_time: 0, time_bits: 0, allowed: 0, run: 0, follows_run: false }
    }

    /// Nearly all the time goes here. It is a function of its own so that its state fits in registers.
    #[inline(never)]
    fn continue_run(&mut self, block: &mut Block) -> Result<(), Fault> {
        let events = block.count..BLOCK_EVENTS.min(block.count + self.run);
        let (mut context, mut time) = (self.context, self.time);
        let rows = block.values.as_chunks_mut::<N>().0[events.clone()].iter_mut();
        for ((row, when), kind) in rows.zip(&mut block.times[events.clone()]).zip(&mut block.kinds[events.clone()]) {
            let step = self.model.first_guess(context).ok_or(Fault::NoGuess)?;
            time = time.wrapping_add(step.gap());
            (*row, *when, *kind) = (self.model.take(&mut context, step), time, step.kind() as u32);
        }
        self.reach(time)?;
        (self.context, self.run, block.count) = (context, self.run - events.len(), events.end);
        Ok(())
    }

    fn reach(&mut self, time: u64) -> Result<(), Fault> {
        if !(self.time..=self.end_time).contains(&time) {
            return Err(Fault::OutsidePacket);
        }
        self.time = time;
        Ok(())
    }

    fn claim(&mut self, events: u64) -> Result<(), Fault> {
        self.allowed = self.allowed.checked_sub(events).ok_or(Fault::TooManyEvents)?;
        Ok(())
    }

    #[inline(always)]
    fn token(&mut self, bits: &mut Bits, block: &mut Block) -> Result<(), Fault> {
        let token = bits.token(self.follows_run)?;
        self.follows_run = token == Token::Run;
        let step = match token {
            Token::Run => {
                let count = bits.number(self.model.run_guess(self.context), &RUN_SIZES)?;
                self.model.take_run(self.context, count);
                self.run = count as usize + 1;
                return self.claim(count + 1);
            }
            Token::Time => return self.reach(bits.take(self.time_bits)?),
            Token::Second => self.model.second_guess(self.context).ok_or(Fault::NoGuess)?,
            Token::Miss | Token::Literal => self.spelt_out(bits, token == Token::Miss)?,
        };
        self.claim(1)?;
        self.reach(self.time.wrapping_add(step.gap()))?;
        block.values.as_chunks_mut::<N>().0[block.count] = self.model.take(&mut self.context, step);
        (block.times[block.count], block.kinds[block.count]) = (self.time, step.kind() as u32);
        block.count += 1;
        Ok(())
    }

    fn spelt_out(&mut self, bits: &mut Bits, has_classes: bool) -> Result<Step<N>, Fault> {
        let guess = self.model.first_guess(self.context);
        let gap = bits.number(guess.map(|guess| guess.gap()), &GAP_SIZES)?;
        let kind = bits.take(self.format.kind_bits())?;
        let shape = self.format.kinds.get(kind as usize).ok_or(Fault::UnknownEvent(kind))?;
        let mut values = self.model.values(kind as usize);
        for (column, (value, &whole)) in values.iter_mut().zip(&shape.bits).enumerate() {
            let class = if has_classes && whole >= LEAST_GUESSED_BITS { Some(bits.take(CLASS_BITS)?) } else { None };
            let difference =
                match class.and_then(|class| self.format.difference_sizes(column).get(class as usize).copied()) {
                    Some(0) => guess.ok_or(Fault::NoGuess)?.differences[column],
                    Some(size) => sign_extended(bits.take(size)?, size),
                    None => bits.take(whole)?,
                };
            *value = value.wrapping_add(difference);
        }
        Ok(self.model.step_to(kind as usize, gap, values))
    }
}

impl<const N: usize> Expand for Expander<'_, N> {
    fn block(&self) -> Block {
        let (times, kinds) = ([0; BLOCK_EVENTS], [0; BLOCK_EVENTS]);
        Block { count: 0, times, kinds, values: vec![0; N * BLOCK_EVENTS], stride: N }
    }

    fn start_packet(&mut self, info: &PacketInfo) {
        (self.time, self.end_time) = (info.begin.unwrap_or(0), info.end.unwrap_or(0));
        (self.time_bits, self.run, self.follows_run) = (u32::from(info.widths.end).min(u64::BITS), 0, false);
        // A kind fires at most once in a cycle of its own clock. Only stream 0 has the clock that times count.
        let cycles = if info.stream_class == 0 { self.end_time.saturating_sub(self.time) } else { u64::MAX };
        self.allowed = cycles.saturating_add(1).saturating_mul(self.format.kinds.len() as u64);
        if self.allowed > 0 {
            self.context = self.model.start_packet();
        }
    }

    fn fill(&mut self, bits: &mut Bits, block: &mut Block) -> Result<(), Fault> {
        block.count = 0;
        while block.count < BLOCK_EVENTS {
            match self.run {
                0 if bits.position >= bits.end => break,
                0 if self.allowed == 0 => return Err(Fault::TooManyEvents),
                0 => self.token(bits, block)?,
                _ => self.continue_run(block)?,
            }
        }
        Ok(())
    }
}
