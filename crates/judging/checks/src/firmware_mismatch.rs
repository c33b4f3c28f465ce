//! `firmware-mismatch`: devices of one model run older firmware than others of that model.

use crate::advice::hosts_of;
use crate::duplicates::{first_port, group_by_key};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, require,
};
use fabtop_model::text::{count, listed, printable, shell_word};
use fabtop_model::{
    MELLANOX_VENDOR_ID, Needs, Node, NodeId, Place, Repair, Severity, Topology, hostlist,
};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_topology("firmware-mismatch", Needs::TOPOLOGY, judge);

/// How many devices, or ranges of them, a sentence names. The repairs list all.
const MAX_NAMED: usize = 8;

/// The virtual functions of every chip since ConnectX-6 Dx have this one model and device id.
const ANY_VIRTUAL_FUNCTION: &str = "MT4126";
const ANY_VIRTUAL_FUNCTION_ID: u16 = 0x101e;

struct MixedFirmware {
    model: String,
    newest: Version,
    /// The other versions, oldest first.
    older: Vec<Version>,
}

/// One version of the firmware, and the devices that run it.
struct Version {
    name: String,
    nodes: Vec<NodeId>,
}

fn judge(view: &View) -> Verdict {
    let topology = view.topology;

    let models = topology
        .node_ids()
        .filter(|&node| topology[node].firmware.is_some())
        // An aggregation node is part of its switch, and has no firmware to burn.
        .filter(|&node| !topology[node].is_aggregation())
        .map(|node| (model(&topology[node]), node));
    let by_model = group_by_key(models);
    require(
        !by_model.is_empty(),
        "firmware versions are known only on a host, and from ibstat or ibdiagnet2",
    )?;

    let detections: Vec<Detection> = by_model
        .iter()
        .filter_map(|(model, nodes)| detect(topology, model, nodes))
        .collect();

    Ok(detections.into())
}

fn is_virtual_function(node: &Node) -> bool {
    node.model.as_deref() == Some(ANY_VIRTUAL_FUNCTION) || node.device_id == ANY_VIRTUAL_FUNCTION_ID
}

/// The most exact name that the input has for the node's hardware.
fn model(node: &Node) -> String {
    if let Some(board) = &node.board {
        return board.clone();
    }

    let model = match &node.model {
        Some(model) => model.clone(),
        None if node.device_id == 0 => format!("unknown {}", node.kind.name()),
        None => format!("device {:#06x}", node.device_id),
    };

    // The version's first number tells the chip.
    let chip = node
        .firmware
        .as_ref()
        .and_then(|name| name.split('.').next());
    match chip {
        Some(chip) if is_virtual_function(node) => format!("{model} of series {chip}"),
        _ => model,
    }
}

fn detect(topology: &Arc<Topology>, model: &str, nodes: &[NodeId]) -> Option<Detection> {
    let mut older = versions_oldest_first(topology, nodes);
    let newest = older.pop()?;
    if older.is_empty() {
        return None;
    }

    let mut ports = Vec::new();
    for &node in older.iter().flat_map(|version| &version.nodes) {
        let node = &topology[node];
        ports.extend(node.port(0).or_else(|| first_port(topology, node)));
    }

    let model = printable(model);
    let evidence = MixedFirmware {
        model: model.to_string(),
        newest,
        older,
    };

    Some(Detection::new(topology, model, Severity::Warning, evidence).blaming(ports))
}

/// The numbers in a version, by which 20.9 comes before 20.10, and 20.09 is the same as 20.9.
fn numbers(version: &str) -> Vec<u64> {
    let pieces = version.split(|letter: char| !letter.is_ascii_digit());
    pieces.filter_map(|piece| piece.parse().ok()).collect()
}

fn versions_oldest_first(topology: &Topology, nodes: &[NodeId]) -> Vec<Version> {
    let firmware = |node: NodeId| topology[node].firmware.as_deref().unwrap_or_default();
    let by_numbers = group_by_key(nodes.iter().map(|&node| (numbers(firmware(node)), node)));

    let mut versions = Vec::new();
    for nodes in by_numbers.into_values() {
        let name = printable(firmware(nodes[0])).into_owned();
        versions.push(Version { name, nodes });
    }
    versions
}

/// Names devices in few words, as in `gpu[01-07] mlx5_0`.
fn names(topology: &Topology, nodes: &[NodeId]) -> String {
    let by_rail = group_by_key(nodes.iter().map(|&node| {
        let node = &topology[node];
        match node.host_and_rail() {
            Some((_, rail)) => (rail, node.host()),
            None => ("", node.name()),
        }
    }));

    let mut names = Vec::new();
    for (rail, hosts) in by_rail {
        for range in hostlist::ranges(hosts) {
            names.push(format!("{range} {}", printable(rail)).trim_end().to_owned());
        }
    }

    listed(names, MAX_NAMED)
}

/// What `flint -d` calls the device, if it is one that `flint` burns.
fn flint_device(topology: &Topology, id: NodeId) -> Option<String> {
    let node = &topology[id];
    if let Some(local) = &node.local {
        let device = shell_word(&printable(&local.device));
        return local.device.starts_with("mlx").then_some(device);
    }

    let mut names = [&node.board, &node.model].into_iter().flatten();
    let is_mellanox =
        node.vendor_id == MELLANOX_VENDOR_ID || names.any(|name| name.starts_with("MT"));
    let lid = topology.lid(first_port(topology, node)?)?;
    is_mellanox.then(|| format!("lid-{lid}"))
}

