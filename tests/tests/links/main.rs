//! The hardware at the link end of the core, in Icarus Verilog, which also shows any unknown value on a pin.

mod adapter;
mod boards;
mod cpu;
mod device;
mod icarus;
mod jtag;
mod openocd;
mod serial;
mod uart;

/// Seeded bytes with no pattern.
fn noise(seed: u64, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
