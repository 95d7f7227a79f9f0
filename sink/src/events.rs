//! The statements with which the sink finds the end of an event, from a packet's bit `at`.

use tracefab_schema::Layout;
use tracefab_schema::layout::{HeaderForm, Member, Wire};

#[derive(Clone)]
enum Step {
    Skip(u32),
    Other(String),
}

/// Reads an event's header: its ID goes to `id`, and its timestamp to `advance_time`.
pub(super) fn pass_header(layout: &Layout) -> String {
    let header = &layout.event_header;
    let option = |form: &HeaderForm| {
        let time = format!("advance_time({});", form.timestamp_bits);
        let padding = if form.padding_bits > 0 { "align; " } else { "" };
        match form.escape {
            None => format!("  default: {time}"),
            Some(escape) => format!("  {escape}: begin {padding}take({}, id); {time} end", form.id_bits),
        }
    };
    let (escapes, direct): (Vec<_>, Vec<_>) = header.forms.iter().partition(|form| form.escape.is_some());
    let options = escapes.into_iter().chain(direct).map(option);
    let lines = [format!("take({}, id);", header.id_bits), "case (id)".to_owned()].into_iter().chain(options);
    lines.chain(["endcase".to_owned()]).collect::<Vec<_>>().join("\n      ")
}

/// The arms of a `case` on an event's ID, each of which passes over that event's fields.
pub(super) fn pass_fields(layout: &Layout) -> String {
    let records = layout.streams.iter().flat_map(|stream| stream.records.iter().map(move |record| (stream, record)));
    let arms = records.map(|(stream, record)| {
        let steps: Vec<_> = stream.scopes(record).into_iter().flat_map(structure).collect();
        format!("{}: {}  // {}", record.id, statement(steps), layout.event(record).name)
    });
    arms.collect::<Vec<_>>().join("\n        ")
}

fn structure(members: &[Member]) -> Vec<Step> {
    let mut steps = Vec::from_iter(alignment(Member::struct_align(members)));
    for (index, member) in members.iter().enumerate() {
        match (&member.wire, members.get(index + 1).map(|next| &next.wire)) {
            (Wire::Scalar(length), Some(Wire::Sequence { .. })) => {
                steps.push(Step::Other(format!("take({}, elements);", length.bits)));
            }
            (wire, _) => steps.extend(field(wire)),
        }
    }
    steps
}

fn field(wire: &Wire) -> Vec<Step> {
    let repeat = |count: &str, element| Step::Other(format!("repeat ({count}) {}", statement(field(element))));
    let step = match wire {
        Wire::Struct(members) => return structure(members),
        Wire::Scalar(scalar) => Step::Skip(scalar.bits),
        Wire::String(_) => Step::Other("pass_string;".to_owned()),
        Wire::Array { element, length, .. } => repeat(&length.to_string(), element),
        Wire::Sequence { element, .. } => repeat("elements[31:0]", element),
    };
    alignment(wire.align()).into_iter().chain([step]).collect()
}

fn alignment(bits: u32) -> Option<Step> {
    (bits > 1).then(|| Step::Other("align;".to_owned()))
}

fn statement(mut steps: Vec<Step>) -> String {
    steps.dedup_by(|later, earlier| {
        let (Step::Skip(more), Step::Skip(bits)) = (later, earlier) else { return false };
        *bits += *more;
        true
    });
    let text = |step| match step {
        Step::Skip(bits) => format!("at = at + {bits};"),
        Step::Other(text) => text,
    };
    match &steps.into_iter().map(text).collect::<Vec<_>>()[..] {
        [] => ";".to_owned(),
        [one] => one.clone(),
        many => format!("begin {} end", many.join(" ")),
    }
}
