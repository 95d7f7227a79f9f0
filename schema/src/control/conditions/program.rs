//! Conditions as functions of what a core works out.

use std::collections::{BTreeMap, BTreeSet};

use num_bigint::BigInt;
use tracefab_language::{Atom, Bound, Condition, Formula, IntegerType, Stage, When};

use super::core::Demand;
use super::fields::{Pattern, Share, is_pattern};
use super::{Conditions, Core, FieldBit, FieldTest, Input, Needs, Refusal};
use crate::control::{RegisterMap, Setting};
use crate::limits;

/// Settings and their little-endian values.
pub type Values = Vec<(Setting, Vec<u8>)>;
/// A function of a table's inputs.
pub type Logic = Formula<Input>;

/// The cycles in which a step's expression is true.
pub enum Step {
    /// What each event must meet, and what needs none.
    Event(Vec<Logic>, Logic),
    Level(Logic),
}

/// A condition, in the terms of a core.
pub struct Sequence {
    pub steps: Vec<Step>,
    pub stages: Vec<Stage>,
}

impl Sequence {
    /// Whether the events of one cycle decide it.
    pub fn is_one_step(&self) -> bool {
        matches!((&self.stages[..], &self.steps[..]), ([stage], [Step::Event(..)]) if !stage.is_negated)
    }
}

/// Conditions with their fields' settings chosen. It holds only if `needs` is empty.
pub struct Program<'c> {
    pub core: &'c Core,
    /// What each filtered event must meet, by its index.
    pub filters: BTreeMap<usize, Logic>,
    pub trigger: Option<Sequence>,
    /// Any of the triggers of one step, if `trigger` has more.
    pub other_triggers: Option<Sequence>,
    pub start: Option<Sequence>,
    pub stop: Option<Sequence>,
    pub needs: Needs,
    /// By event and field.
    shares: BTreeMap<(usize, usize), Share>,
    /// By span, the cycles after which it is stuck.
    limits: BTreeMap<usize, u32>,
}

impl<'c> Program<'c> {
    pub fn new(conditions: &Conditions, core: &'c Core, map: &RegisterMap) -> Result<Self, Refusal> {
        let Conditions { filters, triggers, start, stop } = conditions;
        if let Some(long) = filters.iter().chain(stop).find(|condition| !condition.is_one_step()) {
            return Err(Refusal::Impossible(format!(
                "`{long}` has steps, a count or a time, which only a trigger or a start can"
            )));
        }
        let (short, long): (Vec<_>, Vec<_>) = triggers.iter().cloned().partition(Condition::is_one_step);
        let starts_long = start.as_ref().is_some_and(|start| !start.is_one_step());
        if long.len() + usize::from(starts_long) > 1 || start.is_some() && !long.is_empty() && !short.is_empty() {
            let cause = "a core follows one condition with steps, a count or a time, and beside it either a start or \
                         triggers that have none";
            return Err(Refusal::Impossible(cause.into()));
        }
        let mut triggers = long.into_iter().chain(Condition::any(&short));
        let bind = |condition: &Option<Condition>| condition.as_ref().map(|it| it.bind(core)).transpose();
        let [trigger, others, start, stop] =
            [bind(&triggers.next())?, bind(&triggers.next())?, bind(start)?, bind(stop)?];
        let bound_filters = filters.iter().map(|filter| filter.bind(core)).collect::<Result<Vec<_>, _>>()?;

        Condition::check_together(filters, core)?;

        let (shares, limits, needs) = Default::default();
        let mut program = Self {
            core,
            filters: BTreeMap::new(),
            trigger: None,
            other_triggers: None,
            start: None,
            stop: None,
            needs,
            shares,
            limits,
        };
        let all = || bound_filters.iter().chain(&trigger).chain(&others).chain(&start).chain(&stop);
        program.share_fields(all(), &bound_filters, map)?;
        all().try_for_each(|bound| program.add_limits(bound, map))?;
        for (filter, bound) in filters.iter().zip(&bound_filters) {
            program.add_filter(filter, bound)?;
        }
        let sequence = |bound: Option<Bound<Demand>>| bound.map(|bound| program.sequence(&bound)).transpose();
        let [trigger, other_triggers, start, stop] =
            [sequence(trigger)?, sequence(others)?, sequence(start)?, sequence(stop)?];
        Ok(Self { trigger, other_triggers, start, stop, ..program })
    }

