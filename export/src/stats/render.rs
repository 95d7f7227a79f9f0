//! Draws a report for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{Duration, Rate, Report, SpanStats, StateStats};
use crate::read::counted;
use crate::text::printable;

const CHART_HEIGHT: usize = 6;
const BAR_WIDTH: f64 = 24.0;
/// Values listed for each state; the JSON has them all.
const LISTED_VALUES: usize = 16;

impl Display for Duration {
    /// Such as `1.25 us`. The alternate form adds the cycles.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
        let (size, unit) = units.into_iter().find(|(size, _)| self.ns >= *size).unwrap_or((1.0, "ns"));
        write!(f, "{} {unit}", format!("{:.3}", self.ns / size).trim_end_matches('0').trim_end_matches('.'))?;
        self.cycles.filter(|_| f.alternate()).map_or(Ok(()), |cycles| write!(f, " ({})", counted(cycles, "cycle")))
    }
}

/// Such as `12.5 k/s`.
fn rate(per_second: f64) -> String {
    let prefixes = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, prefix) = prefixes.into_iter().find(|(size, _)| per_second >= *size).unwrap_or((1.0, ""));
    let decimals = if per_second > 0.0 { (2.0 - (per_second / size).log10().floor()).clamp(0.0, 9.0) } else { 0.0 };
    format!("{:.*} {prefix}/s", decimals as usize, per_second / size)
}

/// Writes a blank line, then `rows` in columns under `headings`. One that starts with `<` is aligned left.
fn table<const N: usize>(f: &mut Formatter, headings: [&str; N], rows: Vec<[String; N]>) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let titles = headings.map(|heading| heading.strip_prefix('<').unwrap_or(heading).to_owned());
    let rows: Vec<_> = [titles].into_iter().chain(rows).map(|row| row.map(|cell| printable(&cell))).collect();
    // One very long name or number must not push every other row aside.
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).filter(|&w| w <= 48).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    writeln!(f)?;
    rows.iter().try_for_each(|row| {
        let cells =
            row.iter().zip(widths).zip(headings).map(|((cell, width), heading)| match heading.starts_with('<') {
                true => format!("{cell:<width$}"),
                false => format!("{cell:>width$}"),
            });
        writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", counted(self.total, "event"))?;
        if let Some(duration) = self.duration.filter(|duration| duration.ns > 0.0) {
            write!(f, " in {duration:#}, {}", rate(self.total as f64 * 1e9 / duration.ns))?;
        }
        writeln!(f, "; {}", self.losses)?;
        self.events(f)?;
        if let Some(duration) = self.duration {
            self.states.iter().try_for_each(|state| states(f, state, duration))?;
        }
        spans(f, &self.spans)?;
        self.rate.as_ref().zip(self.duration).map_or(Ok(()), |(rate, duration)| chart(f, rate, duration))
    }
}

impl Report {
    fn events(&self, f: &mut Formatter) -> fmt::Result {
        let (seen, unseen): (Vec<_>, Vec<_>) = self.events.iter().partition(|event| event.count > 0);
        // That an event never fired is worth a line, but not hundreds of them.
        let lists_unseen = unseen.len() <= 16;
        let mut rows = Vec::new();
        for event in if lists_unseen { self.events.iter().collect() } else { seen } {
            let mut lead = [event.name.clone(), event.count.to_string(), event.per_second.map_or(String::new(), rate)];
            let fields = event.fields.iter().map(|field| (field.name.clone(), field.shown.clone()));
            for (field, [min, max]) in fields.chain(event.fields.is_empty().then(Default::default)) {
                let [name, count, rate] = std::mem::take(&mut lead);
                rows.push([name, count, rate, field, min, max]);
            }
        }
        table(f, ["<Event", "Count", "Rate", "<Field", "Min", "Max"], rows)?;
        if lists_unseen { Ok(()) } else { writeln!(f, "{} types of event never occur.", unseen.len()) }
    }
}

