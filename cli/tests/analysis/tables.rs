//! JSON Lines, CSV and Parquet, as DuckDB reads them.

use std::fs;

use serde_json::{Value, json};

use crate::fixture::{BUS, Fixture, HOSTILE, ask, assert_rows, line, mode_label};

const COLUMNS: &str = r#"time_ns, cycle, event, big, "clash.big", small, odd, flag, single, double, mode, mode_label,
    text, "named.event", wide, list, "head.a", negative"#;

/// What [`COLUMNS`] should hold for a line of stimulus.
fn row(line: &Value, text: impl Fn(&Value) -> Value) -> Value {
    let (fields, none) = (&line["fields"], Value::Null);
    let (big, clash) = if line["event"] == "clash" { (&none, &fields["big"]) } else { (&fields["big"], &none) };
    json!([
        line["cycle"].as_u64().unwrap() * 10,
        line["cycle"],
        line["event"],
        big,
        clash,
        fields["small"],
        fields["odd"],
        fields["flag"],
        fields["single"],
        fields["double"],
        fields["mode"],
        text(&mode_label(fields)),
        text(&fields["text"]),
        fields["event"],
        fields["wide"],
        fields["list"],
        fields["head"]["a"],
        fields["negative"]
    ])
}

#[test]
fn json_lines_repeat_the_stimulus() {
    let trace = Fixture::types();
    let lines = trace.json_lines(&[]);
    let brief =
        lines.iter().map(|l| line(l["cycle"].as_u64().unwrap(), l["event"].as_str().unwrap(), l["fields"].clone()));
    assert_rows(&brief.collect(), trace.stimulus.clone());
    assert!(lines.iter().all(|line| line["labels"]["mode"] == mode_label(&line["fields"])));

    let file = trace.path("out.jsonl");
    assert!(!fs::read_to_string(&file).unwrap().contains(|c: char| c.is_control() && c != '\n'));
    let query = format!(
        "select time_ns, fields.big from read_json('{}', columns = {{time_ns: 'bigint', event: 'text',
        fields: 'struct(big hugeint)'}}) where event = 'numbers'",
        file.display()
    );
    let [rows] = ask(&["duckdb"], [&query]);
    let numbers = trace.stimulus.iter().filter(|line| line["event"] == "numbers");
    assert_rows(&rows, numbers.map(|line| json!([line["cycle"].as_u64().unwrap() * 10, line["fields"]["big"]])));
}

#[test]
fn parquet_has_the_stimulus_with_its_types() {
    let trace = Fixture::types();
    let table = format!("'{}'", trace.export("out.parquet", &[]).display());
    let types = format!("select column_type from (describe select cycle, big, odd, single, list, text from {table})");
    let [rows, types] = ask(&["duckdb"], [&format!("select {COLUMNS} from {table}"), &types]);
    assert_rows(&rows, trace.stimulus.iter().map(|line| row(line, Value::clone)));
    assert_eq!(types, json!([["BIGINT"], ["UBIGINT"], ["INTEGER"], ["FLOAT"], ["INTEGER[]"], ["VARCHAR"]]));
}

#[test]
fn csv_has_the_stimulus_with_text_made_harmless() {
    let trace = Fixture::types();
    let file = trace.export("out.csv", &[]);
    let query = format!(
        "select {COLUMNS} from read_csv('{}', allow_quoted_nulls = false,
        types = {{big: 'ubigint', list: 'int[]', wide: 'text', negative: 'text'}})",
        file.display()
    );
    let harmless = ["'=1+1", "a,\"b\"", r"\e[2J\xc2\x9b", r"x $end\n#9", "é\\", "", "' @sum"];
    let text = |text: &Value| match HOSTILE.iter().position(|hostile| text == hostile) {
        Some(index) => harmless[index].into(),
        None if text == "=evil" => "'=evil".into(),
        None => text.clone(),
    };
    let [rows] = ask(&["duckdb"], [&query]);
    assert_rows(&rows, trace.stimulus.iter().map(|line| row(line, text)));
}

#[test]
fn a_loss_is_a_row_even_if_no_event_is_selected() {
    let trace = Fixture::bus(true);
    let selection = ["--where", "level > 100"];
    let expected = json!({"time_ns": 600, "cycle": 60, "stream": "stream_0", "event": "tracefab:loss",
        "fields": {"lost_events": 5, "lost_until_ns": 1000}});
    assert_eq!(trace.json_lines(&selection), [expected]);
    let queries = ["out.csv", "out.parquet"].map(|file| format!("from '{}'", trace.export(file, &selection).display()));
    for rows in ask(&["duckdb"], [&queries[0], &queries[1]]) {
        assert_eq!(rows, json!([[600, 60, "stream_0", "tracefab:loss", null, 5, null, null, 1000]]));
    }
}

