//! LiteX and Amaranth designs, traced from Python and from a schema.

use std::fs;

use tracefab_tests::project_path;

use super::{assert_trace_equals_log, desk_with};
use crate::{Desk, succeed};

const LITEX_LOG: &str = r#"
    if (`TOP.state == 2) $fdisplay(log, "%0d step %0d", cycle, `TOP.count);
    if (`TOP.master_ack && `TOP.master_cyc && `TOP.master_we) $fdisplay(log, "%0d bus_write %0d %0d 15", cycle, `TOP.master_adr, `TOP.master_dat_w);
    if (`TOP.master_ack && `TOP.master_cyc && !`TOP.master_we) $fdisplay(log, "%0d bus_read %0d %0d 15", cycle, `TOP.master_adr, `TOP.master_dat_r);
    if (cycle == 0 || `TOP.state != previous) $fdisplay(log, "%0d machine %0d", cycle, `TOP.state);
    previous <= `TOP.state;"#;

fn run_python(desk: &Desk, arguments: &str) {
    let mut python = desk.command(&format!("python3 {arguments}"));
    succeed(python.env("PYTHONPATH", project_path("python")).env("PYTHONDONTWRITEBYTECODE", "1"));
}

fn simulate(desk: &Desk, arguments: &str, log: &str) {
    desk.write("testbench.v", include_str!("testbench.v"));
    desk.write("log.vh", log);
    _ = fs::remove_dir_all(desk.path("trace"));
    fs::create_dir(desk.path("trace")).unwrap();
    // As SystemVerilog, an initial value would not wake the blocks that LiteX writes.
    desk.run(&format!("iverilog -s testbench -o run {arguments} testbench.v core_sink.v"));
    desk.run("vvp -n run");
}

fn assert_simulation_equals_log(desk: &Desk, arguments: &str, log: &str, events: &[&str]) {
    simulate(desk, &format!("{arguments} soc.v core.v"), log);
    _ = fs::rename(desk.path("core.toml"), desk.path("trace.toml"));
    assert_trace_equals_log(&desk.path(""), "log", events);
}

#[test]
fn a_litex_soc_builds_its_core_in_python() {
    let desk = desk_with("python");
    run_python(&desk, "litex_soc.py --traced");
    let events = ["step", "bus_write", "bus_read", "machine"];
    assert_simulation_equals_log(&desk, "-DDUT=soc -DPORTS=.rst(rst) -DTOP=top", LITEX_LOG, &events);
    assert!(desk.run("tracefab decode trace").contains("\"STEP\""));
}

#[test]
fn litex_axi_interfaces_are_taps() {
    let desk = desk_with("python");
    run_python(&desk, "litex_axi.py");
    let channels = [
        ("full_aw", "id addr len size burst"),
        ("full_w", "data strb last"),
        ("full_b", "id resp"),
        ("full_ar", "id addr len size burst"),
        ("full_r", "id data resp last"),
        ("lite_aw", "addr"),
        ("lite_w", "data strb"),
        ("lite_b", "resp"),
        ("lite_ar", "addr"),
        ("lite_r", "data resp"),
    ];
    let log = channels.map(|(channel, fields)| {
        let (formats, values): (String, String) = fields.split(' ').map(|name| (" %0d", format!(", top.{channel}_{name}"))).unzip();
        format!("if (top.{channel}_valid && top.{channel}_ready) $fdisplay(log, \"%0d {channel}{formats}\", cycle{values});\n")
    });
    let events = channels.map(|(channel, _)| channel);
    assert_simulation_equals_log(&desk, "-DDUT=soc -DPORTS=.rst(rst) -DTOP=top", &log.concat(), &events);
}

#[test]
fn a_litex_soc_is_traced_from_a_schema_alone() {
    let desk = desk_with("python");
    run_python(&desk, "litex_soc.py");
    let schema = "name = 'core'\nclock = 1e8\nflush = '2 us'\nlink.width = 64
        design = { top = 'soc', files = 'soc.v', clock = 'sys_clk', reset = 'sys_rst' }
        events.step = { when = 'state == 2', signals = 'count' }
        taps.bus = { bus = 'wishbone', prefix = 'master' }
        [events.machine]\nsignals = 'state'";
    desk.write("trace.toml", schema);
    desk.run("tracefab generate trace.toml -o .");
    let arguments = "-DDUT=core_top -DPORTS=.rst(rst),.m_axis_tready(1'b1) -DTOP=top.u_design";
    assert_simulation_equals_log(
        &desk,
        &format!("{arguments} core_top.v"),
        LITEX_LOG,
        &["step", "bus_write", "bus_read", "machine"],
    );

    let commands =
        "script core_top.ys; synth -flatten -noalumacc -top core_top -run :fine; write_verilog -noattr netlist.v";
    succeed(desk.command("yosys -q -p").arg(commands));
    fs::rename(desk.path("log"), desk.path("first.log")).unwrap();
    simulate(&desk, &format!("{arguments} netlist.v"), "");
    assert_trace_equals_log(&desk.path(""), "first.log", &[]);
}

#[test]
fn an_amaranth_design_builds_its_core_in_python() {
    let desk = desk_with("python");
    run_python(&desk, "amaranth_soc.py");
    desk.run("yosys -q -p proc -o soc.v soc.il");
    let log = r#"if (top.count[1:0] == 1) $fdisplay(log, "%0d step %0d", cycle, $signed(top.count));
        if (cycle == 0 || top.count[4] != previous) $fdisplay(log, "%0d machine %0d", cycle, top.count[4]);
        previous <= top.count[4];"#;
    assert_simulation_equals_log(&desk, "-DDUT=soc -DPORTS=.rst(rst) -DTOP=top", log, &["step", "machine"]);
    assert!(desk.run("tracefab decode trace").contains("\"ODD\""));
}
