//! Fills the tables and the sequencer.

use std::collections::BTreeSet;

use tracefab_language::{Formula, Stage, Wait};

use super::program::{Logic, Program, Sequence, Step, Values};
use super::{Column, Countdown, Input, Refusal, StageWord, Table};
use crate::control::{Setting, Settings, Store};
use crate::limits;

/// What each domain's table must give. A column that is left out is zero.
type Columns = Vec<(usize, Column, Logic)>;

impl Program<'_> {
    /// Changes `settings` so that the tables decide.
    pub fn load(mut self, settings: &mut Settings) -> Result<(), Refusal> {
        let map = settings.map().clone();
        // There is one sequencer, for whichever needs it, and the other condition is a lone step.
        let is_long = self.trigger.as_ref().is_some_and(|trigger| !trigger.is_one_step());
        let (sequence, lone, start) = match (self.start.as_ref(), self.trigger.as_ref()) {
            (None, trigger) => (trigger, self.other_triggers.as_ref(), None),
            (start, trigger) if is_long => (trigger, start, Some(Setting::LoneStart)),
            (start, trigger) => (start, trigger, Some(Setting::Start)),
        };
        let stages = sequence.map_or(&[][..], |sequence| &sequence.stages).to_vec();
        check_limits(&stages)?;
        let columns = self.columns(sequence, lone)?;
        let filters = self.filter_values()?;
        let tables = Table::all(self.core, &map);
        self.add_needs(&columns, &tables, stages.len() as u32, map.stages())?;
        if !self.needs.is_empty() {
            return Err(Refusal::TooSmall(self.needs));
        }

        let on = |setting| (setting, vec![1]);

        let off = self
            .core
            .events
            .iter()
            .filter(|_| self.trigger.is_some())
            .map(|event| (Setting::Trigger(event.name.clone()), vec![]));
        settings.set_all(off.chain(filters));
        settings.set_all(self.field_values().into_iter().chain([on(Setting::Tables)]));
        settings.set_all(start.map(on));
        for index in 0..stages.len() {
            let word = StageWord::of(&stages, index).to_le_bytes();
            match index.checked_sub(1) {
                None => settings.set_all([(Setting::FirstStage, word.to_vec())]),
                Some(row) => settings.store(Store::Stages, row as u32, &word),
            }
        }
        tables.iter().for_each(|table| fill(table, &columns, settings));
        Ok(())
    }

    fn columns(&self, sequence: Option<&Sequence>, lone: Option<&Sequence>) -> Result<Columns, Refusal> {
        let mut columns = Columns::new();
        for (at, stage) in (0..).zip(sequence.iter().flat_map(|sequence| &sequence.stages)) {
            for (domain, logic) in
                sequence.map(|it| self.by_domain(&it.steps[stage.step])).transpose()?.into_iter().flatten()
            {
                // The first stage is negated once the domains have met.
                columns.push((domain, Column::Stage(at), if stage.is_negated && at > 0 { !logic } else { logic }));
            }
        }
        for (step, column) in [(lone, Column::Lone), (self.stop.as_ref(), Column::Stop)] {
            let parts = step.map(|it| self.by_domain(&it.steps[0])).transpose()?.unwrap_or_default();
            columns.extend(parts.into_iter().map(|(domain, logic)| (domain, column.clone(), logic)));
        }
        for (index, event) in self.core.events.iter().enumerate().filter(|(_, event)| event.domain == 0) {
            let logic = self.filters.get(&index).cloned().unwrap_or(Formula::Constant(true));
            self.check_domain(&logic, 0)?;
            columns.push((0, Column::Keep(event.name.clone()), logic));
        }
        Ok(columns)
    }

    /// Switches the filters on, which also keeps back the reports of states. A further domain cannot wait for its
    /// table, so its filters are settings of their own.
    fn filter_values(&self) -> Result<Values, Refusal> {
        let (mut values, is_gated) = (Values::new(), self.start.is_some() || self.stop.is_some());
        for (index, event) in self.core.events.iter().enumerate() {
            let (filter, is_main) = (self.filters.get(&index), event.domain == 0);
            if filter.is_some() || is_gated && (is_main || self.is_all_matches(index, &Formula::Constant(true))) {
                values.push((Setting::Filter(event.name.clone()), vec![1]));
            }
            let too_rich = || {
                let name = &event.name;
                Refusal::Impossible(format!(
                    "`{name}` is not on the main clock, so its filter can only test its own fields, joined by `and`"
                ))
            };
            if let Some(filter) = filter.filter(|_| !is_main) {
                values.extend(self.rejects(index, filter).ok_or_else(too_rich)?);
            }
        }
        Ok(values)
    }

    /// The step is true when any domain says so.
    fn by_domain(&self, step: &Step) -> Result<Vec<(usize, Logic)>, Refusal> {
        let (events, by_hang) = match step {
            Step::Level(logic) => return self.check_domain(logic, 0).map(|()| vec![(0, logic.clone())]),
            Step::Event(events, by_hang) => (events, by_hang),
        };
        let domains: BTreeSet<_> = self.core.events.iter().map(|event| event.domain).collect();
        let of_domain = |domain| {
            let own = events.iter().enumerate().filter(|(event, _)| self.core.events[*event].domain == domain);
            let own = own.map(|(event, logic)| Formula::all([self.fired(event), logic.clone()]));
            let logic = Formula::any(own.chain((domain == 0).then(|| by_hang.clone())));
            self.check_domain(&logic, domain).map(|()| (domain, logic))
        };
        domains.into_iter().map(of_domain).collect()
    }

    fn check_domain(&self, logic: &Logic, domain: usize) -> Result<(), Refusal> {
        let event = |input| match input {
            Input::Fired(event) => Some(event),
            Input::Is(bit) | Input::Was(bit) => Some(bit.event),
            Input::Stuck(span) | Input::Sticks(span) => {
                self.core.spans.iter().find(|it| it.name == span).map(|span| span.begin.clone())
            }
        };
        let is_foreign = |name: &String| self.core.events.iter().any(|it| it.name == *name && it.domain != domain);
        logic.atoms().into_iter().filter_map(event).find(is_foreign).map_or(Ok(()), |event| {
            Err(Refusal::Impossible(format!(
                "`{event}` is on another clock: `and` needs events of one clock, and `for` those of the main clock. \
                 `or` and `then` take any"
            )))
        })
    }

    fn add_needs(&mut self, columns: &Columns, tables: &[Table], stages: u32, has_stages: u32) -> Result<(), Refusal> {
        if stages > has_stages || tables.is_empty() && !self.needs.brings_tables() {
            self.needs.add_key("stages", stages.max(1));
        }
        let terms = columns.iter().map(|(domain, ..)| inputs_of(columns, *domain).len() as u32).max().unwrap_or(0);
        if terms > limits::TERMS {
            return Err(Refusal::Impossible(format!(
                "these conditions look at {terms} events and comparisons of one clock, and a core takes at most {}",
                limits::TERMS
            )));
        }
        // A table that has few inputs has as few selectors, and gets more with them.
        let most = tables.iter().filter(|it| it.inputs.len() as u32 > it.selectors).map(|it| it.selectors).max();
        let has_terms = most.unwrap_or(tables.iter().map(|it| it.selectors).fold(limits::USUAL_TERMS, u32::max));
        if terms > has_terms {
            self.needs.add_key("terms", terms);
        }
        Ok(())
    }
}

