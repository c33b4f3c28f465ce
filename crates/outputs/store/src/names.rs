//! The files of a recording. Several hosts share a folder, and each touches only files with its own name.

use fabtop_model::Nanos;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub const MANIFEST: &str = ".recording.json";
pub const TOPOLOGY: &str = "topology";
pub const JOURNAL: &str = "journal";
pub const PORTS: &str = "ports";
pub const VALUES: &str = "values";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub format: u32,
    pub host: String,
    pub job: Option<String>,
    pub interval_seconds: f64,
    /// These three are filled in when the recording ends.
    pub finished: bool,
    pub readings: u64,
    pub missed_deadlines: u64,
}

fn listing(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}

pub fn hosts(folder: &Path) -> Vec<String> {
    let mut hosts: Vec<String> = listing(folder)
        .filter_map(|(name, _)| Some(name.strip_suffix(MANIFEST)?.to_owned()))
        .collect();
    hosts.sort();
    hosts
}

pub fn is_recording(folder: &Path) -> bool {
    !hosts(folder).is_empty()
}

/// `KIND/HOST_EPOCH_START_CHECKSUM.parquet`, where the epoch is the time of its layout's first frame.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub start: Nanos,
    pub epoch: Nanos,
    pub host: String,
    pub checksum: u32,
    pub path: PathBuf,
}

impl Entry {
    pub fn new(
        folder: &Path,
        kind: &str,
        host: &str,
        (epoch, start): (Nanos, Nanos),
        checksum: u32,
    ) -> Entry {
        let ending = if kind == JOURNAL { "frames" } else { "parquet" };
        Entry {
            start,
            epoch,
            host: host.into(),
            checksum,
            path: folder
                .join(kind)
                .join(format!("{host}_{epoch}_{start}_{checksum:08x}.{ending}")),
        }
    }

    /// Oldest first.
    pub fn list(folder: &Path, kind: &str) -> Vec<Entry> {
        let parse = |(name, path): (String, PathBuf)| {
            let mut words = name
                .strip_suffix(".parquet")
                .or(name.strip_suffix(".frames"))?
                .rsplitn(4, '_');
            Some(Entry {
                checksum: u32::from_str_radix(words.next()?, 16).ok()?,
                start: words.next()?.parse().ok()?,
                epoch: words.next()?.parse().ok()?,
                host: words.next()?.into(),
                path,
            })
        };
        let mut entries: Vec<Entry> = listing(&folder.join(kind)).filter_map(parse).collect();
        entries.sort();
        entries
    }

    /// Checked before any of it is parsed.
    pub fn read(&self) -> Result<Vec<u8>, String> {
        let bytes =
            std::fs::read(&self.path).map_err(|error| format!("cannot be read: {error}"))?;
        if crc32fast::hash(&bytes) == self.checksum {
            Ok(bytes)
        } else {
            Err("is cut or damaged, and was passed over".into())
        }
    }
}

/// The file appears whole or not at all.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let unfinished = path.with_file_name(format!(
        ".{}.unfinished",
        path.file_name().unwrap_or_default().display()
    ));
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let saved = std::fs::File::create(&unfinished)
        .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()));
    saved
        .and_then(|()| std::fs::rename(&unfinished, path))
        .inspect_err(|_| drop(std::fs::remove_file(&unfinished)))
}
