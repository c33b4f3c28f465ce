//! How the ranks of one launch agree on who samples each host, and on who sums up.
//!
//! They meet in a hidden folder of the recording, which holds these files:
//!
//! - `HOST.sampler`, whose creator samples that host.
//! - `HOST.presence`, on which every other rank of the host holds a shared lock while it runs.
//! - `HOST.sampled`, once that sampling is over.
//! - `HOST.PID.JOINED.STARTED.ENDED.done`, for each rank that has ended, with its times.

use crate::{Interruptions, LaunchEnvironment};
use fabtop_model::Nanos;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long a host's sampler waits for a rank that has not even started.
const MAX_START_DELAY: Duration = Duration::from_secs(10);

/// How long the task with the terminal waits for its host's sampler, before it sums up.
const MAX_SAMPLER_DELAY: Duration = Duration::from_secs(10);

/// The times of one rank, or the widest of all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JobTimes {
    /// When it joined the launch, which is before any reading.
    pub joined: Nanos,
    /// When its command started.
    pub started: Nanos,
    /// When its command ended.
    pub ended: Nanos,
}

impl JobTimes {
    /// Reads them from the name of an ended rank's file.
    fn of_file(name: &str) -> Option<JobTimes> {
        let mut fields = name.strip_suffix(".done")?.rsplit('.');
        let mut previous = || fields.next()?.parse().ok();

        Some(JobTimes {
            ended: previous()?,
            started: previous()?,
            joined: previous()?,
        })
    }

    fn widest(self, other: JobTimes) -> JobTimes {
        JobTimes {
            joined: self.joined.min(other.joined),
            started: self.started.min(other.started),
            ended: self.ended.max(other.ended),
        }
    }
}

/// One rank's membership of a launch.
pub struct Launch {
    environment: LaunchEnvironment,
    folder: PathBuf,
    host: String,
    pid: u32,
    keeper: String,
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

