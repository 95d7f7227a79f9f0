//! Random layouts with strings and sequences come back with their values, whichever way the decoder takes.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tracefab_decoder::{Metadata, Trace};

use crate::support::*;

/// In bytes.
#[derive(Clone, Copy, Debug)]
struct Number {
    size: usize,
    align: usize,
    signed: bool,
}

#[derive(Clone, Copy, Debug)]
enum Field {
    Number(Number),
    String,
    Text(usize),
    Array(Number, usize),
    /// Its length, perhaps a field between, and its element; `None` is a character.
    Sequence(Number, Option<Number>, Option<Number>),
}

#[derive(Clone, Debug)]
struct Layout {
    big: bool,
    header_align: usize,
    context: Vec<Field>,
    classes: Vec<Vec<Field>>,
}

fn layout() -> impl Strategy<Value = Layout> {
    select(vec![&[1][..], &[1, 1, 2, 4, 8]]).prop_flat_map(|aligns| {
        let number = || {
            (select(&[1, 1, 2, 2, 3, 4, 4, 8][..]), select(aligns), any::<bool>())
                .prop_map(|(size, align, signed)| Number { size, align, signed })
        };
        let maybe = || prop::option::of(number());
        let field = || {
            prop_oneof![
                4 => number().prop_map(Field::Number),
                2 => Just(Field::String),
                1 => (0..80usize).prop_map(Field::Text),
                1 => (number(), 0..40usize).prop_map(|(element, length)| Field::Array(element, length)),
                2 => (number(), maybe(), maybe()).prop_map(|(length, between, element)| {
                    Field::Sequence(Number { signed: false, ..length }, between, element)
                }),
            ]
        };
        (any::<bool>(), select(aligns), vec(field(), 0..2), vec(vec(field(), 0..5), 1..6))
            .prop_map(|(big, header_align, context, classes)| Layout { big, header_align, context, classes })
    })
}

impl Number {
    fn declare(self, name: &str) -> String {
        let Self { size, align, signed } = self;
        format!("integer {{ size = {}; align = {}; signed = {signed}; }} {name};", 8 * size, 8 * align)
    }
}

impl Field {
    fn declare(self, name: &str) -> String {
        let text = |name: &str| format!("integer {{ size = 8; encoding = UTF8; }} {name};");
        match self {
            Self::Number(number) => number.declare(name),
            Self::String => format!("string {name};"),
            Self::Text(length) => text(&format!("{name}[{length}]")),
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Sequence(length, between, element) => {
                let (own, between) = (format!("{name}[n{name}]"), between.map(|it| it.declare(&format!("b{name}"))));
                let own = element.map_or_else(|| text(&own), |element| element.declare(&own));
                length.declare(&format!("n{name}")) + &between.unwrap_or_default() + &own
            }
        }
    }

    fn align(&self) -> usize {
        match *self {
            Self::Number(number) | Self::Array(number, _) => number.align,
            Self::String | Self::Text(_) => 1,
            Self::Sequence(length, a, b) => a.into_iter().chain(b).fold(length.align, |all, it| all.max(it.align)),
        }
    }
}

/// Writes a packet, and says what each field should read as.
struct Writer {
    big: bool,
    bytes: Vec<u8>,
    random: u64,
}

impl Writer {
    fn next(&mut self) -> u64 {
        self.random = self.random.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_add(1);
        self.random
    }

    /// Mostly short.
    fn length(&mut self) -> usize {
        (self.next() % [4, 10, 10, 40, 250][self.next() as usize % 5]) as usize
    }

