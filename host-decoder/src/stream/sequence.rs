//! What shows only from one packet to the next: losses, wrapped counters and clocks that step back.

use std::collections::VecDeque;

use super::file::RawPacket;
use super::packets::Step;
use crate::metadata::Clock;
use crate::plan::{WIDE_TIMESTAMP, advance_clock};
use crate::{Notice, NoticeKind, PacketInfo, Timestamp, Trace, Window};

/// Bits of a counter that is likelier to have gone back than more than half-way round.
const SELDOM_WRAPS: u8 = 32;

pub(super) fn mask(width: u8) -> u64 {
    u64::MAX.checked_shr(64 - u32::from(width)).unwrap_or(0)
}

/// How far a counter has gone from `old` to `new`, or `None` if it is too wide to have wrapped and went back.
fn distance(old: u64, new: u64, width: u8) -> Option<u64> {
    let distance = new.wrapping_sub(old) & mask(width);
    let went_back = new & mask(width) < old & mask(width);
    (!went_back || u32::from(width) < WIDE_TIMESTAMP || (width < 64 && distance <= mask(width) / 2)).then_some(distance)
}

/// How far a counter that may wrap has gone back from `old` to `new`, if that is the shorter way.
fn retreat(old: u64, new: u64, width: u8) -> Option<u64> {
    Some(old.wrapping_sub(new) & mask(width)).filter(|back| (1..=mask(width) / 2).contains(back))
}

impl PacketInfo {
    /// The time at which this packet began, if it is older than `previous` although a narrow clock could have wrapped.
    /// A dump of a ring of packets has such a step.
    fn begin_before(&self, previous: &PacketInfo) -> Option<u64> {
        let (then, now, widths) = (previous.begin?, self.begin?, self.widths);
        let back = retreat(then, now, widths.begin);
        let is_older = match previous.sequence.zip(self.sequence) {
            Some((old, new)) => {
                self.is_numbered_before(previous) || back.is_some() && retreat(old, new, widths.sequence).is_some()
            }
            None => widths.begin >= SELDOM_WRAPS && back.is_some_and(|back| back <= mask(widths.begin) / 16),
        };
        is_older.then(|| back.and_then(|back| then.checked_sub(back)).unwrap_or(now))
    }

    fn is_numbered_before(&self, previous: &PacketInfo) -> bool {
        let (numbers, width) = (previous.sequence.zip(self.sequence), self.widths.sequence);
        width >= SELDOM_WRAPS && numbers.is_some_and(|(old, new)| retreat(old, new, width).is_some())
    }

    /// The packet's full begin and end times, given an earlier value of the clock.
    pub(super) fn span(&self, clock: u64) -> Option<(u64, Option<u64>)> {
        let low_bits = self.begin?;
        let begin = distance(clock, low_bits, self.widths.begin).map_or(low_bits, |ahead| clock.wrapping_add(ahead));
        // A tracer that crashed leaves an end time of 0.
        let end = self.end.map(|end| advance_clock(begin, end, mask(self.widths.end))).filter(|&end| end >= begin);
        Some((begin, end))
    }
}

pub(crate) struct Sequence<'t> {
    clock: Option<&'t Clock>,
    stream: usize,
    chained: bool,
    /// With full times.
    previous: Option<PacketInfo>,
    /// Notices from between the previous packet and the next.
    pending: Vec<Notice>,
}

impl<'t> Sequence<'t> {
    const MAX_PENDING: usize = 1024;

    pub fn new(trace: &'t Trace, index: usize) -> Self {
        let stream = &trace.streams[index];
        let chained = stream.metadata.plan.streams[stream.class].chained;
        Self { clock: stream.clock(), stream: index, chained, previous: None, pending: Vec::new() }
    }

    /// The latest time that the packets so far are known to reach.
    pub fn reached(&self) -> Option<u64> {
        self.previous.and_then(|previous| previous.end.or(previous.begin))
    }

