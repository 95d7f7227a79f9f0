//! From bytes to packets: what a whole packet is, how to find one among damage, and their order after datagrams.

mod format;
mod reorder;
mod scanner;

pub(crate) use format::{Head, PacketFormat, SIGNATURE_BYTES, Slot, has_magic};
pub(crate) use reorder::Reorder;
pub(crate) use scanner::{Debris, Item, Scanner};
