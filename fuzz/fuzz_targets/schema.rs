//! Schemas. One that is accepted must give a core, and metadata that the decoder accepts in both dialects.
#![no_main]

use tracefab_decoder::Metadata;
use tracefab_metadata_gen::Ctf;

/// Larger cores take the same ways through the generator, and would slow the search to a crawl.
const MOST_PROBE_BITS: u32 = 1024;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let layout = match tracefab_schema::parse(text, "fuzz.toml") {
        Ok(layout) => layout,
        Err(error) => return assert!(!error.to_string().contains('\x1b')),
    };
    for dialect in [Ctf::V1_8, Ctf::V2] {
        Metadata::parse(dialect.metadata(&layout)).expect("our own metadata");
    }
    let ports = (0..layout.streams.len()).flat_map(|domain| layout.probe_ports(domain));
    if ports.map(|(_, bits)| bits).sum::<u32>() <= MOST_PROBE_BITS {
        assert!(tracefab_hdl::generate(&layout).verilog.is_ascii());
    }
});
