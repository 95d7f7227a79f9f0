//! How the sequencer's memory describes a stage.

use std::ops::Range;

use tracefab_language::{Stage, Wait};

/// Counts down without a carry chain: a linear feedback shift register that runs from a seed to all ones. It takes
/// three ticks to show that, so smaller numbers are flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Countdown {
    /// The width of the register, which shifts up.
    pub bits: u32,
    /// The bits whose XOR is shifted in.
    pub taps: &'static [u32],
}

impl Countdown {
    /// Counts the cycles of a time limit.
    pub const CYCLES: Self = Self { bits: 28, taps: &[27, 24] };
    /// Counts the occurrences that a stage waits for.
    pub const TIMES: Self = Self { bits: 12, taps: &[11, 5, 3, 0] };
    /// The number whose seed is all ones.
    const LEAST_SEEDED: u64 = 4;

    /// The most that it counts.
    pub const fn most(self) -> u64 {
        (1 << self.bits) - 1
    }

    /// From the lowest bit: the seed, and whether `number` is 3. `None` never runs out.
    fn setting(self, number: Option<u64>) -> u64 {
        let ticks = number.and_then(|number| number.checked_sub(Self::LEAST_SEEDED));
        // It repeats after `most` ticks, so this goes backwards.
        let seed = ticks.map_or(0, |ticks| self.after(self.most(), self.most() - ticks));
        seed | u64::from(number == Some(3)) << self.bits
    }

    fn next(self, state: u64) -> u64 {
        (state << 1 & self.most()) | self.taps.iter().fold(0, |bit, tap| bit ^ (state >> tap & 1))
    }

    /// A tick is linear, so what it does to each bit can be squared.
    fn after(self, mut state: u64, ticks: u64) -> u64 {
        let apply = |map: &[u64], state: u64| (0..).zip(map).fold(0, |sum, (bit, to)| sum ^ (to * (state >> bit & 1)));
        let mut map: Vec<u64> = (0..self.bits).map(|bit| self.next(1 << bit)).collect();
        for bit in 0..self.bits {
            if ticks >> bit & 1 == 1 {
                state = apply(&map, state);
            }
            map = map.iter().map(|to| apply(&map, *to)).collect();
        }
        state
    }
}

/// The bits of a stage's word. The sequencer has no time to look a stage up before its first cycle, so what it needs
/// there comes with the stage before. The first stage has no countdowns, and its word is [`Setting::FirstStage`].
///
/// [`Setting::FirstStage`]: crate::control::Setting::FirstStage
#[derive(Clone, Copy, Debug)]
pub struct StageWord;

impl StageWord {
    /// Passing this stage completes the sequence.
    pub const IS_LAST: u32 = 0;
    /// The next stage fails at a cycle that it finds.
    pub const NEXT_AVOIDS: u32 = 1;
    /// The next stage has one cycle. Without the other two flags it fails at once, which is how the sequencer idles.
    pub const NEXT_IS_DUE: u32 = 2;
    /// The next stage waits for one occurrence.
    pub const NEXT_NEEDS_ONE: u32 = 3;
    /// The next stage has two cycles.
    pub const NEXT_HAS_TWO: u32 = 4;
    /// The next stage waits for two occurrences.
    pub const NEXT_NEEDS_TWO: u32 = 5;
    /// Only in the first stage's word: it looks for the cycles that its column does not give.
    pub const IS_NEGATED: u32 = 6;
    /// The width of the first stage's word.
    pub const FIRST_BITS: u32 = 7;
    /// The setting of [`Countdown::CYCLES`].
    pub const CYCLES: Range<u32> = 6..7 + Countdown::CYCLES.bits;
    /// The setting of [`Countdown::TIMES`].
    pub const TIMES: Range<u32> = Self::CYCLES.end..Self::CYCLES.end + 1 + Countdown::TIMES.bits;
    /// The width of a later stage's word: three of the smallest block RAMs.
    pub const BITS: u32 = Self::TIMES.end;

    /// The word of `stages[index]`, whose numbers the countdowns can hold.
    pub(super) fn of(stages: &[Stage], index: usize) -> u64 {
        let times = |wait| if let Wait::For { times, .. } = wait { Some(u64::from(times)) } else { None };
        let (stage, next) = (stages[index], stages.get(index + 1).map(|next| next.wait));
        let flags = [
            (Self::IS_LAST, next.is_none()),
            (Self::NEXT_AVOIDS, matches!(next, Some(Wait::Without(_)))),
            (Self::NEXT_IS_DUE, next.is_none_or(|next| next.limit() == Some(1))),
            (Self::NEXT_NEEDS_ONE, next.and_then(times) == Some(1)),
            (Self::NEXT_HAS_TWO, next.and_then(Wait::limit) == Some(2)),
            (Self::NEXT_NEEDS_TWO, next.and_then(times) == Some(2)),
            (Self::IS_NEGATED, index == 0 && stage.is_negated),
        ];
        flags.into_iter().map(|(bit, is_set)| u64::from(is_set) << bit).sum::<u64>()
            | Countdown::CYCLES.setting(stage.wait.limit()) << Self::CYCLES.start
            | Countdown::TIMES.setting(times(stage.wait)) << Self::TIMES.start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_reaches_all_ones_after_its_ticks_and_not_before() {
        for (countdown, number) in [(Countdown::TIMES, 4), (Countdown::TIMES, 4_095), (Countdown::CYCLES, 1_000_003)] {
            let mut states =
                std::iter::successors(Some(countdown.setting(Some(number))), |it| Some(countdown.next(*it)));
            assert_eq!(states.position(|state| state == countdown.most()), Some(number as usize - 4));
        }
    }

    #[test]
    fn the_timer_has_the_longest_period() {
        let timer = Countdown::CYCLES;
        assert_eq!(timer.after(1, timer.most()), 1);
        assert!([3, 5, 29, 43, 113, 127].iter().all(|factor| timer.after(1, timer.most() / factor) != 1));
    }
}
