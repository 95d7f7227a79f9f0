//! Turns a packet's events into tokens, step by step as `docs/compression.md` says.

use std::collections::HashMap;

use bitvec::prelude::*;
use tracefab_schema::Layout;
use tracefab_schema::layout::compression::*;
use tracefab_schema::layout::{CYCLE_PORT, PacketRole, Scalar};

use crate::Fired;

/// How an event differs from what came before it.
#[derive(Clone, Debug, PartialEq)]
struct Step {
    kind: usize,
    gap: u64,
    differences: Vec<u64>,
}

/// What the event before tells of the next.
#[derive(Clone, Copy, Default)]
struct Context {
    kind: usize,
    place: u64,
    tag: u64,
}

struct Entry {
    tag: u64,
    newest: Step,
    older: Option<Step>,
}

/// What has followed a kind.
struct Habit {
    last: Step,
    usual: Step,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Run,
    Second,
    Miss,
    Literal,
    Time,
}

/// Events that were guessed, and have no token yet.
struct Run {
    place: u64,
    length: u64,
}

/// The tokens of one packet.
pub(super) struct Compressor<'a> {
    columns: &'a Columns,
    table_bits: u32,
    time_bits: u32,
    bits: BitVec<u8>,
    time: u64,
    context: Context,
    values: HashMap<usize, Vec<u64>>,
    table: HashMap<u64, Entry>,
    habits: HashMap<usize, Habit>,
    run: Option<Run>,
    run_counts: HashMap<u64, u64>,
    last_count: u64,
    follows_run: bool,
}

impl<'a> Compressor<'a> {
    /// For a packet of `stream` that begins at `begin`; `None` unless the layout is compressed.
    pub fn new(layout: &'a Layout, stream: usize, begin: u64) -> Option<Self> {
        let compression = layout.compression.as_ref()?;
        Some(Self {
            columns: &compression.streams[stream],
            table_bits: compression.table_bits,
            time_bits: layout.packet.field(&PacketRole::End).bits,
            bits: BitVec::new(),
            time: begin,
            context: Context::default(),
            values: HashMap::new(),
            table: HashMap::new(),
            habits: HashMap::new(),
            run: None,
            run_counts: HashMap::new(),
            last_count: 0,
            follows_run: false,
        })
    }

    /// Bits of the tokens so far.
    pub fn bit_count(&self) -> usize {
        self.bits.len()
    }

    /// `pause` is the time since the stream's previous event, whichever packet that was in.
    pub fn push_event(&mut self, event: &Fired, time: u64, pause: u64) {
        if pause >> GAP_BITS != 0 {
            self.end_run();
            self.push_token(Token::Time);
            self.push(time, self.time_bits);
            self.time = time;
        }
        let kind = self.columns.kinds.iter().position(|kind| kind.record == event.record).expect("each has a kind");
        let values: Vec<_> = self.columns.kinds[kind].columns.iter().map(|numbers| column(numbers, event)).collect();
        let before = self.values.insert(kind, values.clone()).unwrap_or_else(|| vec![0; values.len()]);
        let difference = |at: usize| low_bits(values[at].wrapping_sub(before[at]), self.columns.widths[at]);
        let step = Step { kind, gap: time - self.time, differences: (0..values.len()).map(difference).collect() };
        self.send(&step);
        self.learn(step);

        let (key, bits) = (values[0], self.table_bits);
        let mirrored = (kind as u64).reverse_bits() >> (u64::BITS - bits);
        let place = low_bits(key ^ key >> bits ^ key >> (2 * bits) ^ mirrored, bits);
        (self.time, self.context) = (time, Context { kind, place, tag: low_bits(key >> bits, TAG_BITS) });
    }

    /// The packet's content, first bit first.
    pub fn finish(mut self) -> BitVec<u8> {
        self.end_run();
        self.bits
    }

    fn send(&mut self, step: &Step) {
        let (entry, habit) = (self.table.get(&self.context.place), self.habits.get(&self.context.kind));
        let tagged = entry.filter(|entry| entry.tag == self.context.tag);
        let first = tagged.map(|entry| &entry.newest).or(habit.map(|habit| &habit.usual)).cloned();
        let second = entry.and_then(|entry| entry.older.as_ref()).or(habit.map(|habit| &habit.last)).cloned();
        if first.as_ref() == Some(step) {
            let run = self.run.get_or_insert(Run { place: self.context.place, length: 0 });
            run.length += 1;
            if run.length == 1 << RUN_SIZES[3] {
                self.end_run();
            }
            return;
        }
        self.end_run();
        if second.as_ref() == Some(step) {
            self.push_token(Token::Second);
        } else {
            self.spell_out(step, first.as_ref());
        }
    }

