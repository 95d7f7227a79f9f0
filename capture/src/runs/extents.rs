//! The cycles that a segment covers in each stream.
//!
//! Packets say most of it. But the first one after new settings began before they held, and the last ones go on after
//! the core has stopped. The host knows neither cycle, so it takes the nearest ones at which the core provably ran.

use std::ops::Range;

/// From when the segment's settings held.
#[derive(Clone, Copy, Debug, Default)]
enum Start {
    /// From before its first packet.
    #[default]
    Always,
    /// From this cycle, if not earlier. With `is_running`, packets that arrive now closed while they held.
    Proven { cycle: Option<u64>, is_running: bool },
}

#[derive(Clone, Debug, Default)]
struct Stream {
    by_packets: Option<Range<u64>>,
    has_events: bool,
}

#[derive(Debug)]
pub(super) struct Extents {
    streams: Vec<Stream>,
    start: Start,
    /// Once the core has been told to stop: the latest cycle at which it provably ran.
    stop: Option<u64>,
}

impl Extents {
    pub fn new(streams: usize) -> Self {
        Self { streams: vec![Stream::default(); streams], start: Start::Always, stop: None }
    }

    /// For a core that is stopped now, and about to run with new settings.
    pub fn from_a_standstill(streams: usize) -> Self {
        Self { start: Start::Proven { cycle: None, is_running: false }, ..Self::new(streams) }
    }

    /// For a segment that follows this one while the core runs on. With `is_seamless`, each stream goes on where it
    /// ends here.
    pub fn next(&self, is_seamless: bool) -> Self {
        let follow = |stream: &Stream| Stream {
            by_packets: stream.by_packets.as_ref().filter(|_| is_seamless).map(|cycles| cycles.end..cycles.end),
            ..*stream
        };
        Self { streams: self.streams.iter().map(follow).collect(), ..*self }
    }

    /// Every packet that closed before the core started has arrived. Returns whether the start is known already.
    pub fn core_runs(&mut self) -> bool {
        let Start::Proven { cycle, is_running } = &mut self.start else { return true };
        *is_running = true;
        cycle.is_some()
    }

    /// The core is about to be stopped.
    pub fn core_stops(&mut self) {
        self.stop = self.stop.or(Some(self.by_packets().map(|cycles| cycles.end).max().unwrap_or(0)));
    }

    /// Whether [`Extents::add`] needs the times of the stream's next events.
    #[inline]
    pub fn needs_events(&self, stream: usize) -> bool {
        self.stop.is_some() || matches!(self.start, Start::Proven { .. }) && !self.streams[stream].has_events
    }

    /// Adds a packet that accounts for `cycles`, with the times of its first and last event.
    #[inline]
    pub fn add(&mut self, stream: usize, cycles: Range<u64>, events: Option<Range<u64>>) {
        let stream = &mut self.streams[stream];
        stream.by_packets.get_or_insert(cycles.clone()).end = cycles.end;
        stream.has_events |= events.is_some();
        if let Start::Proven { cycle, is_running } = &mut self.start {
            let proofs = [*cycle, events.as_ref().map(|events| events.start), is_running.then_some(cycles.end)];
            *cycle = proofs.into_iter().flatten().min();
        }
        if let Some((stop, events)) = self.stop.as_mut().zip(events) {
            *stop = events.end.max(*stop);
        }
    }

    /// Nothing more is to come from the streams that are `drained`, up to the latest packet of any, or `until`.
    pub fn complete(&mut self, until: u64, drained: impl Fn(usize) -> bool) {
        let start = self.by_packets().map(|cycles| cycles.start).max().unwrap_or(0);
        let end = self.by_packets().map(|cycles| cycles.end).fold(until, u64::max);
        for (_, stream) in self.streams.iter_mut().enumerate().filter(|(index, _)| end > 0 && drained(*index)) {
            stream.by_packets.get_or_insert(start..end).end = end;
        }
    }

    /// What each stream covers.
    pub fn cycles(&self) -> impl Iterator<Item = Option<Range<u64>>> {
        self.streams.iter().map(|stream| {
            let cycles = stream.by_packets.as_ref()?;
            let start =
                if let Start::Proven { cycle, .. } = self.start { cycle?.max(cycles.start) } else { cycles.start };
            let end = self.stop.map_or(cycles.end, |stop| stop.min(cycles.end));
            (start <= end).then_some(start..end)
        })
    }

    fn by_packets(&self) -> impl Iterator<Item = &Range<u64>> {
        self.streams.iter().flat_map(|stream| &stream.by_packets)
    }
}
