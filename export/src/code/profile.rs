//! Where the time went, by function.

use std::collections::HashMap;
use std::fmt::{self, Formatter};

use serde::Serialize;
use tracefab_decoder::Notice;

use super::follow::{Follower, Observer, Place, Probe, Step};
use super::stack::{Change, FunctionId};
use super::{Elf, UNKNOWN};
use crate::feeder::feed;
use crate::loss::Upset;
use crate::read::{Reading, Sample, Sink};
use crate::stats::table;
use crate::{Error, Selection, Watcher};

/// An address at most this far past the last is taken for the next instruction.
const LONGEST_INSTRUCTION: u64 = 8;
/// Samples come regularly: no gap between two is more than this many times the mean.
const UNEVENNESS: u64 = 3;

/// The functions that one field's addresses are in.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    /// `event.field`.
    pub field: String,
    /// What each of its events is.
    pub counted: Counted,
    /// The busiest first.
    pub functions: Vec<FunctionStats>,
}

/// What the events of a [`Profile`] turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Counted {
    /// Most follow one another in memory. Each takes the cycles since the one before.
    Instructions,
    /// They come at regular times. Each stands for the mean time between two.
    Samples,
    /// Neither, as with the addresses of traps. They say nothing of time.
    Events,
}

/// One function's part of a [`Profile`].
#[derive(Clone, Debug, Serialize)]
pub struct FunctionStats {
    /// Its name.
    pub function: String,
    /// Its instructions, samples or events.
    pub count: u64,
    /// The time in the function itself, in cycles if all clocks have one frequency and otherwise in nanoseconds.
    pub cycles: Option<u64>,
    /// The same with the functions that it called, and the traps that it took. It needs RISC-V instructions.
    pub cycles_with_callees: Option<u64>,
    /// How often it was called. It needs RISC-V instructions.
    pub calls: Option<u64>,
}

/// A profile of each field with `show = "code"` whose event is selected; none if the catalog has no program.
pub fn profiles(selection: &Selection) -> Result<Vec<Profile>, Error> {
    let probes = Probe::all(selection.catalog).into_iter().filter(|probe| selection.may_contain(probe.index));
    let mut profiles = Profile::of(probes.collect(), selection)?;
    profiles.retain(|profile| !profile.functions.is_empty());
    Ok(profiles)
}

impl Profile {
    /// One for each of `probes`, from a reading of its own.
    pub(crate) fn of(probes: Vec<Probe>, selection: &Selection) -> Result<Vec<Self>, Error> {
        let Some(elf) = selection.catalog.elf.as_deref().filter(|_| !probes.is_empty()) else { return Ok(Vec::new()) };
        let reading = Reading::new(selection.catalog);
        let tallies = probes.iter().map(|probe| Tally::new(elf, probe)).collect();
        let wanted = selection.catalog.by_class(|kind| probes.iter().any(|probe| probe.index == kind));
        let follower = Follower::new(elf, probes, reading.coverage.clone());
        let mut profiler = Profiler { follower, tallies: Tallies { tallies, open: HashMap::new() } };
        feed(&reading, &wanted, |event| selection.contains(event), &mut Unwatched, &mut profiler)?;
        profiler.follower.finish(&mut profiler.tallies);
        let tallies = profiler.tallies.tallies.iter().zip(&profiler.follower.probes);
        Ok(tallies.map(|(tally, probe)| tally.sum_up(elf, probe, selection.contains_all(probe.index))).collect())
    }
}

/// The reading that the profile is for reports what is wrong with the trace.
struct Unwatched;

impl Watcher for Unwatched {
    fn notice(&mut self, _: &Notice) {}
}

struct Profiler<'c> {
    follower: Follower<'c>,
    tallies: Tallies,
}

impl Sink for Profiler<'_> {
    #[inline]
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        self.follower.event(sample, &mut self.tallies);
        Ok(())
    }

    fn upset(&mut self, upset: Upset, _: &Notice) -> Result<(), Error> {
        self.follower.upset(upset, &mut self.tallies);
        Ok(())
    }
}

struct Tallies {
    /// By probe.
    tallies: Vec<Tally>,
    /// For a function on a stack: in how many frames, and the ticks of its track when the first began.
    open: HashMap<(Place, FunctionId), (u32, u64)>,
}

#[derive(Default)]
struct Tally {
    /// By function, and last for code that none has.
    sums: Vec<Sum>,
    /// Whether an address holds until the next, instead of ending the wait for itself.
    is_state: bool,
    /// The ticks that have been given to functions, by track.
    ticks: Vec<u64>,
    /// Events in all. Of those that are known to follow another: how many, and their ticks in all and at most.
    events: u64,
    gaps: (u64, u64, u64),
    /// Of those, how many have another address, and how many the next.
    moves: u64,
    in_sequence: u64,
}

#[derive(Clone, Default)]
struct Sum {
    count: u64,
    ticks: u64,
    ticks_with_callees: u64,
    calls: u64,
}

