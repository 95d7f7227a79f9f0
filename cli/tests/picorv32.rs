//! A real design: PicoRV32 runs Dhrystone, and the trace of its memory bus equals the testbench's own log.

use std::fs;
use std::process::Command;

use tracefab_decoder::Trace;
use tracefab_tests::babeltrace::Babeltrace;
use tracefab_tests::values::{FlatEvent, Leaf};
use tracefab_tests::{example, project_path, readers, run};

/// A line of the testbench's log.
fn log_line(event: &FlatEvent) -> String {
    let values = event.values.iter().map(|(_, value)| match value {
        Leaf::Integer(value, _) => format!(" {value}"),
        Leaf::PrintedBits(value) => format!(" {value}"),
        other => panic!("{other:?} is not a bus signal"),
    });
    format!("{} {}{}", event.cycles, event.name, values.collect::<String>())
}

#[test]
fn every_transaction_of_dhrystone_is_traced() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let folder = scratch.path().join("a path with spaces");
    let mut script = Command::new(project_path("examples/picorv32/run"));
    let console = run(script.arg(&folder).env("TRACEFAB", env!("CARGO_BIN_EXE_tracefab"))).stdout;
    let console = String::from_utf8_lossy(&console);
    assert!(console.contains("Dhrystones_Per_Second_Per_MHz") && console.contains("DONE"), "{console}");

    let log = fs::read_to_string(folder.join("bus.log")).expect("the testbench's log");
    assert!(log.lines().count() > 50_000);
    let trace = folder.join("trace");
    let ours = readers::decode(&example("picorv32/bus"), &Trace::open(&trace).expect("a trace"));
    for reading in Babeltrace::available().iter().map(|reader| reader.read(&trace)).chain([ours]) {
        assert_eq!((reading.events.len(), reading.discarded), (log.lines().count(), 0));
        reading.events.iter().zip(log.lines()).for_each(|(event, line)| assert_eq!(log_line(event), line));
    }
}
