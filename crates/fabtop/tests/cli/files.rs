//! Files as people have them.

use crate::support::*;
use serde_json::json;
use std::io::Write;

fn read(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap()
}

#[test]
fn odd_nodes_speeds_and_silent_routes_are_kept() {
    let found = fabtop("discover dumps/odd.txt --json").json();
    assert_eq!(
        list(&found["links"])
            .iter()
            .map(|link| format!("{}x{}", link["width"], text(&link["speed"])))
            .collect::<Vec<_>>(),
        ["4xFDR10", "2xHDR", "4xNDR", "4xunknown"]
    );
    assert_eq!(
        (
            &found["nodes"][3]["aggregation"],
            &found["nodes"][4]["kind"],
            &found["unresponsive"]
        ),
        (
            &json!(true),
            &json!("router"),
            &json!([{"node": "0x00000000000000a0", "port": 9}])
        )
    );
    assert_eq!(
        fabtop("diagnose dumps/odd.txt --json").checks(),
        ["unresponsive-node"]
    );
    fabtop("discover dumps/odd.txt").says("edge #1[1, faceplate 7]");
    let (folder, odd) = (
        Folder::new(),
        fixture("dumps/odd.txt").display().to_string(),
    );
    folder
        .write("names", "0x00000000000000c0 \"io2 #\x1b[2J\" # a comment\n")
        .fabtop(&format!("discover {odd} --node-name-map names"))
        .says("io2 #\u{fffd}[2J");
    folder
        .write(
            "twins",
            read("dumps/odd.txt").replace("MT4119 ConnectX5   Mellanox Technologies", "io"),
        )
        .fabtop("ports twins --node io")
        .refuses("names 2 nodes");
}

#[test]
fn a_terminal_log_of_several_commands_is_read_whole() {
    let result = fabtop("counters dumps/session.txt --json");
    assert_eq!(
        (
            result.row(json!({"name": "PortSwHOQLifetimeLimitDiscards"}))["raw"].clone(),
            result.row(json!({"saturated": true}))["name"].clone()
        ),
        (json!(5), json!("PortRcvErrors"))
    );
    assert_eq!(
        (
            result.row(json!({"name": "PortXmitData", "node": "0x00000000000000f0"}))["value"]
                .clone(),
            &*result.err
        ),
        (json!(4000), "")
    );
    assert_eq!(
        fabtop("ports dumps/session.txt --node edge2[22] --json").json()["ports"][0]["state"],
        "down"
    );
    assert_eq!(
        list(&fabtop("discover dumps/session.txt --json").json()["nodes"]).len(),
        2
    );
}

