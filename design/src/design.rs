//! An elaborated design, and the way from a path to what it names.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::formula::{Path, Step};
use crate::{Problem, Reference, Shape, problem, reset_level};

/// What the front end found below the top module. Its maps are by path.
#[derive(Debug, Deserialize)]
pub struct Design {
    /// Every net and variable, in the order of the sources.
    pub signals: Vec<Signal>,
    /// The top module's ports.
    pub(crate) ports: Vec<Port>,
    /// The top module's parameters.
    pub parameters: Vec<String>,
    /// Instances of modules that have no source, such as a vendor's cells.
    pub black_boxes: BTreeMap<String, BlackBox>,
    /// The language that its sources need.
    pub dialect: Dialect,
    /// The sources in an order that every tool takes, without those that have an error and nothing that is needed.
    pub(crate) files: Vec<PathBuf>,
    /// All that they define.
    pub(crate) modules: Vec<String>,
    /// How the paths start in each instance that has an `inout` port, outer ones first.
    pub(crate) with_inout: Vec<String>,
    /// For a clock's origin, the output of the last vendor's buffer that it passes.
    buffered_clocks: HashMap<usize, usize>,
    /// For each `if` that resets registers, the origin of what it tests and the level at which it does.
    resets: Vec<(usize, bool)>,
    /// The first error of elaboration, which may hide signals.
    pub error: Option<String>,
    /// Parameters and labels; a package's are under `package::name`.
    pub(crate) constants: HashMap<String, Constant>,
    /// The interface instance that each interface port is connected to.
    interface_ports: HashMap<String, String>,
    #[serde(skip)]
    by_path: OnceLock<HashMap<String, usize>>,
}

/// A net or a variable. It names others by their index in [`Design::signals`].
#[derive(Debug, Deserialize)]
pub struct Signal {
    /// From below the top module.
    pub path: String,
    /// Its type.
    pub shape: Shape,
    /// The signal that drives it through ports, plain assignments and clock gates, which may be itself.
    pub origin: usize,
    /// If its origin is a register, the origin of that register's clock.
    pub clock: Option<usize>,
    /// The named constants that `case` statements test it for, with their values in decimal.
    pub states: Vec<(String, String)>,
}

/// An instance of a module that has no source.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct BlackBox {
    /// The module's name.
    pub module: String,
    /// The parameters that the instance sets.
    pub parameters: Vec<String>,
    /// The ports that it names.
    pub ports: Vec<BlackBoxPort>,
}

/// What an instance shows of one port of its module.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct BlackBoxPort {
    /// The port's name.
    pub name: String,
    /// The width of what is connected to it.
    pub bits: u64,
    /// True for a variable that nothing else drives, false for what cannot be driven here, and `None` for a net.
    pub is_output: Option<bool>,
}

