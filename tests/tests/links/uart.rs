//! The UART link, and host control over it.

use tracefab_schema::Layout;
use tracefab_schema::control::conditions::{Conditions, Core};
use tracefab_schema::control::{
    Command, Pulse, REPLY_PREFIX_BYTES, RegisterMap, Setting, Settings, Status, describe_frames,
};

use crate::device::{Device, Received, Seen, events, seen, small_core};
use crate::noise;
use crate::serial::Serial;

const BAUD: f64 = 3e6;
const LINK: &str = "[link]\nkind = 'uart'\nbaud = 3_000_000";

struct Session {
    device: Device,
    serial: Serial,
}

impl Session {
    fn new(layout: Layout) -> Self {
        let device = Device::new(layout);
        Self { serial: Serial::new(&device.sim, BAUD), device }
    }

    /// Sends `bytes`, and waits for all that the core has to say.
    fn exchange(&mut self, bytes: &[u8]) -> Received {
        self.serial.send(&mut self.device.sim, bytes);
        self.serial.wait_for_silence(&mut self.device.sim);
        Received::split(&self.device.layout, &std::mem::take(&mut self.serial.received))
    }

    fn status_after(&mut self, bytes: &[u8]) -> Status {
        let frames = [bytes, &self.device.frames(&[Command::STATUS])].concat();
        self.serial.send(&mut self.device.sim, &frames);
        self.serial.wait(&mut self.device.sim, REPLY_PREFIX_BYTES + 7);
        let replies = Received::split(&self.device.layout, &std::mem::take(&mut self.serial.received)).replies;
        assert_eq!(replies.len(), 1);
        replies[0].status
    }

    fn send(&mut self, commands: &[Command]) {
        let frames = self.device.frames(commands);
        self.serial.send(&mut self.device.sim, &frames);
        self.serial.wait(&mut self.device.sim, 2);
    }

    /// Every event since reset.
    fn flush(&mut self) -> Vec<Seen> {
        self.device.sim.run_cycles(1500);
        self.send(&[Pulse::Flush.command()]);
        self.serial.wait_for_silence(&mut self.device.sim);
        events(&self.device.layout, &self.serial.received)
    }
}

#[test]
fn a_host_without_metadata_reads_the_trace() {
    let mut session = Session::new(small_core("12 MHz", LINK));
    let fired = [vec![seen(0, "mode", &[0])], session.device.plan_writes(40, 70)].concat();
    let metadata = session.exchange(&describe_frames()).replies.remove(0).metadata.unwrap();
    assert_eq!(metadata, tracefab_metadata_gen::tsdl(&session.device.layout));
    assert_eq!(session.exchange(&session.device.frames(&[Pulse::Flush.command()])).events(&metadata), fired);
}

#[test]
fn commands_arrive_with_the_baud_rate_two_percent_off() {
    for clock in ["12 MHz", "12.3 MHz", "13.5 MHz", "16 MHz", "25 MHz", "100 MHz"] {
        let mut session = Session::new(small_core(clock, LINK));
        let mut count = 0;
        for error in [-0.02, 0.02] {
            session.serial = Serial::new(&session.device.sim, BAUD * (1.0 + error));
            let writes: Vec<_> = noise(count.into(), 3).into_iter().map(|data| Command { address: 3, data }).collect();
            count += writes.len() as u8;
            let status = session.status_after(&session.device.frames(&writes));
            assert_eq!(status.count, count, "{clock}, {error}");
        }
    }
}

#[test]
fn the_transmitter_keeps_the_rate_and_leaves_no_gaps() {
    for clock in ["12 MHz", "100 MHz"] {
        let schema =
            format!("name = 'probe'\nclock = '{clock}'\nflush = '100 us'\n[events.tick]\n{LINK}\ncontrol = false");
        let Session { mut device, mut serial } = Session::new(tracefab_tests::layout(&schema));
        device.plan(5, "tick_valid", 1);
        device.plan(6, "tick_valid", 0);
        let start = device.sim.now;
        while Received::split(&device.layout, &serial.received).packets.is_empty() {
            serial.wait(&mut device.sim, 1);
            assert!(device.sim.now < 1_000_000_000, "no packet within a millisecond");
        }
        assert_eq!(events(&device.layout, &serial.received), [seen(5, "tick", &[])]);

        let edges: Vec<_> = device.sim.edges("uart_tx", start).collect();
        let places = edges.iter().map(|edge| (edge - edges[0]) as f64 * BAUD / 1e12);
        let places: Vec<_> = places.take_while(|bits| *bits < 10.0 * serial.received.len() as f64 - 0.5).collect();
        assert!(places.iter().all(|bits| (bits - bits.round()).abs() < 0.03), "{clock}: {places:?}");
        let start_bits = places.iter().filter(|bits| bits.round() % 10.0 == 0.0);
        assert_eq!(start_bits.count(), serial.received.len(), "{clock}");
    }
}

