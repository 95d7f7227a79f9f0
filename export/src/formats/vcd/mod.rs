//! Value Change Dump (IEEE 1364), with the string variables that GTKWave and Surfer add to it.
//!
//! Each event is a scope with a strobe, `fired`, that is high for the event's cycle, and a signal for each field.

mod draft;
mod pen;
mod plan;
mod syntax;

use std::collections::BTreeMap;
use std::io::Write;

use tracefab_decoder::{Batch, Notice};

use self::draft::{Draft, LEAD_IN};
use self::pen::Pen;
use self::plan::Plan;
use self::syntax::{put_real, put_vector};
use super::outline::Outline;
use super::spill;
use crate::coverage::{Break, Breaks, Effect, Gap, Merge};
use crate::feeder::Feeder;
use crate::loss::Upset;
use crate::read::{Reading, Sample, Sink};
use crate::totals::{Readings, Total};
use crate::{Error, Selection, Watcher};

struct Vcd<'c, 'o> {
    plan: &'c Plan<'c>,
    out: &'o mut (dyn Write + Send),
    pen: Pen<'c>,
    breaks: Breaks<'c>,
    /// By kind of state and track: before this tick its changes may be missing, so that no value lasts.
    blind_until: BTreeMap<(usize, usize), u64>,
    /// By scope, the values that states have from before the window, until they are written.
    inherited: BTreeMap<usize, Vec<u8>>,
    /// The total of each unit of loss.
    lost: [u64; 3],
    readings: Readings,
}

/// Writes the selected events as a waveform, and says what is in it.
pub fn write(selection: &Selection, out: &mut (dyn Write + Send), watcher: &mut dyn Watcher) -> Result<Outline, Error> {
    let states: Vec<_> = selection.kinds().filter(|(_, kind)| kind.is_state).map(|(index, _)| index).collect();
    let reading = &Reading::looking_back(selection.catalog, &states, false)?;
    let plan = &Plan::new(selection, reading);
    let (breaks, (blind_until, inherited, lost, readings)) =
        (Breaks::new(reading.coverage.clone(), Merge::ByTime), Default::default());
    let mut vcd = Vcd { plan, out, pen: plan.pen(), breaks, blind_until, inherited, lost, readings };
    plan.open(&mut vcd.pen);

    let mut feeder = Feeder::new(reading, |event| selection.contains(event), watcher);
    let take = |draft: &mut Draft, batch: &Batch| {
        feeder.begin(batch);
        if !draft.is_drawn() {
            return feeder.all(batch, &mut vcd);
        }
        feeder.some(batch, 0..LEAD_IN, &mut vcd)?;
        match draft.pen.now < feeder.gaps.next && vcd.can_take(draft, batch) {
            true => vcd.take(draft, batch),
            false => feeder.some(batch, LEAD_IN..batch.events().len(), &mut vcd),
        }
    };
    reading.trace.map_ordered(|| Draft::new(plan.pen()), |draft, batch| draft.draw(plan, batch), take)?;
    feeder.finish(&mut vcd)?;
    vcd.finish()?;
    let axis = &vcd.pen.axis;
    Ok(Outline {
        scopes: plan.header.scopes.clone(),
        times: axis.time_of(plan.begin)..axis.time_of(vcd.pen.now),
        timebase: selection.catalog.time.clone(),
        zero: axis.zero,
        units_per_second: axis.unit.1,
    })
}

impl Vcd<'_, '_> {
    fn can_take(&self, draft: &Draft, batch: &Batch) -> bool {
        let catalog = self.plan.selection.catalog;
        let first = catalog.time.tick_of(batch.event(0));
        let is_blind = |kind| self.blind_until.range((kind, 0)..=(kind, usize::MAX)).any(|(_, until)| first < *until);
        let mut subjects = batch.groups().map(|group| catalog.subjects[catalog.kind_of_class(group.class_index())]);
        let last = batch.events().next_back().map_or(0, |last| catalog.time.tick_of(last)).max(draft.pen.now);
        draft.follows(&self.pen) && self.inherited.is_empty() && !self.breaks.is_due(last) && !subjects.any(is_blind)
    }

