//! The CPU port, and the C header that drives it.

use std::fs;
use std::process::Command as Process;

use tracefab_schema::control::cpu::{COMMAND_ADDRESS, DRAIN_ADDRESS, LAYOUT_ADDRESS, STATUS_ADDRESS, drained_bytes};
use tracefab_schema::control::{Command, Pulse, RegisterMap, Setting, Settings};
use tracefab_schema::model::BusProtocol;
use tracefab_tests::run;

use crate::device::{CYCLES_TO_CLOSE_A_PACKET, Device, Received, events, seen, small_core};
use crate::serial::Serial;

const BUSES: [&str; 2] = ["axi4-lite", "wishbone"];
const SOFTWARE_EVENTS: &str = r#"
    [enums]
    step = { "first step" = -3, first_step = 2 }
    [events.bare]
    on = "software"
    [events.short]
    on = "software"
    fields = { port = "u7", int = { type = "i3", enum = "step" }, true = "bool" }
    [events.long]
    on = "software"
    fields = { a = "u5", b = "i64", c = "f32", d = "u33", e = "f64", f = "u70", g = "i17" }
    match = ["f"]
"#;

/// A bus master whose timing differs from one transfer to the next.
struct Cpu {
    device: Device,
    transfers: u64,
}

impl Cpu {
    fn new(bus: &str, more: &str) -> Self {
        Self {
            device: Device::new(small_core("12 MHz", &format!("{more}\n[cpu]\nbus = '{bus}'\n{SOFTWARE_EVENTS}"))),
            transfers: 0,
        }
    }

    fn set(&mut self, levels: &[(&str, u32)]) {
        levels.iter().for_each(|(input, value)| self.device.sim.set(input, (*value).into()));
    }

    /// Runs through the edge at which `output` is high. Returns that edge, and `data` as it was then.
    fn complete(&mut self, output: &str, data: &str) -> (u64, u32) {
        for _ in 0..40 {
            let sim = &self.device.sim;
            let result = (sim.get(output) == 1).then(|| (self.device.next_edge(), sim.get(data) as u32));
            self.device.sim.run_cycles(1);
            if let Some(result) = result {
                return result;
            }
        }
        panic!("{output} never rose");
    }

    fn dawdle(&mut self, most: u64) {
        self.transfers += 1;
        self.device.sim.run_cycles(self.transfers % (most + 1));
    }

    fn wishbone(&mut self, address: u32, data: Option<u32>) -> (u64, u32) {
        self.set(&[("wb_cyc", 1), ("wb_stb", 1), ("wb_we", data.is_some().into())]);
        self.set(&[("wb_adr", address), ("wb_dat_w", data.unwrap_or(0))]);
        let result = self.complete("wb_ack", "wb_dat_r");
        self.set(&[("wb_stb", 0), ("wb_dat_w", !0)]);
        self.dawdle(1);
        result
    }

    /// Returns the cycle in which the write was accepted.
    fn write(&mut self, address: u32, data: u32) -> u64 {
        if self.device.layout.schema.cpu_port == Some(BusProtocol::Wishbone) {
            return self.wishbone(address, Some(data)).0;
        }
        let mut channels =
            [[("s_axi_awvalid", 1), ("s_axi_awaddr", address)], [("s_axi_wvalid", 1), ("s_axi_wdata", data)]];
        channels.rotate_left(self.transfers as usize / 2 % 2);
        self.set(&channels[0]);
        self.dawdle(2);
        self.set(&channels[1]);
        let (cycle, takes_data) = self.complete("s_axi_awready", "s_axi_wready");
        self.set(&[("s_axi_awvalid", 0), ("s_axi_wvalid", 0), ("s_axi_awaddr", 0), ("s_axi_wdata", !0)]);
        self.dawdle(4);
        self.set(&[("s_axi_bready", 1)]);
        assert_eq!((takes_data, self.complete("s_axi_bvalid", "s_axi_bresp").1), (1, 0));
        self.set(&[("s_axi_bready", 0)]);
        cycle
    }

    fn read(&mut self, address: u32) -> u32 {
        if self.device.layout.schema.cpu_port == Some(BusProtocol::Wishbone) {
            return self.wishbone(address, None).1;
        }
        self.set(&[("s_axi_arvalid", 1), ("s_axi_araddr", address)]);
        self.complete("s_axi_arready", "s_axi_rresp");
        self.set(&[("s_axi_arvalid", 0), ("s_axi_araddr", DRAIN_ADDRESS)]);
        self.dawdle(3);
        self.set(&[("s_axi_rready", 1)]);
        let data = self.complete("s_axi_rvalid", "s_axi_rdata").1;
        self.set(&[("s_axi_rready", 0)]);
        data
    }

    fn command(&mut self, command: Command) {
        self.write(COMMAND_ADDRESS, u32::from(command.address) << 8 | u32::from(command.data));
    }

    fn drain(&mut self) -> Vec<u8> {
        self.device.sim.run_cycles(2000);
        self.command(Pulse::Flush.command());
        self.device.sim.run_cycles(CYCLES_TO_CLOSE_A_PACKET);
        let (mut bytes, mut quiet) = (Vec::new(), 0);
        while quiet < 100 {
            let before = bytes.len();
            bytes.extend(drained_bytes(self.read(DRAIN_ADDRESS)));
            quiet = if bytes.len() == before { quiet + 1 } else { 0 };
        }
        bytes
    }
}

