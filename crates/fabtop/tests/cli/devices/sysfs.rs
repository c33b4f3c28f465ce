//! Made-up RDMA sysfs trees.

use crate::support::*;
use fabtop_lab::{Daemon, eventually};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

/// Three adapters, with two counters that cannot be read and a port that has none.
fn faulty_node() -> Folder {
    let folder = Folder::new();
    folder.port("efa_0", 1, &[]);

    let partly_unreadable = [
        ("counters/symbol_error", "N/A (no PMA)"),
        ("counters/link_downed/unreadable", ""),
        ("counters/port_xmit_data", "1000"),
    ];
    folder.port("mlx4_0", 1, &partly_unreadable);

    let ethernet = [
        ("link_layer", "Ethernet"),
        ("rate", "40 Gb/sec (4X QDR)"),
        ("counters/port_xmit_wait", "4294967295"),
        ("counters/port_rcv_errors", "0"),
    ];
    folder.port("mlx4_0", 2, &ethernet);

    let drivers_own = [
        ("hw_counters/out_of_buffer", "3"),
        ("hw_counters/np_cnp_sent", "4"),
        ("hw_counters/lifespan", "10"),
        ("hw_counters/novel", "5"),
        ("hw_counters/active_qps", "6"),
    ];
    folder.port("mlx5_0", 1, &drivers_own);

    folder
}

#[test]
fn one_bad_file_or_device_costs_only_itself() {
    let result = faulty_node().fabtop("counters --root . --json");
    let document = result.json();

    let mut rows = Vec::new();
    for row in list(&document["counters"]) {
        let device = text(&row["device"]);
        let name = text(&row["name"]);
        rows.push(format!(
            "{device} {name} {} {}",
            row["value"], row["saturated"]
        ));
    }
    let expected = [
        "mlx4_0 PortXmitData 4000 false",
        "mlx4_0 PortRcvErrors 0 false",
        "mlx4_0 PortXmitWait 4294967295 true",
        "mlx5_0 active_qps 6 false",
        "mlx5_0 novel 5 false",
        "mlx5_0 np_cnp_sent 4 false",
        "mlx5_0 out_of_buffer 3 false",
    ];
    assert_eq!(rows, expected);

    result.says("N/A (no PMA)").says("link_downed");
    assert_eq!(list(&document["problems"]).len(), 3);
}

#[test]
fn each_port_shows_its_own_link_layer_and_rate() {
    let document = faulty_node().fabtop("ports --root . --json").json();

    let links: Vec<String> = list(&document["ports"])
        .iter()
        .map(|port| format!("{} {}", text(&port["link_layer"]), text(&port["rate"])))
        .collect();

    let expected = [
        "infiniband 4xEDR",
        "infiniband 4xEDR",
        "ethernet 40 Gb/s",
        "infiniband 4xEDR",
    ];
    assert_eq!(links, expected);
}

#[test]
fn what_is_not_selected_causes_no_problem() {
    let folder = faulty_node();

    for filter in [
        "--exclude-device mlx4_0,efa*",
        "--device mlx5_*",
        "-P 2 -C mlx4_0",
        "--counter port_xmit_data",
    ] {
        let result = folder.fabtop(&format!("counters --root . {filter} --json"));
        assert_eq!(result.json()["problems"], json!([]), "{filter}");
    }
}

#[test]
fn a_node_with_nothing_to_read_is_refused() {
    Folder::new().fabtop("ports --root .").refuses("try --sim");
}

/// Writes a counter with a fixed number of digits, so that its file never changes in length.
fn set_counter(folder: &Folder, device: &str, counter: &str, value: f64) {
    let path = format!("sys/class/infiniband/{device}/ports/1/counters/{counter}");

    folder.write(&path, format!("{:012}", value as u64));
}

/// Diagnoses the node while the first adapter's wait and the second's errors rise.
fn diagnose_under_load(folder: &Folder) -> Run {
    let mut command = folder.command(BINARY);
    command.args("diagnose --root . --duration 1s --json".split(' '));
    let mut diagnosis = command.stdout(Stdio::piped()).spawn().unwrap();

    let start = Instant::now();
    eventually("the diagnosis", || {
        let seconds = start.elapsed().as_secs_f64();
        set_counter(folder, "mlx5_0", "port_xmit_wait", 10.0 + 5e7 * seconds);
        set_counter(folder, "mlx5_1", "symbol_error", 10.0 + 100.0 * seconds);

        diagnosis.try_wait().unwrap().is_some()
    });

    diagnosis.wait_with_output().unwrap().into()
}

#[test]
fn a_node_judges_what_it_can_see() {
    let folder = Folder::new();
    let healthy = [
        ("lid", "0x2a"),
        ("gids/0", "fe80:0000:0000:0000:0002:c903:0000:0b01"),
        ("../../node_guid", "0002:c903:0000:0b00"),
        ("../../fw_ver", "20.1"),
        ("counters/port_xmit_wait", "0"),
    ];
    let unused = [("state", "1: DOWN"), ("counters/symbol_error", "9")];
    folder.port("mlx5_0", 1, &healthy);
    folder.port("mlx5_1", 1, &unused);
    assert_eq!(folder.fabtop("diagnose --root . --duration 10ms").status, 0);

    let narrow_slot = [
        ("../../device/current_link_width", "8"),
        ("../../device/max_link_width", "16"),
        ("../../device/current_link_speed", "16.0 GT/s PCIe"),
        ("../../device/max_link_speed", "16.0 GT/s PCIe"),
    ];
    folder.port("mlx5_0", 1, &narrow_slot);
    folder.port("mlx5_1", 1, &[("state", "2: INIT")]);
    folder
        .fabtop("ports --root .")
        .says("0x0002c90300000b01")
        .says("20.1")
        .says("42")
        .says("BELOW its maximum of x16");

    let result = diagnose_under_load(&folder);
    result.says("beyond this node's view");
    let expected = [
        "congestion-root out-of-view",
        "link-degraded",
        "link-errors",
        "link-not-active",
    ];
    assert_eq!(result.checks(), expected);
}

#[test]
fn devices_that_come_and_go_are_noticed() {
    let folder = Folder::new();
    folder.port("first", 1, &[("counters/symbol_error", "7")]);

    let mut command = folder.command(BINARY);
    command.args("counters --root . --interval 50ms --duration 100s --json".split(' '));
    let mut watcher = Daemon::start(command.stdout(Stdio::piped()));
    let output = BufReader::new(watcher.0.stdout.take().unwrap());
    let mut readings = output.lines().map(Result::unwrap);
    assert!(readings.next().unwrap().contains("\"raw\":7"));

    // The device is made elsewhere, so that it appears whole.
    folder.port("../second", 1, &[("counters/symbol_error", "1")]);
    folder.tool("mv sys/class/second sys/class/infiniband/");
    assert!(readings.any(|reading| reading.contains("\"second\"")));

    folder.tool("mv sys/class/infiniband/first sys/");
    assert!(readings.any(|reading| !reading.contains("\"first\"")));
}
