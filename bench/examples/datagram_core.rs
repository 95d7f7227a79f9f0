//! Stands in for an Ethernet core on loopback: prints its address, and sends a file of link bytes at a steady rate to the
//! first host that asks. `bench/ethernet` runs it. Usage: datagram_core FILE MEGABYTES_PER_SECOND

use std::net::UdpSocket;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use tracefab_schema::control::ethernet::{AnswerKind, FIX_BYTES, LONGEST_BODY_BYTES, REQUEST_BYTES, VERSION};

const TOKEN: [u8; 4] = *b"core";

fn main() -> io::Result<()> {
    let [_, file, rate] = &env::args().collect::<Vec<_>>()[..] else { panic!("usage: datagram_core FILE MB/S") };
    let (bytes, rate) = (fs::read(file)?, 1e6 * rate.parse::<f64>().expect("a rate in MB/s"));
    let (socket, mut request) = (UdpSocket::bind("127.0.0.1:0")?, [0; REQUEST_BYTES]);
    println!("{}", socket.local_addr()?);
    socket.connect(socket.recv_from(&mut request)?.1)?;
    let send = |kind: AnswerKind, sequence: usize, body: &[u8]| {
        socket.send(&[&[VERSION, kind as u8][..], &(sequence as u16).to_be_bytes(), body, &[0; FIX_BYTES]].concat())
    };
    while !request.windows(TOKEN.len()).any(|bytes| bytes == TOKEN) {
        send(AnswerKind::Offer, 0, &TOKEN)?;
        socket.recv(&mut request)?;
    }
    let started = Instant::now();
    for (sequence, body) in bytes.chunks(LONGEST_BODY_BYTES).enumerate() {
        let due = Duration::from_secs_f64((sequence * LONGEST_BODY_BYTES) as f64 / rate);
        thread::sleep(due.saturating_sub(started.elapsed()));
        send(AnswerKind::Trace, sequence, body)?;
    }
    println!("{:.0}", bytes.len() as f64 / 1e6 / started.elapsed().as_secs_f64());
    Ok(())
}
