//! What `generate` tells the user.

use std::fmt::{self, Display, Formatter};

use tracefab_hdl::{Direction, Resources};
use tracefab_schema::design::SerialPins;
use tracefab_schema::link::grouped;

use crate::Bundle;

impl Display for Bundle {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Files")?;
        let width = self.files.iter().map(|file| file.name.len()).max().unwrap_or(0);
        self.files.iter().try_for_each(|file| writeln!(f, "  {:width$}  {}", file.name, file.purpose))?;

        let schema = &self.layout.schema;
        match schema.wiring.as_ref().filter(|_| self.added_ports.is_some()) {
            Some(wiring) => {
                let and = if self.added_ports.as_ref().is_some_and(Vec::is_empty) { "" } else { ", and" };
                if let Some(SerialPins { tx, rx }) = &wiring.console {
                    let pins = rx.as_ref().map_or(tx.clone(), |rx| format!("{tx} and {rx}"));
                    writeln!(f, "\nThe link takes over {pins}, and carries the design's UART as its console")?;
                }
                writeln!(f, "\nPorts of {}_top: those of {}{and}", schema.name, wiring.sources.top)?;
            }
            None => writeln!(f, "\nPorts of {}", schema.name)?,
        }
        let ports = self.added_ports.as_ref().unwrap_or(&self.ports);
        let width = ports.iter().map(|port| port.name.len()).max().unwrap_or(0);
        for port in ports {
            let direction = if port.direction == Direction::Input { "input" } else { "output" };
            let range = if port.bits > 1 { format!("[{}:0]", port.bits - 1) } else { String::new() };
            let line = format!("  {direction:6} {range:>8} {:width$}  {}", port.name, port.comment);
            writeln!(f, "{}", line.trim_end())?;
        }

        let (sizing, capacity) = (&self.layout.sizing, self.layout.capacity());
        let link = self.layout.schema.link.rate(self.layout.schema.clock_hz());
        let events_per_second = capacity.events_per_second.min(link.bits_per_second / capacity.bits_per_event);
        let (kibibytes, packet_bytes) = (self.memory_bits as f64 / 8192.0, grouped((sizing.slot_bits / 8).into()));
        writeln!(f, "\nMemory  {} bits ({kibibytes:.1} KiB) of block RAM", grouped(self.memory_bits))?;
        if let Some(Resources { block_rams, block_ram, luts, flip_flops, logic_cells }) = self.resources {
            let rounded = |count: u32| grouped(u64::from(count + 5) / 10 * 10);
            let cells = logic_cells.map_or(String::new(), |cells| format!("{} logic cells: ", rounded(cells)));
            writeln!(f, "        {block_rams} block RAM{} ({block_ram})", if block_rams == 1 { "" } else { "s" })?;
            writeln!(f, "Logic   about {cells}{} LUTs and {} flip-flops", rounded(luts), rounded(flip_flops))?;
        }
        writeln!(f, "Buffer  {} packets of {packet_bytes} bytes for each clock domain", sizing.slots)?;
        writeln!(f, "Link    {}", link.description)?;
        writeln!(
            f,
            "Rate    {} events per second sustained, at {:.1} bits per event (all events equally frequent)",
            match events_per_second {
                few @ ..10.0 => format!("{few:.2}"),
                many => grouped(many as u64),
            },
            capacity.bits_per_event
        )?;
        if self.layout.compression.is_some() {
            writeln!(
                f,
                "        if the compressor can guess nothing; `tracefab estimate` says what it gains on a trace"
            )?;
        }
        Ok(())
    }
}
