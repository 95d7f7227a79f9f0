//! Host control: what the user asks of a core, and the conversation that makes it so.

mod pattern;
mod remote;
mod request;

pub(crate) use remote::Remote;
pub use request::{Condition, Request, RequestError};
