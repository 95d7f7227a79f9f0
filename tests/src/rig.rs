//! A core in Verilator whose every packet is compared with the reference encoder's. Any difference panics.

use tracefab_hdl::Start;
use tracefab_schema::Layout;
use tracefab_sim::Bench;
use tracefab_sim::host::{BackPressure, Host, LinkHost};
use tracefab_sim::reference::{Audit, Outcome, PacketInfo};
use tracefab_sim::stimulus::Random;
use tracefab_sim::verilator::{BuildOptions, Model};

use crate::readers::Expected;

/// Cycles between looks at the link's bytes.
const STEP: u64 = 256;

/// A core in Verilator whose every packet is compared with the reference encoder's. Any difference panics.
#[derive(Debug)]
pub struct Rig<'a> {
    /// That of the core.
    pub layout: &'a Layout,
    /// The core itself.
    pub bench: Bench,
    /// The far end of its link.
    pub host: LinkHost,
    /// What the core has sent since the last reset.
    pub sent: Sent,
    start: Start,
    audit: Audit<'a>,
    /// Since the last reset.
    packets: u64,
}

/// What a core has sent so far.
#[derive(Debug, Default)]
pub struct Sent {
    /// In the order of the link.
    pub packets: Vec<PacketInfo>,
    /// What became of each event.
    pub outcomes: Vec<Outcome>,
    /// All packets, in the order in which they came.
    pub link: Vec<u8>,
    /// The packets of each domain.
    pub streams: Vec<Vec<u8>>,
}

impl Sent {
    /// How many events found no room.
    pub fn discarded(&self) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.timestamp.is_none()).count()
    }
}

impl<'a> Rig<'a> {
    /// A core that passes `verilator -Wall`, just out of reset.
    pub fn new(layout: &'a Layout, seed: u64) -> Self {
        Self::starting_at(layout, Start::default(), seed)
    }

    /// As [`Rig::new`], with the counters set forward. With `TRACEFAB_TEST_VCD` set, writes a waveform there.
    pub fn starting_at(layout: &'a Layout, start: Start, seed: u64) -> Self {
        let waveform = std::env::var_os("TRACEFAB_TEST_VCD").map(std::path::PathBuf::from);
        let options = BuildOptions { waveform: waveform.is_some(), lint: true, ..BuildOptions::default() };
        let verilog = tracefab_hdl::generate_with(layout, &start).verilog;
        let parts = Model::build(&verilog, &layout.schema.name, options).and_then(|model| {
            let core = model.instantiate(seed, waveform.as_deref())?;
            Ok((LinkHost::new(&layout.schema, &core, BackPressure::NONE, seed)?, Bench::new(layout, core)?))
        });
        let (host, mut bench) = parts.unwrap_or_else(|error| panic!("{error}"));
        bench.keep_fired();
        let mut rig = Self { layout, bench, host, sent: Sent::default(), start, audit: Audit::new(layout), packets: 0 };
        rig.reset();
        rig
    }

    /// Empties [`Rig::sent`], so that a long run needs little memory.
    pub fn take_sent(&mut self) -> Sent {
        let empty = Sent { streams: vec![Vec::new(); self.layout.streams.len()], ..Sent::default() };
        std::mem::replace(&mut self.sent, empty)
    }

    /// Resets the core and forgets what it had sent. Returns how many events it held.
    pub fn reset(&mut self) -> usize {
        self.bench.reset(&mut self.host);
        let held = self.audit.pending() + self.bench.take_fired().len();
        self.host.received().clear();
        self.take_sent();
        self.packets = 0;
        let Start { time, discarded, sequence, gap } = self.start;
        let first = PacketInfo { begin: time - gap, sequence, discarded, ..PacketInfo::default() };
        self.audit = Audit::starting_from(self.layout, first, time);
        held
    }

    /// Fires events with awkward random values, at cycles of `domain` counted from its next edge.
    pub fn play(&mut self, domain: usize, seed: u64, schedule: Vec<(u64, usize)>) {
        self.bench.play(domain, Box::new(Random::new(self.layout, domain, seed, schedule).awkward()));
    }

    /// Has no effect on a link that is not a stream.
    pub fn set_back_pressure(&mut self, back_pressure: BackPressure) {
        if let LinkHost::Stream(stream) = &mut self.host {
            stream.set_back_pressure(back_pressure);
        }
    }

    /// Runs for this many cycles of the main clock.
    pub fn run(&mut self, cycles: u64) {
        self.bench.run(&mut self.host, cycles);
        self.audit.expect(self.bench.take_fired());
        let (bytes, mut done) = (self.host.received(), 0);
        while let Some((info, outcomes)) = (self.audit.check(&bytes[done..], self.bench.probes(0)))
            .unwrap_or_else(|mismatch| panic!("by cycle {}: {mismatch}\n{:?}", self.bench.time(), self.layout.sizing))
        {
            let length = info.packet_bits as usize / 8;
            self.sent.streams[info.stream].extend(&bytes[done..][..length]);
            self.sent.packets.push(info);
            self.sent.outcomes.extend(outcomes);
            self.packets += 1;
            done += length;
        }
        self.sent.link.extend(bytes.drain(..done));
        self.assert_link_protocol();
    }

    /// Runs to the end of every stimulus.
    pub fn finish_playing(&mut self) {
        while self.bench.is_playing() {
            self.run(STEP);
        }
    }

    /// Runs, with no back-pressure, until every event of every stimulus is recorded or counted.
    pub fn drain(&mut self) {
        self.set_back_pressure(BackPressure::NONE);
        self.finish_playing();
        self.run(STEP);
        let patience = tracefab_sim::longest_silence(self.layout);
        let mut progress = (self.sent.outcomes.len(), self.bench.time());
        while let Some(oldest) = self.audit.oldest_pending() {
            assert!(
                self.bench.time() < progress.1 + patience,
                "by cycle {}, still no word of {oldest:?}",
                self.bench.time()
            );
            self.run(STEP);
            if self.sent.outcomes.len() > progress.0 {
                progress = (self.sent.outcomes.len(), self.bench.time());
            }
        }
    }

    /// What readers must find in [`Sent::streams`].
    pub fn expected(&self) -> Expected<'a> {
        Expected::new(self.layout, &self.sent.outcomes, self.bench.probes(0))
    }

    /// Every reader finds the stimulus in what was sent.
    pub fn assert_readable(&self) {
        self.expected().assert_read_from(&self.sent.streams);
    }

    fn assert_link_protocol(&mut self) {
        let open_bytes = self.host.received().len();
        match &self.host {
            LinkHost::Stream(stream) => {
                assert_eq!(stream.withdrawn_words, 0, "a word changed before it was taken");
                assert_eq!(stream.open_bytes, open_bytes, "tlast is not at the end of a packet");
                assert_eq!(stream.packets, self.packets, "tlast is not once in each packet");
            }
            LinkHost::Uart(uart) => assert_eq!(uart.framing_errors, 0, "a stop bit was low"),
            LinkHost::Jtag(jtag) => assert_eq!(jtag.unanswered_scans, 0, "a scan had no answer"),
            LinkHost::Ethernet(host) => assert_eq!(host.phy.illegal_frames, 0, "a frame broke the rules of Ethernet"),
            LinkHost::Cpu(_) => {}
        }
    }
}
