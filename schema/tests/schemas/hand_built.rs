//! A schema that a program has changed is refused where its text would be.

use std::time::Duration;

use tracefab_schema::layout::LayoutError;
use tracefab_schema::model::{Compress, Firing, Link, Type};
use tracefab_schema::{Layout, Schema};

use crate::{schema, with_top};

const TEXT: &str = r#"
    link = "uart"
    recorder = true
    events.put.fields = { tag = "u4", text = "string[8]" }
    events.done.fields = { tag = "u4" }
    events.fsm = { on = "change", fields = { state = "u2" } }
    spans.job = { begin = "put", end = "done", key = "tag" }
"#;

fn integer(bits: u32) -> Type {
    Type::Integer { bits, signed: false, base: 10, labels: None }
}

#[test]
fn each_broken_rule_is_named() {
    type Change = fn(&mut Schema);
    let cases: [(Change, &str); 24] = [
        (|it| it.name = "module".into(), "reserved word"),
        (|it| it.name = "a; b".into(), "cannot be a name"),
        (|it| it.domains.clear(), "number of clocks"),
        (|it| it.domains[0].hz = 0, "frequency"),
        (|it| it.burst = 0, "`burst`"),
        (|it| it.rate = Some(f64::NAN), "`rate`"),
        (|it| it.flush = Duration::ZERO, "`flush`"),
        (|it| it.buffer_bytes = Some(u32::MAX), "`buffer`"),
        (|it| it.link = Link::Stream { width: 12 }, "a stream has"),
        (|it| it.link = Link::Uart { baud: 0, console: None }, "`baud`"),
        (|it| it.link = Link::Stream { width: 8 }, "`control`"),
        (|it| it.events.clear(), "no events"),
        (|it| it.events[1].id = it.events[0].id, "event ID"),
        (|it| it.events[0].name = "x\"y".into(), "cannot be a name"),
        (|it| it.events[0].domain = 3, "its clock"),
        (|it| it.events[0].firing = Firing::Software, "no CPU port"),
        (|it| it.events[0].fields[0].ty = integer(0), "its width"),
        (|it| it.events[0].fields[0].ty = Type::Array { element: integer(8).into(), length: u32::MAX }, "its length"),
        (|it| it.events[0].fields[0].port = "clk".into(), "named `clk`"),
        (|it| it.events[0].matches.push("nothing".into()), "`match`"),
        (|it| it.events[2].fields[0].ty = integer(3), "event that it reports"),
        (|it| it.spans[0].key = Some("text".into()), "`done` has no field `text`"),
        (|it| it.recorder.iter_mut().for_each(|it| it.after = 2.0), "`after`"),
        (|it| (it.compress, it.rate) = (Some(Compress { table: None }), Some(1.0)), "no strings"),
    ];
    for (change, phrase) in cases {
        let mut schema = schema(&with_top(TEXT));
        change(&mut schema);
        match Layout::new(schema) {
            Err(LayoutError::Invalid(cause)) => assert!(cause.contains(phrase), "{cause}, for {phrase}"),
            other => panic!("{phrase}: {other:?}"),
        }
    }
}
