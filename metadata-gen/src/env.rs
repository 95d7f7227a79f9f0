//! The trace's environment: what tracefab's own tools need beyond CTF, then the schema's entries.

use std::collections::BTreeMap;

use tracefab_schema::control::RegisterMap;
use tracefab_schema::layout::FORMAT;
use tracefab_schema::model::{EnvValue, Firing, Show};
use tracefab_schema::{Layout, Schema};

pub fn entries(layout: &Layout) -> Vec<(String, EnvValue)> {
    let schema = &layout.schema;
    let entry = |name: &str, value| (format!("tracefab_{name}"), value);
    let mut entries = vec![
        entry("name", EnvValue::Text(schema.name.clone())),
        entry("format", EnvValue::Integer(FORMAT.into())),
        entry("layout", EnvValue::Integer(layout.id.into())),
        entry("crc", EnvValue::Text("crc32".to_owned())),
    ];
    let mut add_list = |name: &str, words: Vec<String>| {
        entries.extend((!words.is_empty()).then(|| entry(name, EnvValue::Text(words.join(" ")))));
    };
    let states = schema.events.iter().filter(|event| event.firing == Firing::Change);
    add_list("states", states.map(|event| event.name.clone()).collect());
    for (name, show) in [("counters", Show::Counter), ("code", Show::Code)] {
        let events = schema.events.iter().filter(|event| !event.firing.is_the_cores_own());
        let fields = events.flat_map(|event| event.fields.iter().map(move |field| (event, field)));
        let shown = fields.filter(|(_, field)| field.show == show);
        add_list(name, shown.map(|(event, field)| format!("{}.{}", event.name, field.name)).collect());
    }
    for span in &schema.spans {
        let end = span.end_flag.as_ref().map_or_else(|| span.end.clone(), |flag| format!("{}.{flag}", span.end));
        let words = [&span.begin, &end].into_iter().chain(&span.key);
        add_list(&format!("span_{}", span.name), words.cloned().collect());
    }
    for (name, nested) in [("nested", true), ("queued", false)] {
        let spans = schema.spans.iter().filter(|span| span.nested == Some(nested));
        add_list(name, spans.map(|span| span.name.clone()).collect());
    }
    let mut taps = BTreeMap::<_, Vec<_>>::new();
    for event in schema.events.iter().filter(|_| schema.control) {
        event.tap.iter().for_each(|tap| taps.entry(tap).or_default().push(event.name.clone()));
    }
    taps.into_iter().for_each(|(tap, events)| add_list(&format!("tap_{tap}"), events));
    if let Some(compression) = &layout.compression {
        entries.push(entry("compression_table", EnvValue::Integer(1 << compression.table_bits)));
    }
    if schema.control {
        entries.extend(RegisterMap::new(layout).env());
    }
    let with_events = layout.streams.iter().filter(|stream| stream.fired_records(&layout.schema).next().is_some());
    let least_rows = with_events.filter_map(|stream| Some(stream.history?.rows)).min();
    entries.extend(least_rows.map(|rows| entry("depth", EnvValue::Integer(rows.into()))));
    entries.extend(firmware_has_control(schema).then(|| entry("firmware_control", EnvValue::Integer(1))));
    entries.extend(unasked_windows(schema).map(|count| entry("windows", EnvValue::Text(count.to_owned()))));
    entries.extend(schema.link.console_baud().map(|baud| entry("console_baud", EnvValue::Integer(baud.into()))));
    if let Some(baud) = schema.link_needs().baud {
        entries.push(entry("baud", EnvValue::Integer(baud.into())));
    }
    for domain in schema.domains.iter().filter(|domain| !domain.instruments.counters.is_empty()) {
        entries.extend(
            domain.name.as_ref().map(|name| entry(&format!("clock_{name}"), EnvValue::Integer(domain.hz as i64))),
        );
    }
    entries.extend(schema.env.iter().cloned());
    entries
}

/// Whether firmware can change settings, and arm the recorder, with no host to know of it.
fn firmware_has_control(schema: &Schema) -> bool {
    schema.control && schema.cpu_port.is_some()
}

/// The windows that the recorder may send though no host armed it. `capture` tells their starts from lost packets.
fn unasked_windows(schema: &Schema) -> Option<&'static str> {
    let recorder = schema.recorder.as_ref()?;
    if firmware_has_control(schema) || recorder.armed && recorder.rearm {
        Some("many")
    } else {
        recorder.armed.then_some("one")
    }
}
