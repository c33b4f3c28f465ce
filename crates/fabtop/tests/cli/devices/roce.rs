//! A RoCE port's pauses and settings, through a stand-in for an mlx5 interface.

use crate::support::*;
use serde_json::{Value, json};
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

/// PFC is on for priority 3, which DSCP 26 leads to.
const SETTINGS: &str = "0 8 26 3";

const LLDPCTL: &str = r#"#!/bin/sh
echo '{"lldp": {"interface": {"lo": {
  "chassis": {"leaf1": {"id": {"type": "mac", "value": "02:00:00:00:00:01"},
                        "capability": {"type": "Bridge", "enabled": true}}},
  "port": {"id": {"type": "ifname", "value": "Ethernet12"}}}}}}'"#;

/// A host whose port is tied to the loopback, for which the stand-in gives these counters.
fn host(counters: &str) -> Folder {
    let folder = Folder::new();
    folder.compile("cc -shared -fPIC -o ethernet.so $P/ethernet.c");
    set_interface(&folder, SETTINGS, counters);

    let files = [
        ("link_layer", "Ethernet"),
        ("gids/0", "fe80:0000:0000:0000:0000:00ff:fe00:0001"),
        ("gids/11", "0000:0000:0000:0000:0000:ffff:c000:0201"),
        ("gid_attrs/ndevs/0", "lo"),
        ("counters/port_xmit_data", "0"),
        ("counters/port_xmit_wait", "0"),
    ];
    folder.port("mlx5_0", 1, &files);
    symlink("/sys/class/net", folder.path("sys/class/net")).unwrap();

    folder.write("bin/lldpctl", LLDPCTL);
    fs::set_permissions(folder.path("bin/lldpctl"), Permissions::from_mode(0o755)).unwrap();
    folder
}

/// The file is replaced in one step, since it may be read at any moment.
fn set_interface(folder: &Folder, settings: &str, counters: &str) {
    folder.write("next", format!("{settings}\n{counters}"));
    fs::rename(folder.path("next"), folder.path("interface")).unwrap();
}

fn with_driver(folder: &Folder) -> Command {
    let mut command = folder.command(BINARY);
    command.env("LD_PRELOAD", "./ethernet.so");
    command.env("PATH", folder.path("bin"));
    command
}

fn on_host(folder: &Folder, line: &str) -> Run {
    run(&mut with_driver(folder), &format!("{line} --root ."))
}

#[test]
fn a_port_shows_its_interface_its_settings_and_its_neighbour() {
    let folder = host("");

    let port = &on_host(&folder, "ports --json").json()["ports"][0];

    assert_eq!(port["netdev"]["name"], "lo");
    assert_eq!(port["netdev"]["addresses"], json!(["192.0.2.1"]));
    assert_eq!(port["netdev"]["pfc_priorities"], json!([3]));
    assert_eq!(port["netdev"]["dscp_priorities"], json!([[26, 3]]));
    assert_eq!(port["peer"]["port"], "Ethernet12");
    on_host(&folder, "ports")
        .says("PFC            priority 3")
        .says("26 to priority 3")
        .says("leaf1[Ethernet12] at lo");
}

#[test]
fn time_paused_is_a_stall_and_queues_are_read_only_if_selected() {
    let folder = host("rx0_packets 7 0\nrx_prio3_pause_duration 2500000 0");

    let usual = on_host(&folder, "counters --json");
    let selected = on_host(&folder, "counters --json --counter rx0_*");

    let paused = usual.row(json!({"name": "rx_prio3_pause_duration"}));
    assert_eq!(paused["value"], 2.5);
    assert_eq!(usual.row(json!({"name": "rx0_packets"})), Value::Null);
    assert_eq!(selected.row(json!({"name": "rx0_packets"}))["raw"], 7);
    on_host(&folder, "counters --interval 10ms --count 1").says(" 0%");
}

#[test]
fn a_port_without_pause_counters_has_an_unknown_stall() {
    on_host(&host(""), "counters --interval 10ms --count 1").says("unknown");
}

#[test]
fn a_port_that_is_paused_without_end_is_a_warning() {
    let folder = host("rx_prio3_pause 0 5000\nrx_prio3_pause_duration 0 990000");

    let result = on_host(&folder, "diagnose --json --duration 3s");

    assert_eq!(result.status, 1, "{}{}", result.out, result.err);
    assert!(result.warnings()[0].to_string().contains("mlx5_0"));
}

#[test]
fn an_ioctl_that_fails_costs_only_its_own_counters() {
    let folder = host("");
    set_interface(&folder, "5 8 26 3", "rx_prio3_pause 9 0");

    let result = on_host(&folder, "counters --json");

    result.says("lo: `ethtool -S` cannot be read: Input/output error");
    assert_eq!(result.row(json!({"name": "rx_prio3_pause"})), Value::Null);
    assert_eq!(result.row(json!({"name": "PortXmitData"}))["raw"], 0);
}

#[test]
fn a_copy_of_sysfs_gets_nothing_of_this_machines_interfaces() {
    let folder = host("rx_prio3_pause 9 0");
    fs::remove_file(folder.path("sys/class/net")).unwrap();
    folder.write("sys/class/net/lo/mtu", "4200");

    let counters = on_host(&folder, "counters --json");
    let port = &on_host(&folder, "ports --json").json()["ports"][0];

    assert_eq!(counters.row(json!({"name": "rx_prio3_pause"})), Value::Null);
    assert_eq!(port["netdev"]["mtu"], 4200);
    assert_eq!(port["netdev"]["pfc_priorities"], Value::Null);
    assert_eq!(port["peer"], Value::Null);
}

#[test]
fn names_are_read_again_when_they_grow_or_change() {
    let folder = host("rx_prio3_pause 3 0");
    let mut command = with_driver(&folder);
    command.args("counters --root . --json --interval 20ms --duration 60s".split(' '));
    let mut watch = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();

    let mut await_counter = |name: &str| loop {
        let document: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        let mut rows = list(&document["counters"]).iter();

        if let Some(row) = rows.find(|row| row["name"] == name) {
            return row["raw"].clone();
        }
    };
    assert_eq!(await_counter("rx_prio3_pause"), 3);

    let queues = Vec::from_iter((0..5000).map(|queue| format!("rx{queue}_bytes 1 0\n"))).concat();
    for priority in [4, 5] {
        let name = format!("rx_prio{priority}_pause");
        set_interface(&folder, SETTINGS, &format!("{queues}{name} {priority} 0"));

        assert_eq!(await_counter(&name), priority);
    }

    watch.kill().unwrap();
    watch.wait().unwrap();
}
