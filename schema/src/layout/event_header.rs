//! The event header: an ID that doubles as the selector of a timestamp width.

use super::compression::GAP_BITS;
use super::{Stream, bits_for, packet, sizing};
use crate::model::{HeaderKind, Schema};

/// An enumeration named `id`, then the variant of `forms` that it selects. All three header kinds have this shape.
#[derive(Clone, Debug, PartialEq)]
pub struct EventHeader {
    /// The width of its first field, which gives the event or escapes to another form.
    pub id_bits: u32,
    /// Values of `id` below this are event IDs and select the direct form.
    pub direct_ids: u32,
    /// From the narrowest timestamp to the widest, which holds any time.
    pub forms: Vec<HeaderForm>,
}

/// What follows the first `id`: the event's ID if that was an escape, then the low bits of the time.
#[derive(Clone, Debug, PartialEq)]
pub struct HeaderForm {
    /// As in the metadata.
    pub name: &'static str,
    /// The value of the first `id` that selects this form; `None` for the direct form.
    pub escape: Option<u32>,
    /// Size of the second `id`; 0 in the direct form.
    pub id_bits: u32,
    /// Padding between the first `id` and the rest.
    pub padding_bits: u32,
    /// The low bits of the time that it has.
    pub timestamp_bits: u32,
}

impl EventHeader {
    pub(super) fn new(schema: &Schema, streams: &[Stream], byte_aligned: bool) -> Self {
        match schema.header {
            _ if schema.compress.is_some() => Self::unsent(schema),
            HeaderKind::Type1 => Self::standard(5, 27),
            HeaderKind::Type2 => Self::standard(16, 32),
            HeaderKind::Dense => Self::dense(schema, streams, byte_aligned),
        }
    }

    /// Compressed events have no header. These two forms tell the core which gaps are too long for a token.
    fn unsent(schema: &Schema) -> Self {
        let direct_ids = schema.events.iter().map(|event| event.id + 1).max().unwrap_or(1);
        let form =
            |name, escape, timestamp_bits| HeaderForm { name, escape, id_bits: 0, padding_bits: 0, timestamp_bits };
        let forms = vec![form("compact", None, GAP_BITS), form("full", Some(direct_ids), packet::time_bits(schema))];
        Self { id_bits: bits_for(direct_ids.into()), direct_ids, forms }
    }

    /// CTF 1.8 section 6.1, byte-packed: the extended form's 32-bit ID starts on a byte.
    fn standard(id_bits: u32, timestamp_bits: u32) -> Self {
        let escape = (1 << id_bits) - 1;
        let padding_bits = id_bits.next_multiple_of(8) - id_bits;
        let forms = vec![
            HeaderForm { name: "compact", escape: None, id_bits: 0, padding_bits: 0, timestamp_bits },
            HeaderForm { name: "extended", escape: Some(escape), id_bits: 32, padding_bits, timestamp_bits: 64 },
        ];
        Self { id_bits, direct_ids: escape, forms }
    }

    /// The direct form fits the gaps between events when the link is just full, since density matters most there.
    fn dense(schema: &Schema, streams: &[Stream], byte_aligned: bool) -> Self {
        const ESCAPES: u32 = 3;
        let direct_ids = schema.events.iter().map(|event| event.id + 1).max().unwrap_or(1);
        let id_bits = bits_for(u64::from(direct_ids + ESCAPES - 1));
        let full = packet::time_bits(schema);
        let fixed_bits = sizing::mean_body_bits(schema, streams) + f64::from(id_bits);
        let covers_twice_the_mean_gap = |bits: &u32| {
            f64::from(*bits).exp2() >= 2.0 * (fixed_bits + f64::from(*bits)) / sizing::link_bits_per_cycle(schema)
        };
        let direct = (3..28).find(covers_twice_the_mean_gap).unwrap_or(28);
        let widths = if direct >= 8 {
            [("burst", 3), ("compact", direct), ("long", direct + 4), ("full", full)]
        } else {
            [("compact", direct), ("medium", direct + 6), ("long", direct + 14), ("full", full)]
        };

        let mut escapes = direct_ids..;
        let forms = widths.map(|(name, bits)| {
            let escape = (name != "compact").then(|| escapes.next()).flatten();
            let second_id_bits = if escape.is_some() { bits_for(u64::from(direct_ids - 1)) } else { 0 };
            let ids = id_bits + second_id_bits;
            let timestamp_bits = (ids + bits).next_multiple_of(if byte_aligned { 8 } else { 1 }) - ids;
            // A timestamp holds at most 64 bits; the second ID takes up the rest of the byte.
            let excess = timestamp_bits.saturating_sub(64);
            let (id_bits, timestamp_bits) = (second_id_bits + excess, timestamp_bits - excess);
            HeaderForm { name, escape, id_bits, padding_bits: 0, timestamp_bits }
        });
        let mut header = Self { id_bits, direct_ids, forms: forms.into() };
        header.drop_useless_escapes();
        header
    }

    /// Rounding to bytes, or many IDs, can leave an escape that saves nothing over another form.
    fn drop_useless_escapes(&mut self) {
        let all = self.clone();
        self.forms.retain(|form| {
            let is_as_good = |other: &HeaderForm| {
                other != form
                    && other.timestamp_bits >= form.timestamp_bits
                    && all.bits(other) <= all.bits(form)
                    && (other.timestamp_bits > form.timestamp_bits || other.escape < form.escape)
            };
            form.escape.is_none() || !all.forms.iter().any(is_as_good)
        });
        self.forms.sort_by_key(|form| form.timestamp_bits);
    }

    /// Size of a header in `form`.
    pub fn bits(&self, form: &HeaderForm) -> u32 {
        self.id_bits + form.padding_bits + form.id_bits + form.timestamp_bits
    }

    /// Size of the longest header.
    pub fn max_bits(&self) -> u32 {
        self.forms.iter().map(|form| self.bits(form)).max().unwrap_or(0)
    }

    /// Index of the form that event `id` takes `gap` cycles after the previous event that the stream recorded
    /// (or after time 0), whichever packet that was in.
    pub fn form_for(&self, id: u32, gap: u64) -> usize {
        let fits =
            |form: &HeaderForm| bits_for(gap) <= form.timestamp_bits && (form.escape.is_some() || id < self.direct_ids);
        self.forms.iter().position(fits).unwrap_or(self.forms.len() - 1)
    }
}
