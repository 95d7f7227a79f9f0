//! Random schemas, as the text that a user would write, so that a failure can be pasted into a file.

use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use tracefab_schema::Layout;
use tracefab_schema::layout::LayoutError;

const ENUMS: &str = "[enums]\nstate = [\"idle\", \"busy\"]\nlevel = { low = [-2, -1], zero = 0 }\n";
/// TSDL keywords among them.
const FIELD_NAMES: [&str; 6] = ["a", "event", "c", "struct", "Bool", "f"];
const CLOCK_HZ: u32 = 100_000_000;

/// A schema's text.
#[derive(Clone)]
pub struct SchemaText(pub String);

impl SchemaText {
    /// What it parses to.
    pub fn layout(&self) -> Layout {
        crate::layout(&self.0)
    }
}

impl fmt::Debug for SchemaText {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n{}", self.0)
    }
}

#[derive(Clone, Debug)]
struct Event {
    on: &'static str,
    fields: Vec<String>,
    context: Vec<String>,
    domain: usize,
    id: Option<u32>,
}

/// Schemas of every field type, header, byte order and size of data path, with `further_clocks` besides the main one
/// and a `[link]` table from `links`.
pub fn schema(
    links: impl Strategy<Value = String>,
    further_clocks: RangeInclusive<usize>,
) -> impl Strategy<Value = SchemaText> {
    let clock = (select(&[100.0, 148.5, 33.3, 250.0, 99.9, 12.0][..]), any::<bool>());
    let contexts = (rarely(vec(field(), 1..3)), rarely(vec(scalar(), 1..3)));
    let rate = weighted(0.5, select(&[0.004, 0.02, 0.1, 0.3, 1.0, 1.5, 3.0][..]));
    let buffer = weighted(0.7, select(&[2, 3, 4, 8, 13][..]));
    (settings(), rate, buffer, links, vec(clock, further_clocks), contexts, events()).prop_map(
        |(mut settings, rate, buffer, link, clocks, (context, packet_context), events)| {
            // Behind a narrow link, the widest data paths would take minutes to drain their large buffers.
            let rate = rate.filter(|rate| *rate <= 1.0 || link.starts_with("width"));
            settings.extend(rate.map(|rate| format!("rate = {rate}\n")));
            let mut tables = format!("[link]\n{link}\n{ENUMS}");
            for (index, (mhz, counts)) in clocks.iter().enumerate() {
                _ = writeln!(tables, "[clocks.d{}]\nfrequency = \"{mhz} MHz\"\ncycle_count = {counts}", index + 1);
            }
            for (table, prefix, fields) in
                [("context", "common_", context), ("packet_context", "user_", packet_context)]
            {
                if !fields.is_empty() {
                    _ = writeln!(tables, "[{table}]\n{}", named(prefix, &fields).join("\n"));
                }
            }
            for (index, event) in events.iter().enumerate() {
                tables += &event.text(index, clocks.len() + 1);
            }
            let buffer =
                buffer.map(|halves| format!("buffer = {}\n", halves * least_buffer(&(settings.clone() + &tables)) / 2));
            SchemaText(settings + &buffer.unwrap_or_default() + &tables)
        },
    )
}

/// As [`schema`], with `compress`: strings and dynamic arrays become fixed arrays, and tables are small or large.
pub fn compressed_schema(
    links: impl Strategy<Value = String>,
    further_clocks: RangeInclusive<usize>,
) -> impl Strategy<Value = SchemaText> {
    let table = weighted(0.7, select(&[16, 32, 64, 512, 8192][..]));
    let buffer = weighted(0.7, select(&[2, 3, 4, 8][..]));
    (schema(links, further_clocks), table, buffer).prop_filter_map("too wide", |(plain, table, buffer)| {
        let is_kept = |line: &&str| !["header =", "rate =", "buffer ="].iter().any(|key| line.starts_with(key));
        let kept = plain.0.lines().filter(is_kept).collect::<Vec<_>>().join("\n");
        let table = table.map(|entries| format!("compress_table = {entries}\n")).unwrap_or_default();
        let text = format!("compress = true\n{table}{}\n", kept.replace("..", "").replace("string", "u8"));
        tracefab_schema::parse(&text, "schema.toml").ok()?;
        let buffer = buffer.map(|halves| format!("buffer = {}\n", halves * least_buffer(&text) / 2));
        Some(SchemaText(buffer.unwrap_or_default() + &text))
    })
}

/// The keys of a stream link of any width.
pub fn stream_link() -> impl Strategy<Value = String> {
    (3..=9).prop_map(|power| format!("width = {}", 1 << power))
}

/// Rates that are quick to simulate, with whole and fractional numbers of cycles to a bit.
pub fn uart_link() -> impl Strategy<Value = String> {
    (select(&[25_000_000, 23_000_000, 12_000_000][..]), any::<bool>())
        .prop_map(|(baud, control)| format!("kind = \"uart\"\nbaud = {baud}\ncontrol = {control}"))
}

/// Links that carry nothing until they are polled.
pub fn polled_link() -> impl Strategy<Value = String> {
    let cpu = |bus| format!("kind = \"cpu\"\n[cpu]\nbus = \"{bus}\"");
    select(vec!["kind = \"jtag\"".into(), "kind = \"jtag\"\ncontrol = false".into(), cpu("wishbone"), cpu("axi4-lite")])
}

/// The keys of a link of any kind.
pub fn any_link() -> impl Strategy<Value = String> {
    prop_oneof![4 => stream_link(), 2 => uart_link(), 1 => polled_link()]
}

