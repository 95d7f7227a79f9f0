//! `tracefab init`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab init
  tracefab init rtl/soc_trace.toml";

/// Write a commented starter schema
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write, which must not exist yet
    #[arg(default_value = "trace.toml")]
    file: PathBuf,
}

pub fn run(Args { file }: Args) -> anyhow::Result<Status> {
    let name = file.display();
    file.parent().map_or(Ok(()), fs::create_dir_all).with_context(|| format!("cannot make a folder for {name}"))?;
    match File::create_new(&file).and_then(|mut file| file.write_all(tracefab::schema::STARTER.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!("{name} exists already; name another file"),
        written => written.with_context(|| format!("cannot write {name}"))?,
    }
    writeln!(
        io::stdout(),
        "Wrote {name}. List your events in it, then run `tracefab generate` or `tracefab sim` on it."
    )?;
    Ok(Status::Done)
}
