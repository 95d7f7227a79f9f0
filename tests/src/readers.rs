//! Has every reader read a trace, and compares what they see with the stimulus.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use tracefab_decoder::{Item, Metadata, NoticeKind, Trace};
use tracefab_schema::Layout;
use tracefab_sim::Probes;
use tracefab_sim::reference::Outcome;

use crate::babeltrace::{Babeltrace, Reading};
use crate::values::FlatEvent;

/// What a trace must hold.
#[derive(Debug)]
pub struct Expected<'a> {
    layout: &'a Layout,
    /// For each domain.
    events: Vec<Vec<FlatEvent>>,
    discarded: u64,
}

impl<'a> Expected<'a> {
    /// User fields in the packet context come from `main_probes`.
    pub fn new(layout: &'a Layout, outcomes: &[Outcome], main_probes: &Probes) -> Self {
        let mut expected = Self { layout, events: vec![Vec::new(); layout.streams.len()], discarded: 0 };
        for Outcome { event, timestamp } in outcomes {
            match timestamp {
                Some(time) => {
                    expected.events[event.domain].push(FlatEvent::expected(layout, event, *time, main_probes))
                }
                None => expected.discarded += 1,
            }
        }
        expected
    }

    /// Our decoder, from both dialects of metadata. `streams` has the bytes of each domain.
    pub fn assert_decoded_from(&self, streams: &[Vec<u8>]) {
        for (dialect, metadata) in dialects(self.layout) {
            let metadata = Metadata::parse(metadata.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{metadata}"));
            let trace = Trace::from_bytes(metadata, streams.to_vec()).expect("a trace");
            self.assert_equals(&decode(self.layout, &trace), &format!("our decoder, from {dialect}"));
        }
    }

    /// Our decoder and each Babeltrace, from every dialect that it knows.
    pub fn assert_read_from(&self, streams: &[Vec<u8>]) {
        self.assert_decoded_from(streams);
        let folder = tempfile::tempdir().expect("a temporary folder");
        for (index, bytes) in streams.iter().enumerate() {
            fs::write(folder.path().join(format!("stream_{index}")), bytes).expect("room for a stream");
        }
        for (dialect, metadata) in dialects(self.layout) {
            fs::write(folder.path().join("metadata"), metadata).expect("room for the metadata");
            for reader in Babeltrace::available().iter().filter(|r| dialect == "TSDL" || **r == Babeltrace::V2_1) {
                if self.layout.compression.is_some() {
                    reader.assert_refuses(folder.path());
                    continue;
                }
                let mut reading = reader.read(folder.path());
                if *reader == Babeltrace::V2_0 {
                    reading.events.iter_mut().for_each(FlatEvent::doubt_strings);
                }
                self.assert_equals(&reading, &format!("Babeltrace {reader:?}, from {dialect}"));
            }
        }
    }

    /// Our decoder, from a trace's folder.
    pub fn assert_in(&self, folder: &Path) {
        self.assert_equals(&decode(self.layout, &Trace::open(folder).expect("a trace")), "our decoder");
    }

    /// Panics unless `reader` has read just this.
    pub fn assert_equals(&self, reading: &Reading, reader: &str) {
        let domains: HashMap<_, _> =
            self.layout.schema.events.iter().map(|event| (&event.name, event.domain)).collect();
        let mut expected: Vec<_> = self.events.iter().map(|events| events.iter()).collect();
        for read in &reading.events {
            let next = domains.get(&read.name).and_then(|domain| expected[*domain].next());
            assert!(next.is_some_and(|next| next.matches(read)), "{reader}:\nexpected {next:?}\nread {read:?}");
        }
        let missing = expected.into_iter().flatten().next();
        assert!(missing.is_none(), "{reader} lacks {missing:?}");
        assert!(reading.events.is_sorted_by_key(|event| event.cycles), "{reader} has events out of order");
        assert_eq!(reading.discarded, self.discarded, "events that {reader} calls discarded");
    }
}

/// Panics on any notice but of discarded events.
pub fn decode(layout: &Layout, trace: &Trace) -> Reading {
    let (mut reader, mut reading) = (trace.reader(), Reading::default());
    while let Some(item) = reader.next_item().expect("a readable trace") {
        match item {
            Item::Event(event) => reading.events.push(FlatEvent::decoded(event, &layout.schema.packet_context)),
            Item::Notice(notice) => match notice.kind {
                NoticeKind::DiscardedEvents(count) => reading.discarded += count,
                _ => panic!("our decoder warns: {notice}"),
            },
        }
    }
    reading
}

fn dialects(layout: &Layout) -> [(&'static str, String); 2] {
    [("TSDL", tracefab_metadata_gen::tsdl(layout)), ("CTF 2", tracefab_metadata_gen::ctf2(layout))]
}
