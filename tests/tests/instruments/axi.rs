//! Random AXI4 traffic that breaks no rule, and what a waveform of it adds up to.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;

use crate::run::Cycle;

pub const CHANNELS: [&str; 5] = ["aw", "w", "b", "ar", "r"];
pub const IDS: u64 = 4;
const FIELDS: [&str; 9] = ["id", "addr", "len", "size", "burst", "data", "strb", "last", "resp"];

type Transfer = Vec<(&'static str, u64)>;

pub struct Traffic {
    pub seed: u64,
    /// In each direction.
    pub bursts: usize,
    pub most_beats: u64,
    pub ids: u64,
    pub most_open: usize,
}

/// What waits to be offered on a channel, and what is on offer.
#[derive(Default)]
struct Source {
    offer: Option<Transfer>,
    taken: usize,
}

impl Source {
    /// Drives one cycle, and returns the transfer that it took. `pace` is how readily each side acts.
    fn drive(
        &mut self,
        name: &str,
        rng: &mut Rng,
        pace: [f64; 2],
        cycle: &mut Cycle,
        next: impl FnOnce(&mut Rng) -> Option<Transfer>,
    ) -> Option<Transfer> {
        if self.offer.is_none() && rng.f64() < pace[0] {
            self.offer = next(rng);
        }
        FIELDS.iter().for_each(|field| _ = cycle.set(&format!("{name}{field}"), rng.u64(..)));
        self.offer.iter().flatten().for_each(|(field, value)| _ = cycle.set(&format!("{name}{field}"), *value));
        let is_ready = rng.f64() < pace[1];
        cycle.set(&format!("{name}valid"), self.offer.is_some().into()).set(&format!("{name}ready"), is_ready.into());
        self.offer.take_if(|_| is_ready).inspect(|_| self.taken += 1)
    }
}

impl Traffic {
    /// Data may lead its address, responses overtake those of other IDs, reads interleave, and idle signals are noise.
    pub fn waveform(&self) -> Vec<Cycle> {
        let rng = &mut Rng::with_seed(self.seed);
        let [writes, reads] = [(); 2].map(|()| (0..self.bursts).map(|_| self.address(rng)).collect::<Vec<_>>());
        let value = |transfer: &Transfer, name| transfer.iter().find(|(field, _)| *field == name).unwrap().1;
        let mut beats: VecDeque<_> = writes.iter().flat_map(|write| (0..=value(write, "len")).rev()).collect();
        let [mut aw, mut w, mut b, mut ar, mut r] = [(); 5].map(|()| Source::default());
        // By ID: the writes that may be answered, and the beats that each open read has left.
        let (mut written, mut answerable) = (0, Vec::new());
        let (mut complete, mut reading, mut read) = (0, vec![VecDeque::new(); self.ids as usize], 0);
        let (mut cycles, mut paces) = (Vec::new(), [[1.0; 2]; 5]);

        while b.taken < self.bursts || read < self.bursts {
            if cycles.len() % 64 == 0 {
                paces = paces.map(|pace| pace.map(|_| [0.1, 0.5, 1.0, 1.0][rng.usize(..4)]));
            }
            let cycle = &mut Cycle::default();
            let answered = b.taken;
            b.drive("b", rng, paces[2], cycle, |rng| {
                let at = (!answerable.is_empty()).then(|| rng.usize(..answerable.len()))?;
                Some(vec![("id", answerable.swap_remove(at)), ("resp", rng.u64(..4))])
            });
            let finished = read;
            let beat = r.drive("r", rng, paces[4], cycle, |rng| {
                let id = rng.choice((0..reading.len()).filter(|id| !reading[*id].is_empty()).collect::<Vec<_>>())?;
                let left: u64 = reading[id].pop_front()?;
                left.checked_sub(1).into_iter().for_each(|left| reading[id].push_front(left));
                Some(vec![("id", id as u64), ("data", rng.u64(..)), ("resp", 0), ("last", (left == 0).into())])
            });
            read += usize::from(beat.is_some_and(|beat| value(&beat, "last") == 1));

            let next = writes.get(aw.taken).filter(|_| aw.taken - answered < self.most_open).cloned();
            aw.drive("aw", rng, paces[0], cycle, |_| next);
            let beat = w.drive("w", rng, paces[1], cycle, |rng| {
                let left = (written - answered < self.most_open).then(|| beats.pop_front())??;
                Some(vec![("data", rng.u64(..)), ("strb", rng.u64(..16)), ("last", (left == 0).into())])
            });
            written += usize::from(beat.is_some_and(|beat| value(&beat, "last") == 1));
            answerable.extend(writes[complete..written.min(aw.taken)].iter().map(|write| value(write, "id")));
            complete = written.min(aw.taken);
            let next = reads.get(ar.taken).filter(|_| ar.taken - finished < self.most_open).cloned();
            if let Some(request) = ar.drive("ar", rng, paces[3], cycle, |_| next) {
                reading[value(&request, "id") as usize].push_back(value(&request, "len"));
            }
            cycles.push(cycle.clone());
        }
        cycles
    }

    /// Half of the bursts end in their page's last bytes, and the ones that wrap or stay fixed would otherwise leave it.
    fn address(&self, rng: &mut Rng) -> Transfer {
        let (length, size, burst) = (rng.u64(..self.most_beats), rng.u64(..3), [1, 1, 0, 2][rng.usize(..4)]);
        let highest = if burst == 1 { 4095 - (length << size) } else { 4095 };
        let address = (rng.u64(..16) << 12) + if rng.bool() { highest } else { rng.u64(..=highest) };
        vec![("id", rng.u64(..self.ids)), ("addr", address), ("len", length), ("size", size), ("burst", burst)]
    }
}

pub fn is_taken(cycle: &Cycle, channel: &str) -> bool {
    cycle.has(&format!("{channel}valid")) && cycle.has(&format!("{channel}ready"))
}

pub fn is_waiting(cycle: &Cycle, channel: &str) -> bool {
    cycle.has(&format!("{channel}valid")) && !cycle.has(&format!("{channel}ready"))
}

/// The cycle in which each transaction ended, and how long it took.
pub fn latencies(cycles: &[Cycle], begin: &str, end: &str) -> Vec<(u64, u64)> {
    let (mut open, mut ended) = (BTreeMap::<u64, VecDeque<u64>>::new(), Vec::new());
    for (time, cycle) in (0..).zip(cycles) {
        if is_taken(cycle, begin) {
            open.entry(cycle.get(&format!("{begin}id"))).or_default().push_back(time);
        }
        if is_taken(cycle, end) && (end != "r" || cycle.has("rlast")) {
            let began = open.get_mut(&cycle.get(&format!("{end}id"))).and_then(VecDeque::pop_front);
            ended.push((time, time - began.expect("a request")));
        }
    }
    ended
}
