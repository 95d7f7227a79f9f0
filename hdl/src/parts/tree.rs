//! Wide functions cut into pipeline stages. Each returns its result and its latency, which is the number of stages.
//! Only a flag has a reset.

use tracefab_schema::layout::bits_for;

use crate::rtl::{Block, Sig, all, any, concat, high, low, select, xor_all, zeros};

/// The registers of a pipeline that moves in the cycles with `enable`.
#[derive(Clone, Copy, Debug)]
pub struct Stages {
    /// Where they are declared.
    pub block: Block,
    /// High when the pipeline moves.
    pub enable: Sig,
}

impl Stages {
    /// A pipeline that moves in every cycle.
    pub fn flowing(block: Block) -> Self {
        Self { block, enable: high() }
    }

    /// `value`, one stage later.
    pub fn hold(self, name: &str, value: Sig) -> Sig {
        self.block.hold(name, self.enable, value)
    }

    fn noted(self, name: &str, value: Sig, comment: &str) -> Sig {
        self.hold(name, value).note(comment)
    }

    /// `value`, `stages` later.
    pub fn delay(self, name: &str, value: Sig, stages: u32) -> Sig {
        (1..=stages).fold(value, |value, stage| self.hold(&format!("{name}_d{stage}"), value))
    }

    /// `value`, `stages` later; zero after reset.
    pub fn delay_flag(self, name: &str, value: Sig, stages: u32) -> Sig {
        (1..=stages).fold(value, |value, stage| self.block.hold_flag(&format!("{name}_d{stage}"), self.enable, value))
    }

    /// The OR of the bits of `terms`, with at most `unregistered` of them left for after the last stage.
    pub fn any(self, name: &str, mut terms: Sig, unregistered: u32) -> (Sig, u32) {
        let mut stages = 0;
        while terms.width() > unregistered {
            stages += 1;
            terms = self.noted(
                &format!("{name}_{stages}"),
                concat(terms.chunks(16).into_iter().map(Sig::any)),
                "An OR of every sixteen",
            );
        }
        (terms.any(), stages)
    }

    /// The sum of `terms`, each a value and the most it can be. The last addition is not registered.
    pub fn sum(self, name: &str, mut terms: Vec<(Sig, u32)>) -> (Sig, u32) {
        let mut stages = 0;
        while terms.len() > 1 {
            stages += 1;
            let pairs = terms.chunks(2).enumerate().map(|(pair, terms)| {
                let most = terms.iter().map(|term| term.1).sum();
                let width = bits_for(u64::from(most));
                let name = format!("{name}_{stages}_{pair}");
                let held = terms
                    .iter()
                    .zip(["a", "b"])
                    .map(|(term, side)| self.noted(&format!("{name}{side}"), term.0, "A term of the sum"));
                (self.block.wire(&name, held.fold(zeros(width), |sum, term| sum + term.resize(width))), most)
            });
            terms = pairs.collect();
        }
        (terms.first().map_or(zeros(1), |term| term.0), stages)
    }

    /// How many bits of `bits` are set.
    pub fn count_ones(self, name: &str, bits: Sig) -> (Sig, u32) {
        self.sum(name, bits.chunks(4).into_iter().map(|four| (count_few(four), four.width())).collect())
    }

    /// `options[index]`, four to one in each stage.
    pub fn select(self, name: &str, index: Sig, options: Vec<Sig>) -> (Sig, u32) {
        self.select_by(name, &self.digits(&format!("{name}_index"), index), options)
    }

    /// The same, by [`Stages::digits`] that several selections share.
    pub fn select_by(self, name: &str, digits: &[Sig], mut options: Vec<Sig>) -> (Sig, u32) {
        let (width, mut stages) = (options[0].width(), 0);
        while options.len() > 1 {
            let picked = concat(options.chunks(4).map(|four| select(digits[stages as usize], four)));
            stages += 1;
            options = self
                .noted(&format!("{name}_{stages}"), picked, "One of every four, by two bits of the index")
                .chunks(width);
        }
        (options[0], stages)
    }

    /// Bit `index` of the constant `table`. One gate holds sixteen bits of it.
    pub fn look_up(self, name: &str, index: Sig, table: Sig) -> (Sig, u32) {
        let sixteens = table.chunks(16).into_iter().enumerate().map(|(at, sixteen)| {
            let named = sixteen.resize(16).named(&format!("{}S_{at}", name.to_uppercase()));
            if sixteen.is_all(false) { low() } else { named.part(index, 1) }
        });
        let sixteens = self.noted(&format!("{name}_rows"), concat(sixteens), "One of every sixteen bits of the table");
        let (bit, stages) = self.select(name, self.hold(&format!("{name}_row"), index.above(4)), sixteens.chunks(1));
        (bit, 1 + stages)
    }

    /// `index` two bits at a time, from the lowest, each pair a stage later than the one before.
    pub fn digits(self, name: &str, index: Sig) -> Vec<Sig> {
        let digits = index.chunks(2).into_iter().zip(0..);
        digits.map(|(digit, stage)| self.delay(&format!("{name}_digit{stage}"), digit, stage)).collect()
    }

    /// The low `width` bits of `value` shifted up by `amount` units of `unit` bits, two bits of `amount` in each stage.
    pub fn shift_up(self, name: &str, value: Sig, amount: Sig, unit: u32, width: u32) -> (Sig, u32) {
        let shifted = |value: Sig, bits: u32| concat([zeros(bits), value]).resize(width.min(value.width() + bits));
        let (value, stages) = self.move_up(name, value, amount, unit, shifted);
        (value.resize(width), stages)
    }

    /// `value` moved up by `amount` units of `unit` bits, two bits of `amount` in each stage. Bits that leave the top
    /// come in at the bottom.
    pub fn rotate(self, name: &str, value: Sig, amount: Sig, unit: u32) -> (Sig, u32) {
        self.move_up(name, value, amount, unit, |value, bits| {
            let cut = value.width() - bits % value.width();
            concat([value.above(cut), value.bits(0..cut)])
        })
    }

    /// Each bit of `amount` has a two-way multiplexer of its own, since synthesis makes a four-way one half as large again.
    fn move_up(
        self,
        name: &str,
        mut value: Sig,
        amount: Sig,
        unit: u32,
        moved: impl Fn(Sig, u32) -> Sig,
    ) -> (Sig, u32) {
        let (digits, mut bits) = (self.digits(&format!("{name}_amount"), amount), unit);
        for (digit, stage) in digits.iter().zip(1..) {
            for moves in digit.each_bit() {
                let further = moved(value, bits);
                value =
                    self.block.wire(&format!("{name}_by_{bits}"), moves.mux(further, value.resize(further.width())));
                bits *= 2;
            }
            value = self.noted(&format!("{name}_{stage}"), value, "Moved up by two more bits of the amount");
        }
        (value, digits.len() as u32)
    }
}

/// The number of ones among at most four bits, as one gate for each bit of the result.
fn count_few(few: Sig) -> Sig {
    let bits: Vec<_> = few.resize(4).each_bit().collect();
    let pairs = (0..4).flat_map(|a| (0..a).map(move |b| (a, b))).map(|(a, b)| bits[a] & bits[b]);
    let four = all(bits.clone());
    concat([xor_all(bits.clone()), any(pairs) & !four, four]).resize(bits_for(u64::from(few.width())))
}
