//! Small traces to test with.

use tracefab_decoder::{Item, Metadata, Notice, NoticeKind, PACKET_MAGIC, Trace, Value};

pub const CORE: &str = include_str!("../data/core.tsdl");
pub const LAYOUT: u32 = 7;
pub const HEADER_BYTES: usize = 26;
pub const EVENT_BYTES: usize = 7;

/// [`CORE`] with the checks that a tracefab core's metadata asks for.
pub fn checked() -> String {
    format!("{CORE} env {{ tracefab_crc = \"crc32\"; tracefab_layout = {LAYOUT}; }};")
}

/// A packet for [`CORE`]. Each event's value is its time.
pub struct Packet {
    pub layout: u32,
    pub sequence: u8,
    pub discarded: u8,
    pub times: Vec<u64>,
}

impl Packet {
    /// The packet with this number in a stream with an event every 10 ns, three to a packet.
    pub fn nth(number: u64) -> Self {
        Self {
            layout: LAYOUT,
            sequence: number as u8,
            discarded: 0,
            times: [0, 10, 20].map(|t| 30 * number + t).into(),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let content = (HEADER_BYTES + self.times.len() * EVENT_BYTES) as u64 * 8;
        let (begin, end) = (self.times[0], self.times[self.times.len() - 1]);
        let mut fields = vec![(PACKET_MAGIC.into(), 4), (self.layout.into(), 4), (begin, 6), (end, 6)];
        fields.extend([(content, 2), (content + 32, 2), (self.sequence.into(), 1), (self.discarded.into(), 1)]);
        fields.extend(self.times.iter().flat_map(|&time| [(1, 1), (time, 2), (time, 4)]));
        let mut bytes = Vec::new();
        fields.into_iter().for_each(|(value, size): (u64, usize)| bytes.extend(&value.to_le_bytes()[..size]));
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }
}

pub fn stream(numbers: impl IntoIterator<Item = u64>) -> Vec<u8> {
    numbers.into_iter().flat_map(|number| Packet::nth(number).bytes()).collect()
}

pub fn times_of(numbers: impl IntoIterator<Item = u64>) -> Vec<u64> {
    numbers.into_iter().flat_map(|number| Packet::nth(number).times).collect()
}

/// TSDL with `body` after the usual beginning.
pub fn tsdl(body: &str) -> String {
    format!("typealias integer {{ size = 8; }} := u8;\ntrace {{ major = 1; minor = 8; byte_order = le; }};\n{body}")
}

pub fn with_fields(fields: &str) -> String {
    tsdl(&format!("event {{ name = e; fields := struct {{ {fields} }}; }};"))
}

pub fn trace(metadata: impl AsRef<[u8]>, data: &[u8]) -> Trace {
    Trace::from_bytes(Metadata::parse(metadata).unwrap(), [data.to_vec()]).unwrap()
}

/// All that a trace holds.
#[derive(Debug, Default)]
pub struct Contents {
    pub times: Vec<u64>,
    pub events: Vec<String>,
    pub notices: Vec<Notice>,
}

impl Contents {
    pub fn of(trace: &Trace) -> Self {
        let (mut contents, mut reader) = (Self::default(), trace.reader());
        while let Some(item) = reader.next_item().unwrap() {
            match item {
                Item::Notice(notice) => contents.notices.push(notice.clone()),
                Item::Event(event) => {
                    contents.times.push(event.cycles());
                    contents.events.push(join(event.fields().map(|(name, value)| format!("{name}={}", show(value)))));
                }
            }
        }
        contents
    }

    pub fn kinds(&self) -> Vec<NoticeKind> {
        self.notices.iter().map(|notice| notice.kind).collect()
    }
}

pub fn read(metadata: impl AsRef<[u8]>, data: &[u8]) -> Contents {
    Contents::of(&trace(metadata, data))
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(" ")
}

fn show(value: Value) -> String {
    match value {
        Value::Float(number) => number.to_string(),
        Value::Blob(bytes) => format!("{bytes:?}"),
        Value::Array(items) | Value::Optional(items) => format!("[{}]", join(items.map(show))),
        Value::Struct(members) | Value::Variant(members) => {
            format!("{{{}}}", join(members.map(|(name, value)| format!("{name}={}", show(value)))))
        }
        _ => value.clone().as_str().map_or_else(|| value.as_i128().unwrap().to_string(), |text| format!("'{text}'")),
    }
}