impl Observer for Tallies {
    fn changed(&mut self, place: Place, change: Change, _: u64) {
        let (Change::Called(function) | Change::Found(function) | Change::Left(function)) = change;
        let (tally, (frames, since)) =
            (&mut self.tallies[place.probe], self.open.entry((place, function)).or_default());
        let now = *tally.ticks_of(place.track);
        let sum = tally.sum_of(function);
        if change == Change::Left(function) {
            *frames -= 1;
            // Time in a recursion counts once.
            sum.ticks_with_callees += if *frames == 0 { now - *since } else { 0 };
        } else {
            *since = if *frames == 0 { now } else { *since };
            *frames += 1;
            sum.calls += u64::from(change == Change::Called(function));
        }
    }

    #[inline]
    fn stepped(&mut self, place: Place, Step { address, function, is_selected, before }: Step) {
        let tally = &mut self.tallies[place.probe];
        tally.events += 1;
        // After a gap, an instruction is known to take only its own cycle.
        let (mut charged, mut ticks) = (function, u64::from(!tally.is_state));
        if let Some((last_address, last_function, gap)) = before {
            (charged, ticks) = (if tally.is_state { last_function } else { function }, gap);
            tally.gaps = (tally.gaps.0 + 1, tally.gaps.1 + gap, tally.gaps.2.max(gap));
            tally.moves += u64::from(address != last_address);
            tally.in_sequence += u64::from((1..=LONGEST_INSTRUCTION).contains(&address.wrapping_sub(last_address)));
        }
        *tally.ticks_of(place.track) += ticks;
        if is_selected {
            tally.sum_of(function).count += 1;
            tally.sum_of(charged).ticks += ticks;
        }
    }
}

impl Tally {
    fn new(elf: &Elf, probe: &Probe) -> Self {
        Self { sums: vec![Sum::default(); elf.functions().len() + 1], is_state: probe.kind.is_state, ..Self::default() }
    }

    #[inline]
    fn sum_of(&mut self, function: FunctionId) -> &mut Sum {
        let index = function.unwrap_or(self.sums.len() - 1);
        &mut self.sums[index]
    }

    #[inline]
    fn ticks_of(&mut self, track: usize) -> &mut u64 {
        if self.ticks.len() <= track {
            self.ticks.resize(track + 1, 0);
        }
        &mut self.ticks[track]
    }

    fn counted(&self) -> Counted {
        let (gaps, ticks, longest) = self.gaps;
        let is_periodic = u128::from(longest) * u128::from(gaps) == ticks.into();
        match () {
            // A filter in the core hides the time between events.
            () if gaps < 2 || 2 * gaps < self.events => Counted::Events,
            // A register that is sampled in every cycle is in sequence too, but repeats itself.
            () if 3 * self.in_sequence > self.moves && !(is_periodic && self.moves < gaps) => Counted::Instructions,
            () if longest <= UNEVENNESS.saturating_mul(ticks / gaps) => Counted::Samples,
            () => Counted::Events,
        }
    }

    /// `is_whole` says that every event of the probe is selected.
    fn sum_up(&self, elf: &Elf, probe: &Probe, is_whole: bool) -> Profile {
        let counted = self.counted();
        let has_calls = counted == Counted::Instructions && is_whole && !elf.code.is_empty();
        let names = elf.functions().iter().map(|function| &*function.name).chain([UNKNOWN]);
        let stats = names.zip(&self.sums).filter(|(_, sum)| sum.count > 0).map(|(name, sum)| FunctionStats {
            function: name.to_owned(),
            count: sum.count,
            cycles: match counted {
                Counted::Instructions => Some(sum.ticks),
                Counted::Samples => {
                    Some((u128::from(sum.count) * u128::from(self.gaps.1) / u128::from(self.gaps.0)) as u64)
                }
                Counted::Events => None,
            },
            cycles_with_callees: has_calls.then_some(sum.ticks_with_callees),
            calls: has_calls.then_some(sum.calls),
        });
        let mut functions: Vec<_> = stats.collect();
        functions.sort_by_key(|stats| std::cmp::Reverse((stats.cycles, stats.count)));
        Profile { field: probe.name.clone(), counted, functions }
    }
}

pub fn draw(f: &mut Formatter, profile: &Profile) -> fmt::Result {
    let weight = |stats: &FunctionStats| stats.cycles.unwrap_or(stats.count) as f64;
    let total: f64 = profile.functions.iter().map(weight).sum();
    let cell = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
    let row = |stats: &FunctionStats| {
        let share = format!("{:.1}%", 100.0 * weight(stats) / total.max(1.0));
        let FunctionStats { function, count, cycles, cycles_with_callees, calls } = stats.clone();
        [function, cell(cycles), share, count.to_string(), cell(cycles_with_callees), cell(calls)]
    };
    let (first, counted) = (format!("<Function in {}", profile.field), format!("{:?}", profile.counted));
    table(
        f,
        [&first, "?Cycles", "Share", &counted, "?With callees", "?Calls"],
        profile.functions.iter().map(row).collect(),
    )?;
    if profile.functions.first().is_some_and(|busiest| busiest.function == UNKNOWN && 2.0 * weight(busiest) > total) {
        writeln!(f, "Most addresses are in no function. Is --elf the program that ran?")?;
    }
    Ok(())
}
