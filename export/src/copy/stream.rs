//! Gathers the events of one stream into packets, whose counters and times repeat the source's losses.
//!
//! Trace Compass takes a packet with no events for the end of its file, unless it is the first. So a loss's packet is
//! kept open until it has an event, even if that makes the loss seem to end later than it did.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;

use tracefab_decoder::metadata::Clock;
use tracefab_decoder::{Event, Notice, NoticeKind, PACKET_MAGIC, Packet, Reach, Window};

use super::bits::Bits;
use super::metadata::StreamLayout;
use super::segments::cycles_in;

/// A packet is closed once it is this long.
const PACKET_BYTES: usize = 64 << 10;

pub struct StreamWriter<'l> {
    path: PathBuf,
    layout: &'l StreamLayout,
    id: u64,
    is_timed: bool,
    /// The first and last cycle of the window.
    window: (u64, u64),
    /// When the source's last packet ends.
    last_cycle: Option<u64>,
    /// The open packet, with room for its header. It is empty until an event comes.
    packet: Bits,
    /// When that packet begins, if it is known yet.
    begin: Option<u64>,
    /// The time that it has reached.
    end: u64,
    /// If it reports a loss, when that ends.
    loss_until: Option<u64>,
    has_unwritten_loss: bool,
    sequence: u64,
    discarded: u64,
    /// The user's part of its context, and the source's packet that this was last taken from.
    context: Bits,
    source: Option<(u64, Option<u64>)>,
    written: u64,
}

impl<'l> StreamWriter<'l> {
    pub fn new(
        path: PathBuf,
        layout: &'l StreamLayout,
        id: u64,
        clock: Option<&Clock>,
        reach: Reach,
        window: Window,
    ) -> Self {
        let (first, last) = clock.and_then(|clock| cycles_in(window, clock)).unwrap_or((0, u64::MAX));
        let begin = reach.begin.map(|begin| begin.clamp(first, last));
        // A reader takes a stream whose first packet is number 0 to have all since its tracer started.
        let is_from_start = reach.sequence.unwrap_or(0) == 0 && reach.first_event.is_none_or(|event| event >= first);
        let mut blank_context = Bits::default();
        layout.packet_context.iter().for_each(|member| member.encode_blank(&mut blank_context));
        Self {
            path,
            layout,
            id,
            is_timed: clock.is_some(),
            window: (first, last),
            last_cycle: reach.end,
            packet: Bits::default(),
            begin,
            end: begin.unwrap_or(0),
            loss_until: None,
            has_unwritten_loss: false,
            sequence: (!is_from_start).into(),
            discarded: 0,
            context: blank_context,
            source: None,
            written: 0,
        }
    }

    fn has_events(&self) -> bool {
        self.packet.len() > 0
    }

    pub fn event(&mut self, event: Event) -> io::Result<()> {
        let (time, source) = (event.cycles(), event.packet());
        let context = self.new_context(source);
        let is_due = match self.loss_until {
            Some(until) => time > until,
            None => self.packet.bytes().len() >= PACKET_BYTES,
        };
        if self.has_events() && (is_due || context.is_some() || time < self.end) {
            self.close(self.loss_until.unwrap_or(0).min(time).max(self.end))?;
        }
        if let Some(context) = context {
            self.context = context;
        }
        if !self.has_events() {
            self.begin = Some(self.begin.map_or(time, |begin| begin.min(time)));
            self.packet = self.header(0, 0);
            self.packet.append(&self.context);
        }

        let (layout, out, id) = (self.layout, &mut self.packet, event.class().event().id);
        out.align();
        out.put(id, layout.id_bits);
        if self.is_timed {
            out.put(time, 64);
        }
        let own = &layout.events[layout.events.partition_point(|(other, _)| *other < id)].1;
        let mut words = event.words().iter();
        layout.common_context.iter().chain(own).for_each(|scope| scope.encode(&mut words, source, out));
        self.end = time;
        Ok(())
    }

    /// The user's part of the context of `packet`, if it is not that of the open packet.
    fn new_context(&mut self, packet: Packet) -> Option<Bits> {
        let source = Some((packet.offset(), packet.info().begin));
        if std::mem::replace(&mut self.source, source) == source {
            return None;
        }
        let (mut context, mut words) = (Bits::default(), packet.context_words().iter());
        self.layout.packet_context.iter().for_each(|member| member.encode(&mut words, packet, &mut context));
        (context != self.context).then_some(context)
    }

    pub fn notice(&mut self, notice: &Notice) -> io::Result<()> {
        let (first, last) = self.window;
        let [begin, end] = [notice.begin, notice.end].map(|time| time.map(|time| time.cycles.clamp(first, last)));
        let (packets, events) = match notice.kind {
            NoticeKind::DiscardedEvents(count) => (0, count),
            NoticeKind::MissingPackets(count) => (count, 0),
            NoticeKind::Damage { .. } => (1, 0),
            NoticeKind::EarlierDiscards(count) if self.written == 0 && !self.has_events() => {
                (self.sequence, self.discarded, self.loss_until) = (1, count, end);
                return Ok(());
            }
            NoticeKind::ClockSteppedBack => (0, 0),
            _ => return Ok(()),
        };
        // A loss shows only as a step from one packet to the next.
        let begin = begin.unwrap_or(self.end).max(self.end).max(self.loss_until.unwrap_or(0));
        if self.has_events() || self.written == 0 || notice.kind == NoticeKind::ClockSteppedBack {
            self.close(begin)?;
        }
        self.sequence = self.sequence.wrapping_add(packets);
        self.discarded = self.discarded.saturating_add(events);
        self.has_unwritten_loss |= packets > 0 || events > 0;
        if events > 0 {
            self.loss_until = Some(end.unwrap_or(begin));
        } else if self.loss_until.is_none() {
            (self.begin, self.end) = (end, end.unwrap_or(self.end));
        }
        Ok(())
    }

    /// Writes what is left, and returns the size of the file.
    pub fn finish(mut self) -> io::Result<u64> {
        if let Some(until) = self.loss_until {
            self.close(until.max(self.end))?;
        }
        let end = self.last_cycle.map_or(self.end, |last| last.min(self.window.1).max(self.end));
        if self.has_events() || self.written == 0 || self.has_unwritten_loss || end > self.end {
            self.close(end)?;
        }
        Ok(self.written)
    }

    fn close(&mut self, end: u64) -> io::Result<()> {
        if !self.has_events() {
            self.packet = self.header(0, 0);
            self.packet.append(&self.context);
        }
        let header = self.header(self.packet.len(), end);
        self.packet.patch(&header);
        // A trace may have more streams than a process may have files open.
        OpenOptions::new().create(true).append(true).open(&self.path)?.write_all(self.packet.bytes())?;
        self.written += self.packet.bytes().len() as u64;
        self.packet = Bits::default();
        (self.begin, self.end, self.loss_until, self.has_unwritten_loss) = (Some(end), end, None, false);
        self.sequence = self.sequence.wrapping_add(1);
        Ok(())
    }

    fn header(&self, content_bits: u64, end: u64) -> Bits {
        let mut header = Bits::default();
        header.put(PACKET_MAGIC.into(), 32);
        let counters =
            [self.layout.id, self.id, content_bits.next_multiple_of(8), content_bits, self.sequence, self.discarded];
        let times = self.is_timed.then_some([self.begin.unwrap_or(end).min(end), end]);
        counters.into_iter().chain(times.into_iter().flatten()).for_each(|word| header.put(word, 64));
        header
    }
}
