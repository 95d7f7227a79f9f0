//! Writes into a segment's metadata what only the host knows: when it began, why, and under which settings.

use std::fmt::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::description::Description;

const CAUSE_KEY: &str = "tracefab_segment";
const SETTINGS_KEY: &str = "tracefab_in_force";
/// Starts each fragment of CTF 2 metadata.
const RECORD_SEPARATOR: char = '\x1e';

/// Why a segment began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Start,
    Reset,
    /// The flight recorder sent another window.
    Window,
    Settings,
    /// The segment before it reached its share of the size to keep.
    Rotation,
}

#[derive(Clone, Debug)]
pub(crate) struct Stamp {
    pub cause: Cause,
    /// The core's settings, in the words of the command line; `None` if the host does not know them.
    pub settings: Option<String>,
}

impl Stamp {
    /// The metadata with cycle 0 at `origin` after the Unix epoch, rounded up to a cycle.
    pub fn apply(&self, description: &Description, origin: Duration) -> String {
        let (metadata, clock_hz) = (&description.text, description.clock_hz);
        let cycles = (u128::from(origin.subsec_nanos()) * u128::from(clock_hz)).div_ceil(1_000_000_000) as u64;
        let offset = (origin.as_secs() + cycles / clock_hz, cycles % clock_hz);
        let cause = format!("{:?}", self.cause).to_lowercase();
        let mut entries = vec![(CAUSE_KEY, cause.as_str())];
        entries.extend(self.settings.as_deref().map(|settings| (SETTINGS_KEY, settings)));
        if metadata.starts_with(RECORD_SEPARATOR) {
            stamp_json(metadata, offset, &entries)
        } else {
            stamp_tsdl(metadata, offset, &entries)
        }
    }
}

/// Generated TSDL has one assignment on a line, and each block's name at the start of one.
fn stamp_tsdl(metadata: &str, (seconds, cycles): (u64, u64), entries: &[(&str, &str)]) -> String {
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
            ("env", CAUSE_KEY | SETTINGS_KEY) => Ok(()),
            _ => writeln!(stamped, "{line}"),
        };
        if opens_block && block == "env" {
            for (key, value) in entries {
                let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ");
                let _ = writeln!(stamped, "\t{key} = \"{value}\";");
            }
        }
    }
    stamped
}

fn stamp_json(metadata: &str, (seconds, cycles): (u64, u64), entries: &[(&str, &str)]) -> String {
    let stamp = |text: &str| {
        let mut fragment: serde_json::Map<String, Value> = serde_json::from_str(text).ok()?;
        match fragment.get("type")?.as_str()? {
            "clock-class" => {
                fragment.insert("offset-from-origin".into(), json!({ "seconds": seconds, "cycles": cycles }));
            }
            "trace-class" => {
                let environment = fragment.get_mut("environment")?.as_object_mut()?;
                environment.shift_remove(SETTINGS_KEY);
                environment.extend(entries.iter().map(|(key, value)| ((*key).to_owned(), json!(value))));
            }
            _ => return None,
        }
        Some(format!("{:#}\n", Value::Object(fragment)))
    };
    let fragments = metadata.split(RECORD_SEPARATOR).map(|text| stamp(text).unwrap_or_else(|| text.to_owned()));
    fragments.collect::<Vec<_>>().join(&RECORD_SEPARATOR.to_string())
}
