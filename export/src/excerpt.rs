//! Finds a part of a long trace that is small enough for a viewer.

use tracefab_decoder::{Error, Item, Trace, Window};

use crate::{Catalog, Condition, Selection};

/// The event with which a flight recorder marks its trigger.
const TRIGGER: &str = "trigger";
/// A segment with this many events before any trigger is a stream.
const LONGEST_HISTORY: usize = 10_000_000;

/// The time of the first selected event, in nanoseconds from the clocks' origin.
pub fn first_time(selection: &Selection) -> Result<Option<i64>, Error> {
    first_time_within(selection, usize::MAX)
}

fn first_time_within(selection: &Selection, most_items: usize) -> Result<Option<i64>, Error> {
    let (mut reader, time) = (selection.catalog.trace.reader(), &selection.catalog.time);
    for _ in 0..most_items {
        match reader.next_item()? {
            Some(Item::Event(event)) if selection.contains(event) => {
                return Ok(Some(time.nanoseconds(time.tick_of(event))));
            }
            Some(_) => {}
            None => break,
        }
    }
    Ok(None)
}

/// The newest window of a flight recorder, and the time of its trigger, if the trace ends in one.
pub fn newest_window(trace: &Trace) -> Result<Option<(Trace, i64)>, Error> {
    // The last segment may be that of a window which has only begun to arrive.
    for segment in trace.segments().iter().rev().take(2) {
        let own = Trace::open(&segment.path)?;
        let catalog = Catalog::new(&own)?;
        let Ok(marks) = Selection::new(&catalog, &[Condition::events([TRIGGER.to_owned()])]) else { break };
        if let Some(time) = first_time_within(&marks, LONGEST_HISTORY)? {
            return Ok(Some((own, time)));
        }
    }
    Ok(None)
}

/// The part of the trace's window around `focus`, or else at its end, that has from half of `most_events` to all of
/// them. `None` if the whole has no more. No look at the trace reads past that many.
pub fn part(trace: &mut Trace, focus: Option<i64>, most_events: usize) -> Result<Option<Window>, Error> {
    let whole = trace.window();
    if count_past(trace, most_events)? <= most_events {
        return Ok(None);
    }
    let Some(focus) = focus.or(trace.end_time()?).or(trace.start_time()?) else { return Ok(None) };
    let around = |reach: i64| Window {
        begin: whole.begin.max(Some(focus.saturating_sub(reach))),
        end: Some(focus.saturating_add(reach).min(whole.end.unwrap_or(i64::MAX))),
    };
    // The reach doubles until it is too long, and is then bisected.
    let (mut fits, mut too_long) = (0i64, None);
    loop {
        let reach = too_long.map_or(fits.saturating_mul(2).max(1), |too_long| fits.midpoint(too_long));
        trace.set_window(around(reach));
        let count = count_past(trace, most_events)?;
        let is_last = reach == fits || (most_events / 2..=most_events).contains(&count);
        (fits, too_long) = if count > most_events { (fits, Some(reach)) } else { (reach, too_long) };
        if is_last {
            trace.set_window(whole);
            return Ok(Some(around(fits)));
        }
    }
}

/// The number of events, as far as the first past `limit`.
fn count_past(trace: &Trace, limit: usize) -> Result<usize, Error> {
    let (mut reader, mut count) = (trace.reader(), 0);
    while count <= limit
        && let Some(item) = reader.next_item()?
    {
        count += usize::from(matches!(item, Item::Event(_)));
    }
    Ok(count)
}
