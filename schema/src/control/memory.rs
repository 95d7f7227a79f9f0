//! The memories that hold a core's conditions. Their bytes have addresses after those of the settings.
//!
//! The `env` entry `tracefab_memories` lists them in order as `name:rows:bits`. They cannot be read, and reset leaves
//! them as they are.

use std::fmt;

/// What a memory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// The [`Table`](super::conditions::Table) of the clock domain of this index.
    Table(usize),
    /// The [`StageWord`](super::conditions::StageWord) of each stage after the first.
    Stages,
}

/// Where a memory lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    /// What it holds.
    pub store: Store,
    /// At least one.
    pub rows: u32,
    /// In a row.
    pub bits: u32,
    /// Of the lowest byte of row 0: a multiple of [`Memory::addresses`].
    pub address: u32,
}

impl Memory {
    /// A memory at the first address that suits it, from `free` on.
    pub(super) fn new(store: Store, rows: u32, bits: u32, free: u32) -> Self {
        let memory = Self { store, rows, bits, address: 0 };
        Self { address: free.next_multiple_of(memory.addresses()), ..memory }
    }

    /// Reads what `Display` writes.
    pub(super) fn parse(text: &str, free: u32) -> Option<Self> {
        let [name, rows, bits] = text.split(':').collect::<Vec<_>>()[..] else { return None };
        let store =
            if name == "stages" { Store::Stages } else { Store::Table(name.strip_prefix("table.")?.parse().ok()?) };
        let size = |text: &str| text.parse().ok().filter(|size| (1..=1 << 14).contains(size));
        Some(Self::new(store, size(rows)?, size(bits)?, free)).filter(|memory| memory.end() <= 0x1_0000)
    }

    /// From one row to the next; a power of two.
    pub fn row_addresses(&self) -> u32 {
        self.bits.div_ceil(8).next_power_of_two()
    }

    /// All that it takes; a power of two.
    pub fn addresses(&self) -> u32 {
        self.rows.max(2).next_power_of_two() * self.row_addresses()
    }

    /// The first address after it.
    pub fn end(&self) -> u32 {
        self.address + self.addresses()
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Store::Table(domain) => write!(f, "table.{domain}"),
            Store::Stages => write!(f, "stages"),
        }
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.store, self.rows, self.bits)
    }
}
