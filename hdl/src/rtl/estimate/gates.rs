//! A network of one-bit gates in which constants are folded and equal gates are shared, and its cover by LUTs.

use std::collections::HashMap;
use std::ops::Not;

/// A gate's output, or its inverse.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Bit {
    pub gate: usize,
    is_inverted: bool,
}

pub(super) const LOW: Bit = Bit { gate: 0, is_inverted: false };
pub(super) const HIGH: Bit = Bit { gate: 0, is_inverted: true };

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        Bit { is_inverted: !self.is_inverted, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    And,
    Xor,
    Mux,
}

/// Each gate's inputs. One without any is a source, such as a flip-flop. The first is the constant.
pub(super) struct Gates {
    inputs: Vec<Vec<usize>>,
    known: HashMap<(Kind, [Bit; 3]), Bit>,
}

/// The LUTs that a network needs.
pub(super) struct Cover {
    /// For each gate, how many LUTs and roots read it.
    pub readers: Vec<u32>,
    pub luts: u32,
}

impl Gates {
    pub fn new() -> Self {
        Self { inputs: vec![Vec::new()], known: HashMap::new() }
    }

    pub fn source(&mut self) -> Bit {
        self.inputs.push(Vec::new());
        Bit { gate: self.inputs.len() - 1, is_inverted: false }
    }

    pub fn is_source(&self, bit: Bit) -> bool {
        self.inputs[bit.gate].is_empty()
    }

    fn gate(&mut self, kind: Kind, inputs: [Bit; 3]) -> Bit {
        *self.known.entry((kind, inputs)).or_insert_with(|| {
            self.inputs.push(inputs.iter().map(|input| input.gate).filter(|gate| *gate != LOW.gate).collect());
            Bit { gate: self.inputs.len() - 1, is_inverted: false }
        })
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (a, b) if a == LOW || a == !b => LOW,
            (a, b) if a == HIGH || a == b => b,
            (a, b) => self.gate(Kind::And, [a, b, LOW]),
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (LOW, b) => b,
            (HIGH, b) => !b,
            (a, b) => self.gate(Kind::Xor, [a, b, LOW]),
        }
    }

    pub fn mux(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Bit {
        if then == otherwise {
            then
        } else if [condition, then, otherwise].iter().any(|bit| bit.gate == LOW.gate) {
            let (then, otherwise) = (self.and(condition, then), self.and(!condition, otherwise));
            self.or(then, otherwise)
        } else {
            self.gate(Kind::Mux, [condition, then, otherwise])
        }
    }

    /// `&`, `|` or `^` over `bits`, as a balanced tree.
    pub fn reduce(&mut self, operator: &str, bits: &[Bit]) -> Bit {
        if let [only] = bits {
            return *only;
        }
        let (lower, upper) = bits.split_at(bits.len().next_power_of_two() / 2);
        let (a, b) = (self.reduce(operator, lower), self.reduce(operator, upper));
        match operator {
            "&" => self.and(a, b),
            "|" => self.or(a, b),
            _ => self.xor(a, b),
        }
    }

    /// Covers everything that `roots` read. A LUT swallows the gates that only it reads, and small shared ones, for as
    /// long as it has inputs left.
    pub fn cover(&self, roots: &[Bit], lut_inputs: usize) -> Cover {
        let fan_out = self.readers(roots, &self.inputs);
        let mut cuts: Vec<Vec<usize>> = Vec::with_capacity(self.inputs.len());
        for inputs in &self.inputs {
            let can_be_swallowed =
                |gate: &usize| !cuts[*gate].is_empty() && (fan_out[*gate] == 1 || cuts[*gate].len() <= 2);
            let mut swallowed: Vec<_> = inputs.iter().copied().filter(can_be_swallowed).collect();
            swallowed.sort_by_key(|gate| (fan_out[*gate] > 1, cuts[*gate].len()));
            let cut = loop {
                let leaves = |gate: &usize| if swallowed.contains(gate) { cuts[*gate].clone() } else { vec![*gate] };
                let mut cut: Vec<_> = inputs.iter().flat_map(leaves).collect();
                cut.sort_unstable();
                cut.dedup();
                if cut.len() <= lut_inputs || swallowed.pop().is_none() {
                    break cut;
                }
            };
            cuts.push(cut);
        }
        let readers = self.readers(roots, &cuts);
        let luts = cuts.iter().zip(&readers).filter(|(cut, readers)| !cut.is_empty() && **readers > 0).count();
        Cover { readers, luts: luts as u32 }
    }

    fn readers(&self, roots: &[Bit], inputs: &[Vec<usize>]) -> Vec<u32> {
        let mut readers = vec![0; self.inputs.len()];
        roots.iter().for_each(|root| readers[root.gate] += 1);
        for gate in (0..inputs.len()).rev() {
            if readers[gate] > 0 {
                inputs[gate].iter().for_each(|input| readers[*input] += 1);
            }
        }
        readers
    }
}