    fn pad(&mut self, align: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(align), 0xaa);
    }

    fn number(&mut self, Number { size, align, signed }: Number, value: Option<usize>) -> String {
        let (value, spare) = (value.map_or_else(|| self.next(), |value| value as u64), 64 - 8 * size);
        self.pad(align);
        self.bytes.extend(&if self.big { (value << spare).to_be_bytes() } else { value.to_le_bytes() }[..size]);
        if signed { ((value << spare) as i64 >> spare).to_string() } else { (value << spare >> spare).to_string() }
    }

    fn numbers(&mut self, element: Number, length: usize) -> String {
        self.pad(element.align);
        format!("[{}]", Vec::from_iter((0..length).map(|_| self.number(element, None))).join(" "))
    }

    fn text(&mut self, length: usize, room: usize) -> String {
        let text: String = (0..length.min(room)).map(|_| char::from(b'a' + (self.next() % 26) as u8)).collect();
        self.bytes.extend(text.bytes().chain([0]).chain(std::iter::repeat(b'!')).take(room));
        format!("'{text}'")
    }

    fn structure(&mut self, fields: &[Field], prefix: &str) -> Vec<String> {
        self.pad(fields.iter().map(Field::align).max().unwrap_or(1));
        let field = |(index, field): (usize, &Field)| {
            let (name, length, used) = (format!("{prefix}{index}"), self.length(), self.length());
            match *field {
                Field::Number(number) => format!("{name}={}", self.number(number, None)),
                Field::String => format!("{name}={}", self.text(length, length + 1)),
                Field::Text(room) => format!("{name}={}", self.text(used, room)),
                Field::Array(element, length) => format!("{name}={}", self.numbers(element, length)),
                Field::Sequence(count, between, element) => {
                    let count = self.number(count, Some(length));
                    let between = between.map_or(String::new(), |it| format!("b{name}={} ", self.number(it, None)));
                    let own = match element {
                        Some(element) => self.numbers(element, length),
                        None => self.text(used, length),
                    };
                    format!("n{name}={count} {between}{name}={own}")
                }
            }
        };
        fields.iter().enumerate().map(field).collect()
    }
}

impl Layout {
    /// `more` goes into the event header.
    fn metadata(&self, more: &str) -> Metadata {
        let declare = |fields: &[Field], prefix: &str| -> String {
            fields.iter().enumerate().map(|(index, field)| field.declare(&format!("{prefix}{index}"))).collect()
        };
        let mut text = format!(
            "trace {{ major = 1; minor = 8; byte_order = {}; }};
            stream {{ event.context := struct {{ {} }};
              event.header := struct {{ integer {{ size = 8; }} id; integer {{ size = 16; }} timestamp; {more} }} align({}); }};",
            if self.big { "be" } else { "le" },
            declare(&self.context, "c"),
            8 * self.header_align
        );
        for (id, fields) in self.classes.iter().enumerate() {
            text += &format!("event {{ name = e; id = {id}; fields := struct {{ {} }}; }};", declare(fields, "f"));
        }
        Metadata::parse(text).unwrap()
    }

    /// A file of events, and each with its time.
    fn stream(&self, count: usize, random: u64) -> (Vec<u8>, Vec<(u64, String)>) {
        let (mut out, mut now) = (Writer { big: self.big, bytes: Vec::new(), random }, 0);
        let event = |_| {
            let class = out.next() as usize % self.classes.len();
            now += out.next() % 3 * (out.next() % 1000);
            out.number(Number { size: 1, align: self.header_align, signed: false }, Some(class));
            out.number(Number { size: 2, align: 1, signed: false }, Some(now as usize));
            (now, [out.structure(&self.context, "c"), out.structure(&self.classes[class], "f")].concat().join(" "))
        };
        let events = (0..count).map(event).collect();
        (out.bytes, events)
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn values_survive_and_streams_merge(layout in layout(), streams in vec((1..200usize, any::<u64>()), 1..4)) {
        let (files, events): (Vec<_>, Vec<_>) = streams.iter().map(|&(count, seed)| layout.stream(count, seed)).unzip();
        let mut expected = events.concat();
        expected.sort_by_key(|(time, _)| *time);
        let contents = Contents::of(&Trace::from_bytes(layout.metadata(""), files).unwrap());
        prop_assert_eq!(contents.kinds(), []);
        prop_assert_eq!(Vec::from_iter(contents.times.into_iter().zip(contents.events)), expected);
    }

    #[test]
    fn damage_reads_as_it_does_field_by_field(layout in layout(), seed: u64, damage in vec(any::<(usize, u8)>(), 1..4)) {
        let (mut bytes, _) = layout.stream(60, seed);
        let length = bytes.len();
        damage.into_iter().for_each(|(at, byte)| bytes[at % length] = byte);
        // A header with text has no table, and so its events have no outlines.
        let [quick, careful] = ["", "integer { size = 8; encoding = UTF8; } nothing[0];"].map(|more| {
            let contents = Contents::of(&Trace::from_bytes(layout.metadata(more), [bytes.clone()]).unwrap());
            (contents.kinds(), contents.times, contents.events)
        });
        prop_assert_eq!(quick, careful);
    }
}