    fn take(&mut self, draft: &Draft, batch: &Batch) -> Result<(), Error> {
        self.out.write_all(&self.pen.text)?;
        self.pen.text.clear();
        self.out.write_all(&draft.pen.text)?;
        draft.hand_over(self.plan, batch, &mut self.pen);
        for last in draft.lasts.positions().map(|position| batch.event(position)) {
            self.breaks.enter(last.packet().stream_index());
            self.breaks.reach(self.plan.selection.catalog.time.tick_of(last));
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        let left = self.breaks.finish();
        let end = self.breaks.coverage.end();
        left.into_iter().filter(|due| due.tick < end).for_each(|due| self.forget(due));
        let falls = self.pen.high.iter().map(|strobe| strobe.falls).chain(self.pen.loss_until);
        self.move_to(falls.fold(end, u64::max));
        self.pen.lower_signals();
        self.pen.stamp();
        Ok(self.out.write_all(&self.pen.text)?)
    }

    /// Moves on to `tick`, if that is inside the window.
    #[inline]
    fn move_to(&mut self, tick: u64) {
        if !self.inherited.is_empty() && tick >= self.pen.now {
            self.pen.text.extend(std::mem::take(&mut self.inherited).into_values().flatten());
        }
        self.pen.move_to(tick);
    }

    #[inline]
    fn pass_breaks(&mut self, tick: u64) {
        while let Some(due) = self.breaks.due(tick) {
            self.forget(due);
        }
    }

    #[cold]
    fn forget(&mut self, due: Break) {
        self.move_to(due.tick);
        let (catalog, track) = (self.plan.selection.catalog, &self.breaks.coverage.tracks[due.track]);
        let Some(stream) = track.stream else { return };
        for &kind in track.kinds.clone().iter() {
            if self.breaks.effect_on(&due, kind).is_some_and(|effect| effect != Effect::Doubt) {
                if catalog.kinds[kind].is_state {
                    let until = self.blind_until.entry((kind, due.track)).or_default();
                    *until = due.until.max(*until);
                }
                self.make_unknown(self.plan.scope_of(kind, stream));
            }
        }
    }

    fn make_unknown(&mut self, scope: usize) {
        match self.inherited.remove(&scope) {
            Some(_) => self.pen.known[scope] = false,
            None => self.pen.make_unknown(scope),
        }
    }

    /// Shows what a counter gained in the time that has just ended, since a VCD cannot go back.
    #[cold]
    fn draw(&mut self, total: Total) {
        let Plan { counters, graphs, .. } = self.plan;
        let Some(gain) = self.readings.gain(total, counters, &self.breaks.coverage) else { return };
        self.move_to(gain.until);
        self.pen.stamp();
        put_real(counters.level(gain), &graphs[gain.counter], &mut self.pen.text);
    }

    fn raise_loss(&mut self, (begin, end): (u64, u64)) {
        self.pass_breaks(begin);
        self.move_to(begin);
        self.pen.raise_loss(end);
    }
}

impl Sink for Vcd<'_, '_> {
    fn event(&mut self, Sample { event, kind, tick, selected, is_early, .. }: Sample) -> Result<(), Error> {
        let (plan, catalog, stream) = (self.plan, self.plan.selection.catalog, event.packet().stream_index());
        self.breaks.enter(stream);
        self.pass_breaks(tick);
        self.breaks.reach(tick);
        if let Some(total) = plan.counters.read(event, kind) {
            self.draw(total);
        }
        let (subject, scope) = (catalog.subjects[kind], plan.scope_of(kind, stream));
        let place = (subject, self.breaks.coverage.track_of(stream));
        let is_blind =
            !self.pen.known[scope] && catalog.kinds[subject].is_state && self.blind_until.get(&place) > Some(&tick);
        if !is_early {
            if !self.inherited.is_empty() {
                self.move_to(tick);
            }
            plan.draw(&mut self.pen, event, kind, tick, selected && !(is_blind && subject != kind));
            if is_blind {
                self.pen.make_unknown(scope);
            }
        } else if catalog.kinds[subject].is_state && selected && !is_blind {
            let values = self.inherited.entry(scope).or_default();
            values.clear();
            self.pen.scopes[scope].put_values(&catalog.kinds[subject], event, values);
            self.pen.known[scope] = true;
        } else {
            self.make_unknown(scope);
        }
        spill(&mut self.pen.text, self.out)
    }

    fn upset(&mut self, upset: Upset, _: &Notice) -> Result<(), Error> {
        self.breaks.upset(upset).into_iter().for_each(|due| self.forget(due));
        if let Upset::Loss(loss) = upset {
            let time = self.breaks.time_of(loss);
            self.raise_loss(time);
            let total = &mut self.lost[loss.unit as usize];
            *total = total.saturating_add(loss.count);
            put_vector(&[*total], 64, &self.plan.lost[loss.unit as usize], &mut self.pen.text);
        }
        spill(&mut self.pen.text, self.out)
    }

    fn gap(&mut self, gap: &Gap) -> Result<(), Error> {
        self.raise_loss((gap.begin, gap.end));
        Ok(())
    }
}