fn check_limits(stages: &[Stage]) -> Result<(), Refusal> {
    let times = stages.iter().map(|stage| if let Wait::For { times, .. } = stage.wait { times.into() } else { 0 });
    let asked = [
        (stages.len() as u64, limits::STAGES.into(), "stages"),
        (
            stages.iter().filter_map(|stage| stage.wait.limit()).max().unwrap_or(0),
            Countdown::CYCLES.most(),
            "cycles in a step",
        ),
        (times.max().unwrap_or(0), Countdown::TIMES.most(), "times in a step"),
    ];
    match asked.into_iter().find(|(asked, most, _)| asked > most) {
        Some((_, most, what)) => Err(Refusal::Impossible(format!("a core counts at most {most} {what}"))),
        None => Ok(()),
    }
}

fn inputs_of(columns: &Columns, domain: usize) -> BTreeSet<Input> {
    columns.iter().filter(|column| column.0 == domain).flat_map(|(.., logic)| logic.atoms()).collect()
}

/// Writes only the rows that the selectors in use can reach.
fn fill(table: &Table, columns: &Columns, settings: &mut Settings) {
    let used = inputs_of(columns, table.domain);
    let inputs: Vec<_> = table.inputs.iter().filter(|input| used.contains(input)).collect();
    let choices = table.choose(&inputs);
    let select =
        |(selector, choice): &(u32, u32)| (Setting::Select(table.domain, *selector), choice.to_le_bytes().to_vec());
    settings.set_all(choices.iter().map(select));

    let logic_of = |column: &Column| columns.iter().find(|it| it.0 == table.domain && it.1 == *column).map(|it| &it.2);
    let logic: Vec<_> = table.columns.iter().map(logic_of).collect();
    for levels in 0..1u32 << inputs.len() {
        let level = |input: Input| inputs.iter().position(|it| **it == input).map(|at| levels >> at & 1 == 1);
        let row = (0..).zip(&choices).map(|(at, (selector, _))| (levels >> at & 1) << selector).sum();
        let bit = |logic: &Option<&Logic>| u8::from(logic.and_then(|logic| logic.value(&level)) == Some(true));
        let bytes: Vec<u8> = logic.chunks(8).map(|bits| bits.iter().rfold(0, |byte, it| byte << 1 | bit(it))).collect();
        settings.store(Store::Table(table.domain), row, &bytes);
    }
}
