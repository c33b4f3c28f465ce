//! How the ranks of one launch agree, through the recording's folder, on who samples each node and who sums up.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long a node's sampler waits for a rank that has not even started.
const LATE_START: Duration = Duration::from_secs(10);

pub fn first_set(names: &[&str]) -> Option<String> {
    names
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn number(names: &[&str]) -> Option<usize> {
    first_set(names)?.parse().ok()
}

/// The same for all ranks of a launch, and for no other.
pub fn token() -> String {
    let mut hasher = DefaultHasher::new();
    match ranks() {
        1 => (std::process::id(), fabtop_model::time::now()).hash(&mut hasher),
        _ => [
            "PMIX_NAMESPACE",
            "SLURM_JOB_ID",
            "SLURM_STEP_ID",
            "PJM_JOBID",
            "PMI_JOBID",
        ]
        .map(std::env::var_os)
        .hash(&mut hasher),
    }
    format!("{:016x}", hasher.finish())
}

fn ranks() -> usize {
    number(&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
        .unwrap_or(1)
        .max(1)
}

pub struct Launch {
    folder: PathBuf,
    host: String,
    pub samples: bool,
    /// Each rank but the sampler holds a shared lock on it while it runs.
    presence: File,
}

impl Launch {
    pub fn join(recording: &Path, token: &str, host: &str) -> io::Result<Launch> {
        let (folder, host) = (
            recording.join(format!(".launch-{token}")),
            host.replace('/', "-"),
        );
        fs::create_dir_all(&folder)?;
        let samples = File::create_new(folder.join(format!("{host}.sampler"))).is_ok();
        let presence = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(folder.join(format!("{host}.presence")))?;
        // A file system without locks costs only the wait for slower ranks.
        let _ = (!samples).then(|| presence.lock_shared());
        Ok(Launch {
            folder,
            host,
            samples,
            presence,
        })
    }

    fn done(&self, prefix: &str) -> usize {
        let names = self
            .folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        names
            .filter(|name| name.starts_with(prefix) && name.ends_with(".done"))
            .count()
    }

    /// For the sampler, whose own command ended at `since`.
    pub fn others_are_running(&self, since: Instant) -> bool {
        let running = matches!(
            self.presence.try_lock().map(|()| self.presence.unlock()),
            Err(fs::TryLockError::WouldBlock)
        );
        let here = number(&["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"])
            .filter(|_| ranks() > 1)
            .unwrap_or(1);
        running || self.done(&format!("{}.", self.host)) + 1 < here && since.elapsed() < LATE_START
    }

    /// True for exactly one rank: one that saw all ranks done.
    pub fn leave(self) -> io::Result<bool> {
        File::create(
            self.folder
                .join(format!("{}.{}.done", self.host, std::process::id())),
        )?;
        let claimed = self.folder.with_extension("ended");
        let last = self.done("") >= ranks() && fs::rename(&self.folder, &claimed).is_ok();
        drop(self.presence);
        let _ = last.then(|| fs::remove_dir_all(claimed));
        Ok(last)
    }
}
