//! A case of the outside simulators as the Ethernet fabric that htsim really models.
//!
//! Switches get names and interfaces, data becomes octets, and waits become the time for which
//! priority 3 was paused. No GUID, LID or tick is left.

use crate::outside::read_case;
use crate::support::Folder;
use fabtop_model::{Collector, Frame, Nanos, PortId, PortRef, Topology, time};
use serde_json::json;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

/// The tick in which the cases' waits are written.
const TICK_NANOSECONDS: u64 = 4;

/// The cases count data in words.
const WORD_BYTES: u64 = 4;

/// A port's counters at one time.
pub struct Reading {
    pub time: Nanos,
    pub octets_out: u64,
    pub octets_in: u64,
    pub paused_microseconds: u64,
}

/// A cabled port of a switch or a host.
pub struct Interface {
    pub system: String,
    pub name: String,
    pub is_on_switch: bool,
    pub gbps: f64,
    /// The far end's index among the fabric's interfaces.
    pub peer: usize,
    pub readings: Vec<Reading>,
    /// The port as `truth.json` names it.
    pub original: PortRef,
}

/// One rewritten case.
pub struct EthernetCase {
    pub interfaces: Vec<Interface>,
}

impl Interface {
    fn new(topology: &Topology, port: PortId, peer: usize) -> Interface {
        let node = topology.node_of(port);
        let number = topology[port].number;

        let (system, name) = if node.is_switch() {
            (node.name(), format!("Ethernet{number}"))
        } else {
            (node.host(), format!("eth{number}"))
        };

        Interface {
            system,
            name,
            is_on_switch: node.is_switch(),
            gbps: topology.link_rate(port).unwrap().nominal_gbps().unwrap(),
            peer,
            readings: Vec::new(),
            original: topology.reference(port),
        }
    }

    /// The port as a finding names it.
    pub fn reference(&self) -> PortRef {
        let mut topology = Topology::default();

        let port = if self.is_on_switch {
            topology.switch_interface(&self.system, &self.name)
        } else {
            topology.host_interface(&self.system, &self.name)
        };
        topology.reference(port)
    }
}

impl EthernetCase {
    /// Rewrites the case in this folder.
    pub fn read(case: &Path) -> EthernetCase {
        let mut files = read_case(case);
        let topology = files.topology();

        let mut interfaces = Vec::new();
        let mut indices = BTreeMap::new();
        for (near, far) in topology.links() {
            let first = interfaces.len();
            indices.extend([(near, first), (far, first + 1)]);
            interfaces.push(Interface::new(&topology, near, first + 1));
            interfaces.push(Interface::new(&topology, far, first));
        }

        let mut frame = Frame::default();
        while files.read(&mut frame, &mut Vec::new()) {
            for (index, port) in frame.layout.ports() {
                let owner = &frame.layout.owners[index];
                let raw = |name| {
                    let slot = owner.first + owner.set.position(name).unwrap();
                    frame.get(slot).unwrap()
                };

                interfaces[indices[&port]].readings.push(Reading {
                    time: frame.times[index],
                    octets_out: raw("PortXmitData") * WORD_BYTES,
                    octets_in: raw("PortRcvData") * WORD_BYTES,
                    paused_microseconds: raw("PortXmitWait") * TICK_NANOSECONDS / 1000,
                });
            }
        }

        EthernetCase { interfaces }
    }

    /// The port of the original case that a finding's port is.
    pub fn original(&self, port: &PortRef) -> PortRef {
        let mut interfaces = self.interfaces.iter();
        let found = interfaces.find(|one| one.reference() == *port);

        found.expect("the port is of this case").original.clone()
    }

    /// Writes `counters.csv`, `plan.csv`, and each switch's neighbours in `lldp`, under `name`.
    pub fn write(&self, folder: &Folder, name: &str) {
        folder.write(&format!("{name}/counters.csv"), self.counter_table());
        folder.write(&format!("{name}/plan.csv"), self.plan());

        let mut tables: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for near in self.interfaces.iter().filter(|one| one.is_on_switch) {
            let far = &self.interfaces[near.peer];

            tables
                .entry(&near.system)
                .or_default()
                .push(json!({&near.name: {
                    "chassis": {&far.system: {"id": {"type": "local", "value": far.system}}},
                    "port": {"id": {"type": "ifname", "value": far.name}},
                }}));
        }

        for (switch, entries) in tables {
            let document = json!({"lldp": {"interface": entries}});
            folder.write(
                &format!("{name}/lldp/{switch}.json"),
                format!("{document:#}\n"),
            );
        }
    }

    fn counter_table(&self) -> String {
        let mut table = String::from(
            "timestamp,node,interface,gbps,ifHCOutOctets,ifHCInOctets,rx_prio3_pause_duration\n",
        );

        for port in &self.interfaces {
            for reading in &port.readings {
                writeln!(
                    table,
                    "{},{},{},{},{},{},{}",
                    time::rfc3339(reading.time),
                    port.system,
                    port.name,
                    port.gbps,
                    reading.octets_out,
                    reading.octets_in,
                    reading.paused_microseconds
                )
                .unwrap();
            }
        }

        table
    }

    fn plan(&self) -> String {
        let mut plan = String::from("from,from_port,to,to_port,rate\n");

        for near in self.interfaces.iter().step_by(2) {
            let far = &self.interfaces[near.peer];
            let cells = [&near.system, &near.name, &far.system, &far.name];

            writeln!(
                plan,
                "{},{}G",
                cells.map(String::as_str).join(","),
                near.gbps
            )
            .unwrap();
        }

        plan
    }
}
