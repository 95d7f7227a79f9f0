//! Decodes the events of a stream's packets into batches.

use std::collections::VecDeque;
use std::ops::Range;

use super::file::RawPacket;
use super::packets::{PacketStream, Step};
use super::sequence::mask;
use super::skim::{Ahead, Place, Skim};
use super::source::Wake;
use crate::batch::{PacketEntry, Record};
use crate::compressed::{self, Pause, Wanted};
use crate::metadata::{Clock, Role};
use crate::plan::{Body, Header, Machine, Register, StreamPlan, Words, advance_clock};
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
    /// Events have been passed over, and must be taken first.
    Ahead,
    End,
    SteppedBack {
        to: u64,
    },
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
    /// Made for the first packet of a compressed stream.
    expansion: Option<Box<compressed::Cursor<'t>>>,
    /// The clock's value; apart from the machine's so that a header can be read ahead.
    cycles: u64,
    last_event: u64,
    /// Events of the current packet that have been passed over, and wait for their turn.
    ahead: Ahead,
    /// After a call of `fill` that stopped at its time limit, the time of what comes next; else `i64::MIN`.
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
            expansion: None,
            cycles: 0,
            last_event: 0,
            ahead: Ahead::default(),
            next_time: i64::MIN,
        }
    }

    pub fn steps(&mut self) -> &mut VecDeque<Step> {
        &mut self.steps
    }

    /// In a packet that has not been decoded to its end: the bit after its last decoded event.
    pub fn position(&self) -> Option<u64> {
        self.current.as_ref().map(|current| current.position)
    }

    /// Appends to `batch` until it is full for `weight`, or what comes next is later than `until`.
    /// Returns false at the end of the stream.
    #[inline]
    pub fn fill(&mut self, batch: &mut Batch, weight: usize, until: Option<i64>) -> Result<bool, Error> {
        if self.take_ahead(batch, weight, until) { Ok(true) } else { self.read(batch, weight, until) }
    }

    /// The same for the events that have been passed over. Returns whether any are left.
    #[inline(always)]
    fn take_ahead(&mut self, batch: &mut Batch, weight: usize, until: Option<i64>) -> bool {
        self.next_time = i64::MIN;
        let Some(current) = self.current.as_mut().filter(|_| !self.ahead.is_empty()) else { return false };
        let packet = Self::entry(current, &self.context, self.stream_index, batch);
        self.next_time = self.ahead.take(batch, packet, weight, self.window, until.unwrap_or(i64::MAX));
        !self.ahead.is_empty()
    }

    fn read(&mut self, batch: &mut Batch, weight: usize, until: Option<i64>) -> Result<bool, Error> {
        loop {
            if self.current.is_some() {
                let is_timed = self.clock.is_some() && (until.is_some() || self.window != Window::default());
                let limit = until.unwrap_or(i64::MAX);
                let stop = match (self.plan.table.is_big_endian, is_timed) {
                    _ if self.expansion.is_some() => self.expand(batch, weight, is_timed, limit),
                    (false, false) => self.decode::<false, false>(batch, weight, limit),
                    (false, true) => self.decode::<false, true>(batch, weight, limit),
                    (true, false) => self.decode::<true, false>(batch, weight, limit),
                    (true, true) => self.decode::<true, true>(batch, weight, limit),
                };
                match stop {
                    Stop::Full | Stop::Later => return Ok(true),
                    Stop::Ahead if self.take_ahead(batch, weight, until) => return Ok(true),
                    Stop::Ahead => {}
                    Stop::End => self.end_packet(None, batch),
                    Stop::Fault(_) if self.skip_text(batch) => {}
                    Stop::Fault(fault) => self.end_packet(Some(fault), batch),
                    Stop::SteppedBack { to } => self.step_back(to, batch),
                }
            } else if batch.is_full(weight) {
                return Ok(true);
            } else if let Some(step) = self.steps.pop_front() {
                match step {
                    Step::Packet(packet) => self.start_packet(packet),
                    Step::Wait(time) if until.is_some_and(|until| time > until) => {
                        self.next_time = time;
                        return Ok(true);
                    }
                    Step::Wait(_) => {}
                    Step::Notice(notice) => match notice.begin.zip(until) {
                        Some((time, until)) if time.nanoseconds > until => {
                            self.next_time = time.nanoseconds;
                            self.steps.push_front(Step::Notice(notice));
                            return Ok(true);
                        }
                        _ => {
                            if notice.kind == NoticeKind::ClockSteppedBack {
                                (self.last_event, self.cycles) = (0, 0);
                            }
                            batch.notify(notice);
                        }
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
        self.context.clear();
        // Reading the header again gives this thread the context, and the lengths that events may refer to.
        let data = &packet.source[packet.offset..];
        let header = PacketInfo::read(&self.stream.metadata, &mut self.machine, data, &mut self.context, true);
        let info = &packet.info;
        if !self.plan.chained {
            self.cycles = info.begin.unwrap_or(0);
        } else if let Some(begin) = info.begin {
            self.cycles = advance_clock(self.cycles, begin, mask(info.widths.begin)).max(begin);
        }
        if let Some(format) = &self.plan.compressed {
            self.expansion.get_or_insert_with(|| Box::new(compressed::Cursor::new(format))).start_packet(info);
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

    /// Where events come with no packets to find the next good one by, passes over lines of text such as a greeting.
    fn skip_text(&mut self, batch: &mut Batch) -> bool {
        const SHORTEST_TEXT: usize = 6;
        let is_bare = |current: &&mut Current| current.packet.info.size_bits.is_none();
        let Some(Current { packet, position, .. }) = self.current.as_mut().filter(is_bare) else { return false };
        let offset = position.div_ceil(8) as usize;
        let rest = &packet.source[packet.offset + offset..];
        let text = rest.iter().take_while(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).count();
        // An event may start with a line feed, so an empty line is not part of the text.
        let last_end = rest[..text].windows(2).rposition(|pair| pair[0] != b'\n' && pair[1] == b'\n');
        let Some(skipped) = last_end.map(|at| at + 2).filter(|&bytes| bytes >= SHORTEST_TEXT) else { return false };
        let mut notice = packet.notice(NoticeKind::Damage { fault: Fault::Text, skipped: skipped as u64 }, offset);
        notice.begin = Timestamp::on(self.clock, Some(self.cycles)).filter(|_| offset > 0);
        notice.stream = Some(self.stream_index);
        batch.notify(notice);
        *position = 8 * (offset + skipped) as u64;
        true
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
    #[inline(always)]
    fn entry(current: &mut Current, context: &Words, stream: usize, batch: &mut Batch) -> u32 {
        match current.entry {
            Some((serial, index)) if serial == batch.serial => index,
            _ => Self::new_entry(current, context, stream, batch),
        }
    }

    fn new_entry(current: &mut Current, context: &Words, stream: usize, batch: &mut Batch) -> u32 {
        let RawPacket { source, offset, info, .. } = &current.packet;
        current.wake.advance(source, offset + (current.position / 8) as usize);
        let first = batch.words.len();
        batch.words.extend_from_slice(context);
        let context = first..batch.words.len();
        batch.weight += context.len() + Batch::EVENT_WEIGHT;
        let (source, scale) = (source.clone(), batch.trace.streams[stream].clock().map(|clock| clock.scale));
        batch.packets.push(PacketEntry { source, offset: *offset, stream, info: *info, scale, context });
        current.entry = Some((batch.serial, batch.packets.len() as u32 - 1));
        batch.packets.len() as u32 - 1
    }

    /// What [`decode`](Self::decode) does, for a compressed packet.
    fn expand(&mut self, batch: &mut Batch, full: usize, is_timed: bool, until: i64) -> Stop {
        let (Some(current), Some(cursor)) = (&mut self.current, &mut self.expansion) else { return Stop::End };
        if current.entry.is_none() && current.position >= current.end {
            return Stop::End;
        }
        let packet = Self::entry(current, &self.context, self.stream_index, batch);
        let (first_class, clock, window) = (self.stream.first_class, self.clock.filter(|_| is_timed), self.window);
        let (data, mut content) = (&current.packet.source[current.packet.offset..], current.position..current.end);
        let pause = cursor.fill(data, &mut content, &Wanted { first_class, packet, full, clock, window, until }, batch);
        (current.position, self.cycles) = (content.start, cursor.time);
        match pause {
            Pause::Full => Stop::Full,
            Pause::Later(time) => {
                self.next_time = time;
                Stop::Later
            }
            Pause::End(fault) => fault.map_or(Stop::End, Stop::Fault),
        }
    }

    /// The loop over events. `BIG` is the header table's byte order; `TIMED` says whether times limit what is wanted.
    #[inline(never)]
    fn decode<const BIG: bool, const TIMED: bool>(&mut self, batch: &mut Batch, full: usize, until: i64) -> Stop {
        let Some(current) = self.current.as_mut().filter(|current| current.position < current.end) else {
            return Stop::End;
        };
        let packet = Self::entry(current, &self.context, self.stream_index, batch);
        let (plan, machine, first_class) = (self.plan, &mut self.machine, self.stream.first_class);
        let (data, base) = (&current.packet.source[current.packet.offset..], current.packet.offset as u64 * 8);
        let (mut position, end) = (current.position, current.end);
        let (mut cycles, mut last_event, mut weight) = (self.cycles, self.last_event, batch.weight);

        let stop = loop {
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
            if TIMED && let Some(clock) = self.clock {
                let time = clock.nanoseconds(now);
                if time > until {
                    self.next_time = time;
                    break Stop::Later;
                }
                is_wanted = self.window.overlaps(Some(time), Some(time));
            }
            if now < last_event {
                break Stop::SteppedBack { to: now };
            }
            let record = Record::new(now, first_class + header.class, packet);
            // A field of the body may be a timestamp too.
            machine.clock = now;
            let (body, first_word) = (&plan.bodies[header.class], batch.words.len());
            let passed = pass_body(body, machine, data, header.end..end, &mut batch.words);
            let Some(bits) = passed.clone().filter(|bits| bits.end > position) else {
                batch.words.truncate(first_word);
                break Stop::Fault(if passed.is_some() { Fault::EmptyEvent } else { machine.fault });
            };
            (position, cycles, last_event) = (bits.end, machine.clock, now);
            match body {
                _ if !is_wanted => batch.words.truncate(first_word),
                Body::General(_) => weight += batch.push_decoded(record, first_word) + machine.weight(),
                Body::Fixed(run) => weight += batch.push_unread(record, base + bits.start, run.count()),
                Body::Outlined(..) => {
                    let words = batch.words.drain(first_word..).len();
                    weight += batch.push_unread(record, base + bits.start, words) + machine.weight();
                }
            }
            if !matches!(body, Body::General(_)) {
                let (skim, place) = (Skim { plan, data, base, end, first_class }, Place { position, cycles });
                Place { position, cycles } = match self.clock.filter(|_| TIMED) {
                    None => skim.into_batch::<BIG>(place, batch, packet, &mut weight, full),
                    Some(clock) => skim.ahead::<BIG>(place, clock, &mut self.ahead),
                };
                last_event = cycles;
                if !self.ahead.is_empty() {
                    break Stop::Ahead;
                }
            }
            if position >= end {
                break Stop::End;
            } else if weight >= full {
                break Stop::Full;
            }
        };
        (current.position, self.cycles, self.last_event, batch.weight) = (position, cycles, last_event, weight);
        stop
    }
}

/// Decodes a general body, or passes over a fixed one, within `bits`. Returns the bits that it takes.
#[inline(always)]
fn pass_body(
    body: &Body,
    machine: &mut Machine,
    data: &[u8],
    bits: Range<u64>,
    words: &mut Words,
) -> Option<Range<u64>> {
    match body {
        Body::Fixed(run) => {
            let start = run.start(bits.start);
            machine.fault = Fault::PastContent;
            Some(start..start + run.bits()).filter(|taken| taken.end <= bits.end)
        }
        Body::General(steps) | Body::Outlined(steps, _) => {
            machine.start_event();
            Some(bits.start..machine.run_inline(steps, data, bits.start, bits.end, words)?)
        }
    }
}

/// Decodes an event header that the table does not cover.
#[inline(never)]
fn general_header(
    stream: &Stream,
    machine: &mut Machine,
    data: &[u8],
    bits: Range<u64>,
    cycles: u64,
    scratch: &mut Words,
) -> Result<Header, Fault> {
    let first_word = scratch.len();
    machine.start_event();
    machine.clock = cycles;
    let end =
        machine.run(&stream.metadata.plan.streams[stream.class].event_header, data, bits.start, bits.end, scratch);
    scratch.truncate(first_word);
    let id = machine.take(Register::Role(Role::EventId)).map(|(id, _)| id);
    let end = end.ok_or(machine.fault)?;
    let class = stream.class().event_index(id).ok_or(Fault::UnknownEvent(id.unwrap_or(0)))?;
    Ok(Header { class, time: machine.clock, time_mask: u64::MAX, end })
}
