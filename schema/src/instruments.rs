//! What the core computes from a domain's inputs, besides recording them: totals, protocol checks and held values.

use std::fmt;

use crate::layout::bits_for;
use crate::model::Strobe;

/// The event that carries a domain's totals, one at a time; a further domain's has `:<domain>` after it.
pub const TOTAL_EVENT: &str = "tracefab:total";
/// The internal ports of that event's two fields.
pub const TOTAL_COUNTER_PORT: &str = "total counter";
/// The second of those ports.
pub const TOTAL_VALUE_PORT: &str = "total value";

/// The width of an instrument's count of open spans.
pub const OPEN_BITS: u32 = 16;
/// The report of a span with a key also counts the open ones of each of this many keys, from 0, modulo 16.
pub const COUNTED_KEYS: u32 = 4;
/// The width of each of those counts.
pub const KEY_COUNT_BITS: u32 = 4;
/// Bursts, or spans with keys, that an instrument follows at once unless the schema says.
pub const USUAL_OUTSTANDING: u32 = 16;

/// The instruments of one clock domain. Most schemas have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instruments {
    /// Inputs that the instruments read. Events may record some of them too.
    pub inputs: Vec<Input>,
    /// Those of its pipelined buses.
    pub latches: Vec<Latch>,
    /// One for each tap that asks for it.
    pub monitors: Vec<Monitor>,
    /// A counter's position is its number in the trace.
    pub counters: Vec<Counter>,
    /// Cycles of the domain's clock from one round of totals to the next.
    pub period: u64,
}

/// A port and its width.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// Its name.
    pub port: String,
    /// Its width.
    pub bits: u32,
}

/// The name of a signal inside the core that stands in for a port. No port's name has a space.
pub fn internal_port(owner: &str, name: &str) -> String {
    format!("{owner} {name}")
}

/// Whether `port` is one of [`internal_port`]'s.
pub fn is_internal(port: &str) -> bool {
    port.contains(' ')
}

/// A register that carries a pipelined bus's address phase into its data phase.
#[derive(Clone, Debug, PartialEq)]
pub struct Latch {
    /// Its [`internal_port`].
    pub port: String,
    /// The one-bit input that loads it.
    pub enable: String,
    /// What it takes.
    pub value: Latched,
}

/// What a [`Latch`] takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Latched {
    /// This input.
    Copy(String),
    /// Whether the top bit of each of these inputs is set. Reset clears it.
    AllTopBits(Vec<String>),
}

/// A running total.
#[derive(Clone, Debug, PartialEq)]
pub struct Counter {
    /// The event, `event.field`, channel or span that it is about.
    pub subject: String,
    /// What it adds up.
    pub measure: Measure,
}

/// What a [`Counter`] adds up.
#[derive(Clone, Debug, PartialEq)]
pub enum Measure {
    /// The domain's own clock cycles.
    Cycles,
    /// How often it happened, whatever the filters.
    Count(Cause),
    /// How often the event that is the subject found no room.
    Discarded,
    /// A number field, each time that its event happened.
    Sum {
        /// The event's name.
        event: String,
        /// The field's port.
        field: Input,
        /// Whether the field may be negative.
        signed: bool,
    },
    /// Cycles in which a channel offered a transfer that was not taken.
    Stalled(Vec<Strobe>),
    /// The bytes that a channel's transfers move.
    Bytes(Vec<Strobe>, Bytes),
    /// Spans that ended.
    Spans,
    /// Cycles that they were open, all together.
    Time,
    /// The cycles of the longest that ended since this was last sent.
    Longest,
    /// Spans left out of [`Measure::Longest`], because more were open than the span's `outstanding`.
    Untimed,
}

/// What is counted.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// The event that is the subject.
    Event,
    /// These levels: a channel that is not traced.
    Levels(Vec<Strobe>),
}

/// The bytes of one transfer.
#[derive(Clone, Debug, PartialEq)]
pub enum Bytes {
    /// Always this many.
    Fixed(u32),
    /// One for each bit set.
    Lanes(Input),
    /// `length + 1` beats, or one, of two to the power of `size` bytes.
    Beats {
        /// The input that gives it, if the bus has bursts.
        length: Option<Input>,
        /// The input that gives it.
        size: Input,
    },
}

impl Counter {
    /// The bits of the most that one cycle adds.
    pub fn step_bits(&self) -> u32 {
        match &self.measure {
            Measure::Sum { field, .. } => field.bits,
            Measure::Bytes(_, Bytes::Fixed(most) | Bytes::Lanes(Input { bits: most, .. })) => bits_for((*most).into()),
            Measure::Bytes(_, Bytes::Beats { length, size }) => {
                length.as_ref().map_or(0, |length| length.bits) + (1 << size.bits)
            }
            Measure::Time => OPEN_BITS,
            _ => 1,
        }
    }
}

impl fmt::Display for Counter {
    /// Its label in the trace, such as `sum request.length`.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let measure = match self.measure {
            Measure::Cycles => "cycles",
            Measure::Count(_) => "count",
            Measure::Discarded => "discarded",
            Measure::Sum { .. } => "sum",
            Measure::Stalled(_) => "stalled",
            Measure::Bytes(..) => "bytes",
            Measure::Spans => "spans",
            Measure::Time => "time",
            Measure::Longest => "longest",
            Measure::Untimed => "untimed",
        };
        write!(f, "{measure} {}", self.subject)
    }
}

