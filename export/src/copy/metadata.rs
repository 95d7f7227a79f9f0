//! The metadata of a copied segment, and the encoders that go with it.

use std::io;

use tracefab_decoder::Metadata;
use tracefab_decoder::metadata::{Clock, EnvValue, EventClass, FieldType, Kind, Member, Scope, StreamClass};
use tracefab_metadata_gen::tsdl_text::{block, is_keyword, quoted};

use super::fields::{Declarer, Encoder, identifier, integer};

/// What follows the magic number in every packet, each of 64 bits.
const IDS: [&str; 2] = ["stream_id", "stream_instance_id"];
/// The start of every packet context, in this order, each of 64 bits. A stream with no clock lacks the timestamps.
const COUNTERS: [&str; 4] = ["packet_size", "content_size", "packet_seq_num", "events_discarded"];
const TIMES: [&str; 2] = ["timestamp_begin", "timestamp_end"];
/// Fields of the source's packet context that speak of its own bytes.
const OF_THE_SOURCE: [&str; 5] =
    ["checksum", "checksum_scheme", "compression_scheme", "encryption_scheme", "stream_packet_count"];

pub struct Layout {
    /// All but the `env`.
    declarations: String,
    streams: Vec<StreamLayout>,
}

/// How the streams of one class are written.
pub struct StreamLayout {
    pub id: u64,
    /// For the words of the source's packet context.
    pub packet_context: Vec<Encoder>,
    /// The size of an event's ID, in whole bytes.
    pub id_bits: u32,
    pub common_context: Option<Encoder>,
    /// By ID: the event's own context, then its payload.
    pub events: Vec<(u64, Vec<Encoder>)>,
}

impl Layout {
    pub fn new(source: &Metadata) -> io::Result<Self> {
        let checked = |keeps_references| {
            let layout = Self::declare(source, keeps_references);
            Metadata::parse(layout.metadata(&[])).map(|_| layout)
        };
        // A length or a tag may be found in a header, and the copy has headers of its own.
        checked(true).or_else(|_| checked(false)).map_err(io::Error::other)
    }

    fn declare(source: &Metadata, keeps_references: bool) -> Self {
        let header = block(
            "packet.header := struct",
            [format!("{} magic;", integer(32, false, 16))]
                .into_iter()
                .chain(IDS.map(|name| format!("{} {name};", integer(64, false, 10)))),
        );
        let trace = ["major = 1;".to_owned(), "minor = 8;".to_owned(), "byte_order = le;".to_owned(), header + ";"];
        let mut sections = vec![block("trace", trace)];
        sections.extend(source.clocks.iter().enumerate().map(|(index, own)| clock(own, &clock_name(source, index))));
        let declarer = |scope| Declarer { dialect: source.dialect, scope, keeps_references };
        let streams = source.streams.iter().map(|class| stream(class, source, &declarer, &mut sections)).collect();
        Self { declarations: sections.iter().map(|section| format!("\n{section};\n")).collect(), streams }
    }

    pub fn stream(&self, id: u64) -> &StreamLayout {
        self.streams.iter().find(|stream| stream.id == id).expect("every stream class is declared")
    }

    /// The text of the `metadata` file.
    pub fn metadata(&self, env: &[(String, EnvValue)]) -> String {
        let entries = env.iter().map(|(name, value)| match value {
            EnvValue::Integer(number) => format!("{} = {number};", word(name)),
            EnvValue::String(text) => format!("{} = {};", word(name), quoted(text)),
        });
        format!("/* CTF 1.8 */\n\n{};\n{}", block("env", entries), self.declarations)
    }
}

/// `name` as a word that is no keyword, outside a structure.
fn word(name: &str) -> String {
    let is_usable = name.starts_with(|c: char| !c.is_ascii_digit()) && !is_keyword(name);
    format!("{}{}", if is_usable { "" } else { "_" }, identifier(name))
}

fn clock_name(source: &Metadata, index: usize) -> String {
    let name = word(&source.clocks[index].name);
    let is_taken = source.clocks[..index].iter().any(|earlier| word(&earlier.name) == name);
    if is_taken { format!("{name}_{index}") } else { name }
}

