//! What is wrong in a schema with `[design]` is named, and nothing is written.

use super::{desk_with, with_events};
use crate::{Desk, report};

fn assert_refused(desk: &Desk, wanted: &str) {
    let message = desk.fail("tracefab generate trace.toml -o out", 1);
    assert!(message.contains(wanted), "no `{wanted}` in {message}");
    assert!(!desk.path("out").exists());
}

#[test]
fn a_wrong_signal_is_explained() {
    let cases = [
        ("signal = 'work.lanes[1].u.cuont'", "did you mean `work.lanes[1].u.count`"),
        ("signal = 'state'", "did you mean `work.state`"),
        ("signal = 'work.lanes[2].u.count'", "no signal `work.lanes[2].u.count`"),
        ("signal = 'work.lanes'", "is an instance or a block"),
        ("signal = 'work.request.adr'", "did you mean `addr`"),
        ("signal = 'slow.count[1:0]'", "it is declared `[9:2]`"),
        ("signal = 'slow.count[3:5]'", "write `[5:3]`"),
        ("signal = 'buffer.O'", "`SB_LUT4`, which has no Verilog source"),
        ("signal = 'slow.count', type = 'u9'", "is `u8` in the design, not `u9`"),
        ("signal = 'slow.count', type = 'i8'", "$signed(slow.count)"),
        ("signal = 'slow.count + 1'", "the type of an expression is not guessed"),
        ("signal = '{slow.count, ready}', type = 'u8'", "is `u9` in the design, not `u8`"),
        ("signal = 'work.history + 1', type = 'u6'", "not a number"),
        ("type = 'slow.count'", "write { signal = \"slow.count\" }"),
        ("type = 'u8'", "nothing drives the input `a_x`"),
    ];
    for (field, wanted) in cases {
        let desk = desk_with("sv");
        with_events(&desk, &format!("[events.a]\nwhen = 'ready'\nfields.x = {{ {field} }}"));
        assert_refused(&desk, wanted);
    }
}

#[test]
fn a_wrong_event_or_design_is_explained() {
    let cases = [
        ("&& work.request.kind", "); initial $finish; wire w = (work.request.kind", "not a Verilog expression"),
        ("&& work.request.kind", "and work.request.kind", "`&&`, `||` and `!`"),
        ("== DONE", "== FINISHED", "no signal `FINISHED`"),
        ("on = \"change\"", "on = 'change'\nwhen = 'ready'", "`when` and `on` both"),
        ("on = \"change\"", "", "nothing drives the input `fsm_valid`"),
        ("on = \"change\"", "signals = ['work.z*']", "no signal matches `work.z*`"),
        ("prefix = \"work.out\"", "prefix = 'lnk'", "has no `tdata` whose path starts with `lnk`"),
        ("prefix = \"work.out\"", "prefix = 'link'\ndata_width = 32", "`link.TDATA` has 16 bits"),
        ("top = \"chip\"", "top = 'chips'", "did you mean `chip`"),
        ("name = \"core\"", "name = 'chip'", "would also be named `chip`"),
        ("chip.f", "rtl/*.sv", "nothing matches rtl/*.sv"),
        ("chip.f", "chip.sv", "cannot read the design: chip.sv:1:"),
        ("LANES", "LANE", "has no parameter `LANE`"),
        ("parameters =", "defines = ['A=1; shell']\nparameters =", "with no space or `;`"),
        ("clock = \"clk\"", "clock = 'slow.count'", "a clock has one bit"),
    ];
    for (right, wrong, wanted) in cases {
        let desk = desk_with("sv");
        desk.write("trace.toml", desk.read("trace.toml").replacen(right, wrong, 1));
        assert_refused(&desk, wanted);
    }
}

#[test]
fn a_module_of_the_design_keeps_its_name() {
    for module in ["core_top", "core_queue"] {
        let desk = desk_with("plain");
        desk.write(&format!("{module}.v"), format!("module {module}; endmodule"));
        assert_refused(&desk, &format!("the design has a module `{module}`"));
    }
}

#[test]
fn a_signal_needs_a_design() {
    let desk = Desk::new();
    desk.write("trace.toml", "name = 'core'\nclock = 1e8\nevents.a.when = 'x'");
    assert_refused(&desk, "add [design]");
}

#[test]
fn a_missing_front_end_is_named_with_the_way_to_install_it() {
    let output =
        desk_with("sv").command("tracefab generate trace.toml -o out").env("TRACEFAB_PYTHON", "true").output().unwrap();
    assert!(
        !output.status.success() && report(&output).contains("pip install --upgrade pyslang"),
        "{}",
        report(&output)
    );
}
