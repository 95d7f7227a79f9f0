//! A JTAG adapter, and the chain that holds the core.

use tracefab_schema::Layout;
use tracefab_schema::control::jtag::{NoAnswer, Scan};
use tracefab_schema::link::Tap;
use tracefab_schema::model::{JtagPort, Link};

use crate::device::{CYCLES_TO_CLOSE_A_PACKET, Device};
use crate::icarus::{Pins, Time};

/// The instruction length and IDCODE of the chain's other devices.
pub const OTHER_TAP: (usize, u32) = (5, 0x1234_5677);

/// How many other devices lie on each side of the core.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    pub near_tdi: usize,
    pub near_tdo: usize,
}

/// The IDCODE of a real device with this port, and the Verilog that joins the core's ports to the chain.
fn device(port: JtagPort, user: u32) -> (u32, String) {
    let pads = |prefix| {
        format!(
            "wire {prefix}_tck = tck, {prefix}_tms = tms, {prefix}_tdi = device_tdi; wire {prefix}_tdo;
             assign device_tdo = {prefix}_tdo;"
        )
    };
    // The design's own register always reads as ones.
    let shared = format!(
        "wire jtagg_tck, jtagg_tdi, jtagg_shift, jtagg_ce, jtagg_tdo;
         JTAGG designs (.JTCK(jtagg_tck), .JTDI(jtagg_tdi), .JSHIFT(jtagg_shift), .JCE{user}(jtagg_ce),
           .JTDO{user}(jtagg_tdo), .JTDO{}(1'b1));",
        user % 2 + 1
    );
    match port {
        JtagPort::Pins => (0, pads("jtag")),
        JtagPort::Ecp5 => (0x4111_3043, String::new()),
        JtagPort::SharedEcp5 => (0x8111_2043, shared),
        JtagPort::Nexus => (0x110F_1043, pads("jtag")),
        JtagPort::Series7 => (0x0362_D093, String::new()),
        JtagPort::UltraScale => (0x04A6_2093, String::new()),
        JtagPort::Zynq => (0x2372_7093, String::new()),
        JtagPort::ZynqMp => (0x1471_0093, String::new()),
        JtagPort::Gowin => (0x0000_081B, pads("jtag")),
        JtagPort::Intel(_) => (0x02D0_20DD, pads("altera_reserved")),
    }
}

pub struct Adapter {
    pub device: Device,
    pub tap: Tap,
    /// The one that selects the core.
    pub instruction: u32,
    /// The instruction lengths of the other TAPs on each side.
    near_tdi: Vec<usize>,
    near_tdo: Vec<usize>,
    pub tck_period: Time,
    /// Every so many TCK cycles, TCK stops for a while, high and low in turn.
    pub stalls_every: Option<usize>,
    /// Every so many bits, a scan goes through Pause-DR.
    pub pauses_every: Option<usize>,
    pub received: Vec<u8>,
}

impl Adapter {
    /// The core has just left reset, and TCK has never moved.
    pub fn new(layout: Layout, chain: Chain) -> Self {
        let Link::Jtag { port, user } = layout.schema.link else { panic!("the link is not JTAG") };
        let (idcode, pins) = device(port, user);
        let others = |count| vec![OTHER_TAP; count];
        // A Zynq's ARM debug port is nearer TDI than its logic, and a ZynqMP's is nearer TDO.
        let arm = |family| Vec::from_iter((port == family).then_some((4, 0x4BA0_0477)));
        let near_tdi = [others(chain.near_tdi), arm(JtagPort::Zynq)].concat();
        let near_tdo = [arm(JtagPort::ZynqMp), others(chain.near_tdo)].concat();
        let (at, length) = (near_tdi.len(), near_tdi.len() + 1 + near_tdo.len());
        let mut body = format!(
            "wire [{length}:0] chain; wire device_tdo; wire device_tdi = chain[{at}];
             assign {{chain[0], chain[{at} + 1], tdo}} = {{tdi, device_tdo, chain[{length}]}};\n{pins}\n"
        );
        for (at, (bits, idcode)) in (0..).zip(&near_tdi).chain((at + 1..).zip(&near_tdo)) {
            let pins = format!(".tck(tck), .tms(tms), .tdi(chain[{at}]), .tdo(chain[{at} + 1]), .is_user(1'b0)");
            body += &format!("tap_model #(.IR_BITS({bits}), .IDCODE({idcode})) other_{at} ({pins});\n");
        }
        let pins =
            Pins { inputs: ["tck", "tms", "tdi"].map(|pin| (pin.into(), 1)).into(), outputs: vec![("tdo".into(), 1)] };
        let vendors = format!("`define IDCODE 32'd{idcode}\n{}", include_str!("models/vendors.v"));
        let device = Device::on_board(layout, pins, &body, &[include_str!("models/tap.v"), &vendors]);
        let [near_tdi, near_tdo] = [near_tdi, near_tdo].map(|taps| taps.iter().map(|tap| tap.0).collect());
        let tck_period = device.sim.period * 13 / 10;
        let (tap, instruction) = (port.tap(), port.tap().instruction(user).unwrap());
        Self {
            device,
            tap,
            instruction,
            near_tdi,
            near_tdo,
            tck_period,
            stalls_every: None,
            pauses_every: None,
            received: Vec::new(),
        }
    }

    /// One TCK cycle for each TMS and TDI. Returns when each rose.
    fn clock(&mut self, levels: &[(bool, bool)]) -> Vec<Time> {
        let sim = &mut self.device.sim;
        let (mut time, mut rises) = (sim.now, Vec::new());
        for (at, (tms, tdi)) in levels.iter().enumerate() {
            let stall = |phase| self.stalls_every.is_some_and(|every| at % (2 * every) == phase * every);
            let half = |phase| self.tck_period / 2 + if stall(phase) { 37 * sim.period } else { 0 };
            let (low, high) = (half(0), half(1));
            [("tck", false), ("tms", *tms), ("tdi", *tdi)]
                .into_iter()
                .for_each(|(pin, level)| sim.plan(time, pin, level.into()));
            sim.plan(time + low, "tck", 1);
            rises.push(time + low);
            time += low + high;
        }
        sim.run_until(time);
        rises
    }

    /// TDI is high between shifts, where it must not matter.
    fn walk(&mut self, tms: &[u8]) {
        self.clock(&tms.iter().map(|tms| (*tms == 1, true)).collect::<Vec<_>>());
    }

    /// From Shift to Run-Test/Idle.
    fn shift(&mut self, bits: &[bool]) -> Vec<bool> {
        let mut tdo = Vec::new();
        for run in bits.chunks(self.pauses_every.unwrap_or(bits.len())) {
            let levels: Vec<_> = run.iter().enumerate().map(|(at, bit)| (at + 1 == run.len(), *bit)).collect();
            let rises = self.clock(&levels);
            tdo.extend(rises.into_iter().map(|rise| self.device.sim.sample("tdo", rise) == 1));
            self.walk(if tdo.len() == bits.len() { &[1, 0] } else { &[0, 0, 1, 0] });
        }
        tdo
    }

    pub fn reset_taps(&mut self) {
        self.walk(&[1, 1, 1, 1, 1, 0]);
    }

    /// Gives the core's device `instruction`, and the others BYPASS.
    pub fn select(&mut self, instruction: u32) {
        let own: Vec<_> = (0..self.tap.instruction_bits()).map(|bit| instruction >> bit & 1 == 1).collect();
        let bypass = |taps: &[usize]| vec![true; taps.iter().sum()];
        self.walk(&[1, 1, 0, 0]);
        self.shift(&[bypass(&self.near_tdo), own, bypass(&self.near_tdi)].concat());
    }

    pub fn attach(&mut self) {
        self.reset_taps();
        self.select(self.instruction);
    }

    /// A data scan as OpenOCD makes it: a zero for each other device, whose bits it does not return.
    pub fn scan_data(&mut self, tdi: &[u8]) -> Vec<u8> {
        let own: Vec<_> = tdi.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1)).collect();
        self.walk(&[1, 0, 0]);
        let tdo = self.shift(&[vec![false; self.near_tdo.len()], own, vec![false; self.near_tdi.len()]].concat());
        let byte = |bits: &[bool]| bits.iter().rfold(0, |byte, bit| byte << 1 | u8::from(*bit));
        tdo[self.near_tdo.len()..].chunks(8).take(tdi.len()).map(byte).collect()
    }

    /// Returns how many bytes the scan brought.
    pub fn poll(&mut self, scan: &Scan) -> Result<usize, NoAnswer> {
        let (tdo, before) = (self.scan_data(scan.tdi()), self.received.len());
        scan.read(&tdo, &mut self.received).map(|()| self.received.len() - before)
    }

    /// Sends `frames`, then polls in scans of `slots` until the core has nothing more.
    pub fn exchange(&mut self, frames: &[u8], slots: usize) {
        self.poll(&Scan::new(slots, frames)).unwrap();
        self.device.sim.run_cycles(CYCLES_TO_CLOSE_A_PACKET);
        let mut scans = 0..2000;
        while self.poll(&Scan::new(slots, &[])).unwrap() > 0 {
            scans.next().expect("the core stops sending");
        }
    }
}
