//! AXI4-Lite and Wishbone slaves, reduced to reads and writes of whole 32-bit words.

use tracefab_schema::model::BusProtocol;

use crate::rtl::{Block, Design, Sig, zeros};

/// One direction of the bus. `starts` is high for one cycle in each transfer, the one before it is acknowledged, and
/// never in two cycles running.
#[derive(Clone, Copy)]
pub struct Access {
    pub starts: Sig,
    address: Sig,
    /// For reads, a forward wire that is sampled with `starts`.
    pub data: Sig,
}

impl Access {
    /// Whether the address is in the word at the byte address `word`.
    pub fn is_at(self, word: u32) -> Sig {
        self.address.above(2).is((word / 4).into())
    }
}

pub struct Bus {
    pub write: Access,
    pub read: Access,
}

/// Adds the slave's ports. Every output is a register or a constant.
pub fn slave(design: &Design, b: Block, protocol: BusProtocol, address_bits: u32) -> Bus {
    match protocol {
        BusProtocol::Axi4Lite => axi4_lite(design, b, address_bits),
        BusProtocol::Wishbone => wishbone(design, b, address_bits),
    }
}

fn axi4_lite(design: &Design, b: Block, address_bits: u32) -> Bus {
    let input = |name: &str, width, comment| design.input(&format!("s_axi_{name}"), width, b.clock, comment);
    let output = |name: &str, value, comment| design.output(&format!("s_axi_{name}"), value, comment);
    // Each direction accepts a request, then holds its response until that is taken.
    let (accepts_write, responds) = (b.state("accepts_write", 1, 0), b.state("write_responds", 1, 0));
    let address = input("awaddr", address_bits, "CPU port, AXI4-Lite on clk: a byte address");
    let has_address = input("awvalid", 1, "");
    output("awready", accepts_write, "");
    let data = input("wdata", 32, "");
    input("wstrb", 4, "Ignored: every write is a whole word");
    let starts = b.wire("writes", has_address & input("wvalid", 1, "") & !accepts_write & !responds);
    output("wready", accepts_write, "");
    output("bresp", zeros(2), "Always OKAY");
    output("bvalid", responds, "");
    accepts_write.otherwise(starts);
    responds.otherwise(accepts_write | (responds & !input("bready", 1, "")));
    let write = Access { starts, address, data };

    let (accepts_read, responds) = (b.state("accepts_read", 1, 0), b.state("read_responds", 1, 0));
    let address = input("araddr", address_bits, "");
    let starts = b.wire("reads", input("arvalid", 1, "") & !accepts_read & !responds);
    output("arready", accepts_read, "");
    let data = b.forward("register", 32);
    output("rdata", b.hold("read_data", !accepts_read & !responds, data), "");
    output("rresp", zeros(2), "Always OKAY");
    output("rvalid", responds, "");
    accepts_read.otherwise(starts);
    responds.otherwise(accepts_read | (responds & !input("rready", 1, "")));
    Bus { write, read: Access { starts, address, data } }
}

fn wishbone(design: &Design, b: Block, address_bits: u32) -> Bus {
    let input = |name: &str, width, comment| design.input(&format!("wb_{name}"), width, b.clock, comment);
    let acknowledges = b.state("acknowledges", 1, 0);
    let is_asked = input("cyc", 1, "CPU port, Wishbone classic on clk, with 32-bit granularity") & input("stb", 1, "");
    let starts = b.wire("starts", is_asked & !acknowledges);
    let is_write = input("we", 1, "");
    let address = input("adr", address_bits, "A byte address");
    let write = Access { starts: b.wire("writes", starts & is_write), address, data: input("dat_w", 32, "") };
    let read = Access { starts: b.wire("reads", starts & !is_write), address, data: b.forward("register", 32) };
    design.output("wb_dat_r", b.flop("read_data", read.data), "");
    design.output("wb_ack", acknowledges.otherwise(starts), "");
    Bus { write, read }
}
