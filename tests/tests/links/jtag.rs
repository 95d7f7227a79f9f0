//! The JTAG link: the core's own TAP, and the vendors' ports against models of their documented timing.

use tracefab_schema::Layout;
use tracefab_schema::control::jtag::{IDCODE, NoAnswer, Scan};
use tracefab_schema::control::{Command, Pulse, describe_frames};
use tracefab_schema::link::{Tap, UnusableTap};

use crate::adapter::{Adapter, Chain};
use crate::device::{CYCLES_TO_CLOSE_A_PACKET, Received, events, seen, small_core};
use crate::noise;

/// One port of each kind of logic, with a user register.
const PORTS: [&str; 6] = ["pins 1", "ecp5 1", "7-series 4", "gowin 1", "gowin 2", "cyclone-v 0"];
/// The same with every other family, and the remaining user registers.
pub const ALL_PORTS: [&str; 14] = [
    "pins 1",
    "ecp5 1",
    "ecp5 2",
    "ecp5-shared 2",
    "nexus 1",
    "nexus 2",
    "7-series 4",
    "ultrascale 1",
    "zynq 2",
    "zynqmp 3",
    "gowin 1",
    "gowin 2",
    "cyclone-v 0",
    "max-10 1",
];
pub const LONG_CHAIN: Chain = Chain { near_tdi: 2, near_tdo: 3 };

pub fn jtag_core(port: &str) -> Layout {
    let (port, user) = port.split_once(' ').unwrap();
    small_core("50 MHz", &format!("[link]\nkind = 'jtag'\nport = '{port}'\nuser = {user}"))
}

fn attached(port: &str, chain: Chain) -> Adapter {
    let mut adapter = Adapter::new(jtag_core(port), chain);
    adapter.attach();
    adapter
}

/// Fires events just after a reset, and finds exactly those in the trace.
fn assert_traces(adapter: &mut Adapter, slots: usize) {
    let fired = [vec![seen(0, "mode", &[0])], adapter.device.plan_writes(8, 3)].concat();
    adapter.device.sim.run_cycles(900);
    adapter.exchange(&adapter.device.frames(&[Pulse::Flush.command()]), slots);
    assert_eq!(events(&adapter.device.layout, &adapter.received), fired, "TCK period {} ps", adapter.tck_period);
}

#[test]
fn every_port_describes_itself_among_other_devices() {
    for port in PORTS {
        let mut adapter = attached(port, LONG_CHAIN);
        adapter.exchange(&describe_frames(), 40);
        let layout = &adapter.device.layout;
        let replies = Received::split(layout, &adapter.received).replies;
        assert_eq!(replies[0].metadata, Some(tracefab_metadata_gen::tsdl(layout)), "{port}");
        assert_traces(&mut adapter, 3);
    }
}

#[test]
fn tck_may_have_any_rate_and_stop_or_pause_anywhere() {
    for port in PORTS {
        let mut adapter = attached(port, Chain::default());
        let cycle = adapter.device.sim.period;
        for (tck_period, stalls_every, pauses_every) in [
            (cycle / 8, None, None),
            (cycle * 37 / 100, Some(11), None),
            (cycle, None, Some(13)),
            (cycle * 101 / 100, Some(29), Some(34)),
            (cycle * 43 / 10, None, None),
        ] {
            // Gowin's primitive shows a resumed shift as a new scan. OpenOCD never pauses one.
            let pauses_every = pauses_every.filter(|_| !port.starts_with("gowin"));
            (adapter.tck_period, adapter.stalls_every, adapter.pauses_every) = (tck_period, stalls_every, pauses_every);
            adapter.device.reset(1);
            adapter.received.clear();
            assert_traces(&mut adapter, 5);
        }
    }
}

#[test]
fn commands_cross_back_to_back_and_none_is_repeated_by_a_reset() {
    let mut adapter = attached("pins 1", Chain::default());
    adapter.tck_period = adapter.device.sim.period / 8;
    let count_after = |adapter: &mut Adapter, writes: usize| {
        let commands = [vec![Command { address: 3, data: 0 }; writes], vec![Command::STATUS]].concat();
        adapter.exchange(&[noise(5, 300), adapter.device.frames(&commands)].concat(), 64);
        let received = Received::split(&adapter.device.layout, &std::mem::take(&mut adapter.received));
        received.replies.iter().map(|reply| reply.status.count).collect::<Vec<_>>()
    };
    // An odd and an even number of commands leave the handshake in each of its states.
    for writes in [14, 15, 0] {
        assert_eq!(count_after(&mut adapter, writes), [writes as u8]);
        adapter.device.reset(1);
    }
}

#[test]
fn nine_bits_in_ten_are_data_under_a_backlog() {
    let mut adapter = attached("ecp5 1", LONG_CHAIN);
    let fired = adapter.device.plan_writes(180, 90);
    adapter.device.sim.run_cycles(180 * 90 + 100);
    adapter.poll(&Scan::new(1, &adapter.device.frames(&[Pulse::Flush.command()]))).unwrap();
    adapter.device.sim.run_cycles(CYCLES_TO_CLOSE_A_PACKET);
    adapter.tck_period = adapter.device.sim.period;
    let scan = Scan::new(256, &[]);
    let share = adapter.poll(&scan).unwrap() as f64 / scan.tdi().len() as f64;
    assert!(share >= 0.93, "{share}");
    adapter.exchange(&[], 64);
    assert_eq!(events(&adapter.device.layout, &adapter.received)[1..], fired);
}

#[test]
fn scans_under_other_instructions_take_nothing() {
    for port in PORTS {
        let mut adapter = Adapter::new(jtag_core(port), LONG_CHAIN);
        adapter.attach();
        adapter.poll(&Scan::new(1, &adapter.device.frames(&[Command::STATUS]))).unwrap();
        adapter.select(u32::MAX);
        let through_bypass = adapter.scan_data(&[0xFF; 40]);
        assert_eq!(through_bypass[1..], [0xFF; 39]);
        assert_eq!(Scan::new(8, &[]).read(&adapter.scan_data(Scan::new(8, &[]).tdi()), &mut Vec::new()), Err(NoAnswer));
        adapter.select(adapter.instruction);
        adapter.exchange(&[], 8);
        assert_eq!(Received::split(&adapter.device.layout, &adapter.received).replies.len(), 1, "{port}");
    }
}

#[test]
fn the_own_tap_wakes_up_with_its_idcode() {
    let mut adapter = Adapter::new(jtag_core("pins 1"), Chain::default());
    adapter.reset_taps();
    assert_eq!(adapter.scan_data(&[0xAB, 0, 0, 0, 0]), [&IDCODE.to_le_bytes()[..], &[0xAB]].concat());
}

#[test]
fn devices_that_cannot_be_driven_are_named() {
    for (idcode, name) in [(0x14B3_1093, "XCVU9P"), (0x036B_3093, "XC7V2000T"), (0x2400_1093, "Spartan-6")] {
        assert_eq!(Tap::of_idcode(idcode), Err(UnusableTap::Unsupported(name)));
    }
    assert_eq!(Tap::of_idcode(0x4BA0_0477), Err(UnusableTap::Unknown));
}