#[test]
fn tables_of_many_columns_and_row_groups_keep_every_value() {
    let trace = Fixture::new(BUS, Vec::new());
    let (kinds, events) = (600u32, 900_000u32);
    let declare = |id| format!("event {{ name = e{id}; id = {id}; fields := struct {{ u32 f{id}; }}; }};");
    let metadata = "typealias integer { size = 32; } := u32; trace { major = 1; minor = 8; byte_order = le; };
        stream { event.header := struct { u32 id; }; };";
    fs::write(trace.path("trace/metadata"), (0..kinds).map(declare).fold(metadata.to_owned(), |all, e| all + &e))
        .unwrap();
    let write = |events| {
        let stream = (0..events).flat_map(|index: u32| [index % kinds, index]).flat_map(u32::to_le_bytes);
        fs::write(trace.path("trace/stream_0"), Vec::from_iter(stream)).unwrap();
    };
    let query =
        |file| format!("select count(*), count(time_ns), sum(f599) from '{}'", trace.export(file, &[]).display());
    write(6000);
    let csv = query("out.csv");
    write(events);
    let parquet = query("out.parquet");
    let groups =
        format!("select num_row_groups > 1 from parquet_file_metadata('{}')", trace.path("out.parquet").display());
    let expected = |events| json!([[events, 0, (599..u64::from(events)).step_by(600).sum::<u64>()]]);
    assert_eq!(ask(&["duckdb"], [&csv, &parquet, &groups]), [expected(6000), expected(events), json!([[true]])]);
}

#[test]
fn parquet_joins_its_pages_and_knows_each_row_groups_times() {
    let trace = Fixture::new(BUS, Vec::new());
    let metadata = "typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;
        trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; freq = 1000000000; };
        stream { event.header := struct { u8 id; integer { size = 32; map = clock.c.value; } timestamp; }; };
        event { name = often; id = 0; fields := struct { u32 index; enum : u8 { even, odd } parity; }; };
        event { name = listed; id = 1; fields := struct { u32 index; u8 length; u32 list[length]; }; };
        event { name = rare; id = 2; fields := struct { u32 index; string text; }; };";
    let events = 800_000u32;
    let encode = |index: u32| {
        let (word, length) = (index.to_le_bytes(), index as usize % 3);
        let (id, rest) = match (index % 1000, index % 5) {
            (0, _) => (2, format!("{index}\0").into_bytes()),
            (_, 0) => (1, [vec![length as u8], word.repeat(length)].concat()),
            _ => (0, vec![index as u8 % 2]),
        };
        [&[id][..], &word, &word, &rest].concat()
    };
    fs::write(trace.path("trace/metadata"), metadata).unwrap();
    fs::write(trace.path("trace/stream_0"), Vec::from_iter((0..events).flat_map(encode))).unwrap();
    let file = trace.export("out.parquet", &[]).display().to_string();
    let right = format!(
        "select count(*) from read_parquet('{file}', file_row_number = true) where file_row_number = index
        and time_ns = index and case
            when index % 1000 = 0 then event = 'rare' and text = index::text and list is null and parity is null
            when index % 5 = 0 then event = 'listed' and list = repeat([index], index % 3) and text is null
            else event = 'often' and parity_label = ['even', 'odd'][index % 2 + 1] and list is null end"
    );
    let ranges = format!(
        "select stats_min_value::int, stats_max_value::int, row_group_num_rows, stats_null_count
        from parquet_metadata('{file}') where path_in_schema = 'time_ns' order by row_group_id"
    );
    let [right, ranges] = ask(&["duckdb"], [&right, &ranges]);
    assert_eq!(right, json!([[events]]));
    let ranges: Vec<[u32; 4]> = serde_json::from_value(ranges).unwrap();
    assert!(ranges.len() > 1);
    let end = ranges.iter().fold(0, |first, &[least, greatest, rows, nulls]| {
        assert_eq!([least, greatest, nulls], [first, first + rows - 1, 0]);
        first + rows
    });
    assert_eq!(end, events);
}
