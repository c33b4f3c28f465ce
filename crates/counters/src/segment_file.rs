//! The segment's file in shared memory. Nothing here allocates.

use crate::format::{self, ALIGNMENT, CHUNK_BYTES, header};
use crate::header::Header;
use crate::{memory, os};
use std::ffi::CStr;
use std::fs::{File, Permissions};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::atomic::{AtomicU32, Ordering};

const DEFAULT_FOLDER: &str = "/dev/shm";

/// Each copy of this library in a process takes the first free name, and so does one that finds
/// its name planted.
const MAX_NAMES_TRIED: u32 = 64;

const MAX_PATH_BYTES: usize = 256;

/// The mode that `FABTOP_COUNTERS_SHARE` asks for.
const READABLE_BY_ALL: u32 = 0o644;

/// A path that ends with a NUL, kept without the heap.
struct SegmentPath([u8; MAX_PATH_BYTES]);

impl SegmentPath {
    /// Returns `None` if the path is too long.
    fn new(folder: &str, started: u64, copy: u32) -> Option<SegmentPath> {
        let prefix = format::PREFIX;
        let pid = std::process::id();

        let mut path = [0; MAX_PATH_BYTES];
        write!(&mut path[..], "{folder}/{prefix}{pid}-{started}-{copy}\0").ok()?;
        Some(SegmentPath(path))
    }

    fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
    }

    fn unlink(&self) {
        // SAFETY: the path ends with a NUL.
        unsafe { libc::unlink(self.as_c_str().as_ptr()) };
    }
}

/// A file whose header is written and mapped.
///
/// No descriptor is kept, since an application may close those that it does not know.
pub struct SegmentFile {
    path: SegmentPath,
    inode: u64,
    /// The mapped header, whose first page is committed.
    header: *mut u8,
    /// This turns false for good once a chunk could not be added.
    can_grow: bool,
}

impl SegmentFile {
    /// Creates the file in the folder that the environment names, or else in `/dev/shm`.
    pub fn create() -> Option<SegmentFile> {
        os::with_variable(c"FABTOP_COUNTERS_DIR", SegmentFile::create_in)
            .unwrap_or_else(|| SegmentFile::create_in(DEFAULT_FOLDER))
    }

    fn create_in(folder: &str) -> Option<SegmentFile> {
        let header = Header::of_this_process();
        let (path, mut file) = create_under_free_name(folder, header.started)?;

        lock_while_mapped(&file);
        if os::is_switched_on(c"FABTOP_COUNTERS_SHARE") {
            // If this fails, the owner can still read the counters.
            let _ = file.set_permissions(Permissions::from_mode(READABLE_BY_ALL));
        }

        if let Some(mapped_header) = memory::map_shared(&file, 0, ALIGNMENT)
            && file.write_all(&header.bytes).is_ok()
        {
            return Some(SegmentFile {
                path,
                inode: file.metadata().map_or(0, |metadata| metadata.ino()),
                header: mapped_header,
                can_grow: true,
            });
        }

        path.unlink();
        None
    }

    /// Adds the chunk with this index to the file, and maps it.
    pub fn grow(&mut self, chunk: usize) -> Option<*mut u8> {
        if !self.can_grow {
            return None;
        }

        let offset = format::chunk_offset(chunk);
        let start = self
            .reopen()
            .and_then(|file| memory::map_shared(&file, offset, CHUNK_BYTES));

        self.can_grow = start.is_some();
        start
    }

    /// Opens the file again, unless something else has taken its name.
    fn reopen(&self) -> Option<File> {
        let file = os::open(self.path.as_c_str(), libc::O_RDWR | libc::O_NONBLOCK)?;
        let is_ours = file.metadata().ok()?.ino() == self.inode;

        is_ours.then_some(file)
    }

