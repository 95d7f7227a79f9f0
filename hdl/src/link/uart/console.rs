//! The design's own UART, passed through the core. The protocol is [`tracefab_schema::control::console`].

use tracefab_schema::Layout;
use tracefab_schema::control::console::{KEY_SEED, MAGIC, PREFIX_BYTES};
use tracefab_schema::layout::CRC_BITS;

use super::divider::Divider;
use super::receive::{self, Received};
use crate::link::commands::{self, Bits};
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, concat, constant, high, low, ones, zeros};

const ABOUT_OUT: &str = "Sends each of the host's bytes to the design, 8N1. Reset leaves the line high.";
const ABOUT_QUEUE: &str = "Keeps the design's bytes until their turn on the link, and then sends all that wait. It has \
room for all that can come in the longest wait. Reset empties it.";
const FRAME_OVERHEAD_BYTES: u64 = PREFIX_BYTES as u64 + CRC_BITS as u64 / 8;
/// A frame's count has 16 bits.
const MOST_QUEUE_BYTES: u64 = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub struct Console {
    divider: Divider,
    queue_bytes: u32,
}

impl Console {
    /// That of `layout`, if it has one. `reply_bits` is the longest reply.
    pub fn of(layout: &Layout, reply_bits: u64) -> Option<Self> {
        let baud = layout.schema.link.console_baud()?;
        let share = f64::from(baud) / f64::from(layout.schema.link_needs().baud?);
        // A turn of the link is one packet and the console's frame, each after a reply. A second packet is the margin.
        let packet_bytes = u64::from(layout.packet.packet_bits(layout.sizing.slot_bits)) / 8;
        let others = 2 * (packet_bytes + reply_bits / 8 + FRAME_OVERHEAD_BYTES);
        let in_a_turn = others as f64 * share / (1.0 - share);
        let queue_bytes = (in_a_turn.ceil() as u64 + 2).next_power_of_two().clamp(16, MOST_QUEUE_BYTES);
        Some(Self { divider: Divider::new(layout.schema.clock_hz(), baud), queue_bytes: queue_bytes as u32 })
    }

    /// How long a frame of the design's bytes can keep packets off the link.
    pub fn longest_frame_bits(self) -> u64 {
        8 * (u64::from(self.queue_bytes) + FRAME_OVERHEAD_BYTES)
    }

    /// Adds the port on which the design receives the bytes that the host has put among `bits`.
    pub fn pass_to_design(self, design: &Design, clock: Clock, bits: Bits) {
        let byte = commands::find_words(design, clock, "console_check", KEY_SEED, 8, bits);
        let (_, line) = design.module("console_out", clock, ABOUT_OUT, ("byte", byte), |b, (_, byte)| {
            let tick = self.divider.ticks(b, b.clock.reset.expect("the main clock has a reset"), 0);
            let frame = b.state_from("bits_left", ones(10)).note("The line, then the start bit and the data");
            frame.when(byte.valid, concat([high(), low(), byte.word])).when(tick, concat([frame.above(1), high()]));
            ("line", frame.bit(0))
        });
        design.output("console_rx", line, "Console: to the receive pin of the design's UART");
    }

    /// Adds the port on which the design sends, and returns its bytes as frames without their CRC.
    pub fn take_from_design(self, design: &Design, clock: Clock) -> Stream {
        let line = design.async_input("console_tx", 1, "Console: from the transmit pin of the design's UART");
        let bits = receive::build(design, clock, "console_in", self.divider, line);
        design.module("console_queue", clock, ABOUT_QUEUE, bits, |b, bits| ("frame", self.queue(b, bits))).1
    }

    fn queue(self, b: Block, Received { bit, ends }: Received) -> Stream {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum State {
            Idle,
            Prefix,
            Reading,
            Sending,
        }
        use State::*;
        let memory = b.memory("bytes", 8, self.queue_bytes);
        let byte = b.reg("byte_so_far", 8);
        byte.when(bit.valid, concat([byte.above(1), bit.value]));
        let writes = b.flag("is_whole", ends);
        let [write_at, read_at] = ["write_at", "read_at"].map(|name| b.state(name, memory.address_bits(), 0));
        b.write(memory, writes, write_at, byte);
        write_at.when(writes, write_at.plus(1));

        let (state, ready) = (b.one_hot_machine("state", &[Idle, Prefix, Reading, Sending]), b.forward("ready", 1));
        let place = b.reg("prefix_place", 3);
        place.when(!state.is(Prefix), zeros(3)).when(ready, place.stepped(high()));
        // The count is taken as late as it can be, once the frame has the link.
        let end = b.hold("frame_end", state.is(Prefix) & !place.at_least(MAGIC.len() as u64 - 1), write_at);
        let count = b.flop("frame_bytes", end - read_at).resize(16);
        let stored = b.read(memory, "stored_byte", state.is(Reading), read_at);
        read_at.when(state.is(Reading), read_at.plus(1));
        let last = b.wire("is_last", state.is(Sending) & read_at.equals(end));
        state.go(Idle, b.flag("has_bytes", state.is(Idle) & !read_at.equals(write_at)), Prefix);
        state.go(Prefix, ready & place.is(PREFIX_BYTES as u64 - 1), Reading).go(Reading, high(), Sending);
        state.go(Sending, ready & last, Idle).go(Sending, ready, Reading);

        let prefix = MAGIC.map(|byte| constant(byte.into(), 8)).into_iter().chain(count.chunks(8));
        let prefix =
            b.case("prefix_byte", place, (0..).map(|at| constant(at, 3)).take(PREFIX_BYTES).zip(prefix), zeros(8));
        Stream { data: state.is(Sending).mux(stored, prefix), valid: state.is_any(&[Prefix, Sending]), last, ready }
    }
}
