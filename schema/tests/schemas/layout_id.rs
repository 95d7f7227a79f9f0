//! The layout ID follows what the bytes mean, and nothing else.

use std::path::Path;

use crate::{layout, with_top};

/// Bitstreams carry these. A change here means that users must generate their cores again, so the changelog says so.
const EXAMPLES: &str = "\
soc.toml 0xfa6a2446
soc_uart.toml 0x9e1f12b6
soc_wide.toml 0x18f35e78
soc_full.toml 0xca8b0cd8
two_clocks.toml 0x265ed28f
";

#[test]
fn the_examples_keep_their_ids() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
    let line = |name| format!("{name} {:#010x}\n", tracefab_schema::load(examples.join(name)).unwrap().id);
    let names = ["soc.toml", "soc_uart.toml", "soc_wide.toml", "soc_full.toml", "two_clocks.toml"];
    let ids = names.map(line).concat();
    assert!(ids == EXAMPLES, "the layouts have changed. If that is meant, `EXAMPLES` becomes:\n{ids}");
}

#[test]
fn the_id_is_the_crc_of_the_text_in_the_manual() {
    let manual = include_str!("../../../docs/wire-format.md").split_once("## The layout ID").unwrap().1;
    let block = |language| manual.split_once(language).unwrap().1.split_once("```").unwrap().0;
    let layout = layout(block("```toml\n"));
    assert!(layout.meaning() == block("```text\n"), "the text has become:\n{}", layout.meaning());
    assert_eq!(layout.id, crc32fast::hash(block("```text\n").as_bytes()));
}

#[test]
fn only_a_change_of_meaning_changes_the_id() {
    let schema = "enums.mode = [\"idle\", \"busy\"]\n\
                  events.put.fields = { a = { type = \"u8\", base = 10 }, m = { type = \"u2\", enum = \"mode\" } }";
    let id = |from, to| layout(&with_top(schema).replace(from, to)).id;
    for (from, to) in [("base = 10", "base = 16"), ("mode", "phase"), ("enums", "flush = \"1 ms\"\nenums")] {
        assert_eq!(id(from, to), id("", ""), "{to}");
    }
    for (from, to) in [("u8", "i8"), ("u8", "u9"), ("busy", "trap"), ("put", "get"), (" a ", " b "), ("100", "99")] {
        assert_ne!(id(from, to), id("", ""), "{to}");
    }
    let mut renamed = layout(&with_top(schema)).schema;
    renamed.events[0].fields[0].port = "another_port".to_owned();
    assert_eq!(tracefab_schema::Layout::new(renamed).unwrap().id, id("", ""));
}
