//! What the hardware of every link does.

use tracefab_schema::control::RegisterMap;

use super::outgoing::Outgoing;
use crate::control::Write;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design};

/// The hardware of one link. It adds its own ports to the design; `clock` is the main one.
pub trait Transport {
    /// The host's commands on the main clock, if the link can bring any. It is asked only of a core with `control`.
    fn commands(&self, design: &Design, clock: Clock, map: &RegisterMap) -> Option<Write>;

    /// Sends the packets and replies, or returns their bytes if the CPU port must offer them.
    fn send(&self, design: &Design, clock: Clock, outgoing: Outgoing) -> Option<Stream>;
}
