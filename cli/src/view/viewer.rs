//! Which viewer to run. It runs in a folder of its own, so that its scripts name no path of the user's.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, bail};

use super::scene::{Scene, WAVEFORM};
use super::{gtkwave, surfer};

#[derive(Clone, Copy)]
enum Kind {
    GtkWave,
    Surfer,
}

const KINDS: [(&str, Kind); 2] = [("gtkwave", Kind::GtkWave), ("surfer", Kind::Surfer)];

pub struct Viewer {
    kind: Kind,
    program: PathBuf,
}

impl Viewer {
    /// `chosen` is a name or a path; its file name says which viewer it is.
    pub fn find(chosen: Option<&str>) -> anyhow::Result<Self> {
        let Some(chosen) = chosen else {
            let installed = KINDS.iter().find_map(|(name, _)| Self::find(Some(name)).ok());
            return installed.context("no waveform viewer is on PATH: install gtkwave or surfer, or give --viewer");
        };
        let name = Path::new(chosen).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let Some((_, kind)) = KINDS.into_iter().find(|(known, _)| name.contains(known)) else {
            bail!(
                "the viewer must be gtkwave or surfer; `tracefab decode -o FILE.vcd` writes a waveform for any other"
            );
        };
        let program = which::which(chosen).with_context(|| format!("cannot find the viewer {chosen:?}"))?;
        Ok(Self { kind, program })
    }

    /// With `follows`, the viewer will heed [`Viewer::refresh`].
    pub fn open(&self, folder: &Path, scene: &Scene, follows: bool) -> anyhow::Result<Child> {
        let arguments = match self.kind {
            Kind::GtkWave => gtkwave::prepare(folder, scene, follows)?,
            Kind::Surfer => surfer::prepare(folder, scene)?,
        };
        let mut command = Command::new(&self.program);
        command.current_dir(folder).arg(WAVEFORM).args(arguments).stdin(Stdio::null()).stdout(Stdio::null());
        command.spawn().with_context(|| format!("cannot run {self}"))
    }

    /// Says that [`WAVEFORM`] has been replaced. Surfer sees that by itself.
    pub fn refresh(&self, folder: &Path, scene: &Scene) -> anyhow::Result<()> {
        match self.kind {
            Kind::GtkWave => gtkwave::refresh(folder, scene),
            Kind::Surfer => Ok(()),
        }
    }
}

impl fmt::Display for Viewer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.program.display().fmt(f)
    }
}
