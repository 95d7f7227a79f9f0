//! Writes a trace like a software tracer's for `bench/decode`: streams in packets of 500 events, with an event
//! context, short strings and sequences.
//!
//! Usage: `byte_packed_trace FOLDER EVENTS plain|barectf|kernel|wide SEED`. The seed also chooses the events' fields.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};

use fastrand::Rng;
use tracefab_bench::Bits;

const PACKET_EVENTS: u64 = 500;
const PACKET_HEADER_BITS: usize = 40 * 8;
const WORDS: [&str; 12] = [
    "",
    "ok",
    "rx",
    "idle",
    "main",
    "retry",
    "sshd",
    "timeout",
    "worker-3",
    "kworker/0:1",
    "/etc/passwd",
    "dma channel done",
];

/// What tracers differ in.
struct Style {
    is_big_endian: bool,
    /// Whether numbers are aligned to their size, and not to a byte.
    is_aligned: bool,
    /// The sizes of the header's ID and timestamp.
    header: (usize, usize),
    /// Whether the header is LTTng's: a variant, whose extended form is never needed here.
    has_variant: bool,
    context: Vec<Field>,
    classes: usize,
    streams: u64,
}

#[derive(Clone, Copy)]
enum Field {
    /// Its size, and more attributes.
    Integer(usize, &'static str),
    Enumeration,
    Double,
    String,
    /// Text in an array of 16 characters.
    Name,
    /// The sizes of its length and of an element, and its greatest length.
    Sequence(usize, usize, u64),
}

impl Field {
    fn random(random: &mut Rng) -> Self {
        let size = 8 << random.usize(..4);
        match random.u8(..20) {
            0..=5 => Self::Integer(size, ""),
            6..=7 => Self::Integer(size.max(32), "base = 16;"),
            8..=9 => Self::Integer(size, "signed = true;"),
            10 => Self::Enumeration,
            11 => Self::Double,
            12..=15 => Self::String,
            16 => Self::Name,
            _ => Self::Sequence(8 << random.usize(..3), size.min(32), random.u64(4..=8)),
        }
    }
}

impl Style {
    fn named(name: &str) -> Option<Self> {
        let plain = Self {
            is_big_endian: false,
            is_aligned: false,
            header: (8, 32),
            has_variant: false,
            context: vec![Field::Integer(8, ""), Field::Integer(16, "")],
            classes: 5,
            streams: 2,
        };
        let task = vec![Field::Integer(32, "signed = true;"), Field::Name];
        match name {
            "plain" => Some(plain),
            "barectf" => Some(Self { is_big_endian: true, is_aligned: true, header: (16, 64), classes: 8, ..plain }),
            "kernel" => Some(Self { header: (5, 27), has_variant: true, context: task, classes: 30, ..plain }),
            "wide" => Some(Self { header: (16, 64), classes: 1000, streams: 100, ..plain }),
            _ => None,
        }
    }

    fn alignment(&self, size: usize) -> usize {
        if !size.is_multiple_of(8) {
            1
        } else if self.is_aligned {
            size
        } else {
            8
        }
    }

    fn integer(&self, size: usize, more: &str) -> String {
        format!("integer {{ size = {size}; align = {}; {more} }}", self.alignment(size))
    }

    fn declare(&self, fields: &[Field], prefix: &str) -> String {
        let declare = |(index, field): (usize, &Field)| {
            let name = format!("{prefix}_{index}");
            match *field {
                Field::Integer(size, more) => format!("{} {name};", self.integer(size, more)),
                Field::Enumeration => format!("enum : {} {{ idle, read, write, error }} {name};", self.integer(8, "")),
                Field::Double => {
                    format!("floating_point {{ exp_dig = 11; mant_dig = 53; align = {}; }} {name};", self.alignment(64))
                }
                Field::String => format!("string {name};"),
                Field::Name => format!("{} {name}[16];", self.integer(8, "encoding = UTF8;")),
                Field::Sequence(length, element, _) => {
                    let [length, element] = [length, element].map(|size| self.integer(size, ""));
                    format!("{length} {name}_length; {element} {name}[{name}_length];")
                }
            }
        };
        format!("struct {{ {} }}", Vec::from_iter(fields.iter().enumerate().map(declare)).join(" "))
    }

