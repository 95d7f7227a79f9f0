//! Every packet against the reference encoder, and how many bytes of them a full line carries.

use tracefab_sim::host::Host;
use tracefab_tests::rig::Rig;
use tracefab_tests::traffic;

use crate::{PHYS, core};

fn received(rig: &mut Rig) -> usize {
    rig.sent.link.len() + rig.host.received().len()
}

#[test]
fn an_overloaded_core_fills_the_line() {
    for (phy, least) in PHYS.into_iter().zip([11.5e6, 11.5e6, 115e6]) {
        let layout = core(phy);
        let mut rig = Rig::new(&layout, 1);
        rig.play(0, 1, (1..200_000).map(|cycle| (cycle, 0)).collect());
        rig.run(50_000);
        // From the arrival of one datagram to that of another.
        let mut marks = Vec::new();
        for cycles in [0, 100_000] {
            rig.run(cycles);
            let before = received(&mut rig);
            while received(&mut rig) == before {
                rig.run(1);
            }
            marks.push((received(&mut rig) as f64, rig.bench.time() as f64 / layout.schema.clock_hz() as f64));
        }
        let rate = (marks[1].0 - marks[0].0) / (marks[1].1 - marks[0].1);
        println!("{phy}: {:.2} MB/s", rate / 1e6);
        assert!(rate >= least, "{phy}: {rate} bytes a second");
        rig.drain();
    }
}

#[test]
fn mixed_traffic_arrives_whole_across_resets() {
    for phy in PHYS {
        let (layout, mut rng) = (core(phy), fastrand::Rng::with_seed(2));
        let mut rig = Rig::new(&layout, 2);
        for seed in 0..2 {
            rig.reset();
            rig.play(0, seed, traffic::mixed(&layout, 0, &mut rng));
            rig.drain();
        }
        rig.assert_readable();
    }
}
