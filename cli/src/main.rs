//! The `tracefab` command: argument parsing and messages. Each subcommand is a module of its own.

mod status;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::status::Status;

/// Cycle-exact event tracing for FPGAs and SoCs in the Common Trace Format.
#[derive(Parser)]
#[command(name = "tracefab", version, after_help = status::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

fn run(command: Command) -> anyhow::Result<Status> {
    match command {}
}

fn main() -> ExitCode {
    status::report(run(Cli::parse().command))
}
