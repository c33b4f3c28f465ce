//! Discovery, sweeps and the everyday tools, over real MADs.

use crate::support::*;
use fabtop_lab::{Lab, eventually, net};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::process::Stdio;

fn save(lab: &Lab, name: &str, text: &str) {
    std::fs::write(lab.path(name), text).unwrap();
}

fn set_counter(lab: &mut Lab, node: &str, port: u8, setting: &str) {
    lab.console(&format!("PerformanceSet \"{node}\"[{port}] {setting}"));
}

fn lid_of(lab: &Lab, node: &str) -> String {
    let document = on(lab, &format!("discover --json --node {node}")).json();
    document["nodes"][0]["lid"].to_string()
}

/// Some formats have only an adapter's port GUID, which in the lab is its node's plus one.
fn with_node_guids(mut result: Run, hosts: u64) -> Run {
    for host in 0..hosts {
        let node_guid = net::FIRST_HOST + 2 * host;
        let port_guid = node_guid + 1;

        let from = format!("{port_guid:#018x}");
        result.out = result.out.replace(&from, &format!("{node_guid:#018x}"));
    }

    result
}

#[test]
fn discovery_equals_every_dump_of_the_same_fabric() {
    let lab = Lab::up(&net::fat_tree(6, 3), "ftree", &[]);
    let ours = on(&lab, "discover --json").links();
    assert_eq!(ours.len(), 162);

    save(&lab, "hosts", &lab.run("ibhosts"));

    for peer in [
        "ibnetdiscover",
        "ibnetdiscover -g",
        "ibnetdiscover -p",
        "iblinkinfo",
        "iblinkinfo -l",
    ] {
        save(&lab, "dump", &lab.run(peer));

        let alone = on(&lab, "discover --json dump");
        assert_eq!(with_node_guids(alone, 54).links(), ours, "{peer}");

        let merged = on(&lab, "discover --json dump opensm-subnet.lst hosts");
        assert_eq!(merged.links(), ours, "{peer}");
    }
}

/// The lines of ibnetdiscover's format that describe cables, without their spaces.
fn cable_lines(dump: &str) -> BTreeSet<String> {
    dump.lines()
        .filter(|line| line.starts_with('['))
        .map(|line| line.split_whitespace().collect())
        .collect()
}

#[test]
fn our_dump_equals_ibnetdiscovers_and_builds_the_same_fabric() {
    let lab = Lab::up(&net::fat_tree(6, 3), "ftree", &[]);

    // ibnetdiscover's own lines are the oracle here, unread by our parser.
    let written = on(&lab, "discover --format ibnetdiscover").out;
    assert_eq!(
        cable_lines(&written),
        cable_lines(&lab.run("ibnetdiscover"))
    );

    let rebuilt = Lab::up(&written, "minhop", &[]);
    let original_links = on(&lab, "discover --json").links();
    assert_eq!(on(&rebuilt, "discover --json").links(), original_links);
}

#[test]
fn lost_mads_change_nothing_but_are_logged() {
    let mut lab = Lab::up(&net::fat_tree(6, 3), "ftree", &[]);
    let without_loss = on(&lab, "discover --json").links();

    lab.console("Error \"leaf0-0\"[1] 10");
    let with_loss = on(&lab, "discover --json -v");

    assert_eq!(with_loss.links(), without_loss);
    with_loss.says("went unanswered during discovery");
    with_loss.says("timeouts=").says("worst=");
}

/// A counter's value in perfquery's output, where it looks like `PortRcvErrors:.....7`.
fn perfquery_value(output: &str, counter: &str) -> Option<u64> {
    output.lines().find_map(|line| {
        let value = line.strip_prefix(counter)?.strip_prefix(':')?;
        value.trim_start_matches('.').parse().ok()
    })
}

