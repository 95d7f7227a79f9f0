//! What the fuzz targets share.

use std::sync::Arc;

use tracefab_decoder::{Batch, Metadata, Notice, Trace, Window};
use tracefab_export::check::{Check, Count};
use tracefab_export::stats::stats;
use tracefab_export::text::{TextFormat, TextOptions};
use tracefab_export::{Catalog, Format, Selection, Watcher, export};

/// Metadata with states, spans, counters and provenance, of which nearly any bytes are a valid stream.
pub const ANALYSED: &str = include_str!("../seeds/tsdl/analysed.tsdl");

struct Deaf;

impl Watcher for Deaf {
    fn notice(&mut self, _: &Notice) {}
}

/// Reads `files` in every way, and checks that the ways agree.
pub fn exercise(metadata: Arc<Metadata>, files: Vec<Vec<u8>>) {
    let Ok(mut trace) = Trace::from_bytes(metadata, files) else { return };
    let mut merged = 0;
    let mut reader = trace.reader();
    while let Ok(Some(batch)) = reader.next_batch() {
        merged += batch.events().map(|event| 1 + event.fields().count()).sum::<usize>();
    }
    drop(reader);
    let step = |count: &mut usize, batch: &Batch| {
        *count +=
            batch.groups().flat_map(|group| group.events()).map(|event| 1 + event.fields().count()).sum::<usize>();
    };
    let Ok(counts) = trace.fold(|| 0, step, |_| ()) else { return };
    assert_eq!(merged, counts.iter().sum::<usize>());

    for window in [Window::default(), Window { begin: Some(100), end: Some(1 << 20) }] {
        trace.set_window(window);
        let format = TextFormat::new(&trace, &TextOptions::default());
        format.write_trace(&mut std::io::sink(), None, |_| ()).expect("the trace could be read before");
        if let Ok(catalog) = Catalog::new(&trace) {
            analyse(&trace, &Selection::new(&catalog, &[]).expect("no condition"), &[]);
        }
    }
}

/// Sums up, checks and exports a selection. Each may refuse it, but none may panic or hang.
pub fn analyse(trace: &Trace, selection: &Selection, counts: &[Count]) {
    if let Ok(report) = stats(selection, &mut Deaf) {
        assert!(!report.to_string().contains('\x1b') && report.to_json().starts_with('{'));
    }
    let limit = "*=20cycles".parse().expect("it is valid");
    if let Ok(check) = Check::new(selection, counts, &[limit]).or_else(|_| Check::new(selection, counts, &[]))
        && let Ok(verdict) = check.run(&TextFormat::new(trace, &TextOptions::default()), &mut Deaf)
    {
        assert!(!verdict.to_string().contains('\x1b'));
    }
    for format in [Format::Jsonl, Format::Csv, Format::Vcd, Format::Perfetto] {
        let _ = export(selection, format, &mut std::io::sink(), &mut Deaf);
    }
}

/// Parses `text`, and reads a little data with it: small numbers, which are valid IDs and lengths, then anything.
pub fn exercise_metadata(text: &[u8]) {
    if let Ok(metadata) = Metadata::parse(text) {
        let small = (0..48).map(|index| index * 5 % 7 % 3).collect();
        exercise(metadata.into(), vec![small, text[..text.len().min(24)].to_vec()]);
    }
}
