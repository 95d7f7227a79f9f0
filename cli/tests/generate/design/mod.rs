//! Schemas that name a design's own signals.

mod builds;
mod cocotb;
mod console;
mod finding;
mod mistakes;
mod python;
mod running;

use std::fs;
use std::path::Path;

use tracefab_decoder::Trace;
use tracefab_tests::readers;
use tracefab_tests::values::{FlatEvent, Leaf};

use crate::{Desk, source};

/// A desk with the files of the design in the folder `name` beside this file.
fn desk_with(name: &str) -> Desk {
    let desk = Desk::new();
    crate::succeed(desk.command("cp -r").arg(source(&format!("tests/generate/design/{name}/."))).arg("."));
    desk
}

/// Puts the sources of the VexRiscv example, which the manual speaks of, into `rtl`.
pub fn add_example_design(desk: &Desk) {
    add_cpu_file(desk, "vexriscv", "VexRiscv.v", "rtl/VexRiscv.v");
    desk.write("rtl/soc.v", fs::read(tracefab_tests::project_path("examples/vexriscv/soc.v")).unwrap());
}

/// Copies the file `name` of the package `pythondata-cpu-<cpu>` to `copy`.
pub fn add_cpu_file(desk: &Desk, cpu: &str, name: &str, copy: &str) {
    let mut python = desk.command("python3 -c");
    let folder =
        crate::succeed(python.arg(format!("import pythondata_cpu_{cpu} as cpu; print(cpu.data_location, end='')")));
    desk.write(copy, fs::read(Path::new(str::from_utf8(&folder.stdout).unwrap()).join(name)).unwrap());
}

/// The schema of that design, with `events` in place of its own.
fn with_events(desk: &Desk, events: &str) {
    let schema = desk.read("trace.toml");
    desk.write("trace.toml", format!("{}{events}", &schema[..schema.find("[events").unwrap_or(schema.len())]));
}

/// The schema's events in `folder/trace`, each as its cycle, its name and its numbers.
fn traced(folder: &Path) -> Vec<String> {
    let layout = tracefab::schema::load(folder.join("trace.toml")).unwrap();
    let reading = readers::decode(&layout, &Trace::open(folder.join("trace")).unwrap());
    assert_eq!(reading.discarded, 0);
    let line = |event: &FlatEvent| {
        let values = event.values.iter().map(|(_, value)| match value {
            Leaf::Integer(value, _) => format!(" {value}"),
            other => panic!("{other:?} is not a number"),
        });
        format!("{} {}{}", event.cycles, event.name, values.collect::<String>())
    };
    reading.events.iter().filter(|event| !event.name.contains(':')).map(line).collect()
}

/// The trace starts with all of the testbench's log, which has each of `events`. It may go on after the log ends.
fn assert_trace_equals_log(folder: &Path, log: &str, events: &[&str]) {
    let (trace, log) = (traced(folder), fs::read_to_string(folder.join(log)).unwrap());
    for event in events {
        assert!(log.lines().any(|line| line.split(' ').nth(1) == Some(event)), "the log has no {event}");
    }
    assert!(trace.len() >= log.lines().count(), "{} of {} events", trace.len(), log.lines().count());
    trace.iter().zip(log.lines()).for_each(|(traced, logged)| assert_eq!(traced, logged));
}