fn states(f: &mut Formatter, state: &StateStats, whole: Duration) -> fmt::Result {
    let row = |name: &str, time: Duration, visits: String| {
        let share = if whole.ns > 0.0 { time.ns / whole.ns } else { 0.0 };
        let bar = "█".repeat((share.min(1.0) * BAR_WIDTH).round() as usize);
        [name.to_owned(), visits, time.to_string(), format!("{:.1}%", 100.0 * share), bar]
    };
    let (listed, rest) = state.values.split_at(state.values.len().min(LISTED_VALUES));
    let mut rows: Vec<_> = listed.iter().map(|value| row(&value.name, value.time, value.visits.to_string())).collect();
    if !rest.is_empty() {
        let time = Duration { ns: rest.iter().map(|value| value.time.ns).sum(), cycles: None };
        rows.push(row("(the rest)", time, rest.iter().map(|value| value.visits).sum::<u64>().to_string()));
    }
    if state.unknown.ns > 0.0 {
        rows.push(row("(unknown)", state.unknown, String::new()));
    }
    table(f, [&format!("<State {}", state.name), "Visits", "Time", "Share", "<"], rows)
}

fn spans(f: &mut Formatter, spans: &[SpanStats]) -> fmt::Result {
    let row = |span: &SpanStats| {
        let times = span.latency.as_ref().map(|l| [l.min, l.p50, l.p90, l.p99, l.p999, l.max].map(|t| t.to_string()));
        let [min, p50, p90, p99, p999, max] = times.unwrap_or_default();
        let odd = [(span.cut, "cut by a loss"), (span.unfinished, "never ended"), (span.unmatched_ends, "never began")];
        let odd: Vec<_> =
            odd.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}")).collect();
        [span.name.clone(), span.count.to_string(), min, p50, p90, p99, p999, max, odd.join(", ")]
    };
    table(f, ["<Span", "Count", "Min", "p50", "p90", "p99", "p99.9", "Max", "<"], spans.iter().map(row).collect())
}

fn chart(f: &mut Formatter, Rate { bin, counts, lossy }: &Rate, whole: Duration) -> fmt::Result {
    // A last bin that is cut short would otherwise look like a lull.
    let length = |index: usize| (whole.ns - index as f64 * bin.ns).clamp(bin.ns / 4.0, bin.ns);
    let rates: Vec<f64> = counts.iter().enumerate().map(|(index, &count)| count as f64 * 1e9 / length(index)).collect();
    // Nor may the few events of such a bin set the scale, unless they are all there is.
    let peak_of = |rates: &[f64]| rates.iter().copied().fold(0.0, f64::max);
    let whole_bins = &rates[..rates.len().min((whole.ns / bin.ns) as usize)];
    let peak = Some(peak_of(whole_bins)).filter(|&peak| peak > 0.0).unwrap_or_else(|| peak_of(&rates));
    if peak == 0.0 {
        return Ok(());
    }
    let legend = if lossy.contains(&true) { "; ! marks a loss" } else { "" };
    writeln!(f, "\nRate over time, {bin} per column{legend}")?;
    let blocks = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    for level in (0..CHART_HEIGHT).rev() {
        let eighths = |rate: &f64| (rate / peak * (8 * CHART_HEIGHT) as f64).ceil() as usize;
        let line: String = rates.iter().map(|rate| blocks[eighths(rate).saturating_sub(8 * level).min(8)]).collect();
        let label = if level == CHART_HEIGHT - 1 { rate(peak) } else { String::new() };
        writeln!(f, "{label:>9} │{}", line.trim_end())?;
    }
    writeln!(f, "{:>9} └{}", 0, String::from_iter(lossy.iter().map(|&lossy| if lossy { '!' } else { '─' })))?;
    writeln!(f, "{:>12} {:>width$}", 0, whole.to_string(), width = counts.len().saturating_sub(2))
}
