//! Chooses the pairs that a probe measures, and finds what explains the slow ones.
//!
//! A [`Schedule`] gives the rounds, and an [`Analysis`] explains their results. The schedule asks
//! the analysis what is still in doubt, so both reason alike. Nothing here touches a fabric.

pub mod matrix;

mod analysis;
mod blame;
mod ceiling;
mod parts;
mod samples;
mod schedule;
mod usual;

pub use analysis::{Analysis, Fault, Level, Symptom};
pub use ceiling::pcie_limit;
pub use parts::{Part, leaf};
pub use samples::{Kind, Sample};
pub use schedule::{Match, Schedule, Scope};
