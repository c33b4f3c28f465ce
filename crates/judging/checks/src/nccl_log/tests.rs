use crate::auditing::{report, report_with};
use fabtop_engine::Options;
use fabtop_formats::Files;
use fabtop_model::{Collector, Confidence, Finding, Report, Severity, Topology};

const CHECKS: &[fabtop_engine::Definition] = &[super::CHECK];

/// Twelve hosts with two rails. Each rail has a leaf for every four hosts, such as `leaf1-2`.
fn fabric() -> String {
    let mut text = String::new();

    for rail in 0..2 {
        for group in 0..3 {
            let guid = 0x1000 + rail * 3 + group;
            text += &format!("Switch 8 \"S-{guid:016x}\" # \"leaf{rail}-{group}\" lid {guid}\n");

            for port in 1..=4 {
                let host = group * 4 + port;
                let guid = host * 2 + rail;
                text += &format!(
                    "[{port}] \"H-{guid:016x}\"[1]({guid:x}) # \"gpu{host:02} mlx5_{rail}\" lid {guid} 4xNDR\n"
                );
            }
        }
    }
    text
}

fn warn(host: u8, text: &str) -> String {
    format!("gpu{host:02}:41:48 [1] transport/net_ib.cc:1 NCCL WARN {text}\n")
}

fn completion(host: u8, peer: u8, status: u8, rail: u8) -> String {
    let text = format!(
        "NET/IB: Got completion from peer 192.0.2.{peer}<42000> with status={status} opcode=0 len=0 \
         vendor err 129 (Recv) hca mlx5_{rail}"
    );
    warn(host, &text)
}

/// Each host times out on its peer, on rail 1.
fn timeouts(pairs: &[(u8, u8)]) -> String {
    let lines = pairs
        .iter()
        .map(|&(host, peer)| completion(host, peer, 12, 1));
    lines.collect()
}

fn event(host: u8, rail: u8, name: &str) -> String {
    warn(
        host,
        &format!("NET/IB : mlx5_{rail}:1 Got async event : {name}"),
    )
}

fn addresses() -> String {
    let line =
        |host| format!("gpu{host:02}:41:41 [0] NCCL INFO Bootstrap : Using e:192.0.2.{host}<0>\n");
    (1..=12).map(line).collect()
}

fn at(clock: &str, lines: &str) -> String {
    let dated = |line| format!("[2026-12-21 {clock}] {line}\n");
    lines.lines().map(dated).collect()
}

fn load(files: &[&str]) -> Topology {
    let mut contents = Vec::new();
    for (index, text) in files.iter().enumerate() {
        let content = fabtop_formats::parse(&format!("file{index}"), text.as_bytes());
        contents.push(content.unwrap().unwrap());
    }

    Topology::clone(&Files::merge(contents, 0, &mut Vec::new()).topology())
}

fn judge(log: &[&str]) -> Report {
    report(CHECKS, load(&[&fabric(), &log.concat()]))
}

/// The id of each finding, without the check's name.
fn ids(report: &Report) -> Vec<&str> {
    let findings = report.findings.iter();
    let mut ids: Vec<&str> = findings
        .map(|one| one.id.split_once("nccl-").unwrap().1)
        .collect();
    ids.sort();
    ids
}

fn says(finding: &Finding, words: &str) -> bool {
    finding.details.iter().any(|line| line.contains(words))
}

const ON_FIVE: &[(u8, u8)] = &[(2, 5), (4, 5), (6, 5)];

#[test]
fn the_common_peer_is_inferred_from_its_port_error_unless_the_log_has_its_address() {
    for (information, confidence) in [("", Confidence::Medium), (&addresses(), Confidence::High)] {
        let report = judge(&[information, &timeouts(ON_FIVE), &event(5, 1, "port error")]);

        assert_eq!(ids(&report), ["port:gpu05/mlx5_1"]);
        let finding = &report.findings[0];
        assert!(finding.location.starts_with("leaf1-1[1] <-> gpu05 mlx5_1"));
        assert_eq!(finding.confidence, confidence);
        assert_eq!(says(finding, "inferred"), information.is_empty());
        assert_eq!(finding.victims.len(), 3);
    }
}

#[test]
fn a_file_for_each_rank_and_no_topology_still_name_the_adapter() {
    let files = [
        timeouts(&[(2, 5)]),
        event(5, 1, "port error"),
        timeouts(&[(4, 5)]),
    ];

    let report = report(CHECKS, load(&files.each_ref().map(String::as_str)));

    assert_eq!(report.findings.len(), 1);
    assert_eq!(report.findings[0].location, "gpu05 mlx5_1");
}

#[test]
fn flushes_and_timeouts_on_hosts_that_gave_up_add_no_finding() {
    for information in ["", &addresses()] {
        let report = judge(&[
            information,
            &event(5, 1, "port error"),
            &timeouts(ON_FIVE),
            &timeouts(&[(5, 6), (1, 2), (9, 1), (9, 4)]),
            &completion(7, 6, 5, 1),
        ]);

        assert_eq!(ids(&report), ["port:gpu05/mlx5_1"]);
        assert!(says(&report.findings[0], "Then gpu[01,09] timed out"));
    }
}

