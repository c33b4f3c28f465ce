//! RDMA sysfs trees, and TofuD through a stand-in for its driver.

use crate::support::*;
use fabtop_lab::{Daemon, eventually, free_port, sample};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

#[test]
fn one_bad_file_or_device_costs_only_itself() {
    let folder = Folder::new();
    folder
        .port(
            "mlx4_0",
            1,
            &[
                ("counters/symbol_error", "N/A (no PMA)"),
                ("counters/link_downed/unreadable", ""),
                ("counters/port_xmit_data", "1000"),
            ],
        )
        .port("efa_0", 1, &[]);
    folder.port(
        "mlx4_0",
        2,
        &[
            ("link_layer", "Ethernet"),
            ("rate", "40 Gb/sec (4X QDR)"),
            ("counters/port_xmit_wait", "4294967295"),
            ("counters/port_rcv_errors", "0"),
        ],
    );
    folder.port(
        "mlx5_0",
        1,
        &[
            ("hw_counters/out_of_buffer", "3"),
            ("hw_counters/np_cnp_sent", "4"),
            ("hw_counters/lifespan", "10"),
            ("hw_counters/novel", "5"),
            ("hw_counters/active_qps", "6"),
        ],
    );
    let result = folder.fabtop("counters --root . --json");
    let rows: Vec<String> = list(&result.json()["counters"])
        .iter()
        .map(|row| {
            format!(
                "{} {} {} {}",
                text(&row["device"]),
                text(&row["name"]),
                row["value"],
                row["saturated"]
            )
        })
        .collect();
    let expected = [
        "mlx4_0 PortXmitData 4000 false",
        "mlx4_0 PortRcvErrors 0 false",
        "mlx4_0 PortXmitWait 4294967295 true",
        "mlx5_0 active_qps 6 false",
        "mlx5_0 novel 5 false",
        "mlx5_0 np_cnp_sent 4 false",
        "mlx5_0 out_of_buffer 3 false",
    ];
    assert_eq!(
        (
            rows,
            list(&result.says("N/A (no PMA)").says("link_downed").json()["problems"]).len()
        ),
        (expected.map(String::from).into(), 3)
    );
    let ports = folder.fabtop("ports --root . --json").json();
    let layers: Vec<_> = list(&ports["ports"])
        .iter()
        .map(|port| (text(&port["link_layer"]), text(&port["rate"])))
        .collect();
    assert_eq!(
        layers,
        [
            ("infiniband", "4xEDR"),
            ("infiniband", "4xEDR"),
            ("ethernet", "40 Gb/s"),
            ("infiniband", "4xEDR")
        ]
    );
    for filter in [
        "--exclude-device mlx4_0,efa*",
        "--device mlx5_*",
        "-P 2 -C mlx4_0",
        "--counter port_xmit_data",
    ] {
        assert_eq!(
            folder
                .fabtop(&format!("counters --root . {filter} --json"))
                .json()["problems"],
            json!([]),
            "{filter}"
        );
    }
    Folder::new().fabtop("ports --root .").refuses("try --sim");
}

#[test]
fn a_node_judges_what_it_can_see() {
    let folder = Folder::new();
    let slot = [
        ("../../device/current_link_width", "8"),
        ("../../device/max_link_width", "16"),
        ("../../device/current_link_speed", "16.0 GT/s PCIe"),
        ("../../device/max_link_speed", "16.0 GT/s PCIe"),
    ];
    folder.port(
        "mlx5_0",
        1,
        &[
            ("lid", "0x2a"),
            ("gids/0", "fe80:0000:0000:0000:0002:c903:0000:0b01"),
            ("../../node_guid", "0002:c903:0000:0b00"),
            ("../../fw_ver", "20.1"),
            ("counters/port_xmit_wait", "0"),
        ],
    );
    folder.port(
        "mlx5_1",
        1,
        &[("state", "1: DOWN"), ("counters/symbol_error", "9")],
    );
    assert_eq!(folder.fabtop("diagnose --root . --duration 10ms").status, 0);
    folder
        .port("mlx5_0", 1, &slot)
        .port("mlx5_1", 1, &[("state", "2: INIT")])
        .fabtop("ports --root .")
        .says("0x0002c90300000b01")
        .says("20.1")
        .says("42")
        .says("BELOW its maximum of x16");
    let mut watcher = folder
        .command(BINARY)
        .args("diagnose --root . --duration 1s --json".split(' '))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let start = std::time::Instant::now();
    eventually("the diagnosis", || {
        for (file, rate) in [
            ("mlx5_0/ports/1/counters/port_xmit_wait", 5e7),
            ("mlx5_1/ports/1/counters/symbol_error", 100.0),
        ] {
            // Written in place and never empty, as sysfs has it.
            let file = std::fs::File::options()
                .write(true)
                .open(folder.path(&format!("sys/class/infiniband/{file}")))
                .unwrap();
            std::os::unix::fs::FileExt::write_all_at(
                &file,
                format!("{:012}", (start.elapsed().as_secs_f64() * rate) as u64 + 10).as_bytes(),
                0,
            )
            .unwrap();
        }
        watcher.try_wait().unwrap().is_some()
    });
    let result = Run::from(watcher.wait_with_output().unwrap());
    assert_eq!(
        result.says("beyond this node's view").checks(),
        [
            "congestion-root out-of-view",
            "link-degraded",
            "link-errors",
            "link-not-active"
        ]
    );
}

