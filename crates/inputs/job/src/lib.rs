//! A job as fabtop meets it: its command, the ranks of its launch, its hosts and its totals.

mod environment;
mod launch;
mod rank;
mod slurm;
mod summary;
mod wrapper;

pub use environment::LaunchEnvironment;
pub use launch::{JobTimes, Launch};
pub use rank::Rank;
pub use slurm::{HostNames, Job, SlurmError};
pub use summary::{CounterTotal, PortTotals, Summary, Traffic};
pub use wrapper::{CommandError, Companion, Ending, Interruptions, Tether, run_command};
