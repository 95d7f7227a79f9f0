//! Writes a trace like a tracefab core's for `bench/decode`: random bit-packed events in 4 KiB packets.
//!
//! Usage: `bit_packed_trace FOLDER EVENTS le|be type1|dense SEED`. The seed also chooses the events' fields.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};

use fastrand::Rng;
use tracefab_bench::Bits;

const PACKET_BITS: usize = 4096 * 8;
const HEADER_BITS: usize = 38 * 8;
const CLASSES: u64 = 8;
const LAYOUT: u64 = 0x1234_5678;
const LONGEST_EVENT_BITS: usize = 512;

fn integer(size: usize, more: &str) -> String {
    format!("integer {{ size = {size}; align = 1; {more} }}")
}

/// The size and the type of a field.
fn field(random: &mut Rng) -> (usize, String) {
    let size = random.usize(1..=32);
    match random.u64(..20) {
        0..=6 => (size, integer(size, "")),
        7..=10 => (32, integer(32, "base = 16;")),
        11..=12 => (size, integer(size, "signed = true;")),
        13..=14 => (1, integer(1, "")),
        15..=17 => (2, format!("enum : {} {{ idle, read, write, error }}", integer(2, ""))),
        18 => (64, integer(64, "base = 16;")),
        _ => (size + 32, integer(size + 32, "")),
    }
}

fn metadata(order: &str, dense: bool, events: &str) -> String {
    let time = |size| integer(size, "map = clock.clk.value;");
    let (id, forms, align) = match dense {
        true => (4, format!("compact = 0 ... {}, extended = {CLASSES}", CLASSES - 1), 1),
        false => (5, "compact = 0 ... 30, extended = 31".into(), 8),
    };
    let (short, long_id, long) = if dense { (time(8), 3, time(24)) } else { (time(27), 32, time(64)) };
    let [id, long_id, word, size, count] = [id, long_id, 32, 16, 48].map(|size| integer(size, ""));
    let stamp = time(56);
    format!(
        "/* CTF 1.8 */
trace {{ major = 1; minor = 8; byte_order = {order};
  packet.header := struct {{ {word} magic; {word} stream_instance_id; }} align(8); }};
env {{ tracefab_crc = \"crc32\"; tracefab_layout = {LAYOUT}; }};
clock {{ name = clk; freq = 100000000; }};
stream {{
  packet.context := struct {{ {stamp} timestamp_begin; {stamp} timestamp_end; {size} content_size; {size} packet_size;
    {count} packet_seq_num; {count} events_discarded; }};
  event.header := struct {{ enum : {id} {{ {forms} }} id;
    variant <id> {{ struct {{ {short} timestamp; }} compact;
      struct {{ {long_id} id; {long} timestamp; }} extended; }} v;
  }} align({align});
}};
{events}"
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, events, order, header, seed] = &arguments[..] else {
        return Err("usage: bit_packed_trace FOLDER EVENTS le|be type1|dense SEED".into());
    };
    let (mut left, big, dense) = (events.parse::<u64>()?, order == "be", header == "dense");
    let mut random = Rng::with_seed(seed.parse()?);

    let (mut classes, mut declarations) = (Vec::new(), String::new());
    for id in 0..CLASSES {
        let fields: Vec<_> = (0..random.usize(1..=6)).map(|_| field(&mut random)).collect();
        write!(declarations, "event {{ name = event_{id}; id = {id}; fields := struct {{")?;
        fields.iter().enumerate().try_for_each(|(index, (_, ty))| write!(declarations, " {ty} field_{index};"))?;
        writeln!(declarations, " }}; }};")?;
        classes.push(fields.into_iter().map(|(size, _)| size).collect::<Vec<_>>());
    }
    fs::create_dir_all(folder)?;
    fs::write(format!("{folder}/metadata"), metadata(order, dense, &declarations))?;

    let mut file = BufWriter::new(File::create(format!("{folder}/stream"))?);
    let (mut now, mut sequence) = (0, 0);
    while left > 0 {
        let (begin, mut body) = (now, Bits::new(big));
        while left > 0 && body.position() + 2 * LONGEST_EVENT_BITS < PACKET_BITS {
            let (id, gap) = (random.u64(..CLASSES), random.u64(..264));
            now += gap;
            match (dense, gap) {
                (true, ..256) => [(id, 4), (now, 8)].into_iter().for_each(|(value, size)| body.put(value, size)),
                (true, _) => [(CLASSES, 4), (id, 3), (now, 24)].into_iter().for_each(|(v, size)| body.put(v, size)),
                (false, _) => {
                    body.align(8);
                    [(id, 5), (now, 27)].into_iter().for_each(|(value, size)| body.put(value, size));
                }
            }
            classes[id as usize].iter().for_each(|&size| body.put(random.u64(..), size));
            left -= 1;
        }
        let content = (HEADER_BITS + body.position()) as u64;
        let total = content.next_multiple_of(8) + 32;
        let mut header = Bits::new(big);
        let fields = [0xc1fc_1fc1, LAYOUT, begin, now, content, total, sequence, 0];
        fields.into_iter().zip([32, 32, 56, 56, 16, 16, 48, 48]).for_each(|(value, size)| header.put(value, size));
        let packet = [header.into_bytes(), body.into_bytes()].concat();
        file.write_all(&packet)?;
        file.write_all(&crc32fast::hash(&packet).to_le_bytes())?;
        sequence += 1;
    }
    Ok(file.flush()?)
}
