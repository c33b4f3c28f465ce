//! How the ranks of one launch work together through a shared folder, with no server.
//!
//! Rank 0 leads. It gives the members orders, one step at a time, and each answers. The files lie
//! in the hidden folder `.probe`, and each appears whole or not at all:
//!
//! - `pulse` names the run and its step. The leader rewrites it for as long as it lives, and it is
//!   the only file that a waiting member reads.
//! - `RUN.RANK.order` and `RUN.RANK.answer` are one member's latest order and answer.
//! - `RUN.stop` is written by a member that was interrupted.
//!
//! A member trusts only a pulse that it has seen change, so the files of a killed run mislead
//! nobody. Nobody lists the folder or compares clocks. The meeting ends when the pulse is removed.

mod folder;
mod leader;
mod member;
#[cfg(test)]
mod tests;

pub use leader::Leader;
pub use member::Member;

use serde::{Deserialize, Serialize};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The pause between looks grows with the launch, which bounds the file server's load.
const POLL_FOR_EACH_RANK: Duration = Duration::from_micros(500);
const MIN_POLL: Duration = Duration::from_millis(40);
const MAX_POLL: Duration = Duration::from_secs(2);
const POLLS_FOR_A_SIGN: u32 = 5;

/// What all ranks of a meeting are given alike.
#[derive(Clone, Debug)]
pub struct Terms {
    /// The folder that all ranks see.
    pub folder: PathBuf,
    /// How many ranks there are.
    pub ranks: u32,
    /// The scheduler's id of the job.
    pub job: Option<String>,
    /// How long a rank may be late or silent.
    pub timeout: Duration,
    /// The flag that says that this process was interrupted.
    pub interrupted: Arc<AtomicBool>,
}

impl Terms {
    /// The pause between two looks at the folder.
    pub fn poll_interval(&self) -> Duration {
        (POLL_FOR_EACH_RANK * self.ranks).clamp(MIN_POLL, MAX_POLL)
    }

    /// The timeout, with the time that a sign of life needs to be seen.
    fn patience(&self) -> Duration {
        self.timeout + self.poll_interval() * POLLS_FOR_A_SIGN
    }
}

/// Why a rank cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum MeetingError {
    /// A file of the meeting could not be written.
    #[error("cannot write in {}: {error}; give -o a folder that all ranks can write", .folder.display())]
    Unwritable {
        /// The meeting's folder.
        folder: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// Another leader holds the folder.
    #[error("another probe is running in {}; wait for it, or name another folder with -o", .0.display())]
    Taken(PathBuf),
    /// No living leader was seen.
    #[error(
        "rank 0 did not come to {} in time; give -o a folder that all hosts share, or raise --timeout",
        .0.display()
    )]
    NoLeader(PathBuf),
    /// The leader's pulse stopped.
    #[error("rank 0 fell silent, so there is no report; look at its host, and run the probe again")]
    LeaderLost,
    /// A signal came before the leader did.
    #[error("interrupted before the ranks had met")]
    Interrupted,
}

/// The leader's sign of life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pulse {
    run: String,
    job: Option<String>,
    ranks: u32,
    beat: u64,
    /// The step whose orders are written. In step 0 the members arrive.
    step: u32,
    is_called_off: bool,
}

/// An order or an answer.
#[derive(Serialize, Deserialize)]
struct Letter<T> {
    step: u32,
    body: T,
}
