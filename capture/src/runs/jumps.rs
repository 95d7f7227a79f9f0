//! Where the recorder may be armed at any time, a jump in the sequence numbers is taken for the start of a window.
//! Every window has a trigger, so a jump that none follows was a loss after all.

/// A jump in the main stream.
pub(super) struct Jump {
    /// The one that it began.
    pub segment: u64,
    pub packets: u64,
}

#[derive(Default)]
pub(super) struct Jumps {
    /// The latest, until its trigger comes, and whether it is a loss without one.
    unproven: Option<(Jump, bool)>,
    is_in_window: bool,
}

impl Jumps {
    /// If firmware `may_disarm` the recorder, the jump after a window may also be the return to streaming.
    pub fn note(&mut self, segment: u64, packets: u64, may_disarm: bool) {
        let is_excused = std::mem::take(&mut self.is_in_window) && may_disarm;
        self.unproven = Some((Jump { segment, packets }, !is_excused));
    }

    #[inline]
    pub fn awaits_trigger(&self) -> bool {
        self.unproven.is_some()
    }

    pub fn note_trigger(&mut self) {
        (self.unproven, self.is_in_window) = (None, true);
    }

    /// The latest jump if it was a loss, now that no more of its window can come.
    pub fn take_loss(&mut self) -> Option<Jump> {
        self.unproven.take().and_then(|(jump, is_loss)| is_loss.then_some(jump))
    }
}
