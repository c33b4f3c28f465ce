//! Mapping memory so that no write to it can raise a signal, even when `/dev/shm` is full.

use crate::os::preserving_errno;
use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::ptr::null_mut;

/// The smallest page of any machine that this runs on.
pub const SMALL_PAGE_BYTES: usize = 4096;

/// Puts memory behind the page that holds `address`, and returns whether there was any.
///
/// A plain write would raise SIGBUS if `/dev/shm` were full. So the kernel is asked to add zero to
/// the page's first word, which merely fails.
///
/// # Safety
///
/// The address must lie in a mapping that this module made, and that is still there.
pub unsafe fn commit(address: *mut u8) -> bool {
    let first_word = address.map_addr(|address| address & !(SMALL_PAGE_BYTES - 1));
    let operation = libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG;
    let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0);
    let waiters_to_wake = 0usize;

    // SAFETY: the word is ours, and an atomic add of zero leaves it as it is.
    let result = preserving_errno(|| unsafe {
        libc::syscall(
            libc::SYS_futex,
            first_word,
            operation,
            waiters_to_wake,
            waiters_to_wake,
            first_word,
            add_zero,
        )
    });

    result >= 0
}

/// Makes the file end after `bytes` at `offset`, and maps those. Their first page is committed.
pub fn map_shared(file: &File, offset: usize, bytes: usize) -> Option<*mut u8> {
    let length = (offset + bytes) as u64;

    // Growing past the limit would raise SIGXFSZ.
    if length > file_size_limit() {
        return None;
    }
    file.set_len(length).ok()?;

    map(libc::MAP_SHARED, file.as_raw_fd(), offset, bytes)
}

/// Maps zeroed memory that no other process sees. Its first page is committed.
pub fn map_private(bytes: usize) -> Option<*mut u8> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let no_file = -1;

    map(flags, no_file, 0, bytes)
}

/// Gives a mapping back.
///
/// # Safety
///
/// `start` and `bytes` must be those of a mapping that this module made. Nothing may use it again.
pub unsafe fn unmap(start: *mut u8, bytes: usize) {
    // SAFETY: the caller promises that the mapping is ours, and unused.
    unsafe { libc::munmap(start.cast(), bytes) };
}

fn map(flags: c_int, descriptor: RawFd, offset: usize, bytes: usize) -> Option<*mut u8> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let offset = offset as libc::off_t;

    // SAFETY: the kernel chooses the address, so these calls touch only the new mapping.
    unsafe {
        let start = libc::mmap(null_mut(), bytes, protection, flags, descriptor, offset);
        if start == libc::MAP_FAILED {
            return None;
        }

        // A huge page would put memory behind the rows of CPUs that never count.
        libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE);

        let start = start.cast();
        if !commit(start) {
            unmap(start, bytes);
            return None;
        }
        Some(start)
    }
}

fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };

    // SAFETY: the call writes only `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };

    limit.rlim_cur
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::ALIGNMENT;

    #[test]
    fn committing_a_page_leaves_its_contents_alone() {
        let start = map_private(ALIGNMENT).unwrap();

        // SAFETY: every address lies in the mapping.
        unsafe {
            start.write(7);
            assert!(commit(start.add(100)));
            assert_eq!(start.read(), 7);
        }
    }

    #[test]
    fn a_file_grows_to_hold_what_is_mapped() {
        let file = tempfile::tempfile().unwrap();

        map_shared(&file, ALIGNMENT, ALIGNMENT).unwrap();

        assert_eq!(file.metadata().unwrap().len(), 2 * ALIGNMENT as u64);
    }

    #[test]
    fn a_page_that_cannot_be_had_is_refused_without_a_signal() {
        let file = tempfile::tempfile().unwrap();
        let start = map_shared(&file, 0, 2 * ALIGNMENT).unwrap();

        // A page past the file's end faults just as one on a full file system does.
        file.set_len(ALIGNMENT as u64).unwrap();

        // SAFETY: the address lies in the mapping.
        assert!(!unsafe { commit(start.add(ALIGNMENT)) });
    }
}
