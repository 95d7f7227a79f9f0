//! The UDP datagrams between a host and an Ethernet core.
//!
//! A host sends a [`Request`] with any token. If the core is free it answers with an [`Answer::Offer`] of the right one.
//! Once a request repeats that token, the core sends [`Answer::Trace`] until the host leaves or stops sending requests.

use std::time::Duration;

/// The core's port, unless its schema names another.
pub const PORT: u16 = 0x7FAB;
/// The first byte of every datagram.
pub const VERSION: u8 = 0xF1;
/// The version, the kind, and a big-endian count: in an answer, of the trace datagrams before it.
pub const HEADER_BYTES: usize = 4;
/// Length of a token.
pub const TOKEN_BYTES: usize = 4;
/// Every request has this length, which is more than any answer to a stranger.
pub const REQUEST_BYTES: usize = 228;
/// Room for command frames in a request.
pub const COMMAND_BYTES: usize = REQUEST_BYTES - HEADER_BYTES - TOKEN_BYTES;
/// The most bytes of packets or replies in one datagram.
pub const LONGEST_BODY_BYTES: usize = 1024;
/// Bytes at the end of every answer that only make its UDP checksum right.
pub const FIX_BYTES: usize = 2;
/// Bytes of line time around a body: gap, preamble, Ethernet, IP and UDP headers, FCS, and our own.
pub const OVERHEAD_BYTES: usize = 12 + 8 + 14 + 20 + 8 + 4 + HEADER_BYTES + FIX_BYTES;
/// A host sends a request at least this often.
pub const KEEP_ALIVE: Duration = Duration::from_millis(50);

/// What a host must repeat to show that it hears the core.
pub type Token = [u8; TOKEN_BYTES];

/// The second byte of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// Asks for a session, or keeps it open.
    Listen = 0,
    /// The same, with commands.
    Commands = 1,
    /// Ends the session.
    Leave = 2,
}

/// The second byte of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnswerKind {
    /// See [`Answer::Trace`].
    Trace = 0,
    /// See [`Answer::Offer`].
    Offer = 1,
    /// See [`Answer::Busy`].
    Busy = 2,
}

/// A datagram from the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// Asks for a session or keeps it open, with at most [`COMMAND_BYTES`] of command frames, or none.
    Listen(&'a [u8]),
    /// Ends the session.
    Leave,
}

impl Request<'_> {
    /// The datagram.
    pub fn bytes(self, token: Token) -> Vec<u8> {
        let (kind, commands) = match self {
            Request::Listen([]) => (RequestKind::Listen, &[][..]),
            Request::Listen(commands) => (RequestKind::Commands, commands),
            Request::Leave => (RequestKind::Leave, &[][..]),
        };
        assert!(commands.len() <= COMMAND_BYTES, "the commands do not fit in one request");
        let mut bytes = [&[VERSION, kind as u8, 0, 0][..], &token, commands].concat();
        bytes.resize(REQUEST_BYTES, 0);
        bytes
    }
}

/// A datagram from the core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer<'a> {
    /// The next bytes of packets and replies.
    Trace {
        /// Counts these datagrams from the core's reset, modulo 65,536.
        sequence: u16,
        /// Cut anywhere, if more was waiting than fits.
        body: &'a [u8],
    },
    /// The core will send to this host once it has repeated the token.
    Offer {
        /// That of the next [`Answer::Trace`].
        sequence: u16,
        /// For all further requests.
        token: Token,
    },
    /// Another port of this host has the session. Other hosts get no answer at all.
    Busy,
}

impl<'a> Answer<'a> {
    /// `None` if the datagram is none of a core's.
    pub fn parse(datagram: &'a [u8]) -> Option<Self> {
        let (&[VERSION, kind, high, low], rest) = datagram.split_first_chunk::<HEADER_BYTES>()? else { return None };
        let (sequence, (body, _)) = (u16::from_be_bytes([high, low]), rest.split_last_chunk::<FIX_BYTES>()?);
        match kind {
            _ if kind == AnswerKind::Trace as u8 => Some(Answer::Trace { sequence, body }),
            _ if kind == AnswerKind::Offer as u8 => Some(Answer::Offer { sequence, token: body.try_into().ok()? }),
            _ => (kind == AnswerKind::Busy as u8).then_some(Answer::Busy),
        }
    }
}
