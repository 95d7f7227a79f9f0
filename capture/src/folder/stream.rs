//! Stores a stream's packets so that every reader finds all events, and each loss once, with its size, at its time.
//!
//! Readers learn of a loss by comparing a packet's counters with those of the one before it in the same file, and
//! place it between the ends of the two. So each file has counters of its own, and when there is a loss to report at
//! its first packet, an empty one goes before that to stand for the past.
//!
//! Trace Compass takes any later empty packet for the end of the file, and a core sends two kinds:
//!
//! - One that only shows time passing is left out. If it can, the packet before it ends later instead.
//! - One that reports a loss takes over the last event of the packet before it, which is when the loss began.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::file::PacketFile;
use super::mender::Mender;
use crate::description::Description;
use crate::packets::{Head, PacketFormat};

/// A loss changes up to this many packets before it, so they stay in memory.
const HELD_PACKETS: usize = 2;
/// A core reports a loss right after the packet before it, so the wait can be short.
const PATIENCE: Duration = Duration::from_millis(200);
/// Large enough to spread the cost of a write, small enough to stay in the processor's cache.
const BATCH_BYTES: usize = 256 << 10;

/// A packet, and what was lost since the one before it in its stream.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub head: Head,
    /// When the one before it ended.
    pub previous_end: u64,
    pub missing: u64,
    pub discarded: u64,
    pub arrived: Instant,
}

pub(super) struct StoredStream {
    pub file: PacketFile,
    /// The counters for the next packet, with all losses so far.
    sequence: u64,
    discarded: u64,
    /// An empty packet with losses that no stored one reports yet.
    unreported: Option<(Vec<u8>, Head)>,
    /// Whether each of the last two packets ends where a loss does, and so must not end later. The last is first.
    ends_loss: [bool; HELD_PACKETS],
    last_stored: Instant,
}

impl StoredStream {
    /// Begins a file with its first packet.
    pub fn create(path: PathBuf, format: &PacketFormat, packet: &[u8], entry: Entry) -> io::Result<Self> {
        let Entry { head, previous_end, missing, discarded, arrived } = entry;
        let file = PacketFile::create(path)?;
        let ends_loss = [false; HELD_PACKETS];
        let sequence = head.sequence;
        let mut stream = Self { file, sequence, discarded: 0, unreported: None, ends_loss, last_stored: arrived };
        if missing + discarded > 0 {
            // If no number comes before the first, the others move up.
            stream.sequence = head.sequence.saturating_sub(missing + 1);
            let past = Head { begin: previous_end, end: previous_end, ..head };
            stream.push(format, &format.without_events(packet), past, false);
        }
        Ok(stream)
    }

    #[inline]
    pub fn store(&mut self, description: &Description, packet: &[u8], entry: Entry) {
        let (format, Entry { head, missing, discarded, .. }) = (&description.format, entry);
        let is_needed = format.has_events(packet) || self.file.bytes() == 0;
        // Only tracefab reads compressed packets, whose events cannot be moved.
        if is_needed || description.is_compressed() && missing + discarded > 0 {
            self.count_losses(entry);
            let ends_loss = self.unreported.take().is_some() || discarded > 0;
            self.push(format, packet, head, ends_loss);
            self.last_stored = entry.arrived;
        } else if missing > 0 || self.unreported.is_some() || discarded > 0 && !self.end_with_loss(description, entry) {
            if missing + discarded > 0 {
                self.count_losses(entry);
                self.unreported = Some((packet.to_vec(), head));
            }
        } else if discarded == 0 {
            self.prolong_last(format, head.end);
        }
    }

    /// Writes a full batch.
    #[inline]
    pub fn spill(&mut self, mender: &mut Option<Mender>) -> io::Result<()> {
        if self.file.unwritten_bytes() >= BATCH_BYTES { self.file.write(HELD_PACKETS, mender) } else { Ok(()) }
    }

    /// Writes all that need not wait any longer at `now`; without it, everything.
    pub fn flush(&mut self, now: Option<Instant>, mender: &mut Option<Mender>) -> io::Result<()> {
        let waits = now.is_some_and(|now| now < self.last_stored + PATIENCE);
        self.file.write(if waits { HELD_PACKETS } else { 0 }, mender)
    }

    /// Ends the file, where an empty packet hides nothing.
    pub fn close(&mut self, format: &PacketFormat, mender: &mut Option<Mender>) -> io::Result<()> {
        if let Some((packet, head)) = self.unreported.take() {
            self.push(format, &packet, head, true);
        }
        self.flush(None, mender)
    }

    #[inline]
    fn count_losses(&mut self, entry: Entry) {
        self.sequence += entry.missing;
        self.discarded += entry.discarded;
    }

    /// Adds a packet with the times of `head` and the file's own counters.
    #[inline]
    fn push(&mut self, format: &PacketFormat, packet: &[u8], head: Head, ends_loss: bool) {
        let stored = Head { sequence: self.sequence, discarded: self.discarded, ..head };
        let copy = self.file.push(packet);
        if format.head(copy) != stored {
            format.seal(copy, &stored);
        }
        self.sequence += 1;
        self.ends_loss = [ends_loss, self.ends_loss[0]];
    }

    fn prolong_last(&mut self, format: &PacketFormat, end: u64) {
        if let Some(last) = self.file.last().filter(|_| !self.ends_loss[0]) {
            format.seal(last, &Head { end, ..format.head(last) });
        }
    }

    /// Moves the last event into a packet that reports the loss in `entry`. False if that event is out of reach.
    fn end_with_loss(&mut self, description: &Description, entry: Entry) -> bool {
        let format = &description.format;
        let Some(event) = self.file.last().and_then(|last| description.last_event(last)) else { return false };
        let last = self.file.pop().expect("the last packet is in memory");
        let (head, earlier) = (format.head(&last), format.excerpt(&last, format.first_event_bit()..event.previous_end));
        let ended_loss = self.ends_loss[0];
        (self.sequence, self.ends_loss) = (head.sequence, [self.ends_loss[1], false]);
        if format.has_events(&earlier) || self.file.bytes() == 0 {
            self.push(format, &earlier, Head { end: event.cycles, ..head }, ended_loss);
        } else if self.file.last().is_some_and(|before| head.follows(&format.head(before))) && !ended_loss {
            self.prolong_last(format, event.cycles);
        }
        self.count_losses(entry);
        self.push(format, &format.excerpt(&last, event.bits), Head { begin: event.cycles, ..entry.head }, true);
        true
    }
}
