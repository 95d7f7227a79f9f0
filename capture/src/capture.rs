//! A capture that runs in threads of its own, so that nothing the caller does can hold it up.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::control::Request;
use crate::description::Description;
use crate::error::{Error, Notice, Result};
use crate::feed::{Destination, Feed};
use crate::folder::ensure_vacant;
use crate::ledger::{Gate, Viewer};
use crate::link::{Commands, Link, Nature, Source};
use crate::mender::Mender;
use crate::recording::RecordingOptions;
use crate::session::Session;
use crate::stamp::{Cause, Stamp};
use crate::tally::Tally;
use crate::timeline::Anchor;

const NOTICE_BACKLOG: usize = 256;
const PREVIEW_BACKLOG: usize = 1024;

/// What to capture, and for how long.
pub struct CaptureOptions {
    pub source: Box<dyn Source>,
    /// Must be empty or absent.
    pub folder: PathBuf,
    /// Without it, the core is asked for its own.
    pub description: Option<Description>,
    pub request: Request,
    pub duration: Option<Duration>,
    /// Stop at this many bytes of packets.
    pub most_bytes: Option<u64>,
    /// Delete the oldest packets to keep the folder within this size.
    pub keep_bytes: Option<u64>,
    /// Offer each packet with events through [`Capture::take_previews`] too.
    pub previews: bool,
    /// Setting it ends the capture.
    pub stop: Arc<AtomicBool>,
    pub mender: Option<Mender>,
}

/// How far a capture has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub tally: Tally,
    /// Everything that the link brought.
    pub received_bytes: u64,
    /// What a UART could have brought meanwhile, or the length of all JTAG scans; 0 for other links.
    pub link_room_bytes: u64,
    /// Packets that were recorded but not offered as previews, because those were not taken in time.
    pub unpreviewed_packets: u64,
}

/// A packet that has been recorded.
pub struct Preview {
    /// Its metadata, with the clock's offset; the same allocation for as long as that does not change.
    pub metadata: Arc<str>,
    pub packet: Vec<u8>,
}

pub(crate) struct Shared {
    pub stop: Arc<AtomicBool>,
    progress: Mutex<Progress>,
    unpreviewed: AtomicU64,
}

impl Shared {
    pub fn publish(&self, progress: Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = progress;
    }

    fn progress(&self) -> Progress {
        let progress = *self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        Progress { unpreviewed_packets: self.unpreviewed.load(Ordering::Relaxed), ..progress }
    }
}

/// A capture in progress.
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

        let shared = Arc::new(Shared { stop: options.stop, progress: Mutex::default(), unpreviewed: 0.into() });
        let (notifier, notices) = mpsc::sync_channel(NOTICE_BACKLOG);
        let (previewer, previews) = options.previews.then(|| mpsc::sync_channel(PREVIEW_BACKLOG)).unzip();
        let destination = Destination {
            folder,
            options: RecordingOptions {
                anchor: if is_live { Anchor::Live } else { Anchor::FirstPacket },
                datagrams,
                most_bytes: options.most_bytes,
                keep_bytes: options.keep_bytes,
                mender: options.mender,
            },
            viewer: previewer.map(|previews| viewer(previews, can_wait, shared.clone())),
            // With settings, the trace starts when they are in force.
            gate: if request.is_empty() { Gate::Open } else { Gate::Closed },
        };
        let mut feed = Feed::new(link, is_live, destination, shared.clone(), notifier);
        feed.deadline = options.duration.and_then(|duration| Instant::now().checked_add(duration));
        feed.follows_core = description.is_none();
        feed.needs_answer = description.is_none() || !request.is_empty();
        description.map_or(Ok(()), |description| feed.record(description))?;
        let thread = thread::spawn(move || Session::new(feed, request, talks).run());
        Ok(Self { notices, previews, shared, thread })
    }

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
        let stamped = || Stamp { cause: Cause::Start, settings: None }.apply(description, origin).into();
        let metadata = current.get_or_insert_with(|| (layout, origin, stamped())).2.clone();
        let preview = Preview { metadata, packet: packet.to_vec() };
        if can_wait {
            // Whoever stops receiving has seen enough.
            let _ = previews.send(preview);
        } else if let Err(mpsc::TrySendError::Full(_)) = previews.try_send(preview) {
            shared.unpreviewed.fetch_add(1, Ordering::Relaxed);
        }
    })
}
