//! The small file by which each host announces its share of a recording.

use crate::error::FileError;
use crate::files::listing::entry_names;
use crate::files::unfinished::UnfinishedFile;
use fabtop_model::Problem;
use fabtop_model::text::count;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::{Path, PathBuf};

/// The format that is written, which is also the newest that is read.
pub const FORMAT: u32 = 2;

const SUFFIX: &str = ".recording.json";

/// What a host says about its recording as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// The newest format among the host's files. The recorder fills it in.
    pub format: u32,
    /// The host that records.
    pub host: String,
    /// The scheduler's id of the job in which the latest run took place.
    pub job: Option<String>,
    /// The time between the readings of the latest run.
    pub interval_seconds: f64,
    /// Whether the latest run came to an orderly end.
    pub finished: bool,
    /// How many readings all finished runs stored.
    pub readings: u64,
    /// How many readings all finished runs were too late for.
    pub missed_deadlines: u64,
}

/// The one field that every format's manifest has.
#[derive(Deserialize)]
struct Version {
    #[serde(default)]
    format: u32,
}

/// Why a manifest cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// A later fabtop wrote it.
    #[error("is a recording of format {0}; read it with a newer fabtop")]
    Newer(u32),
    /// It is absent or damaged.
    #[error(transparent)]
    Unusable(FileError),
}

impl Manifest {
    /// Reads a host's manifest.
    pub(crate) fn load(recording: &Path, host: &str) -> Result<Manifest, ManifestError> {
        let damaged = |error: serde_json::Error| ManifestError::Unusable(error.into());
        let bytes = std::fs::read(path(recording, host))
            .map_err(|error| ManifestError::Unusable(error.into()))?;

        let version: Version = serde_json::from_slice(&bytes).map_err(damaged)?;
        if version.format > FORMAT {
            return Err(ManifestError::Newer(version.format));
        }

        serde_json::from_slice(&bytes).map_err(damaged)
    }

    /// Replaces its host's manifest.
    pub(crate) fn save(&self, recording: &Path) -> io::Result<()> {
        let mut file = UnfinishedFile::create(recording, &self.host)?;
        file.write(&serde_json::to_vec_pretty(self)?)?;
        file.publish(&path(recording, &self.host))
    }
}

/// Whether any host has recorded in the folder.
pub fn is_recording(folder: &Path) -> bool {
    !hosts(folder).is_empty()
}

/// Whether a file with this path makes its folder a recording.
pub fn is_manifest(path: &Path) -> bool {
    path.to_string_lossy().ends_with(SUFFIX)
}

/// The hosts that have a manifest.
pub fn hosts(recording: &Path) -> Vec<String> {
    let names = entry_names(recording).unwrap_or_default();
    let hosts = names.iter().filter_map(|name| name.strip_suffix(SUFFIX));
    hosts.map(String::from).collect()
}

/// For each host, the scheduler's id of the job in which it last recorded, if it was in one.
pub fn jobs(recording: &Path) -> Vec<Option<String>> {
    let job_of = |host: &String| Manifest::load(recording, host).ok()?.job;
    hosts(recording).iter().map(job_of).collect()
}

/// Refuses a newer format, and reports a manifest that is damaged or tells of missed readings.
pub fn check(recording: &Path, host: &str, problems: &mut Vec<Problem>) -> Result<(), Problem> {
    let message = match Manifest::load(recording, host) {
        Ok(manifest) if manifest.missed_deadlines == 0 => return Ok(()),
        Ok(manifest) => {
            let deadlines = count(manifest.missed_deadlines, "deadline");
            format!("the recorder missed {deadlines}")
        }
        Err(ManifestError::Unusable(error)) if error.is_not_found() => {
            "is missing, though files bear its host's name; they are read without it".into()
        }
        Err(ManifestError::Unusable(_)) => "is damaged; the readings are read without it".into(),
        Err(newer) => return Err(Problem::new(recording.display(), newer)),
    };

    problems.push(Problem::new(path(recording, host).display(), message));
    Ok(())
}

/// Where a host's manifest lies.
pub fn path(recording: &Path, host: &str) -> PathBuf {
    recording.join(format!("{host}{SUFFIX}"))
}
