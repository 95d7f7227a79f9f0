//! `signals`, `init --top`, wildcards, and the many spellings of a bus.

use tracefab::schema::model::{Firing, Type};

use super::{desk_with, with_events};
use crate::{Desk, report, succeed};

fn words(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn signals_are_listed_and_searched() {
    let desk = desk_with("sv");
    with_events(&desk, "[events.unfinished]\nwhen = 'no.such.signal'");
    let all = words(&desk.run("tracefab signals trace.toml"));
    for line in ["link.TDATA 16 u16 register on clk", "work.request.delta 8 i8 register on clk", "ready 1 u1"] {
        assert!(all.iter().any(|listed| listed == line), "{line} is not in {all:#?}");
    }
    let state = "work.state 2 u2 {IDLE, BUSY, DONE} register on clk";
    assert_eq!(words(&desk.run("tracefab signals trace.toml STATE")), [state]);
    assert_eq!(words(&desk.run("tracefab signals trace.toml s*.count")), ["slow.count 8 u8 register on slow_clk"]);
    assert!(desk.fail("tracefab signals trace.toml work.stat3", 1).contains("did you mean `work.state`"));
}

#[test]
fn a_list_or_a_wildcard_makes_an_analyser() {
    let desk = desk_with("sv");
    with_events(&desk, "[events.watch]\nsignals = ['work.lanes[1].*', 'work.request', 'ready', 'read?']");
    desk.write("trace.toml", desk.read("trace.toml").replace("link.width = 64", "link = 'uart'"));
    let layout = tracefab::schema::load(desk.path("trace.toml")).unwrap();
    let event = &layout.schema.events[0];
    let names = ["lanes_1_u_rst_n", "lanes_1_u_count", "request_kind", "request_addr", "request_delta"];
    let names: Vec<_> = names.iter().map(|name| format!("work_{name}")).chain(["ready".to_owned()]).collect();
    assert_eq!(event.fields.iter().map(|field| field.name.clone()).collect::<Vec<_>>(), names);
    assert_eq!((&event.firing, &event.matches), (&Firing::Change, &names));
}

#[test]
fn init_finds_clock_reset_state_machines_and_buses() {
    for (design, files, labels, prefix) in
        [("plain", "chip.v", "DONE = 3", "work.M_AXIS_"), ("sv", "chip.f", "\"work.state\" }", "link.")]
    {
        let desk = desk_with(design);
        let said = desk.run(&format!("tracefab init --top chip {files} -o debug/new.toml"));
        assert!(said.contains("the clock `clk`, the reset `!rst_n`, 1 state machine and 1 bus."), "{said}");
        let schema = desk.read("debug/new.toml");
        assert!(schema.contains(labels) && schema.contains(&format!("prefix = \"{prefix}\"")), "{schema}");
        // The design has a `uart_tx` of its own.
        assert!(desk.run("tracefab generate debug/new.toml -o out").contains(" chip_trace_uart_tx"));
    }
}

#[test]
fn init_gives_another_clock_its_own_domain_and_a_plain_design_an_analyser() {
    let desk = Desk::new();
    let two = "module m(input a_clk, b_clk, aresetn, output reg x, y); localparam ON = 1, OFF = 0; reg state;
        always @(posedge a_clk) {x, y} <= {y, state};
        always @(negedge aresetn or posedge b_clk) if (!aresetn) state <= OFF; else case (state) ON: state <= OFF; OFF: state <= ON; endcase
        endmodule module plain(input clk, d, output reg q); always @(posedge clk) q <= d; endmodule";
    desk.write("m.v", two);
    for (top, wanted) in [("m", "[events.state]\nclock = \"b_clk\""), ("plain", "signals = [\"d\", \"q\"]")] {
        desk.run(&format!("tracefab init {top}.toml --top {top} m.v"));
        assert!(desk.read(&format!("{top}.toml")).contains(wanted), "{}", desk.read(&format!("{top}.toml")));
        assert_eq!(succeed(&mut desk.command(&format!("tracefab generate {top}.toml -o {top}"))).stderr, b"");
    }
    assert!(desk.read("m.toml").contains("reset = \"!aresetn\""));
}

#[test]
fn a_tap_finds_its_signals_however_they_are_spelt() {
    let cases = [
        ("wishbone", "wb", "wb_cyc_i, wb_stb_i, wb_we_i, wb_ack_o", "wb_adr_i, wb_dat_i, wb_dat_o", "dat_w = wb_dat_i"),
        (
            "wishbone",
            "WB_",
            "wb_cyc_o, wb_stb_o, wb_we_o, wb_ack_i",
            "wb_adr_o, wb_dat_i, wb_dat_o",
            "dat_w = wb_dat_o",
        ),
        ("wishbone", "mem", "mem_stb, mem_we, mem_ack", "mem_adr, mem_dat, mem_rdt", "dat_w = mem_dat"),
        ("axi4-stream", "source", "source_valid, source_ready", "source_payload_data", "tdata = source_payload_data"),
        ("axi4-stream", "", "TVALID", "TDATA, TID", "tid = TID"),
        (
            "axi4-lite', omit = ['aw', 'w', 'b'], clock = 'main",
            "io_m",
            "io_m_ar_valid, io_m_ar_ready, io_m_r_valid, io_m_r_ready",
            "io_m_ar_bits_addr, io_m_r_bits_data",
            "araddr = io_m_ar_bits_addr",
        ),
    ];
    for (bus, prefix, bits, vectors, wired) in cases {
        let desk = Desk::new();
        desk.write("m.v", format!("module m(input clk, {bits}, input [11:0] {vectors}); endmodule"));
        let design = "design = { top = 'm', files = 'm.v', clock = 'clk' }";
        desk.write(
            "trace.toml",
            format!("name = 'core'\nclock = 1e8\n{design}\ntaps.t = {{ bus = '{bus}', prefix = '{prefix}' }}"),
        );
        desk.run("tracefab generate trace.toml -o out");
        let (top, wire) = (desk.read("out/core_top.v"), wired.split(' ').next().unwrap());
        assert!(
            top.contains(&format!("assign core_t_{wired};")) && top.contains(&format!("[11:0] core_t_{wire};")),
            "{top}"
        );
    }
}

#[test]
fn a_register_of_another_clock_draws_a_warning() {
    let desk = desk_with("sv");
    with_events(&desk, "[events.a]\nwhen = 'ready'\nfields.n.signal = 'slow.count'");
    let said = report(&succeed(&mut desk.command("tracefab generate trace.toml -o out")));
    assert!(
        said.contains("warning: `slow.count` is a register in the clock domain of `slow_clk`, but `clk`"),
        "{said}"
    );
    let domain = "\nclock = 'slow'\n[clocks.slow]\nfrequency = '1 MHz'\nclock = 'slow.clk'";
    desk.write("trace.toml", desk.read("trace.toml") + domain);
    assert_eq!(succeed(&mut desk.command("tracefab generate trace.toml -o out")).stderr, b"");
}

#[test]
fn a_gated_or_buffered_clock_is_the_same_clock() {
    let desk = Desk::new();
    let design = "module m(input pin, clk_en, output reg a, b); wire clk; BUFG buffer (.I(pin), .O(clk)); wire gated = clk_en & clk;
        always @(posedge clk) a <= !a; always @(posedge gated) b <= !b; endmodule";
    desk.write("m.v", design);
    assert!(desk.run("tracefab init --top m m.v").contains("the clock `clk`"));
    assert_eq!(succeed(&mut desk.command("tracefab generate trace.toml -o out")).stderr, b"");
}

#[test]
fn a_reset_is_known_by_its_use_before_its_name() {
    for (process, reset) in [
        ("if (!ck_rst) q <= 0; else q <= d;", "!ck_rst"),
        ("if (ck_rst) q <= d; else q <= 0;", "!ck_rst"),
        ("if (ck_rst == 1'b0) q <= 0; else q <= d;", "!ck_rst"),
        ("begin q <= d; if (ck_rst) q <= 0; end", "ck_rst"),
        ("begin rst_sync <= !ck_rst; if (rst_sync) q <= 0; else q <= d; end", "rst_sync"),
    ] {
        let desk = Desk::new();
        let ports = "input clk, ck_rst, d, output reg q";
        desk.write("m.v", format!("module m({ports}); reg rst_sync; always @(posedge clk) {process} endmodule"));
        assert!(desk.run("tracefab init --top m m.v").contains(&format!("the reset `{reset}`")), "{process}");
    }
}

#[test]
fn a_design_that_does_not_compile_draws_a_warning() {
    let desk = Desk::new();
    desk.write("m.sv", "module m(input clk, d); states::state_e state; endmodule");
    for command in ["tracefab init --top m m.sv", "tracefab generate trace.toml -o out"] {
        let said = report(&succeed(&mut desk.command(command)));
        assert!(said.contains("warning: the design has an error") && said.contains("'states'"), "{said}");
    }
    desk.write("other.sv", "module other(input clk, d); endmodule");
    assert_eq!(succeed(&mut desk.command("tracefab init --top other m.sv other.sv -o other.toml")).stderr, b"");
}

#[test]
fn a_concatenation_has_the_width_of_its_parts() {
    let desk = desk_with("sv");
    with_events(&desk, "[events.a]\nwhen = 'ready'\nfields.x.signal = \"$signed({slow.count, {3{ready, 2'b01}}})\"");
    assert!(tracefab::schema::load(desk.path("trace.toml")).is_ok_and(|layout| {
        matches!(layout.schema.events[0].fields[0].ty, Type::Integer { bits: 17, signed: true, .. })
    }));
}
