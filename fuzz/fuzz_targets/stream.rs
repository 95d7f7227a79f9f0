//! Data streams. The first byte chooses the metadata, and the second where the rest is cut into two files.
#![no_main]

use std::sync::{Arc, LazyLock};

use tracefab_decoder::Metadata;

const CORE: &str = include_str!("../../host-decoder/tests/data/core.tsdl");

static METADATA: LazyLock<[Arc<Metadata>; 8]> = LazyLock::new(|| {
    let texts: [&str; 8] = [
        CORE,
        &format!("{CORE} env {{ tracefab_crc = \"crc32\"; tracefab_layout = 0; }};"),
        &CORE.replace("size = 48", "size = 9").replace("u32 magic;", ""),
        &CORE.replace("size = 48", "size = 64").replace("= le", "= be").replace("size = 16; map", "size = 64; map"),
        include_str!("../../host-decoder/tests/data/everything.tsdl"),
        include_str!("../../host-decoder/tests/data/everything.ctf2"),
        include_str!("../seeds/tsdl/compressed.tsdl"),
        tracefab_fuzz::ANALYSED,
    ];
    texts.map(|text| Metadata::parse(text).expect("it is valid").into())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, cut, data @ ..] = input else { return };
    let (first, second) = data.split_at(data.len().min((*cut).into()));
    // A fuzzer would never guess the CRC of a packet that fills the first file.
    let first = [first, &crc32fast::hash(first).to_le_bytes()].concat();
    tracefab_fuzz::exercise(METADATA[usize::from(*choice) % METADATA.len()].clone(), vec![first, second.to_vec()]);
});
