//! Runs Babeltrace, the reference reader of CTF.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::values::{FlatEvent, Leaf};

/// A release of Babeltrace to read traces with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Babeltrace {
    /// The system's `babeltrace2`, which is 2.0 on Debian 12.
    V2_0,
    /// Release 2.1, which reads CTF 2 as well.
    V2_1,
}

/// What a reader made of a trace.
#[derive(Debug, Default)]
pub struct Reading {
    /// In the order that they were read.
    pub events: Vec<FlatEvent>,
    /// The events that it reports as discarded.
    pub discarded: u64,
}

impl Babeltrace {
    /// Both, unless `scripts/test` has found, and reported, that 2.1 cannot be had.
    pub fn available() -> &'static [Self] {
        if env::var_os("TRACEFAB_WITHOUT_BABELTRACE_2_1").is_some() { &[Self::V2_0] } else { &[Self::V2_0, Self::V2_1] }
    }

    /// A command that runs it.
    pub fn command(self) -> Command {
        match self {
            Self::V2_0 => Command::new("babeltrace2"),
            Self::V2_1 => Command::new(crate::project_path("scripts/babeltrace-2.1")),
        }
    }

    /// Panics unless it prints no event of a compressed trace, and names the reason.
    pub fn assert_refuses(self, trace: &Path) {
        let output = self.command().arg(trace).output().expect("run scripts/install-tools");
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && output.stdout.is_empty(), "{self:?} reads a compressed trace");
        assert!(
            complaint.contains("compressed_by_tracefab") || complaint.contains("extension"),
            "{self:?}: {complaint}"
        );
    }

    /// Reads a trace whose strings and labels have no quotes. Panics on any warning but of discarded events.
    pub fn read(self, trace: &Path) -> Reading {
        let output = crate::run(self.command().args(["--clock-cycles", "--no-delta", "--color=never"]).arg(trace));
        let discarded = |line: &str| {
            let count = line.strip_prefix("WARNING: Tracer discarded ").and_then(|rest| rest.split_once(" event"));
            count.and_then(|(count, _)| count.parse::<u64>().ok()).unwrap_or_else(|| panic!("{self:?} warns: {line}"))
        };
        let event = |line: &str| parse_event(line).unwrap_or_else(|| panic!("{self:?} prints: {line}"));
        Reading {
            events: String::from_utf8_lossy(&output.stdout).lines().map(event).collect(),
            discarded: String::from_utf8_lossy(&output.stderr).lines().map(discarded).sum(),
        }
    }
}

/// Parses `[00000000000000000007] irq: { line = 3, state = ( "idle" : container = 0 ) }`.
fn parse_event(line: &str) -> Option<FlatEvent> {
    let (cycles, rest) = line.strip_prefix('[')?.split_once("] ")?;
    let (name, mut rest) = rest.split_once(": ").or_else(|| Some((rest.strip_suffix(':')?, "")))?;
    let mut values = Vec::new();
    while let Some((before, mut value)) = rest.split_once(" = ") {
        let name = before.rsplit(' ').next()?.to_owned();
        if value.starts_with('(') {
            value = value.split_once("container = ")?.1;
        }
        rest = value;
        if let Some(quoted) = value.strip_prefix('"') {
            let (text, after) = quoted.split_once('"')?;
            values.push((name, Leaf::Text(text.into())));
            rest = after;
        } else if !value.starts_with(['{', '[']) {
            values.push((name, parse_number(value.split([' ', ',']).next()?)?));
        }
    }
    Some(FlatEvent { cycles: cycles.parse().ok()?, name: name.into(), values })
}

fn parse_number(text: &str) -> Option<Leaf> {
    let bits = |digits, radix| u64::from_str_radix(digits, radix).ok().map(Leaf::PrintedBits);
    match text.as_bytes() {
        b"true" | b"false" => Some(Leaf::PrintedBits((text == "true").into())),
        [b'0', b'x', ..] => bits(&text[2..], 16),
        [b'0', b'b', ..] => bits(&text[2..], 2),
        [b'0', b'0'..=b'7', ..] => bits(text, 8),
        _ => Some(Leaf::PrintedNumber(text.into())),
    }
}
