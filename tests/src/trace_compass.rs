//! What Trace Compass needs of a trace in order to read it whole. The rules are from its CTF reader of August 2026.

use std::fs;
use std::path::Path;

use tracefab_decoder::Trace;

/// Its index of a file (`StreamInputPacketIndex.append`) ends at any packet but the first that has no events, or that
/// begins before the one before it.
#[track_caller]
pub fn assert_reads_every_packet(folder: &Path) {
    let trace = Trace::open(folder).expect("a trace");
    for stream in trace.streams() {
        let metadata = &trace.segments()[stream.segment()].metadata;
        for path in stream.paths() {
            let bytes = fs::read(path).expect("a stream file");
            let (mut at, mut begin, mut has_stopped) = (0, None, false);
            while at < bytes.len() {
                let info = metadata.packet_info(&bytes[at..]).expect("a whole packet");
                let has_events = info.content_bits > Some(info.header_bits);
                has_stopped |= at > 0 && !has_events || info.begin < begin;
                assert!(!(has_stopped && has_events), "Trace Compass stops before byte {at} of {}", path.display());
                (at, begin) = (at + info.size_bits.expect("a size") as usize / 8, info.begin);
            }
        }
    }
}
