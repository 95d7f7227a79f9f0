//! Compares a core's packets with the reference encoder's. The core chooses where packets end, what to discard, where a
//! window begins and when to add an event of its own; every other bit follows from the events that fired.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fmt;

use bitvec::prelude::*;
use tracefab_schema::Layout;
use tracefab_schema::model::Firing;

use super::PacketInfo;
use super::encoder::{Packet, swap_bit_order};
use super::own_events::Cursor;
use super::witness::{Seen, Witness};
use crate::{Fired, Probes};

/// Main cycles by which a further domain's timestamp may be off.
const CROSSING_TOLERANCE: u64 = 2;

/// What became of an event. One that a recorder overwrote, or that fell between its windows, has none.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// As it fired.
    pub event: Fired,
    /// `None` if it was discarded.
    pub timestamp: Option<u64>,
}

/// A packet that is not what the layout and the events call for.
#[derive(thiserror::Error)]
#[error("{cause}\nin {packet:?}")]
pub struct Mismatch {
    /// The packet in which it was found.
    pub packet: PacketInfo,
    /// What differs.
    pub cause: String,
}

impl fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Accounts for every event of one run, from reset, holding only those still in the core.
pub struct Audit<'a> {
    layout: &'a Layout,
    streams: Vec<Stream>,
    time_at_edge_0: u64,
    witness: Option<Witness>,
}

impl std::fmt::Debug for Audit<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Audit").finish_non_exhaustive()
    }
}

#[derive(Clone, Default)]
struct Stream {
    pending: VecDeque<Fired>,
    /// The `begin`, `sequence` and `discarded` that the next packet starts from.
    next: PacketInfo,
    last_timestamp: u64,
    /// The core may have counted the next gap from an event that was not sent, so a wider header will do.
    may_be_wider: bool,
    /// The last time that each `"change"` event fired, by its index in the schema.
    states: HashMap<usize, Fired>,
    /// The `"change"` events whose values must be given before time moves on.
    owed: BTreeSet<usize>,
}

impl<'a> Audit<'a> {
    /// For a core whose counters start at 0.
    pub fn new(layout: &'a Layout) -> Self {
        Self::starting_from(layout, PacketInfo::default(), 0)
    }

    /// For a core whose counters were set forward to those of `first`.
    pub fn starting_from(layout: &'a Layout, first: PacketInfo, time_at_edge_0: u64) -> Self {
        let stream = Stream { next: first, last_timestamp: first.begin, ..Stream::default() };
        Self { layout, streams: vec![stream; layout.streams.len()], time_at_edge_0, witness: Witness::new(layout) }
    }

    /// Notes events that have fired.
    pub fn expect(&mut self, events: impl IntoIterator<Item = Fired>) {
        for mut event in events {
            event.time += self.time_at_edge_0;
            self.streams[event.domain].pending.push_back(event);
        }
    }

    /// How many events no packet has recorded or counted yet.
    pub fn pending(&self) -> usize {
        self.streams.iter().map(|stream| stream.pending.len()).sum()
    }

    /// The earliest event that has been neither sent nor discarded.
    pub fn oldest_pending(&self) -> Option<&Fired> {
        self.streams.iter().filter_map(|stream| stream.pending.front()).min_by_key(|event| event.time)
    }

    /// Checks the packet at the start of `bytes`, unless some of it is yet to come. User fields in the packet context
    /// must equal `main_probes`.
    pub fn check(
        &mut self,
        bytes: &[u8],
        main_probes: &Probes,
    ) -> Result<Option<(PacketInfo, Vec<Outcome>)>, Mismatch> {
        let layout = self.layout;
        let Some(info) = PacketInfo::read(layout, bytes) else { return Ok(None) };
        let mismatch = |cause| Mismatch { packet: info, cause };
        let sizes = u64::from(layout.packet.events_offset_bits())..=u64::from(layout.sizing.slot_bits);
        let is_possible = info.stream < self.streams.len()
            && sizes.contains(&info.content_bits)
            && info.packet_bits == u64::from(layout.packet.packet_bits(info.content_bits as u32));
        if !is_possible {
            return Err(mismatch(format!(
                "impossible stream or sizes: {:02x?}",
                &bytes[..*sizes.start() as usize / 8]
            )));
        }
        let Some(bytes) = bytes.get(..info.packet_bits as usize / 8) else { return Ok(None) };
        let seen = self.witness.as_ref().map(|witness| witness.events(bytes)).transpose().map_err(mismatch)?;
        let outcomes =
            self.streams[info.stream].check(layout, &info, bytes, seen.as_deref(), main_probes).map_err(mismatch)?;
        Ok(Some((info, outcomes)))
    }
}

