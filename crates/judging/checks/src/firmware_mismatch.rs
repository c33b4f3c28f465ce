//! `firmware-mismatch`: devices of one model run different firmware.

use crate::duplicates::{first_port, group_by_key};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, require,
};
use fabtop_model::text::{count, listed, printable};
use fabtop_model::{Needs, Node, NodeId, Severity, Topology};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_topology("firmware-mismatch", Needs::TOPOLOGY, judge);

/// How many versions a sentence names, and how many devices of each.
const MAX_NAMED: usize = 3;

struct MixedFirmware {
    model: String,
    commonest: Version,
    /// The other versions, rarest first.
    others: Vec<Version>,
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

/// The most exact name that the input has for the node's hardware.
fn model(node: &Node) -> String {
    match node.board.as_ref().or(node.model.as_ref()) {
        Some(name) => name.clone(),
        None => format!("device {:#06x}", node.device_id),
    }
}

fn detect(topology: &Arc<Topology>, model: &str, nodes: &[NodeId]) -> Option<Detection> {
    let mut others = versions_rarest_first(topology, nodes);
    let commonest = others.pop()?;
    if others.is_empty() {
        return None;
    }

    let ports: Vec<_> = others
        .iter()
        .flat_map(|version| &version.nodes)
        .filter_map(|&node| first_port(topology, &topology[node]))
        .collect();

    let model = printable(model);
    let evidence = MixedFirmware {
        model: model.to_string(),
        commonest,
        others,
    };

    Some(Detection::new(topology, model, Severity::Warning, evidence).blaming(ports))
}

fn versions_rarest_first(topology: &Topology, nodes: &[NodeId]) -> Vec<Version> {
    let firmware = |&node: &NodeId| Some((topology[node].firmware.as_deref()?, node));

    let mut versions = Vec::new();
    for (name, nodes) in group_by_key(nodes.iter().filter_map(firmware)) {
        let name = printable(name).into_owned();
        versions.push(Version { name, nodes });
    }

    versions.sort_by_key(|version| version.nodes.len());
    versions
}

impl Evidence for MixedFirmware {
    fn describe(&self, context: &Context) -> Description {
        let with_devices = |version: &Version| {
            let nodes = version.nodes.iter();
            let names = nodes.map(|&node| context.topology[node].name());
            format!("{} on {}", version.name, listed(names, MAX_NAMED))
        };

        let summary = format!(
            "Firmware {} is on {}, but {}.",
            self.commonest.name,
            count(self.commonest.nodes.len(), "device"),
            listed(self.others.iter().map(with_devices), MAX_NAMED)
        );
        let advice = "bring like devices to one version; `ibv_devinfo` shows it on each host.";

        let mut devices_by_version = BTreeMap::new();
        for version in self.others.iter().chain([&self.commonest]) {
            devices_by_version.insert(&version.name, version.nodes.len());
        }

        Description::new(&self.model, summary, advice).with("versions", devices_by_version)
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
            "Firmware 1.2 is on 3 devices, but 1.1 on node003 HCA-1."
        );
        assert_eq!(finding.hosts, ["node003"]);
        assert_eq!(finding.evidence["versions"]["1.2"], 3);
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
