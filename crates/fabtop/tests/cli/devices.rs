//! RDMA sysfs trees, and TofuD through a stand-in for its driver.

use crate::support::*;
use fabtop_lab::{Daemon, eventually, free_port, sample};
use serde_json::json;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};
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

/// Writes a counter in place, so that it is never empty, as in sysfs.
fn set_counter(folder: &Folder, device: &str, counter: &str, value: f64) {
    let path = format!("sys/class/infiniband/{device}/ports/1/counters/{counter}");
    let file = File::options().write(true).open(folder.path(&path));

    let digits = format!("{:012}", value as u64);
    file.unwrap().write_all_at(digits.as_bytes(), 0).unwrap();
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

const MANY_DEVICES: usize = 64;

/// An mlx5 port has this many counters.
const COUNTERS_PER_DEVICE: usize = 46;

fn node_with_many_devices() -> Folder {
    let names: Vec<String> = (0..COUNTERS_PER_DEVICE)
        .map(|number| format!("hw_counters/counter{number}"))
        .collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), "7")).collect();

    let folder = Folder::new();
    for device in 0..MANY_DEVICES {
        folder.port(&format!("mlx5_{device}"), 1, &files);
    }
    folder
}

/// The binary, with a soft and a hard limit of 256 open files.
fn with_few_descriptors(folder: &Folder) -> Command {
    let mut command = folder.command("sh");
    command.args(["-c", "ulimit -n 256 && exec \"$0\" \"$@\"", BINARY]);
    command
}

#[test]
fn many_devices_are_all_read_with_few_descriptors() {
    let folder = node_with_many_devices();

    let result = run(
        &mut with_few_descriptors(&folder),
        "counters --root . --json",
    );

    let document = result.json();
    let rows = list(&document["counters"]);
    assert_eq!(rows.len(), MANY_DEVICES * COUNTERS_PER_DEVICE);
    assert!(rows.iter().all(|row| row["raw"] == 7));
    assert_eq!(document["problems"], json!([]));
}

#[test]
fn many_devices_are_served_and_recorded_with_few_descriptors() {
    let folder = node_with_many_devices();
    let address = format!("127.0.0.1:{}", free_port());

    let mut command = with_few_descriptors(&folder);
    command.args("serve --root . --interval 200ms --record kept --listen".split(' '));
    let server = Daemon::start(command.arg(&address).stderr(Stdio::null()));

    eventually("the last counter of every device", || {
        let metrics = get(&format!("http://{address}/metrics"));
        let samples = metrics.lines().filter(|line| line.ends_with(" 7"));
        samples.filter(|line| line.contains("counter45")).count() == MANY_DEVICES
    });
    assert!(server.stop().success());

    let recorded = folder.fabtop("counters kept --json").json();
    let rows = list(&recorded["counters"]);
    assert_eq!(rows.len(), MANY_DEVICES * COUNTERS_PER_DEVICE);
}

/// A root with the sysfs tree of a real host, from a folder or an archive among the samples.
pub fn sample_tree(name: &str) -> Option<Folder> {
    let path = sample(&format!("public/sysfs/{name}"))?;
    let source = path.display();
    let target = "sys/class/infiniband";

    let folder = Folder::new();
    folder.tool(&format!("mkdir -p {target}"));
    if path.is_dir() {
        folder.tool(&format!("cp -r {source}/. {target}"));
    } else {
        folder.tool(&format!(
            "tar --strip-components=1 -xf {source} -C {target}"
        ));
    }

    Some(folder)
}

/// Our name for one of node_exporter's counters.
fn our_name(metric: &str) -> &'static str {
    match metric
        .trim_start_matches("legacy_")
        .trim_start_matches("port_")
    {
        "data_transmitted_bytes" => "PortXmitData",
        "data_received_bytes" => "PortRcvData",
        "packets_transmitted" => "PortXmitPkts",
        "packets_received" => "PortRcvPkts",
        "transmit_wait" => "PortXmitWait",
        "link_downed" => "LinkDownedCounter",
        "link_error_recovery" => "LinkErrorRecoveryCounter",
        "symbol_error" => "SymbolErrorCounter",
        "errors_received" => "PortRcvErrors",
        "discards_transmitted" => "PortXmitDiscards",
        "discards_received" => "port_rcv_discards",
        "vl15_dropped" => "VL15Dropped",
        "constraint_errors_received" => "PortRcvConstraintErrors",
        "constraint_errors_transmitted" => "PortXmitConstraintErrors",
        "unicast_packets_received" => "PortUnicastRcvPkts",
        "unicast_packets_transmitted" => "PortUnicastXmitPkts",
        "multicast_packets_received" => "PortMulticastRcvPkts",
        "multicast_packets_transmitted" => "PortMulticastXmitPkts",
        "excessive_buffer_overrun_errors" => "ExcessiveBufferOverrunErrors",
        "local_link_integrity_errors" => "LocalLinkIntegrityErrors",
        "receive_remote_physical_errors" => "PortRcvRemotePhysicalErrors",
        "receive_switch_relay_errors" => "PortRcvSwitchRelayErrors",
        _ => panic!("node_exporter's {metric} is not known"),
    }
}

