//! The design's own UART, which a core with `console` carries beside the trace.

use std::sync::mpsc::{Receiver, Sender};
use std::thread;

use tracefab_schema::control::console;

use super::reader::Order;
use super::serial::time_of;

/// Typing goes out in pieces that take about this long, so that commands never wait behind much of it.
const PIECES_IN_A_SECOND: u32 = 100;

/// The capture's two ends of a terminal.
#[derive(Debug)]
pub struct Console {
    /// Gets what the design sends.
    pub output: Sender<Vec<u8>>,
    /// What the design is to receive.
    pub input: Receiver<Vec<u8>>,
}

/// Starts a thread that passes `input` on as fast as the design can take it, until either side ends.
pub(super) fn type_into(link: Sender<Order>, input: Receiver<Vec<u8>>, baud: u32, console_baud: u32) {
    let piece_bytes = (console_baud.min(baud / 10) / 10).div_ceil(PIECES_IN_A_SECOND).max(1) as usize;
    thread::spawn(move || {
        for typed in input {
            for piece in typed.chunks(piece_bytes) {
                let frames: Vec<_> = piece.iter().flat_map(|byte| console::frame(*byte, baud, console_baud)).collect();
                let time = time_of(frames.len(), baud);
                if link.send(Order::Typed(frames)).is_err() {
                    return;
                }
                thread::sleep(time);
            }
        }
    });
}
