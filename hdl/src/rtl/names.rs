//! Gives each thing in a module a name of its own, whatever the user has called their ports.

use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    nets: HashMap<usize, String>,
}

impl Names {
    /// `wanted`, or the first of `wanted_2`, `wanted_3` and so on that is free.
    pub fn claim(&mut self, wanted: &str) -> String {
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        let mut candidates = std::iter::once(wanted.to_owned()).chain(numbered);
        let is_free = |name: &String| !tracefab_schema::is_reserved_word(name) && self.taken.insert(name.clone());
        candidates.find(is_free).expect("the candidates never end")
    }

    pub fn name_net(&mut self, net: usize, wanted: &str) {
        let name = self.claim(wanted);
        self.nets.insert(net, name);
    }

    pub fn net(&self, net: usize) -> &str {
        &self.nets[&net]
    }
}
