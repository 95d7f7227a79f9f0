//! Compares a core's packets with the reference encoder's. The core chooses where packets end and what to discard;
//! every other bit follows from the events that fired.

use std::collections::VecDeque;
use std::fmt;

use bitvec::prelude::*;
use tracefab_schema::Layout;

use super::PacketInfo;
use super::encoder::{Packet, swap_bit_order};
use super::witness::Witness;
use crate::{Fired, Probes};

/// Main cycles by which a further domain's timestamp may be off.
const CROSSING_TOLERANCE: u64 = 2;

/// What became of an event.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub event: Fired,
    /// `None` if it was discarded.
    pub timestamp: Option<u64>,
}

/// A packet that is not what the layout and the events call for.
#[derive(thiserror::Error)]
#[error("{cause}\nin {packet:?}")]
pub struct Mismatch {
    pub packet: PacketInfo,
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

#[derive(Clone)]
struct Stream {
    pending: VecDeque<Fired>,
    /// The `begin`, `sequence` and `discarded` that the next packet starts from.
    next: PacketInfo,
    last_timestamp: u64,
}

impl<'a> Audit<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self::starting_from(layout, PacketInfo::default(), 0)
    }

    /// For a core whose counters were set forward to those of `first`.
    pub fn starting_from(layout: &'a Layout, first: PacketInfo, time_at_edge_0: u64) -> Self {
        let stream = Stream { pending: VecDeque::new(), next: first, last_timestamp: first.begin };
        Self { layout, streams: vec![stream; layout.streams.len()], time_at_edge_0, witness: Witness::new(layout) }
    }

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
        let times = self.witness.as_ref().map(|witness| witness.times(bytes)).transpose().map_err(mismatch)?;
        let outcomes = self.streams[info.stream].check(layout, &info, bytes, times, main_probes).map_err(mismatch)?;
        Ok(Some((info, outcomes)))
    }
}

impl Stream {
    fn check(
        &mut self,
        layout: &Layout,
        info: &PacketInfo,
        bytes: &[u8],
        times: Option<Vec<u64>>,
        main: &Probes,
    ) -> Result<Vec<Outcome>, String> {
        if (info.begin, info.sequence) != (self.next.begin, self.next.sequence) || info.end < info.begin {
            return Err(format!("expected packet {} to run on from {}", self.next.sequence, self.next.begin));
        }
        let mut outcomes = self.take_discarded(info)?;
        if !outcomes.is_empty() && info.content_bits > u64::from(layout.packet.events_offset_bits()) {
            return Err("a packet that reports a loss has events too".into());
        }

        let sent = BitVec::<u8>::from_vec(swap_bit_order(bytes.to_vec(), layout.schema.byte_order));
        let mut packet = Packet::new(layout, info.stream, info.begin);
        let mut times = times.map(VecDeque::from);
        while times.as_ref().map_or((packet.bits.len() as u64) < info.content_bits, |times| !times.is_empty()) {
            let event = self.pending.pop_front().ok_or("the packet has more events than fired")?;
            let timestamp = match times.as_mut().and_then(VecDeque::pop_front) {
                Some(time) => self.check_timestamp(&mut packet, &event, time)?,
                None => self.find_timestamp(&mut packet, &event, &sent)?,
            };
            if !(info.begin..=info.end).contains(&timestamp) {
                return Err(format!("an event at {timestamp} is outside the packet's times"));
            }
            self.last_timestamp = timestamp;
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

    fn take_discarded(&mut self, info: &PacketInfo) -> Result<Vec<Outcome>, String> {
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
        self.pending.drain(..count as usize).map(discard).collect()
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
    fn find_timestamp(&self, packet: &mut Packet, event: &Fired, sent: &BitSlice<u8>) -> Result<u64, String> {
        let start = packet.bits.len();
        let mut encode = |time: u64| {
            packet.bits.truncate(start);
            packet.push_event(event, time, time.wrapping_sub(self.last_timestamp));
            sent[start..].starts_with(&packet.bits[start..])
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
