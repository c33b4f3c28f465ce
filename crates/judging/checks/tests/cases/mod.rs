//! Random simulated cases whose truth is known, and the scoring of a diagnosis against it.

mod conditions;
mod diagnosis;
mod outcome;
mod scenarios;
mod scoring;

pub use conditions::Condition;
pub use outcome::{Outcome, run};
pub use scoring::Tally;