/// Runs the statements `body` with the core's header, as C and as C++. Returns each word that it prints.
fn run_c(cpu: &Cpu, body: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("probe.h"), tracefab_hdl::link::c_header(&cpu.device.layout).unwrap()).unwrap();
    let program = format!("#include \"probe.h\"\n#include <stdio.h>\nint main(void) {{\n{body}\nreturn 0;\n}}\n");
    fs::write(folder.path().join("main.c"), program).unwrap();
    let [from_c, from_cpp] = [["cc", "-std=c99"], ["c++", "-xc++"]].map(|[compiler, language]| {
        let strict = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror", "main.c"];
        run(Process::new(compiler).arg(language).args(strict).current_dir(&folder));
        String::from_utf8(run(&mut Process::new(folder.path().join("a.out"))).stdout).unwrap()
    });
    assert_eq!(from_c, from_cpp);
    from_c.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

#[test]
fn events_written_through_the_header_keep_their_values_and_cycles() {
    for bus in BUSES {
        let mut cpu = Cpu::new(bus, "[link]\nkind = 'cpu'");
        let words = run_c(
            &cpu,
            "uint32_t port[15] = {0}; const uint32_t wide[] = {0x89abcdef, 0x01234567, 0xffffffe5};
             probe_emit_bare(port);
             probe_emit_short(port, 0xff, probe_STEP_FIRST_STEP, false);
             probe_emit_long(port, 21, INT64_MIN + 5, -1.5f, 0x1fedcba98, 1e-300, wide, -65536);
             for (int at = 4; at < 15; at++) printf(\"%u \", port[at]);",
        );
        let mut write = |word: usize| cpu.write(16 + 4 * word as u32, words[word]);
        let bare = write(0);
        // An interrupt writes another event in the middle of the long one.
        (2..6).for_each(|word| _ = write(word));
        let short = write(1);
        let long = (6..11).map(write).max().unwrap();
        let float = |value: f64| i128::from(value.to_bits());
        let values =
            [21, (i64::MIN + 5).into(), float(-1.5), 0x1_fedc_ba98, float(1e-300), 0x0123_4567_89ab_cdef, 0x25, -65536];
        let expected = [
            seen(0, "mode", &[0]),
            seen(bare, "bare", &[]),
            seen(short, "short", &[127, -3, 0]),
            seen(long, "long", &values),
        ];
        let bytes = cpu.drain();
        assert_eq!(events(&cpu.device.layout, &bytes), expected, "{bus}");
    }
}

#[test]
fn the_header_lays_settings_out_as_a_host_does() {
    let cpu = Cpu::new("wishbone", "recorder = true\n[link]\nkind = 'cpu'");
    let bytes = run_c(
        &cpu,
        "probe_settings settings; const uint32_t wide[] = {1, 2, 0x3f};
         probe_defaults(&settings);
         probe_set(&settings, probe_ENABLE_MODE, 0);
         probe_set(&settings, probe_AFTER, 3);
         probe_set(&settings, probe_VALUE_LONG_F, UINT64_MAX);
         probe_set_words(&settings, probe_MASK_LONG_F, wide, 3);
         for (size_t at = 0; at < sizeof settings.bytes; at++) printf(\"%u \", settings.bytes[at]);",
    );
    let mut settings = Settings::new(RegisterMap::new(&cpu.device.layout));
    settings.set(&Setting::Enable("mode".into()), &[0]).unwrap();
    settings.set(&Setting::After, &[3]).unwrap();
    settings.set(&Setting::Value("long".into(), "f".into()), &[0xFF; 8]).unwrap();
    settings.set(&Setting::Mask("long".into(), "f".into()), &[1, 0, 0, 0, 2, 0, 0, 0, 0x3F]).unwrap();
    assert_eq!(bytes, settings.bytes().iter().map(|byte| u32::from(*byte)).collect::<Vec<_>>());
}

#[test]
fn a_cpu_controls_and_drains_the_core() {
    for bus in BUSES {
        let mut cpu = Cpu::new(bus, "recorder = true\n[link]\nkind = 'cpu'");
        assert_eq!([cpu.read(LAYOUT_ADDRESS), cpu.read(STATUS_ADDRESS), cpu.read(0xFFC)], [cpu.device.layout.id, 0, 0]);
        // No address outside the map stands for one inside it.
        cpu.command(Command { address: 0x102, data: 0 });
        cpu.write(0x800 + COMMAND_ADDRESS, 0x200);
        let fired = [vec![seen(0, "mode", &[0])], cpu.device.plan_writes(9, 2)].concat();
        cpu.command(Command::DESCRIBE);
        let bytes = cpu.drain();
        let received = Received::split(&cpu.device.layout, &bytes);
        assert_eq!(received.events(received.replies[0].metadata.as_ref().unwrap()), fired, "{bus}");

        cpu.command(Pulse::Arm.command());
        cpu.device.sim.run_cycles(5);
        assert_eq!(cpu.read(STATUS_ADDRESS), 0b001);
    }
}

#[test]
fn a_cpu_and_a_host_share_the_settings() {
    let mut cpu = Cpu::new("wishbone", "[link]\nkind = 'uart'\nbaud = 3_000_000");
    let mut serial = Serial::new(&cpu.device.sim, 3e6);
    let running = Settings::new(RegisterMap::new(&cpu.device.layout)).commands().pop().unwrap();
    cpu.command(Command { data: 0, ..running });
    cpu.device.sim.run_cycles(10);
    cpu.write(16, 0);
    let frames = cpu.device.frames(&[running, Command::STATUS]);
    serial.send(&mut cpu.device.sim, &frames);
    cpu.device.sim.run_cycles(100);
    let recorded = cpu.write(16, 0);
    cpu.device.sim.run_cycles(200);
    cpu.command(Pulse::Flush.command());
    serial.wait_for_silence(&mut cpu.device.sim);
    assert_eq!(events(&cpu.device.layout, &serial.received), [seen(0, "mode", &[0]), seen(recorded, "bare", &[])]);
    assert_eq!(Received::split(&cpu.device.layout, &serial.received).replies[0].status.count, 1);
}