#[test]
fn a_host_that_times_out_on_everyone_is_the_culprit() {
    let own = timeouts(&[(5, 2), (5, 4), (5, 9)]);

    for log in [own.clone(), timeouts(ON_FIVE) + &own, addresses() + &own] {
        assert_eq!(ids(&judge(&[&log])), ["cut-off:gpu05/mlx5_1"]);
    }
}

#[test]
fn no_cable_is_blamed_in_a_pair_or_a_chain() {
    for pairs in [&[(2, 5), (5, 2)][..], &[(2, 5), (1, 2), (3, 2)]] {
        let report = judge(&[&addresses(), &timeouts(pairs)]);

        assert_eq!(ids(&report), ["timeouts:job"]);
        assert_eq!(report.findings[0].location, "gpu02 mlx5_1 and gpu05");
        assert_eq!(report.findings[0].ports, []);
    }
}

#[test]
fn several_ports_of_one_leaf_blame_the_leaf_and_two_among_healthy_ones_do_not() {
    let errors = |hosts: &[u8]| -> String {
        hosts
            .iter()
            .map(|&host| event(host, 1, "port error"))
            .collect()
    };
    let on_them = timeouts(&[(1, 5), (9, 6)]);

    assert_eq!(
        ids(&judge(&[&errors(&[5, 6, 7]), &on_them])),
        ["switch:leaf1-1"]
    );
    assert_eq!(
        ids(&judge(&[&addresses(), &errors(&[5, 6]), &on_them])),
        ["port:gpu05/mlx5_1", "port:gpu06/mlx5_1"]
    );
}

#[test]
fn timeouts_into_and_out_of_one_leaf_blame_its_uplinks() {
    let log = timeouts(&[(4, 5), (9, 8), (8, 9), (1, 6), (7, 12)]);

    assert_eq!(ids(&judge(&[&addresses(), &log])), ["uplinks:leaf1-1"]);
}

#[test]
fn two_faults_are_told_apart_by_their_rails() {
    let report = judge(&[
        &event(5, 1, "port error"),
        &event(9, 0, "port error"),
        &timeouts(ON_FIVE),
        &completion(10, 9, 12, 0),
    ]);

    assert_eq!(ids(&report), ["port:gpu05/mlx5_1", "port:gpu09/mlx5_0"]);
    assert!(says(&report.findings[0], "192.0.2.5 is gpu05"));
    assert!(says(&report.findings[1], "192.0.2.9 is gpu09"));
}

#[test]
fn a_port_error_elsewhere_or_long_ago_does_not_explain_a_silent_peer() {
    let elsewhere = [&addresses(), &event(9, 1, "port error"), &timeouts(ON_FIVE)];
    let flap = event(9, 1, "port error") + &event(9, 1, "port active");

    assert_eq!(
        ids(&judge(&elsewhere.map(String::as_str))),
        ["port:gpu09/mlx5_1", "silent:gpu05/mlx5_1"]
    );
    assert_eq!(
        ids(&judge(&[
            &at("03:00:00", &flap),
            &at("09:00:00", &timeouts(ON_FIVE))
        ])),
        ["port:gpu09/mlx5_1", "silent:192.0.2.5/mlx5_1"]
    );
}

#[test]
fn a_port_that_came_back_is_less_urgent() {
    let down = event(5, 1, "port error");
    let up = event(5, 1, "port active");
    let severity = |events: &str| judge(&[events, &timeouts(ON_FIVE)]).findings[0].severity;

    assert_eq!(severity(&format!("{down}{up}")), Severity::Warning);
    assert_eq!(severity(&format!("{down}{up}{down}")), Severity::Critical);
}

#[test]
fn a_peer_that_was_killed_first_has_no_cable_to_blame() {
    for death in [
        "srun: error: gpu05: task 33: Out Of Memory\n",
        "slurmstepd: error: *** JOB 7 ON gpu01 CANCELLED AT 2026-12-21T09:00:00 ***\n",
        "mpirun noticed that process rank 3 with PID 0 on node gpu05 exited on signal 9 (Killed).\n",
        &warn(
            2,
            "socketProgress: Connection closed by remote peer gpu05.site<4>",
        ),
    ] {
        for information in ["", &addresses()] {
            let before = judge(&[information, death, &timeouts(ON_FIVE)]);
            assert_eq!(ids(&before), ["ended:job"], "{death}");
            assert_eq!(before.findings[0].severity, Severity::Info);

            let after = judge(&[information, &timeouts(ON_FIVE), death]);
            assert!(ids(&after)[0].starts_with("silent"), "{death}");
            assert_eq!(after.findings[0].ports, []);
        }
    }
}

