//! The designs in `boards/` after synthesis. `scripts/test-boards` places and routes them.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use tracefab_schema::Layout;
use tracefab_schema::control::{Pulse, RegisterMap, describe_frames};
use tracefab_tests::{project_path, run};

use crate::device::{Received, seen};
use crate::icarus::{Icarus, Pins};
use crate::serial::Serial;

/// Runs a Yosys `script` in a folder that holds the board's `top.v` and `core.v`.
fn synthesize(schema: &str, script: &str) -> (Layout, TempDir) {
    let layout = tracefab_schema::load(project_path(&format!("boards/{schema}.toml"))).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::copy(project_path("boards/top.v"), folder.path().join("top.v")).unwrap();
    fs::write(folder.path().join("core.v"), tracefab_hdl::generate(&layout).verilog).unwrap();
    run(Command::new("yosys").args(["-q", "-p", script]).current_dir(&folder));
    (layout, folder)
}

#[test]
fn the_icebreaker_netlist_gives_a_correct_trace() {
    let script = "read_verilog -DOVER_UART top.v core.v; synth_ice40 -top top; splitnets; opt_clean -purge; \
        write_verilog -noattr netlist.v; write_file cells.v +/ice40/cells_sim.v";
    let (layout, folder) = synthesize("icebreaker/uart", script);
    let [netlist, cells] = ["netlist.v", "cells.v"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert!(netlist.contains("SB_RAM40_4K") && !netlist.contains("always"));

    let pins = Pins { inputs: vec![("uart_rx".into(), 1), ("button".into(), 1)], outputs: vec![("uart_tx".into(), 1)] };
    let body = "top top (.clk(clk), .button(button), .uart_rx(uart_rx), .uart_tx(uart_tx), .led());";
    let period = 1_000_000_000_000 / layout.schema.clock_hz();
    let mut sim = Icarus::start(&pins, period, body, &[&netlist, "`define NO_ICE40_DEFAULT_ASSIGNMENTS", &cells]);
    sim.set("uart_rx", 1);
    // The design leaves reset after 256 edges, and the button passes two registers.
    sim.run_cycles(256 + 48);
    sim.set("button", 1);
    sim.run_cycles(4000);
    let mut serial = Serial::new(&sim, 3e6);
    serial.send(&mut sim, &[describe_frames(), RegisterMap::new(&layout).frame(Pulse::Flush.command())].concat());
    serial.wait_for_silence(&mut sim);

    let collatz = |value: &i128| (*value > 1).then(|| if value % 2 == 1 { 3 * value + 1 } else { value / 2 });
    let steps = (2..).zip(std::iter::successors(Some(27), collatz)).map(|(cycle, value)| seen(cycle, "step", &[value]));
    let mut expected: Vec<_> =
        steps.chain([seen(0, "button", &[0]), seen(1, "start", &[27]), seen(50, "button", &[1])]).collect();
    expected.sort_by_key(|event| event.0);
    let received = Received::split(&layout, &serial.received);
    assert_eq!(received.events(received.replies[0].metadata.as_ref().unwrap()), expected);
}

#[test]
fn the_arty_design_synthesizes_with_its_jtag_port_and_block_ram() {
    let script = "read_verilog -DOVER_JTAG top.v core.v; synth_xilinx -flatten -top top; check -assert; \
        tee -o cells.txt stat";
    let (_, folder) = synthesize("arty-a7/jtag", script);
    let cells = fs::read_to_string(folder.path().join("cells.txt")).unwrap();
    assert!(cells.contains("BSCANE2") && cells.contains("RAMB") && !cells.contains("LDCE"), "{cells}");
}

#[test]
fn every_port_of_the_artys_ethernet_design_is_driven_and_has_a_pin() {
    let script = "read_verilog -DOVER_ETHERNET top.v core.v; hierarchy -check -top top; proc; flatten; check -assert; \
        splitnets -ports top/x:*; tee -o ports.txt select -list top/x:*";
    let (_, folder) = synthesize("arty-a7/ethernet", script);
    let pins = ["pins", "ethernet"].map(|file| fs::read_to_string(project_path(&format!("boards/arty-a7/{file}.xdc"))));
    let pins = pins.map(Result::unwrap).concat().replace(['{', '}'], "");
    let ports = fs::read_to_string(folder.path().join("ports.txt")).unwrap();
    let ports: Vec<_> = ports.lines().filter_map(|line| line.strip_prefix("top/")).collect();
    assert_eq!(ports.len(), 18, "{ports:?}");
    ports.iter().for_each(|port| assert!(pins.contains(&format!("LVCMOS33 [get_ports {port}]")), "{port}"));
}

#[test]
fn openocd_takes_each_boards_file() {
    for board in ["arty-a7", "tang-nano-9k", "ulx3s"] {
        // Without `init`, no adapter is opened.
        let file = project_path(&format!("boards/{board}/openocd.cfg"));
        let output = run(Command::new("openocd").arg("-f").arg(file).args(["-c", "puts [jtag names]; shutdown"]));
        assert!(String::from_utf8_lossy(&output.stdout).trim().ends_with(".tap"), "{board}");
    }
}
