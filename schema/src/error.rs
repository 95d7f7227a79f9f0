//! Why a schema was refused.

use std::ops::Range;
use std::path::PathBuf;
use std::{fmt, io};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Why a schema cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Its file cannot be read.
    #[error("cannot read the schema {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// It has a mistake.
    #[error(transparent)]
    Mistake(Box<Diagnostic>),
    /// A mistake in a trigger that is not in the file.
    #[error("{cause}\nhelp: {suggestion}")]
    Trigger {
        /// What is wrong.
        cause: String,
        /// How to mend it.
        suggestion: String,
    },
}

/// A mistake in a schema. It prints as cause, place, underlined text and suggestion.
#[derive(Debug, thiserror::Error)]
pub struct Diagnostic {
    /// From 1.
    pub line: usize,
    /// The bytes of the schema that are underlined.
    pub span: Range<usize>,
    /// What is wrong.
    pub cause: String,
    /// How to mend it.
    pub suggestion: String,
    rendered: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

/// A [`Diagnostic`] that has not met its file yet.
#[derive(Debug)]
pub(crate) struct Mistake {
    span: Range<usize>,
    cause: String,
    suggestion: String,
    /// The other half of a conflict.
    first_use: Option<Range<usize>>,
}

impl Mistake {
    pub fn new(span: Range<usize>, cause: impl Into<String>, suggestion: impl Into<String>) -> Self {
        Self { span, cause: cause.into(), suggestion: suggestion.into(), first_use: None }
    }

    pub fn suggesting(self, suggestion: &str) -> Self {
        Self { suggestion: suggestion.into(), ..self }
    }

    pub fn first_used_at(self, span: Range<usize>) -> Self {
        Self { first_use: Some(span), ..self }
    }

    pub fn locate(self, text: &str, file_name: &str) -> Error {
        if self.span.start > text.len() {
            return Error::Trigger { cause: self.cause, suggestion: self.suggestion };
        }
        let on_boundary = |at: usize| (0..=at.min(text.len())).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0);
        let within_text = |span: Range<usize>| on_boundary(span.start)..on_boundary(span.end);
        let span = within_text(self.span);
        let first_use = self.first_use.map(within_text).filter(|first| *first != span);
        let (cause, suggestion) = (printable(&self.cause), printable(&self.suggestion));
        let snippet = Snippet::source(text)
            .path(printable(file_name))
            .annotation(AnnotationKind::Primary.span(span.clone()))
            .annotations(first_use.map(|span| AnnotationKind::Context.span(span).label("first used here")));
        let report =
            Level::ERROR.no_name().primary_title(&cause).element(snippet).element(Level::HELP.message(&suggestion));
        let rendered = Renderer::plain().render(&[report]).split('\n').map(printable).collect::<Vec<_>>().join("\n");
        let line = text[..span.start].matches('\n').count() + 1;
        Error::Mistake(Box::new(Diagnostic { line, span, cause, suggestion, rendered }))
    }
}

/// Messages quote the schema, which must not be able to drive the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{FFFD}")
}

/// `text` in backquotes, cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// A suggestion for someone who wrote `given` where one of `known` belongs.
pub(crate) fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 20;
    let known: Vec<_> = known.into_iter().collect();
    let given: String = given.to_lowercase().chars().take(crate::limits::NAME_BYTES).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&given, &name.to_lowercase());
    match known.iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        None => "none is defined: add it, or remove this".to_owned(),
        Some((likeness, name)) if likeness > 0.8 => format!("did you mean {}?", quoted(name)),
        Some(_) => {
            let names: Vec<_> = known.iter().take(LISTED).map(|name| quoted(name)).collect();
            format!("use one of {}{}", names.join(", "), if known.len() > LISTED { ", ..." } else { "" })
        }
    }
}
