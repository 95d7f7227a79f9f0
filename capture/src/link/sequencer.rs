//! Puts an Ethernet core's datagrams in order, drops repeats, and counts those that never come.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::Arrival;

/// How long datagrams wait for one before them.
const PATIENCE: Duration = Duration::from_millis(50);
/// A datagram up to this far behind is a repeat. Any other is ahead, however many were lost.
const REPEAT_WINDOW: u16 = 1024;

#[derive(Default)]
pub(super) struct Sequencer {
    /// The number of the next datagram, which does not wrap; `None` until the core has said.
    expected: Option<u64>,
    early: BTreeMap<u64, (Instant, Vec<u8>)>,
    arrivals: VecDeque<Arrival>,
}

impl Sequencer {
    /// A new session begins with this datagram. Unless the core was reset, those before it were sent in the last one.
    pub fn resume_at(&mut self, sequence: u16) {
        while self.give_up_on_gap() {}
        let lost = self.expected.filter(|_| sequence != 0).map_or(0, |expected| sequence.wrapping_sub(expected as u16));
        self.arrivals.extend((lost > 0).then_some(Arrival::Lost { datagrams: lost.into() }));
        self.expected = Some(sequence.into());
    }

    pub fn insert(&mut self, sequence: u16, body: &[u8]) {
        let Some(expected) = self.expected else { return };
        match sequence.wrapping_sub(expected as u16) {
            0 => self.release(expected, body),
            ahead if ahead.wrapping_neg() <= REPEAT_WINDOW => {}
            ahead => drop(self.early.insert(expected + u64::from(ahead), (Instant::now(), body.to_vec()))),
        }
        if self.early.len() > REPEAT_WINDOW.into() {
            self.give_up_on_gap();
        }
    }

    pub fn has_arrival(&self) -> bool {
        !self.arrivals.is_empty()
    }

    pub fn next(&mut self) -> Option<Arrival> {
        while self.early.first_key_value().is_some_and(|(_, (arrived, _))| arrived.elapsed() > PATIENCE) {
            self.give_up_on_gap();
        }
        self.arrivals.pop_front()
    }

    /// Returns whether there was a gap.
    fn give_up_on_gap(&mut self) -> bool {
        let Some(((number, (_, body)), expected)) = self.early.pop_first().zip(self.expected) else { return false };
        self.arrivals.push_back(Arrival::Lost { datagrams: number - expected });
        self.release(number, &body);
        true
    }

    /// Passes on a datagram, and those that were waiting for it.
    fn release(&mut self, mut number: u64, body: &[u8]) {
        self.append(body);
        while let Some((_, body)) = self.early.remove(&(number + 1)) {
            self.append(&body);
            number += 1;
        }
        self.expected = Some(number + 1);
    }

    fn append(&mut self, body: &[u8]) {
        match self.arrivals.back_mut() {
            Some(Arrival::Bytes { bytes, .. }) => bytes.extend_from_slice(body),
            _ => self.arrivals.push_back(Arrival::Bytes { bytes: body.to_vec(), room: 0 }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_is_restored_across_the_wrap_and_every_gap_is_counted() {
        let mut sequencer = Sequencer::default();
        sequencer.resume_at(65_534);
        for sequence in [65_535, 0, 65_534, 65_535, 1, 40_000, 40_001, 3] {
            sequencer.insert(sequence, &[sequence as u8]);
        }
        sequencer.resume_at(40_007);
        // After a reset the count starts over, which is no loss.
        sequencer.resume_at(0);
        sequencer.insert(0, &[9]);
        let bytes = |bytes: &[u8]| Arrival::Bytes { bytes: bytes.to_vec(), room: 0 };
        let lost = |datagrams| Arrival::Lost { datagrams };
        let expected =
            [bytes(&[254, 255, 0, 1]), lost(1), bytes(&[3]), lost(39_996), bytes(&[64, 65]), lost(5), bytes(&[9])];
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| sequencer.next())), expected);
    }
}
