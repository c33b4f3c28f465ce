//! Discovery, sweeps and the everyday tools, over real MADs.

use crate::support::*;
use fabtop_lab::{Lab, net};
use serde_json::json;
use std::process::Stdio;

#[test]
fn discovery_equals_ibnetdiscover_and_every_dump_of_it() {
    let mut lab = Lab::up(&net::fat_tree(6, 3), "ftree", &[]);
    let ours = on(&lab, "discover --json").links();
    assert_eq!(ours.len(), 162);
    std::fs::write(lab.path("hosts"), lab.run("ibhosts")).unwrap();
    for peer in [
        "ibnetdiscover",
        "ibnetdiscover -g",
        "ibnetdiscover -p",
        "iblinkinfo",
        "iblinkinfo -l",
    ] {
        std::fs::write(lab.path("dump"), lab.run(peer)).unwrap();
        // Where a format has only an adapter's port GUID, that is the node's GUID plus one.
        let theirs = on(&lab, "discover --json dump");
        let by_node = (0..54).fold(theirs.out, |text, host| {
            text.replace(
                &format!("{:#018x}", net::FIRST_HOST + 2 * host + 1),
                &format!("{:#018x}", net::FIRST_HOST + 2 * host),
            )
        });
        assert_eq!(
            Run {
                out: by_node,
                ..theirs
            }
            .links(),
            ours,
            "{peer}"
        );
        assert_eq!(
            on(&lab, "discover --json dump opensm-subnet.lst hosts").links(),
            ours,
            "{peer}"
        );
    }
    // ibnetdiscover's own port lines are the oracle here, unread by our parser.
    let cable_lines = |text: String| {
        text.lines()
            .filter(|line| line.starts_with('['))
            .map(|line| line.split_whitespace().collect::<String>())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let written = on(&lab, "discover --format ibnetdiscover").out;
    assert_eq!(
        cable_lines(written.clone()),
        cable_lines(lab.run("ibnetdiscover"))
    );
    assert_eq!(
        on(&Lab::up(&written, "minhop", &[]), "discover --json").links(),
        ours
    );
    lab.console("Error \"leaf0-0\"[1] 10");
    assert_eq!(on(&lab, "discover --json").links(), ours);
}

#[test]
fn counters_equal_perfquery_and_only_reset_clears_them() {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "ftree", &[]);
    for setting in [
        "PortCounters.SymbolErrorCounter=65535",
        "PortCounters.PortRcvErrors=7",
        "PortCounters.PortXmitWait=123456",
        "PortCountersExtended.PortXmitData=123456789012345",
    ] {
        lab.console(&format!("PerformanceSet \"leaf3\"[3] {setting}"));
    }
    let lid = on(&lab, "ports --fabric --node leaf3[3] --json").json()["ports"][0]["lid"].clone();
    let ask = |lab: &Lab| {
        format!(
            "{}{}",
            lab.run(&format!("perfquery -x {lid} 3")),
            lab.run(&format!("perfquery {lid} 3"))
        )
    };
    let (before, ours, after) = (
        ask(&lab),
        on(&lab, "counters --fabric --node leaf3[3] --json"),
        ask(&lab),
    );
    for row in list(&ours.json()["counters"]) {
        let theirs = |all: &str| {
            all.lines().find_map(|line| {
                line.strip_prefix(text(&row["name"]))?
                    .strip_prefix(':')?
                    .trim_start_matches('.')
                    .parse::<u64>()
                    .ok()
            })
        };
        // The MADs themselves add to the traffic.
        assert!(
            (theirs(&before)..=theirs(&after)).contains(&row["raw"].as_u64()),
            "{row}"
        );
    }
    assert_eq!(
        (
            &ours.row(json!({"name": "PortRcvErrors"}))["raw"],
            &ours.row(json!({"saturated": true}))["name"]
        ),
        (&json!(7), &json!("SymbolErrorCounter"))
    );
    assert_eq!(
        on(&lab, "counters --fabric --format csv")
            .out
            .lines()
            .count(),
        1 + 32
    );
    on(&lab, "reset --saturated --yes").refuses("add --fabric");
    on(&lab, "reset --fabric --saturated").refuses("nothing was cleared");
    assert_eq!(
        list(&on(&lab, "reset --fabric --saturated --yes --json").json()["cleared"]).len(),
        1
    );
    assert_eq!(
        on(&lab, "counters --fabric --node leaf3[3] --json").row(json!({"name": "PortRcvErrors"}))
            ["raw"],
        0
    );
}

