//! CTF 1.8 metadata, as text or in packets.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| tracefab_fuzz::exercise_metadata(text));
