//! Switches played by snmpsim, and read by snmp_exporter with the module that fabtop ships.

use super::{Samples, roots, small_incast, small_root};
use crate::as_ethernet::{EthernetCase, Interface};
use crate::support::{Folder, Run, fixture, get, text};
use fabtop_lab::{Daemon, eventually, free_port, sample};
use fabtop_model::Nanos;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::net::UdpSocket;
use std::process::Stdio;

const IF_X_TABLE: &str = "1.3.6.1.2.1.31.1.1.1";
const LLDP: &str = "1.0.8802.1.1.2.1";

/// The first reading of each count of octets is just below where the exporter wraps it.
const BEFORE_WRAP: u64 = (1 << 53) - 1_000_000;

/// One switch at one time, which snmpsim plays for a community of its own.
struct Walk {
    address: String,
    time: Nanos,
    records: String,
}

/// A switch's objects at one reading, as snmpsim's records.
fn records(case: &EthernetCase, ports: &[&Interface], step: usize) -> String {
    let name = &ports[0].system;
    let mut lines = vec![format!("1.3.6.1.2.1.1.5.0|4|{name}")];

    for (number, port) in (1..).zip(ports) {
        // LLDP numbers the ports in its own way.
        let index = 100 + number;
        let first = &port.readings[0];
        let now = &port.readings[step];
        let received = BEFORE_WRAP + now.octets_in - first.octets_in;
        let sent = BEFORE_WRAP + now.octets_out - first.octets_out;
        let paused = now.paused_microseconds;

        let far = &case.interfaces[port.peer];
        let far_id = if far.is_on_switch {
            format!("4|{}", far.name)
        } else {
            format!("4x|0c42a1ff{:04x}", port.peer)
        };

        lines.extend([
            format!("1.3.6.1.2.1.2.2.1.8.{index}|2|1"),
            format!("{IF_X_TABLE}.1.{index}|4|{}", port.name),
            format!("{IF_X_TABLE}.6.{index}|70|{received}"),
            format!("{IF_X_TABLE}.10.{index}|70|{sent}"),
            format!("{IF_X_TABLE}.15.{index}|66|{}", port.gbps * 1e3),
            format!("1.3.6.1.4.1.33049.15.1.1.1.9.{index}.3|70|{paused}"),
            format!("{LLDP}.3.7.1.3.{number}|4|{}", port.name),
            format!("{LLDP}.4.1.1.7.{step}.{number}.1|{far_id}"),
            format!("{LLDP}.4.1.1.8.{step}.{number}.1|4|{}", far.name),
            format!("{LLDP}.4.1.1.9.{step}.{number}.1|4|{}.example", far.system),
        ]);
    }

    lines.sort_by_cached_key(|line| {
        let (oid, _) = line.split_once('|').unwrap();
        let numbers = oid.split('.').map(|number| number.parse().unwrap());
        numbers.collect::<Vec<u32>>()
    });
    lines.join("\n") + "\n"
}

fn walks(case: &EthernetCase) -> Vec<Walk> {
    let mut switches = BTreeMap::<&str, Vec<&Interface>>::new();
    for port in case.interfaces.iter().filter(|port| port.is_on_switch) {
        switches.entry(&port.system).or_default().push(port);
    }

    let mut walks = Vec::new();
    for (number, ports) in switches.values().enumerate() {
        for (step, reading) in ports[0].readings.iter().enumerate() {
            walks.push(Walk {
                address: format!("192.0.2.{number}:161"),
                time: reading.time,
                records: records(case, ports, step),
            });
        }
    }

    walks
}

fn start(folder: &Folder, program: &str, flags: &str) -> Daemon {
    let mut command = folder.command(program);
    command.args(flags.split_whitespace());
    command.env("SNMPSIM_ALLOW_ROOT", "true");

    Daemon::start(command.stdout(Stdio::null()).stderr(Stdio::null()))
}

fn diagnose(case: &EthernetCase) -> Run {
    let folder = Folder::new();
    let walks = walks(case);

    let module = std::fs::read_to_string(fixture("../../../../deploy/snmp.yml")).unwrap();
    let mut modules = String::new();
    for (index, walk) in walks.iter().enumerate() {
        folder.write(&format!("walks/walk{index}.snmprec"), &walk.records);

        let heading = format!("\nwalk{index}:\n  auth: {{community: walk{index}}}");
        write!(modules, "{}", module.replace("\nfabtop:", &heading)).unwrap();
    }
    folder.write("snmp.yml", modules).write("cache/empty", "");

    let agent = UdpSocket::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let flags = format!("--data-dir=./walks --cache-dir=./cache --agent-udpv4-endpoint={agent}");
    let _snmpsim = start(&folder, "snmpsim-command-responder", &flags);

    let exporter = format!("127.0.0.1:{}", free_port());
    let flags = format!("--config.file=snmp.yml --web.listen-address={exporter}");
    let _exporter = start(&folder, "prometheus-snmp-exporter", &flags);

    let mut samples = Samples::default();
    for (index, walk) in walks.iter().enumerate() {
        let mut answer = String::new();
        eventually("a walk", || {
            answer = get(&format!(
                "http://{exporter}/snmp?module=walk{index}&target={agent}"
            ));
            answer.contains("ifHCOutOctets{")
        });

        samples.scrape(
            walk.time,
            &format!("instance=\"{}\"", walk.address),
            &answer,
        );
    }

    let server = samples.serve(&folder);
    folder.fabtop(&format!("diagnose {} --mapping snmp --json", server.flags))
}

#[test]
fn the_root_of_an_incast_is_named_through_snmp() {
    let result = diagnose(&small_incast());

    assert_eq!(roots(&result), [small_root()]);
    result.says("gpu03.example eth2");
    assert_eq!(result.err, "");
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn the_root_of_htsims_incast_is_named_through_snmp() {
    let folder = Folder::new();
    let archive = sample("outside-simulators/cases.tar.xz");
    folder.tool(&format!("tar -xf {} ./htsim-incast-02", archive.display()));
    let case = EthernetCase::read(&folder.path("htsim-incast-02"));
    let truth: Value = serde_json::from_str(&folder.read("htsim-incast-02/truth.json")).unwrap();

    let named = roots(&diagnose(&case));

    let [root] = &named[..] else {
        panic!("{named:?}")
    };
    let root = case.original(root);
    let cause = &truth["causes"][0][0];
    assert_eq!(root.node.to_string(), text(&cause[0]));
    assert_eq!(root.port.to_string(), cause[1].to_string());
}