#[test]
fn devices_that_come_and_go_are_noticed() {
    let folder = Folder::new();
    folder.port("first", 1, &[("counters/symbol_error", "7")]);
    let mut watcher = Daemon::start(
        folder
            .command(BINARY)
            .args("counters --root . --interval 50ms --duration 100s --json".split(' '))
            .stdout(Stdio::piped()),
    );
    let mut lines = BufReader::new(watcher.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.next().unwrap().contains("\"raw\":7"));
    folder
        .port("../second", 1, &[("counters/symbol_error", "1")])
        .tool("mv sys/class/second sys/class/infiniband/");
    assert!(lines.any(|line| line.contains("\"second\"")));
    folder.tool("mv sys/class/infiniband/first sys/");
    assert!(lines.any(|line| !line.contains("\"first\"")));
}

pub fn sample_tree(name: &str) -> Option<Folder> {
    let (folder, path) = (Folder::new(), sample(&format!("public/sysfs/{name}"))?);
    folder.tool("mkdir -p sys/class/infiniband");
    folder.tool(&if path.is_dir() {
        format!("cp -r {}/. sys/class/infiniband", path.display())
    } else {
        format!(
            "tar --strip-components=1 -xf {} -C sys/class/infiniband",
            path.display()
        )
    });
    Some(folder)
}

#[test]
fn real_trees_give_their_stated_values_and_agree_with_node_exporter() {
    let pairs = "port_data_transmitted_bytes=PortXmitData port_data_received_bytes=PortRcvData port_packets_transmitted=PortXmitPkts port_packets_received=PortRcvPkts port_transmit_wait=PortXmitWait \
        link_downed=LinkDownedCounter link_error_recovery=LinkErrorRecoveryCounter symbol_error=SymbolErrorCounter port_errors_received=PortRcvErrors port_discards_transmitted=PortXmitDiscards \
        port_discards_received=port_rcv_discards vl15_dropped=VL15Dropped port_constraint_errors_received=PortRcvConstraintErrors port_constraint_errors_transmitted=PortXmitConstraintErrors \
        unicast_packets_received=PortUnicastRcvPkts unicast_packets_transmitted=PortUnicastXmitPkts multicast_packets_received=PortMulticastRcvPkts multicast_packets_transmitted=PortMulticastXmitPkts \
        excessive_buffer_overrun_errors=ExcessiveBufferOverrunErrors local_link_integrity_errors=LocalLinkIntegrityErrors port_receive_remote_physical_errors=PortRcvRemotePhysicalErrors \
        port_receive_switch_relay_errors=PortRcvSwitchRelayErrors legacy_data_transmitted_bytes=PortXmitData legacy_data_received_bytes=PortRcvData legacy_packets_transmitted=PortXmitPkts \
        legacy_packets_received=PortRcvPkts legacy_unicast_packets_received=PortUnicastRcvPkts legacy_unicast_packets_transmitted=PortUnicastXmitPkts \
        legacy_multicast_packets_received=PortMulticastRcvPkts legacy_multicast_packets_transmitted=PortMulticastXmitPkts";
    for (name, ports, data, stuck) in [
        ("mlx4-and-iwarp", 3, 14_933_760u64, "PortXmitWait"),
        (
            "h100-nine-devices.tar.gz",
            9,
            4 * 230_442_669_431_839,
            "LinkDownedCounter",
        ),
    ] {
        let (Some(folder), port) = (sample_tree(name), free_port()) else {
            return;
        };
        let ours = folder.fabtop("counters --root . --json");
        assert_eq!(
            list(&folder.fabtop("ports --root . --json").json()["ports"]).len(),
            ports
        );
        assert_eq!(
            (
                &ours.row(json!({"name": "PortXmitData"}))["value"],
                &ours.row(json!({"saturated": true, "name": stuck}))["name"]
            ),
            (&json!(data), &json!(stuck))
        );
        let flags = format!(
            "--web.listen-address=127.0.0.1:{port} --path.sysfs=sys --collector.disable-defaults --collector.infiniband"
        );
        let (_exporter, url) = (
            Daemon::start(
                folder
                    .command("prometheus-node-exporter")
                    .args(flags.split(' '))
                    .stderr(Stdio::null()),
            ),
            format!("http://127.0.0.1:{port}/metrics"),
        );
        eventually("node_exporter", || get(&url).contains("node_infiniband"));
        let (theirs, mut compared) = (get(&url), 0);
        for (metric, rest) in theirs
            .lines()
            .filter_map(|line| line.strip_prefix("node_infiniband_")?.split_once("_total{"))
        {
            let (name, words) = (
                pairs
                    .split_whitespace()
                    .find_map(|pair| pair.strip_prefix(metric)?.strip_prefix('='))
                    .expect(metric),
                rest.split('"').collect::<Vec<_>>(),
            );
            let row = ours.row(
                json!({"device": words[1], "port": words[3].parse::<u8>().unwrap(), "name": name}),
            );
            // Where a port has both, the counter of counters_ext is the one shown.
            if text(&row["description"]).starts_with("counters_ext") == metric.starts_with("legacy")
            {
                assert_eq!(
                    row["value"].as_f64(),
                    words[4][2..].parse().ok(),
                    "{metric} {rest}"
                );
                compared += 1;
            }
        }
        assert!(compared > 20, "{compared}");
    }
}

