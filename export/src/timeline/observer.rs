//! What a timeline tells of states and spans.

use crate::read::Sample;

/// How a span came to an end. All but the first give only a lower bound of its length.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Ended,
    /// It was paired while spans were open, or may have been, whose begins are not in the trace.
    AtLeast,
    /// A gap may have swallowed its end.
    Cut,
    /// Its end was never seen.
    Unfinished,
}

pub struct EndedSpan<T> {
    pub span: usize,
    pub key: u64,
    pub token: T,
    pub begin: u64,
    pub end: u64,
    pub outcome: Outcome,
}

/// Where a state is: its index among the roles', and the row of its run.
#[derive(Clone, Copy)]
pub struct Place {
    pub state: usize,
    pub row: usize,
}

/// Is told what a timeline finds inside the window. It gets the event at hand, unless the timeline was given only marks.
pub trait Observer {
    /// What it keeps of each open span.
    type Token;

    fn state_entered(&mut self, _place: Place, _value: u64, _tick: u64) {}

    /// A state has had its value since before the window, which begins at `tick`. This is told only when it is left.
    fn state_inherited(&mut self, place: Place, value: u64, tick: u64) {
        self.state_entered(place, value, tick);
    }

    fn state_left(&mut self, _place: Place, _value: u64, _since: u64, _until: u64) {}

    /// Follows [`state_left`](Self::state_left) if a gap was the reason.
    fn state_lost(&mut self, _place: Place, _tick: u64) {}

    /// Of a span that began before the window, or before the trace, this is told only when it ends.
    fn span_began(&mut self, span: usize, tick: u64, sample: Option<Sample>) -> Self::Token;

    fn span_ended(&mut self, ended: EndedSpan<Self::Token>, sample: Option<Sample>);

    /// The spans that [ended](Outcome::Ended) so far turn out to have taken [at least](Outcome::AtLeast) that long.
    fn spans_doubted(&mut self, _span: usize) {}
}
