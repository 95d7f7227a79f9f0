//! What `capture` says: its status line, its notices, and what to do about each failure.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytesize::ByteSize;
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracefab_capture::{Diagnosis, Error, Notice, Progress};

use super::source::Source;

const RATE_PERIOD: Duration = Duration::from_secs(1);
/// How often the status is logged where it cannot be redrawn.
const LOG_PERIOD: Duration = Duration::from_secs(10);

/// The status line.
pub struct Meter {
    bar: ProgressBar,
    earlier: (Instant, Progress),
}

impl Meter {
    /// A line that is redrawn would get in the way of `printed` events.
    pub fn new(printed: bool) -> Self {
        let target = if printed { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let style = ProgressStyle::with_template("{elapsed_precise} {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::with_draw_target(None, target).with_style(style);
        Self { bar, earlier: (Instant::now(), Progress::default()) }
    }

    pub fn say(&self, line: &str) {
        // Nobody listening is no reason to stop recording.
        let _ = self.bar.suspend(|| writeln!(io::stderr(), "{line}"));
    }

    pub fn show(&mut self, now: &Progress) {
        let (since, before) = self.earlier;
        if since.elapsed() < if self.bar.is_hidden() { LOG_PERIOD } else { RATE_PERIOD } {
            return;
        }
        let tally = now.tally;
        let line = format!(
            "{} recorded, {}, {} events discarded, {} packets lost",
            size(tally.bytes),
            rate(&before, now, since.elapsed()),
            HumanCount(tally.discarded_events),
            HumanCount(tally.missing_packets.max(tally.corrupt_packets)),
        );
        if self.bar.is_hidden() {
            self.say(&line)
        } else {
            self.bar.set_message(line)
        }
        self.earlier = (Instant::now(), *now);
    }

    /// Clears the line, and warns of what was lost. If nothing was recorded, an error says more.
    pub fn finish(&self, end: &Progress) {
        self.bar.finish_and_clear();
        let tally = end.tally;
        let warnings = [
            (tally.discarded_events, "events were discarded by the core, which had no room for them"),
            (tally.discarded_before_joining, "events had been discarded by the time of the first packet received"),
            (tally.skipped_bytes, "damaged bytes were skipped"),
            (tally.corrupt_packets, "packets failed their CRC"),
            (tally.missing_packets, "packets are missing from the sequence"),
            (tally.late_packets, "packets came too late to be put in order"),
            (end.unpreviewed_packets, "packets are in the trace but were not printed, as the output was too slow"),
        ];
        for (count, what) in warnings.into_iter().filter(|(count, _)| *count > 0 && tally.packets > 0) {
            self.say(&format!("warning: {count} {what}"));
        }
        if tally.repeated_packets > 0 {
            self.say(&format!("Dropped {} repeated packets", tally.repeated_packets));
        }
    }

    pub fn summary(&self, end: &Progress, folder: &Path) -> String {
        let (tally, time) = (end.tally, self.bar.elapsed());
        let segments = if tally.segments > 1 { format!(" in {} segments", tally.segments) } else { String::new() };
        let (bytes, rate) = (size(tally.bytes), rate(&Progress::default(), end, time));
        format!("Recorded {} packets{segments} to {}: {bytes}, {rate}", tally.packets, folder.display())
    }
}

fn size(bytes: u64) -> impl std::fmt::Display {
    ByteSize(bytes).display().si()
}

fn rate(before: &Progress, now: &Progress, time: Duration) -> String {
    let bytes = (now.received_bytes - before.received_bytes) as f64;
    let per_second = size((bytes / time.as_secs_f64()) as u64);
    match now.link_room_bytes - before.link_room_bytes {
        0 => format!("{per_second}/s"),
        room => format!("{per_second}/s, link use {:.0}%", (100.0 * bytes / room as f64).min(100.0)),
    }
}

pub fn notice(notice: &Notice, source: &Source) -> String {
    match notice {
        Notice::Listening(address) => format!("Listening on {address}"),
        Notice::FoundBaud(baud) => format!("Found the core at {baud} baud"),
        Notice::Waiting(diagnosis) => format!("warning: {diagnosis}; still trying\n{}", advice(diagnosis, source)),
        Notice::Disconnected(cause) => format!("warning: lost {source} ({cause}); waiting for it to come back"),
        Notice::Reconnected => format!("Reconnected to {source}"),
        Notice::Silent => "warning: the core has gone silent; check its clock, its reset and the cable".to_owned(),
        Notice::Reset => "warning: the device was reset; a new segment starts".to_owned(),
        Notice::OtherCore => "warning: the device now holds another core; using its metadata".to_owned(),
        Notice::Attached(Some(settings)) => format!("Attached to the core; settings: {settings}"),
        Notice::Attached(None) => "Attached to a core that an earlier capture armed; --disarm streams".to_owned(),
        Notice::Armed => "Armed; waiting for the trigger".to_owned(),
        Notice::Triggered => "Triggered".to_owned(),
        Notice::NotRestored => "warning: the core did not answer at the end, so it keeps these settings".to_owned(),
    }
}

/// The error, and what to do about it.
pub fn explain(error: Error, source: &Source) -> anyhow::Error {
    let advice = match &error {
        Error::Occupied(_) => "Give -o a new folder, or remove this one.".to_owned(),
        Error::NeedsMetadata => "Give --metadata the file that `tracefab generate` wrote.".to_owned(),
        Error::Nothing(diagnosis) | Error::OtherCore(diagnosis) => advice(diagnosis, source),
        Error::Open { source: cause, .. } => source.advice_on_opening(cause),
        _ => String::new(),
    };
    // As text, so that a link's broken pipe is not taken for a reader that went away.
    anyhow!("{}", format!("{:#}\n{advice}", anyhow::Error::new(error)).trim_end())
}

fn advice(diagnosis: &Diagnosis, source: &Source) -> String {
    match diagnosis {
        Diagnosis::NoBytes | Diagnosis::NoPackets { .. } | Diagnosis::NoAnswer => source.advice_on_silence(diagnosis),
        Diagnosis::OtherMetadata { .. } => {
            "The metadata is from another schema. Use the one generated with this bitstream; a core with `control` \
             needs none."
                .into()
        }
        Diagnosis::LinkDown(_) => "Check the cable.".into(),
    }
}
