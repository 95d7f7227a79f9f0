use std::time::Duration;

use tracefab_schema::model::*;

use crate::{layout, ports, schema, with_event, with_top};

fn unsigned(bits: u32) -> Type {
    Type::Integer { bits, signed: false, base: 10, labels: None }
}

fn field_type(written: &str) -> Type {
    schema(&with_top(&format!("events.e.fields.f = {written}"))).events.remove(0).fields.remove(0).ty
}

#[test]
fn defaults_are_the_documented_ones() {
    let schema = schema(&with_top("[events.tick]"));
    assert_eq!((schema.header, schema.byte_order), (HeaderKind::Dense, ByteOrder::Little));
    assert_eq!((schema.burst, schema.rate, schema.buffer_bytes), (256, None, None));
    assert_eq!((schema.flush, schema.link), (Duration::from_millis(20), Link::Stream { width: 8 }));
    assert_eq!((schema.control, schema.cpu_port, schema.recorder), (false, None, None));
    assert_eq!(schema.events[0].firing, Firing::When(vec![Strobe { port: "tick_valid".into(), level: true }]));
}

#[test]
fn control_is_on_wherever_a_host_can_be_reached() {
    let cases = [
        ("link = 'uart'", Link::Uart { baud: 115_200, console: None }, true),
        (
            "link = { kind = 'uart', baud = 25e6, control = false }",
            Link::Uart { baud: 25_000_000, console: None },
            false,
        ),
        ("link = 'jtag'", Link::Jtag { port: JtagPort::Pins, user: 1 }, true),
        ("link = { kind = 'jtag', port = '7-series' }", Link::Jtag { port: JtagPort::Series7, user: 4 }, true),
        ("link = 'cpu'\ncpu = 'wishbone'", Link::Cpu, true),
        ("cpu = 'wishbone'", Link::Stream { width: 8 }, false),
        ("link.width = 64\ncpu = { bus = 'axi4-lite', control = true }", Link::Stream { width: 64 }, true),
    ];
    for (settings, link, control) in cases {
        let schema = schema(&with_event(settings));
        assert_eq!((schema.link, schema.control), (link, control), "{settings}");
    }
}

#[test]
fn three_megabaud_works_from_twelve_megahertz() {
    let text = "name = 'core'\nclock = '12 MHz'\nlink = { kind = 'uart', baud = 3_000_000 }\n[events.tick]";
    assert_eq!(schema(text).link, Link::Uart { baud: 3_000_000, console: None });
}

#[test]
fn events_keep_the_files_order_and_take_the_lowest_free_ids() {
    let text = with_top("[events.z]\n[events.y]\nid = 0\n[taps]\ns = 'axi4-stream'\n[events.x]\nid = 2\n[events.a]");
    let events: Vec<_> = schema(&text).events.into_iter().map(|event| format!("{}={}", event.name, event.id)).collect();
    assert_eq!(events, ["z=1", "y=0", "s_beat=3", "x=2", "a=4"]);
}

#[test]
fn brackets_run_from_the_outside_in() {
    let array = |element, length| Type::Array { element: Box::new(element), length };
    assert_eq!(field_type("'u3[2][5]'"), array(array(unsigned(3), 5), 2));
    assert_eq!(field_type("'string[4][16]'"), array(Type::String { max_bytes: 16 }, 4));
    let rows = Type::DynamicArray { element: Box::new(array(Type::Bool, 2)), max_length: 9 };
    assert_eq!(field_type("'bool[..9][2]'"), rows);
    let element = Type::Integer { bits: 1024, signed: true, base: 16, labels: None };
    assert_eq!(field_type("{ type = 'i1024[2]', base = 16 }"), array(element, 2));
}

#[test]
fn enumerations_take_values_and_ranges() {
    let text = with_top(
        "enums.e = { z = -128, some = [4, 7], both = [[0, 0], [9, 10]], text = '-3..-2' }
         events.e.fields.f = { type = 'i8', enum = 'e' }",
    );
    let Type::Integer { labels: Some(enumeration), .. } = &schema(&text).events[0].fields[0].ty else { panic!() };
    let labels: Vec<_> = enumeration.labels.iter().map(|label| (&*label.name, label.first, label.last)).collect();
    assert_eq!(labels, [("z", -128, -128), ("some", 4, 7), ("both", 0, 0), ("both", 9, 10), ("text", -3, -2)]);
}