/// A node whose ten ports have these lines in the stand-in's form.
pub fn tofu_node(folder: &Folder, root: &str, position: &str, lines: &[String]) {
    if !folder.path("tofu.so").exists() {
        folder.compile("cc -shared -fPIC -o tofu.so $P/tofu.c");
    }
    folder
        .write(&format!("{root}/proc/tofu/dev/info"), lines.join("\n"))
        .write(&format!("{root}/proc/tofu/position"), position)
        .write(&format!("{root}/proc/sys/kernel/hostname"), root);
}

#[test]
fn tofu_ports_are_read_by_ioctl_and_masked_slots_never() {
    let folder = Folder::new();
    let mut lines: Vec<String> = (1..=10)
        .map(|port| format!("0 425000000 850000000 0 0 5 {port} 7 8"))
        .collect();
    (lines[2], lines[3]) = ("22 0 0 0 0 0 0 0 0".into(), "14 0 0 0 0 0 0 0 0".into());
    tofu_node(&folder, "n1", "3 0 7 1 2 0\n", &lines);
    let read = |mask: &str, flags: &str| {
        run(
            folder
                .command(BINARY)
                .env("LD_PRELOAD", "./tofu.so")
                .env("TOFU_MASK", mask),
            &format!("counters --root n1 --json {flags}"),
        )
    };
    let all = read("fffcff30", "");
    assert_eq!(
        list(
            &all.says("TofuD port B-: cannot be read: Invalid argument")
                .says("B+: cannot be read: Bad address")
                .json()["counters"]
        )
        .len(),
        64
    );
    let value = |name: &str| {
        all.row(
            json!({"source": "tofu", "node": "tofu:3.0.7.1.2.0", "port_name": "X+", "name": name}),
        )["value"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(
        [
            "zero_credit_cycles_vc0",
            "zero_credit_cycles_vc1",
            "tofu_sent_data"
        ]
        .map(value),
        [1.0, 2.0, 96.0]
    );
    let one = read(
        "ffffff7f",
        "--counter tofu_sent_data -P 2 --tofu-position 1,1,1,0,0,0",
    )
    .json();
    assert_eq!(
        list(&one["counters"])
            .iter()
            .map(|row| (text(&row["node"]), text(&row["port_name"]), &row["raw"]))
            .collect::<Vec<_>>(),
        [("tofu:1.1.1.0.0.0", "C", &json!(2))]
    );
}

#[test]
fn the_guides_eighty_values_come_through_the_ioctl_and_from_the_file() {
    let (Some(path), folder) = (sample("tofu/get_port_stat.csv"), Folder::new()) else {
        return;
    };
    let lines: Vec<String> = std::fs::read_to_string(&path)
        .unwrap()
        .lines()
        .skip(1)
        .map(|line| line.split_once(',').unwrap().1.replace(',', " "))
        .collect();
    tofu_node(
        &folder,
        "n1",
        "0 0 0 0 0 0",
        &lines
            .iter()
            .map(|line| format!("0 {line}"))
            .collect::<Vec<_>>(),
    );
    for input in ["--root n1".into(), path.display().to_string()] {
        let found = run(
            folder.command(BINARY).env("LD_PRELOAD", "./tofu.so"),
            &format!("counters --json {input}"),
        )
        .json();
        assert_eq!(
            list(&found["counters"])
                .iter()
                .map(|row| &row["raw"])
                .map(Value::to_string)
                .collect::<Vec<_>>()
                .join(" "),
            lines.join(" ")
        );
    }
}
