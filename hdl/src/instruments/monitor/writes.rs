//! The rules of AXI writes: data has as many beats as its address says, and a response follows both.

use tracefab_schema::instruments::{Fault, Transactions};

use super::bus::{Bus, OPEN_BITS};
use super::handshake::Verdict;
use crate::instruments::open_count::open_count;
use crate::instruments::tracker;
use crate::parts::counter::step_up_down;
use crate::rtl::{Sig, any, high, low, select, zeros};

pub fn verdicts(bus: &Bus, transactions: &Transactions) -> Vec<Verdict<'static>> {
    let (b, [address, data, response]) = (bus.b, ["aw", "w", "b"].map(|name| bus.channels[name]));
    let slots = transactions.outstanding.max(2);
    let (lacks_address, is_untracked) = if transactions.has_ids {
        let inputs = tracker::Inputs {
            begin: address.is_taken,
            begin_key: bus.signal("awid"),
            end_key: bus.signal("bid"),
            end: response.is_taken,
            end_of_slot: zeros(slots),
        };
        let writes = tracker::by_key(b, "writes", slots, inputs);
        (!writes.is_found & !writes.has_untracked, address.is_taken & !writes.is_stored)
    } else {
        (open_count(b, "open_writes", OPEN_BITS, address.is_taken, response.is_taken).is_zero, low())
    };
    let is_last = if transactions.has_bursts { bus.signal("wlast") } else { high() };
    let lacks_data = open_count(b, "written", OPEN_BITS, data.is_taken & is_last, response.is_taken).is_zero;

    let mut verdicts = vec![bus.verdict("b", Fault::NoRequest, response.is_new & (lacks_address | lacks_data), 1)];
    if transactions.has_bursts {
        verdicts.extend(lengths(bus, slots.next_power_of_two(), is_untracked));
        verdicts.push(bus.page_verdict("aw"));
    }
    verdicts
}

/// Addresses and bursts of data come in one order, but either may be first. The one that leads leaves its length in a
/// ring, for the other to be checked against.
fn lengths(bus: &Bus, slots: u32, is_untracked: Sig) -> [Verdict<'static>; 3] {
    let (b, has_address, asked) = (bus.b, bus.channels["aw"].is_taken, bus.signal("awlen"));
    // A cycle behind the addresses, so that a beat finds the length that came with it.
    let (is_beat, is_last) =
        (b.flag("w_was_taken", bus.channels["w"].is_taken), b.flop("w_was_last", bus.signal("wlast")));
    let beats = b.state("write_beats", asked.width() + 1, 0).note("Of this burst, before this one");
    let asked = asked.resize(beats.width());

    let lead = b.state("address_lead", OPEN_BITS, 0).note("Addresses less bursts of data; signed");
    let (data_leads, is_level) = (lead.msb(), b.wire("is_level", lead.is(0)));
    let address_leads = b.wire("address_leads", !data_leads & !is_level);
    let ring_bits = slots.ilog2();
    let fits_ring = b
        .wire("lead_fits_ring", any([lead.above(ring_bits).is(0), lead.above(ring_bits).all(), lead.is(slots.into())]));
    let (address_slot, data_slot) = (b.state("address_slot", ring_bits, 0), b.state("data_slot", ring_bits, 0));
    let ring: Vec<_> = (0..slots).map(|slot| b.reg(&format!("burst_length_{slot}"), beats.width())).collect();
    let waiting =
        b.wire("waiting_length", select(b.wire("trailing_slot", data_leads.mux(address_slot, data_slot)), &ring));

    let is_checked = b.wire("beat_is_checked", is_beat & address_leads & fits_ring);
    let is_due = b.wire("write_end_is_due", waiting.at_most(beats));
    let ends = b.wire("burst_ends", (is_beat & is_last) | (is_checked & is_due));
    beats.when(ends, zeros(beats.width())).when(is_beat & !beats.msb(), beats.plus(1));
    step_up_down(b, "address_lead", lead, has_address, ends);
    address_slot.when(has_address, address_slot.plus(1));
    data_slot.when(ends, data_slot.plus(1));

    let stores_address = b.wire("stores_address", has_address & !data_leads);
    let stores = b.wire("stores_length", stores_address | (is_beat & is_last & !address_leads));
    let leading_slot = b.wire("leading_slot", data_leads.mux(data_slot, address_slot));
    let length = b.wire("leading_length", stores_address.mux(asked, beats));
    for (slot, entry) in (0..).zip(&ring) {
        entry.when(stores & leading_slot.is(slot), length).note("Beats less one");
    }

    // Data that came first is judged in the cycle of its address.
    let follows_data = has_address & ((data_leads & fits_ring) | (is_level & is_beat & is_last));
    let sent = b.wire("sent_length", data_leads.mux(waiting, beats));
    let was_short = b.flag("burst_was_short", follows_data & sent.less_than(asked));
    let was_long = b.flag("burst_was_long", follows_data & asked.less_than(sent));
    let is_unchecked = !fits_ring & data_leads.mux(has_address, is_beat & is_last);
    [
        bus.verdict("w", Fault::WrongLast, was_short | (is_checked & is_last & !is_due), 2),
        bus.verdict("w", Fault::MissingLast, was_long | (is_checked & is_due & !(is_last & beats.equals(waiting))), 2),
        bus.verdict("aw", Fault::TooManyOpen, is_untracked | is_unchecked, 1),
    ]
}
