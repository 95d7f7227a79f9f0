//! Runs the serial packer's program: one step at a time, and a bit in each cycle.
//!
//! A bit passes a stage of multiplexers for every two bits of its index, then a stage that chooses among the steps'
//! sources, then a one-bit adder. The next step starts when the last bit is nearly through. Reset ends any step.

use tracefab_schema::layout::bits_for;

use crate::parts::tree::Stages;
use crate::path::admission::Count;
use crate::rtl::{Block, Machine, Sig, any, concat, constant, high, low, one_hot_mux, snake_case, zeros};

const PLACE_BITS: u32 = 3;
/// Each place in the scratch memory holds 64 bits.
const OFFSET_BITS: u32 = 6;
/// Cycles from an address to the scratch memory's bit.
const SCRATCH_LATENCY: u32 = 2;

/// The steps that a program can have, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// Between jobs.
    Rest,
    CountLoss,
    CountMissedLaps,
    CountLap,
    KeepContentSize,
    Padding,
    KeepPacketSize,
    Header,
    PacketSize,
    ContentSize,
    BeginTime,
    EndTime,
    EndLaps,
    Sequence,
    Discarded,
    Context,
    Alignment,
    EventId,
    EventTime,
    EventLaps,
    Body,
}

/// Places in the scratch memory. Registers for these would be a fifth of the whole core.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Takes the bits of every step that keeps none.
    Nowhere,
    ContentSize,
    PacketSize,
    /// When the last packet ended, and so the open one began.
    Boundary,
    Sequence,
    Discarded,
    /// The time above the bits that rows carry.
    Laps,
}

/// Where a step's bits come from.
#[derive(Clone, Copy)]
pub enum Origin {
    Bits(Sig),
    Scratch(Place),
}

/// Where they go, besides the scratch memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    Nothing,
    /// The packet, in the trace's bit order.
    Events,
    /// The packet, each byte from its lowest bit.
    Fields,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub state: State,
    pub wanted: Sig,
    /// The index of its last bit.
    pub last: Sig,
    pub from: Origin,
    pub to: Destination,
    pub keep: Place,
    /// It goes on where the step before it stopped in `keep`.
    pub appends: bool,
    /// Added to the bits on their way.
    pub addend: Option<Count>,
    pub carry: Sig,
}

/// Steps that run together or not at all.
pub struct Group {
    pub wanted: Sig,
    pub steps: Vec<Step>,
}

pub struct Engine {
    b: Block,
    steps: Vec<Step>,
    machine: Machine<State>,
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

impl Step {
    /// A step of `bits` bits that is always wanted, unless there are none.
    pub fn new(state: State, bits: u32, from: Origin, to: Destination) -> Self {
        let last = constant((bits.max(1) - 1).into(), u32::BITS);
        let (wanted, keep) = (if bits > 0 { high() } else { low() }, Place::Nowhere);
        Self { state, wanted, last, from, to, keep, appends: false, addend: None, carry: low() }
    }
}

impl Engine {
    /// Each step leads to the next one that is wanted, and the last to a rest.
    pub fn new(b: Block, groups: Vec<Group>) -> Self {
        let in_groups =
            groups.iter().enumerate().flat_map(|(at, group)| group.steps.iter().map(move |step| (at, *step)));
        let steps: Vec<_> = in_groups.filter(|(at, step)| !(groups[*at].wanted & step.wanted).is_all(false)).collect();
        let states: Vec<_> = [State::Rest].into_iter().chain(steps.iter().map(|(_, step)| step.state)).collect();
        let machine = b.one_hot_machine("step", &states);
        let leaving = b.state("leaving", 1, 0).note("The next step that is wanted takes over");

        for (done, from) in states.iter().enumerate() {
            let own_group = done.checked_sub(1).map(|at| steps[at].0);
            for (group, step) in &steps[done..] {
                let group_is_wanted = if own_group == Some(*group) { high() } else { groups[*group].wanted };
                machine.go(*from, leaving & group_is_wanted & step.wanted, step.state);
            }
            if *from != State::Rest {
                machine.go(*from, leaving, State::Rest);
            }
        }
        let entered = b.state("entered", 1, 1).note("The first cycle of a step").otherwise(leaving);
        Self { b, steps: steps.into_iter().map(|(_, step)| step).collect(), machine, leaving, entered }
    }

    /// High during `state`; always low if this program has no such step.
    pub fn is(&self, state: State) -> Sig {
        if state == State::Rest { self.machine.is(state) } else { self.during(|step| step.state == state) }
    }

    /// High during the last step that writes the packet's fields.
    pub fn in_last_field(&self) -> Sig {
        self.steps.iter().rfind(|step| step.to == Destination::Fields).map_or_else(low, |step| self.is(step.state))
    }

    fn during(&self, is_one: impl Fn(&Step) -> bool) -> Sig {
        any(self.steps.iter().filter(|step| is_one(step)).map(|step| self.machine.is(step.state)))
    }

    /// A register for what `value` gives for the current step.
    fn by_step(&self, name: &str, width: u32, value: impl Fn(&Step) -> Sig) -> Sig {
        self.b.flop(name, one_hot_mux(width, self.steps.iter().map(|step| (self.is(step.state), value(step)))))
    }

