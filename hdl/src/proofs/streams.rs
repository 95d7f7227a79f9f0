//! The stream blocks pass on every word once, in order and soon, and obey AXI4-Stream.

use tracefab_schema::layout::CRC_BITS;

use super::main_clock;
use super::prover::{Proof, tie};
use crate::parts::crc;
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, concat};

/// `build` between `sources` streams of `width` bits and one output. `streams.sv` explains `parameters`.
fn proof(
    sources: u32,
    width: u32,
    parameters: &[(&'static str, u32)],
    build: impl Fn(&Design, Clock, &[Stream]) -> Stream,
) -> Proof {
    let design = Design::new("dut", "");
    let clock = main_clock(&design);
    let input = |name, width| design.input(name, sources * width, clock, "").chunks(width);
    let (data, valid, last) = (input("in_data", width), input("in_valid", 1), input("in_last", 1));
    let source =
        |at| Stream { data: data[at], valid: valid[at], last: last[at], ready: design.forward("source_ready", 1) };
    let inputs: Vec<_> = (0..sources as usize).map(source).collect();

    let out = build(&design, clock, &inputs);
    design.output("in_ready", concat(inputs.iter().map(|input| input.ready)), "");
    expose(&design, clock, out);
    let shape = [("SOURCES", sources), ("WIDTH", out.data.width()), ("PARTS", width / out.data.width())];
    let parameters = [&shape, parameters].concat();
    Proof { design: design.finish().text, properties: include_str!("streams.sv"), parameters }
}

/// `circuit` as the module `block`.
fn module(circuit: impl Fn(Block, &[Stream]) -> Stream) -> impl Fn(&Design, Clock, &[Stream]) -> Stream {
    move |design, clock, inputs| {
        design.module("block", clock, "", ("in", inputs.to_vec()), |b, (_, inputs)| ("out", circuit(b, &inputs))).1
    }
}

/// Makes `stream` the design's output.
pub fn expose(design: &Design, clock: Clock, stream: Stream) {
    design.output("out_data", stream.data, "");
    design.output("out_valid", stream.valid, "");
    design.output("out_last", stream.last, "");
    stream.ready.drive(design.input("out_ready", 1, clock, ""));
}

#[test]
fn narrowed() {
    let narrowed = |parts| proof(1, parts, &[], module(|b, inputs| inputs[0].narrowed(b, "out", 1)));
    [1, 2, 3, 4].into_iter().for_each(|parts| narrowed(parts).holds());
    narrowed(2).catches(tie("block", "out_load", "out_advance"), "in_order");
    narrowed(2).catches(tie("block", "out_ends_packet", "1'b0"), "packets_stay_whole");
}

#[test]
fn isolated() {
    let isolated = proof(1, 2, &[], module(|b, inputs| inputs[0].isolated(b)));
    isolated.holds();
    isolated.catches(tie("block", "has_room", "1'b1"), "in_order");
    isolated.catches(tie("block", "advance", "1'b1"), "offer_stands");
    isolated.catches(tie("block", "advance", "out_ready"), "is_delivered");
}

#[test]
fn interleave() {
    let interleave =
        |sources| proof(sources, 2, &[("IS_WIRED", 1), ("LATENCY", sources + 2)], module(Stream::interleave));
    [2, 3, 4].into_iter().for_each(|sources| interleave(sources).holds());
    interleave(2).catches(tie("block", "last", "1'b1"), "in_order");
    interleave(2).catches(tie("block", "granted", "1'b1"), "packets_stay_whole");
    interleave(2).catches(tie("block", "passed", "1'b0"), "takes_turns");
}

#[test]
fn crc() {
    let crc = |width| {
        let parameters = [("TRAILER", CRC_BITS.div_ceil(width)), ("LATENCY", 3)];
        proof(1, width, &parameters, |design, clock, inputs| crc::append(design, clock, inputs[0]))
    };
    [1, 8, 64].into_iter().for_each(|width| crc(width).holds());
    crc(8).catches(tie("crc", "advance", "1'b1"), "in_order");
    crc(8).catches(tie("crc", "trailer_ends", "in_trailer"), "packets_stay_whole");
}
