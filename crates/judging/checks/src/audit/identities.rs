//! What should be unique, and what should be the same.

use super::{Check, Finding};
use super::{Outcome, needs};
use fabtop_model::text::{count, listed, printable};
use fabtop_model::{Node, PortId, Severity, Topology};
use std::collections::{BTreeMap, BTreeSet};

fn groups<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups: BTreeMap<K, Vec<V>> = BTreeMap::new();
    pairs
        .into_iter()
        .for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// A port by which to name a node.
fn first_port(topology: &Topology, node: &Node) -> Option<PortId> {
    node.ports()
        .find(|&port| topology[port].peer.is_some())
        .or(node.ports().next())
}

/// Where ports are, since their own names are in doubt.
fn whereabouts(topology: &Topology, ports: &[PortId]) -> String {
    listed(
        ports.iter().map(|&port| {
            topology[port].peer.map_or(topology.label(port), |peer| {
                format!("{} on {}", topology.label(port), topology.label(peer))
            })
        }),
        4,
    )
}

fn has_links(topology: &Topology) -> Result<(), &'static str> {
    needs(topology.links().next().is_some(), "the input has no links")
}

pub fn guids(topology: &Topology) -> Outcome {
    has_links(topology)?;
    let nodes = groups(
        topology
            .nodes()
            .iter()
            .filter_map(|node| Some((node.id.guid()?, first_port(topology, node)?))),
    );
    let ports = groups(
        topology
            .port_ids()
            .filter_map(|port| Some((topology[port].guid?, port))),
    );
    let mut reported = BTreeSet::new();
    let repeated = nodes.into_iter().chain(ports).filter(|(_, ports)| {
        ports.len() > 1
            && reported.insert(
                ports
                    .iter()
                    .map(|&port| topology[port].node)
                    .collect::<BTreeSet<_>>(),
            )
    });
    let finding = |(guid, ports): (_, Vec<PortId>)| {
        let finding = Finding::new(
            Check::DuplicateGuid,
            Severity::Critical,
            guid,
            format!("GUID {guid}"),
        )
        .at(topology, ports.iter().copied());
        finding.says(
            format!(
                "It is used {}: {}.",
                count(ports.len(), "time"),
                whereabouts(topology, &ports)
            ),
            "burn a GUID of its own into each device (`flint sg`); until then, unplug all but one.",
        )
    };
    Ok(repeated.map(finding).collect())
}

pub fn lids(topology: &Topology) -> Outcome {
    needs(
        topology
            .ports()
            .iter()
            .any(|port| port.lid.is_some() && port.peer.is_some()),
        "the input has no LIDs of a subnet",
    )?;
    let in_subnet = topology
        .port_ids()
        .filter(|&port| topology[port].peer.is_some() || topology[port].number == 0);
    let mut holders =
        groups(in_subnet.flat_map(|port| topology[port].lids().map(move |lid| (lid, port))));
    let mut reported = BTreeSet::new();
    holders.retain(|_, ports| ports.len() > 1 && reported.insert(ports.clone()));
    let finding = |(lid, ports): (_, Vec<PortId>)| {
        let finding = Finding::new(
            Check::DuplicateLid,
            Severity::Critical,
            lid,
            format!("LID {lid}"),
        )
        .at(topology, ports.iter().copied());
        finding.says(
            format!("{} answer to it: {}.", count(ports.len(), "port"), whereabouts(topology, &ports)),
            "let the subnet manager assign LIDs afresh (`opensm -r`), and look for a second master.",
        )
    };
    Ok(holders.into_iter().map(finding).collect())
}

pub fn descriptions(topology: &Topology) -> Outcome {
    has_links(topology)?;
    let named = topology
        .nodes()
        .iter()
        .filter(|node| !node.is_unnamed() && !node.is_aggregation() && node.alias.is_none());
    let finding = |(description, nodes): (&str, Vec<&Node>)| {
        // Where only port GUIDs are known, an adapter's two ports pass for two nodes.
        let sure = nodes
            .iter()
            .all(|node| node.is_host_adapter() && !node.known_by_port);
        let finding = Finding::new(
            Check::DuplicateDescription,
            if sure {
                Severity::Warning
            } else {
                Severity::Info
            },
            printable(description),
            format!("\"{}\"", printable(description)),
        );
        let summary = format!(
            "{} have this description: {}.",
            count(nodes.len(), "node"),
            listed(nodes.iter().map(|node| &node.id), 4)
        );
        finding
            .at(
                topology,
                nodes.iter().filter_map(|node| first_port(topology, node)),
            )
            .says(
                summary,
                "run rdma-ndd on the hosts, or name the nodes in a node name map.",
            )
            .weighing(nodes.len() as f64)
    };
    Ok(groups(named.map(|node| (node.description.trim(), node)))
        .into_iter()
        .filter(|(_, nodes)| nodes.len() > 1)
        .map(finding)
        .collect())
}

pub fn firmware(topology: &Topology) -> Outcome {
    needs(
        topology.nodes().iter().any(|node| node.firmware.is_some()),
        "firmware versions are known only on a host, and from ibstat or ibdiagnet2",
    )?;
    let model = |node: &Node| {
        node.board
            .clone()
            .or(node.model.clone())
            .unwrap_or_else(|| format!("device {:#06x}", node.device_id))
    };
    let finding = |(model, nodes): (String, Vec<&Node>)| {
        let mut versions: Vec<_> = groups(
            nodes
                .into_iter()
                .filter_map(|node| Some((node.firmware.as_deref()?, node))),
        )
        .into_iter()
        .collect();
        versions.sort_by_key(|(_, nodes)| nodes.len());
        let ((common, most), odd) = versions.split_last().filter(|(_, odd)| !odd.is_empty())?;
        let others = listed(
            odd.iter().map(|(version, nodes)| {
                format!(
                    "{} on {}",
                    printable(version),
                    listed(nodes.iter().map(|node| node.name()), 3)
                )
            }),
            3,
        );
        let finding = Finding::new(
            Check::FirmwareMismatch,
            Severity::Warning,
            printable(&model),
            printable(&model),
        )
        .at(
            topology,
            odd.iter()
                .flat_map(|(_, nodes)| nodes)
                .filter_map(|node| first_port(topology, node)),
        );
        Some(finding.says(
            format!(
                "Firmware {} is on {}, but {others}.",
                printable(common),
                count(most.len(), "device")
            ),
            "bring like devices to one version; `ibv_devinfo` shows it on each host.",
        ))
    };
    Ok(
        groups(topology.nodes().iter().map(|node| (model(node), node)))
            .into_iter()
            .filter_map(finding)
            .collect(),
    )
}
