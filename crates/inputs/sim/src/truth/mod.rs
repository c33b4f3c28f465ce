//! What really held traffic up. No diagnosis ever sees this.
//!
//! The truth rests on what was planted, and on who holds the credits that waiting ports lack.
//! Counters show neither, so a diagnosis cannot be right merely by following the same rule.

mod ledger;
mod planted;
mod referee;
#[cfg(test)]
mod tests;
mod verdict;

pub(crate) use ledger::Ledger;
pub(crate) use planted::Planted;
pub(crate) use referee::Referee;
pub use verdict::{Cause, CauseKind, Truth};
