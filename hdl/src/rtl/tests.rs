use super::*;

fn design() -> (Design, Block, Sig) {
    let design = Design::new("demo", "A demonstration.");
    let clock = design.clock("clk", "Clock");
    let clock = clock.with_reset(design.input("rst", 1, clock, "Reset"));
    let data = design.input("data", 8, clock, "Data");
    let block = design.block("part", clock, "A part.");
    (design, block, data)
}

#[test]
fn signals_become_ports_and_dead_logic_is_left_out() {
    let (design, block, data) = design();
    block.flop("never_read", data);
    let count = block.state("count", 4, 3);
    design.output("total", count.when(data.bit(0) & high(), count.plus(1)), "Total");
    let text = design.finish().text;
    assert!(text.contains("if (rst) count <= 4'd3;\n    else if (data[0]) count <= count + 4'd1;"), "{text}");
    assert!(text.contains(".count (part_count)") && text.contains("unused = &{1'b0, data[7:1]};"), "{text}");
    assert!(!text.contains("never_read"), "{text}");
}

#[test]
fn inner_names_give_way_to_ports_and_keywords() {
    let (design, block, data) = design();
    design.output("part_time", block.flop("time", data), "Line one\nline two\\");
    let text = design.finish().text;
    assert!(text.contains("time_2 <= data;") && text.contains("assign part_time = part_time_2;"), "{text}");
    assert!(text.contains("// Line one?line two?\n"), "{text}");
}

#[test]
#[should_panic(expected = "differ in width")]
fn widths_must_agree() {
    let (_, _, data) = design();
    let _ = data & data.bits(0..4);
}

#[test]
#[should_panic(expected = "part.later has no driver")]
fn a_wire_needs_a_driver() {
    let (design, block, _) = design();
    design.output("out", block.forward("later", 1), "");
    design.finish();
}

#[test]
#[should_panic(expected = "later has two drivers")]
fn a_wire_has_one_driver() {
    let (_, block, data) = design();
    let later = block.forward("later", 8);
    later.drive(data);
    later.drive(!data);
}

#[test]
#[should_panic(expected = "depends on itself")]
fn loops_are_refused() {
    let (design, block, data) = design();
    let later = block.forward("later", 8);
    later.drive(later ^ data);
    design.output("out", later, "");
    design.finish();
}

#[test]
#[should_panic(expected = "part.copy reads demo.data from another clock domain")]
fn crossings_must_be_marked() {
    let (design, block, data) = design();
    let other = design.clock("other_clk", "");
    design.output("out", block.clocked(other).flop("copy", data), "");
    design.finish();
}

#[test]
fn synchronisers_may_cross() {
    let (design, block, data) = design();
    let other = design.clock("other_clk", "");
    design.output("out", block.clocked(other).synchronize("copy", block.flop("source", data.bit(0))), "");
    let verilog = design.finish();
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
    let (design, block, data) = design();
    let inputs = Handshake { word: data, taken: design.forward("taken", 1) };
    design.output("done", inputs.taken, "");
    let (_, sum) = design.module("adder", block.clock, "", ("in", inputs), |b, (_, Handshake { word, taken })| {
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
    let (design, block, data) = design();
    let (_, copy) = design.module("sneak", block.clock, "", (), |b, ()| ("copy", b.flop("copy", data)));
    design.output("out", copy, "");
    design.finish();
}

#[test]
#[should_panic(expected = "demo.out reads leak.copy, which no port brings there")]
fn only_outputs_leave_a_module() {
    let (design, block, data) = design();
    let mut copy = low();
    design.module("leak", block.clock, "", ("data", data), |b, (_, data)| copy = b.flop("copy", data));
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
    let (design, block, data) = design();
    for (name, state) in [("a", Block::machine as fn(_, _, _) -> _), ("b", Block::one_hot_machine)] {
        let state: Machine<State> = state(block, name, &[State::Idle, State::SendStop]);
        state.go(State::Idle, data.bit(0), State::SendStop).go(State::SendStop, high(), State::Idle);
        design.output(name, state.is(State::SendStop), "");
    }
    let text = design.finish().text;
    for line in ["localparam [0:0]   SEND_STOP = 1'b1;", "case (a)", "if (data[0]) a <= SEND_STOP;"] {
        assert!(text.contains(line), "{line} in {text}");
    }
    assert!(text.contains("if (data[0]) b_next[SEND_STOP] = 1'b1;\n      else b_next[IDLE] = 1'b1;"), "{text}");
}

#[test]
fn selects_and_comparisons_print_as_such() {
    let (design, block, data) = design();
    let index = design.input("index", 2, block.clock, "");
    let outputs = design.module("picks", block.clock, "", ("in", [data, index]), |b, (_, [data, index])| {
        let words = [data, !data, data.reversed(), zeros(8)];
        let picks = [data.above(4).part(index, 1), data.part(index, 2), select(index, &words), data.at_least(201)];
        ("out", b.flop("picked", concat(picks)))
    });
    design.output("out", outputs.1, "");
    let text = design.finish().text;
    for line in
        ["in_0[{1'd1, in_1}]", "in_0[in_1 * 2 +: 2]", "case (in_1)", "2'd1:    picked_next = ~in_0;", "in_0 >= 8'd201"]
    {
        assert!(text.contains(line), "{line} in {text}");
    }
}
