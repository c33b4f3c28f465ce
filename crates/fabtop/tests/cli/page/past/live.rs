//! The past of live input, from its recording and from memory.

use super::{api, faults_shown, sum};
use crate::service::Agent;
use crate::support::{BINARY, Folder, list, text};
use fabtop_lab::{Lab, eventually, net};
use serde_json::Value;

const ERRORS: &str = "counters/symbol_error";

fn steps(agent: &Agent) -> Vec<Value> {
    list(&api(agent, "timeline")["steps"]).to_vec()
}

/// Has the port count 5,000 errors after some calm. Returns a calm step, and the step with those.
fn calm_and_burst(folder: &Folder, agent: &Agent) -> [Value; 2] {
    eventually("some steps", || steps(agent).len() > 3);
    let calm = steps(agent)[1].clone();

    folder.port("mlx5_0", 1, &[(ERRORS, "5000")]);
    let burst = || steps(agent).into_iter().find(|step| step["errors"] == 5000);
    eventually("the errors", || burst().is_some());

    let burst = burst().unwrap();
    eventually("later steps", || {
        steps(agent)
            .iter()
            .rev()
            .take(3)
            .all(|step| step["errors"] == 0)
    });
    [calm, burst]
}

fn during(step: &Value) -> String {
    format!("from={}&to={}", text(&step["start"]), text(&step["end"]))
}

fn assert_only_the_burst_has_faults(agent: &Agent, [calm, burst]: &[Value; 2]) {
    assert_eq!(faults_shown(agent, &during(calm)), [""; 0]);
    assert_eq!(faults_shown(agent, &during(burst)).len(), 1);
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.port("mlx5_0", 1, &[(ERRORS, "0")]);
    folder
}

#[test]
fn without_a_recording_the_past_comes_from_memory() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "--root . --interval 200ms");

    let times = calm_and_burst(&folder, &agent);

    assert_only_the_burst_has_faults(&agent, &times);
    assert_eq!(
        api(&agent, "overview?to=2001-01-01T00:00:00Z")["verdict"],
        "no-verdict"
    );
}

#[test]
fn a_recording_shows_its_journal_and_its_earlier_runs() {
    let folder = folder();
    let start = || {
        let flags = "--root . --interval 200ms --record run";
        Agent::start(&mut folder.command(BINARY), flags)
    };

    let first = start();
    let times = calm_and_burst(&folder, &first);
    assert_only_the_burst_has_faults(&first, &times);
    let began = api(&first, "timeline")["range"]["start"].clone();
    first.stop();

    let second = start();
    assert_only_the_burst_has_faults(&second, &times);
    assert_eq!(api(&second, "timeline")["range"]["start"], began);

    let map = api(&second, "map");
    let request = format!(
        "series?ports={}&from={}",
        text(&map["ports"][0][1]),
        text(&began)
    );
    assert_eq!(sum(&api(&second, &request)["ports"][0]["errors"]), 5000);
}

/// The time of the latest event of a kind, once there is one.
fn time_of(agent: &Agent, kind: &str) -> String {
    let latest = || api(agent, &format!("changes?kind={kind}"))["events"]["items"][0].clone();
    eventually(kind, || !latest().is_null());

    text(&latest()["time"]).to_owned()
}

#[test]
fn a_link_that_was_down_is_so_in_each_span_of_that_time_and_not_once_it_is_back() {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    let folder = Folder::new();
    let flags = format!(
        "--fabric --interval 200ms --only link-down --record {}",
        folder.path("run").display()
    );
    let agent = Agent::start(&mut lab.command(BINARY), &flags);
    eventually("some steps", || steps(&agent).len() > 1);

    lab.console("Unlink \"leaf3\"[3]");
    let opened = time_of(&agent, "finding-opened");
    let known = steps(&agent).len();
    eventually("later steps", || steps(&agent).len() > known + 3);
    let while_down = during(&steps(&agent)[known + 2]);

    lab.console("ReLink \"leaf3\"[3]");
    let cleared = time_of(&agent, "finding-cleared");
    let known = steps(&agent).len();
    eventually("later steps", || steps(&agent).len() > known + 3);

    assert_eq!(faults_shown(&agent, &format!("to={opened}")).len(), 1);
    assert_eq!(faults_shown(&agent, &while_down).len(), 1);
    assert_eq!(faults_shown(&agent, &format!("to={cleared}")), [""; 0]);

    agent.stop();
    let stored = Agent::start(&mut folder.command(BINARY), "run --only link-down");
    assert_eq!(faults_shown(&stored, &while_down).len(), 1);
    assert_eq!(
        api(&stored, "timeline")["findings"][0]["check"],
        "link-down"
    );
}

#[test]
fn old_errors_that_rise_again_open_one_finding() {
    let folder = Folder::new();
    folder.port("mlx5_0", 1, &[(ERRORS, "0")]);
    folder.port("mlx5_1", 1, &[(ERRORS, "0")]);
    folder.port("mlx5_2", 1, &[(ERRORS, "20000")]);
    let agent = Agent::start(&mut folder.command(BINARY), "--root . --interval 200ms");
    time_of(&agent, "finding-opened");

    folder.port("mlx5_2", 1, &[(ERRORS, "25000")]);
    time_of(&agent, "finding-changed");

    assert_eq!(api(&agent, "changes")["kinds"]["finding-opened"], 1);
}
