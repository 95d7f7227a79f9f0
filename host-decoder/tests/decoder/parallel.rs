//! Reading on all cores gives what reading on one does.

use tracefab_decoder::{Batch, Error, Metadata, Trace};

use crate::support::*;

/// Two streams that take turns, with a packet missing now and then.
fn two_streams() -> Trace {
    let file = |layout: u32| {
        let numbers = (0..12_000).filter(|number| number % 1000 != 500);
        numbers.flat_map(|number| Packet { layout, ..Packet::nth(number) }.bytes()).collect()
    };
    Trace::from_bytes(Metadata::parse(CORE).unwrap(), [file(1), file(2)]).unwrap()
}

fn values(batch: &Batch) -> Vec<u64> {
    batch.events().map(|event| event.words()[0]).collect()
}

#[test]
fn an_ordered_map_equals_the_reader() {
    let (trace, mut all, mut notices) = (two_streams(), Vec::new(), Vec::new());
    let sink = |part: &mut Vec<u64>, batch: &Batch| {
        all.append(part);
        notices.extend(batch.notices().cloned());
        Ok::<(), Error>(())
    };
    trace.map_ordered(Vec::new, |part, batch| *part = values(batch), sink).unwrap();
    let expected = Contents::of(&trace);
    assert!(all.is_sorted() && notices.is_sorted_by_key(|notice| notice.begin.unwrap().cycles));
    assert_eq!((all.len(), notices.len()), (2 * 3 * 11_988, 24));
    assert_eq!((all, notices), (expected.times, expected.notices));
}

#[test]
fn a_failing_sink_ends_the_map() {
    let mut calls = 0;
    let sink = |(): &mut (), _: &Batch| {
        calls += 1;
        Err(Error::NoTrace("sink".into()))
    };
    assert!(matches!(two_streams().map_ordered(|| (), |(), _| (), sink), Err(Error::NoTrace(_))));
    assert_eq!(calls, 1);
}

#[test]
fn a_fold_sees_each_event_once_and_passes_results_on_in_file_order() {
    let (trace, mut all) = (two_streams(), Vec::new());
    let step = |sum: &mut u64, batch: &Batch| {
        *sum += batch.groups().flat_map(|group| group.rows().unwrap()).sum::<u64>();
        Some(values(batch))
    };
    let sums = trace.fold_ordered(|| 0, step, |part| all.extend(part)).unwrap();
    assert_eq!(all, times_of((0..12_000).filter(|number| number % 1000 != 500)).repeat(2));
    assert_eq!(sums.iter().sum::<u64>(), all.iter().sum::<u64>());
}

#[test]
fn a_panic_in_one_thread_does_not_leave_the_others_waiting() {
    let map = |(): &mut (), batch: &Batch| assert!(batch.event(0).cycles() > 0);
    let run = std::panic::AssertUnwindSafe(|| two_streams().map_ordered(|| (), map, |(), _| Ok::<(), Error>(())));
    assert!(std::panic::catch_unwind(run).is_err());
}
