use super::*;

fn design() -> (Design, Clock, Sig) {
    let design = Design::new("demo", "A demonstration.");
    let clock = design.clock("clk", "Clock");
    let clock = clock.with_reset(design.input("rst", 1, clock, "Reset"));
    let data = design.input("data", 8, clock, "Data");
    (design, clock, data)
}

ports! {
    struct Part {
        data: Sig,
        other: Clock,
    }
}

/// A design of one module, whose result is the output `name`.
fn part(name: &str, body: impl FnOnce(Block, Part) -> Sig) -> Verilog {
    let (design, clock, data) = design();
    let inputs = Part { data, other: design.clock("other_clk", "") };
    let (_, result) = design.module("part", clock, "A part.", inputs, |b, inputs| ("result", body(b, inputs)));
    design.output(name, result, "Line one\nline two\\");
    design.finish()
}

#[track_caller]
fn assert_has(text: &str, lines: &[&str]) {
    lines.iter().for_each(|line| assert!(text.contains(line), "no {line} in {text}"));
}

#[test]
fn dead_logic_is_left_out() {
    let Verilog { text, .. } = part("total", |b, Part { data, .. }| {
        b.flop("never_read", data);
        let count = b.state("count", 4, 3);
        count.when(data.bit(0) & high(), count.plus(1))
    });
    assert_has(
        &text,
        &["if (rst) count <= 4'd3;\n    else if (data[0]) count <= count + 4'd1;", "&{1'b0, data[7:1]};"],
    );
    assert!(!text.contains("never_read"), "{text}");
}

#[test]
fn inner_names_give_way_to_ports_and_keywords() {
    let text = part("u_part", |b, Part { data, .. }| b.flop("time", data)).text;
    assert_has(&text, &["time_2 <= data;", "demo_part u_part_2 (", ".result (u_part)", "// Line one?line two?\n"]);
}

#[test]
#[should_panic(expected = "differ in width")]
fn widths_must_agree() {
    part("out", |_, Part { data, .. }| data & data.bits(0..4));
}

#[test]
#[should_panic(expected = "part.later has no driver")]
fn a_wire_needs_a_driver() {
    part("out", |b, _| b.forward("later", 1));
}

#[test]
#[should_panic(expected = "later has two drivers")]
fn a_wire_has_one_driver() {
    let (design, _, data) = design();
    let later = design.forward("later", 8);
    later.drive(data);
    later.drive(!data);
}

#[test]
#[should_panic(expected = "depends on itself")]
fn loops_are_refused() {
    part("out", |b, Part { data, .. }| {
        let later = b.forward("later", 8);
        later.drive(later ^ data);
        later
    });
}

#[test]
#[should_panic(expected = "part.copy reads part.data from another clock domain")]
fn crossings_must_be_marked() {
    part("out", |b, Part { data, other }| b.clocked(other).flop("copy", data));
}

#[test]
fn synchronisers_may_cross() {
    let verilog =
        part("out", |b, Part { data, other }| b.clocked(other).synchronize("copy", b.flop("source", data.bit(0))));
    assert_eq!(verilog.text.matches("ASYNC_REG").count(), 2);
    let register = |name: &str| RegisterPath { instance: "u_part".into(), name: name.into(), bits: 1 };
    assert_eq!(verilog.crossings, [Crossing::Sampled { from: vec![register("source")], to: register("copy_meta") }]);
    assert_eq!(verilog.ports.last().unwrap().clock.as_deref(), Some("other_clk"));
}

ports! {
    struct Handshake {
        /// What is offered.
        word: Sig,
        taken: Sig as back,
    }
}

#[test]
fn a_module_has_the_ports_that_it_declares() {
    let (design, clock, data) = design();
    let inputs = Handshake { word: data, taken: design.forward("taken", 1) };
    design.output("done", inputs.taken, "");
    let (_, sum) = design.module("adder", clock, "", ("in", inputs), |b, (_, Handshake { word, taken })| {
        taken.drive(word.any());
        b.module("inner", "", ("addend", word), |b, (_, addend)| ("sum", b.flop("sum", addend.plus(1))))
    });
    design.output("sum", sum, "");
    let text = design.finish().text;
    for line in ["input  wire [7:0]   in_word,  // What is offered\n", ".addend (in_word)", "output reg  [7:0]   sum\n"]
    {
        assert!(text.contains(line), "{line} in {text}");
    }
    assert!(text.contains("assign in_taken = |in_word;") && text.contains(".sum      (sum)"), "{text}");
}

#[test]
#[should_panic(expected = "sneak.copy reads demo.data, which no port brings there")]
fn a_module_reads_only_its_inputs() {
    let (design, clock, data) = design();
    let (_, copy) = design.module("sneak", clock, "", (), |b, ()| ("copy", b.flop("copy", data)));
    design.output("out", copy, "");
    design.finish();
}

#[test]
#[should_panic(expected = "demo.out reads leak.copy, which no port brings there")]
fn only_outputs_leave_a_module() {
    let (design, clock, data) = design();
    let mut copy = low();
    design.module("leak", clock, "", ("data", data), |b, (_, data)| copy = b.flop("copy", data));
    design.output("out", copy, "");
    design.finish();
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Idle,
    SendStop,
}

#[test]
fn states_are_named() {
    let Verilog { text, .. } = part("out", |b, Part { data, .. }| {
        let states = [State::Idle, State::SendStop];
        concat([b.machine("a", &states), b.one_hot_machine("b", &states)].map(|state| {
            state.go(State::Idle, data.bit(0), State::SendStop).go(State::SendStop, high(), State::Idle);
            state.is(State::SendStop)
        }))
    });
    assert_has(&text, &["localparam [0:0]   SEND_STOP = 1'b1;", "case (a)", "if (data[0]) a <= SEND_STOP;"]);
    assert_has(&text, &["if (data[0]) b_next[SEND_STOP] = 1'b1;\n      else b_next[IDLE] = 1'b1;"]);
}

#[test]
fn selects_and_comparisons_print_as_such() {
    let Verilog { text, .. } = part("out", |b, Part { data, .. }| {
        let (index, words) = (b.wire("index", data.bits(0..2)), [data, !data, data.reversed(), zeros(8)]);
        let picks = [data.above(4).part(index, 1), data.part(index, 2), select(index, &words), data.at_least(201)];
        b.flop("picked", concat(picks))
    });
    assert_has(&text, &["data[{1'd1, index}]", "data[index * 2 +: 2]", "data >= 8'd201"]);
    assert_has(&text, &["case (index)", "2'd1:    picked_next = ~data;"]);
}
