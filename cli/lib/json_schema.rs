//! The JSON Schema for editors. It knows keys and shapes; meanings and limits are the parser's to check.

use serde_json::{Map, Value, json};
use tracefab_schema::link::{JtagPort, Phy};

use tracefab_schema::model::Family;
use tracefab_schema::model::LOG_LEVELS;

/// A JSON Schema, draft 7, of the schema file.
pub fn json_schema() -> String {
    let mut root = top();
    root["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    root["title"] = json!("tracefab schema");
    root["definitions"] = json!({"fields": named(or_short(field(), type_name()))});
    format!("{root:#}")
}

fn top() -> Value {
    let range = json!({"type": ["integer", "string", "array"]});
    let labels = json!({"anyOf": [{"type": "array", "items": text()}, named(range)]});
    let entries = [
        ("name", text(), "The Verilog module's name, and the prefix of every module inside it."),
        ("clock", quantity("100 MHz"), "The frequency of `clk`, which timestamps count."),
        ("header", word(&["dense", "type1", "type2"]), "The event header: fitted to the schema, or one of CTF's two."),
        (
            "family",
            word(&Family::NAMES.map(|family| family.0)),
            "Fits the memories to an FPGA, and estimates the size.",
        ),
        ("byte_order", word(&["le", "be"]), "The trace's byte order."),
        ("burst", quantity(256), "Cycles in a row in which every event may fire without loss, starting from empty."),
        ("rate", quantity(1), "Events per clock that the buffer must take; by default, enough to fill the link."),
        ("buffer", quantity("4 KiB"), "Packed trace held on chip for each clock domain."),
        ("flush", quantity("20 ms"), "The longest wait before a partly filled packet is closed: 1 us to 60 s."),
        ("compress", flag(), "Compresses events in the core, without loss."),
        ("compress_table", quantity(2048), "Entries in the compressor's table of guesses: a power of two."),
        ("recorder", or_short(recorder(), flag()), "Adds the flight recorder and its trigger."),
        ("design", design(), "The design whose signals the schema names."),
        ("link", or_short(link(), link_kind()), "How the trace leaves the chip."),
        ("cpu", or_short(cpu(), cpu_bus()), "A port for software events, control and draining."),
        ("clocks", named(or_short(clock(), quantity("148.5 MHz"))), "Further clock domains."),
        ("enums", named(labels), "Each is a list of labels from 0, or a table of label to value or [first, last]."),
        ("events", named(event()), "What to record."),
        ("taps", named(or_short(tap(), tap_bus())), "Standard buses to record."),
        ("context", fields(), "Fields recorded with every event."),
        ("packet_context", fields(), "Numbers sampled when a packet closes."),
        ("env", named(json!({"not": {"type": ["object", "array"]}})), "Constants for the metadata."),
        ("spans", named(span()), "Pairs of events whose distance in time matters."),
        ("counters", counters(), "Totals that the core keeps, exact however overloaded the link."),
    ];
    table(&["name", "clock"], entries)
}

fn design() -> Value {
    let values = named(json!({"type": ["string", "number", "boolean"]}));
    let entries = [
        ("top", text(), "Its top module. Paths start below it."),
        ("files", names(), "Its sources and `.f` lists, from the schema's folder; `*` and `**` match several."),
        ("include", names(), "Folders that `include searches."),
        ("defines", or_short(values.clone(), names()), "Macros: a list of NAME or NAME=VALUE, or a table."),
        ("parameters", values, "Values for the top module's parameters."),
        ("clock", text(), "The signal for the core's `clk`."),
        ("reset", text(), "An expression for the core's `rst`, such as `!rst_n`; by default it resets at power-up."),
        ("console_tx", text(), "With the link's `console`: the output of its UART; by default found by its name."),
        ("console_rx", text(), "The input of that UART."),
    ];
    table(&["top", "files", "clock"], entries)
}

fn link_kind() -> Value {
    word(&["stream", "uart", "jtag", "ethernet", "cpu"])
}

fn link() -> Value {
    let entries = [
        ("kind", link_kind(), "AXI4-Stream (the default), a UART, JTAG, Ethernet, or reads on the CPU port."),
        ("width", quantity(8), "A stream's width in bits: a power of two from 8 to 512."),
        ("baud", quantity(115_200), "A UART's rate: at most a quarter of `clock`."),
        (
            "port",
            json!({"anyOf": [word(&JtagPort::NAMED.map(|port| port.0)), quantity(32_683)]}),
            "The way to a JTAG register, or the UDP port.",
        ),
        (
            "console",
            json!({"anyOf": [flag(), quantity(115_200)]}),
            "The rate of a UART of the design that shares the link.",
        ),
        ("user", quantity(1), "The device's JTAG user register, as its vendor numbers them."),
        ("phy", word(&Phy::NAMED.map(|phy| phy.0)), "The interface of the Ethernet PHY."),
        ("ip", json!({"type": "string"}), "The core's IPv4 address, and its subnet's prefix unless that is /24."),
        ("mac", json!({"type": "string"}), "Its Ethernet address; by default 02:7f and the IP address."),
        ("host", json!({"type": "string"}), "The IPv4 address of the one computer that it answers."),
        ("timeout", quantity("500 ms"), "How long the host may be quiet before the core stops sending."),
        ("control", flag(), "Host control and self-description; on by default, except for a stream."),
    ];
    table(&[], entries)
}

fn cpu_bus() -> Value {
    word(&["axi4-lite", "wishbone"])
}

fn cpu() -> Value {
    let control = "Lets firmware change the core's settings; the same as `control` under [link].";
    table(&["bus"], [("bus", cpu_bus(), "The port's protocol."), ("control", flag(), control)])
}

fn recorder() -> Value {
    let entries = [
        ("depth", quantity("1024"), "Consecutive busy cycles that a window holds."),
        ("armed", flag(), "Armed from reset; the default only without `control`."),
        ("rearm", flag(), "Arms again once a window has been sent."),
        ("after", quantity("50%"), "The share of the buffer kept for what follows the trigger."),
        ("trigger", names(), "The events that trigger after reset, each with any values of its fields."),
        ("pin", flag(), "Adds the input `trigger_in`."),
        ("nth", quantity(1), "Adds a counter, so that only the Nth occurrence triggers."),
        ("timeout", quantity("1 ms"), "Adds a timer that triggers when those events are missing this long."),
        ("stages", quantity(16), "The steps that a trigger sequence may have."),
        ("terms", quantity(8), "The events and comparisons of one clock that conditions may look at together."),
        ("stuck", names(), "The spans of which a condition may ask whether one has been open too long."),
        ("output", flag(), "Adds the output `trigger_out`."),
    ];
    table(&[], entries)
}

fn clock() -> Value {
    let entries = [
        ("frequency", quantity("148.5 MHz"), "The clock's nominal frequency."),
        ("cycle_count", flag(), "Records this clock's own cycle count with each event, as `cycle`."),
        ("context", fields(), "Replaces [context] in this domain."),
        ("clock", text(), "With [design]: the signal that is this clock."),
        ("reset", text(), "With [design]: an expression that silences this domain's events."),
    ];
    table(&["frequency"], entries)
}

fn compare() -> Value {
    json!({"anyOf": [names(), {"type": "object", "additionalProperties": quantity(2)}]})
}

fn event() -> Value {
    let entries = [
        ("fields", fields(), "Field names and their types. Each is an input `<event>_<field>`."),
        ("when", text(), "A Verilog expression over the design's signals, in place of the input `<event>_valid`."),
        ("signals", names(), "Paths and wildcards that become fields. Without `when`, it fires when one changes."),
        ("on", word(&["valid", "handshake", "change", "software"]), "When the event fires."),
        ("clock", text(), "Its domain, from [clocks]; by default the main one."),
        ("match", names(), "Fields with a run-time mask and value, to filter or trigger on."),
        ("compare", compare(), "Fields with run-time ranges and relations: a list, or each with its number of bounds."),
        ("id", quantity(0), "Its ID; by default the lowest free one."),
        ("context", fields(), "Fields that readers show apart from the payload."),
        ("log_level", or_short(word(&LOG_LEVELS), json!({"type": "integer"})), "A name, or 0 to 14."),
        ("every", quantity(1000), "Samples its fields once in this many cycles, or this time."),
    ];
    table(&[], entries)
}

fn type_name() -> Value {
    word(&["bool", "u8", "u16", "u32", "u64", "i32", "f32", "f64", "u8[4]", "u8[..16]", "string[16]"])
}

fn field() -> Value {
    let entries = [
        ("type", type_name(), "u1 to u1024, i1 to i1024, bool, f32, f64, string[N], T[N], or T[..N] for up to N."),
        ("signal", text(), "Its source in the design, which also gives its type."),
        ("length", text(), "For a dynamic array: the design's signal for how many elements are in use."),
        ("base", json!({"anyOf": [{"enum": [2, 8, 10, 16]}, text()]}), "The base in which readers show an integer."),
        ("enum", text(), "Names its values after an entry of [enums]."),
        ("show", word(&["counter", "code", "value"]), "A level to draw as a graph, or an address in a program."),
        ("port", text(), "The input's name. Fields that give the same one share it."),
        ("fields", fields(), "The members of a structure."),
    ];
    table(&[], entries)
}

fn tap_bus() -> Value {
    word(&["axi4", "axi4-lite", "axi4-stream", "wishbone", "wishbone-pipelined", "apb", "ahb-lite"])
}

fn tap() -> Value {
    let entries = [
        ("bus", tap_bus(), "The bus's protocol."),
        ("prefix", text(), "With [design]: its interface, or how its signals' paths start; by default the tap's name."),
        ("signals", named(text()), "With [design]: expressions for signals that have no standard name there."),
        ("clock", text(), "Its domain, from [clocks]; by default the main one."),
        ("address_width", quantity(32), "Bits of address."),
        ("data_width", quantity(32), "Bits of data."),
        ("id_width", quantity(4), "Bits of ID; none by default."),
        ("dest_width", quantity(4), "Bits of `tdest`; none by default."),
        ("user_width", quantity(4), "Bits of each user signal; none by default."),
        ("add", names(), "Optional signals to record too, such as `prot` or `tkeep`."),
        ("omit", names(), "Channels or signals to leave out, such as `r` or `wdata`."),
        ("match", names(), "Signals with a run-time mask and value, such as `awaddr`."),
        ("compare", compare(), "Signals with run-time ranges and relations."),
        ("counters", flag(), "Counts transfers, waits, bytes and latencies in the core."),
        ("monitor", flag(), "Checks the protocol; each broken rule is an event."),
        (
            "stall_limit",
            quantity(1000),
            "A transfer that waits longer than this many cycles, or this time, is a fault.",
        ),
        ("outstanding", quantity(16), "Bursts in each direction that the monitor and the counters follow at once."),
    ];
    table(&["bus"], entries)
}

fn span() -> Value {
    let entries = [
        ("begin", text(), "The event that begins it."),
        ("end", text(), "The event that ends it; as `EVENT.FIELD`, only when that field is not zero."),
        ("key", text(), "A field of both that pairs them, such as an AXI ID."),
        ("nested", flag(), "Whether an end closes the newest begin, as with calls, and not the oldest."),
        ("outstanding", quantity(16), "How many the core's counters can time at once."),
    ];
    table(&["begin", "end"], entries)
}

fn counters() -> Value {
    let entries = [
        ("period", quantity("1 ms"), "How often the totals are sent; by default as `flush`."),
        ("count", names(), "Events to count."),
        ("sum", names(), "Integer fields to add up, as `EVENT.FIELD`."),
        ("spans", names(), "Spans whose count, total and longest time to keep."),
    ];
    table(&[], entries)
}

fn table<const N: usize>(required: &[&str], entries: [(&str, Value, &str); N]) -> Value {
    let properties = entries.into_iter().map(|(key, mut shape, description)| {
        shape["description"] = json!(description);
        (key.to_owned(), shape)
    });
    let properties: Map<_, _> = properties.collect();
    json!({"type": "object", "required": required, "properties": properties, "additionalProperties": false})
}

/// A table whose keys the user chooses.
fn named(entry: Value) -> Value {
    json!({"type": "object", "additionalProperties": entry})
}

fn or_short(long: Value, short: Value) -> Value {
    json!({"anyOf": [long, short]})
}

fn fields() -> Value {
    json!({"allOf": [{"$ref": "#/definitions/fields"}]})
}

/// Editors offer `words`; other spellings of them are not marked wrong.
fn word(words: &[&str]) -> Value {
    json!({"anyOf": [{"enum": words}, text()]})
}

fn names() -> Value {
    json!({"type": ["array", "string"], "items": text()})
}

fn quantity(example: impl Into<Value>) -> Value {
    json!({"type": ["number", "string"], "examples": [example.into()]})
}

fn text() -> Value {
    json!({"type": "string"})
}

fn flag() -> Value {
    json!({"type": "boolean"})
}

#[cfg(test)]
mod tests {
    use super::*;
    use tracefab_schema::keys;

    #[test]
    fn has_the_parsers_keys() {
        let tables = [
            (top(), keys::TOP),
            (design(), keys::DESIGN),
            (link(), keys::LINK),
            (cpu(), keys::CPU),
            (recorder(), keys::RECORDER),
            (clock(), keys::CLOCK),
            (event(), keys::EVENT),
            (field(), keys::FIELD),
            (tap(), keys::TAP),
            (span(), keys::SPAN),
            (counters(), keys::COUNTERS),
        ];
        for (table, keys) in tables {
            assert_eq!(table["properties"].as_object().unwrap().keys().collect::<Vec<_>>(), keys);
        }
    }
}
