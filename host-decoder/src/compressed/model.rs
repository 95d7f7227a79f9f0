//! The guesses that a core makes, from the events of one packet so far.

use std::hint::select_unpredictable;

use super::format::{Format, GAP_BITS, mask};

const TAG_BITS: u32 = 8;
const RUN_TABLE_BITS: u32 = 8;

/// How an event differs from what came before it, in `N` columns or fewer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Step<const N: usize> {
    /// The kind, above the gap.
    head: u64,
    pub differences: [u64; N],
}

impl<const N: usize> Step<N> {
    /// Stands for no guess. It equals no event's step, and is cheaper to compare than an `Option`.
    const NONE: Self = Self { head: u64::MAX, differences: [0; N] };

    pub fn new(kind: usize, gap: u64, differences: [u64; N]) -> Self {
        Self { head: (kind as u64) << GAP_BITS | gap, differences }
    }

    #[inline(always)]
    pub fn kind(&self) -> usize {
        (self.head >> GAP_BITS) as usize
    }

    #[inline(always)]
    pub fn gap(&self) -> u64 {
        self.head & mask(GAP_BITS)
    }

    #[inline(always)]
    fn some(self) -> Option<Self> {
        (self.head != Self::NONE.head).then_some(self)
    }
}

/// What the event before tells of the next. The caller keeps it, so that it stays in registers.
#[derive(Clone, Copy, Default)]
pub struct Context {
    kind: usize,
    place: usize,
    /// The packet's number above the tag.
    mark: u64,
}

#[derive(Clone, Copy)]
struct Entry<const N: usize> {
    /// As [`Context::mark`]. An entry of an earlier packet is empty, so nothing has to be cleared.
    mark: u64,
    newest: Step<N>,
    older: Step<N>,
}

struct KindState<const N: usize> {
    /// The packet that the rest is about.
    packet: u64,
    values: [u64; N],
    /// What followed this kind last time, and what last followed it twice in a row.
    last: Step<N>,
    usual: Step<N>,
    masks: [u64; N],
    /// Its share of the place in the table.
    mirrored: u64,
}

pub struct Model<const N: usize> {
    packet: u64,
    table_bits: u32,
    table: Vec<Entry<N>>,
    kinds: Vec<KindState<N>>,
    width_masks: [u64; N],
    /// Each with the packet that it is about.
    run_counts: Vec<(u64, u64)>,
    last_count: u64,
}

impl<const N: usize> Model<N> {
    pub fn new(format: &Format) -> Self {
        let masks = |bits: &[u32]| std::array::from_fn(|column| bits.get(column).map_or(0, |bits| mask(*bits)));
        let kinds = format.kinds.iter().zip(0u64..).map(|(shape, kind)| KindState {
            packet: 0,
            values: [0; N],
            last: Step::NONE,
            usual: Step::NONE,
            masks: masks(&shape.bits),
            mirrored: kind.reverse_bits() >> (u64::BITS - format.table_bits),
        });
        Self {
            packet: 0,
            table_bits: format.table_bits,
            table: vec![Entry { mark: 0, newest: Step::NONE, older: Step::NONE }; 1 << format.table_bits],
            kinds: kinds.collect(),
            width_masks: masks(&format.widths),
            run_counts: vec![(0, 0); 1 << RUN_TABLE_BITS],
            last_count: 0,
        }
    }

    /// Forgets everything. There must be a kind.
    pub fn start_packet(&mut self) -> Context {
        (self.packet, self.last_count) = (self.packet + 1, 0);
        self.state(0);
        Context { kind: 0, place: 0, mark: self.packet << TAG_BITS }
    }

    /// Every step is made by [`Model::step_to`] before it is guessed, so only that needs to look for a new packet.
    fn state(&mut self, kind: usize) -> &KindState<N> {
        let state = &mut self.kinds[kind];
        if state.packet != self.packet {
            (state.packet, state.values, state.last, state.usual) = (self.packet, [0; N], Step::NONE, Step::NONE);
        }
        state
    }

    /// The columns of the last event of `kind`.
    pub fn values(&mut self, kind: usize) -> [u64; N] {
        self.state(kind).values
    }

    /// The step to an event whose columns have the low bits of `values`.
    pub fn step_to(&mut self, kind: usize, gap: u64, values: [u64; N]) -> Step<N> {
        let (widths, state) = (self.width_masks, self.state(kind));
        let difference = |at: usize| (values[at] & state.masks[at]).wrapping_sub(state.values[at]) & widths[at];
        Step::new(kind, gap, std::array::from_fn(difference))
    }

    #[inline(always)]
    pub fn first_guess(&self, context: Context) -> Option<Step<N>> {
        let entry = &self.table[context.place];
        if entry.mark == context.mark { Some(entry.newest) } else { self.kinds[context.kind].usual.some() }
    }

    pub fn second_guess(&self, context: Context) -> Option<Step<N>> {
        let entry = Some(&self.table[context.place]).filter(|entry| entry.mark >> TAG_BITS == self.packet);
        entry.and_then(|entry| entry.older.some()).or(self.kinds[context.kind].last.some())
    }

    /// Takes `step`, and returns its event's columns.
    #[inline(always)]
    pub fn take(&mut self, context: &mut Context, step: Step<N>) -> [u64; N] {
        let entry = &mut self.table[context.place];
        if entry.mark != context.mark || entry.newest != step {
            if entry.mark >> TAG_BITS != self.packet {
                entry.older = Step::NONE;
            } else if entry.newest != step {
                entry.older = entry.newest;
            }
            (entry.mark, entry.newest) = (context.mark, step);
        }
        let before = &mut self.kinds[context.kind];
        let differs = (0..N).fold(before.last.head ^ step.head, |differs, at| {
            differs | (before.last.differences[at] ^ step.differences[at])
        });
        let is_usual = (differs == 0) | (before.last.head == Step::<N>::NONE.head);
        (before.usual, before.last) = (select_unpredictable(is_usual, step, before.usual), step);

        let (state, bits) = (&mut self.kinds[step.kind()], self.table_bits);
        let values = std::array::from_fn(|at| state.values[at].wrapping_add(step.differences[at]) & state.masks[at]);
        state.values = values;
        let key = values[0];
        *context = Context {
            kind: step.kind(),
            place: (key ^ key >> bits ^ key >> (2 * bits) ^ state.mirrored) as usize & (self.table.len() - 1),
            mark: self.packet << TAG_BITS | key >> bits & mask(TAG_BITS),
        };
        values
    }

    /// The guess at the length, less one, of a run that starts in `context`.
    pub fn run_guess(&self, context: Context) -> Option<u64> {
        let (packet, count) = self.run_counts[self.run_slot(context)];
        (packet == self.packet).then_some(count)
    }

    /// Takes the length, less one, of a run that starts in `context`.
    pub fn take_run(&mut self, context: Context, count: u64) {
        let slot = self.run_slot(context);
        (self.run_counts[slot], self.last_count) = ((self.packet, count), count);
    }

    fn run_slot(&self, Context { place, .. }: Context) -> usize {
        (place ^ place >> RUN_TABLE_BITS ^ self.last_count as usize) % (1 << RUN_TABLE_BITS)
    }
}
