//! `[link]` and `[cpu]`: how the trace leaves the chip, and who controls the core.

use super::item::{Item, Table};
use super::{Result, ethernet, units};
use crate::control::console::LEAST_RATIO;
use crate::link::LinkNeeds;
use crate::model::{BusProtocol, JtagPort, Link};
use crate::{keys, limits};

const DEFAULT_BAUD: u32 = 115_200;

#[derive(Clone, Copy)]
pub struct Connections {
    pub link: Link,
    pub needs: LinkNeeds,
    pub cpu_port: Option<BusProtocol>,
    pub control: bool,
}

impl Connections {
    /// What to do about a feature that needs `control`.
    pub fn how_to_get_control(&self) -> &'static str {
        match (self.link, self.cpu_port) {
            (Link::Stream { .. }, None) => {
                "use a \"uart\", \"jtag\" or \"ethernet\" link, or add a [cpu] port with `control = true`"
            }
            (Link::Stream { .. } | Link::Cpu, Some(_)) => "set `control = true` under [cpu]",
            _ => "set `control = true` under [link]",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Stream,
    Uart,
    Jtag,
    Ethernet,
    Cpu,
}

/// Each kind: its name in a schema, its name in a message, and the keys that only some kinds take.
const KINDS: [(&str, Kind, &str, &[&str]); 5] = [
    ("stream", Kind::Stream, "a stream link", &["width"]),
    ("uart", Kind::Uart, "a UART", &["baud", "console"]),
    ("jtag", Kind::Jtag, "a JTAG link", &["port", "user"]),
    ("ethernet", Kind::Ethernet, "an Ethernet link", &["phy", "ip", "mac", "port", "host", "timeout"]),
    ("cpu", Kind::Cpu, "a link that the CPU reads", &[]),
];

pub fn read(top: &Table, clock_hz: u64) -> Result<Connections> {
    let link_table = top.read("link", |item| item.table_or_value(keys::LINK))?;
    let cpu_table = top.read("cpu", |item| item.table_or_value(keys::CPU))?;
    let buses = [
        ("axi4-lite", BusProtocol::Axi4Lite),
        ("axi-lite", BusProtocol::Axi4Lite),
        ("wishbone", BusProtocol::Wishbone),
    ];
    let cpu_port = cpu_table.as_ref().map(|cpu| cpu.require("bus", "\"axi4-lite\"")?.choice(&buses)).transpose()?;
    let link = link_table.as_ref().map_or(Ok(Link::Stream { width: 8 }), |table| link(table, clock_hz, cpu_port))?;

    let by_link = link_table.as_ref().and_then(|table| table.get("control"));
    let by_cpu = cpu_table.as_ref().and_then(|table| table.get("control"));
    if let (Some(by_link), Some(by_cpu)) = (by_link, by_cpu)
        && by_link.flag()? != by_cpu.flag()?
    {
        let suggestion = "keep one: link and CPU port share one set of settings";
        return Err(by_cpu.mistake("[cpu] and [link] disagree on `control`", suggestion).first_used_at(by_link.span()));
    }
    let needs = link.needs(clock_hz);
    let is_stream = !needs.carries_replies;
    let control = by_link.or(by_cpu).map_or(Ok(!is_stream), Item::flag)?;
    let connections = Connections { link, needs, cpu_port, control };
    match by_link {
        Some(item) if control && is_stream && cpu_port.is_none() => {
            Err(item.mistake("a stream only sends, so no command can reach the core", connections.how_to_get_control()))
        }
        _ => match by_link.or(by_cpu) {
            Some(item) if !control && link.console_baud().is_some() => {
                Err(item.mistake("a console needs `control`", "remove this, or `console`"))
            }
            _ => Ok(connections),
        },
    }
}

fn link(table: &Table, clock_hz: u64, cpu_port: Option<BusProtocol>) -> Result<Link> {
    let kind = table.read("kind", |item| item.choice(&KINDS.map(|(name, kind, ..)| (name, kind))))?;
    let kind = kind.unwrap_or(Kind::Stream);
    refuse_foreign_keys(table, kind)?;
    match kind {
        Kind::Stream => Ok(Link::Stream { width: table.read("width", stream_width)?.unwrap_or(8) }),
        Kind::Uart => {
            let baud = baud(table, clock_hz)?;
            Ok(Link::Uart { baud, console: table.read("console", |item| console(item, baud))?.flatten() })
        }
        Kind::Jtag => jtag(table),
        Kind::Ethernet => ethernet::read(table).map(Link::Ethernet),
        Kind::Cpu => {
            let kind = table.get("kind").unwrap_or(&table.item);
            let no_port = || kind.mistake("there is no CPU port to read from", "add [cpu] with `bus = \"axi4-lite\"`");
            cpu_port.map(|_| Link::Cpu).ok_or_else(no_port)
        }
    }
}

fn refuse_foreign_keys(table: &Table, kind: Kind) -> Result<()> {
    let (.., what, own) = KINDS.into_iter().find(|entry| entry.1 == kind).expect("every kind is listed");
    for (name, .., keys) in KINDS {
        if let Some(item) = keys.iter().filter(|key| !own.contains(key)).find_map(|key| table.get(key)) {
            let cause = format!("`{}` does not apply to {what}", item.key);
            return Err(item.key_mistake(cause, format!("set `kind = \"{name}\"`, or remove it")));
        }
    }
    Ok(())
}

fn jtag(table: &Table) -> Result<Link> {
    use JtagPort::*;
    let other_names = [
        ("series7", Series7),
        ("JTAGG", Ecp5),
        ("BSCANE2", Series7),
        ("ultrascale+", UltraScale),
        ("zynq-7000", Zynq),
        ("zynq-ultrascale+", ZynqMp),
    ];
    let port = table.read("port", |item| {
        if item.choice(&[("intel", ()), ("altera", ())]).is_ok() {
            let families = JtagPort::NAMED.iter().filter(|(_, port)| matches!(port, Intel(_)));
            let names: Vec<_> = families.map(|(name, _)| format!("\"{name}\"")).collect();
            return Err(item.mistake("each family of Intel has its own port", format!("use {}", names.join(", "))));
        }
        item.choice(&[&JtagPort::NAMED[..], &other_names].concat())
    })?;
    let port = port.unwrap_or(Pins);
    let user = table.read("user", |item| item.integer(port.tap().users()))?;
    Ok(Link::Jtag { port, user: user.unwrap_or(port.tap().usual_user()) })
}

fn stream_width(item: &Item) -> Result<u32> {
    let width = item.count(units::BITS, 8..=512)?;
    if !width.is_power_of_two() {
        let suggestion = format!("use {} or {}", width.next_power_of_two() / 2, width.next_power_of_two());
        return Err(item.mistake("a stream's width is a power of two from 8 to 512", suggestion));
    }
    Ok(width)
}

fn baud(table: &Table, clock_hz: u64) -> Result<u32> {
    let baud = table.read("baud", |item| item.quantity(units::BAUD))?.unwrap_or(DEFAULT_BAUD.into()).round();
    let item = table.get("baud").or(table.get("kind")).unwrap_or(&table.item);
    let fastest = clock_hz / limits::UART_CYCLES_PER_BIT;
    if baud < limits::SLOWEST_BAUD.into() {
        let cause = format!("a UART runs at {} baud or more", limits::SLOWEST_BAUD);
        return Err(item.mistake(cause, "the rate is in bits per second, as in `baud = 3_000_000`"));
    }
    if baud > fastest as f64 {
        let cycles = limits::UART_CYCLES_PER_BIT;
        let cause = format!("a clock of {clock_hz} Hz cannot make {baud} baud: a bit takes at least {cycles} cycles");
        return Err(item.mistake(cause, format!("set `baud` to {fastest} or less, or use a faster clock")));
    }
    Ok(baud as u32)
}

/// A rate, or `true` for the usual one.
fn console(item: &Item, link_baud: u32) -> Result<Option<u32>> {
    let baud = match item.flag() {
        Ok(false) => return Ok(None),
        Ok(true) => DEFAULT_BAUD.into(),
        Err(_) => item.quantity(units::BAUD)?.round(),
    };
    let (slowest, fastest) = (limits::SLOWEST_BAUD, link_baud / LEAST_RATIO);
    if baud < slowest.into() || baud > fastest.into() {
        let cause = format!("beside a link of {link_baud} baud, a console runs at {slowest} to {fastest} baud");
        return Err(item.mistake(cause, "give the link a faster `baud`, such as 1_000_000"));
    }
    Ok(Some(baud as u32))
}
