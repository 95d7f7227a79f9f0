//! Tells a slow core from a deaf one. A reply passes the packets that wait, so only packets prove that none is coming.

use tracefab_schema::control::REPLY_MAGIC;
use tracefab_schema::layout::MAGIC;

/// So many may have been on their way when the core was asked.
const PACKETS_OF_PROOF: u32 = 8;

/// What has arrived since a core last answered.
#[derive(Default)]
pub(crate) struct Pace {
    last_bytes: [u8; 4],
    packets: u32,
    in_reply: bool,
}

impl Pace {
    pub fn observe(&mut self, bytes: &[u8]) {
        for byte in bytes {
            if !self.may_still_answer() {
                return;
            }
            self.last_bytes.rotate_left(1);
            self.last_bytes[3] = *byte;
            if [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].contains(&self.last_bytes) {
                (self.packets, self.in_reply) = (self.packets + 1, false);
            }
            self.in_reply |= self.last_bytes == REPLY_MAGIC;
        }
    }

    pub fn may_still_answer(&self) -> bool {
        self.packets < PACKETS_OF_PROOF
    }

    /// Whether the last thing to begin was a reply.
    pub fn is_answering(&self) -> bool {
        self.in_reply
    }
}
