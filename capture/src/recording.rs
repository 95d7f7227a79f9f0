//! The one path from a link's bytes to a trace: find the packets, put them in order, and file them.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use tracefab_decoder::Ending;
use tracefab_schema::control::Reply;

use crate::description::Description;
use crate::error::Result;
use crate::options::{Anchor, RecordingOptions};
use crate::packets::{Debris, Item, Reorder, Scanner};
use crate::runs::Runs;
use crate::tally::Tally;

/// A trace being written from the bytes of a link.
///
/// ```no_run
/// # use tracefab_capture::{Description, Recording, RecordingOptions};
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let description = Description::new(std::fs::read_to_string("core/metadata")?)?;
/// let mut recording = Recording::create("run".as_ref(), description, RecordingOptions::default())?;
/// recording.push(&std::fs::read("link.bin")?)?;
/// println!("{} packets", recording.finish()?.packets);
/// # Ok(()) }
/// ```
pub struct Recording {
    scanner: Scanner,
    reorder: Option<Reorder>,
    pub(crate) runs: Runs,
    /// A live link is joined in mid-packet as a rule, which is no damage.
    joining: bool,
    reply: Option<Reply>,
    /// Gets the bytes of the design's own UART.
    pub(crate) console: Option<Sender<Vec<u8>>>,
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("tally", &self.tally()).finish_non_exhaustive()
    }
}

impl Recording {
    /// Starts a trace in `folder`, which must be empty or absent.
    pub fn create(folder: &Path, description: Description, options: RecordingOptions) -> Result<Self> {
        Ok(Self {
            scanner: Scanner::new(description.format.clone()),
            reorder: options.datagrams.then(Reorder::default),
            joining: options.anchor == Anchor::Live && !options.datagrams,
            runs: Runs::create(folder, Arc::new(description), options)?,
            reply: None,
            console: None,
        })
    }

    /// Takes the link's next bytes, cut anywhere.
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.push_at(bytes, Instant::now())
    }

    /// Takes bytes that arrived earlier than now.
    pub fn push_at(&mut self, bytes: &[u8], arrived: Instant) -> Result<()> {
        self.scanner.push(bytes);
        self.scan(arrived)
    }

    /// Puts on disk all that need not wait any longer. On a live link, call it several times a second.
    pub fn flush(&mut self, now: Instant) -> Result<()> {
        self.scan_past_stalls(now)?;
        self.release(now, false)?;
        self.runs.flush(Some(now))
    }

    /// Records that the core streams, and has sent every event up to `cycle`: so a quiet stream had none.
    pub fn complete_until(&mut self, cycle: u64) -> Result<()> {
        self.runs.decide()?;
        self.runs.core_is_drained(cycle);
        Ok(())
    }

    /// Ends the trace at the end of the bytes, where a cut-off packet is damage. Without this it is unfinished.
    pub fn finish(mut self) -> Result<Tally> {
        self.end(true)?;
        Ok(self.tally())
    }

    /// Takes back the folder, if nothing was recorded in it.
    pub fn withdraw(self) {
        self.runs.withdraw();
    }

    /// The counts so far.
    pub fn tally(&self) -> Tally {
        let mut tally = self.runs.tally();
        if !self.joining && self.runs.is_recording() {
            tally.skipped_bytes += self.scanner.debris().bytes;
        }
        if let Some(reorder) = &self.reorder {
            (tally.repeated_packets, tally.late_packets) = (reorder.repeats, reorder.late);
        }
        tally
    }

    /// Ends the trace. If damage is the last thing in it, nobody knows how much is missing.
    pub(crate) fn end(&mut self, source_ended: bool) -> Result<()> {
        let is_cut_off = self.cut(source_ended)? && self.runs.is_recording();
        self.runs.finish(if is_cut_off { Ending::Unfinished } else { Ending::Finished }, source_ended)
    }

    /// What comes next, if anything, does not continue the bytes so far. Unless the link `broke`, the host chose to
    /// stop here and an unfinished packet is no damage. Returns whether the bytes end in damage.
    pub(crate) fn cut(&mut self, broke: bool) -> Result<bool> {
        let now = Instant::now();
        self.scan_past_stalls(now)?;
        self.release(now, true)?;
        self.runs.flush(None)?;
        let (waiting, mut debris) = self.scanner.abandon();
        debris.bytes += if broke { waiting } else { 0 };
        self.runs.doubt();
        Ok(note(&mut self.runs, self.joining, debris))
    }

    /// Datagrams are missing here. The next packets show how many of their own were among them.
    pub(crate) fn lose_datagrams(&mut self, count: u64) -> Result<()> {
        self.scan_past_stalls(Instant::now())?;
        let (waiting, debris) = self.scanner.abandon();
        self.runs.damage(Debris { bytes: debris.bytes + waiting, ..debris });
        self.runs.count_lost_datagrams(count);
        Ok(())
    }

    /// The device now holds another core.
    pub(crate) fn redescribe(&mut self, description: Description) -> Result<()> {
        self.cut(true)?;
        self.scanner = Scanner::new(description.format.clone());
        self.runs.redescribe(Arc::new(description))
    }

    /// The latest reply that has not been taken yet.
    pub(crate) fn take_reply(&mut self) -> Option<Reply> {
        self.reply.take()
    }

    /// See [`Scanner::foreign`].
    pub(crate) fn foreign(&self) -> Option<(u32, u64)> {
        self.scanner.foreign()
    }

    fn scan(&mut self, arrived: Instant) -> Result<()> {
        while let Some((item, before)) = self.scanner.next() {
            note(&mut self.runs, std::mem::take(&mut self.joining), before);
            match (item, &mut self.reorder) {
                (Item::Packet(head, packet), None) => self.runs.push(head, packet, arrived)?,
                (Item::Packet(head, packet), Some(reorder)) => reorder.insert(head, packet, arrived),
                // A terminal that has gone is no reason to stop recording.
                (Item::Console(bytes), _) => drop(self.console.as_ref().map(|console| console.send(bytes))),
                (Item::Reply(Reply { status, metadata }), _) => {
                    // Whoever acts on a reply counts on the packets before it.
                    self.runs.decide()?;
                    if status.count != 0 {
                        self.runs.core_was_commanded();
                    }
                    // A status must not hide the description that came just before it.
                    let metadata = metadata.or_else(|| self.reply.take()?.metadata);
                    self.reply = Some(Reply { status, metadata });
                }
            }
        }
        self.release(arrived, false)
    }

    fn scan_past_stalls(&mut self, now: Instant) -> Result<()> {
        while self.scanner.skip_stalled() {
            self.scan(now)?;
        }
        Ok(())
    }

    fn release(&mut self, now: Instant, all: bool) -> Result<()> {
        while let Some((head, packet)) = self.reorder.as_mut().and_then(|reorder| reorder.next(now, all)) {
            // A datagram goes missing without a trace.
            self.runs.doubt();
            self.runs.push(head, &packet, now)?;
        }
        Ok(())
    }
}

/// Returns whether `debris` is damage.
#[inline]
fn note(runs: &mut Runs, joining: bool, debris: Debris) -> bool {
    let is_damage = debris.corrupt > 0 || debris.bytes > 0 && !joining;
    if is_damage {
        runs.damage(debris);
    }
    is_damage
}