#[test]
fn ports_are_named_after_event_and_field() {
    let text = with_top(
        "clocks = { pix = '1 MHz', own = { frequency = '2 MHz', context = { lane = 'u2' } }, unused = '3 MHz' }
         context.hart = 'u3'
         [events.a]
         on = 'handshake'
         context.tag = 'u4'
         fields = { head.fields = { to = 'u5', data = 'u8[..4]' }, pc = { type = 'u32', port = 'pc' } }
         [events.b]
         on = 'change'
         fields.at = { type = 'i32', port = 'pc' }
         [events.c]
         clock = 'pix'
         [events.d]
         clock = 'own'",
    );
    let main = "context_hart:3 a_valid:1 a_ready:1 a_tag:4 a_head_to:5 a_head_data_length:3 a_head_data:32 pc:32";
    let expected = [main, "pix_context_hart:3 c_valid:1", "own_context_lane:2 d_valid:1", ""];
    assert_eq!([0, 1, 2, 3].map(|domain| ports(&text, domain)), expected);
}

#[test]
fn the_recorder_adds_its_mark_last() {
    let settings =
        "link = 'uart'\nrecorder = { after = '25%', trigger = 'tick', nth = 3, timeout = '1 ms', pin = true }";
    let schema = schema(&with_event(settings));
    let trigger = vec!["tick".to_owned()];
    let expected = Recorder {
        patterns: Vec::new(),
        stuck: Vec::new(),
        stages: None,
        terms: None,
        output: false,
        depth: None,
        armed: false,
        rearm: false,
        after: 0.25,
        trigger,
        pin: true,
        nth: Some(3),
        timeout: Some(100_000),
    };
    assert_eq!(schema.recorder, Some(expected));
    let mark = &schema.events[1];
    assert_eq!((&*mark.name, mark.id, &mark.firing), ("trigger", 1, &Firing::TriggerMark));
}

#[test]
fn a_recorder_without_control_starts_armed() {
    assert!(schema(&with_event("recorder.trigger = ['tick']")).recorder.unwrap().armed);
    assert_eq!(schema(&with_event("recorder = false")).events.len(), 1);
}

#[test]
fn annotations_reach_the_model() {
    let schema = schema(&with_top(
        "env = { board = 'A7', revision = -3, version = 1.5 }
         spans.job = { begin = 'start', end = 'stop', key = 'tag' }
         spans.period = { begin = 'start', end = 'start' }
         events.start = { fields.tag = 'u4', log_level = 'warning' }
         events.stop = { fields = { tag = 'u4', level = { type = 'u9', show = 'counter' } }, log_level = 14 }",
    ));
    let values: Vec<_> = schema.env.into_iter().map(|(_, value)| value).collect();
    assert_eq!(values, [EnvValue::Text("A7".into()), EnvValue::Integer(-3), EnvValue::Text("1.5".into())]);
    let span = Span {
        name: "job".into(),
        begin: "start".into(),
        end: "stop".into(),
        key: Some("tag".into()),
        end_flag: None,
        nested: None,
        outstanding: None,
    };
    let period = Span {
        name: "period".into(),
        begin: "start".into(),
        end: "start".into(),
        key: None,
        end_flag: None,
        nested: None,
        outstanding: None,
    };
    assert_eq!(schema.spans, [span, period]);
    assert_eq!((schema.events[0].log_level, schema.events[1].log_level), (Some(4), Some(14)));
    assert_eq!(schema.events[1].fields[1].show, tracefab_schema::model::Show::Counter);
}

#[test]
fn the_starter_is_valid_with_its_commented_settings_too() {
    let plain = layout(tracefab_schema::STARTER).schema;
    let keys = ["burst", "buffer", "flush", "recorder", "baud", "[taps]", "regs"];
    let starter = tracefab_schema::STARTER.replacen("kind = \"stream\"", "kind = \"uart\"", 1);
    let full = schema(&keys.iter().fold(starter, |text, key| text.replace(&format!("\n# {key}"), &format!("\n{key}"))));
    assert_eq!((plain.events.len(), full.events.len()), (4, 12));
    assert_eq!((full.burst, full.flush), (plain.burst, plain.flush));
}
