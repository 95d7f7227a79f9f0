//! The control path: no filter or trigger acts on half-written settings, in the main domain or a further one.

use tracefab_schema::Layout;
use tracefab_schema::control::{RegisterMap, Setting};

use super::prover::{Proof, tie};
use super::{layout, main_clock, outputs};
use crate::Start;
use crate::control::Write;
use crate::control::settings::{self, Sources};
use crate::path::{Lane, crossing};
use crate::rtl::{Design, concat, low};

fn matching_core() -> Layout {
    layout(
        "link = 'uart'\nrecorder = true\nclocks.far = '1 MHz'\n[events.e]\nclock = 'far'\nfields.a = 'u9'\nmatch = ['a']",
    )
}

fn mask() -> Setting {
    Setting::Mask("e".into(), "a".into())
}

fn writes(from_cpu: bool) -> Proof {
    let (design, map) = (Design::new("dut", ""), RegisterMap::new(&matching_core()));
    let (clock, bits) = (main_clock(&design), Write::word_bits(&map));
    let write = Some(Write { valid: design.input("valid", 1, clock, ""), word: design.input("word", bits, clock, "") });
    let sources = if from_cpu { Sources { host: None, cpu: write } } else { Sources { host: write, cpu: None } };
    let now = settings::build(&design, clock, &map, sources).now;
    let switches = concat([Setting::Filter, Setting::Trigger].map(|switch| now.setting(&switch("e".into()))));
    outputs(&design, &[("switches", switches), ("mask", now.setting(&mask()))]);
    let offset = map.get(&mask()).unwrap().offset_bits;
    let parameters = vec![("FROM_CPU", from_cpu.into()), ("WORD_BITS", bits), ("MASK_AT", offset)];
    Proof { design: design.finish().text, properties: include_str!("settings.sv"), parameters }
}

#[test]
fn half_written_settings_never_act() {
    [false, true].into_iter().for_each(|from_cpu| writes(from_cpu).holds());
    writes(false).catches(tie("settings", "now_settled", "1'b1"), "only_whole_settings_act");
    writes(true).catches(tie("settings", "applies", "1'b1"), "only_whole_settings_act");
}

#[test]
fn settings_cross_together() {
    let (design, layout, start) = (Design::new("dut", ""), matching_core(), Start::default());
    let (lane, clock, map) = (Lane::new(&design, &layout, &start, 1), main_clock(&design), RegisterMap::new(&layout));
    let value = design.input("value", 9, clock, "");
    let constants = settings::build(&design, clock, &map, Sources::default()).now;
    let controls = constants.map_settings(&map, |_, register, it| if register.setting == mask() { value } else { it });
    let (local, source_reset) = (design.clock("far_clk", ""), clock.reset.unwrap());
    let inputs = crossing::Inputs { local, source_reset, controls, stopped: low(), report: low() };
    let was_reset =
        design.module("stretch", clock, "", ("in", source_reset), |b, (_, it)| ("out", b.flop("out", it))).1;
    let crossed = crossing::inward(&lane, clock.with_reset(source_reset | was_reset), inputs);
    outputs(&design, &[("seen", crossed.seen.setting(&mask())), ("reader_reset", was_reset)]);

    let proof = Proof { design: design.finish().text, properties: include_str!("crossing.sv"), parameters: vec![] };
    proof.holds();
    proof.catches(tie("far_crossing", "answer_seen", "request"), "steady_while_copied");
}