/// The language that a design's sources need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// Verilog with names that are keywords in SystemVerilog.
    Verilog2005,
    /// Verilog, and as much SystemVerilog as Yosys's own reader takes.
    Verilog,
    /// Packages, structures, interfaces and the like.
    SystemVerilog,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Port {
    pub name: String,
    pub direction: String,
    pub shape: Shape,
    pub attributes: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Constant {
    pub bits: u64,
    pub signed: bool,
    /// In decimal.
    pub value: String,
}

impl Design {
    /// The whole of one of [`Self::signals`].
    pub fn reference(&self, index: usize) -> Reference {
        let Signal { path, shape, .. } = &self.signals[index];
        Reference::whole(path, shape.clone(), Some(index))
    }

    /// All that can be traced, with structures taken apart.
    pub fn leaves(&self) -> impl Iterator<Item = Reference> {
        let leaves = (0..self.signals.len()).flat_map(|index| self.reference(index).leaves());
        leaves.filter(|leaf| leaf.shape.bits() > 0)
    }

    /// The leaves whose paths match `pattern` in either letter case. `*` is any text, and `?` any one character.
    pub fn matching(&self, pattern: &str) -> impl Iterator<Item = Reference> {
        let pattern = WildMatch::new_case_insensitive(&self.behind_interface_ports(pattern));
        self.leaves().filter(move |leaf| pattern.matches(&leaf.path))
    }

    /// The signal that clocks `reference`, if it is a register.
    pub fn clock_of(&self, reference: &Reference) -> Option<usize> {
        self.signals[reference.signal?].clock
    }

    /// The signal that takes the clock with this `origin` to its registers.
    pub fn distributed(&self, origin: usize) -> &Signal {
        &self.signals[*self.buffered_clocks.get(&origin).unwrap_or(&origin)]
    }

    /// If `signal` is a reset: how many `if`s use it so, and the level at which it resets. With none, its name tells.
    pub fn as_reset(&self, signal: &Signal) -> Option<(usize, bool)> {
        let uses = |level| (self.resets.iter().filter(|reset| **reset == (signal.origin, level)).count(), level);
        let most = uses(false).max(uses(true));
        if most.0 > 0 { Some(most) } else { Some((0, reset_level(&signal.path)?)) }
    }

    /// The top module's ports.
    pub fn ports(&self) -> impl Iterator<Item = &Signal> {
        self.ports.iter().filter_map(|port| Some(&self.signals[self.index_of(&port.name)?]))
    }

    /// `text` with an interface port at its start replaced by the interface, which tools reach more surely.
    pub(crate) fn behind_interface_ports(&self, text: &str) -> String {
        let mut ends = text.match_indices(['.', '[']).map(|(end, _)| end).chain([text.len()]);
        let replaced =
            ends.find_map(|end| Some(format!("{}{}", self.interface_ports.get(&text[..end])?, &text[end..])));
        replaced.unwrap_or_else(|| text.to_owned())
    }

    fn index_of(&self, path: &str) -> Option<usize> {
        let index = || self.signals.iter().enumerate().map(|(index, signal)| (signal.path.clone(), index)).collect();
        self.by_path.get_or_init(index).get(path).copied()
    }

    /// What `path` names; `None` if it leads to no signal.
    pub(crate) fn find(&self, path: &Path) -> Result<Option<Reference>, Problem> {
        let mut scope = String::new();
        for (taken, step) in path.0.iter().enumerate() {
            scope = match step {
                Step::Name(name) if taken == 0 => name.clone(),
                step => format!("{scope}{step}"),
            };
            scope = self.interface_ports.get(&scope).cloned().unwrap_or(scope);
            if let Some(index) = self.index_of(&scope) {
                return path.0[taken + 1..]
                    .iter()
                    .try_fold(self.reference(index), |whole, step| whole.step(step))
                    .map(Some);
            }
            if let Some(BlackBox { module, .. }) = self.black_boxes.get(&scope) {
                let cause = format!("`{scope}` is an instance of `{module}`, which has no Verilog source in `files`");
                return Err(Problem::new(cause, "add its source, or trace the wire on its port"));
            }
        }
        Ok(None)
    }

    /// Why `path` names no signal.
    pub fn no_such_signal(&self, path: &str) -> Problem {
        let is_below =
            |signal: &&Signal| signal.path.strip_prefix(path).is_some_and(|rest| rest.starts_with(['.', '[']));
        if let Some(inner) = self.signals.iter().find(is_below) {
            let cause = format!("`{path}` is an instance or a block, not a signal");
            return Problem::new(cause, format!("name a signal in it, such as `{}`", inner.path));
        }
        let leaves: Vec<_> = self.leaves().collect();
        let nearest = problem::nearest(path, leaves.iter().map(|leaf| &*leaf.path));
        let mut suggestion = nearest.unwrap_or_else(|| "`tracefab signals` lists the paths".to_owned());
        if let Some(error) = &self.error {
            suggestion += &format!(" The design has an error that may hide it: {error}");
        }
        Problem::new(format!("the design has no signal `{path}`"), suggestion)
    }
}
