//! Decoding packets one at a time, as they arrive.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::stream::events::EventCursor;
use crate::stream::file::RawPacket;
use crate::stream::sequence::Sequence;
use crate::stream::source::Source;
use crate::{Batch, Fault, Notice, Trace, Window};

const BATCH_WEIGHT: usize = 1 << 15;

/// Where an event lies in its packet, in bits from the packet's start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventPlace {
    /// From its header to its end.
    pub bits: Range<u64>,
    /// The end of the event before it, or of the packet's context.
    pub previous_end: u64,
    /// The clock's value at the event.
    pub cycles: u64,
}

/// Decodes packets that the caller has in memory, and reports the losses between them.
pub struct PacketDecoder<'t> {
    trace: &'t Trace,
    name: Arc<Path>,
    /// One per stream class.
    streams: Vec<(Sequence<'t>, EventCursor<'t>)>,
    batch: Batch<'t>,
    packets: u64,
}

impl<'t> PacketDecoder<'t> {
    /// A decoder for a trace made by [`Trace::from_bytes`] with no files, which has one stream per stream class.
    /// Notices give `name` as their file.
    pub fn new(trace: &'t Trace, name: impl AsRef<Path>) -> Self {
        let window = Window::default();
        let stream = |i| (Sequence::new(trace, i), EventCursor::new(trace, i, window, VecDeque::new(), None));
        let streams = (0..trace.streams.len()).map(stream).collect();
        Self { trace, name: name.as_ref().into(), streams, batch: Batch::new(trace), packets: 0 }
    }

    /// Checks the packet at the start of `bytes`, and gives its events and notices to `consume`.
    ///
    /// Fails if the packet as a whole is bad. A bad event ends the packet with a notice instead.
    pub fn decode(&mut self, bytes: &[u8], mut consume: impl FnMut(&Batch)) -> Result<(), Fault> {
        self.decode_in_batches(bytes, BATCH_WEIGHT, |batch, _| {
            batch.complete();
            if batch.has_items() {
                consume(batch);
            }
        })
    }

    /// The last event of the packet at the start of `bytes`. `None` if it has no events, or is damaged.
    pub fn last_event(&mut self, bytes: &[u8]) -> Option<EventPlace> {
        let metadata = &self.trace.segments[0].metadata;
        let info = metadata.packet_info(bytes).ok()?;
        let (end, header) = (info.content_bits?, metadata.streams[info.stream_class].event_header.as_ref());
        let (mut previous_end, mut cycles, mut is_damaged) = (info.header_bits, None, false);
        // A batch of this weight is full with one event.
        let decoded = self.decode_in_batches(bytes, 1, |batch, position| {
            is_damaged |= batch.notices().any(Notice::is_damage);
            if let Some(event) = batch.events().last() {
                (previous_end, cycles) = (position.unwrap_or(previous_end), Some(event.cycles()));
            }
        });
        let start = previous_end.next_multiple_of(header.map_or(1, |header| header.align));
        let cycles = cycles.filter(|_| decoded.is_ok() && !is_damaged)?;
        Some(EventPlace { bits: start..end, previous_end, cycles })
    }

    /// `consume` also gets the position in the packet, unless that has been decoded to its end.
    fn decode_in_batches(
        &mut self,
        bytes: &[u8],
        weight: usize,
        mut consume: impl FnMut(&mut Batch, Option<u64>),
    ) -> Result<(), Fault> {
        let metadata = &self.trace.segments[0].metadata;
        let info = metadata.packet_info(bytes)?;
        let length = info.verify(metadata, bytes)?;
        let source = Arc::new(Source::Memory(bytes[..length].to_vec()));
        let packet = RawPacket { source, path: self.name.clone(), offset: 0, length, index: Some(self.packets), info };
        self.packets += 1;
        let index = self.trace.streams.iter().position(|stream| stream.class == packet.info.stream_class);
        let (sequence, cursor) = &mut self.streams[index.ok_or(Fault::OtherStream)?];
        sequence.admit(packet, Window::default(), cursor.steps());
        let mut more = true;
        while more {
            self.batch.restart(self.batch.serial + 1);
            more = cursor.fill(&mut self.batch, weight, None).expect("only files can fail to be read");
            consume(&mut self.batch, cursor.position());
        }
        Ok(())
    }
}
