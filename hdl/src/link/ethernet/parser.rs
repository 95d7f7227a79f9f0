//! Judges each received frame as its bytes pass: is it an intact ARP request, ping or tracefab request for this core?
//!
//! A byte comes out a cycle after it arrives, and the verdict two cycles after the frame's end.

use std::ops::Range;

use tracefab_schema::control::ethernet::{self, RequestKind};
use tracefab_schema::link::Endpoint;

use super::checksum::Sum;
use super::frame::*;
use super::phy::Received;
use crate::rtl::{Block, Clock, Design, Sig, any, concat, constant, high, low, ports, zeros};

const ABOUT: &str = "Checks each frame's addresses, lengths and checksums, and says what it asks for once it has ended \
intact. Frames from outside the subnet count as damaged. Reset abandons the frame.";

/// The bits of the Ethernet type's low byte that tell ARP from IP, and of the protocol that tell UDP from ICMP.
const ARP_BITS: u8 = ARP_TYPE[1];
const UDP_BIT: u8 = 0x10;
const GROUP_BIT: u8 = 0x01;

ports! {
    /// The frame that is arriving.
    #[derive(Copy)]
    pub struct Byte {
        /// No byte of the next frame has come yet
        pub is_between: Sig,
        /// A byte arrives
        pub valid: Sig,
        pub data: Sig,
        /// From the start of the IP header
        pub place: Sig,
        /// The byte is of the sender's addresses, its port, or the token of a UDP frame
        pub identifies: Sig,
        /// It is of the token
        pub in_token: Sig,
    }

    /// What a frame asked for. The first three are high for a cycle.
    #[derive(Copy)]
    pub struct Verdict {
        pub is_arp: Sig,
        pub is_ping: Sig,
        pub is_request: Sig,
        /// The request has commands
        pub has_commands: Sig,
        /// It ends the session
        pub leaves: Sig,
        /// The length of the IP packet
        pub length: Sig,
    }

    pub struct Outputs {
        pub byte: Byte,
        pub verdict: Verdict,
    }
}

/// The value of a field, and the bits of it that must match.
type Rule = (Range<Place>, Vec<u8>, Vec<u8>);

fn exactly(field: Range<Place>, value: &[u8]) -> Rule {
    (field, value.to_vec(), vec![0xFF; value.len()])
}

/// What the three kinds of frame must hold.
struct Rules {
    all: Vec<Rule>,
    arp: Vec<Rule>,
    ip: Vec<Rule>,
    ping: Vec<Rule>,
    request: Vec<Rule>,
}

impl Rules {
    fn new(endpoint: Endpoint) -> Self {
        let (allowed, mask) = endpoint.allowed_hosts();
        let sender = |field| (field, allowed.octets().to_vec(), mask.octets().to_vec());
        let udp_length = (COMMANDS.end - UDP_SOURCE.start) as u16;
        let kind_bits = RequestKind::Commands as u8 | RequestKind::Leave as u8;
        Self {
            all: vec![
                exactly(DESTINATION_MAC, &endpoint.mac),
                (SOURCE_MAC, vec![0], vec![GROUP_BIT]),
                (ETHER_TYPE, IP_TYPE.into(), vec![0xFF, !ARP_BITS]),
            ],
            arp: vec![
                exactly(ARP_FORMAT, &[0, 1, 8, 0, 6, 4]),
                exactly(ARP_OPERATION, &[0, 1]),
                sender(ARP_SENDER_IP),
                exactly(ARP_TARGET_IP, &endpoint.ip.octets()),
            ],
            ip: vec![
                exactly(IP_VERSION, &[PLAIN_IP]),
                (IP_LENGTH, vec![0], vec![0xFF << (PLACE_BITS - 8)]),
                (IP_FRAGMENT, vec![0, 0], vec![0x3F, 0xFF]),
                (IP_PROTOCOL, vec![UDP], vec![!UDP_BIT]),
                sender(IP_SOURCE),
                exactly(IP_DESTINATION, &endpoint.ip.octets()),
            ],
            ping: vec![exactly(ICMP_TYPE, &ECHO_REQUEST)],
            request: vec![
                exactly(UDP_DESTINATION, &endpoint.port.to_be_bytes()),
                exactly(UDP_LENGTH, &udp_length.to_be_bytes()),
                exactly(VERSION, &[ethernet::VERSION]),
                (KIND, vec![0], vec![!kind_bits]),
            ],
        }
    }
}

