//! Who gets the trace, and for how long.

use std::net::Ipv4Addr;

use tracefab_schema::control::ethernet::{Answer, Request, Token};
use tracefab_schema::control::{Command, RegisterMap, Reply, describe_frames};
use tracefab_sim::host::{EthernetPhy, Neighbour};

use crate::PHYS;
use crate::cable::{Cable, Frame, PORT, answers, ping, request};

const LISTEN: Request = Request::Listen(&[]);
/// In the time of this many bytes, a core plays a request's commands and sends its metadata.
const LONG: u64 = 40_000;

fn replies(frames: &[Frame]) -> Vec<Reply> {
    let body = |(_, answer)| if let Answer::Trace { body, .. } = answer { body } else { &[][..] };
    let bytes: Vec<u8> = answers(frames).into_iter().flat_map(body).copied().collect();
    (0..bytes.len()).filter_map(|at| Some(Reply::parse(&bytes[at..]).ok()?.0)).collect()
}

#[test]
fn the_trace_flows_only_once_the_host_has_repeated_its_token() {
    for phy in PHYS {
        let mut cable = Cable::new(phy);
        let host = cable.host;
        cable.keep_busy(100);
        assert!(cable.listen(LONG).is_empty());
        let token = cable.offer();
        assert!(cable.listen(LONG).is_empty());
        assert_eq!(cable.offer(), token, "a wrong token is only told the right one");

        let mut frames = cable.ask(&request(host, Request::Listen(&describe_frames()), token));
        frames.extend(cable.listen(LONG));
        assert_eq!(replies(&frames)[0].metadata, Some(tracefab_metadata_gen::tsdl(&cable.layout)), "{phy}");
        for (index, (port, answer)) in answers(&frames).into_iter().enumerate() {
            assert!(port == PORT && matches!(answer, Answer::Trace { sequence, .. } if usize::from(sequence) == index));
        }
        // A ping passes the trace, and does not change where that goes.
        let mut frames = cable.ask(&ping(Neighbour { mac: [2; 6], ..host }, 1, &[7; 1400]));
        frames.extend(cable.listen(LONG));
        assert_eq!(frames.iter().filter(|frame| frame[..6] != host.mac).count(), 1);

        cable.ask(&request(host, Request::Leave, token));
        cable.listen(1100);
        assert!(cable.listen(LONG).is_empty());
        assert_ne!(cable.offer(), token);
        cable.assert_valid();
    }
}

#[test]
fn others_neither_hear_nor_command_a_core_in_session() {
    let mut cable = Cable::new("mii");
    let (host, map) = (cable.host, RegisterMap::new(&cable.layout));
    let token = cable.offer();
    let write = map.frame(Command { address: Command::PULSE_ADDRESS, data: 0 });
    let others = [Neighbour { ip: Ipv4Addr::new(10, 9, 8, 1), ..host }, Neighbour { mac: [2; 6], ..host }];
    // Before the session is open, and after.
    for count in [1, 2] {
        for (other, asks) in
            others.into_iter().flat_map(|other| [(other, Request::Listen(&write)), (other, Request::Leave)])
        {
            assert!(cable.ask(&request(other, asks, token)).is_empty());
            assert!(cable.ask(&request(other, asks, Token::default())).is_empty());
        }
        let second = cable.ask(&host.frame(PORT + 1, &Request::Listen(&write).bytes(token)));
        assert_eq!(answers(&second), [(PORT + 1, Answer::Busy)]);
        cable.ask(&request(host, Request::Listen(&write), token.map(|byte| byte ^ 1)));
        let mut damaged = EthernetPhy::sealed(&request(host, Request::Listen(&write), token));
        *damaged.last_mut().unwrap() ^= 1;
        cable.phy.send(&damaged, None);
        cable.listen(LONG);

        cable.ask(&request(host, Request::Listen(&[write.clone(), map.frame(Command::STATUS)].concat()), token));
        let counts: Vec<_> = replies(&cable.log.split_off(0).into_iter().chain(cable.listen(LONG)).collect::<Vec<_>>());
        assert_eq!(counts.last().unwrap().status.count, count);
    }
}

#[test]
fn a_quiet_host_or_a_reset_ends_the_session() {
    let mut cable = Cable::new("mii");
    let host = cable.host;
    cable.keep_busy(20_000);
    let token = cable.offer();
    cable.ask(&request(host, LISTEN, token));
    let timeout_bytes = host.core.timeout_cycles() / 2;
    cable.listen(timeout_bytes / 8);
    cable.ask(&request(host, LISTEN, token));
    cable.listen(timeout_bytes - LONG);
    assert!(!cable.listen(LONG).is_empty());
    assert!(cable.listen(LONG).is_empty());

    let token = cable.offer();
    cable.ask(&request(host, LISTEN, token));
    assert!(!cable.listen(LONG).is_empty());
    cable.bench.reset(&mut cable.phy);
    cable.keep_busy(100);
    assert!(cable.listen(LONG).is_empty());
    let frames = cable.ask(&request(host, LISTEN, token));
    assert!(matches!(answers(&frames)[..], [(_, Answer::Offer { sequence: 0, .. })]));
}