    fn spell_out(&mut self, step: &Step, guess: Option<&Step>) {
        let columns = self.columns;
        let kind = &columns.kinds[step.kind];
        // The class and the size of each column that can be sent in less than its own bits.
        let shortened = |at: usize| {
            let (difference, width) = (step.differences[at], columns.widths[at]);
            let [short, medium] = difference_sizes(width);
            let fits =
                |size: u32| size < kind.bits(at) && low_bits(sign_extended(difference, size), width) == difference;
            match () {
                () if kind.bits(at) < LEAST_GUESSED_BITS => None,
                () if guess.is_some_and(|guess| guess.differences[at] == difference) => Some((0, 0)),
                () if fits(short) => Some((1, short)),
                () => fits(medium).then_some((2, medium)),
            }
        };
        let shortened: Vec<_> = (0..columns.widths.len()).map(shortened).collect();
        let token = if shortened.iter().any(Option::is_some) { Token::Miss } else { Token::Literal };
        self.push_token(token);
        self.push_number(step.gap, guess.map(|guess| guess.gap), GAP_SIZES);
        self.push(step.kind as u64, columns.kind_bits());
        for (at, shortened) in shortened.into_iter().enumerate() {
            let (class, size) = shortened.unwrap_or((3, kind.bits(at)));
            if token == Token::Miss && kind.bits(at) >= LEAST_GUESSED_BITS {
                self.push(class, CLASS_BITS);
            }
            self.push(step.differences[at], size);
        }
    }

    fn learn(&mut self, step: Step) {
        let Context { kind, place, tag } = self.context;
        let older =
            self.table.remove(&place).and_then(|old| if old.newest == step { old.older } else { Some(old.newest) });
        self.table.insert(place, Entry { tag, newest: step.clone(), older });
        let usual = self.habits.remove(&kind).filter(|old| old.last != step).map_or(step.clone(), |old| old.usual);
        self.habits.insert(kind, Habit { last: step, usual });
    }

    fn end_run(&mut self) {
        let Some(Run { place, length }) = self.run.take() else { return };
        let count = length - 1;
        let slot = low_bits(place ^ place >> RUN_TABLE_BITS ^ self.last_count, RUN_TABLE_BITS);
        let guess = self.run_counts.insert(slot, count);
        self.push_token(Token::Run);
        self.push_number(count, guess, RUN_SIZES);
        self.last_count = count;
    }

    fn push_token(&mut self, token: Token) {
        use Token::*;
        let ranks = if self.follows_run { [Second, Miss, Literal, Run] } else { [Literal, Run, Second, Miss] };
        match ranks.iter().position(|other| *other == token) {
            Some(ones) => self.push((1 << ones) - 1, ones as u32 + 1),
            None => self.push(u64::MAX, PREFIX_BITS),
        }
        self.follows_run = token == Run;
    }

    fn push_number(&mut self, number: u64, guess: Option<u64>, sizes: [u32; 4]) {
        if guess == Some(number) {
            return self.push(0, 1);
        }
        let class = sizes.iter().position(|size| number >> size == 0).expect("the last size holds any such number");
        self.push(1, 1);
        self.push(class as u64, CLASS_BITS);
        self.push(number, sizes[class]);
    }

    /// Appends the low `bits` of `value`.
    fn push(&mut self, value: u64, bits: u32) {
        self.bits.extend((0..bits).map(|bit| value >> bit & 1 == 1));
    }
}

fn column(numbers: &[Scalar], event: &Fired) -> u64 {
    numbers.iter().rfold(0, |higher, number| {
        let value = match &number.probe {
            probe if probe.port == CYCLE_PORT => low_bits(event.cycle, number.bits),
            probe => {
                event.probes.bits(event.probes.port(&probe.port))[probe.lsb as usize..][..probe.bits as usize].load_le()
            }
        };
        higher.unbounded_shl(number.bits) | value
    })
}

fn low_bits(value: u64, bits: u32) -> u64 {
    value & !u64::MAX.unbounded_shl(bits)
}

fn sign_extended(value: u64, bits: u32) -> u64 {
    ((value << (u64::BITS - bits)) as i64 >> (u64::BITS - bits)) as u64
}