    fn integer(&self, (event, field): (usize, usize)) -> &'c IntegerType {
        &self.core.events[event].fields[field].number.as_ref().expect("only numbers are tested").integer
    }

    fn names(&self, (event, field): (usize, usize)) -> (String, String) {
        (self.core.events[event].name.clone(), self.core.events[event].fields[field].name.clone())
    }

    fn share_fields<'b>(
        &mut self,
        all: impl Iterator<Item = &'b Bound<Demand>>,
        filters: &[Bound<Demand>],
        map: &RegisterMap,
    ) -> Result<(), Refusal> {
        let mut tests = BTreeMap::<_, Vec<_>>::new();
        for bound in all {
            for atom in bound.steps.iter().flat_map(|when| when.formula().atoms()) {
                if let Some((event, demand)) = atom.test().map(|test| &bound.tests[test]) {
                    tests.entry((*event, demand.field)).or_default().push(&demand.test);
                }
            }
        }
        for (place, tests) in tests {
            let ((event, field), ty) = (self.names(place), self.integer(place));
            let has = |setting| map.get(&setting).is_some();
            let has_match = has(Setting::Mask(event.clone(), field.clone()));
            let bounds = (0..).take_while(|at| has(Setting::Bound(event.clone(), field.clone(), *at))).count();
            let fits = |share: &Share| share.bounds.len() <= bounds;
            // A further domain's filter asks that all of its event's masks match, so it shares none.
            let is_bare =
                self.core.events[place.0].domain == 0 || !filters.iter().any(|it| it.subjects.contains(&place.0));
            let is_own = filters.iter().flat_map(|it| &it.tests).any(|(event, demand)| (*event, demand.field) == place);
            let may_match = is_bare || is_own && tests.iter().all(|test| *test == tests[0] && is_pattern(ty, test));
            let (as_it_is, with_match) =
                (Share::new(ty, &tests, has_match && may_match), Share::new(ty, &tests, may_match));
            let choices = [as_it_is.clone().filter(fits), with_match.clone().filter(fits), as_it_is, with_match];
            let is_float = self.core.events[place.0].fields[place.1].number.as_ref().is_some_and(|it| it.is_float);
            let most_bounds = if ty.bits > limits::COMPARED_BITS || is_float { 0 } else { limits::BOUNDS as usize };
            let share = choices.into_iter().flatten().find(|share| share.bounds.len() <= most_bounds).ok_or_else(|| {
                Refusal::Impossible(format!(
                    "no core can test `{event}.{field}` in so many ways: it has one mask, and at most {most_bounds} bounds"
                ))
            })?;
            if share.pattern.is_some() && !has_match {
                self.needs.add_match(self.core, map, &self.core.events[place.0], &field);
            }
            if !fits(&share) {
                self.needs.add_compare(self.core, map, &self.core.events[place.0], &field, share.bounds.len() as u32);
            }
            self.shares.insert(place, share);
        }
        Ok(())
    }

    fn add_limits(&mut self, bound: &Bound<Demand>, map: &RegisterMap) -> Result<(), Refusal> {
        for (hang, cycles) in bound.hangs.iter().zip(bound.limits(|time| Ok(time.cycles_at(self.core.hz)))?) {
            let span = &self.core.spans[hang.span];
            let refuse =
                |why: &str| Refusal::Impossible(format!("a core can watch the span `{}` only {why}", span.name));
            if !self.core.can_watch(span) {
                return Err(refuse("if it begins and ends with two events of the main clock"));
            }
            let cycles = cycles.try_into().map_err(|_| refuse(&format!("for up to {} cycles", u32::MAX)))?;
            if self.limits.insert(hang.span, cycles).is_some_and(|other| other != cycles) {
                return Err(refuse("for one time at once"));
            }
        }
        let spans = || self.limits.keys().map(|span| self.core.spans[*span].name.clone());
        if spans().any(|span| map.get(&Setting::StuckAfter(span)).is_none()) {
            self.needs.add_stuck(map, spans());
        }
        Ok(())
    }

    fn add_filter(&mut self, filter: &Condition, bound: &Bound<Demand>) -> Result<(), Refusal> {
        let When::Event(formulas, _) = &bound.steps[0] else { unreachable!("a filter has no time") };
        if bound.subjects.iter().all(|event| formulas[*event] == Formula::Constant(true)) {
            let cause = format!("the filter `{filter}` needs a field and a value, as in EVENT.FIELD=VALUE");
            return Err(Refusal::Impossible(cause));
        }
        for event in &bound.subjects {
            let both = self.filters.remove(event).into_iter().chain([self.lower(bound, &formulas[*event])]);
            self.filters.insert(*event, Formula::all(both));
        }
        Ok(())
    }

    fn sequence(&self, bound: &Bound<Demand>) -> Result<Sequence, Refusal> {
        let steps = bound.steps.iter().map(|when| match when {
            When::Event(formulas, by_hang) => Step::Event(
                formulas.iter().map(|formula| self.lower(bound, formula)).collect(),
                self.lower(bound, by_hang),
            ),
            When::Level(formula) => Step::Level(self.lower(bound, formula)),
        });
        Ok(Sequence { steps: steps.collect(), stages: bound.stages(|time| Ok(time.cycles_at(self.core.hz)))? })
    }

    fn lower(&self, bound: &Bound<Demand>, formula: &Formula) -> Logic {
        let of_field = |test: usize, when: fn(FieldBit) -> Input| {
            let (event, demand) = &bound.tests[test];
            let place = (*event, demand.field);
            let (event, field) = self.names(place);
            let input = |test| Formula::Atom(when(FieldBit { event: event.clone(), field: field.clone(), test }));
            self.shares[&place].formula(self.integer(place), &demand.test).map(&input)
        };
        let span = |hang: usize| self.core.spans[bound.hangs[hang].span].name.clone();
        formula.map(&|atom| match atom {
            Atom::Fired(event) => self.fired(event),
            Atom::Own(test) | Atom::Holds(test) => of_field(test, Input::Is),
            Atom::Passed(test) => Formula::all([self.fired(bound.tests[test].0), of_field(test, Input::Is)]),
            Atom::Held(test) => of_field(test, Input::Was),
            Atom::Stuck(hang) => Formula::Atom(Input::Stuck(span(hang))),
            Atom::Sticks(hang) => Formula::Atom(Input::Sticks(span(hang))),
        })
    }

    pub fn fired(&self, event: usize) -> Logic {
        Formula::Atom(Input::Fired(self.core.events[event].name.clone()))
    }

    /// Whether it tests a field of the event of this name.
    pub fn tests(&self, event: &str) -> bool {
        self.shares.keys().any(|(index, _)| self.core.events[*index].name == event)
    }

    /// Each with the names of its event and field.
    pub fn patterns(&self) -> impl Iterator<Item = (String, String, &Pattern)> {
        let named = |(place, pattern)| {
            let (event, field) = self.names(place);
            (event, field, pattern)
        };
        self.shares.iter().filter_map(|(place, share)| Some((*place, share.pattern.as_ref()?))).map(named)
    }

    /// The masks, values and bounds, and the limits of spans.
    pub fn field_values(&self) -> Values {
        let bytes = |number: &BigInt| number.to_bytes_le().1;
        let mut values = Values::new();
        for (event, field, (mask, value)) in self.patterns() {
            values.push((Setting::Mask(event.clone(), field.clone()), bytes(mask)));
            values.push((Setting::Value(event, field), bytes(value)));
        }
        for (place, share) in &self.shares {
            let ((event, field), ty) = (self.names(*place), self.integer(*place));
            for (at, bound) in (0..).zip(&share.bounds) {
                values.push((Setting::Bound(event.clone(), field.clone(), at), bytes(&(ty.values().end() - bound))));
            }
        }
        for (span, cycles) in &self.limits {
            values.push((Setting::StuckAfter(self.core.spans[*span].name.clone()), cycles.to_le_bytes().to_vec()));
        }
        values
    }

    /// Whether `logic` asks just what the switches of `event` do: that all its fields match.
    pub fn is_all_matches(&self, event: usize, logic: &Logic) -> bool {
        let own = self.patterns().filter(|(owner, ..)| *owner == self.core.events[event].name);
        let inputs = own.map(|(event, field, _)| Input::Is(FieldBit { event, field, test: FieldTest::Matches }));
        let input = |term: &Logic| if let Formula::Atom(input) = term { Some(input.clone()) } else { None };
        logic.terms().into_iter().map(input).collect::<Option<BTreeSet<_>>>() == Some(inputs.collect())
    }

    /// The [`Setting::Rejects`] that give a further domain's `event` the filter `logic` together with its switch, if any
    /// do.
    pub fn rejects(&self, event: usize, logic: &Logic) -> Option<Values> {
        let bounded_field = |term: &Logic| {
            let field = |input| match input {
                Input::Is(FieldBit { test: FieldTest::Matches, .. }) => None,
                Input::Is(bit) if bit.event == self.core.events[event].name => Some(bit.field),
                _ => None,
            };
            let mut fields = term.atoms().into_iter().map(field).collect::<Option<BTreeSet<_>>>()?;
            fields.pop_first().filter(|_| fields.is_empty())
        };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        logic.terms().into_iter().for_each(|term| groups.entry(bounded_field(term)).or_default().push(term.clone()));
        let rest = Formula::all(groups.remove(&None).unwrap_or_default());
        let shares = self.shares.iter().filter(|(place, _)| place.0 == event);
        let values = shares.filter_map(|(place, share)| {
            let (event, field) = self.names(*place);
            let test = |input| {
                if let Input::Is(bit) = input { Formula::Atom(bit.test) } else { unreachable!("it is a bound's") }
            };
            let accepts = Formula::all(groups.remove(&Some(field.clone()))?).map(&test);
            Some((Setting::Rejects(event, field), share.rejects(&accepts).to_le_bytes().to_vec()))
        });
        self.is_all_matches(event, &rest).then(|| values.collect())
    }

    /// The switches that give the trigger, if they can. In a core that has no table to do better, an event that is
    /// filtered triggers only when it passes its filter.
    pub fn trigger_switches(&self, has_tables: bool) -> Option<Values> {
        let Some(trigger) = &self.trigger else { return Some(Values::new()) };
        let [Step::Event(events, Formula::Constant(false))] = &trigger.steps[..] else { return None };
        let switch = |(event, logic): (usize, &Logic)| {
            let is_on = *logic != Formula::Constant(false);
            let is_close = *logic == Formula::Constant(true) && !has_tables && self.filters.contains_key(&event);
            let setting = Setting::Trigger(self.core.events[event].name.clone());
            (!is_on || is_close || self.is_all_matches(event, logic)).then(|| (setting, vec![is_on.into()]))
        };
        events
            .iter()
            .enumerate()
            .map(switch)
            .collect::<Option<_>>()
            .filter(|_| trigger.is_one_step() && self.other_triggers.is_none())
    }

    /// The settings of a core that leaves its tables unused, if that will do.
    pub fn as_switches(&self, map: &RegisterMap) -> Option<Values> {
        let filter = |(event, logic): (&usize, &Logic)| {
            let is_on = *logic != Formula::Constant(true);
            let switch = is_on.then(|| (Setting::Filter(self.core.events[*event].name.clone()), vec![1]));
            (!is_on || self.is_all_matches(*event, logic)).then_some(switch)
        };
        let filters = self.filters.iter().map(filter).collect::<Option<Vec<_>>>()?.into_iter().flatten();
        let has_tables = !map.memories.is_empty() || self.needs.brings_tables();
        let values = filters.chain(self.trigger_switches(has_tables)?).chain(self.field_values());
        (self.start.is_none() && self.stop.is_none()).then(|| values.collect())
    }
}
