//! The answer for a job's owner: whether the network or a host slowed the job, and by how much.
//!
//! The checks have found what is wrong. This crate weighs their findings against what the job's
//! own links and ranks did, which a [`Usage`] adds up window by window.

mod comparison;
mod gaps;
mod loss;
mod neighbours;
mod processes;
mod suspects;
#[cfg(test)]
mod testing;
mod usage;
mod verdict;

pub use comparison::{Difference, Quantity, differences};
pub use gaps::{gaps_of_job, little_read, unread_hosts};
pub use processes::OwnProcesses;
pub use usage::Usage;
pub use verdict::{Inquiry, JobVerdict};
