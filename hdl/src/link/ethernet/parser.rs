//! Judges each received frame as its bytes pass: is it an intact ARP request, ping or tracefab request for this core?
//!
//! A byte comes out a cycle after it arrives, and the verdict two cycles after the frame's end.

use std::ops::Range;

use tracefab_schema::control::ethernet::{self, RequestKind};
use tracefab_schema::link::Endpoint;

use super::checksum::Sum;
use super::cursor::Cursor;
use super::frame::*;
use super::phy::Received;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, high, low, ports, zeros};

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

/// Whether `data` breaks a rule, of those whose condition held, at the place of the cycle before.
fn breaks(b: Block, cursor: Cursor, rules: &[(Sig, &[Rule])], data: Sig) -> Sig {
    let table = |name: &str, width: u32, pick: fn(u8, u8) -> u8| {
        let bytes = |(field, value, mask): &Rule| {
            Vec::from_iter(field.clone().zip(value.iter().zip(mask).map(|(value, mask)| pick(*value, *mask).into())))
        };
        let entries = rules.iter().map(|(applies, rules)| (*applies, rules.iter().flat_map(bytes).collect()));
        b.flop(name, cursor.table(width, &entries.collect::<Vec<_>>()))
    };
    let expected = table("expected_byte", 8, |value, mask| value & mask);
    let all_match = table("all_bits_must_match", 1, |_, mask| (mask == 0xFF).into());
    let some_match = table("bits_that_must_match", 8, |_, mask| if mask == 0xFF { 0 } else { mask });
    b.wire("breaks_rule", ((data ^ expected) & (some_match | all_match.repeat(8))).any())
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
    let cursor = Cursor::new(b, DESTINATION_MAC.start..TOKEN.end, starts_over, received.valid);
    let is_overlong = seen("is_overlong", is_at(next, LONGEST_END + FCS_BYTES + 1, "PAST_LONGEST"));
    let take = |name: &str, place: Place, value: Sig| b.hold(name, cursor.at(place), value);
    let arp_bits = take("arp_bits", ETHER_TYPE.end - 1, received.data.bits(1..3));
    let is_udp = take("is_udp", IP_PROTOCOL.start, received.data.bit(UDP_BIT.ilog2()));
    let length_high = take("length_high", IP_LENGTH.start, received.data.bits(0..PLACE_BITS - 8));
    let length = concat([take("length_low", IP_LENGTH.end - 1, received.data), length_high]);
    let kind = take("request_kind", KIND.start, received.data.bits(0..2));

    // From here on, the byte is the one that arrived in the cycle before.
    let (valid, data) = (b.flag("byte_valid", received.valid & !is_overlong), b.flop("byte_data", received.data));
    let reached = |name: &str, place: Place| seen(name, cursor.at(place));
    let (past_destination, in_ip) = (reached("past_destination", SOURCE_MAC.start), reached("in_ip", 0));
    let (from_addresses, past_ip_header) =
        (reached("from_addresses", IP_SOURCE.start), reached("past_ip", UDP_SOURCE.start));
    let is_long_enough = reached("is_long_enough", SHORTEST_END);
    let is_past_end = seen("is_past_end", received.valid & past_ip_header & next.equals(length));
    let ends_early = seen("ends_early", is_past_end & !is_long_enough);

    let Rules { all, arp, ip, ping, request } = Rules::new(endpoint);
    let is_arp = arp_bits.bit(0);
    let rules =
        [(high(), &all[..]), (is_arp, &arp), (!is_arp, &ip), (!is_arp & !is_udp, &ping), (!is_arp & is_udp, &request)];
    let is_wrong = valid & breaks(b, cursor, &rules, data);
    let not_ours = seen("not_ours", is_wrong & !past_destination);
    let not_broadcast = seen("not_broadcast", valid & !past_destination & !data.all());
    let bad_header = seen("bad_header", is_wrong & past_destination);
    let in_udp_checksum = b.flop("in_udp_checksum", cursor.at_any(UDP_CHECKSUM));
    let has_udp_checksum = seen("has_udp_checksum", valid & in_udp_checksum & data.any());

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
        is_arp: b.flag("verdict_is_arp", is_intact & arp_bits.all() & !(not_ours & not_broadcast)),
        is_ping: b.flag("verdict_is_ping", is_ip & !is_udp & message_adds_up),
        is_request: b.flag("verdict_is_request", is_ip & is_udp & is_whole_request),
        has_commands: kind.bit((RequestKind::Commands as u8).ilog2()),
        leaves: kind.bit((RequestKind::Leave as u8).ilog2()),
        length,
    };

    let token_byte = b.wire("token_byte", cursor.at_any(TOKEN) & is_udp);
    let of_sender = cursor.at_any(SOURCE_MAC.chain(IP_SOURCE).chain(UDP_SOURCE));
    let identifies = b.flop("byte_identifies", received.valid & (token_byte | of_sender));
    let (place, in_token) = (b.flop("byte_place", next), b.flop("byte_in_token", token_byte));
    Outputs { byte: Byte { is_between, valid, data, place, identifies, in_token }, verdict }
}
