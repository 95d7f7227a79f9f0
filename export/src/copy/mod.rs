//! Writes the selected events of any trace as a plain CTF 1.8 trace, which other readers take.
//!
//! Events are encoded afresh, so the source may be compressed, damaged or in CTF 2. Each segment becomes a folder and
//! each stream a file. Losses stay where they were, and the metadata says what the selection left out.

mod bits;
mod fields;
mod metadata;
mod segments;
mod stream;

use std::fs;
use std::path::Path;

use tracefab_decoder::{Batch, Item};

use self::metadata::Layout;
use self::segments::Kept;
use self::stream::StreamWriter;
use crate::read::Odometer;
use crate::{Error, Selection, Watcher};

/// Writes the selected events into `folder`, which must exist and be empty.
pub fn write_ctf(selection: &Selection, folder: &Path, watcher: &mut dyn Watcher) -> Result<(), Error> {
    let trace = selection.catalog.trace;
    let reach = trace.reach()?;
    let kept = Kept::all(trace, &reach);
    let mut layouts: Vec<Option<(Layout, &Kept)>> = trace.segments().iter().map(|_| None).collect();
    for kept in &kept {
        fs::create_dir_all(folder.join(&kept.folder))?;
        layouts[kept.segment] = Some((Layout::new(&trace.segments()[kept.segment].metadata)?, kept));
    }

    let mut files_in_segment = vec![0; layouts.len()];
    let writer = |(stream, reach): (&tracefab_decoder::Stream, _)| {
        let (layout, kept) = layouts[stream.segment()].as_ref()?;
        let number = &mut files_in_segment[stream.segment()];
        let path = folder.join(&kept.folder).join(format!("stream_{number}"));
        let id = stream.id().unwrap_or(*number);
        *number += 1;
        Some(StreamWriter::new(path, layout.stream(stream.class().id), id, stream.clock(), reach, trace.window()))
    };
    let mut writers: Vec<_> = trace.streams().iter().zip(reach.iter().copied()).map(writer).collect();

    let mut odometer = Odometer::new(trace);
    let take = |_: &mut (), batch: &Batch| {
        odometer.report(batch, watcher);
        let written = batch.items().try_for_each(|item| match item {
            Item::Event(event) if selection.contains(event) => {
                writers[event.packet().stream_index()].as_mut().map_or(Ok(()), |writer| writer.event(event))
            }
            Item::Event(_) => Ok(()),
            Item::Notice(notice) => {
                // A damaged file that belongs to no stream may have been a part of any.
                let streams = notice.stream.map_or(0..writers.len(), |stream| stream..stream + 1);
                writers[streams].iter_mut().flatten().try_for_each(|writer| writer.notice(notice))
            }
        });
        written.map_err(Error::Write)
    };
    trace.map_ordered(|| (), |_, _| {}, take)?;

    let mut sizes = vec![Vec::new(); layouts.len()];
    for (stream, writer) in trace.streams().iter().zip(writers) {
        sizes[stream.segment()]
            .extend(writer.map(StreamWriter::finish).transpose()?.map(|size| (stream.class().id, size)));
    }
    for (layout, kept) in layouts.iter().flatten() {
        let text = layout.metadata(&kept.env(selection, &sizes[kept.segment]));
        fs::write(folder.join(&kept.folder).join("metadata"), text)?;
    }
    Ok(())
}
