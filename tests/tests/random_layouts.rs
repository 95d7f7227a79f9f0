//! Random schemas through the reference encoder and the readers, with no hardware.

use fastrand::Rng;
use proptest::prelude::*;
use tracefab_schema::Layout;
use tracefab_sim::reference::{Outcome, encode_trace};
use tracefab_sim::stimulus::Random;
use tracefab_sim::{Fired, Probes, replay};
use tracefab_tests::habits::{self, Cues};
use tracefab_tests::readers::Expected;
use tracefab_tests::schemas::{any_link, compressed_schema, schema};
use tracefab_tests::seeded;

/// `count` events in each domain, with gaps either side of every timestamp width, and the streams that hold them.
fn encode(layout: &Layout, seed: u64, count: usize) -> (Expected<'_>, Vec<Vec<u8>>) {
    let mut rng = Rng::with_seed(seed);
    let widths: Vec<_> = layout.event_header.forms.iter().map(|form| form.timestamp_bits.min(40)).collect();
    let fire = |domain: usize| {
        let (records, mut cycle) = (layout.streams[domain].records.len(), 0);
        let next = |_| {
            let edge = 1 << widths[rng.usize(..widths.len())];
            cycle += [0, 1, rng.u64(..edge), edge - 1, edge, edge + 1][rng.usize(..6)];
            (cycle, rng.usize(..records))
        };
        let schedule: Vec<_> = (0..if records > 0 { count } else { 0 }).map(next).collect();
        replay(layout, domain, &mut Random::new(layout, domain, seed, schedule).awkward())
    };
    streams_of(layout, (0..layout.streams.len()).map(fire).collect())
}

/// The streams that hold the events of each of `domains`.
fn streams_of(layout: &Layout, domains: Vec<Vec<Fired>>) -> (Expected<'_>, Vec<Vec<u8>>) {
    let main_probes = domains[0].first().map_or_else(|| Probes::new(layout, 0), |event| event.probes.clone());
    let streams = domains.iter().map(|events| encode_trace(layout, events, &main_probes).concat()).collect();
    let recorded = domains.into_iter().flatten().map(|event| Outcome { timestamp: Some(event.time), event });
    (Expected::new(layout, &recorded.collect::<Vec<_>>(), &main_probes), streams)
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn our_decoder_reads_the_stimulus(schema in schema(any_link(), 0..=2), seed in any::<u64>().no_shrink()) {
        let layout = schema.layout();
        let (expected, streams) = encode(&layout, seed, 12);
        expected.assert_decoded_from(&streams);
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn babeltrace_reads_the_stimulus(schema in schema(any_link(), 0..=2), seed in any::<u64>().no_shrink()) {
        let layout = schema.layout();
        let (expected, streams) = encode(&layout, seed, 60);
        expected.assert_read_from(&streams);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn our_decoder_reads_compressed_programs(schema in compressed_schema(any_link(), 0..=2), seed in any::<u64>().no_shrink()) {
        let (layout, rng) = (&schema.layout(), &mut Rng::with_seed(seed));
        let fire = |domain| {
            let cues = habits::program(layout, domain, rng, 300, 22);
            replay(layout, domain, &mut Cues::new(layout, domain, cues))
        };
        let programs = streams_of(layout, (0..layout.streams.len()).map(fire).collect());
        for (expected, streams) in [programs, encode(layout, seed, 12)] {
            expected.assert_decoded_from(&streams);
        }
    }
}
