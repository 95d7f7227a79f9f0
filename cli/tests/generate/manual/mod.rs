//! What the README, the pages under `docs/` and each `--help` show.

mod commands;
mod schemas;

use std::fs;

use tracefab_tests::project_path;

/// A Markdown file, in parts.
struct Page {
    /// From the root of the checkout.
    name: String,
    parts: Vec<Part>,
}

enum Part {
    Prose(String),
    Block { language: String, code: String },
}

impl Page {
    fn all() -> Vec<Self> {
        let files = ["", "docs/"].into_iter().flat_map(|folder| {
            let entries = fs::read_dir(project_path(folder)).unwrap();
            entries.map(move |entry| format!("{folder}{}", entry.unwrap().file_name().display()))
        });
        files.filter(|name| name.ends_with(".md")).map(|name| Self::read(&name)).collect()
    }

    fn read(name: &str) -> Self {
        Self::new(name, &fs::read_to_string(project_path(name)).unwrap())
    }

    fn new(name: &str, text: &str) -> Self {
        let parts = text.split("```").enumerate().map(|(index, text)| match text.split_once('\n') {
            Some((language, code)) if index % 2 == 1 => Part::Block { language: language.into(), code: code.into() },
            _ => Part::Prose(text.into()),
        });
        Self { name: name.into(), parts: parts.collect() }
    }

    fn blocks(&self, wanted: &str) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(move |part| match part {
            Part::Block { language, code } if language == wanted => Some(&**code),
            _ => None,
        })
    }
}
