//! Files' paths as words of a Yosys command.

use std::path::Path;

use tracefab_schema::design::relative_path;

/// From the current folder, so that a project can be moved.
pub fn relative(path: &Path) -> String {
    spelt(&relative_path(path, Path::new(".")))
}

pub fn spelt(path: &Path) -> String {
    let path = path.to_string_lossy().replace('\\', "/");
    let path = path.replace(|c: char| c.is_control() || c == '"', "?");
    if path.starts_with(['-', '+', '<']) { format!("./{path}") } else { path }
}

/// `path` as one word of a command.
pub fn word(path: &Path) -> String {
    let path = relative(path);
    if path.contains([' ', ';', '#']) { format!("\"{path}\"") } else { path }
}
