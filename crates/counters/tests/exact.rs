//! No increment is lost, on any path, under forced migration and signals.
#![allow(unsafe_code)]

use fabtop_counters::{Counter, counter, gauge};
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const THREADS: u64 = 16;
const EACH: u64 = 6_500_000;

counter!(HITS, "test", "hits", "Increments");
gauge!(LEVEL, "test", "level", "Goes both ways", "bytes");
static IN_HANDLERS: AtomicU64 = AtomicU64::new(0);

/// No signal may come before a thread has chosen its path.
static READY: std::sync::Barrier = std::sync::Barrier::new(THREADS as usize + 1);

extern "C" fn on_signal(_: i32) {
    HITS.inc();
    IN_HANDLERS.fetch_add(1, Relaxed);
}

/// Takes the thread's one registration, if it is free.
fn take_rseq() -> bool {
    #[repr(align(32))]
    struct Area([u32; 8]);
    let area = Box::leak(Box::new(Area([0; 8])));
    // SAFETY: the area is never freed.
    unsafe { libc::syscall(libc::SYS_rseq, area.0.as_mut_ptr(), 32, 0, 0x5305_3053) == 0 }
}

/// Run again by the next test, with `WITHOUT_RSEQ` saying how many threads must take the fallback.
#[test]
fn nothing_is_lost() {
    let without: u64 = std::env::var("WITHOUT_RSEQ").map_or(0, |threads| threads.parse().unwrap());
    let count = move |thread| {
        assert!(thread >= without || take_rseq());
        READY.wait();
        while IN_HANDLERS.load(Relaxed) == 0 {
            std::thread::yield_now();
        }
        (0..EACH).for_each(|_| HITS.inc());
        assert!(
            cfg!(not(target_arch = "x86_64")) || !take_rseq(),
            "the thread was never registered"
        );
    };
    // SAFETY: the handler only counts, and the threads are joined only after the last call that names them.
    unsafe {
        libc::signal(libc::SIGUSR1, on_signal as *const () as usize);
        let threads: Vec<_> = (0..THREADS)
            .map(|thread| std::thread::spawn(move || count(thread)))
            .collect();
        READY.wait();
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed);
        let mut cpus = (0..1024)
            .filter(|&cpu| libc::CPU_ISSET(cpu, &allowed))
            .cycle();
        while threads.iter().any(|thread| !thread.is_finished()) {
            for thread in threads.iter().filter(|thread| !thread.is_finished()) {
                let mut one: libc::cpu_set_t = std::mem::zeroed();
                libc::CPU_SET(cpus.next().unwrap(), &mut one);
                libc::pthread_setaffinity_np(thread.as_pthread_t(), size_of_val(&one), &one);
                libc::pthread_kill(thread.as_pthread_t(), libc::SIGUSR1);
            }
            cpus.next();
        }
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    }

    assert_eq!(HITS.get(), THREADS * EACH + IN_HANDLERS.load(Relaxed));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn nothing_is_lost_with_our_own_registration_the_fallback_or_both() {
    for without in ["0", "16", "8"] {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output = again
            .args(["--exact", "nothing_is_lost"])
            .env("GLIBC_TUNABLES", "glibc.pthread.rseq=0")
            .env("WITHOUT_RSEQ", without)
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("1 passed"),
            "{without}: {output:?}"
        );
    }
}

#[test]
fn gauges_resets_and_many_counters_work() {
    LEVEL.add(5);
    LEVEL.sub(9);
    LEVEL.dec();
    assert_eq!(LEVEL.get(), -5);
    LEVEL.reset();
    LEVEL.inc();
    assert_eq!(format!("{LEVEL:?}"), "test.level = 1");
    let many: Vec<&Counter> = (0..70_000)
        .map(|n| Counter::new("test", &format!("n{n}"), "", ""))
        .collect();
    many.iter()
        .zip(0..)
        .step_by(999)
        .for_each(|(counter, n)| counter.add(n));
    assert!(
        many.iter()
            .zip(0..)
            .all(|(counter, n)| counter.get() == if n % 999 == 0 { n } else { 0 })
    );
}
