//! The bytes of the event headers of CTF 1.8 section 6.1, worked out from its text.

use tracefab_tests::rig::Rig;

/// Event 2 at cycle 3, then event 70,000, which needs the extended form, at cycle 9.
fn sent(header: &str, order: &str) -> Vec<u8> {
    let layout = tracefab_tests::layout(&format!(
        "name = \"standard\"\nclock = \"100 MHz\"\nheader = \"{header}\"\nbyte_order = \"{order}\"\nflush = \"10 us\"\n\
         events.near.id = 2\nevents.far.id = 70000"
    ));
    let mut rig = Rig::new(&layout, 1);
    rig.play(0, 1, vec![(3, 0), (9, 1)]);
    rig.drain();
    let content = layout.packet.events_offset_bits() as usize / 8..rig.sent.packets[0].content_bits as usize / 8;
    rig.sent.streams[0][content].to_vec()
}

const EXTENDED_LE: [u8; 12] = [0x70, 0x11, 1, 0, 9, 0, 0, 0, 0, 0, 0, 0];
const EXTENDED_BE: [u8; 12] = [0, 1, 0x11, 0x70, 0, 0, 0, 0, 0, 0, 0, 9];

#[test]
fn type_1() {
    assert_eq!(sent("type1", "le"), [&[0x62, 0, 0, 0, 0x1F][..], &EXTENDED_LE].concat());
    assert_eq!(sent("type1", "be"), [&[0x10, 0, 0, 3, 0xF8][..], &EXTENDED_BE].concat());
}

#[test]
fn type_2() {
    assert_eq!(sent("type2", "le"), [&[2, 0, 3, 0, 0, 0, 0xFF, 0xFF][..], &EXTENDED_LE].concat());
    assert_eq!(sent("type2", "be"), [&[0, 2, 0, 0, 0, 3, 0xFF, 0xFF][..], &EXTENDED_BE].concat());
}
