use super::Page;
use crate::Desk;
use crate::design::add_example_design;

#[test]
fn every_schema_generates() {
    let mut count = 0;
    for page in Page::all() {
        for block in page.blocks("toml").filter(|block| !block.contains("dependencies]")) {
            let top = if block.contains("name = ") { "" } else { "name = 'core'\nclock = '100 MHz'\n" };
            let link = if block.contains("match = ") && !block.contains("link") { "link = 'uart'\n" } else { "" };
            let event = if block.contains("[events.") || block.contains("[taps") { "" } else { "[events.tick]" };
            let desk = Desk::new();
            let is_a_part = page.name == "docs/signals.md" && !block.contains("[design]");
            let design =
                if is_a_part { "design = { top = 'soc', files = 'rtl/*.v', clock = 'sys_clk' }\n" } else { "" };
            if is_a_part || block.contains("[design]") {
                add_example_design(&desk);
            }
            desk.write("trace.toml", format!("{top}{link}{design}{block}{event}"));
            desk.run("tracefab generate trace.toml -o out");
            count += 1;
        }
    }
    assert!(count > 10, "only {count} schemas were found");
}

#[test]
fn the_message_shown_is_the_real_one() {
    let desk = Desk::new();
    let schema = "name = 'core'\nclock = 1e8\nenums.state = ['idle', 'busy', 'done']\n[events.fsm]
fields = { state = { type = \"u1\", enum = \"state\" } }";
    desk.write("trace.toml", schema);
    let page = Page::read("docs/schema.md");
    assert_eq!(desk.fail("tracefab generate trace.toml -o out", 1), page.blocks("text").next().unwrap());
}
