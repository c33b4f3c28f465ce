//! An add that the kernel restarts if the thread is preempted, migrated or signalled before it commits.

use crate::cell::Cell;
use std::arch::{asm, global_asm};
use std::mem::offset_of;

/// What glibc registers with. The kernel checks that it precedes every abort handler.
const SIGNATURE: u32 = 0x5305_3053;
const UNREGISTERED: i32 = -1;
const REFUSED: i32 = -2;

// Our own `struct rseq`, for where glibc registers none. In static TLS, it has the same offset in every thread.
global_asm!(
    ".pushsection .tdata.fabtop_rseq_area, \"awT\", @progbits",
    ".balign 32",
    ".weak fabtop_rseq_area",
    ".hidden fabtop_rseq_area",
    ".type fabtop_rseq_area, @tls_object",
    "fabtop_rseq_area: .long 0, -1, 0, 0, 0, 0, 0, 0",
    ".popsection",
);

fn own_offset() -> isize {
    let offset;
    // SAFETY: it reads the entry that the linker fills for the symbol above.
    unsafe {
        asm!("mov {}, qword ptr [rip + fabtop_rseq_area@gottpoff]", out(reg) offset, options(nostack, pure, readonly))
    };
    offset
}

/// Where each thread's `struct rseq` lies, from its thread pointer.
pub fn offset() -> isize {
    // SAFETY: where these symbols exist, they are constants of these types.
    unsafe {
        let [size, offset] = [c"__rseq_size", c"__rseq_offset"]
            .map(|name| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()));
        if size.is_null() || offset.is_null() || *size.cast::<u32>() == 0 {
            own_offset()
        } else {
            *offset.cast()
        }
    }
}

/// Registers this thread on its first call, if that falls to us.
pub fn register_thread(offset: isize) {
    let thread: *mut u8;
    // SAFETY: fs:0 holds the thread pointer, and our area lies in this thread's TLS for as long as the thread runs.
    unsafe {
        asm!("mov {}, fs:0", out(reg) thread, options(nostack, readonly));
        let cpu = thread.wrapping_offset(offset + 4).cast::<i32>();
        if offset == own_offset() && cpu.read_volatile() == UNREGISTERED {
            let errno = *libc::__errno_location();
            // A signal handler may have registered meanwhile.
            if libc::syscall(
                libc::SYS_rseq,
                thread.wrapping_offset(offset),
                32,
                0,
                SIGNATURE,
            ) != 0
                && cpu.read_volatile() < 0
            {
                cpu.write_volatile(REFUSED);
            }
            *libc::__errno_location() = errno;
        }
    }
}

/// False if the thread has no rseq, or the counter no row for this CPU. `fabtop_counters.h` has the same sequence.
#[inline(always)]
pub fn add(cell: &Cell, offset: isize, amount: u64) -> bool {
    // SAFETY: `offset` leads to this thread's `struct rseq`. A CPU below `rows` has a writable row, and only the thread
    // that runs on that CPU writes its first half. An unregistered thread's CPU is negative, and so never below.
    unsafe {
        asm!(
            ".pushsection __rseq_cs, \"aw\"",
            ".balign 32",
            "3: .quad 0, 5f, 6f - 5f, 7f",
            ".popsection",
            ".pushsection __rseq_failure, \"ax\"",
            ".byte 0x0f, 0xb9, 0x3d",
            ".long {signature}",
            "7: jmp 4f",
            ".popsection",
            "4: lea rax, [rip + 3b]",
            "mov fs:[{offset} + 8], rax",
            "5: mov eax, fs:[{offset} + 4]",
            "cmp eax, [{cell} + {rows}]",
            "jae {slow}",
            "shl eax, 8",
            "add rax, [{cell}]",
            "add [rax], {amount}",
            "6:",
            signature = const SIGNATURE,
            rows = const offset_of!(Cell, rows),
            offset = in(reg) offset,
            cell = in(reg) cell,
            amount = in(reg) amount,
            slow = label { return false },
            out("rax") _,
            options(nostack),
        );
    }
    true
}
