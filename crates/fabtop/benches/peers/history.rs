//! The size of an idle fabric's recording, and the time to answer from a busy day's.

use crate::measure::{BINARY, in_turn};
use fabtop_model::time::{SECOND, rfc3339};
use fabtop_model::{Counter, CounterSet, Frame, Layout, Nanos, Subject, catalogue};
use fabtop_store::{Bounds, Manifest, Recorder};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

/// A fat-tree with 2,048 cabled ports.
const FABRIC: &str = "fat-tree:32,16,16";

const START: Nanos = 1_800_000_000 * SECOND;
const SECONDS_IN_DAY: i64 = 86_400;
const IDLE_SECONDS: i64 = 1024;

/// Each port is read this long after the one before, and up to [`JITTER`] late.
const READ_TIME: Nanos = 12_000;
const JITTER: Nanos = 1_000_000;

const TRAFFIC_COUNTERS: [&str; 5] = [
    "PortXmitData",
    "PortRcvData",
    "PortXmitPkts",
    "PortRcvPkts",
    "PortXmitWait",
];

/// These stay at zero, and bring a port's counters to the 22 that hardware offers.
const QUIET_COUNTERS: usize = 17;

/// The most by which a counter of a busy port rises in a second.
const BUSY_RISE: u64 = 1 << 30;

pub fn history() {
    let folder = tempfile::tempdir().unwrap();
    let layout = layout();

    measure_idle_size(&folder.path().join("idle"), &layout);

    let day = folder.path().join("day");
    record(&day, &layout, SECONDS_IN_DAY, BUSY_RISE);
    measure_queries(&day);
}

fn layout() -> Arc<Layout> {
    let topology = Arc::new(fabtop_sim::build::topology(FABRIC).unwrap());

    let traffic = TRAFFIC_COUNTERS.map(|name| catalogue::counter(name).wide());
    let quiet = (0..QUIET_COUNTERS).map(|number| Counter::plain(format!("Quiet{number}")));
    let set = CounterSet::new(traffic.into_iter().chain(quiet).collect());

    let ports = topology.links().flat_map(|(near, far)| [near, far]);
    let owners = ports.map(|port| (Subject::Port(port), set.clone()));
    Layout::new(topology.clone(), owners)
}

/// Records a reading each second, in which each counter of traffic rises by up to `max_rise`.
fn record(folder: &Path, layout: &Arc<Layout>, seconds: i64, max_rise: u64) {
    let manifest = Manifest {
        host: "bench".into(),
        ..Manifest::default()
    };
    let mut recorder = Recorder::create(folder, manifest, Bounds::default()).unwrap();
    let mut random = fastrand::Rng::with_seed(1);

    let mut frame = Frame::empty(layout.clone(), START);
    frame.present.fill(true);
    for owner in &layout.owners {
        for total in &mut frame.values[owner.slots()][..TRAFFIC_COUNTERS.len()] {
            *total = random.u64(..1 << 44);
        }
    }

    for second in 0..seconds {
        frame.time = START + second * SECOND + random.i64(0..JITTER);

        for (index, owner) in layout.owners.iter().enumerate() {
            frame.times[index] = frame.time + index as Nanos * READ_TIME + random.i64(0..JITTER);
            for total in &mut frame.values[owner.slots()][..TRAFFIC_COUNTERS.len()] {
                *total += random.u64(..=max_rise);
            }
        }
        recorder.push(&frame).unwrap();
    }

    recorder.finish(0).unwrap();
}

fn measure_idle_size(folder: &Path, layout: &Arc<Layout>) {
    record(folder, layout, IDLE_SECONDS, 0);

    let ports = layout.owners.len();
    let bytes_per_second = size(folder) as f64 / IDLE_SECONDS as f64;
    println!(
        "An idle fabric of {ports} ports: {:.2} bytes for each port reading, {:.2} GB a day",
        bytes_per_second / ports as f64,
        bytes_per_second * SECONDS_IN_DAY as f64 / 1e9,
    );
}

fn measure_queries(day: &Path) {
    let noon = START + SECONDS_IN_DAY / 2 * SECOND;
    let moment = rfc3339(noon);
    let counters = |arguments: &[&str]| {
        let mut command = Command::new(BINARY);
        command.arg("counters").arg(day).args(arguments);
        command
    };

    let commands = [
        counters(&["--node", "leaf01[3]", "--format", "csv"]),
        counters(&["--since", &moment, "--until", &moment]),
    ];
    let [port, state] = in_turn(5, commands);

    let began = Instant::now();
    let states = fabtop_store::state_at(day, noon, &mut Vec::new()).unwrap();
    let in_store = began.elapsed().as_secs_f64();
    assert!(states[0].before.is_some() && states[0].after.is_some());

    println!("A busy day takes {:.2} GB", size(day) as f64 / 1e9);
    println!(
        "One port's history: {:.2} s and {:.0} MB",
        port.seconds, port.megabytes
    );
    println!(
        "The state at noon: {:.2} s and {:.0} MB; {in_store:.2} s without printing it",
        state.seconds, state.megabytes
    );
}

/// The bytes of a file, or of all files below a folder.
fn size(path: &Path) -> u64 {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| size(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}
