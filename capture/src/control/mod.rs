//! Host control: what the user asks of a core, and the conversation that makes it so.

mod remote;
mod request;
mod session;

pub use request::{Request, RequestError};
pub(crate) use session::Session;
