//! Lays out lines of Verilog: indentation, wrapping, comments and columns.

use super::wrap::{self, COLUMNS};

const LAST_COMMENT_COLUMN: usize = 48;

pub(super) fn pin_list(pins: &[(&str, String)]) -> Vec<String> {
    let width = pins.iter().map(|pin| pin.0.len()).max().unwrap_or(0);
    let comma = |index: usize| if index + 1 < pins.len() { "," } else { "" };
    pins.iter().enumerate().map(|(index, (pin, value))| format!(".{pin:width$} ({value}){}", comma(index))).collect()
}

#[derive(Default)]
pub(super) struct Text(pub String);

impl Text {
    pub fn raw(&mut self, text: &str) {
        self.0 += text;
    }

    pub fn paragraph(&mut self) {
        if !self.0.ends_with("\n\n") {
            self.raw("\n");
        }
    }

    /// `keyword`, with no blank line before it.
    pub fn close(&mut self, keyword: &str) {
        self.0.truncate(self.0.trim_end().len());
        self.0 += &format!("\n{keyword}\n");
    }

    pub fn line(&mut self, depth: usize, text: &str) {
        wrap::lines(text, 2 * depth).iter().for_each(|line| self.0 += &format!("{line}\n"));
    }

    /// `statement` after `head`, or below it if they do not fit on one line.
    pub fn headed(&mut self, depth: usize, head: &str, statement: &str) {
        if head.is_empty() || 2 * depth + head.len() + statement.len() <= COLUMNS {
            self.line(depth, &format!("{head}{statement}"));
        } else {
            self.line(depth, head.trim_end());
            self.line(depth + 1, statement);
        }
    }

    pub fn comment(&mut self, depth: usize, text: &str) {
        let prefix = "  ".repeat(depth) + "// ";
        for paragraph in text.split('\n').filter(|_| !text.is_empty()).map(printable) {
            let mut line = prefix.clone();
            for word in paragraph.split_inclusive(' ') {
                if line.len() + word.trim_end().len() > COLUMNS && line.len() > prefix.len() {
                    self.0 += &format!("{}\n", std::mem::replace(&mut line, prefix.clone()).trim_end());
                }
                line += word;
            }
            self.0 += &format!("{}\n", line.trim_end());
        }
    }

    /// Lines of code with their comments in a column. A very long line does not push the column out.
    pub fn table(&mut self, rows: impl Iterator<Item = (String, String)>) {
        let rows: Vec<_> = rows.collect();
        let lengths = rows.iter().filter(|row| !row.1.is_empty()).map(|row| row.0.len());
        let width = lengths.filter(|length| *length <= LAST_COMMENT_COLUMN).max().unwrap_or(0);
        for (code, comment) in rows {
            let line = if comment.is_empty() { code } else { format!("{code:width$}  // {}", printable(&comment)) };
            self.0 += &format!("  {line}\n");
        }
    }

    pub fn instance(&mut self, head: &str, pins: &[(&str, String)]) {
        self.paragraph();
        self.line(1, &format!("{head} ("));
        pin_list(pins).iter().for_each(|pin| self.line(2, pin));
        self.line(1, ");");
    }
}

/// Nothing in a comment can end it or continue it onto the next line.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c == ' ' || c.is_ascii_graphic() && c != '\\' { c } else { '?' }).collect()
}

/// The range in the declaration of a net of `width` bits.
pub(super) fn range(width: u32) -> String {
    if width == 1 { String::new() } else { format!("[{}:0]", width - 1) }
}
