//! What a condition can name in a core.

use tracefab_language::{
    Comparison, Declared, IntegerTest, IntegerType, Numeral, QueryError, Role, Tested, Vocabulary,
};

use crate::Schema;
use crate::model::{Field, Firing, Type};

/// The events and spans of a core, as its schema or its metadata gives them.
#[derive(Clone, Debug, PartialEq)]
pub struct Core {
    /// Of the main clock.
    pub hz: u64,
    /// Those that have an enable, in the order of the settings.
    pub events: Vec<CoreEvent>,
    /// In the order of their names.
    pub spans: Vec<CoreSpan>,
}

/// An event of a [`Core`].
#[derive(Clone, Debug, PartialEq)]
pub struct CoreEvent {
    /// As in the schema.
    pub name: String,
    /// The index of its clock domain.
    pub domain: usize,
    /// Whether it has `on = "change"`.
    pub is_state: bool,
    /// The tap that it is a channel of.
    pub tap: Option<String>,
    /// Those of its payload.
    pub fields: Vec<CoreField>,
}

/// A field of a [`CoreEvent`].
#[derive(Clone, Debug, PartialEq)]
pub struct CoreField {
    /// As in the schema.
    pub name: String,
    /// `None` for an array, a string or a structure.
    pub number: Option<Number>,
}

/// The type of a field that a core can look at.
#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    /// For a float, an unsigned integer of its size.
    pub integer: IntegerType,
    /// Whether those bits are a float's.
    pub is_float: bool,
}

/// A span of a [`Core`].
#[derive(Clone, Debug, PartialEq)]
pub struct CoreSpan {
    /// As in the schema.
    pub name: String,
    /// The name of the event that begins it.
    pub begin: String,
    /// The name of the event that ends it.
    pub end: String,
}

/// What a comparison asks of the field of this index.
#[derive(Clone, Debug, PartialEq)]
pub struct Demand {
    pub field: usize,
    pub test: IntegerTest,
}

impl Core {
    /// The core that `schema` gives.
    pub fn of(schema: &Schema) -> Self {
        let events = schema.events.iter().filter(|event| !event.firing.is_the_cores_own()).map(|event| CoreEvent {
            name: event.name.clone(),
            domain: event.domain,
            is_state: event.firing == Firing::Change,
            tap: event.tap.clone(),
            fields: event.fields.iter().map(CoreField::of).collect(),
        });
        let spans = schema.spans.iter();
        let spans = spans.map(|it| CoreSpan { name: it.name.clone(), begin: it.begin.clone(), end: it.end.clone() });
        Self::new(schema.clock_hz(), events.collect(), spans.collect())
    }

    /// `spans` may be in any order.
    pub fn new(hz: u64, events: Vec<CoreEvent>, mut spans: Vec<CoreSpan>) -> Self {
        spans.sort_by(|a, b| a.name.cmp(&b.name));
        Self { hz, events, spans }
    }

    /// Whether a core can tell that this span is stuck: it begins and ends with two events of the main clock.
    pub fn can_watch(&self, span: &CoreSpan) -> bool {
        let is_main = |name: &String| self.events.iter().any(|event| event.name == *name && event.domain == 0);
        span.begin != span.end && is_main(&span.begin) && is_main(&span.end)
    }
}

impl CoreField {
    fn of(field: &Field) -> Self {
        let mut integer = IntegerType { bits: field.ty.port_bits(), ..IntegerType::default() };
        if let Type::Integer { signed, labels, .. } = &field.ty {
            let labels = labels.iter().flat_map(|enumeration| &enumeration.labels);
            integer.labels = labels.map(|label| (label.name.clone(), label.first..=label.last)).collect();
            integer.signed = *signed;
        }
        let is_float = matches!(field.ty, Type::Float { .. });
        let is_number = is_float || matches!(field.ty, Type::Integer { .. } | Type::Bool);
        Self { name: field.name.clone(), number: is_number.then_some(Number { integer, is_float }) }
    }
}

impl Number {
    fn test(&self, comparison: &Comparison) -> Result<IntegerTest, QueryError> {
        let Comparison { field, operator, value, .. } = comparison;
        let refuse = |why: &str| Err(QueryError::Mismatch(format!("`{field}` {why}")));
        if self.is_float && !operator.is_equality() {
            return refuse("is a float, which a core can only compare by == or !=");
        }
        let is_bits = Numeral::parse(value).is_some_and(|numeral| numeral.radix != 10);
        let float_bits = match self.integer.bits {
            _ if !self.is_float || is_bits => None,
            32 => value.parse().ok().map(|float: f32| float.to_bits().into()),
            _ => value.parse().ok().map(f64::to_bits),
        };
        let value = float_bits.map_or_else(|| value.clone(), |bits| bits.to_string());
        self.integer.test(&Comparison { value, ..comparison.clone() })
    }
}

impl Tested for Demand {
    fn integer(&self) -> Option<(usize, &IntegerTest)> {
        Some((self.field, &self.test))
    }
}

impl Vocabulary for Core {
    type Test = Demand;

    fn events(&self) -> Vec<Declared> {
        let declared = |event: &CoreEvent| Declared {
            name: event.name.clone(),
            role: if event.is_state { Role::State } else { Role::Event },
            fields: event.fields.iter().map(|field| field.name.clone()).collect(),
        };
        self.events.iter().map(declared).collect()
    }

    fn test(&self, event: usize, name: &str, comparison: &Comparison) -> Option<Result<Demand, QueryError>> {
        let (own_name, _) = name.split_once('.').unwrap_or((name, ""));
        let mut fields = self.events[event].fields.iter().enumerate();
        let (field, found) = fields.find(|(_, it)| it.name == name || it.name == own_name && it.number.is_none())?;
        Some(match &found.number {
            Some(number) => number.test(comparison).map(|test| Demand { field, test }),
            None => Err(QueryError::Mismatch(format!(
                "a core cannot look into `{own_name}`; declare the bits to test as an integer field of their own"
            ))),
        })
    }

    fn spans(&self) -> Vec<&str> {
        self.spans.iter().map(|span| &*span.name).collect()
    }
}
