//! AXI4-Lite and Wishbone slaves, reduced to reads and writes of whole 32-bit words.

use std::collections::BTreeMap;

use tracefab_schema::model::BusProtocol;

use crate::rtl::{Block, Clock, Design, Sig, high, ports, zeros};

const ABOUT: &str = "The CPU port's bus. Every transfer is acknowledged in its second cycle, and every output is a \
register. Reset abandons the transfer in progress.";

ports! {
    #[derive(Copy)]
    pub struct BusWrite {
        /// High in the cycle before the write is acknowledged, and never in two cycles running
        pub starts: Sig,
        /// In bytes
        pub address: Sig,
        pub data: Sig,
    }

    #[derive(Copy)]
    pub struct BusRead {
        /// High in the cycle before the read is acknowledged, and never in two cycles running
        pub starts: Sig,
        /// In bytes
        pub address: Sig,
        /// Sampled as the read starts
        pub data: Sig as back,
    }

    struct Outputs {
        bus: Pins,
        write: BusWrite,
        read: BusRead,
    }
}

/// Pins by their names in the bus's standard.
type Pins = BTreeMap<String, Sig>;

/// The width of an input, or `None` for an output; then the port's comment.
type Pin = (&'static str, Option<u32>, &'static str);

/// Whether `address` is in the word at the byte address `word`.
pub fn is_at(address: Sig, word: u32) -> Sig {
    address.above(2).is((word / 4).into())
}

/// Adds the slave and its ports.
pub fn slave(design: &Design, clock: Clock, protocol: BusProtocol, address_bits: u32) -> (BusWrite, BusRead) {
    let (address, bit, word) = (Some(address_bits), Some(1), Some(32));
    let (prefix, body, pins): (_, fn(_, _) -> _, &[Pin]) = match protocol {
        BusProtocol::Axi4Lite => (
            "s_axi",
            axi4_lite,
            &[
                ("awaddr", address, "CPU port, AXI4-Lite on clk: a byte address"),
                ("awvalid", bit, ""),
                ("wdata", word, ""),
                ("wstrb", Some(4), "Ignored: every write is a whole word"),
                ("wvalid", bit, ""),
                ("bready", bit, ""),
                ("araddr", address, ""),
                ("arvalid", bit, ""),
                ("rready", bit, ""),
                ("awready", None, ""),
                ("wready", None, ""),
                ("bresp", None, "Always OKAY"),
                ("bvalid", None, ""),
                ("arready", None, ""),
                ("rdata", None, ""),
                ("rresp", None, "Always OKAY"),
                ("rvalid", None, ""),
            ],
        ),
        BusProtocol::Wishbone => (
            "wb",
            wishbone,
            &[
                ("cyc", bit, "CPU port, Wishbone classic on clk, with 32-bit granularity"),
                ("stb", bit, ""),
                ("we", bit, ""),
                ("adr", address, "A byte address"),
                ("dat_w", word, ""),
                ("dat_r", None, ""),
                ("ack", None, ""),
            ],
        ),
    };
    let input = |&(pin, width, comment): &Pin| {
        Some((pin.to_owned(), design.input(&format!("{prefix}_{pin}"), width?, clock, comment)))
    };
    let inputs: Pins = pins.iter().filter_map(input).collect();
    let Outputs { bus, write, read } =
        design.module("cpu_bus", clock, ABOUT, ("bus", inputs), |b, (_, bus)| body(b, bus));
    for (pin, _, comment) in pins.iter().filter(|(_, width, _)| width.is_none()) {
        design.output(&format!("{prefix}_{pin}"), bus[*pin], comment);
    }
    (write, read)
}

fn axi4_lite(b: Block, bus: Pins) -> Outputs {
    let writes = axi_direction(b, "write", bus["awvalid"] & bus["wvalid"], bus["bready"]);
    let reads = axi_direction(b, "read", bus["arvalid"], bus["rready"]);
    let data = b.forward("register", 32);
    let outputs = [
        ("awready", writes.accepts),
        ("wready", writes.accepts),
        ("bresp", zeros(2)),
        ("bvalid", writes.responds),
        ("arready", reads.accepts),
        ("rdata", b.hold("bus_rdata", reads.is_idle, data)),
        ("rresp", zeros(2)),
        ("rvalid", reads.responds),
    ];
    Outputs {
        bus: outputs.map(|(pin, value)| (pin.to_owned(), value)).into(),
        write: BusWrite { starts: writes.starts, address: bus["awaddr"], data: bus["wdata"] },
        read: BusRead { starts: reads.starts, address: bus["araddr"], data },
    }
}

struct Direction {
    is_idle: Sig,
    starts: Sig,
    accepts: Sig,
    responds: Sig,
}

/// Each direction accepts a request, then holds its response until that is taken.
fn axi_direction(b: Block, name: &str, is_asked: Sig, response_taken: Sig) -> Direction {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum State {
        Idle,
        Accepting,
        Responding,
    }
    use State::*;
    let state = b.one_hot_machine(&format!("{name}_state"), &[Idle, Accepting, Responding]);
    state.go(Idle, is_asked, Accepting).go(Accepting, high(), Responding).go(Responding, response_taken, Idle);
    let is_idle = state.is(Idle);
    Direction { is_idle, starts: is_idle & is_asked, accepts: state.is(Accepting), responds: state.is(Responding) }
}

fn wishbone(b: Block, bus: Pins) -> Outputs {
    let acknowledges = b.state("bus_ack", 1, 0);
    let starts = b.wire("starts", bus["cyc"] & bus["stb"] & !acknowledges);
    let (address, data) = (bus["adr"], b.forward("register", 32));
    let outputs = [("dat_r", b.flop("bus_dat_r", data)), ("ack", acknowledges.otherwise(starts))];
    Outputs {
        bus: outputs.map(|(pin, value)| (pin.to_owned(), value)).into(),
        write: BusWrite { starts: starts & bus["we"], address, data: bus["dat_w"] },
        read: BusRead { starts: starts & !bus["we"], address, data },
    }
}
