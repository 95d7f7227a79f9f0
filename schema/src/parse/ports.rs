//! Keeps every port's name legal and its own.

use std::collections::HashMap;
use std::ops::Range;

use super::Result;
use super::link::Connections;
use crate::error::Mistake;
use crate::is_reserved_word;
use crate::model::{BusProtocol, Domain};

/// An input that the schema asks for.
#[derive(Clone)]
pub struct Claim {
    pub span: Range<usize>,
    pub domain: usize,
    pub bits: u32,
    /// Whether it was named by `port`, and so is shared on purpose.
    pub named: bool,
}

enum Owner {
    Core,
    Firmware,
    Schema(Claim),
}

pub struct Ports {
    module: String,
    owners: HashMap<String, Owner>,
    cpu_prefix: Option<&'static str>,
}

impl Ports {
    /// Starts with the ports that the core has for itself.
    pub fn new(module: &str, connections: &Connections, has_recorder: bool) -> Self {
        let of_link = connections.needs.ports;
        let of_recorder: &[&str] =
            if has_recorder { &["armed", "triggered", "trigger_in", "trigger_out"] } else { &[] };
        let owners = of_link.iter().chain(of_recorder).map(|name| (name.to_string(), Owner::Core)).collect();
        let cpu_prefix = connections.cpu_port.map(|bus| match bus {
            BusProtocol::Axi4Lite => "s_axi_",
            BusProtocol::Wishbone => "wb_",
        });
        Self { module: module.to_owned(), owners, cpu_prefix }
    }

    /// Adds the clock, reset and status of `domain`, which `span` declares.
    pub fn add_domain(&mut self, domain: &Domain, span: &Range<usize>) -> Result<()> {
        for name in [domain.clock_port(), domain.reset_port(), domain.prefixed("dropping")] {
            self.check_free(&name, span)?;
            self.owners.insert(name, Owner::Core);
        }
        Ok(())
    }

    /// Refuses a module name, given at `span`, that one of the core's own ports has.
    pub fn check_module_name(&self, span: Range<usize>) -> Result<()> {
        if self.is_the_cores(&self.module) {
            let cause = format!("the core has a port `{}`, and simulators refuse a module of that name", self.module);
            return Err(Mistake::new(span, cause, format!("try \"{}_trace\"", self.module)));
        }
        Ok(())
    }

    pub fn claim(&mut self, name: &str, claim: Claim) -> Result<()> {
        let refuse = |cause: String, suggestion| Mistake::new(claim.span.clone(), cause, suggestion);
        if name == self.module {
            return Err(refuse(format!("the port `{name}` would have the module's name"), "rename one of them"));
        }
        let Some(Owner::Schema(first)) = self.owners.get(name) else {
            self.check_free(name, &claim.span)?;
            self.owners.insert(name.to_owned(), Owner::Schema(claim));
            return Ok(());
        };
        // The events of one tap share its span, and its inputs.
        let (cause, suggestion) = if !first.named && !claim.named && first.span != claim.span {
            (format!("two ports would be named `{name}`"), "rename one, or give a field another `port`")
        } else if first.bits != claim.bits {
            let cause = format!("the port `{name}` cannot have both {} and {} bits", first.bits, claim.bits);
            (cause, "fields that share a port need types of the same width")
        } else if first.domain != claim.domain {
            (format!("the port `{name}` cannot be in two clock domains"), "give each domain a port of its own")
        } else {
            return Ok(());
        };
        Err(refuse(cause, suggestion).first_used_at(first.span.clone()))
    }

    /// The inputs that the schema has asked for, in its order.
    pub fn claims(&self) -> Vec<(&str, &Claim)> {
        let claims = self.owners.iter().filter_map(|(name, owner)| match owner {
            Owner::Schema(claim) => Some((&**name, claim)),
            Owner::Core | Owner::Firmware => None,
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by_key(|(name, claim)| (claim.span.start, *name));
        claims
    }

    /// Notes that `name` carries a field of a software event, and so is no input.
    pub fn give_to_firmware(&mut self, name: &str) {
        self.owners.insert(name.to_owned(), Owner::Firmware);
    }

    fn is_the_cores(&self, name: &str) -> bool {
        matches!(self.owners.get(name), Some(Owner::Core)) || self.cpu_prefix.is_some_and(|cpu| name.starts_with(cpu))
    }

    fn check_free(&self, name: &str, span: &Range<usize>) -> Result<()> {
        let cause = if is_reserved_word(name) {
            format!("the port would be named `{name}`, a reserved word in Verilog, SystemVerilog or C++")
        } else if let Some(prefix) = self.cpu_prefix.filter(|prefix| name.starts_with(prefix)) {
            format!("the port would be named `{name}`, but names that start with `{prefix}` are the CPU port's")
        } else if self.owners.contains_key(name) {
            format!("the port would be named `{name}`, which is one of the core's own")
        } else {
            return Ok(());
        };
        Err(Mistake::new(span.clone(), cause, "rename this, or give a field another `port`"))
    }
}
