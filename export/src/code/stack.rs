//! The call stack of a CPU, from the addresses of all of its instructions.
//!
//! The instruction before each address says how control got there: by a call, a return or a jump, and if it could not
//! have, by a trap. Frames from before the trace began are unknown, so the bottom one gives way to its caller.

use super::Elf;
use super::riscv::Flow;

/// A program that is not the traced one would seem to trap without end.
const DEEPEST: usize = 1024;

/// An index into [`Elf::functions`]; `None` is code that no function has.
pub type FunctionId = Option<usize>;

/// What happens to the top of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// A function starts, at a call, a tail call or a trap.
    Called(FunctionId),
    /// A function is found to be running.
    Found(FunctionId),
    Left(FunctionId),
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    function: FunctionId,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// With the address that it returns to.
    Call(u64),
    Trap,
    Unknown,
}

#[derive(Debug, Default)]
pub struct Stack(Vec<Frame>);

impl Stack {
    /// Moves from the instruction at `from` to the next that ran, at `to`. With no `from`, only the function is followed.
    #[inline]
    pub fn step(&mut self, elf: &Elf, from: Option<u64>, to: u64, function: FunctionId, tell: &mut impl FnMut(Change)) {
        let flow = from.filter(|from| *from != to && !self.0.is_empty()).and_then(|from| elf.flow_at(from));
        let is_entry = || function.is_some_and(|index| elf.functions()[index].addresses.start == to);
        match flow {
            Some((Flow::Call { target }, next)) => {
                let target = target.unwrap_or(to);
                self.push(elf.function_at(target), Origin::Call(next), tell);
                if target != to {
                    self.push(function, Origin::Trap, tell);
                }
            }
            Some((Flow::Return, _)) => {
                let returning = self.0.iter().rposition(|frame| frame.origin == Origin::Call(to));
                let was_called = matches!(self.0.last(), Some(Frame { origin: Origin::Call(_), .. }));
                self.truncate(returning.unwrap_or(self.0.len() - 1), tell);
                if returning.is_none() && was_called && is_entry() {
                    self.push(function, Origin::Trap, tell);
                }
            }
            Some((Flow::TrapReturn, _)) => {
                self.truncate(self.0.iter().rposition(|frame| frame.origin == Origin::Trap).unwrap_or(0), tell);
                // Another trap may come before the first instruction of the interrupted code.
                if !self.0.is_empty() && is_entry() && self.top() != Some(function) {
                    self.push(function, Origin::Trap, tell);
                }
            }
            Some((Flow::Next, next)) if to != next => self.push(function, Origin::Trap, tell),
            Some((Flow::Branch { target }, next)) if to != next && to != target => {
                self.push(function, Origin::Trap, tell)
            }
            Some((Flow::Jump { target: Some(target) }, _)) if to != target => self.push(function, Origin::Trap, tell),
            Some(_) if self.top() != Some(function) => {
                // A tail call returns to where its caller would have.
                let origin = self.0[self.0.len() - 1].origin;
                self.truncate(self.0.len() - 1, tell);
                self.push(function, origin, tell);
            }
            _ => {}
        }
        if self.top() != Some(function) {
            self.find(function, tell);
        }
    }

    fn top(&self) -> Option<FunctionId> {
        self.0.last().map(|frame| frame.function)
    }

    /// Makes `function` the top, as after `longjmp` or a switch of tasks.
    #[cold]
    fn find(&mut self, function: FunctionId, tell: &mut impl FnMut(Change)) {
        let depth = self.0.iter().rposition(|frame| frame.function == function).map(|index| index + 1);
        self.truncate(depth.unwrap_or(0), tell);
        if depth.is_none() {
            self.0.push(Frame { function, origin: Origin::Unknown });
            tell(Change::Found(function));
        }
    }

    fn push(&mut self, function: FunctionId, origin: Origin, tell: &mut impl FnMut(Change)) {
        if self.0.len() == DEEPEST {
            self.truncate(0, tell);
        }
        self.0.push(Frame { function, origin });
        tell(Change::Called(function));
    }

    /// Leaves all but the lowest `depth` frames.
    pub fn truncate(&mut self, depth: usize, tell: &mut impl FnMut(Change)) {
        self.0.drain(depth..).rev().for_each(|frame| tell(Change::Left(frame.function)));
    }
}
