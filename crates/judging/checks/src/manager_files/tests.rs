use crate::auditing::{findings, healthy, port, routed};
use fabtop_formats::Files;
use fabtop_model::{Collector, Severity, Topology};
use fabtop_routing::engine::Engine;

const NONE: [&str; 0] = [];

/// The check and the kind of each warning that the text adds to the topology's own.
fn warnings(mut topology: Topology, text: &str) -> Vec<String> {
    let content = fabtop_formats::parse("file", text.as_bytes())
        .unwrap()
        .unwrap();
    let files = Files::merge(vec![content], 0, &mut Vec::new());
    topology.manager_files = files.topology().manager_files.clone();

    let mut findings = findings(crate::REGISTRY, topology);
    findings.retain(|found| found.severity > Severity::Info && found.evidence.contains_key("file"));

    let kind = |found: &fabtop_model::Finding| found.evidence["kind"].as_str().unwrap().to_owned();
    findings
        .iter()
        .map(|found| format!("{} {}", found.check, kind(found)))
        .collect()
}

fn alone(text: &str) -> Vec<String> {
    warnings(Topology::default(), text)
}

/// A log with one message a minute.
fn log(messages: &[&str]) -> String {
    let mut text = String::new();
    for (minute, message) in messages.iter().enumerate() {
        text += &format!("Mar 01 09:{minute:02}:00 000000 [1] {message}\n");
    }
    text
}

fn trap(number: u16, rest: &str) -> String {
    format!(
        "0x01 -> log_trap_info: Received Generic Notice type:1 num:{number} (x) from LID:2{rest}"
    )
}

#[test]
fn options_that_cannot_work_are_found() {
    for (text, kind) in [
        ("sm_priority 16", "mistake"),
        ("routing_engin ftree", "mistake"),
        ("routing_engine fattree", "unknown-engine"),
        ("routing_engine ftree\nlmc 1", "engine-with-lmc"),
        ("sweep_interval 0\nsweep_on_trap FALSE", "never-sweeps"),
    ] {
        assert_eq!(alone(text), [format!("subnet-manager {kind}")]);
    }
}

#[test]
fn ordinary_options_raise_nothing() {
    let text = "routing_engine (null)\nvirt_enabled 2\nsm_priority 5\nrouting_engine ar_updn,updn";

    assert_eq!(warnings(healthy(), text), NONE);
}

#[test]
fn options_are_compared_with_the_fabric() {
    let mut topology = healthy();
    let host = port(&topology, "node003");
    topology[host].gid_prefix = Some(0xfe80 << 48);

    for (text, kind) in [
        ("lmc 2", "lmc-differs"),
        ("guid 0x1234", "absent-guid"),
        ("sm_priority 9", "priority-differs"),
        ("subnet_prefix 0xfec0000000000001", "prefix-differs"),
    ] {
        assert_eq!(
            warnings(topology.clone(), text),
            [format!("subnet-manager {kind}")]
        );
    }
}

#[test]
fn shortest_paths_are_a_risk_only_where_they_loop() {
    let ring = || routed("ring:6", Engine::UpDown);
    let risk = ["subnet-manager engine-may-loop"];

    assert_eq!(warnings(ring(), "routing_engine minhop"), risk);
    assert_eq!(warnings(ring(), "routing_engine ftree"), risk);
    assert_eq!(warnings(ring(), "routing_engine dfsssp"), NONE);
    assert_eq!(warnings(healthy(), "routing_engine minhop"), NONE);
}

#[test]
fn a_partition_needs_a_full_member() {
    assert_eq!(alone("a=0x12 : 0x1, 0x2;"), ["partition only-limited"]);
    assert_eq!(alone("a=0x12 : 0x1=full, ALL;"), ["partition only-limited"]);
    assert_eq!(alone("a=0x12 : ALL, 0x1=full;"), NONE);
    assert_eq!(alone("Default=0x7fff : ALL=limited, SELF=full;"), NONE);
}

#[test]
fn partitions_are_compared_with_the_fabric() {
    let default = "Default=0x7fff, ipoib, mtu=5 : ALL=full;\n";
    let with = |text: &str| warnings(healthy(), &format!("{default}{text}"));

    assert_eq!(with(""), NONE);
    assert_eq!(with("a=0x12 : ALL=full;"), ["partition table-differs"]);
    assert_eq!(with("a=0x12 : 0x1234=full;"), ["partition absent-guid"]);
    assert_eq!(
        with("Default=0x7fff : ALL=limited, SELF=full;"),
        ["partition table-differs"]
    );

    let fast = "Default=0x7fff, ipoib, rate=24 : ALL=full;";
    assert_eq!(warnings(healthy(), fast), ["partition group-rate"]);

    let mut topology = healthy();
    let host = port(&topology, "node003");
    topology[host].mtu = Some(2048);
    assert_eq!(warnings(topology, default), ["partition group-mtu"]);
}

