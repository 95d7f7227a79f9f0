//! Traces as small tracers write them.

use tracefab_decoder::{Fault, NoticeKind};

use crate::support::*;

const RTOS: &str = "stream { id = 3; event.header := struct { u8 timestamp; u8 id; }; };\r
    event { name = e; id = 1; stream_id = 3; fields := struct { u8 x; }; };\r\n";

#[test]
fn no_signature_packets_clock_or_stream_id_are_needed() {
    let contents = read(tsdl(RTOS), &[200, 1, 7, 100, 1, 8]);
    assert_eq!((contents.times, contents.notices), (vec![200, 356], vec![]));
    assert_eq!(contents.events, ["x=7", "x=8"]);
}

#[test]
fn the_unused_end_of_a_ram_buffer_is_not_damage() {
    let contents = read(tsdl(RTOS), &[200, 1, 7, 0, 0, 0, 0]);
    assert_eq!((contents.kinds(), contents.times), (vec![NoticeKind::TrailingZeros(4)], vec![200]));
}

#[test]
fn a_narrow_clock_carries_over_between_packets() {
    let stream = "stream { packet.context := struct { u8 packet_size; }; event.header := struct { u8 timestamp; }; };";
    assert_eq!(read(tsdl(stream) + "event { name = e; };", &[24, 200, 100, 24, 150, 50]).times, [200, 356, 406, 562]);
}

#[test]
fn a_narrow_packet_timestamp_wraps() {
    let stream = "stream { packet.context := struct { u8 packet_size; u8 timestamp_begin; u8 timestamp_end; };
        event.header := struct { u8 timestamp; }; }; event { name = e; };";
    let contents = read(tsdl(stream), &[32, 240, 10, 250, 32, 20, 40, 30]);
    assert_eq!((contents.times, contents.notices), (vec![250, 286], vec![]));
}

#[test]
fn packets_may_overlap_as_long_as_their_events_ascend() {
    let metadata = tsdl(
        "typealias integer { size = 64; } := u64; event { name = e; }; stream { event.header := struct { u64 timestamp; };
        packet.context := struct { u64 packet_size; u64 timestamp_begin; u64 timestamp_end; }; };",
    );
    let kinds =
        |time: u64| read(&metadata, [256, 0, 50, 45, 256, 40, 90, time].map(u64::to_le_bytes).as_flattened()).kinds();
    assert_eq!((kinds(45), kinds(44)), (vec![], vec![NoticeKind::ClockSteppedBack]));
}

#[test]
fn an_empty_sequence_is_still_aligned() {
    let fields = "u8 n; integer { size = 32; align = 32; } words[n]; u8 after;";
    assert_eq!(read(with_fields(fields), &[0, 9, 9, 9, 5]).events, ["n=0 words=[] after=5"]);
}

#[test]
fn a_byte_order_mark_and_zeros_around_the_metadata_are_ignored() {
    assert_eq!(read(format!("\u{feff}{}\0\0", with_fields("u8 x;")), &[4]).events, ["x=4"]);
}

#[test]
fn a_reversed_magic_number_is_tolerated_only_throughout_and_without_a_layout() {
    let reversed = |number| {
        let mut packet = stream([number]);
        packet[..4].reverse();
        packet
    };
    let contents = read(CORE, &[reversed(0), reversed(1)].concat());
    assert_eq!(contents.kinds(), [NoticeKind::Tolerated(Fault::Magic(0xc11f_fcc1))]);
    assert_eq!(contents.times, times_of(0..2));
    assert_eq!(read(CORE, &[reversed(0), stream([1])].concat()).times, times_of([1]));
}

#[test]
fn streams_without_packet_times_are_merged_from_their_first_events() {
    let metadata = tracefab_decoder::Metadata::parse(tsdl(RTOS)).unwrap();
    let trace = tracefab_decoder::Trace::from_bytes(metadata, [vec![20, 1, 7], vec![10, 1, 8]]).unwrap();
    assert_eq!((trace.start_time().unwrap(), Contents::of(&trace).times), (Some(10), vec![10, 20]));
}

#[test]
fn a_dump_of_a_ring_of_packets_steps_back_and_lacks_none() {
    let read_ring = |sequence: &str, first: u32| {
        let metadata = tsdl(&format!(
            "typealias integer {{ size = 32; }} := u32; event {{ name = e; }}; stream {{ event.header := struct {{ u32 timestamp; }};
            packet.context := struct {{ u32 packet_size; u32 timestamp_begin; u32 timestamp_end; u32 {sequence}; }}; }};"
        ));
        let at = |offset| first.wrapping_add(offset);
        let packets =
            [4, 5, 2, 3].map(|n| [160, at(100 * n), at(100 * n + 99), n, at(100 * n + 1)].map(u32::to_le_bytes));
        let contents = read(metadata, packets.as_flattened().as_flattened());
        assert_eq!(contents.kinds(), [NoticeKind::ClockSteppedBack]);
        contents.times.iter().map(|time| time - u64::from(first)).collect::<Vec<_>>()
    };
    for (sequence, first) in [("packet_seq_num", 0), ("other", 0), ("packet_seq_num", u32::MAX - 450)] {
        assert_eq!(read_ring(sequence, first), [401, 501, 201, 301]);
    }
}

#[test]
fn lines_of_text_among_bare_events_are_skipped_as_damage() {
    let contents =
        read(tsdl(RTOS), &[&b"hello from the board\r\n"[..], &[9, 1, 7], b"rebooting\n", &[20, 1, 8]].concat());
    let text = |skipped| NoticeKind::Damage { fault: Fault::Text, skipped };
    assert_eq!((contents.kinds(), contents.times), (vec![text(22), text(10)], vec![9, 20]));
}

#[test]
fn a_patch_level_in_place_of_the_minor_version_is_read_with_a_notice() {
    let contents = read(tsdl(RTOS).replace("minor = 8", "minor = 3"), &[200, 1, 7]);
    assert_eq!((contents.kinds(), contents.times), (vec![NoticeKind::MinorVersion(3)], vec![200]));
}
