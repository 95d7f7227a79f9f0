//! The memory of a row queue. A read takes one cycle, or two through an output register, and reset leaves the contents alone.

use crate::rtl::{Block, Sig, concat, high};

/// A port of the memory, on the clock of its block.
#[derive(Clone, Copy)]
pub struct Port {
    pub block: Block,
    pub enable: Sig,
    pub address: Sig,
}

/// Stores a control word and a data word, and returns both as they are read. With a `data_address`, the data is read
/// from there in every cycle; otherwise it comes with its control word.
/// With `shift`, both pass an output register, which the control word enters in the cycles with that.
pub fn build(
    write: Port,
    [control, data]: [Sig; 2],
    read: Port,
    data_address: Option<Sig>,
    shift: Option<Sig>,
) -> [Sig; 2] {
    let b = write.block;
    let stored = |name: &str, word: Sig, enable: Sig, address: Sig, shift: Option<Sig>| {
        let memory = b.memory(&format!("{name}_memory"), word.width(), 1 << write.address.width());
        b.write(memory, write.enable, write.address, word);
        let name = format!("stored_{name}");
        match shift {
            Some(shift) => read.block.read_registered(memory, &name, enable, address, shift),
            None => read.block.read(memory, &name, enable, address),
        }
    };
    match data_address {
        Some(address) => [
            stored("control", control, read.enable, read.address, shift),
            stored("data", data, high(), address, shift.map(|_| high())),
        ],
        None => {
            let row = stored("row", concat([control, data]), read.enable, read.address, shift);
            [row.bits(0..control.width()), row.above(control.width())]
        }
    }
}
