//! An Ethernet PHY and its cable: clocks, preambles and frame check sequences (FCS).

use std::collections::VecDeque;

use tracefab_schema::link::Phy;

use super::Host;
use crate::verilator::{Error, Instance, Pin};

const PREAMBLE: [u8; 8] = [0x55, 0x55, 0x55, 0x55, 0x55, 0x55, 0x55, 0xD5];
const GAP_BYTES: u32 = 12;
const SHORTEST_FRAME_BYTES: usize = 60;
const FCS_BYTES: usize = 4;
/// The far end's clock is this much faster than the core's: the most that the standard allows.
const RECEIVE_CLOCK_ERROR: f64 = 200e-6;

/// What the receive pins show in one cycle.
#[derive(Clone, Copy, Debug, Default)]
struct Symbol {
    data: u8,
    is_valid: bool,
    is_error: bool,
}

#[derive(Debug)]
struct PhyClock {
    pin: Pin,
    is_high: bool,
    /// In main cycles, as is the time until its next edge.
    half_period: f64,
    wait: f64,
}

/// A PHY in full duplex, whose clocks run whenever the main one does.
#[derive(Debug)]
pub struct EthernetPhy {
    phy: Phy,
    /// The transmit clock first.
    clocks: Vec<PhyClock>,
    /// Valid, error and data.
    receive_pins: [Pin; 3],
    /// Enable and data.
    transmit_pins: [Pin; 2],
    incoming: VecDeque<Symbol>,
    outgoing: Vec<u8>,
    idle_cycles: u32,
    unused: Vec<u8>,
    /// Frames from the core, each with its FCS, for the caller to take.
    pub frames: VecDeque<Vec<u8>>,
    /// Frames from the core that were short, had a wrong preamble or FCS, or came too soon after another.
    pub illegal_frames: u64,
}

impl EthernetPhy {
    /// `clock_hz` is the rate of the core's main clock.
    pub fn new(core: &Instance, phy: Phy, clock_hz: u64) -> Result<Self, Error> {
        let (clocks, valid): (&[_], _) = match phy {
            Phy::Mii => (&["eth_tx_clk", "eth_rx_clk"], "eth_rx_dv"),
            Phy::Rmii => (&["eth_ref_clk"], "eth_crs_dv"),
            Phy::Gmii => (&["eth_gtx_clk", "eth_rx_clk"], "eth_rx_dv"),
        };
        let clock = |(name, error): (&&str, f64)| {
            let half_period = clock_hz as f64 / phy.clock_hz() as f64 / 2.0 / (1.0 + error);
            Ok(PhyClock { pin: core.pin(name)?, is_high: false, half_period, wait: 0.0 })
        };
        Ok(Self {
            phy,
            clocks: clocks.iter().zip([0.0, RECEIVE_CLOCK_ERROR]).map(clock).collect::<Result<_, Error>>()?,
            receive_pins: [core.pin(valid)?, core.pin("eth_rx_er")?, core.pin("eth_rxd")?],
            transmit_pins: [core.pin("eth_tx_en")?, core.pin("eth_txd")?],
            incoming: VecDeque::new(),
            outgoing: Vec::new(),
            idle_cycles: u32::MAX,
            unused: Vec::new(),
            frames: VecDeque::new(),
            illegal_frames: 0,
        })
    }

    /// `frame` padded to the shortest legal length, with its FCS.
    pub fn sealed(frame: &[u8]) -> Vec<u8> {
        let mut frame = frame.to_vec();
        frame.resize(frame.len().max(SHORTEST_FRAME_BYTES), 0);
        frame.extend(crc32fast::hash(&frame).to_le_bytes());
        frame
    }

