//! A type of event and its fields.

use std::collections::HashSet;

use tracefab_decoder::metadata::{FieldType, Scope};
use tracefab_decoder::{Class, Event, Metadata};

use super::shape::{Member, Shape};
use super::value::Cell;

const CONTEXT: &str = "context.";
/// Follows the name of a state's event, for the event that gives its value without a change.
const REPORT: &str = ":report";
/// Starts the name of any other event that a core adds by itself.
const OWN: &str = "tracefab:";

/// The event classes, of any stream or segment, that have the same name and fields.
pub struct Kind {
    pub name: String,
    /// The members of the event's contexts, then those of its payload, for outputs that keep structures.
    pub context: Vec<Member>,
    pub payload: Vec<Member>,
    /// Those of the packet context, the event's contexts and its payload, with structures opened.
    pub fields: Vec<Field>,
    /// Whether the payload holds until the next event of the kind.
    pub is_state: bool,
    /// Whether the core sends it for the reader's sake, and not because something happened in the design.
    pub is_bookkeeping: bool,
    /// The fields of varying size in the event and in its packet, by index.
    varying: [Vec<usize>; 2],
}

/// A field that is not a structure.
pub struct Field {
    /// The names of the structures around it and its own, joined by dots; `context.` comes first in a context.
    pub name: String,
    pub shape: Shape,
    pub origin: Origin,
    pub is_counter: bool,
    /// Whether it is an address in a program.
    pub is_code: bool,
    /// Its first word comes after this many fields of varying size...
    after_varying: usize,
    /// ...and this many words after the last of those.
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Packet,
    Context,
    Payload,
}

/// What a tracefab core's metadata says of how to show its events.
pub(super) struct Hints<'m> {
    /// The names of events.
    states: HashSet<&'m str>,
    /// Each `event.field`.
    counters: HashSet<&'m str>,
    code: HashSet<&'m str>,
}

impl<'m> Hints<'m> {
    pub fn of(metadata: &'m Metadata) -> Self {
        let listed = |entry| metadata.env_string(entry).unwrap_or_default().split_whitespace().collect();
        Self { states: listed("tracefab_states"), counters: listed("tracefab_counters"), code: listed("tracefab_code") }
    }
}

impl Kind {
    /// Whether `pattern` is its name. Wildcards do not reach what the core adds by itself.
    pub(crate) fn goes_by(&self, pattern: &str) -> bool {
        self.name == pattern || !self.is_bookkeeping && wildmatch::WildMatch::new(pattern).matches(&self.name)
    }

    pub(super) fn new(class: &Class, hints: &Hints) -> Self {
        let members = |payload: bool| -> Vec<Member> {
            let scopes = class.scopes().filter(|(scope, _)| (*scope == Scope::Payload) == payload);
            scopes.flat_map(|(_, ty)| ty.members()).map(Member::of).collect()
        };
        let (context, payload) = (members(false), members(true));
        let mut kind = Self {
            name: class.name().to_owned(),
            context: Vec::new(),
            payload: Vec::new(),
            fields: Vec::new(),
            is_state: hints.states.contains(class.name()),
            is_bookkeeping: class.name().starts_with(OWN)
                || class.name().strip_suffix(REPORT).is_some_and(|state| hints.states.contains(state)),
            varying: Default::default(),
        };
        let mut offset = 0;
        for member in class.stream().packet_context.iter().flat_map(FieldType::members) {
            if member.has_role() {
                offset += 1;
            } else {
                kind.add(&Member::of(member), CONTEXT, Origin::Packet, &mut offset);
            }
        }
        offset = 0;
        context.iter().for_each(|member| kind.add(member, CONTEXT, Origin::Context, &mut offset));
        payload.iter().for_each(|member| kind.add(member, "", Origin::Payload, &mut offset));
        let subject = kind.subject().to_owned();
        for field in &mut kind.fields {
            let is_listed = hints.code.contains(&*format!("{subject}.{}", field.name));
            field.is_code = is_listed && matches!(field.shape, Shape::Integer(_));
            let name = format!("{}.{}", kind.name, field.bare_name());
            field.is_counter = field.shape.is_word() && hints.counters.contains(&*name);
        }
        Self { context, payload, ..kind }
    }

    fn add(&mut self, member: &Member, prefix: &str, origin: Origin, offset: &mut usize) {
        let name = format!("{prefix}{}", member.name);
        if let Shape::Struct(members) = &member.shape {
            return members.iter().for_each(|inner| self.add(inner, &format!("{name}."), origin, offset));
        }
        let varying = &mut self.varying[usize::from(origin == Origin::Packet)];
        let shape = member.shape.clone();
        self.fields.push(Field {
            name,
            shape,
            origin,
            is_counter: false,
            is_code: false,
            after_varying: varying.len(),
            offset: *offset,
        });
        match member.shape.fixed_size() {
            Some(size) => *offset = offset.saturating_add(size),
            None => {
                varying.push(self.fields.len() - 1);
                *offset = 0;
            }
        }
    }

    /// The value of one of its fields in one of its events.
    #[inline(always)]
    pub fn cell<'a>(&self, field: &Field, event: Event<'a>) -> Cell<'a> {
        let packet = event.packet();
        let in_packet = field.origin == Origin::Packet;
        let mut words = if in_packet { packet.context_words() } else { event.words() };
        if field.after_varying > 0 {
            words = self.skip_fields(&self.varying[usize::from(in_packet)][..field.after_varying], words);
        }
        Cell { words: &words[field.offset..], packet }
    }

    /// The words after the last of `varying`.
    #[inline(never)]
    fn skip_fields<'a>(&self, varying: &[usize], words: &'a [u64]) -> &'a [u64] {
        varying
            .iter()
            .map(|&index| &self.fields[index])
            .fold(words, |words, field| field.shape.skip(&words[field.offset..]))
    }

    /// The index of the field of this name in the payload, or failing that in a context.
    pub fn find(&self, name: &str) -> Option<usize> {
        let named = |name: &str| self.fields.iter().rposition(|field| field.name == name);
        named(name).or_else(|| named(&format!("{CONTEXT}{name}")))
    }

    /// The name of the event that it reports on, or else its own.
    pub fn subject(&self) -> &str {
        self.name.strip_suffix(REPORT).filter(|_| self.is_bookkeeping).unwrap_or(&self.name)
    }

    /// Whether `field` is a number that holds until the next event of the kind.
    pub fn holds(&self, field: &Field) -> bool {
        self.is_state && field.origin == Origin::Payload && field.shape.is_word()
    }
}

impl Field {
    /// Its name within its scope.
    pub fn bare_name(&self) -> &str {
        if self.origin == Origin::Payload { &self.name } else { &self.name[CONTEXT.len()..] }
    }
}
