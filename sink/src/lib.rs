//! A Verilog module that saves a core's link as a trace, for users' own testbenches.

mod events;
mod metadata;

use tracefab_hdl::hurry::{self, FAST_BIT_CYCLES};
use tracefab_schema::control::REPLY_MAGIC;
use tracefab_schema::layout::MAGIC;
use tracefab_schema::layout::PacketRole::{
    Begin, ContentSize, Discarded, End, LayoutId, Magic, PacketSize, Sequence, StreamId,
};
use tracefab_schema::model::{ByteOrder, Link};
use tracefab_schema::{Layout, Schema};

const TEMPLATE: &str = include_str!("sink.v");

/// The source of `<name>_sink`, which writes `metadata` and the core's packets to a folder under Verilator or Icarus.
/// `None` for links that carry nothing until a host polls them.
pub fn sink_module(layout: &Layout, metadata: &str) -> Option<String> {
    let schema = &layout.schema;
    let macros = hurry::macros(layout)?;
    let (ports, receiver) = match schema.link {
        Link::Stream { width } => stream_receiver(width),
        Link::Uart { baud, .. } => uart_receiver(baud, schema.clock_hz()),
        Link::Jtag { .. } | Link::Ethernet(_) | Link::Cpu => return None,
    };
    let names = ["clk", "rst"].into_iter().chain(ports.iter().filter_map(|port| port.rsplit(' ').next()));
    let connections: Vec<_> = names.map(|name| format!(".{name}({name})")).collect();
    let open = |stream| format!("      files[{stream}] = $fopen({{FOLDER, \"/stream_{stream}\"}}, \"w+b\");");
    let is_big_endian = schema.byte_order == ByteOrder::Big;
    let magic = if is_big_endian { MAGIC.swap_bytes() } else { MAGIC };
    let stream_id = layout.packet.fields().find(|field| field.role == StreamId);
    let fields = [
        ("PACKET_SIZE", PacketSize),
        ("CONTENT_SIZE", ContentSize),
        ("BEGIN", Begin),
        ("END", End),
        ("SEQUENCE", Sequence),
        ("DISCARDED", Discarded),
    ];
    let places = fields.map(|(name, role)| {
        let field = layout.packet.field(&role);
        format!("localparam [31:0] {name} = {{16'd{}, 16'd{}}};", field.offset_bits / 8, field.bits / 8)
    });
    let fields_bytes = layout.packet.events_offset_bits() as usize / 8;
    let empty_digits: String = empty_fields(layout).iter().rev().map(|byte| format!("{byte:02x}")).collect();
    let bit = |is_set: bool| format!("1'b{}", u8::from(is_set));
    let parts = [
        ("@FILES@", include_str!("files.v").to_owned()),
        ("@PACKET@", include_str!("packet.v").to_owned()),
        ("@FINISHING@", include_str!("finishing.v").to_owned()),
        ("@HURRY@", macros),
        ("@CORE@", schema.name.clone()),
        ("@SLOWEST@", schema.slowest_period().to_string()),
        ("@SETTLING@", settling_cycles(schema).to_string()),
        ("@TOTALS@", totals_cycles(schema).to_string()),
        ("@HURRIED_FLUSH@", hurry::FLUSH_CYCLES.to_string()),
        ("@CLOSING@", closing_cycles(layout, schema.flush_cycles()).to_string()),
        ("@HURRIED_CLOSING@", closing_cycles(layout, schema.flush_cycles().min(hurry::FLUSH_CYCLES)).to_string()),
        ("@STARTING@", starting_cycles(schema).to_string()),
        ("@CONNECTIONS@", connections.join(",\n//     ")),
        ("@PORTS@", format!("  {}", ports.join(",\n  "))),
        ("@STREAMS@", layout.streams.len().to_string()),
        ("@MAGIC@", format!("{magic:08x}")),
        ("@REPLY@", format!("{:02x}", REPLY_MAGIC[0])),
        ("@FIELDS@", places.join("\n  ")),
        ("@FIELDS_BYTES@", fields_bytes.to_string()),
        ("@EMPTY@", format!("{}'h{empty_digits}", 8 * fields_bytes)),
        ("@LONGEST@", (layout.packet.packet_bits(layout.sizing.slot_bits) / 8).to_string()),
        ("@BIG_ENDIAN@", bit(is_big_endian)),
        ("@BYTE_ALIGNED@", bit(layout.byte_aligned)),
        ("@COMPRESSED@", bit(metadata.contains("tracefab_compression"))),
        ("@ARMED@", bit(schema.recorder.as_ref().is_some_and(|recorder| recorder.armed))),
        ("@FIRMWARE_CONTROL@", bit(schema.control && schema.cpu_port.is_some())),
        ("@STREAM_ID@", stream_id.map_or("0".into(), |field| format!("{{24'd0, packet[{}]}}", field.offset_bits / 8))),
        ("@OPEN_STREAMS@", (0..layout.streams.len()).map(open).collect::<Vec<_>>().join("\n")),
        ("@RECEIVER@", receiver),
        ("@PASS_HEADER@", events::pass_header(layout)),
        ("@PASS_FIELDS@", events::pass_fields(layout)),
        // Last, since the schema's own text could look like a placeholder.
        ("@METADATA@", metadata::statements(metadata, layout.streams.len())),
    ];
    Some(parts.iter().fold(TEMPLATE.to_owned(), |text, (placeholder, part)| text.replace(placeholder, part)))
}

