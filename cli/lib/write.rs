//! Puts a bundle's files in a folder: all of them or none, and never over anything of the user's.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use tracefab_schema::is_generated;
use tracefab_schema::layout::MAGIC;

use crate::{Bundle, Error};

impl Bundle {
    /// Files that would not change are left alone, so that builds which depend on them do not run again.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        if let Some(module) = self.module_of_the_design() {
            return Err(Error::ModuleClash(module.to_owned()));
        }
        let mut changed = Vec::new();
        for file in &self.files {
            let path = folder.join(&file.name);
            match fs::read(&path) {
                Ok(old) if old == file.text.as_bytes() => {}
                Ok(old) if !old.is_empty() && !is_generated(&old) => return Err(Error::ForeignFile(path)),
                Err(source) if source.kind() != io::ErrorKind::NotFound => return Err(Error::Write { path, source }),
                _ => changed.push((path, &file.text)),
            }
        }
        if changed.iter().any(|(path, _)| path.ends_with("metadata") && path.exists())
            && self.has_foreign_stream(folder)
        {
            return Err(Error::ForeignTrace(folder.to_owned()));
        }

        let failed = |path: &Path| {
            let path = path.to_owned();
            move |source| Error::Write { path, source }
        };
        fs::create_dir_all(folder).map_err(failed(folder))?;
        let mut staged = Vec::new();
        for (path, text) in changed {
            // Made with `File::create_new`, it gets the permissions of any new file.
            let draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path));
            let draft = draft.and_then(|mut draft| draft.write_all(text.as_bytes()).map(|()| draft));
            staged.push((draft.map_err(failed(&path))?.into_temp_path(), path));
        }
        staged.into_iter().try_for_each(|(draft, path)| draft.persist(&path).map_err(|e| failed(&path)(e.error)))
    }

    /// A generated module whose name the design has too.
    fn module_of_the_design(&self) -> Option<&str> {
        let wiring = self.layout.schema.wiring.as_ref()?;
        let lines = self.files.iter().filter(|file| file.name.ends_with(".v")).flat_map(|file| file.text.lines());
        let mut modules = lines.filter_map(|line| line.strip_prefix("module ")?.split([' ', ';']).next());
        modules.find(|module| wiring.modules.iter().any(|own| own == module))
    }

    /// Whether a file in `folder` starts with a packet of another layout.
    fn has_foreign_stream(&self, folder: &Path) -> bool {
        let first_words = |path: &Path| {
            let mut words = [[0; 4]; 2];
            fs::File::open(path)?.read_exact(words.as_flattened_mut())?;
            io::Result::Ok(words)
        };
        let is_foreign = |words: [[u8; 4]; 2]| {
            let orders = [words.map(u32::from_le_bytes), words.map(u32::from_be_bytes)];
            orders.iter().any(|[magic, layout]| *magic == MAGIC && *layout != self.layout.id)
        };
        let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|path| path.is_file()).any(|path| first_words(&path).is_ok_and(is_foreign))
    }
}
