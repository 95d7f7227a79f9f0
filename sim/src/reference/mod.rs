//! The bytes that a core should send, from its [`Layout`](tracefab_schema::Layout) alone: slow, obviously right, and
//! sharing no code with the hardware or the decoder.

mod audit;
mod compressor;
mod encoder;
mod own_events;
mod packet;
mod witness;

pub use audit::{Audit, Mismatch, Outcome};
pub use encoder::{empty_packet, encode_trace};
pub use packet::PacketInfo;
