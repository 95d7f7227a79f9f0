//! Writes each slot's token into one word.
//!
//! The *head*, a prefix and a gap or count, ends at a fixed bit whatever its length, and the kind and the first column
//! start there. So only further columns need shifters. A token's length is known after four cycles and one more for
//! each doubling of the columns; its bits follow. Reset only makes the next token a packet's first.

use tracefab_schema::layout::bits_for;
use tracefab_schema::layout::compression::*;

use super::runs::Content;
use super::slot::{Line, columns_of};
use crate::parts::join::join;
use crate::parts::tree::Stages;
use crate::path::lane::Lane;
use crate::path::wide::gearbox::Chunk;
use crate::rtl::{Block, Sig, any, concat, constant, high, low, one_hot_mux, ones, ports, zeros};

pub const ABOUT: &str = "Writes each token into one word, first bit lowest. Its head ends at a fixed bit, where the kind \
                         and the columns begin.";

const HEAD_BITS: u32 = PREFIX_BITS + 1 + CLASS_BITS + GAP_BITS;
/// The stages at which sizes are measured, forms are chosen, and the prefix and the columns are written.
const MEASURED: u32 = 1;
const CHOSEN: u32 = 2;
const WRITTEN: u32 = 3;
/// The gearbox needs this long to work out where a chunk goes.
const LEAST_BIT_STAGES: u32 = 2;

ports! {
    pub struct Inputs {
        pub content: Content,
        /// Steady until it has been sent
        pub time: Sig,
    }

    pub struct Tokens {
        pub chunk: Chunk,
        /// The token, and zeros around it
        pub bits: Sig,
        /// Cycles from the chunk to its bits
        pub bit_stages: u32,
        /// The time has been sent
        pub time_is_sent: Sig,
        /// Cycles from a row to its chunk
        pub latency: u32,
    }
}

/// One way to send a column, at [`CHOSEN`].
struct Form {
    chosen: Sig,
    /// `None` for a column that is too narrow to have one.
    class: Option<u64>,
    bits: u32,
}

pub fn build(lane: &Lane, b: Block, Inputs { content, time }: Inputs) -> Tokens {
    let (columns, flow, word_bits) = (columns_of(lane), Stages::flowing(b), lane.layout.sizing.chunk_bits);
    let flag = |name: &str, value| Line::flag(b, name, value, 0);
    let (close, sets_time) = (flag("close", content.close), flag("sets_time", content.sets_time));
    let (is_run, is_second) = (flag("is_run", content.is_run), flag("is_second", content.is_second));
    let is_spelt_out = flag("is_spelt_out", content.is_spelt_out);
    let valid = flag("valid", content.is_run | content.is_second | content.is_spelt_out | content.sets_time);

    let (forms, shortened): (Vec<_>, Vec<_>) =
        (0..columns.widths.len()).map(|at| choose(columns, b, &content, at, is_spelt_out.at(MEASURED))).unzip();
    let is_miss = b.flop("is_miss", any(shortened)).note("A column is sent in part, so all have classes");
    let is_literal = is_spelt_out.at(CHOSEN) & !is_miss;
    let kinds = [is_literal, is_run.at(CHOSEN), is_second.at(CHOSEN), is_miss];
    let (prefix, prefix_bits) = prefix(b, kinds, valid.at(CHOSEN), close.at(MEASURED));

    let mut numbers = vec![(is_second.at(WRITTEN), zeros(0))];
    numbers.extend(number(b, "gap", &is_spelt_out, content.step.gap, content.gap_is_guessed, GAP_SIZES));
    numbers.extend(number(b, "count", &is_run, content.count, content.count_is_guessed, RUN_SIZES));
    let aligned = |(chosen, number): &(Sig, Sig)| {
        (*chosen, concat([zeros(HEAD_BITS - PREFIX_BITS - number.width()), prefix, *number]))
    };
    let head = b.flop("aligned_head", one_hot_mux(HEAD_BITS, numbers.iter().map(aligned)));
    let size = |bits: u32| constant(bits.into(), word_bits.ilog2());
    let number_bits = one_hot_mux(word_bits.ilog2(), numbers.iter().map(|(chosen, it)| (*chosen, size(it.width()))));
    let head_bits = b.flop("head_bits", number_bits + prefix_bits.resize(word_bits.ilog2()));

    let written = forms.iter().zip(&content.step.differences).enumerate();
    let written: Vec<_> = written.map(|(at, (forms, difference))| write(b, at, forms, *difference, is_miss)).collect();
    let kind = Line::new(b, "kind", content.step.kind, 0).at(WRITTEN).masked(is_spelt_out.at(WRITTEN));
    let other_bits = [(is_spelt_out.at(WRITTEN), kind.width()), (sets_time.at(WRITTEN), PREFIX_BITS + time.width())];
    let other_bits = one_hot_mux(word_bits.ilog2(), other_bits.map(|(chosen, bits)| (chosen, size(bits))));
    let lengths = written.iter().map(|(bits, length)| (*length, bits.width())).chain([(other_bits, word_bits - 1)]);
    let (body_bits, summing) = flow.sum("body_bits", lengths.collect());
    let summed = WRITTEN + summing + 1;
    let body_bits = b.flop("body_bits", body_bits.resize(word_bits.ilog2()));
    let head_bits = Line::new(b, "head_bits", head_bits, WRITTEN + 1);
    let head_less_one = b.flop("head_less_one", head_bits.at(summed - 1).plus(-1));
    let skipped = (size(HEAD_BITS) - head_bits.at(summed)).masked(!sets_time.at(summed));
    let chunk = Chunk {
        valid: valid.at(summed + 1),
        close: close.at(summed + 1),
        skipped: b.flop("bits_skipped", skipped),
        units_less_one: b.flop("bits_less_one", head_less_one + body_bits),
        padding: zeros(3),
    };

    let (body, joining) = join(flow, "columns", written.into_iter().filter(|it| it.0.width() > 0).collect(), 1);
    let joined = (WRITTEN + joining).max(summed + LEAST_BIT_STAGES);
    let late = |name: &str, value, stage| Line::new(b, name, value, stage).at(joined);
    let event =
        [late("head", head, WRITTEN + 1), late("own_kind", kind, WRITTEN), late("body", body, WRITTEN + joining)];
    let time = concat([ones(PREFIX_BITS), time]).masked(sets_time.at(joined));
    Tokens {
        chunk,
        bits: b.flop("bits", concat(event).resize(word_bits) | time.resize(word_bits)),
        bit_stages: joined - summed,
        time_is_sent: sets_time.at(joined),
        latency: content.latency + summed + 1,
    }
}

