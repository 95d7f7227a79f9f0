//! CTF metadata for the bytes that a [`Layout`] describes, in either dialect.

mod ctf2;
mod env;
mod tsdl;

use std::str::FromStr;

pub use ctf2::ctf2;
use tracefab_schema::Layout;
use tracefab_schema::layout::{EventHeader, HeaderForm, PacketField, PacketRole};
pub use tsdl::{text as tsdl_text, tsdl};

/// The name of the one clock, which counts cycles of `clk`.
const CLOCK: &str = "clk";

/// A dialect of metadata. Both describe the same bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ctf {
    /// TSDL, which every reader takes.
    #[default]
    V1_8,
    /// A JSON text sequence, for Babeltrace 2.1 and later.
    V2,
}

impl Ctf {
    /// The contents of a trace's `metadata` file.
    pub fn metadata(self, layout: &Layout) -> String {
        match self {
            Self::V1_8 => tsdl(layout),
            Self::V2 => ctf2(layout),
        }
    }
}

/// The text names neither dialect of CTF.
#[derive(Debug, thiserror::Error)]
#[error("the CTF versions are 1.8 and 2")]
pub struct UnknownVersion;

impl FromStr for Ctf {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<Self, UnknownVersion> {
        match text {
            "1" | "1.8" | "1.8.3" => Ok(Self::V1_8),
            "2" | "2.0" => Ok(Self::V2),
            _ => Err(UnknownVersion),
        }
    }
}

/// The first and last value of the header's first `id` that select `form`.
fn selectors(header: &EventHeader, form: &HeaderForm) -> (u32, u32) {
    form.escape.map_or((0, header.direct_ids - 1), |escape| (escape, escape))
}

/// The base to declare for an integer. Babeltrace 2.0 and 2.1 print one of 61 to 63 bits in base 16 as `0x0`.
fn declared_base(base: u32, bits: u32) -> u32 {
    if base == 16 && (61..64).contains(&bits) { 10 } else { base }
}

/// Babeltrace warns of any field of the packet header that CTF does not know, so the layout's ID goes by one it does.
fn packet_field_name(field: &PacketField) -> &str {
    if field.role == PacketRole::LayoutId { "stream_instance_id" } else { &field.name }
}

/// The least alignment, in bits, that takes `field` from the end of the one before it to its place.
fn packet_field_align(layout: &Layout, field: &PacketField) -> u32 {
    let ends = layout.packet.fields().map(|other| other.offset_bits + other.bits);
    let previous_end = ends.take_while(|end| *end <= field.offset_bits).last().unwrap_or(0);
    let mut aligns = (3..u32::BITS).map(|log| 1 << log);
    aligns.find(|align| previous_end.next_multiple_of(*align) == field.offset_bits).expect("gaps come from alignment")
}
