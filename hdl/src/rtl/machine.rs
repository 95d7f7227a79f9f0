//! State machines with named states.

use std::fmt::Debug;

use tracefab_schema::layout::bits_for;

use super::block::{Block, net};
use super::netlist::{self, Driver, Node, OneHot, OneHotState, Sig};
use super::signal::{any, constant, high, make};

/// A state register. The variants of `S` name its states: `SendStop` becomes `SEND_STOP`.
#[derive(Clone, Debug)]
pub struct Machine<S> {
    states: Vec<S>,
    /// For each state, its code, or the number of its bit.
    codes: Vec<Sig>,
    register: Sig,
    /// The register's next value, if it has a bit for each state.
    one_hot_next: Option<Sig>,
}

impl Block {
    /// A machine whose states are numbered in binary. Reset puts it in the first.
    #[track_caller]
    pub fn machine<S: Copy + Debug>(self, name: &str, states: &[S]) -> Machine<S> {
        let codes = codes(states);
        Machine { states: states.to_vec(), register: self.state_from(name, codes[0]), codes, one_hot_next: None }
    }

    /// A machine with a flip-flop for each state, so that [`Machine::is`] takes no logic. Reset puts it in the first.
    #[track_caller]
    pub fn one_hot_machine<S: Copy + Debug>(self, name: &str, states: &[S]) -> Machine<S> {
        let (codes, width) = (codes(states), states.len() as u32);
        let register = self.state_from(name, high().resize(width)).note("One bit for each state");
        let state =
            |number: &Sig| OneHotState { number: *number, is_current: bit(register, *number), exits: Vec::new() };
        let driver = Driver::NextState(OneHot { states: codes.iter().map(state).collect() });
        let next = net(self.index, &format!("{name}_next"), width, driver);
        Machine { states: states.to_vec(), codes, register: register.otherwise(next), one_hot_next: Some(next) }
    }
}

impl<S: Copy + Debug + PartialEq> Machine<S> {
    /// Whether it is in `state`.
    #[track_caller]
    pub fn is(&self, state: S) -> Sig {
        let code = self.codes[self.number(state)];
        if self.one_hot_next.is_some() { bit(self.register, code) } else { self.register.equals(code) }
    }

    /// Whether it is in one of `states`.
    #[track_caller]
    pub fn is_any(&self, states: &[S]) -> Sig {
        any(states.iter().map(|state| self.is(*state)))
    }

    /// It moves from `from` to `to` if `condition` holds and no earlier condition does. With none, it stays.
    #[track_caller]
    pub fn go(&self, from: S, condition: Sig, to: S) -> &Self {
        let (source, target) = (self.number(from), self.number(to));
        let is_possible = !condition.is_all(false) && !self.is_already_taken(source, condition);
        match self.one_hot_next {
            None => self.register.when(self.is(from) & condition, self.codes[target]),
            Some(next) => next.edit_net(|net| {
                if let Driver::NextState(machine) = &mut net.driver {
                    machine.states[source].exits.extend(is_possible.then_some((condition, target)));
                }
            }),
        };
        self
    }

    /// Sets the comment beside its register.
    #[must_use]
    pub fn note(self, comment: &str) -> Self {
        self.register.note(comment);
        self
    }

    /// Whether a one-hot state has an earlier exit that is taken whenever `condition` holds.
    fn is_already_taken(&self, state: usize, condition: Sig) -> bool {
        let terms = |all: Sig| if let Node::Bitwise("&", terms) = all.node() { terms } else { vec![all] };
        let earlier: Vec<_> = netlist::with(|netlist| {
            match self.one_hot_next.and_then(|next| netlist.whole_net(next)).map(|net| &netlist.nets[net].driver) {
                Some(Driver::NextState(machine)) => machine.states[state].exits.iter().map(|exit| exit.0).collect(),
                _ => Vec::new(),
            }
        });
        let own = terms(condition);
        earlier.into_iter().any(|exit| exit.is_all(true) || terms(exit).iter().all(|term| own.contains(term)))
    }

    #[track_caller]
    fn number(&self, state: S) -> usize {
        self.states.iter().position(|it| *it == state).unwrap_or_else(|| panic!("the machine has no state {state:?}"))
    }
}

fn bit(register: Sig, number: Sig) -> Sig {
    make(Node::Part(register, number), 1)
}

fn codes<S: Debug>(states: &[S]) -> Vec<Sig> {
    assert!(states.len() >= 2, "a machine has at least two states");
    let bits = bits_for(states.len() as u64 - 1);
    states.iter().zip(0..).map(|(state, code)| constant(code, bits).named(&snake_case(state).to_uppercase())).collect()
}

/// The name of an enum's variant in the style of a net: `send_stop` for `SendStop`.
pub fn snake_case(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars().filter(char::is_ascii_alphanumeric) {
        name.extend((letter.is_ascii_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}
