//! One counter's state in its own process, and the way to its slots in the segment.
//!
//! Two invariants make every access here sound, and only the `unsafe` methods could break them.
//! While `slot` is set, `record` points to committed memory. Each of the first `rows` rows is
//! committed too.

use crate::format::{CPUS, HALF_ROW_BYTES, ROW_BYTES, record};
use crate::memory::{self, SMALL_PAGE_BYTES};
use std::mem::offset_of;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr, AtomicU32, AtomicU64};

/// Rows are committed a small page at a time.
const ROWS_IN_PAGE: usize = SMALL_PAGE_BYTES / ROW_BYTES;

const _: () = assert!(CPUS.is_multiple_of(ROWS_IN_PAGE));

/// How a cell's value is to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Counter,
    Gauge,
}

/// What a program says about a counter.
pub struct Text {
    pub category: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub unit: &'static str,
}

/// The memory that a segment gave to a cell.
pub struct Place {
    /// Its record.
    pub record: *mut u8,
    /// Its slot in the first half of row 0.
    pub slot: *mut u8,
}

/// A counter or a gauge. Its first three fields are `struct fabtop_cell` of the C header.
#[repr(C)]
pub struct Cell {
    /// Its slot in row 0, or null while it has no place.
    slot: AtomicPtr<u8>,
    /// Where each thread's `struct rseq` lies from its thread pointer, or 0 while that is unknown.
    rseq_offset: AtomicIsize,
    /// How many rows have memory behind them.
    rows: AtomicU32,
    /// No more rows are to be had.
    exhausted: AtomicBool,
    /// It is in the registry's list.
    pub registered: AtomicBool,
    pub kind: Kind,
    record: AtomicPtr<u8>,
    /// The sum of the adds that had no row to go to.
    spilled: AtomicU64,
    /// The cell that was registered after it.
    next: AtomicPtr<Cell>,
    pub text: Text,
}

pub const SLOT_FIELD: usize = offset_of!(Cell, slot);
pub const RSEQ_OFFSET_FIELD: usize = offset_of!(Cell, rseq_offset);
pub const ROWS_FIELD: usize = offset_of!(Cell, rows);

// C programs have these offsets compiled in, so they can never change.
const _: () = assert!(SLOT_FIELD == 0);
const _: () = assert!(RSEQ_OFFSET_FIELD == size_of::<usize>());
const _: () = assert!(ROWS_FIELD == 2 * size_of::<usize>());

/// A cell whose address ends unlike that of any slot that a restartable sequence writes.
///
/// Processors match loads with earlier stores by the low 12 bits, and a false match slows every
/// add several times.
#[repr(C, align(256))]
pub struct SpacedCell {
    gap: [u8; HALF_ROW_BYTES],
    pub cell: Cell,
}

const _: () = assert!(size_of::<SpacedCell>() == ROW_BYTES);
const _: () = assert!(align_of::<SpacedCell>() == ROW_BYTES);

impl SpacedCell {
    /// A cell that has no place yet.
    pub const fn new(text: Text, kind: Kind) -> SpacedCell {
        let cell = Cell {
            slot: AtomicPtr::new(null_mut()),
            rseq_offset: AtomicIsize::new(0),
            rows: AtomicU32::new(0),
            exhausted: AtomicBool::new(false),
            registered: AtomicBool::new(false),
            kind,
            record: AtomicPtr::new(null_mut()),
            spilled: AtomicU64::new(0),
            next: AtomicPtr::new(null_mut()),
            text,
        };

        SpacedCell { gap: [0; _], cell }
    }
}

/// Registration.
impl Cell {
    /// Whether it has no place, and has not been refused one.
    pub fn needs_place(&self) -> bool {
        self.slot.load(Acquire).is_null() && !self.exhausted.load(Relaxed)
    }

    /// Gives the cell its memory. With `None`, it counts privately from now on.
    ///
    /// # Safety
    ///
    /// The cell must have no place. The record must be committed, the slot must be followed by a
    /// mapped row for every CPU, and both must be aligned. They must stay mapped, and be given to
    /// no other cell, until [`Cell::forget_place`] is called.
    pub unsafe fn set_place(&self, place: Option<Place>) {
        self.exhausted.store(place.is_none(), Relaxed);

        if let Some(place) = place {
            self.record.store(place.record, Relaxed);
            self.slot.store(place.slot, Release);
        }
    }

