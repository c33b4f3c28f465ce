use super::*;
use crate::testing::{Run, job, seconds};
use fabtop_model::time::SECOND;
use fabtop_model::{Confidence, Episode, Finding, FindingState, Severity};
use serde_json::{Value, json};

const HOSTS: &str = "n[1-4]";

/// A warning that holds throughout.
fn finding(check: &str, hosts: &str, evidence: Value) -> Finding {
    Finding {
        id: format!("{check}:1"),
        check: check.into(),
        severity: Severity::Warning,
        confidence: Confidence::High,
        location: "there".into(),
        summary: String::new(),
        details: Vec::new(),
        ports: Vec::new(),
        victims: Vec::new(),
        hosts: hostlist::expand(hosts).unwrap_or_default(),
        tree: Vec::new(),
        episodes: Vec::new(),
        evidence: evidence.as_object().unwrap().clone(),
        advice: String::new(),
        repairs: Vec::new(),
        state: FindingState::Open,
        first_seen: Some(0),
        last_seen: Some(100 * SECOND),
    }
}

/// A root that stalls these hosts from the 40th second, for so many seconds.
fn root(kind: &str, receiver: &str, stalled: &str, length: i64) -> Finding {
    let evidence = json!({"kind": kind, "receiver": receiver});
    let episode = Episode {
        span: seconds(40, 40 + length),
        peak_stall: 0.6,
        victims: 2,
    };

    Finding {
        first_seen: Some(episode.span.start),
        last_seen: Some(episode.span.end),
        episodes: vec![episode],
        ..finding("congestion-root", stalled, evidence)
    }
}

/// The first rail of n1 and n2 waits for half of the time.
fn stalled_run() -> Run {
    let mut run = Run::of(HOSTS);
    for link in [0, 2] {
        run.links[link].stall = 0.5;
        run.links[link].sent = 0.5;
    }
    run
}

/// The verdict on job 7 as JSON. Jobs 8 and 9 run beside it, and job 6 had ended by then.
fn judge_with_gaps(run: &Run, findings: Vec<Finding>, gaps: &[String]) -> Value {
    let report = Report {
        findings,
        judged: vec!["congestion-root".into()],
        window: Some(seconds(0, 100)),
        ..Report::default()
    };
    let earlier = Job {
        end: Some(30 * SECOND),
        ..job("6", "m[1-4]")
    };
    let all = [job("7", HOSTS), job("8", "m[1-2]"), job("9", "m3"), earlier];

    let inquiry = Inquiry {
        job: Some(&all[0]),
        report: &report,
        topology: &run.topology(),
        usage: &run.usage(HOSTS, 100),
        gaps,
        jobs_during: &|_| Ok(all.to_vec()),
    };
    json!(inquiry.verdict())
}

fn judge(run: &Run, findings: Vec<Finding>) -> Value {
    judge_with_gaps(run, findings, &[])
}

fn other_jobs(verdict: &Value) -> Vec<&str> {
    let jobs = verdict["other_jobs"].as_array().unwrap().iter();
    jobs.map(|job| job["id"].as_str().unwrap()).collect()
}

#[test]
fn a_healthy_run_gives_neither_unless_the_input_has_a_gap() {
    let run = Run::of(HOSTS);

    let with_gap = judge_with_gaps(&run, Vec::new(), &["n4 was not read".into()]);

    assert_eq!(judge(&run, Vec::new())["cause"], "neither");
    assert_eq!(with_gap["cause"], "unknown");
}

#[test]
fn neither_comes_with_the_longest_wait_and_with_what_was_not_compared() {
    let mut run = Run::of(HOSTS);
    run.links[3].stall = 0.07;

    let verdict = judge(&run, Vec::new());

    let details = verdict["details"].to_string();
    assert_eq!(verdict["cause"], "neither");
    assert!(details.contains("n2 mlx5_1 waited for 7%"), "{details}");
    assert!(details.contains("adapters were not compared"), "{details}");
}

#[test]
fn neither_tells_of_a_rail_that_sent_less_unless_it_was_unused() {
    for (sent, is_told) in [(0.05, true), (0.38, false), (0.001, false)] {
        let mut run = Run::of(HOSTS);
        for second_rail in run.links.iter_mut().skip(1).step_by(2) {
            second_rail.sent = sent;
        }

        let details = judge(&run, Vec::new())["details"].to_string();

        assert_eq!(details.contains(" on mlx5_1, and "), is_told, "{details}");
    }
}

#[test]
fn a_host_that_was_not_read_is_not_counted_as_judged() {
    let details = |read: &str| judge(&Run::of(read), Vec::new())["details"].to_string();

    assert!(details(HOSTS).contains("Judged: 4 hosts for"));
    assert!(details("n[1-3]").contains("Judged: 3 of 4 hosts for"));
}

#[test]
fn faults_that_cannot_have_slowed_the_job_are_not_its_cause() {
    let run = Run::of(HOSTS);
    let before_the_job = Finding {
        last_seen: Some(0),
        ..finding("link-errors", "n1", json!({}))
    };

    let findings = vec![
        finding("firmware-mismatch", "n1", json!({})),
        finding("credit-loop", "", json!({})),
        finding("link-degraded", "", json!({})),
        finding("link-errors", "n2", json!({"totals": "PortRcvErrors 900"})),
        before_the_job,
    ];

    assert_eq!(judge(&run, findings)["cause"], "neither");
}

#[test]
fn errors_on_its_own_link_are_the_network_and_those_between_switches_may_be() {
    let cause = |hosts| {
        let errors = finding("link-errors", hosts, json!({}));
        judge(&Run::of(HOSTS), vec![errors])["cause"].clone()
    };

    assert_eq!(cause("n1"), "network");
    assert_eq!(cause(""), "unknown");
}