fn settings() -> impl Strategy<Value = String> {
    let header = select(&["dense", "dense", "type1", "type2"][..]);
    let burst = select(&[1, 2, 3, 8, 21, 64][..]);
    let flush = select(&[20, 1, 3, 200][..]);
    let family = select(&["", "family = 'ecp5'\n"][..]);
    (header, select(&["le", "be"][..]), burst, flush, family).prop_map(|(header, order, burst, flush, family)| {
        format!(
            "name = \"random_trace\"\nclock = {CLOCK_HZ}\nheader = \"{header}\"\nbyte_order = \"{order}\"\n\
             burst = {burst}\nflush = \"{flush} us\"\n{family}"
        )
    })
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let event = |fields: BoxedStrategy<Vec<String>>, context: BoxedStrategy<Vec<String>>| {
        let on = select(&["valid", "valid", "handshake", "change"][..]);
        let id = weighted(0.08, select(&[40, 200, 65_533, 1 << 30][..]));
        (on, fields, context, 0..6usize, id).prop_map(|(on, fields, context, domain, id)| Event {
            on,
            fields,
            context,
            domain,
            id,
        })
    };
    let plain = event(vec(scalar(), 0..4).boxed(), Just(Vec::new()).boxed());
    // An event's own context holds no dynamic array.
    let fixed = field().prop_map(|field| field.replace("..", ""));
    let rich = event(vec(field(), 0..=FIELD_NAMES.len()).boxed(), rarely(vec(fixed, 1..3)).boxed());
    let small = event(vec(integer(1..=9), 0..2).boxed(), Just(Vec::new()).boxed());
    prop_oneof![3 => vec(plain, 1..6), 4 => vec(rich, 1..5), 1 => vec(small, 30..40)]
}

impl Event {
    fn text(&self, index: usize, domains: usize) -> String {
        let mut text = format!("[events.e{index}]\n");
        if self.on != "valid" && !(self.on == "change" && self.fields.is_empty()) {
            _ = writeln!(text, "on = \"{}\"", self.on);
        }
        // Counting down from the last domain, so that a schema of one event still crosses clocks.
        if let domain @ 1.. = domains - 1 - (self.domain + index) % domains {
            _ = writeln!(text, "clock = \"d{domain}\"");
        }
        if let Some(id) = self.id {
            _ = writeln!(text, "id = {}", id as usize + index);
        }
        for (key, prefix, fields) in [("context", "own_", &self.context), ("fields", "", &self.fields)] {
            if !fields.is_empty() {
                _ = writeln!(text, "{key} = {{ {} }}", named(prefix, fields).join(", "));
            }
        }
        text
    }
}

fn rarely(fields: impl Strategy<Value = Vec<String>>) -> impl Strategy<Value = Vec<String>> {
    weighted(0.2, fields).prop_map(Option::unwrap_or_default)
}

fn named(prefix: &str, fields: &[String]) -> Vec<String> {
    FIELD_NAMES.iter().zip(fields).map(|(name, field)| format!("{prefix}{name} = {field}")).collect()
}

fn integer(bits: RangeInclusive<u32>) -> impl Strategy<Value = String> {
    (select(&['u', 'i'][..]), bits).prop_map(|(sign, bits)| format!("\"{sign}{bits}\""))
}

fn scalar() -> impl Strategy<Value = String> {
    prop_oneof![
        3 => integer(1..=9),
        3 => integer(1..=64),
        2 => select(&["bool", "f32", "f64", "u64", "i64"][..]).prop_map(|name| format!("\"{name}\"")),
        // Babeltrace 2.0 and 2.1 print every hexadecimal number of 61 to 63 bits as 0.
        1 => (integer(1..=60), select(&[2, 8, 16][..])).prop_map(|(ty, base)| format!("{{ type = {ty}, base = {base} }}")),
        1 => (select(&[('u', "state"), ('i', "level")][..]), 2..=64)
            .prop_map(|((sign, name), bits)| format!("{{ type = \"{sign}{bits}\", enum = \"{name}\" }}")),
    ]
}

fn field() -> impl Strategy<Value = String> {
    let element = select(&["u1", "i3", "u8", "u13", "bool", "f32", "i70", "string"][..]);
    let array =
        (element, select(&["", ".."][..]), 1..6, weighted(0.2, 1..3)).prop_map(|(element, dots, length, inner)| {
            let inner = inner.map(|length| format!("[{length}]")).unwrap_or_default();
            let bytes = if element == "string" { "[3]" } else { "" };
            format!("\"{element}[{dots}{length}]{inner}{bytes}\"")
        });
    let leaf = prop_oneof![
        16 => scalar(),
        2 => integer(65..=200),
        1 => (1..12).prop_map(|bytes| format!("\"string[{bytes}]\"")),
        5 => array,
    ];
    let leaf = prop_oneof![100 => leaf, 1 => integer(1000..=1024)].boxed();
    let structure = |member| {
        vec(member, 1..3).prop_map(|members| format!("{{ fields = {{ {} }} }}", named("", &members).join(", ")))
    };
    prop_oneof![12 => leaf.clone(), 1 => structure(leaf.clone()), 1 => structure(prop_oneof![leaf.clone(), structure(leaf)].boxed())]
}

fn least_buffer(text: &str) -> u32 {
    let mut schema = crate::layout(text).schema;
    schema.buffer_bytes = Some(1);
    match Layout::new(schema) {
        Err(LayoutError::BufferTooSmall(too_small)) => too_small.needed_bytes,
        other => panic!("no packet fits in a byte, but {text} gave {other:?}"),
    }
}
