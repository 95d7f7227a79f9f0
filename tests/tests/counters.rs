//! Times and counts that no simulation could reach from zero: the core's counters are set forward instead.

use tracefab_hdl::Start;
use tracefab_schema::Layout;
use tracefab_schema::layout::PacketRole;
use tracefab_sim::host::BackPressure;
use tracefab_tests::rig::Rig;
use tracefab_tests::traffic;

const SLOW_LINK: &str = "kind = \"uart\"\nbaud = 25_000_000\ncontrol = false";
const FAST_LINK: &str = "width = 64";

fn layout(header: &str, link: &str) -> Layout {
    tracefab_tests::layout(&format!(
        "name = \"counting\"\nclock = \"100 MHz\"\nheader = \"{header}\"\nburst = 4\nbuffer = 1024\nflush = \"5 us\"\n\
         [link]\n{link}\n[events.tick]\nfields = {{ value = \"u11\" }}\n[events.tock]"
    ))
}

/// A first event that comes one cycle before, at and after a gap of `2^bits`, and a second that counts from it.
fn assert_gaps_around(layout: &Layout, bits: u32) {
    const CYCLES_SHORT: u64 = 5;
    let gap = (1 << bits) - CYCLES_SHORT;
    let start = Start { time: gap + 12_345, gap, ..Start::default() };
    let mut rig = Rig::starting_at(layout, start, 1);
    for first in CYCLES_SHORT - 1..=CYCLES_SHORT + 1 {
        rig.reset();
        rig.play(0, first, vec![(first, 0), (first + 2, 1)]);
        rig.drain();
        let times: Vec<_> = rig.sent.outcomes.iter().map(|outcome| outcome.timestamp).collect();
        assert_eq!(times, [Some(start.time + first), Some(start.time + first + 2)]);
        rig.assert_readable();
    }
}

#[test]
fn type_1_is_exact_either_side_of_2_to_the_27() {
    assert_gaps_around(&layout("type1", SLOW_LINK), 27);
    assert_gaps_around(&layout("type1", FAST_LINK), 27);
}

#[test]
fn type_2_is_exact_either_side_of_2_to_the_32() {
    assert_gaps_around(&layout("type2", FAST_LINK), 32);
}

#[test]
fn the_dense_header_is_exact_either_side_of_each_width() {
    for layout in [layout("dense", SLOW_LINK), layout("dense", FAST_LINK)] {
        let (_, narrower) = layout.event_header.forms.split_last().expect("a form");
        narrower.iter().for_each(|form| assert_gaps_around(&layout, form.timestamp_bits));
    }
    assert_gaps_around(&layout("dense", SLOW_LINK), 32);
}

/// Every byte of the time, the sequence number and the discard count carries, but for the highest.
#[test]
fn counters_carry_under_overload() {
    for layout in [layout("dense", SLOW_LINK), layout("type1", FAST_LINK)] {
        let top = |role| 1 << (layout.packet.field(&role).bits - 1).min(55);
        let (time, sequence, discarded) = (top(PacketRole::End), top(PacketRole::Sequence), top(PacketRole::Discarded));
        let start = Start { time: time - 3000, sequence: sequence - 2, discarded: discarded - 100, gap: 0 };
        let mut rig = Rig::starting_at(&layout, start, 1);
        rig.set_back_pressure(BackPressure { share: 0.7, mean_run: 50 });
        rig.play(0, 1, traffic::all_at_once(&layout, 0, 0, 6000));
        rig.finish_playing();
        rig.drain();
        let last = rig.sent.packets.last().expect("a packet");
        assert!(last.end > time && last.sequence > sequence && last.discarded > discarded, "{last:?}");
        assert_eq!(rig.sent.outcomes.len(), 12_000);
    }
}

/// Behind a UART, rows keep so little of their time that it goes round many times in a backlog, and in a loss.
#[test]
fn times_are_right_after_a_backlog_in_silence_and_after_a_loss() {
    for burst in [4, 256] {
        let layout = tracefab_tests::layout(&format!(
            "name = 'counting'\nclock = '100 MHz'\nburst = {burst}\nbuffer = 256\nflush = '20 us'\n\
             [link]\n{SLOW_LINK}\n[events.tick]\nfields.value = 'u40'"
        ));
        let mut rig = Rig::new(&layout, 1);
        // Some of these leave the queue just full, so that only the silence after them overflows it.
        for events in (burst..burst + 40).chain([100 * burst]) {
            let late = rig.bench.time() + 150_000;
            rig.play(0, events, (0..events).chain([150_000]).map(|cycle| (cycle, 0)).collect());
            rig.drain();
            assert_eq!(rig.sent.outcomes.last().and_then(|last| last.timestamp), Some(late));
        }
        assert!(rig.sent.discarded() > 0);
    }
}

/// Rows wait in the queue for far longer than their timestamps can count, with long gaps between them too.
#[test]
fn times_are_right_after_a_long_stall() {
    for header in ["dense", "type1"] {
        let layout = layout(header, FAST_LINK);
        let mut rig = Rig::new(&layout, 1);
        rig.set_back_pressure(BackPressure::STALLED);
        let schedule = (0..200).map(|index| (index * index * 16, index as usize % 2));
        rig.play(0, 1, schedule.collect());
        rig.run(700_000);
        rig.set_back_pressure(BackPressure::NONE);
        rig.run(2000);
        rig.play(0, 2, vec![(0, 0), (300, 1)]);
        rig.drain();
        assert!(rig.sent.discarded() > 0, "the stall was too short to fill the core");
        assert_eq!(rig.sent.outcomes.last().map(|last| last.timestamp), Some(Some(702_300)));
        rig.assert_readable();
    }
}
