//! No increment is lost, on any path, under forced migration and signals.
#![allow(unsafe_code)]

use fabtop_counters::{Counter, counter, gauge};
use std::os::unix::thread::JoinHandleExt;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

const THREADS: u64 = 16;
const INCREMENTS_PER_THREAD: u64 = 6_500_000;
const RSEQ_SIGNATURE: u32 = 0x5305_3053;

counter!(HITS, "test", "hits", "Increments");
gauge!(LEVEL, "test", "level", "Goes both ways", "bytes");

static HITS_IN_HANDLERS: AtomicU64 = AtomicU64::new(0);

/// No signal may come before every thread has chosen its path.
static READY: Barrier = Barrier::new(THREADS as usize + 1);

extern "C" fn on_signal(_: i32) {
    HITS.inc();
    HITS_IN_HANDLERS.fetch_add(1, Relaxed);
}

/// Takes the thread's one rseq registration, and returns whether it was free.
fn take_rseq() -> bool {
    #[repr(align(32))]
    struct Area([u32; 8]);

    let area = Box::leak(Box::new(Area([0; 8]))).0.as_mut_ptr();

    // SAFETY: the area is never freed.
    let result =
        unsafe { libc::syscall(libc::SYS_rseq, area, size_of::<Area>(), 0, RSEQ_SIGNATURE) };
    result == 0
}

fn count(without_rseq: bool) {
    if without_rseq {
        assert!(take_rseq());
    }

    READY.wait();
    while HITS_IN_HANDLERS.load(Relaxed) == 0 {
        thread::yield_now();
    }

    for _ in 0..INCREMENTS_PER_THREAD {
        HITS.inc();
    }

    if cfg!(target_arch = "x86_64") {
        assert!(!take_rseq(), "the thread was never registered");
    }
}

fn allowed_cpus() -> Vec<usize> {
    // SAFETY: all zeroes is an empty set, and no CPU that is asked about lies beyond it.
    unsafe {
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed);

        (0..libc::CPU_SETSIZE as usize)
            .filter(|&cpu| libc::CPU_ISSET(cpu, &allowed))
            .collect()
    }
}

fn migrate_and_signal(thread: &JoinHandle<()>, cpu: usize) {
    // SAFETY: all zeroes is an empty set, and the thread has not been joined.
    unsafe {
        let mut only_cpu: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(cpu, &mut only_cpu);

        libc::pthread_setaffinity_np(thread.as_pthread_t(), size_of_val(&only_cpu), &only_cpu);
        libc::pthread_kill(thread.as_pthread_t(), libc::SIGUSR1);
    }
}

fn disturb_until_finished(threads: &[JoinHandle<()>]) {
    let mut cpus = allowed_cpus().into_iter().cycle();

    while !threads.iter().all(JoinHandle::is_finished) {
        for thread in threads.iter().filter(|thread| !thread.is_finished()) {
            migrate_and_signal(thread, cpus.next().unwrap());
        }

        // Skipping one sends each thread to another CPU in the next round.
        cpus.next();
    }
}

/// The next test runs this again, with `WITHOUT_RSEQ` saying how many threads take the fallback.
#[test]
fn nothing_is_lost() {
    let without_rseq: u64 = match std::env::var("WITHOUT_RSEQ") {
        Ok(threads) => threads.parse().unwrap(),
        Err(_) => 0,
    };
    // SAFETY: the handler only counts.
    unsafe { libc::signal(libc::SIGUSR1, on_signal as *const () as usize) };

    let threads: Vec<_> = (0..THREADS)
        .map(|index| thread::spawn(move || count(index < without_rseq)))
        .collect();
    READY.wait();
    disturb_until_finished(&threads);
    for thread in threads {
        thread.join().unwrap();
    }

    let expected = THREADS * INCREMENTS_PER_THREAD + HITS_IN_HANDLERS.load(Relaxed);
    assert_eq!(HITS.get(), expected);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn nothing_is_lost_with_our_own_registration_the_fallback_or_both() {
    for without_rseq in [0, THREADS, THREADS / 2] {
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "nothing_is_lost"])
            .env("GLIBC_TUNABLES", "glibc.pthread.rseq=0")
            .env("WITHOUT_RSEQ", without_rseq.to_string())
            .output()
            .unwrap();

        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("1 passed"), "{without_rseq}: {output:?}");
    }
}

#[test]
fn a_gauge_goes_below_zero_and_can_be_reset() {
    LEVEL.add(5);
    LEVEL.sub(9);
    LEVEL.dec();
    assert_eq!(LEVEL.get(), -5);

    LEVEL.reset();
    LEVEL.inc();
    assert_eq!(format!("{LEVEL:?}"), "test.level = 1");
}

#[test]
fn many_counters_keep_their_values_apart() {
    // Only a few are touched, since each that is takes memory.
    let is_touched = |number: u64| number.is_multiple_of(999);
    let counters: Vec<&Counter> = (0..70_000)
        .map(|number| Counter::new("test", &format!("n{number}"), "", ""))
        .collect();

    for (number, counter) in (0..).zip(&counters) {
        if is_touched(number) {
            counter.add(number);
        }
    }

    for (number, counter) in (0..).zip(&counters) {
        let expected = if is_touched(number) { number } else { 0 };
        assert_eq!(counter.get(), expected);
    }
}
