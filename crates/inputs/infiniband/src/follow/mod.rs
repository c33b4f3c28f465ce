//! Noticing that a subnet has changed, and deciding when to look at it again.
//!
//! Times here are durations since the first discovery, so that tests can choose them.

mod changes;
mod managers;
mod poll;
mod reason;
mod schedule;

pub use changes::ChangeDetector;
pub use managers::StallDetector;
pub use reason::Reason;
pub use schedule::{Outcome, Schedule};
