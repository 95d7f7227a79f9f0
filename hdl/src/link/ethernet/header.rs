//! What the transmitter does at each place of a frame's head, for each kind of frame.
//!
//! One running sum gives all checksums. The IP addresses are added during the preamble, so the IP header's sum is whole
//! when its field comes. A ping's answer differs from it only in its type, so its checksum is the old one plus that.
//! A UDP checksum would have to be known before the body; instead it is a constant, and two bytes after the body make
//! the sum come out right, as in RFC 7820.

use std::ops::Range;

use tracefab_schema::link::Endpoint;

use super::cursor::Cursor;
use super::frame::*;
use crate::rtl::{Block, Sig, concat, high};

const DO_NOT_FRAGMENT: u8 = 0x40;
const LIFETIME: u8 = 64;
/// Enough for any place of the head, with its sign.
const HEAD_BITS: u32 = 6;
/// By then the sum holds the IP header, which exceeds UDP's pseudo-header by this much. It is sent but not added.
const FIXED_UDP_CHECKSUM: u16 = u16::from_be_bytes([PLAIN_IP + DO_NOT_FRAGMENT + LIFETIME, UDP_SOURCE.start as u8]);

/// Where a byte comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Constant(u8),
    /// This place of the frame that is being answered.
    Stored(Place),
    /// Of the IP packet or the UDP datagram; the high byte at an even place.
    Length,
    Sequence,
    Kind,
    /// The sum so far, in place of a byte that adds nothing to it.
    Sum,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Sent,
    SentAndAdded,
    /// Zero or the preamble is sent instead.
    Added,
}

type Plan = Vec<(Place, Source, Use)>;
type Table = Vec<(Place, u64)>;

/// The work for one byte. At most one source is chosen.
#[derive(Clone, Copy)]
pub struct Step {
    pub constant: Sig,
    /// The place to copy from is `jump_place`, rather than the one after the last.
    pub jumps: Sig,
    pub jump_place: Sig,
    pub copies: Sig,
    pub is_length: Sig,
    pub is_sequence: Sig,
    pub is_kind: Sig,
    pub is_sum: Sig,
    /// The byte goes into the sum.
    pub adds: Sig,
    /// It is not sent.
    pub hides: Sig,
}

fn constants(field: Range<Place>, bytes: &[u8], usage: Use) -> Plan {
    field.zip(bytes).map(|(place, byte)| (place, Source::Constant(*byte), usage)).collect()
}

fn copy(field: Range<Place>, from: Range<Place>, usage: Use) -> Plan {
    field.zip(from).map(|(place, from)| (place, Source::Stored(from), usage)).collect()
}

fn fill(field: Range<Place>, source: Source, usage: Use) -> Plan {
    field.map(|place| (place, source, usage)).collect()
}

/// The plans for ARP, ping and UDP. A place without an entry is zero.
fn plans(endpoint: Endpoint) -> [Plan; 3] {
    use Use::*;
    let ethernet = |ether_type: [u8; 2]| {
        let addresses = copy(PREAMBLE, IP_SOURCE.start..IP_DESTINATION.end, Added);
        let destination = copy(DESTINATION_MAC, SOURCE_MAC, Sent);
        [addresses, destination, constants(SOURCE_MAC, &endpoint.mac, Sent), constants(ETHER_TYPE, &ether_type, Sent)]
            .concat()
    };
    let arp = [
        ethernet(ARP_TYPE),
        copy(ARP_FORMAT, ARP_FORMAT, Sent),
        constants(ARP_OPERATION, &[0, 2], Sent),
        constants(ARP_SENDER_MAC, &endpoint.mac, Sent),
        copy(ARP_SENDER_IP, ARP_TARGET_IP, Sent),
        copy(ARP_TARGET_MAC, ARP_SENDER_MAC, Sent),
        copy(ARP_TARGET_IP, ARP_SENDER_IP, Sent),
    ];
    let ip = [
        ethernet(IP_TYPE),
        copy(IP_VERSION, IP_VERSION, SentAndAdded),
        constants(IP_FRAGMENT, &[DO_NOT_FRAGMENT], SentAndAdded),
        constants(IP_LIFETIME, &[LIFETIME], SentAndAdded),
        copy(IP_PROTOCOL, IP_PROTOCOL, SentAndAdded),
        fill(IP_CHECKSUM, Source::Sum, Sent),
        copy(IP_SOURCE, IP_DESTINATION, Sent),
        copy(IP_DESTINATION, IP_SOURCE, Sent),
    ]
    .concat();
    let ping = [
        ip.clone(),
        copy(IP_LENGTH, IP_LENGTH, SentAndAdded),
        copy(ICMP_TYPE, ICMP_CHECKSUM, Added),
        fill(ICMP_CHECKSUM, Source::Sum, Sent),
        copy(ICMP_ECHO, ICMP_ECHO, Sent),
    ];
    let udp = [
        ip,
        fill(IP_LENGTH, Source::Length, SentAndAdded),
        copy(UDP_SOURCE, UDP_DESTINATION, SentAndAdded),
        copy(UDP_DESTINATION, UDP_SOURCE, SentAndAdded),
        fill(UDP_LENGTH, Source::Length, SentAndAdded),
        constants(UDP_CHECKSUM, &FIXED_UDP_CHECKSUM.to_be_bytes(), Sent),
        copy(VERSION, VERSION, SentAndAdded),
        fill(KIND, Source::Kind, SentAndAdded),
        fill(SEQUENCE, Source::Sequence, SentAndAdded),
    ];
    [arp.concat(), ping.concat(), udp.concat()]
}

