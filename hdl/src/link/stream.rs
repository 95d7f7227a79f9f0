//! The AXI4-Stream link, which only sends.

use tracefab_schema::control::RegisterMap;

use super::outgoing::Outgoing;
use super::transport::Transport;
use crate::control::Write;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design};

const ABOUT: &str = "Registers the AXI4-Stream, so that no path runs from tready into the core. Reset drops tvalid.";

pub struct AxiStream;

impl Transport for AxiStream {
    fn commands(&self, _: &Design, _: Clock, _: &RegisterMap) -> Option<Write> {
        None
    }

    fn send(&self, design: &Design, clock: Clock, outgoing: Outgoing) -> Option<Stream> {
        let words = ("in", outgoing.framed(design, clock));
        let (_, out) = design.module("axis", clock, ABOUT, words, |b, (_, words)| ("out", words.isolated(b)));
        design.output("m_axis_tdata", out.data, "Packets; the first byte is in bits 7:0");
        design.output("m_axis_tvalid", out.valid, "A word is on offer");
        out.ready.drive(design.input("m_axis_tready", 1, clock, "The sink takes it; may stay low for any time"));
        design.output("m_axis_tlast", out.last, "The last word of a packet");
        None
    }
}
