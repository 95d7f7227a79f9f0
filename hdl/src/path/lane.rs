//! The dimensions of one clock domain's data path.

use tracefab_schema::Layout;
use tracefab_schema::layout::{HeaderForm, PacketRole, Record, Stream, bits_for};
use tracefab_schema::model::{Domain, Event, Family};

use super::pieces::{self, Piece};
use crate::instruments::Instruments;
use crate::rtl::{Block, Clock, Design, Ports, Sig, constant};
use crate::start::Start;
use crate::trigger;

/// No more pieces than this can be picked one after another in a cycle. A higher `rate` takes whole rows.
const MOST_RANKED_PIECES: u32 = 4;
/// From this depth on, a second loss cannot begin before the packer has taken the count of the first.
const DEPTH_THAT_OUTLASTS_A_LOSS: u32 = 128;
/// A wide packer's rows keep their places while they pass through its pipeline.
const LEAST_WIDE_DEPTH: u32 = 32;
/// Main cycles for which a further domain's ring must take rows between being crowded and its first eviction.
const CYCLES_TO_EVICT: u32 = 40;
/// Main cycles by which the count of a further domain's rows after the trigger may run over.
const CYCLES_TO_COUNT: u32 = 16;
/// What the slowest ECP5 manages from a block RAM through a multiplexer.
const FASTEST_DIRECT_READ_HZ: u64 = 100_000_000;

/// One domain's way from probes to packets.
///
/// A wide packer sees a piece in a *frame*: the event header ends at bit `body_start`, whatever its form, and the piece
/// begins there. So a record is one run of the frame's bits, and needs no shifter to be put together. A serial
/// packer's frame holds only the piece.
#[derive(Debug)]
pub struct Lane<'a> {
    /// What it is a part of.
    pub design: &'a Design,
    /// That of the whole core.
    pub layout: &'a Layout,
    /// Where its counters begin.
    pub start: &'a Start,
    /// Its place among the schema's domains.
    pub index: usize,
    /// Its events.
    pub stream: &'a Stream,
    /// Those of all its events.
    pub pieces: Vec<Piece>,
    /// The bit of a frame at which a piece begins.
    pub body_start: u32,
    /// The length of a frame.
    pub frame_bits: u32,
    /// Positions in frames and packets count in units of this many bits.
    pub unit_bits: u32,
}

impl<'a> Lane<'a> {
    /// The lane of the domain at `index`.
    pub fn new(design: &'a Design, layout: &'a Layout, start: &'a Start, index: usize) -> Self {
        let stream = &layout.streams[index];
        let pieces = pieces::of_stream(stream, layout.byte_aligned);
        let (header, chunk) = (&layout.event_header, layout.sizing.chunk_bits);
        let mut lane =
            Self { design, layout, start, index, stream, pieces, body_start: 0, frame_bits: 0, unit_bits: 1 };
        let longest_job = lane.longest_piece_bits() + lane.longest_followers_bits();
        // A chunk starts where the header of back-to-back events does, or earlier if the rest still fits in it.
        let busy = stream.records.iter().map(|record| header.bits(busy_form(layout, record))).max().unwrap_or(0);
        let in_first_chunk = header.max_bits().min(busy.max(chunk.saturating_sub(longest_job)));
        let header_room = in_first_chunk + (header.max_bits() - in_first_chunk).next_multiple_of(chunk);
        lane.body_start = if chunk == 1 { 0 } else { header_room };
        lane.unit_bits = if layout.byte_aligned && chunk > 1 { 8 } else { 1 };
        lane.frame_bits = lane.body_start + longest_job;
        lane
    }

    /// How many pieces the packer takes in a cycle.
    pub fn pieces_in_a_job(&self) -> u32 {
        let (wanted, pieces) = (self.layout.sizing.events_at_once, self.pieces.len().max(1) as u32);
        if wanted > MOST_RANKED_PIECES { pieces } else { wanted.min(pieces) }
    }

    /// The most bits that one piece may take.
    pub fn longest_piece_bits(&self) -> u32 {
        self.pieces.iter().map(|piece| piece.most_bits).max().unwrap_or(0)
    }

    /// The most that the further pieces of a job can add to its first.
    fn longest_followers_bits(&self) -> u32 {
        let mut lengths: Vec<_> =
            self.pieces.iter().skip(1).map(|it| self.busy_header_bits(it) + it.most_bits).collect();
        lengths.sort_unstable();
        lengths.iter().rev().take(self.pieces_in_a_job() as usize - 1).sum()
    }

