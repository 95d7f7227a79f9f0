//! What `family` changes: the memories, and the figures that `generate` prints.

use std::fs;
use std::process::Command;

use tracefab_hdl::rtl::{Clock, Design, Sig, ports};
use tracefab_schema::model::Family;
use tracefab_tests::run;

/// Compares `dut` with a plain memory and two registers, under random traffic on unrelated clocks.
const BENCH: &str = "
module bench #(parameter WIDTH = 1, ADDRESS_BITS = 1);
  reg wclk = 0, rclk = 0, we = 0, re = 0, oe = 0;
  reg [ADDRESS_BITS-1:0] wa, ra, written [0:63];
  reg [WIDTH-1:0] d, words [0:(1 << ADDRESS_BITS) - 1], latched, expected;
  wire [WIDTH-1:0] q;
  integer cycle = 0, compared = 0;
  dut dut (.wclk(wclk), .rclk(rclk), .we(we), .re(re), .oe(oe), .wa(wa), .ra(ra), .d(d), .q(q));
  always #4 wclk = !wclk;
  initial #1 forever #6 rclk = !rclk;
  always @(posedge wclk) begin
    if (we) {words[wa], written[$random & 63]} <= {d, wa};
    {we, wa, d} <= {$random, $random, $random, $random};
  end
  always @(posedge rclk) begin
    if (re) latched <= words[ra];
    if (oe) expected <= latched;
    {re, oe} <= $random;
    ra <= written[$random & 63];
    if (q !== expected) $fatal(1, \"read %h, not %h\", q, expected);
    compared = compared + (^expected !== 1'bx);
    cycle = cycle + 1;
    if (cycle == 2000) begin
      if (compared < 1000) $fatal(1, \"only %0d words were compared\", compared);
      $finish;
    end
  end
endmodule";

ports! {
    struct Inputs {
        writing: [Sig; 3],
        reading: [Sig; 3],
        read: Clock,
    }
}

fn memory(family: Family, width: u32, address_bits: u32) -> String {
    let design = Design::new("dut", "").for_family(Some(family));
    let (write, read) = (design.clock("wclk", ""), design.clock("rclk", ""));
    let writing =
        [("we", 1), ("wa", address_bits), ("d", width)].map(|(name, bits)| design.input(name, bits, write, ""));
    let reading = [("re", 1), ("ra", address_bits), ("oe", 1)].map(|(name, bits)| design.input(name, bits, read, ""));
    let inputs = Inputs { writing, reading, read };
    let (_, word) = design.module("ram", write, "", inputs, |b, inputs| {
        let Inputs { writing: [we, wa, d], reading: [re, ra, oe], read } = inputs;
        let memory = b.memory("words", width, 1 << address_bits);
        b.write(memory, we, wa, d);
        ("word", b.clocked(read).read_registered(memory, "word", re, ra, oe))
    });
    design.output("q", word, "");
    design.finish().text
}

#[test]
fn the_ecp5_ram_is_a_memory_with_two_registers_in_every_shape() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bench.v"), [BENCH, include_str!("dp16kd.v")].join("\n")).unwrap();
    for (width, address_bits) in [(1, 6), (75, 9), (36, 9), (20, 10), (9, 11), (7, 12), (3, 13), (2, 14)] {
        let verilog = memory(Family::Ecp5, width, address_bits);
        assert!(verilog.contains("DP16KD"), "{verilog}");
        fs::write(folder.path().join("dut.v"), verilog).unwrap();
        for view in ["-DSYNTHESIS", "-DSIMULATION"] {
            let shape = [format!("-Pbench.WIDTH={width}"), format!("-Pbench.ADDRESS_BITS={address_bits}")];
            let files = ["-g2012", "-s", "bench", "-o", "bench", view, "bench.v", "dut.v"];
            run(Command::new("iverilog").args(shape).args(files).current_dir(&folder));
            run(Command::new("vvp").args(["-n", "bench"]).current_dir(&folder));
        }
    }
    run(Command::new("verilator").args(["--lint-only", "-Wall", "dut.v"]).current_dir(&folder));
}

#[test]
fn small_memories_take_no_block_ram() {
    let folder = tempfile::tempdir().unwrap();
    for (family, synthesis, address_bits, cell, count) in [
        (Family::Ice40, "synth_ice40", 2, "SB_RAM40_4K", 0),
        (Family::Ice40, "synth_ice40", 5, "SB_RAM40_4K", 3),
        (Family::Ecp5, "synth_ecp5", 4, "TRELLIS_DPR16X4", 10),
        (Family::Ecp5, "synth_ecp5", 7, "DP16KD", 2),
    ] {
        fs::write(folder.path().join("dut.v"), memory(family, 40, address_bits)).unwrap();
        let script = format!("{synthesis} -top dut -run :map_ffram; select -assert-count {count} t:{cell}");
        run(Command::new("yosys").args(["-q", "-p", &script, "dut.v"]).current_dir(&folder));
    }
}
