//! What the core costs the timing of the design around it, in the netlist that Yosys makes.

use std::fs;
use std::process::Command;

use tracefab_tests::{example, run};

const CORES: [&str; 2] = ["soc_full", "soc"];

/// Each script reads both cores, which must be able to share a design.
#[test]
fn probes_pass_one_gate_and_outputs_none() {
    let folder = tempfile::tempdir().unwrap();
    for name in CORES {
        fs::write(folder.path().join(format!("{name}.v")), tracefab_hdl::generate(&example(name)).verilog).unwrap();
    }
    for layout in CORES.map(example) {
        let probes: String = layout.probe_ports(0).iter().map(|(port, _)| format!("i:{port} ")).collect();
        let script = format!(
            "read_verilog soc_full.v soc.v; synth_ice40 -top {top}
             select -assert-any t:SB_RAM40_4K
             select -set probes {probes}
             splitnets; opt_clean -purge
             select -set gates t:SB_LUT4 t:SB_CARRY
             select -set first @probes %co1 @gates %i
             select -assert-any @first
             select -assert-none @first %co1:+[O,CO] @first %d %co1 @gates %i
             select -assert-none o:* %ci1 @gates %i",
            top = layout.schema.name
        );
        run(Command::new("yosys").args(["-q", "-p", &script.replace('\n', ";")]).current_dir(&folder));
    }
}
