//! Selects from the row the bits that a job sends: the event's ID, its time, and the piece.
//!
//! They are steady `latency` cycles after the job. Nothing here has a reset.

use tracefab_schema::layout::{HeaderForm, bits_for};

use crate::parts::tree::Stages;
use crate::path::frame::{self, Row, Selection, Source};
use crate::path::job::Control;
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, any, constant, one_hot_mux, ports};

pub const ABOUT: &str = "Names the fields of the current row, and selects the bits that the current job sends, first \
                         bit lowest. It has no reset.";

ports! {
    pub struct Inputs {
        pub job: Control,
        /// The row's probes and time.
        pub row: Sig,
    }

    /// Bits to send, the first lowest.
    #[derive(Copy)]
    pub struct Run {
        pub bits: Sig,
        /// The index of the last bit to send.
        pub last: Sig,
    }

    #[derive(Copy)]
    pub struct Record {
        /// The job is a later piece of an event, so no packet may end before it.
        pub continues_event: Sig,
        /// It is the first piece, so the header goes before it.
        pub starts_event: Sig,
        pub has_piece: Sig,
        pub has_body: Sig,
        /// The header's timestamp goes on above the row's time.
        pub has_laps: Sig,
        /// The index of the last bit that it has there.
        pub last_of_laps: Sig,
        /// The header up to its timestamp.
        pub id: Run,
        pub timestamp: Run,
        /// The piece.
        pub body: Run,
        /// The row's time, or as much of it as rows carry.
        pub row_time: Sig,
        pub latency: u32,
    }
}

/// The queue's data words are made up like `stored`.
pub fn build(lane: &Lane, stored: &Row, b: Block, Inputs { job, row }: Inputs) -> Record {
    let row = Stages::flowing(b).delay("row", row, lane.row_stages());
    let row = stored.unpacked(b, row, job.time);
    let Selection { pieces, forms, id } = Selection::of(lane, &job);
    let selection = Selection {
        pieces,
        forms: b.flop("forms", forms).note("One bit for each form of the event header"),
        id: b.flop("event_id", id),
    };
    let by_form = |name: &str, bits: &dyn Fn(&HeaderForm) -> Sig| {
        let forms = lane.layout.event_header.forms.iter().zip(selection.forms.each_bit());
        let sources: Vec<_> = forms.map(|(form, chosen)| Source { chosen, lsb: 0, bits: bits(form) }).collect();
        let bits = frame::overlay(lane, b, name, &sources, false).0;
        let index_bits = bits_for((bits.width() - 1).into());
        let lasts =
            sources.iter().map(|source| (source.chosen, constant((source.bits.width() - 1).into(), index_bits)));
        Run { bits, last: one_hot_mux(index_bits, lasts) }
    };

    // Where rows carry only the low bits of the time, the sequencer sends the rest.
    let most_time_bits = if row.time.width() < lane.time_bits() { row.time.width() } else { u64::BITS };
    let time_in =
        |form: &HeaderForm| frame::in_wire_order(lane, row.time.resize(form.timestamp_bits.min(most_time_bits)));
    let forms = lane.layout.event_header.forms.iter().zip(selection.forms.each_bit());
    let with_laps = forms.filter(|(form, _)| form.timestamp_bits > most_time_bits);
    let last_of_laps: Vec<_> = with_laps
        .map(|(form, chosen)| (chosen, constant((form.timestamp_bits - most_time_bits - 1).into(), u64::BITS.ilog2())))
        .collect();
    let bodies = selection.bodies(lane, b, &row.probes, 0);
    let (body, latency) = frame::overlay(lane, b, "body_bits", &bodies, lane.reads_block_ram_directly());
    let continues_event = job.continues_event(lane);
    Record {
        continues_event,
        starts_event: b.flop("starts_event", !continues_event),
        has_piece: b.flop("has_piece", job.pieces.any()),
        has_body: b.flop("has_body", job.has(lane, |piece| piece.most_bits > piece.padding_bits)),
        has_laps: any(last_of_laps.iter().map(|(chosen, _)| *chosen)),
        last_of_laps: one_hot_mux(u64::BITS.ilog2(), last_of_laps),
        id: by_form("id_bits", &|form| frame::id_bits(lane, form, selection.id)),
        timestamp: by_form("timestamp_bits", &time_in),
        body: Run { bits: body, last: job.stop(lane) },
        row_time: row.time,
        latency,
    }
}
