//! All that the generated top needs to join a design and a core.

use std::collections::BTreeMap;

use crate::{BlackBox, Design, Dialect, Expression, Header, SerialPins, Sources};

/// How a core is connected to a design. The core itself knows nothing of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Wiring {
    /// The design's files.
    pub sources: Sources,
    /// The language that they need.
    pub dialect: Dialect,
    /// `None` if the top module's ports cannot be repeated, so that no top can be written.
    pub header: Option<Header>,
    /// The instances that have no source.
    pub black_boxes: Vec<BlackBox>,
    /// The modules that have one.
    pub modules: Vec<String>,
    /// How the paths start in each instance that has an `inout` port, outer ones first; for the top module, with nothing.
    pub with_inout: Vec<String>,
    /// The top module's ports that are resets, with the level at which they reset.
    pub reset_pins: BTreeMap<String, bool>,
    /// What drives each input of the core, by the input's name. Without `rst`, the core is reset at power-up.
    pub inputs: BTreeMap<String, Expression>,
    /// For each domain whose clock is one signal, by its index: the path of the signal that the clock comes from.
    pub clocks: BTreeMap<usize, String>,
    /// The pins that the link takes over, if the design's UART passes through the core.
    pub console: Option<SerialPins>,
    /// What the user should know, though the core can be built.
    pub warnings: Vec<String>,
}

impl Wiring {
    /// With no input driven yet. `design` is `None` where no front end has read the sources.
    pub fn new(mut sources: Sources, design: Option<&Design>) -> Self {
        if let Some(design) = design {
            sources.files.clone_from(&design.files);
        }
        let reset_pins = design
            .iter()
            .flat_map(|design| design.ports().filter_map(|port| Some((port.path.clone(), design.as_reset(port)?.1))));
        let error = design.and_then(|design| design.error.as_ref());
        let by_name = if sources.has_sv_file() { Dialect::SystemVerilog } else { Dialect::Verilog2005 };
        Self {
            dialect: design.map_or(by_name, |design| design.dialect),
            header: design.map_or_else(|| Header::copy(&sources), Header::of),
            black_boxes: design.iter().flat_map(|design| design.black_boxes.values().cloned()).collect(),
            modules: design.map_or_else(Vec::new, |design| design.modules.clone()),
            with_inout: design.map_or_else(Vec::new, |design| design.with_inout.clone()),
            reset_pins: reset_pins.collect(),
            sources,
            inputs: BTreeMap::new(),
            clocks: BTreeMap::new(),
            console: None,
            warnings: Vec::from_iter(
                error.map(|error| format!("the design has an error, which may hide signals: {error}")),
            ),
        }
    }

    /// Whether a simulator can run the design by itself.
    pub fn can_run(&self) -> bool {
        self.header.is_some() && self.black_boxes.is_empty()
    }
}
