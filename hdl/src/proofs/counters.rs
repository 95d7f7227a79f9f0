//! The segmented counters equal a plain one.

use super::prover::{Proof, tie};
use super::{main_clock, outputs};
use crate::parts::counter::{self, Counter};
use crate::rtl::{Block, Design, Sig, constant, low, wrapped};

/// Reset loads a value just short of all ones, so that a fault in any carry shows within a few steps.
fn proof(width: u32, amount_bits: u32, settles: u32, build: impl Fn(Block, u64, Sig) -> Counter) -> Proof {
    let design = Design::new("dut", "");
    let clock = main_clock(&design);
    let start = (u64::MAX >> (64 - width)) - 10;
    let amount = ("amount", design.input("amount", amount_bits, clock, ""));
    let counter = design.module("block", clock, "", amount, |b, (_, amount)| {
        let Counter { value, wraps } = build(b, start, amount);
        [("value", value), ("wraps", wraps)]
    });
    design.output("start", constant(start, width), "");
    outputs(&design, &counter);
    let parameters = vec![("WIDTH", width), ("AMOUNT_BITS", amount_bits), ("SETTLES", settles)];
    Proof { design: design.finish().text, properties: include_str!("counters.sv"), parameters }
}

#[test]
fn counter() {
    let counter = |width| {
        proof(width, 1, 0, |b, start, step| {
            counter::counter(b, "count", b.clock.reset.unwrap(), wrapped(start, width), step)
        })
    };
    [8, 9, 24, 64].into_iter().for_each(|width| counter(width).holds());
    counter(24).catches(tie("block", "count_1_full", "1'b0"), "equals_plain");
}

#[test]
fn accumulator() {
    let accumulator = |width| {
        proof(width, 2, counter::accumulator_settles(width), |b, start, amount| Counter {
            value: counter::accumulator(b, "sum", width, start, amount),
            wraps: low(),
        })
    };
    accumulator(18).holds();
    accumulator(18).catches(tie("block", "sum_0_carry", "1'b0"), "equals_plain");
}
