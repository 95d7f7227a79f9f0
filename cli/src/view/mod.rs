//! `tracefab view`: opens a waveform viewer on a trace.

mod gtkwave;
mod scene;
mod surfer;
mod viewer;

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;
use tracefab_decoder::{Trace, Window};
use tracefab_export::text::{TextFormat, TextOptions, TimeBound};
use tracefab_export::{Condition, Selection, excerpt, write_vcd};

use self::scene::{Scene, WAVEFORM};
use self::viewer::Viewer;
use crate::reading::{Input, Messages};
use crate::status::Status;

const VIEWER_VARIABLE: &str = "TRACEFAB_VIEWER";
/// About as many as a screen has room to show the values of.
const LEGIBLE_EVENTS: usize = 40;
/// Between looks at a trace that is growing.
const POLL: Duration = Duration::from_millis(300);

const EXAMPLES: &str = "Examples:
  tracefab view run
  tracefab view run --around 'fsm.state == trap'
  tracefab view run --around 14:03:07.5 --event 'bus_*' --viewer surfer";

/// Open a trace in GTKWave or Surfer, with every signal shown and the cursor on the trigger
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Put the cursor at this time, or on the first event that meets this condition [default: the newest trigger]
    #[arg(long, value_name = "TIME|CONDITION")]
    around: Option<String>,
    /// Of a trace with more events than this, show the part around the cursor, or else the newest
    #[arg(long, value_name = "N", default_value_t = 200_000)]
    most: usize,
    /// The viewer's name or path [default: gtkwave or surfer, whichever is installed]
    #[arg(long, value_name = "PROGRAM", env = VIEWER_VARIABLE)]
    viewer: Option<String>,
    /// Keep showing the newest window or events while the trace grows
    #[arg(long, conflicts_with = "around")]
    follow: bool,
    /// Wait for the trace to appear, until standard input ends
    #[arg(long, hide = true, requires = "follow")]
    await_trace: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let viewer = Viewer::find(args.viewer.as_deref())?;
    let folder = tempfile::Builder::new().prefix("tracefab-view-").tempdir()?;
    let folder = folder.path();
    let writer = args.await_trace.then(|| thread::spawn(|| io::stdin().read(&mut [0])));
    let (mut scene, status) = loop {
        let is_final = writer.as_ref().is_none_or(|writer| writer.is_finished());
        match args.render(folder) {
            Err(_) if !is_final => thread::sleep(POLL),
            rendered => break rendered?,
        }
    };

    let mut running = viewer.open(folder, &scene, args.follow)?;
    while args.follow && running.try_wait()?.is_none() {
        thread::sleep(POLL);
        // A capture moves files while it starts a segment, so a failed look is simply repeated.
        if args.input.open().is_ok_and(|trace| extent(&trace) != scene.extent)
            && let Ok((newer, _)) = args.render(folder)
        {
            scene = newer;
            viewer.refresh(folder, &scene)?;
        }
    }
    let exit = running.wait()?;
    ensure!(exit.success(), "{viewer} failed ({exit}); `tracefab decode -o FILE.vcd` writes a waveform with no viewer");
    Ok(status)
}

/// The command for a viewer that follows `folder` as soon as that has a trace, and outlives this program. Its process
/// stops waiting for a trace when it is dropped.
pub fn follower(folder: &Path) -> anyhow::Result<Command> {
    Viewer::find(env::var(VIEWER_VARIABLE).ok().as_deref())?;
    let mut command = Command::new(env::current_exe()?);
    command.args(["view", "--follow", "--await-trace", "--"]).arg(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    tracefab_capture::shield_from_terminal(&mut command);
    Ok(command)
}

/// What changes when a trace grows.
fn extent(trace: &Trace) -> (u64, Option<i64>) {
    (trace.size(), trace.end_time().ok().flatten())
}

impl Args {
    /// Writes the waveform into `folder`.
    fn render(&self, folder: &Path) -> anyhow::Result<(Scene, Status)> {
        let mut trace = self.input.open()?;
        ensure!(!trace.streams().is_empty(), "the trace has no events to show");
        let extent = extent(&trace);
        let cursor = self.cursor(&mut trace)?;
        if let Some(window) = excerpt::part(&mut trace, cursor, self.most)? {
            trace.set_window(window);
            if !self.follow {
                let part = if cursor.is_some() { "those around the cursor" } else { "the newest" };
                eprintln!(
                    "The trace has over {} events: showing {part}. --around and --most choose others.",
                    self.most
                );
            }
        }
        let close_up = if cursor.is_some() { excerpt::part(&mut trace, cursor, LEGIBLE_EVENTS)? } else { None };

        let catalog = self.input.catalog(&trace)?;
        let text = TextFormat::new(&trace, &TextOptions::default());
        let mut messages = Messages::new(&trace, &text, |notice| notice.is_damage());
        let mut file = NamedTempFile::new_in(folder)?;
        let outline = write_vcd(&self.input.selection(&catalog)?, &mut file, &mut messages)?;
        file.persist(folder.join(WAVEFORM))?;
        Ok((Scene::new(outline, cursor, close_up.unwrap_or_default(), extent), messages.finish()))
    }

    /// In nanoseconds from the clocks' origin. For a trigger, it also limits the trace to that window.
    fn cursor(&self, trace: &mut Trace) -> anyhow::Result<Option<i64>> {
        let Some(around) = &self.around else {
            let is_whole = trace.window() == Window::default();
            let window = is_whole.then(|| excerpt::newest_window(trace)).transpose()?.flatten();
            return Ok(window.map(|(window, trigger)| {
                *trace = window;
                trigger
            }));
        };
        if let Ok(time) = around.parse::<TimeBound>() {
            return Ok(Some(time.nanoseconds(trace, self.input.clock_gmt)?));
        }
        let condition: Condition = around.parse().context("--around is neither a time nor a condition")?;
        let catalog = self.input.catalog(trace)?;
        let time = excerpt::first_time(&Selection::new(&catalog, &[condition])?)?;
        time.map(Some).context("no event meets the condition of --around")
    }
}
