//! An Ethernet core's PHY and addresses.

use std::net::Ipv4Addr;
use std::time::Duration;

use crate::control::ethernet::{LONGEST_BODY_BYTES, OVERHEAD_BYTES};

/// The main side must refill half of the datagram memory while the other half is sent, with time to spare.
const REFILL_MARGIN: f64 = 1.25;
/// A reply has no room for the padding that a wider word would put before its CRC.
const WIDEST_WORD_BITS: u32 = 32;

/// The interface of an Ethernet PHY, in full duplex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phy {
    /// 100 Mbit/s on four wires each way.
    Mii,
    /// 100 Mbit/s on two wires each way.
    Rmii,
    /// 1 Gbit/s on eight wires each way.
    Gmii,
}

impl Phy {
    /// Each interface, by its name in a schema.
    pub const NAMED: [(&str, Self); 3] = [("mii", Self::Mii), ("rmii", Self::Rmii), ("gmii", Self::Gmii)];

    /// Data wires in each direction.
    pub fn data_bits(self) -> u32 {
        match self {
            Phy::Mii => 4,
            Phy::Rmii => 2,
            Phy::Gmii => 8,
        }
    }

    /// The rate of its clocks.
    pub fn clock_hz(self) -> u64 {
        self.bits_per_second() / u64::from(self.data_bits())
    }

    /// The rate of the line.
    pub fn bits_per_second(self) -> u64 {
        match self {
            Phy::Mii | Phy::Rmii => 100_000_000,
            Phy::Gmii => 1_000_000_000,
        }
    }

    /// The share of that which is packets, when they fill their datagrams.
    pub(super) fn packet_bits_per_second(self) -> f64 {
        self.bits_per_second() as f64 * LONGEST_BODY_BYTES as f64 / (LONGEST_BODY_BYTES + OVERHEAD_BYTES) as f64
    }

    /// The narrowest word in which a main clock of `clock_hz` keeps the line full.
    pub(super) fn word_bits(self, clock_hz: u64) -> u32 {
        let bits = (REFILL_MARGIN * self.packet_bits_per_second() / clock_hz as f64).ceil();
        (bits.min(WIDEST_WORD_BITS.into()) as u32).next_power_of_two().max(8)
    }

    pub(super) fn pins(self) -> &'static [&'static str] {
        match self {
            Phy::Mii => &["eth_tx_clk", "eth_rx_clk", "eth_rx_dv", "eth_rx_er", "eth_rxd", "eth_tx_en", "eth_txd"],
            Phy::Rmii => &["eth_ref_clk", "eth_crs_dv", "eth_rx_er", "eth_rxd", "eth_tx_en", "eth_txd"],
            Phy::Gmii => &["eth_gtx_clk", "eth_rx_clk", "eth_rx_dv", "eth_rx_er", "eth_rxd", "eth_tx_en", "eth_txd"],
        }
    }
}

/// An Ethernet core's place on its network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// Its pins.
    pub phy: Phy,
    /// Its Ethernet address.
    pub mac: [u8; 6],
    /// Its IP address.
    pub ip: Ipv4Addr,
    /// The leading bits of `ip` that its subnet has in common.
    pub prefix_bits: u32,
    /// Its UDP port.
    pub port: u16,
    /// The one host that it answers; without it, any on its subnet.
    pub host: Option<Ipv4Addr>,
    /// How long, at least, the host may be quiet before the core stops sending.
    pub timeout: Duration,
}

impl Endpoint {
    /// The subnet's mask.
    pub fn netmask(&self) -> Ipv4Addr {
        Ipv4Addr::from_bits(!(u32::MAX >> self.prefix_bits))
    }

    /// An address, and the bits in which a host's must equal it for the core to answer.
    pub fn allowed_hosts(&self) -> (Ipv4Addr, Ipv4Addr) {
        self.host.map_or((self.ip, self.netmask()), |host| (host, Ipv4Addr::BROADCAST))
    }

    /// The timeout in cycles of the PHY's clock, rounded up to a power of two.
    pub fn timeout_cycles(&self) -> u64 {
        ((self.timeout.as_secs_f64() * self.phy.clock_hz() as f64) as u64).next_power_of_two()
    }
}
