//! Runs the serial packer's program: one step at a time, and a bit in each cycle.

use tracefab_schema::layout::bits_for;

use super::program::{From, Group, Into, Place, Step};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, any, concat, constant, high, low, one_hot_mux, zeros};

const PLACE_BITS: u32 = 3;
/// Each place in the scratch memory holds 64 bits.
const OFFSET_BITS: u32 = 6;

pub struct Engine {
    b: Block,
    /// Each step with its register. One of those is set, or else `resting`.
    steps: Vec<(Step, Sig)>,
    pub resting: Sig,
    /// The last cycle of a step or a rest, and the first of the next.
    pub leaving: Sig,
    pub entered: Sig,
}

/// The bits that go into the packet.
pub struct Output {
    pub bit: Sig,
    pub valid: Sig,
    /// They belong to the packet's fields.
    pub is_field: Sig,
}

impl Engine {
    pub fn new(b: Block, groups: Vec<Group>) -> Self {
        let resting = b.state("resting", 1, 1).note("Between jobs");
        let leaving = b.state("leaving", 1, 0).note("The next step that is wanted takes over");
        let (mut steps, mut arriving) = (Vec::new(), resting);
        for group in groups.into_iter().filter(|group| !group.steps.is_empty()) {
            let passed_by = arriving & !group.wanted;
            arriving = arriving & group.wanted;
            for step in group.steps {
                let active = b.state(&format!("step_{}", step.name), 1, 0);
                active.otherwise(leaving.gate(arriving & step.wanted, active));
                arriving = active | (arriving & !step.wanted);
                steps.push((step, active));
            }
            arriving = b.wire(&format!("after_{}", steps[steps.len() - 1].0.name), arriving | passed_by);
        }
        resting.otherwise(leaving.gate(arriving, resting));
        Self { b, steps, resting, leaving, entered: b.state("entered", 1, 1).otherwise(leaving) }
    }

    /// High during the steps for which `is_one` holds.
    pub fn during(&self, is_one: impl Fn(&Step) -> bool) -> Sig {
        any(self.steps.iter().filter(|step| is_one(&step.0)).map(|step| step.1))
    }

    pub fn in_step(&self, name: &str) -> Sig {
        self.during(|step| step.name == name)
    }

    /// High during the last step that writes the packet's fields.
    pub fn in_last_field(&self) -> Sig {
        self.steps.iter().rfind(|step| step.0.into == Into::Fields).map_or_else(low, |step| step.1)
    }

    /// A rest ends after `wake`. `first_value` gives, for a place that is read before it is first written, whether it
    /// has been written and its value until then.
    pub fn run(&self, wake: Sig, first_value: impl Fn(Place) -> (Sig, u64)) -> Output {
        let (b, flow) = (self.b, Stages::flowing(self.b));
        let widest = self.steps.iter().map(|(step, _)| if let From::Bits(bits) = step.from { bits.width() } else { 0 });
        let index = b.reg("index", bits_for(widest.fold(1 << OFFSET_BITS, u32::max) as u64 - 1));
        let lasts = self.steps.iter().map(|(step, active)| (*active, step.last.resize(index.width())));
        let last_index = b.flop("last_index", one_hot_mux(index.width(), lasts));
        let running = b.state("running", 1, 0).note("The step's bit at `index` sets out");
        running.otherwise((self.entered & !self.resting) | (running & !index.equals(last_index)));
        index.when(!running, zeros(index.width())).otherwise(index.plus(1));

        let digits = flow.digits("index", index);
        let stages = digits.len() as u32;
        let bit_of = |name: &str, bits: Sig| {
            let (bit, taken) = match bits.is_constant() {
                true => flow.look_up(name, index, bits),
                false => flow.select_by(name, &digits, bits.chunks(1)),
            };
            flow.delay(name, bit, stages - taken)
        };
        let place_of = |name: &str, pick: fn(&Step) -> Place| {
            let places = self.steps.iter().map(|(step, active)| (*active, constant(pick(step) as u64, PLACE_BITS)));
            b.flop(name, one_hot_mux(PLACE_BITS, places))
        };
        let scratch = b.memory("scratch", 1, 1 << (PLACE_BITS + OFFSET_BITS));
        let source =
            place_of("source", |step| if let From::Scratch(place) = step.from { place } else { Place::Nowhere });
        let recalled = b.read(scratch, "recalled", high(), concat([index.bits(0..OFFSET_BITS), source]));

        // Steps with the same bits share one tree of multiplexers.
        let mut sources: Vec<(String, Sig, Sig)> = Vec::new();
        let mut recalls = low();
        for (step, active) in &self.steps {
            let (bits, chosen) = match step.from {
                From::Bits(bits) => (bits, *active),
                From::Scratch(place) => {
                    let (is_written, value) = first_value(place);
                    recalls = recalls | (*active & is_written);
                    (constant(value, 64), *active & !is_written)
                }
            };
            match sources.iter_mut().find(|source| source.1.is_same(bits)) {
                Some(source) => source.2 = source.2 | chosen,
                None => sources.push((format!("{}_bit", step.name), bits, chosen)),
            }
        }
        let direct = sources.iter().filter(|source| !source.1.is_all(false));
        let direct = any(direct.map(|(name, bits, chosen)| bit_of(name, *bits) & *chosen));
        let chosen =
            b.flop("chosen", direct | (flow.delay("recalled", recalled, stages - 1) & b.flop("recalls", recalls)));
        let addends = self.steps.iter().filter(|step| step.0.addend.width() > 0);
        let addend = b.flop("addend", any(addends.map(|(step, active)| bit_of("addend_bit", step.addend) & *active)));

        let in_last_tree = flow.delay_flag("running", running, stages - 1);
        let nearly_chosen = b.flag("nearly_chosen", in_last_tree);
        let has_chosen = b.flag("has_chosen", nearly_chosen);
        let carry = b.reg("carry", 1);
        let first_carry = any(self.steps.iter().map(|(step, active)| *active & step.carry));
        carry.otherwise(has_chosen.mux((chosen & addend) | (carry & (chosen | addend)), first_carry));
        let (bit, has_bit) = (b.flop("bit", chosen ^ addend ^ carry), b.flag("has_bit", has_chosen));
        let is_last = nearly_chosen & !in_last_tree;
        self.leaving.otherwise(wake | is_last);

        // A bit is kept some cycles after it was recalled, so the two never meet at one address.
        let offset = b.reg("offset", OFFSET_BITS);
        let restart = b.flop("restart", self.entered & !self.during(|step| step.appends));
        offset.when(restart, zeros(OFFSET_BITS)).otherwise(offset + has_bit.resize(OFFSET_BITS));
        b.write(scratch, has_bit, concat([offset, place_of("target", |step| step.keep)]), bit);
        Output {
            bit,
            valid: b.flag("valid", has_chosen & !self.during(|step| step.into == Into::Nothing)),
            is_field: b.flop("is_field", self.during(|step| step.into == Into::Fields)),
        }
    }
}
