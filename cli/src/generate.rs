//! `tracefab generate`.

use std::io::{self, Write};
use std::path::PathBuf;

use tracefab::{Ctf, Options, Wrapper};

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab generate trace.toml -o rtl/trace
  tracefab generate trace.toml -o rtl/trace --ctf 2
  tracefab generate trace.toml -o rtl/trace --with vhdl,fusesoc";

/// Write a schema's Verilog core and its metadata
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The schema, a TOML file
    schema: PathBuf,
    /// The folder to write into; it is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The metadata's dialect; the core is the same for both
    #[arg(long, value_name = "1.8|2", default_value = "1.8")]
    ctf: Ctf,
    /// Also write wrappers for these tools, separated by commas
    #[arg(long, value_name = "TOOL", value_delimiter = ',', ignore_case = true)]
    with: Vec<Wrapper>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let bundle = tracefab::generate(&args.schema, &args.output, &Options { ctf: args.ctf, wrappers: args.with })?;
    bundle.warnings().iter().try_for_each(|warning| writeln!(io::stderr(), "warning: {warning}"))?;
    io::stdout().write_all(bundle.to_string().as_bytes())?;
    Ok(Status::Done)
}
