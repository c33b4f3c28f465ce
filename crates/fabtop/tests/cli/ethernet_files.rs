//! The files of Ethernet fabrics, from reading to findings.

use crate::support::*;
use fabtop_lab::sample;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Two rails of eight hosts on four leaves, with two cables from each leaf to each of two spines.
fn plan() -> String {
    let mut plan = String::from("from,from_port,to,to_port,rate\n");

    for leaf in 0..4 {
        for place in 0..8 {
            let host = leaf / 2 * 8 + place;
            plan += &format!("leaf{leaf},swp{place},gpu{host:02},eth{},400G\n", leaf % 2);
        }
        for uplink in 0..4 {
            let far = format!("spine{},swp{}", uplink / 2, leaf * 2 + uplink % 2);
            plan += &format!("leaf{leaf},swp{},{far},400G\n", 20 + uplink);
        }
    }

    plan
}

/// Writes what each leaf of a plan would list, and nothing for the spines or the hosts.
fn leaves_lldp(plan: &str) -> Folder {
    let folder = Folder::new();

    for leaf in ["leaf0", "leaf1", "leaf2", "leaf3"] {
        let rows = plan.lines().map(|row| row.split(',').collect::<Vec<_>>());
        let entries: Vec<Value> = rows
            .filter(|row| row[0] == leaf)
            .map(|row| {
                json!({row[1]: {
                    "chassis": {row[2]: {"id": {"type": "local", "value": row[2]}}},
                    "port": {"id": {"type": "ifname", "value": row[3]}},
                }})
            })
            .collect();

        let document = json!({"lldp": {"interface": entries}});
        folder.write(&format!("lldp/{leaf}.json"), document.to_string());
    }

    folder
}

#[test]
fn a_healthy_fabric_is_a_fat_tree_that_fits_its_plan() {
    let folder = leaves_lldp(&plan());
    folder.write("plan.csv", plan());

    folder.fabtop("discover lldp").says("fat-tree");
    assert_eq!(folder.fabtop("diagnose lldp --expect plan.csv").status, 0);

    let written = folder.fabtop("discover plan.csv --format csv");
    folder.write("written.csv", &written.says("400G").out);
    assert_eq!(
        folder.fabtop("discover written.csv --json").links(),
        folder.fabtop("discover lldp --json").links()
    );
    assert_eq!(
        folder.fabtop("diagnose lldp --expect written.csv").status,
        0
    );
}

#[test]
fn a_lost_uplink_and_crossed_rails_are_found_without_guids() {
    let lost = plan().replace("leaf1,swp23,spine1,swp3,400G\n", "");
    let crossed = plan()
        .replace("leaf0,swp3,gpu03,eth0", "leaf0,swp3,gpu03,eth1")
        .replace("leaf1,swp3,gpu03,eth1", "leaf1,swp3,gpu03,eth0");

    for (cabling, check, culprit) in [
        (lost, "uplinks-missing absent-cables", "leaf1"),
        (crossed, "rail-mismatch", "gpu03"),
    ] {
        let folder = leaves_lldp(&cabling);
        folder.write("plan.csv", plan());

        let run = folder.fabtop("diagnose lldp --json");
        assert_eq!(run.checks().len(), 1);
        assert!(run.checks()[0].starts_with(check));
        assert!(run.warnings()[0].to_string().contains(culprit));

        let against_plan = folder.fabtop("diagnose lldp --expect plan.csv --json");
        assert!(
            against_plan
                .checks()
                .join(" ")
                .contains("topology-mismatch")
        );
    }
}

/// The rows that `counters` gives for a public sample, which must be read without a complaint.
fn counters(file: &str) -> Vec<Value> {
    let path = sample(&format!("public/{file}"));
    let run = fabtop(&format!("counters {} --json", path.display()));

    assert_eq!((run.status, run.err.as_str()), (0, ""), "{file}");
    list(&run.json()["counters"]).to_vec()
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn the_public_samples_have_their_stated_counters() {
    // Each has its ports, the counters of the first, and any stated number of values above 0.
    for (file, ports, of_first, nonzero) in [
        ("ethtool-S/ionic-pf.txt", 1, 607, None),
        ("ethtool-S/ionic-vf.txt", 1, 173, None),
        ("rdma-statistic/ionic-three.json", 3, 42, Some(5)),
        ("rdma-statistic/node-scraper.json", 12, 54, Some(0)),
        ("sonic-pfc/manual-example.txt", 4, 16, Some(0)),
    ] {
        let rows = counters(file);
        let count = |test: &dyn Fn(&Value) -> bool| rows.iter().filter(|row| test(row)).count();
        let owner = |row: &Value| format!("{} {}", row["node"], row["port"]);
        let owners: BTreeSet<String> = rows.iter().map(owner).collect();

        assert_eq!(owners.len(), ports, "{file}");
        assert_eq!(
            count(&|row| owner(row) == owner(&rows[0])),
            of_first,
            "{file}"
        );

        match nonzero {
            Some(nonzero) => assert_eq!(count(&|row| row["raw"] != 0), nonzero, "{file}"),
            None => {
                let is_pause = |row: &Value| text(&row["name"]).contains("pause");
                assert_eq!(count(&|row| is_pause(row) && row["raw"] == 0), 21, "{file}");
            }
        }
    }
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn the_public_samples_have_their_stated_links() {
    let run = |command: &str, file: &str| {
        let path = sample(&format!("public/{file}"));
        fabtop(&format!("{command} {} --json", path.display()))
    };

    for (file, links) in [("ionic.txt", 3), ("node-scraper.json", 4)] {
        let document = run("ports", &format!("rdma-link/{file}")).json();
        let ports = list(&document["ports"]);

        assert_eq!(ports.len(), links);
        assert_eq!(ports[0]["state"], "active");
    }

    for (file, neighbours) in [("clnet36.json", 2), ("dracog24.json", 1)] {
        let links = run("discover", &format!("lldpctl-json/{file}")).links();

        assert_eq!(links.len(), neighbours);
    }
}
