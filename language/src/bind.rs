//! Looks up a condition's names, and decides which event each part of it is about.
//!
//! A condition is asked of one event at a time, its *subject*. In an `and`, the first term that needs an event names
//! the subjects; a state counts only if no other event does. The other terms ask the subject where they can, so
//! `bus_* and not bus_write` is about one event. What they ask of any other is asked of the same cycle, so
//! `put and gate.open` is a `put` while the gate is open.

use std::collections::{BTreeMap, BTreeSet};

use wildmatch::WildMatch;

use crate::possible::can_be_met;
use crate::syntax::{Expression, Form};
use crate::{Atom, Comparison, Condition, Formula, Operator, QueryError, Tested, Time, When};

type Result<T> = std::result::Result<T, QueryError>;
type Events = BTreeSet<usize>;

/// An event that a condition can name.
#[derive(Clone, Debug)]
pub struct Declared {
    /// Several may share one.
    pub name: String,
    /// How conditions treat it.
    pub role: Role,
    /// The names of its fields, to suggest.
    pub fields: Vec<String>,
}

/// How conditions treat an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its fields have values only in the cycle in which it fires.
    Event,
    /// Its fields hold until it next fires.
    State,
    /// The core adds it, and only a name with its colon reaches it: `fsm:report`, `tracefab:*`.
    Added,
}

/// The events, fields and spans of a trace or a core.
pub trait Vocabulary {
    /// What a comparison comes to for one field.
    type Test: Tested;

    /// Elsewhere, an event is its index in this list.
    fn events(&self) -> Vec<Declared>;

    /// `None` if the event has no such field.
    fn test(&self, event: usize, field: &str, comparison: &Comparison) -> Option<Result<Self::Test>>;

    /// The names of the spans. Elsewhere, a span is its index in this list.
    fn spans(&self) -> Vec<&str>;
}

/// What `SPAN stuck for TIME` asks of one span.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hang {
    /// Its index.
    pub span: usize,
    /// How long one must have been open.
    pub time: Time,
}

/// A condition whose names have been looked up.
#[derive(Clone, Debug)]
pub struct Bound<T> {
    /// What the atoms refer to, each with its event.
    pub tests: Vec<(usize, T)>,
    /// What the atoms of `stuck` refer to.
    pub hangs: Vec<Hang>,
    /// One for each step.
    pub steps: Vec<When>,
    /// The events that the first step is about.
    pub subjects: BTreeSet<usize>,
    /// The events that any step mentions.
    pub named: BTreeSet<usize>,
    pub(crate) forms: Vec<Form>,
}

impl Condition {
    /// Looks up its names. One that is not declared is an error, and so is a step that nothing can meet.
    pub fn bind<V: Vocabulary>(&self, vocabulary: &V) -> Result<Bound<V::Test>> {
        let mut binder =
            Binder { vocabulary, events: vocabulary.events(), tests: Vec::new(), hangs: Vec::new(), futile: None };
        let (mut nodes, mut steps) = (Vec::new(), Vec::new());
        for (step, number) in self.steps.iter().zip(1..) {
            let node = binder.node(&step.expression)?;
            let when = match step.form {
                Form::Lasts(_) => When::Level(binder.in_cycle(&node, Atom::Holds)),
                _ => When::Event(binder.for_each_event(&node), binder.by_hang(&node)),
            };
            let cause = binder.futile.take().unwrap_or_else(|| "its terms contradict each other".into());
            if !can_be_met(&when.formula(), &binder.tests) {
                let step =
                    if self.steps.len() > 1 { format!("what step {number} looks for in ") } else { String::new() };
                return Err(QueryError::Mismatch(format!("{step}`{self}` can never be true: {cause}")));
            }
            nodes.push(node);
            steps.push(when);
        }
        Ok(Bound {
            steps,
            subjects: nodes[0].subjects.clone().unwrap_or_else(|| nodes[0].named.clone()),
            named: nodes.iter().flat_map(|node| &node.named).copied().collect(),
            forms: self.steps.iter().map(|step| step.form).collect(),
            tests: binder.tests,
            hangs: binder.hangs,
        })
    }

