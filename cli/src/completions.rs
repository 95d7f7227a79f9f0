//! `tracefab completions`.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab completions bash > ~/.local/share/bash-completion/completions/tracefab
  tracefab completions zsh > ~/.zfunc/_tracefab
  tracefab completions fish > ~/.config/fish/completions/tracefab.fish";

/// Print a script that completes tracefab's commands in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to complete in
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "tracefab", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Done)
}