    /// Tells readers how many records are filled, for as long as all of them are in the file.
    pub fn publish_count(&self, count: usize) {
        if !self.can_grow {
            return;
        }

        // SAFETY: the header's first page is committed, and the field is aligned.
        let published = unsafe { AtomicU32::from_ptr(self.header.add(header::COUNT).cast()) };
        published.store(count as u32, Ordering::Release);
    }

    /// Changes the rank in the header.
    pub fn publish_rank(&self, rank: u32) {
        // SAFETY: the header's first page is committed, and the field is aligned.
        let published = unsafe { AtomicU32::from_ptr(self.header.add(header::RANK).cast()) };
        published.store(rank, Ordering::Release);
    }

    /// Removes the file's name. Its mappings stay.
    pub fn unlink(&self) {
        self.path.unlink();
    }

    /// Gives the header's mapping back. The file stays.
    pub fn unmap_header(self) {
        // SAFETY: only `self` points into the mapping, and it ends here.
        unsafe { memory::unmap(self.header, ALIGNMENT) };
    }
}

fn create_under_free_name(folder: &str, started: u64) -> Option<(SegmentPath, File)> {
    let flags = libc::O_RDWR | libc::O_CREAT | libc::O_EXCL;

    for copy in 0..MAX_NAMES_TRIED {
        let path = SegmentPath::new(folder, started, copy)?;
        if let Some(file) = os::open(path.as_c_str(), flags) {
            return Some((path, file));
        }
    }

    None
}

/// Takes the lock that tells readers that the segment is live.
///
/// A mapping of the file keeps the lock until the process dies or execs.
fn lock_while_mapped(file: &File) {
    // SAFETY: all zeroes is a valid `flock` that covers the whole file, and the call only reads it.
    unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        lock.l_type = libc::F_WRLCK as _;
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use tempfile::TempDir;

    fn create_in(folder: &TempDir) -> SegmentFile {
        SegmentFile::create_in(folder.path().to_str().unwrap()).unwrap()
    }

    fn path_of(file: &SegmentFile) -> &str {
        file.path.as_c_str().to_str().unwrap()
    }

    fn published_count(file: &SegmentFile) -> u32 {
        let bytes = fs::read(path_of(file)).unwrap();
        u32::from_ne_bytes(*bytes[header::COUNT..].first_chunk().unwrap())
    }

    #[test]
    fn a_second_copy_takes_the_next_name() {
        let folder = TempDir::new().unwrap();

        assert!(path_of(&create_in(&folder)).ends_with("-0"));
        assert!(path_of(&create_in(&folder)).ends_with("-1"));
    }

    #[test]
    fn a_path_that_is_too_long_is_refused() {
        assert!(SegmentPath::new(&"x".repeat(MAX_PATH_BYTES), 1, 0).is_none());
    }

    #[test]
    fn the_count_reaches_the_file() {
        let folder = TempDir::new().unwrap();
        let file = create_in(&folder);

        file.publish_count(3);

        assert_eq!(published_count(&file), 3);
    }

    #[test]
    fn a_rank_that_is_stated_later_reaches_the_file() {
        let folder = TempDir::new().unwrap();
        let file = create_in(&folder);

        file.publish_rank(7);

        let bytes = fs::read(path_of(&file)).unwrap();
        assert_eq!(bytes[header::RANK..][..4], 7u32.to_ne_bytes());
    }

    #[test]
    fn a_file_that_took_our_name_is_never_grown() {
        let folder = TempDir::new().unwrap();
        let mut file = create_in(&folder);
        file.unlink();
        fs::write(path_of(&file), "planted").unwrap();

        assert_eq!(file.grow(0), None);
        assert_eq!(fs::read_to_string(path_of(&file)).unwrap(), "planted");
    }

    #[test]
    fn counters_that_are_not_in_the_file_are_not_announced() {
        let folder = TempDir::new().unwrap();
        let mut file = create_in(&folder);
        file.can_grow = false;

        file.publish_count(17);

        assert_eq!(published_count(&file), 0);
    }
}
