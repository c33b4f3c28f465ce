//! The verdict for a job's owner.

mod chosen_hosts;
mod good_run;
#[path = "../../../benches/peers/recorded_job.rs"]
mod recorded_job;
mod slurm;
mod spans;

use crate::support::*;
use fabtop_model::time::{self, SECOND};
use recorded_job::RecordedJob;
use std::ops::Range;

const START: i64 = 1_797_843_600;

/// An even job of four hosts with two rails, which lasts for a minute.
fn even_job() -> RecordedJob {
    RecordedJob {
        id: "7".into(),
        hosts: 1..5,
        rails: 2,
        start: START * SECOND,
        seconds: 60,
        slow_rank: None,
        congested: 0..0,
        neighbour: None,
    }
}

fn date(seconds: i64) -> String {
    time::brief(seconds * SECOND)
}

/// A folder with `topology`, a fat-tree of node[001-016].
fn with_topology() -> Folder {
    let folder = Folder::new();
    let topology = std::fs::read(fixture("cases/tables/topology.txt")).unwrap();

    folder.write("topology", topology);
    folder
}

/// A table of that fabric for each second of `span`, which is idle but for an incast to node012.
///
/// The incast stalls node[001-004,006,009,013-016].
fn table(span: Range<i64>, incast: Range<i64>) -> String {
    let sample = std::fs::read_to_string(fixture("cases/tables/incast.csv")).unwrap();
    let (header, rows) = sample.split_once('\n').unwrap();

    let rows: Vec<Vec<&str>> = rows.lines().map(|row| row.split(',').collect()).collect();
    let mut readings = rows.chunk_by(|a, b| a[0] == b[0]);
    let first = readings.next().unwrap();
    let second = readings.next().unwrap();

    let mut table = format!("{header}\n");
    for now in span {
        let busy_seconds = (now.clamp(incast.start, incast.end) - incast.start) as u64;

        for (before, after) in first.iter().zip(second) {
            table += &format!("{},{},{}", date(now), before[1], before[2]);

            for (before, after) in before[3..].iter().zip(&after[3..]) {
                let before: u64 = before.parse().unwrap();
                let rise = after.parse::<u64>().unwrap() - before;
                table += &format!(",{}", before + rise * busy_seconds);
            }
            table += "\n";
        }
    }
    table
}

#[test]
fn a_jobs_own_recording_names_its_straggler_in_text_json_and_the_page() {
    let folder = Folder::new();
    let slowed = RecordedJob {
        slow_rank: Some(5),
        ..even_job()
    };
    slowed.record(&folder.path("slow"));
    even_job().record(&folder.path("even"));

    let printed = folder.fabtop("diagnose slow --html page.html");
    let verdict = &folder.fabtop("diagnose slow --json").json()["job"];
    let even = folder.fabtop("diagnose even --json");

    assert!(printed.out.starts_with("A host slowed the job.\n"));
    assert!(folder.read("page.html").contains("A host slowed the job."));
    assert_eq!(verdict["slow_hosts"], serde_json::json!(["gpu003"]));

    let lost = verdict["lost"]["share"].as_f64().unwrap();
    assert!((lost - recorded_job::STRAGGLING).abs() < 0.03, "{verdict}");

    assert_eq!(even.json()["job"]["cause"], "neither");
    assert_eq!(even.status, 0);
}

#[test]
fn the_simulators_faults_are_laid_at_the_network_a_host_or_neither() {
    for (scenario, hosts, cause) in [
        ("healthy", "node[001-008]", "neither"),
        ("incast", "node[033-034]", "network"),
        ("incast", "node[001-048]", "neither"),
        ("slow-receiver", "node[001-048]", "host"),
        ("collision", "node[001-048]", "network"),
    ] {
        let line = format!("diagnose --sim {scenario} --nodes {hosts} --json");
        let verdict = &fabtop(&line).json()["job"];

        assert_eq!(verdict["cause"], cause, "{line}: {verdict}");
    }
}

#[test]
fn a_whole_fabric_is_no_job() {
    let document = fabtop("diagnose --sim incast --json").json();

    assert!(document.get("job").is_none());
}
