//! The PHY's pins: the preamble, the frame check sequence (FCS), and bytes cut to the width of the wires.

use tracefab_schema::layout::CRC_BITS;
use tracefab_schema::link::Phy;

use crate::link::far_clock::FarClock;
use crate::parts::{crc, gray};
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, high, ones, ports, zeros};

pub const PREAMBLE_BYTE: u64 = 0x55;
/// The preamble's last byte.
pub const START_BYTE: u64 = 0xD5;
/// What the CRC register holds after a whole frame with a correct FCS.
const GOOD_RESIDUE: u64 = 0xDEBB_20E3;
/// The two clocks differ by at most 200 ppm, so little more than the crossing's own delay ever waits.
const CROSSING_ADDRESS_BITS: u32 = 4;

const ABOUT_RECEIVE: &str = "Turns the PHY's receive pins into the bytes of each frame, FCS included, and then says \
whether it was intact. Reset abandons the frame.";
const ABOUT_CROSSING: &str = "Brings received bytes to the transmit clock, which takes them as fast as they can come. \
Reset empties it, even while the receive clock stands.";
const ABOUT_TRANSMIT: &str = "Sends each byte on the PHY's pins, and fills in the FCS. Reset cuts the frame off.";

ports! {
    #[derive(Copy)]
    pub struct Received {
        /// A byte of the frame arrives
        pub valid: Sig,
        /// The frame has ended
        pub ends: Sig,
        /// The byte; at the end, bit 0 says that the frame was intact
        pub data: Sig,
    }

    /// What to send. It changes after each cycle with `tick`.
    #[derive(Copy)]
    pub struct Line {
        /// High once in the time of a byte
        pub tick: Sig,
        pub data: Sig,
        pub in_preamble: Sig,
        /// The byte counts towards the FCS
        pub in_frame: Sig,
        /// The next byte of the FCS goes in place of the data
        pub in_fcs: Sig,
    }

    struct ReceivePins {
        has_data: Sig,
        has_error: Sig,
        data: Sig,
    }

    struct CrossingInputs {
        rx: FarClock,
        received: Received,
    }

    struct TransmitPins {
        /// The pins carry a frame
        enable: Sig,
        /// The lowest bits of each byte go first
        data: Sig,
    }
}

/// Adds the clocks and the receive pins. Returns the transmit clock, and what is received on that clock.
pub fn receive(design: &Design, main: Clock, phy: Phy) -> (FarClock, Received) {
    let (tx, valid_pin) = match phy {
        Phy::Mii => (design.clock("eth_tx_clk", "MII transmit clock, from the PHY"), "eth_rx_dv"),
        Phy::Rmii => (design.clock("eth_ref_clk", "RMII clock, 50 MHz, which the PHY has too"), "eth_crs_dv"),
        Phy::Gmii => (design.clock("eth_gtx_clk", "GMII transmit clock, 125 MHz; send it to the PHY too"), "eth_rx_dv"),
    };
    let tx = FarClock::new(design, "ethernet_tx", main, tx);
    let own_clock = (phy != Phy::Rmii).then(|| design.clock("eth_rx_clk", "Receive clock, from the PHY"));
    let rx = own_clock.map(|rx| FarClock::new(design, "ethernet_rx", main, rx));
    let clock = rx.unwrap_or(tx).clock;
    let pins = ReceivePins {
        has_data: design.input(valid_pin, 1, clock, "The PHY is receiving"),
        has_error: design.input("eth_rx_er", 1, clock, "It found an error; tie it low if the PHY has no such pin"),
        data: design.input("eth_rxd", phy.data_bits(), clock, "Received data"),
    };
    let (_, received) = design.module("ethernet_receive", clock, ABOUT_RECEIVE, ("pin", pins), |b, (_, pins)| {
        ("received", assemble(b, phy, pins))
    });
    let Some(rx) = rx else { return (tx, received) };
    (tx, design.module("ethernet_crossing", tx.clock, ABOUT_CROSSING, CrossingInputs { rx, received }, cross).1)
}

