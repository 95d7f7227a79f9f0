//! `capture --ethernet`: against `sim --serve` on loopback, and with the Linux kernel as the core's peer.

use std::net::{SocketAddr, UdpSocket};
use std::thread;

use tracefab_schema::control::ethernet::Answer;

use crate::assert_says;
use crate::cores::{SCHEMA, Served, rows};

pub const ETHERNET: &str = "link = { kind = 'ethernet', phy = 'mii', ip = '192.0.2.50' }";

fn served() -> Served {
    Served::new(&format!("{ETHERNET}{SCHEMA}"), 400)
}

#[test]
fn a_capture_equals_the_stimulus_and_a_second_is_refused() {
    let mut served = served();
    let source = format!("capture --ethernet {}", served.address);
    let mut capture = served.desk.tracefab(&format!("{source} -o run"));
    served.play(&mut capture, "Attached");
    let second = served.desk.tracefab(&format!("{source} -o second --only irq"));
    assert_says(&second.ends_with(1), &["another capture is reading this core"]);
    served.sim.wait_for("stimulus ended");
    capture.interrupt().ends_with(0);
    served.assert_whole(&served.desk.read());
    served.sim.ends_with(0);
}

/// Passes datagrams between one host and `core`. Of the core's long ones, it drops the fifth, repeats the second, and
/// lets the ninth overtake the eighth.
fn unreliable_network(core: SocketAddr) -> SocketAddr {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    thread::spawn(move || {
        let (mut buffer, mut host, mut count, mut held) = ([0; 1500], address, 0, None);
        while let Ok((length, from)) = socket.recv_from(&mut buffer) {
            let datagram = buffer[..length].to_vec();
            host = if from == core { host } else { from };
            let is_packet = |body: &[u8]| body.starts_with(&[0xC1, 0x1F, 0xFC, 0xC1]) && body.len() > 60;
            let counts =
                from == core && matches!(Answer::parse(&datagram), Some(Answer::Trace { body, .. }) if is_packet(body));
            count += usize::from(counts);
            let sent = match count {
                2 if counts => vec![datagram.clone(), datagram],
                5 if counts => vec![],
                8 if counts => held.replace(datagram).into_iter().collect(),
                _ => [datagram].into_iter().chain(held.take_if(|_| from == core)).collect(),
            };
            sent.iter().for_each(|datagram| drop(socket.send_to(datagram, if from == core { host } else { core })));
        }
    });
    address
}

#[test]
fn a_lost_datagram_is_a_counted_loss() {
    let mut served = served();
    let network = unreliable_network(served.address.parse().unwrap());
    let mut capture = served.desk.tracefab(&format!("capture --ethernet {network} -o run"));
    served.play(&mut capture, "Attached");
    served.sim.wait_for("stimulus ended");
    assert_says(&capture.interrupt().ends_with(3), &["never came", "missing from the sequence"]);
    let mut rows = rows(&served.desk.read());
    // The state is reported again after the loss.
    [&mut rows, &mut served.stimulus].into_iter().for_each(|rows| rows.retain(|row| !row.1.starts_with("fsm")));
    let mut fired = served.stimulus.iter();
    assert!(rows.iter().all(|row| fired.any(|fired| fired == row)));
    assert!((1..60).contains(&(served.stimulus.len() - rows.len())), "{} events", rows.len());
    served.desk.tracefab("check run").ends_with(3);
}

#[test]
fn only_the_address_of_one_core_is_taken() {
    let (desk, _) = crate::Desk::with_run(0);
    assert_says(&desk.capture("--ethernet 127.0.0.1:port").ends_with(2), &["not a UDP port"]);
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let capture = desk.capture(&format!("--ethernet {} --duration 1s", silent.local_addr().unwrap()));
    assert_says(&capture.ends_with(1), &["no bytes arrived", "ping 127.0.0.1"]);
}
