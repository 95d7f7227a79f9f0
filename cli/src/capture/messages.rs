//! What `capture` says: its status line, its notices, and what to do about each failure.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytesize::ByteSize;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracefab_capture::{Diagnosis, Error, MeasuredClock, Notice, Progress};

use super::source::Source;

const RATE_PERIOD: Duration = Duration::from_secs(1);
/// How often the status is logged where it cannot be redrawn.
const LOG_PERIOD: Duration = Duration::from_secs(10);

/// The status line.
pub struct Meter {
    bar: ProgressBar,
    earlier: (Instant, Progress),
    has_doubted_clock: bool,
}

impl Meter {
    /// A line that is redrawn would get in the way of `printed` events.
    pub fn new(printed: bool) -> Self {
        let target = if printed { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let style = ProgressStyle::with_template("{elapsed_precise} {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::with_draw_target(None, target).with_style(style);
        Self { bar, earlier: (Instant::now(), Progress::default()), has_doubted_clock: false }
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
        if self.bar.elapsed() >= LOG_PERIOD {
            self.doubt_clock(now);
        }
        let tally = now.tally;
        let line = format!(
            "{} recorded, {}, {} discarded, {} lost",
            size(tally.bytes),
            rate(&before, now, since.elapsed()),
            counted(tally.discarded_events, "event"),
            counted(tally.missing_packets.max(tally.corrupt_packets), "packet"),
        );
        if self.bar.is_hidden() {
            self.say(&line)
        } else {
            self.bar.set_message(line)
        }
        self.earlier = (Instant::now(), *now);
    }

    /// Clears the line, and warns of what was lost. If nothing was recorded, an error says more.
    pub fn finish(&mut self, end: &Progress) {
        self.bar.finish_and_clear();
        let tally = end.tally;
        let warnings = [
            (tally.discarded_events, "event", "was discarded by the core, which had no room"),
            (tally.discarded_before_joining, "event", "had been discarded by the time of the first packet received"),
            (tally.skipped_bytes, "damaged byte", "was skipped"),
            (tally.corrupt_packets, "packet", "failed the CRC"),
            (tally.missing_packets, "packet", "is missing from the sequence"),
            (tally.late_packets, "packet", "came too late to be put in order"),
            (tally.lost_datagrams, "datagram", "never came"),
            (end.unpreviewed_packets, "packet", "is in the trace but was not printed, as the output was too slow"),
        ];
        for (count, noun, what) in warnings.into_iter().filter(|(count, ..)| *count > 0 && tally.packets > 0) {
            let what = if count == 1 { what.to_owned() } else { what.replace("was ", "were ").replace("is ", "are ") };
            self.say(&format!("warning: {} {what}", counted(count, noun)));
        }
        if tally.has_unknown_settings {
            self.say(
                "warning: the core's settings were unknown, so an earlier capture or firmware may have filtered events \
                 out\nOver a two-way link, any setting replaces them; --disarm changes nothing else.",
            );
        }
        if tally.repeated_packets > 0 {
            self.say(&format!("Dropped {}", counted(tally.repeated_packets, "repeated packet")));
        }
        self.doubt_clock(end);
    }

    fn doubt_clock(&mut self, progress: &Progress) {
        if let Some(clock) = progress.tally.clock.filter(MeasuredClock::contradicts_metadata)
            && !std::mem::replace(&mut self.has_doubted_clock, true)
        {
            let [measured, declared] = [clock.hz, clock.declared_hz].map(|hz| hz as f64 / 1e6);
            self.say(&format!(
                "warning: the core's clock runs at {measured:.3} MHz by this computer's, but the schema's `clock` is \
                 {declared} MHz\nCycles are exact, but every time is {:.3} of the real one. Correct `clock`, and \
                 generate the core again.",
                measured / declared
            ));
        }
    }

    pub fn summary(&self, end: &Progress, folder: &Path) -> String {
        let (tally, time) = (end.tally, self.bar.elapsed());
        let segments = if tally.segments > 1 { format!(" in {} segments", tally.segments) } else { String::new() };
        let (bytes, rate) = (size(tally.bytes), rate(&Progress::default(), end, time));
        format!("Recorded {}{segments} to {}: {bytes}, {rate}", counted(tally.packets, "packet"), folder.display())
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
        Notice::CommandedByOthers => "warning: firmware or another host has changed the settings".to_owned(),
        Notice::NotRestored => "warning: the core did not answer at the end, so it keeps these settings".to_owned(),
    }
}

/// The error, and what to do about it.
pub fn explain(error: Error, source: &Source) -> anyhow::Error {
    let advice = match &error {
        Error::Occupied(_) => "Give -o a new folder, or remove this one.".to_owned(),
        Error::OtherVersion(_) => "Generate the core again, or capture with the version that generated it.".to_owned(),
        Error::NeverTriggered => "--trigger-at-end keeps the latest history when nothing triggers.".to_owned(),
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
            "The metadata is from another schema, or another version of tracefab. Use the one generated with this bitstream; a core with `control` \
             needs none."
                .into()
        }
        Diagnosis::Slow => "Give it time, or save some with --metadata, which a core without `control` needs.".into(),
        Diagnosis::LinkDown(_) => "Check the cable.".into(),
    }
}
