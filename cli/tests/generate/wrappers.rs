//! Each wrapper, elaborated by its own tool. Icarus then checks the result against the core's real ports.

use crate::{Desk, source, succeed};

/// Two clocks, a wide stream, a CPU port, and ports whose names are keywords in one language or another.
fn schema(bus: &str) -> String {
    let ports =
        ["lambda", "signature", "comb", "fn", "self", "_hidden", "Twice", "twice", "end_", "std_logic", "signal"];
    let fields = ports.map(|port| format!("fields.f{port} = {{ type = 'u3', port = '{port}' }}")).join("\n");
    format!(
        "name = 'soc_trace'\nclock = '100 MHz'\nclocks.pix = '148.5 MHz'\nlink.width = 32\ncpu = '{bus}'
         [events.line]\nclock = 'pix'\nfields.hash = 'u130'\n[events.odd]\n{fields}"
    )
}

fn desk_with(schema: &str, wrapper: &str) -> Desk {
    let desk = Desk::new();
    desk.write("soc_trace.toml", schema);
    desk.run(&format!("tracefab generate soc_trace.toml -o . --with {wrapper}"));
    desk
}

/// Icarus warns of a port that is left open or has another width, and refuses one that does not exist.
fn assert_all_ports_connected(desk: &Desk, files: &str, cores: usize) {
    let output = succeed(&mut desk.command(&format!("iverilog -g2012 -Wportbind -s top -o top.vvp {files}")));
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let is_a_core = |line: &&str| line.contains(".scope module") && line.contains("\" \"soc_trace\"");
    assert_eq!(desk.read("top.vvp").lines().filter(is_a_core).count(), cores);
}

/// Writes `top.vhd`, which has the component's ports and passes them on to it. Returns their names.
fn write_vhdl_top(desk: &Desk) -> Vec<String> {
    let package = desk.read("soc_trace_pkg.vhd");
    let ports = &package[package.find("    port (").unwrap()..package.find("  end component").unwrap()];
    let names: Vec<_> = ports.lines().filter_map(|line| Some(line.split_once(" : ")?.0.trim().to_owned())).collect();
    let top = format!(
        "library ieee; use ieee.std_logic_1164.all; use work.soc_trace_pkg.all;
         entity top is\n{ports} end;
         architecture a of top is begin core : soc_trace port map ({}); end;",
        names.join(", ")
    );
    desk.write("top.vhd", top);
    names
}

#[test]
fn vhdl_elaborates_in_ghdl() {
    let desk = desk_with(&schema("axi4-lite"), "vhdl");
    let names = write_vhdl_top(&desk).join(" ");
    assert!(names.contains(r"self \_hidden\ Twice \twice\ \end_\ \std_logic\ \signal\"), "{names}");
    for standard in ["93c", "08"] {
        desk.run(&format!("ghdl -a --std={standard} soc_trace_pkg.vhd top.vhd"));
        desk.run(&format!("ghdl -e --std={standard} top"));
    }
}

/// GHDL cannot bind to Verilog, but it can write the instance as Verilog.
#[test]
fn vhdl_matches_the_core() {
    let desk = desk_with("name = 'soc_trace'\nclock = 1e8\nlink = 'uart'\ntaps.mem = 'axi4'", "vhdl");
    write_vhdl_top(&desk);
    let verilog = desk.run("ghdl --synth --out=verilog soc_trace_pkg.vhd top.vhd -e top");
    // An empty stand-in for the core comes first.
    desk.write("top.v", &verilog[verilog.find("module top").unwrap()..]);
    assert_all_ports_connected(&desk, "top.v soc_trace.v", 1);
}

#[test]
fn amaranth_elaborates() {
    let desk = desk_with(&schema("axi4-lite"), "amaranth");
    desk.write("top.py", include_str!("amaranth_top.py"));
    desk.write("top.il", desk.run("python3 top.py"));
    desk.run("yosys -q -o top.v top.il");
    assert_all_ports_connected(&desk, "top.v soc_trace.v", 1);
    assert!(desk.read("top.v").contains(".pix_clk(video_clk)"));
}

#[test]
fn litex_elaborates_in_a_soc() {
    for bus in ["axi4-lite", "wishbone"] {
        let desk = desk_with(&schema(bus), "litex");
        desk.write("top.py", include_str!("litex_top.py"));
        desk.run("python3 top.py");
        assert_all_ports_connected(&desk, "top.v soc_trace.v", 1);
        assert!(desk.read("top.v").replace(' ', "").contains(".pix_clk(video_clk)"));
    }
}

#[test]
fn rust_hdl_elaborates() {
    let desk = desk_with(&schema("wishbone"), "rust-hdl");
    let mut cargo = desk.command("cargo run --quiet --locked --manifest-path");
    cargo.arg(source("tests/generate/rust_hdl/Cargo.toml")).env("CORE_FOLDER", desk.path("."));
    desk.write("top.v", succeed(cargo.env("CARGO_TARGET_DIR", env!("CARGO_TARGET_TMPDIR"))).stdout);
    assert_all_ports_connected(&desk, "top.v", 2);
}

#[test]
fn the_fusesoc_generator_simulates_to_a_trace() {
    let desk = Desk::new();
    desk.write("design/design.core", include_str!("fusesoc/design.core"));
    desk.write("design/bench.v", include_str!("fusesoc/bench.v"));
    desk.write("design/trace.toml", "name = 'irq_trace'\nclock = 1e8\nflush = '1 us'\nevents.irq.fields.line = 'u5'");
    desk.run("tracefab generate design/trace.toml -o library --with fusesoc-generator");
    desk.write("fusesoc.conf", "[main]\ncache_root = cache\n");
    desk.write("trace/.keep", "");
    desk.run("fusesoc --config fusesoc.conf --cores-root design --cores-root library run --work-root work --target sim ::design");
    let expected = "[00000000000000000007] irq: { line = 3 }\n[00000000000000000008] irq: { line = 30 }\n";
    assert_eq!(desk.run("babeltrace2 --clock-cycles --no-delta trace"), expected);
    // The sink puts what it knows of the run at the start of `env`.
    let generated = desk.read("work/irq_trace.metadata");
    assert!(desk.read("trace/metadata").ends_with(generated.split_once("env {\n").unwrap().1));
}

#[test]
fn the_fusesoc_core_gives_vivado_its_constraints_and_no_sink() {
    let desk = desk_with(&schema("wishbone"), "fusesoc");
    desk.write("fusesoc.conf", "[main]\ncache_root = cache\n");
    desk.run("fusesoc --config fusesoc.conf --cores-root . run --setup --work-root work --tool vivado ::soc_trace");
    let script = desk.read("work/soc_trace_0.tcl");
    assert!(
        script.contains("soc_trace.v") && script.contains("soc_trace_xdc.tcl") && !script.contains("_sink"),
        "{script}"
    );
    assert_eq!(desk.read("work/src/soc_trace_0/soc_trace.xdc"), desk.read("soc_trace.xdc"));
}
