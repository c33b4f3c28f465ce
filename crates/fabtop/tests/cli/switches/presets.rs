//! The presets for gnmic and node_exporter, and sites' own mappings.

use super::{Samples, Server, roots, small_incast, small_root};
use crate::as_ethernet::{Interface, Reading};
use crate::support::{Folder, fabtop};
use fabtop_model::time;
use serde_json::json;

/// Gives the labels of a port's target and the port's lines, from the port and its far end.
type Exporter = fn(&Interface, &Interface, &Reading) -> (String, Vec<String>);

fn sonic(port: &Interface, far: &Interface, now: &Reading) -> (String, Vec<String>) {
    let name = &port.name;
    let counter = format!("gnmic_COUNTERS_Ethernet_{name}_SAI_PORT_STAT");
    let lldp = format!("gnmic_LLDP_ENTRY_TABLE_{name}_lldp_rem");

    let lines = vec![
        format!("{counter}_IF_OUT_OCTETS {}", now.octets_out),
        format!("{counter}_IF_IN_OCTETS {}", now.octets_in),
        format!(
            "{counter}_PFC_3_RX_PAUSE_DURATION_US {}",
            now.paused_microseconds
        ),
        format!("gnmic_PORT_TABLE_{name}_speed 100000"),
        format!("gnmic_PORT_TABLE_{name}_oper_status{{oper_status=\"up\"}} 1"),
        format!("{lldp}_sys_name{{lldp_rem_sys_name=\"{}\"}} 1", far.system),
        format!("{lldp}_port_id{{lldp_rem_port_id=\"{}\"}} 1", far.name),
    ];
    (format!("source=\"{}:8080\"", port.system), lines)
}

fn arista(port: &Interface, far: &Interface, now: &Reading) -> (String, Vec<String>) {
    let state = "interfaces_interface_state";
    let ethernet = "interfaces_interface_ethernet";
    let pfc = format!("{ethernet}_pfc_priorities_priority_state_pfc_on_total_rx_time");
    let lldp = "lldp_interfaces_interface_neighbors_neighbor_state";

    let lines = vec![
        format!("{state}_counters_out_octets {}", now.octets_out),
        format!("{state}_counters_in_octets {}", now.octets_in),
        format!("{state}_oper_status{{oper_status=\"UP\"}} 1"),
        format!("{ethernet}_state_port_speed{{port_speed=\"SPEED_100GB\"}} 1"),
        format!("{pfc}{{priority_index=\"0\"}} 0"),
        format!(
            "{pfc}{{priority_index=\"3\"}} {}000",
            now.paused_microseconds
        ),
        format!(
            "{lldp}_system_name{{neighbor_id=\"7\",system_name=\"{}\"}} 1",
            far.system
        ),
        format!(
            "{lldp}_port_id{{neighbor_id=\"7\",port_id=\"{}\"}} 1",
            far.name
        ),
    ];
    let labels = format!(
        "source=\"{}:6030\",interface_name=\"{}\"",
        port.system, port.name
    );
    (labels, lines)
}

fn node_exporter(port: &Interface, _: &Interface, now: &Reading) -> (String, Vec<String>) {
    let device = format!("{{device=\"{}\"}}", port.name);
    let paused = now.paused_microseconds;

    let lines = vec![
        format!(
            "node_ethtool_transmitted_bytes_phy{device} {}",
            now.octets_out
        ),
        format!("node_ethtool_received_bytes_phy{device} {}", now.octets_in),
        format!("node_ethtool_received_prio3_pause_duration{device} {paused}"),
        format!("node_network_speed_bytes{device} 12500000000"),
        format!("node_network_carrier{device} 1"),
        format!("node_uname_info{{nodename=\"{}\"}} 1", port.system),
    ];
    (format!("instance=\"mgmt-{}:9100\"", port.system), lines)
}

/// A site's own names, with no LLDP and with a job's name that would end a careless query.
fn homemade(port: &Interface, _: &Interface, now: &Reading) -> (String, Vec<String>) {
    let lines = vec![
        format!("sent_bits {}", now.octets_out * 8),
        format!("received_bits {}", now.octets_in * 8),
        format!(
            "paused_ms{{class=\"3\"}} {}",
            now.paused_microseconds / 1000
        ),
    ];
    let job = r#"job="a\"} (b""#;
    (
        format!("{job},box=\"{}\",link=\"{}\"", port.system, port.name),
        lines,
    )
}

const HOMEMADE: &str = r#"
select = { job = 'a"} (*' }
node_label = "box"
interface_label = "link"
priority_label = "class"
gbps = 100

[counters]
ifHCOutOctets = { metric = "sent_bits", scale = 0.125 }
ifHCInOctets = { metric = "received_bits", scale = 0.125 }
"rx_prio#_pause_duration" = { metric = "paused_ms", scale = 1e-3 }
"#;