fn lab_with_counts() -> Lab {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "ftree", &[]);

    for setting in [
        "PortCounters.SymbolErrorCounter=65535",
        "PortCounters.PortRcvErrors=7",
        "PortCounters.PortXmitWait=123456",
        "PortCountersExtended.PortXmitData=123456789012345",
    ] {
        set_counter(&mut lab, "leaf3", 3, setting);
    }

    lab
}

#[test]
fn counters_equal_perfquerys() {
    let lab = lab_with_counts();
    let ports = on(&lab, "ports --fabric --node leaf3[3] --json").json();
    let lid = &ports["ports"][0]["lid"];

    let perfquery = || {
        let wide = lab.run(&format!("perfquery -x {lid} 3"));
        wide + &lab.run(&format!("perfquery {lid} 3"))
    };

    // The MADs themselves add to the traffic, so our values lie between two of theirs.
    let before = perfquery();
    let ours = on(&lab, "counters --fabric --node leaf3[3] --json");
    let after = perfquery();

    for row in list(&ours.json()["counters"]) {
        let name = text(&row["name"]);
        let possible = perfquery_value(&before, name)..=perfquery_value(&after, name);

        assert!(possible.contains(&row["raw"].as_u64()), "{row}");
    }

    assert_eq!(ours.row(json!({"name": "PortRcvErrors"}))["raw"], 7);
    assert_eq!(
        ours.row(json!({"saturated": true}))["name"],
        "SymbolErrorCounter"
    );

    let table = on(&lab, "counters --fabric --format csv").out;
    assert_eq!(table.lines().count(), 1 + 32);
}

#[test]
fn only_a_confirmed_reset_clears_counters() {
    let lab = lab_with_counts();
    let receive_errors = || {
        let counters = on(&lab, "counters --fabric --node leaf3[3] --json");
        counters.row(json!({"name": "PortRcvErrors"}))["raw"].clone()
    };

    on(&lab, "reset --saturated --yes").refuses("add --fabric");
    on(&lab, "reset --fabric --saturated").refuses("nothing was cleared");
    assert_eq!(receive_errors(), 7);

    let reset = on(&lab, "reset --fabric --saturated --yes --json").json();
    assert_eq!(list(&reset["cleared"]).len(), 1);
    assert_eq!(receive_errors(), 0);
}

#[track_caller]
fn assert_only_errors_on(result: &Run, port: &str) {
    let warnings = result.warnings();
    assert_eq!(result.status, 1);
    assert_eq!(warnings.len(), 1, "{warnings:?}");

    let finding = &warnings[0];
    assert_eq!(finding["check"], "link-errors");
    assert_eq!(list(&finding["ports"]).len(), 2);
    assert!(text(&finding["location"]).contains(port));
    assert!(finding["evidence"]["bit_error_ratio"].as_f64() > Some(0.0));
}

#[test]
fn a_healthy_lab_is_quiet_and_injected_errors_are_named() {
    let mut lab = Lab::up(&net::fat_tree(4, 3), "ftree", &[]);
    set_counter(
        &mut lab,
        "leaf1-0",
        3,
        "PortCounters.SymbolErrorCounter=500",
    );

    let quiet = on(&lab, "diagnose --duration 1s --json");
    assert_eq!(quiet.status, 0);
    assert_eq!(quiet.checks(), [""; 0]);
    assert_eq!(quiet.json()["coverage"]["ports_read"], 96);

    let baseline = on(&lab, "counters --fabric --format csv").out;
    save(&lab, "before.csv", &baseline);

    let mut command = lab.command(BINARY);
    command.args(["diagnose", "--duration", "2s", "--json"]);
    let mut diagnosis = command.stdout(Stdio::piped()).spawn().unwrap();

    let mut errors = 0;
    eventually("the diagnosis", || {
        errors += 20;
        let setting = format!("PortCounters.SymbolErrorCounter={errors}");
        set_counter(&mut lab, "leaf2-1", 4, &setting);

        diagnosis.try_wait().unwrap().is_some()
    });

    let watched = Run::from(diagnosis.wait_with_output().unwrap());
    assert_only_errors_on(&watched, "leaf2-1[4]");

    let compared = on(
        &lab,
        "diagnose --duration 10ms --baseline before.csv --json",
    );
    assert_only_errors_on(&compared, "leaf2-1[4]");
}

