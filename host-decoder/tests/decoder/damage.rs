//! Damage costs only the packets it touches, and losses are counted exactly.

use tracefab_decoder::NoticeKind::{self, *};
use tracefab_decoder::{Error, Fault, Metadata, PacketDecoder, Trace};

use crate::support::*;

const PACKET_BYTES: usize = HEADER_BYTES + 3 * EVENT_BYTES + 4;

fn damage(fault: Fault, skipped: usize) -> NoticeKind {
    Damage { fault, skipped: skipped as u64 }
}

#[test]
fn any_flipped_bit_costs_exactly_its_packet() {
    for bit in 0..3 * PACKET_BYTES * 8 {
        let mut data = stream(0..3);
        data[bit / 8] ^= 1 << (bit % 8);
        let (contents, hit) = (read(checked(), &data), bit / 8 / PACKET_BYTES);
        assert_eq!(contents.times, times_of((0..3).filter(|&number| number != hit as u64)), "bit {bit}");
        let notice = &contents.notices[0];
        assert!(notice.is_damage());
        assert_eq!((notice.offset, notice.packet), ((hit * PACKET_BYTES) as u64, Some(hit as u64)));
    }
}

#[test]
fn a_cut_off_packet_keeps_its_whole_events_unless_it_has_a_crc() {
    for kept in 1..PACKET_BYTES {
        let data = &stream(0..2)[..PACKET_BYTES + kept];
        let whole = kept.saturating_sub(HEADER_BYTES) / EVENT_BYTES;
        for (metadata, events) in [(CORE.into(), 3 + whole), (checked(), 3)] {
            let contents = read(metadata, data);
            assert_eq!(contents.times, times_of(0..2)[..events]);
            assert!(matches!(contents.kinds()[..], [Damage { fault: Fault::CutOff, .. }]), "{contents:?}");
        }
    }
}

#[test]
fn an_unknown_event_ends_only_its_packet() {
    let mut data = stream(0..2);
    data[HEADER_BYTES + EVENT_BYTES] = 9;
    let contents = read(CORE, &data);
    assert_eq!(contents.times, [0, 30, 40, 50]);
    assert_eq!(contents.notices[0].to_string(), "stream_0, byte 33, packet 0: unknown event ID 9; skipped 14 bytes");
}

#[test]
fn a_bad_size_without_a_crc_does_not_hide_later_packets() {
    for size in [0, 9, 8 * PACKET_BYTES as u16 + 80, 0xfff8] {
        let mut data = stream(0..4);
        data[PACKET_BYTES + 22..][..2].copy_from_slice(&size.to_le_bytes());
        let contents = read(CORE, &data);
        assert!(contents.times.starts_with(&times_of([0])) && contents.times.ends_with(&times_of(2..4)), "{size}");
        assert!(contents.notices[0].is_damage());
    }
}

#[test]
fn packets_of_one_size_are_found_again_without_a_magic_number() {
    let metadata = tsdl(
        "stream { packet.context := struct { u8 packet_size; }; }; event { name = e; fields := struct { u8 x; }; };",
    );
    let contents = read(metadata, &[16, 1, 3, 2, 16, 3]);
    assert_eq!(contents.events, ["x=1", "x=3"]);
    assert_eq!(contents.kinds(), [damage(Fault::Size { content: 3, total: 3 }, 2)]);
}

#[test]
fn a_start_in_mid_packet_and_trailing_zeros_are_passed() {
    let contents = read(checked(), &[&stream(0..3)[5..], &[0; 100]].concat());
    assert_eq!(contents.times, times_of(1..3));
    assert!(matches!(contents.kinds()[..], [Damage { skipped: 46, .. }, TrailingZeros(100)]));
}

#[test]
fn narrow_counters_that_wrap_give_the_right_counts() {
    let packets = [(254, 0), (255, 250), (258, 4)].map(|(n, discarded)| Packet { discarded, ..Packet::nth(n) }.bytes());
    let contents = read(checked(), &packets.concat());
    assert_eq!(contents.kinds(), [DiscardedEvents(250), MissingPackets(2), DiscardedEvents(10)]);
    let span = |index: usize| [contents.notices[index].begin, contents.notices[index].end].map(|t| t.unwrap().cycles);
    assert_eq!((span(1), span(2)), ([7670, 7740], [7670, 7760]));
}

