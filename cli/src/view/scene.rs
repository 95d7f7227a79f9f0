//! What a viewer is to show.

use std::ops::Range;

use tracefab_decoder::Window;
use tracefab_export::outline::Outline;

pub const WAVEFORM: &str = "trace.vcd";

/// What is in [`WAVEFORM`], and where to look. Times are in its unit.
pub struct Scene {
    pub outline: Outline,
    pub cursor: Option<u64>,
    pub on_screen: Range<u64>,
    /// The size and end of the trace that it was made from.
    pub extent: (u64, Option<i64>),
}

impl Scene {
    /// `cursor` and `on_screen` are in the trace's nanoseconds.
    pub fn new(mut outline: Outline, cursor: Option<i64>, on_screen: Window, extent: (u64, Option<i64>)) -> Self {
        // The scope of the losses is the first in the file, and the least of interest.
        outline.scopes.rotate_left(1);
        let Range { start, end } = outline.times;
        let time = |time: Option<i64>| time.map(|time| outline.time_of(time).clamp(start, end));
        let on_screen = time(on_screen.begin).unwrap_or(start)..time(on_screen.end).unwrap_or(end);
        Self { cursor: time(cursor), on_screen, outline, extent }
    }
}
