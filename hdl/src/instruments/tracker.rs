//! Pairs answers with requests: each open request has a slot, and an answer goes to the oldest of its key.
//!
//! An answer sees the requests of earlier cycles, and its outputs are for the same cycle. A request that finds no slot
//! is only counted, and so is each one after it until all those are answered; the requests with slots are then the
//! oldest of their keys, so they still pair right. Reset forgets all.

use tracefab_schema::instruments::OPEN_BITS;
use tracefab_schema::layout::bits_for;

use super::open_count::open_count;
use crate::parts::counter::step_up_down;
use crate::rtl::{Block, Sig, concat, constant, high, low, one_hot_mux, ports, zeros};

ports! {
    pub struct Inputs {
        /// A request
        pub begin: Sig,
        pub begin_key: Sig,
        /// The key of the answer on offer
        pub end_key: Sig,
        /// That answer finishes its request
        pub end: Sig,
        /// One bit for each slot: that answer finishes its request if it is the one in this slot
        pub end_of_slot: Sig,
    }

    pub struct Outputs {
        /// The request takes a slot
        pub is_stored: Sig,
        /// Some slot is free
        pub has_room: Sig,
        pub free_slot: Sig,
        /// The same, one bit for each slot
        pub free: Sig,
        /// The answer's request has a slot
        pub is_found: Sig,
        pub found_slot: Sig,
        /// The same, one bit for each slot
        pub found: Sig,
        /// Some open requests have no slot
        pub has_untracked: Sig,
    }
}

/// For answers in any order of keys. Each slot has a comparator for requests and one for answers.
pub fn by_key(b: Block, name: &str, slots: u32, inputs: Inputs) -> Outputs {
    let about =
        "Pairs answers with requests. The open requests of each key form a list, from the oldest to the newest.";
    b.module(name, about, inputs, |b, Inputs { begin, begin_key, end_key, end, end_of_slot }| {
        let is_used = b.state("is_used", slots, 0).note("One bit for each slot");
        let has_older = b.reg("has_older", slots).note("An older request of this slot's key is open");
        let is_newest = b.reg("is_newest", slots).note("No newer request of this slot's key is open");
        let each = |name: &str, width| (0..slots).map(|slot| b.reg(&format!("{name}_{slot}"), width)).collect();
        let (keys, older): (Vec<_>, Vec<_>) = (each("key", begin_key.width()), each("older_slot", slot_bits(slots)));
        let have = |key| concat(keys.iter().map(|own: &Sig| own.equals(key)));

        let found = b.wire("found", is_used & !has_older & have(end_key));
        let found_slot = b.wire("found_slot", number(found));
        let leaving = b.wire("leaving", found & (end.repeat(slots) | end_of_slot));
        let is_leaving = b.wire("is_leaving", leaving.any());
        let newest = b.wire("newest", is_used & is_newest & have(begin_key));
        let newest_slot = b.wire("newest_slot", number(newest));

        let is_found = b.wire("is_found", found.any());
        let (is_stored, has_untracked) = admit(b, begin, is_used.all(), end & !is_found);
        let free = b.wire("free", !is_used & b.wire("is_used_plus_one", is_used.plus(1)));
        let filled = b.wire("filled", free.masked(is_stored));
        is_used.otherwise((is_used & !leaving) | filled);
        is_newest.otherwise(free | (is_newest & !newest.masked(is_stored)));
        let follows_found = b.wire("follows_found", concat(older.iter().map(|slot| slot.equals(found_slot))));
        let stays_behind = has_older & !follows_found.masked(is_leaving);
        has_older.otherwise(free.masked((newest & !leaving).any()) | (is_used & stays_behind));
        for ((key, older), is_free) in keys.iter().zip(&older).zip(free.each_bit()) {
            key.when(is_free, begin_key);
            older.when(is_free, newest_slot);
        }
        Outputs {
            is_stored,
            has_room: !is_used.all(),
            free_slot: number(free),
            free,
            is_found,
            found_slot,
            found,
            has_untracked,
        }
    })
}