#[test]
fn noise_and_damaged_frames_are_no_commands() {
    let mut session = Session::new(small_core("12 MHz", LINK));
    let frame = session.device.frames(&[Command { address: 2, data: 0 }]);
    let mut line =
        [noise(1, 300), vec![0; 30], vec![0xFF; 30], b"AT+GMR\r\n".repeat(8), [0, 0, 255, 255].repeat(8)].concat();
    line.extend(Command { address: 2, data: 0 }.frame(2));
    // The first byte only prepares the check; any damage after it must be refused.
    for bit in 8..8 * frame.len() {
        line.extend(frame.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == bit / 8) << (bit % 8)));
    }
    for dropped in 2..frame.len() {
        line.extend([&frame[..dropped], &frame[dropped + 1..], &[0xA5]].concat());
    }
    assert_eq!(session.status_after(&line).count, 0);

    for factor in [0.5, 0.9, 1.15, 2.0] {
        let sim = &mut session.device.sim;
        Serial::new(sim, BAUD * factor).send(sim, &frame.repeat(3));
        session.serial.wait(sim, 2);
    }
    assert_eq!(session.status_after(&[]).count, 0);
    assert_eq!(session.status_after(&[noise(2, 9), frame].concat()).count, 1);
}

#[test]
fn settings_choose_what_is_recorded_until_the_next_reset() {
    let mut session = Session::new(small_core("12 MHz", LINK));
    let mut settings = Settings::new(RegisterMap::new(&session.device.layout));
    let mut expected = vec![seen(0, "mode", &[0])];
    let (write, addr) = (|| "write".to_owned(), || "addr".to_owned());
    let steps = [
        (Setting::Running, 0, [false, false]),
        (Setting::Running, 1, [true, true]),
        (Setting::Mask(write(), addr()), 0xF0, [true, true]),
        (Setting::Value(write(), addr()), 0x40, [true, true]),
        (Setting::Filter(write()), 1, [true, false]),
        (Setting::Enable(write()), 0, [false, false]),
    ];
    for (setting, value, recorded) in steps {
        settings.set(&setting, &[value]).unwrap();
        session.send(&settings.commands());
        let (start, device) = (session.device.soon(), &mut session.device);
        let fired = [device.plan_write(start, 0x4C, 1), device.plan_write(start + 1, 0xC4, 2)];
        expected.extend(fired.into_iter().zip(recorded).filter(|pair| pair.1).map(|pair| pair.0));
    }
    assert_eq!(session.flush(), expected);

    session.device.reset(1);
    session.serial = Serial::new(&session.device.sim, BAUD);
    assert_eq!(session.status_after(&[]), Status::default());
    let expected = [vec![seen(0, "mode", &[0])], session.device.plan_writes(3, 1)].concat();
    assert_eq!(session.flush(), expected);
}

#[test]
fn the_unwritten_words_of_a_table_and_a_sequencer_do_no_harm() {
    let mut session = Session::new(small_core("12 MHz", &format!("recorder.stages = 4\n{LINK}")));
    let mut expected = [vec![seen(0, "mode", &[0])], session.device.plan_writes(2, 1)].concat();
    let start = "write.addr == 3 then write 2 times within 9 cycles then not mode within 2 cycles".parse().ok();
    let mut settings = Settings::new(RegisterMap::new(&session.device.layout));
    Conditions { start, ..Conditions::default() }
        .compile(&Core::of(&session.device.layout.schema), &mut settings)
        .unwrap();
    session.send(&settings.commands());
    expected.extend(session.device.plan_writes(10, 1).split_off(7));
    assert_eq!(session.flush(), expected);
}

#[test]
fn a_change_event_reports_its_value_when_asked() {
    let mut session = Session::new(small_core("12 MHz", LINK));
    session.device.plan(9, "mode_value", 5);
    session.send(&[Pulse::Report.command()]);
    let asked = session.device.soon();
    let events = session.flush();
    assert_eq!(events, [seen(0, "mode", &[0]), seen(9, "mode", &[5]), seen(events[2].0, "mode:report", &[5])]);
    assert!((asked - 100..asked).contains(&events[2].0));
}

#[test]
fn the_status_follows_the_recorder() {
    let mut session = Session::new(small_core("12 MHz", &format!("recorder = true\n{LINK}")));
    let mut after = |pulse: Pulse| {
        session.exchange(&session.device.frames(&[pulse.command()]));
        session.status_after(&[])
    };
    assert_eq!(after(Pulse::Arm), Status { count: 1, armed: true, ..Status::default() });
    assert_eq!(after(Pulse::Disarm), Status { count: 2, ..Status::default() });
    after(Pulse::Arm);
    assert!(after(Pulse::Force).triggered);
}

#[test]
fn a_core_with_many_settings_takes_two_address_bytes() {
    let events = "[events.wide]\nfields = { value = 'u1024' }\nmatch = ['value']";
    let layout = tracefab_tests::layout(&format!("name = 'probe'\nclock = '12 MHz'\nburst = 2\n{LINK}\n{events}"));
    let map = RegisterMap::new(&layout);
    assert_eq!(map.address_bytes(), 2);
    let mut session = Session::new(layout);
    let write = Command { address: map.addresses() as u16 - 1, data: 1 };
    assert_eq!(session.status_after(&[write.frame(1), write.frame(2)].concat()).count, 1);
}
