//! A sysfs file that holds one number, and is read again and again without allocating.

use crate::budget::{Budget, KeptFile};
use crate::files;
use fabtop_model::Problem;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// This is room for any 64-bit number, with its padding.
const MAX_VALUE_BYTES: usize = 40;

/// A counter's file. After its first reading it stays open, if the budget allows.
pub struct CounterFile {
    kept: Option<KeptFile>,
    path: PathBuf,
    budget: Budget,
}

impl CounterFile {
    /// Opens nothing yet, so that what cannot work without a descriptor gets one first.
    pub fn new(path: PathBuf, budget: &Budget) -> CounterFile {
        CounterFile {
            kept: None,
            path,
            budget: budget.clone(),
        }
    }

    /// The number in the file, or else a problem in `problems`.
    #[inline]
    pub fn read(&mut self, problems: &mut Vec<Problem>) -> Option<u64> {
        let mut buffer = [0; MAX_VALUE_BYTES];
        let result = match &self.kept {
            Some(kept) => kept.file.read_at(&mut buffer, 0),
            None => self.open_and_read(&mut buffer),
        };

        let text = match result {
            Ok(length) => buffer[..length].trim_ascii(),
            Err(error) => {
                // A descriptor outlives its device, so the next reading opens the path anew.
                self.kept = None;
                problems.push(self.unreadable(&error));
                return None;
            }
        };

        let value = files::number(text);
        if value.is_none() {
            problems.push(self.not_a_count(text));
        }
        value
    }

    fn open_and_read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = files::open(&self.path)?;
        let length = file.read_at(buffer, 0)?;

        self.kept = self.budget.keep(file);
        Ok(length)
    }

    #[cold]
    fn unreadable(&self, error: &io::Error) -> Problem {
        let mut message = format!("cannot be read: {error}");
        if files::is_out_of_descriptors(error) {
            message += "; raise `ulimit -n`";
        }

        Problem::new(self.path.display(), message)
    }

    #[cold]
    fn not_a_count(&self, text: &[u8]) -> Problem {
        let text = String::from_utf8_lossy(text);
        let message = format!("holds \"{text}\", which is no count");

        Problem::new(self.path.display(), message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn a_file_beyond_the_budget_is_read_all_the_same() {
        let tree = Tree::new();
        tree.write("first", "1\n").write("second", "2\n");
        let budget = Budget::new(1);
        let mut first = CounterFile::new(tree.path("first"), &budget);
        let mut second = CounterFile::new(tree.path("second"), &budget);

        assert_eq!(first.read(&mut Vec::new()), Some(1));
        assert_eq!(second.read(&mut Vec::new()), Some(2));

        assert!(first.kept.is_some());
        assert!(second.kept.is_none());
    }

    #[test]
    fn a_file_that_appears_late_is_read_from_then_on() {
        let tree = Tree::new();
        let mut file = CounterFile::new(tree.path("late"), &Budget::new(1));
        let mut problems = Vec::new();

        assert_eq!(file.read(&mut problems), None);
        tree.write("late", "0x10");
        assert_eq!(file.read(&mut problems), Some(16));

        assert_eq!(problems.len(), 1);
        assert!(problems[0].message.starts_with("cannot be read: No such"));
    }
}