/// More main cycles than a stream that holds events, and has room for them, takes to close a packet.
fn closing_cycles(layout: &Layout, flush_cycles: u64) -> u64 {
    let schema = &layout.schema;
    // A recorder ends its window after a whole flush period without events.
    let flushes = if schema.recorder.is_some() { 2 } else { 1 };
    flushes * flush_cycles + 2 * u64::from(layout.sizing.reserve_bits) + settling_cycles(schema) + 1000
}

/// More main cycles than an event of any domain takes to reach its packer.
fn settling_cycles(schema: &Schema) -> u64 {
    100 * schema.slowest_period()
}

/// More main cycles than the core takes to count its last events, and then to queue every total. 0 with no counter.
fn totals_cycles(schema: &Schema) -> u64 {
    match schema.domains.iter().map(|domain| domain.instruments.counters.len() as u64).max() {
        None | Some(0) => 0,
        Some(counters) => 2 * settling_cycles(schema) + 2 * counters * schema.slowest_period(),
    }
}

/// More main cycles than a free link takes to start on a closed packet.
fn starting_cycles(schema: &Schema) -> u64 {
    let Link::Uart { baud, .. } = schema.link else { return 100 };
    100 + 4 * schema.clock_hz() / u64::from(baud)
}

fn stream_receiver(width: u32) -> (Vec<String>, String) {
    let data = format!("input wire [{}:0] m_axis_tdata", width - 1);
    let ports = [&data, "input wire m_axis_tvalid", "input wire m_axis_tready"].map(String::from);
    let receiver = format!(
        "  integer lanes = {};  // a variable, or simulators would copy `take_byte` for each

  always @(posedge clk) begin : receive
    integer lane;
    if (rst) take_reset;
    else if (m_axis_tvalid && m_axis_tready)
      for (lane = 0; lane < lanes; lane = lane + 1) take_byte(m_axis_tdata[8*lane+:8]);
    end_cycle(!rst && m_axis_tvalid, !rst && m_axis_tvalid && !m_axis_tready);
  end",
        width / 8
    );
    (ports.into(), receiver)
}

fn uart_receiver(baud: u32, clock_hz: u64) -> (Vec<String>, String) {
    let receiver = format!(
        "  localparam [63:0] BAUD = 64'd{baud}, CLOCK = 64'd{clock_hz};
  // The other sinks of such a core would not know when its bits get shorter.
  wire may_speed_up = is_draining && cores == 1 && sinks == 1 && CLOCK >= 2 * {FAST_BIT_CYCLES} * BAUD;
  reg [63:0] phase, step;
  reg [7:0] shifter;
  integer bits_left;
  initial {{phase, shifter, bits_left}} = 0;

  // Each bit is sampled in its middle. The start bit falls off the end of the shifter.
  always @(posedge clk) begin
    step = asks_for_fast_bits ? (CLOCK + {FAST_BIT_CYCLES} - 1) / {FAST_BIT_CYCLES} : BAUD;
    phase = phase + step;
    if (rst) begin
      take_reset;
      bits_left = 0;
    end else if (bits_left == 0) begin
      phase = CLOCK / 2 + step;
      if (!uart_tx) bits_left = 10;
    end else if (phase >= CLOCK) begin
      phase = phase - CLOCK;
      bits_left = bits_left - 1;
      if (bits_left == 0) take_byte(shifter);
      if (bits_left == 0 && may_speed_up) asks_for_fast_bits = 1'b1;
      shifter = {{uart_tx, shifter[7:1]}};
    end
    end_cycle(bits_left != 0, 1'b0);
  end"
    );
    (vec!["input wire uart_tx".into()], receiver)
}

/// The header and context of a packet with no events, and with every time and count at zero.
fn empty_fields(layout: &Layout) -> Vec<u8> {
    let content_bits = layout.packet.events_offset_bits();
    let mut bytes = vec![0; content_bits as usize / 8];
    let packet_bits = layout.packet.packet_bits(content_bits);
    for (role, value) in [(Magic, MAGIC), (LayoutId, layout.id), (PacketSize, packet_bits), (ContentSize, content_bits)]
    {
        let field = layout.packet.field(&role);
        let place = &mut bytes[field.offset_bits as usize / 8..][..field.bits as usize / 8];
        place.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value);
        if field.byte_order == ByteOrder::Big {
            place.reverse();
        }
    }
    bytes
}
