//! The part of a plan that can be held against a fabric, and why the rest cannot.

use super::names::Names;
use super::spelling::translate;
use fabtop_model::text::{count, printable};
use fabtop_model::{Cable, CableEnd, NodeKind, PortId};
use fabtop_topology::kind_of_interface;
use std::collections::HashSet;

/// Fewer strangers than this are taken for cables that moved.
const MIN_RENAMED: usize = 4;

#[derive(Default)]
pub(super) struct Plan {
    /// The cables that can be judged, each once, in the fabric's own names.
    pub cables: Vec<Cable>,
    /// The ports of the others, of whose cables nothing can be said.
    pub unjudged_ports: Vec<PortId>,
    /// Why there are others.
    pub obstacles: Vec<String>,
}

impl Plan {
    pub fn of(names: &Names, cables: &[Cable]) -> Plan {
        let mut plan = Plan::default();

        let mut ends = cables.iter().flat_map(|cable| &cable.ends);
        if let Some(first) = cables.first()
            && ends.all(|end| names.nodes(end).is_empty())
        {
            plan.obstacles.push(format!(
                "none of the plan's devices, such as {}, is in the fabric; give this fabric's \
                 plan, or name its nodes with --node-name-map",
                printable(first.ends[0].name())
            ));
            return plan;
        }

        plan.translate(names, cables);
        plan.set_aside_unseen_trunks(names);
        plan.set_aside_renamed(names);
        plan
    }

    fn translate(&mut self, names: &Names, cables: &[Cable]) {
        let mut seen = HashSet::new();
        let mut unresolved = Vec::new();
        let mut unjudged_nodes = HashSet::new();

        for cable in cables {
            if cable.is_of_whole_fabric {
                self.cables.push(cable.clone());
                continue;
            }

            let ends = cable.ends.each_ref().map(|end| translate(names, end));
            let [Some(near), Some(far)] = ends else {
                unresolved.push(&cable.ends[usize::from(ends[0].is_some())]);
                unjudged_nodes.extend(cable.ends.iter().flat_map(|end| names.nodes(end)));
                continue;
            };

            // Many plans list a cable from both its ends.
            let mut key =
                [&near, &far].map(|end| (end.names.concat().to_lowercase(), end.port.clone()));
            key.sort();
            if seen.insert(key) {
                self.cables.push(Cable {
                    ends: [near, far],
                    ..cable.clone()
                });
            }
        }

        let ports = unjudged_nodes
            .into_iter()
            .flat_map(|node| names.topology[node].ports());
        self.unjudged_ports.extend(ports);

        if let Some(end) = unresolved.first() {
            self.obstacles.push(format!(
                "{} of the plan cannot be judged, since the input does not tell which port of {} \
                 is \"{}\"; add an input with faceplate labels, such as ibdiagnet2.net_dump, or \
                 give the fabric's port numbers and adapter names",
                count(unresolved.len(), "cable"),
                printable(end.name()),
                printable(&end.port)
            ));
        }
    }

    /// Hosts know their leaves by LLDP, and nothing above them.
    fn set_aside_unseen_trunks(&mut self, names: &Names) {
        let topology = names.topology;

        let is_only_heard_of = |port: PortId| {
            topology[port].interface.is_some()
                && topology[port].state.is_none()
                && !topology.leads_to_switch(port)
        };
        let mut switch_ports = topology
            .switches()
            .flat_map(|switch| topology[switch].ports());
        if topology.switches().next().is_none() || !switch_ports.all(is_only_heard_of) {
            return;
        }

        let is_at_switch = |end: &CableEnd| match names.nodes(end).first() {
            Some(&node) => topology[node].is_switch(),
            None => kind_of_interface(&end.port) == Some(NodeKind::Switch),
        };
        let is_trunk = |cable: &mut Cable| cable.ends.iter().all(is_at_switch);

        let trunks = self.cables.extract_if(.., is_trunk).count();
        if trunks > 0 {
            self.obstacles.push(format!(
                "{} between switches cannot be judged, since only hosts' neighbours were read; \
                 add those of the leaves, or leave these cables out of the plan",
                count(trunks, "cable")
            ));
        }
    }

    /// If most planned ports lead to other names than the plan's, the names are what differs.
    fn set_aside_renamed(&mut self, names: &Names) {
        let is_cabled = |end: &CableEnd| {
            let ports = names.ports(end);
            ports
                .iter()
                .any(|&port| names.topology[port].peer.is_some())
        };
        let stranger = |cable: &Cable| {
            let unknown = cable.ends.iter().find(|end| names.nodes(end).is_empty())?;
            cable
                .ends
                .iter()
                .any(is_cabled)
                .then(|| printable(unknown.name()).into_owned())
        };

        let strangers: Vec<String> = self.cables.iter().filter_map(stranger).collect();
        if strangers.len() < MIN_RENAMED || strangers.len() * 2 < self.cables.len() {
            return;
        }

        self.obstacles.push(format!(
            "{} of the plan cannot be judged, since the fabric has other names for their devices, \
             such as {}; name its nodes with --node-name-map",
            count(strangers.len(), "cable"),
            strangers[0]
        ));
        for cable in self
            .cables
            .extract_if(.., |cable| stranger(cable).is_some())
        {
            self.unjudged_ports
                .extend(cable.ends.iter().flat_map(|end| names.ports(end)));
        }
    }
}
