//! Firmware on PicoRV32 writes its own events, sets a filter and reads the trace out, all through the generated header.

use std::fs;
use std::process::Command;

use tracefab_decoder::Trace;
use tracefab_tests::babeltrace::Babeltrace;
use tracefab_tests::values::{FlatEvent, Leaf};
use tracefab_tests::{example, project_path, readers, run};

const NUMBERS: i128 = 0x4000;
const UNSORTED: [i128; 6] = [30, -7, 1_000_000, 4, -2_000_000_000, 15];
/// The words whose writing fires `sort` and `swap`.
const FIRING_ADDRESSES: [i128; 2] = [0x1000_0010, 0x1000_001C];

/// What `examples/firmware/main.c` does once its filter is set.
fn story() -> Vec<(&'static str, Vec<i128>)> {
    let store = |at: usize, value| ("store", vec![NUMBERS + 4 * at as i128, value]);
    let mut events: Vec<_> = UNSORTED.into_iter().enumerate().map(|(at, value)| store(at, value)).collect();
    let (mut numbers, mut swaps) = (UNSORTED, 0);
    events.push(("sort", vec![0, 0]));
    for at in (1..numbers.len()).flat_map(|next| (1..=next).rev()) {
        let (larger, smaller) = (numbers[at - 1], numbers[at]);
        if larger > smaller {
            events.extend([("swap", vec![at as i128, larger, smaller]), store(at - 1, smaller), store(at, larger)]);
            numbers.swap(at - 1, at);
            swaps += 1;
        }
    }
    events.push(("sort", vec![1, swaps]));
    events
}

fn numbers(event: &FlatEvent) -> Vec<i128> {
    let number = |leaf: &Leaf| match leaf {
        Leaf::Integer(value, _) => *value,
        Leaf::PrintedBits(value) => (*value).into(),
        Leaf::PrintedNumber(text) => text.parse().expect("an integer"),
        other => panic!("{other:?} is not a number"),
    };
    event.values.iter().map(|(_, leaf)| number(leaf)).collect()
}

#[test]
fn firmware_events_interleave_with_bus_events() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let folder = scratch.path().join("a path with spaces");
    run(Command::new(project_path("examples/firmware/run"))
        .arg(&folder)
        .env("TRACEFAB", env!("CARGO_BIN_EXE_tracefab")));

    let log = fs::read_to_string(folder.join("stores.log")).expect("the testbench's log");
    let stores = log.lines().map(|line| line.split_once(' ').expect("a cycle and an address"));
    let is_traced = |address: i128| address & !0xFF == NUMBERS || FIRING_ADDRESSES.contains(&address);
    let traced = stores.filter(|(_, address)| is_traced(address.parse().expect("an address")));
    let cycles: Vec<u64> = traced.map(|(cycle, _)| cycle.parse().expect("a cycle")).collect();

    let trace = folder.join("trace");
    let ours = readers::decode(&example("firmware/trace"), &Trace::open(&trace).expect("a trace"));
    for reading in Babeltrace::available().iter().map(|reader| reader.read(&trace)).chain([ours]) {
        let filtered = || reading.events.iter().filter(|event| event.cycles >= cycles[0]);
        assert_eq!(filtered().map(|event| (event.name.as_str(), numbers(event))).collect::<Vec<_>>(), story());
        assert_eq!(filtered().map(|event| event.cycles).collect::<Vec<_>>(), cycles);
        assert_eq!(reading.discarded, 0);
    }
}
