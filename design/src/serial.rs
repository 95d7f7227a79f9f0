//! Finds the pins of a design's own UART by their names.

use crate::{Header, TopPort};

/// Words that stand around `tx` or `rx` in the name of a UART's pin.
const FILLERS: [&str; 12] = ["uart", "serial", "ser", "console", "rs232", "usb", "ftdi", "i", "o", "in", "out", "io"];

/// The ports of the top module on which its UART sends and receives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SerialPins {
    /// An output.
    pub tx: String,
    /// An input. A design may only send.
    pub rx: Option<String>,
}

impl SerialPins {
    /// `None` unless the names leave no doubt.
    pub fn find(header: &Header) -> Option<Self> {
        let named = |direction, word: &str| -> Vec<_> {
            let is_named = |port: &&TopPort| [word.to_owned(), format!("{word}d")].contains(&essence(&port.name));
            header.pins(direction).filter(is_named).map(|port| port.name.clone()).collect()
        };
        match (&named("output", "tx")[..], &named("input", "rx")[..]) {
            ([tx], rx @ ([] | [_])) => Some(Self { tx: tx.clone(), rx: rx.first().cloned() }),
            _ => None,
        }
    }
}

/// `UART0_TXD_o` as `txd`.
fn essence(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split('_').filter(|word| !FILLERS.contains(word));
    words
        .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()))
        .filter(|word| !FILLERS.contains(word))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(outputs: &str, inputs: &str) -> Option<String> {
        let port = |direction: &str, name: &str| TopPort {
            direction: direction.into(),
            name: name.into(),
            ..TopPort::default()
        };
        let ports = outputs
            .split(' ')
            .map(|name| port("output", name))
            .chain(inputs.split(' ').map(|name| port("input", name)));
        let pins = SerialPins::find(&Header { ports: ports.collect(), ..Header::default() })?;
        Some(format!("{} {}", pins.tx, pins.rx.unwrap_or_default()))
    }

    #[test]
    fn pins_are_found_only_where_their_names_leave_no_doubt() {
        assert_eq!(found("led eth_tx serial_tx", "clk serial_rx").unwrap(), "serial_tx serial_rx");
        assert_eq!(found("UART0_TXD_o tx_en", "UART0_RXD_i").unwrap(), "UART0_TXD_o UART0_RXD_i");
        assert_eq!(found("o_uart_tx", "clk").unwrap(), "o_uart_tx ");
        assert_eq!(found("uart0_tx uart1_tx", "uart0_rx uart1_rx"), None);
        assert_eq!(found("can_tx", "can_rx"), None);
    }
}
