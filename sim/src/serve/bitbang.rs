//! OpenOCD's `remote_bitbang` protocol: a character for each change of the JTAG pins.

use std::io::Write;
use std::thread;
use std::time::Duration;

use super::{Line, Milestone, STEP, Session, Stage};
use crate::Error;
use crate::host::{Host, JtagPins};
use crate::verilator::Instance;

/// Two changes make a TCK, so the host takes a bit in every fourth cycle, as the link's stated capacity assumes.
const CYCLES_PER_CHANGE: u64 = 2;
const IDLE_WAIT: Duration = Duration::from_micros(200);

/// Leaves the pins to OpenOCD.
struct Unattended(Vec<u8>);

impl Host for Unattended {
    fn tick(&mut self, _: &mut Instance) {}

    fn reset(&mut self, _: &mut Instance) {}

    fn received(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

impl<B: FnMut() -> bool, R: FnMut(Milestone)> Session<B, R> {
    /// While the stimulus plays, the clock runs only with TCK, so a slow host costs no event.
    pub(super) fn serve_pins(&mut self, mut line: Line) -> Result<(), Error> {
        let pins = JtagPins::new(self.setup.bench.core())?;
        let (mut host, mut answers) = (Unattended(Vec::new()), Vec::new());
        while let Some(requests) = self.poll(&line) {
            let bench = &mut self.setup.bench;
            match (requests.is_empty(), self.stage) {
                (true, Stage::Over) => bench.run(&mut host, STEP / 8),
                (true, _) => thread::sleep(IDLE_WAIT),
                (false, _) => {}
            }
            for request in requests {
                match request {
                    b'0'..=b'7' => {
                        for (pin, bit) in [(pins.tck, 4), (pins.tms, 2), (pins.tdi, 1)] {
                            bench.core().drive(pin, request & bit != 0);
                        }
                        bench.run(&mut host, CYCLES_PER_CHANGE);
                    }
                    b'R' => answers.push(b'0' + u8::from(bench.core().is_high(pins.tdo))),
                    b'Q' => return Ok(()),
                    // The LED, and reset lines that the core does not have.
                    _ => {}
                }
            }
            line.output.write_all(answers.drain(..).as_slice())?;
        }
        Ok(())
    }
}
