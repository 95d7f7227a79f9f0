//! The rules of AHB-Lite, where each address phase overlaps the data phase before it.

use tracefab_schema::instruments::{Fault, Phases};

use super::bus::Bus;
use super::handshake::{Channel, Verdict, Wires};
use crate::instruments::levels::Signals;
use crate::rtl::{any, high};

/// A burst stays inside an aligned page of this many address bits.
const PAGE_BITS: u32 = 10;

/// `ports` are a cycle ahead of `bus`.
pub fn verdicts(bus: &Bus, phases: &Phases, ports: &Signals) -> Vec<Verdict<'static>> {
    let (b, wires) = (bus.b, Wires { ports, signals: &bus.signals });
    let [kind, is_ready, is_error, address, size] =
        ["htrans", "hready", "hresp", "haddr", "hsize"].map(|it| bus.signal(it));
    let is_selected = if phases.is_selected { bus.signal("hsel") } else { high() };
    // NONSEQ and SEQ are transfers, and BUSY and SEQ go on with a burst.
    let (is_transfer, goes_on) = (is_selected & kind.bit(1), is_selected & kind.bit(0));
    let is_taken = b.wire("transfer_begins", is_transfer & is_ready);
    let in_data_phase = b.hold_flag("in_data_phase", is_ready, is_transfer);
    let in_burst = b.hold_flag("in_burst", is_ready, is_transfer | goes_on);

    // After an error the manager may withdraw its next address, and another subordinate's error cannot be seen.
    let waiting = Channel::new(b, "address", is_transfer, is_ready | is_error | !in_data_phase);
    let is_unaligned = any(address.each_bit().zip(1..1 << size.width()).map(|(bit, least)| bit & size.at_least(least)));
    let page = address.above(PAGE_BITS.min(address.width())).resize(1);
    let has_left_page = page ^ b.hold("page", is_taken, page).note("The lowest bit of the last transfer's page");
    let error_began = b.flag("error_began", in_data_phase & is_error & !is_ready);
    let mut verdicts = vec![
        waiting.dropped(b, "address"),
        waiting.changed(b, "address", &phases.steady, wires),
        bus.verdict("address", Fault::Unaligned, is_taken & is_unaligned, 1),
        bus.verdict("address", Fault::TooWide, is_taken & size.at_least(u64::from(phases.bytes.ilog2()) + 1), 1),
        bus.verdict("address", Fault::NoBurst, is_ready & goes_on & !in_burst, 1),
        bus.verdict("address", Fault::Crosses1K, is_taken & goes_on & in_burst & has_left_page, 1),
        bus.verdict("response", Fault::BadError, in_data_phase & (error_began ^ (is_error & is_ready)), 1),
    ];
    if let Some(data) = &phases.write_data {
        let is_writing =
            in_data_phase & b.hold("is_writing", is_ready, bus.signal("hwrite")).note("In this data phase");
        let writing = Channel::new(b, "write_data", is_writing, is_ready | is_error);
        verdicts.push(writing.changed(b, "write", std::slice::from_ref(data), wires));
    }
    if !phases.is_selected {
        let is_unasked = b.wire("is_unasked", !in_data_phase & (is_error | !is_ready));
        verdicts.push(bus.verdict("response", Fault::NoRequest, is_unasked & !b.flag("was_unasked", is_unasked), 1));
    }
    verdicts
}
