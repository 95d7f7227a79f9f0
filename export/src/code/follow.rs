//! Follows the addresses in a trace through their functions, as far as the coverage lets it.

use super::Elf;
use super::stack::{Change, FunctionId, Stack};
use crate::Catalog;
use crate::catalog::{Field, Kind};
use crate::coverage::{Break, Breaks, Coverage, Effect, Merge};
use crate::loss::Upset;
use crate::read::Sample;

/// A field that holds addresses.
pub struct Probe<'c> {
    /// `event.field`.
    pub name: String,
    pub index: usize,
    pub kind: &'c Kind,
    field: &'c Field,
    /// Whether it has every instruction, so that its calls can be followed.
    has_calls: bool,
}

impl<'c> Probe<'c> {
    pub fn all(catalog: &'c Catalog) -> Vec<Self> {
        let kinds = catalog.kinds.iter().enumerate().filter(|(_, kind)| !kind.is_bookkeeping);
        let probes = kinds.flat_map(|(index, kind)| {
            let probe = move |field: &'c Field| Self {
                name: format!("{}.{}", kind.name, field.name),
                index,
                kind,
                field,
                has_calls: true,
            };
            kind.fields.iter().filter(|field| field.is_code).map(probe)
        });
        probes.collect()
    }

    pub fn with_calls(self, has_calls: bool) -> Self {
        Self { has_calls, ..self }
    }
}

/// A probe, in one track of the coverage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub probe: usize,
    pub track: usize,
}

/// One event's address, and how it follows from the one before.
#[derive(Clone, Copy)]
pub struct Step {
    pub address: u64,
    pub function: FunctionId,
    pub is_selected: bool,
    /// The last address, its function and the ticks since, unless events may be missing between the two.
    pub before: Option<(u64, FunctionId, u64)>,
}

pub trait Observer {
    fn changed(&mut self, place: Place, change: Change, tick: u64);

    /// Comes after the changes that the event makes.
    fn stepped(&mut self, _place: Place, _step: Step) {}
}

#[derive(Default)]
struct Lane {
    /// The last event's address, function and tick.
    last: Option<(u64, FunctionId, u64)>,
    /// Before this tick, events may be missing.
    blind_until: u64,
    stack: Stack,
}

pub struct Follower<'c> {
    elf: &'c Elf,
    pub probes: Vec<Probe<'c>>,
    pub breaks: Breaks<'c>,
    /// By track, then by probe.
    lanes: Vec<Vec<Lane>>,
}

impl<'c> Follower<'c> {
    pub fn new(elf: &'c Elf, probes: Vec<Probe<'c>>, coverage: Coverage<'c>) -> Self {
        Self { elf, probes, breaks: Breaks::new(coverage, Merge::ByTime), lanes: Vec::new() }
    }

    #[inline]
    fn lane(lanes: &mut Vec<Vec<Lane>>, Place { probe, track }: Place) -> &mut Lane {
        if lanes.get(track).is_none_or(|lanes| lanes.len() <= probe) {
            lanes.resize_with(lanes.len().max(track + 1), Vec::new);
            lanes[track].resize_with(probe + 1, Lane::default);
        }
        &mut lanes[track][probe]
    }

    #[inline]
    pub fn event(&mut self, sample: Sample, observer: &mut impl Observer) {
        let (stream, tick, elf) = (sample.event.packet().stream_index(), sample.tick, self.elf);
        self.breaks.enter(stream);
        while let Some(due) = self.breaks.due(tick) {
            self.forget(&due, observer);
        }
        self.breaks.reach(tick);
        for (index, probe) in
            self.probes.iter().enumerate().filter(|(_, probe)| probe.index == sample.kind && !sample.is_early)
        {
            let place = Place { probe: index, track: self.breaks.coverage.track_of(stream) };
            let (lane, address) =
                (Self::lane(&mut self.lanes, place), probe.kind.cell(probe.field, sample.event).word());
            let has_address = |function: &usize| elf.functions()[*function].addresses.contains(&address);
            let function = lane.last.and_then(|last| last.1).filter(has_address).or_else(|| elf.function_at(address));
            let before = lane.last.replace((address, function, tick)).filter(|last| last.2 >= lane.blind_until);
            if tick >= lane.blind_until {
                let from = before.map(|last| last.0).filter(|_| probe.has_calls);
                lane.stack.step(elf, from, address, function, &mut |change| observer.changed(place, change, tick));
            }
            let before = before.map(|(address, function, then)| (address, function, tick.saturating_sub(then)));
            observer.stepped(place, Step { address, function, is_selected: sample.selected, before });
        }
    }

    pub fn upset(&mut self, upset: Upset, observer: &mut impl Observer) {
        self.breaks.upset(upset).iter().for_each(|due| self.forget(due, observer));
    }

    /// Ends the functions that are running when the trace ends.
    pub fn finish(&mut self, observer: &mut impl Observer) {
        self.breaks.finish().iter().for_each(|due| self.forget(due, observer));
    }

    #[cold]
    fn forget(&mut self, due: &Break, observer: &mut impl Observer) {
        for (index, probe) in self.probes.iter().enumerate() {
            if self.breaks.effect_on(due, probe.index).is_some_and(|effect| effect != Effect::Doubt) {
                let place = Place { probe: index, track: due.track };
                let lane = Self::lane(&mut self.lanes, place);
                let tick = lane.last.take().map_or(due.tick, |last| due.tick.max(last.2));
                lane.blind_until = lane.blind_until.max(due.until);
                lane.stack.truncate(0, &mut |change| observer.changed(place, change, tick));
            }
        }
    }
}
