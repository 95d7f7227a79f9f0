//! The links, and all that the rest of tracefab needs to know of each.
//!
//! Other code asks [`Link::needs`] rather than naming a link, so a new one must answer every question here.

mod ethernet;
mod jtag;

pub use ethernet::{Endpoint, Phy};
pub use jtag::{IntelFamily, JtagPort, Tap, UnusableTap, cautious_tck_hz};

/// The share of a long JTAG scan that is data.
const JTAG_DATA_SHARE: f64 = 0.93;

/// How the trace leaves the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// AXI4-Stream.
    Stream {
        /// A power of two from 8 to 512.
        width: u32,
    },
    /// 8N1 bytes.
    Uart {
        /// Bits in a second.
        baud: u32,
        /// The rate of the design's own UART, if that passes through the core.
        console: Option<u32>,
    },
    /// A data register that the host scans.
    Jtag {
        /// The way to that register.
        port: JtagPort,
        /// Which of the TAP's user registers it is, as its vendor numbers them.
        user: u32,
    },
    /// UDP datagrams.
    Ethernet(Endpoint),
    /// Firmware reads the packets through [`crate::Schema::cpu_port`].
    Cpu,
}

/// What a link asks of the core around it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkNeeds {
    /// Bits that it takes at a time.
    pub word_bits: u32,
    /// Bits that it can take in a cycle of the main clock, which the packer must be able to supply.
    pub bits_per_cycle: f64,
    /// The rate of a line that never stalls. It bounds how long anything waits, and calls for empty packets when there
    /// are no events, since nothing else tells such a line's silence from a fault.
    pub baud: Option<u32>,
    /// The rate of its own clocks, if it has any that a standard fixes.
    pub clock_hz: Option<u64>,
    /// Whether replies travel between the packets, so that a host can use `control`.
    pub carries_replies: bool,
    /// Whether firmware reads the packets from the CPU port.
    pub is_drained: bool,
    /// The names that it takes among the core's ports.
    pub ports: &'static [&'static str],
}

/// What `generate` says of a link's speed.
#[derive(Clone, Debug, PartialEq)]
pub struct LinkRate {
    /// Bits of packets in a second.
    pub bits_per_second: f64,
    /// The link, and what that rate assumes.
    pub description: String,
}

impl Link {
    /// What this link asks of a core whose main clock has `clock_hz`.
    pub fn needs(self, clock_hz: u64) -> LinkNeeds {
        match self {
            Link::Stream { width } => LinkNeeds {
                word_bits: width,
                bits_per_cycle: width.into(),
                baud: None,
                clock_hz: None,
                carries_replies: false,
                is_drained: false,
                ports: &["m_axis_tdata", "m_axis_tvalid", "m_axis_tready", "m_axis_tlast"],
            },
            Link::Uart { baud, console } => LinkNeeds {
                word_bits: 8,
                bits_per_cycle: 0.8 * f64::from(baud) / clock_hz as f64,
                baud: Some(baud),
                clock_hz: None,
                carries_replies: true,
                is_drained: false,
                ports: match console {
                    None => &["uart_tx", "uart_rx"],
                    Some(_) => &["uart_tx", "uart_rx", "console_tx", "console_rx"],
                },
            },
            Link::Jtag { port, .. } => LinkNeeds {
                word_bits: 8,
                bits_per_cycle: 0.25,
                baud: None,
                clock_hz: None,
                carries_replies: true,
                is_drained: false,
                ports: port.pins(),
            },
            Link::Ethernet(Endpoint { phy, .. }) => LinkNeeds {
                word_bits: phy.word_bits(clock_hz),
                bits_per_cycle: (phy.packet_bits_per_second() / clock_hz as f64).min(phy.word_bits(clock_hz).into()),
                baud: None,
                clock_hz: Some(phy.clock_hz()),
                carries_replies: true,
                is_drained: false,
                ports: phy.pins(),
            },
            Link::Cpu => LinkNeeds {
                word_bits: 8,
                bits_per_cycle: 0.25,
                baud: None,
                clock_hz: None,
                carries_replies: true,
                is_drained: true,
                ports: &[],
            },
        }
    }

    /// The rate of the design's own UART, if this link carries it.
    pub fn console_baud(self) -> Option<u32> {
        match self {
            Link::Uart { console, .. } => console,
            Link::Stream { .. } | Link::Jtag { .. } | Link::Ethernet(_) | Link::Cpu => None,
        }
    }

    /// The speed that a user can expect, which a host may hold below [`LinkNeeds::bits_per_cycle`].
    pub fn rate(self, clock_hz: u64) -> LinkRate {
        let most = self.needs(clock_hz).bits_per_cycle * clock_hz as f64;
        let (bits_per_second, description) = match self {
            Link::Stream { width } => (most, format!("{width}-bit AXI4-Stream")),
            Link::Uart { baud, console } => {
                let console =
                    console.map(|baud| format!(", assuming that its console of {} is quiet", grouped(baud.into())));
                (most, format!("UART at {} baud{}", grouped(baud.into()), console.unwrap_or_default()))
            }
            Link::Jtag { .. } => {
                let tck_hz = cautious_tck_hz(clock_hz) as f64;
                let assumed = "and a cable that scans without pause; a slower cable lowers the rate";
                (most.min(JTAG_DATA_SHARE * tck_hz), format!("JTAG, assuming TCK at {} MHz {assumed}", tck_hz / 1e6))
            }
            Link::Ethernet(Endpoint { phy, ip, port, .. }) => {
                (most, format!("Ethernet at {} Mbit/s, on UDP port {port} of {ip}", phy.bits_per_second() / 1_000_000))
            }
            Link::Cpu => (most, "CPU port, assuming that firmware reads a bit in every fourth cycle".to_owned()),
        };
        LinkRate { bits_per_second, description }
    }
}

/// `number` with commas between its thousands.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
