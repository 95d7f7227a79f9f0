//! CTF 2 metadata.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| tracefab_fuzz::exercise_metadata(&[b"\x1e", text].concat()));
