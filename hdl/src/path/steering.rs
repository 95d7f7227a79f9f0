//! Wires the recorder's blocks behind the queue, the opener and retention, into a path.

use super::buffer::{Buffer, Port};
use super::closer::Closer;
use super::intake::{Intake, RingState};
use super::lane::Lane;
use super::loss::Loss;
use super::packer::Packer;
use super::shared::Shared;
use super::window::{opener, retention};
use crate::recorder::Progress;
use crate::rtl::{Sig, high, low};

/// The recorder's wires to the blocks that every path has; constants without one.
#[derive(Clone, Copy)]
pub struct Steering {
    pub hold: Sig,
    pub has_packets: Sig,
    pub opens: Sig,
    pub closes: Sig,
    pub is_quiet: Sig,
    pub withholds: Sig,
    pub discards: Sig,
}

/// What the recorder's blocks watch of a path.
pub struct Blocks<'a> {
    pub intake: &'a Intake,
    /// A row that begins a packet has just reached the packer.
    pub boundary: Sig,
    pub packer: &'a Packer,
    pub packet: Closer,
    pub loss: &'a Loss,
    pub buffer: Buffer,
}

impl Steering {
    pub fn forward(lane: &Lane) -> Self {
        let wire =
            |name| if lane.stream.history.is_some() { lane.forward(&format!("window_{name}"), 1) } else { low() };
        let [hold, opens, closes, is_quiet, discards] = ["holds", "opens", "closes", "is_quiet", "discards"].map(wire);
        let in_packets = lane.stream.history.is_some_and(|history| history.in_packets);
        let (has_packets, withholds) =
            if in_packets { (wire("has_packets"), wire("withholds")) } else { (high(), low()) };
        Self { hold, has_packets, opens, closes, is_quiet, withholds, discards }
    }

    /// Builds the blocks that drive the wires, if there is a recorder.
    pub fn connect(self, lane: &Lane, shared: &Shared, blocks: &Blocks) -> Option<Progress> {
        let Blocks { intake, boundary, packer, packet, loss, buffer } = *blocks;
        let (phase, history, ring) = (shared.phase?, lane.stream.history?, intake.ring?);
        let (fetched, Buffer { stored, has_free_slot, released, .. }) = (intake.status.fetched, buffer);
        let (mut is_surplus, mut renews) = (low(), low());
        if history.in_packets {
            let Packer { port: Port { write, address, commit, .. }, close, .. } = *packer;
            let word = address.bits(0..address.width() - buffer.open_slot.width());
            let inputs = retention::Inputs {
                phase,
                write,
                word,
                close,
                commit,
                fetched,
                boundary,
                stored,
                has_free_slot,
                released,
            };
            let retained = retention::build(lane, shared.clock, inputs);
            (is_surplus, renews) = (retained.is_surplus, retained.renews);
            self.has_packets.drive(retained.has_packets);
            self.withholds.drive(ring.is_circling);
        }

        let is_empty = !packet.closing & !stored.any();
        let inputs = opener::Inputs {
            phase,
            is_circling: ring.is_circling,
            is_ready: if lane.is_main() { ring.is_ready } else { !loss.dropping & !packet.in_loss },
            evicts: ring.evicts,
            may_evict_next: ring.may_evict_next,
            renews,
            defers: intake.is_time,
            fetched,
            holds_rows: packer.holds_rows,
            is_closed: packer.close | packet.in_loss,
            is_empty,
            released,
        };
        let opener = opener::build(lane, shared.clock, history, inputs);
        self.hold.drive(opener.hold);
        self.opens.drive(opener.opens);
        self.closes.drive(opener.closes);
        self.is_quiet.drive(opener.is_quiet);
        self.discards.drive(opener.discards | is_surplus);

        let holds_rows = intake.is_pending | intake.status.has_rows | packer.holds_rows | packer.tick;
        let is_busy = holds_rows | packet.holds_events | packet.due | !is_empty;
        let RingState { is_ready, ends, is_complete, has_row, .. } = ring;
        Some(Progress { is_ready, ends, is_complete, has_row, is_busy })
    }
}
