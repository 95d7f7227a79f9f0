//! Decodes the events of a stream's packets into batches.

use std::collections::VecDeque;

use super::file::RawPacket;
use super::packets::{PacketStream, Step};
use super::sequence::mask;
use super::source::Wake;
use crate::batch::{PacketEntry, Record};
use crate::metadata::{ByteOrder, Clock, Role};
use crate::plan::{Body, Machine, Register, Shortcut, StreamPlan, Words, advance_clock};
use crate::{Batch, Error, Fault, NoticeKind, PacketInfo, Stream, Timestamp, Trace, Window};

/// The packet being decoded.
struct Current {
    packet: RawPacket,
    /// In bits from the packet's start.
    position: u64,
    end: u64,
    /// The serial number of the batch that last got events from it, and its index there.
    entry: Option<(u64, u32)>,
    wake: Wake,
}

/// Why decoding a packet stopped.
enum Stop {
    Full,
    Later,
    End,
    SteppedBack { to: u64 },
    Fault(Fault),
}

pub(crate) struct EventCursor<'t> {
    stream: &'t Stream,
    stream_index: usize,
    plan: &'t StreamPlan,
    clock: Option<&'t Clock>,
    window: Window,
    machine: Machine,
    /// The words of the current packet's context.
    context: Words,
    steps: VecDeque<Step>,
    /// Where more steps come from.
    packets: Option<PacketStream<'t>>,
    current: Option<Current>,
    /// The clock's value; apart from the machine's so that a header can be read ahead.
    cycles: u64,
    last_event: u64,
    /// After a call of `fill` that stopped at its time limit: the time of what comes next.
    pub next_time: i64,
}

impl<'t> EventCursor<'t> {
    pub fn new(
        trace: &'t Trace,
        stream_index: usize,
        window: Window,
        steps: VecDeque<Step>,
        packets: Option<PacketStream<'t>>,
    ) -> Self {
        let stream = &trace.streams[stream_index];
        Self {
            stream,
            stream_index,
            plan: &stream.metadata.plan.streams[stream.class],
            clock: stream.clock(),
            window,
            machine: Machine::new(&stream.metadata.plan),
            context: Words::default(),
            steps,
            packets,
            current: None,
            cycles: 0,
            last_event: 0,
            next_time: i64::MIN,
        }
    }

    pub fn steps(&mut self) -> &mut VecDeque<Step> {
        &mut self.steps
    }

    /// Appends to `batch` until it is full for a size of `events`, or what comes next is later than `until`.
    /// Returns false at the end of the stream.
    pub fn fill(&mut self, batch: &mut Batch, events: usize, until: Option<i64>) -> Result<bool, Error> {
        loop {
            if self.current.is_some() {
                let stop = match (self.plan.order, self.plan.wide) {
                    (ByteOrder::Little, false) => self.decode::<false, false>(batch, events, until),
                    (ByteOrder::Little, true) => self.decode::<false, true>(batch, events, until),
                    (ByteOrder::Big, false) => self.decode::<true, false>(batch, events, until),
                    (ByteOrder::Big, true) => self.decode::<true, true>(batch, events, until),
                };
                match stop {
                    Stop::Full | Stop::Later => return Ok(true),
                    Stop::End => self.end_packet(None, batch),
                    Stop::Fault(fault) => self.end_packet(Some(fault), batch),
                    Stop::SteppedBack { to } => self.step_back(to, batch),
                }
            } else if batch.is_full(events) {
                return Ok(true);
            } else if let Some(step) = self.steps.pop_front() {
                match step {
                    Step::Packet(packet) => self.start_packet(packet),
                    Step::Notice(notice) => match notice.begin.zip(until) {
                        Some((time, until)) if time.nanoseconds > until => {
                            self.next_time = time.nanoseconds;
                            self.steps.push_front(Step::Notice(notice));
                            return Ok(true);
                        }
                        _ => batch.notify(notice),
                    },
                }
            } else {
                let Some(packets) = &mut self.packets else { return Ok(false) };
                if !packets.advance(&mut self.steps)? {
                    self.packets = None;
                }
            }
        }
    }

