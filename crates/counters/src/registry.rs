//! The process's counters, and what becomes of them at a fork, at exit and when a library is closed.
//!
//! An update in a signal handler can get here, so the lock is held only with signals blocked, and nothing allocates.

use crate::cell::Cell;
use crate::segment::Segment;
use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize};

struct State {
    first: Option<&'static Cell>,
    last: Option<&'static Cell>,
    /// `None` before the first counter, and in a forked child until it counts.
    segment: Option<Segment>,
    /// Of the thread that holds the lock.
    signal_mask: libc::sigset_t,
}

struct Registry {
    locked: AtomicBool,
    state: UnsafeCell<State>,
}

// SAFETY: `state` is used only by the thread that has set `locked`.
unsafe impl Sync for Registry {}

// SAFETY: all zeroes is an empty signal set.
const NO_SIGNALS: libc::sigset_t = unsafe { std::mem::zeroed() };

static REGISTRY: Registry = Registry {
    locked: AtomicBool::new(false),

    state: UnsafeCell::new(State {
        first: None,
        last: None,
        segment: None,
        signal_mask: NO_SIGNALS,
    }),
};

extern "C" fn lock() {
    // SAFETY: the sets are valid, and the state is written only once the lock is held.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        while REGISTRY.locked.swap(true, Acquire) {
            libc::usleep(20);
        }
        (*REGISTRY.state.get()).signal_mask = before;
    }
}

extern "C" fn unlock() {
    // SAFETY: this thread holds the lock.
    unsafe {
        let before = (*REGISTRY.state.get()).signal_mask;
        REGISTRY.locked.store(false, Release);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
    }
}

fn with_state(change: impl FnOnce(&mut State)) {
    // SAFETY: errno is this thread's own, and the lock is held while the state is borrowed.
    unsafe {
        let errno = *libc::__errno_location();
        lock();
        change(&mut *REGISTRY.state.get());
        unlock();
        *libc::__errno_location() = errno;
    }
}

impl State {
    fn cells(&self) -> impl Iterator<Item = &'static Cell> + use<> {
        // SAFETY: only cells that last for ever are linked.
        std::iter::successors(self.first, |cell| unsafe {
            cell.next.load(Relaxed).as_ref()
        })
    }
}

/// The child gets a segment only once it counts, since most children go on to exec.
extern "C" fn in_child() {
    // SAFETY: the lock was taken before the fork.
    let state = unsafe { &mut *REGISTRY.state.get() };
    state.cells().for_each(Cell::forget);
    state.segment.take().into_iter().for_each(Segment::unmap);
    unlock();
}

extern "C" fn at_exit() {
    with_state(|state| state.segment.iter().for_each(Segment::remove));
}

/// Keeps the library that holds `address` in memory: the kernel may still look at its restartable sequences.
pub fn keep_loaded(address: *const c_void) {
    // SAFETY: dladdr fills the structure if it succeeds, and RTLD_NOLOAD loads nothing new.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address, &mut library) != 0
            && libc::dlopen(
                library.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            )
            .is_null()
        {
            libc::dlerror();
        }
    }
}

/// Returns the offset of the threads' rseq areas. Kept outside the lock, since the loader has one of its own.
fn start_once() -> isize {
    static STARTED: AtomicBool = AtomicBool::new(false);
    static OFFSET: AtomicIsize = AtomicIsize::new(0);
    if !STARTED.swap(true, Relaxed) {
        keep_loaded((&raw const STARTED).cast());
        // SAFETY: the handlers stay loaded.
        unsafe {
            libc::pthread_atfork(Some(lock), Some(unlock), Some(in_child));
            libc::atexit(at_exit);
        }
    }
    #[cfg(target_arch = "x86_64")]
    if OFFSET.load(Relaxed) == 0 {
        OFFSET.store(crate::rseq::offset(), Relaxed);
    }
    OFFSET.load(Relaxed)
}

/// Gives the cell a place, unless it has one.
pub fn register(cell: &'static Cell) {
    cell.rseq_offset.store(start_once(), Relaxed);
    with_state(|state| {
        let earlier = state.cells();
        let segment = state.segment.get_or_insert_with(|| {
            let mut segment = Segment::create();
            earlier.for_each(|cell| cell.place(segment.append(cell)));
            segment
        });
        if !cell.registered.swap(true, Relaxed) {
            cell.place(segment.append(cell));
            state.last.replace(cell).into_iter().for_each(|last| {
                last.next
                    .store(std::ptr::from_ref(cell).cast_mut(), Relaxed)
            });
            state.first.get_or_insert(cell);
        }
    });
}
