//! What the sections of a report share in drawing it for a terminal.

use std::fmt::{self, Formatter};

use crate::text::printable;

/// Such as `12.5 k/s`.
pub fn rate(per_second: f64) -> String {
    let prefixes = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, prefix) = prefixes.into_iter().find(|(size, _)| per_second >= *size).unwrap_or((1.0, ""));
    let decimals = if per_second > 0.0 { (2.0 - (per_second / size).log10().floor()).clamp(0.0, 9.0) } else { 0.0 };
    format!("{:.*} {prefix}/s", decimals as usize, per_second / size)
}

/// Writes a blank line, then `rows` in columns under `headings`. One that starts with `<` is aligned left, and
/// one that starts with `?` is left out if it has nothing below it.
pub fn table<const N: usize>(f: &mut Formatter, headings: [&str; N], rows: Vec<[String; N]>) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let is_shown = |column: usize| !headings[column].starts_with('?') || rows.iter().any(|row| !row[column].is_empty());
    let shown: Vec<_> = (0..N).filter(|&column| is_shown(column)).collect();
    let titles = headings.map(|heading| heading.strip_prefix(['<', '?']).unwrap_or(heading).to_owned());
    let rows: Vec<_> = [titles].into_iter().chain(rows).map(|row| row.map(|cell| printable(&cell))).collect();
    // One very long name or number must not push every other row aside.
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).filter(|&w| w <= 48).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    writeln!(f)?;
    rows.iter().try_for_each(|row| {
        let cells = shown.iter().map(|&column| match (&row[column], widths[column]) {
            (cell, width) if headings[column].starts_with('<') => format!("{cell:<width$}"),
            (cell, width) => format!("{cell:>width$}"),
        });
        writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}
