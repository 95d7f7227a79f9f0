//! Gives each thing in a module a name of its own, whatever the user has called their ports.

use std::collections::{HashMap, HashSet};

use crate::rtl::netlist::Sig;

#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    /// For each wanted name, the number at which the search for a free one goes on.
    next_number: HashMap<String, u32>,
    nets: HashMap<usize, String>,
    constants: HashMap<Sig, String>,
}

impl Names {
    /// `wanted`, or the first of `wanted_2`, `wanted_3` and so on that is free.
    pub fn claim(&mut self, wanted: &str) -> String {
        let number = self.next_number.entry(wanted.to_owned()).or_insert(0);
        loop {
            *number += 1;
            let name = if *number == 1 { wanted.to_owned() } else { format!("{wanted}_{number}") };
            if !tracefab_schema::is_reserved_word(&name) && self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    pub fn name_net(&mut self, net: usize, wanted: &str) {
        let name = self.claim(wanted);
        self.nets.insert(net, name);
    }

    /// Makes `net` another name for `original`.
    pub fn share(&mut self, net: usize, original: usize) {
        self.nets.insert(net, self.nets[&original].clone());
    }

    pub fn name_constant(&mut self, constant: Sig, name: &str) {
        self.constants.insert(constant, name.to_owned());
    }

    pub fn constant(&self, constant: Sig) -> Option<&str> {
        self.constants.get(&constant).map(String::as_str)
    }

    pub fn net(&self, net: usize) -> &str {
        &self.nets[&net]
    }
}