/// For answers in the order of their requests, which need only a ring. `slots` is a power of two.
pub fn in_order(b: Block, name: &str, slots: u32, inputs: Inputs) -> Outputs {
    b.module(name, "Pairs answers with requests in their order.", inputs, |b, Inputs { begin, end, .. }| {
        let bits = slot_bits(slots);
        let used = b.state("used", bits + 1, 0).note("Slots in use");
        let is_found = b.wire("is_found", used.any());
        let (is_stored, has_untracked) = admit(b, begin, used.msb(), end & !is_found);
        let is_leaving = b.wire("is_leaving", end & is_found);
        step_up_down(b, "used", used, is_stored, is_leaving);
        let pointer = |name, step| {
            let slot = b.state(name, bits, 0);
            slot.when(step, slot.plus(1))
        };
        let (free_slot, found_slot) = (pointer("free_slot", is_stored), pointer("found_slot", is_leaving));
        Outputs {
            is_stored,
            has_room: !used.msb(),
            free_slot,
            free: zeros(0),
            is_found,
            found_slot,
            found: zeros(0),
            has_untracked,
        }
    })
}

/// For answers in any order of keys, where the oldest request of all matters: it is that which is *found*, as in
/// [`in_order`]. With `nests`, an answer goes to the newest of its key.
pub fn by_age(b: Block, name: &str, slots: u32, nests: bool, inputs: Inputs) -> Outputs {
    let about = "Keeps the open requests in a row, from the oldest. When one is answered, those behind it move up, and \
                 its slot goes to the back.";
    b.module(name, about, inputs, |b, Inputs { begin, begin_key, end_key, end, .. }| {
        let is_used = b.state("is_used", slots, 0).note("One bit for each place in the row");
        let keys: Vec<_> = (0..slots).map(|place| b.reg(&format!("key_{place}"), begin_key.width())).collect();
        let owned: Vec<_> =
            (0..slots).map(|place| b.state(&format!("slot_{place}"), slot_bits(slots), place.into())).collect();
        let slot_at = |places: Sig| one_hot_mux(slot_bits(slots), places.each_bit().zip(owned.iter().copied()));
        let shifted_back = |places: Sig, first| concat([first, places.bits(0..slots - 1)]);

        let answered = b.wire("answered", (is_used & concat(keys.iter().map(|key| key.equals(end_key)))).masked(end));
        let is_leaving = b.wire("is_leaving", answered.any());
        let moves = |place| match nests {
            false => answered.bits(0..place + 1).any(),
            true => is_leaving & !answered.above(place + 1).any(),
        };
        let moves = b.wire("moves", concat((0..slots).map(moves))).note("This place takes what is behind it");
        let (is_stored, has_untracked) = admit(b, begin, is_used.msb(), end & !is_leaving);
        let first_free = b.wire("first_free", !is_used & shifted_back(is_used, high()));
        let filled = b.wire("filled", is_used | first_free.masked(is_stored));
        is_used.otherwise(is_leaving.mux(filled.above(1).resize(slots), filled));

        let key_at =
            |place: usize| keys.get(place).map_or(begin_key, |key| is_used.bit(place as u32).mux(*key, begin_key));
        let left_slot = b.wire("left_slot", slot_at(moves & !shifted_back(moves, low())));
        for (place, moves) in moves.each_bit().enumerate() {
            keys[place].otherwise(moves.mux(key_at(place + 1), key_at(place)));
            owned[place].when(moves, owned.get(place + 1).copied().unwrap_or(left_slot));
        }
        let (has_room, is_found, none) = (!is_used.msb(), is_used.bit(0), zeros(0));
        let (free_slot, found_slot) = (slot_at(first_free), owned[0]);
        Outputs { is_stored, has_room, free_slot, free: none, is_found, found_slot, found: none, has_untracked }
    })
}

/// Whether the request takes a slot, and whether some that are open did not.
fn admit(b: Block, begin: Sig, is_full: Sig, unfound_end: Sig) -> (Sig, Sig) {
    let has_untracked = b.forward("has_untracked", 1);
    let is_refused = b.wire("is_refused", is_full | has_untracked);
    let untracked = open_count(b, "untracked", OPEN_BITS, begin & is_refused, unfound_end & has_untracked);
    has_untracked.drive(!untracked.is_zero);
    (b.wire("is_stored", begin & !is_refused), has_untracked)
}

fn slot_bits(slots: u32) -> u32 {
    bits_for(u64::from(slots - 1))
}

/// The position of the one bit that is set.
fn number(one_hot: Sig) -> Sig {
    let bits = slot_bits(one_hot.width());
    let positions = one_hot.each_bit().zip(0..).map(|(is_set, at)| (is_set, constant(at, bits)));
    one_hot_mux(bits, positions)
}