/// The forms of `column`, of which none is chosen unless `is_spelt_out`; and a stage earlier, whether it is sent in part.
fn choose(columns: &Columns, b: Block, content: &Content, column: usize, is_spelt_out: Sig) -> (Vec<Form>, Sig) {
    let (difference, name) = (content.step.differences[column], |what: &str| format!("column_{column}_{what}"));
    let has_bits = |what: &str, holds: &dyn Fn(u32) -> bool| {
        let kinds: Vec<_> = columns.kinds.iter().zip(0..).filter(|(kind, _)| holds(kind.bits(column))).collect();
        let is_one = || any(kinds.iter().map(|(_, number)| content.step.kind.is(*number)));
        b.flop(&name(what), if kinds.len() == columns.kinds.len() { high() } else { is_one() })
    };
    let (mut forms, mut is_shortened) = (Vec::new(), low());
    let [short, medium] = difference_sizes(difference.width());
    let parts = [("guessed", 0), ("short", short), ("medium", medium)].into_iter().zip(0..);
    for ((what, bits), class) in parts.filter(|_| difference.width() >= LEAST_GUESSED_BITS) {
        let fits = match bits {
            0 => content.columns_are_guessed.bit(column as u32),
            _ => difference.above(bits - 1).all() | !difference.above(bits - 1).any(),
        };
        let gains = has_bits(&format!("gains_if_{what}"), &|whole| whole >= LEAST_GUESSED_BITS && whole > bits);
        let suits = b.flop(&name(&format!("fits_{what}")), fits) & gains;
        let chosen = b.flop(&name(&format!("is_{what}")), is_spelt_out & suits & !is_shortened);
        forms.push(Form { chosen, class: Some(class), bits });
        is_shortened = is_shortened | suits;
    }
    let sizes: std::collections::BTreeSet<_> = columns.kinds.iter().map(|kind| kind.bits(column)).collect();
    forms.extend(sizes.into_iter().filter(|bits| *bits > 0).map(|bits| {
        let is_whole = is_spelt_out & !is_shortened & has_bits(&format!("has_{bits}_bits"), &|whole| whole == bits);
        let chosen = b.flop(&name(&format!("is_whole_{bits}")), is_whole);
        Form { chosen, class: (bits >= LEAST_GUESSED_BITS).then_some(3), bits }
    }));
    (forms, is_spelt_out & is_shortened)
}