/// One counter's line among node_exporter's metrics.
struct ExportedCounter<'a> {
    metric: &'a str,
    device: &'a str,
    port: u8,
    value: f64,
}

/// Reads `node_infiniband_symbol_error_total{device="mlx5_0",port="1"} 0`.
fn parse_exported(line: &str) -> Option<ExportedCounter<'_>> {
    let rest = line.strip_prefix("node_infiniband_")?;
    let (metric, rest) = rest.split_once("_total{device=\"")?;
    let (device, rest) = rest.split_once("\",port=\"").unwrap();
    let (port, value) = rest.split_once("\"} ").unwrap();

    Some(ExportedCounter {
        metric,
        device,
        port: port.parse().unwrap(),
        value: value.parse().unwrap(),
    })
}

fn node_exporter_metrics(folder: &Folder) -> String {
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = folder.command("prometheus-node-exporter");
    command
        .arg(format!("--web.listen-address={address}"))
        .arg("--path.sysfs=sys")
        .args(["--collector.disable-defaults", "--collector.infiniband"]);
    let _exporter = Daemon::start(command.stderr(Stdio::null()));

    let url = format!("http://{address}/metrics");
    eventually("node_exporter", || get(&url).contains("node_infiniband"));
    get(&url)
}

fn assert_agrees_with_node_exporter(folder: &Folder, ours: &Run) {
    let metrics = node_exporter_metrics(folder);
    let mut compared = 0;

    for theirs in metrics.lines().filter_map(parse_exported) {
        let name = our_name(theirs.metric);
        let row = ours.row(json!({"device": theirs.device, "port": theirs.port, "name": name}));

        // Where a port has both, we show the counter of `counters_ext`, which they call legacy.
        let ours_is_extended = text(&row["description"]).starts_with("counters_ext");
        if ours_is_extended == theirs.metric.starts_with("legacy") {
            assert_eq!(row["value"].as_f64(), Some(theirs.value), "{row}");
            compared += 1;
        }
    }

    assert!(compared > 20, "{compared}");
}

/// What is known of a real host's tree.
struct RealTree {
    name: &'static str,
    ports: usize,
    first_sent_bytes: u64,
    saturated_counter: &'static str,
}

fn check_real_tree(tree: &RealTree) {
    let folder = sample_tree(tree.name).unwrap();

    let ports = folder.fabtop("ports --root . --json").json();
    assert_eq!(list(&ports["ports"]).len(), tree.ports);

    let ours = folder.fabtop("counters --root . --json");
    let sent = ours.row(json!({"name": "PortXmitData"}));
    assert_eq!(sent["value"], tree.first_sent_bytes);
    let saturated = ours.row(json!({"name": tree.saturated_counter, "saturated": true}));
    assert!(saturated.is_object());

    assert_agrees_with_node_exporter(&folder, &ours);
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn an_old_host_gives_its_stated_values_and_agrees_with_node_exporter() {
    check_real_tree(&RealTree {
        name: "mlx4-and-iwarp",
        ports: 3,
        first_sent_bytes: 14_933_760,
        saturated_counter: "PortXmitWait",
    });
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn a_gpu_host_gives_its_stated_values_and_agrees_with_node_exporter() {
    check_real_tree(&RealTree {
        name: "h100-nine-devices.tar.gz",
        ports: 9,
        first_sent_bytes: 4 * 230_442_669_431_839,
        saturated_counter: "LinkDownedCounter",
    });
}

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
    let path = sample("tofu/get_port_stat.csv").unwrap();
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
