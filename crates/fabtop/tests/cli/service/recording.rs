//! A server's recording outlives a restart and a full disk.

use super::agent::Agent;
use crate::support::{BINARY, Folder};
use fabtop_lab::eventually;
use fabtop_model::EventKind;
use rustix::process::{Pid, Resource, getrlimit, prlimit};

const COUNTER: &str = "counters/port_xmit_data";

fn recording_agent(folder: &Folder) -> Agent {
    let flags = "--root . --interval 20ms --record run";
    Agent::start(&mut folder.command(BINARY), flags)
}

/// Gives the counter a value, and waits until the recording ends with it.
fn record_value(folder: &Folder, raw: u64) {
    folder.port("mlx5_0", 1, &[(COUNTER, &raw.to_string())]);

    eventually("the value in the recording", || {
        recorded_values(folder).last() == Some(&raw)
    });
}

/// The values that the counter has had in the recording, without repeats.
fn recorded_values(folder: &Folder) -> Vec<u64> {
    let table = folder.fabtop("counters run --format csv").out;
    let last_cells = table.lines().filter_map(|row| row.rsplit(',').next());

    let mut values: Vec<u64> = last_cells.filter_map(|cell| cell.parse().ok()).collect();
    values.dedup();
    values
}

/// With a limit of zero, every write of the agent to a file fails, as it does on a full disk.
fn limit_file_size(agent: &Agent, bytes: Option<u64>) {
    let mut limit = getrlimit(Resource::Fsize);
    limit.current = bytes.or(limit.maximum);

    let pid = Pid::from_child(&agent.daemon.0);
    prlimit(Some(pid), Resource::Fsize, limit).unwrap();
}

#[test]
fn a_restarted_server_adds_to_its_recording() {
    let folder = Folder::new();
    folder.port("mlx5_0", 1, &[(COUNTER, "1")]);

    let first = recording_agent(&folder);
    record_value(&folder, 1);
    first.stop();

    let second = recording_agent(&folder);
    record_value(&folder, 2);
    second.stop();

    assert_eq!(recorded_values(&folder), [1, 2]);
}

#[test]
fn after_a_full_disk_it_warns_once_and_resumes() {
    let folder = Folder::new();
    folder.port("mlx5_0", 1, &[(COUNTER, "1")]);
    let agent = recording_agent(&folder);
    record_value(&folder, 1);

    limit_file_size(&agent, Some(0));
    eventually("several failed writes", || {
        agent.metric(&["recording_failed_writes_total"]) > Some(3.0)
    });
    assert_eq!(agent.metric(&["fabtop_recording_up"]), Some(0.0));
    assert_eq!(agent.problems(), ["run"]);

    limit_file_size(&agent, None);
    record_value(&folder, 2);
    eventually("word of it", || agent.times_said("has resumed") == 1);
    assert_eq!(agent.metric(&["fabtop_recording_up"]), Some(1.0));
    assert_eq!(agent.times_said("cannot record"), 1);

    agent.stop();
    assert_eq!(recorded_values(&folder), [1, 2]);
}

#[test]
fn the_recording_holds_the_findings_that_were_opened() {
    let folder = Folder::new();
    let flags = "--sim slow-receiver --interval 100ms --record run";
    let agent = Agent::start(&mut folder.command(BINARY), flags);
    eventually("a finding", || {
        agent.metric(&["fabtop_findings", "congestion-root"]) == Some(1.0)
    });

    agent.stop();

    let events = fabtop_store::events(&folder.path("run"), None, None, &mut Vec::new()).unwrap();
    let opened: Vec<String> = events
        .into_iter()
        .filter(|event| event.kind == EventKind::FindingOpened)
        .map(|event| event.finding.unwrap().check)
        .collect();
    assert!(opened.contains(&"congestion-root".into()), "{opened:?}");
}
