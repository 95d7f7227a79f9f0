//! The FPGA families that a core can be fitted to.

/// A family of FPGAs. Without one, the Verilog is portable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Lattice iCE40.
    Ice40,
    /// Lattice ECP5.
    Ecp5,
    /// AMD Artix-7, Kintex-7, Spartan-7, Virtex-7 and Zynq-7000.
    Series7,
    /// AMD UltraScale and UltraScale+.
    UltraScale,
    /// Gowin GW1N and GW2A.
    Gowin,
}

impl Family {
    /// Each family, with its name in a schema.
    pub const NAMES: [(&str, Family); 5] = [
        ("ice40", Family::Ice40),
        ("ecp5", Family::Ecp5),
        ("7-series", Family::Series7),
        ("ultrascale", Family::UltraScale),
        ("gowin", Family::Gowin),
    ];
}
