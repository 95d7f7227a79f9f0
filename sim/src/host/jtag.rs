//! A JTAG adapter that polls the core's own TAP without pause, with TCK at half the main clock.

use bitvec::prelude::*;
use tracefab_schema::control::jtag::{Scan, TRACE_INSTRUCTION};
use tracefab_schema::link::Tap;

use super::Host;
use crate::verilator::{Error, Instance, Pin};

const SLOTS_PER_SCAN: usize = 64;
/// TMS from any state, through Test-Logic-Reset, to Shift-IR.
const TO_SHIFT_IR: [bool; 10] = [true, true, true, true, true, false, true, true, false, false];
/// TMS from either Exit1 state, through Update and Run-Test/Idle, to Shift-DR.
const TO_SHIFT_DR: [bool; 5] = [true, false, true, false, false];

/// The four pins of the core's own TAP.
#[derive(Clone, Copy, Debug)]
pub struct JtagPins {
    /// The clock.
    pub tck: Pin,
    /// The mode select.
    pub tms: Pin,
    /// Data into the core.
    pub tdi: Pin,
    /// Data out of it.
    pub tdo: Pin,
}

impl JtagPins {
    /// Those of `core`.
    pub fn new(core: &Instance) -> Result<Self, Error> {
        let pin = |name| core.pin(name);
        Ok(Self { tck: pin("jtag_tck")?, tms: pin("jtag_tms")?, tdi: pin("jtag_tdi")?, tdo: pin("jtag_tdo")? })
    }
}

/// A JTAG adapter that polls the core's own TAP without pause, with TCK at half the main clock.
#[derive(Debug)]
pub struct JtagHost {
    pins: JtagPins,
    /// `None` while the instruction is being loaded.
    scan: Option<Scan>,
    /// TMS and TDI for each TCK of the present shift, and the way to it.
    levels: Vec<(bool, bool)>,
    /// TDO for each TCK so far.
    tdo: BitVec<u8>,
    tck: bool,
    received: Vec<u8>,
    unsent: Vec<u8>,
    /// Scans whose TDO was not a core's answer.
    pub unanswered_scans: u64,
}

impl JtagHost {
    /// An adapter on the pins of `core`.
    pub fn new(core: &Instance) -> Result<Self, Error> {
        Ok(Self {
            pins: JtagPins::new(core)?,
            scan: None,
            levels: Vec::new(),
            tdo: BitVec::new(),
            tck: true,
            received: Vec::new(),
            unsent: Vec::new(),
            unanswered_scans: 0,
        })
    }

    /// Queues command frames for the next scan.
    pub fn send(&mut self, frames: &[u8]) {
        self.unsent.extend(frames);
    }

    fn next_shift(&mut self) {
        if self.levels.is_empty() {
            let (instruction, bits) = (TRACE_INSTRUCTION, Tap::Own.instruction_bits());
            return self.plan(&TO_SHIFT_IR, &instruction.to_le_bytes().view_bits()[..bits as usize]);
        }
        if let Some(scan) = &self.scan {
            let mut tdo = self.tdo.split_off(TO_SHIFT_DR.len());
            tdo.force_align();
            self.unanswered_scans += u64::from(scan.read(tdo.as_raw_slice(), &mut self.received).is_err());
        }
        let scan = Scan::new(SLOTS_PER_SCAN, &std::mem::take(&mut self.unsent));
        self.plan(&TO_SHIFT_DR, scan.tdi().view_bits());
        self.scan = Some(scan);
    }

    fn plan(&mut self, way: &[bool], tdi: &BitSlice<u8>) {
        let shift = tdi.iter().enumerate().map(|(index, bit)| (index + 1 == tdi.len(), *bit));
        self.levels = way.iter().map(|tms| (*tms, false)).chain(shift).collect();
        self.tdo.clear();
    }
}

impl Host for JtagHost {
    fn tick(&mut self, core: &mut Instance) {
        self.tck = !self.tck;
        core.drive(self.pins.tck, self.tck);
        if self.tck {
            return self.tdo.push(core.is_high(self.pins.tdo));
        }
        if self.tdo.len() == self.levels.len() {
            self.next_shift();
        }
        let (tms, tdi) = self.levels[self.tdo.len()];
        core.drive(self.pins.tms, tms);
        core.drive(self.pins.tdi, tdi);
    }

    fn reset(&mut self, _: &mut Instance) {
        self.levels.clear();
        self.tdo.clear();
        (self.scan, self.tck) = (None, true);
    }

    fn received(&mut self) -> &mut Vec<u8> {
        &mut self.received
    }
}
