//! A job as fabtop meets it: its command, the ranks of its launch, its hosts and its totals.

mod command;
mod environment;
mod launch;
mod rank;
mod slurm;
mod summary;

pub use command::{CommandError, run_command};
pub use environment::LaunchEnvironment;
pub use launch::Launch;
pub use rank::Rank;
pub use slurm::{UnknownJob, hosts_of_job};
pub use summary::{CounterTotal, PortTotals, Summary, Traffic};
