//! Files that appear whole or not at all.

use crate::files::listing::entry_names;
use crate::files::name::Kind;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use strum::IntoEnumIterator;

const SUFFIX: &str = ".unfinished";

/// A file under a hidden name. It is removed again unless it is published.
pub struct UnfinishedFile {
    file: File,
    path: PathBuf,
}

impl UnfinishedFile {
    /// Creates the file in `folder`. A host writes one file at a time in each folder.
    pub fn create(folder: &Path, host: &str) -> io::Result<UnfinishedFile> {
        fs::create_dir_all(folder)?;

        let path = folder.join(format!(".{host}_{SUFFIX}"));
        let file = File::create(&path)?;
        Ok(UnfinishedFile { file, path })
    }

    /// Appends bytes.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    /// Gives the file its real name, once its contents are on the disk.
    pub fn publish(self, path: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.path, path)
    }
}

impl Drop for UnfinishedFile {
    fn drop(&mut self) {
        // After `publish` there is nothing to remove.
        let _ = fs::remove_file(&self.path);
    }
}

/// Removes what a killed recorder of this host had begun to write.
pub fn remove_leftovers(recording: &Path, host: &str) {
    let prefix = format!(".{host}_");

    for kind in Kind::iter() {
        let folder = recording.join(kind.folder());

        for name in entry_names(&folder).unwrap_or_default() {
            if name.starts_with(&prefix) && name.ends_with(SUFFIX) {
                // A leftover that stays costs only its space.
                let _ = fs::remove_file(folder.join(name));
            }
        }
    }
}