    /// Queues a frame, which must end in its FCS. The PHY reports an error during the byte at `error_at`.
    pub fn send(&mut self, frame: &[u8], error_at: Option<usize>) {
        let (width, parts) = (self.phy.data_bits(), 8 / self.phy.data_bits());
        for (at, byte) in PREAMBLE.iter().chain(frame).enumerate() {
            let is_error = error_at.is_some_and(|error_at| PREAMBLE.len() + error_at == at);
            // An RMII PHY that has lost the carrier, and still has data, lowers CRS_DV in every other cycle.
            let drains = self.phy == Phy::Rmii && at + 2 >= PREAMBLE.len() + frame.len();
            self.incoming.extend((0..parts).map(|part| Symbol {
                data: byte >> (part * width) & (0xFF >> (8 - width)),
                is_valid: !drains || part % 2 == 1,
                is_error,
            }));
        }
        self.incoming.extend((0..GAP_BYTES * parts).map(|_| Symbol::default()));
    }

    /// Whether frames are still on their way to the core.
    pub fn is_sending(&self) -> bool {
        !self.incoming.is_empty()
    }

    /// Makes the edges that fall in one main cycle. The bench settles the last.
    fn run_clocks(&mut self, core: &mut Instance, is_in_reset: bool) {
        self.clocks.iter_mut().for_each(|clock| clock.wait -= 1.0);
        let mut unsettled = 0;
        while let Some(index) = self.next_edge() {
            if unsettled & 1 << index != 0 {
                core.eval();
                unsettled = 0;
            }
            unsettled |= 1 << index;
            let receives = index + 1 == self.clocks.len();
            let clock = &mut self.clocks[index];
            (clock.is_high, clock.wait) = (!clock.is_high, clock.wait + clock.half_period);
            core.drive(clock.pin, clock.is_high);
            if clock.is_high {
                continue;
            }
            if receives {
                let Symbol { data, is_valid, is_error } = self.incoming.pop_front().unwrap_or_default();
                let levels = [is_valid.into(), is_error.into(), data.into()];
                self.receive_pins.into_iter().zip(levels).for_each(|(pin, level)| core.set(pin, level));
            }
            if index == 0 && !is_in_reset {
                self.sample(core);
            }
        }
    }

    fn next_edge(&self) -> Option<usize> {
        let due = self.clocks.iter().enumerate().filter(|(_, clock)| clock.wait < 0.0);
        due.min_by(|a, b| a.1.wait.total_cmp(&b.1.wait)).map(|(index, _)| index)
    }

    fn sample(&mut self, core: &Instance) {
        let (width, [enable, data]) = (self.phy.data_bits(), self.transmit_pins);
        if core.is_high(enable) {
            return self.outgoing.push(core.get(data) as u8);
        }
        // Until the reset has reached the PHY's clock, the pins may show anything.
        if self.outgoing.len() > PREAMBLE.len() {
            let parts = self.outgoing.chunks(8 / width as usize);
            let bytes: Vec<u8> =
                parts.map(|parts| parts.iter().rfold(0, |byte, part| byte << width | u32::from(*part)) as u8).collect();
            let is_sealed = |frame: &&[u8]| Self::sealed(&frame[..frame.len().saturating_sub(FCS_BYTES)]) == *frame;
            match bytes.strip_prefix(&PREAMBLE).filter(is_sealed) {
                Some(frame) if self.idle_cycles >= GAP_BYTES * 8 / width => self.frames.push_back(frame.to_vec()),
                _ => self.illegal_frames += 1,
            }
            self.idle_cycles = 0;
        }
        self.outgoing.clear();
        self.idle_cycles = self.idle_cycles.saturating_add(1);
    }
}

/// A PHY alone leaves the frames to its caller, and so receives no bytes.
impl Host for EthernetPhy {
    fn tick(&mut self, core: &mut Instance) {
        self.run_clocks(core, false);
    }

    fn reset(&mut self, core: &mut Instance) {
        self.outgoing.clear();
        self.run_clocks(core, true);
    }

    fn received(&mut self) -> &mut Vec<u8> {
        &mut self.unused
    }
}
