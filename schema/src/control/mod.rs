//! The link protocol, shared by the hardware and the host: commands, replies, settings, JTAG scans and datagrams.
//!
//! A host that knows nothing sends [`describe_frames`] until a [`Reply`] brings the metadata, and reads the
//! [`RegisterMap`] from its `env`. It then changes [`Settings`] and sends their [`Command`]s in batches of at most
//! [`MAX_BATCH`], each followed by [`Command::STATUS`]. [`Status::accepted_since`] tells how many of a batch arrived.
//! Writes may be repeated freely. A [`Pulse`] acts each time it arrives, so it travels in a batch of its own.

mod command;
pub mod conditions;
pub mod console;
pub mod cpu;
mod deflate;
pub mod ethernet;
pub mod jtag;
mod memory;
mod reply;
mod settings;
#[cfg(test)]
mod tests;

pub use command::{Command, KEY_BITS, KEY_SEED, KEY_STATE_BITS, Pulse, describe_frames, key_states};
pub use memory::{Memory, Store};
pub use reply::{COUNT_BITS, MAX_BATCH, REPLY_MAGIC, REPLY_PREFIX_BYTES, Reply, ReplyError, Status, reply_rom};
pub use settings::{AFTER_BITS, BadRegisterMap, Register, RegisterMap, Setting, SettingError, Settings};
