//! The vendors' primitives that lead from a device's own TAP to a user register.
//!
//! `clock` only stands in until the primitive has given TCK. `user` is the register's number.

use tracefab_schema::link::IntelFamily;

use super::register::{Access, DataRegister, Steps};
use crate::rtl::{Block, Clock, Design, Instance, Sig, low, ports};

ports! {
    /// The device's dedicated JTAG inputs, which some primitives want to be given.
    #[derive(Copy)]
    struct Pads {
        tck: Sig,
        tms: Sig,
        tdi: Sig,
    }

    struct Outputs {
        tck: Clock,
        /// For the device's dedicated pin
        tdo_pad: Option<Sig>,
        trace: Access,
    }

    /// The outputs of Lattice's primitives for one user register.
    struct Lattice {
        /// TDI at the last rising edge of TCK
        jtdi: Sig,
        /// The TAP is in Shift-DR
        jshift: Sig,
        /// It is in Capture-DR or Shift-DR, under this register's instruction
        jce: Sig,
    }
}

pub fn ecp5(design: &Design, clock: Clock, user: u32) -> DataRegister {
    let about = format!("The ECP5's JTAG port, under instruction ER{user}.");
    let port = design.module("tap", clock, &about, (), |b, ()| lattice(b, b.instance("JTAGG"), user));
    port.trace.on(port.tck)
}

/// The design has the ECP5's one `JTAGG`, and hands the core one of its registers.
pub fn shared_ecp5(design: &Design, user: u32) -> DataRegister {
    let tck = design.clock("jtagg_tck", "JTCK of the design's JTAGG");
    let input = |name, pin: &str| design.input(name, 1, tck, &format!("Its {pin}"));
    let (jtdi, jshift) = (input("jtagg_tdi", "JTDI"), input("jtagg_shift", "JSHIFT"));
    let pins = Lattice { jtdi, jshift, jce: input("jtagg_ce", &format!("JCE{user}")) };
    let about = format!("Follows the design's JTAGG, under instruction ER{user}.");
    let (_, steps) = design.module("tap", tck, &about, pins, |b, pins| ("trace", lattice_steps(b, pins)));
    let tdo = design.forward("trace_bit", 1);
    design.output("jtagg_tdo", tdo, &format!("To its JTDO{user}"));
    DataRegister { tck, steps, tdo }
}

pub fn nexus(design: &Design, clock: Clock, user: u32) -> DataRegister {
    let about = format!("The Nexus device's JTAG port, under instruction ER{user}.");
    with_pads(design, clock, &about, "jtag", |b, pads| {
        let jtag = b.instance("JTAG").parameter(&format!("MCER{user}EXIST"), "\"EXIST\"").input("SMCLK", low());
        let jtag = jtag.input("TCK", pads.tck).input("TMS", pads.tms).input("TDI", pads.tdi);
        let port = lattice(b, jtag.unused_output("TDO_OEN", 1), user);
        Outputs { tdo_pad: Some(jtag.output("TDO", 1, port.tck)), ..port }
    })
}

pub fn amd(design: &Design, clock: Clock, user: u32) -> DataRegister {
    let about = format!("The AMD device's JTAG port, under instruction USER{user}.");
    let port = design.module("tap", clock, &about, (), |b, ()| {
        let trace_bit = b.forward("trace_bit", 1);
        let bscan = b.instance("BSCANE2").parameter("JTAG_CHAIN", &user.to_string()).input("TDO", trace_bit);
        let tck = bscan.clock_output("TCK");
        let [tdi, selected, capture, shift] = ["TDI", "SEL", "CAPTURE", "SHIFT"].map(|pin| bscan.output(pin, 1, tck));
        leave_open(bscan, &["DRCK", "RESET", "RUNTEST", "TMS", "UPDATE"]);
        let steps = Steps { restart: selected & capture, shift: selected & shift, tdi };
        Outputs { tck, tdo_pad: None, trace: Access { steps, trace_bit } }
    });
    port.trace.on(port.tck)
}

/// Gowin does not document `GW_JTAG`, and its users disagree on whether its one flag for Capture-DR and Shift-DR comes
/// a cycle late. Either way the first cycle has no data, and the bit that may be lost is one of a scan's leading zeros.
pub fn gowin(design: &Design, clock: Clock, user: u32) -> DataRegister {
    let about = format!("The Gowin device's JTAG port, under instruction ER{user}.");
    with_pads(design, clock, &about, "jtag", |b, pads| {
        let (trace_bit, other) = (b.forward("trace_bit", 1), 3 - user);
        let jtag = b.instance("GW_JTAG").input("tck_pad_i", pads.tck).input("tms_pad_i", pads.tms);
        jtag.input("tdi_pad_i", pads.tdi).input(&format!("tdo_er{user}_i"), trace_bit);
        let tck = jtag.input(&format!("tdo_er{other}_i"), low()).clock_output("tck_o");
        let [tdi, scanning, selected, tdo] =
            ["tdi_o", "shift_dr_capture_dr_o", &format!("enable_er{user}_o"), "tdo_pad_o"]
                .map(|pin| jtag.output(pin, 1, tck));
        leave_open(jtag, &["test_logic_reset_o", "run_test_idle_er1_o", "run_test_idle_er2_o", "pause_dr_o"]);
        leave_open(jtag, &["update_dr_o", &format!("enable_er{other}_o")]);

        let b = b.clocked(tck.falling());
        let is_active = b.flop("is_active", selected & scanning).note("The register is being captured or shifted");
        let shift = b.flop("shift", selected & scanning & is_active).note("The next rising edge shifts");
        let steps = Steps { restart: !shift, shift, tdi: delayed_tdi(b, !shift, shift, tdi) };
        Outputs { tck, tdo_pad: Some(tdo), trace: Access { steps, trace_bit } }
    })
}

