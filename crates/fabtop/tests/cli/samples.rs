//! Other people's real files, and the facts stated for them.

use crate::support::*;
use fabtop_lab::sample;
use serde_json::json;
use std::collections::BTreeMap;

fn with_samples(line: &str) -> Option<Run> {
    Some(run(
        std::process::Command::new(BINARY).current_dir(sample("")?),
        line,
    ))
}

#[test]
fn topologies_give_their_stated_counts() {
    let facts = [
        (
            "ibnetdiscover/hdr-directors-putty-log.txt",
            400,
            2328,
            "4xEDR 4, 4xHDR 8719",
        ),
        (
            "ibnetdiscover/hdr-edr-selene-storage.txt",
            160,
            1247,
            "4xEDR 320, 4xHDR 2966",
        ),
        (
            "ibnetdiscover/mixed-speed-lab-loopbacks.txt",
            2,
            13,
            "4xEDR 2, 4xFDR 12, 4xFDR10 1, 4xHDR 1",
        ),
        (
            "ibnetdiscover/ndr-aggregation-nodes.txt",
            40,
            582,
            "4xNDR 1114",
        ),
        ("ibnetdiscover/lone-adapter-no-links.txt", 0, 1, ""),
        (
            "ibnetdiscover/qdr-fdr10-two-level.txt",
            8,
            144,
            "4xFDR10 47, 4xQDR 145",
        ),
        (
            "ibnetdiscover/qdr-ddr-x5-unnamed-hosts.txt",
            11,
            89,
            "4xDDR 23, 4xQDR 136",
        ),
        (
            "ibnetdiscover/grouped-sdr-lmc1.txt",
            2,
            4,
            "1xSDR 2, 4xSDR 5",
        ),
        (
            "ibnetdiscover/edr-timeout-line-loopbacks.txt",
            2,
            6,
            "4xEDR 4, 4xFDR 3, 4xQDR 2, 4xSDR 1",
        ),
        (
            "ibnetdiscover-ports/avakas-qdr-director.txt",
            25,
            281,
            "4xDDR 1, 4xQDR 568",
        ),
        (
            "ibnetdiscover-ports/plafrim-qdr-ddr.txt",
            9,
            125,
            "4xDDR 32, 4xQDR 163, 4xSDR 6",
        ),
        ("ibnetdiscover-ports/edr-excerpt.txt", 4, 3, "4xEDR 4"),
        (
            "ibnetdiscover-ports/hdr-split-ports-padded-names.txt",
            5,
            3,
            "4xHDR 3",
        ),
        ("opensm-lst/sdr-8-port-chips.lst", 62, 3, "4xunknown 172"),
        ("iblinkinfo/2009-switch-excerpt.txt", 1, 0, ""),
        (
            "iblinkinfo/qdr-ddr-fdr10-lines.txt",
            3,
            3,
            "4xDDR 1, 4xFDR10 1, 4xQDR 1",
        ),
        ("ibswitches/fdr-hdr-excerpt.txt", 8, 0, ""),
    ];
    for (name, switches, adapters, links) in facts {
        let Some(result) = with_samples(&format!("discover --json public/{name}")) else {
            return;
        };
        let (found, mut rates) = (result.json(), BTreeMap::<String, usize>::new());
        list(&found["links"]).iter().for_each(|link| {
            *rates
                .entry(format!("{}x{}", link["width"], text(&link["speed"])))
                .or_default() += 1
        });
        let count = |kind| {
            list(&found["nodes"])
                .iter()
                .filter(|node| node["kind"] == kind)
                .count()
        };
        let rates = rates
            .iter()
            .map(|(rate, count)| format!("{rate} {count}"))
            .collect::<Vec<_>>()
            .join(", ");
        assert_eq!(
            (count("switch"), count("adapter"), &*rates),
            (switches, adapters, links),
            "{name}"
        );
        assert!(result.err.is_empty(), "{}", result.err);
    }
}

