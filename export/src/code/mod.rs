//! Programs by name: the functions, lines and call stacks behind fields that have `show = "code"`.

mod elf;
mod follow;
mod profile;
mod riscv;
mod stack;

pub use self::elf::{Elf, ElfError, Function};
pub(crate) use self::follow::{Follower, Observer, Place, Probe};
pub use self::profile::{Counted, FunctionStats, Profile};
pub(crate) use self::profile::{draw, profiles};
pub(crate) use self::stack::Change;

/// The name of all addresses that no function has.
pub(crate) const UNKNOWN: &str = "(unknown)";
