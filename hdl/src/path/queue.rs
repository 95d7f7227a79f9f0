//! The row queue. What the packer decides on is read early; the fields stay in memory until they are packed.

use crate::parts::counter::step_up_down;
use crate::parts::gray;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, constant, high, ones};

pub const ABOUT: &str = "Holds rows until they are packed. The control word of a row is read ahead; its data is read \
                         for as long as the row is the newest that the packer has begun. Reset empties the queue.";

/// The writing end, on the clock of the queue's block.
pub struct Rows {
    pub push: Sig,
    /// Low once a push may have filled the last place.
    pub writable: Sig,
    pub control: Sig,
    pub data: Sig,
}

pub struct Queue {
    /// In the writer's domain: one more row may be pushed after the first cycle in which this is high.
    pub full: Sig,
    /// A control word is waiting.
    pub available: Sig,
    /// To be driven: read the next control word, if one is available.
    pub fetch: Sig,
    /// Valid in the cycle after a fetch, until the next.
    pub control: Sig,
    /// To be driven: let go of the current row's data and read the next row's.
    pub next_row: Sig,
    /// Valid from the second cycle after `next_row`.
    pub data: Sig,
}

/// The reading end's clock, when that is not the writer's.
#[derive(Clone, Copy)]
pub struct Reader {
    pub clock: Clock,
    /// Low from the reader's reset until the writer has been reset too.
    pub writer_ready: Sig,
}

pub fn build(b: Block, depth: u32, rows: &Rows, crossing: Option<Reader>) -> Queue {
    let reader = crossing.map_or(b, |reader| b.clocked(reader.clock));
    let address_bits = depth.ilog2();
    // Across domains, a pointer has a lap bit as well.
    let bits = address_bits + u32::from(crossing.is_some());
    let (fetch, next_row, available) = (b.forward("fetch", 1), b.forward("next_row", 1), b.forward("available", 1));
    let fetched = b.wire("fetched", fetch & available);
    let pointer = |b: Block, name: &str, start: Sig, step: Sig| {
        let pointer = b.state_from(name, start);
        pointer.when(step, pointer.plus(1))
    };
    let write = pointer(b, "write_pointer", constant(0, bits), rows.push);
    let read = pointer(reader, "control_pointer", constant(0, bits), fetched);
    let row = pointer(reader, "data_pointer", ones(bits), next_row);

    let full = if let Some(Reader { writer_ready, .. }) = crossing {
        let coded = |b: Block, name: &str, pointer: Sig, start: u64, step: Sig| {
            let next = b.wire(&format!("{name}_next"), pointer.plus(1));
            b.state(name, bits, start).when(step, gray::encode(next))
        };
        let written = reader.synchronize("write_gray_seen", coded(b, "write_gray", write, 0, rows.push));
        available.drive(writer_ready & !written.equals(coded(reader, "control_gray", read, 0, fetched)));
        let row = b.synchronize("data_gray_seen", coded(reader, "data_gray", row, u64::from(depth), next_row));
        let row = b.state_from("data_pointer_seen", ones(bits)).otherwise(gray::decode(row));
        b.flag("full", b.flag("level", write - row).at_least(u64::from(depth - 3)))
    } else {
        // Both counts are offset so that their top bit is the answer.
        let pushed = b.flag("pushed", rows.push);
        let unread = b.state_from("unread", ones(bits + 1)).note("Control words not yet read, less one");
        available.drive(!step_up_down(unread, pushed, fetched).msb());
        let level = b.state("level", bits + 1, 3).note("Places in use, plus two");
        b.wire("full", step_up_down(level, pushed, next_row).msb())
    };

    // The free place is written in every cycle, so that only the pointer waits for the decision to push.
    let stored = |name: &str, word: Sig, enable: Sig, pointer: Sig| {
        let memory = b.memory(&format!("{name}_memory"), word.width(), depth);
        b.write(memory, rows.writable, write.bits(0..address_bits), word);
        reader.read(memory, name, enable, pointer.bits(0..address_bits))
    };
    let control = stored("control", rows.control, fetch, read);
    Queue { full, available, fetch, control, next_row, data: stored("data", rows.data, high(), row) }
}

/// High once another domain's `reset`, which rose with this domain's, has fallen again.
pub fn has_left_reset(b: Block, reset: Sig) -> Sig {
    let is_current = Stages::flowing(b).delay_flag("reset_seen_is_current", high(), 2);
    b.flag("writer_ready", is_current & !b.synchronize("reset_seen", reset))
}
