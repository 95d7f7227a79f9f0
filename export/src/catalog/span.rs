//! What a span is, as the metadata or the command line declares it.

use tracefab_decoder::Metadata;
use tracefab_decoder::metadata::EnvValue;

use crate::QueryError;

/// Words in the names of a begin and of an end that make them those of a call.
const CALLS: [&[&str]; 2] = [&["enter", "entry", "call"], &["leave", "exit", "return", "ret"]];
/// Words that do so only if the key is one of [`THREADS`].
const BRACKETS: [&[&str]; 2] = [&["begin", "start"], &["end", "stop", "finish"]];
const THREADS: [&str; 5] = ["thread", "tid", "vtid", "pthread", "hart"];

/// The time from one event to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// What it is called in results.
    pub name: String,
    /// The name of the event that begins it.
    pub begin: String,
    /// The name of the event that ends it, or `event.field` if it does so only when that field is not 0.
    pub end: String,
    /// A field of both events that pairs them.
    pub key: Option<String>,
    /// Which of several open spans of one key an end closes. If that is not said, it is the oldest.
    pub order: Option<Order>,
}

/// Which of several open spans an end closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The oldest, as in a pipeline.
    Queued,
    /// The newest, as with calls.
    Nested,
}

impl Span {
    pub(super) fn declared_in(metadata: &Metadata) -> impl Iterator<Item = Self> {
        metadata.env.iter().filter_map(|(entry, value)| {
            let (name, EnvValue::String(text)) = (entry.strip_prefix("tracefab_span_")?, value) else { return None };
            let lists = |entry| metadata.env_string(entry).is_some_and(|all| all.split(' ').any(|it| it == name));
            let orders = [("tracefab_nested", Order::Nested), ("tracefab_queued", Order::Queued)];
            let order = orders.into_iter().find(|(entry, _)| lists(entry)).map(|(_, order)| order);
            Some(Self { order, ..Self::from_parts(name, text.split_whitespace())? })
        })
    }

    fn from_parts<'a>(name: &str, parts: impl Iterator<Item = &'a str>) -> Option<Self> {
        let (name, mut parts) = (name.trim().to_owned(), parts.map(|part| part.trim().to_owned()));
        let span = Self { name, begin: parts.next()?, end: parts.next()?, key: parts.next(), order: None };
        parts.next().is_none().then_some(span)
    }

    /// Whether its order is not said, and its names are those of a call.
    pub(crate) fn may_nest(&self) -> bool {
        let has = |name: &str, words: &[&str]| words_of(name).iter().any(|word| words.contains(&&**word));
        let ends_have = |[begins, ends]: [&[&str]; 2]| has(&self.begin, begins) && has(&self.end, ends);
        let is_by_thread = self.key.as_ref().is_some_and(|key| has(key, &THREADS));
        self.order.is_none() && (ends_have(CALLS) || is_by_thread && ends_have(BRACKETS))
    }

    /// What to tell a user whose spans [may nest](Self::may_nest), and overlap.
    pub(crate) fn nesting_advice(&self) -> String {
        let parts: Vec<&str> = [&self.begin, &self.end].into_iter().chain(&self.key).map(String::as_str).collect();
        let spelled = format!("{}={}", self.name, parts.join(","));
        format!(
            "they overlap like calls that nest; say --nested-span {spelled}, or --queued-span if the oldest ends first"
        )
    }
}

/// The words of `func_entry` or `funcEntry`, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let parts = name.as_bytes().split(|byte| !byte.is_ascii_alphabetic());
    let words = parts.flat_map(|part| part.chunk_by(|a, b| a.is_ascii_uppercase() || b.is_ascii_lowercase()));
    words.map(|word| String::from_utf8_lossy(word).to_lowercase()).collect()
}

impl std::str::FromStr for Span {
    type Err = QueryError;

    /// Reads `NAME=BEGIN,END` or `NAME=BEGIN,END,KEY`.
    fn from_str(text: &str) -> Result<Self, QueryError> {
        text.split_once('=')
            .and_then(|(name, parts)| Self::from_parts(name, parts.split(',')))
            .ok_or_else(|| QueryError::Syntax("expected NAME=BEGIN,END or NAME=BEGIN,END,KEY".into()))
    }
}
