//! The process's counters, and what becomes of them at a fork, at exit and at `dlclose`.
//!
//! An add in a signal handler can get here. So the lock is held only with signals blocked, and
//! nothing allocates.

use crate::cell::Cell;
use crate::header::STATED_RANK;
use crate::os::preserving_errno;
use crate::segment::Segment;
use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// How long a thread sleeps before it tries the lock again.
const LOCK_RETRY_MICROSECONDS: u32 = 20;

// SAFETY: all zeroes is an empty signal set.
const NO_SIGNALS: libc::sigset_t = unsafe { std::mem::zeroed() };

/// While there is a segment, every listed cell has been offered a place in it. While there is
/// none, no cell has a place.
struct State {
    first: Option<&'static Cell>,
    last: Option<&'static Cell>,
    /// This is `None` before the first counter, and in a forked child until it counts.
    segment: Option<Segment>,
    /// The signal mask that the lock's holder had before.
    signal_mask: libc::sigset_t,
}

struct Registry {
    locked: AtomicBool,
    state: UnsafeCell<State>,
}

// SAFETY: `state` is used only by the thread that has set `locked`.
unsafe impl Sync for Registry {}

static REGISTRY: Registry = Registry {
    locked: AtomicBool::new(false),
    state: UnsafeCell::new(State {
        first: None,
        last: None,
        segment: None,
        signal_mask: NO_SIGNALS,
    }),
};

/// Gives the cell a place, unless it has one.
pub fn register(cell: &'static Cell) {
    // These two call the loader, which has a lock of its own, so they stay outside ours.
    install_handlers();
    #[cfg(target_arch = "x86_64")]
    enable_rseq(cell);

    with_state(|state| state.register(cell));
}

/// States the process's rank, in its segment and in any that it makes later.
pub fn set_rank(rank: u32) {
    with_state(|state| {
        STATED_RANK.store(rank, Relaxed);

        if let Some(segment) = &state.segment {
            segment.publish_rank(rank);
        }
    });
}

/// Keeps the library that holds `address` in memory, since the kernel may still look at its
/// restartable sequences. The address is only compared, and never read.
pub fn keep_loaded(address: *const c_void) {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;

    // SAFETY: `dladdr` fills the structure if it succeeds, and RTLD_NOLOAD loads nothing new.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address, &mut library) == 0 {
            return;
        }

        // The main program cannot be opened, and that error must not reach the application.
        if libc::dlopen(library.dli_fname, flags).is_null() {
            libc::dlerror();
        }
    }
}

impl State {
    fn cells(&self) -> impl Iterator<Item = &'static Cell> + use<> {
        std::iter::successors(self.first, |cell| cell.next())
    }

    fn register(&mut self, cell: &'static Cell) {
        let segment = self.segment();

        let was_registered = cell.registered.swap(true, Relaxed);
        if was_registered {
            return;
        }

        // SAFETY: the cell is new, and the segment is unmapped only after its cells forget it.
        unsafe { cell.set_place(segment.append(cell)) };

        match self.last {
            Some(last) => last.set_next(cell),
            None => self.first = Some(cell),
        }
        self.last = Some(cell);
    }

    /// The segment. A new one takes in the cells that a forked child has inherited.
    fn segment(&mut self) -> &mut Segment {
        let inherited_cells = self.cells();

        self.segment.get_or_insert_with(|| {
            // SAFETY: segments are made only here, and only when there is none.
            let mut segment = unsafe { Segment::create() };

            for cell in inherited_cells {
                // SAFETY: no cell has a place while there is no segment.
                unsafe { cell.set_place(segment.append(cell)) };
            }
            segment
        })
    }
}

fn with_state(change: impl FnOnce(&mut State)) {
    preserving_errno(|| {
        lock();

        // SAFETY: this thread holds the lock, and the borrow ends before it lets go.
        unsafe {
            change(&mut *REGISTRY.state.get());
            unlock();
        }
    });
}

/// Blocks all signals, and takes the lock.
extern "C" fn lock() {
    let mut all_signals = NO_SIGNALS;
    let mut mask_before = NO_SIGNALS;

    // SAFETY: the sets are valid, and the state is written only once the lock is held.
    unsafe {
        libc::sigfillset(&mut all_signals);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all_signals, &mut mask_before);

        while !try_lock() {
            libc::usleep(LOCK_RETRY_MICROSECONDS);
        }
        (*REGISTRY.state.get()).signal_mask = mask_before;
    }
}

fn try_lock() -> bool {
    let was_locked = REGISTRY.locked.swap(true, Acquire);
    !was_locked
}

/// Lets go of the lock, and puts the signal mask back.
///
/// # Safety
///
/// This thread must hold the lock, and must no longer borrow the state.
unsafe extern "C" fn unlock() {
    // SAFETY: the state is read while the lock is still held.
    unsafe {
        let mask_before = (*REGISTRY.state.get()).signal_mask;
        REGISTRY.locked.store(false, Release);
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask_before, null_mut());
    }
}

/// Leaves the parent's segment. The child gets its own only once it counts, since most children go
/// on to exec.
///
/// # Safety
///
/// This must be the only thread of a new child, and must have taken the lock before the fork.
unsafe extern "C" fn after_fork_in_child() {
    // SAFETY: the lock is held, no other thread exists, and signals are blocked. The cells forget
    // their places before those are unmapped.
    unsafe {
        let state = &mut *REGISTRY.state.get();
        for cell in state.cells() {
            cell.forget_place();
        }

        if let Some(segment) = state.segment.take() {
            segment.unmap();
        }
        unlock();
    }
}

extern "C" fn at_exit() {
    with_state(|state| {
        if let Some(segment) = &state.segment {
            segment.remove_file();
        }
    });
}

/// Installs the handlers for fork and exit, on the first call.
fn install_handlers() {
    static INSTALLED: AtomicBool = AtomicBool::new(false);

    let was_installed = INSTALLED.swap(true, Relaxed);
    if was_installed {
        return;
    }

    keep_loaded((&raw const INSTALLED).cast());

    // SAFETY: the handlers stay loaded, and `lock` runs before either of those that unlock.
    unsafe {
        libc::pthread_atfork(Some(lock), Some(unlock), Some(after_fork_in_child));
        libc::atexit(at_exit);
    }
}

/// Tells the cell where the threads' rseq areas are. That is looked up only once.
#[cfg(target_arch = "x86_64")]
fn enable_rseq(cell: &Cell) {
    use std::sync::atomic::AtomicIsize;

    static AREA_OFFSET: AtomicIsize = AtomicIsize::new(0);

    let mut offset = AREA_OFFSET.load(Relaxed);
    if offset == 0 {
        offset = crate::rseq::area_offset();
        AREA_OFFSET.store(offset, Relaxed);
    }

    // SAFETY: the offset is that of glibc's area or of our own.
    unsafe { cell.set_rseq_offset(offset) };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Counter;

    #[test]
    fn a_cell_that_is_registered_twice_is_listed_once() {
        let cell = Counter::new("test", "twice", "", "").cell();

        register(cell);

        let mut times_listed = 0;
        with_state(|state| {
            let matching = state.cells().filter(|&listed| std::ptr::eq(listed, cell));
            times_listed = matching.count();
        });
        assert_eq!(times_listed, 1);
    }
}
