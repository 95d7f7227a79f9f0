//! `tracefab decode --format ctf`: the folder that a copy of a trace goes into.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use tracefab_decoder::Trace;
use tracefab_export::{Selection, Watcher, write_ctf};

/// After an error, `folder` is as it was. Its metadata comes last, so a copy that is killed is no trace at all.
pub fn write(selection: &Selection, trace: &Trace, folder: &Path, watcher: &mut dyn Watcher) -> anyhow::Result<()> {
    let (name, existed) = (folder.display(), folder.exists());
    let is_empty = fs::read_dir(folder).map_or(!existed, |mut entries| entries.next().is_none());
    ensure!(is_empty, "{name} is not an empty folder; a trace needs one of its own");
    let whole = std::path::absolute(folder)?;
    let nearest = whole.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or_default();
    let is_around = |path: &Path| path.canonicalize().is_ok_and(|path| nearest.starts_with(path));
    ensure!(
        !trace.segments().iter().any(|segment| is_around(&segment.path)),
        "{name} is inside the trace; write somewhere else"
    );

    fs::create_dir_all(folder).with_context(|| format!("cannot create {name}"))?;
    let written = write_ctf(selection, folder, watcher);
    if written.is_err() {
        fs::remove_dir_all(folder).and_then(|()| if existed { fs::create_dir(folder) } else { Ok(()) }).ok();
    }
    Ok(written?)
}
