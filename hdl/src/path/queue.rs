//! The row queue: a control word and a data word for each row.

use crate::parts::counter::step_up_down;
use crate::parts::gray;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, concat, constant, high, ones};

pub const ABOUT: &str = "Holds rows until they are packed. The free place is written in every cycle, so that only the \
                         pointer waits for the decision to push. Reset empties the queue.";

/// The writing end, on the clock of the queue's block.
pub struct Rows {
    /// Only while the queue is not full.
    pub push: Sig,
    pub control: Sig,
    pub data: Sig,
}

/// How rows are read.
#[derive(Clone, Copy)]
pub struct Reading {
    pub depth: u32,
    /// Control words are read ahead, and a row's data stays in the queue until `next_row` moves past it.
    /// Otherwise a fetch brings both words, and frees their place.
    pub ahead: bool,
    pub crossing: Option<Reader>,
}

/// The reading end's clock, when that is not the writer's.
#[derive(Clone, Copy)]
pub struct Reader {
    pub clock: Clock,
    /// Low from the reader's reset until the writer has been reset too.
    pub writer_ready: Sig,
}

pub struct Queue {
    /// In the writer's domain. It rises early, but a push in every cycle still fills the whole depth.
    pub full: Sig,
    /// A control word is waiting.
    pub available: Sig,
    /// To be driven: read the next control word. Unless reading ahead, only while one is available.
    pub fetch: Sig,
    /// Valid from the cycle after a fetch until the next.
    pub control: Sig,
    /// To be driven when reading ahead: let go of the current row's data and read the next row's.
    pub next_row: Sig,
    /// When reading ahead, valid from the second cycle after `next_row`.
    pub data: Sig,
}

/// A count of the rows that have passed one point of the queue.
#[derive(Clone, Copy)]
struct Pointer {
    b: Block,
    name: &'static str,
    value: Sig,
    start: u64,
    step: Sig,
}

impl Pointer {
    fn new(b: Block, name: &'static str, bits: u32, start: u64, step: Sig) -> Self {
        let value = b.state(&format!("{name}_pointer"), bits, start);
        Self { b, name, value: value.when(step, value.plus(1)), start, step }
    }

    /// For a `step` that comes straight from a register, and so has time to enter the carry chain, which is smaller.
    fn adding(b: Block, name: &'static str, bits: u32, start: u64, step: Sig) -> Self {
        let value = b.state(&format!("{name}_pointer"), bits, start);
        Self { b, name, value: value.otherwise(value + step.resize(bits)), start, step }
    }

    /// The same count in Gray code, with no delay.
    fn gray(self) -> Sig {
        let next = self.b.wire(&format!("{}_next", self.name), self.value.plus(1));
        let gray = self.b.state(&format!("{}_gray", self.name), next.width(), self.start ^ self.start >> 1);
        gray.when(self.step, gray::encode(next))
    }
}

pub fn build(b: Block, rows: &Rows, reading: Reading) -> Queue {
    let Reading { depth, ahead, crossing } = reading;
    let reader = crossing.map_or(b, |reader| b.clocked(reader.clock));
    let address_bits = depth.ilog2();
    // Across domains, a pointer has a lap bit as well.
    let bits = address_bits + u32::from(crossing.is_some());
    let (fetch, next_row, available) = (b.forward("fetch", 1), b.forward("next_row", 1), b.forward("available", 1));

    let read = if ahead {
        Pointer::new(reader, "read", bits, 0, b.wire("fetched", fetch & available))
    } else {
        Pointer::adding(reader, "read", bits, 0, fetch)
    };
    let row = if ahead { Pointer::new(reader, "row", bits, (1 << bits) - 1, next_row) } else { read };

    let (address, full) = if let Some(Reader { writer_ready, .. }) = crossing {
        let write = Pointer::new(b, "write", bits, 0, rows.push);
        let read_gray = read.gray();
        available.drive(writer_ready & !reader.synchronize("write_gray_seen", write.gray()).equals(read_gray));
        let freed = b.synchronize("freed_gray", if ahead { row.gray() } else { read_gray });
        let freed = b.state_from("freed", constant(row.start, bits)).otherwise(gray::decode(freed));
        let full = b.flag("full", b.flag("level", write.value - freed).at_least(u64::from(depth - 2)));
        (write.value.bits(0..address_bits), full)
    } else {
        // The decision to push only has to reach this one register.
        let pushed = b.flag("pushed", rows.push);
        let previous = b.state("previous_address", bits, 0);
        let address = b.wire("address", pushed.gate(Pointer::adding(b, "write", bits, 1, pushed).value, previous));
        previous.otherwise(address);

        // The counts are offset so that their top bit is the answer.
        let unread = b.state_from("unread", ones(bits + 1)).note("Rows not yet fetched, less one");
        available.drive(!step_up_down(b, "unread", unread, pushed, read.step).msb());
        let full = if ahead {
            let level = b.state("level", bits + 1, 2).note("Places in use, plus one");
            b.wire("full", step_up_down(b, "level", level, pushed, next_row).msb())
        } else {
            b.flag("full", available & unread.bits(0..bits).at_least(u64::from(depth - 3)))
        };
        (address, full)
    };

    let stored = |name: &str, word: Sig, enable: Sig, pointer: Pointer| {
        let memory = b.memory(&format!("{name}_memory"), word.width(), depth);
        b.write(memory, !full, address, word);
        reader.read(memory, name, enable, pointer.value.bits(0..address_bits))
    };
    let (control, data) = if ahead {
        (stored("control", rows.control, fetch, read), stored("data", rows.data, high(), row))
    } else {
        let both = stored("row", concat([rows.control, rows.data]), fetch, read);
        (b.wire("control", both.bits(0..rows.control.width())), b.wire("data", both.above(rows.control.width())))
    };
    Queue { full, available, fetch, control, next_row, data }
}

/// High once another domain's `reset`, which rose with this domain's, has fallen again.
pub fn has_left_reset(b: Block, reset: Sig) -> Sig {
    let is_current = Stages::flowing(b).delay_flag("reset_seen_is_current", high(), 2);
    b.flag("writer_ready", is_current & !b.synchronize("reset_seen", reset))
}
