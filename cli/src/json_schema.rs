//! `tracefab json-schema`.

use std::io::{self, Write};

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab json-schema > tracefab.schema.json

Then start a schema with this line, which Taplo and Even Better TOML follow:
  #:schema ./tracefab.schema.json";

/// Print the JSON Schema with which editors complete and check a schema
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<Status> {
    writeln!(io::stdout(), "{}", tracefab::json_schema())?;
    Ok(Status::Done)
}
