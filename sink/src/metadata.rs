//! The statements with which the sink writes its metadata, and what it knows of the trace.

use std::fmt::Write;

use tracefab_decoder::metadata::EnvValue;
use tracefab_decoder::{Cause, Ending, Extent, InForce, Provenance};

/// Simulators limit the length of a string literal.
const LITERAL_BYTES: usize = 160;
/// Stand for an extent's numbers until the text becomes a format.
const NUMBERS: [u64; 3] = [u64::MAX, u64::MAX - 1, u64::MAX - 2];

/// The body of the task `write_metadata`.
pub(super) fn statements(metadata: &str, streams: usize) -> String {
    let tsdl = metadata.find("\nenv {\n").map(|at| (at + 1, false));
    let (start, is_json) = tsdl.or(metadata.find("\"environment\": {\n").map(|at| (at, true))).expect("an environment");
    let (before, after) = metadata.split_at(start + metadata[start..].find('\n').expect("a line") + 1);
    let entries =
        |provenance: Provenance| Vec::from_iter(provenance.entries().iter().map(|entry| line(entry, is_json)));
    let when = |condition: &str, provenance| {
        let lines = entries(provenance).into_iter();
        lines.map(|line| format!("if ({condition}) $fwrite(file, \"{line}\");")).collect::<Vec<_>>()
    };
    let none = Provenance::default;

    let mut lines = copy(before);
    let place = entries(Provenance { number: Some(1), run: Some(1), ..none() });
    lines.extend(place.iter().map(|line| format!("$fwrite(file, \"{line}\");")));
    for (condition, cause) in [("!follows_reset", Cause::Start), ("follows_reset", Cause::Reset)] {
        lines.extend(when(condition, Provenance { cause: Some(cause), ..none() }));
    }
    lines.extend(when("knows_settings", Provenance { settings: Some(InForce::default()), ..none() }));
    for ending in [Ending::Unfinished, Ending::Finished, Ending::Reset] {
        let condition = format!("ending == {}", ending.name().to_uppercase());
        lines.extend(when(&condition, Provenance { ending: Some(ending), ..none() }));
    }
    let extents =
        |cycles| entries(Provenance { streams: vec![Extent { cycles, bytes: NUMBERS[0] }; streams], ..none() });
    for (id, (known, unknown)) in extents(Some(NUMBERS[1]..NUMBERS[2])).iter().zip(extents(None)).enumerate() {
        let numbers = format!("file_bytes[{id}], first_cycle[{id}], last_cycle[{id}]");
        lines.push(format!("if (ending != UNFINISHED && is_covered[{id}]) $fwrite(file, \"{known}\", {numbers});"));
        lines.push(format!("else if (ending != UNFINISHED) $fwrite(file, \"{unknown}\", 0);"));
    }
    lines.extend(copy(after));
    lines.join("\n      ")
}

/// The format of an entry that others follow.
fn line((key, value): &(String, EnvValue), is_json: bool) -> String {
    let value = match value {
        EnvValue::Integer(number) => number.to_string(),
        EnvValue::String(text) => format!("\"{text}\""),
    };
    let line = if is_json { format!("    \"{key}\": {value},\n") } else { format!("\t{key} = {value};\n") };
    NUMBERS.iter().fold(literal(line.as_bytes()), |line, number| line.replace(&number.to_string(), "%0d"))
}

fn copy(text: &str) -> Vec<String> {
    let pieces = text.split_inclusive('\n').flat_map(|line| line.as_bytes().chunks(LITERAL_BYTES));
    pieces.map(|piece| format!("$fwrite(file, \"{}\");", literal(piece))).collect()
}

fn literal(bytes: &[u8]) -> String {
    let mut literal = String::new();
    for byte in bytes {
        _ = match byte {
            b'\n' => write!(literal, "\\n"),
            b'\t' => write!(literal, "\\t"),
            b'%' => write!(literal, "%%"),
            b'"' | b'\\' => write!(literal, "\\{}", char::from(*byte)),
            b' '..=b'~' if *byte != b'`' => write!(literal, "{}", char::from(*byte)),
            _ => write!(literal, "\\{byte:03o}"),
        };
    }
    literal
}
