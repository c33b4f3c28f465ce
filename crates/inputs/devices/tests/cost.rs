//! What a warm reading costs, in allocations and in system calls.
#![allow(unsafe_code)]

use fabtop_devices::{Local, Selection};
use fabtop_model::{Collector, Frame};
use rustix::process::{Resource, getrlimit, setrlimit};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::path::Path;
use tempfile::TempDir;

/// An mlx5 port has this many counters.
const COUNTERS_PER_DEVICE: usize = 46;

const USUAL_DESCRIPTOR_LIMIT: u64 = 1024;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct CountingAllocator;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller has made the same promises to us.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller has made the same promises to us.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn tree(devices: usize) -> TempDir {
    let root = TempDir::new().unwrap();

    for device in 0..devices {
        let port = format!("sys/class/infiniband/mlx5_{device}/ports/1");
        let port = root.path().join(port);
        fs::create_dir_all(port.join("hw_counters")).unwrap();
        fs::write(port.join("state"), "4: ACTIVE").unwrap();

        for counter in 0..COUNTERS_PER_DEVICE {
            fs::write(port.join(format!("hw_counters/counter{counter}")), "1").unwrap();
        }
    }

    root
}

fn open_files_under(root: &Path) -> usize {
    let descriptors = fs::read_dir("/proc/self/fd").unwrap().flatten();
    let targets = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok());

    targets.filter(|target| target.starts_with(root)).count()
}

/// Reads a tree twice, checks that the second reading is whole and allocates nothing, and returns
/// how many of its files stay open.
fn files_kept_by_warm_reading(devices: usize) -> usize {
    let root = tree(devices);
    let mut local = Local::open(Selection {
        root: Some(root.path().into()),
        ..Selection::default()
    });
    let mut frame = Frame::default();
    let mut problems = Vec::new();
    local.read(&mut frame, &mut problems);

    // The check for changes must not allocate either.
    let before = ALLOCATIONS.get();
    local.conclude();
    local.read(&mut frame, &mut problems);
    assert_eq!(ALLOCATIONS.get() - before, 0);

    assert_eq!(frame.values, vec![1; devices * COUNTERS_PER_DEVICE]);
    assert_eq!(problems, []);
    open_files_under(&root.path().canonicalize().unwrap())
}

/// This is one test, since the limit and the descriptors are the whole process's.
#[test]
fn a_warm_reading_allocates_nothing_and_keeps_files_open_within_half_the_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = Some(USUAL_DESCRIPTOR_LIMIT);
    setrlimit(Resource::Nofile, limit).unwrap();

    // A file that stays open costs one `pread`.
    assert_eq!(files_kept_by_warm_reading(9), 9 * COUNTERS_PER_DEVICE);

    let kept = files_kept_by_warm_reading(30);
    assert!((450..=512).contains(&kept), "{kept}");
    assert_eq!(getrlimit(Resource::Nofile), limit);
}
