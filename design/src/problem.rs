//! What is wrong with something that a schema says of the design.

/// A mistake, still without its place in the schema.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; {suggestion}")]
pub struct Problem {
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub suggestion: String,
}

impl Problem {
    /// A problem and its remedy.
    pub fn new(cause: impl Into<String>, suggestion: impl Into<String>) -> Self {
        Self { cause: cause.into(), suggestion: suggestion.into() }
    }
}

/// "did you mean" with the few `known` paths that are most like `given`, if any is.
pub(crate) fn nearest<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    const LEAST_LIKENESS: f64 = 0.5;
    let last_name = |path: &str| path.rsplit('.').next().unwrap_or(path).to_owned();
    let given = given.to_lowercase();
    let name = last_name(&given);
    // The right name in the wrong instance is as common a slip as a wrong letter.
    let likeness = |path: &str| {
        let path = path.to_lowercase();
        let of_name = strsim::normalized_damerau_levenshtein(&name, &last_name(&path));
        0.7 * of_name + 0.3 * strsim::normalized_levenshtein(&given, &path)
    };
    let mut alike: Vec<_> =
        known.map(|path| (likeness(path), path)).filter(|found| found.0 >= LEAST_LIKENESS).collect();
    alike.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    let names: Vec<_> = alike.iter().take(3).map(|(_, path)| format!("`{path}`")).collect();
    (!names.is_empty()).then(|| format!("did you mean {}?", names.join(" or ")))
}
