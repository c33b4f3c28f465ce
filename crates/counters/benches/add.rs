//! The cost of one increment, beside its peers.
//!
//! The figure is the wall time, times the cores in use, over the number of increments.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::hint::black_box;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

const INCREMENTS: u64 = 96_000_000;
const ROUNDS: u64 = 5;
const THREAD_COUNTS: [u64; 3] = [1, 2, 16];

/// An atomic with a cache line to itself.
#[repr(align(128))]
struct Shard(AtomicU64);

fabtop_counters::counter!(OURS, "bench", "from_rust", "");
static SHARDS: [Shard; 1024] = [const { Shard(AtomicU64::new(0)) }; _];
static METRIKEN: metriken::Counter = metriken::Counter::new();

/// The loops of `add.c`, built against the shared library.
struct CLoops(*mut c_void);

impl CLoops {
    fn build() -> CLoops {
        let source = env!("CARGO_MANIFEST_DIR");
        let executable = std::env::current_exe().unwrap();
        let built = executable.parent().unwrap().display();

        let line = format!(
            "cc -O2 -shared -fPIC -o {built}/add.so -I{source}/include {source}/benches/add.c \
             $(pkg-config --cflags --libs libdazzle-1.0) {built}/libfabtop_counters.so"
        );
        let status = Command::new("sh").args(["-c", &line]).status().unwrap();
        assert!(status.success());

        let path = CString::new(format!("{built}/add.so")).unwrap();
        // SAFETY: the library was just built from our own source.
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        assert!(!library.is_null());

        CLoops(library)
    }

    fn find(&self, name: &CStr) -> impl Fn(u64) + Sync + use<> {
        // SAFETY: the library is open, and each of its loops has this signature.
        let function: Option<extern "C" fn(u64)> =
            unsafe { std::mem::transmute(libc::dlsym(self.0, name.as_ptr())) };

        let function = function.unwrap();
        move |times| function(times)
    }
}

fn add_plain(times: u64) {
    let mut count = 0u64;
    let count: *mut u64 = black_box(&mut count);

    for _ in 0..times {
        // SAFETY: it points to the local above.
        unsafe { count.write_volatile(count.read_volatile() + 1) };
    }
}

fn add_ours(times: u64) {
    for _ in 0..times {
        OURS.inc();
    }
}

fn add_to_one_atomic(times: u64) {
    for _ in 0..times {
        SHARDS[0].0.fetch_add(1, Relaxed);
    }
}

fn add_to_atomic_of_cpu(times: u64) {
    for _ in 0..times {
        // SAFETY: the call has no preconditions.
        let cpu = unsafe { libc::sched_getcpu() } as usize;
        SHARDS[cpu % SHARDS.len()].0.fetch_add(1, Relaxed);
    }
}

fn add_metriken(times: u64) {
    for _ in 0..times {
        METRIKEN.increment();
    }
}

/// The nanoseconds of one core that each add takes, in the best round.
fn measure(add: &(dyn Fn(u64) + Sync), threads: u64) -> f64 {
    let mut best_seconds = f64::MAX;

    for _ in 0..ROUNDS {
        let start = Instant::now();
        thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| add(INCREMENTS / threads));
            }
        });
        best_seconds = best_seconds.min(start.elapsed().as_secs_f64());
    }

    let cores = thread::available_parallelism().unwrap().get() as u64;
    best_seconds * 1e9 * threads.min(cores) as f64 / INCREMENTS as f64
}

fn print_row(name: &str, add: &(dyn Fn(u64) + Sync)) {
    let cells = THREAD_COUNTS.map(|threads| format!("{:.2}", measure(add, threads)));
    println!("| {name} | {} |", cells.join(" | "));
}

fn main() {
    let c_loops = CLoops::build();
    let prometheus_counter = prometheus_client::metrics::counter::Counter::<u64>::default();
    let add_prometheus = |times| {
        for _ in 0..times {
            prometheus_counter.inc();
        }
    };

    println!("| ns for each add | 1 thread | 2 threads | 16 threads |");
    println!("|---|---|---|---|");
    print_row("Private plain add, Rust", &add_plain);
    print_row("Private plain add, C", &c_loops.find(c"add_plain"));
    print_row("**fabtop, Rust**", &add_ours);
    print_row("**fabtop, C**", &c_loops.find(c"add_ours"));
    print_row("One shared atomic", &add_to_one_atomic);
    print_row("Atomic for each CPU", &add_to_atomic_of_cpu);
    print_row("prometheus-client", &add_prometheus);
    print_row("metriken", &add_metriken);
    print_row("libdazzle (not exact)", &c_loops.find(c"add_dazzle"));

    assert_eq!(OURS.get(), THREAD_COUNTS.len() as u64 * ROUNDS * INCREMENTS);
}
