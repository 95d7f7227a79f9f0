//! Writes a first schema for a design: its clocks, its reset, and the state machines and buses in it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::rc::Rc;

use tracefab_design::{BusSignals, Design, Shape, Signal, Sources, is_clock_name};

use super::Connector;
use super::analyser::field_name;

/// Each bus, a signal that tells it from those after it, and one that every place along one such bus shares.
const BUSES: [(&str, &str, &str); 7] = [
    ("axi4", "awlen", "awvalid"),
    ("axi4-lite", "awvalid", "awvalid"),
    ("axi4-stream", "tvalid", "tvalid"),
    ("wishbone-pipelined", "stall", "stb"),
    ("wishbone", "stb", "stb"),
    ("apb", "penable", "psel"),
    ("ahb-lite", "htrans", "htrans"),
];
/// Buses, and state machines, beyond which the others are written as comments.
const MOST_TRACED: usize = 8;
/// Characters of a list that stays on one line.
const LONGEST_LIST: usize = 100;

/// What was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    /// The schema.
    pub text: String,
    /// The path of the main clock, if the design has one.
    pub clock: Option<String>,
    /// The expression for the reset.
    pub reset: Option<String>,
    /// How many state machines it has.
    pub state_machines: usize,
    /// How many buses it has.
    pub buses: usize,
}

/// A table of the schema, and the clock that it needs.
struct Finding {
    table: String,
    clock: Option<usize>,
}

/// A schema for `design`. `listed` has the keys of `[design]` that say where `sources` are, with their lists.
pub fn survey(design: Design, sources: &Sources, listed: &[(&str, Vec<String>)]) -> Survey {
    let design = Rc::new(design);
    let main = main_clock(&design);
    let (clock, reset) = (main.map(|clock| design.distributed(clock).path.clone()), reset(&design));
    let mut text = format!(
        "# `tracefab signals` lists what else can be traced, and `tracefab generate` makes the core.\n\n\
         name = \"{}_trace\"\nclock = \"100 MHz\"    # Set this to the clock's real frequency\n\
         link = {{ kind = \"uart\", baud = 1_000_000 }}\nrecorder = true      # Keeps the events before a trigger\n\n[design]\ntop = {}\n",
        field_name(&sources.top),
        quoted(&sources.top)
    );
    for (key, list) in listed.iter().filter(|(_, list)| !list.is_empty()) {
        _ = writeln!(text, "{key} = {}", quoted_list(list.iter()));
    }
    let parameters: Vec<_> = sources
        .parameters
        .iter()
        .map(|(name, value)| format!("{name} = {}", quoted(value.trim_matches('"'))))
        .collect();
    if !parameters.is_empty() {
        _ = writeln!(text, "parameters = {{ {} }}", parameters.join(", "));
    }
    _ = writeln!(text, "clock = {}", quoted(clock.as_deref().unwrap_or("clk")));
    text += &reset.as_ref().map_or("# With no `reset`, the core resets at power-up.\n".to_owned(), |reset| {
        format!("reset = {}\n", quoted(reset))
    });

    let head = text.clone();
    let is_valid = |finding: &Finding| {
        let connector = Connector::of(sources.clone(), Ok(design.clone()));
        crate::parse::layout(&format!("{head}{}", finding.table), |_| Ok(connector)).is_ok()
    };
    let mut names = Names::default();
    let machines: Vec<_> = state_machines(&design, &mut names).into_iter().filter(is_valid).collect();
    let buses = buses(&design, &mut names, is_valid);
    let mut domains = HashMap::new();
    for (index, Finding { table, clock }) in machines.iter().enumerate().chain(buses.iter().enumerate()) {
        let mut table = table.clone();
        if let Some(clock) = clock.filter(|clock| Some(*clock) != main && index < MOST_TRACED) {
            let path = &design.distributed(clock).path;
            let domain = domains.entry(clock).or_insert_with(|| {
                let domain = names.unused(&field_name(path));
                _ = write!(
                    text,
                    "\n[clocks.{domain}]\nfrequency = \"100 MHz\"    # Set this too\nclock = {}\n",
                    quoted(path)
                );
                domain
            });
            table = table.replacen("]\n", &format!("]\nclock = \"{domain}\"\n"), 1);
        }
        let mark = if index < MOST_TRACED { "" } else { "# " };
        text += "\n";
        text.extend(table.lines().map(|line| format!("{}\n", format!("{mark}{line}").trim_end())));
    }
    if machines.is_empty() && buses.is_empty() {
        // A testbench has no ports.
        let of_top =
            design.signals.iter().filter(|signal| !signal.path.contains('.') && design.ports().next().is_none());
        let ports = design.ports().chain(of_top).filter(|port| Some(port.origin) != main && port.shape.is_packed());
        let ports = ports.filter(|port| reset.as_ref().is_none_or(|reset| reset.trim_start_matches('!') != port.path));
        let paths = quoted_list(ports.map(|port| &port.path));
        _ = write!(text, "\n# Recorded whenever one changes.\n[events.pins]\nsignals = {paths}\n");
    }
    Survey { text, clock, reset, state_machines: machines.len(), buses: buses.len() }
}

