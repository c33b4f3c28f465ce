//! One counter: its place in the segment, and every path of an update.

use crate::format::{CPUS, ROW_BYTES, record};
use crate::{registry, segment};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr, AtomicU32, AtomicU64};

/// Rows are made ready a small page at a time.
const ROWS_IN_PAGE: usize = 4096 / ROW_BYTES;

/// C programs have the first three fields compiled in, so they can never change.
#[repr(C)]
pub struct Cell {
    /// Its slot in row 0.
    slot: AtomicPtr<u8>,
    /// Of the threads' rseq areas; 0 before registration.
    pub rseq_offset: AtomicIsize,
    /// Rows that have memory behind them.
    pub rows: AtomicU32,
    /// No more rows are to be had.
    exhausted: AtomicBool,
    pub registered: AtomicBool,
    pub is_gauge: bool,
    record: AtomicPtr<u8>,
    /// What had no row to go to.
    spilled: AtomicU64,
    pub next: AtomicPtr<Cell>,
    pub text: [&'static str; 4],
}

/// A cell whose address ends unlike that of any slot that a restartable sequence writes.
///
/// Processors match loads with earlier stores by the low 12 bits, and a false match slows every add several times.
#[repr(C, align(256))]
pub struct Spaced {
    gap: [u8; ROW_BYTES / 2],
    pub cell: Cell,
}

const _: () = assert!(size_of::<Spaced>() == ROW_BYTES && align_of::<Spaced>() == ROW_BYTES);

impl Spaced {
    pub const fn new(cell: Cell) -> Spaced {
        Spaced { gap: [0; _], cell }
    }
}

impl Cell {
    pub const fn new(text: [&'static str; 4], is_gauge: bool) -> Cell {
        Cell {
            slot: AtomicPtr::new(null_mut()),
            rseq_offset: AtomicIsize::new(0),
            rows: AtomicU32::new(0),
            exhausted: AtomicBool::new(false),
            registered: AtomicBool::new(false),
            is_gauge,
            record: AtomicPtr::new(null_mut()),
            spilled: AtomicU64::new(0),
            next: AtomicPtr::new(null_mut()),
            text,
        }
    }

    /// With the record and the first slot that the segment gave it, or `None` if it had no room.
    pub fn place(&self, place: Option<(*mut u8, *mut u8)>) {
        self.exhausted.store(place.is_none(), Relaxed);
        let (record, slot) = place.unwrap_or((null_mut(), null_mut()));
        self.record.store(record, Relaxed);
        self.slot.store(slot, Release);
    }

    /// In a forked child, which has one thread.
    pub fn forget(&self) {
        self.rows.store(0, Relaxed);
        self.place(Some((null_mut(), null_mut())));
        self.spilled.store(0, Relaxed);
    }

    #[inline(always)]
    pub fn add(&'static self, amount: u64) {
        #[cfg(target_arch = "x86_64")]
        if let Some(offset) = std::num::NonZero::new(self.rseq_offset.load(Relaxed))
            && crate::rseq::add(self, offset.get(), amount)
        {
            return;
        }
        self.add_atomically(amount);
    }

    #[cfg_attr(target_arch = "x86_64", cold)]
    #[inline(never)]
    pub fn add_atomically(&'static self, amount: u64) {
        // SAFETY: it has no preconditions.
        let cpu = unsafe { libc::sched_getcpu() } as usize % CPUS;
        let ready = cpu < self.rows.load(Acquire) as usize || self.reserve(cpu);
        #[cfg(target_arch = "x86_64")]
        crate::rseq::register_thread(self.rseq_offset.load(Relaxed));
        if ready {
            self.word(cpu * ROW_BYTES + ROW_BYTES / 2)
        } else {
            &self.spilled
        }
        .fetch_add(amount, Relaxed);
    }

    /// Puts memory behind the rows up to this CPU's, so that no later write can fault.
    #[cold]
    fn reserve(&'static self, cpu: usize) -> bool {
        if self.slot.load(Acquire).is_null() && !self.exhausted.load(Relaxed) {
            registry::register(self);
        }
        let (slot, wanted) = (
            self.slot.load(Acquire),
            (cpu + 1).next_multiple_of(ROWS_IN_PAGE),
        );
        let mut pages = (self.rows.load(Relaxed) as usize..wanted).step_by(ROWS_IN_PAGE);
        if self.exhausted.load(Relaxed)
            || !pages.all(|row| segment::commit(slot.wrapping_add(row * ROW_BYTES)))
        {
            self.exhausted.store(true, Relaxed);
            return false;
        }
        // SAFETY: the record is mapped and committed for as long as `slot` is set.
        unsafe { AtomicU32::from_ptr(self.record.load(Relaxed).add(record::ROWS).cast()) }
            .fetch_max(wanted as u32, Release);
        self.rows.fetch_max(wanted as u32, Release);
        true
    }

    /// `offset` must lie within a ready row.
    fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: ready rows are mapped, and their slots are aligned.
        unsafe { AtomicU64::from_ptr(self.slot.load(Relaxed).add(offset).cast()) }
    }

    fn sum(&self) -> u64 {
        let halves = 0..2 * self.rows.load(Acquire) as usize;
        halves.fold(0, |sum: u64, half| {
            sum.wrapping_add(self.word(half * ROW_BYTES / 2).load(Relaxed))
        })
    }

    fn baseline(&self) -> Option<&AtomicU64> {
        // SAFETY: as in `reserve`.
        (!self.slot.load(Acquire).is_null()).then(|| unsafe {
            AtomicU64::from_ptr(self.record.load(Relaxed).add(record::BASELINE).cast())
        })
    }

    pub fn get(&self) -> u64 {
        // The baseline comes first, so that a reset meanwhile cannot take the result below zero.
        let baseline = self.baseline().map_or(0, |baseline| baseline.load(Acquire));
        self.sum()
            .wrapping_sub(baseline)
            .wrapping_add(self.spilled.load(Relaxed))
    }

    /// Only its own CPU may write a slot, so a reset notes the sum and zeroes nothing.
    pub fn reset(&self) {
        self.spilled.store(0, Relaxed);
        self.baseline()
            .into_iter()
            .for_each(|baseline| baseline.store(self.sum(), Release));
    }
}
