//! A stimulus file's lines once they are understood, and the temporary file in which they wait to be played.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

use crate::Port;

/// More steps than fit in this go to disk.
const BYTES_IN_MEMORY: usize = 1 << 20;
const BUFFER_BYTES: usize = 1 << 16;
/// Set in the length of an input that the line leaves out.
const LEFT_OUT: u32 = 1 << 31;

/// One line.
#[derive(Clone, Debug, Default)]
pub(super) struct Step {
    pub cycle: u64,
    pub line: usize,
    /// Its event's index among the records of the domain.
    pub record: usize,
    /// For each input: its port and the length of its value, in four bytes each, and the value.
    inputs: Vec<u8>,
}

impl Step {
    pub fn clear_inputs(&mut self) {
        self.inputs.clear();
    }

    /// `None` is for a field that the line leaves out, which is 0 unless another line of the cycle gives it.
    pub fn add_input(&mut self, port: Port, value: Option<&[u8]>) {
        self.inputs.extend((port.0 as u32).to_le_bytes());
        self.inputs.extend(value.map_or(LEFT_OUT, |value| value.len() as u32).to_le_bytes());
        self.inputs.extend(value.unwrap_or_default());
    }

    pub fn inputs(&self) -> impl Iterator<Item = (Port, Option<&[u8]>)> {
        let mut rest = &self.inputs[..];
        std::iter::from_fn(move || {
            let mut word = || Some(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?));
            let (port, length) = (word()?, word()?);
            Some((Port(port as usize), if length == LEFT_OUT { None } else { rest.split_off(..length as usize) }))
        })
    }
}

/// The steps of one clock domain, in the order of the file.
pub(super) struct Spool {
    file: BufWriter<SpooledTempFile>,
    is_sorted: bool,
    pub last_cycle: u64,
}

impl Spool {
    pub fn new() -> Self {
        let file = BufWriter::with_capacity(BUFFER_BYTES, SpooledTempFile::new(BYTES_IN_MEMORY));
        Self { file, is_sorted: true, last_cycle: 0 }
    }

    pub fn push(&mut self, step: &Step) -> io::Result<()> {
        self.is_sorted &= step.cycle >= self.last_cycle;
        self.last_cycle = self.last_cycle.max(step.cycle);
        let head = [step.cycle, step.line as u64, (step.record as u64) << 32 | step.inputs.len() as u64];
        self.file.write_all(head.map(u64::to_le_bytes).as_flattened())?;
        self.file.write_all(&step.inputs)
    }

    /// In the order of their cycles. Only steps that are not in it yet are all held in memory.
    pub fn sorted(self) -> io::Result<Steps> {
        let file = BufReader::with_capacity(BUFFER_BYTES, self.file.into_inner()?);
        let mut steps = Steps { file, next: None };
        steps.rewind()?;
        if self.is_sorted {
            return Ok(steps);
        }
        let mut all = Vec::new();
        while let Some(step) = steps.peek() {
            all.push(step.clone());
            steps.advance()?;
        }
        all.sort_unstable_by_key(|step| (step.cycle, step.line));
        let mut spool = Self::new();
        all.iter().try_for_each(|step| spool.push(step))?;
        spool.sorted()
    }
}

/// Reads a [`Spool`].
pub(super) struct Steps {
    file: BufReader<SpooledTempFile>,
    next: Option<Step>,
}

impl Steps {
    pub fn peek(&self) -> Option<&Step> {
        self.next.as_ref()
    }

    pub fn advance(&mut self) -> io::Result<()> {
        let mut inputs = self.next.take().unwrap_or_default().inputs;
        if !self.file.fill_buf()?.is_empty() {
            let mut head = [[0; 8]; 3];
            self.file.read_exact(head.as_flattened_mut())?;
            let [cycle, line, sizes] = head.map(u64::from_le_bytes);
            inputs.resize(sizes as u32 as usize, 0);
            self.file.read_exact(&mut inputs)?;
            self.next = Some(Step { cycle, line: line as usize, record: (sizes >> 32) as usize, inputs });
        }
        Ok(())
    }

    pub fn rewind(&mut self) -> io::Result<()> {
        self.file.rewind()?;
        self.advance()
    }
}
