//! The JTAG ports that can hold a core, and the TAPs behind which a host finds them.

use std::ops::RangeInclusive;

use crate::control::jtag::{IDCODE, TRACE_INSTRUCTION};

/// The TCK that the generated `openocd.cfg` sets: one that most adapters make, and that loose wires carry.
pub fn cautious_tck_hz(clock_hz: u64) -> u64 {
    (2 * clock_hz).min(6_000_000)
}

/// How the core reaches its JTAG data register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JtagPort {
    /// The core's own TAP on four pins.
    Pins,
    /// An ECP5's `JTAGG`.
    Ecp5,
    /// Ports for one register of a `JTAGG` that the design has.
    SharedEcp5,
    /// A Lattice Nexus device's `JTAG`.
    Nexus,
    /// `BSCANE2` in a 7-series device.
    Series7,
    /// `BSCANE2` in an UltraScale or UltraScale+ device.
    UltraScale,
    /// `BSCANE2` in a Zynq-7000.
    Zynq,
    /// `BSCANE2` in a Zynq UltraScale+.
    ZynqMp,
    /// `GW_JTAG`.
    Gowin,
    /// `cyclonev_jtag` or one of its kin.
    Intel(IntelFamily),
}

/// The families of Intel that differ in the name of their JTAG primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntelFamily {
    /// Cyclone IV E.
    CycloneIvE,
    /// Cyclone IV GX.
    CycloneIvGx,
    /// Cyclone V.
    CycloneV,
    /// Cyclone 10 LP.
    Cyclone10Lp,
    /// MAX 10.
    Max10,
}

impl JtagPort {
    /// Each port, by its name in a schema.
    pub const NAMED: [(&str, Self); 14] = [
        ("pins", Self::Pins),
        ("ecp5", Self::Ecp5),
        ("ecp5-shared", Self::SharedEcp5),
        ("nexus", Self::Nexus),
        ("7-series", Self::Series7),
        ("ultrascale", Self::UltraScale),
        ("zynq", Self::Zynq),
        ("zynqmp", Self::ZynqMp),
        ("gowin", Self::Gowin),
        ("cyclone-iv-e", Self::Intel(IntelFamily::CycloneIvE)),
        ("cyclone-iv-gx", Self::Intel(IntelFamily::CycloneIvGx)),
        ("cyclone-v", Self::Intel(IntelFamily::CycloneV)),
        ("cyclone-10-lp", Self::Intel(IntelFamily::Cyclone10Lp)),
        ("max-10", Self::Intel(IntelFamily::Max10)),
    ];

    /// The TAP that a host sees.
    pub fn tap(self) -> Tap {
        match self {
            Self::Pins => Tap::Own,
            Self::Ecp5 | Self::SharedEcp5 => Tap::Ecp5,
            Self::Nexus => Tap::Nexus,
            Self::Series7 | Self::UltraScale | Self::Zynq => Tap::Amd,
            Self::ZynqMp => Tap::ZynqMp,
            Self::Gowin => Tap::Gowin,
            Self::Intel(_) => Tap::Intel,
        }
    }

    pub(super) fn pins(self) -> &'static [&'static str] {
        match self {
            Self::Pins | Self::Nexus | Self::Gowin => &["jtag_tck", "jtag_tms", "jtag_tdi", "jtag_tdo"],
            Self::SharedEcp5 => &["jtagg_tck", "jtagg_tdi", "jtagg_shift", "jtagg_ce", "jtagg_tdo"],
            Self::Intel(_) => {
                &["altera_reserved_tck", "altera_reserved_tms", "altera_reserved_tdi", "altera_reserved_tdo"]
            }
            Self::Ecp5 | Self::Series7 | Self::UltraScale | Self::Zynq | Self::ZynqMp => &[],
        }
    }
}

/// A kind of TAP, as far as a host can tell from its IDCODE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tap {
    /// The core's own.
    Own,
    /// Lattice ECP5.
    Ecp5,
    /// Lattice CrossLink-NX, Certus-NX and CertusPro-NX.
    Nexus,
    /// AMD 7-series, Zynq-7000, UltraScale and UltraScale+, of one die.
    Amd,
    /// AMD Zynq UltraScale+.
    ZynqMp,
    /// Gowin GW1N and GW2A.
    Gowin,
    /// Intel Cyclone and MAX 10.
    Intel,
}

/// Why a TAP cannot hold a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnusableTap {
    /// It is an FPGA that tracefab cannot drive, with this name.
    Unsupported(&'static str),
    /// It is no FPGA that tracefab knows.
    Unknown,
}

