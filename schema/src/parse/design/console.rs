//! `console_tx` and `console_rx`: the pins of the design's UART, when that passes through the core.

use tracefab_design::{Header, SerialPins, Wiring};

use crate::error::{quoted, suggest};
use crate::keys;
use crate::link::Link;
use crate::parse::Result;
use crate::parse::item::{Item, Table};

/// Gives `wiring` the pins that `[design]` names, or else those that are named like a UART's.
pub fn connect(top: &Table, link: &Link, wiring: &mut Wiring) -> Result<()> {
    let Some(table) = top.read("design", |item| item.table(keys::DESIGN))? else { return Ok(()) };
    let named = table.get("console_tx").or(table.get("console_rx"));
    if link.console_baud().is_none() {
        let refuse = |item: &Item| item.key_mistake("the link has no console", "set `console` in a UART's [link]");
        return named.map_or(Ok(()), |item| Err(refuse(item)));
    }
    let Some(header) = &wiring.header else { return Ok(()) };
    wiring.console = match named {
        None => SerialPins::find(header),
        Some(_) => Some(SerialPins {
            tx: pin(table.require("console_tx", "\"uart_tx\"")?, header, "output")?,
            rx: table.read("console_rx", |item| pin(item, header, "input"))?,
        }),
    };
    if wiring.console.is_none() {
        let warning = "the design's UART is not passed through the core, since its pins cannot be told by their names; \
                       give them as `console_tx` and `console_rx` in [design]";
        wiring.warnings.push(warning.to_owned());
    }
    Ok(())
}

fn pin(item: &Item, header: &Header, direction: &str) -> Result<String> {
    let name = item.as_text().ok_or_else(|| item.not_a("a port's name in quotes", "\"uart_tx\""))?.trim();
    let known = || header.pins(direction).map(|port| &*port.name);
    if known().all(|port| port != name) {
        let cause = format!("the top module has no {direction} {} of one bit", quoted(name));
        return Err(item.mistake(cause, suggest(name, known())));
    }
    Ok(name.to_owned())
}
