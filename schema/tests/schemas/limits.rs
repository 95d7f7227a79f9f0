use tracefab_schema::{Error, limits};

use crate::{assert_refused, layout, mistake, with_event, with_top};

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn events(count: usize, field: &str) -> String {
    repeated(count, |index| format!("events.e{index}.fields.f = {field}"))
}

#[test]
fn events_up_to_the_limit() {
    assert_eq!(layout(&with_top(&events(limits::EVENTS, "'u64'"))).streams[0].records.len(), 4096);
    assert_refused(&with_top(&events(limits::EVENTS + 1, "'u64'")), "e4096", &["at most 4096 events"]);
    assert_refused(&with_top(&format!("rate = 2\n{}", events(65, "'u1'"))), "2", &["at most 64 events"]);
}

#[test]
fn bits_up_to_the_limit() {
    // With a string about, each element of a dynamic array takes a byte: the most bits that a schema can send.
    let largest = format!("rate = 64\nheader = 'type1'\n{}", events(64, "'u1[..16384]'"));
    assert!(layout(&with_top(&largest)).sizing.reserve_bits > 8 * limits::SCHEMA_BITS);
    assert_refused(&with_top(&events(65, "'u1024[16]'")), "e64", &["all events exceed"]);
    assert_refused(&with_top(&events(1, "'u1024[16384][16384]'")), "'u1024[16384][16384]'", &["16384 bits"]);
    assert_refused(&with_top("events.e.fields = { a = 'u1024[16]', b = 'u1' }"), "b", &["16384 bits"]);
    let burst = |cycles| with_top(&format!("burst = {cycles}\n{}", events(1, "'u1024[16]'")));
    assert_refused(&burst(1 << 20), "1048576", &["2048 MiB", "65532 or less"]);
    assert_eq!(layout(&burst(65_532)).schema.burst, 65_532);
    let matched = repeated(129, |index| format!("events.e{index} = {{ fields.f = 'u1024', match = 'f' }}"));
    assert_refused(&with_top(&format!("link = 'uart'\n{matched}")), "e128", &["`match`"]);
}

#[test]
fn nesting_clocks_and_labels() {
    let nested = |depth| with_top(&format!("events.e.fields.{}x = 'u1'", "s.fields.".repeat(depth)));
    assert_eq!(layout(&nested(8)).probe_ports(0)[1].0, "e_s_s_s_s_s_s_s_s_x");
    assert_refused(&nested(9), "fields", &["at most 8 deep"]);
    assert_eq!(mistake(&with_top(&format!("x = {}", "[".repeat(100_000)))).line, 3);
    assert_refused(&with_event(&repeated(16, |index| format!("clocks.c{index} = 1e6"))), "c15", &["16 clocks"]);
    let labels = |count| repeated(count, |index| format!("enums.n.label{index} = {index}"));
    assert_refused(&with_event(&labels(4097)), "n", &["1 to 4096 labels"]);
    let users = events(300, "{ type = 'u12', enum = 'n' }");
    assert_refused(&with_top(&(labels(4096) + &users)), "'n'", &["labels of all fields"]);
}

#[test]
fn a_long_file_is_refused_unread() {
    let error = tracefab_schema::parse(&"#".repeat(limits::FILE_BYTES + 1), "core.toml").unwrap_err();
    assert!(matches!(error, Error::Read { source, .. } if source.to_string().contains("4 MiB")));
}
