//! Turns a design and its assertions into a model with Yosys, and checks the model with ABC.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Far above what any proof needs; it only ends a search that a change has made hopeless.
const SECONDS_ALLOWED: u32 = 300;
/// A planted fault must show this soon after reset, which is within the bound of every bounded check.
const STEPS_TO_A_FAULT: u32 = 40;

pub struct Proof {
    /// Verilog whose top module is `dut`.
    pub design: String,
    /// SystemVerilog whose top module is `proof`.
    pub properties: &'static str,
    pub parameters: Vec<(&'static str, u32)>,
}

/// A planted fault: in the module of `block`, the net `net` is cut from its driver and tied to `value`.
pub struct Fault {
    pub block: &'static str,
    pub net: &'static str,
    /// A constant or another net of the module.
    pub value: &'static str,
}

pub fn tie(block: &'static str, net: &'static str, value: &'static str) -> Fault {
    Fault { block, net, value }
}

impl Proof {
    /// Every assertion holds in every reachable state, from any power-up values.
    #[track_caller]
    pub fn holds(&self) {
        self.check(None);
    }

    /// The same for the first `steps` only.
    #[track_caller]
    pub fn holds_for(&self, steps: u32) {
        self.check(Some(steps));
    }

    #[track_caller]
    fn check(&self, bound: Option<u32>) {
        let folder = tempfile::tempdir().unwrap();
        if let Some(step) = self.first_failure(folder.path(), "", "*", bound) {
            let replay = format!("sat -seq {} -prove-asserts -show-public -dump_vcd trace.vcd", step + 1);
            run(folder.path(), "yosys", &["-q", "-p", &replay, "model.il"]);
            panic!("{:?} fails in step {step}: see {}/trace.vcd", self.parameters, folder.keep().display());
        }
    }

    /// With `fault`, the assertion with this label fails.
    #[track_caller]
    pub fn catches(&self, fault: Fault, assertion: &str) {
        let Fault { block, net, value } = fault;
        let plant = format!("cd dut_{block}; connect -nomap -set {net} {value}; cd");
        let failure =
            self.first_failure(tempfile::tempdir().unwrap().path(), &plant, assertion, Some(STEPS_TO_A_FAULT));
        assert!(failure.is_some(), "{assertion} holds although {block}.{net} is tied to {value}");
    }

    /// The step in which one of `assertions` fails, if any ever does.
    fn first_failure(&self, folder: &Path, plant: &str, assertions: &str, bound: Option<u32>) -> Option<u32> {
        let parameters: String = self.parameters.iter().map(|(name, value)| format!(" -set {name} {value}")).collect();
        let script = format!(
            "read_verilog -nomem2reg dut.v
             read_verilog -sv -formal monitors.sv proof.sv
             chparam{parameters} proof
             hierarchy -check -top proof
             proc -norom -noopt
             {plant}
             {}
             chformal -assert -remove t:$assert c:{assertions} c:*.{assertions} %u %d
             select -assert-min 1 t:$assert
             {}",
            include_str!("model.ys"),
            include_str!("aiger.ys"),
        );
        let files = [
            ("dut.v", self.design.as_str()),
            ("proof.sv", self.properties),
            ("monitors.sv", include_str!("monitors.sv")),
            ("cells.v", include_str!("cells.v")),
            ("proof.ys", &script),
        ];
        files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
        run(folder, "yosys", &["-q", "proof.ys"]);

        let (engine, success) = match bound {
            // `scorr` merges signals that induction shows to be equal; `pdr` finds an invariant for the rest.
            None => ("scorr -F 5; dc2; pdr".to_owned(), "Property proved".to_owned()),
            Some(steps) => (format!("dc2; bmc3 -g -F {steps}"), format!("No output asserted in {steps} frames")),
        };
        let check = format!("read_aiger model.aig; orpos; scleanup; {engine} -T {SECONDS_ALLOWED}");
        let report = run(folder, "yosys-abc", &["-c", &check]);
        if report.contains(&success) {
            return None;
        }
        let step = report.split_once("was asserted in frame ").and_then(|(_, rest)| rest.split_once('.'));
        Some(step.unwrap_or_else(|| panic!("ABC reached no verdict:\n{report}")).0.parse().unwrap())
    }
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program}, which comes with Yosys: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{program} failed:\n{text}");
    text
}
