//! Counters, monitors, samples and taps in the simulated core, against what the waveform on its ports shows.

mod axi;
mod buses;
mod counters;
mod monitor;
mod run;
