//! What the example cores get through their links, in short simulations. `bench/link` gives the figures.

use tracefab_sim::stimulus::{Random, poisson};
use tracefab_tests::example;
use tracefab_tests::rig::Rig;
use tracefab_tests::traffic::REFERENCE_MIX;

#[test]
fn the_uart_core_sends_54_000_events_a_second_in_41_bits_each() {
    let layout = example("soc_uart");
    let mut rig = Rig::new(&layout, 1);
    let schedule = poisson(&REFERENCE_MIX.map(|share| share * 54_000.0 / 100e6), 8_000_000, 1);
    rig.bench.play(0, Box::new(Random::new(&layout, 0, 1, schedule)));
    rig.drain();
    let (events, bits) = (rig.sent.outcomes.len(), 8 * rig.sent.link.len());
    assert!(events > 4000 && rig.sent.discarded() == 0);
    assert!(bits <= 41 * events, "{bits} bits for {events} events");
}

#[test]
fn the_wide_core_keeps_its_longest_event_in_every_clock() {
    let layout = example("soc_wide");
    let mut rig = Rig::new(&layout, 1);
    rig.play(0, 1, (1..100_000).map(|cycle| (cycle, 0)).collect());
    rig.drain();
    assert_eq!((rig.sent.outcomes.len(), rig.sent.discarded()), (100_000, 0));
}
