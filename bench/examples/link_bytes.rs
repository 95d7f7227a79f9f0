//! Writes a long link to standard output for `bench/capture`: one run's packets, numbered on and on.
//!
//! Usage: `link_bytes SCHEMA MEGABYTES`

use std::error::Error;
use std::io::{self, BufWriter, Write};

use tracefab_schema::layout::PacketRole;
use tracefab_tests::packets::run_of;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, schema, megabytes] = &std::env::args().collect::<Vec<_>>()[..] else { Err("usage: SCHEMA MEGABYTES")? };
    let layout = tracefab_schema::load(schema)?;
    let mut run = run_of(&layout, 1, 5000, 40);
    run.iter_mut().for_each(|packet| packet.events.clear());
    let (mut left, mut out) = (megabytes.parse::<usize>()? * 1_000_000, BufWriter::new(io::stdout().lock()));
    let mut streams = vec![(0, 0); layout.streams.len()];
    for mut packet in run.iter().cycle().cloned() {
        let Some(rest) = left.checked_sub(packet.bytes.len()) else { break };
        let (sequence, begin) = streams[packet.info.stream];
        let end = begin + packet.info.end - packet.info.begin;
        for (role, value) in [(PacketRole::Sequence, sequence), (PacketRole::Begin, begin), (PacketRole::End, end)] {
            packet.set(&layout, role, value);
        }
        out.write_all(&packet.bytes)?;
        (left, streams[packet.info.stream]) = (rest, (sequence + 1, end));
    }
    Ok(out.flush()?)
}
