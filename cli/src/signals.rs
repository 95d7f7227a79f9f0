//! `tracefab signals`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::bail;

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab signals trace.toml
  tracefab signals trace.toml valid          paths that contain `valid`
  tracefab signals trace.toml 'cpu.*_pc'     paths that match";

/// List the signals of a schema's design, with their widths
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A schema with [design]; its events need not be valid yet
    schema: PathBuf,
    /// A part of the path, or the whole with `*` and `?`; in either letter case
    pattern: Option<String>,
}

pub fn run(Args { schema, pattern }: Args) -> anyhow::Result<Status> {
    let design = tracefab_schema::load_design(&schema)?;
    let pattern = pattern.unwrap_or_default();
    let wildcard = if pattern.contains(['*', '?']) { pattern.clone() } else { format!("*{pattern}*") };
    let found: Vec<_> = design.matching(&wildcard).collect();
    if found.is_empty() {
        bail!("no signal matches `{pattern}`; {}", design.no_such_signal(&pattern.replace(['*', '?'], "")).suggestion);
    }
    let width = found.iter().map(|signal| signal.path.len()).max().unwrap_or(0);
    let mut out = BufWriter::new(io::stdout().lock());
    for signal in found {
        let clock = design.clock_of(&signal).map(|clock| format!("  register on {}", design.signals[clock].path));
        let line = format!(
            "{:width$}  {:>4}  {:6}{}",
            signal.path,
            signal.shape.bits(),
            signal.shape.to_string(),
            clock.unwrap_or_default()
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    out.flush()?;
    Ok(Status::Done)
}
