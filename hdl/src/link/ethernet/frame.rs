//! Where things lie in a frame. A byte's *place* counts from the start of the IP or ARP header, so the preamble and
//! the Ethernet header have negative places.

use std::ops::Range;

use tracefab_schema::control::ethernet::{HEADER_BYTES, REQUEST_BYTES, TOKEN_BYTES};

use crate::rtl::{Sig, wrapped};

pub type Place = i32;

pub const PLACE_BITS: u32 = 11;

pub const PREAMBLE: Range<Place> = -22..-14;
pub const DESTINATION_MAC: Range<Place> = -14..-8;
pub const SOURCE_MAC: Range<Place> = -8..-2;
pub const ETHER_TYPE: Range<Place> = -2..0;

pub const ARP_FORMAT: Range<Place> = 0..6;
pub const ARP_OPERATION: Range<Place> = 6..8;
pub const ARP_SENDER_MAC: Range<Place> = 8..14;
pub const ARP_SENDER_IP: Range<Place> = 14..18;
pub const ARP_TARGET_MAC: Range<Place> = 18..24;
pub const ARP_TARGET_IP: Range<Place> = 24..28;

pub const IP_VERSION: Range<Place> = 0..1;
pub const IP_LENGTH: Range<Place> = 2..4;
pub const IP_FRAGMENT: Range<Place> = 6..8;
pub const IP_LIFETIME: Range<Place> = 8..9;
pub const IP_PROTOCOL: Range<Place> = 9..10;
pub const IP_CHECKSUM: Range<Place> = 10..12;
pub const IP_SOURCE: Range<Place> = 12..16;
pub const IP_DESTINATION: Range<Place> = 16..20;

pub const ICMP_TYPE: Range<Place> = 20..22;
pub const ICMP_CHECKSUM: Range<Place> = 22..24;
pub const ICMP_ECHO: Range<Place> = 24..BODY;

pub const UDP_SOURCE: Range<Place> = 20..22;
pub const UDP_DESTINATION: Range<Place> = 22..24;
pub const UDP_LENGTH: Range<Place> = 24..26;
pub const UDP_CHECKSUM: Range<Place> = 26..28;

pub const VERSION: Range<Place> = 28..29;
pub const KIND: Range<Place> = 29..30;
pub const SEQUENCE: Range<Place> = 30..BODY;
/// All before this is the *head*.
pub const BODY: Place = VERSION.start + HEADER_BYTES as Place;
pub const TOKEN: Range<Place> = BODY..BODY + TOKEN_BYTES as Place;
pub const COMMANDS: Range<Place> = TOKEN.end..VERSION.start + REQUEST_BYTES as Place;

/// The end of an ARP message, and of the shortest ping.
pub const SHORTEST_END: Place = 28;
/// A frame is padded up to here.
pub const PADDED_END: Place = 46;
pub const LONGEST_END: Place = 1500;
pub const FCS_BYTES: Place = 4;

pub const IP_TYPE: [u8; 2] = [0x08, 0x00];
pub const ARP_TYPE: [u8; 2] = [0x08, 0x06];
/// Version 4, and no options.
pub const PLAIN_IP: u8 = 0x45;
pub const UDP: u8 = 17;
pub const ECHO_REQUEST: [u8; 2] = [8, 0];

/// `place` as a constant of `width` bits.
pub fn at(place: Place, width: u32) -> Sig {
    wrapped(place as u64, width)
}

/// Whether the counter `value` is at `place`, which has this name in the Verilog.
pub fn is_at(value: Sig, place: Place, name: &str) -> Sig {
    value.equals(at(place, value.width()).named(name))
}
