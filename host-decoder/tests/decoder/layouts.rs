//! Random bit-packed layouts, written one bit at a time, come back with their values and times.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

#[derive(Clone, Debug)]
struct Field {
    size: u32,
    align: usize,
    signed: bool,
}

#[derive(Clone, Debug)]
struct Layout {
    big: bool,
    header_align: usize,
    /// The first `id` selects a form. Forms 0 and 1 have a second `id`, before and after the timestamp.
    tag_size: u32,
    id_size: u32,
    /// For forms 0 and 1 and all others; 0 for no timestamp.
    time_sizes: [u32; 3],
    classes: Vec<Vec<Field>>,
}

fn layout() -> impl Strategy<Value = Layout> {
    let align = || prop::sample::select(&[1, 1, 1, 8, 32][..]);
    let field = (1..=64u32, align(), any::<bool>()).prop_map(|(size, align, signed)| Field { size, align, signed });
    let times = [0..=64u32, 0..=64, 0..=9];
    (any::<bool>(), align(), 3..=17u32, 3..=64u32, times, vec(vec(field, 0..6), 3..8)).prop_map(
        |(big, header_align, tag_size, id_size, time_sizes, classes)| Layout {
            big,
            header_align,
            tag_size,
            id_size,
            time_sizes,
            classes,
        },
    )
}

impl Layout {
    fn metadata(&self) -> String {
        let integer = |size| format!("integer {{ size = {size}; align = 1; }}");
        let [first, second, short] =
            self.time_sizes.map(|size| if size == 0 { String::new() } else { integer(size) + " timestamp;" });
        let (tag, id, order) = (integer(self.tag_size), integer(self.id_size), if self.big { "be" } else { "le" });
        let mut text = format!(
            "trace {{ major = 1; minor = 8; byte_order = {order}; }};
            stream {{ packet.context := struct {{ {} content_size; {0} packet_size; }};
              event.header := struct {{ enum : {tag} {{ a, b, c = 2 ... 7 }} id; variant <id> {{
                struct {{ {id} id; {first} }} a; struct {{ {second} {id} id; }} b; struct {{ {short} }} c; }} v;
              }} align({}); }};",
            integer(32),
            self.header_align
        );
        for (id, fields) in self.classes.iter().enumerate() {
            let declare = |(index, Field { size, align, signed }): (usize, &Field)| {
                format!("integer {{ size = {size}; align = {align}; signed = {signed}; }} f{index};")
            };
            let fields: String = fields.iter().enumerate().map(declare).collect();
            text += &format!("event {{ name = e; id = {id}; fields := struct {{ {fields} }}; }};");
        }
        text
    }

    fn put(&self, bits: &mut Vec<bool>, value: u64, size: u32) {
        bits.extend((0..size).map(|bit| value >> if self.big { size - 1 - bit } else { bit } & 1 == 1));
    }

    /// The packet for events made of these random numbers, and what it should decode to.
    fn encode(&self, events: &[(usize, u64, u64)]) -> (Vec<u8>, Contents) {
        let pad = |bits: &mut Vec<bool>, align| bits.resize(bits.len().next_multiple_of(align), true);
        let (mut bits, mut expected, mut now) = (vec![false; 64], Contents::default(), 0u64);
        for &(class, form, mut random) in events {
            let class = class % self.classes.len();
            let form = if class < 2 { form % 2 } else { form };
            let (id, time_size) = ((class as u64, self.id_size), self.time_sizes[form as usize]);
            now += random % (1 << time_size.min(40));
            let header = match form {
                0 => vec![(0, self.tag_size), id, (now, time_size)],
                1 => vec![(1, self.tag_size), (now, time_size), id],
                _ => vec![(class as u64, self.tag_size), (now, time_size)],
            };
            pad(&mut bits, self.header_align);
            header.into_iter().for_each(|(value, size)| self.put(&mut bits, value, size));
            let fields = &self.classes[class];
            pad(&mut bits, fields.iter().map(|field| field.align).max().unwrap_or(1));
            let mut values = Vec::new();
            for (index, field) in fields.iter().enumerate() {
                random = random.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
                pad(&mut bits, field.align);
                self.put(&mut bits, random, field.size);
                let (top, spare) = (random << (64 - field.size), 64 - field.size);
                let value = if field.signed { i128::from(top as i64 >> spare) } else { i128::from(top >> spare) };
                values.push(format!("f{index}={value}"));
            }
            expected.times.push(now);
            expected.events.push(values.join(" "));
        }
        let mut sizes = Vec::new();
        [bits.len(), bits.len().next_multiple_of(8)].into_iter().for_each(|size| self.put(&mut sizes, size as u64, 32));
        bits[..64].copy_from_slice(&sizes);
        pad(&mut bits, 8);
        let byte = |bits: &[bool]| (0..8).map(|bit| u8::from(bits[bit]) << if self.big { 7 - bit } else { bit }).sum();
        (bits.chunks(8).map(byte).collect(), expected)
    }
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn values_and_times_survive(layout in layout(), events in vec((0..8usize, 0..3u64, any::<u64>()), 1..120)) {
        let (data, expected) = layout.encode(&events);
        let contents = read(layout.metadata(), &data);
        prop_assert_eq!((contents.events, contents.times, contents.notices), (expected.events, expected.times, vec![]));
    }
}
