//! The packer for `compress`: an event in each cycle becomes a token, or adds to a run. `docs/compression.md` has the
//! format, and the words for its parts.
//!
//! ```text
//! picker -> pacer -> rows -> steps -> guesses -> runs -> tokens -> gearbox -> fields
//! ```
//!
//! The two ends are the wide packer's. Everything that is looked up is addressed by real values, never by a guess, so
//! nothing feeds back and the pipeline can be as deep as the clock needs.

mod guesses;
mod pacer;
mod recall;
mod rows;
mod runs;
mod slot;
mod steps;
mod tokens;

use tracefab_schema::layout::compression::TOKENS_IN_FLIGHT;

use super::packer::{Inputs, Packer};
use super::wide::{fields, gearbox, picker};
use crate::rtl::low;

pub fn build(inputs: &Inputs) -> Packer {
    let Inputs { lane, clock, queue, closer, .. } = *inputs;
    let design = lane.design;
    let [advance, is_at_limit, sealed, time_is_sent] =
        ["advance", "is_at_limit", "sealed", "time_is_sent"].map(|name| design.forward(&lane.name(name), 1));

    let (next, picker_holds_rows) = picker::build(inputs, advance);
    let (can_close, due) = (closer.can_close, closer.due);
    let paced = pacer::Inputs { next, can_close, due, is_at_limit, sealed, time_is_sent };
    let paced = design.module(&lane.name("pacer"), clock, pacer::ABOUT, paced, pacer::build);
    advance.drive(paced.advance);
    queue.next_row.drive(paced.next_row);

    let slots = rows::Inputs { slot: paced.slot, pieces: paced.pieces, job_time: paced.time, word: queue.data };
    let rows =
        design.module(&lane.name("rows"), clock, rows::ABOUT, slots, |b, it| rows::build(lane, inputs.row, b, it));
    let is_end_time = rows.events.slot.close;
    let steps = design.module(&lane.name("steps"), clock, steps::ABOUT, rows.events, |b, it| steps::build(lane, b, it));
    let verdict = design
        .module(&lane.name("guesses"), clock, guesses::ABOUT, ("in", steps), |b, it| guesses::build(lane, b, it.1));
    let content =
        design.module(&lane.name("runs"), clock, runs::ABOUT, ("in", verdict), |b, it| runs::build(lane, b, it.1));
    let content = tokens::Inputs { content, time: rows.time_to_send };
    let tokens = design.module(&lane.name("tokens"), clock, tokens::ABOUT, content, |b, it| tokens::build(lane, b, it));
    assert!(
        pacer::LATENCY + rows::LATENCY + tokens.latency + pacer::REACTION <= TOKENS_IN_FLIGHT,
        "a packet keeps too little room"
    );
    time_is_sent.drive(tokens.time_is_sent);

    let words = gearbox::build(inputs, &tokens.chunk, low(), tokens.bits, tokens.bit_stages);
    is_at_limit.drive(words.full);
    sealed.drive(words.sealed);
    let port = fields::build(inputs, &words, rows.time, is_end_time);
    Packer {
        close: paced.close,
        takes_event: paced.takes_event,
        tick: paced.tick,
        holds_rows: picker_holds_rows | paced.holds_job,
        port,
        last_word: Some(words.last_word),
    }
}
