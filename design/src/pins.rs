//! What the names of a design's pins say: which are clocks, resets, and those of its UART.

use crate::Header;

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
            header.pins(direction).filter(|port| is_uart_pin(&port.name, word)).map(|port| port.name.clone()).collect()
        };
        match (&named("output", "tx")[..], &named("input", "rx")[..]) {
            ([tx], rx @ ([] | [_])) => Some(Self { tx: tx.clone(), rx: rx.first().cloned() }),
            _ => None,
        }
    }
}

/// Whether `name` is that of a clock, and not of its enable.
pub fn is_clock_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let after =
        name.split_once("clk").or_else(|| name.split_once("clock")).map(|(_, after)| after.trim_start_matches('_'));
    after.is_some_and(|after| !["en", "sel", "lock"].iter().any(|word| after.starts_with(word)))
}

/// If `name` is that of a reset, the level at which it resets.
pub fn reset_level(name: &str) -> Option<bool> {
    let name = name.to_lowercase();
    let (before, after) = name.split_once("reset").or_else(|| name.split_once("rst"))?;
    let (before, after) = (before.rsplit('_').next()?, after.trim_start_matches('_').split('_').next()?);
    let is_reset = ["", "a", "n", "p", "h", "s", "sys"].contains(&before) && after.len() <= 2;
    let is_low = before == "n" || name.starts_with("n_") || ["n", "ni", "b", "l"].contains(&after);
    is_reset.then_some(!is_low)
}

/// Whether `name` is that of a UART's input.
pub fn is_receive_pin(name: &str) -> bool {
    is_uart_pin(name, "rx")
}

fn is_uart_pin(name: &str, way: &str) -> bool {
    matches!(essence(name).strip_prefix(way), Some("" | "d"))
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
    use crate::TopPort;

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