    /// Takes the cell back to zero, with no place.
    ///
    /// # Safety
    ///
    /// Nothing else may be using the cell, as is so in a forked child with its signals blocked.
    pub unsafe fn forget_place(&self) {
        self.rows.store(0, Relaxed);
        self.exhausted.store(false, Relaxed);
        self.record.store(null_mut(), Relaxed);
        self.slot.store(null_mut(), Release);
        self.spilled.store(0, Relaxed);
    }

    /// Where each thread's `struct rseq` lies from its thread pointer, or 0 while that is unknown.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn rseq_offset(&self) -> isize {
        self.rseq_offset.load(Relaxed)
    }

    /// Lets adds take the restartable sequence.
    ///
    /// # Safety
    ///
    /// In every thread, `offset` must lead from the thread pointer to a `struct rseq`.
    #[cfg(target_arch = "x86_64")]
    pub unsafe fn set_rseq_offset(&self, offset: isize) {
        self.rseq_offset.store(offset, Relaxed);
    }

    /// The cell that was registered after this one.
    pub fn next(&self) -> Option<&'static Cell> {
        // SAFETY: only `set_next` stores a pointer here, and that is to a cell that lasts for ever.
        unsafe { self.next.load(Relaxed).as_ref() }
    }

    /// Links the cell that is registered after this one.
    pub fn set_next(&self, next: &'static Cell) {
        self.next.store(ptr::from_ref(next).cast_mut(), Relaxed);
    }
}

/// Adding.
impl Cell {
    /// Whether this CPU's row has memory behind it.
    #[inline]
    pub fn has_row(&self, cpu: usize) -> bool {
        cpu < self.rows.load(Acquire) as usize
    }

    /// Puts memory behind the rows up to this CPU's, so that no later write can fault.
    ///
    /// It returns whether the CPU now has a row.
    pub fn commit_rows(&self, cpu: usize) -> bool {
        let slot = self.slot.load(Acquire);
        if slot.is_null() || cpu >= CPUS || self.exhausted.load(Relaxed) {
            return false;
        }

        let committed = self.rows.load(Relaxed) as usize;
        let wanted = (cpu + 1).next_multiple_of(ROWS_IN_PAGE);
        for row in (committed..wanted).step_by(ROWS_IN_PAGE) {
            // SAFETY: the slot is followed by a mapped row for every CPU.
            let has_memory = unsafe { memory::commit(slot.add(row * ROW_BYTES)) };
            if !has_memory {
                self.exhausted.store(true, Relaxed);
                return false;
            }
        }

        let record = self.record.load(Relaxed);
        // SAFETY: the record is committed, since the slot is set, and the field is aligned.
        let published_rows = unsafe { AtomicU32::from_ptr(record.add(record::ROWS).cast()) };
        published_rows.fetch_max(wanted as u32, Release);
        self.rows.fetch_max(wanted as u32, Release);
        true
    }

    /// The slot that takes this CPU's atomic adds.
    ///
    /// # Safety
    ///
    /// [`Cell::has_row`] or [`Cell::commit_rows`] must have returned true for the CPU.
    #[inline]
    pub unsafe fn atomic_slot(&self, cpu: usize) -> &AtomicU64 {
        // SAFETY: the caller promises that the row is committed.
        unsafe { self.slot_in_row(cpu * ROW_BYTES + HALF_ROW_BYTES) }
    }

    /// What takes the adds of a CPU that has no row.
    #[inline]
    pub fn spilled(&self) -> &AtomicU64 {
        &self.spilled
    }

    /// The slot that lies `offset` bytes after the first.
    ///
    /// # Safety
    ///
    /// `offset` must be a whole number of half rows, and must lie within the committed rows.
    #[inline]
    unsafe fn slot_in_row(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: committed rows are mapped, and their slots are aligned.
        unsafe { AtomicU64::from_ptr(self.slot.load(Relaxed).add(offset).cast()) }
    }
}

