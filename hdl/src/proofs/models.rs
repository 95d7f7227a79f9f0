//! The models in `cells.v` show the hazards that they are there for, which a simulator would hide.

use super::prover::{Proof, tie};
use super::{main_clock, outputs};
use crate::parts::gray;
use crate::rtl::{Design, high, low};

fn hazards() -> Proof {
    let design = Design::new("dut", "");
    let (clock, far) = (main_clock(&design), design.clock("far_clk", ""));
    let hazards = design.module("block", clock, "", ("far", far), |b, (_, far)| {
        // The word is written in every other cycle, always with the same value, and read in between.
        let writes = b.state("writes", 1, 1);
        let reads = b.wire("reads", !writes.otherwise(!writes));
        let memory = b.memory("memory", 1, 2);
        b.write(memory, writes, low(), high());

        // The count goes to and fro between 1 and 2.
        let count = b.state("count", 2, 1);
        let coded = b.flop("coded", gray::encode(count.otherwise(!count)));
        [("word", b.read(memory, "word", reads, low())), ("seen", b.clocked(far).synchronize("seen", coded))]
    });
    outputs(&design, &hazards);
    Proof { design: design.finish().text, properties: include_str!("models.sv"), parameters: vec![] }
}

#[test]
fn collisions_and_torn_samples_show() {
    hazards().holds();
    hazards().catches(tie("block", "reads", "1'b1"), "word_is_intact");
    hazards().catches(tie("block", "coded", "count"), "sample_is_whole");
}
