//! Finds a bus's signals from the start of their paths, however the design spells the rest.

use std::collections::BTreeMap;

use crate::{Design, Reference};

/// Words that designs put around a signal's standard name.
const FILLERS: [&str; 7] = ["i", "o", "in", "out", "io", "payload", "bits"];
/// Other names for a standard one, as [`key`] gives them.
const SYNONYMS: [(&str, &[&str]); 4] = [
    ("adr", &["addr"]),
    ("datw", &["datmosi", "dataw", "wdata", "datm2s"]),
    ("datr", &["datmiso", "datar", "rdata", "dats2m", "rdt"]),
    ("hready", &["hreadyout"]),
];

/// The signals whose paths start with a prefix, or that are in an interface or a structure.
#[derive(Debug)]
pub struct BusSignals(BTreeMap<String, Reference>);

impl BusSignals {
    /// Letter case does not matter in `prefix`, and it may end with its `_` or `.` or not.
    pub fn new(design: &Design, prefix: &str) -> Self {
        Self::among(design.matching(&format!("{}*", design.behind_interface_ports(prefix))), design, prefix)
    }

    /// The same, given all that may match.
    pub fn among(leaves: impl Iterator<Item = Reference>, design: &Design, prefix: &str) -> Self {
        let prefix = design.behind_interface_ports(prefix);
        let mut found: Vec<_> =
            leaves.filter(|leaf| leaf.shape.is_packed() && leaf.path.len() > prefix.len()).collect();
        // Of two spellings of one name, the prefix's own letter case wins, and then the plainer.
        found.sort_by_key(|leaf| (!leaf.path.starts_with(&prefix), leaf.path.len()));
        let mut signals = BTreeMap::new();
        for leaf in found {
            let rest = leaf.path.get(prefix.len()..).unwrap_or_default().to_lowercase();
            for name in [rest.replace(['_', '.'], ""), key(&rest)] {
                signals.entry(name).or_insert_with(|| leaf.clone());
            }
        }
        Self(signals)
    }

    /// The signal with the standard name `wire`, such as `awaddr` or `dat_w`.
    pub fn get(&self, wire: &str) -> Option<&Reference> {
        let wire = key(wire);
        let synonyms = SYNONYMS.iter().filter(|(name, _)| *name == wire).flat_map(|(_, others)| others.iter().copied());
        // Wishbone's `dat_o` is what a master writes, and what a slave answers.
        let is_master = ["cyco", "cyci"].iter().position(|name| self.0.contains_key(*name)).map(|side| side == 0);
        let by_side = match (&*wire, is_master) {
            ("datw", Some(true)) | ("datr", Some(false)) => Some("dato"),
            ("datw", Some(false)) | ("datr", Some(true)) => Some("dati"),
            ("datw", None) if self.0.contains_key("rdt") => Some("dat"),
            _ => None,
        };
        // A stream whose `valid` has no `t` has none on its other signals either.
        let plain = wire.strip_prefix('t').filter(|_| !self.0.contains_key("tvalid"));
        [&*wire].into_iter().chain(synonyms).chain(by_side).chain(plain).find_map(|name| self.0.get(name))
    }

    /// All that have the prefix.
    pub fn all(&self) -> impl Iterator<Item = &Reference> {
        self.0.values()
    }

    /// What may stand before the standard name `wire` in `path`.
    pub fn prefix_of<'p>(path: &'p str, wire: &str) -> Option<&'p str> {
        let wire = key(wire);
        let starts = path.match_indices(['_', '.']).map(|(at, _)| at + 1).chain([0]);
        starts.filter(|at| key(&path[*at..].to_lowercase()) == wire).max().map(|at| &path[..at])
    }
}

/// `aw_payload_addr_i` as `awaddr`.
fn key(name: &str) -> String {
    name.split(['_', '.']).filter(|word| !FILLERS.contains(word)).collect()
}