/// The clock of the most registers.
fn main_clock(design: &Design) -> Option<usize> {
    let mut registers = HashMap::<_, usize>::new();
    design.signals.iter().filter_map(|signal| signal.clock).for_each(|clock| *registers.entry(clock).or_default() += 1);
    let busiest = registers.into_iter().max_by_key(|&(clock, count)| (count, usize::MAX - clock));
    let is_clock = |signal: &&Signal| is_clock_name(&signal.path);
    busiest.map(|(clock, _)| clock).or_else(|| design.ports().find(is_clock).map(|port| port.origin))
}

/// The top module's signal that resets the most, as an expression that is true in reset. Of equals, ports come first.
fn reset(design: &Design) -> Option<String> {
    let of_top = design.signals.iter().filter(|signal| !signal.path.contains('.'));
    let pins = design.ports().chain(of_top).filter(|signal| signal.shape.bits() == 1);
    let resets = pins.filter_map(|signal| Some((signal, design.as_reset(signal)?)));
    let (signal, (_, level)) = resets.min_by_key(|(_, (uses, _))| Reverse(*uses))?;
    Some(format!("{}{}", if level { "" } else { "!" }, signal.path))
}

/// Registers that a `case` tests for named constants, and those with labels that are named as states.
fn state_machines(design: &Design, names: &mut Names) -> Vec<Finding> {
    let has_labels = |signal: &Signal| matches!(signal.shape, Shape::Enum { .. });
    let is_machine = |signal: &&Signal| {
        let (name, is_tested) = (last_names(&signal.path, 1).to_lowercase(), signal.states.len() > 1);
        let is_named = name.contains("state") || name.contains("fsm");
        // An operation code is tested too, but seldom in the module that has its register.
        let is_own = design.signals[signal.origin].path == signal.path;
        signal.clock.is_some() && (is_tested && (is_own || is_named) || is_own && is_named && has_labels(signal))
    };
    let mut origins = HashSet::new();
    let machines = design.signals.iter().filter(is_machine).filter(|signal| origins.insert(signal.origin));
    let finding = |signal: &Signal| {
        let name = names.unused(&last_names(&signal.path, 2));
        let mut table = format!(
            "[events.{name}]\non = \"change\"\nmatch = [\"state\"]\nfields.state = {{ signal = {}",
            quoted(&signal.path)
        );
        if has_labels(signal) {
            table += " }\n";
        } else {
            _ = write!(table, ", enum = \"{name}\" }}\n\n[enums.{name}]\n");
            table.extend(signal.states.iter().map(|(label, value)| format!("{} = {value}\n", field_name(label))));
        }
        Finding { table, clock: signal.clock }
    };
    machines.map(finding).collect()
}

/// The sets of signals that make a valid tap, each bus at its place nearest to the top.
fn buses(design: &Design, names: &mut Names, is_valid: impl Fn(&Finding) -> bool) -> Vec<Finding> {
    let mut leaves: Vec<_> = design.leaves().collect();
    leaves.sort_by_key(|leaf| leaf.path.matches('.').count());
    let (mut findings, mut taken) = (Vec::new(), HashSet::new());
    for (bus, telling, shared) in BUSES {
        for prefix in leaves.iter().filter_map(|leaf| BusSignals::prefix_of(&leaf.path, telling)) {
            let signals =
                BusSignals::among(leaves.iter().filter(|leaf| leaf.path.starts_with(prefix)).cloned(), design, prefix);
            let Some(strobe) = signals.get(shared) else { continue };
            // The members of a structure have its origin.
            let identity = strobe.signal.map(|signal| &design.signals[signal]);
            let identity = identity.map(|whole| (whole.origin, strobe.path[whole.path.len()..].to_owned()));
            if taken.contains(&identity) {
                continue;
            }
            let name =
                names.unused(last_names(if prefix.is_empty() { "bus" } else { prefix }, 2).trim_end_matches('_'));
            let table = format!("[taps.{name}]\nbus = \"{bus}\"\nprefix = {}\n", quoted(prefix));
            let finding = Finding { table, clock: signals.all().find_map(|signal| design.clock_of(signal)) };
            if is_valid(&finding) {
                taken.insert(identity);
                findings.push(finding);
            } else {
                names.0.remove(&name);
            }
        }
    }
    findings
}

/// A name made of the last `count` in `path`.
fn last_names(path: &str, count: usize) -> String {
    let path = path.trim_end_matches('.');
    field_name(&path[path.rmatch_indices('.').nth(count - 1).map_or(0, |(dot, _)| dot + 1)..])
}

/// The names given so far.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn unused(&mut self, wanted: &str) -> String {
        let mut names = [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted}{number}")));
        names.find(|name| self.0.insert(name.clone())).expect("numbers do not run out")
    }
}

/// As a TOML list, with a line for each of many.
fn quoted_list<'a>(texts: impl Iterator<Item = &'a String>) -> String {
    let texts: Vec<_> = texts.map(|text| quoted(text)).collect();
    match texts.join(", ") {
        line if line.len() <= LONGEST_LIST => format!("[{line}]"),
        _ => format!("[\n  {},\n]", texts.join(",\n  ")),
    }
}

/// As a TOML string.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
