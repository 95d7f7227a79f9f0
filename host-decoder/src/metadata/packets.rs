//! Metadata that is stored in packets, as LTTng writes it in both dialects.

use std::borrow::Cow;

use crate::{Fault, MetadataError};

const MAGIC: u32 = 0x75d1_1d57;
const CTF1_HEADER_BYTES: usize = 37;
/// CTF 2 adds three reserved bytes and the header's own size.
const CTF2_HEADER_BYTES: usize = 44;

/// The text in `bytes`, whether or not it is cut into packets.
pub(super) fn unpack(bytes: &[u8]) -> Result<Cow<'_, [u8]>, MetadataError> {
    let word: fn([u8; 4]) -> u32 = match bytes.first_chunk() {
        Some(&first) if first == MAGIC.to_le_bytes() => u32::from_le_bytes,
        Some(&first) if first == MAGIC.to_be_bytes() => u32::from_be_bytes,
        _ => return Ok(bytes.into()),
    };
    let mut text = Vec::new();
    let mut offset = 0;
    while bytes[offset..].iter().any(|&byte| byte != 0 && byte != b'\n') {
        let (content, length) =
            packet(&bytes[offset..], bytes, word).map_err(|problem| MetadataError::Packet { offset, problem })?;
        text.extend_from_slice(content);
        offset += length;
    }
    Ok(text.into())
}

/// The content and the length of the packet at the start of `bytes`.
fn packet<'a>(bytes: &'a [u8], first: &[u8], word: fn([u8; 4]) -> u32) -> Result<(&'a [u8], usize), String> {
    const CUT_OFF: &str = "it is cut off; the metadata was only partly written";
    let field = |at: usize| bytes.get(at..).and_then(<[u8]>::first_chunk).map(|&b| word(b) as usize).ok_or(CUT_OFF);
    let header = bytes.get(..CTF1_HEADER_BYTES).ok_or(CUT_OFF)?;
    if field(0)? != MAGIC as usize {
        return Err("it does not start with the magic number".into());
    }
    if header[4..20] != first[4..20] {
        return Err("its UUID is not that of the first packet".into());
    }
    let header_bytes = match (header[35], header[36]) {
        (1, 8) => CTF1_HEADER_BYTES,
        (2, 0) if field(40)? == CTF2_HEADER_BYTES * 8 => CTF2_HEADER_BYTES,
        (2, 0) => return Err(format!("its header size is {} bits instead of {}", field(40)?, CTF2_HEADER_BYTES * 8)),
        (major, minor) => return Err(format!("its version is {major}.{minor}, not 1.8 or 2.0")),
    };
    match header[32..35] {
        [0, 0, 0] => {}
        [0, 0, scheme] => return Err(format!("it declares checksum scheme {scheme}, which is not supported")),
        [0, scheme, _] => return Err(Fault::encrypted(scheme.into()).to_string()),
        _ => return Err(Fault::compressed(header[32].into()).to_string()),
    }
    let (content, total) = (field(24)?, field(28)?);
    if content % 8 != 0 || total % 8 != 0 || content > total || content < header_bytes * 8 {
        return Err(Fault::Size { content: content as u64, total: total as u64 }.to_string());
    }
    Ok((bytes.get(header_bytes..content / 8).ok_or(CUT_OFF)?, bytes.len().min(total / 8)))
}
