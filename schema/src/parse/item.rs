//! TOML values with their place in the file, read as the types that a schema needs.

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use toml::Spanned;
use toml::de::DeValue;

use super::{Result, units};
use crate::check::is_name;
use crate::error::{Mistake, quoted, suggest};
use crate::{keys, limits};

/// A value and the key it stands under. The elements of a list have the list's key.
#[derive(Clone)]
pub struct Item<'a> {
    pub key: &'a str,
    pub key_span: Range<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

/// A table whose keys are all known.
pub struct Table<'a> {
    pub item: Item<'a>,
    entries: Vec<Item<'a>>,
}

impl<'a> Item<'a> {
    pub fn root(document: &'a Spanned<DeValue<'a>>) -> Self {
        Self { key: "", key_span: 0..0, value: document }
    }

    pub fn span(&self) -> Range<usize> {
        self.value.span()
    }

    /// A mistake in the value.
    pub fn mistake(&self, cause: impl Into<String>, suggestion: impl Into<String>) -> Mistake {
        Mistake::new(self.span(), cause, suggestion)
    }

    /// A mistake in the key.
    pub fn key_mistake(&self, cause: impl Into<String>, suggestion: impl Into<String>) -> Mistake {
        Mistake::new(self.key_span.clone(), cause, suggestion)
    }

    /// The value is not `wanted`; `example` is a value that would do.
    pub fn not_a(&self, wanted: &str, example: impl Display) -> Mistake {
        self.mistake(
            format!("{} must be {wanted}", quoted(self.key)),
            format!("write, say, `{} = {example}`", self.key),
        )
    }

    pub fn is_table(&self) -> bool {
        self.value.get_ref().is_table()
    }

