//! Surfer's command file, and the setting with which it follows a trace.

use std::fs;
use std::path::Path;

use super::scene::Scene;

const COMMAND_FILE: &str = "trace.sucl";

/// Writes Surfer's files, and returns the arguments that name them.
pub fn prepare(folder: &Path, Scene { outline, cursor, on_screen, .. }: &Scene) -> anyhow::Result<Vec<&'static str>> {
    let groups = outline.scopes.iter().map(|scope| format!("scope_add_as_group {}\n", scope.name));
    let zoom = format!("zoom_range {} {}\n", on_screen.start, on_screen.end);
    let cursor = cursor.map(|cursor| format!("cursor_set {cursor}\n"));
    fs::write(folder.join(COMMAND_FILE), groups.chain(cursor).chain([zoom]).collect::<String>())?;
    fs::create_dir(folder.join(".surfer"))?;
    fs::write(folder.join(".surfer/config.toml"), "autoreload_files = \"Always\"\n")?;
    Ok(vec!["--command-file", COMMAND_FILE])
}
