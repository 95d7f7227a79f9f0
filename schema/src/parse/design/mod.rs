//! `[design]`, and the keys that name its signals: what drives each input of the core.

mod analyser;
pub mod console;
mod sources;
pub mod survey;
mod tap;
mod types;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use tracefab_design::{Design, Expression, Formula, FrontEndError, Problem, Reference, Sources, Wiring};

pub use self::analyser::{field_name, signal_list};
pub use self::tap::TapSignals;
pub use self::types::{checked, type_of};
use super::Result;
use super::item::{Item, Table};
use super::ports::Ports;
use crate::error::Mistake;
use crate::keys;
use crate::model::Domain;

/// Collects an expression for each input of the core. Without `[design]` it refuses any.
#[derive(Default)]
pub struct Connector(Option<Connecting>);

struct Connecting {
    wiring: Wiring,
    /// Or why names are taken on trust.
    design: std::result::Result<Rc<Design>, Problem>,
    /// Each domain's clock, where it is one signal of the design.
    clocks: HashMap<usize, usize>,
}

impl Item<'_> {
    /// `problem`, placed at this value.
    fn has(&self, problem: Problem) -> Mistake {
        self.mistake(problem.cause, problem.suggestion)
    }

    fn formula(&self) -> Result<Formula> {
        let text = self.spelling().ok_or_else(|| self.not_a("a signal or an expression in quotes", "\"cpu.valid\""))?;
        Formula::parse(&text).map_err(|problem| self.has(problem))
    }
}

impl Connector {
    /// Reads the design that `top` names, from `folder`. With no folder, no file is read.
    pub fn open(top: &Table, folder: Option<&Path>) -> Result<Self> {
        let Some(table) = top.read("design", |item| item.table(keys::DESIGN))? else { return Ok(Self(None)) };
        let sources = sources::read(&table, folder, top.get("name").and_then(Item::as_text).unwrap_or_default())?;
        if folder.is_none() {
            return Ok(Self::of(sources, Err(Problem::new("this schema is not from a file", "load it from one"))));
        }
        let at = |key| table.get(key).unwrap_or(&table.item);
        let design = match tracefab_design::elaborate(&sources) {
            Ok(design) => Ok(Rc::new(design)),
            Err(FrontEndError::Missing(problem)) => Err(problem),
            Err(FrontEndError::NoTop(_)) if sources.has_vhdl => Err(Problem::new("VHDL is not read", "give the type")),
            Err(FrontEndError::NoTop(problem)) => return Err(at("top").has(problem)),
            Err(FrontEndError::Unreadable(problem)) => return Err(at("files").has(problem)),
        };
        design.iter().try_for_each(|design| sources::check_parameters(&table, design))?;
        Ok(Self::of(sources, design))
    }

    fn of(sources: Sources, design: std::result::Result<Rc<Design>, Problem>) -> Self {
        let mut wiring = Wiring::new(sources, design.as_deref().ok());
        if let Err(why) = &design {
            wiring.warnings.push(format!("paths and types are not checked, since {why}"));
        }
        Self(Some(Connecting { wiring, design, clocks: HashMap::new() }))
    }

    fn connecting(&self, item: &Item) -> Result<&Connecting> {
        let cause = || format!("`{}` names a design's signals, and there is no design", item.key);
        self.0.as_ref().ok_or_else(|| item.key_mistake(cause(), "add [design] with `top`, `files` and `clock`"))
    }

    /// The elaborated design, which `item` needs because of `need`.
    pub fn design(&self, item: &Item, need: &str) -> Result<Rc<Design>> {
        let design = self.connecting(item)?.design.clone();
        design.map_err(|why| item.mistake(format!("{need}, and {}", why.cause), why.suggestion))
    }

    /// The expression in `item`, for an input that is said to have `bits`.
    pub fn expression(&self, item: &Item, bits: u32) -> Result<Expression> {
        match &self.connecting(item)?.design {
            Ok(design) => Expression::resolve(&item.formula()?, design).map_err(|problem| item.has(problem)),
            Err(_) => Ok(Expression::unchecked(&item.formula()?, bits.into())),
        }
    }

    /// The mistake of writing a signal where its type belongs, if `item` has one.
    pub fn signal_as_type(&self, item: &Item) -> Option<Mistake> {
        let path = item.as_text()?;
        self.expression(item, 1).ok()?.shape()?;
        Some(item.mistake(format!("`{path}` is a signal, and not a type"), format!("write {{ signal = \"{path}\" }}")))
    }

