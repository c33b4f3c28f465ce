//! Noticing that a folder's listing or the start of a file has changed, without allocating.

use crate::files;
use rustc_hash::FxHasher;
use rustix::fs::RawDir;
use std::fs::File;
use std::hash::Hasher;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// This covers any attribute that is watched, and a segment's header.
const COMPARED_BYTES: usize = 256;

const LISTING_BUFFER_BYTES: usize = 2048;

/// A hash of what a path holds, or why it could not be read.
type Fingerprint = Result<u64, ErrorKind>;

/// One of the ways to open a file in [`files`].
type Open = fn(&Path) -> io::Result<File>;

struct Watched {
    path: PathBuf,
    open: Open,
    fingerprint: Fingerprint,
}

/// Paths with what they held when they were added. None of them is kept open, or needs to exist.
#[derive(Default)]
pub struct Watch {
    watched: Vec<Watched>,
}

impl Watch {
    /// Watches a file or a folder.
    pub fn add(&mut self, path: PathBuf) {
        self.add_opened_by(files::open, path);
    }

    /// Watches a file that any user may have made.
    pub fn add_untrusted(&mut self, path: PathBuf) {
        self.add_opened_by(files::open_untrusted, path);
    }

    fn add_opened_by(&mut self, open: Open, path: PathBuf) {
        let fingerprint = fingerprint(open(&path));

        self.watched.push(Watched {
            path,
            open,
            fingerprint,
        });
    }

    /// Whether any path now holds something else.
    pub fn changed(&self) -> bool {
        self.watched.iter().any(Watched::changed)
    }
}

impl Watched {
    fn changed(&self) -> bool {
        let opened = (self.open)(&self.path);
        if opened.as_ref().is_err_and(files::is_out_of_descriptors) {
            return false;
        }

        fingerprint(opened) != self.fingerprint
    }
}

fn fingerprint(opened: io::Result<File>) -> Fingerprint {
    let hash = opened.and_then(|file| hash_contents(&file));
    hash.map_err(|error| error.kind())
}

fn hash_contents(file: &File) -> io::Result<u64> {
    let mut hasher = FxHasher::default();
    let mut buffer = [0; COMPARED_BYTES];

    match file.read_at(&mut buffer, 0) {
        Ok(length) => hasher.write(&buffer[..length]),
        Err(error) if error.kind() == ErrorKind::IsADirectory => hash_listing(file, &mut hasher)?,
        Err(error) => return Err(error),
    }

    Ok(hasher.finish())
}

fn hash_listing(folder: &File, hasher: &mut FxHasher) -> io::Result<()> {
    let mut buffer = [MaybeUninit::uninit(); LISTING_BUFFER_BYTES];
    let mut entries = RawDir::new(folder, &mut buffer);

    while let Some(entry) = entries.next() {
        let entry = entry?;
        hasher.write(entry.file_name().to_bytes());

        // The inode tells a device from an earlier one of the same name.
        hasher.write_u64(entry.ino());
    }

    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    fn watching(tree: &Tree, name: &str) -> Watch {
        let mut watch = Watch::default();
        watch.add(tree.path(name));
        watch
    }

    #[test]
    fn a_file_changes_only_with_its_text() {
        let tree = Tree::new();
        tree.write("state", "4: ACTIVE");
        let watch = watching(&tree, "state");

        tree.write("state", "4: ACTIVE");
        assert!(!watch.changed());

        tree.write("state", "1: DOWN");
        assert!(watch.changed());
    }

    #[test]
    fn a_folder_changes_only_with_its_listing() {
        let tree = Tree::new();
        tree.write("class/first", "1");
        let watch = watching(&tree, "class");

        tree.write("class/first", "2");
        assert!(!watch.changed());

        tree.write("class/second", "");
        assert!(watch.changed());
    }

    #[test]
    fn a_missing_path_changes_when_it_appears() {
        let tree = Tree::new();
        let watch = watching(&tree, "late");
        assert!(!watch.changed());

        tree.write("late", "");
        assert!(watch.changed());
    }

    #[test]
    fn an_untrusted_link_is_not_followed() {
        let tree = Tree::new();
        tree.write("target", "1");
        std::os::unix::fs::symlink("target", tree.path("link")).unwrap();
        let mut watch = Watch::default();
        watch.add_untrusted(tree.path("link"));

        tree.write("target", "2");

        assert!(!watch.changed());
    }
}
