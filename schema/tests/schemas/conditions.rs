//! `compare`, `stages`, and conditions in the recorder's `trigger`.

use tracefab_schema::control::{RegisterMap, Setting};
use tracefab_schema::model::{EnvValue, Pattern};

use crate::{layout, mistake, schema, with_top};

const EVENTS: &str = "
enums.state = ['idle', 'busy', 'trap']
events.fault_a = {}
events.fault_b = {}
events.fsm = { on = 'change', fields = { state = { type = 'u2', enum = 'state' }, count = 'i40' } }";

#[test]
fn a_trigger_from_reset_takes_wildcards_and_values() {
    let text = with_top(&format!("recorder.trigger = ['fault_*', 'fsm.state == trap and count == -2']{EVENTS}"));
    let (recorder, map) = (schema(&text).recorder.unwrap(), RegisterMap::new(&layout(&text)));
    assert_eq!(recorder.trigger, ["fault_a", "fault_b", "fsm"]);
    let pattern = |field: &str, mask, value| Pattern { event: "fsm".into(), field: field.into(), mask, value };
    assert_eq!(recorder.patterns, [pattern("state", 3, 2), pattern("count", (1 << 40) - 1, (1 << 40) - 2)]);
    assert_eq!(map.get(&Setting::Value("fsm".into(), "count".into())).unwrap().reset, (1 << 40) - 2);
}

#[test]
fn compare_gives_bounds_to_fields_and_to_a_taps_signals() {
    let text = with_top(
        "link = 'uart'
        events.e = { fields = { a = 'u8', b = 'i8', c = 'u8' }, compare = { a = 5, b = 1 } }
        taps.bus = { bus = 'axi4-lite', compare = ['awaddr', 'data'] }",
    );
    let events = schema(&text).events;
    let bounds =
        events.iter().flat_map(|it| it.compares.iter().map(|(field, count)| format!("{}.{field}:{count}", it.name)));
    assert_eq!(Vec::from_iter(bounds), ["e.a:5", "e.b:1", "bus_aw.addr:2", "bus_w.data:2", "bus_r.data:2"]);
}

#[test]
fn the_memories_are_read_back_from_the_metadata() {
    let map = RegisterMap::new(&layout(&with_top(&format!("link = 'uart'\nrecorder.stages = 16{EVENTS}"))));
    let env = map.env();
    let entry = |key: &str| match &env.iter().find(|entry| entry.0 == key)?.1 {
        EnvValue::Text(text) => Some(text.clone()),
        EnvValue::Integer(integer) => Some(integer.to_string()),
    };
    assert_eq!((map.stages(), map.memories.len()), (16, 2));
    assert_eq!(RegisterMap::from_env(entry), Ok(Some(map)));
}

#[test]
fn mistakes_name_their_cause() {
    for (text, cause) in [
        ("recorder.trigger = 'fsm.count > 3'", "one mask and value"),
        ("recorder.trigger = 'fault_a then fault_b'", "one mask and value"),
        ("recorder.trigger = 'fsm.state == trip'", "did you mean `trap`?"),
        ("recorder.trigger = 'falt_a'", "did you mean `fault_a`?"),
        ("recorder = { trigger = 'fsm', stages = 4 }", "needs `control`"),
        ("events.e = { fields.a = 'u8', compare = 'a' }", "needs `control`"),
        ("link = 'uart'\nrecorder.stages = 33", "from 1 to 32"),
        ("link = 'uart'\nevents.e = { fields.a = 'f32', compare = 'a' }", "only an integer of at most 64 bits"),
        ("link = 'uart'\nevents.e = { fields.addr = 'u8', compare.adr = 2 }", "did you mean `addr`?"),
    ] {
        let message = mistake(&with_top(&format!("{text}{EVENTS}"))).to_string();
        assert!(message.contains(cause), "{message}");
    }
}
