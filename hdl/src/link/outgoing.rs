//! What a link sends: the packets of all domains, and the replies between them.

use super::reply::Replies;
use crate::parts::crc;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design};

/// Packets and replies, still apart and without their CRCs.
pub struct Outgoing {
    /// In words of the link's width.
    pub packets: Stream,
    pub replies: Option<Replies>,
}

impl Outgoing {
    /// Both as one stream of words, each followed by its CRC.
    pub fn framed(self, design: &Design, clock: Clock) -> Stream {
        let replies = self.replies.map(|replies| replies.words(design, clock, self.packets.data.width()));
        let sources = [self.packets].into_iter().chain(replies).collect();
        crc::append(design, clock, merge(design, clock, "reply_arbiter", sources))
    }
}

/// Whole packets from each of `sources` in turn, a cycle later.
pub fn merge(design: &Design, clock: Clock, name: &str, sources: Vec<Stream>) -> Stream {
    if let [only] = sources[..] {
        return only;
    }
    let about = "Takes whole packets from each source in turn. Reset abandons the one in progress.";
    let (_, merged) = design.module(name, clock, about, ("source", sources), |b, (_, sources)| {
        ("merged", Stream::interleave(b, &sources).narrowed(b, "held", sources[0].data.width()))
    });
    merged
}
