//! Appending whole records.

use crate::files::name::FileName;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// A journal that is open for writing.
pub struct Appender {
    file: File,
    name: FileName,
    length: u64,
}

impl Appender {
    /// Creates a journal with its first bytes. If they do not fit, no file is left.
    pub fn create(recording: &Path, name: FileName, first: &[u8]) -> io::Result<Appender> {
        let name = name.sealed(&[]);
        let path = name.path(recording);
        fs::create_dir_all(recording.join(name.kind.folder()))?;

        let mut appender = Appender {
            file: File::create_new(&path)?,
            name,
            length: 0,
        };

        if let Err(error) = appender.append(first) {
            // An empty journal that stays does no harm.
            let _ = fs::remove_file(path);
            return Err(error);
        }
        Ok(appender)
    }

    /// Appends all of the bytes, or none.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Err(error) = self.file.write_all_at(bytes, self.length) {
            // Should this fail too, the next record overwrites what was written.
            let _ = self.file.set_len(self.length);
            return Err(error);
        }

        self.length += bytes.len() as u64;
        Ok(())
    }

    /// The journal's name.
    pub fn name(&self) -> &FileName {
        &self.name
    }

    /// How many bytes it holds.
    pub fn length(&self) -> u64 {
        self.length
    }
}