/// The ports by which a hop leaves and enters, from a line such as `[1] -> switch port {0x2}[3]`.
fn ibtracert_hop(line: &str) -> Option<[String; 2]> {
    let (exit, _) = line.strip_prefix('[')?.split_once(']')?;
    let (_, after_guid) = line.split_once("}[")?;
    let (entry, _) = after_guid.split_once(']')?;

    Some([exit.to_owned(), entry.to_owned()])
}

fn our_hop(hop: &Value) -> [String; 2] {
    ["from", "to"].map(|end| hop[end]["port"].to_string())
}

#[test]
fn trace_agrees_with_ibtracert() {
    let lab = Lab::up(&net::fat_tree(4, 3), "minhop", &[]);

    for (from, to) in [("host0", "host15"), ("host7", "host6"), ("host9", "host2")] {
        let from_lid = lid_of(&lab, from);
        let to_lid = lid_of(&lab, to);

        let output = lab.run(&format!("ibtracert {from_lid} {to_lid}"));
        let theirs: Vec<_> = output.lines().filter_map(ibtracert_hop).collect();

        let trace = on(
            &lab,
            &format!("trace {from} {to_lid} --duration 10ms --json"),
        )
        .json();
        let ours: Vec<_> = list(&trace["hops"]).iter().map(our_hop).collect();

        assert_eq!(ours, theirs);
        assert!(theirs.len() >= 2);
        assert!(trace["hops"][0]["utilisation"].is_number());
    }
}

#[test]
fn routes_agree_with_ibroute() {
    let lab = Lab::up(&net::fat_tree(4, 3), "minhop", &[]);
    let table = lab.run(&format!("ibroute {}", lid_of(&lab, "spine1-0")));
    save(&lab, "table", &table);

    let entries_from = |input: &str| -> Vec<String> {
        let routes = on(&lab, &format!("routes {input} --node spine1-0 --json")).json();
        let describe = |entry: &Value| format!("{} {}", entry["lid"], entry["port"]);

        list(&routes["entries"]).iter().map(describe).collect()
    };

    let theirs = entries_from("table");
    assert_eq!(theirs.len(), 36);
    assert_eq!(entries_from("--fabric"), theirs);
}

#[test]
fn ping_and_the_filters_of_discover_agree_with_their_peers() {
    let lab = Lab::up(&net::fat_tree(4, 3), "minhop", &[]);

    let pings = on(&lab, "ping host9 -c 2 --interval 1ms --json").json();
    assert_eq!(pings["received"], 2);
    on(&lab, "ping nobody").refuses("no node has the name");

    for (flag, peer) in [("--switches", "ibswitches"), ("--hosts", "ibhosts")] {
        let ours = on(&lab, &format!("discover {flag} --json")).json();
        assert_eq!(list(&ours["nodes"]).len(), lab.run(peer).lines().count());
    }

    on(&lab, "discover --managers").says("master");
}

#[test]
fn a_fabric_that_may_not_be_swept_is_refused() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let as_a_rank = |line| run(lab.command(BINARY).env("OMPI_COMM_WORLD_SIZE", "64"), line);

    as_a_rank("diagnose").refuses("every rank");
    assert_eq!(as_a_rank("discover --fabric").status, 0);

    on(&lab, "discover -C mlx5_9").refuses("among those named");
}

#[test]
fn a_broken_library_is_refused_in_one_line() {
    let folder = Folder::new();
    folder.write("libibumad.so.3", "");

    let mut command = folder.command(BINARY);
    let result = run(command.env("LD_LIBRARY_PATH", folder.path("")), "diagnose");

    result.refuses("install rdma-core");
    assert_eq!(result.err.lines().count(), 1);
}
