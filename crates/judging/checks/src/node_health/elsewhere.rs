//! What other hosts, and a baseline, show that a host's listing should have.

use super::hosts::{self, CLEAR_MAJORITY, Host, is_active, is_disabled};
use fabtop_model::text::printable;
use fabtop_model::{AbsentAdapter, LinkLayer, Port, PortId, Topology, hostlist};
use std::collections::{BTreeMap, BTreeSet};

/// Whether RoCE calls the port disabled, and nothing says whether it only lacks a signal.
pub fn may_lack_signal(port: &Port) -> bool {
    port.link_layer == LinkLayer::Ethernet && is_disabled(port) && port.is_switched_on.is_none()
}

/// Those of such ports whose device is up on a clear majority of the hosts.
pub fn up_on_other_hosts(topology: &Topology, hosts: &[Host]) -> BTreeSet<PortId> {
    let mut namesakes: BTreeMap<_, Vec<PortId>> = BTreeMap::new();
    for port in hosts.iter().flat_map(|host| &host.ports) {
        if let Some(device) = device(topology, port.id) {
            let place = (&port.kind, device, topology[port.id].number);
            namesakes.entry(place).or_default().push(port.id);
        }
    }

    let mut found = BTreeSet::new();
    for mut ports in namesakes.into_values() {
        let all = ports.len();
        let up = ports.iter().filter(|&&port| is_active(&topology[port]));
        let up = up.count();

        if up >= (all - up) * CLEAR_MAJORITY {
            ports.retain(|&port| may_lack_signal(&topology[port]));
            found.extend(ports);
        }
    }

    found
}

fn device(topology: &Topology, port: PortId) -> Option<&str> {
    Some(&topology.node_of(port).local.as_ref()?.device)
}

/// What a baseline lists as active, and the input does not list.
#[derive(Default)]
pub struct Unlisted {
    /// By the key of a host that still lists others.
    pub devices: BTreeMap<String, Vec<AbsentAdapter>>,
    hosts: Vec<String>,
}

impl Unlisted {
    pub fn since(baseline: &Topology, now: &Topology, hosts: &[Host]) -> Unlisted {
        let by_key: BTreeMap<&str, &Host> = hosts.iter().map(|host| (&*host.key, host)).collect();
        let mut unlisted = Unlisted::default();

        for earlier in hosts::find(baseline) {
            // `link-down` tells of the links whose cables are known.
            let was_up =
                |&port: &PortId| is_active(&baseline[port]) && baseline[port].peer.is_none();
            let ports = earlier.ports.iter().map(|port| port.id).filter(was_up);
            let mut gone: BTreeSet<&str> =
                ports.filter_map(|port| device(baseline, port)).collect();
            if gone.is_empty() {
                continue;
            }

            let Some(host) = by_key.get(&*earlier.key) else {
                unlisted.hosts.push(earlier.key);
                continue;
            };

            // Counters alone list no devices, and a live host may be read with `--device`.
            let mut ports: Vec<PortId> = host.ports.iter().map(|port| port.id).collect();
            let has_listing = ports.iter().any(|&port| now[port].state.is_some());
            if !has_listing || now.local_hosts.contains_key(&host.key) {
                continue;
            }

            ports.extend(&host.other_ports);
            for name in ports.into_iter().filter_map(|port| device(now, port)) {
                gone.remove(name);
            }

            let absent = |name: &str| AbsentAdapter {
                device: Some(name.into()),
                ..AbsentAdapter::default()
            };
            let devices = gone.into_iter().map(absent).collect();
            unlisted.devices.insert(earlier.key, devices);
        }

        unlisted
    }

    /// A host that is left out may be dead, or may not have been asked.
    pub fn note(&self) -> Option<String> {
        if self.hosts.is_empty() {
            return None;
        }

        Some(format!(
            "The baseline also has {}, of which the input says nothing.",
            printable(&hostlist::compress(&self.hosts))
        ))
    }
}