        // Launchers that give no id share a token, and each sampler must keep to its own segments.
        let mut hasher = DefaultHasher::new();
        folder.canonicalize()?.hash(&mut hasher);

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
            keeper: format!("{:016x}", hasher.finish()),
            is_sampler,
            presence,
        })
    }

    /// Whether this is the one rank that samples its host.
    pub fn is_sampler(&self) -> bool {
        self.is_sampler
    }

    /// The word under which the job's processes keep their segments for the sampler.
    pub fn keeper(&self) -> &str {
        &self.keeper
    }

    /// Lets the sampler, whose own command has ended, wait for the other ranks of its host.
    pub fn wait_for_local_ranks(&self, interruptions: &mut Interruptions) {
        let start = Instant::now();

        interruptions.wait_until(|| {
            let may_yet_start = start.elapsed() < MAX_START_DELAY;
            let must_wait = self.others_are_running() || (may_yet_start && self.others_are_due());
            !must_wait
        });
    }

    /// Ends this rank's part in sampling. Returns whether its host is no longer sampled.
    pub fn end_sampling(&self) -> bool {
        if self.is_sampler {
            // Without the mark, only the segments of ranks that outlast this one are left.
            let _ = File::create(self.host_file("sampled"));
        }

        self.is_sampling_over()
    }

    /// Leaves the launch. The one rank that is to sum up gets the times of the whole job.
    ///
    /// That is the rank which saw that all had ended, or else the only one with a terminal.
    pub fn leave(
        self,
        times: JobTimes,
        interruptions: &mut Interruptions,
    ) -> io::Result<Option<JobTimes>> {
        let JobTimes {
            joined,
            started,
            ended,
        } = times;
        let mark = self.host_file(&format!("{}.{joined}.{started}.{ended}.done", self.pid));
        File::create(mark)?;

        let has_terminal = self.environment.has_terminal;
        let mut ended_ranks = self.ended_ranks("");
        if has_terminal {
            self.wait_for_sampler(interruptions);
            ended_ranks.append(&mut self.ended_ranks(""));
        } else if ended_ranks.len() < self.environment.ranks {
            return Ok(None);
        }

        // Several ranks may get this far, but only one can rename the folder.
        let claimed = self.folder.with_extension("ended");
        if fs::rename(&self.folder, &claimed).is_ok() {
            // NFS cannot remove a folder that holds an open file.
            drop(self.presence);
            let _ = fs::remove_dir_all(claimed);
        } else if !has_terminal {
            return Ok(None);
        }

        Ok(Some(ended_ranks.into_iter().fold(times, JobTimes::widest)))
    }

    fn wait_for_sampler(&self, interruptions: &mut Interruptions) {
        let start = Instant::now();

        // The sampler waits for this lock. If it stays, the wait below still ends.
        let _ = self.presence.unlock();
        interruptions.wait_until(|| self.is_sampling_over() || start.elapsed() > MAX_SAMPLER_DELAY);
    }

    fn is_sampling_over(&self) -> bool {
        self.is_sampler || self.host_file("sampled").exists() || !self.folder.exists()
    }

    fn host_file(&self, suffix: &str) -> PathBuf {
        self.folder.join(format!("{}.{suffix}", self.host))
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
        if self.ended_ranks(&format!("{}.", self.host)).len() >= other_ranks {
            return false;
        }

        // In a container of its own, each rank of a machine has a host's name and samples itself.
        let mut samplers = self.file_names();
        samplers.retain(|name| name.ends_with(".sampler"));
        samplers.len() < self.environment.ranks && self.folder.exists()
    }

    fn ended_ranks(&self, prefix: &str) -> Vec<JobTimes> {
        let names = self.file_names().into_iter();
        let own = names.filter(|name| name.starts_with(prefix));
        own.filter_map(|name| JobTimes::of_file(&name)).collect()
    }

    fn file_names(&self) -> Vec<String> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.collect()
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
            has_terminal: false,
        };

        let mut launch = Launch::join(recording, environment, host).unwrap();
        launch.pid = pid;
        launch
    }

    fn leave(rank: Launch, joined: Nanos) -> Option<JobTimes> {
        let times = JobTimes {
            joined,
            started: joined + 1,
            ended: joined + 2,
        };

        rank.leave(times, &mut Interruptions::default()).unwrap()
    }

    #[test]
    fn a_rank_that_outlasts_the_sampler_learns_of_it() {
        let folder = tempfile::tempdir().unwrap();
        let sampler = rank(folder.path(), "n1", 1);
        let other = rank(folder.path(), "n1", 2);

        assert!(!other.end_sampling());
        assert!(sampler.end_sampling());
        assert!(other.end_sampling());
    }

    #[test]
    fn the_first_rank_of_each_host_samples_it() {
        let folder = tempfile::tempdir().unwrap();

        assert!(rank(folder.path(), "n1", 1).is_sampler());
        assert!(!rank(folder.path(), "n1", 2).is_sampler());
        assert!(rank(folder.path(), "n2", 3).is_sampler());
    }

    #[test]
    fn nobody_is_due_where_each_rank_has_a_host_name_of_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let first = rank(folder.path(), "container1", 1);
        rank(folder.path(), "container2", 2);

        assert!(!first.others_are_due());
    }

    #[test]
    fn the_sampler_sees_a_rank_that_is_due_or_running() {
        let folder = tempfile::tempdir().unwrap();
        let sampler = rank(folder.path(), "n1", 1);
        assert!(sampler.others_are_due());
        assert!(!sampler.others_are_running());

        let other = rank(folder.path(), "n1", 2);
        assert!(sampler.others_are_running());

        leave(other, 0);
        assert!(!sampler.others_are_due());
    }

    #[test]
    fn the_last_rank_to_leave_sums_up_and_tidies() {
        let folder = tempfile::tempdir().unwrap();
        let first = rank(folder.path(), "n1", 1);
        let second = rank(folder.path(), "n2", 1);

        assert_eq!(leave(first, 10), None);

        let whole_job = JobTimes {
            joined: 10,
            started: 11,
            ended: 22,
        };
        assert_eq!(leave(second, 20), Some(whole_job));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
