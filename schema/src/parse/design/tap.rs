//! Connects a tap's inputs to the bus that its `prefix` names.

use tracefab_design::{BusSignals, Expression, Formula};

use super::Connector;
use crate::error::{Mistake, quoted, suggest};
use crate::keys;
use crate::parse::Result;
use crate::parse::item::{Item, Table};
use crate::parse::ports::{Claim, Ports};

/// The ends of the names of signals that a bus may leave out, and the level that it then assumes.
const ASSUMED: [(&str, bool); 6] =
    [("cyc", true), ("tready", true), ("pready", true), ("err", false), ("rty", false), ("stall", false)];

/// The design's signals for one tap.
pub struct TapSignals<'a> {
    tap: Item<'a>,
    prefix: String,
    states_a_width: bool,
    /// `None` if there is no elaborated design.
    found: Option<BusSignals>,
    /// The entries of `signals`, which replace what would be found.
    given: Vec<(Item<'a>, Option<u32>)>,
}

impl<'a> TapSignals<'a> {
    pub fn find(table: &Table<'a>, connector: &Connector) -> Result<Self> {
        let tap = table.item.clone();
        let prefix = table.read("prefix", |item| {
            connector.connecting(item)?;
            item.as_text().ok_or_else(|| item.not_a("the start of a path", "\"cpu.m_axi\""))
        })?;
        let prefix = prefix.unwrap_or(tap.key).trim().trim_end_matches('*').to_owned();
        let found = connector.design(&tap, "").ok().map(|design| BusSignals::new(&design, &prefix));
        let given = table.entries_of("signals")?.into_iter().map(|entry| {
            let bits = connector.expression(&entry, 1)?.shape().map(|shape| shape.bits() as u32);
            Ok((entry, bits))
        });
        let states_a_width = keys::TAP.iter().any(|key| key.ends_with("_width") && table.get(key).is_some());
        Ok(Self {
            states_a_width,
            given: given.collect::<Result<_>>()?,
            tap: table.get("prefix").cloned().unwrap_or(tap),
            prefix,
            found,
        })
    }

    /// The width of the signal with the standard name `wire`, if the design tells it.
    pub fn bits(&self, wire: &str) -> Option<u32> {
        match self.given.iter().find(|(entry, _)| entry.key == wire) {
            Some((_, bits)) => *bits,
            None => Some(self.found.as_ref()?.get(wire)?.shape.bits() as u32),
        }
    }

    /// Whether the design is known not to have `wire`.
    pub fn lacks(&self, wire: &str) -> bool {
        self.found.as_ref().is_some_and(|found| found.get(wire).is_none())
            && self.given.iter().all(|given| given.0.key != wire)
    }

    /// Drives each input `<tap>_<wire>` that the tap `entry` has claimed.
    pub fn connect(&self, entry: &Item, ports: &Ports, connector: &mut Connector) -> Result<()> {
        if connector.0.is_none() {
            return Ok(());
        }
        let claims = ports.claims().into_iter().filter(|(_, claim)| claim.span == entry.key_span);
        let inputs: Vec<_> = claims.map(|(port, claim)| (port, &port[entry.key.len() + 1..], claim)).collect();
        if let Some((stray, _)) = self.given.iter().find(|given| inputs.iter().all(|input| input.1 != given.0.key)) {
            let cause = format!("this tap has no input {}", quoted(stray.key));
            return Err(stray.key_mistake(cause, suggest(stray.key, inputs.iter().map(|input| input.1))));
        }
        for (port, wire, claim) in inputs {
            let source = self.source(wire, claim, connector)?;
            // A narrower signal fits as it is, as AXI3's `awlen` does, unless the tap states the width.
            let fits =
                |bits: u64| bits == u64::from(claim.bits) || bits < u64::from(claim.bits) && !self.states_a_width;
            if let Some(bits) = source.shape().map(|shape| shape.bits()).filter(|bits| !fits(*bits)) {
                let path = source.verilog(|reference| reference.path.clone());
                let cause = format!("`{path}` has {bits} bits, and the tap's `{wire}` has {}", claim.bits);
                let suggestion = format!("leave the tap's widths out, or fit it in `signals = {{ {wire} = \"...\" }}`");
                return Err(self.tap.mistake(cause, suggestion));
            }
            connector.drive(port, source, claim.domain, self.tap.span())?;
        }
        Ok(())
    }

    fn source(&self, wire: &str, claim: &Claim, connector: &Connector) -> Result<Expression> {
        if let Some((entry, _)) = self.given.iter().find(|(entry, _)| entry.key == wire) {
            return connector.expression(entry, claim.bits);
        }
        let Some(found) = &self.found else {
            let joint = if self.prefix.is_empty() || self.prefix.ends_with(['_', '.']) { "" } else { "_" };
            let path =
                Formula::parse(&format!("{}{joint}{wire}", self.prefix)).map_err(|problem| self.tap.has(problem))?;
            return Ok(Expression::unchecked(&path, claim.bits.into()));
        };
        let assumed = ASSUMED.iter().find(|(name, _)| *name == wire).map(|(_, level)| Expression::bit(*level));
        let source = found.get(wire).cloned().map(Expression::from).or(assumed);
        source.ok_or_else(|| self.missing(wire, connector))
    }

    fn missing(&self, wire: &str, connector: &Connector) -> Mistake {
        let prefix = self.prefix.trim_end_matches('_');
        let nearest = connector.design(&self.tap, "").map(|design| design.no_such_signal(&format!("{prefix}_{wire}")));
        let nearest = nearest.map(|problem| problem.suggestion).unwrap_or_default();
        let suggestion = format!(
            "set `prefix`, name it in `signals = {{ {wire} = \"...\" }}`, or `omit` the field or channel that has it; {nearest}"
        );
        self.tap
            .mistake(format!("the design has no `{wire}` whose path starts with {}", quoted(&self.prefix)), suggestion)
    }
}
