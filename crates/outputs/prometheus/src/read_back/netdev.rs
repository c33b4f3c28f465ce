//! A port's network interface, from the labels of stored series.

use super::series::LabelSet;
use crate::families::NEIGHBOUR_INFO;
use fabtop_model::{Neighbour, Port};

/// Enters what a series of `fabtop_port_netdev_info` or `fabtop_port_neighbour_info` says.
pub fn describe(port: &mut Port, labels: &LabelSet) {
    let netdev = port.netdev.get_or_insert_default();

    if labels.metric() == NEIGHBOUR_INFO.name {
        netdev.neighbours.push(Neighbour {
            interface: labels.text("interface").into(),
            system: labels.text("peer_system").into(),
            port: labels.text("peer_interface").into(),
        });
        return;
    }

    let words = |name| labels.text(name).split_whitespace();
    let is_known = |name| labels.get(name).is_some();

    netdev.name = labels.text("netdev").into();
    netdev.members = words("members").map(String::from).collect();
    netdev.vlans = words("vlans").map(String::from).collect();
    netdev.addresses = words("addresses").map(String::from).collect();
    netdev.mac = labels.get("mac").map(String::from);
    netdev.mtu = labels.number("mtu");

    let priorities = words("pfc").filter_map(|word| word.parse().ok());
    netdev.pfc_priorities = is_known("pfc").then(|| priorities.collect());

    let pairs = words("dscp").filter_map(dscp_and_priority);
    netdev.dscp_priorities = is_known("dscp").then(|| pairs.collect());

    port.mtu = labels.number("rdma_mtu");
}

fn dscp_and_priority(word: &str) -> Option<(u8, u8)> {
    let (dscp, priority) = word.split_once(':')?;
    Some((dscp.parse().ok()?, priority.parse().ok()?))
}
