//! A window gives what reading everything and filtering would.

use tracefab_decoder::{Metadata, NoticeKind, Trace, Window};

use crate::support::*;

const EVENTS: u64 = 1000;
/// Enough for a trace to be bisected.
const PACKETS: u64 = 2500;

fn long_packet(number: u64) -> Vec<u8> {
    let times = (number * EVENTS..(number + 1) * EVENTS).collect();
    Packet { times, discarded: (number / 1000) as u8, ..Packet::nth(number) }.bytes()
}

fn within(trace: &mut Trace, begin: u64, end: u64) -> Contents {
    trace.set_window(Window { begin: Some(begin as i64), end: Some(end as i64) });
    Contents::of(trace)
}

#[test]
fn every_window_of_a_small_trace_is_exact_even_across_a_reset() {
    let numbers = [1, 2, 0, 1];
    let mut trace = trace(checked(), &stream(numbers));
    for (begin, end) in (0..100).step_by(5).flat_map(|begin| [(begin, begin), (begin, begin + 25)]) {
        let wanted: Vec<_> = times_of(numbers).into_iter().filter(|time| (begin..=end).contains(time)).collect();
        assert_eq!(within(&mut trace, begin, end).times, wanted);
    }
}

#[test]
fn a_large_trace_is_bisected_unless_its_clock_steps_back() {
    let packets: Vec<_> = (0..PACKETS).map(long_packet).collect();
    let last = PACKETS * EVENTS - 1;
    for packets_per_file in [PACKETS as usize, 500] {
        let files = packets.chunks(packets_per_file).map(<[_]>::concat);
        let mut trace = Trace::from_bytes(Metadata::parse(checked()).unwrap(), files).unwrap();
        assert_eq!((trace.start_time().unwrap(), trace.end_time().unwrap()), (Some(0), Some(last as i64)));
        for begin in [0, 999, 499_990, 1_234_567, last - 20] {
            let contents = within(&mut trace, begin, begin + 20);
            assert_eq!((contents.times, contents.notices), ((begin..=begin + 20).collect(), vec![]));
        }
        assert!(within(&mut trace, last + 1, last + 9).times.is_empty());
        let lossy = within(&mut trace, 2_000_500, 2_000_600);
        assert_eq!(lossy.kinds(), [NoticeKind::DiscardedEvents(1)]);
        assert!(packets_per_file < 1000 || lossy.notices[0].packet.is_none(), "the file was walked");
    }
    let mut twice = trace(checked(), &packets[..1300].concat().repeat(2));
    assert_eq!(within(&mut twice, 700_000, 700_001).times, [700_000, 700_001, 700_000, 700_001]);
    let short_run_first = [&packets[..20], &packets[..]].concat().concat();
    for metadata in [checked(), CORE.into()] {
        assert_eq!(within(&mut trace(metadata, &short_run_first), 9000, 9000).times, [9000, 9000]);
    }
}
