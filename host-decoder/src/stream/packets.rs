//! The packets of a stream, in order, from all of its files.

use std::collections::VecDeque;

use super::file::{FileWalk, RawPacket};
use super::sequence::Sequence;
use super::source::StreamFile;
use crate::{Error, Notice, Stream, Trace, Window};

/// Below this size every packet header is read, so a window is right even if the clock steps back.
const SEEK_FROM_BYTES: u64 = 16 << 20;

/// What a stream has next.
pub(crate) enum Step {
    Notice(Notice),
    Packet(RawPacket),
    /// The other streams go first, up to this nanosecond.
    Wait(i64),
}

struct OpenFile<'t> {
    walk: FileWalk<'t>,
    /// Its next packet; `None` if that is yet to be read.
    head: Option<RawPacket>,
    /// Whether nothing in it can follow a packet that is after the window.
    ascends: bool,
}

pub(crate) struct PacketStream<'t> {
    stream: &'t Stream,
    window: Window,
    seeks: bool,
    sequence: Sequence<'t>,
    next_file: usize,
    /// More than one only where files overlap in time, as snapshots of one session do.
    open: Vec<OpenFile<'t>>,
}

impl<'t> PacketStream<'t> {
    pub fn new(trace: &'t Trace, index: usize, window: Window) -> Self {
        let stream = &trace.streams[index];
        let sequence = Sequence::new(trace, index);
        let mut packets = Self { stream, window, seeks: false, sequence, next_file: 0, open: Vec::new() };
        packets.seeks = window != Window::default() && trace.size >= SEEK_FROM_BYTES && !packets.is_chained();
        packets
    }

    /// When the stream's last packet ends.
    pub fn last_cycle(trace: &'t Trace, index: usize) -> Result<Option<u64>, Error> {
        let mut packets = Self::new(trace, index, Window { begin: Some(i64::MAX), end: None });
        if let Some((begin, end)) = packets.last_span().filter(|_| !packets.is_chained()) {
            return Ok(Some(end.unwrap_or(begin)));
        }
        let mut steps = VecDeque::new();
        while packets.advance(&mut steps)? {
            steps.clear();
        }
        Ok(packets.sequence.reached())
    }

    /// The times of the last packet, if every file ends with one that gives them in full.
    fn last_span(&self) -> Option<(u64, Option<u64>)> {
        let Stream { metadata, files, .. } = self.stream;
        let last = |file: &StreamFile| {
            let info = FileWalk::over(metadata, file, file.open().ok()?).last_packet()?;
            let has_not_wrapped = info.widths.begin == 64 || metadata.plan.crc && info.begin >= file.begin;
            info.span(0).filter(|_| has_not_wrapped && info.widths.end >= info.widths.begin)
        };
        files.iter().map(last).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// Whether a packet's times depend on the events of the packet before.
    pub fn is_chained(&self) -> bool {
        self.stream.metadata.plan.streams[self.stream.class].chained
    }

    /// Reads one more packet header, and appends whatever comes of it. Returns false at the end of the stream.
    pub fn advance(&mut self, steps: &mut VecDeque<Step>) -> Result<bool, Error> {
        let Some(earliest) = self.earliest(steps)? else {
            self.sequence.flush(None, self.window, steps);
            return Ok(false);
        };
        let packet = self.open[earliest].head.take().expect("`earliest` has read every head");
        for file in &mut self.open {
            file.head.take_if(|other| other.info == packet.info);
        }
        if self.sequence.admit(packet, self.window, steps) && self.open[earliest].ascends {
            self.open.remove(earliest);
            if self.open.is_empty() {
                self.next_file = self.stream.files.len();
            }
        }
        Ok(true)
    }

    /// The open file whose next packet comes first.
    fn earliest(&mut self, steps: &mut VecDeque<Step>) -> Result<Option<usize>, Error> {
        loop {
            for file in self.open.iter_mut().filter(|file| file.head.is_none()) {
                file.head = file.walk.next(|notice| self.sequence.hold(notice, self.window, steps))?;
            }
            self.open.retain(|file| file.head.is_some());
            let begins = self.open.iter().flat_map(|file| &file.head).map(|head| (head.info.begin, head.info.sequence));
            let earliest = begins.enumerate().min_by_key(|&(_, begin)| begin);
            match self.stream.files.get(self.next_file) {
                Some(file) if earliest.is_none_or(|(_, (begin, _))| file.begin <= begin) => self.open_next()?,
                _ => return Ok(earliest.map(|(index, _)| index)),
            }
        }
    }

    fn open_next(&mut self) -> Result<(), Error> {
        let Stream { metadata, files, .. } = self.stream;
        let bisects = self.stream.clock().filter(|_| self.seeks && metadata.plan.crc);
        if let (Some(clock), Some(time), 0) = (bisects, self.window.begin, self.next_file) {
            // The file before the one that holds `time` has the counters to measure the first loss from.
            let early = files.partition_point(|file| file.begin.is_none_or(|begin| clock.nanoseconds(begin) < time));
            self.next_file = early.saturating_sub(2);
        }
        let mut walk = FileWalk::over(metadata, &files[self.next_file], files[self.next_file].open()?);
        let ascends = bisects.is_some_and(|clock| walk.seek(clock, self.window.begin));
        self.open.push(OpenFile { walk, head: None, ascends });
        self.next_file += 1;
        Ok(())
    }
}
