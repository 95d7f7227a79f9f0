//! A program's functions as slices: nested, where the trace has every instruction of a RISC-V CPU.

use std::collections::HashMap;

use super::packets::Packets;
use super::proto::{event, put_bytes};
use crate::code::{Change, Counted, Elf, Follower, Observer, Place, Probe, Profile, UNKNOWN};
use crate::coverage::Coverage;
use crate::loss::Upset;
use crate::read::Sample;
use crate::{Error, Selection};

/// Draws a track for each field of addresses, whether its event is selected or not.
pub struct Calls<'c> {
    follower: Follower<'c>,
    elf: &'c Elf,
    /// What the event at hand has changed.
    changes: Changes,
    tracks: HashMap<Place, u64>,
}

#[derive(Default)]
struct Changes(Vec<(Place, Change, u64)>);

impl Observer for Changes {
    fn changed(&mut self, place: Place, change: Change, tick: u64) {
        self.0.push((place, change, tick));
    }
}

impl<'c> Calls<'c> {
    /// `None` if there is no program.
    pub fn new(selection: &Selection<'c>, coverage: &Coverage<'c>) -> Result<Option<Self>, Error> {
        let Some(elf) = selection.catalog.elf.as_deref() else { return Ok(None) };
        let profiles = Profile::of(Probe::all(selection.catalog), selection)?;
        let probes = Probe::all(selection.catalog).into_iter().zip(profiles);
        let probes = probes.filter(|(_, profile)| profile.counted != Counted::Events);
        let probes = probes.map(|(probe, profile)| probe.with_calls(profile.counted == Counted::Instructions));
        let follower = Follower::new(elf, probes.collect(), coverage.clone());
        Ok(Some(Self { follower, elf, changes: Changes::default(), tracks: HashMap::new() }))
    }

    pub fn event(&mut self, sample: Sample, packets: &mut Packets) {
        self.follower.event(sample, &mut self.changes);
        self.draw(packets);
    }

    pub fn upset(&mut self, upset: Upset, packets: &mut Packets) {
        self.follower.upset(upset, &mut self.changes);
        self.draw(packets);
    }

    pub fn finish(&mut self, packets: &mut Packets) {
        self.follower.finish(&mut self.changes);
        self.draw(packets);
    }

    fn draw(&mut self, packets: &mut Packets) {
        for (place, change, tick) in self.changes.0.drain(..) {
            let name = || format!("{} functions", self.follower.probes[place.probe].name);
            let track = *self.tracks.entry(place).or_insert_with(|| packets.track(&name(), false));
            match change {
                Change::Called(function) | Change::Found(function) => {
                    let name = function.map_or(UNKNOWN, |index| &self.elf.functions()[index].name);
                    packets.event(tick, event::BEGIN, track, |out| put_bytes(event::NAME, name.as_bytes(), out));
                }
                Change::Left(_) => packets.event(tick, event::END, track, |_| {}),
            }
        }
    }
}