/// Checks a tapped bus against its protocol. Each rule is an event, named by [`Monitor::event`].
#[derive(Clone, Debug, PartialEq)]
pub struct Monitor {
    /// The tap's name, which its ports start with.
    pub tap: String,
    /// The channels that it watches.
    pub handshakes: Vec<Handshake>,
    /// The most cycles in a row that a transfer may wait.
    pub stall_limit: Option<u32>,
    /// For AXI4 and AXI4-Lite.
    pub transactions: Option<Transactions>,
    /// For AHB-Lite.
    pub phases: Option<Phases>,
}

/// What the rules of AHB-Lite's overlapping phases need, beside the ports that every such tap has.
#[derive(Clone, Debug, PartialEq)]
pub struct Phases {
    /// The ports that must not change while an address waits.
    pub steady: Vec<String>,
    /// The port that must not change while a write does, unless the tap omits it.
    pub write_data: Option<String>,
    /// The bytes of the data bus.
    pub bytes: u32,
    /// Whether the tap has `hsel`, and so sees only one subordinate's responses.
    pub is_selected: bool,
}

/// One channel's offer, and the answer to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Handshake {
    /// Its name in the bus's standard, such as `aw`.
    pub channel: String,
    /// The levels with which a transfer is on offer.
    pub offer: Vec<Strobe>,
    /// The level with which it is taken.
    pub ready: Strobe,
    /// On APB, the port that is low in an offer's first cycle and high in the rest.
    pub enable: Option<String>,
    /// The ports that must not change until then; `None` if the protocol lets an offer be withdrawn.
    pub steady: Option<Vec<String>>,
}

/// What ties an AXI bus's channels together.
#[derive(Clone, Debug, PartialEq)]
pub struct Transactions {
    /// Whether the bus has the channels for writing.
    pub has_writes: bool,
    /// Whether it has those for reading.
    pub has_reads: bool,
    /// Not on AXI4-Lite.
    pub has_bursts: bool,
    /// Whether its transactions have IDs.
    pub has_ids: bool,
    /// Bursts in each direction that can be followed at once.
    pub outstanding: u32,
}

/// A way to break a protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// An offer was withdrawn before it was taken.
    ValidDropped,
    /// It changed before it was taken.
    PayloadChanged,
    /// It waited past the limit.
    Stalled,
    /// `last` is high before the burst's last beat.
    WrongLast,
    /// `last` is low in the burst's last beat.
    MissingLast,
    /// A response has nothing to answer.
    NoRequest,
    /// An incrementing burst crosses a 4 KiB boundary.
    Crosses4K,
    /// More bursts are open than the monitor can follow.
    TooManyOpen,
    /// An APB transfer begins with its access phase.
    NoSetup,
    /// Its setup phase lasts for more than a cycle, or comes back.
    NoAccess,
    /// An address is no multiple of its transfer's size.
    Unaligned,
    /// That size is more than the data bus has.
    TooWide,
    /// A burst goes on that never began.
    NoBurst,
    /// A burst crosses a 1 KiB boundary.
    Crosses1K,
    /// An error does not take its two cycles.
    BadError,
}

impl Fault {
    /// The end of its events' names.
    pub fn name(self) -> &'static str {
        match self {
            Fault::ValidDropped => "valid_dropped",
            Fault::PayloadChanged => "payload_changed",
            Fault::Stalled => "stalled",
            Fault::WrongLast => "wrong_last",
            Fault::MissingLast => "missing_last",
            Fault::NoRequest => "no_request",
            Fault::Crosses4K => "crosses_4k",
            Fault::TooManyOpen => "too_many_open",
            Fault::NoSetup => "no_setup",
            Fault::NoAccess => "no_access",
            Fault::Unaligned => "unaligned",
            Fault::TooWide => "too_wide",
            Fault::NoBurst => "no_burst",
            Fault::Crosses1K => "crosses_1k",
            Fault::BadError => "bad_error",
        }
    }
}

impl Monitor {
    /// Each channel and the way in which it can fail.
    pub fn rules(&self) -> Vec<(&str, Fault)> {
        let mut rules = Vec::new();
        for Handshake { channel, steady, enable, .. } in &self.handshakes {
            let applies = [
                (Fault::ValidDropped, steady.is_some()),
                (Fault::PayloadChanged, steady.as_ref().is_some_and(|ports| !ports.is_empty())),
                (Fault::NoSetup, enable.is_some()),
                (Fault::NoAccess, enable.is_some()),
                (Fault::Stalled, self.stall_limit.is_some()),
            ];
            rules.extend(applies.into_iter().filter(|(_, applies)| *applies).map(|(fault, _)| (&**channel, fault)));
        }
        if let Some(Phases { write_data, is_selected, .. }) = &self.phases {
            use Fault::*;
            rules.extend(
                [ValidDropped, PayloadChanged, Unaligned, TooWide, NoBurst, Crosses1K].map(|it| ("address", it)),
            );
            rules.extend(write_data.iter().map(|_| ("write", PayloadChanged)));
            rules.extend([("response", BadError)].into_iter().chain((!is_selected).then_some(("response", NoRequest))));
        }
        let Some(Transactions { has_writes, has_reads, has_bursts, .. }) = self.transactions else { return rules };
        for (is_there, [address, data, response]) in [(has_writes, ["aw", "w", "b"]), (has_reads, ["ar", "r", "r"])] {
            if is_there {
                rules.push((response, Fault::NoRequest));
            }
            if is_there && has_bursts {
                rules.extend([(data, Fault::WrongLast), (data, Fault::MissingLast)]);
                rules.extend([(address, Fault::Crosses4K), (address, Fault::TooManyOpen)]);
            }
        }
        rules
    }

    /// The name of the event for a rule, such as `mem_fault_aw_valid_dropped`.
    pub fn event(&self, channel: &str, fault: Fault) -> String {
        format!("{}_fault_{channel}_{}", self.tap, fault.name())
    }
}
