//! From the bytes of stream files to events, in layers:
//! [`source`] maps a file, [`info`] reads one packet's header, [`file`] walks a file and gets past damage, [`seek`]
//! jumps within it, [`packets`] joins a stream's files, [`sequence`] finds losses, and [`events`] decodes.

pub(crate) mod events;
pub(crate) mod file;
pub(crate) mod info;
pub(crate) mod packets;
mod seek;
pub(crate) mod sequence;
mod skim;
pub(crate) mod source;