#[test]
fn traps_warn_when_they_repeat_and_are_recent() {
    for (number, expected) in [
        (129, "link-errors trap"),
        (256, "subnet-manager bad-mkey"),
        (257, "partition bad-pkey"),
    ] {
        let trap = trap(number, " Port 5");
        let twice = log(&[&trap, &trap]);
        let later = "Mar 09 09:00:00 000000 [1] 0x02 -> SUBNET UP";

        assert_eq!(alone(&twice), [expected]);
        assert_eq!(alone(&log(&[&trap])), NONE);
        assert_eq!(alone(&format!("{twice}{later}")), NONE);
    }
}

#[test]
fn hosts_that_restart_are_no_flapping() {
    let change = trap(128, "");
    let mut restarts = String::new();
    for host in 10..30 {
        let start = format!("Mar 01 09:{host}:00 000000 [1]");
        let gone = format!("0x02 -> drop_mgr_remove_port: Removed port with GUID:0x{host}");
        restarts += &format!("{start} {change}\n{start} {gone}\n");
    }
    let gone = "0x02 -> drop_mgr_remove_port: Removed port with GUID:0x10";

    assert_eq!(alone(&restarts), NONE);
    assert_eq!(alone(&log(&[gone; 3])), NONE);
    assert_eq!(alone(&log(&[gone; 4])), ["link-flapping logged"]);
    assert_eq!(alone(&log(&[change.as_str(); 6])), ["link-flapping logged"]);
}

#[test]
fn trouble_that_the_manager_got_over_is_no_warning() {
    let failed = "0x01 -> ucast_mgr_route: ftree: cannot build lid matrices";
    let minhop = "0x02 -> osm_ucast_mgr_process: minhop tables configured on all switches";
    let ftree = "0x02 -> osm_ucast_mgr_process: ftree tables configured on all switches";
    let errors = "0x80 -> Errors during initialization";

    assert_eq!(
        alone(&log(&[failed, minhop])),
        ["subnet-manager engine-fallback"]
    );
    assert_eq!(alone(&log(&[failed, minhop, ftree])), NONE);
    assert_eq!(alone(&log(&[errors])), ["subnet-manager sweep-failed"]);
    assert_eq!(alone(&log(&[errors, "0x02 -> SUBNET UP"])), NONE);
}

#[test]
fn a_default_partition_that_is_the_only_one_needs_a_full_member() {
    let default = "Default=0x7fff, ipoib : ALL;\n";

    assert_eq!(alone(default), ["partition only-limited"]);
    assert_eq!(alone(&format!("{default}a=0x12 : ALL=full;")), NONE);
}

#[test]
fn a_first_line_that_is_very_wrong_is_found() {
    for first in ["lmc two", "routing_engine: ftree", "m_key: 0x5"] {
        let text = format!("{first}\nsm_priority 3\n");
        assert_eq!(alone(&text), ["subnet-manager mistake"], "{first}");
    }
    for first in ["Default=0x7fff, ipoib ALL=full", "my net=0x1z : ALL=full;"] {
        let text = format!("{first}\nb=0x2 : ALL=full;\n");
        assert_eq!(alone(&text), ["partition mistake"], "{first}");
    }

    assert_eq!(alone("Here is our file.\nsm_priority 3\n"), NONE);
    assert_eq!(alone("Here is our file.\nb=0x2 : ALL=full;\n"), NONE);
}

#[test]
fn a_standby_is_not_blamed_for_what_is_past() {
    let start = "0x80 -> OpenSM 3.3.23";
    let down = "0x80 -> SM port is down";
    let master = "0x80 -> Entering MASTER state";
    let standby = "0x80 -> Entering STANDBY state";
    let unrouted = "0x01 -> osm_ucast_mgr_process: No routing engine able to configure";
    let errors = "0x80 -> Errors during initialization";

    assert_eq!(alone(&log(&[start, down, standby])), NONE);
    assert_eq!(
        alone(&log(&[start, standby, down])),
        ["subnet-manager own-port-down"]
    );
    assert_eq!(
        alone(&log(&[master, unrouted, errors, start, standby])),
        NONE
    );
}

#[test]
fn a_manager_that_cannot_start_is_told_from_one_that_was_stopped() {
    let run = |middle: &str| {
        alone(&format!(
            "Mar 01 09:00:00 000000 [1] 0x80 -> OpenSM 3.3.23\n\
             Mar 01 09:00:01 000000 [1] {middle}\n\
             Mar 01 09:00:02 000000 [1] 0x80 -> Exiting SM\n"
        ))
    };

    let failure = "0x01 -> osm_vendor_bind: ERR 5424: Unable to open port 0x1";
    assert_eq!(run(failure), ["subnet-manager stopped"]);
    assert_eq!(run("0x02 -> SUBNET UP"), NONE);
}
