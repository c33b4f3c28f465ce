//! The right to write one host's files, and the numbers that they get.

use crate::files::listing::HostFiles;
use crate::files::manifest;
use crate::files::name::{FileName, Kind, Parent, Position, instant};
use crate::files::unfinished::remove_leftovers;
use fabtop_model::Nanos;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// A recording's folder, claimed for one host.
pub struct HostFolder {
    /// The recording.
    pub path: PathBuf,
    /// The host, in letters, digits and hyphens.
    pub host: String,
    /// The files of earlier runs.
    pub earlier_files: HostFiles,
    next_sequence: u64,
    /// The system lets go of it however the process ends.
    lock: File,
}

impl HostFolder {
    /// Claims the folder, unless this host is recording in it at this moment.
    pub fn claim(path: &Path, host: &str) -> io::Result<HostFolder> {
        let lock_path = path
            .join(Kind::FrameJournal.folder())
            .join(format!(".{host}.lock"));
        let had_lock = lock_path.exists();
        let lock = lock(&lock_path)?;

        // The thousands of hosts that begin one job should not all list its folder.
        let mut earlier_files = HostFiles::default();
        if had_lock || manifest::path(path, host).exists() {
            remove_leftovers(path, host);
            earlier_files = HostFiles::list(path, host);
        }

        let last_sequence = match earlier_files.all().last().map(|file| file.position) {
            Some(Position::Sequence(sequence)) => sequence,
            _ => 0,
        };

        Ok(HostFolder {
            path: path.into(),
            host: host.into(),
            earlier_files,
            next_sequence: last_sequence.saturating_add(1),
            lock,
        })
    }

    /// The name of the next file, still without its checksum.
    pub fn next_name(&mut self, kind: Kind, parent: Parent, start: Nanos) -> FileName {
        let position = self.next_position();
        self.next_sequence = self.next_sequence.saturating_add(1);

        FileName {
            kind,
            host: self.host.clone(),
            position,
            parent,
            span: instant(start),
            checksum: 0,
        }
    }

    /// The position that the next file will have.
    pub fn next_position(&self) -> Position {
        Position::Sequence(self.next_sequence)
    }
}

impl Drop for HostFolder {
    /// A child that any thread is starting shares the file, so closing it may not free the lock.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

fn lock(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let file = File::create(path)?;

    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            return Err(io::Error::new(
                io::ErrorKind::ResourceBusy,
                "another fabtop is recording this host in it; stop that one, or name a new folder",
            ));
        }
        // Lustre is often mounted without locks, which must not stop a job from being recorded.
        Err(TryLockError::Error(error)) => {
            tracing::warn!(%error, "the recording cannot be locked against a second recorder");
        }
    }

    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_ends_though_a_child_still_shares_its_file() {
        let recording = tempfile::tempdir().unwrap();
        let first = HostFolder::claim(recording.path(), "n1").unwrap();
        let _inherited = first.lock.try_clone().unwrap();
        assert!(HostFolder::claim(recording.path(), "n1").is_err());

        drop(first);

        assert!(HostFolder::claim(recording.path(), "n1").is_ok());
    }
}
