//! The fabric against a saved topology or a cabling plan.

use super::{Check, Finding};
use fabtop_model::text::printable;
use fabtop_model::{Cable, CableEnd, Guid, NodeId, PortId, Severity, Topology};
use std::collections::{HashMap, HashSet};

struct Names<'a> {
    topology: &'a Topology,
    /// In lower case.
    nodes: HashMap<String, Vec<NodeId>>,
}

impl Names<'_> {
    fn of(topology: &Topology) -> Names<'_> {
        let mut nodes: HashMap<String, Vec<NodeId>> = HashMap::new();
        for id in topology.node_ids() {
            let node = &topology[id];
            let names: HashSet<String> = [
                node.name(),
                node.description.trim().into(),
                node.host(),
                node.id.to_string(),
            ]
            .iter()
            .map(|name| name.to_lowercase())
            .collect();
            names
                .into_iter()
                .for_each(|name| nodes.entry(name).or_default().push(id));
        }
        Names { topology, nodes }
    }

    /// A host's name fits each of its adapters.
    fn nodes(&self, end: &CableEnd) -> Vec<NodeId> {
        let by_guid = |name: &String| {
            Some(vec![
                self.topology
                    .find_guid(Guid::parse(name).filter(|_| name.len() > 10)?)?,
            ])
        };
        end.names
            .iter()
            .find_map(|name| {
                self.nodes
                    .get(&name.to_lowercase())
                    .cloned()
                    .or_else(|| by_guid(name))
            })
            .unwrap_or_default()
    }

    fn ports(&self, end: &CableEnd) -> Vec<PortId> {
        let topology = self.topology;
        let labelled = |node: NodeId| {
            topology[node]
                .ports()
                .find(|&port| topology[port].label.as_deref() == Some(&end.port))
        };
        self.nodes(end)
            .into_iter()
            .filter_map(|node| {
                end.port
                    .parse()
                    .map_or_else(|_| labelled(node), |number| topology[node].port(number))
            })
            .collect()
    }
}

fn planned(end: &CableEnd) -> String {
    printable(&format!(
        "{}[{}]",
        end.names.last().map_or("", String::as_str),
        end.port
    ))
    .into_owned()
}

pub fn compare(topology: &Topology, plan: &[Cable]) -> Vec<Finding> {
    let (names, mut findings, mut accounted, mut absent) =
        (Names::of(topology), Vec::new(), HashSet::new(), Vec::new());
    let on_cable = |port, kind| {
        Finding::on_cable(Check::TopologyMismatch, Severity::Warning, topology, port)
            .with("kind", kind)
    };
    for cable in plan {
        let [near, far] = cable.ends.each_ref().map(|end| names.ports(end));
        let Some(&port) = near
            .iter()
            .find(|&&port| topology[port].peer.is_some_and(|peer| far.contains(&peer)))
        else {
            absent.push((cable, [near, far]));
            continue;
        };
        accounted.extend(topology[port].peer.into_iter().chain([port]));
        if let Some((rate, wanted)) = topology
            .link_rate(port)
            .zip(cable.rate)
            .filter(|(rate, wanted)| rate.slower_than(*wanted) || wanted.slower_than(*rate))
        {
            findings.push(on_cable(port, "wrong-rate").says(
                format!("It runs at {rate}, and should run at {wanted}."),
                "reseat the cable, and check its type against the plan.",
            ));
        }
    }
    for (cable, ends) in absent {
        let wanted = format!(
            "{} <-> {}",
            planned(&cable.ends[0]),
            planned(&cable.ends[1])
        );
        if let Some(&port) = ends
            .iter()
            .flatten()
            .find(|&&port| topology[port].peer.is_some() && !accounted.contains(&port))
        {
            accounted.extend(topology[port].peer.into_iter().chain([port]));
            findings.push(
                on_cable(port, "moved")
                    .says(
                        format!("Moved: the plan has {wanted}."),
                        "move the cable back, or update the plan.",
                    )
                    .with("expected", wanted),
            );
        } else if !topology.damaged {
            let unknown = cable
                .ends
                .iter()
                .find(|end| names.nodes(end).is_empty())
                .map(|end| format!(" The node of {} was not found.", planned(end)));
            let finding = Finding::new(
                Check::TopologyMismatch,
                Severity::Warning,
                format!("missing:{}", wanted.replace(' ', "")),
                wanted,
            )
            .at(
                topology,
                ends.into_iter().filter(|ports| ports.len() == 1).flatten(),
            );
            findings.push(
                finding
                    .says(
                        format!(
                            "Missing: this cable is not there, or its link is down.{}",
                            unknown.unwrap_or_default()
                        ),
                        "check the cable and the power of both ends.",
                    )
                    .with("kind", "missing"),
            );
        }
    }
    // Aggregation nodes are inside their switches, so no plan has a cable for them.
    let extra = topology.links().filter(|&(a, b)| {
        !accounted.contains(&a)
            && [a, b]
                .iter()
                .all(|&end| !topology.node_of(end).is_aggregation())
    });
    findings.extend(extra.map(|(port, _)| {
        on_cable(port, "extra").says(
            "Extra: the plan has no such cable.",
            "remove the cable, or add it to the plan.",
        )
    }));
    findings
}
