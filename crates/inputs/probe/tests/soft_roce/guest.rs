//! What runs inside the lab: both ends of a pair in one process, with a report of what they did.

use fabtop_probe::{Adapter, Address, Direction, Endpoint, Outcome, Turn, VerbsError, Workload};
use serde::{Deserialize, Serialize};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

/// How often a measurement is made while the emulator's stalls keep it under the shaped rate.
pub const TRIES: usize = 4;

/// What to measure between `rxe0`, which is first, and `rxe1`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Order {
    pub operation: String,
    pub sizes: Vec<u32>,
    pub both_ways: bool,
    pub milliseconds: u64,
    pub traffic_class: u8,
    /// For each direction, the bytes a second under which it is measured again.
    pub floors: Vec<f64>,
    /// The second end expects other data than the first sends.
    pub expects_other_data: bool,
    /// The second end begins this many milliseconds late.
    pub late_by: u64,
    /// The first end is stopped after a second.
    pub stops: bool,
    /// A command that runs after a second.
    pub meanwhile: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub error: Option<String>,
    /// What the first end saw, and what the second saw.
    pub ends: Vec<Vec<Row>>,
    /// How often the first end allocated while it measured.
    pub allocations: u64,
    /// What the kernel still held for this process afterwards.
    pub left_over: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    pub is_outgoing: bool,
    pub size: u32,
    pub messages: u64,
    pub bandwidth: Option<f64>,
    pub median: Option<f64>,
    pub failure: Option<String>,
    pub reason: Option<String>,
}

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: The system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: The caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: The caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub fn obey(order: &Order) -> Report {
    let mut report = measure_undisturbed(order).unwrap_or_else(|error| Report {
        error: Some(error.to_string()),
        ..Report::default()
    });

    report.left_over = open_devices();
    report
}

/// Every queue and region belongs to an open device, and goes with it.
fn open_devices() -> String {
    shell("rdma resource show ctx")
}

/// A stall can only lower a bandwidth, so each direction's best try counts.
fn measure_undisturbed(order: &Order) -> Result<Report, VerbsError> {
    let mut best = measure(order)?;

    for _ in 1..TRIES {
        let mut rows = best.ends[0].iter().zip(&order.floors);
        if !rows.any(|(row, &floor)| row.bandwidth.is_some_and(|rate| rate < floor)) {
            break;
        }

        let again = measure(order)?;
        let rows = best.ends.iter_mut().flatten();
        for (row, other) in rows.zip(again.ends.into_iter().flatten()) {
            if other.failure.is_some() || other.bandwidth > row.bandwidth {
                *row = other;
            }
        }
    }
    Ok(best)
}

fn measure(order: &Order) -> Result<Report, VerbsError> {
    let workload = Workload {
        operation: order.operation.parse().unwrap(),
        sizes: order.sizes.clone(),
        both_ways: order.both_ways,
        duration: Duration::from_millis(order.milliseconds),
        latency: true,
        deadline: Duration::from_secs(6),
        traffic_class: order.traffic_class,
        ..Workload::default()
    };
    let ports = fabtop_probe::usable_ports()?;
    let first = Adapter::open(&ports[0], &workload)?.endpoint()?;
    let second = Adapter::open(&ports[1], &workload)?.endpoint()?;

    if order.stops {
        assert_eq!(open_devices().lines().count(), 2);
    }

    let first_address = address_of(&first, order.expects_other_data);
    let second_address = address_of(&second, false);
    let stop = AtomicBool::new(false);

    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_secs(1));
            stop.store(order.stops, Ordering::Relaxed);
            order.meanwhile.as_deref().map(shell)
        });
        let far = scope.spawn(|| {
            thread::sleep(Duration::from_millis(order.late_by));
            second.measure(&first_address, Turn::Second, &AtomicBool::new(false))
        });

        let before = ALLOCATIONS.get();
        let near = first.measure(&second_address, Turn::First, &stop);
        let allocations = ALLOCATIONS.get() - before;

        let ends = [near, far.join().unwrap()].map(|end| end.into_iter().map(row).collect());
        Ok(Report {
            allocations,
            ends: ends.into(),
            ..Report::default()
        })
    })
}

fn address_of(endpoint: &Endpoint, with_other_data: bool) -> Address {
    let mut address = serde_json::to_value(endpoint.address()).unwrap();
    if with_other_data {
        address["seed"] = (address["seed"].as_u64().unwrap() ^ (1 << 60)).into();
    }
    serde_json::from_value(address).unwrap()
}

fn row(outcome: Outcome) -> Row {
    Row {
        is_outgoing: outcome.direction == Direction::Outgoing,
        size: outcome.size,
        messages: outcome.messages,
        bandwidth: outcome.bandwidth,
        median: outcome.latency.map(|latency| latency.median),
        failure: outcome.failure.map(|failure| failure.name().to_owned()),
        reason: outcome.reason,
    }
}

fn shell(command: &str) -> String {
    let output = Command::new("sh").args(["-c", command]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}
