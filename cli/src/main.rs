//! The `tracefab` command: argument parsing and messages. Each subcommand is a module of its own.

mod capture;
mod check;
mod completions;
mod copy;
mod decode;
mod estimate;
mod generate;
mod init;
mod json_schema;
mod output;
mod reading;
mod signals;
mod sim;
mod stats;
mod status;
mod view;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab init --top soc rtl/*.v                  a schema to list your events in
  tracefab signals trace.toml                      what else can be traced
  tracefab generate trace.toml -o rtl/trace        its Verilog core
  tracefab sim trace.toml -o run                   a trace without a board
  tracefab capture --serial /dev/ttyUSB1 -o run    a trace from a board
  tracefab decode run                              its events
  tracefab view run                                its waveform";

/// Cycle-exact event tracing for FPGAs and SoCs in the Common Trace Format.
#[derive(Parser)]
#[command(name = "tracefab", version, after_help = format!("{EXAMPLES}\n\n{}", status::HELP))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Signals(signals::Args),
    Generate(generate::Args),
    Sim(sim::Args),
    Capture(Box<capture::Args>),
    Decode(decode::Args),
    View(view::Args),
    Stats(stats::Args),
    Check(check::Args),
    Estimate(estimate::Args),
    Completions(completions::Args),
    JsonSchema(json_schema::Args),
}

fn run(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Init(args) => init::run(args),
        Command::Signals(args) => signals::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Sim(args) => sim::run(args),
        Command::Capture(args) => capture::run(*args),
        Command::Decode(args) => decode::run(args),
        Command::View(args) => view::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Check(args) => check::run(args),
        Command::Estimate(args) => estimate::run(args),
        Command::Completions(args) => completions::run(args),
        Command::JsonSchema(args) => json_schema::run(args),
    }
}

fn main() -> ExitCode {
    let is_mender = std::env::args_os().skip(1).eq([capture::MEND]);
    status::report(if is_mender { capture::mend() } else { run(Cli::parse().command) })
}