#[test]
fn routes_give_their_stated_hops_and_loops() {
    let facts = [
        (
            "public/ibroute/avakas-qdr-director public/ibnetdiscover-ports/avakas-qdr-director.txt",
            json!({"1": 4660, "3": 74020}),
        ),
        (
            "public/ibroute/plafrim-qdr-ddr public/ibnetdiscover-ports/plafrim-qdr-ddr.txt",
            json!({"1": 2410, "2": 1518, "3": 4978, "4": 3150, "5": 2040, "6": 1404}),
        ),
        (
            "public/opensm-fdbs public/opensm-lst",
            json!({"5": 2, "6": 4}),
        ),
    ];
    for (files, hops) in facts {
        let Some(result) = with_samples(&format!("routes --json {files}")) else {
            return;
        };
        assert_eq!(
            (
                &result.json()["hops"],
                &result.json()["credit_loops"],
                &*result.err
            ),
            (&hops, &json!([]), "")
        );
    }
    let torus = "lab/torus-5x5-2qos/opensm-subnet.lst lab/torus-5x5-2qos/opensm.fdbs";
    for (files, status) in [
        ("lab/torus-5x5-2qos", 0),
        (torus, 1),
        ("lab/ring-6-minhop", 1),
        ("lab/ring-6-updn", 0),
        ("lab/fat-tree-16", 0),
    ] {
        assert_eq!(
            with_samples(&format!("diagnose --only credit-loop {files}"))
                .unwrap()
                .status,
            status,
            "{files}"
        );
    }
}

#[test]
fn the_congestion_sample_has_one_root() {
    let Some(result) =
        with_samples("diagnose congestion/topology.txt congestion/counters.csv --tick 4ns --json")
    else {
        return;
    };
    assert_eq!(
        result
            .warnings()
            .iter()
            .map(|finding| &finding["ports"])
            .collect::<Vec<_>>(),
        [&json!([{"node": "0x0002c903003d7d70", "port": 2}])]
    );
}

#[test]
fn counters_ports_and_names_give_their_stated_values() {
    let Some(result) = with_samples("counters --json public/perfquery public/ibqueryerrors") else {
        return;
    };
    assert_eq!(
        result.row(json!({"node": "lid:2052", "name": "PortXmitData"}))["value"],
        715_166_628_708_940u64
    );
    for (node, port, name, raw) in [
        ("lid:2052", 1, "PortXmitDiscards", 20046),
        ("lid:1719", 2, "PortXmitWait", 36_510_964),
        ("lid:1719", 1, "PortLoopingErrors", 0),
        ("0x0002c9020040fec8", 27, "PortXmitDiscards", 8),
    ] {
        assert_eq!(
            result.row(json!({"node": node, "port": port, "name": name}))["raw"],
            raw
        );
    }
    for (name, ports, active_infiniband) in [
        ("ibstat/a100-ends-in-ibpanic", 8, 8),
        ("ibstat/h100-down-and-polling", 12, 0),
        ("ibstat/h100-active-space-indented", 9, 8),
        ("ibstatus/a100-all-active", 9, 8),
        ("iblinkinfo/2009-switch-excerpt", 3, 1),
    ] {
        let found = with_samples(&format!("ports --json public/{name}.txt"))
            .unwrap()
            .json();
        let active = list(&found["ports"])
            .iter()
            .filter(|port| port["state"] == "active" && port["link_layer"] == "infiniband");
        assert_eq!(
            (
                list(&found["ports"]).len(),
                active.count(),
                &found["problems"]
            ),
            (ports, active_infiniband, &json!([])),
            "{name}"
        );
    }
    for (name, entries) in [("voltaire-director", 14), ("unquoted-and-comments", 4)] {
        let file =
            std::fs::File::open(sample(&format!("public/node-name-map/{name}.map")).unwrap())
                .unwrap();
        assert_eq!(
            fabtop_formats::parse(name, file)
                .unwrap()
                .unwrap()
                .names
                .len(),
            entries
        );
    }
}
