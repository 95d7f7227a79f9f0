//! What a core's metadata lets a condition name.

use tracefab_decoder::Metadata;
use tracefab_decoder::metadata::{EnvValue, FieldType, Kind};
use tracefab_language::IntegerType;
use tracefab_schema::control::conditions::{Core, CoreEvent, CoreField, CoreSpan, Number};
use tracefab_schema::control::{RegisterMap, Setting};

/// `hz` is that of the main clock.
pub(crate) fn core_of(metadata: &Metadata, map: &RegisterMap, hz: u64) -> Core {
    let states = metadata.env_string("tracefab_states").unwrap_or_default();
    let tap_of = |event: &String| {
        let lists = |key: &&String| metadata.env_string(key).is_some_and(|all| all.split(' ').any(|it| it == event));
        metadata.env.keys().filter(lists).find_map(|key| key.strip_prefix("tracefab_tap_")).map(str::to_owned)
    };
    let event = |name: &String| {
        let mut classes = metadata.streams.iter().flat_map(|stream| stream.events.iter().map(|it| (stream.id, it)));
        let (stream, class) = classes.find(|(_, class)| class.name.as_ref() == Some(name))?;
        let members = class.payload.iter().flat_map(FieldType::members);
        Some(CoreEvent {
            name: name.clone(),
            domain: stream as usize,
            is_state: states.split_whitespace().any(|state| state == name),
            tap: tap_of(name),
            fields: members.map(|it| CoreField { name: it.name.to_string(), number: number(&it.ty) }).collect(),
        })
    };
    let events = map.registers.iter().filter_map(|register| match &register.setting {
        Setting::Enable(name) => event(name),
        _ => None,
    });
    let spans = metadata.env.iter().filter_map(|(key, value)| {
        let (name, EnvValue::String(text)) = (key.strip_prefix("tracefab_span_")?, value) else { return None };
        // What follows an event's name is the flag that ends the span.
        let mut events = text.split_whitespace().filter_map(|word| word.split('.').next()).map(str::to_owned);
        Some(CoreSpan { name: name.to_owned(), begin: events.next()?, end: events.next()? })
    });
    Core::new(hz, events.collect(), spans.collect())
}

fn number(ty: &FieldType) -> Option<Number> {
    // An integer of more than 64 bits is a structure of words, of which the last has the sign.
    let is_wide = ty.members().first().is_some_and(|word| &*word.name == "bits_0");
    let words = if is_wide { ty.members().iter().map(|word| &word.ty).collect() } else { vec![ty] };
    let bits = words.iter().map(|word| Some(word.bits()?.size)).sum::<Option<u32>>()?;
    let top = words.last()?.integer();
    let mappings = top.iter().flat_map(|integer| integer.mappings.iter());
    let labels = mappings.flat_map(|it| it.ranges.iter().map(|range| (it.label.clone(), range.clone()))).collect();
    let integer = IntegerType { bits, signed: top.is_some_and(|integer| integer.signed), labels };
    Some(Number { integer, is_float: matches!(ty.kind, Kind::Float(_)) })
}
