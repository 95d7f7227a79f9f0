//! The host's end of the core: the link, and the settings and software events that arrive over it.

use tracefab_schema::Layout;
use tracefab_schema::control::{Pulse, RegisterMap, Setting};
use tracefab_schema::model::Link;

use crate::parts::crc;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design, Sig, constant, low};

/// The flight recorder's state; all low without one.
#[derive(Clone, Copy)]
pub struct RecorderStatus {
    pub armed: Sig,
    pub triggered: Sig,
    pub done: Sig,
}

/// What the data path sees of the host. Everything is a register in the main clock domain, or a constant.
pub struct Host<'a> {
    design: &'a Design,
    layout: &'a Layout,
    clock: Clock,
    registers: RegisterMap,
}

impl<'a> Host<'a> {
    pub fn new(design: &'a Design, layout: &'a Layout, clock: Clock) -> Self {
        Self { design, layout, clock, registers: RegisterMap::new(layout) }
    }

    /// The value of a setting that this layout has.
    pub fn setting(&self, setting: &Setting) -> Sig {
        let register = self.registers.registers.iter().find(|register| register.setting == *setting);
        let register = register.expect("the layout has this setting");
        constant(u64::from(register.reset), register.bits)
    }

    /// High for one cycle when the command arrives.
    pub fn pulse(&self, _pulse: Pulse) -> Sig {
        low()
    }

    /// The strobe of software event `event`, an index into the schema's events, and the value of each of its ports.
    pub fn software_event(&self, _event: usize) -> (Sig, Vec<(String, Sig)>) {
        panic!("this link has no software events")
    }

    /// Sends each domain's `packets`, which are link words without a trailer, and adds the link's ports.
    pub fn connect(self, packets: Vec<Stream>, _status: RecorderStatus) {
        let Self { design, clock, .. } = self;
        let Link::Stream { width } = self.layout.schema.link else { panic!("only the stream link is described") };
        let arbiter = design.block("arbiter", clock, "Takes whole packets from each source in turn.");
        let mut merged = Stream::interleave(arbiter, &packets);
        if packets.len() > 1 {
            merged = merged.narrowed(arbiter, "out", width);
        }
        let about = "Registers the AXI4-Stream, so that no path runs from tready into the core. Reset drops tvalid.";
        let out = crc::append(design, clock, merged).isolated(design.block("axis", clock, about));
        design.output("m_axis_tdata", out.data, "Packets; the first byte is in bits 7:0");
        design.output("m_axis_tvalid", out.valid, "A word is on offer");
        out.ready.drive(design.input("m_axis_tready", 1, clock, "The sink takes it; may stay low for any time"));
        design.output("m_axis_tlast", out.last, "The last word of a packet");
    }
}
