//! The lines of a batch without their times, written in any order and then put in the order of the events.

use std::ops::Range;

use tracefab_decoder::{Batch, Timestamp};

use super::buffer::TextBuffer;

/// Shorter lines are all copied with as many bytes as the longest of them, which spares the branches on each length.
const PADDED: usize = 384;

#[derive(Default)]
pub(super) struct Lines {
    text: TextBuffer,
    /// By the position of the event; empty if it has no line.
    spans: Vec<Range<usize>>,
    longest: usize,
}

impl Lines {
    pub fn restart(&mut self, batch: &Batch) {
        self.text.clear();
        self.spans.clear();
        self.spans.resize(batch.events().len(), 0..0);
        self.longest = 0;
    }

    #[inline(always)]
    pub fn add(&mut self, position: usize, write: impl FnOnce(&mut TextBuffer)) {
        let start = self.text.len();
        write(&mut self.text);
        self.spans[position] = start..self.text.len();
        self.longest = self.longest.max(self.text.len() - start);
    }

    /// Appends them to `out`, each after what `stamp` makes of its time.
    #[inline(always)]
    pub fn write(&mut self, batch: &Batch, out: &mut TextBuffer, mut stamp: impl FnMut(Timestamp, &mut TextBuffer)) {
        let least = self.longest.min(PADDED);
        self.text.put(&[0; PADDED]);
        let text = self.text.as_bytes();
        for (event, span) in batch.events().zip(&self.spans).filter(|(_, span)| span.end > span.start) {
            if let Some(time) = event.timestamp() {
                stamp(time, out);
            }
            let length = span.end - span.start;
            out.put_first(&text[span.start..][..length.max(least)], length);
        }
    }
}
