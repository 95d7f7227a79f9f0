//! Reads what the audit cannot foresee of an event that the core adds by itself: that it is there, and its context.

use bitvec::prelude::*;
use tracefab_schema::Layout;
use tracefab_schema::layout::{CYCLE_PORT, Member, Probe, Wire};
use tracefab_schema::model::ByteOrder;

use super::witness::Seen;
use crate::Fired;

/// A place in a packet's bits, which are in the order of [`super::encoder::Packet::bits`].
pub(super) struct Cursor<'a> {
    pub layout: &'a Layout,
    pub bits: &'a BitSlice<u8>,
    pub at: usize,
    /// In a compressed packet: the event, whose numbers `at` then counts.
    pub seen: Option<&'a Seen>,
}

impl Cursor<'_> {
    /// The ID in the next event's header, and the first time from `earliest` on that has its timestamp.
    pub fn header(&mut self, earliest: u64) -> (u32, u64) {
        if let Some(seen) = self.seen {
            let event = self.layout.schema.events.iter().find(|event| event.name == seen.name);
            self.at = 0;
            return (event.expect("the decoder has the layout's metadata").id, seen.time);
        }
        let header = &self.layout.event_header;
        self.align(if self.layout.byte_aligned { 8 } else { 1 });
        let selector = self.number(header.id_bits) as u32;
        let with_escape = |escape| header.forms.iter().find(|form| form.escape == escape);
        let form = with_escape(Some(selector)).or(with_escape(None)).expect("every header has a direct form");
        self.at += form.padding_bits as usize;
        let id = if form.escape.is_some() { self.number(form.id_bits) as u32 } else { selector };
        let gap = self.number(form.timestamp_bits).wrapping_sub(earliest) & u64::MAX >> (64 - form.timestamp_bits);
        (id, earliest.wrapping_add(gap))
    }

    /// Gives `event` the values that the packet has for `members`.
    pub fn adopt(&mut self, members: &[Member], event: &mut Fired, offset: u32) {
        self.align(Member::struct_align(members));
        members.iter().for_each(|member| self.adopt_field(&member.wire, event, offset));
    }

    fn adopt_field(&mut self, wire: &Wire, event: &mut Fired, offset: u32) {
        self.align(wire.align());
        match wire {
            Wire::Scalar(scalar) if scalar.probe.port == CYCLE_PORT => event.cycle = self.number(scalar.bits),
            Wire::Scalar(scalar) => store(event, &scalar.probe, offset, scalar.probe.bits, self.number(scalar.bits)),
            Wire::String(probe) => {
                let mut has_ended = false;
                for lsb in (0..probe.bits).step_by(8) {
                    let byte = if has_ended { 0 } else { self.number(8) };
                    store(event, probe, offset + lsb, 8, byte);
                    has_ended = byte == 0;
                }
                self.at += if has_ended { 0 } else { 8 };
            }
            Wire::Array { element, length, stride } => {
                (0..*length).for_each(|index| self.adopt_field(element, event, offset + index * stride));
            }
            Wire::Sequence { element, max_length, stride, length, .. } => {
                let length = super::encoder::held_length(length, *max_length, &event.probes);
                (0..length).for_each(|index| self.adopt_field(element, event, offset + index * stride));
            }
            Wire::Struct(members) => self.adopt(members, event, offset),
        }
    }

    /// Past the packet's end there are zeros.
    fn number(&mut self, bits: u32) -> u64 {
        if let Some(seen) = self.seen {
            self.at += 1;
            return seen.numbers[self.at - 1] & u64::MAX >> (64 - bits);
        }
        let places = self.at..self.at + bits as usize;
        self.at = places.end;
        let append = |value: u64, at: usize| value << 1 | u64::from(self.bits.get(at).is_some_and(|bit| *bit));
        match self.layout.schema.byte_order {
            ByteOrder::Little => places.rev().fold(0, append),
            ByteOrder::Big => places.fold(0, append),
        }
    }

    fn align(&mut self, bits: u32) {
        self.at = self.at.next_multiple_of(bits as usize);
    }
}

/// Sets `bits` of `probe`, from `offset` up.
fn store(event: &mut Fired, probe: &Probe, offset: u32, bits: u32, value: u64) {
    let port = event.probes.port(&probe.port);
    let mut bytes = event.probes.bytes(port).to_vec();
    bytes.view_bits_mut::<Lsb0>()[(probe.lsb + offset) as usize..][..bits as usize].store_le(value);
    event.probes.write(port, &bytes);
}
