//! The file in shared memory. Where it cannot be had, private memory of the same layout serves. Nothing here allocates.

use crate::cell::Cell;
use crate::format::{
    self, ALIGNMENT, CHUNK_BYTES, CHUNK_COUNTERS, MOST_COUNTERS, RECORD_BYTES, header, record,
};
use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

const JOB_VARIABLES: [&CStr; 4] = [c"SLURM_JOB_ID", c"PJM_JOBID", c"PBS_JOBID", c"LSB_JOBID"];
const RANK_VARIABLES: [&CStr; 4] = [
    c"OMPI_COMM_WORLD_RANK",
    c"PMIX_RANK",
    c"PMI_RANK",
    c"SLURM_PROCID",
];
/// Each copy of this library in a process takes the first free name, and so does one that finds its name planted.
const NAMES_TRIED: u32 = 64;

static CHUNKS: [AtomicPtr<u8>; MOST_COUNTERS / CHUNK_COUNTERS] =
    [const { AtomicPtr::new(null_mut()) }; _];

struct Shared {
    path: [u8; 256],
    inode: u64,
    header: *mut u8,
    /// False once it could not grow.
    growing: bool,
}

pub struct Segment {
    shared: Option<Shared>,
    count: usize,
}

fn variable(name: &CStr) -> Option<&'static str> {
    // SAFETY: getenv gives null or a string, which is used at once.
    let value = unsafe {
        libc::getenv(name.as_ptr())
            .as_ref()
            .map(|start| CStr::from_ptr(start))
    };
    value?.to_str().ok().filter(|value| !value.is_empty())
}

fn switch(name: &CStr) -> Option<&'static str> {
    variable(name).filter(|&value| value != "0")
}

fn open(path: &[u8], flags: i32) -> Option<File> {
    let path = CStr::from_bytes_until_nul(path).ok()?;
    // SAFETY: the path ends with a NUL, and the new descriptor has no other owner.
    unsafe {
        Some(libc::open(
            path.as_ptr(),
            flags | libc::O_CLOEXEC | libc::O_NOFOLLOW,
            0o600,
        ))
        .filter(|&fd| fd >= 0)
        .map(|fd| File::from_raw_fd(fd))
    }
}

/// Puts memory behind a page. A plain write would raise SIGBUS if `/dev/shm` were full; the kernel's own add fails.
pub fn commit(address: *mut u8) -> bool {
    let (word, add_nothing) = (
        address as usize & !4095,
        libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0),
    );
    // SAFETY: it atomically adds zero to a word of our own mapping, and wakes nobody.
    unsafe {
        let errno = *libc::__errno_location();
        let result = libc::syscall(
            libc::SYS_futex,
            word,
            libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG,
            0,
            0usize,
            word,
            add_nothing,
        );
        *libc::__errno_location() = errno;
        result >= 0
    }
}

/// Maps a part of the file, which grows to hold it, or else private memory. Its first page is committed.
fn map(file: Option<&File>, offset: usize, bytes: usize) -> Option<*mut u8> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: these calls touch only `limit` and a new mapping.
    unsafe {
        libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
        let (flags, descriptor, offset) = match file {
            // Growing past the limit would raise SIGXFSZ.
            Some(file)
                if (offset + bytes) as u64 <= limit.rlim_cur
                    && file.set_len((offset + bytes) as u64).is_ok() =>
            {
                (libc::MAP_SHARED, file.as_raw_fd(), offset)
            }
            Some(_) => return None,
            None => (
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
                -1,
                0,
            ),
        };
        let start = Some(libc::mmap(
            null_mut(),
            bytes,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            descriptor,
            offset as libc::off_t,
        ))
        .filter(|&start| start != libc::MAP_FAILED)?;
        libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE);
        Some(start.cast()).filter(|&page| commit(page) || libc::munmap(start, bytes) != 0)
    }
}

/// Cut at a character's boundary, leaving room for the NUL.
fn put_text(field: &mut [u8], text: &str) {
    let length = text.floor_char_boundary(field.len() - 1);
    field[..length].copy_from_slice(&text.as_bytes()[..length]);
}

/// Also returns the process's start time.
fn make_header() -> ([u8; header::BYTES], u64) {
    let (mut bytes, mut status) = ([0; header::BYTES], [0; 1024]);
    let length = open(b"/proc/self/stat\0", libc::O_RDONLY)
        .and_then(|mut file| file.read(&mut status).ok())
        .unwrap_or(0);
    let (command, fields) = str::from_utf8(&status[..length])
        .ok()
        .and_then(|status| status.split_once('(')?.1.rsplit_once(") "))
        .unwrap_or_default();
    let started: u64 = fields
        .split(' ')
        .nth(19)
        .and_then(|ticks| ticks.parse().ok())
        .unwrap_or(0);
    let rank = RANK_VARIABLES
        .iter()
        .find_map(|name| variable(name)?.parse().ok())
        .unwrap_or(u32::MAX);
    bytes[..8].copy_from_slice(&format::MAGIC);
    bytes[header::STARTED..][..8].copy_from_slice(&started.to_ne_bytes());
    for (at, number) in [
        (header::VERSION, format::VERSION),
        (header::PID, std::process::id()),
        (header::RANK, rank),
    ] {
        bytes[at..][..4].copy_from_slice(&number.to_ne_bytes());
    }
    for (field, text) in [
        (header::COMMAND, Some(command)),
        (
            header::JOB,
            JOB_VARIABLES.iter().find_map(|name| variable(name)),
        ),
        (header::KEEPER, switch(c"FABTOP_COUNTERS_KEEP")),
    ] {
        put_text(&mut bytes[field], text.unwrap_or(""));
    }
    (bytes, started)
}

