//! A serial adapter with a bit clock of its own.

use crate::icarus::{Icarus, Time};

pub struct Serial {
    /// Picoseconds.
    bit: f64,
    /// Where the search for the next start bit begins.
    read_to: Time,
    pub received: Vec<u8>,
}

impl Serial {
    pub fn new(sim: &Icarus, baud: f64) -> Self {
        Self { bit: 1e12 / baud, read_to: sim.now, received: Vec::new() }
    }

    fn after(&self, start: Time, bits: f64) -> Time {
        start + (bits * self.bit) as Time
    }

    /// Sends bytes with no gap between them, after a gap in which a receiver can leave reset.
    pub fn send(&mut self, sim: &mut Icarus, bytes: &[u8]) {
        self.wait(sim, 1);
        let frame = |byte: &u8| 0x200 | u64::from(*byte) << 1;
        let levels = bytes.iter().map(frame).flat_map(|frame| (0..10).map(move |bit| frame >> bit & 1));
        (0..).zip(levels).for_each(|(bit, level)| sim.plan(self.after(sim.now, f64::from(bit)), "uart_rx", level));
        self.wait(sim, bytes.len());
    }

    /// Listens for as long as `bytes` take.
    pub fn wait(&mut self, sim: &mut Icarus, bytes: usize) {
        sim.run_until(self.after(sim.now, 10.0 * bytes as f64));
        while let Some(start) = sim.edges("uart_tx", self.read_to).next().filter(|at| self.after(*at, 9.5) < sim.now) {
            let level = |bit: u32| sim.sample("uart_tx", self.after(start, f64::from(bit) + 0.5));
            let frame = (0..10).fold(0, |frame, bit| frame | level(bit) << bit);
            assert_eq!(frame & 0x201, 0x200, "start and stop bits at {start} ps");
            self.received.push((frame >> 1) as u8);
            self.read_to = self.after(start, 9.5);
        }
    }

    /// Listens until the line has been quiet for a while.
    pub fn wait_for_silence(&mut self, sim: &mut Icarus) {
        for _ in 0..200 {
            let before = self.received.len();
            self.wait(sim, 40);
            if self.received.len() == before {
                return;
            }
        }
        panic!("the core never stops sending");
    }
}
