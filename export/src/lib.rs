//! Text, table, waveform and timeline outputs and statistics for CTF traces.

pub mod text;