    fn start_packet(&mut self, packet: RawPacket) {
        self.context.truncate(0);
        // Reading the header again gives this thread the context, and the lengths that events may refer to.
        let data = &packet.source[packet.offset..];
        let header = PacketInfo::read(&self.stream.metadata, &mut self.machine, data, &mut self.context, true);
        let info = &packet.info;
        if !self.plan.chained {
            (self.cycles, self.last_event) = (info.begin.unwrap_or(0), 0);
        } else if let Some(begin) = info.begin {
            self.cycles = advance_clock(self.cycles, begin, mask(info.widths.begin)).max(begin);
        }
        let end = info.content_bits.unwrap_or(u64::MAX).min(packet.length as u64 * 8);
        let position = header.map_or(end, |header| header.header_bits);
        self.current = Some(Current { position, end, entry: None, wake: Wake::at(packet.offset), packet });
    }

    fn end_packet(&mut self, fault: Option<Fault>, batch: &mut Batch) {
        let Some(Current { packet, position, end, .. }) = self.current.take() else { return };
        let offset = (position.min(end) / 8) as usize;
        let rest = &packet.source[packet.offset..][offset..end.div_ceil(8) as usize];
        let is_unsized = packet.info.size_bits.is_none();
        let skipped = rest.len() as u64;
        let kind = match fault {
            None | Some(Fault::PastContent) if packet.is_cut_off() => {
                NoticeKind::Damage { fault: Fault::CutOff, skipped }
            }
            None => return,
            // A file holds whole bytes, so with no size to say otherwise, its last few bits are padding.
            Some(Fault::PastContent) if is_unsized && end - position < 8 => return,
            Some(Fault::PastContent) if is_unsized => NoticeKind::Damage { fault: Fault::CutOff, skipped },
            Some(Fault::UnknownEvent(0)) if is_unsized && rest.iter().all(|&byte| byte == 0) => {
                NoticeKind::TrailingZeros(skipped)
            }
            Some(fault) => NoticeKind::Damage { fault, skipped },
        };
        let mut notice = packet.notice(kind, offset);
        notice.begin = Timestamp::on(self.clock, Some(self.cycles));
        notice.end = Timestamp::on(self.clock, packet.info.end);
        notice.stream = Some(self.stream_index);
        batch.notify(notice);
    }

    fn step_back(&mut self, to: u64, batch: &mut Batch) {
        let Some(Current { packet, position, .. }) = &self.current else { return };
        let mut notice = packet.notice(NoticeKind::ClockSteppedBack, (position / 8) as usize);
        notice.begin = Timestamp::on(self.clock, Some(std::mem::take(&mut self.last_event)));
        notice.end = Timestamp::on(self.clock, Some(to));
        notice.stream = Some(self.stream_index);
        batch.notify(notice);
    }

    /// The index of the current packet in `batch`, to which it is added if need be.
    #[inline]
    fn entry(current: &mut Current, context: &Words, stream: usize, batch: &mut Batch) -> u32 {
        if let Some((_, index)) = current.entry.filter(|&(serial, _)| serial == batch.serial) {
            return index;
        }
        let RawPacket { source, offset, info, .. } = &current.packet;
        current.wake.advance(source, offset + (current.position / 8) as usize);
        let first = batch.words.len();
        context.slice(0..context.len()).iter().for_each(|&word| batch.words.push(word));
        let context = first..batch.words.len();
        batch.packets.push(PacketEntry { source: source.clone(), offset: *offset, stream, info: *info, context });
        current.entry = Some((batch.serial, batch.packets.len() as u32 - 1));
        batch.packets.len() as u32 - 1
    }

