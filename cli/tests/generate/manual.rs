//! The examples in the manual's pages on the schema and on integration.

use std::fs;

use crate::{Desk, source, succeed};

/// The code blocks in `language` on a page of the manual.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = fs::read_to_string(source(&format!("../docs/{page}.md"))).unwrap();
    let fenced = page.split("```").skip(1).step_by(2);
    let blocks: Vec<_> =
        fenced.filter_map(|block| block.strip_prefix(&format!("{language}\n"))).map(String::from).collect();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn every_schema_generates() {
    for block in [blocks("schema", "toml"), blocks("integration", "toml")].concat() {
        let top = if block.contains("name = ") { "" } else { "name = 'core'\nclock = '100 MHz'\n" };
        let event = if block.contains("[events.") || block.contains("[taps") { "" } else { "[events.tick]" };
        let desk = Desk::new();
        desk.write("trace.toml", format!("{top}{block}{event}"));
        desk.run("tracefab generate trace.toml -o out");
    }
}

#[test]
fn every_command_runs() {
    let desk = Desk::new();
    for block in [blocks("schema", "sh"), blocks("integration", "sh")].concat() {
        succeed(desk.command("bash -euc").arg(block));
    }
}

#[test]
fn the_message_shown_is_the_real_one() {
    let desk = Desk::new();
    let schema = "name = 'core'\nclock = 1e8\nenums.state = ['idle', 'busy', 'done']\n[events.fsm]
fields = { state = { type = \"u1\", enum = \"state\" } }";
    desk.write("trace.toml", schema);
    assert_eq!(desk.fail("tracefab generate trace.toml -o out", 1), blocks("schema", "text")[0]);
}
