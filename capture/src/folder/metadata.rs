//! Writes into a segment's metadata what only the host knows: its place in time, and its [`Provenance`].

use std::fmt::Write;
use std::time::Duration;

use serde_json::{Value, json};
use tracefab_decoder::Provenance;
use tracefab_decoder::metadata::EnvValue;

use crate::description::Description;

/// Starts each fragment of CTF 2 metadata.
const RECORD_SEPARATOR: char = '\x1e';

/// The metadata with `provenance`, and with cycle 0 at `origin` after the Unix epoch, rounded up to a cycle.
pub(crate) fn stamped(description: &Description, origin: Duration, provenance: &Provenance) -> String {
    let (metadata, clock_hz) = (description.text(), description.clock_hz);
    let cycles = (u128::from(origin.subsec_nanos()) * u128::from(clock_hz)).div_ceil(1_000_000_000) as u64;
    let offset = (origin.as_secs() + cycles / clock_hz, cycles % clock_hz);
    let stamp = if metadata.starts_with(RECORD_SEPARATOR) { stamp_json } else { stamp_tsdl };
    stamp(metadata, offset, &provenance.entries())
}

/// Generated TSDL has one assignment on a line, and each block's name at the start of one.
fn stamp_tsdl(metadata: &str, (seconds, cycles): (u64, u64), entries: &[(String, EnvValue)]) -> String {
    let mut stamped = String::with_capacity(metadata.len() + 256);
    let mut block = "";
    for line in metadata.lines() {
        let text = line.trim_start();
        let indent = &line[..line.len() - text.len()];
        let key = text.split([' ', '=']).next().unwrap_or_default();
        let opens_block = indent.is_empty() && text.ends_with('{');
        if opens_block {
            block = key;
        }
        let _ = match (block, key) {
            ("clock", "offset_s") => writeln!(stamped, "{indent}offset_s = {seconds};"),
            ("clock", "offset") => writeln!(stamped, "{indent}offset = {cycles};"),
            // The metadata of an earlier capture serves as well as the generated one.
            ("env", key) if Provenance::has_key(key) => Ok(()),
            _ => writeln!(stamped, "{line}"),
        };
        if opens_block && block == "env" {
            for (key, value) in entries {
                let _ = match value {
                    EnvValue::Integer(number) => writeln!(stamped, "\t{key} = {number};"),
                    EnvValue::String(text) => {
                        let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ");
                        writeln!(stamped, "\t{key} = \"{text}\";")
                    }
                };
            }
        }
    }
    stamped
}

fn stamp_json(metadata: &str, (seconds, cycles): (u64, u64), entries: &[(String, EnvValue)]) -> String {
    let stamp = |text: &str| {
        let mut fragment: serde_json::Map<String, Value> = serde_json::from_str(text).ok()?;
        match fragment.get("type")?.as_str()? {
            "clock-class" => {
                fragment.insert("offset-from-origin".into(), json!({ "seconds": seconds, "cycles": cycles }));
            }
            "trace-class" => {
                let environment = fragment.get_mut("environment")?.as_object_mut()?;
                environment.retain(|key, _| !Provenance::has_key(key));
                environment.extend(entries.iter().map(|(key, value)| match value {
                    EnvValue::Integer(number) => (key.clone(), json!(number)),
                    EnvValue::String(text) => (key.clone(), json!(text)),
                }));
            }
            _ => return None,
        }
        Some(format!("{:#}\n", Value::Object(fragment)))
    };
    let fragments = metadata.split(RECORD_SEPARATOR).map(|text| stamp(text).unwrap_or_else(|| text.to_owned()));
    fragments.collect::<Vec<_>>().join(&RECORD_SEPARATOR.to_string())
}
