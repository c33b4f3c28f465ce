//! An add that the kernel restarts if the thread is preempted, migrated or signalled before it
//! commits. This is for x86-64 alone.

use crate::cell::{Cell, ROWS_FIELD, SLOT_FIELD};
use crate::format::ROW_BYTES;
use crate::os::preserving_errno;
use std::arch::{asm, global_asm};
use std::mem::offset_of;

/// What glibc registers with. The kernel checks that it precedes every abort handler.
pub const SIGNATURE: u32 = 0x5305_3053;

/// The `cpu_id` of a thread that has not tried to register.
const UNREGISTERED: i32 = -1;

/// The `cpu_id` of a thread whose registration failed.
const REFUSED: i32 = -2;

/// The shift that turns a CPU's number into the offset of its row.
pub const ROW_SHIFT: u32 = ROW_BYTES.ilog2();

const _: () = assert!(1 << ROW_SHIFT == ROW_BYTES);

/// The kernel's `struct rseq`, of which each thread has one.
#[repr(C, align(32))]
struct Area {
    cpu_id_start: u32,
    /// The CPU on which the thread runs. It is negative unless the area is registered.
    cpu_id: i32,
    /// The address of the descriptor of the sequence that the thread is in.
    rseq_cs: u64,
    flags: u32,
}

pub const CPU_ID_FIELD: usize = offset_of!(Area, cpu_id);
pub const RSEQ_CS_FIELD: usize = offset_of!(Area, rseq_cs);

// The kernel's interface fixes these.
const _: () = assert!(CPU_ID_FIELD == 4 && RSEQ_CS_FIELD == 8 && size_of::<Area>() == 32);

// Our own area serves where glibc registers none. It is in static TLS, so that it has the same
// offset in every thread.
global_asm!(
    ".pushsection .tdata.fabtop_rseq_area, \"awT\", @progbits",
    ".balign {alignment}",
    ".weak fabtop_rseq_area",
    ".hidden fabtop_rseq_area",
    ".type fabtop_rseq_area, @tls_object",
    "fabtop_rseq_area:",
    ".zero {before_cpu_id}",
    ".long {unregistered}",
    ".zero {after_cpu_id}",
    ".popsection",
    alignment = const align_of::<Area>(),
    before_cpu_id = const CPU_ID_FIELD,
    unregistered = const UNREGISTERED,
    after_cpu_id = const size_of::<Area>() - CPU_ID_FIELD - size_of::<i32>(),
);

fn own_area_offset() -> isize {
    let offset;

    // SAFETY: it reads the entry that the linker fills for the symbol above.
    unsafe {
        asm!(
            "mov {}, qword ptr [rip + fabtop_rseq_area@gottpoff]",
            out(reg) offset,
            options(nostack, pure, readonly),
        );
    }

    offset
}

/// The offset of the area that glibc registers for each thread, if it registers one.
fn glibc_area_offset() -> Option<isize> {
    // SAFETY: where these symbols exist, they are constants of these types.
    unsafe {
        let size = libc::dlsym(libc::RTLD_DEFAULT, c"__rseq_size".as_ptr());
        let offset = libc::dlsym(libc::RTLD_DEFAULT, c"__rseq_offset".as_ptr());

        if *size.cast::<u32>().as_ref()? == 0 {
            return None;
        }
        offset.cast::<isize>().as_ref().copied()
    }
}

/// Where each thread's `struct rseq` lies from its thread pointer.
pub fn area_offset() -> isize {
    glibc_area_offset().unwrap_or_else(own_area_offset)
}

fn thread_pointer() -> *mut u8 {
    let pointer;

    // SAFETY: the ABI keeps the thread pointer at fs:0.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly)) };

    pointer
}

/// Registers this thread with the kernel, if `offset` is our own area's and it has not yet tried.
pub fn register_thread(offset: isize) {
    if offset != own_area_offset() {
        return;
    }
    let area = thread_pointer().wrapping_offset(offset).cast::<Area>();

    // SAFETY: our area lies in this thread's TLS for as long as the thread runs.
    unsafe {
        let cpu_id = &raw mut (*area).cpu_id;
        if cpu_id.read_volatile() != UNREGISTERED {
            return;
        }

        let flags = 0;
        let result = preserving_errno(|| {
            libc::syscall(libc::SYS_rseq, area, size_of::<Area>(), flags, SIGNATURE)
        });

        // The call also fails if a signal handler has registered the thread meanwhile.
        if result != 0 && cpu_id.read_volatile() < 0 {
            cpu_id.write_volatile(REFUSED);
        }
    }
}

/// Adds to this CPU's slot, unless the thread has no rseq or the cell has no row for this CPU.
///
/// `fabtop_counters.h` has the same sequence.
#[inline(always)]
pub fn try_add(cell: &Cell, amount: u64) -> bool {
    let area = cell.rseq_offset();
    if area == 0 {
        return false;
    }

    // SAFETY: a cell's offset leads to this thread's `struct rseq`. A CPU below `rows` has a
    // committed row, and only the thread that runs on that CPU writes its first half. An
    // unregistered thread's CPU is negative, and so is never below `rows` when compared unsigned.
    unsafe {
        asm!(
            // The descriptor: version and flags, the start, the length and the abort handler.
            ".pushsection __rseq_cs, \"aw\"",
            ".balign 32",
            "3: .quad 0, 5f, 6f - 5f, 7f",
            ".popsection",
            // The abort handler starts over. The signature is the operand of a `ud1`, so that
            // disassemblers keep their place.
            ".pushsection __rseq_failure, \"ax\"",
            ".byte 0x0f, 0xb9, 0x3d",
            ".long {signature}",
            "7: jmp 4f",
            ".popsection",
            // Tell the kernel which sequence follows.
            "4: lea rax, [rip + 3b]",
            "mov fs:[{area} + {rseq_cs}], rax",
            // The sequence finds this CPU's slot, and its last instruction commits.
            "5: mov eax, fs:[{area} + {cpu_id}]",
            "cmp eax, [{cell} + {rows}]",
            "jae {no_row}",
            "shl eax, {row_shift}",
            "add rax, [{cell} + {slot}]",
            "add [rax], {amount}",
            "6:",
            signature = const SIGNATURE,
            rseq_cs = const RSEQ_CS_FIELD,
            cpu_id = const CPU_ID_FIELD,
            rows = const ROWS_FIELD,
            slot = const SLOT_FIELD,
            row_shift = const ROW_SHIFT,
            area = in(reg) area,
            cell = in(reg) cell,
            amount = in(reg) amount,
            no_row = label { return false },
            out("rax") _,
            options(nostack),
        );
    }

    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Counter;

    #[test]
    fn an_unregistered_cell_refuses_the_sequence() {
        let counter = Counter::__unregistered("test", "unregistered", "", "");

        assert!(!try_add(counter.cell(), 1));
        assert_eq!(counter.get(), 0);
    }

    #[test]
    fn a_cell_without_rows_refuses_the_sequence() {
        let counter = Counter::new("test", "no_rows", "", "");

        assert!(!try_add(counter.cell(), 1));
        assert_eq!(counter.get(), 0);
    }

    #[test]
    fn a_cell_with_rows_takes_the_sequence() {
        let counter = Counter::new("test", "with_rows", "", "");
        counter.cell().commit_rows(crate::format::CPUS - 1);
        register_thread(area_offset());

        assert!(try_add(counter.cell(), 5));
        assert_eq!(counter.get(), 5);
    }
}
