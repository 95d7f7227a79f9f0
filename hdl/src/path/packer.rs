//! What goes into the serial and the wide packer, and what comes out.

use tracefab_schema::layout::{MAGIC, PacketField, PacketRole};
use tracefab_schema::model::ByteOrder;

use super::admission::Count;
use super::buffer::Port;
use super::closer::Closer;
use super::frame::{Row, extended};
use super::job::Control;
use super::lane::Lane;
use super::probes::Probes;
use super::queue::Queue;
use crate::rtl::{Block, Clock, Sig, concat, constant, ports};

pub struct Inputs<'a> {
    pub lane: &'a Lane<'a>,
    pub clock: Clock,
    pub queue: &'a Queue,
    /// How the queue's two words are made up.
    pub control: &'a Control,
    pub row: &'a Row,
    pub closer: &'a Closer,
    /// For a serial packer: the current row is a time row, so no packet may end before it.
    pub keeps_open: Sig,
    /// The buffer slot of the packet whose fields are written next.
    pub slot: Sig,
    /// Steady around the close that ends a loss: for a wide packer the total, for a serial one what is new.
    pub discarded: Count,
    /// For a serial packer: the laps of the time that ended in that loss, and that no row tells of.
    pub missed_laps: Count,
    /// The ports of the packet context's user fields.
    pub context: &'a Probes,
}

ports! {
    /// What a packer tells the closer, and writes into the buffer.
    #[derive(Copy)]
    pub struct Packer {
        pub close: Sig,
        /// An event goes into the packet that is open after this cycle.
        pub takes_event: Sig,
        /// A heartbeat has arrived.
        pub tick: Sig,
        /// Part of a row has left the queue and would not be in a packet that closed now.
        pub holds_rows: Sig,
        pub port: Port,
        /// The address of the closed packet's last word. A serial lane reads it from the packet instead.
        pub last_word: Option<Sig>,
    }
}

/// Copies `discarded` into `register`. In a further domain a handshake holds it steady meanwhile.
pub fn copy_discarded(lane: &Lane, register: Sig, when: Sig, discarded: Sig) -> Sig {
    register.when(when, discarded);
    if lane.is_main() { register } else { register.crossing() }
}

/// The value of a packet field that is constant, or that is sampled from the ports `context` at `close`.
pub fn plain_field(lane: &Lane, b: Block, context: &Probes, field: &PacketField, close: Sig) -> Option<Sig> {
    let value = match &field.role {
        PacketRole::Magic => MAGIC,
        PacketRole::LayoutId => lane.layout.id,
        PacketRole::StreamId => lane.index as u32,
        PacketRole::User(scalar) => {
            return Some(extended(
                scalar,
                b.hold(&format!("packet_{}", field.name), close, context.get(&scalar.probe)),
            ));
        }
        _ => return None,
    };
    Some(constant(value.into(), field.bits))
}

/// A packet field's bytes as they are stored, the first lowest.
pub fn stored(field: &PacketField, value: Sig) -> Sig {
    let mut bytes = value.resize(field.bits).chunks(8);
    if field.byte_order == ByteOrder::Big {
        bytes.reverse();
    }
    concat(bytes)
}
