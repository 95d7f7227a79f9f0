//! Gives runs that overlap in time rows of their own in a waveform or a timeline.

use std::collections::HashMap;
use std::path::Path;

use super::Coverage;

impl Coverage<'_> {
    /// Puts each run in the first row that has none of its states at its time.
    pub(super) fn assign_rows(&mut self) {
        let time_of = |run: usize| {
            let tracks = || self.runs[run].tracks.iter().map(|&track| &self.tracks[track]);
            let (begin, end) = self.time_of(tracks())?;
            let listens_until = tracks().map(|track| track.listens_until).max().filter(|&tick| tick > 0);
            Some((begin, if self.runs[run].is_from_core { end } else { listens_until.unwrap_or(u64::MAX) }, run))
        };
        let mut runs: Vec<_> = (0..self.runs.len()).filter_map(time_of).collect();
        runs.sort_unstable();
        // For each row and kind, until when it is taken.
        let mut taken = HashMap::new();
        for (begin, end, run) in runs {
            let carried = || self.runs[run].tracks.iter().flat_map(|&track| &*self.tracks[track].kinds);
            let kinds = || carried().filter(|&&kind| self.catalog.kinds[kind].is_state);
            let is_free =
                |row: &usize| kinds().all(|&kind| taken.get(&(*row, kind)).is_none_or(|&until| until <= begin));
            let row = (0..).find(is_free).expect("a new row is free");
            taken.extend(kinds().map(|&kind| ((row, kind), end)));
            self.runs[run].row = row;
        }
    }

    #[inline]
    pub fn row_of(&self, track: usize) -> usize {
        self.runs[self.tracks[track].run].row
    }

    /// The name of each row: the folder of its first run. One row alone has none.
    pub fn row_names(&self) -> Vec<Option<String>> {
        let count = self.runs.iter().map(|run| run.row + 1).max().unwrap_or(1);
        let name = |row: usize| {
            let run = self.runs.iter().find(|run| run.row == row)?;
            let file = self.catalog.stream_name(run.tracks.iter().find_map(|&track| self.tracks[track].stream));
            let is_segment =
                |folder: &Path| folder.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"segment-"));
            let folder = Path::new(file).ancestors().skip(1).find(|folder| !is_segment(folder))?.to_string_lossy();
            Some(if folder.is_empty() { "run".to_owned() } else { folder.into_owned() })
        };
        (0..count).map(|row| name(row).filter(|_| count > 1)).collect()
    }
}
