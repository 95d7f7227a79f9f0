//! Writes packets a bit at a time.

use bitvec::prelude::*;
use tracefab_schema::Layout;
use tracefab_schema::layout::{CRC_BITS, CYCLE_PORT, MAGIC, Member, PacketRole, Probe, Scalar, Wire};
use tracefab_schema::model::ByteOrder;

use super::PacketInfo;
use super::compressor::Compressor;
use crate::{Fired, Probes};

/// The packets, each as full as a slot allows, of the events of one domain. User fields in the packet context come
/// from `main_probes`.
pub fn encode_trace(layout: &Layout, events: &[Fired], main_probes: &Probes) -> Vec<Vec<u8>> {
    let full = (layout.sizing.slot_bits - layout.sizing.reserve_bits) as usize;
    let (mut packets, mut info, mut last_time) = (Vec::new(), PacketInfo::default(), 0);
    let stream = events.first().map_or(0, |event| event.domain);
    let mut packet = Packet::new(layout, stream, 0);
    for (index, event) in events.iter().enumerate() {
        packet.push_event(event, event.time, event.time - last_time);
        last_time = event.time;
        let next = events.get(index + 1);
        if packet.bit_count() > full || next.is_none() {
            info = PacketInfo { stream, begin: info.end, end: next.unwrap_or(event).time, ..info };
            packets
                .push(std::mem::replace(&mut packet, Packet::new(layout, stream, info.end)).finish(&info, main_probes));
            info.sequence += 1;
        }
    }
    packets
}

/// A packet with no events, whose user fields are zero.
pub fn empty_packet(layout: &Layout, info: &PacketInfo) -> Vec<u8> {
    Packet::new(layout, info.stream, info.begin).finish(info, &Probes::new(layout, 0))
}

/// A packet being filled.
pub(super) struct Packet<'a> {
    pub layout: &'a Layout,
    /// In the order in which CTF lays them out: from the lowest bit of each byte in a little-endian trace, from the
    /// highest in a big-endian one.
    pub bits: BitVec<u8>,
    /// In a compressed packet, it has the events until the end.
    compressor: Option<Compressor<'a>>,
}

impl<'a> Packet<'a> {
    pub fn new(layout: &'a Layout, stream: usize, begin: u64) -> Self {
        let bits = BitVec::repeat(false, layout.packet.events_offset_bits() as usize);
        Self { layout, bits, compressor: Compressor::new(layout, stream, begin) }
    }

    fn bit_count(&self) -> usize {
        self.bits.len() + self.compressor.as_ref().map_or(0, Compressor::bit_count)
    }

    /// `gap` is the time since the stream's previous event.
    pub fn push_event(&mut self, event: &Fired, time: u64, gap: u64) {
        if let Some(compressor) = &mut self.compressor {
            return compressor.push_event(event, time, gap);
        }
        let layout = self.layout;
        let (header, stream) = (&layout.event_header, &layout.streams[event.domain]);
        let record = &stream.records[event.record];
        let form = &header.forms[header.form_for(record.id, gap)];
        self.align(if layout.byte_aligned { 8 } else { 1 });
        self.push_number(form.escape.unwrap_or(record.id).into(), header.id_bits);
        self.push_number(0, form.padding_bits);
        self.push_number(record.id.into(), form.id_bits);
        self.push_number(time, form.timestamp_bits);
        for scope in stream.scopes(record) {
            self.push_struct(scope, event, 0);
        }
    }