/// Readers merge segments only if their clocks are absolute.
fn clock(clock: &Clock, name: &str) -> String {
    let Clock { frequency, offset_seconds, offset_cycles, .. } = clock;
    let lines = [
        format!("name = {name};"),
        format!("freq = {frequency};"),
        format!("offset_s = {offset_seconds};"),
        format!("offset = {offset_cycles};"),
    ];
    let description = clock.description.iter().map(|text| format!("description = {};", quoted(text)));
    block("clock", lines.into_iter().chain(description).chain(["absolute = true;".to_owned()]))
}

/// Adds the declarations of a stream class and its events to `sections`.
fn stream(
    class: &StreamClass,
    source: &Metadata,
    declarer: &dyn Fn(Scope) -> Declarer,
    sections: &mut Vec<String>,
) -> StreamLayout {
    let time =
        class.clock.map(|clock| format!("integer {{ size = 64; map = clock.{}.value; }}", clock_name(source, clock)));
    let mut context: Vec<_> = COUNTERS.iter().map(|name| format!("{} {name};", integer(64, false, 10))).collect();
    context.extend(time.iter().flat_map(|time| TIMES.map(|name| format!("{time} {name};"))));
    let is_the_users = |member: &Member| {
        !member.has_role() && !COUNTERS.iter().chain(&TIMES).chain(&OF_THE_SOURCE).any(|name| *name == &*member.name)
    };
    let members = class.packet_context.as_ref().map_or(&[][..], FieldType::members);
    // A packet with no events has a blank context, in which no tag could be trusted.
    let own = declarer(Scope::PacketContext);
    let has_variant = members.iter().any(|member| has_variant(&member.ty));
    let (lines, packet_context) =
        Declarer { keeps_references: own.keeps_references && !has_variant, ..own }.members(members, &[], is_the_users);
    context.extend(lines);

    let id_bits =
        class.events.last().and_then(|event| event.id.checked_ilog2()).map_or(8, |top| (top + 1).next_multiple_of(8));
    let header = [format!("{} id;", integer(id_bits, false, 10))]
        .into_iter()
        .chain(time.map(|time| format!("{time} timestamp;")));
    let mut lines = vec![
        format!("id = {};", class.id),
        block("packet.context := struct", context) + ";",
        block("event.header := struct", header) + ";",
    ];
    let common_context = scope("event.context", &class.common_context, declarer(Scope::CommonContext), &mut lines);
    sections.push(block("stream", lines));
    let events = class.events.iter().map(|own| (own.id, event(own, class.id, declarer, sections))).collect();
    StreamLayout { id: class.id, packet_context, id_bits, common_context, events }
}

fn has_variant(ty: &FieldType) -> bool {
    matches!(ty.kind, Kind::Variant { .. }) || ty.children().any(has_variant)
}

fn event(
    class: &EventClass,
    stream: u64,
    declarer: &dyn Fn(Scope) -> Declarer,
    sections: &mut Vec<String>,
) -> Vec<Encoder> {
    let name = quoted(class.name.as_deref().unwrap_or("<unknown>"));
    let mut lines = vec![format!("name = {name};"), format!("id = {};", class.id), format!("stream_id = {stream};")];
    lines.extend(class.log_level.filter(|level| *level >= 0).map(|level| format!("loglevel = {level};")));
    lines.extend(class.emf_uri.as_ref().map(|uri| format!("model.emf.uri = {};", quoted(uri))));
    let context = scope("context", &class.specific_context, declarer(Scope::SpecificContext), &mut lines);
    let payload = scope("fields", &class.payload, declarer(Scope::Payload), &mut lines);
    sections.push(block("event", lines));
    context.into_iter().chain(payload).collect()
}

fn scope(name: &str, ty: &Option<FieldType>, declarer: Declarer, lines: &mut Vec<String>) -> Option<Encoder> {
    let declared = declarer.field(ty.as_ref()?, &[]);
    lines.push(format!("{name} := {};", declared.before));
    Some(declared.encoder)
}
