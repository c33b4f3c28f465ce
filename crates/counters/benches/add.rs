//! The cost of one increment, beside its peers: wall time, times the cores in use, over the increments.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::hint::black_box;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

const INCREMENTS: u64 = 96_000_000;
const ROUNDS: usize = 5;

#[repr(align(128))]
struct Shard(AtomicU64);

fabtop_counters::counter!(OURS, "bench", "from_rust", "");
static SHARDS: [Shard; 1024] = [const { Shard(AtomicU64::new(0)) }; _];
static METRIKEN: metriken::Counter = metriken::Counter::new();

/// Builds `add.c` against the shared library, and loads it.
fn from_c() -> impl Fn(&str) -> extern "C" fn(u64) {
    let (source, built) = (
        env!("CARGO_MANIFEST_DIR"),
        std::env::current_exe()
            .unwrap()
            .parent()
            .unwrap()
            .display()
            .to_string(),
    );
    let line = format!(
        "cc -O2 -shared -fPIC -o {built}/add.so -I{source}/include {source}/benches/add.c $(pkg-config --cflags --libs libdazzle-1.0) {built}/libfabtop_counters.so"
    );
    assert!(
        Command::new("sh")
            .args(["-c", &line])
            .status()
            .unwrap()
            .success()
    );
    // SAFETY: the library was just built, and its functions have this signature.
    let library = unsafe {
        libc::dlopen(
            CString::new(format!("{built}/add.so")).unwrap().as_ptr(),
            libc::RTLD_NOW,
        )
    };
    assert!(!library.is_null());
    // SAFETY: as above.
    move |name| unsafe {
        std::mem::transmute(libc::dlsym(library, CString::new(name).unwrap().as_ptr()))
    }
}

fn plain(times: u64) {
    let mut count = 0u64;
    let count: *mut u64 = black_box(&mut count);
    // SAFETY: it points at the local above.
    (0..times).for_each(|_| unsafe { count.write_volatile(count.read_volatile() + 1) });
}

fn sharded(times: u64) {
    // SAFETY: it has no preconditions.
    (0..times).for_each(|_| {
        _ = SHARDS[unsafe { libc::sched_getcpu() } as usize % 1024]
            .0
            .fetch_add(1, Relaxed)
    });
}

fn main() {
    let (c, client) = (
        from_c(),
        prometheus_client::metrics::counter::Counter::<u64>::default(),
    );
    let [c_plain, c_ours, dazzle] = ["add_plain", "add_ours", "add_dazzle"].map(c);
    let loops: [(&str, &(dyn Fn(u64) + Sync)); 9] = [
        ("Private plain add, Rust", &plain),
        ("Private plain add, C", &|times| c_plain(times)),
        ("**fabtop, Rust**", &|times| {
            (0..times).for_each(|_| OURS.inc())
        }),
        ("**fabtop, C**", &|times| c_ours(times)),
        ("One shared atomic", &|times| {
            (0..times).for_each(|_| _ = SHARDS[0].0.fetch_add(1, Relaxed))
        }),
        ("Atomic for each CPU", &sharded),
        ("prometheus-client", &|times| {
            (0..times).for_each(|_| _ = client.inc())
        }),
        ("metriken", &|times| {
            (0..times).for_each(|_| _ = METRIKEN.increment())
        }),
        ("libdazzle (not exact)", &|times| dazzle(times)),
    ];
    println!("| ns for each add | 1 thread | 2 threads | 16 threads |\n|---|---|---|---|");
    let cores = std::thread::available_parallelism().unwrap().get() as u64;
    for (name, run) in loops {
        let cost = |threads: u64| {
            let round = |_| {
                let start = Instant::now();
                std::thread::scope(|scope| {
                    (0..threads).for_each(|_| drop(scope.spawn(|| run(INCREMENTS / threads))))
                });
                start.elapsed().as_secs_f64() * 1e9 * threads.min(cores) as f64 / INCREMENTS as f64
            };
            format!("{:.2}", (0..ROUNDS).map(round).fold(f64::MAX, f64::min))
        };
        println!("| {name} | {} |", [1, 2, 16].map(cost).join(" | "));
    }
    assert_eq!(OURS.get(), 3 * ROUNDS as u64 * INCREMENTS);
}
