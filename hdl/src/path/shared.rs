//! What every clock domain's path shares.

use super::probes::Probes;
use super::timebase::Timebase;
use crate::control::Controls;
use crate::recorder::Phase;
use crate::rtl::{Clock, Sig};

/// All of it is in the main clock domain.
#[derive(Debug)]
pub struct Shared {
    /// With the data path's reset.
    pub clock: Clock,
    /// The core's reset port.
    pub rst: Sig,
    pub controls: Controls,
    pub timebase: Timebase,
    /// `None` without a recorder.
    pub phase: Option<Phase>,
    /// Asks each domain for a row with reports.
    pub report: Sig,
    /// The ports of the packet context's user fields.
    pub context: Probes,
}
