//! ARP, ping, and the frames that must get no answer.

use std::net::Ipv4Addr;

use tracefab_schema::control::ethernet::{Request, Token};
use tracefab_sim::host::{EthernetPhy, Neighbour};

use crate::PHYS;
use crate::cable::{Cable, arp, ping, request};

#[test]
fn arp_and_pings_of_every_size_are_answered() {
    for phy in PHYS {
        let mut cable = Cable::new(phy);
        let (host, core) = (cable.host, cable.host.core);
        let [answer] = &cable.ask(&arp(host))[..] else { panic!("{phy}: no single answer to ARP") };
        let header = [&host.mac[..], &core.mac, &[8, 6, 0, 1, 8, 0, 6, 4, 0, 2]].concat();
        let addresses = [&core.mac[..], &core.ip.octets(), &host.mac, &host.ip.octets()].concat();
        assert_eq!(*answer, EthernetPhy::sealed(&[header, addresses].concat()));

        let mut rng = fastrand::Rng::with_seed(1);
        // These identifiers take the checksum through each of its carries, and zero through its two forms.
        let corners = [0, 0x00FF, 0xF700, 0xF7FF, 0xF800, 0xFF00, 0xFFFF].map(|id| (id, 0));
        for (id, length) in (1..24).chain([56, 1471, 1472]).map(|length| (length as u16, length)).chain(corners) {
            let data: Vec<u8> = (0..length).map(|_| rng.u8(..)).collect();
            let asked = ping(host, id, &data);
            let [answer] = &cable.ask(&asked)[..] else { panic!("{phy}: no single answer to {length} bytes") };
            assert_eq!(answer[..12], [host.mac, core.mac].concat());
            assert_eq!(answer[26..36], [&core.ip.octets()[..], &host.ip.octets(), &[0, 0]].concat());
            assert_eq!(answer[38..asked.len()], asked[38..]);
        }
        cable.assert_valid();
    }
}

#[test]
fn a_frame_with_any_wrong_bit_is_ignored() {
    let mut cable = Cable::new("rmii");
    let host = cable.host;
    let hello = request(host, Request::Listen(&[]), Token::default());
    // No check covers the sender's Ethernet addresses but for the group bit, nor the one that ARP asks for.
    let free =
        |kind, at, bit| (6..12).contains(&at) && (at, bit) != (6, 0) || kind == 0 && matches!(at, 22..28 | 32..38);
    for (kind, good) in [arp(host), ping(host, 1, b"abc"), hello].into_iter().enumerate() {
        for (at, bit) in (0..good.len().min(56)).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
            let mut frame = good.clone();
            frame[at] ^= 1 << bit;
            assert!(free(kind, at, bit) || cable.ask(&frame).is_empty(), "frame {kind}, byte {at}, bit {bit}");
        }
        let sealed = EthernetPhy::sealed(&good);
        let mut wrong_fcs = sealed.clone();
        wrong_fcs[61] ^= 1;
        let cut = [&good[..good.len() - 5], &crc32fast::hash(&good[..good.len() - 5]).to_le_bytes()].concat();
        for (frame, error_at) in [(&wrong_fcs, None), (&cut, None), (&sealed, Some(30))] {
            cable.phy.send(frame, error_at);
            assert!(cable.listen(800).is_empty(), "frame {kind}");
        }
        assert_eq!(cable.ask(&good).len(), 1, "frame {kind}");
    }
}

#[test]
fn well_formed_frames_that_are_not_for_it_are_ignored() {
    for (phy, stranger, friend) in
        [("mii", [10, 9, 16, 1], [10, 9, 15, 254]), ("rmii", [192, 168, 1, 8], [192, 168, 1, 9])]
    {
        let mut cable = Cable::new(phy);
        let host = cable.host;
        let all = |from| [arp(from), ping(from, 1, &[]), request(from, Request::Listen(&[]), Token::default())];
        let (mut other_ip, mut other_port, mut everyone) = (host, host, host);
        other_ip.core.ip = Ipv4Addr::from_bits(host.core.ip.to_bits() + 1);
        other_port.core.port += 1;
        everyone.core.mac = [0xFF; 6];
        let mut other_version = Request::Listen(&[]).bytes(Token::default());
        other_version[0] += 1;
        let ignored = [
            &all(Neighbour { ip: stranger.into(), ..host })[..],
            &all(other_ip),
            &all(other_port)[2..],
            &all(everyone)[1..],
            &[host.frame(1, &other_version), host.frame(1, &[]), ping(host, 1, &[0; 1473]), ping(host, 1, &[0; 4000])],
            &[request(host, Request::Leave, Token::default())],
        ];
        for (index, frame) in ignored.concat().iter().enumerate() {
            assert!(cable.ask(frame).is_empty(), "{phy}: frame {index}");
        }
        for frame in all(Neighbour { ip: friend.into(), ..host }) {
            assert_eq!(cable.ask(&frame).len(), 1, "{phy}");
        }
    }
}
