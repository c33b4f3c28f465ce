//! The simulator's scenarios, end to end.

use crate::support::{Folder, Run, fabtop, list};
use fabtop_lab::net;
use serde_json::Value;
use std::collections::BTreeSet;

/// Each scenario, with the checks and kinds of the warnings that it must give.
const EXPECTED_WARNINGS: [(&str, &[&str]); 11] = [
    ("healthy", &[]),
    ("qos", &[]),
    ("incast", &["congestion-root incast"]),
    ("burst", &["congestion-root incast"]),
    ("slow-receiver", &["congestion-root slow-receiver"]),
    (
        "narrow-link",
        &["congestion-root narrow-link", "link-degraded"],
    ),
    ("collision", &["congestion-root collision"]),
    ("bad-cable", &["link-errors"]),
    ("tofu", &["congestion-root collision"]),
    (
        "incast+slow-receiver+bad-cable",
        &[
            "congestion-root incast",
            "congestion-root slow-receiver",
            "link-errors",
        ],
    ),
    ("deadlock", &["credit-loop", "credit-loop deadlock"]),
];

/// The scenarios whose findings are not compared with the truth port by port.
const NOT_COMPARED_BY_PORT: [&str; 2] = ["qos", "burst"];

fn port_set(ports: &Value) -> BTreeSet<String> {
    list(ports).iter().map(Value::to_string).collect()
}

/// The ports that the warnings of one check blame.
fn blamed_ports(diagnosis: &Run, check: &str) -> BTreeSet<String> {
    let mut ports = BTreeSet::new();

    for finding in diagnosis.warnings() {
        if finding["check"] == check {
            ports.extend(port_set(&finding["ports"]));
        }
    }

    ports
}

#[test]
fn each_scenario_gives_its_ground_truth_directly_and_from_its_files() {
    for (scenario, warnings) in EXPECTED_WARNINGS {
        let direct = fabtop(&format!("diagnose --sim {scenario} --json"));
        assert_eq!(direct.checks(), warnings, "{scenario}");
        assert_eq!(direct.status, i32::from(!warnings.is_empty()), "{scenario}");
        assert_eq!(direct.json()["simulated"], true, "{scenario}");

        let folder = Folder::new();
        let command = format!("sim {scenario} -o case --json");
        let truth = folder.fabtop(&command).json();
        let from_files = folder.fabtop("diagnose case --json");
        assert_eq!(from_files.json()["simulated"], true, "{scenario}");
        assert_eq!(truth["deadlock"], scenario == "deadlock", "{scenario}");

        if NOT_COMPARED_BY_PORT.contains(&scenario) {
            continue;
        }
        for diagnosis in [&direct, &from_files] {
            let roots = blamed_ports(diagnosis, "congestion-root");
            let bad_cables = blamed_ports(diagnosis, "link-errors");
            assert_eq!(roots, port_set(&truth["roots"]), "{scenario}");
            assert_eq!(bad_cables, port_set(&truth["bad_cables"]), "{scenario}");
        }
    }
}

/// Diagnoses the scenario in a file with this name and content.
fn diagnose_file(name: &str, content: &str) -> Run {
    let folder = Folder::new();
    folder.write(name, content);
    folder.fabtop(&format!("diagnose --sim {name}"))
}

#[test]
fn full_links_that_nothing_waits_for_are_no_finding() {
    let shift = "[[traffic]]\npattern = 'shift'\ncount = 7";

    assert_eq!(diagnose_file("shift.toml", shift).status, 0);
}

#[test]
fn a_table_of_flows_is_a_scenario() {
    let flows = "from,to,rate\nnode001,node009,0.8\nnode020,node009,0.8\n";

    diagnose_file("flows.csv", flows).says("more is sent to node009");
}

#[test]
fn a_bad_scenario_is_refused_with_its_place() {
    diagnose_file("bad.toml", "[[traffic]]\npatern = 'shift'").refuses("line 2");
    diagnose_file("none.csv", "from,to\n").refuses("has no traffic");
    diagnose_file("fast.csv", "from,to,rate\na,b,2\n").refuses("line 2: rate");
    fabtop("diagnose --topology torus").refuses("add --sim");
    fabtop("diagnose --sim incats").refuses("the scenarios are");
}

#[test]
fn uplinks_are_one_group_unless_routes_are_static() {
    let scenario = "
        topology = 'fat-tree:2,6,2'
        adaptive = true

        [[traffic]]
        pattern = 'shift'
        count = 6";
    let folder = Folder::new();
    folder.write("full.toml", scenario);

    let as_json = folder.fabtop("diagnose --sim full.toml --json");
    let as_text = folder.fabtop("diagnose --sim full.toml");

    assert_eq!(as_json.checks(), ["congestion-root uplinks"]);
    as_text.says("only part of the truth");
    fabtop("diagnose --sim collision").says("Routes through it lead from");
}

#[test]
fn a_job_sees_only_what_affects_it() {
    let bystanders = fabtop("diagnose --sim incast --nodes node[001-002]");
    assert_eq!(bystanders.status, 0);

    let victims = fabtop("diagnose --sim incast --nodes node[033-034]");
    victims.says("In this job: node033 HCA-1");
    assert_eq!(victims.status, 1);

    let all_reduce = fabtop("diagnose --sim slow-sender --nodes gpu[001-016] --json");
    assert_eq!(all_reduce.checks(), ["slow-host"]);
}

