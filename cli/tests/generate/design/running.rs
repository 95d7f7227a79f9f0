//! `sim --design`, which runs the design itself, and `sim --trigger`.

use std::fs;

use super::{assert_trace_equals_log, desk_with, traced, with_events};
use crate::{Desk, report, succeed};

/// A testbench with a second clock that pauses, which logs its own events. It ends after 300 cycles, as `ENDING` says.
const TESTBENCH: &str = r#"
module bench #(parameter ENDING = "") (input wire enable);
  reg clk = 0, side = 0, rst = 1;
  always #5 clk = !clk;
  integer cycle = 0, side_cycle = 0, log;
  always #2 side = !side && (cycle < 50 || cycle > 150);
  initial begin log = $fopen("log", "w"); #102 rst = 0; end
  always @(posedge side) if (!rst) side_cycle <= side_cycle + 1;
  always @(posedge clk) if (!rst) begin
    cycle <= cycle + 1;
    if (enable && cycle % 7 == 0) begin $fdisplay(log, "%0d beat %0d", cycle, cycle); $fflush(log); end
    if (cycle == 299) begin
      $display("The end, after %0d", side_cycle);
      if (ENDING == "fini") $finish;
      if (ENDING == "fail") $fatal(1, "Wrong");
      if (ENDING == "rest") rst <= 1;
    end
  end
endmodule"#;
const SCHEMA: &str = "name = 'core'\nclock = '100 MHz'\nlink.width = 64
design = { top = 'bench', files = 'bench.v', clock = 'clk', reset = 'rst', parameters.ENDING = 'fini' }
events.beat = { when = 'enable && cycle % 7 == 0', signals = 'cycle' }\n";

fn bench(schema: &str) -> Desk {
    let desk = Desk::new();
    desk.write("bench.v", TESTBENCH);
    desk.write("trace.toml", schema);
    desk
}

#[test]
fn a_testbench_runs_until_it_ends_in_any_way() {
    for (ending, status, said) in [("fini", 0, "$finish"), ("fail", 1, "the design failed"), ("rest", 0, "reset again")]
    {
        let desk = bench(&SCHEMA.replace("fini", ending));
        let output = desk.command("tracefab sim trace.toml --design --input enable=1 -o trace").output().unwrap();
        assert!(output.status.code() == Some(status) && report(&output).contains(said), "{}", report(&output));
        assert!(output.stdout.is_empty() && report(&output).contains("The end"), "{}", report(&output));
        assert_trace_equals_log(&desk.path(""), "log", &["beat"]);
        assert_eq!(traced(&desk.path("")).len(), 43);
        assert!(desk.run("tracefab stats trace").contains("(300 cycles)"));
    }
}

#[test]
fn a_further_clock_has_the_edges_that_the_design_gives_it() {
    let side = "clocks.side = { frequency = '100 MHz', clock = 'side' }
        events.side = { clock = 'side', when = 'side_cycle % 10 == 9', signals = 'side_cycle' }";
    let desk = bench(&format!("{SCHEMA}{side}"));
    let said = report(&succeed(&mut desk.command("tracefab sim trace.toml --design -o trace")));
    let edges: u64 = said.split("after ").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    let numbers = |line: &String| line.split(" side ").map(|word| word.parse().unwrap()).collect();
    let events: Vec<Vec<u64>> = traced(&desk.path("")).iter().map(numbers).collect();
    assert_eq!(Vec::from_iter(events.iter().map(|event| event[1])), Vec::from_iter((9..edges).step_by(10)));
    assert!(events.iter().all(|event| !(53..150).contains(&event[0])) && events.last().unwrap()[0] > 290, "{events:?}");
}

#[test]
fn a_design_goes_from_its_sources_to_a_triggered_window() {
    let desk = desk_with("plain");
    desk.write("cells.v", include_str!("cells.v"));
    desk.write("other_board.v", "module other_board;\n`include \"pll.vh\"\nendmodule");
    assert!(desk.run("tracefab init --top chip *.v -o new.toml").contains("work_state: state (IDLE, BUSY, DONE)"));
    let sim = "tracefab sim new.toml --design --cycles 5000 --trigger work_state.state==DONE";
    assert!(desk.fail(&format!("{sim} -o never"), 1).contains("did not come in 5000 cycles"));
    assert!(!desk.path("never").exists());
    let said = report(&succeed(&mut desk.command(&format!("{sim} --input ready=1 -o run"))));
    assert!(said.contains("clk at 100 MHz, rst_n low at first"), "{said}");
    let text = desk.run("tracefab decode run --clock-cycles --no-delta -e work_state,trigger");
    let lines: Vec<_> = text.lines().map(|line| line.trim_start_matches(['[', '0'])).collect();
    assert!(
        lines[2].starts_with("2] work_state") && lines[2].contains("DONE") && lines[3].starts_with("2] trigger"),
        "{text}"
    );
}

#[test]
fn what_cannot_run_says_why() {
    let plain = desk_with("plain");
    with_events(&plain, "[events.beat]\nwhen = 'ready'");
    let no_reset = bench(&SCHEMA.replace("reset = 'rst'", "reset = 'cycle < 0'"));
    let no_design = bench("name = 'core'\nclock = 1e8\nevents.beat = {}");
    for (desk, options, cause) in [
        (&plain, "--design", "no source for SB_LUT4"),
        (&no_design, "--design", "names no design"),
        (&no_design, "--trigger boat", "did you mean `beat`"),
        (&no_reset, "--design --input enabel=1", "its inputs are: enable"),
        (&no_reset, "--design --input enable=2", "2 does not fit the input `enable`"),
        (&no_reset, "--design", "`reset` is never true"),
    ] {
        let said = desk.fail(&format!("tracefab sim trace.toml {options} -o trace"), 1);
        assert!(said.contains(cause) && !fs::exists(desk.path("trace")).unwrap(), "{said}");
    }
}

#[test]
fn system_verilog_runs_whatever_the_order_of_its_packages() {
    let desk = Desk::new();
    desk.write(
        "a.sv",
        "module m(input clk); outer::pair_t r; assign r.a = 1; always_ff @(posedge clk) r.b <= r.b + r.a; endmodule",
    );
    desk.write("b.sv", "package outer; typedef struct packed { inner::nibble_t a, b; } pair_t; endpackage");
    desk.write("c.sv", "package inner; typedef logic [3:0] nibble_t; endpackage");
    desk.write("waivers.vlt", "`verilator_config\nlint_off -rule WIDTH");
    let design = "design = { top = 'm', files = ['*.sv', 'waivers.vlt'], clock = 'clk' }";
    desk.write(
        "trace.toml",
        format!("name = 'core'\nclock = 1e8\nlink.width = 64\n{design}\nevents.b.signals = 'r.b'"),
    );
    desk.run("tracefab sim trace.toml --design --cycles 3 -o trace");
    assert_eq!(traced(&desk.path("")), ["0 b 0", "1 b 1", "2 b 2"]);
    let said = report(&succeed(&mut desk.command("tracefab sim trace.toml -o random")));
    assert!(said.contains("The events are random; add --design"), "{said}");
}
