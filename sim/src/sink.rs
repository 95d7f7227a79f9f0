//! A Verilog module that saves a core's link as a trace, for users' own testbenches.

use std::fmt::Write;

use tracefab_schema::layout::MAGIC;
use tracefab_schema::layout::PacketRole::{self, Begin, Discarded, End, PacketSize, Sequence, StreamId};
use tracefab_schema::model::{ByteOrder, Link};
use tracefab_schema::{Layout, Schema};

use crate::reference::{PacketInfo, empty_packet};
use crate::setup::{flush_cycles, slowest_period};

const TEMPLATE: &str = include_str!("sink.v");
/// Simulators limit the length of a string literal.
const LITERAL_BYTES: usize = 160;

/// The source of `<name>_sink`, which writes `metadata` and the core's packets to a folder under Verilator or Icarus.
/// `None` for links that carry nothing until a host polls them.
pub fn sink_module(layout: &Layout, metadata: &str) -> Option<String> {
    let schema = &layout.schema;
    let (ports, receiver) = match schema.link {
        Link::Stream { width } => stream_receiver(width),
        Link::Uart { baud } => uart_receiver(baud, schema.clock_hz()),
        Link::Jtag { .. } | Link::Cpu => return None,
    };
    let names = ["clk", "rst"].into_iter().chain(ports.iter().filter_map(|port| port.rsplit(' ').next()));
    let connections: Vec<_> = names.map(|name| format!(".{name}({name})")).collect();
    let open = |stream| format!("    files[{stream}] = $fopen({{FOLDER, \"/stream_{stream}\"}}, \"wb\");");
    let magic = if schema.byte_order == ByteOrder::Little { MAGIC } else { MAGIC.swap_bytes() };
    let stream_id = if layout.streams.len() > 1 { field(layout, &StreamId, 32) } else { "0".into() };
    let empty = empty_packet(layout, &PacketInfo::default());
    let empty_digits: String = empty.iter().rev().map(|byte| format!("{byte:02x}")).collect();
    let set = |(role, value): (PacketRole, &str)| {
        let field = layout.packet.field(&role);
        format!("bits[{}+:{bits}] = {value}[0+:{bits}];", field.offset_bits, bits = field.bits)
    };
    let settings = [(Sequence, "number"), (Begin, "cycle"), (End, "cycle"), (Discarded, "discarded")].map(set);
    let parts = [
        ("@CORE@", schema.name.clone()),
        ("@CLOSING@", closing_cycles(layout).to_string()),
        ("@STARTING@", starting_cycles(schema).to_string()),
        ("@EMPTY_BYTES@", empty.len().to_string()),
        ("@EMPTY@", format!("{}'h{empty_digits}", 8 * empty.len())),
        ("@SET_FIELDS@", settings.join("\n      ")),
        ("@SEQUENCE@", field(layout, &Sequence, 64)),
        ("@DISCARDED@", field(layout, &Discarded, 64)),
        ("@CONNECTIONS@", connections.join(",\n//     ")),
        ("@PORTS@", format!("  {}", ports.join(",\n  "))),
        ("@STREAMS@", layout.streams.len().to_string()),
        ("@MAGIC@", format!("{magic:08x}")),
        ("@LONGEST@", (layout.packet.packet_bits(layout.sizing.slot_bits) / 8).to_string()),
        ("@SHORTEST@", (layout.packet.events_offset_bits() / 8).to_string()),
        ("@PACKET_BITS@", field(layout, &PacketSize, 32)),
        ("@END@", field(layout, &End, 64)),
        ("@STREAM_ID@", stream_id),
        ("@OPEN_STREAMS@", (0..layout.streams.len()).map(open).collect::<Vec<_>>().join("\n")),
        ("@RECEIVER@", receiver),
        // Last, since the schema's own text could look like a placeholder.
        ("@METADATA@", write_statements(metadata)),
    ];
    Some(parts.iter().fold(TEMPLATE.to_owned(), |text, (placeholder, part)| text.replace(placeholder, part)))
}

