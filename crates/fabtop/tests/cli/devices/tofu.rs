//! TofuD, through a stand-in for its driver.

use crate::support::*;
use fabtop_lab::sample;
use serde_json::json;
use std::process::Command;

/// A TofuD node under `root`, whose ten ports have these lines in the form of `tofu.c`.
pub fn tofu_node(folder: &Folder, root: &str, position: &str, lines: &[String]) {
    if !folder.path("tofu.so").exists() {
        folder.compile("cc -shared -fPIC -o tofu.so $P/tofu.c");
    }

    folder
        .write(&format!("{root}/proc/tofu/dev/info"), lines.join("\n"))
        .write(&format!("{root}/proc/tofu/position"), position)
        .write(&format!("{root}/proc/sys/kernel/hostname"), root);
}

/// The binary, with the stand-in for TofuD's driver.
fn with_tofu_driver(folder: &Folder) -> Command {
    let mut command = folder.command(BINARY);
    command.env("LD_PRELOAD", "./tofu.so");
    command
}

/// Reads a router whose two B ports fail. Its driver refuses any other mask than this one.
fn read_router(mask: &str, flags: &str) -> Run {
    let mut lines: Vec<String> = (1..=10)
        .map(|port| format!("0 425000000 850000000 0 0 5 {port} 7 8"))
        .collect();
    lines[2] = format!("{} 0 0 0 0 0 0 0 0", libc::EINVAL);
    lines[3] = format!("{} 0 0 0 0 0 0 0 0", libc::EFAULT);

    let folder = Folder::new();
    tofu_node(&folder, "n1", "3 0 7 1 2 0\n", &lines);

    let line = format!("counters --root n1 --json {flags}");
    run(with_tofu_driver(&folder).env("TOFU_MASK", mask), &line)
}

#[test]
fn tofu_ports_are_read_by_ioctl() {
    let result = read_router("fffcff30", "");

    result.says("TofuD port B-: cannot be read: Invalid argument");
    result.says("B+: cannot be read: Bad address");
    assert_eq!(list(&result.json()["counters"]).len(), 64);

    let value = |name: &str| {
        let node = "tofu:3.0.7.1.2.0";
        let fields = json!({"source": "tofu", "node": node, "port_name": "X+", "name": name});
        result.row(fields)["value"].as_f64().unwrap()
    };
    assert_eq!(value("zero_credit_cycles_vc0"), 1.0);
    assert_eq!(value("zero_credit_cycles_vc1"), 2.0);
    assert_eq!(value("tofu_sent_data"), 96.0);
}

#[test]
fn tofu_slots_that_are_not_selected_are_masked() {
    let flags = "--counter tofu_sent_data -P 2 --tofu-position 1,1,1,0,0,0";

    let document = read_router("ffffff7f", flags).json();

    let rows = list(&document["counters"]);
    assert_eq!(rows.len(), 1);
    assert_eq!(rows[0]["node"], "tofu:1.1.1.0.0.0");
    assert_eq!(rows[0]["port_name"], "C");
    assert_eq!(rows[0]["raw"], 2);
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn the_guides_eighty_values_come_through_the_ioctl_and_from_the_file() {
    let path = sample("tofu/get_port_stat.csv");
    let table = std::fs::read_to_string(&path).unwrap();

    let mut expected = Vec::new();
    let mut driver_lines = Vec::new();
    for row in table.lines().skip(1) {
        let (_port, values) = row.split_once(',').unwrap();
        expected.extend(values.split(','));
        driver_lines.push(format!("0 {}", values.replace(',', " ")));
    }

    let folder = Folder::new();
    tofu_node(&folder, "n1", "0 0 0 0 0 0", &driver_lines);

    for input in ["--root n1", path.to_str().unwrap()] {
        let line = format!("counters --json {input}");
        let document = run(&mut with_tofu_driver(&folder), &line).json();

        let rows = list(&document["counters"]).iter();
        let found: Vec<String> = rows.map(|row| row["raw"].to_string()).collect();
        assert_eq!(found, expected, "{input}");
    }
}
