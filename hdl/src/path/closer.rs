//! When a packet may close, and when one should although it is not full.
//!
//! Every output is a register, a cycle behind its causes. Reset starts an empty packet.

use super::lane::Lane;
use crate::rtl::{Clock, Sig, low, ports};

const ABOUT: &str = "Tells the packer when the open packet can close, and when it has waited long enough. A loss gets an \
                     empty packet of its own, from the last row before it to the row with which tracing resumes.";

ports! {
    #[derive(Copy)]
    pub struct Closer {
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
        /// The open packet is not empty.
        pub holds_events: Sig,
    }

    #[derive(Copy)]
    pub struct Inputs {
        /// The open packet closes.
        pub close: Sig,
        /// The closed packet is complete.
        pub commit: Sig,
        /// An event goes into the packet that is open after this cycle.
        pub takes_event: Sig,
        /// A row has asked for a close, even of an empty packet.
        pub tick: Sig,
        /// The flush period is over.
        pub timer: Sig,
        /// Close now if there are events, and again once the rows that are waiting have been packed.
        pub flush: Sig,
        /// Close once no row is waiting.
        pub finish: Sig,
        /// The recorder wants none of these closes.
        pub is_quiet: Sig,
        /// It wants a close all the same.
        pub insists: Sig,
        /// A row is in the queue or the packer.
        pub has_rows: Sig,
        pub dropping: Sig,
        pub has_free_slot: Sig,
        /// Low while a loss cannot be reported yet.
        pub count_is_steady: Sig,
    }
}

impl Closer {
    /// Wires for [`Closer::drive`], since the closer is built after the packer that follows it.
    pub fn forward(lane: &Lane) -> Self {
        let names = ["can_close", "is_due", "in_loss", "closed_loss", "is_closing", "holds_events"];
        let [can_close, due, in_loss, closed_loss, closing, holds_events] =
            names.map(|name| lane.forward(&format!("packet_{name}"), 1));
        Self { can_close, due, in_loss, closed_loss, closing, holds_events }
    }

    pub fn drive(self, from: Self) {
        let wires = |it: Self| [it.can_close, it.due, it.in_loss, it.closed_loss, it.closing, it.holds_events];
        wires(self).into_iter().zip(wires(from)).for_each(|(wire, value)| wire.drive(value));
    }
}

pub fn build(lane: &Lane, clock: Clock, inputs: Inputs) -> Closer {
    lane.module("closer", clock, ABOUT, inputs, |b, inputs| {
        let Inputs { close, flush, .. } = inputs;
        let [due, in_loss, closing, holds_events] =
            ["due", "in_loss", "closing", "holds_events"].map(|name| b.state(name, 1, 0));
        closing.otherwise(close | (closing & !inputs.commit));
        let can_close = b.flag("can_close", !close & !closing & inputs.has_free_slot & inputs.count_is_steady);
        holds_events.otherwise(inputs.takes_event | (holds_events & !close));
        let rows_waiting = b.flag("rows_waiting", inputs.has_rows);
        let loss_begins = b.flag("loss_begins", inputs.dropping & !rows_waiting & !in_loss);
        in_loss.otherwise((close & loss_begins) | (in_loss & !close));

        let flushing = if flush.is_constant() {
            low()
        } else {
            let flushing = b.state("flushing", 1, 0).note("The host asked for what was queued then");
            flushing.otherwise(flush | (flushing & (rows_waiting | holds_events)))
        };
        let drained = (flushing | inputs.finish) & !rows_waiting;
        let wanted = inputs.tick | (holds_events & (inputs.timer | flush | drained));
        due.otherwise(!close & !in_loss & (loss_begins | inputs.insists | (!inputs.is_quiet & (due | wanted))));
        Closer { can_close, due, in_loss, closed_loss: b.hold("closed_loss", close, in_loss), closing, holds_events }
    })
}