    /// Its clock domain.
    pub fn domain(&self) -> &'a Domain {
        &self.layout.schema.domains[self.index]
    }

    /// Whether that is the domain of `clk`.
    pub fn is_main(&self) -> bool {
        self.index == 0
    }

    /// Whether the packer takes a bit in a cycle.
    pub fn is_serial(&self) -> bool {
        self.layout.sizing.chunk_bits == 1
    }

    /// Block RAM is slow to deliver, so a register follows it, at a cell for each bit. A serial lane does without if
    /// that saves many cells, the clock leaves time on any device, and there are few fields to select among.
    pub fn reads_block_ram_directly(&self) -> bool {
        let row_bits = self.pieces.iter().map(|piece| piece.most_bits).sum();
        self.is_serial()
            && !self.queue_has_output_register()
            && self.layout.schema.clock_hz() <= FASTEST_DIRECT_READ_HZ
            && self.pieces.len() <= 8
            && (if self.stream.history.is_some() { 0 } else { 33 }..=96).contains::<u32>(&row_bits)
    }

    /// `name`, with the domain's in front unless that is the main one.
    pub fn name(&self, name: &str) -> String {
        self.domain().prefixed(name)
    }

    /// Whether that register is the block RAM's own, and so in the queue. Only an ECP5 needs that, and has one.
    pub fn queue_has_output_register(&self) -> bool {
        self.layout.schema.family == Some(Family::Ecp5)
    }

    /// The stages that a packer puts behind the queue's words: 1, or 0.
    pub fn row_stages(&self) -> u32 {
        u32::from(!self.reads_block_ram_directly() && !self.queue_has_output_register())
    }

    /// A module of this lane, as [`Design::module`] makes one.
    pub fn module<I: Ports, O: Ports>(
        &self,
        name: &str,
        clock: Clock,
        about: &str,
        inputs: I,
        body: impl FnOnce(Block, I) -> O,
    ) -> O {
        self.design.module(&self.domain().prefixed(name), clock, about, inputs, body)
    }

    /// A wire between this lane's modules, whose driver is built later.
    pub fn forward(&self, name: &str, width: u32) -> Sig {
        self.design.forward(&self.domain().prefixed(name), width)
    }

    /// What counts, samples and checks this domain's buses.
    pub(crate) fn instruments(&self) -> Instruments<'a> {
        Instruments { design: self.design, schema: &self.layout.schema, index: self.index }
    }

    /// The event that `piece` is a part of.
    pub fn record_of(&self, piece: &Piece) -> &'a Record {
        &self.stream.records[piece.record]
    }

    /// Its events, in the order of their records.
    pub fn events(&self) -> impl Iterator<Item = &'a Event> {
        self.stream.records.iter().map(|record| self.layout.event(record))
    }

    /// The width of a full timestamp.
    pub fn time_bits(&self) -> u32 {
        self.layout.packet.field(&PacketRole::End).bits
    }

    /// Width of a position in the frame. It always has room for a chunk's number.
    pub fn position_bits(&self) -> u32 {
        bits_for(u64::from(self.frame_bits.max(2 * self.layout.sizing.chunk_bits) / self.unit_bits - 1))
    }

    /// The position of frame bit `bit`.
    pub fn position(&self, bit: u32) -> Sig {
        constant(u64::from(bit / self.unit_bits), self.position_bits())
    }

    /// The position of the last unit of `piece` with `units` in its tail.
    pub fn stop(&self, piece: &Piece, units: u32) -> Sig {
        // A serial packer aligns each event before it starts, not after the one before.
        let unsent = if self.is_serial() { piece.padding_bits } else { 0 };
        self.position((self.body_start + piece.bits_with(units) - unsent).saturating_sub(1))
    }

    /// Size of the header before `piece` in an event that follows another at once.
    pub fn busy_header_bits(&self, piece: &Piece) -> u32 {
        let header = &self.layout.event_header;
        if piece.starts_event { header.bits(busy_form(self.layout, self.record_of(piece))) } else { 0 }
    }

    /// Bits that a cycle in which everything fires puts into a packet, if it follows another such cycle.
    pub fn busy_row_bits(&self) -> u32 {
        self.pieces.iter().map(|piece| self.busy_header_bits(piece) + piece.most_bits).sum()
    }

    /// The same after any gap.
    pub fn longest_row_bits(&self) -> u32 {
        let first_header =
            self.pieces.iter().filter(|piece| piece.starts_event).map(|p| self.busy_header_bits(p)).min();
        self.busy_row_bits() + first_header.map_or(0, |bits| self.layout.event_header.max_bits() - bits)
    }

    /// Rows in the queue: enough for a burst, and for a recorder's ring.
    pub fn queue_depth(&self) -> u32 {
        // Admission's count must settle before the queue can fill again; a wider count takes longer.
        let is_quick = self.is_main() && self.layout.packet.field(&PacketRole::Discarded).bits <= 48;
        let least = if !self.is_serial() {
            LEAST_WIDE_DEPTH
        } else if is_quick {
            8
        } else {
            16
        };
        // A row without events, or a wide packer's current one, may hold a place. In a long burst it leaves in time.
        let burst = self.layout.schema.burst;
        let kept = u32::from(burst < DEPTH_THAT_OUTLASTS_A_LOSS || !self.is_serial() && !self.is_main());
        let ring = match self.stream.history {
            Some(history) if self.is_main() => history.rows,
            Some(_) => self.kept_rows() + 2 * self.eviction_step() + CYCLES_TO_EVICT * self.rows_in_a_main_cycle(),
            None => 0,
        };
        (burst + kept).max(ring).max(least).next_power_of_two()
    }

    /// The rows that a further domain's ring never evicts: the window's, and those in which the trigger is on its way.
    pub fn kept_rows(&self) -> u32 {
        let overrun = CYCLES_TO_COUNT + trigger::lag(&self.layout.schema);
        self.stream.history.map_or(0, |history| history.rows + overrun * self.rows_in_a_main_cycle())
    }

    /// The rows that it evicts at once, in one of four cycles at best; 1 without a recorder.
    pub fn eviction_step(&self) -> u32 {
        self.stream.history.map_or(1, |_| (4 * self.rows_in_a_main_cycle()).next_power_of_two())
    }

    fn rows_in_a_main_cycle(&self) -> u32 {
        self.domain().hz.div_ceil(self.layout.schema.clock_hz()) as u32
    }

    /// Whether admission copies its count when a loss ends, since it may count on before the packer has taken it.
    pub fn sets_count_aside(&self) -> bool {
        !self.is_main() || self.queue_depth() < DEPTH_THAT_OUTLASTS_A_LOSS
    }
}

fn busy_form<'a>(layout: &'a Layout, record: &Record) -> &'a HeaderForm {
    &layout.event_header.forms[layout.event_header.form_for(record.id, 1)]
}
