//! Traffic that repeats itself, as a design's does. Random values would never reach most of a compressor.

use std::iter::Peekable;

use fastrand::Rng;
use tracefab_schema::Layout;
use tracefab_schema::model::Firing;
use tracefab_sim::stimulus::Stimulus;
use tracefab_sim::{Port, Probes};

/// An event to fire.
#[derive(Clone, Debug)]
pub struct Cue {
    /// When it fires.
    pub cycle: u64,
    /// Its place among the stream's records.
    pub record: usize,
    /// One for each port that its contexts and fields read. A wider port has the value in each of its words.
    pub values: Vec<u64>,
}

/// Plays cues, which must be in order.
pub struct Cues<I: Iterator> {
    cues: Peekable<I>,
    /// For each record.
    strobes: Vec<Vec<(Port, bool)>>,
    ports: Vec<Vec<Port>>,
}

impl<I: Iterator> std::fmt::Debug for Cues<I> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cues").finish_non_exhaustive()
    }
}

impl<I: Iterator<Item = Cue>> Cues<I> {
    /// A stimulus for `domain`.
    pub fn new(layout: &Layout, domain: usize, cues: impl IntoIterator<IntoIter = I>) -> Self {
        let (probes, records) = (Probes::new(layout, domain), &layout.streams[domain].records);
        let strobes = records.iter().map(|record| match &layout.event(record).firing {
            Firing::When(strobes) => strobes.iter().map(|strobe| (probes.port(&strobe.port), strobe.level)).collect(),
            _ => Vec::new(),
        });
        let ports = |record| inputs(layout, domain, record).iter().map(|name| probes.port(name)).collect();
        Self {
            cues: cues.into_iter().peekable(),
            strobes: strobes.collect(),
            ports: (0..records.len()).map(ports).collect(),
        }
    }
}

impl<I: Iterator<Item = Cue>> Stimulus for Cues<I> {
    fn drive(&mut self, cycle: u64, probes: &mut Probes) -> Option<u64> {
        self.strobes.iter().flatten().for_each(|(port, _)| probes.set(*port, 0));
        let mut has_fired = false;
        while let Some(cue) = self.cues.next_if(|cue| cue.cycle <= cycle) {
            for (port, value) in self.ports[cue.record].iter().zip(cue.values) {
                probes.write(*port, &value.to_le_bytes().repeat(probes.bytes(*port).len().div_ceil(8)));
            }
            self.strobes[cue.record].iter().for_each(|(port, level)| probes.set(*port, (*level).into()));
            has_fired = true;
        }
        if has_fired { Some(cycle + 1) } else { self.cues.peek().map(|cue| cue.cycle) }
    }
}

/// The inputs of the core that an event's contexts and fields read.
fn inputs(layout: &Layout, domain: usize, record: usize) -> Vec<String> {
    let (stream, known, mut ports) = (&layout.streams[domain], layout.probe_ports(domain), Vec::new());
    stream.scopes(&stream.records[record]).concat().iter().for_each(|member| member.wire.collect_ports(&mut ports));
    ports.dedup();
    ports.into_iter().filter(|port| known.contains(port)).map(|(name, _)| name).collect()
}

/// What a value does from one event of its kind to the next.
#[derive(Clone, Copy)]
enum Change {
    To(u64),
    By(u64),
    /// By a signed number of this many bits.
    AtRandom(u32),
}

struct Instruction {
    record: usize,
    gap: u64,
    changes: Vec<Change>,
    /// Where it goes on, instead of at the next, and in how many of 16 cases.
    branch: (usize, u8),
}

/// `count` events of a random program with loops and branches, whose values count, jump or jitter. A few gaps are
/// either side of a power of two, up to `longest_gap_bits`.
pub fn program(layout: &Layout, domain: usize, rng: &mut Rng, count: usize, longest_gap_bits: u32) -> Vec<Cue> {
    let records = layout.streams[domain].records.len();
    let mut values: Vec<_> = (0..records).map(|record| vec![0; inputs(layout, domain, record).len()]).collect();
    let (length, noise) = (if records > 0 { 1 << rng.u32(0..7) } else { 0 }, rng.u8(0..3));
    let instruction = |at: usize| {
        let (record, is_key_known) = (rng.usize(..records), rng.u8(..4) > 0);
        let change = |_| match rng.u8(..16) {
            dice if dice < noise => Change::AtRandom(rng.u32(1..=64)),
            dice if dice < 13 && is_key_known => Change::To(4 * at as u64 + (rng.u64(..2) << rng.u32(..64))),
            _ => Change::By(rng.choice([0, 1, 4, u64::MAX, 1 << 20]).unwrap_or_default()),
        };
        let changes = (0..values[record].len()).map(change).collect();
        let branch = (rng.usize(..length), rng.choice([0, 0, 0, 0, 1, 8, 15]).unwrap_or_default());
        Instruction { record, gap: rng.choice([0, 1, 1, 1, 1, 2, 9]).unwrap_or_default(), changes, branch }
    };
    let program: Vec<_> = (0..length).map(instruction).collect();

    let (mut at, mut cycle) = (0, 0);
    let next = |_| {
        let Instruction { record, gap, changes, branch } = &program[at];
        cycle += if rng.u8(..) < 2 * noise { (1 << rng.u32(..=longest_gap_bits)) - rng.u64(..2) } else { *gap };
        for (value, change) in values[*record].iter_mut().zip(changes) {
            *value = match *change {
                Change::To(new) => new,
                Change::By(stride) => u64::wrapping_add(*value, stride),
                Change::AtRandom(bits) => u64::wrapping_add_signed(*value, rng.i64(..) >> (64 - bits)),
            };
        }
        at = if rng.u8(..16) < branch.1 { branch.0 } else { (at + 1) % length };
        Cue { cycle, record: *record, values: values[*record].clone() }
    };
    (0..if records > 0 { count } else { 0 }).map(next).collect()
}

/// A DMA engine's bursts of `beats`, one in each cycle, as record 0 with an address. The addresses rise by 4, and jump
/// to a random page after 64 bursts. Bursts are 1 to 12 idle cycles apart, at random.
pub fn dma_bursts(seed: u64, bursts: u64, beats: u64) -> Vec<Cue> {
    let (mut rng, mut cues, mut cycle, mut address) = (Rng::with_seed(seed), Vec::new(), 0, 0);
    for burst in 0..bursts {
        cycle += rng.u64(1..=12);
        if burst % 64 == 0 {
            address = rng.u64(..1 << 20) << 12;
        }
        cues.extend((0..beats).map(|beat| Cue { cycle: cycle + beat, record: 0, values: vec![address + 4 * beat] }));
        (cycle, address) = (cycle + beats, address + 4 * beats);
    }
    cues
}