    /// The loop over events. `BIG` and `WIDE` say how the fields of the header table and of fixed bodies are loaded.
    fn decode<const BIG: bool, const WIDE: bool>(
        &mut self,
        batch: &mut Batch,
        events: usize,
        until: Option<i64>,
    ) -> Stop {
        let Some(current) = self.current.as_mut().filter(|current| current.position < current.end) else {
            return Stop::End;
        };
        let packet = Self::entry(current, &self.context, self.stream_index, batch);
        let (plan, machine, first_class) = (self.plan, &mut self.machine, self.stream.first_class);
        let data = &current.packet.source[current.packet.offset..];
        let timing = self.clock.filter(|_| until.is_some() || self.window != Window::default());
        let (until, window) = (until.unwrap_or(i64::MAX), self.window);
        let (mut position, end, mut cycles, mut last_event) =
            (current.position, current.end, self.cycles, self.last_event);
        let max_words = events * Batch::WORDS_PER_EVENT;

        let stop = loop {
            if position >= end {
                break Stop::End;
            }
            let first_word = batch.words.len();
            let header = match plan.table.decode::<BIG>(data, position) {
                Some(header) => header,
                None => match general_header(self.stream, machine, data, position..end, cycles, &mut batch.words) {
                    Ok(header) => header,
                    Err(fault) => break Stop::Fault(fault),
                },
            };
            if header.end > end {
                break Stop::Fault(Fault::PastContent);
            }
            let now = advance_clock(cycles, header.time, header.time_mask);
            let mut is_wanted = true;
            if let Some(clock) = timing {
                let time = clock.nanoseconds(now);
                if time > until {
                    self.next_time = time;
                    break Stop::Later;
                }
                is_wanted = window.overlaps(Some(time), Some(time));
            }
            if now < last_event {
                break Stop::SteppedBack { to: now };
            }
            let mut is_full = false;
            (position, cycles) = match &plan.bodies[header.class] {
                Body::Fixed(run) => {
                    let start = run.start(header.end);
                    let after = start + run.bits();
                    if after > end {
                        break Stop::Fault(Fault::PastContent);
                    } else if after == position {
                        break Stop::Fault(Fault::EmptyEvent);
                    }
                    run.read_as::<BIG, WIDE>(data, start, &mut batch.words);
                    (after, now)
                }
                Body::General(ops) => {
                    machine.start_event();
                    // A field of the body may be a timestamp too.
                    machine.clock = now;
                    let after = machine.run(ops, data, header.end, end, &mut batch.words);
                    let Some(after) = after.filter(|&after| after > position) else {
                        batch.words.truncate(first_word);
                        break Stop::Fault(if after.is_some() { Fault::EmptyEvent } else { machine.fault });
                    };
                    batch.bytes += machine.weight();
                    is_full = batch.bytes >= events * Batch::BYTES_PER_EVENT;
                    (after, machine.clock)
                }
            };
            last_event = now;
            if is_wanted {
                let (class, end_word) = ((first_class + header.class) as u32, batch.words.len() as u32);
                batch.records.push(Record { cycles: now, class, packet, first_word: first_word as u32, end_word });
            } else {
                batch.words.truncate(first_word);
            }
            if is_full || batch.records.len() >= events || batch.words.len() >= max_words {
                break Stop::Full;
            }
        };
        (current.position, self.cycles, self.last_event) = (position, cycles, last_event);
        stop
    }
}

/// Decodes an event header that the table does not cover.
#[inline(never)]
fn general_header(
    stream: &Stream,
    machine: &mut Machine,
    data: &[u8],
    bits: std::ops::Range<u64>,
    cycles: u64,
    scratch: &mut Words,
) -> Result<Shortcut, Fault> {
    let first_word = scratch.len();
    machine.start_event();
    machine.clock = cycles;
    let end =
        machine.run(&stream.metadata.plan.streams[stream.class].event_header, data, bits.start, bits.end, scratch);
    scratch.truncate(first_word);
    let id = machine.take(Register::Role(Role::EventId)).map(|(id, _)| id);
    let end = end.ok_or(machine.fault)?;
    let class = stream.class().event_index(id).ok_or(Fault::UnknownEvent(id.unwrap_or(0)))?;
    Ok(Shortcut { class, time: machine.clock, time_mask: u64::MAX, end })
}
