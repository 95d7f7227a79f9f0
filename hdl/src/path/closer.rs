//! When a packet may close, and when one should although it is not full.

use super::lane::Lane;
use super::packer::Packer;
use crate::rtl::{Block, Clock, Sig, low};

pub struct Closer {
    b: Block,
    /// The previous packet is complete, and a slot is free for the next.
    pub can_close: Sig,
    /// The open packet should close when it can.
    pub due: Sig,
    /// The open packet spans a loss, and stays empty.
    pub in_loss: Sig,
    /// The last close ended a loss, so its packet carries a new discard count.
    pub closed_loss: Sig,
    /// A closed packet's fields are still being written.
    pub closing: Sig,
    pub holds_events: Sig,
}

pub struct Requests {
    /// The flush period is over.
    pub timer: Sig,
    /// Close now if there are events, and again once the rows that are waiting have been packed.
    pub flush: Sig,
    /// Close once no row is waiting.
    pub finish: Sig,
    /// The recorder wants full packets only.
    pub only_full: Sig,
    /// It wants the empty packet closed all the same.
    pub skip: Sig,
    pub rows_waiting: Sig,
    pub dropping: Sig,
    pub has_free_slot: Sig,
    /// Low while a loss cannot be reported yet.
    pub count_is_steady: Sig,
}

impl Closer {
    pub fn new(lane: &Lane, clock: Clock) -> Self {
        let about = "Tells the packer when the open packet can close, and when it has waited long enough. A loss gets an \
                     empty packet of its own, from the last row before it to the row with which tracing resumes.";
        let b = lane.block("closer", clock, about);
        let flag = |name: &str, note: &str| b.state(name, 1, 0).note(note);
        Self {
            b,
            can_close: flag("can_close", "The previous packet is complete and a slot is free"),
            due: flag("due", "The open packet should close"),
            in_loss: flag("in_loss", "The open packet spans a loss"),
            closed_loss: b.reg("closed_loss", 1).note("The last close ended a loss"),
            closing: flag("closing", "A packet's fields are being written"),
            holds_events: flag("holds_events", "The open packet is not empty"),
        }
    }

    pub fn block(&self) -> Block {
        self.b
    }

    pub fn connect(&self, packer: &Packer, requests: &Requests) {
        let Self { b, can_close, due, in_loss, closed_loss, closing, holds_events } = *self;
        closing.otherwise(packer.close | (closing & !packer.commit));
        can_close.otherwise(!packer.close & !closing & requests.has_free_slot & requests.count_is_steady);
        holds_events.otherwise(packer.takes_event | (holds_events & !packer.close));
        let loss_begins = b.flag("loss_begins", requests.dropping & !requests.rows_waiting & !in_loss);
        in_loss.otherwise((packer.close & loss_begins) | (in_loss & !packer.close));
        closed_loss.when(packer.close, in_loss);

        let flushing = if requests.flush.is_constant() {
            low()
        } else {
            let flushing = b.state("flushing", 1, 0).note("The host asked for what was queued then");
            flushing.otherwise(requests.flush | (flushing & (requests.rows_waiting | holds_events)))
        };
        let drained = (flushing | requests.finish) & !requests.rows_waiting;
        let wanted = packer.tick | (holds_events & (requests.timer | requests.flush | drained));
        let is_forced = loss_begins | (requests.skip & !closing);
        due.otherwise(!packer.close & !in_loss & (is_forced | (!requests.only_full & (due | wanted))));
    }
}