impl MixedFirmware {
    fn advice(&self, topology: &Topology) -> String {
        let version = &self.newest.name;
        let id = self.older[0].nodes[0];
        let node = &topology[id];

        if is_virtual_function(node) {
            return format!(
                "have the adapters behind these virtual functions updated to {version}."
            );
        }
        if node.description.starts_with("MF0;") {
            return format!("install the switches' operating system that brings {version}.");
        }

        let mut advice = match &node.board {
            Some(_) => format!("burn {version} for PSID {} into each", self.model),
            None => format!("burn {version} for its own PSID into each"),
        };
        advice += ", and restart it";
        if let Some(device) = flint_device(topology, id) {
            advice += &format!(
                "; for {} that is `flint -d {device} -i IMAGE burn`",
                node.name()
            );
        }
        advice + "."
    }
}

impl Evidence for MixedFirmware {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let newest = &self.newest;
        let example = &topology[newest.nodes[0]];

        let hardware = match example.board {
            Some(_) => format!("PSID {}", self.model),
            None => format!("model {}", self.model),
        };

        let mut devices_by_version = BTreeMap::from([(&newest.name, newest.nodes.len())]);
        let mut clauses = Vec::new();
        let mut repairs = Vec::new();
        for version in &self.older {
            devices_by_version.insert(&version.name, version.nodes.len());
            clauses.push(format!(
                "{} on {}",
                version.name,
                names(topology, &version.nodes)
            ));

            let fault = format!(
                "It runs {}, and needs {} for {hardware}.",
                version.name, newest.name
            );
            for &node in &version.nodes {
                repairs.push(Repair::at([Place::of_node(topology, node)]).because(&fault));
            }
        }

        let all = count(repairs.len() + newest.nodes.len(), example.kind.name());
        let location = format!("{} of {all} of {hardware}", repairs.len());
        let summary = format!(
            "Firmware is older than the others' {}: {}.",
            newest.name,
            clauses.join("; ")
        );

        let mut description = Description::new(location, summary, self.advice(topology));
        if newest.nodes.len() < repairs.len() {
            description.details.push(format!(
                "If {} is not meant to be in use yet, take it off {} instead.",
                newest.name,
                names(topology, &newest.nodes)
            ));
        }
        description.hosts = Some(hosts_of(topology, context.ports));
        description.repairs = Some(repairs);

        description
            .with("versions", devices_by_version)
            .with("newest", &newest.name)
            .with("psid", &example.board)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::{findings, healthy, node, only_warning, report};

    fn with_old_firmware_on_node003() -> Topology {
        let mut topology = healthy();
        let node = node(&topology, "node003");
        topology[node].firmware = Some("1.1".into());
        topology
    }

    #[test]
    fn a_healthy_fabric_gives_nothing() {
        assert_eq!(findings(&[CHECK], healthy()), []);
    }

    #[test]
    fn the_device_that_differs_from_its_likes_is_blamed() {
        let finding = only_warning(with_old_firmware_on_node003());

        assert_eq!(finding.id, "firmware-mismatch:device 0x101b");
        assert_eq!(
            finding.summary,
            "Firmware is older than the others' 1.2: 1.1 on node003 HCA-1."
        );
        assert_eq!(finding.hosts, ["node003"]);
        assert_eq!(finding.evidence["versions"]["1.2"], 3);
    }

    #[test]
    fn the_switches_that_are_behind_are_named_though_they_are_most() {
        let mut topology = healthy();
        for id in topology.switches().collect::<Vec<_>>() {
            topology[id].board = Some("MT_0000000063".into());
            topology[id].firmware = Some("27.2010.998".into());
        }
        let up_to_date = node(&topology, "spine02");
        topology[up_to_date].firmware = Some("27.2010.5108".into());

        let finding = only_warning(topology);

        assert_eq!(finding.location, "3 of 4 switches of PSID MT_0000000063");
        assert!(
            finding
                .summary
                .ends_with("27.2010.998 on leaf[01-02], spine01.")
        );
        assert!(finding.advice.contains("`flint -d lid-"));
        assert_eq!(finding.hosts, [""; 0]);
        assert_eq!(finding.repairs.len(), 3);
        assert_eq!(
            finding.repairs[0].fault.as_deref(),
            Some("It runs 27.2010.998, and needs 27.2010.5108 for PSID MT_0000000063.")
        );
    }

    #[test]
    fn virtual_functions_are_compared_only_with_those_of_their_chip() {
        for (version, expected) in [("22.36.1010", 0), ("28.36.1010", 1)] {
            let mut topology = healthy();
            for (host, firmware) in [("node001", "28.39.1002"), ("node002", version)] {
                let id = node(&topology, host);
                topology[id].model = Some("MT4126".into());
                topology[id].firmware = Some(firmware.into());
            }

            assert_eq!(findings(&[CHECK], topology).len(), expected);
        }
    }

    #[test]
    fn another_board_may_have_other_firmware() {
        let mut topology = with_old_firmware_on_node003();
        let node = node(&topology, "node003");
        topology[node].board = Some("MT_0000000223".into());

        assert_eq!(findings(&[CHECK], topology), []);
    }

    #[test]
    fn an_input_without_versions_is_skipped() {
        let report = report(&[CHECK], Topology::default());

        assert_eq!(report.skipped[0].check, "firmware-mismatch");
    }
}