/// A Prometheus that has the small incast from these exporters, and its hosts from node_exporter.
fn serve(folder: &Folder, of_switches: &[Exporter]) -> Server {
    let case = small_incast();
    let of_hosts: &[Exporter] = &[node_exporter];
    let mut samples = Samples::default();

    for port in &case.interfaces {
        let exporters = if port.is_on_switch {
            of_switches
        } else {
            of_hosts
        };

        for exporter in exporters {
            for reading in &port.readings {
                let (labels, lines) = exporter(port, &case.interfaces[port.peer], reading);
                samples.scrape(reading.time, &labels, &lines.join("\n"));
            }
        }
    }

    samples.serve(folder)
}

#[test]
fn gnmics_presets_give_the_root_and_tie_hosts_to_their_switches() {
    let folder = Folder::new();
    let server = serve(&folder, &[sonic, arista]);

    for preset in ["gnmic-sonic", "gnmic-arista"] {
        let input = format!(
            "{} --mapping {preset} --mapping node-exporter --json",
            server.flags
        );

        let diagnosis = folder.fabtop(&format!("diagnose {input}"));
        assert_eq!(roots(&diagnosis), [small_root()]);
        assert_eq!(diagnosis.err, "");

        let discovery = folder.fabtop(&format!("discover {input}"));
        assert_eq!(discovery.links().len(), 6);
        assert_eq!(discovery.json()["nodes"].as_array().unwrap().len(), 7);

        let counters = folder.fabtop(&format!("counters {input}"));
        let paused =
            json!({"node": "leaf02", "port": "Ethernet1", "name": "rx_prio3_pause_duration"});
        assert_eq!(counters.row(paused)["raw"], 1000);
    }
}

#[test]
fn a_sites_mapping_takes_its_cables_from_files() {
    let folder = Folder::new();
    small_incast().write(&folder, "case");
    folder.write("site.toml", HOMEMADE);
    let server = serve(&folder, &[homemade]);

    for cables in ["case/lldp", "case/plan.csv"] {
        let line = format!(
            "diagnose {} --mapping site.toml {cables} --json",
            server.flags
        );

        assert_eq!(roots(&folder.fabtop(&line)), [small_root()], "{cables}");
    }
}

#[test]
fn a_mapping_that_is_wrong_or_finds_nothing_is_refused() {
    let folder = Folder::new();
    folder.write("typo.toml", "extends = 'snmp'\nnode_lable = 'box'\n");
    folder.write("label.toml", HOMEMADE.replace("\"link\"", "\"port\""));
    folder.write("copy.toml", fabtop("mapping gnmic-arista").out);
    let server = serve(&folder, &[homemade]);

    for (mapping, words) in [
        ("typo.toml", "typo.toml:2: unknown field `node_lable`"),
        ("label.toml", "check the mapping's `interface_label`"),
        ("copy.toml", "holds no counter of the mapping copy.toml"),
        (
            "snmp --mapping node-exporter",
            "holds no counter of the mapping snmp",
        ),
        ("snpm", "the presets are snmp, "),
    ] {
        let line = format!("diagnose {} --mapping {mapping}", server.flags);
        folder.fabtop(&line).refuses(words);
    }

    let without = folder.fabtop(&format!("diagnose {}", server.flags));
    without.refuses("add --mapping");
}

/// What the real node_exporter says of a veth pair, in a network of its own.
const SCRAPE_VETH: &str = "
mount -t sysfs none /sys
ip link set lo up
ip link add name eth2 type veth peer name eth3
ip link set eth2 up
ip link set eth3 up
prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \\
    --collector.ethtool --collector.netclass --collector.uname 2>/dev/null &
curl --silent --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused 127.0.0.1:9100/metrics
kill $!
";

/// A veth has none of an adapter's counters, so one of its own shows how all are renamed.
#[test]
fn the_real_node_exporter_names_things_as_its_preset_expects() {
    let folder = Folder::new();
    folder.write("scrape", SCRAPE_VETH);
    let answer = folder.tool("unshare --map-root-user --net --mount sh -e scrape");

    let renamed = |name: &str| {
        let name = name.replace('.', "_");
        let words = name.split('_').map(|word| match word {
            "rx" => "received",
            "tx" => "transmitted",
            other => other,
        });
        format!("node_ethtool_{}", Vec::from_iter(words).join("_"))
    };

    let preset: toml::Table = fabtop("mapping node-exporter").out.parse().unwrap();
    for (name, entry) in preset["counters"].as_table().unwrap() {
        assert_eq!(entry["metric"].as_str().unwrap(), renamed(name));
    }

    let mapping = format!(
        "extends = 'node-exporter'\n[counters]\nifInDiscards.metric = '{}'\nifOutErrors.metric = '{}'",
        renamed("rx_queue_0_drops"),
        renamed("tx_queue_0_xdp_xmit_errors")
    );
    folder.write("veth.toml", mapping);

    let mut samples = Samples::default();
    samples.scrape(super::START, "instance=\"192.0.2.1:9100\"", &answer);
    samples.scrape(
        super::START + time::SECOND,
        "instance=\"192.0.2.1:9100\"",
        &answer,
    );
    let server = samples.serve(&folder);

    let ports = folder.fabtop(&format!("ports {} --mapping veth.toml", server.flags));

    let host = folder.tool("uname -n");
    assert_eq!(ports.err, "");
    ports
        .says(host.trim())
        .says("eth3")
        .says("10 Gb/s")
        .says("ctive");
}