#[test]
fn a_short_burst_in_a_long_run_is_one_episode() {
    let warnings = fabtop("diagnose --sim burst --duration 100s --json").warnings();

    assert_eq!(warnings.len(), 1);
    assert_eq!(list(&warnings[0]["episodes"]).len(), 1);
    fabtop("diagnose --sim burst").says("for 2.0 s");
}

#[test]
fn thresholds_silences_and_exit_statuses_are_the_users() {
    let config = "
        [thresholds]
        critical_stall = 1.0

        [[silence]]
        check = 'link-errors'
        location = 'leaf06*'";
    let folder = Folder::new();
    folder.write("quiet.toml", config);
    folder.write("bad.toml", "[thresholds]\nstall = 5");

    let command = "diagnose --sim incast+bad-cable --config quiet.toml --fail-on critical";
    let configured = folder.fabtop(command);
    configured.says("0 critical, 1 warning, 0 info, 1 silenced");
    assert_eq!(configured.status, 0);

    let misconfigured = folder.fabtop("diagnose --sim healthy --config bad.toml");
    misconfigured.refuses("write 5% as 0.05");

    let skipped = fabtop("diagnose --sim incast --skip congestion-root");
    assert_eq!(skipped.status, 0);
}

#[test]
fn thousands_of_sick_ports_read_in_two_screens() {
    let radix = 72;
    let first_sick_switch = net::FIRST_SWITCH + 37;

    let mut counters = String::from("time,guid,port,SymbolErrorCounter,PortXmitWait\n");
    for second in 0..2_u64 {
        let time = 1_800_000_000 + second;
        let errors = second * 99;
        let ticks = second * 2_000_000_000;

        for index in 0..5000 {
            let guid = first_sick_switch + index / radix;
            let port = index % radix + 1;
            counters += &format!("{time},{guid:#x},{port},{errors},{ticks}\n");
        }
    }

    let folder = Folder::new();
    folder.write("net", net::fat_tree(radix as usize, 2));
    folder.write("counters.csv", counters);

    let diagnosis = folder.fabtop("diagnose net counters.csv");

    diagnosis.says("more (--all lists them)");
    assert!(diagnosis.out.lines().count() < 90, "{}", diagnosis.out);
}

#[test]
fn the_search_names_the_roots_of_pauses_on_ethernet() {
    let cases = [
        ("roce+incast", "congestion-root incast"),
        ("roce+slow-receiver", "congestion-root slow-receiver"),
        ("roce+collision", "congestion-root collision"),
    ];

    for (scenario, warning) in cases {
        let folder = Folder::new();
        let truth = folder.fabtop(&format!("sim {scenario} -o case --json"));
        let roots = port_set(&truth.json()["roots"]);
        folder.fabtop(&format!("record --sim {scenario} -o run"));

        for input in [&format!("--sim {scenario}"), "run", "case"] {
            let diagnosis = folder.fabtop(&format!("diagnose {input} --json"));
            assert!(diagnosis.checks().contains(&warning.into()), "{input}");
            assert_eq!(blamed_ports(&diagnosis, "congestion-root"), roots);
        }
    }
}

#[test]
fn a_pause_storm_is_laid_to_the_host_that_began_it() {
    let folder = Folder::new();
    let truth = folder.fabtop("sim pause-storm -o case --json").json();
    let cable = port_set(&truth["causes"][0]["ports"]);

    let diagnosis = folder.fabtop("diagnose --sim pause-storm --json");

    assert!(!blamed_ports(&diagnosis, "pause-storm").is_empty());
    for warning in diagnosis.warnings() {
        assert!(port_set(&warning["ports"]).is_subset(&cable), "{warning}");
    }
}

#[test]
fn a_healthy_load_on_ethernet_is_no_finding_though_it_draws_pauses() {
    let folder = Folder::new();
    folder.write("busy.toml", "fabric = 'ethernet'\n[[traffic]]\nrate = 0.7");

    for scenario in ["roce", "busy.toml"] {
        let diagnosis = folder.fabtop(&format!("diagnose --sim {scenario}"));
        assert_eq!(diagnosis.status, 0, "{}", diagnosis.out);
    }
}

#[test]
fn a_pfc_deadlock_on_a_ring_is_found() {
    let scenario = "
        fabric = 'ethernet'
        topology = 'ring:8,2'
        traffic = [{ pattern = 'shift', count = 6 }]";
    let folder = Folder::new();
    folder.write("ring.toml", scenario);

    let truth = folder.fabtop("sim ring.toml -o case --json").json();
    let warnings = folder.fabtop("diagnose --sim ring.toml --json").warnings();

    let is_deadlock = |finding: &&Value| finding["evidence"]["kind"] == "deadlock";
    let deadlock = warnings.iter().find(is_deadlock).unwrap();
    assert_eq!(truth["deadlock"], true);
    assert_eq!(list(&deadlock["ports"]).len(), 8);
}

#[test]
fn an_ethernet_fabric_has_no_routes_to_plan() {
    fabtop("plan --sim roce").refuses("this fabric is Ethernet");
}
