//! The worked example of CTF's bit fields: 0xE, 0xA1B2C3D4 and 0xF in 4, 32 and 4 bits.

use tracefab_schema::Layout;
use tracefab_sim::reference::encode_trace;
use tracefab_sim::stimulus::Script;
use tracefab_sim::{Probes, replay};
use tracefab_tests::rig::Rig;

const BYTES: [(&str, [u8; 5]); 2] = [("be", [0xEA, 0x1B, 0x2C, 0x3D, 0x4F]), ("le", [0x4E, 0x3D, 0x2C, 0x1B, 0xFA])];
const TYPE_1_HEADER_BYTES: usize = 4;

fn example(order: &str) -> (Layout, Script) {
    let layout = tracefab_tests::layout(&format!(
        "name = \"example\"\nclock = \"100 MHz\"\nheader = \"type1\"\nbyte_order = \"{order}\"\nflush = \"1 us\"\n\
         [events.x]\nfields = {{ a = \"u4\", b = \"u32\", c = \"u4\" }}"
    ));
    let line = br#"{"cycle": 3, "event": "x", "fields": {"a": 14, "b": "0xA1B2C3D4", "c": 15}}"#;
    let script = Script::parse(&layout, &line[..]).expect("a good line").remove(0);
    (layout, script)
}

fn payload<'a>(layout: &Layout, packet: &'a [u8]) -> &'a [u8] {
    &packet[layout.packet.events_offset_bits() as usize / 8 + TYPE_1_HEADER_BYTES..][..5]
}

#[test]
fn from_the_reference_encoder() {
    for (order, bytes) in BYTES {
        let (layout, mut script) = example(order);
        let packets = encode_trace(&layout, &replay(&layout, 0, &mut script), &Probes::new(&layout, 0));
        assert_eq!(payload(&layout, &packets[0]), bytes, "{order}");
    }
}

#[test]
fn from_the_hardware() {
    for (order, bytes) in BYTES {
        let (layout, script) = example(order);
        let mut rig = Rig::new(&layout, 1);
        rig.bench.play(0, Box::new(script));
        rig.drain();
        assert_eq!(payload(&layout, &rig.sent.streams[0]), bytes, "{order}");
    }
}
