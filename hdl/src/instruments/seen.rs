//! What instruments see of a domain's events.

use tracefab_schema::model::{Schema, Span};

use super::levels::Signals;
use crate::rtl::{Sig, high, ports, zeros};

ports! {
    /// One cycle of a domain, before any filter.
    pub struct Seen {
        /// The event happened
        pub happened: Signals,
        /// The port's value in that cycle
        pub probes: Signals,
        /// Cycles since the ports had those values
        pub stage: u32,
    }

    /// What the blocks after the sampler read.
    pub struct Observed {
        pub seen: Seen,
        /// As at the core's port.
        pub bus: Signals,
        /// The domain's own reset, if it silences events.
        pub is_held: Sig,
        /// The event passed the filters.
        pub fired: Signals,
        /// Tracing is on.
        pub running: Sig,
        /// The recorder's window is complete, and no row may follow.
        pub is_stopped: Sig,
        /// Every total is due now.
        pub report: Sig,
        /// The queue takes this cycle's row.
        pub has_room: Sig,
    }

    #[derive(Copy)]
    pub struct SpanEdges {
        /// A span begins
        pub begin: Sig,
        pub begin_key: Sig,
        /// A span ends
        pub end: Sig,
        pub end_key: Sig,
    }
}

impl Seen {
    /// `span` must have both its ends in this domain. Without a key, its keys have no bits.
    pub fn span(&self, schema: &Schema, span: &Span) -> SpanEdges {
        let field = |event: &str, name: &str| {
            let fields = schema.events.iter().filter(|it| it.name == event).flat_map(|event| &event.fields);
            let field = fields.into_iter().find(|field| field.name == name).expect("a checked span's fields exist");
            (self.probes[&field.port], field.ty.is_signed())
        };
        let keys = span.key.as_ref().map(|key| [field(&span.begin, key), field(&span.end, key)]);
        let [begin_key, end_key] = keys.map_or([zeros(0); 2], |keys @ [begin, end]| {
            let bits = begin.0.width().max(end.0.width()) + u32::from(begin.1 != end.1);
            keys.map(|(key, is_signed)| if is_signed { key.sign_extended(bits) } else { key.resize(bits) })
        });
        let is_flagged = span.end_flag.as_ref().map_or(high(), |flag| field(&span.end, flag).0.any());
        SpanEdges { begin: self.happened[&span.begin], begin_key, end: self.happened[&span.end] & is_flagged, end_key }
    }
}