/// AMD's devices of several dies, by bits 27 to 12 of their IDCODEs. Their instructions are longer, and differ.
const SEVERAL_DIES: [(&str, &[u32]); 19] = [
    ("XC7V2000T", &[0x36B3, 0x36B7, 0x36BB, 0x36BF]),
    ("XC7VX1140T", &[0x36D5]),
    ("XC7VH580T", &[0x36D9]),
    ("XC7VH870T", &[0x36DB]),
    ("XCKU085", &[0x380F]),
    ("XCKU115", &[0x390D]),
    ("XCVU125", &[0x392D, 0x392F]),
    ("XCVU160", &[0x3933]),
    ("XCVU190", &[0x3931]),
    ("XCVU440", &[0x396D, 0x396F]),
    ("XCVU5P", &[0x4B2B, 0x4B2F]),
    ("XCVU7P", &[0x4B29, 0x4B2D]),
    ("XCVU9P", &[0x4B31, 0x4B35]),
    ("XCVU11P", &[0x4B49, 0x4B4F]),
    ("XCVU13P", &[0x4B51, 0x4B55]),
    ("XCVU15P or XCVU19P", &[0x4BA1, 0x4BA3, 0x4BA5]),
    ("XCVU37P", &[0x4B79]),
    ("XCU200", &[0x4B37]),
    ("XCU250", &[0x4B57]),
];

impl Tap {
    /// Length of the instruction register.
    pub fn instruction_bits(self) -> u32 {
        match self {
            Tap::Own => 4,
            Tap::Amd => 6,
            Tap::Ecp5 | Tap::Nexus | Tap::Gowin => 8,
            Tap::Intel => 10,
            Tap::ZynqMp => 12,
        }
    }

    /// The number of the first user register, and the instruction of each.
    fn user_registers(self) -> (u32, &'static [u32]) {
        match self {
            Tap::Own => (1, &[TRACE_INSTRUCTION]),
            Tap::Ecp5 | Tap::Nexus => (1, &[0x32, 0x38]),
            Tap::Amd => (1, &[0x02, 0x03, 0x22, 0x23]),
            Tap::ZynqMp => (1, &[0x902, 0x903, 0x922, 0x923]),
            Tap::Gowin => (1, &[0x42, 0x43]),
            Tap::Intel => (0, &[0x00C, 0x00E]),
        }
    }

    /// The numbers of its user registers.
    pub fn users(self) -> RangeInclusive<u32> {
        let (first, instructions) = self.user_registers();
        first..=first + instructions.len() as u32 - 1
    }

    /// The user register of a schema that names none. Vivado's debug hub takes the first.
    pub fn usual_user(self) -> u32 {
        if matches!(self, Tap::Amd | Tap::ZynqMp) { *self.users().end() } else { *self.users().start() }
    }

    /// The instruction that selects this user register, if the TAP has it.
    pub fn instruction(self, user: u32) -> Option<u32> {
        let (first, instructions) = self.user_registers();
        instructions.get(user.checked_sub(first)? as usize).copied()
    }

    /// The TAP with this IDCODE.
    pub fn of_idcode(idcode: u32) -> Result<Self, UnusableTap> {
        const LATTICE: u32 = 0x043;
        const AMD: u32 = 0x093;
        const INTEL: u32 = 0x0DD;
        const GOWIN: u32 = 0x81B;
        const EFINIX: u32 = 0xA79;
        let (maker, part) = (idcode & 0xFFF, idcode >> 12 & 0xFFFF);
        let unsupported = |name| Err(UnusableTap::Unsupported(name));
        if let Some((name, _)) = SEVERAL_DIES.iter().find(|(_, parts)| maker == AMD && parts.contains(&part)) {
            return unsupported(name);
        }
        match (maker, part) {
            _ if idcode == IDCODE => Ok(Tap::Own),
            (LATTICE, 0x1110..=0x111F) => Ok(Tap::Ecp5),
            (LATTICE, 0x10F0..=0x10FF) => Ok(Tap::Nexus),
            (LATTICE, 0x12B0..=0x12EF) => unsupported("Lattice MachXO2 or MachXO3"),
            (LATTICE, 0x1010..=0x101F) => unsupported("Lattice ECP3"),
            (AMD, 0x4700..=0x47FF) => Ok(Tap::ZynqMp),
            (AMD, 0x3600..=0x39FF | 0x4800..=0x4BFF | 0x4E00..=0x4EFF) => Ok(Tap::Amd),
            (AMD, 0x4000..=0x41FF) => unsupported("Spartan-6"),
            (AMD, 0x4200..=0x43FF) => unsupported("Virtex-6"),
            (AMD, 0x1400..=0x15FF | 0x1C00..=0x1DFF) => unsupported("Spartan-3"),
            (INTEL, 0x20F0..=0x20FF | 0x2800..=0x28FF | 0x2B00..=0x2BFF | 0x2D00..=0x2DFF | 0x3100..=0x31FF) => {
                Ok(Tap::Intel)
            }
            (INTEL, 0x20A0..=0x20BF) => unsupported("Intel MAX II or Cyclone II"),
            (INTEL, 0x2E00..=0x2EFF) => unsupported("Intel Arria 10 or Cyclone 10 GX"),
            (INTEL, _) => unsupported("Intel Stratix, Arria or Agilex"),
            (GOWIN, 0x0010..=0x001F) => unsupported("Gowin GW5A"),
            (GOWIN, _) => Ok(Tap::Gowin),
            (EFINIX, _) => unsupported("Efinix Trion or Titanium"),
            _ => Err(UnusableTap::Unknown),
        }
    }
}
