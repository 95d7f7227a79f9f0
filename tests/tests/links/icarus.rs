//! A design in Icarus Verilog, whose pins a test drives and reads at any picosecond. Unknown outputs panic.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use tempfile::TempDir;
use tracefab_tests::run;

/// Picoseconds.
pub type Time = u64;

/// The pins of the module under test, other than `clk`.
#[derive(Default)]
pub struct Pins {
    pub inputs: Vec<(String, u32)>,
    pub outputs: Vec<(String, u32)>,
}

pub struct Icarus {
    pub now: Time,
    pub period: Time,
    inputs: Vec<String>,
    planned: Vec<(Time, usize, u64)>,
    /// Each change of each output; `None` has unknown bits.
    changes: HashMap<String, Vec<(Time, Option<u64>)>>,
    child: Child,
    commands: BufWriter<ChildStdin>,
    lines: Receiver<String>,
    _folder: TempDir,
}

impl Icarus {
    /// `body` instantiates the design from `sources`. Inputs start at 0, and `clk` rises at each multiple of `period`.
    pub fn start(pins: &Pins, period: Time, body: &str, sources: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let source = [&bench(pins, period, body), sources.join("\n").as_str()].concat();
        fs::write(folder.path().join("bench.v"), source).unwrap();
        run(Command::new("iverilog").args(["-g2005", "-s", "bench", "bench.v"]).current_dir(&folder));
        let mut vvp = Command::new("vvp");
        let vvp = vvp.args(["-n", "a.out"]).current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = vvp.spawn().unwrap();
        let (sender, lines) = channel();
        let output = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self {
            now: 0,
            period,
            inputs: pins.inputs.iter().map(|pin| pin.0.clone()).collect(),
            planned: Vec::new(),
            changes: pins.outputs.iter().map(|pin| (pin.0.clone(), vec![(0, None)])).collect(),
            commands: BufWriter::new(child.stdin.take().unwrap()),
            child,
            lines,
            _folder: folder,
        }
    }

    /// Of two values planned for one time, the later holds.
    pub fn plan(&mut self, time: Time, input: &str, value: u64) {
        assert!(time >= self.now, "{time} is in the past");
        let index = self.inputs.iter().position(|name| name == input).unwrap_or_else(|| panic!("no input {input}"));
        self.planned.push((time, index, value));
    }

    pub fn set(&mut self, input: &str, value: u64) {
        self.plan(self.now, input, value);
    }

    pub fn run_until(&mut self, end: Time) {
        self.planned.sort_by_key(|change| change.0);
        let due = self.planned.partition_point(|change| change.0 < end);
        for (time, input, value) in self.planned.drain(..due).chain([(end, self.inputs.len(), 0)]) {
            writeln!(self.commands, "{} {input} {value:x}", time - self.now).unwrap();
            self.now = time;
        }
        self.commands.flush().unwrap();
        loop {
            let line = self.lines.recv().expect("the simulation goes on");
            let [time, output, value] = line.split(' ').collect::<Vec<_>>()[..] else {
                return assert_eq!(line, "waiting");
            };
            let change = (time.parse().unwrap(), u64::from_str_radix(value, 16).ok());
            self.changes.get_mut(output).unwrap().push(change);
        }
    }

    /// Runs through `count` rising edges of `clk`, to the falling edge after them.
    pub fn run_cycles(&mut self, count: u64) {
        self.run_until((self.now / self.period + count) * self.period + self.period / 2);
    }

    /// The value of an output just before `time`.
    pub fn sample(&self, output: &str, time: Time) -> u64 {
        let changes = &self.changes[output];
        let value = changes[changes.partition_point(|change| change.0 < time) - 1].1;
        value.unwrap_or_else(|| panic!("{output} is unknown at {time} ps"))
    }

    pub fn get(&self, output: &str) -> u64 {
        self.sample(output, self.now)
    }

    /// The times, from `start` on, at which an output changed.
    pub fn edges(&self, output: &str, start: Time) -> impl Iterator<Item = Time> {
        let changes = &self.changes[output];
        changes[changes.partition_point(|change| change.0 < start)..].iter().map(|change| change.0)
    }
}

impl Drop for Icarus {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).expect("the simulator ends");
    }
}

/// A module that reads lines of delay, input and value, and prints each change of an output.
fn bench(pins: &Pins, period: Time, body: &str) -> String {
    let each = |pins: &[(String, u32)], line: &dyn Fn(usize, &str, u32) -> String| -> String {
        pins.iter().enumerate().map(|(index, (name, bits))| line(index, name, bits - 1) + "\n").collect()
    };
    let inputs = each(&pins.inputs, &|_, name, msb| format!("reg [{msb}:0] {name} = 0;"));
    let outputs = each(&pins.outputs, &|_, name, msb| {
        format!("wire [{msb}:0] {name}; always @({name}) $display(\"%0d {name} %h\", $time, {name});")
    });
    let cases = each(&pins.inputs, &|index, name, _| format!("{index}: {name} = bench_value;"));
    format!(
        "`timescale 1ps / 1ps
        module bench;
          reg clk;
          always begin #{low} clk = 0; #{high} clk = 1; end
          {inputs}{outputs}{body}
          reg [63:0] bench_delay, bench_input, bench_value;
          initial begin
            while ($fscanf(32'h8000_0000, \"%d %d %h\", bench_delay, bench_input, bench_value) == 3) begin
              if (bench_delay != 0) #bench_delay;
              case (bench_input)
                {cases}default: begin $display(\"waiting\"); $fflush; end
              endcase
            end
            $finish;
          end
        endmodule\n",
        low = period / 2,
        high = period - period / 2,
    )
}
