//! `[enums]`: names for values.

use std::collections::HashMap;

use super::item::Item;
use super::{Result, units};
use crate::error::quoted;
use crate::limits;
use crate::model::{Enumeration, Label};

pub fn read(item: &Item) -> Result<Enumeration> {
    let name = item.key_as_name()?.to_owned();
    let labels = match item.as_list() {
        Some(list) => counted_from_zero(&list)?,
        None if item.is_table() => with_values(&item.entries()?)?,
        None => return Err(item.not_a("a list of labels, or a table of label to value", "[\"idle\", \"busy\"]")),
    };
    if labels.is_empty() || labels.len() > limits::LABELS {
        let cause = format!("an enumeration has 1 to {} labels, and `{name}` has {}", limits::LABELS, labels.len());
        return Err(item.key_mistake(cause, "name the values that matter; the others show as numbers"));
    }
    Ok(Enumeration { name, labels })
}

fn counted_from_zero(list: &[Item]) -> Result<Vec<Label>> {
    let mut seen = HashMap::new();
    let labels = list.iter().zip(0..).map(|(item, value)| {
        let name = item.as_text().ok_or_else(|| item.not_a("a list of labels in quotes", "[\"idle\", \"busy\"]"))?;
        check_label(name).map_err(|(cause, suggestion)| item.mistake(cause, suggestion))?;
        if let Some(first) = seen.insert(name, item.span()) {
            let suggestion = "rename one, or use a table: `label = [[2, 2], [5, 7]]` names several ranges";
            return Err(item
                .mistake(format!("the label {} appears twice", quoted(name)), suggestion)
                .first_used_at(first));
        }
        Ok(Label { name: name.to_owned(), first: value, last: value })
    });
    labels.collect()
}

fn with_values(entries: &[Item]) -> Result<Vec<Label>> {
    let mut labels = Vec::new();
    for entry in entries {
        check_label(entry.key).map_err(|(cause, suggestion)| entry.key_mistake(cause, suggestion))?;
        let is_range = |element: &Item| element.as_list().is_some() || bound(element).is_none();
        // Two plain values are the ends of one range.
        let several = entry.as_list().filter(|list| list.len() == 1 || list.iter().any(is_range));
        for item in several.unwrap_or_else(|| vec![entry.clone()]).iter().take(limits::LABELS + 1 - labels.len()) {
            let (first, last) = range(item)
                .ok_or_else(|| item.not_a("a value, a range [first, last], or a list of ranges", "[[1, 1], [4, 7]]"))?;
            if first > last {
                return Err(item.mistake("this range ends before it starts", format!("write [{last}, {first}]")));
            }
            labels.push(Label { name: entry.key.to_owned(), first, last });
        }
    }
    Ok(labels)
}

fn range(item: &Item) -> Option<(i128, i128)> {
    if let Some(list) = item.as_list() {
        let [first, last] = &list[..] else { return None };
        return bound(first).zip(bound(last));
    }
    let text = item.spelling()?;
    let between =
        |mark| text.split_once(mark).and_then(|(first, last)| units::integer(first).zip(units::integer(last)));
    bound(item).map(|value| (value, value)).or_else(|| ["...", "..=", "..", ":", "-"].into_iter().find_map(between))
}

fn bound(item: &Item) -> Option<i128> {
    units::integer(&item.spelling()?)
}

fn check_label(label: &str) -> std::result::Result<(), (String, &'static str)> {
    if label.is_empty() || label.len() > limits::TEXT_BYTES || label.contains('\0') {
        let cause = format!("a label has 1 to {} bytes, none of them zero", limits::TEXT_BYTES);
        return Err((cause, "rename it; to leave a value unnamed, use a table of label to value"));
    }
    Ok(())
}
