//! The simulator's scenarios, end to end.

use crate::support::*;
use serde_json::Value;

#[test]
fn each_scenario_gives_its_ground_truth_directly_and_from_its_files() {
    let cases = [
        ("healthy", ""),
        ("qos", ""),
        ("incast", "congestion-root incast"),
        ("burst", "congestion-root incast"),
        ("slow-receiver", "congestion-root slow-receiver"),
        ("narrow-link", "congestion-root narrow-link,link-degraded"),
        ("collision", "congestion-root collision"),
        ("bad-cable", "link-errors"),
        ("tofu", "congestion-root collision"),
        (
            "incast+slow-receiver+bad-cable",
            "congestion-root incast,congestion-root slow-receiver,link-errors",
        ),
        ("deadlock", "credit-loop,credit-loop deadlock"),
    ];
    for (scenario, checks) in cases {
        let (folder, direct) = (
            Folder::new(),
            fabtop(&format!("diagnose --sim {scenario} --json")),
        );
        assert_eq!(
            (
                direct.checks().join(","),
                direct.status,
                direct.json()["simulated"].clone()
            ),
            (checks.into(), i32::from(!checks.is_empty()), true.into()),
            "{scenario}"
        );
        let truth = folder
            .fabtop(&format!("sim {scenario} -o case --json"))
            .json();
        let from_files = folder.fabtop("diagnose case --json");
        assert_eq!(
            (
                from_files.json()["simulated"].clone(),
                truth["deadlock"] == true
            ),
            (true.into(), scenario == "deadlock")
        );
        for (result, (check, key)) in [&direct, &from_files]
            .into_iter()
            .filter(|_| !["qos", "burst"].contains(&scenario))
            .flat_map(|result| {
                [
                    (result, ("congestion-root", "roots")),
                    (result, ("link-errors", "bad_cables")),
                ]
            })
        {
            let sorted = |ports: Vec<Value>| {
                ports
                    .iter()
                    .map(Value::to_string)
                    .collect::<std::collections::BTreeSet<_>>()
            };
            let named = result
                .warnings()
                .iter()
                .filter(|finding| finding["check"] == check)
                .flat_map(|finding| list(&finding["ports"]).to_vec())
                .collect();
            assert_eq!(
                sorted(named),
                sorted(list(&truth[key]).to_vec()),
                "{scenario}"
            );
        }
    }
}

#[test]
fn full_links_that_nothing_waits_for_are_no_finding() {
    let folder = Folder::new();
    assert_eq!(
        folder
            .write("shift.toml", "[[traffic]]\npattern = 'shift'\ncount = 7")
            .fabtop("diagnose --sim shift.toml")
            .status,
        0
    );
    folder
        .write(
            "flows.csv",
            "from,to,rate\nnode001,node009,0.8\nnode020,node009,0.8\n",
        )
        .fabtop("diagnose --sim flows.csv")
        .says("more is sent to node009");
    folder
        .write("bad.toml", "[[traffic]]\npatern = 'shift'")
        .fabtop("diagnose --sim bad.toml")
        .refuses("line 2");
    folder
        .write("none.csv", "from,to\n")
        .fabtop("diagnose --sim none.csv")
        .refuses("has no traffic");
    folder
        .write("fast.csv", "from,to,rate\na,b,2\n")
        .fabtop("diagnose --sim fast.csv")
        .refuses("line 2: rate");
    fabtop("diagnose --topology torus").refuses("add --sim");
    fabtop("diagnose --sim incats").refuses("the scenarios are");
}

#[test]
fn uplinks_are_one_group_unless_routes_are_static() {
    let folder = Folder::new();
    folder.write(
        "full.toml",
        "topology = 'fat-tree:2,6,2'\nadaptive = true\n[[traffic]]\npattern = 'shift'\ncount = 6",
    );
    assert_eq!(
        folder.fabtop("diagnose --sim full.toml --json").checks(),
        ["congestion-root uplinks"]
    );
    folder
        .fabtop("diagnose --sim full.toml")
        .says("only part of the truth");
    fabtop("diagnose --sim collision").says("Routes through it lead from");
}

#[test]
fn a_job_sees_only_what_affects_it() {
    assert_eq!(
        (
            fabtop("diagnose --sim incast --nodes node[001-002]").status,
            fabtop("diagnose --sim incast --nodes node[033-034]")
                .says("In this job: node033 HCA-1")
                .status
        ),
        (0, 1)
    );
    assert_eq!(
        fabtop("diagnose --sim slow-sender --nodes gpu[001-016] --json").checks(),
        ["slow-host"]
    );
    let folder = Folder::new();
    folder
        .write(
            "squeue",
            "#!/bin/sh\n[ \"$2\" = --jobs=42 ] && echo 'gpu[001-016]'",
        )
        .tool("cp squeue copy");
    folder.tool("install -m 755 copy squeue");
    assert_eq!(
        run(
            folder.command(BINARY).env("PATH", folder.path("")),
            "diagnose --sim slow-sender --job 42 --json"
        )
        .checks(),
        ["slow-host"]
    );
    run(
        folder.command(BINARY).env("PATH", folder.path("")),
        "diagnose --sim healthy --job 43",
    )
    .refuses("name them with --nodes");
}

#[test]
fn a_short_burst_in_a_long_run_is_one_episode() {
    let found = fabtop("diagnose --sim burst --duration 100s --json").warnings();
    assert_eq!((found.len(), list(&found[0]["episodes"]).len()), (1, 1));
    fabtop("diagnose --sim burst").says("for 2.0 s");
}

#[test]
fn thresholds_silences_and_exit_statuses_are_the_users() {
    let folder = Folder::new();
    folder.write(
        "quiet.toml",
        "[thresholds]\ncritical_stall = 1.0\n[[silence]]\ncheck = 'link-errors'\nlocation = 'leaf06*'",
    );
    let result =
        folder.fabtop("diagnose --sim incast+bad-cable --config quiet.toml --fail-on critical");
    assert_eq!(
        result
            .says("0 critical, 1 warning, 0 info, 1 silenced")
            .status,
        0
    );
    folder
        .write("bad.toml", "[thresholds]\nstall = 5")
        .fabtop("diagnose --sim healthy --config bad.toml")
        .refuses("write 5% as 0.05");
    assert_eq!(
        fabtop("diagnose --sim incast --skip congestion-root").status,
        0
    );
}

#[test]
fn thousands_of_sick_ports_read_in_two_screens() {
    let folder = Folder::new();
    folder.write("net", fabtop_lab::net::fat_tree(72, 2));
    let rows = (0..2).flat_map(|second| {
        (0..5000).map(move |n| {
            format!(
                "{},{:#x},{},{},{}\n",
                1_800_000_000 + second,
                fabtop_lab::net::FIRST_SWITCH + 37 + n / 72,
                n % 72 + 1,
                second * 99,
                second * 2_000_000_000u64
            )
        })
    });
    let result = folder
        .write(
            "counters.csv",
            format!(
                "time,guid,port,SymbolErrorCounter,PortXmitWait\n{}",
                rows.collect::<String>()
            ),
        )
        .fabtop("diagnose net counters.csv");
    assert!(
        result.says("more (--all lists them)").out.lines().count() < 90,
        "{}",
        result.out
    );
}
