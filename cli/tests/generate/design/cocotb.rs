//! The cocotb example, and the Python package's part in it.

use std::process::Output;

use tracefab_tests::project_path;

use crate::{Desk, report, succeed};

/// Runs `make` on a copy of the example, with `tests` in place of its own if there are any.
fn make(arguments: &str, tests: &str) -> Output {
    // Make cannot work in a path with spaces.
    let desk = Desk(tempfile::tempdir().unwrap());
    succeed(desk.command("cp -r").args(["ci", "cocotb"].map(|name| project_path("examples").join(name))).arg("."));
    if !tests.is_empty() {
        let own = desk.read("cocotb/test_arbiter.py");
        desk.write("cocotb/test_arbiter.py", format!("{}{tests}", own.split("@cocotb.test").next().unwrap()));
    }
    desk.command(&format!("make -C cocotb {arguments}"))
        .env("PYTHONPATH", project_path("python"))
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .output()
        .unwrap()
}

#[test]
fn the_example_passes_and_catches_the_fault() {
    let sound = make("sim", "");
    assert!(sound.status.success() && report(&sound).contains("TESTS=2 PASS=2"), "{}", report(&sound));
    let starved = make("COMPILE_ARGS=-DSTARVE sim", "");
    assert!(
        !starved.status.success() && report(&starved).contains("no_port_waits_for_long failed"),
        "{}",
        report(&starved)
    );
}

#[test]
fn no_test_gets_a_trace_that_is_not_its_own_or_not_whole() {
    let tests = r#"
from tracefab import TracefabError

@cocotb.test
async def needs_no_sink(dut):
    await reset(dut)

@cocotb.test
async def never_finishes(dut):
    Sink(dut)
    await reset(dut)
    dut.request.value = 1
    await ClockCycles(dut.clk, 1000)

@cocotb.test
async def has_nothing_of_the_test_before(dut):
    sink = Sink(dut)
    await reset(dut)
    assert (await sink.finish()).events("request") == []

@cocotb.test(expect_error=TracefabError)
async def has_no_reset(dut):
    Clock(dut.clk, 10, "ns").start()
    await Sink(dut).finish()

@cocotb.test
async def loses_events_to_a_second_reset(dut):
    sink = Sink(dut)
    await reset(dut)
    for rst in [0, 1, 0]:
        dut.rst.value = rst
        await ClockCycles(dut.clk, 20)
    trace = await sink.finish()
    assert len(trace.events(where="fsm.state == idle", allow_gaps=True)) == 1
    try:
        trace.events()
    except TracefabError:
        return
    assert False
"#;
    let output = make("sim", tests);
    assert!(output.status.success() && report(&output).contains("TESTS=5 PASS=5"), "{}", report(&output));
}

#[test]
fn a_link_with_no_sink_is_refused() {
    let desk = super::desk_with("plain");
    desk.write("trace.toml", desk.read("trace.toml").replace("link.width = 64", "link = 'jtag'"));
    assert!(desk.fail("tracefab generate trace.toml -o core --with cocotb", 1).contains("a stream or a UART"));
}
