//! The segments of a capture have the same metadata but for a few lines at its top, so their types are parsed and
//! compiled once and shared.

use std::sync::Arc;

use super::{Metadata, TraceClass, ctf2, tsdl};
use crate::{MetadataError, Provenance};

/// Makes the top of a TSDL text into metadata of its own.
const LEAST_TRACE: &str = "trace { major = 1; minor = 8; byte_order = le; };";
/// The keys that place a clock, in either dialect.
const OFFSETS: [&str; 4] = ["offset", "offset_s", "seconds", "cycles"];

/// The metadata that was last parsed in full, and its text.
#[derive(Default)]
pub(crate) struct Siblings(Option<(Arc<Metadata>, Vec<u8>)>);

impl Siblings {
    /// Gives what [`Metadata::parse`] does.
    pub fn parse(&mut self, bytes: Vec<u8>) -> Result<Arc<Metadata>, MetadataError> {
        match &self.0 {
            Some((sibling, known)) if *known == bytes => return Ok(sibling.clone()),
            Some((sibling, known)) => {
                if let Some(metadata) = derive(sibling, known, &bytes) {
                    return Ok(metadata.into());
                }
            }
            None => {}
        }
        Ok(self.0.insert((Metadata::parse(&bytes)?.into(), bytes)).0.clone())
    }
}

/// The metadata of `text`, if that differs from the `known` text of `sibling` only in what is a segment's own.
fn derive(sibling: &Metadata, known: &[u8], text: &[u8]) -> Option<Metadata> {
    let ((top, types), (known_top, known_types)) = (split(text)?, split(known)?);
    if types != known_types || !common_lines(top).eq(common_lines(known_top)) {
        return None;
    }
    let TraceClass { env, clocks, attributes, .. } = match top.as_bytes()[0] {
        ctf2::RECORD_SEPARATOR => ctf2::parse(top.as_bytes()).ok()?,
        _ => tsdl::parse([top, LEAST_TRACE].concat().as_bytes()).ok()?,
    };
    let TraceClass { dialect, odd_minor_version, uuid, is_compressed, .. } = sibling.class;
    let class = TraceClass {
        dialect,
        odd_minor_version,
        uuid,
        identity: sibling.identity.clone(),
        env,
        clocks,
        packet_header: sibling.packet_header.clone(),
        streams: sibling.streams.clone(),
        is_compressed,
        attributes,
    };
    (class.clocks.len() == sibling.clocks.len()).then(|| Metadata { class, plan: sibling.plan.clone() })
}

/// The start of a core's metadata up to the end of its clock, and the rest.
fn split(text: &[u8]) -> Option<(&str, &[u8])> {
    let after =
        |from: usize, mark: &str| Some(from + memchr::memmem::find(&text[from..], mark.as_bytes())? + mark.len());
    let end = match text.first()? {
        &ctf2::RECORD_SEPARATOR => after(after(0, "\"type\": \"clock-class\"")?, "\n}\n")?,
        _ if text.starts_with(b"/* CTF 1.8 */\n\nenv {\n") => after(after(0, "\n\nclock {\n")?, "\n};\n")?,
        _ => return None,
    };
    Some((str::from_utf8(&text[..end]).ok()?, &text[end..]))
}

fn common_lines(top: &str) -> impl Iterator<Item = &str> {
    top.lines().map(|line| line.trim_end_matches(',')).filter(|line| {
        let key = line.trim_ascii_start().trim_start_matches('"').split([' ', '"']).next().unwrap_or_default();
        !Provenance::has_key(key) && !OFFSETS.contains(&key)
    })
}