/// More main cycles than a stream that holds events, and has room for them, takes to close a packet.
fn closing_cycles(layout: &Layout) -> u64 {
    let schema = &layout.schema;
    // A recorder ends its window after a whole flush period without events.
    let flushes = if schema.recorder.is_some() { 2 } else { 1 };
    flushes * flush_cycles(schema) + 2 * u64::from(layout.sizing.reserve_bits) + 100 * slowest_period(schema) + 1000
}

/// More main cycles than a free link takes to start on a closed packet.
fn starting_cycles(schema: &Schema) -> u64 {
    let Link::Uart { baud } = schema.link else { return 100 };
    100 + 4 * schema.clock_hz() / u64::from(baud)
}

fn stream_receiver(width: u32) -> (Vec<String>, String) {
    let data = format!("input wire [{}:0] m_axis_tdata", width - 1);
    let ports = [&data, "input wire m_axis_tvalid", "input wire m_axis_tready"].map(String::from);
    let receiver = format!(
        "  always @(posedge clk) begin : receive
    integer lane;
    if (rst) take_reset;
    else if (m_axis_tvalid && m_axis_tready)
      for (lane = 0; lane < {}; lane = lane + 1) take_byte(m_axis_tdata[8*lane+:8]);
    end_cycle(!rst && m_axis_tvalid, !rst && m_axis_tvalid && !m_axis_tready);
  end",
        width / 8
    );
    (ports.into(), receiver)
}

fn uart_receiver(baud: u32, clock_hz: u64) -> (Vec<String>, String) {
    let receiver = format!(
        "  localparam [63:0] BAUD = 64'd{baud}, CLOCK = 64'd{clock_hz};
  reg [63:0] phase;
  reg [7:0] shifter;
  integer bits_left;
  initial {{phase, shifter, bits_left}} = 0;

  // Each bit is sampled in its middle. The start bit falls off the end of the shifter.
  always @(posedge clk) begin
    phase = phase + BAUD;
    if (rst) begin
      take_reset;
      bits_left = 0;
    end else if (bits_left == 0) begin
      phase = CLOCK / 2 + BAUD;
      if (!uart_tx) bits_left = 10;
    end else if (phase >= CLOCK) begin
      phase = phase - CLOCK;
      bits_left = bits_left - 1;
      if (bits_left == 0) take_byte(shifter);
      shifter = {{uart_tx, shifter[7:1]}};
    end
    end_cycle(bits_left != 0, 1'b0);
  end"
    );
    (vec!["input wire uart_tx".into()], receiver)
}

/// An expression for the low `bits` of a little-endian field of the packet.
fn field(layout: &Layout, role: &PacketRole, bits: u32) -> String {
    let field = layout.packet.field(role);
    let bytes = (0..field.bits.min(bits) / 8).rev().map(|index| format!("packet[{}]", field.offset_bits / 8 + index));
    let padding = (field.bits < bits).then(|| format!("{}'d0", bits - field.bits));
    format!("{{{}}}", padding.into_iter().chain(bytes).collect::<Vec<_>>().join(", "))
}

fn write_statements(text: &str) -> String {
    let statement = |bytes: &[u8]| {
        let mut literal = String::new();
        for byte in bytes {
            _ = match byte {
                b'\n' => write!(literal, "\\n"),
                b'%' => write!(literal, "%%"),
                b'"' | b'\\' => write!(literal, "\\{}", char::from(*byte)),
                b' '..=b'~' if *byte != b'`' => write!(literal, "{}", char::from(*byte)),
                _ => write!(literal, "\\{byte:03o}"),
            };
        }
        format!("    $fwrite(file, \"{literal}\");")
    };
    let pieces = text.split_inclusive('\n').flat_map(|line| line.as_bytes().chunks(LITERAL_BYTES));
    pieces.map(statement).collect::<Vec<_>>().join("\n")
}