    pub fn as_text(&self) -> Option<&'a str> {
        self.value.get_ref().as_str()
    }

    /// An integer that was written without quotes.
    pub fn as_bare_integer(&self) -> Option<i128> {
        let integer = self.value.get_ref().as_integer()?;
        i128::from_str_radix(integer.as_str(), integer.radix()).ok()
    }

    /// A string's text, or a number or Boolean spelt out.
    pub fn spelling(&self) -> Option<String> {
        match self.value.get_ref() {
            DeValue::String(text) => Some(text.to_string()),
            DeValue::Integer(_) => self.as_bare_integer().map(|integer| integer.to_string()),
            DeValue::Float(float) => Some(float.as_str().to_owned()),
            DeValue::Boolean(flag) => Some(flag.to_string()),
            DeValue::Datetime(time) => Some(time.to_string()),
            DeValue::Array(_) | DeValue::Table(_) => None,
        }
    }

    pub fn as_list(&self) -> Option<Vec<Item<'a>>> {
        let elements = self.value.get_ref().as_array()?;
        Some(elements.iter().map(|value| Item { value, ..self.clone() }).collect())
    }

    /// A list's elements; a lone value is a list of one.
    pub fn list(&self) -> Vec<Item<'a>> {
        self.as_list().unwrap_or_else(|| vec![self.clone()])
    }

    /// A table's entries, in the file's order.
    pub fn entries(&self) -> Result<Vec<Item<'a>>> {
        let Some(table) = self.value.get_ref().as_table() else {
            let suggestion =
                format!("write `{0} = {{ NAME = ... }}`, or a [{0}] header with single brackets", self.key);
            return Err(self.mistake(format!("{} must be a table", quoted(self.key)), suggestion));
        };
        let mut entries: Vec<_> =
            table.iter().map(|(key, value)| Item { key: key.get_ref(), key_span: key.span(), value }).collect();
        entries.sort_by_key(|entry| entry.key_span.start);
        Ok(entries)
    }

    /// A table with no keys but `known`.
    pub fn table(&self, known: &[&str]) -> Result<Table<'a>> {
        let entries = self.entries()?;
        if let Some(stray) = entries.iter().find(|entry| !known.contains(&entry.key)) {
            let suggestion = match keys::HOMES.iter().find(|(keys, _)| keys.contains(&stray.key)) {
                Some((_, home)) => format!("`{}` belongs {home}", stray.key),
                None => suggest(stray.key, known.iter().copied()),
            };
            return Err(stray.key_mistake(format!("unknown key {}", quoted(stray.key)), suggestion));
        }
        Ok(Table { item: self.clone(), entries })
    }

    /// A table, or the short form of one that holds only `known[0]`.
    pub fn table_or_value(&self, known: &[&'static str]) -> Result<Table<'a>> {
        if self.is_table() {
            return self.table(known);
        }
        Ok(Table { item: self.clone(), entries: vec![Item { key: known[0], ..self.clone() }] })
    }

    /// The key, which the user chose and which goes into Verilog and metadata.
    pub fn key_as_name(&self) -> Result<&'a str> {
        check_name(self.key, self.key_span.clone())
    }

    /// A name that the user chose, given as the value.
    pub fn name(&self) -> Result<&'a str> {
        check_name(self.as_text().ok_or_else(|| self.not_a("a name in quotes", "\"my_name\""))?.trim(), self.span())
    }

    /// The position of the value among `names`, which are those of each `what` in the schema.
    pub fn reference<'n>(&self, what: &str, names: impl Iterator<Item = &'n str> + Clone) -> Result<usize> {
        let name = self.as_text().ok_or_else(|| self.not_a("a name in quotes", "\"NAME\""))?.trim();
        let missing = || self.mistake(format!("there is no {what} {}", quoted(name)), suggest(name, names.clone()));
        names.clone().position(|known| known == name).ok_or_else(missing)
    }

    /// One of `options`, whatever its case, spaces, hyphens and underscores.
    pub fn choice<T: Copy>(&self, options: &[(&str, T)]) -> Result<T> {
        let plain = |word: &str| word.to_lowercase().replace([' ', '\t', '-', '_'], "");
        let given = self.spelling().ok_or_else(|| self.not_a("a word", format!("\"{}\"", options[0].0)))?;
        let found = options.iter().find(|(word, _)| plain(word) == plain(&given));
        found.map(|(_, value)| *value).ok_or_else(|| {
            let cause = format!("{} cannot be {}", quoted(self.key), quoted(&given));
            self.mistake(cause, suggest(&given, options.iter().map(|(word, _)| *word)))
        })
    }

    pub fn flag(&self) -> Result<bool> {
        let words = [("true", true), ("false", false), ("yes", true), ("no", false), ("1", true), ("0", false)];
        self.choice(&words).map_err(|_| self.not_a("true or false", "true"))
    }

    pub fn integer(&self, range: RangeInclusive<u32>) -> Result<u32> {
        self.count(units::WHOLE, range)
    }

    /// A whole number of what `scale` counts.
    pub fn count(&self, scale: &units::Scale, range: RangeInclusive<u32>) -> Result<u32> {
        let number = self.quantity(scale)?;
        let nearest = (number as u32).clamp(*range.start(), *range.end());
        if f64::from(nearest) != number {
            return Err(self.not_a(&format!("a whole number from {} to {}", range.start(), range.end()), nearest));
        }
        Ok(nearest)
    }

    /// A number with an optional unit, in the base unit of `scale`.
    pub fn quantity(&self, scale: &units::Scale) -> Result<f64> {
        let text = self.spelling().ok_or_else(|| self.not_a(scale.what, scale.example))?;
        units::quantity(&text, scale).map_err(|problem| {
            let cause = format!("{} is not {}: {problem}", quoted(&text), scale.what);
            self.mistake(cause, format!("write, say, {}", scale.example))
        })
    }
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<&Item<'a>> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// What `read` makes of `key`, if it is there.
    pub fn read<T>(&self, key: &str, read: impl FnOnce(&Item<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The entries of the table `key`; none if it is absent.
    pub fn entries_of(&self, key: &str) -> Result<Vec<Item<'a>>> {
        Ok(self.read(key, Item::entries)?.unwrap_or_default())
    }

    /// The elements of the list `key`; none if it is absent.
    pub fn list_of(&self, key: &str) -> Vec<Item<'a>> {
        self.get(key).map(Item::list).unwrap_or_default()
    }

    pub fn require(&self, key: &str, example: &str) -> Result<&Item<'a>> {
        self.get(key).ok_or_else(|| {
            let owner = if self.item.key.is_empty() { "the schema".to_owned() } else { quoted(self.item.key) };
            self.item.key_mistake(format!("{owner} has no `{key}`"), format!("add, say, `{key} = {example}`"))
        })
    }

    /// Refuses `keys`, which mean nothing for `what`.
    pub fn forbid(&self, keys: &[&str], what: &str) -> Result<()> {
        match self.entries.iter().find(|entry| keys.contains(&entry.key)) {
            Some(entry) => Err(entry.key_mistake(format!("`{}` does not apply to {what}", entry.key), "remove it")),
            None => Ok(()),
        }
    }
}

fn check_name(name: &str, span: Range<usize>) -> Result<&str> {
    if name.len() > limits::NAME_BYTES {
        let cause = format!("a name has at most {} characters", limits::NAME_BYTES);
        return Err(Mistake::new(span, cause, "shorten it"));
    }
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    if !is_name(name) {
        let rule = "it takes ASCII letters, digits and `_`, and starts with no digit";
        let mended = name.split(is_separator).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        let suggestion = match mended.as_str() {
            _ if mended.is_empty() || !name.is_ascii() => {
                "use a name that Verilog takes, such as `bus_write`".to_owned()
            }
            mended if is_name(mended) => format!("try `{mended}`"),
            mended => format!("try `n{mended}`"),
        };
        return Err(Mistake::new(span, format!("{} cannot be a name: {rule}", quoted(name)), suggestion));
    }
    Ok(name)
}
