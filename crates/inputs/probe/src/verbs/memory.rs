//! The memory that an adapter reads and writes, and the limit on pinning it.

#![allow(unsafe_code)]

use rustix::process::{Resource, getrlimit, setrlimit};
use std::io;

/// The limit on locked memory in bytes, or `None` if there is none.
pub fn locked_limit() -> Option<u64> {
    getrlimit(Resource::Memlock).current
}

/// Takes all the locked memory that the process is entitled to.
pub fn raise_locked_limit() {
    let mut limit = getrlimit(Resource::Memlock);
    limit.current = limit.maximum;

    if let Err(error) = setrlimit(Resource::Memlock, limit) {
        tracing::debug!(%error, "the limit on locked memory stays as it is");
    }
}

/// Whole pages. An adapter may write to them at any time, so no reference to them is handed out.
pub struct Pages {
    start: *mut u8,
    length: usize,
}

// SAFETY: The mapping belongs to no thread.
unsafe impl Send for Pages {}

impl Pages {
    /// Maps zeroed pages, which come from the given NUMA node if that is allowed and it has room.
    pub fn new(length: usize, node: Option<u32>) -> io::Result<Pages> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

        // SAFETY: A new anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }

        // SAFETY: The range is ours. Before Linux 5.12, a fork would part it from the adapter.
        unsafe { libc::madvise(start, length, libc::MADV_DONTFORK) };

        let pages = Pages {
            start: start.cast(),
            length,
        };
        if let Some(node) = node {
            pages.prefer(node as usize);
        }
        Ok(pages)
    }

    pub fn address(&self) -> u64 {
        self.start as u64
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.length);
        // SAFETY: The range is within the mapping.
        unsafe {
            self.start
                .add(offset)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        assert!(offset + bytes.len() <= self.length);
        // SAFETY: The range is within the mapping.
        unsafe {
            self.start
                .add(offset)
                .copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        };
    }

    fn prefer(&self, node: usize) {
        let mut mask = vec![0u64; node / 64 + 2];
        mask[node / 64] = 1 << (node % 64);
        let bits = mask.len() * 64;

        // SAFETY: The range is ours, and the mask holds as many bits as the kernel is told.
        let status = unsafe {
            libc::syscall(
                libc::SYS_mbind,
                self.start,
                self.length,
                libc::MPOL_PREFERRED,
                mask.as_ptr(),
                bits,
                0,
            )
        };
        if status != 0 {
            tracing::debug!(
                node,
                "the buffers cannot be placed on the adapter's NUMA node"
            );
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: The mapping is ours, and nothing refers to it.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}
