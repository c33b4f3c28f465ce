//! Reading the counters at both ends of every link.

mod lanes;
mod probe;
mod reader;

pub use lanes::LaneWaits;
pub use probe::{ProbeOptions, probe};
pub use reader::{Failures, Sweep};