#[test]
fn saturated_and_reset_counters_never_become_rates() {
    let result = fabtop("counters dumps/counters.csv --json");
    let rate =
        |port: u8, name: &str| result.row(json!({"port": port, "name": name}))["rate"].as_f64();
    assert_eq!(
        [
            rate(2, "PortXmitData"),
            rate(1, "PortXmitWait"),
            rate(2, "SymbolErrorCounter"),
            rate(1, "SymbolErrorCounter")
        ],
        [Some(4000.0), None, None, Some(0.0)]
    );
    fabtop("counters dumps/counters.csv")
        .says("52.0 Gb/s")
        .says("stall unknown");
    assert_eq!(
        fabtop("counters dumps/counters.csv --format csv").out,
        read("dumps/counters.csv")
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_result() {
    let folder = Folder::new();
    for (name, command, key) in [
        ("dumps/counters.csv", "counters", "counters"),
        ("ibdiagnet2/ibdiagnet2.ibnetdiscover", "discover", "links"),
        ("dumps/odd.txt", "discover", "nodes"),
    ] {
        let (clean, mut packed) = (
            read(name),
            flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()),
        );
        packed.write_all(clean.as_bytes()).unwrap();
        let utf16 = format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let mut texts = vec![
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\t', ""),
            clean.replace(' ', "\u{a0}"),
            format!("Weekly report\n\n{clean}\n[root@head ~]# "),
            clean.trim_end().into(),
        ];
        texts.extend(
            [
                clean.replace(',', ";"),
                clean.replace(',', "\t"),
                clean.to_uppercase(),
                clean.replace('\n', "\n,,,,,\n"),
                clean.replace("T09", " 09").replace('Z', ""),
            ]
            .into_iter()
            .filter(|_| command == "counters"),
        );
        let expected = fabtop(&format!("{command} {name} --json")).json()[key].clone();
        for (at, variant) in texts
            .into_iter()
            .map(String::into_bytes)
            .chain([utf16, packed.finish().unwrap()])
            .enumerate()
        {
            let result = folder
                .write("variant", variant)
                .fabtop(&format!("{command} variant --json"));
            assert_eq!(
                (&result.json()[key], &*result.err),
                (&expected, ""),
                "{name} variant {at}"
            );
        }
    }
}

#[test]
fn bad_input_is_named_and_costs_only_itself() {
    let (folder, table) = (Folder::new(), read("dumps/counters.csv"));
    folder
        .write("rounded.csv", table.replace("6625000000", "6.6E+09"))
        .fabtop("counters rounded.csv")
        .refuses("rounded.csv: line 4: PortXmitData is 6.6E+09, which a spreadsheet has rounded");
    assert_eq!(
        folder
            .write("row.csv", table.replace(",2,1000,", ",two,1000,"))
            .fabtop("counters row.csv")
            .says("row.csv:3:")
            .says("52.0 Gb/s")
            .status,
        0
    );
    folder
        .write("poem", "Nothing here\n")
        .fabtop("diagnose poem")
        .refuses("poem holds nothing in a known format. The formats are: ibdiagnet2");
    folder
        .fabtop("diagnose absent")
        .refuses("absent: cannot be read");
    folder
        .write("long", "x".repeat(3 << 20))
        .fabtop("diagnose long")
        .refuses("longer than 1 MiB");
    folder.fabtop("sim healthy -o case");
    for name in ["case/routes.txt", "case/topology.txt"] {
        let whole = folder.read(name);
        let result = folder
            .write(name, &whole[..whole.len() / 8])
            .fabtop("diagnose case/routes.txt case/topology.txt --json");
        assert_eq!(result.says("cut or damaged").checks(), [""; 0], "{name}");
        folder.write(name, whole);
    }
    folder
        .write(
            "slower",
            folder.read("case/topology.txt").replace("4xHDR", "4xEDR"),
        )
        .fabtop("discover slower case/topology.txt")
        .says("case/topology.txt won");
}

#[test]
fn an_ibdiagnet2_folder_is_enough_to_diagnose_congestion() {
    let result = fabtop("diagnose ibdiagnet2 --json");
    let root = &result.says("ibdiagnet2.log").warnings()[0];
    assert_eq!(
        (result.checks(), &root["location"]),
        (
            vec!["congestion-root slow-receiver".into()],
            &json!("leaf1[2, faceplate 1/1/2] -> gpu2 mlx5_0 (4xNDR)")
        )
    );
    assert!((root["evidence"]["stall_fraction"].as_f64().unwrap() - 0.6).abs() < 1e-6);
    assert_eq!(
        fabtop("counters ibdiagnet2 --json").row(json!({"port": 2, "name": "PortXmitData"}))["raw"],
        800_000_000_000u64
    );
    assert_eq!(
        fabtop("counters ibdiagnet2/ibdiagnet2.pm --json").row(json!({"name": "PortXmitData"}))["raw"],
        900_000_000_000u64
    );
    for part in ["db_csv", "lst", "ibnetdiscover", "net_dump"] {
        let links = fabtop(&format!("discover ibdiagnet2/ibdiagnet2.{part} --json")).links();
        assert!(
            links.len() == 2 && links.iter().all(|link| link.contains("NDR")),
            "{part}"
        );
    }
    fabtop("discover ibdiagnet2/ibdiagnet2.sm").says("master");
    let ports = fabtop("ports ibdiagnet2");
    assert!(
        !ports
            .says("28.39.1002")
            .says("0x7fff")
            .out
            .contains("5ec2e7")
    );
    let (folder, run) = (Folder::new(), read("ibdiagnet2/ibdiagnet2.db_csv"));
    folder
        .write("a/run.db_csv", &run)
        .write("b/run.db_csv", run.replace("09:00:00", "09:10:00"))
        .fabtop("diagnose b a")
        .says("watched for 10 min");
}

#[test]
fn graphviz_renders_the_map_and_slurm_gets_a_tree() {
    let folder = Folder::new();
    folder.write("names", "0x02fab70000000010 a\\\"];b<c>\n");
    let dot = folder
        .fabtop("discover --sim incast --format dot --node-name-map names")
        .out;
    let svg = folder.write("map.dot", dot).tool("dot -Tsvg map.dot");
    assert!(
        svg.contains("stroke=\"red\"")
            && svg.contains("a\\&quot;];b&lt;c&gt;")
            && svg.matches("class=\"edge\"").count() == 96
    );
    let port = |switch: u64, name: &str, host: u64, rail: u64| {
        format!(
            "SW 0 {} {switch:#018x} 4x HDR - CA 0 1 {:#018x} ( '{name}' - 'n{host} mlx5_{rail}' )\n",
            host,
            0x100 + 2 * host + rail
        )
    };
    let hosts: String = (1..=6)
        .flat_map(|host| {
            [
                port(1 + host / 4, ["a", "b"][host as usize / 4], host, 0),
                port(3, "storage", host, 1),
            ]
        })
        .collect();
    let conf = folder
        .write("ports", hosts)
        .fabtop("discover ports --format slurm --adapter mlx5_0")
        .out;
    assert_eq!(
        conf.lines().skip(1).collect::<Vec<_>>(),
        [
            "SwitchName=a Nodes=n[1-3]",
            "SwitchName=b Nodes=n[4-6]",
            "SwitchName=level2-1 Switches=a,b"
        ]
    );
    let deep = fabtop("discover --sim healthy --topology fat-tree3:4,4 --format slurm");
    assert_eq!(
        deep.says("SwitchName=level3-1 Switches=level2-[1-4]")
            .out
            .matches("Nodes=")
            .count(),
        8
    );
}
