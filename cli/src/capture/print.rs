//! `capture --print`: the events of each packet, as it is recorded.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;

use tracefab_capture::Preview;
use tracefab_decoder::{Metadata, NoticeKind, PacketDecoder, Trace};
use tracefab_export::text::{TextBuffer, TextFormat, TextOptions};

/// Prints until the capture ends. A reader that goes away, as `head` does, sets `stop`.
pub fn events(previews: Receiver<Preview>, stop: &AtomicBool) -> anyhow::Result<()> {
    let options = TextOptions { color: io::stdout().is_terminal(), ..TextOptions::default() };
    let (mut previews, mut text) = (previews.into_iter().peekable(), TextBuffer::default());
    while let Some(metadata) = previews.peek().map(|preview| preview.metadata.clone()) {
        let trace = Trace::from_bytes(Metadata::parse(&*metadata)?, [])?;
        let (mut decoder, format) = (PacketDecoder::new(&trace, "the link"), TextFormat::new(&trace, &options));
        while let Some(preview) = previews.next_if(|preview| Arc::ptr_eq(&preview.metadata, &metadata)) {
            text.clear();
            decoder.decode(&preview.packet, |batch| {
                // Packets that were not offered would show as missing.
                for notice in batch.notices().filter(|notice| !matches!(notice.kind, NoticeKind::MissingPackets(_))) {
                    let _ = writeln!(io::stderr(), "warning: {}", format.notice(notice));
                }
                format.write(batch, |_| true, &mut text);
            })?;
            match io::stdout().write_all(text.as_bytes()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                    stop.store(true, Ordering::Relaxed);
                    return Ok(());
                }
                written => written?,
            }
        }
    }
    Ok(())
}