impl Shared {
    fn create() -> Option<Shared> {
        let ((bytes, started), folder) = (
            make_header(),
            variable(c"FABTOP_COUNTERS_DIR").unwrap_or("/dev/shm"),
        );
        let (path, mut file) = (0..NAMES_TRIED).find_map(|copy| {
            let mut path = [0; 256];
            write!(
                &mut path[..],
                "{folder}/{}{}-{started}-{copy}\0",
                format::PREFIX,
                std::process::id()
            )
            .ok()?;
            Some((
                path,
                open(&path, libc::O_RDWR | libc::O_CREAT | libc::O_EXCL)?,
            ))
        })?;
        // SAFETY: all zeroes is a lock on the whole file.
        unsafe {
            // The mapping keeps this lock until the process dies or execs, which tells readers that it is live.
            libc::fcntl(
                file.as_raw_fd(),
                libc::F_OFD_SETLK,
                &libc::flock {
                    l_type: libc::F_WRLCK as _,
                    ..std::mem::zeroed()
                },
            );
            if switch(c"FABTOP_COUNTERS_SHARE").is_some() {
                libc::fchmod(file.as_raw_fd(), 0o644);
            }
        }
        let shared = Shared {
            path,
            inode: file.metadata().map_or(0, |about| about.ino()),
            header: map(Some(&file), 0, ALIGNMENT).unwrap_or(null_mut()),
            growing: true,
        };
        if shared.header.is_null() || file.write_all(&bytes).is_err() {
            shared.unlink();
            return None;
        }
        Some(shared)
    }

    /// The file is opened anew, since an application may close descriptors that it does not know.
    fn grow(&mut self, chunk: usize) -> Option<*mut u8> {
        let file = open(&self.path, libc::O_RDWR | libc::O_NONBLOCK).filter(|file| {
            self.growing && file.metadata().is_ok_and(|about| about.ino() == self.inode)
        });
        let start =
            file.and_then(|file| map(Some(&file), format::chunk_offset(chunk), CHUNK_BYTES));
        self.growing = start.is_some();
        start
    }

    fn unlink(&self) {
        // SAFETY: the path ends with a NUL.
        unsafe { libc::unlink(self.path.as_ptr().cast()) };
    }
}

impl Segment {
    pub fn create() -> Segment {
        Segment {
            shared: if switch(c"FABTOP_COUNTERS_DISABLE").is_some() {
                None
            } else {
                Shared::create()
            },
            count: 0,
        }
    }

    /// Returns the cell's record, and its slot in row 0.
    pub fn append(&mut self, cell: &Cell) -> Option<(*mut u8, *mut u8)> {
        let (chunk, place) = (self.count / CHUNK_COUNTERS, self.count % CHUNK_COUNTERS);
        if place == 0 {
            CHUNKS.get(chunk)?.store(
                self.shared
                    .as_mut()
                    .and_then(|shared| shared.grow(chunk))
                    .or_else(|| map(None, 0, CHUNK_BYTES))?,
                Ordering::Relaxed,
            );
        }
        let (start, mut bytes) = (CHUNKS[chunk].load(Ordering::Relaxed), [0; RECORD_BYTES]);
        record::TEXT
            .into_iter()
            .zip(cell.text)
            .for_each(|(field, text)| put_text(&mut bytes[field], text));
        bytes[record::IS_GAUGE] = cell.is_gauge.into();
        self.count += 1;
        // SAFETY: all records lie in the chunk's first page, and the count in the header's, which are committed.
        unsafe {
            start
                .add(place * RECORD_BYTES)
                .cast::<[u8; RECORD_BYTES]>()
                .write(bytes);
            if let Some(shared) = self.shared.as_ref().filter(|shared| shared.growing) {
                AtomicU32::from_ptr(shared.header.add(header::COUNT).cast())
                    .store(self.count as u32, Ordering::Release);
            }
            Some((
                start.add(place * RECORD_BYTES),
                start.add(ALIGNMENT + 8 * place),
            ))
        }
    }

    /// Leaves the memory mapped, since other threads may still count.
    pub fn remove(&self) {
        self.shared
            .iter()
            .filter(|_| switch(c"FABTOP_COUNTERS_KEEP").is_none())
            .for_each(Shared::unlink);
    }

    /// Only once no cell points into it.
    pub fn unmap(self) {
        let chunks = CHUNKS[..self.count.div_ceil(CHUNK_COUNTERS)]
            .iter()
            .map(|chunk| (chunk.load(Ordering::Relaxed), CHUNK_BYTES));
        for (start, bytes) in chunks.chain(self.shared.map(|shared| (shared.header, ALIGNMENT))) {
            // SAFETY: these are our own mappings, and are not used again.
            unsafe { libc::munmap(start.cast(), bytes) };
        }
    }
}
