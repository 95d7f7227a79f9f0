//! Measures strings and dynamic arrays, and clears what lies past their ends.

use super::lane::Lane;
use super::pieces::Count;
use super::probes::Probes;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, concat, constant, high, low, one_hot_mux, ports};
use tracefab_schema::layout::Probe;

ports! {
    /// One entry for each piece; constants where the piece does not vary.
    pub struct Tails {
        /// Whether the piece exists.
        pub present: Vec<Sig>,
        /// The frame position of the piece's last unit.
        pub stops: Vec<Sig>,
    }
}

impl Tails {
    pub fn delayed(&self, flow: Stages, stages: u32) -> Self {
        let each = |name: &str, values: &[Sig]| {
            values.iter().enumerate().map(|(at, value)| flow.delay(&format!("{name}_{at}"), *value, stages)).collect()
        };
        Self { present: each("present", &self.present), stops: each("stop", &self.stops) }
    }
}

/// Returns the tails, the probes as they go on the wire, and the stages that both took. Only the main domain
/// takes any: in a further one, each stage would keep an event back when the clock stops.
pub fn measure(lane: &Lane, b: Block, sampled: &Probes) -> (Tails, Probes, u32) {
    let mut tails = Tails {
        present: vec![high(); lane.pieces.len()],
        stops: lane.pieces.iter().map(|piece| lane.stop(piece, 0)).collect(),
    };
    if lane.pieces.iter().all(|piece| piece.tail.is_none()) {
        return (tails, sampled.clone(), 0);
    }
    let stage = |name: &str, value| if lane.is_main() { b.flop(name, value) } else { b.wire(name, value) };
    let held = sampled.map("_s2", stage);
    let mut cleared = held.clone();
    let hold_length = |length: &Probe, most: u32, cleared: &mut Probes| {
        let given = held.get(length);
        cleared.set(length, given.at_least(u64::from(most) + 1).mux(constant(u64::from(most), length.bits), given));
    };

    for (index, piece) in lane.pieces.iter().enumerate() {
        let name = |what: &str| format!("piece_{index}_{what}");
        if let Some((length, element)) = &piece.guard {
            let present = stage(&name("wanted"), sampled.get(length).at_least(u64::from(*element) + 1));
            tails.present[index] = stage(&name("present"), present);
            // The last element's piece comes last, and knows the array's size.
            hold_length(length, element + 1, &mut cleared);
        }
        let Some(tail) = &piece.tail else { continue };
        let (in_use, source) = match &tail.count {
            Count::Text(text) => {
                let nonzero = stage(&name("nonzero"), concat(sampled.get(text).chunks(8).into_iter().map(Sig::any)));
                (b.wire(&name("in_use"), concat((1..=tail.most).map(|n| nonzero.bits(0..n).all()))), text.clone())
            }
            Count::Elements { length, port, stride } => {
                hold_length(length, tail.most, &mut cleared);
                let in_use = concat((1..=tail.most).map(|count| sampled.get(length).at_least(u64::from(count))));
                let bits = stride * tail.most;
                (stage(&name("in_use"), in_use), Probe { port: port.clone(), port_bits: bits, lsb: 0, bits })
            }
        };
        let units = held.get(&source).chunks(source.bits / tail.most);
        cleared.set(&source, concat(units.into_iter().zip(in_use.each_bit()).map(|(unit, used)| unit.masked(used))));
        let ends_after = concat([high(), in_use]) & !concat([in_use, low()]);
        let ends_after = stage(&name("ends_after"), ends_after).note("One bit for each possible length");
        let stops = ends_after.each_bit().zip((0..).map(|units| lane.stop(piece, units)));
        tails.stops[index] = b.wire(&name("stop"), one_hot_mux(lane.position_bits(), stops));
    }
    (tails, cleared.map("_s3", stage), if lane.is_main() { 2 } else { 0 })
}