/// Reading.
impl Cell {
    /// The sum of all adds since the last reset.
    pub fn get(&self) -> u64 {
        // The baseline comes first, so that a reset meanwhile cannot take the result below zero.
        let baseline = self.baseline().map_or(0, |baseline| baseline.load(Acquire));
        let in_rows = self.sum_of_slots().wrapping_sub(baseline);

        in_rows.wrapping_add(self.spilled.load(Relaxed))
    }

    /// Starts again from zero. Only its own CPU may write a slot, so this only notes their sum.
    pub fn reset(&self) {
        self.spilled.store(0, Relaxed);

        if let Some(baseline) = self.baseline() {
            baseline.store(self.sum_of_slots(), Release);
        }
    }

    fn sum_of_slots(&self) -> u64 {
        let committed_bytes = self.rows.load(Acquire) as usize * ROW_BYTES;
        let mut sum = 0u64;

        for offset in (0..committed_bytes).step_by(HALF_ROW_BYTES) {
            // SAFETY: the loop visits only the halves of committed rows.
            let slot = unsafe { self.slot_in_row(offset) };
            sum = sum.wrapping_add(slot.load(Relaxed));
        }

        sum
    }

    fn baseline(&self) -> Option<&AtomicU64> {
        if self.slot.load(Acquire).is_null() {
            return None;
        }

        let record = self.record.load(Relaxed);
        // SAFETY: the record is committed, since the slot is set, and the field is aligned.
        Some(unsafe { AtomicU64::from_ptr(record.add(record::BASELINE).cast()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{ALIGNMENT, CHUNK_BYTES};

    fn unplaced() -> Cell {
        let text = Text {
            category: "test",
            name: "cell",
            description: "",
            unit: "",
        };

        SpacedCell::new(text, Kind::Counter).cell
    }

    fn placed() -> Cell {
        let cell = unplaced();
        let chunk = memory::map_private(CHUNK_BYTES).unwrap();
        let place = Place {
            record: chunk,
            slot: chunk.wrapping_add(ALIGNMENT),
        };

        // SAFETY: the chunk is new, and is never unmapped.
        unsafe { cell.set_place(Some(place)) };
        cell
    }

    fn add_on(cell: &Cell, cpu: usize, amount: u64) {
        assert!(cell.commit_rows(cpu));
        // SAFETY: the row was just committed.
        unsafe { cell.atomic_slot(cpu) }.fetch_add(amount, Relaxed);
    }

    #[test]
    fn a_cell_without_a_place_gets_no_rows() {
        let cell = unplaced();

        assert!(!cell.commit_rows(0));
        assert!(cell.needs_place());
        assert_eq!(cell.get(), 0);
    }

    #[test]
    fn rows_are_committed_a_page_at_a_time() {
        let cell = placed();

        assert!(cell.commit_rows(16));

        assert!(cell.has_row(31));
        assert!(!cell.has_row(32));
    }

    #[test]
    fn no_row_is_given_past_the_end_of_the_chunk() {
        let cell = placed();

        assert!(!cell.commit_rows(CPUS));
        assert!(cell.commit_rows(CPUS - 1));
    }

    #[test]
    fn the_value_is_the_sum_of_all_rows_and_what_spilled() {
        let cell = placed();

        add_on(&cell, 0, 1);
        add_on(&cell, CPUS - 1, 20);
        cell.spilled().fetch_add(300, Relaxed);

        assert_eq!(cell.get(), 321);
    }

    #[test]
    fn a_reset_leaves_the_slots_alone() {
        let cell = placed();
        add_on(&cell, 3, 9);

        cell.reset();

        assert_eq!(cell.get(), 0);
        assert_eq!(cell.sum_of_slots(), 9);
    }

    #[test]
    fn a_cell_that_forgets_its_place_is_zero_and_needs_another() {
        let cell = placed();
        add_on(&cell, 0, 9);

        // SAFETY: no other thread has the cell.
        unsafe { cell.forget_place() };

        assert_eq!(cell.get(), 0);
        assert!(cell.needs_place());
        assert!(!cell.has_row(0));
    }
}
