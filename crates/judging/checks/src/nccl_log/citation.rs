//! A place in a log, and what is known of its order among others.

use fabtop_model::text::printable;
use fabtop_model::time::SECOND;
use fabtop_model::{Nanos, NcclLine};
use std::fmt;

/// Retries last for half a minute by default, and for some minutes where sites raise the timeout.
const RELATED: Nanos = 900 * SECOND;

/// A line of a log.
#[derive(Clone, Copy)]
pub struct Citation<'a> {
    /// The index of the log. Lines' numbers can be compared only within one.
    pub run: usize,
    pub file: &'a str,
    pub line: NcclLine,
}

impl Citation<'_> {
    /// Whether it is known to have come before the other.
    pub fn precedes(self, other: Citation) -> bool {
        match (self.line.time, other.line.time) {
            (Some(own), Some(others)) if own != others => own < others,
            _ => self.run == other.run && self.line.number < other.line.number,
        }
    }

    /// Whether it is known to have come too long before the other to have the same cause.
    pub fn long_precedes(self, other: Citation) -> bool {
        let times = self.line.time.zip(other.line.time);
        times.is_some_and(|(own, others)| others.saturating_sub(own) > RELATED)
    }
}

impl fmt::Display for Citation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", printable(self.file), self.line.number)
    }
}
