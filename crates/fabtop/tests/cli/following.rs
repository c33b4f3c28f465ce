//! Watching a fabric for a while, over real MADs: its changes, the load on it, and stopping.

use crate::support::*;
use fabtop_lab::{Daemon, Lab, eventually, net};
use serde_json::json;
use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, Instant};

/// Starts fabtop with its standard error in the lab's file `log`.
fn start(lab: &Lab, line: &str) -> Daemon {
    let mut command = lab.command(BINARY);
    command.args(line.split(' '));
    command.stdout(Stdio::null());
    command.stderr(File::create(lab.path("log")).unwrap());

    Daemon::start(&mut command)
}

/// Waits until the log has these words, one after the other.
fn await_log(lab: &Lab, words: &[&str]) {
    eventually(&words.join(", "), || {
        let log = lab.read("log");
        let mut rest = log.as_str();

        for word in words {
            match rest.split_once(word) {
                Some((_, after)) => rest = after,
                None => return false,
            }
        }
        true
    });
}

#[test]
fn a_link_that_goes_down_and_comes_back_is_rediscovered_and_read_again() {
    const SWEEP: &str = "swept the counters";
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    let recorder = start(&lab, "record --fabric --interval 100ms -o recording -vv");
    await_log(&lab, &["links=16", SWEEP]);

    lab.console("Unlink \"leaf3\"[3]");
    await_log(
        &lab,
        &["rediscovered", "reason=", "took=", "links=15", SWEEP],
    );

    // ibsim does not count drops by itself, and it takes two to make a link flapping.
    lab.console("PerformanceSet \"leaf3\"[3] PortCounters.LinkDownedCounter=2");
    lab.console("ReLink \"leaf3\"[3]");
    await_log(
        &lab,
        &["links=15", "links=16", "changed=false", SWEEP, SWEEP],
    );
    assert!(recorder.stop().success());

    let diagnosis = on(&lab, "diagnose recording --json");
    assert!(diagnosis.checks().contains(&"link-flapping".to_owned()));
}

#[test]
fn a_quiet_diagnosis_walks_the_fabric_once() {
    let lab = Lab::up(&net::fat_tree(4, 3), "ftree", &[]);

    on(
        &lab,
        "diagnose --duration 500ms --interval 100ms --capture own.pcap",
    );

    let decoded = on(&lab, "decode own.pcap").out;
    let requests = |attribute: &str| decoded.matches(&format!(" Get {attribute} ")).count();
    let switches = 20;

    assert_eq!(requests("SwitchInfo"), switches);
    assert_eq!(requests("LinearForwardingTable"), switches);
}

#[test]
fn sigterm_ends_a_long_sweep_at_once_and_blames_no_node() {
    let lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);

    // At this rate a sweep takes more than three seconds.
    let recorder = start(&lab, "record --fabric --mad-rate 20 -o recording -v");
    await_log(&lab, &["slow sweep"]);
    std::thread::sleep(Duration::from_millis(200));

    let asked = Instant::now();
    assert!(recorder.stop().success());

    assert!(asked.elapsed() < Duration::from_millis(2500));
    assert!(!lab.read("log").contains("when asked for counters"));

    let counters = on(&lab, "counters recording --json");
    assert!(counters.row(json!({"raw": null})).is_null());
}

#[test]
fn sigterm_among_mads_in_flight_is_a_clean_end() {
    let lab = Lab::up(&net::fat_tree(8, 2), "minhop", &[]);

    for (command, greeting) in [
        ("events", "reading begins"),
        ("serve --listen 127.0.0.1:0", "serving"),
    ] {
        for _ in 0..10 {
            let watcher = start(&lab, &format!("{command} --fabric --interval 1ms -vv"));
            await_log(&lab, &[greeting, "swept", "swept"]);

            assert_eq!(watcher.stop().code(), Some(0), "{command}");
        }
    }
}

#[test]
fn the_end_of_a_job_does_not_cut_its_last_sweep_short() {
    let lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);

    let job = on(
        &lab,
        "record --fabric --interval 1h -o recording -vv -- true",
    );

    assert_eq!(job.status, 0);
    job.says("32 ports");

    // One sweep comes before the job and one after it, and only a whole one is logged.
    let sweeps = job.err.lines().filter(|line| line.contains("failed_nodes"));
    assert!(sweeps.count() >= 2, "{}", job.err);
}
