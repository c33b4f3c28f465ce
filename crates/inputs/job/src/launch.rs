//! How the ranks of one launch agree on who samples each host, and on who sums up.
//!
//! They meet in a hidden folder of the recording, which holds these files:
//!
//! - `HOST.sampler`, whose creator samples that host.
//! - `HOST.presence`, on which every other rank of the host holds a shared lock while it runs.
//! - `HOST.PID.done`, for each rank that has ended.

use crate::LaunchEnvironment;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long a host's sampler waits for a rank that has not even started.
const MAX_START_DELAY: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// One rank's membership of a launch.
pub struct Launch {
    environment: LaunchEnvironment,
    folder: PathBuf,
    host: String,
    pid: u32,
    is_sampler: bool,
    presence: File,
}

impl Launch {
    /// Joins the other ranks that record in this folder.
    pub fn join(
        recording: &Path,
        environment: LaunchEnvironment,
        host: &str,
    ) -> io::Result<Launch> {
        let folder = recording.join(format!(".launch-{}", environment.token));
        let host = host.replace('/', "-");
        fs::create_dir_all(&folder)?;

        let is_sampler = File::create_new(folder.join(format!("{host}.sampler"))).is_ok();
        let presence = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(folder.join(format!("{host}.presence")))?;

        if !is_sampler {
            // A file system without locks costs only the wait for slower ranks.
            let _ = presence.lock_shared();
        }

        tracing::info!(is_sampler, ranks = environment.ranks, "joined the launch");
        Ok(Launch {
            environment,
            folder,
            host,
            pid: std::process::id(),
            is_sampler,
            presence,
        })
    }

    /// Whether this is the one rank that samples its host.
    pub fn is_sampler(&self) -> bool {
        self.is_sampler
    }

    /// Lets the sampler, whose own command has ended, wait for the other ranks of its host.
    pub fn wait_for_local_ranks(&self) {
        let start = Instant::now();

        loop {
            let may_yet_start = start.elapsed() < MAX_START_DELAY;
            let must_wait = self.others_are_running() || (may_yet_start && self.others_are_due());
            if !must_wait {
                return;
            }

            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Leaves the launch. Returns true for exactly one rank, which saw that all had ended.
    pub fn leave(self) -> io::Result<bool> {
        File::create(self.folder.join(format!("{}.{}.done", self.host, self.pid)))?;
        if self.ended_ranks("") < self.environment.ranks {
            return Ok(false);
        }

        // Several ranks may get this far, but only one can rename the folder.
        let claimed = self.folder.with_extension("ended");
        if fs::rename(&self.folder, &claimed).is_err() {
            return Ok(false);
        }

        // NFS cannot remove a folder that holds an open file.
        drop(self.presence);
        let _ = fs::remove_dir_all(claimed);
        Ok(true)
    }

    fn others_are_running(&self) -> bool {
        match self.presence.try_lock() {
            Ok(()) => {
                let _ = self.presence.unlock();
                false
            }
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(_)) => false,
        }
    }

    /// Whether the launcher promised this host more ranks than have come and gone.
    fn others_are_due(&self) -> bool {
        let other_ranks = self.environment.local_ranks - 1;
        self.ended_ranks(&format!("{}.", self.host)) < other_ranks
    }

    fn ended_ranks(&self, prefix: &str) -> usize {
        let Ok(entries) = self.folder.read_dir() else {
            return 0;
        };

        entries
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name.starts_with(prefix) && name.ends_with(".done"))
            .count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Joins a launch of two ranks as the process with this id.
    fn rank(recording: &Path, host: &str, pid: u32) -> Launch {
        let environment = LaunchEnvironment {
            job: None,
            token: "test".into(),
            ranks: 2,
            local_ranks: 2,
        };

        let mut launch = Launch::join(recording, environment, host).unwrap();
        launch.pid = pid;
        launch
    }

    #[test]
    fn the_first_rank_of_each_host_samples_it() {
        let folder = tempfile::tempdir().unwrap();

        assert!(rank(folder.path(), "n1", 1).is_sampler());
        assert!(!rank(folder.path(), "n1", 2).is_sampler());
        assert!(rank(folder.path(), "n2", 3).is_sampler());
    }

    #[test]
    fn the_sampler_sees_a_rank_that_is_due_or_running() {
        let folder = tempfile::tempdir().unwrap();
        let sampler = rank(folder.path(), "n1", 1);
        assert!(sampler.others_are_due());
        assert!(!sampler.others_are_running());

        let other = rank(folder.path(), "n1", 2);
        assert!(sampler.others_are_running());

        other.leave().unwrap();
        assert!(!sampler.others_are_due());
    }

    #[test]
    fn the_last_rank_to_leave_sums_up_and_tidies() {
        let folder = tempfile::tempdir().unwrap();
        let first = rank(folder.path(), "n1", 1);
        let second = rank(folder.path(), "n2", 1);

        assert!(!first.leave().unwrap());
        assert!(second.leave().unwrap());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