    /// Drives `port`, which `domain` samples, with whether the expression in `item` is not zero.
    pub fn condition(&mut self, port: &str, item: &Item, domain: usize) -> Result<()> {
        let expression = self.expression(item, 1)?;
        if let Some(whole) = expression.as_reference().filter(|whole| !whole.shape.is_packed()) {
            return Err(item.mistake(format!("`{}` is not a number", whole.path), "select an element or a member"));
        }
        self.drive(port, expression.as_condition(), domain, item.span())
    }

    /// Drives `port`, which `domain` samples, as the text at `span` says.
    pub fn drive(&mut self, port: &str, expression: Expression, domain: usize, span: Range<usize>) -> Result<()> {
        let Some(connecting) = &mut self.0 else { return Ok(()) };
        let warnings: Vec<_> = expression.references().filter_map(|read| connecting.crossing(read, domain)).collect();
        let Wiring { inputs, warnings: known, .. } = &mut connecting.wiring;
        known.extend(warnings);
        match inputs.insert(port.to_owned(), expression.clone()) {
            Some(first) if first != expression => {
                let cause = format!("the port `{port}` would have two signals");
                Err(Mistake::new(span, cause, "give this field a `port` of its own, or none"))
            }
            _ => Ok(()),
        }
    }

    /// Connects the clock and the reset of the domain with this index, which `table` declares.
    pub fn domain(&mut self, table: &Table, index: usize, domain: &Domain) -> Result<()> {
        if self.0.is_none() {
            return ["clock", "reset"]
                .iter()
                .filter_map(|key| table.get(key))
                .try_for_each(|item| self.connecting(item).map(drop));
        }
        let item = table.require("clock", "\"sys_clk\"")?;
        let clock = self.expression(item, 1)?;
        if let Some(shape) = clock.shape().filter(|shape| shape.bits() != 1) {
            return Err(item.mistake(format!("a clock has one bit, and this has {}", shape.bits()), "select one"));
        }
        if let Some(Connecting { design: Ok(design), clocks, wiring }) = &mut self.0 {
            let signal = clock.references().next().and_then(|reference| reference.signal);
            clocks.extend(signal.map(|signal| (index, design.signals[signal].origin)));
            wiring.clocks.extend(clocks.get(&index).map(|origin| (index, design.signals[*origin].path.clone())));
        }
        // A clock that a register makes is not sampled, so no domain is named.
        self.drive(&domain.clock_port(), clock, usize::MAX, item.span())?;
        match table.get("reset") {
            Some(reset) => self.condition(&domain.reset_port(), reset, index),
            None if index == 0 => Ok(()),
            None => self.drive(&domain.reset_port(), Expression::bit(false), index, item.span()),
        }
    }

    /// Whether `reference` is a domain's clock.
    fn is_clock(&self, reference: &Reference) -> bool {
        let Some(Connecting { design: Ok(design), clocks, .. }) = &self.0 else { return false };
        reference.signal.is_some_and(|signal| clocks.values().any(|clock| *clock == design.signals[signal].origin))
    }

    /// The wiring, if there is a design. Every input in `ports` must be driven by now.
    pub fn finish(self, ports: &Ports) -> Result<Option<Wiring>> {
        let Some(Connecting { mut wiring, .. }) = self.0 else { return Ok(None) };
        if let Some((port, claim)) = ports.claims().into_iter().find(|(port, _)| !wiring.inputs.contains_key(*port)) {
            let suggestion = "with [design], an event needs `when`, a field `signal`, and a dynamic array `length`";
            return Err(Mistake::new(claim.span.clone(), format!("nothing drives the input `{port}`"), suggestion));
        }
        let mut seen = std::collections::HashSet::new();
        wiring.warnings.retain(|warning| seen.insert(warning.clone()));
        Ok(Some(wiring))
    }
}

impl Connecting {
    /// A warning if `reference` is a register of another clock than that of `domain`.
    fn crossing(&self, reference: &Reference, domain: usize) -> Option<String> {
        let design = self.design.as_ref().ok()?;
        let (own, sampling) = (design.clock_of(reference)?, *self.clocks.get(&domain)?);
        let name = |signal: usize| &design.signals[signal].path;
        (own != sampling).then(|| {
            format!(
                "`{}` is a register in the clock domain of `{}`, but `{}` samples it, and may catch it changing; \
                 add that clock to [clocks], and name it in the event's `clock`",
                reference.path,
                name(own),
                name(sampling)
            )
        })
    }
}
