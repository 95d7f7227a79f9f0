//! How far in time each stream reaches, found from its two ends.

use std::collections::VecDeque;

use crate::stream::events::EventCursor;
use crate::stream::packets::{PacketStream, Step};
use crate::{Batch, Error, Trace, Window};

/// The ends of a stream, whatever the window. Times are in cycles of its clock; what the stream lacks is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// The sequence number of its first packet.
    pub sequence: Option<u64>,
    /// When its first packet begins.
    pub begin: Option<u64>,
    /// When its first packet ends.
    pub first_packet_end: Option<u64>,
    /// The time of its first event.
    pub first_event: Option<u64>,
    /// When its last packet ends.
    pub end: Option<u64>,
}

impl Trace {
    /// The reach of each of [`streams`](Self::streams).
    pub fn reach(&self) -> Result<Vec<Reach>, Error> {
        let mut batch = Batch::new(self);
        (0..self.streams.len()).map(|stream| self.reach_of(stream, &mut batch)).collect()
    }

    fn reach_of(&self, stream: usize, batch: &mut Batch) -> Result<Reach, Error> {
        let mut reach = Reach::default();
        if self.streams[stream].clock().is_none() {
            return Ok(reach);
        }
        let (mut packets, mut steps) = (PacketStream::new(self, stream, Window::default()), VecDeque::new());
        while packets.advance(&mut steps)? {
            if let Some(Step::Packet(first)) = steps.back() {
                (reach.sequence, reach.begin, reach.first_packet_end) =
                    (first.info.sequence, first.info.begin, first.info.end);
                break;
            }
        }
        let (mut events, mut more) = (EventCursor::new(self, stream, Window::default(), steps, Some(packets)), true);
        while more && reach.first_event.is_none() {
            batch.restart(batch.serial + 1);
            more = events.fill(batch, 1, None)?;
            reach.first_event = batch.events().next().map(|event| event.cycles());
        }
        Ok(Reach { end: PacketStream::last_cycle(self, stream)?, ..reach })
    }
}
