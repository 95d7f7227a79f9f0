//! The layout of a truth table, which the hardware and the compiler share.
//!
//! Each *selector* chooses one of the table's [`Input`]s, or none. Together they are the address of a row, whose bits
//! are the [`Column`]s. The inputs that a condition needs are chosen in order, so selector `k` need only reach those
//! from `k` to `k + reach - 1`.

use super::Core;
use crate::control::{Memory, RegisterMap, Setting, Store};
use crate::layout::bits_for;

/// The truth table of one clock domain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    /// The index of that domain.
    pub domain: usize,
    /// All that its selectors can choose from.
    pub inputs: Vec<Input>,
    /// The bits of a row's address.
    pub selectors: u32,
    /// The bits of a row, from the lowest.
    pub columns: Vec<Column>,
}

/// A fact about a cycle that the core works out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// This event fires, whether or not it is recorded.
    Fired(String),
    /// A field passes a test, whether or not its event fires.
    Is(FieldBit),
    /// A state's field did a cycle earlier.
    Was(FieldBit),
    /// A span of this name has been open for its [`Setting::StuckAfter`], and does not end in the cycle.
    Stuck(String),
    /// That is so, and was not a cycle earlier, or the sequencer has only just begun to listen.
    Sticks(String),
}

/// One test of one field.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldBit {
    /// The name of its event.
    pub event: String,
    /// Its own name.
    pub field: String,
    /// What is asked of it.
    pub test: FieldTest,
}

/// What a core can ask of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FieldTest {
    /// It equals its [`Setting::Value`] under its [`Setting::Mask`].
    Matches,
    /// It is more than its [`Setting::Bound`] of this number.
    Above(u32),
    /// It equals that bound.
    Equals(u32),
}

/// What one bit of a row decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// This stage of the sequence finds the cycle.
    Stage(u32),
    /// The one step that triggers, or starts the recording, beside the sequence finds it.
    Lone,
    /// Recording stops.
    Stop,
    /// This event passes its filter. Only the main domain has these.
    Keep(String),
}

impl Table {
    /// The table of `domain`, with at most `selectors`, in a core whose `map` has its masks and bounds.
    pub fn new(core: &Core, map: &RegisterMap, domain: usize, stages: u32, selectors: u32) -> Self {
        let events = || core.events.iter().filter(|event| event.domain == domain);
        let mut inputs = Vec::new();
        for event in events() {
            let tests = map.registers.iter().flat_map(|register| match &register.setting {
                Setting::Mask(owner, field) if *owner == event.name => vec![(field, FieldTest::Matches)],
                Setting::Bound(owner, field, at) if *owner == event.name => {
                    vec![(field, FieldTest::Above(*at)), (field, FieldTest::Equals(*at))]
                }
                _ => Vec::new(),
            });
            let bits = tests.map(|(field, test)| FieldBit { event: event.name.clone(), field: field.clone(), test });
            let bits: Vec<_> = bits.collect();
            inputs.push(Input::Fired(event.name.clone()));
            inputs.extend(bits.iter().cloned().map(Input::Is));
            inputs.extend(bits.into_iter().filter(|_| event.is_state).map(Input::Was));
        }
        for register in map.registers.iter().filter(|_| domain == 0) {
            if let Setting::StuckAfter(span) = &register.setting {
                inputs.extend([Input::Stuck(span.clone()), Input::Sticks(span.clone())]);
            }
        }

        let keeps = events().filter(|_| domain == 0).map(|event| Column::Keep(event.name.clone()));
        let columns = (0..stages).map(Column::Stage).chain([Column::Lone, Column::Stop]).chain(keeps).collect();
        Self { domain, selectors: selectors.min(inputs.len() as u32).max(1), inputs, columns }
    }

    /// The tables that `map` has, the main domain's first.
    pub fn all(core: &Core, map: &RegisterMap) -> Vec<Self> {
        let table = |memory: &Memory| match memory.store {
            Store::Table(domain) => Some(Self::new(core, map, domain, map.stages(), memory.rows.ilog2())),
            Store::Stages => None,
        };
        map.memories.iter().filter_map(table).collect()
    }

    /// The inputs that a selector can choose, with the settings 1, 2 and so on. With 0 it gives zero.
    pub fn reach(&self, selector: u32) -> &[Input] {
        let spare = self.inputs.len().saturating_sub(self.selectors as usize);
        self.inputs.get(selector as usize..=selector as usize + spare).unwrap_or_default()
    }

    /// The width of a [`Setting::Select`].
    pub fn selector_bits(&self) -> u32 {
        bits_for(self.reach(0).len() as u64)
    }

    /// For each of `inputs`, which are in the table's order and no more than it has selectors: one, and its setting.
    pub(super) fn choose(&self, inputs: &[&Input]) -> Vec<(u32, u32)> {
        let mut selectors = 0..self.selectors;
        let choice = |input: &&Input| {
            let reaching =
                |selector| Some((selector, self.reach(selector).iter().position(|it| it == *input)? as u32 + 1));
            selectors.find_map(reaching).expect("a selector reaches as far as the inputs after it allow")
        };
        inputs.iter().map(choice).collect()
    }
}
