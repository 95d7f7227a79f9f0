//! A core with nothing but a cable, and frames to send down it.

use std::process::Command;

use etherparse::{ArpEthIpv4Packet, ArpOperation, PacketBuilder};
use tracefab_schema::Layout;
use tracefab_schema::control::ethernet::{Answer, Request, Token};
use tracefab_schema::link::Link;
use tracefab_sim::Bench;
use tracefab_sim::host::{EthernetPhy, Neighbour};
use tracefab_sim::stimulus::Random;
use tracefab_sim::verilator::{BuildOptions, Model};

pub const PORT: u16 = 40_000;
pub type Frame = Vec<u8>;

pub struct Cable {
    pub layout: Layout,
    pub host: Neighbour,
    pub bench: Bench,
    pub phy: EthernetPhy,
    /// All that the core has sent, with each FCS.
    pub log: Vec<Frame>,
}

impl Cable {
    pub fn new(phy: &str) -> Self {
        let layout = crate::core(phy);
        let Link::Ethernet(endpoint) = layout.schema.link else { panic!("the link is not Ethernet") };
        let verilog = tracefab_hdl::generate(&layout).verilog;
        let model = Model::build(
            &verilog,
            &layout.schema.name,
            BuildOptions { waveform: false, lint: true, ..BuildOptions::default() },
        );
        let core = model.unwrap_or_else(|error| panic!("{error}")).instantiate(1, None).unwrap();
        let mut phy = EthernetPhy::new(&core, endpoint.phy, layout.schema.clock_hz()).unwrap();
        let mut bench = Bench::new(&layout, core).unwrap();
        bench.reset(&mut phy);
        bench.run(&mut phy, 100);
        Self { layout, host: Neighbour::of(endpoint), bench, phy, log: Vec::new() }
    }

    /// From now on, an event fires every `gap` cycles.
    pub fn keep_busy(&mut self, gap: usize) {
        self.bench.play(0, Box::new(Random::new(&self.layout, 0, 1, (1..).step_by(gap).map(|cycle| (cycle, 0)))));
    }

    /// What the core sends in the time of this many bytes.
    pub fn listen(&mut self, bytes: u64) -> Vec<Frame> {
        let cycles = 8 * bytes * self.layout.schema.clock_hz() / self.host.core.phy.bits_per_second();
        self.bench.run(&mut self.phy, cycles);
        assert_eq!(self.phy.illegal_frames, 0);
        self.log.extend(self.phy.frames.iter().cloned());
        self.phy.frames.drain(..).collect()
    }

    /// Sends a frame, and returns what comes until a whole answer could have.
    pub fn ask(&mut self, frame: &[u8]) -> Vec<Frame> {
        self.phy.send(&EthernetPhy::sealed(frame), None);
        self.listen(2 * frame.len() as u64 + 200)
    }

    /// The token that the core offers to the host.
    pub fn offer(&mut self) -> Token {
        let frames = self.ask(&request(self.host, Request::Listen(&[]), Token::default()));
        match answers(&frames)[..] {
            [(PORT, Answer::Offer { token, .. })] => token,
            ref other => panic!("{other:?}"),
        }
    }

    /// Asserts that `tshark` finds nothing to remark on in the log, and each checksum there and right.
    pub fn assert_valid(&self) {
        let mut file: Vec<u8> =
            [0xA1B2_C3D4u32, 0x4_0002, 0, 0, 65_535, 1].into_iter().flat_map(u32::to_le_bytes).collect();
        for frame in &self.log {
            file.extend([0, 0, frame.len() as u32, frame.len() as u32].into_iter().flat_map(u32::to_le_bytes));
            file.extend(frame);
        }
        let capture = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&capture, file).unwrap();
        let valid = "eth.fcs.status == 1 && !_ws.malformed && !(_ws.expert.severity >= warning) && (arp.opcode == 2 \
            || ip.checksum.status == 1 && (udp.checksum.status == 1 || icmp.checksum.status == 1))";
        let checks = ["eth.fcs:Always", "eth.check_fcs:TRUE", "ip.check_checksum:TRUE", "udp.check_checksum:TRUE"];
        let mut tshark = Command::new("tshark");
        tshark.args(["-n", "-d", &format!("udp.port=={},data", self.host.core.port), "-Y", valid]);
        let output = tracefab_tests::run(
            tshark.args(checks.iter().flat_map(|check| ["-o", check])).arg("-r").arg(capture.path()),
        );
        let listed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(listed.lines().count(), self.log.len(), "{listed}");
    }
}

pub fn request(from: Neighbour, request: Request, token: Token) -> Frame {
    from.frame(PORT, &request.bytes(token))
}

pub fn ping(from: Neighbour, id: u16, data: &[u8]) -> Frame {
    let ip = PacketBuilder::ethernet2(from.mac, from.core.mac).ipv4(from.ip.octets(), from.core.ip.octets(), 64);
    let mut frame = Vec::new();
    ip.icmpv4_echo_request(id, 0).write(&mut frame, data).unwrap();
    frame
}

pub fn arp(from: Neighbour) -> Frame {
    let asks = ArpEthIpv4Packet {
        operation: ArpOperation::REQUEST,
        sender_mac: from.mac,
        sender_ipv4: from.ip.octets(),
        target_mac: [0; 6],
        target_ipv4: from.core.ip.octets(),
    };
    let mut frame = Vec::new();
    PacketBuilder::ethernet2(from.mac, [0xFF; 6]).arp(asks.into()).write(&mut frame).unwrap();
    frame
}

/// The port and the content of each of `frames`, which must all be datagrams.
pub fn answers(frames: &[Frame]) -> Vec<(u16, Answer<'_>)> {
    let datagrams = frames.iter().map(|frame| Neighbour::datagram(frame).expect("a datagram"));
    datagrams.map(|(port, datagram)| (port, Answer::parse(datagram).expect("an answer"))).collect()
}
