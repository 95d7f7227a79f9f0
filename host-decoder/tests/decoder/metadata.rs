//! Bad metadata gets an error that names the cause.

use tracefab_decoder::{Metadata, MetadataError, limits};

use crate::support::*;

#[track_caller]
fn assert_refused(metadata: impl AsRef<[u8]>, cause: &str) {
    let message = Metadata::parse(metadata).unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}

fn in_packets(text: &str, version: [u8; 2]) -> Vec<u8> {
    let packet = |text: &[u8]| {
        let extra = if version == [2, 0] { &[0, 0, 0, 96, 1, 0, 0][..] } else { &[] };
        let bits = (37 + extra.len() + text.len()) as u32 * 8;
        let sizes = [bits, bits + 16].map(u32::to_le_bytes);
        [&0x75d1_1d57u32.to_le_bytes(), &[0; 20][..], sizes.as_flattened(), &[0; 3], &version, extra, text, &[0; 2]]
            .concat()
    };
    text.as_bytes().chunks(100).flat_map(packet).collect()
}

#[test]
fn packets_hold_either_dialect() {
    for (text, version) in [(CORE, [1, 8]), (include_str!("../data/everything.ctf2"), [2, 0])] {
        let mut packets = in_packets(text, version);
        assert_eq!(*Metadata::parse(&packets).unwrap(), *Metadata::parse(text).unwrap());
        assert_refused(&packets[..200], "only partly written");
        packets[32] = 3;
        assert_refused(packets, "compressed (xz)");
    }
}

#[test]
fn empty_and_half_written_metadata_says_so() {
    assert_eq!(Metadata::parse(" \n\0\0").unwrap_err(), MetadataError::Empty);
    assert_refused(
        &CORE[..CORE.find("u16 content_size").unwrap()],
        "line 12: expected a type, found the end of the file",
    );
    assert_refused(&include_str!("../data/everything.ctf2")[..300], "only partly written");
    assert_refused("/* CTF 1.8 */", "no `trace` block");
}

#[test]
fn drafts_are_named() {
    assert_refused("trace { major = 1; minor = 6; word_size = 32; };", "the CTF 1.6 proposal");
    assert_refused("stream { event { header_type = event_header_1; }; };", "the CTF 1.6 proposal");
    assert_refused("[\n \"CTF 2\", {\"fragment\": \"trace-class\"}]", "the CTF 2 proposal of 2016");
}

#[test]
fn mistakes_in_tsdl_are_explained() {
    assert_refused(with_fields("u9 x;"), "line 3: unknown type `u9`");
    assert_refused(tsdl(r#"event { name = "\x1b[2J"; fields := struct { u8 x[n]; }; };"#), r"event `\u{1b}[2J`");
    assert_refused(with_fields("u8 x; u8 x;"), "two fields named `x`");
    assert_refused(with_fields("integer { size = 65; } x;"), "1 to 64 bits");
    assert_refused(with_fields("u8 x[n]; u8 n;"), "event `e`: the length `n` does not name an earlier integer field");
    assert_refused(with_fields("u8 t; variant <t> { u8 a; } v;"), "`t` is not an enumeration");
    assert_refused(tsdl("event { name = a; }; event { name = b; id = 1; };"), "no `id` field");
    assert_refused(tsdl("env { tracefab_crc = \"crc64\"; };"), "not supported");
}

#[test]
fn mistakes_in_ctf2_are_explained() {
    let fragments = |rest: &str| format!("\x1e{{\"type\": \"preamble\", \"version\": 2}}\n\x1e{rest}");
    assert_refused(
        fragments(r#"{"type": "trace-class", "nmae": "x"}"#),
        "line 2: trace-class: unknown property `nmae`",
    );
    assert_refused(fragments(r#"{"type": "trace-class", "extensions": {"a": {"zip": 1}}}"#), "extension `zip`");
    assert_refused(fragments(r#"{"type": "event-record-class"}"#), "no data stream class 0");
    assert_refused(r#"{"type": "preamble", "version": 2}"#, "record separator");
}

#[test]
fn limits_are_stated() {
    let nested = |depth| with_fields(&format!("{} u8 x; {}", "struct {".repeat(depth), "} s;".repeat(depth)));
    assert_eq!(read(nested(limits::NESTING - 5), &[1]).events.len(), 1);
    assert_refused(nested(100_000), "limit of 100 levels");
    assert_refused(with_fields(&format!("u8 x[{}1];", "(-".repeat(100_000))), "limit of 100 levels");
    assert_refused(with_fields(&format!("u8 x{};", "[1]".repeat(100_000))), "limit of 100 levels");
    let chain = |body: fn(usize) -> String| tsdl(&format!("typedef u8 t0; {}", (0..200).map(body).collect::<String>()));
    assert_refused(chain(|n| format!("typedef struct {{ t{n} a; }} t{};", n + 1)), "limit of 100 levels");
    assert_refused(chain(|n| format!("typedef struct {{ t{n} a, b; }} t{};", n + 1)), "field types");
    assert_refused(format!("\x1e{{\"a\": {}", "[".repeat(100_000)), "limit of 128 levels");
    assert_eq!(Metadata::parse(vec![0; limits::METADATA_BYTES + 1]).unwrap_err(), MetadataError::TooLarge);
}

#[test]
fn mutated_metadata_and_data_never_panic() {
    let mut state = 1u64;
    let mut random = move |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    let mut accepted = 0;
    for text in [CORE, include_str!("../data/everything.tsdl"), include_str!("../data/everything.ctf2")] {
        let words: Vec<_> = text.split_inclusive([' ', ';', ',']).collect();
        for _ in 0..700 {
            let mut mutated = words.clone();
            mutated[random(words.len())] = words[random(words.len())];
            let Ok(metadata) = Metadata::parse(mutated.concat()) else { continue };
            let data = stream(0..random(2) as u64).into_iter().chain((0..200).map(|_| random(3) as u8)).collect();
            Contents::of(&tracefab_decoder::Trace::from_bytes(metadata, [data]).unwrap());
            accepted += 1;
        }
    }
    assert!(accepted > 100, "only {accepted} mutations reached the decoder");
}
