//! Checks: a fold over windows that yields findings. No I/O, and no knowledge of where the frames came from.

mod audit;
mod congestion;
mod diagnosis;
mod errors;
mod job;
mod options;
mod slowdown;

pub use diagnosis::Diagnosis;
pub use options::{Config, Options, Silence, Thresholds};
