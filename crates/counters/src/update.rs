//! The paths of an add: a restartable sequence where there is one, and otherwise an atomic add.

use crate::cell::Cell;
use crate::format::CPUS;
use crate::registry;
#[cfg(target_arch = "x86_64")]
use crate::rseq;
use std::sync::atomic::Ordering::Relaxed;

/// Adds to the cell by the fastest path that is open to this thread.
#[inline(always)]
pub fn add(cell: &'static Cell, amount: u64) {
    #[cfg(target_arch = "x86_64")]
    if rseq::try_add(cell, amount) {
        return;
    }

    add_atomically(cell, amount);
}

/// Adds without a restartable sequence, and prepares whatever the next add needs to take one.
#[cfg_attr(target_arch = "x86_64", cold)]
#[inline(never)]
pub fn add_atomically(cell: &'static Cell, amount: u64) {
    // SAFETY: the call has no preconditions.
    let cpu = unsafe { libc::sched_getcpu() } as usize % CPUS;
    let has_row = cell.has_row(cpu) || reserve_row(cell, cpu);

    #[cfg(target_arch = "x86_64")]
    rseq::register_thread(cell.rseq_offset());

    let slot = if has_row {
        // SAFETY: the CPU has a row.
        unsafe { cell.atomic_slot(cpu) }
    } else {
        cell.spilled()
    };
    slot.fetch_add(amount, Relaxed);
}

/// Returns whether the CPU now has a row.
#[cold]
fn reserve_row(cell: &'static Cell, cpu: usize) -> bool {
    // A cell has no place before its constructor has run, and in a forked child.
    if cell.needs_place() {
        registry::register(cell);
    }

    cell.commit_rows(cpu)
}