fn assemble(b: Block, phy: Phy, pins: ReceivePins) -> Received {
    let (mut has_data, mut data) = (b.flop("has_data", pins.has_data), b.flop("sampled_data", pins.data));
    let mut has_error = b.flop("has_error", pins.has_error);
    if phy == Phy::Rmii {
        let either = has_data | pins.has_data;
        has_data = b.flop("has_dibit", either).note("CRS_DV is low in every other cycle while a frame's end drains");
        (data, has_error) = (b.flop("late_data", data), b.flop("late_error", has_error));
    }
    let byte = b.reg("byte_so_far", 8);
    let next_byte = b.wire("next_byte", concat([byte.above(phy.data_bits()), data]));
    byte.otherwise(next_byte);
    let in_frame = b.state("in_frame", 1, 0).note("The preamble is over");
    in_frame.otherwise(has_data & (in_frame | next_byte.equals(constant(START_BYTE, 8).named("START_BYTE"))));
    let is_whole = part_counter(b, phy, !in_frame);

    let crc = b.reg("fcs_check", CRC_BITS).note("The CRC of the frame so far");
    crc.when(!in_frame, ones(CRC_BITS))
        .otherwise(crc::shifted(crc, b.wire("feedback", data ^ crc.resize(data.width()))));
    let is_spoilt = b.reg("is_spoilt", 1).note("The PHY has reported an error since the preamble began");
    is_spoilt.otherwise(has_data & (is_spoilt | has_error));
    let is_intact =
        b.flop("is_intact", !is_spoilt & crc.equals(constant(GOOD_RESIDUE, CRC_BITS).named("GOOD_RESIDUE")));
    let ends = b.flag("received_ends", in_frame & !has_data);
    let valid = b.flag("received_valid", in_frame & has_data & is_whole);
    Received { valid, ends, data: concat([ends.mux(is_intact, byte.bit(0)), byte.above(1)]) }
}

/// High in the last cycle of each byte, counting from the end of `held`.
pub fn part_counter(b: Block, phy: Phy, held: Sig) -> Sig {
    let width = (8 / phy.data_bits()).ilog2();
    if width == 0 {
        return high();
    }
    let part = b.reg("byte_part", width).note("Which bits of the byte are on the pins");
    part.when(held, zeros(width)).otherwise(part.stepped(high())).all()
}

fn cross(tx: Block, CrossingInputs { rx, received }: CrossingInputs) -> (&'static str, Received) {
    let next = |count: Sig| gray::encode(gray::decode(count).stepped(high()));
    let memory = tx.memory("waiting", 9, 1 << CROSSING_ADDRESS_BITS);
    let writes = received.valid | received.ends;
    let written = tx.clocked(rx.clock).state("write_count", CROSSING_ADDRESS_BITS, 0).note("In Gray code");
    written.when(writes, next(written));
    tx.clocked(rx.clock).write(memory, writes, written, concat([received.data, received.ends]));

    let taken = tx.state("read_count", CROSSING_ADDRESS_BITS, 0).note("In Gray code");
    let reads = tx.wire("reads", !taken.equals(rx.bring_over(tx, "write_count_seen", written)));
    taken.when(reads, next(taken));
    let (word, has_word) = (tx.read(memory, "oldest_word", high(), taken), tx.flag("has_word", reads));
    ("crossed", Received { valid: has_word & !word.msb(), ends: has_word & word.msb(), data: word.bits(0..8) })
}

/// Adds the transmit pins, which follow `line` by a cycle.
pub fn transmit(design: &Design, clock: Clock, phy: Phy, line: Line) {
    let (_, pins) = design.module("ethernet_transmit", clock, ABOUT_TRANSMIT, ("line", line), |b, (_, line)| {
        let width = phy.data_bits();
        let byte = b.reg("byte_left", 8).note("Shifts down to the pins");
        byte.when(line.tick, line.data).otherwise(concat([byte.above(width), line.data.above(8 - width)]));
        let in_frame = b.hold_flag("in_frame", line.tick, line.in_frame);
        let in_fcs = b.hold_flag("in_fcs", line.tick, line.in_fcs);
        let in_preamble = b.hold_flag("in_preamble", line.tick, line.in_preamble);

        let (crc, data) = (b.reg("fcs_so_far", CRC_BITS), byte.bits(0..width));
        let feedback = b.wire("feedback", (data ^ crc.resize(width)).masked(in_frame));
        crc.when(in_preamble, ones(CRC_BITS)).otherwise(crc::shifted(crc, feedback));
        let enable = b.flag("pin_enable", in_preamble | in_frame | in_fcs);
        let data = in_fcs.mux(!crc.resize(width), data.masked(in_preamble | in_frame));
        ("pin", TransmitPins { enable, data: b.flop("pin_data", data) })
    });
    design.output("eth_tx_en", pins.enable, "The core is sending");
    design.output("eth_txd", pins.data, "Sent data");
}
