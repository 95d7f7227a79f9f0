//! The transmitter, which also picks the source of each packet and appends its CRC.
//!
//! Everything follows the bit counter, and a bit lasts at least four cycles. So a source holds each byte while a
//! pipelined multiplexer walks over it, and there is no shift register and no handshake but one pulse per byte.

use tracefab_schema::layout::CRC_BITS;

use super::divider::Divider;
use crate::link::reply;
use crate::parts::crc::POLYNOMIAL;
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, high, ones, ports, select, zeros};

const ABOUT: &str = "Sends packets and replies as 8N1 bytes, each followed by its CRC-32. \
Reset abandons the one in progress and leaves the line high.";

/// Values of the bit counter. Data bits wrap round to the stop bit, which is 0.
const START_BIT: u64 = 1;
const FIRST_DATA_BIT: u64 = 8;

ports! {
    pub struct Inputs {
        /// Bytes of packets, without their CRC
        pub packet: Stream,
        /// It goes first when both wait
        pub reply: Option<reply::Serial>,
    }
}

/// The byte that is being sent.
struct Source {
    valid: Sig,
    last: Sig,
    bit: Sig,
}

/// Returns the line.
pub fn build(design: &Design, clock: Clock, divider: Divider, inputs: Inputs) -> Sig {
    design.module("uart_out", clock, ABOUT, inputs, |b, inputs| ("line", transmit(b, divider, inputs))).1
}

fn transmit(b: Block, divider: Divider, Inputs { packet, reply }: Inputs) -> Sig {
    let tick = divider.hurried_ticks(b, b.clock.reset.expect("the main clock has a reset"));
    let start_bit = constant(START_BIT, 4).named("START_BIT");
    let next = b.state_from("next_bit", start_bit).note("0: the stop bit; 1: the start bit; 8 to 15: data");
    let (in_data, index) = (b.wire("in_data", next.msb()), next.bits(0..3));
    let offered = b.state("offered", 1, 0).note("There is a byte to send");
    let starts = b.wire("starts", next.bit(0) & offered);
    let after_gap = starts.mux(constant(FIRST_DATA_BIT, 4).named("FIRST_DATA_BIT"), start_bit);
    next.when(tick, in_data.mux(next.stepped(high()), after_gap));
    // A source has the last data bit and the stop bit to come up with its next byte.
    let ends_byte = b.wire("ends_byte", tick & next.all());
    let byte_sent = b.flag("byte_sent", ends_byte);

    let trailer = b.state("trailer", 3, 0).note("4 to 7 during the CRC's bytes");
    let in_trailer = b.wire("in_trailer", trailer.msb());
    let halves = concat(packet.data.chunks(4).iter().map(|half| select(index, &half.chunks(1))));
    let halves = b.flop("halves", halves).note("The candidate from each half of the packet's byte");
    let mut source = Source { valid: packet.valid, last: packet.last, bit: select(index.above(2), &halves.chunks(1)) };
    let mut is_packet = !in_trailer;
    if let Some(reply) = reply {
        let between = b.state("between", 1, 1).note("No packet or reply has begun");
        between.otherwise((byte_sent & trailer.all()) | (between & !in_data));
        let replying = b.hold("replying", between & !in_data, reply.busy).note("The bytes are the reply's");
        reply.index.drive(index);
        reply.taken.drive(byte_sent & replying & !in_trailer);
        is_packet = is_packet & !replying;
        source = Source {
            valid: source.valid | (replying & reply.busy),
            last: replying.mux(reply.last, source.last),
            bit: replying.mux(reply.value, source.bit),
        };
    }
    packet.ready.drive(b.flag("packet_byte_sent", ends_byte & is_packet));
    offered.otherwise(source.valid | in_trailer);
    trailer.when(byte_sent, in_trailer.mux(trailer.stepped(high()), concat([zeros(2), source.last])));

    let line = b.state("line", 1, 1).note("High while idle");
    let crc_bit = crc(b, b.flag("bit_sent", tick & in_data), line, in_trailer);
    let bit = b.flop("data_bit", in_trailer.mux(crc_bit, source.bit)).note("The next to go on the line");
    line.when(tick, in_data.mux(bit, !starts))
}

/// The next bit of the CRC of the bits `sent`. Shifting it out shifts in the ones that start the next packet.
fn crc(b: Block, step: Sig, sent: Sig, in_trailer: Sig) -> Sig {
    let crc = b.state_from("crc", ones(CRC_BITS)).note("Of the bits sent so far");
    let feedback = b.wire("feedback", !in_trailer & (sent ^ crc.bit(0)));
    let polynomial = constant(POLYNOMIAL.into(), CRC_BITS).named("POLYNOMIAL");
    crc.when(step, concat([crc.above(1), in_trailer]) ^ polynomial.masked(feedback));
    !crc.bit(0)
}