    fn metadata(&self, classes: &[Vec<Field>]) -> String {
        let time = |size| self.integer(size, "map = clock.main.value;");
        let (id, short, long, word) =
            (self.integer(self.header.0, ""), time(self.header.1), time(64), self.integer(32, ""));
        let header = match self.has_variant {
            false => format!("{id} id; {short} timestamp;"),
            true => format!(
                "enum : {id} {{ compact = 0 ... 30, extended = 31 }} id;
    variant <id> {{ struct {{ {short} timestamp; }} compact; struct {{ {word} id; {long} timestamp; }} extended; }} v;"
            ),
        };
        let (order, context) = (if self.is_big_endian { "be" } else { "le" }, self.declare(&self.context, "context"));
        let mut text = format!(
            "/* CTF 1.8 */
trace {{ major = 1; minor = 8; byte_order = {order};
  packet.header := struct {{ {word} magic; {word} stream_instance_id; }}; }};
clock {{ name = main; freq = 1000000000; }};
stream {{
  packet.context := struct {{ {long} timestamp_begin; {long} timestamp_end; {word} content_size; {word} packet_size;
    {word} events_discarded; {word} cpu_id; }};
  event.header := struct {{ {header} }} align(8);
  event.context := {context};
}};
"
        );
        for (id, fields) in classes.iter().enumerate() {
            let fields = self.declare(fields, "field");
            writeln!(text, "event {{ name = event_{id}; id = {id}; fields := {fields}; }};").expect("a string grows");
        }
        text
    }

    fn put(&self, value: u64, size: usize, out: &mut Bits) {
        out.align(self.alignment(size));
        out.put(value, size);
    }

    fn put_structure(&self, fields: &[Field], random: &mut Rng, out: &mut Bits) {
        let widest = |field: &Field| match *field {
            Field::Integer(size, _) => size,
            Field::Double => 64,
            Field::Sequence(length, element, _) => length.max(element),
            Field::Enumeration | Field::String | Field::Name => 8,
        };
        out.align(self.alignment(fields.iter().map(widest).max().unwrap_or(8)));
        for field in fields {
            let word = WORDS[random.usize(..WORDS.len())].bytes().chain(std::iter::repeat(0));
            match *field {
                Field::Integer(size, _) => self.put(random.u64(..), size, out),
                Field::Enumeration => out.put(random.u64(..4), 8),
                Field::Double => self.put((random.f64() * 1000.0).to_bits(), 64, out),
                Field::String => word.take_while(|&it| it != 0).chain([0]).for_each(|it| out.put(it.into(), 8)),
                Field::Name => word.take(16).for_each(|byte| out.put(byte.into(), 8)),
                Field::Sequence(size, element, longest) => {
                    let length = random.u64(..=longest);
                    self.put(length, size, out);
                    out.align(self.alignment(element));
                    (0..length).for_each(|_| out.put(random.u64(..), element));
                }
            }
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const USAGE: &str = "usage: byte_packed_trace FOLDER EVENTS plain|barectf|kernel|wide SEED";
    let [_, folder, events, style, seed] = &std::env::args().collect::<Vec<_>>()[..] else { Err(USAGE)? };
    let (style, random) = (Style::named(style).ok_or(USAGE)?, &mut Rng::with_seed(seed.parse()?));
    let mut class = |_| (0..random.usize(1..=5)).map(|_| Field::random(random)).collect();
    let classes: Vec<Vec<Field>> = (0..style.classes).map(&mut class).collect();
    fs::create_dir_all(folder)?;
    fs::write(format!("{folder}/metadata"), style.metadata(&classes))?;

    for stream in 0..style.streams {
        let (mut file, mut now) = (BufWriter::new(File::create(format!("{folder}/stream_{stream}"))?), 0);
        for _ in 0..events.parse::<u64>()? / style.streams / PACKET_EVENTS {
            let (begin, mut body) = (now, Bits::new(style.is_big_endian));
            for _ in 0..PACKET_EVENTS {
                let (id, (id_size, time_size)) = (random.usize(..classes.len()), style.header);
                now += random.u64(1..2000);
                body.align(style.alignment(time_size).max(8));
                style.put(id as u64, id_size, &mut body);
                style.put(now, time_size, &mut body);
                style.put_structure(&style.context, random, &mut body);
                style.put_structure(&classes[id], random, &mut body);
            }
            let (size, mut header) = ((PACKET_HEADER_BITS + body.position()) as u64, Bits::new(style.is_big_endian));
            let fields = [0xc1fc_1fc1, stream, begin, now, size, size, 0, stream];
            fields.into_iter().zip([32, 32, 64, 64, 32, 32, 32, 32]).for_each(|(value, size)| header.put(value, size));
            file.write_all(&[header.into_bytes(), body.into_bytes()].concat())?;
        }
        file.flush()?;
    }
    Ok(())
}
