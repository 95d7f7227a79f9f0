//! Commands: one byte written to one address, in a frame that noise does not produce.
//!
//! The core sees a stream of bits, each byte's lowest first, and keeps only the last *word* of them: a data byte, then
//! one or two address bytes. It compares each new bit with the one a word earlier. When those differences spell a
//! fixed key of 64 bits, the word that it then holds is a command. So a frame needs no alignment, random bits pass
//! once in 2^64, and the check costs seven flip-flops.

/// Length of the key.
pub const KEY_BITS: usize = 64;
/// Width of the shift register that generates the key; its lowest bit is the next bit of the key.
pub const KEY_STATE_BITS: u32 = 7;
/// That register's first state, to which any wrong difference returns it.
pub const KEY_SEED: u8 = 0b101_1001;
/// More zero differences than the key ever has in a row: they bring a core in any state back to the seed.
const QUIET_BITS: usize = 8;

/// The key generator's states, from `seed` on. It shifts down, and takes in the XOR of its two lowest bits.
pub fn key_states(seed: u8) -> impl Iterator<Item = u8> {
    std::iter::successors(Some(seed), |state| Some(state >> 1 | ((state ^ state >> 1) & 1) << (KEY_STATE_BITS - 1)))
}

/// A write of one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command {
    /// The byte of the core's registers to write.
    pub address: u16,
    /// Its new value.
    pub data: u8,
}

/// A command that acts once. Its number is its bit at [`Command::PULSE_ADDRESS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pulse {
    /// Close the open packets.
    Flush,
    /// Record the current value of every `"change"` event.
    Report,
    /// Start overwriting the oldest packets and wait for a trigger.
    Arm,
    /// Go back to streaming.
    Disarm,
    /// Trigger now.
    Force,
}

impl Pulse {
    /// Every one, in the order of their bits.
    pub const ALL: [Self; 5] = [Self::Flush, Self::Report, Self::Arm, Self::Disarm, Self::Force];

    /// What the metadata and the firmware's header call it.
    pub fn name(self) -> &'static str {
        ["flush", "report", "arm", "disarm", "force"][self as usize]
    }

    /// The write that causes it.
    pub fn command(self) -> Command {
        Command { address: Command::PULSE_ADDRESS, data: 1 << self as u8 }
    }
}

impl Command {
    /// A write here asks for a reply, and is the only kind that [`super::Status::count`] leaves out.
    pub const REQUEST_ADDRESS: u16 = 0;
    /// Where a [`Pulse`] is written.
    pub const PULSE_ADDRESS: u16 = 1;
    /// Where the settings begin.
    pub const FIRST_SETTING_ADDRESS: u16 = 2;

    /// Asks for a reply with the status.
    pub const STATUS: Self = Self { address: Self::REQUEST_ADDRESS, data: 0 };
    /// Asks for a reply with the status and the metadata.
    pub const DESCRIBE: Self = Self { address: Self::REQUEST_ADDRESS, data: 1 };

    /// The bytes to send to a core with [`super::RegisterMap::address_bytes`] of 1 or 2.
    pub fn frame(self, address_bytes: usize) -> Vec<u8> {
        let [low, high] = self.address.to_le_bytes();
        keyed_frame(KEY_SEED, &[self.data, low, high][..1 + address_bytes])
    }

    /// The commands in `frames`, which are whole and of either size, for a bus that needs no frames.
    pub fn in_frames(mut frames: &[u8]) -> Vec<Self> {
        let first = |frames: &[u8], address_bytes: usize| {
            let word = frames.get((QUIET_BITS + KEY_BITS) / 8..)?.get(..1 + address_bytes)?;
            let address = word[1..].iter().rfold(0, |address, byte| address << 8 | u16::from(*byte));
            let frame = Self { address, data: word[0] }.frame(address_bytes);
            frames.starts_with(&frame).then_some((Self { address, data: word[0] }, frame.len()))
        };
        let next = || {
            let (command, length) = first(frames, 1).or_else(|| first(frames, 2))?;
            frames = &frames[length..];
            Some(command)
        };
        std::iter::from_fn(next).collect()
    }
}

/// The frame that spells the key from `seed`, and ends with `word`.
pub(super) fn keyed_frame(seed: u8, word: &[u8]) -> Vec<u8> {
    let key = key_states(seed).take(KEY_BITS).enumerate().fold(0, |key, (at, state)| key | u64::from(state & 1) << at);
    let differences = [&[0; QUIET_BITS / 8][..], &key.to_le_bytes()].concat();
    let mut frame = [&differences, word].concat();
    for at in (0..differences.len()).rev() {
        frame[at] ^= frame[at + word.len()];
    }
    frame
}

/// [`Command::DESCRIBE`] for a core of either address size; each ignores the other's frame.
pub fn describe_frames() -> Vec<u8> {
    [Command::DESCRIBE.frame(1), Command::DESCRIBE.frame(2)].concat()
}
