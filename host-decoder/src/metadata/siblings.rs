//! The segments of a capture have the same metadata but for a few lines at its top, so their types are parsed and
//! compiled once and shared.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Metadata, TraceClass, tsdl};
use crate::{MetadataError, Provenance};

const START: &str = "/* CTF 1.8 */\n\nenv {\n";
/// Makes the top of a text into metadata of its own.
const LEAST_TRACE: &str = "trace { major = 1; minor = 8; byte_order = le; };";

/// The metadata parsed so far, by all of its text that segments have in common.
#[derive(Default)]
pub(crate) struct Siblings(HashMap<String, Arc<Metadata>>);

impl Siblings {
    /// Gives what [`Metadata::parse`] does.
    pub fn parse(&mut self, bytes: &[u8]) -> Result<Arc<Metadata>, MetadataError> {
        let Some((top, types)) = str::from_utf8(bytes).ok().and_then(split) else {
            return Metadata::parse(bytes).map(Arc::new);
        };
        let common: String = top.split_inclusive('\n').filter(|line| !is_a_segments_own(line)).chain([types]).collect();
        if let Some(sibling) = self.0.get(&common)
            && let Ok(TraceClass { env, clocks, .. }) = tsdl::parse(format!("{top}{LEAST_TRACE}").as_bytes())
            && clocks.len() == sibling.clocks.len()
        {
            let class = TraceClass { env, clocks, ..sibling.class.clone() };
            return Ok(Arc::new(Metadata { class, plan: sibling.plan.clone() }));
        }
        let metadata = Arc::new(Metadata::parse(bytes)?);
        self.0.insert(common, metadata.clone());
        Ok(metadata)
    }
}

/// The blocks `env` and `clock` with which a core's TSDL starts, and the rest.
fn split(text: &str) -> Option<(&str, &str)> {
    const END: &str = "\n};\n";
    let clock = text.find("\n\nclock {\n").filter(|_| text.starts_with(START))?;
    Some(text.split_at(clock + text[clock..].find(END)? + END.len()))
}

fn is_a_segments_own(line: &str) -> bool {
    let key = line.split_whitespace().next().unwrap_or_default();
    Provenance::has_key(key) || ["offset", "offset_s"].contains(&key)
}