/// A column's bits and how many they are, at [`WRITTEN`].
fn write(b: Block, column: usize, forms: &[Form], difference: Sig, has_classes: Sig) -> (Sig, Sig) {
    let name = |what: &str| format!("column_{column}_{what}");
    let difference = Line::new(b, &name("difference"), difference, 0).at(CHOSEN);
    let room = forms.iter().map(|form| form.bits + form.class.map_or(0, |_| CLASS_BITS)).max().unwrap_or(0);
    // The difference starts at bit 0 or after its class, and each bit is there if a form that long is chosen.
    let cut = |forms: &[(Sig, u32)]| {
        let is_sent = |bit: u32| any(forms.iter().filter(|(_, bits)| *bits > bit).map(|(chosen, _)| *chosen));
        let mut edges: Vec<_> = forms.iter().map(|(_, bits)| *bits).chain([0]).collect();
        edges.sort_unstable();
        concat(edges.windows(2).map(|edge| difference.bits(edge[0]..edge[1]).masked(is_sent(edge[0]))))
    };
    let when = |form: &Form, with_class: bool| match form.class {
        None if with_class => low(),
        None => form.chosen,
        Some(3) => form.chosen & if with_class { has_classes } else { !has_classes },
        Some(_) => {
            if with_class {
                form.chosen
            } else {
                low()
            }
        }
    };
    let [plain, classed] = [false, true]
        .map(|with_class| forms.iter().map(|form| (when(form, with_class), form.bits)).collect::<Vec<_>>());
    let classes = forms.iter().map(|form| (when(form, true), constant(form.class.unwrap_or(0), CLASS_BITS)));
    let bits = cut(&plain).resize(room) | concat([one_hot_mux(CLASS_BITS, classes), cut(&classed)]).resize(room);
    let lengths = plain.into_iter().chain(classed.into_iter().map(|(chosen, bits)| (chosen, CLASS_BITS + bits)));
    let lengths = lengths.filter(|(chosen, _)| !chosen.is_all(false));
    let length = one_hot_mux(
        bits_for(room.into()),
        lengths.map(|(it, bits)| (it, constant(bits.into(), bits_for(room.into())))),
    );
    (b.flop(&name("bits"), bits), b.flop(&name("length"), length))
}

/// The prefix, which ends at its top bit, and its length, at [`WRITTEN`]. `kinds` are literal, run, second and miss.
fn prefix(b: Block, kinds: [Sig; 4], valid: Sig, next_closes: Sig) -> (Sig, Sig) {
    let [literal, run, second, miss] = kinds;
    let follows_run = b.state("follows_run", 1, 0).when(next_closes, low()).when(valid, run);
    let ranks = [[second, literal], [miss, run], [literal, second], [run, miss]];
    let ranks = b.wire("rank", concat(ranks.map(|[after_run, otherwise]| follows_run.mux(after_run, otherwise))));
    let ones = (1..PREFIX_BITS).rev().map(|least| ranks.above(least).any());
    let lengths =
        ranks.each_bit().zip(1..).map(|(chosen, bits)| (chosen, constant(bits, bits_for(PREFIX_BITS.into()))));
    (
        b.flop("aligned_prefix", concat(ones.chain([low()]))),
        b.flop("prefix_bits", one_hot_mux(bits_for(PREFIX_BITS.into()), lengths)),
    )
}

/// The ways to send a gap or a count, each with whether it is chosen, at [`WRITTEN`].
fn number(b: Block, name: &str, is_sent: &Line, value: Sig, is_guessed: Sig, sizes: [u32; 4]) -> Vec<(Sig, Sig)> {
    let (value, is_guessed) =
        (Line::new(b, name, value, 0), Line::new(b, &format!("{name}_is_guessed"), is_guessed, 0));
    let fits = sizes.map(|bits| b.flop(&format!("{name}_fits_{bits}"), !value.at(MEASURED).above(bits).any()));
    let chosen = |what: &str, holds: Sig| b.flop(&format!("{name}_{what}"), is_sent.at(CHOSEN) & holds);
    let sized = sizes.into_iter().enumerate().map(|(class, bits)| {
        let is_smallest = fits[class] & class.checked_sub(1).map_or_else(high, |smaller| !fits[smaller]);
        let code = concat([high(), constant(class as u64, CLASS_BITS), value.at(WRITTEN).bits(0..bits)]);
        (chosen(&format!("in_{bits}_bits"), is_smallest & !is_guessed.at(CHOSEN)), code)
    });
    sized.chain([(chosen("as_guessed", is_guessed.at(CHOSEN)), low())]).collect()
}
