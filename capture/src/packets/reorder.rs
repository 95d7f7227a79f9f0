//! Restores the order of packets that travelled as datagrams, and drops the repeats.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::format::{Head, crc_of};

/// How long a packet waits for those before it. Short enough that the trace on disk lacks at most a second.
const PATIENCE: Duration = Duration::from_millis(500);
const MOST_HELD_BYTES: usize = 32 << 20;
/// After this long, the same packet again is no repeat: the device was reset and does the same as before.
const MEMORY: Duration = Duration::from_secs(10);
const MOST_REMEMBERED: usize = 1 << 17;
const MOST_GAPS: usize = 1024;
/// A packet this close before a stream's first is late. One further back comes from a reset.
const LATE_AT_START: u64 = 64;

/// Stream, sequence number and CRC: enough to tell a packet from any other.
type Identity = (usize, u64, u32);

/// Packets that were given up on.
struct Gap {
    since: Instant,
    before: Option<Head>,
    after: Head,
}

impl Gap {
    fn contains(&self, head: &Head) -> bool {
        let starts_inside = match &self.before {
            Some(before) => head.comes_after(before),
            None => self.after.sequence.saturating_sub(head.sequence) <= LATE_AT_START,
        };
        head.stream == self.after.stream && starts_inside && self.after.comes_after(head)
    }
}

#[derive(Default)]
pub(crate) struct Reorder {
    /// The last packet released in each stream.
    last: BTreeMap<usize, Head>,
    held: BTreeMap<Identity, (Head, Vec<u8>)>,
    held_bytes: usize,
    /// Held packets by arrival; some may have been released since.
    waiting: VecDeque<(Instant, Identity)>,
    seen: HashSet<Identity>,
    seen_order: VecDeque<(Instant, Identity)>,
    gaps: VecDeque<Gap>,
    ready: VecDeque<(Head, Vec<u8>)>,
    pub repeats: u64,
    /// Packets that came after their place in the trace had been passed.
    pub late: u64,
}

impl Reorder {
    pub fn insert(&mut self, head: Head, packet: &[u8], now: Instant) {
        self.forget(now);
        let identity = (head.stream, head.sequence, crc_of(packet));
        let is_next = self.last.get(&head.stream).map_or(head.sequence == 0, |last| head.follows(last));
        if self.seen.insert(identity) {
            self.seen_order.push_back((now, identity));
        } else if !is_next || self.held.contains_key(&identity) {
            self.repeats += 1;
            return;
        }
        if is_next {
            self.release(head, packet.to_vec());
        } else if self.gaps.iter().any(|gap| gap.contains(&head)) {
            self.late += 1;
        } else if self.held.insert(identity, (head, packet.to_vec())).is_none() {
            self.held_bytes += packet.len();
            self.waiting.push_back((now, identity));
        }
    }

    /// The next packet to record. With `flush`, none waits any longer for those before it.
    pub fn next(&mut self, now: Instant, flush: bool) -> Option<(Head, Vec<u8>)> {
        while self.ready.is_empty() {
            let (arrived, identity) = *self.waiting.front()?;
            match self.held.get(&identity) {
                None => drop(self.waiting.pop_front()),
                Some(_) if !flush && self.held_bytes <= MOST_HELD_BYTES && now < arrived + PATIENCE => return None,
                Some(&(overdue, _)) => self.give_up_before(&overdue, now),
            }
        }
        self.ready.pop_front()
    }

    /// Releases the earliest held packet that comes from the same run of the device as `overdue`.
    fn give_up_before(&mut self, overdue: &Head, now: Instant) {
        let before = self.last.get(&overdue.stream).copied().filter(|last| overdue.comes_after(last));
        let same_run = |head: &Head| {
            head == overdue || overdue.comes_after(head) && before.is_none_or(|last| head.comes_after(&last))
        };
        let mut stream = self.held.range((overdue.stream, 0, 0)..);
        let identity = *stream.find(|(_, (head, _))| same_run(head)).expect("the overdue packet is held").0;
        let (head, packet) = self.take(identity);
        if before.is_none() {
            self.gaps.retain(|gap| gap.after.stream != head.stream);
        }
        self.gaps.push_back(Gap { since: now, before, after: head });
        self.release(head, packet);
    }

    /// Releases a packet and every held one that it was keeping back.
    fn release(&mut self, mut head: Head, packet: Vec<u8>) {
        self.ready.push_back((head, packet));
        loop {
            let next = head.sequence.saturating_add(1);
            let mut candidates = self.held.range((head.stream, next, 0)..=(head.stream, next, u32::MAX));
            let Some((&identity, _)) = candidates.find(|(_, (held, _))| held.follows(&head)) else { break };
            let follower = self.take(identity);
            head = follower.0;
            self.ready.push_back(follower);
        }
        self.last.insert(head.stream, head);
    }

    fn take(&mut self, identity: Identity) -> (Head, Vec<u8>) {
        let held = self.held.remove(&identity).expect("the packet is held");
        self.held_bytes -= held.1.len();
        held
    }

    fn forget(&mut self, now: Instant) {
        while let Some(&(arrived, identity)) = self.seen_order.front()
            && (self.seen_order.len() > MOST_REMEMBERED || now > arrived + MEMORY)
        {
            self.seen.remove(&identity);
            self.seen_order.pop_front();
        }
        while self.gaps.front().is_some_and(|gap| self.gaps.len() > MOST_GAPS || now > gap.since + MEMORY) {
            self.gaps.pop_front();
        }
    }
}
