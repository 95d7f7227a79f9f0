//! A schema as if its flight recorder were armed from reset, for a trigger that is not in the file.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Gives `document` these `triggers` in place of its recorder's, and `after` if there is one. What is added lies at
/// `nowhere`, past the end of the text, which tells its mistakes from the file's.
pub fn arm(document: &mut DeTable, nowhere: usize, triggers: &[String], after: Option<f64>) {
    let added = |value| Spanned::new(nowhere..nowhere, value);
    let key = |name: &'static str| Spanned::new(nowhere..nowhere, name.into());
    let mut recorder = match document.remove("recorder").map(Spanned::into_inner) {
        Some(DeValue::Table(table)) => table,
        _ => DeTable::new(),
    };
    let triggers = triggers.iter().map(|trigger| added(DeValue::String(trigger.clone().into())));
    recorder.insert(key("trigger"), added(DeValue::Array(triggers.collect())));
    recorder.insert(key("armed"), added(DeValue::Boolean(true)));
    if let Some(share) = after {
        recorder.insert(key("after"), added(DeValue::String(format!("{}%", 100.0 * share).into())));
    }
    document.insert(key("recorder"), added(DeValue::Table(recorder)));
}