/// The bits of `data` that break any of `rules` at `place`, a cycle later.
fn breaks(b: Block, name: &str, rules: &[&[Rule]], place: Sig, data: Sig) -> Sig {
    let bytes = rules.iter().copied().flatten().flat_map(|(field, value, mask)| field.clone().zip(value).zip(mask));
    let arms = bytes.filter(|(_, mask)| **mask != 0).map(|((place, value), mask)| {
        (at(place, HEAD_BITS), constant(u64::from(value & mask) | u64::from(*mask) << 8, 16))
    });
    let rule = b.flop(&format!("{name}_rule"), b.case(&format!("{name}_rule_here"), place, arms, zeros(16)));
    rule.note("The bits that must match, above their value");
    b.wire(&format!("breaks_{name}_rule"), ((data ^ rule.bits(0..8)) & rule.above(8)).any())
}

pub fn build(design: &Design, clock: Clock, endpoint: Endpoint, received: Received) -> Outputs {
    design.module("ethernet_parser", clock, ABOUT, ("received", received), |b, (_, received)| {
        parse(b, endpoint, received)
    })
}

fn parse(b: Block, endpoint: Endpoint, received: Received) -> Outputs {
    let reset = b.clock.reset.expect("the link's clock has a reset");
    let ended = b.flag("frame_ended", received.ends);
    let is_between = b.reg("byte_is_between", 1).when(reset | ended, high()).when(received.valid, low());
    // Flags that a frame sets, and that hold until its verdict is out.
    let starts_over = b.flop("starts_over", reset | ended);
    let seen = |name: &str, condition: Sig| b.reg(name, 1).when(starts_over, low()).when(condition, high());

    let next = b.reg("next_place", PLACE_BITS).note("Of the byte to come, from the start of the IP header");
    next.when(starts_over, at(DESTINATION_MAC.start, PLACE_BITS).named("FIRST_PLACE"))
        .when(received.valid, next.plus(1));
    let head = next.bits(0..HEAD_BITS);
    let in_body = seen("in_body", received.valid & is_at(head, BODY - 1, "END_OF_HEAD"));
    let is_overlong = seen("is_overlong", in_body & is_at(next, LONGEST_END + FCS_BYTES + 1, "PAST_LONGEST"));
    let head_byte = b.wire("head_byte", received.valid & !in_body);
    let comes = |name: &str, place: Place| head_byte & is_at(head, place, name);
    let take = |name: &str, place: Place, value: Sig| {
        b.hold(name, comes(&format!("{}_PLACE", name.to_uppercase()), place), value)
    };
    let arp_bits = take("arp_bits", ETHER_TYPE.end - 1, received.data.bits(1..3));
    let is_udp = take("is_udp", IP_PROTOCOL.start, received.data.bit(UDP_BIT.ilog2()));
    let length_high = take("length_high", IP_LENGTH.start, received.data.bits(0..PLACE_BITS - 8));
    let length = concat([take("length_low", IP_LENGTH.end - 1, received.data), length_high]);
    let kind = take("request_kind", KIND.start, received.data.bits(0..2));

    // From here on, the byte is the one that arrived in the cycle before.
    let (valid, data) = (b.flag("byte_valid", received.valid & !is_overlong), b.flop("byte_data", received.data));
    let in_head = b.flop("in_head", head_byte);
    let passed = |name: &str, place: Place| seen(name, comes(&name.to_uppercase(), place));
    let (past_destination, in_ip) = (passed("past_destination", SOURCE_MAC.start), passed("in_ip", 0));
    let (from_addresses, past_ip_header) =
        (passed("from_addresses", IP_SOURCE.start), passed("past_ip", UDP_SOURCE.start));
    let is_long_enough = passed("is_long_enough", SHORTEST_END);
    let is_past_end = seen("is_past_end", received.valid & past_ip_header & next.equals(length));
    let ends_early = seen("ends_early", is_past_end & !is_long_enough);

    let rules = Rules::new(endpoint);
    let rule = |name: &str, rules: &[&[Rule]]| in_head & breaks(b, name, rules, head, data);
    let breaks_common = rule("ip", &[&rules.all, &rules.ip]);
    let not_ours = seen("not_ours", breaks_common & !past_destination);
    let not_broadcast = seen("not_broadcast", valid & !past_destination & !data.all());
    let bad_header = seen("bad_header", breaks_common & past_destination & !(in_ip & arp_bits.bit(0)));
    let bad_arp = seen("bad_arp", rule("arp", &[&rules.arp]));
    let bad_ping = seen("bad_ping", rule("ping", &[&rules.ping]));
    let bad_request = seen("bad_request", rule("request", &[&rules.request]));
    let in_udp_checksum =
        b.flop("in_udp_checksum", head_byte & is_at(head.above(1), UDP_CHECKSUM.start / 2, "UDP_CHECKSUM_PAIR"));
    let has_udp_checksum = seen("has_udp_checksum", in_udp_checksum & data.any());

    let header_sum = Sum::new(b, "header_sum", !in_ip, zeros(16), valid & !past_ip_header, data);
    let pseudo_header = constant(u64::from(UDP) + (COMMANDS.end - UDP_SOURCE.start) as u64, 16).named("PSEUDO_HEADER");
    let in_message = past_ip_header | (from_addresses & is_udp);
    let message_sum = Sum::new(b, "message_sum", !in_message, pseudo_header.masked(is_udp), valid & !is_past_end, data);
    let header_adds_up = b.flop("header_adds_up", header_sum.is_right());
    let message_adds_up = b.flop("message_adds_up", message_sum.is_right());

    let is_intact = b.wire("is_intact", ended & data.bit(0) & !bad_header & is_long_enough & !is_overlong);
    let is_ip = b.wire("is_ip", is_intact & !arp_bits.any() & !not_ours & is_past_end & !ends_early & header_adds_up);
    let is_whole_request = is_at(length, COMMANDS.end, "REQUEST_LENGTH") & (message_adds_up | !has_udp_checksum);
    let verdict = Verdict {
        is_arp: b.flag("verdict_is_arp", is_intact & arp_bits.all() & !bad_arp & !(not_ours & not_broadcast)),
        is_ping: b.flag("verdict_is_ping", is_ip & !is_udp & !bad_ping & message_adds_up),
        is_request: b.flag("verdict_is_request", is_ip & is_udp & !bad_request & is_whole_request),
        has_commands: kind.bit((RequestKind::Commands as u8).ilog2()),
        leaves: kind.bit((RequestKind::Leave as u8).ilog2()),
        length,
    };

    let is_any_of =
        |fields: &[Range<Place>]| any(fields.iter().cloned().flatten().map(|place| head.equals(at(place, HEAD_BITS))));
    let past_token =
        seen("past_token", received.valid & in_body & is_at(next.bits(0..2), TOKEN.end - 1, "END_OF_TOKEN"));
    let token_byte = b.wire("token_byte", received.valid & in_body & !past_token & is_udp);
    let identifies =
        b.flop("byte_identifies", token_byte | (head_byte & is_any_of(&[SOURCE_MAC, IP_SOURCE, UDP_SOURCE])));
    let (place, in_token) = (b.flop("byte_place", next), b.flop("byte_in_token", token_byte));
    Outputs { byte: Byte { is_between, valid, data, place, identifies, in_token }, verdict }
}
