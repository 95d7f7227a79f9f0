//! Finds the whole packets and replies in a byte stream that may start anywhere and be damaged anywhere.

use tracefab_schema::control::{REPLY_MAGIC, Reply, ReplyError, console};

use super::format::{CRC_BYTES, Found, Head, PacketFormat};

/// Something whose CRC holds.
pub(crate) enum Item<'a> {
    Packet(Head, &'a [u8]),
    Reply(Reply),
    /// Bytes of the design's own UART.
    Console(Vec<u8>),
}

/// Bytes that belong to no good packet or reply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Debris {
    pub bytes: u64,
    /// Packets among them with a believable header and a wrong CRC.
    pub corrupt: u64,
}

pub(crate) struct Scanner {
    format: PacketFormat,
    buffer: Vec<u8>,
    /// Place in the stream of `buffer[0]`.
    base: u64,
    /// Index in `buffer` of the first byte that may still start an item.
    at: usize,
    /// Place in the stream at which the last item ended.
    good_end: u64,
    /// A packet that lost its last bytes still passes if the next one starts with the same. So when nothing
    /// starts where an item ended, the search begins inside that item's CRC.
    may_overlap: bool,
    corrupt: u64,
    foreign: Option<(u32, u64)>,
}

impl Scanner {
    pub fn new(format: PacketFormat) -> Self {
        Self { format, buffer: Vec::new(), base: 0, at: 0, good_end: 0, may_overlap: false, corrupt: 0, foreign: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let spent = self.at.saturating_sub(CRC_BYTES);
        self.buffer.drain(..spent);
        self.base += spent as u64;
        self.at -= spent;
        self.buffer.extend_from_slice(bytes);
    }

    /// The next item among the bytes pushed so far, and what lay between it and the one before.
    #[inline]
    pub fn next(&mut self) -> Option<(Item<'_>, Debris)> {
        loop {
            let start = self.at;
            if self.buffer.get(start) == Some(&REPLY_MAGIC[0]) {
                match Reply::parse(&self.buffer[start..]) {
                    Ok((reply, bytes)) => return Some((Item::Reply(reply), self.pass(bytes))),
                    Err(ReplyError::Incomplete { .. }) => return None,
                    Err(ReplyError::Damaged) => {}
                }
                match console::parse(&self.buffer[start..]) {
                    Ok((text, bytes)) => return Some((Item::Console(text.to_vec()), self.pass(bytes))),
                    Err(ReplyError::Incomplete { .. }) => return None,
                    Err(ReplyError::Damaged) => {}
                }
            }
            match self.format.examine(&self.buffer[start..]) {
                Found::Packet { head, bytes } => {
                    self.foreign = None;
                    let before = self.pass(bytes);
                    return Some((Item::Packet(head, &self.buffer[start..self.at]), before));
                }
                Found::Incomplete => return None,
                // The search is about to come by here again.
                _ if self.may_overlap => {}
                Found::Corrupt => self.corrupt += 1,
                Found::Foreign(layout) => {
                    let earlier = self.foreign.filter(|(same, _)| *same == layout);
                    self.foreign = Some((layout, earlier.map_or(1, |(_, count)| count + 1)));
                }
                Found::Noise => {}
            }
            let from = if std::mem::take(&mut self.may_overlap) { start - CRC_BYTES } else { start + 1 };
            let next = self.candidates(from).next();
            self.at = next.unwrap_or(self.buffer.len());
        }
    }

    /// Stops waiting for the rest of an item if a good one has arrived behind its header, which must then be false
    /// or cut off. Returns whether [`Scanner::next`] has more to give.
    pub fn skip_stalled(&mut self) -> bool {
        let is_good = |bytes| {
            matches!(self.format.examine(bytes), Found::Packet { .. })
                || Reply::parse(bytes).is_ok()
                || console::parse(bytes).is_ok()
        };
        let from = if self.may_overlap { self.at - CRC_BYTES } else { self.at };
        let good = self.candidates(from).find(|at| is_good(&self.buffer[*at..]));
        self.at = good.unwrap_or(self.at);
        good.is_some()
    }

    /// What has been passed over since the last item.
    pub fn debris(&self) -> Debris {
        Debris { bytes: (self.base + self.at as u64).saturating_sub(self.good_end), corrupt: self.corrupt }
    }

    /// The other layout identifier that packets have carried since the last good one, and how many did.
    pub fn foreign(&self) -> Option<(u32, u64)> {
        self.foreign
    }

    /// Gives up on the bytes in hand, since what comes next does not continue them. Returns how many of them were
    /// waiting to become an item, and what had been passed over before those.
    pub fn abandon(&mut self) -> (u64, Debris) {
        let debris = self.debris();
        let waiting = (self.base + self.buffer.len() as u64) - self.good_end - debris.bytes;
        *self = Self { foreign: self.foreign, ..Self::new(self.format.clone()) };
        (waiting, debris)
    }

    fn candidates(&self, from: usize) -> impl Iterator<Item = usize> {
        memchr::memchr2_iter(self.format.magic()[0], REPLY_MAGIC[0], &self.buffer[from..]).map(move |at| from + at)
    }

    #[inline]
    fn pass(&mut self, bytes: usize) -> Debris {
        let before = self.debris();
        self.at += bytes;
        self.good_end = self.base + self.at as u64;
        self.may_overlap = true;
        self.corrupt = 0;
        before
    }
}
