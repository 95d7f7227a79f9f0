//! A device's run, in full: the truth that traces are made from and held against.

use std::collections::VecDeque;

/// The events, by ID. Those from `Beat` on are of a second clock domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Req,
    Rsp,
    Err,
    Fsm,
    Beat,
    Ack,
}

pub const NAMES: [&str; 6] = ["req", "rsp", "err", "fsm", "beat", "ack"];
pub const TRAP: u16 = 2;

/// Each has the fields `k`, a key or a state, and `n`, a serial number.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub cycle: u64,
    pub name: Name,
    pub k: u16,
    pub n: u16,
}

/// The events from a reset on, in order.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub events: Vec<Event>,
    pub cycles: u64,
}

/// A span as it really was. One that never ends lasts until the run does.
#[derive(Clone, Copy, Debug)]
pub struct Truth {
    pub n: u16,
    pub begin: u64,
    pub end: u64,
}

impl Name {
    pub fn stream(self) -> usize {
        usize::from(self as usize >= Self::Beat as usize)
    }
}

impl Run {
    /// A request every 100 cycles from cycle 100, each answered after `latency`, with `fsm` in its trap from cycle 1,000
    /// to 9,000, `err` at cycle 5,000, and a beat every 1,000 cycles.
    pub fn pipeline(latency: u64) -> Self {
        let mut run = Self { events: Vec::new(), cycles: 10_000 };
        let mut add = |cycle, name, k, n| run.events.push(Event { cycle, name, k, n });
        for n in 1..95 {
            add(100 * u64::from(n), Name::Req, n % 4, n);
            add(100 * u64::from(n) + latency, Name::Rsp, n % 4, n);
        }
        [(0, 0), (1000, TRAP), (9000, 0)].into_iter().for_each(|(cycle, state)| add(cycle, Name::Fsm, state, 0));
        (0..10).for_each(|n| add(1000 * u64::from(n) + 500, Name::Beat, 0, n));
        add(5000, Name::Err, 0, 0);
        run.events.sort_by_key(|event| event.cycle);
        run
    }

    /// `req` is answered by `rsp` and, in the other domain, by `ack`, in any order of keys. Serial numbers are `n` and up.
    pub fn random(rng: &mut fastrand::Rng, mut n: u16) -> Self {
        let mut run =
            Self { events: vec![Event { cycle: 0, name: Name::Fsm, k: 0, n: 0 }], cycles: rng.u64(600..1500) };
        let (keys, most_open, least_open) = (rng.u16(1..5), rng.usize(1..8), rng.usize(..3));
        let (mut open, mut state) = ([Vec::new(), Vec::new()], 0);
        for cycle in 1..run.cycles {
            let mut add = |name, k, n| run.events.push(Event { cycle, name, k, n });
            if rng.u8(..12) == 0 && open[0].len() < most_open + least_open {
                let k = rng.u16(..keys);
                open.iter_mut().for_each(|open| open.push(k));
                add(Name::Req, k, n);
                n += 1;
            }
            for (name, open) in [Name::Rsp, Name::Ack].into_iter().zip(&mut open) {
                if rng.u8(..12) == 0 && open.len() > least_open {
                    add(name, open.swap_remove(rng.usize(..open.len())), 0);
                }
            }
            if rng.u8(..60) == 0 {
                state = if state != TRAP && rng.u8(..10) == 0 { TRAP } else { u16::from(state == 0) };
                add(Name::Fsm, state, 0);
            }
            [(Name::Err, 1500), (Name::Beat, 200)]
                .into_iter()
                .filter(|it| rng.u32(..it.1) == 0)
                .for_each(|it| add(it.0, 0, 0));
        }
        run
    }

    /// The value of `fsm` in a cycle.
    pub fn state(&self, cycle: u64) -> u16 {
        self.events.iter().rfind(|event| event.name == Name::Fsm && event.cycle <= cycle).map_or(0, |event| event.k)
    }

    /// How many requests are unanswered before a cycle's events.
    pub fn open(&self, cycle: u64) -> u16 {
        let count = |name| self.events.iter().filter(|event| event.name == name && event.cycle < cycle).count();
        (count(Name::Req) - count(Name::Rsp)) as u16
    }

    /// The spans of a name that the metadata declares.
    pub fn spans(&self, name: &str) -> Vec<Truth> {
        let (end, is_keyed) = (if name == "cross" { Name::Ack } else { Name::Rsp }, name != "lat");
        let (mut spans, mut open) = (Vec::<Truth>::new(), <[VecDeque<usize>; 4]>::default());
        for event in &self.events {
            let open = &mut open[if is_keyed { usize::from(event.k) } else { 0 }];
            if event.name == Name::Req {
                open.push_back(spans.len());
                spans.push(Truth { n: event.n, begin: event.cycle, end: self.cycles });
            } else if event.name == end {
                spans[if name == "calls" { open.pop_back() } else { open.pop_front() }.unwrap()].end = event.cycle;
            }
        }
        spans
    }
}
