//! The metrics that describe the network interfaces below RoCE ports.
//!
//! They are apart from `port_info`, whose series would otherwise not be those of the release.

use crate::families::{NEIGHBOUR_INFO, NETDEV_INFO};
use crate::text::{Labels, Text};
use fabtop_model::{Netdev, Port};
use std::collections::BTreeSet;

/// Describes the interface and the neighbours of each port, which comes with its labels.
pub fn write<'a>(ports: impl Iterator<Item = (&'a Labels, &'a Port)>, text: &mut Text) {
    // A set, since one repeated series would spoil the whole scrape.
    let mut neighbours = BTreeSet::new();

    text.heading(NETDEV_INFO);
    for (labels, port) in ports {
        let Some(netdev) = &port.netdev else {
            continue;
        };

        let settings = with_settings(labels.clone(), netdev).with_optional("rdma_mtu", port.mtu);
        text.sample(NETDEV_INFO, &settings, 1);

        for neighbour in &netdev.neighbours {
            let labels = labels
                .clone()
                .with("interface", &neighbour.interface)
                .with("peer_system", &neighbour.system)
                .with("peer_interface", &neighbour.port);
            neighbours.insert(labels);
        }
    }

    text.heading(NEIGHBOUR_INFO);
    for labels in &neighbours {
        text.sample(NEIGHBOUR_INFO, labels, 1);
    }
}

fn with_settings(labels: Labels, netdev: &Netdev) -> Labels {
    let pfc = netdev.pfc_priorities.as_deref();
    let dscp = netdev.dscp_priorities.as_deref();
    let pair = |(dscp, priority): &(u8, u8)| format!("{dscp}:{priority}");

    labels
        .with("netdev", &netdev.name)
        .with("members", netdev.members.join(" "))
        .with("vlans", netdev.vlans.join(" "))
        .with("addresses", netdev.addresses.join(" "))
        .with_optional("mac", netdev.mac.as_ref())
        .with_optional("mtu", netdev.mtu)
        .with_optional("pfc", pfc.map(|pfc| known_list(pfc, u8::to_string)))
        .with_optional("dscp", dscp.map(|dscp| known_list(dscp, pair)))
}

/// An empty label is no label, which would mean that the list is not known.
fn known_list<T>(items: &[T], word: impl Fn(&T) -> String) -> String {
    if items.is_empty() {
        return "none".to_owned();
    }

    items.iter().map(word).collect::<Vec<_>>().join(" ")
}