#[test]
fn the_end_of_an_earlier_run_excuses_nothing() {
    let preempted =
        "slurmstepd: error: *** JOB 7 ON gpu01 CANCELLED AT 09:00 DUE TO PREEMPTION ***\n";

    let report = judge(&[&addresses(), preempted, &addresses(), &timeouts(ON_FIVE)]);

    assert_eq!(ids(&report), ["silent:gpu05/mlx5_1"]);
}

#[test]
fn a_gid_names_the_peer_and_its_adapter() {
    let gids = "localGid ::ffff:10.0.0.2 remoteGids::ffff:10.0.0.5 hca";
    let log = timeouts(&[(2, 5)]).replace("hca", gids) + &timeouts(&[(4, 5)]);
    let mut topology = load(&[&fabric(), &log]);
    let port = crate::auditing::port(&topology, "gpu05 mlx5_1");
    topology[port].gids = ["0000:0000:0000:0000:0000:ffff:0a00:0005".into()].into();

    assert_eq!(ids(&report(CHECKS, topology)), ["silent:gpu05/mlx5_1"]);
}

#[test]
fn the_programs_own_errors_and_harmless_events_blame_nothing() {
    let refused = judge(&[&completion(2, 5, 4, 1), &completion(2, 5, 5, 1)]);
    assert_eq!(ids(&refused), ["program"]);
    assert_eq!(refused.findings[0].severity, Severity::Info);

    let harmless = judge(&[
        &event(5, 1, "client reregistration"),
        &event(5, 1, "port active"),
    ]);
    assert_eq!(harmless.findings, []);
    assert_eq!([refused.no_verdict, harmless.no_verdict].concat(), [""; 0]);
}

#[test]
fn what_cannot_be_placed_gives_no_verdict() {
    for log in [
        completion(2, 5, 5, 1),
        completion(2, 5, 21, 1),
        warn(
            2,
            "Call to ibv_modify_qp failed with error Connection timed out",
        ),
        warn(2, "NET/IB: Got completion from peer 192.0"),
    ] {
        let report = judge(&[&log]);
        assert_eq!(report.findings, []);
        assert!(report.no_verdict[0].contains("file1:1"), "{log}");
    }

    assert_eq!(report(CHECKS, load(&[&addresses()])).no_verdict.len(), 1);
}

#[test]
fn the_finding_concerns_the_culprit_and_its_witnesses_alone() {
    let log = timeouts(ON_FIVE) + &event(5, 1, "port error");

    for (host, findings) in [("gpu05", 1), ("gpu02", 1), ("gpu11", 0)] {
        let options = Options {
            hosts: Some([host.to_owned()].into()),
            ..Options::default()
        };
        let report = report_with(CHECKS, options, load(&[&fabric(), &log]));
        assert_eq!(report.findings.len(), findings, "{host}");
    }
}

#[test]
fn no_host_is_cleared_while_the_peer_has_no_name() {
    let options = Options {
        hosts: Some(["gpu05".to_owned()].into()),
        ..Options::default()
    };

    let report = report_with(CHECKS, options, load(&[&fabric(), &timeouts(ON_FIVE)]));

    assert!(report.no_verdict[0].contains("which host"));
}

#[test]
fn no_host_is_cleared_by_a_failed_jobs_log_that_has_pods_names() {
    let log = addresses() + &timeouts(ON_FIVE) + &event(5, 1, "port error");

    for (name, doubts) in [("worker-", 1), ("gpu", 0)] {
        let options = Options {
            hosts: Some(["gpu11".to_owned()].into()),
            ..Options::default()
        };
        let topology = load(&[&fabric(), &log.replace("gpu", name)]);

        let report = report_with(CHECKS, options, topology);
        assert_eq!(report.no_verdict.len(), doubts, "{name}");
    }
}

const WATCHDOG: &str = "[rank3]:[E1221 ProcessGroupNCCL.cpp:616] [Rank 3] Watchdog caught \
                        collective operation timeout: WorkNCCL(SeqNum=5)\n";

#[test]
fn a_job_that_hung_lost_a_node_or_ran_over_tcp_is_not_cleared() {
    let over_tcp = "gpu03:41:41 [0] NCCL INFO Using network Socket\n";
    let lost_node = "srun: error: Node failure on gpu05\n".to_owned() + &timeouts(ON_FIVE);

    for (lines, words) in [
        (WATCHDOG, "a collective hung"),
        (over_tcp, "NCCL on gpu03 uses TCP"),
        (lost_node.as_str(), "Slurm lost a node"),
    ] {
        let doubts = judge(&[&addresses(), lines]).no_verdict;
        assert!(doubts.concat().contains(words), "{doubts:?}");
    }

    assert_eq!(judge(&[over_tcp]).no_verdict, [""; 0]);
}

#[test]
fn a_hang_adds_nothing_to_the_port_that_caused_it() {
    let report = judge(&[&event(5, 1, "port error"), WATCHDOG]);

    assert_eq!(report.findings.len(), 1);
    assert_eq!(report.no_verdict, [""; 0]);
}