#[test]
fn discards_in_the_first_packet_are_a_loss_only_at_the_start_of_the_sequence() {
    let kinds = |number| read(checked(), &Packet { discarded: 5, ..Packet::nth(number) }.bytes()).kinds();
    assert_eq!((kinds(0), kinds(9)), (vec![DiscardedEvents(5)], vec![EarlierDiscards(5)]));
}

#[test]
fn a_reset_is_a_step_back_and_not_a_wrap_or_a_loss() {
    let contents = read(checked(), &stream([5, 6, 0, 1]));
    assert_eq!((contents.kinds(), contents.times), (vec![ClockSteppedBack], times_of([5, 6, 0, 1])));
}

#[test]
fn an_event_that_steps_back_is_reported() {
    let metadata =
        tsdl("stream { event.header := struct { integer { size = 64; } timestamp; }; }; event { name = e; };");
    let contents = read(metadata, [5u64, 9, 2, 3].map(u64::to_le_bytes).as_flattened());
    assert_eq!((contents.kinds(), contents.times), (vec![ClockSteppedBack], vec![5, 9, 2, 3]));
    assert_eq!(contents.notices[0].offset, 16);
}

#[test]
fn packets_of_another_schema_are_refused() {
    let other = Packet { layout: 8, ..Packet::nth(1) }.bytes();
    let other_header = [&0xc1fc_1fc1_0000_0008u64.to_be_bytes()[..], &[0x55; 60]].concat();
    let expected = Fault::OtherSchema { expected: 7, found: 8 };
    for data in [other.clone(), other_header] {
        let opened = Trace::from_bytes(Metadata::parse(checked()).unwrap(), [data]);
        assert!(matches!(opened, Err(Error::Refused { source, .. }) if source == expected));
    }
    let mixed = trace(checked(), &[stream(0..1), other].concat());
    let mut reader = mixed.reader();
    assert_eq!(reader.next_batch().unwrap().unwrap().events().len(), 3);
    assert!(matches!(reader.next_batch(), Err(Error::Refused { offset: 51, source, .. }) if source == expected));
}

#[test]
fn compression_and_encryption_are_refused_by_name() {
    let context = "stream { packet.context := struct { u8 compression_scheme; u8 encryption_scheme; }; };";
    for (data, fault) in [([2, 0], Fault::Compressed("gzip")), ([0, 1], Fault::Encrypted("AES"))] {
        let opened = Trace::from_bytes(Metadata::parse(tsdl(context)).unwrap(), [data.to_vec()]);
        assert!(matches!(opened, Err(Error::Refused { source, .. }) if source == fault));
    }
}

#[test]
fn lengths_are_checked_before_anything_is_allocated() {
    let huge = u64::MAX.to_le_bytes();
    let cases = [
        ("u8 x[n];", Fault::CutOff),
        ("integer { size = 8; encoding = UTF8; } x[n];", Fault::CutOff),
        ("string x[n];", Fault::TooLarge),
        ("struct { } x[n];", Fault::TooLarge),
        ("struct { } x[60000][60000];", Fault::TooLarge),
    ];
    for (field, fault) in cases {
        let contents = read(with_fields(&format!("integer {{ size = 64; }} n; {field}")), &huge);
        assert_eq!(contents.kinds(), [damage(fault, 8)], "{field}");
    }
    assert_eq!(read(with_fields(""), &[1]).kinds(), [damage(Fault::EmptyEvent, 1)]);
}

#[test]
fn live_packets_report_the_losses_between_them() {
    let trace = Trace::from_bytes(Metadata::parse(checked()).unwrap(), []).unwrap();
    let mut decoder = PacketDecoder::new(&trace, "link");
    let (mut values, mut kinds) = (Vec::new(), Vec::new());
    for number in [0, 2] {
        let consume = |batch: &tracefab_decoder::Batch| {
            values.extend(batch.events().map(|event| event.words()[0]));
            kinds.extend(batch.notices().map(|notice| notice.kind));
        };
        decoder.decode(&stream([number]), consume).unwrap();
    }
    assert_eq!((values, kinds), (times_of([0, 2]), vec![MissingPackets(1)]));
    assert_eq!(decoder.decode(&stream([3])[..30], |_| panic!("the packet is not whole")), Err(Fault::CutOff));
}
