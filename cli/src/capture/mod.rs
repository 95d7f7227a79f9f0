//! `tracefab capture`: records a link.

mod arguments;
mod console;
mod messages;
pub mod numbers;
mod print;
mod source;

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::Context;
use signal_hook::{consts, flag};
use tracefab_capture::{Capture, CaptureOptions, Description, Mender};

pub use arguments::Args;
use messages::Meter;

use crate::status::Status;

const REFRESH: Duration = Duration::from_millis(250);
/// `timeout` and some shells send one Ctrl-C twice.
const ECHO: Duration = Duration::from_millis(500);
/// With this as its only argument, the program is the process that undoes a killed capture's last write.
pub const MEND: &str = "--mend";

pub fn mend() -> anyhow::Result<Status> {
    tracefab_capture::mend_after_exit(io::stdin().lock())?;
    Ok(Status::Done)
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    if args.source.list_ports {
        println!("{}", source::ports());
        return Ok(Status::Done);
    }
    let (source, folder) = (args.source()?, args.output.clone().expect("a source requires an output"));
    let explain = |error| messages::explain(error, &source);
    let description = args.metadata.as_ref().map(|path| {
        // A folder from `generate`, or a trace, stands for the metadata in it.
        let path = if path.is_dir() { path.join("metadata") } else { path.clone() };
        let context = || format!("cannot use {} as the file `metadata` from `tracefab generate`", path.display());
        Description::new(fs::read_to_string(&path).with_context(context)?).with_context(context)
    });
    let mut mender = Command::new(env::current_exe()?);
    mender.arg(MEND);
    let (terminal, console) = args.console.as_deref().map(console::Terminal::open).transpose()?.unzip();
    let options = CaptureOptions {
        source: source.link(),
        folder: folder.clone(),
        description: description.transpose()?,
        request: args.request()?,
        duration: args.duration,
        most_bytes: args.size.map(|size| size.0),
        keep_bytes: args.keep.map(|size| size.0),
        previews: args.print,
        console,
        stop: stop_on_signals()?,
        mender: Some(Mender::spawn(mender).context("cannot start the process that guards the trace")?),
    };
    // Saved bytes end by themselves, so a reader that has seen enough is no reason to leave some out.
    let stop = if options.source.nature().is_live { options.stop.clone() } else { Arc::default() };
    let follower = args.view.then(|| crate::view::follower(&folder)).transpose()?;
    let mut capture = Capture::start(options).map_err(explain)?;
    let _follower = follower.map(|mut command| command.spawn()).transpose()?;
    let printer = capture.take_previews().map(|previews| thread::spawn(move || print::events(previews, &stop)));

    let mut meter = Meter::new(args.print || terminal.as_ref().is_some_and(|terminal| terminal.path.is_none()));
    if let Some(path) = terminal.as_ref().and_then(|terminal| terminal.path.as_ref()) {
        meter.say(&format!("The console is at {}", path.display()));
    }
    loop {
        match capture.notices.recv_timeout(REFRESH) {
            Ok(notice) => meter.say(&messages::notice(&notice, &source)),
            Err(RecvTimeoutError::Timeout) => meter.show(&capture.progress()),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let (progress, outcome) = capture.wait();
    let printed = printer.map_or(Ok(()), |printer| printer.join().expect("printing does not panic"));
    meter.finish(&progress);
    outcome.map_err(explain)?;
    meter.say(&meter.summary(&progress, &folder));
    printed.context("cannot print the events")?;
    Ok(Status::damaged_if(progress.tally.is_damaged()))
}

/// The first Ctrl-C asks the capture to end. A later one ends the program, whose trace is valid at any moment.
fn stop_on_signals() -> io::Result<Arc<AtomicBool>> {
    let (stop, interrupted) = (Arc::<AtomicBool>::default(), Arc::<AtomicBool>::default());
    flag::register_conditional_default(consts::SIGINT, interrupted.clone())?;
    flag::register(consts::SIGINT, stop.clone())?;
    flag::register(consts::SIGTERM, stop.clone())?;
    let asked = stop.clone();
    thread::spawn(move || {
        while !asked.load(Ordering::Relaxed) {
            thread::sleep(REFRESH);
        }
        thread::sleep(ECHO);
        interrupted.store(true, Ordering::Relaxed);
    });
    // A limit on file size then fails a write, as a full disk does, instead of ending the program.
    #[cfg(unix)]
    flag::register(consts::SIGXFSZ, Arc::default())?;
    Ok(stop)
}