    /// Keeps a notice until the next packet gives it an end time.
    pub fn hold(&mut self, notice: Notice, window: Window, steps: &mut VecDeque<Step>) {
        self.pending.push(notice);
        if self.pending.len() >= Self::MAX_PENDING {
            self.flush(None, window, steps);
        }
    }

    pub fn flush(&mut self, end: Option<u64>, window: Window, steps: &mut VecDeque<Step>) {
        for notice in std::mem::take(&mut self.pending) {
            self.report(notice, self.reached(), end, window, steps);
        }
    }

    fn report(&self, notice: Notice, begin: Option<u64>, end: Option<u64>, window: Window, steps: &mut VecDeque<Step>) {
        let (begin, end) = (Timestamp::on(self.clock, begin), Timestamp::on(self.clock, end));
        let (early, late) = (begin.map(|time| time.nanoseconds), end.map(|time| time.nanoseconds));
        let is_backwards = early.zip(late).is_some_and(|(early, late)| early > late);
        if is_backwards || self.chained || window.overlaps(early, late) {
            steps.push_back(Step::Notice(Notice { begin, end, stream: Some(self.stream), ..notice }));
        }
    }

    /// Appends the notices that `packet` gives rise to, then the packet if it may have events in `window`.
    /// Returns whether it begins after the window.
    pub fn admit(&mut self, mut packet: RawPacket, window: Window, steps: &mut VecDeque<Step>) -> bool {
        let reached = self.reached();
        let clock = self.previous.and_then(|previous| packet.info.begin_before(&previous)).or(reached);
        if let Some((begin, end)) = packet.info.span(clock.unwrap_or(0)) {
            (packet.info.begin, packet.info.end) = (Some(begin), end);
        }
        let info = packet.info;
        self.flush(info.begin, window, steps);
        let mut report = |kind, begin, end| self.report(packet.notice(kind, 0), begin, end, window, steps);

        // LTTng may begin a packet just before it ends the last one. Where packets only overlap, their events decide.
        let is_before = |now: Option<u64>, earlier: Option<u64>| now.zip(earlier).is_some_and(|(now, then)| now < then);
        if is_before(info.begin, self.previous.and_then(|previous| previous.begin)) || is_before(info.end, reached) {
            report(NoticeKind::ClockSteppedBack, reached, info.begin);
        }
        // After a reset the clock is before the previous packet's start, and the counters have started again.
        let previous =
            self.previous.filter(|previous| info.begin >= previous.begin && !info.is_numbered_before(previous));
        let step =
            |counter: fn(&PacketInfo) -> Option<u64>, width| distance(counter(&previous?)?, counter(&info)?, width);
        if let Some(ahead @ 2..) = step(|info| info.sequence, info.widths.sequence) {
            report(NoticeKind::MissingPackets(ahead - 1), reached, info.begin);
        }
        match (step(|info| info.discarded, info.widths.discarded), info.discarded) {
            (Some(count @ 1..), _) => report(NoticeKind::DiscardedEvents(count), reached, info.end),
            (None, Some(count @ 1..)) if info.sequence.is_none_or(|number| number == 0) => {
                report(NoticeKind::DiscardedEvents(count), info.begin, info.end);
            }
            (None, Some(count @ 1..)) => report(NoticeKind::EarlierDiscards(count), None, info.end),
            _ => {}
        }
        self.previous = Some(info);

        let time = |cycles| Timestamp::on(self.clock.filter(|_| !self.chained), cycles).map(|time| time.nanoseconds);
        if is_before(info.begin, reached) {
            // Babeltrace's order: no event of a packet comes before the end of the last one.
            steps.extend(time(reached).map(Step::Wait));
        }
        if window == Window::default() || window.overlaps(time(info.begin), time(info.end)) {
            steps.push_back(Step::Packet(packet));
            return false;
        }
        !window.overlaps(time(info.begin), None)
    }
}
