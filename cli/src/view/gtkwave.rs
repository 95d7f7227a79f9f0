//! GTKWave's save file, and the script with which it follows a trace.

use std::fs;
use std::io::Write;
use std::path::Path;

use tempfile::NamedTempFile;
use tracefab_export::outline::{Notation, Scope, Signal};

use super::scene::Scene;

const SAVE_FILE: &str = "trace.gtkw";
const POLL_SCRIPT: &str = "poll.tcl";
const NEWS_SCRIPT: &str = "news.tcl";

/// The window, and about how much of its width is left for the waves.
const WINDOW_PIXELS: (u32, u32) = (1400, 800);
const WAVE_PIXELS: f64 = 1080.0;
/// At zoom 0, a unit of time takes this many pixels; each step down halves that.
const PIXELS_AT_ZOOM_0: f64 = 200.0;

/// The flags of the lines that follow in a save file.
mod flag {
    pub const HEXADECIMAL: u32 = 0x2;
    pub const DECIMAL: u32 = 0x4;
    pub const BINARY: u32 = 0x8;
    pub const RIGHT_JUSTIFIED: u32 = 0x20;
    pub const COMMENT: u32 = 0x200;
    pub const SIGNED: u32 = 0x400;
    pub const GROUP_BEGIN: u32 = 0x80_0000;
    pub const GROUP_END: u32 = 0x100_0000;
}

/// Writes GTKWave's files, and returns the arguments that name them.
pub fn prepare(folder: &Path, scene: &Scene, follows: bool) -> anyhow::Result<Vec<&'static str>> {
    fs::write(folder.join(SAVE_FILE), save_file(scene))?;
    if !follows {
        return Ok(vec![SAVE_FILE]);
    }
    let poll = format!(
        "if {{[file exists {NEWS_SCRIPT}]}} {{ file rename -force {NEWS_SCRIPT} seen.tcl; source seen.tcl }}\n"
    );
    fs::write(folder.join(POLL_SCRIPT), poll)?;
    Ok(vec![SAVE_FILE, "--repscript", POLL_SCRIPT])
}

pub fn refresh(folder: &Path, Scene { outline, cursor, on_screen, .. }: &Scene) -> anyhow::Result<()> {
    let mut script = NamedTempFile::new_in(folder)?;
    writeln!(script, "gtkwave::reLoadFile")?;
    writeln!(script, "gtkwave::setFromEntry {}\ngtkwave::setToEntry {}", outline.times.start, outline.times.end)?;
    writeln!(script, "gtkwave::setZoomRangeTimes {} {}", on_screen.start, on_screen.end)?;
    if let Some(cursor) = cursor {
        writeln!(script, "gtkwave::setMarker {cursor}")?;
    }
    script.persist(folder.join(NEWS_SCRIPT))?;
    Ok(())
}

fn save_file(Scene { outline, cursor, on_screen, .. }: &Scene) -> String {
    let (start, length) = (on_screen.start, on_screen.end.saturating_sub(on_screen.start).max(1));
    let zoom = -(PIXELS_AT_ZOOM_0 * length as f64 / WAVE_PIXELS).log2();
    let cursor = cursor.map_or_else(|| "-1".to_owned(), |cursor| cursor.to_string());
    let (width, height) = WINDOW_PIXELS;
    let mut text = format!("[timestart] {start}\n[size] {width} {height}\n*{zoom:.6} {cursor}\n");
    text += "[sst_width] 0\n[sst_expanded] 0\n[signals_width] 280\n";
    for Scope { name: scope, signals } in &outline.scopes {
        text += &format!("@{:x}\n-{scope}\n", flag::GROUP_BEGIN | flag::COMMENT);
        for Signal { name, bits, notation } in signals {
            let radix = match notation {
                _ if *bits == 1 => flag::BINARY,
                Notation::Signed => flag::DECIMAL | flag::SIGNED,
                Notation::Hexadecimal => flag::HEXADECIMAL,
                Notation::Unsigned | Notation::Real | Notation::Text => flag::DECIMAL,
            };
            let has_range = *bits > 1 && matches!(notation, Notation::Unsigned | Notation::Hexadecimal);
            let range = if has_range { format!("[{}:0]", bits - 1) } else { String::new() };
            text += &format!("@{:x}\n{scope}.{name}{range}\n", radix | flag::RIGHT_JUSTIFIED);
        }
        text += &format!("@{:x}\n-{scope}\n", flag::GROUP_END | flag::COMMENT);
    }
    text
}
