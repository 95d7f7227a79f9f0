//! What the flight recorder does to one domain's rows and packets.
//!
//! While the recorder waits, the row queue is a *ring* that evicts its oldest rows. The packer is held meanwhile, and
//! the window is the ring. With history in packets, the packer runs on and the buffer overwrites its oldest packets too.
//! Whenever rows are evicted unread the history is *cut*: the packets so far are dropped, and [`opener`] begins the next
//! at the oldest row left.

pub mod further;
pub mod main;
pub mod opener;
pub mod retention;

use tracefab_schema::control::AFTER_BITS;

use crate::rtl::{Block, Sig, concat, zeros};

/// The share `after` of `2^bits` units.
fn share(after: Sig, bits: u32) -> Sig {
    concat([zeros(bits), after]).above(AFTER_BITS)
}

/// High once there have been `count` steps since `runs` rose, and the same a cycle early.
fn has_counted(b: Block, name: &str, runs: Sig, count: Sig, step: Sig) -> (Sig, Sig) {
    let left = b.reg(&format!("{name}_left"), count.width()).note("Still to come after the trigger");
    // Adding `runs` to every bit subtracts one, and lets the adder share an iCE40's cells with the multiplexer.
    left.when(!runs | step, runs.mux(left + runs.repeat(left.width()), count));
    let is_spent = b.reg(&format!("{name}_spent"), 1).note("None is left");
    let will_be_spent =
        b.wire(&format!("{name}_will_be_spent"), runs.mux(is_spent | (step & left.is(1)), !count.any()));
    (is_spent.otherwise(will_be_spent), will_be_spent)
}
