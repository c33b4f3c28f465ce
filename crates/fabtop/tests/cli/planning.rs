//! Routing engines against OpenSM's.

use crate::audit::ibdmchk_finds_loops;
use crate::support::*;
use fabtop_lab::{Lab, net, sample};
use std::collections::BTreeSet;

/// Every entry of a dump in the form of `opensm-lfts.dump`, with its switch.
fn entries(dump: &str) -> BTreeSet<String> {
    let mut switch = "";
    let entry = |line| {
        switch = str::split_once(line, " guid ").map_or(switch, |(_, rest)| &rest[..18]);
        line.starts_with("0x")
            .then(|| format!("{switch} {}", &line[..10]))
    };
    dump.lines().filter_map(entry).collect()
}

fn assert_minhop_equals_opensm(fabric: &str) {
    let lab = Lab::up(fabric, "minhop", &[]);
    on(&lab, "plan --engine minhop --lfts ours").says("opensm -R file");
    let (ours, theirs) = (
        entries(&lab.read("ours")),
        entries(&on(&lab, "routes --format lfts").out),
    );
    assert!(
        !ours.is_empty() && ours == theirs,
        "{} of {} entries differ",
        ours.difference(&theirs).count(),
        theirs.len()
    );
}

#[test]
fn minhop_equals_opensm() {
    [net::fat_tree(6, 3), net::torus(5, 4), net::dragonfly(3, 8)]
        .iter()
        .for_each(|fabric| assert_minhop_equals_opensm(fabric));
}

#[test]
fn minhop_equals_opensm_on_real_topologies() {
    for name in [
        "qdr-fdr10-two-level",
        "qdr-ddr-x5-unnamed-hosts",
        "ndr-aggregation-nodes",
    ] {
        let Some(path) = sample(&format!("public/ibnetdiscover/{name}.txt")) else {
            return;
        };
        assert_minhop_equals_opensm(
            &fabtop(&format!(
                "discover --format ibnetdiscover {}",
                path.display()
            ))
            .out,
        );
    }
}

#[test]
fn no_engine_loads_a_link_more_than_its_counterpart() {
    let tree = net::fat_tree(6, 3);
    let cases = [
        (&tree, "ftree", "ftree", ""),
        (&tree, "updn", "updn", ""),
        (&net::fat_tree(8, 2), "ftree", "ftree", ""),
        (&net::torus(5, 5), "updn", "updn", "-a roots"),
        (
            &net::torus(5, 5),
            "torus",
            "torus-2QoS",
            "-Q --torus_config torus",
        ),
    ];
    for (fabric, ours, theirs, arguments) in cases {
        let (mut lab, first) = (Lab::unmanaged(fabric), net::FIRST_SWITCH);
        std::fs::write(lab.path("roots"), format!("{first:#x}\n")).unwrap();
        std::fs::write(
            lab.path("torus"),
            format!(
                "torus 5 5 1\nxp_link {first:#x} {:#x}\nyp_link {first:#x} {:#x}\n",
                first + 5,
                first + 1
            ),
        )
        .unwrap();
        lab.manage(theirs, &arguments.split_whitespace().collect::<Vec<_>>());
        let plans = on(&lab, &format!("plan --json --engine {ours}")).json();
        let plan = |engine| {
            list(&plans["plans"])
                .iter()
                .find(|plan| plan["engine"] == engine)
                .unwrap()
        };
        assert!(
            plan(ours)["worst_link_load"].as_u64() <= plan("current")["worst_link_load"].as_u64()
                && plan(ours)["credit_loops"] == 0,
            "{plans}"
        );
    }
}

#[test]
fn opensm_loads_our_tables_and_ibdmchk_passes_them() {
    for (fabric, engine) in [
        (net::torus(6, 1), "updn"),
        (net::torus(5, 5), "updn"),
        (net::fat_tree(4, 3), "ftree"),
        (net::dragonfly(3, 4), "updn"),
    ] {
        let mut first = Lab::up(&fabric, "minhop", &[]);
        on(&first, &format!("plan --engine {engine} --lfts ours"));
        first.stop_first_manager();
        let lab = Lab::up(
            &fabric,
            "file",
            &["-U", first.path("ours").to_str().unwrap()],
        );
        assert!(!ibdmchk_finds_loops(&lab), "{engine}");
        let (loaded, planned) = (
            on(&lab, "routes --json").json(),
            on(&first, "routes --json opensm-subnet.lst ours").json(),
        );
        assert_eq!(
            (
                &loaded["hops"],
                &loaded["links"][0]["pairs"],
                &loaded["unreachable"]
            ),
            (&planned["hops"], &planned["links"][0]["pairs"], &0.into())
        );
    }
}

#[test]
fn plans_are_ranked_and_failures_can_be_tried() {
    let ranked = fabtop("plan --sim deadlock --json").json();
    let loops: Vec<bool> = list(&ranked["plans"])
        .iter()
        .map(|plan| plan["credit_loops"] != 0)
        .collect();
    assert_eq!(
        (&ranked["plans"][0]["engine"], loops),
        (&"torus".into(), vec![false, false, true, true])
    );
    let without =
        fabtop("plan --sim healthy --engine ftree --without spine01,leaf02[8] --json").json();
    assert!(
        without["plans"][0]["unreachable_pairs"] == 0
            && without["plans"][1]["unreachable_pairs"] != 0
    );
    fabtop("plan --sim deadlock --engine ftree").refuses("ring of 8");
    fabtop("plan --sim deadlock --engine torus --lfts /dev/null").refuses("torus-2QoS");
}
