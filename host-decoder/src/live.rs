//! Decoding packets one at a time, as they arrive.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use crate::stream::events::EventCursor;
use crate::stream::file::RawPacket;
use crate::stream::sequence::Sequence;
use crate::stream::source::Source;
use crate::{Batch, Fault, Trace, Window};

const BATCH_WEIGHT: usize = 1 << 15;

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
            more = cursor.fill(&mut self.batch, BATCH_WEIGHT, None).expect("only files can fail to be read");
            self.batch.complete();
            if self.batch.has_items() {
                consume(&self.batch);
            }
        }
        Ok(())
    }
}
