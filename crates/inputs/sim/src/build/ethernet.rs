//! The same cabling as an Ethernet fabric, which has names in place of GUIDs, numbers and LIDs.

use fabtop_model::{NodeId, PortId, PortState, Topology};
use std::collections::{HashMap, HashSet};

const GBPS_PER_BYTE_RATE: f64 = 8.0 / 1e9;

/// Copies the cables and their rates. Port 3 of a switch becomes `Ethernet3`, and a host's cabled
/// ports become `eth0`, `eth1` and so on.
pub fn ethernet(cabling: &Topology) -> Topology {
    let switch_names = switch_names(cabling);
    let mut interfaces_by_host: HashMap<String, usize> = HashMap::new();
    let mut copies: HashMap<PortId, PortId> = HashMap::new();
    let mut topology = Topology::default();

    for port in cabling.port_ids() {
        let is_end = |port| {
            let node = cabling.node_of(port);
            node.is_switch() || node.is_host_adapter()
        };
        if !is_end(port) || !cabling[port].peer.is_some_and(is_end) {
            continue;
        }

        let copy = if let Some(switch) = switch_names.get(&cabling[port].node) {
            let numbered = format!("Ethernet{}", cabling[port].number);
            let interface = cabling[port].interface.as_deref().unwrap_or(&numbered);
            topology.switch_interface(switch, interface)
        } else {
            let host = cabling.node_of(port).host();
            let interfaces = interfaces_by_host.entry(host.clone()).or_default();
            let interface = format!("eth{interfaces}");
            *interfaces += 1;
            topology.host_interface(&host, &interface)
        };

        let bytes = cabling[port].capacity();
        topology[copy].stated_gbps = bytes.map(|bytes| (bytes * GBPS_PER_BYTE_RATE) as f32);
        topology[copy].state = Some(PortState::Active);
        copies.insert(port, copy);
    }

    for (near, far) in cabling.links() {
        if let (Some(&near), Some(&far)) = (copies.get(&near), copies.get(&far)) {
            topology.connect(near, far);
        }
    }

    topology.simulated = cabling.simulated;
    topology
}

/// An Ethernet switch is known by its name, so one whose name is taken gets its id added.
fn switch_names(cabling: &Topology) -> HashMap<NodeId, String> {
    let mut taken = HashSet::new();
    let mut names = HashMap::new();

    for switch in cabling.switches() {
        let mut name = cabling[switch].name();
        if !taken.insert(name.clone()) {
            name = format!("{name}-{}", cabling[switch].id);
        }
        names.insert(switch, name);
    }

    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::topology;

    #[test]
    fn each_rail_is_one_interface_name() {
        let rails = ethernet(&topology("rails:2,2").unwrap());

        let ends = |port: PortId| [port, rails[port].peer.unwrap()].map(|end| rails.label(end));
        let last = rails.host_ports().last().unwrap();
        assert!(ends(last)[0].starts_with("gpu002 eth1"), "{:?}", ends(last));
        assert_eq!(ends(last)[1], "leaf02[Ethernet2]");
        assert_eq!(rails[last].stated_gbps, Some(200.0));
    }

    #[test]
    fn switches_of_one_name_stay_apart() {
        let mut cabling = topology("fat-tree:2,1,2").unwrap();
        for switch in cabling.switches().collect::<Vec<_>>() {
            cabling[switch].description = "switch".into();
        }

        let copy = ethernet(&cabling);

        assert_eq!(copy.switches().count(), 4);
        assert_eq!(copy.links().count(), 6);
    }
}
