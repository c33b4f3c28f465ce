//! A segment's file, which stays open if the budget allows, and is otherwise opened for each use.

use super::error::SegmentError;
use crate::budget::{Budget, KeptFile};
use crate::files;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The way back to the very file that was first opened.
pub struct SegmentFile {
    kept: Option<KeptFile>,
    inode: u64,
}

impl SegmentFile {
    /// Takes over a file from [`open`].
    pub fn new(opened: OpenFile, budget: &Budget) -> SegmentFile {
        SegmentFile {
            kept: budget.keep(opened.file),
            inode: opened.inode,
        }
    }

    /// Lends the file to `read`. If it is not open, it is looked for at `path`.
    pub fn with<T>(
        &self,
        path: &Path,
        read: impl FnOnce(&File) -> Result<T, SegmentError>,
    ) -> Result<T, SegmentError> {
        if let Some(kept) = &self.kept {
            return read(&kept.file);
        }

        let opened = open(path)?;
        if opened.inode != self.inode {
            return Err(SegmentError::Removed);
        }

        read(&opened.file)
    }
}

/// A plain file that has just been opened.
pub struct OpenFile {
    pub file: File,
    inode: u64,
}

/// Opens what is at `path`, if that is a plain file.
pub fn open(path: &Path) -> Result<OpenFile, SegmentError> {
    let file = files::open_untrusted(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => SegmentError::Removed,
        _ => SegmentError::Open(error),
    })?;

    let metadata = file.metadata().map_err(SegmentError::Open)?;
    if !metadata.is_file() {
        return Err(SegmentError::NotPlainFile);
    }

    Ok(OpenFile {
        file,
        inode: metadata.ino(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn another_file_under_the_same_name_is_not_read() {
        let tree = Tree::new();
        tree.write("segment", "first").write("other", "second");
        let path = tree.path("segment");
        let file = SegmentFile::new(open(&path).unwrap(), &Budget::new(0));

        std::fs::rename(tree.path("other"), &path).unwrap();

        let result = file.with(&path, |_| Ok(()));
        assert!(matches!(result, Err(SegmentError::Removed)));
    }

    #[test]
    fn a_link_or_a_folder_is_refused() {
        let tree = Tree::new();
        tree.write("folder/file", "");
        std::os::unix::fs::symlink("folder/file", tree.path("link")).unwrap();

        let link = open(&tree.path("link"));
        let folder = open(&tree.path("folder"));

        assert!(matches!(link, Err(SegmentError::Open(_))));
        assert!(matches!(folder, Err(SegmentError::NotPlainFile)));
    }
}