    /// Refuses `conditions` that an event must all meet, if those about the same events contradict each other.
    pub fn check_together(conditions: &[Self], vocabulary: &impl Vocabulary) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for condition in conditions.iter().filter(|it| conditions.len() > 1 && it.is_one_step()) {
            groups.entry(condition.bind(vocabulary)?.subjects).or_default().push(condition);
        }
        groups.values().filter(|group| group.len() > 1).try_for_each(|group| {
            let text = Vec::from_iter(group.iter().map(|it| format!("({it})"))).join(" and ");
            let terms = group.iter().map(|it| it.steps[0].expression.clone());
            Self::of(&text, Expression::All(terms.collect())).bind(vocabulary).map(drop)
        })
    }
}

/// The positions among `names` of those that `pattern` matches. It is an error if no `what` does.
pub fn matching<'a>(what: &str, pattern: &str, names: impl Iterator<Item = &'a str> + Clone) -> Result<Vec<usize>> {
    let wild = WildMatch::new(pattern);
    let found: Vec<_> = names.clone().enumerate().filter(|(_, name)| wild.matches(name)).map(|(at, _)| at).collect();
    if found.is_empty() { Err(QueryError::unknown(what, pattern, names)) } else { Ok(found) }
}

struct Node {
    term: Term,
    /// Every event that it mentions.
    named: Events,
    /// It can be true only of these events. `None` if it needs none, as `not put` does.
    subjects: Option<Events>,
}

enum Term {
    Fires,
    /// The test of each event that has the field.
    Passes(BTreeMap<usize, usize>),
    Rose(Box<Node>),
    /// The hang of each span that it names.
    Stuck(Vec<usize>),
    Not(Box<Node>),
    /// With the positions of the terms that name its subjects.
    All(Vec<Node>, Vec<usize>),
    Any(Vec<Node>),
}

struct Binder<'v, V: Vocabulary> {
    vocabulary: &'v V,
    events: Vec<Declared>,
    tests: Vec<(usize, V::Test)>,
    hangs: Vec<Hang>,
    /// Why a comparison of the present step passes no value, if one does.
    futile: Option<String>,
}

