//! The meeting's files, read and written in ways that hold on NFS.

use super::MeetingError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub const PULSE: &str = "pulse";

pub fn order(run: &str, rank: u32) -> String {
    format!("{run}.{rank}.order")
}

pub fn answer(run: &str, rank: u32) -> String {
    format!("{run}.{rank}.answer")
}

pub fn stop(run: &str) -> String {
    format!("{run}.stop")
}

/// The hidden folder in which the ranks meet.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
}

impl Folder {
    pub fn within(shared: &Path) -> Folder {
        Folder {
            path: shared.join(".probe"),
        }
    }

    /// Makes what other hosts have written visible.
    ///
    /// An NFS client remembers for up to a minute that a name was missing. Opening the folder makes
    /// it ask the server whether the folder has changed, and costs less than a listing.
    pub fn refresh(&self) {
        for folder in self.path.ancestors() {
            if File::open(folder).is_ok() {
                return;
            }
        }
    }

    /// Replaces a file in one step. Each name has one writer, or writers of the same content.
    pub fn write(&self, name: &str, content: &impl Serialize) -> Result<(), MeetingError> {
        let draft = self.path.join(format!("{name}.draft"));
        let replace = || {
            fs::write(&draft, serde_json::to_vec(content)?)?;
            fs::rename(&draft, self.path.join(name))
        };

        replace().map_err(|error| self.unwritable(error))
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<T> {
        let bytes = fs::read(self.path.join(name))?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    pub fn unwritable(&self, error: io::Error) -> MeetingError {
        MeetingError::Unwritable {
            folder: self.path.clone(),
            error,
        }
    }
}