#[test]
fn a_healthy_lab_is_quiet_and_injected_errors_are_named() {
    let mut lab = Lab::up(&net::fat_tree(4, 3), "ftree", &[]);
    lab.console("PerformanceSet \"leaf1-0\"[3] PortCounters.SymbolErrorCounter=500");
    let quiet = on(&lab, "diagnose --duration 1s --json");
    assert_eq!(
        (
            quiet.status,
            quiet.checks(),
            &quiet.json()["coverage"]["ports_read"]
        ),
        (0, vec![], &json!(96))
    );
    std::fs::write(
        lab.path("before.csv"),
        on(&lab, "counters --fabric --format csv").out,
    )
    .unwrap();
    let mut child = lab
        .command(BINARY)
        .args(["diagnose", "--duration", "2s", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut errors = 0;
    fabtop_lab::eventually("the diagnosis", || {
        errors += 20;
        lab.console(&format!(
            "PerformanceSet \"leaf2-1\"[4] PortCounters.SymbolErrorCounter={errors}"
        ));
        child.try_wait().unwrap().is_some()
    });
    for result in [
        child.wait_with_output().unwrap().into(),
        on(
            &lab,
            "diagnose --duration 10ms --baseline before.csv --json",
        ),
    ] {
        let found = result.warnings();
        assert_eq!(
            (
                result.status,
                found.len(),
                &found[0]["check"],
                list(&found[0]["ports"]).len()
            ),
            (1, 1, &json!("link-errors"), 2)
        );
        assert!(
            text(&found[0]["location"]).contains("leaf2-1[4]")
                && found[0]["evidence"]["bit_error_ratio"].as_f64() > Some(0.0)
        );
    }
}

#[test]
fn trace_routes_ping_and_filters_agree_with_their_peers() {
    let lab = Lab::up(&net::fat_tree(4, 3), "minhop", &[]);
    let lid = |name: &str| {
        on(&lab, &format!("discover --json --node {name}")).json()["nodes"][0]["lid"].to_string()
    };
    for (from, to) in [("host0", "host15"), ("host7", "host6"), ("host9", "host2")] {
        let ports = |line: &str| {
            Some((
                line.strip_prefix('[')?.split_once(']')?.0.to_owned(),
                line.split_once("}[")?.1.split_once(']')?.0.to_owned(),
            ))
        };
        let theirs: Vec<_> = lab
            .run(&format!("ibtracert {} {}", lid(from), lid(to)))
            .lines()
            .filter_map(ports)
            .collect();
        let ours = on(
            &lab,
            &format!("trace {from} {} --duration 10ms --json", lid(to)),
        )
        .json();
        assert_eq!(
            list(&ours["hops"])
                .iter()
                .map(|hop| (
                    hop["from"]["port"].to_string(),
                    hop["to"]["port"].to_string()
                ))
                .collect::<Vec<_>>(),
            theirs
        );
        assert!(theirs.len() >= 2 && ours["hops"][0]["utilisation"].is_number());
    }
    std::fs::write(
        lab.path("table"),
        lab.run(&format!("ibroute {}", lid("spine1-0"))),
    )
    .unwrap();
    let entries = |input| {
        list(&on(&lab, &format!("routes {input} --node spine1-0 --json")).json()["entries"])
            .iter()
            .map(|entry| format!("{} {}", entry["lid"], entry["port"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (entries("--fabric"), entries("table").len()),
        (entries("table"), 36)
    );
    assert_eq!(
        on(&lab, "ping host9 -c 2 --interval 1ms --json").json()["received"],
        2
    );
    for (flag, peer) in [("--switches", "ibswitches"), ("--hosts", "ibhosts")] {
        assert_eq!(
            list(&on(&lab, &format!("discover {flag} --json")).json()["nodes"]).len(),
            lab.run(peer).lines().count()
        );
    }
    on(&lab, "discover --managers").says("master");
    on(&lab, "ping nobody").refuses("no node has the name");
}

#[test]
fn a_fabric_that_may_not_be_swept_is_refused_in_one_line() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    run(
        lab.command(BINARY).env("OMPI_COMM_WORLD_SIZE", "64"),
        "diagnose",
    )
    .refuses("every rank");
    assert_eq!(
        run(
            lab.command(BINARY).env("OMPI_COMM_WORLD_SIZE", "64"),
            "discover --fabric"
        )
        .status,
        0
    );
    on(&lab, "discover -C mlx5_9").refuses("among those named");
    let folder = Folder::new();
    let broken = run(
        folder
            .write("libibumad.so.3", "")
            .command(BINARY)
            .env("LD_LIBRARY_PATH", folder.path("")),
        "diagnose",
    );
    broken.refuses("install rdma-core");
    assert_eq!(broken.err.lines().count(), 1);
}