    fn place_by_step(&self, name: &str, place: impl Fn(&Step) -> Place) -> Sig {
        let code = |place: Place| {
            constant(place as u64, PLACE_BITS).named(&format!("AT_{}", snake_case(place).to_uppercase()))
        };
        self.by_step(name, PLACE_BITS, |step| code(place(step)))
    }

    /// A rest ends after `wake`. `first_value` gives, for a place that is read before it is first written, whether it
    /// has been written and its value until then.
    pub fn run(&self, wake: Sig, first_value: impl Fn(Place) -> (Sig, u64)) -> Output {
        let (b, flow) = (self.b, Stages::flowing(self.b));
        let widths = self.steps.iter().map(|step| if let Origin::Bits(bits) = step.from { bits.width() } else { 0 });
        let index_bits = bits_for(u64::from(widths.fold(1 << OFFSET_BITS, u32::max)) - 1);
        let index = b.reg("index", index_bits).note("The bit of the step that sets out");
        let last_index = self.by_step("last_index", index_bits, |step| step.last.resize(index_bits));
        let running = b.state("running", 1, 0).note("A bit sets out");
        running.otherwise((self.entered & !self.is(State::Rest)) | (running & !index.equals(last_index)));
        index.when(!running, zeros(index_bits)).otherwise(index.plus(1));

        let digits = flow.digits("index", index);
        let tree_stages = digits.len() as u32;
        let bit_of = |name: &str, bits: Sig| {
            let (bit, taken) = match bits.is_constant() {
                true => flow.look_up(name, index, bits),
                false => flow.select_by(name, &digits, bits.chunks(1)),
            };
            flow.delay(name, bit, tree_stages - taken)
        };
        let scratch = b.memory("scratch", 1, 1 << (PLACE_BITS + OFFSET_BITS));
        let read_place = self.place_by_step("read_place", |step| match step.from {
            Origin::Scratch(place) => place,
            Origin::Bits(_) => Place::Nowhere,
        });
        let read_address = concat([index.bits(0..OFFSET_BITS), read_place]);
        let recalled = b.read_registered(scratch, "scratch_bit", high(), read_address, high());
        let recalled = flow.delay("scratch_bit", recalled, tree_stages - SCRATCH_LATENCY);

        let (sources, reads_scratch) = self.sources(first_value);
        let direct = any(sources.iter().map(|(name, bits, chosen)| bit_of(name, *bits) & *chosen));
        let augend = b.flop("augend", direct | (recalled & b.flop("reads_scratch", reads_scratch)));
        augend.note("The step's bit, on its way into the adder");

        let in_last_tree = flow.delay_flag("running", running, tree_stages - 1);
        let leaves_tree = b.flag("leaves_tree", in_last_tree);
        let addends = self.steps.iter().filter_map(|step| {
            let Count { value, shift } = step.addend?;
            let takes = b.flag(&format!("{}_takes_bit", snake_case(step.state)), in_last_tree & self.is(step.state));
            shift.drive(takes);
            Some(value & takes)
        });
        let addend = b.flop("addend", any(addends)).note("The bit of a count that is added to the augend");
        let in_adder = b.flag("in_adder", leaves_tree);
        let carry = b.reg("carry", 1).note("Of the one-bit adder; set beforehand by a step that counts");
        let first_carry = any(self.steps.iter().map(|step| self.is(step.state) & step.carry));
        carry.otherwise(in_adder.mux((augend & addend) | (carry & (augend | addend)), first_carry));
        let (bit, has_sum) = (b.flop("sum_bit", augend ^ addend ^ carry), b.flag("has_sum", in_adder));
        self.leaving.otherwise(wake | (leaves_tree & !in_last_tree));

        // A bit is kept some cycles after it was read, so the two never meet at one address.
        let offset = b.reg("write_offset", OFFSET_BITS).note("Within the place in the scratch memory");
        let restart = b.flop("restart_offset", self.entered & !self.during(|step| step.appends));
        offset.when(restart, zeros(OFFSET_BITS)).otherwise(offset + has_sum.resize(OFFSET_BITS));
        b.write(scratch, has_sum, concat([offset, self.place_by_step("write_place", |step| step.keep)]), bit);
        Output {
            bit,
            valid: b.flag("sum_is_sent", in_adder & !self.during(|step| step.to == Destination::Nothing)),
            is_field: b.flop("is_field", self.during(|step| step.to == Destination::Fields)),
        }
    }

    /// The name, the bits and the select of each tree of multiplexers, and whether the scratch memory is read instead.
    /// Steps with the same bits share a tree.
    fn sources(&self, first_value: impl Fn(Place) -> (Sig, u64)) -> (Vec<(String, Sig, Sig)>, Sig) {
        let (mut sources, mut reads_scratch) = (Vec::<(String, Sig, Sig)>::new(), low());
        for step in &self.steps {
            let active = self.is(step.state);
            let (bits, chosen) = match step.from {
                Origin::Bits(bits) => (bits, active),
                Origin::Scratch(place) => {
                    let (is_written, value) = first_value(place);
                    reads_scratch = reads_scratch | (active & is_written);
                    (constant(value, 1 << OFFSET_BITS), active & !is_written)
                }
            };
            match sources.iter_mut().find(|source| source.1.is_same(bits)) {
                _ if bits.is_all(false) => {}
                Some(source) => source.2 = source.2 | chosen,
                None => sources.push((format!("{}_bit", snake_case(step.state)), bits, chosen)),
            }
        }
        (sources, reads_scratch)
    }
}
