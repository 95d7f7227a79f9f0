//! What one cycle must show.

use std::ops::Not;

/// A fact about a cycle. Events, tests and hangs go by their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    /// The event that is being judged passes this test.
    Own(usize),
    /// This event fires.
    Fired(usize),
    /// This test's event fires and passes it.
    Passed(usize),
    /// This test's state passes it, after any change in this cycle.
    Holds(usize),
    /// It did a cycle earlier.
    Held(usize),
    /// A span has been open for as long as this [`Hang`](crate::Hang) says, and does not end in the cycle.
    Stuck(usize),
    /// That is so, and was not a cycle earlier.
    Sticks(usize),
}

/// A Boolean function of atoms, with its constants folded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula<A = Atom> {
    /// Always this.
    Constant(bool),
    /// As the atom.
    Atom(A),
    /// The opposite.
    Not(Box<Self>),
    /// This answer as soon as one term gives it: `true` for "any", `false` for "all".
    Either(bool, Vec<Self>),
}

/// The cycles in which a step's expression is true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum When {
    /// Those with an event that meets its formula. There is one for each declared event. The last formula needs no
    /// event: it is met when a span becomes stuck.
    Event(Vec<Formula>, Formula),
    /// Those that meet this formula, whether or not anything fires.
    Level(Formula),
}

impl Atom {
    /// The test that it rests on.
    pub fn test(self) -> Option<usize> {
        match self {
            Self::Own(test) | Self::Passed(test) | Self::Holds(test) | Self::Held(test) => Some(test),
            Self::Fired(_) | Self::Stuck(_) | Self::Sticks(_) => None,
        }
    }
}

impl<A: Clone + PartialEq> Formula<A> {
    /// True if any term is.
    pub fn any(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::either(true, terms)
    }

    /// True if every term is.
    pub fn all(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::either(false, terms)
    }

    fn either(answer: bool, terms: impl IntoIterator<Item = Self>) -> Self {
        let mut open: Vec<Self> = terms.into_iter().filter(|term| *term != Self::Constant(!answer)).collect();
        open.dedup();
        match open.len() {
            _ if open.contains(&Self::Constant(answer)) => Self::Constant(answer),
            0 => Self::Constant(!answer),
            1 => open.remove(0),
            _ => Self::Either(answer, open),
        }
    }

    /// Its value, given those of the atoms. `None` is unknown.
    pub fn value(&self, of: &impl Fn(A) -> Option<bool>) -> Option<bool> {
        match self {
            Self::Constant(answer) => Some(*answer),
            Self::Atom(atom) => of(atom.clone()),
            Self::Not(inner) => inner.value(of).map(bool::not),
            Self::Either(answer, terms) => {
                let mut otherwise = Some(!answer);
                for term in terms {
                    match term.value(of) {
                        Some(value) if value == *answer => return Some(value),
                        Some(_) => {}
                        None => otherwise = None,
                    }
                }
                otherwise
            }
        }
    }

    /// The terms that must all be true for it to be.
    pub fn terms(&self) -> Vec<&Self> {
        match self {
            Self::Constant(true) => Vec::new(),
            Self::Either(false, terms) => terms.iter().flat_map(Self::terms).collect(),
            _ => vec![self],
        }
    }

    /// Its atoms, repeats included.
    pub fn atoms(&self) -> Vec<A> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Atom(atom) => vec![atom.clone()],
            Self::Not(inner) => inner.atoms(),
            Self::Either(_, terms) => terms.iter().flat_map(Self::atoms).collect(),
        }
    }

    /// The same function of other formulas.
    pub fn map<B: Clone + PartialEq>(&self, with: &impl Fn(A) -> Formula<B>) -> Formula<B> {
        match self {
            Self::Constant(answer) => Formula::Constant(*answer),
            Self::Atom(atom) => with(atom.clone()),
            Self::Not(inner) => !inner.map(with),
            Self::Either(answer, terms) => Formula::either(*answer, terms.iter().map(|term| term.map(with))),
        }
    }
}

impl<A> Not for Formula<A> {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Constant(answer) => Self::Constant(!answer),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }
}

impl When {
    /// One formula for the whole cycle. Its [`Atom::Own`] are exact where an event fires at most once in a cycle.
    pub fn formula(&self) -> Formula {
        match self {
            Self::Level(formula) => formula.clone(),
            Self::Event(formulas, by_hang) => {
                let fires =
                    |(event, own): (usize, &Formula)| Formula::all([Formula::Atom(Atom::Fired(event)), own.clone()]);
                Formula::any(formulas.iter().enumerate().map(fires).chain([by_hang.clone()]))
            }
        }
    }
}