#[test]
fn a_degraded_link_counts_only_if_the_job_used_it() {
    let mut run = Run::of(HOSTS);
    let topology = run.topology();
    let mut degraded = finding("link-degraded", "n1", json!({}));
    degraded.ports = vec![topology.reference(topology.port_ids().next().unwrap())];

    let used = judge(&run, vec![degraded.clone()]);
    run.links[0].sent = 0.0;
    run.links[0].received = 0.0;
    let idle = judge(&run, vec![degraded]);

    assert_eq!(used["cause"], "network");
    assert_eq!(used["lost"], Value::Null);
    assert_eq!(idle["cause"], "neither");
}

#[test]
fn another_jobs_incast_is_the_network_and_that_job_is_named() {
    let verdict = judge(&stalled_run(), vec![root("incast", "m1", "n1,m[2-3]", 20)]);

    assert_eq!(verdict["cause"], "network");
    assert_eq!(verdict["since"], "1970-01-01T00:00:40Z");
    assert!((verdict["lost"]["share"].as_f64().unwrap() - 0.1).abs() < 1e-6);
    assert_eq!(other_jobs(&verdict), ["8"]);
}

#[test]
fn all_jobs_that_share_a_link_during_its_episodes_are_named() {
    let verdict = judge(&stalled_run(), vec![root("collision", "", "n1,m[1-3]", 20)]);

    assert_eq!(other_jobs(&verdict), ["8", "9"]);
}

#[test]
fn the_jobs_own_incast_is_neither_though_others_wait_behind_it() {
    let verdict = judge(&stalled_run(), vec![root("incast", "n4", "n[1-2],m3", 20)]);

    assert_eq!(verdict["cause"], "neither");
    assert_eq!(verdict["own_traffic"], true);
    assert_eq!(other_jobs(&verdict), [""; 0]);
}

#[test]
fn the_hosts_own_counters_tell_an_own_incast_from_a_root_out_of_view() {
    let mut run = stalled_run();
    let beyond = || vec![root("out-of-view", "", "n1", 20)];

    let foreign = judge(&run, beyond());
    run.links[6].received = 1.0;
    let own = judge(&run, beyond());

    assert_eq!(foreign["cause"], "network");
    assert_eq!(own["own_traffic"], true);
}

#[test]
fn a_slow_receiver_is_a_host_only_if_it_is_the_jobs() {
    let own = judge(&stalled_run(), vec![root("slow-receiver", "n3", "n1", 20)]);
    let foreign = judge(&stalled_run(), vec![root("slow-receiver", "m3", "n1", 20)]);

    assert_eq!(own["cause"], "host");
    assert_eq!(own["slow_hosts"], json!(["n3"]));
    assert_eq!(foreign["cause"], "network");
    assert_eq!(other_jobs(&foreign), ["9"]);
}

#[test]
fn one_short_burst_is_not_why_a_job_was_slow() {
    let verdict = judge(&stalled_run(), vec![root("collision", "", "n1", 1)]);

    assert_eq!(verdict["cause"], "neither");
}

#[test]
fn waiting_that_no_finding_explains_is_never_neither() {
    assert_eq!(judge(&stalled_run(), Vec::new())["cause"], "unknown");
}

#[test]
fn a_straggler_is_the_network_only_if_its_link_explains_it() {
    for (cause, expected) in [("link", "network"), ("pcie", "host"), ("neither", "host")] {
        let findings = vec![
            root("collision", "", "n1", 10),
            finding(
                "slow-rank",
                "n2",
                json!({"cause": cause, "lost_seconds": 30.0}),
            ),
        ];

        let verdict = judge(&stalled_run(), findings);

        assert_eq!(verdict["cause"], expected);
        assert_eq!(verdict["lost"]["seconds"], 30.0);
        assert_eq!(verdict["slow_hosts"], json!(["n2"]));
    }
}

#[test]
fn a_slow_adapter_is_a_host_unless_its_link_is_degraded() {
    let uses = json!({"utilisation": 0.2, "peers_utilisation": 0.4});
    let slow = finding("slow-host", "n2", uses);
    let degraded = finding("link-degraded", "n2", json!({}));

    let alone = judge(&Run::of(HOSTS), vec![slow.clone()]);
    let explained = judge(&Run::of(HOSTS), vec![slow, degraded]);

    assert_eq!(alone["cause"], "host");
    assert_eq!(explained["cause"], "network");
    assert_eq!(explained["lost"]["share"], 0.5);
}

#[test]
fn a_slow_rail_blames_none_of_its_hosts() {
    let evidence = json!({"rail": "mlx5_1", "utilisation": 0.2, "peers_utilisation": 0.4});

    let verdict = judge(&Run::of(HOSTS), vec![finding("slow-host", HOSTS, evidence)]);

    assert_eq!(verdict["cause"], "host");
    assert_eq!(verdict["slow_hosts"], json!([]));
}

#[test]
fn a_cause_is_dated_by_its_evidence_and_a_log_dates_nothing() {
    let since = |check, evidence| {
        let found = Finding {
            first_seen: Some(60 * SECOND),
            ..finding(check, "n2", evidence)
        };
        judge(&Run::of(HOSTS), vec![found])["since"].clone()
    };
    let at = |second| json!(time::rfc3339(second * SECOND));

    assert_eq!(since("slow-host", json!({"since": at(20)})), at(20));
    assert_eq!(since("slow-host", json!({"since": at(80)})), at(60));
    assert_eq!(since("slow-rank", json!({"since": null})), Value::Null);
    assert_eq!(
        since("rdma-errors", json!({"kind": "nccl-port"})),
        Value::Null
    );
}
