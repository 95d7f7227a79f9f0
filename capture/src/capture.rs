//! A capture that runs in threads of its own, so that nothing the caller does can hold it up.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tracefab_decoder::Provenance;

use crate::control::{Request, Session};
use crate::description::Description;
use crate::error::{Error, Notice, Result};
use crate::folder::{Mender, ensure_vacant, stamped};
use crate::link::{Commands, Console, Link, Nature, Source};
use crate::options::{Anchor, RecordingOptions};
use crate::progress::{Progress, Shared};
use crate::pump::{Destination, Pump};
use crate::runs::{Gate, Viewer};

const NOTICE_BACKLOG: usize = 256;
const PREVIEW_BACKLOG: usize = 1024;

/// What to capture, and for how long.
pub struct CaptureOptions {
    /// Where the bytes come from.
    pub source: Box<dyn Source>,
    /// Must be empty or absent.
    pub folder: PathBuf,
    /// Without it, the core is asked for its own.
    pub description: Option<Description>,
    /// The settings to give the core.
    pub request: Request,
    /// Stop after this long.
    pub duration: Option<Duration>,
    /// Stop at this many bytes of packets.
    pub most_bytes: Option<u64>,
    /// Delete the oldest packets to keep the folder within this size.
    pub keep_bytes: Option<u64>,
    /// Offer each packet with events through [`Capture::take_previews`] too.
    pub previews: bool,
    /// Where the design's own UART goes, for a core with `console`.
    pub console: Option<Console>,
    /// Setting it ends the capture.
    pub stop: Arc<AtomicBool>,
    /// Undoes a write that a kill cuts short.
    pub mender: Option<Mender>,
}

impl fmt::Debug for CaptureOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = f.debug_struct("CaptureOptions");
        options.field("source", &self.source.to_string()).field("folder", &self.folder).finish_non_exhaustive()
    }
}

/// A packet that has been recorded.
#[derive(Debug)]
pub struct Preview {
    /// Its metadata, with the clock's offset; the same allocation for as long as that does not change.
    pub metadata: Arc<str>,
    /// Its bytes, as the core sent them.
    pub packet: Vec<u8>,
}

/// A capture in progress.
#[derive(Debug)]
pub struct Capture {
    /// Disconnects when the capture has ended.
    pub notices: Receiver<Notice>,
    previews: Option<Receiver<Preview>>,
    shared: Arc<Shared>,
    thread: JoinHandle<Result<()>>,
}

impl Capture {
    /// Opens the source and starts recording it.
    pub fn start(options: CaptureOptions) -> Result<Self> {
        let CaptureOptions { mut source, folder, description, request, .. } = options;
        ensure_vacant(&folder)?;
        let Nature { is_live, can_wait, datagrams, commands } = source.nature();
        let talks = talks(commands, description.as_ref(), &request)?;
        if let Some(baud) = description.as_ref().and_then(Description::baud) {
            source.suggest_baud(baud);
        }
        let link = Link::open(source, &options.stop, options.duration)?;

        let shared = Arc::new(Shared::new(options.stop));
        let (notifier, notices) = mpsc::sync_channel(NOTICE_BACKLOG);
        let (previewer, previews) = options.previews.then(|| mpsc::sync_channel(PREVIEW_BACKLOG)).unzip();
        let destination = Destination {
            folder,
            options: RecordingOptions {
                anchor: if is_live { Anchor::Live } else { Anchor::FirstPacket },
                datagrams,
                may_be_commanded: true,
                most_bytes: options.most_bytes,
                keep_bytes: options.keep_bytes,
                mender: options.mender,
            },
            console: options.console,
            viewer: previewer.map(|previews| viewer(previews, can_wait, shared.clone())),
            gate: match (request.is_empty(), talks) {
                // The trace starts when the settings are in force.
                (false, _) => Gate::Closed,
                (true, true) => Gate::UntilEvents,
                (true, false) => Gate::Open,
            },
        };
        let mut pump = Pump::new(link, is_live, destination, shared.clone(), notifier);
        pump.deadline = options.duration.and_then(|duration| Instant::now().checked_add(duration));
        pump.follows_core = description.is_none();
        pump.needs_answer = description.is_none() || !request.is_empty();
        description.map_or(Ok(()), |description| pump.record(description))?;
        let thread = thread::spawn(move || Session::new(pump, request, talks).run());
        Ok(Self { notices, previews, shared, thread })
    }

    /// How far it has come, as of a tenth of a second ago.
    pub fn progress(&self) -> Progress {
        self.shared.progress()
    }

    /// The previews, if they were asked for. Those that are not received in time are dropped, unless the source is a
    /// file, which can wait.
    pub fn take_previews(&mut self) -> Option<Receiver<Preview>> {
        self.previews.take()
    }

    /// Waits for the end. What was recorded is counted even if the capture failed.
    pub fn wait(self) -> (Progress, Result<()>) {
        drop(self.previews);
        let outcome = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        (self.shared.progress(), outcome)
    }
}

/// Whether commands are to be sent.
fn talks(commands: Commands, description: Option<&Description>, request: &Request) -> Result<bool> {
    let Some(description) = description else {
        return if commands != Commands::Never { Ok(true) } else { Err(Error::NeedsMetadata) };
    };
    match description.registers.as_ref().filter(|_| commands != Commands::Never) {
        None if request.is_empty() => Ok(false),
        None => Err(Error::NeedsControl),
        Some(_) if request.is_empty() => Ok(commands == Commands::Always),
        Some(map) => Ok(request.settings(description, map).map(|_| true)?),
    }
}

fn viewer(previews: SyncSender<Preview>, can_wait: bool, shared: Arc<Shared>) -> Viewer {
    let mut current: Option<(u32, Duration, Arc<str>)> = None;
    Box::new(move |description, origin, packet| {
        let layout = description.format.layout;
        current.take_if(|current| (current.0, current.1) != (layout, origin));
        let metadata = || stamped(description, origin, &Provenance::default()).into();
        let metadata = current.get_or_insert_with(|| (layout, origin, metadata())).2.clone();
        let preview = Preview { metadata, packet: packet.to_vec() };
        if can_wait {
            // Whoever stops receiving has seen enough.
            let _ = previews.send(preview);
        } else if let Err(mpsc::TrySendError::Full(_)) = previews.try_send(preview) {
            shared.unpreviewed.fetch_add(1, Ordering::Relaxed);
        }
    })
}