type Checked = Result<Vec<Outcome>, String>;

impl Stream {
    /// `seen` is the decoder's reading of a compressed packet.
    fn check(
        &mut self,
        layout: &Layout,
        info: &PacketInfo,
        bytes: &[u8],
        seen: Option<&[Seen]>,
        main: &Probes,
    ) -> Checked {
        if layout.schema.recorder.is_none() || info.sequence <= self.next.sequence || info.begin < self.next.begin {
            return self.check_next(layout, info, bytes, seen, main);
        }
        // A window. Near its start, a further domain's times do not say which event is the first.
        (self.next, self.may_be_wider) = (*info, true);
        self.owe_states(layout, info.stream);
        while self.pending.front().is_some_and(|event| event.time + tolerance(event) < info.begin) {
            self.take(layout);
        }
        loop {
            let mut attempt = self.clone();
            let checked = attempt.check_next(layout, info, bytes, seen, main);
            let may_be_earlier = |event: &Fired| event.time < info.begin + tolerance(event);
            if checked.is_ok() || !self.pending.front().is_some_and(may_be_earlier) {
                *self = attempt;
                return checked;
            }
            self.take(layout);
        }
    }

    fn check_next(
        &mut self,
        layout: &Layout,
        info: &PacketInfo,
        bytes: &[u8],
        seen: Option<&[Seen]>,
        main: &Probes,
    ) -> Checked {
        if (info.begin, info.sequence) != (self.next.begin, self.next.sequence) || info.end < info.begin {
            return Err(format!("expected packet {} to run on from {}", self.next.sequence, self.next.begin));
        }
        let mut outcomes = self.take_discarded(layout, info)?;
        if !outcomes.is_empty() && info.content_bits > u64::from(layout.packet.events_offset_bits()) {
            return Err("a packet that reports a loss has events too".into());
        }

        // A recorder's core may count the first gap from the packet's beginning.
        self.may_be_wider |= layout.schema.recorder.is_some();
        let sent = BitVec::<u8>::from_vec(swap_bit_order(bytes.to_vec(), layout.schema.byte_order));
        let mut packet = Packet::new(layout, info.stream, info.begin);
        let mut seen = seen.map(<[_]>::iter);
        while seen.as_ref().map_or((packet.bits.len() as u64) < info.content_bits, |seen| seen.len() > 0) {
            let next = seen.as_mut().and_then(Iterator::next);
            let own = self.own_event(Cursor { layout, bits: &sent, at: packet.bits.len(), seen: next }, info);
            let event = own.or_else(|| self.take(layout)).ok_or("the packet has more events than fired")?;
            let record = &layout.streams[info.stream].records[event.record];
            let firing = &layout.event(record).firing;
            let is_report = matches!(firing, Firing::Report { .. });
            self.may_be_wider |= is_report;
            let timestamp = match next {
                Some(seen) => self.check_timestamp(&mut packet, &event, seen.time)?,
                None => self.find_timestamp(&mut packet, &event, &sent, info.begin)?,
            };
            if !(info.begin..=if is_report { info.begin } else { info.end }).contains(&timestamp) {
                return Err(format!("an event at {timestamp} is outside the packet's times, or a report is late"));
            }
            if timestamp > info.begin && !self.owed.is_empty() {
                return Err(format!("the events {:?} have no value at the packet's start", self.owed));
            }
            self.owed.remove(if let Firing::Report { of: Some(state) } = firing { state } else { &record.event });
            (self.last_timestamp, self.may_be_wider) = (timestamp, is_report);
            outcomes.push(Outcome { event, timestamp: Some(timestamp) });
        }
        let expected = packet.finish(info, main);
        if let Some(at) = expected.iter().zip(bytes).position(|(expected, sent)| expected != sent) {
            let excerpt = |bytes: &[u8]| format!("{:02x?}", &bytes[at..bytes.len().min(at + 16)]);
            return Err(format!("from byte {at}, expected {} and got {}", excerpt(&expected), excerpt(bytes)));
        }
        self.next = PacketInfo { begin: info.end, sequence: info.sequence + 1, ..*info };
        Ok(outcomes)
    }

