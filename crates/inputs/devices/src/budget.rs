//! How many file descriptors may stay open between readings.
//!
//! A file that stays open costs one `pread` for each reading, but a node can have more counters
//! than a process may have descriptors. Those beyond the budget are opened for each reading.

use crate::files;
use rustix::process::{Resource, getrlimit};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A number of descriptors, which all clones share. The default has none.
#[derive(Clone, Default)]
pub struct Budget {
    available: Arc<AtomicUsize>,
}

/// The right to keep one descriptor open. Dropping it gives that back.
pub struct Permit {
    budget: Budget,
}

/// A file that is open within the budget.
pub struct KeptFile {
    pub file: File,
    _permit: Permit,
}

impl Budget {
    /// Allows this many descriptors.
    pub fn new(descriptors: usize) -> Budget {
        Budget {
            available: Arc::new(AtomicUsize::new(descriptors)),
        }
    }

    /// Allows half of what the process may still open. The rest is for sockets and recordings.
    pub fn half_of_free_descriptors() -> Budget {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let limit = usize::try_from(limit).unwrap_or(usize::MAX);
        let in_use = files::names(Path::new("/proc/self/fd")).len();

        let allowed = limit.saturating_sub(in_use) / 2;
        tracing::debug!(limit, in_use, allowed, "set the budget of open files");
        Budget::new(allowed)
    }

    /// How many more descriptors may be kept.
    pub fn available(&self) -> usize {
        self.available.load(Relaxed)
    }

    /// Takes one descriptor from the budget, if any is left.
    pub fn permit(&self) -> Option<Permit> {
        let take_one = |available: usize| available.checked_sub(1);
        self.available
            .fetch_update(Relaxed, Relaxed, take_one)
            .ok()?;

        Some(Permit {
            budget: self.clone(),
        })
    }

    /// Keeps the file open if the budget allows, and otherwise closes it.
    pub fn keep(&self, file: File) -> Option<KeptFile> {
        Some(KeptFile {
            file,
            _permit: self.permit()?,
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.budget.available.fetch_add(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permit_is_refused_until_another_is_dropped() {
        let budget = Budget::new(1);

        let first = budget.permit().unwrap();
        assert!(budget.permit().is_none());

        drop(first);
        assert_eq!(budget.available(), 1);
    }
}