/// The places at which `plan` stops copying in order, each with where it goes on. From the shortest frame's end on,
/// the place to copy from is the byte's own.
fn jumps(plan: &Plan) -> Vec<(Place, Place)> {
    let mut offset = None;
    let wanted = (PREAMBLE.start..=SHORTEST_END).filter_map(|place| match plan.iter().find(|entry| entry.0 == place) {
        _ if place == SHORTEST_END => Some((place, place)),
        Some((_, Source::Stored(from), _)) => Some((place, *from)),
        _ => None,
    });
    wanted.filter(|(place, from)| offset.replace(from - place) != Some(from - place)).collect()
}

/// The step at the cursor, of an answer to ARP, to a ping, or of a UDP datagram.
pub fn step(b: Block, endpoint: Endpoint, cursor: Cursor, [is_arp, is_ping, is_udp]: [Sig; 3]) -> Step {
    let plans = plans(endpoint);
    let table = |name: &str, width: u32, values: &dyn Fn(&Plan) -> Table| {
        let [arp, ping, udp] = plans.each_ref().map(values);
        let both = |one: &Table, other: &Table| Vec::from_iter(one.iter().filter(|it| other.contains(it)).copied());
        let without = |one: &Table, other: &Table| Vec::from_iter(one.iter().filter(|it| !other.contains(it)).copied());
        let (ip, all) = (both(&ping, &udp), both(&both(&ping, &udp), &arp));
        let own = [(is_arp, without(&arp, &all)), (is_ping, without(&ping, &ip)), (is_udp, without(&udp, &ip))];
        b.wire(name, cursor.table(width, &[&own[..], &[(!is_arp, without(&ip, &all)), (high(), all)]].concat()))
    };
    let flag = |name: &str, holds: fn(Source, Use) -> bool| {
        table(name, 1, &|plan| {
            plan.iter().map(|(place, source, usage)| (*place, holds(*source, *usage).into())).collect()
        })
    };
    let constant = |(place, source, _): &(Place, Source, Use)| match source {
        Source::Constant(byte) => Some((*place, u64::from(*byte))),
        _ => None,
    };
    let target =
        table("jump_place", HEAD_BITS, &|plan| jumps(plan).into_iter().map(|(at, to)| (at, to as u64)).collect());
    Step {
        constant: table("constant_byte", 8, &|plan| plan.iter().filter_map(constant).collect()),
        jumps: table("jumps", 1, &|plan| jumps(plan).into_iter().map(|(at, _)| (at, 1)).collect()),
        jump_place: concat([target, target.msb().repeat(PLACE_BITS - HEAD_BITS)]),
        copies: flag("copies_byte", |source, _| matches!(source, Source::Stored(_))),
        is_length: flag("is_length", |source, _| source == Source::Length),
        is_sequence: flag("is_sequence", |source, _| source == Source::Sequence),
        is_kind: flag("is_kind", |source, _| source == Source::Kind),
        is_sum: flag("is_sum", |source, _| source == Source::Sum),
        adds: flag("adds_byte", |_, usage| usage != Use::Sent),
        hides: flag("hides_byte", |_, usage| usage == Use::Added),
    }
}