    /// The oldest event that is not accounted for.
    fn take(&mut self, layout: &Layout) -> Option<Fired> {
        let event = self.pending.pop_front()?;
        let index = layout.streams[event.domain].records[event.record].event;
        if layout.schema.events[index].firing == Firing::Change {
            self.states.insert(index, event.clone());
        }
        Some(event)
    }

    fn owe_states(&mut self, layout: &Layout, domain: usize) {
        let records = layout.streams[domain].records.iter();
        self.owed = records.filter(|it| layout.event(it).firing == Firing::Change).map(|it| it.event).collect();
    }

    /// The next event, if the core added it by itself. A report has the fields that its state last fired with.
    fn own_event(&self, mut cursor: Cursor, info: &PacketInfo) -> Option<Fired> {
        let (layout, domain) = (cursor.layout, info.stream);
        let (stream, (id, time)) = (&layout.streams[domain], cursor.header(self.last_timestamp.max(info.begin)));
        let index = stream.records.iter().position(|it| it.id == id && layout.event(it).firing.is_the_cores_own())?;
        let record = &stream.records[index];
        let state =
            if let Firing::Report { of: Some(of) } = layout.event(record).firing { self.states.get(&of) } else { None };
        let probes = state.map_or_else(|| Probes::new(layout, domain), |state| state.probes.clone());
        let mut event = Fired { domain, record: index, time, cycle: 0, probes };
        let unknown = if state.is_some() { 2 } else { 3 };
        stream.scopes(record)[..unknown].iter().for_each(|scope| cursor.adopt(scope, &mut event, 0));
        Some(event)
    }

    fn take_discarded(&mut self, layout: &Layout, info: &PacketInfo) -> Checked {
        let (before, pending) = (self.next.discarded, self.pending.len());
        let count = info.discarded.checked_sub(before).filter(|count| *count <= pending as u64);
        let count = count.ok_or(format!("{before} were discarded before, and only {pending} more have fired"))?;
        let discard = |event: Fired| {
            let slack = tolerance(&event);
            if event.time + slack < info.begin || event.time > info.end + slack {
                return Err(format!("an event discarded at {} is outside the packet's times", event.time));
            }
            Ok(Outcome { event, timestamp: None })
        };
        if count > 0 {
            self.owe_states(layout, info.stream);
        }
        (0..count).filter_map(|_| self.take(layout)).map(discard).collect()
    }

    /// Appends `event` to `packet` with the `time` that the decoder found, if that is allowed.
    fn check_timestamp(&self, packet: &mut Packet, event: &Fired, time: u64) -> Result<u64, String> {
        if time.abs_diff(event.time) > tolerance(event) {
            return Err(format!("expected {event:?}, and the packet has an event at {time}"));
        }
        packet.push_event(event, time, time.wrapping_sub(self.last_timestamp));
        Ok(time)
    }

    /// Appends `event` to `packet` with the allowed timestamp that gives the bits in `sent`.
    fn find_timestamp(
        &self,
        packet: &mut Packet,
        event: &Fired,
        sent: &BitSlice<u8>,
        begin: u64,
    ) -> Result<u64, String> {
        let (start, forms) = (packet.bits.len(), &packet.layout.event_header.forms);
        let mut encode = |time: u64| {
            let least_gap = time.wrapping_sub(self.last_timestamp.max(begin));
            let longest_gaps = forms.iter().map(|form| u64::MAX >> (64 - form.timestamp_bits));
            let wider = longest_gaps.filter(|gap| self.may_be_wider && *gap >= least_gap);
            wider.chain([time.wrapping_sub(self.last_timestamp)]).any(|gap| {
                packet.bits.truncate(start);
                packet.push_event(event, time, gap);
                sent[start..].starts_with(&packet.bits[start..])
            })
        };
        let earliest = event.time.saturating_sub(tolerance(event)).max(self.last_timestamp);
        if let Some(time) = (earliest..=event.time + tolerance(event)).find(|time| encode(*time)) {
            return Ok(time);
        }
        encode(event.time);
        let text = |bits: &BitSlice<u8>| -> String {
            bits[start..packet.bits.len().min(bits.len())].iter().map(|bit| if *bit { '1' } else { '0' }).collect()
        };
        Err(format!(
            "from bit {start}, after an event at {}, expected {event:?}\nexpected {}\ngot      {}",
            self.last_timestamp,
            text(&packet.bits),
            text(sent)
        ))
    }
}

fn tolerance(event: &Fired) -> u64 {
    if event.domain == 0 { 0 } else { CROSSING_TOLERANCE }
}