    /// Adds the fields, but for the sizes in `info`, and the trailer.
    pub fn finish(mut self, info: &PacketInfo, main_probes: &Probes) -> Vec<u8> {
        let layout = self.layout;
        self.bits.extend(self.compressor.take().map(Compressor::finish).unwrap_or_default());
        let content_bits = self.bits.len() as u32;
        let packet_bits = layout.packet.packet_bits(content_bits);
        self.bits.resize((packet_bits - CRC_BITS) as usize, false);
        let mut bytes = swap_bit_order(self.bits.into_vec(), layout.event_order());
        for field in layout.packet.fields() {
            let value = match &field.role {
                PacketRole::Magic => MAGIC.into(),
                PacketRole::LayoutId => layout.id.into(),
                PacketRole::StreamId => info.stream as u64,
                PacketRole::PacketSize => packet_bits.into(),
                PacketRole::ContentSize => content_bits.into(),
                PacketRole::Begin => info.begin,
                PacketRole::End => info.end,
                PacketRole::Sequence => info.sequence,
                PacketRole::Discarded => info.discarded,
                PacketRole::User(scalar) => number(scalar, probed(&scalar.probe, main_probes, 0)),
            };
            let place = &mut bytes[field.offset_bits as usize / 8..][..field.bits as usize / 8];
            place.iter_mut().zip(u128::from(value).to_le_bytes()).for_each(|(byte, value)| *byte = value);
            if field.byte_order == ByteOrder::Big {
                place.reverse();
            }
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// `offset` moves every probe up its port, to an element of an array.
    fn push_struct(&mut self, members: &[Member], event: &Fired, offset: u32) {
        self.align(Member::struct_align(members));
        for (index, member) in members.iter().enumerate() {
            match (&member.wire, members.get(index + 1).map(|next| &next.wire)) {
                (Wire::Scalar(scalar), Some(Wire::Sequence { length, max_length, .. })) => {
                    self.align(scalar.align);
                    self.push_number(held_length(length, *max_length, &event.probes).into(), scalar.bits);
                }
                (wire, _) => self.push_field(wire, event, offset),
            }
        }
    }

    fn push_field(&mut self, wire: &Wire, event: &Fired, offset: u32) {
        self.align(wire.align());
        match wire {
            Wire::Scalar(scalar) if scalar.probe.port == CYCLE_PORT => self.push_number(event.cycle, scalar.bits),
            Wire::Scalar(scalar) => {
                self.push_number(number(scalar, probed(&scalar.probe, &event.probes, offset)), scalar.bits);
            }
            Wire::String(probe) => {
                let bytes = probed(probe, &event.probes, offset).chunks(8).map(|byte| byte.load_le::<u64>());
                bytes.take_while(|byte| *byte != 0).chain([0]).for_each(|byte| self.push_number(byte, 8));
            }
            Wire::Array { element, length, stride } => {
                (0..*length).for_each(|index| self.push_field(element, event, offset + index * stride));
            }
            Wire::Sequence { element, max_length, stride, length, .. } => {
                let length = held_length(length, *max_length, &event.probes);
                (0..length).for_each(|index| self.push_field(element, event, offset + index * stride));
            }
            Wire::Struct(members) => self.push_struct(members, event, offset),
        }
    }

    /// Appends the low `bits` of `value`.
    fn push_number(&mut self, value: u64, bits: u32) {
        let lowest_first = (0..bits).map(|bit| value >> bit & 1 == 1);
        match self.layout.schema.byte_order {
            ByteOrder::Little => self.bits.extend(lowest_first),
            ByteOrder::Big => self.bits.extend(lowest_first.rev()),
        }
    }

    fn align(&mut self, bits: u32) {
        self.bits.resize(self.bits.len().next_multiple_of(bits as usize), false);
    }
}

/// Converts either way between a packet's bytes and the storage of [`Packet::bits`].
pub(super) fn swap_bit_order(bytes: Vec<u8>, order: ByteOrder) -> Vec<u8> {
    match order {
        ByteOrder::Little => bytes,
        ByteOrder::Big => bytes.into_iter().map(u8::reverse_bits).collect(),
    }
}

fn probed<'a>(probe: &Probe, probes: &'a Probes, offset: u32) -> &'a BitSlice<u8> {
    &probes.bits(probes.port(&probe.port))[(probe.lsb + offset) as usize..][..probe.bits as usize]
}

/// Extended to 64 bits.
fn number(scalar: &Scalar, bits: &BitSlice<u8>) -> u64 {
    if scalar.is_signed() { bits.load_le::<i64>() as u64 } else { bits.load_le() }
}

pub(super) fn held_length(length: &Probe, max_length: u32, probes: &Probes) -> u32 {
    probed(length, probes, 0).load_le::<u32>().min(max_length)
}
