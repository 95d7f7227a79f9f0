//! Declared interfaces: how a struct of signals becomes the ports of a module.

use std::collections::BTreeMap;

use super::block::{Block, net};
use super::netlist::{self, BlockInfo, Clock, Driver, Sig};

/// Signals that can pass into or out of a module. [`ports!`](crate::ports) implements it for a struct.
pub trait Ports {
    /// The same signals on the other side of `boundary`.
    #[must_use]
    fn cross(self, boundary: &Boundary) -> Self;
}

/// The edge of a module, at one field of its inputs or outputs.
#[derive(Clone, Debug)]
pub struct Boundary {
    parent: usize,
    child: usize,
    is_inward: bool,
    name: String,
    comment: String,
}

/// Declares structs whose fields are the ports of a module, and whose doc comments are the ports' comments.
///
/// A field written `ready: Sig as back` runs against the others: it is a forward wire, and the receiver drives it.
#[macro_export]
macro_rules! ports {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $doc:literal])* $field_visibility:vis $field:ident: $kind:ty $(as $back:ident)?),* $(,)?
        }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        $visibility struct $name {
            $($(#[doc = $doc])* $field_visibility $field: $kind,)*
        }

        impl $crate::rtl::Ports for $name {
            fn cross(self, boundary: &$crate::rtl::Boundary) -> Self {
                Self {$($field: $crate::ports!(
                    @cross boundary.field(stringify!($field), concat!($($doc),*)), self.$field $(, $back)?
                ),)*}
            }
        }
    )*};
    (@cross $boundary:expr, $value:expr) => { $crate::rtl::Ports::cross($value, &$boundary) };
    (@cross $boundary:expr, $value:expr, back) => { $boundary.back($value) };
}

/// Adds a module to `parent`, on its clock.
pub(super) fn module<I: Ports, O: Ports>(
    parent: Block,
    name: &str,
    comment: &str,
    inputs: I,
    body: impl FnOnce(Block, I) -> O,
) -> O {
    let child = netlist::with(|netlist| {
        let (name, comment) = (name.to_owned(), comment.to_owned());
        netlist.blocks.push(BlockInfo { name, parent: parent.index, comment });
        netlist.blocks.len() - 1
    });
    let inward = Boundary { parent: parent.index, child, is_inward: true, name: String::new(), comment: String::new() };
    let block = Block { index: child, clock: parent.clock.cross(&inward) };
    body(block, inputs.cross(&inward)).cross(&Boundary { is_inward: false, ..inward })
}

impl Block {
    /// Adds a module inside this one, on this clock, as [`Design::module`](super::Design::module) does at the top.
    pub fn module<I: Ports, O: Ports>(
        self,
        name: &str,
        comment: &str,
        inputs: I,
        body: impl FnOnce(Block, I) -> O,
    ) -> O {
        module(self, name, comment, inputs, body)
    }
}

impl Boundary {
    /// The boundary at a field of the value that is crossing. Without a `comment` it has that value's.
    #[must_use]
    pub fn field(&self, name: &str, comment: &str) -> Self {
        let name = if self.name.is_empty() { name.to_owned() } else { format!("{}_{name}", self.name) };
        let comment = if comment.is_empty() { &self.comment } else { comment.trim().trim_end_matches('.') };
        Self { name, comment: comment.to_owned(), ..*self }
    }

    /// A forward wire on the far side, which drives the forward `wire` on this one.
    #[track_caller]
    pub fn back(&self, wire: Sig) -> Sig {
        if wire.is_constant() {
            return wire;
        }
        let far = if self.is_inward {
            net(self.child, &self.name, wire.width(), Driver::Forward(None))
        } else {
            net(self.parent, &self.outer_name(), wire.width(), Driver::Forward(None))
        };
        wire.drive(far.cross(&Self { is_inward: !self.is_inward, ..self.clone() }));
        far
    }

    fn outer_name(&self) -> String {
        netlist::with(|netlist| format!("{}_{}", netlist.blocks[self.child].name, self.name))
    }

    /// The net that is the output port for `value`: its own, if that has the port's name.
    fn output_port(&self, value: Sig) -> Sig {
        let is_port = netlist::with(|netlist| {
            let own = netlist.whole_net(value).map(|net| &netlist.nets[net]);
            own.is_some_and(|it| {
                it.block == self.child && it.name == self.name && !matches!(it.driver, Driver::Enters(_))
            })
        });
        let port = if is_port { value } else { net(self.child, &self.name, value.width(), Driver::Wire(value)) };
        if self.comment.is_empty() { port } else { port.note(&self.comment) }
    }
}

impl Ports for Sig {
    /// A constant needs no port.
    fn cross(self, boundary: &Boundary) -> Self {
        assert!(!boundary.name.is_empty(), "a lone signal needs a name: pass (\"name\", signal)");
        if self.is_constant() {
            self
        } else if boundary.is_inward {
            net(boundary.child, &boundary.name, self.width(), Driver::Enters(self)).note(&boundary.comment)
        } else {
            net(boundary.parent, &boundary.outer_name(), self.width(), Driver::Leaves(boundary.output_port(self)))
        }
    }
}

impl Ports for Clock {
    fn cross(self, boundary: &Boundary) -> Self {
        let signal = self.signal.cross(&boundary.field("clk", ""));
        Self { signal, reset: self.reset.cross(&boundary.field("rst", "")), ..self }
    }
}

/// A value with the name that its ports begin with.
impl<T: Ports> Ports for (&str, T) {
    fn cross(self, boundary: &Boundary) -> Self {
        (self.0, self.1.cross(&boundary.field(self.0, "")))
    }
}

impl<T: Ports> Ports for Option<T> {
    fn cross(self, boundary: &Boundary) -> Self {
        self.map(|value| value.cross(boundary))
    }
}

impl<T: Ports> Ports for Vec<T> {
    fn cross(self, boundary: &Boundary) -> Self {
        // A list of named values needs no numbers.
        let place =
            |at: u32| if boundary.name.is_empty() { boundary.clone() } else { boundary.field(&at.to_string(), "") };
        self.into_iter().zip(0..).map(|(value, at)| value.cross(&place(at))).collect()
    }
}

impl<T: Ports, const N: usize> Ports for [T; N] {
    fn cross(self, boundary: &Boundary) -> Self {
        let mut crossed = Vec::from(self).cross(boundary).into_iter();
        std::array::from_fn(|_| crossed.next().expect("as many cross as there were"))
    }
}

impl<T: Ports> Ports for BTreeMap<String, T> {
    fn cross(self, boundary: &Boundary) -> Self {
        self.into_iter()
            .map(|(key, value)| (value.cross(&boundary.field(&key, "")), key))
            .map(|it| (it.1, it.0))
            .collect()
    }
}

/// Sizes and latencies are known on both sides, and need no port.
macro_rules! parameters {
    ($($kind:ty),*) => {$(
        impl Ports for $kind {
            fn cross(self, _: &Boundary) -> Self {
                self
            }
        }
    )*};
}
parameters!((), bool, u32, u64, usize);
