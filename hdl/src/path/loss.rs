//! How a loss passes between admission, which counts it, and the packer, which reports it.
//!
//! Tracing resumes once the queue has drained and the loss has a packet of its own. Reset forgets a loss.

use super::closer::Closer;
use super::lane::Lane;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, high, low, ports};

const ABOUT: &str = "Lets admission resume once the packer is ready to report the loss.";
/// Stages after its synchroniser that keep the news of a loss behind the rows that were pushed before it.
const BEHIND_ROWS: u32 = 2;

ports! {
    pub struct Inputs {
        /// The clock of the domain's admission.
        pub front: Clock,
        /// Low until that domain has been reset.
        pub front_ready: Sig,
        pub front_dropping: Sig,
        /// Admission has put its count aside.
        pub has_count: Sig,
        pub packet: Closer,
    }

    pub struct Loss {
        /// For the packer's side.
        pub dropping: Sig,
        /// Low while the loss cannot be reported yet.
        pub count_is_steady: Sig,
        /// For admission's side.
        pub resume: Sig,
    }
}

pub fn build(lane: &Lane, clock: Clock, inputs: Inputs) -> Loss {
    lane.module("loss", clock, ABOUT, inputs, |b, inputs| {
        if lane.sets_count_aside() {
            return handshake(lane, b, inputs);
        }
        let resume = b.flag("resume", inputs.packet.in_loss & inputs.packet.can_close);
        Loss { dropping: inputs.front_dropping, count_is_steady: high(), resume }
    })
}

/// In four phases: the packer's side asks admission to resume, which answers once it has put its count aside.
fn handshake(lane: &Lane, b: Block, Inputs { front, front_ready, front_dropping, has_count, packet }: Inputs) -> Loss {
    let front = b.clocked(front);
    let seen = |by: Block, name: &str, value| if lane.is_main() { value } else { by.synchronize(name, value) };
    let request = b.state("request", 1, 0).note("Admission may resume");
    let answer = front.state("answer", 1, 0).note("It has, and its count is steady");
    let (requested, answered) = (seen(front, "request_seen", request), seen(b, "answer_seen", answer));
    request.when(!packet.in_loss, low()).when(!packet.closing & !answered, high());
    answer.when(has_count, high()).when(!requested, low());
    let dropping = seen(b, "dropping_seen", front_dropping) & front_ready;
    Loss {
        dropping: Stages::flowing(b).delay_flag(
            "dropping_seen",
            dropping,
            if lane.is_main() { 0 } else { BEHIND_ROWS },
        ),
        count_is_steady: !packet.in_loss | (request & answered),
        resume: requested & !answer,
    }
}
