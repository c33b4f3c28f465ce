//! What a scan for devices or processes leaves behind: its problems, and when it is out of date.

use crate::files;
use crate::watch::Watch;
use fabtop_model::Problem;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

/// The record of one scan. Its problems hold until the next scan.
#[derive(Default)]
pub struct Scan {
    /// What was wrong.
    pub problems: Vec<Problem>,
    /// The paths whose change calls for a new scan.
    pub watch: Watch,
    /// The paths whose change may end a problem.
    pub causes: Watch,
    /// Something was passed over that a later scan may well get.
    pub incomplete: bool,
}

impl Scan {
    /// Notes a problem that holds until `path` changes.
    pub fn report(&mut self, path: &Path, message: impl Display) {
        self.problems.push(Problem::new(path.display(), message));
        self.causes.add_untrusted(path.into());
    }

    /// The text of a file, unless that is missing or cannot be read, as many attributes cannot.
    pub fn text(&mut self, path: &Path) -> Option<String> {
        match files::try_text(path) {
            Ok(text) => Some(text),
            Err(error) if files::is_out_of_descriptors(&error) => {
                self.report_shortage(path, &error);
                None
            }
            Err(_) => None,
        }
    }

    /// The names in a folder. A folder may be missing, but any other failure is a problem.
    pub fn names(&mut self, folder: &Path) -> Vec<String> {
        let error = match files::try_names(folder) {
            Ok(names) => return names,
            Err(error) => error,
        };

        if files::is_out_of_descriptors(&error) {
            self.report_shortage(folder, &error);
        } else if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            self.report(folder, format_args!("cannot be listed: {error}"));
        }

        Vec::new()
    }

    /// Notes that a path was passed over for want of file descriptors.
    pub fn report_shortage(&mut self, path: &Path, error: &io::Error) {
        let message = format!("cannot be read: {error}; raise `ulimit -n`");

        self.problems.push(Problem::new(path.display(), message));
        self.incomplete = true;
    }

    /// Whether a problem may be over. This costs nothing while there is none.
    pub fn causes_changed(&self) -> bool {
        self.causes.changed()
    }

    /// Whether a new scan may find something else.
    pub fn is_outdated(&self) -> bool {
        self.incomplete || self.watch.changed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn a_missing_folder_is_no_problem() {
        let mut scan = Scan::default();

        assert!(scan.names(&Tree::new().path("absent")).is_empty());
        assert_eq!(scan.problems, []);
    }

    #[test]
    fn a_folder_that_cannot_be_listed_is_a_problem() {
        let tree = Tree::new();
        std::os::unix::fs::symlink("loop", tree.path("loop")).unwrap();
        let mut scan = Scan::default();

        scan.names(&tree.path("loop"));

        assert!(scan.problems[0].message.starts_with("cannot be listed"));
    }

    #[test]
    fn a_shortage_of_descriptors_calls_for_another_scan() {
        let mut scan = Scan::default();

        scan.report_shortage(
            "ports".as_ref(),
            &io::Error::from_raw_os_error(libc::EMFILE),
        );

        assert!(scan.is_outdated());
        assert!(scan.problems[0].message.ends_with("raise `ulimit -n`"));
    }
}