/// Intel's primitive does not show Capture-DR, but a scan always comes after Run-Test/Idle or another's Update-DR.
pub fn intel(design: &Design, clock: Clock, family: IntelFamily, user: u32) -> DataRegister {
    let primitive = match family {
        IntelFamily::CycloneIvE => "cycloneive_jtag",
        IntelFamily::CycloneIvGx => "cycloneiv_jtag",
        IntelFamily::CycloneV => "cyclonev_jtag",
        IntelFamily::Cyclone10Lp => "cyclone10lp_jtag",
        IntelFamily::Max10 => "fiftyfivenm_jtag",
    };
    let about = format!("The Intel device's JTAG port, under instruction USER{user}.");
    with_pads(design, clock, &about, "altera_reserved", |b, pads| {
        let trace_bit = b.forward("trace_bit", 1);
        let jtag = b.instance(primitive).input("tck", pads.tck).input("tms", pads.tms).input("tdi", pads.tdi);
        let tck = jtag.clock_output("tckutap");
        let [tdi, shift, update, idle, is_user_1, tdo] =
            ["tdiutap", "shiftuser", "updateuser", "runidleuser", "usr1user", "tdo"]
                .map(|pin| jtag.output(pin, 1, tck));
        leave_open(jtag, &["tmsutap", "clkdruser"]);
        let selected = b.wire("selected", if user == 1 { is_user_1 } else { !is_user_1 });
        jtag.input("tdouser", b.clocked(tck.falling()).flop("user_tdo", selected & trace_bit));
        let steps = Steps { restart: idle | update, shift: selected & shift, tdi };
        Outputs { tck, tdo_pad: Some(tdo), trace: Access { steps, trace_bit } }
    })
}

/// Adds the ports `<prefix>_tck` and so on, and the module whose primitive takes them.
fn with_pads(
    design: &Design,
    clock: Clock,
    about: &str,
    prefix: &str,
    body: impl FnOnce(Block, Pads) -> Outputs,
) -> DataRegister {
    let name = |pin: &str| format!("{prefix}_{pin}");
    let comment = |pin: &str| format!("Straight to the device's own {} pin", pin.to_uppercase());
    let [tck, tms, tdi] = ["tck", "tms", "tdi"].map(|pin| design.async_input(&name(pin), 1, &comment(pin)));
    let port = design.module("tap", clock, about, ("pad", Pads { tck, tms, tdi }), |b, (_, pads)| body(b, pads));
    design.output(&name("tdo"), port.tdo_pad.expect("a primitive with pads has TDO"), &comment("tdo"));
    port.trace.on(port.tck)
}

/// Connects the pins that Lattice's primitives have in common.
fn lattice(b: Block, jtag: Instance, user: u32) -> Outputs {
    let (trace_bit, other) = (b.forward("trace_bit", 1), 3 - user);
    let tck = jtag.input(&format!("JTDO{user}"), trace_bit).input(&format!("JTDO{other}"), low()).clock_output("JTCK");
    let [jtdi, jshift, jce] = ["JTDI", "JSHIFT", &format!("JCE{user}")].map(|pin| jtag.output(pin, 1, tck));
    leave_open(jtag, &[&format!("JCE{other}"), "JUPDATE", "JRSTN", "JRTI1", "JRTI2"]);
    let steps = lattice_steps(b.clocked(tck), Lattice { jtdi, jshift, jce });
    Outputs { tck, tdo_pad: None, trace: Access { steps, trace_bit } }
}

/// The primitive's outputs change as TCK rises, and would race a clock that takes the fabric's routing, so they are
/// sampled as it falls.
fn lattice_steps(b: Block, Lattice { jtdi, jshift, jce }: Lattice) -> Steps {
    let b = b.clocked(b.clock.falling());
    let restart = b.flop("capture", jce & !jshift).note("The next rising edge captures");
    let shift = b.flop("shift", jce & jshift).note("The next rising edge shifts");
    Steps { restart, shift, tdi: delayed_tdi(b, restart, shift, jtdi) }
}

/// For a primitive whose TDI is a cycle late. The register acts as one more bypass bit in the chain.
fn delayed_tdi(b: Block, restart: Sig, shift: Sig, late_tdi: Sig) -> Sig {
    b.reg("last_tdi", 1).note("The bit that the last shift took in").when(restart, low()).when(shift, late_tdi)
}

fn leave_open(instance: Instance, pins: &[&str]) {
    for pin in pins {
        instance.unused_output(pin, 1);
    }
}
