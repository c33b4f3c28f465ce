//! Ranks stay apart in recordings, however those are cut, merged and queried.

use crate::recordings::duckdb;
use crate::support::*;
use fabtop_model::catalogue::mpi;
use fabtop_model::time::{self, SECOND};
use fabtop_model::{CounterSet, Frame, Layout, Nanos, Process, Subject};
use fabtop_store::{Bounds, Manifest, Recorder};
use serde_json::json;
use std::ops::Range;
use std::sync::Arc;

/// The rank that waits for a tenth of the time, where the others wait for 80% of it.
pub const STRAGGLER: u32 = 2;

const START: Nanos = 1_798_000_000 * SECOND;
const SECONDS: u64 = 40;

/// Records these ranks of job 77 on a host that has no port. Every host uses the same pids.
pub fn record_ranks(folder: &Folder, recording: &str, host: &str, ranks: Range<u32>) {
    let set = CounterSet::new(mpi::counters("allreduce"));
    let process = |rank| Process {
        host: host.into(),
        pid: 500 + rank - ranks.start,
        started: 9,
        command: "solver".into(),
        job: Some("77".into()),
        rank: Some(rank),
    };
    let subjects = ranks.clone().map(process).map(Box::new);
    let owners = subjects.map(|process| (Subject::Process(process), set.clone()));
    let layout = Layout::new(Arc::default(), owners);

    let manifest = Manifest {
        host: format!("from{}", ranks.start),
        ..Manifest::default()
    };
    let path = folder.path(recording);
    let mut recorder = Recorder::create(&path, manifest, Bounds::default()).unwrap();

    for second in 0..=SECONDS {
        let mut frame = Frame::empty(layout.clone(), START + second as Nanos * SECOND);

        for (owner, rank) in layout.owners.iter().zip(ranks.clone()) {
            let milliseconds = if rank == STRAGGLER { 100 } else { 800 };
            for (slot, rate) in owner.slots().zip([50, 1_000_000, milliseconds * 1_000_000]) {
                frame.set(slot, rate * second);
            }
        }
        recorder.push(&frame).unwrap();
    }
    recorder.finish(0).unwrap();
}

/// The query of the manual that gives each rank's time in MPI.
fn documented_query() -> String {
    let manual = std::fs::read_to_string(fixture("../../../../docs/recordings.md")).unwrap();
    let mut blocks = manual.split("```");
    let block = blocks.find(|block| block.contains("as mpi_seconds"));

    block.unwrap().strip_prefix("text").unwrap().to_owned()
}

#[test]
fn two_hosts_ranks_stay_apart_when_they_are_merged_cut_and_queried() {
    let folder = Folder::new();
    record_ranks(&folder, "a", "n1", 0..2);
    record_ranks(&folder, "b", "n2", 2..4);
    let since = time::rfc3339(START + 10 * SECOND);

    let merged = folder.fabtop(&format!("record a b --since {since} -o run42"));

    assert_eq!(merged.status, 0, "{}", merged.err);
    assert_eq!(
        duckdb(&folder, &documented_query()),
        "('77', '2', 'n2', '3.0') ('77', '0', 'n1', '24.0') \
         ('77', '1', 'n1', '24.0') ('77', '3', 'n2', '24.0')"
    );

    let counters = folder.fabtop("counters run42 --nodes n2 --pid 500 --json");
    let row = counters.row(json!({"name": "mpi.allreduce.time"}));
    assert_eq!(list(&counters.json()["counters"]).len(), 3);
    assert_eq!(row["process"]["rank"], STRAGGLER);
    assert_eq!(row["raw"], 4_000_000_000u64);
    folder
        .fabtop("counters run42")
        .says("n2 solver(501) rank 3");
}