impl<V: Vocabulary> Binder<'_, V> {
    fn node(&mut self, expression: &Expression) -> Result<Node> {
        let needing = |term, named: Events| Node { term, subjects: Some(named.clone()), named };
        let named_by = |nodes: &[Node]| nodes.iter().flat_map(|node| &node.named).copied().collect();
        Ok(match expression {
            Expression::Name(name) => match self.events_named(name) {
                events if events.is_empty() => {
                    let flag = self.node(&Expression::Compare(Comparison::new(name, Operator::NotEqual, "0")));
                    let names = self.events.iter().map(|event| &*event.name);
                    let unknown = QueryError::unknown("event", name, names);
                    flag.map_err(|error| if name.contains(['.', '[']) { error } else { unknown })?
                }
                events => needing(Term::Fires, events),
            },
            Expression::Compare(comparison) => {
                let tests = self.tests_of(comparison)?;
                let named = tests.keys().copied().collect();
                needing(Term::Passes(tests), named)
            }
            Expression::Rose(inner) => {
                let inner = self.node(inner)?;
                let is_value = |atom: &Atom| matches!(atom, Atom::Held(_));
                if !self.in_cycle(&inner, Atom::Held).atoms().iter().all(is_value) || inner.has_edge() {
                    let cause = "`rose` and `fell` take the fields of states, which are events with `on = \"change\"`";
                    return Err(QueryError::Mismatch(cause.into()));
                }
                let named = inner.named.clone();
                needing(Term::Rose(Box::new(inner)), named)
            }
            Expression::Stuck(pattern, time) => {
                let spans = matching("span", pattern, self.vocabulary.spans().into_iter())?;
                let first = self.hangs.len();
                self.hangs.extend(spans.into_iter().map(|span| Hang { span, time: *time }));
                Node { term: Term::Stuck((first..self.hangs.len()).collect()), named: Events::new(), subjects: None }
            }
            Expression::Not(inner) => {
                let inner = self.node(inner)?;
                Node { named: inner.named.clone(), term: Term::Not(Box::new(inner)), subjects: None }
            }
            Expression::Any(terms) => {
                let nodes = terms.iter().map(|term| self.node(term)).collect::<Result<Vec<_>>>()?;
                Node { named: named_by(&nodes), subjects: subjects_of(nodes.iter()), term: Term::Any(nodes) }
            }
            Expression::All(terms) => {
                let nodes = terms.iter().map(|term| self.node(term)).collect::<Result<Vec<_>>>()?;
                let leaders = self.leaders(&nodes);
                let subjects =
                    (!leaders.is_empty()).then(|| leaders.iter().flat_map(|at| nodes[*at].led()).copied().collect());
                Node { named: named_by(&nodes), subjects, term: Term::All(nodes, leaders) }
            }
        })
    }

    /// The terms of an `and` that name its subjects: the first that needs an event, or else all that read states.
    fn leaders(&self, terms: &[Node]) -> Vec<usize> {
        let needs_event =
            |term: &Node| term.subjects.as_ref().is_some_and(|it| !it.iter().any(|it| self.is_state(*it)));
        if let Some(first) = terms.iter().position(needs_event) {
            return vec![first];
        }
        // Negations alone only leave events out.
        let asks_for_one = terms.iter().any(|it| it.subjects.is_some() || self.by_hang(it) != Formula::Constant(false));
        let reads_states =
            |it: &Node| !it.named.is_empty() && it.named.iter().all(|it| self.is_state(*it)) && !it.has_edge();
        (0..terms.len())
            .filter(|&at| terms[at].subjects.is_some() || asks_for_one && reads_states(&terms[at]))
            .collect()
    }

    fn is_state(&self, event: usize) -> bool {
        self.events[event].role == Role::State
    }

    fn events_named(&self, pattern: &str) -> Events {
        let wild = WildMatch::new(pattern);
        let is_named =
            |event: &Declared| (event.role != Role::Added || pattern.contains(':')) && wild.matches(&event.name);
        (0..self.events.len()).filter(|event| is_named(&self.events[*event])).collect()
    }

    /// An event fails if it lacks the field or has it with another type; that is an error only if every event does.
    fn tests_of(&mut self, comparison: &Comparison) -> Result<BTreeMap<usize, usize>> {
        let name = &*comparison.field;
        let qualified = name.match_indices('.').map(|(at, _)| (&name[..at], &name[at + 1..]));
        let (mut tests, mut mismatch) = (BTreeMap::new(), None);
        for (pattern, field) in [("*", name)].into_iter().chain(qualified) {
            for event in self.events_named(pattern) {
                match self.vocabulary.test(event, field, comparison).filter(|_| !tests.contains_key(&event)) {
                    Some(Ok(test)) => {
                        tests.insert(event, self.tests.len());
                        self.tests.push((event, test));
                    }
                    Some(Err(error)) => mismatch = Some(error),
                    None => {}
                }
            }
        }
        if !tests.is_empty() {
            let never = |test: &usize| self.tests[*test].1.integer().map(|it| it.1).filter(|it| it.ranges.is_empty());
            let futile = tests.values().map(never).collect::<Option<Vec<_>>>();
            match futile.map(|tests| tests[0].why_none_passes(comparison)) {
                // Among other terms, `level < 0` is harmless, but a value that does not fit is a slip.
                Some(cause) if comparison.operator == Operator::Equal => return Err(QueryError::Mismatch(cause)),
                cause => self.futile = self.futile.take().or(cause),
            }
            return Ok(tests);
        }
        Err(mismatch.unwrap_or_else(|| {
            let spell = |event: &Declared, field: &String| match name.contains('.') {
                true => format!("{}.{field}", event.name),
                false => field.clone(),
            };
            let events = self.events.iter().filter(|event| event.role != Role::Added);
            let known: Vec<_> = events.flat_map(|it| it.fields.iter().map(move |field| spell(it, field))).collect();
            QueryError::unknown("field", name, known.iter().map(String::as_str))
        }))
    }

    fn for_each_event(&self, node: &Node) -> Vec<Formula> {
        let formula = |(index, event): (usize, &Declared)| match event.role {
            Role::Added if !node.named.contains(&index) => Formula::Constant(false),
            _ => self.of_subject(node, index, None),
        };
        self.events.iter().enumerate().map(formula).collect()
    }

    /// What `node` asks when `subject` is judged. `rivals` are the subjects that a term beside it has named.
    fn of_subject(&self, node: &Node, subject: usize, rivals: Option<&Events>) -> Formula {
        let is_named = node.named.contains(&subject);
        let is_of_others = rivals.is_some_and(|rivals| rivals.is_disjoint(&node.named));
        let is_of_states = || rivals.is_some() && node.named.iter().all(|event| self.is_state(*event));
        match &node.term {
            Term::Fires if !is_of_others => Formula::Constant(is_named),
            Term::Passes(tests) if is_named => Formula::Atom(Atom::Own(tests[&subject])),
            Term::Passes(_) if !is_of_others && !is_of_states() => Formula::Constant(false),
            Term::Rose(_) | Term::Stuck(_) if !is_named && rivals.is_none() => Formula::Constant(false),
            Term::Fires | Term::Passes(_) | Term::Rose(_) | Term::Stuck(_) => self.in_cycle(node, Atom::Holds),
            Term::Not(inner) => !self.of_subject(inner, subject, rivals),
            Term::Any(terms) => Formula::any(terms.iter().map(|term| self.of_subject(term, subject, rivals))),
            Term::All(terms, leaders) if rivals.is_some() || leaders.is_empty() => {
                Formula::all(terms.iter().map(|term| self.of_subject(term, subject, rivals)))
            }
            Term::All(terms, leaders) => {
                let led_by = |leader: &usize| {
                    let rivals = Some(terms[*leader].led()).filter(|events| events.contains(&subject))?;
                    let term = |(at, term): (_, &Node)| {
                        self.of_subject(term, subject, (at != *leader || term.subjects.is_none()).then_some(rivals))
                    };
                    Some(Formula::all(terms.iter().enumerate().map(term)))
                };
                Formula::any(leaders.iter().filter_map(led_by))
            }
        }
    }

    /// When `node` is met by a span that becomes stuck, which is to it what a change is to a state.
    fn by_hang(&self, node: &Node) -> Formula {
        let any_of = |terms: &[Node]| Formula::any(terms.iter().map(|term| self.by_hang(term)));
        let needs_event = |term: &Node| term.subjects.iter().flatten().any(|event| !self.is_state(*event));
        match &node.term {
            Term::Stuck(hangs) => Formula::any(hangs.iter().map(|hang| Formula::Atom(Atom::Sticks(*hang)))),
            Term::Any(terms) => any_of(terms),
            Term::All(terms, _) if !terms.iter().any(needs_event) => {
                Formula::all([any_of(terms), self.in_cycle(node, Atom::Holds)])
            }
            _ => Formula::Constant(false),
        }
    }

    /// What `node` asks of a cycle as a whole. `state` says when a state's value is taken.
    fn in_cycle(&self, node: &Node, state: fn(usize) -> Atom) -> Formula {
        match &node.term {
            Term::Fires => Formula::any(node.named.iter().map(|event| Formula::Atom(Atom::Fired(*event)))),
            Term::Passes(tests) => Formula::any(tests.iter().map(|(event, test)| {
                Formula::Atom(if self.is_state(*event) { state(*test) } else { Atom::Passed(*test) })
            })),
            Term::Rose(inner) => Formula::all([self.in_cycle(inner, Atom::Holds), !self.in_cycle(inner, Atom::Held)]),
            Term::Stuck(hangs) => Formula::any(hangs.iter().map(|hang| Formula::Atom(Atom::Stuck(*hang)))),
            Term::Not(inner) => !self.in_cycle(inner, state),
            Term::All(terms, _) => Formula::all(terms.iter().map(|term| self.in_cycle(term, state))),
            Term::Any(terms) => Formula::any(terms.iter().map(|term| self.in_cycle(term, state))),
        }
    }
}

impl Node {
    /// The subjects that it names as a leader.
    fn led(&self) -> &Events {
        self.subjects.as_ref().unwrap_or(&self.named)
    }

    fn has_edge(&self) -> bool {
        match &self.term {
            Term::Rose(_) => true,
            Term::Not(inner) => inner.has_edge(),
            Term::All(terms, _) | Term::Any(terms) => terms.iter().any(Self::has_edge),
            Term::Fires | Term::Passes(_) | Term::Stuck(_) => false,
        }
    }
}

fn subjects_of<'a>(mut nodes: impl Iterator<Item = &'a Node>) -> Option<Events> {
    nodes.try_fold(Events::new(), |mut all, node| {
        all.extend(node.subjects.as_ref()?);
        Some(all)
    })
}
