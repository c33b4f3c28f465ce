//! One job's view: which findings concern its hosts.

use crate::check::Reach;
use crate::unknown_hosts::UnknownHosts;
use fabtop_model::text::{listed, printable};
use fabtop_model::{Finding, NodeId, PortRef, Topology, hostlist};
use fabtop_topology::shape::neighbours;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// Whether a node is part of one of a job's hosts.
pub fn is_in_job(topology: &Topology, node: NodeId, hosts: &BTreeSet<String>) -> bool {
    // Checks ask this of every adapter in every window, so the usual case copies no name.
    if let Some(local) = &topology[node].local {
        return hostlist::has(hosts, &local.host);
    }

    topology.is_on_host(node) && hostlist::has(hosts, &topology[node].host())
}

/// The part of one topology that a job uses.
pub(crate) struct JobScope {
    hosts: BTreeSet<String>,
    /// By node, whether it is part of one of the job's hosts.
    is_own: Vec<bool>,
    /// By node, whether it is the job's own, or a switch on a shortest path between those.
    is_crossed: Vec<bool>,
    /// What a report says about the narrowing.
    pub notes: Vec<String>,
    /// Why some hosts went unjudged, if the topology spells them in another way.
    pub misspelling: Option<String>,
}

impl JobScope {
    pub fn new(topology: &Topology, hosts: &BTreeSet<String>) -> JobScope {
        let nodes = topology.node_ids();
        let is_own: Vec<bool> = nodes.map(|node| is_in_job(topology, node, hosts)).collect();

        let leaves: BTreeSet<NodeId> = topology
            .host_ports()
            .filter(|&port| is_own[topology[port].node.index()])
            .filter_map(|port| topology.far_node(port))
            .collect();

        let mut is_crossed = is_own.clone();
        for &target in &leaves {
            mark_shortest_paths(topology, &leaves, target, &mut is_crossed);
        }

        let unknown = UnknownHosts::in_topology(hosts, topology);

        JobScope {
            hosts: hosts.clone(),
            notes: notes(hosts, &unknown),
            misspelling: unknown.misspelling(),
            is_own,
            is_crossed,
        }
    }

    /// Returns whether the finding concerns the job, and if so names the job's hosts in it.
    pub fn admit(&self, topology: &Topology, finding: &mut Finding, reach: Reach) -> bool {
        let mut at_fault = finding.ports.clone();
        for port in &finding.ports {
            if let Some(peer) = topology
                .find_port(port)
                .and_then(|port| topology[port].peer)
            {
                at_fault.push(topology.reference(peer));
            }
        }

        let by_rail = self.own_hosts_by_rail(topology, at_fault.iter().chain(&finding.victims));
        if by_rail.is_empty() {
            return match reach {
                _ if self.is_named_in(finding) => true,
                Reach::Victims => false,
                Reach::Paths => self.may_cross(topology, finding),
                Reach::Everyone => true,
            };
        }

        let rails = by_rail
            .iter()
            .map(|(rail, hosts)| format!("{hosts} {rail}").trim_end().to_owned());
        finding
            .details
            .push(format!("In this job: {}", listed(rails, 8)));

        let evidence = serde_json::json!(by_rail);
        finding
            .evidence
            .insert("job_hosts_by_rail".into(), evidence);
        true
    }

    /// Why there is no verdict, if neither the topology nor any finding knows one of the hosts.
    pub fn no_match(&self, findings: &[Finding]) -> Option<String> {
        let is_named = || findings.iter().any(|finding| self.is_named_in(finding));
        if self.is_own.contains(&true) || self.misspelling.is_some() || is_named() {
            return None;
        }

        let hosts = listed(hostlist::ranges(&self.hosts), 4);
        Some(format!(
            "the input has no adapter of {hosts}; compare the names with `fabtop discover --hosts`"
        ))
    }

    /// A host whose adapters are all gone has no ports, and is known only by its name.
    fn is_named_in(&self, finding: &Finding) -> bool {
        let mut hosts = finding.hosts.iter();
        hosts.any(|host| hostlist::has(&self.hosts, host))
    }

    /// Whether the job's traffic may meet any part of a fault that names none of its hosts.
    fn may_cross(&self, topology: &Topology, finding: &Finding) -> bool {
        let is_of_other_hosts = !finding.hosts.is_empty();
        if finding.ports.is_empty() {
            return !is_of_other_hosts;
        }

        let is_crossed = |node: NodeId| self.is_crossed[node.index()];

        finding.ports.iter().any(|reference| {
            let Some(port) = topology.find_port(reference) else {
                let node = topology.find(&reference.node);
                return !is_of_other_hosts && node.is_none_or(is_crossed);
            };

            let is_far_end_crossed = match topology.far_node(port) {
                Some(far) => is_crossed(far),
                None => !is_of_other_hosts || topology[port].is_management(),
            };
            is_crossed(topology[port].node) && is_far_end_crossed
        })
    }

    /// For each rail, a host list of the job's hosts that have one of these ports on it.
    fn own_hosts_by_rail<'a>(
        &self,
        topology: &Topology,
        ports: impl Iterator<Item = &'a PortRef>,
    ) -> BTreeMap<String, String> {
        let mut hosts_by_rail: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();

        for node in ports.filter_map(|port| topology.find(&port.node)) {
            if self.is_own[node.index()] {
                let node = &topology[node];
                let rail = node.host_and_rail().map_or("", |(_, rail)| rail);
                hosts_by_rail.entry(rail).or_default().insert(node.host());
            }
        }

        hosts_by_rail
            .into_iter()
            .map(|(rail, hosts)| (printable(rail).into_owned(), hostlist::compress(hosts)))
            .collect()
    }
}

/// Marks every switch on a shortest path from any of `leaves` to `target`.
fn mark_shortest_paths(
    topology: &Topology,
    leaves: &BTreeSet<NodeId>,
    target: NodeId,
    is_crossed: &mut [bool],
) {
    let mut distance = vec![u32::MAX; is_crossed.len()];
    let mut nearest_first = Vec::new();
    let mut queue = VecDeque::from([target]);
    distance[target.index()] = 0;

    while let Some(node) = queue.pop_front() {
        nearest_first.push(node);

        for far in neighbours(topology, node) {
            if distance[far.index()] == u32::MAX {
                distance[far.index()] = distance[node.index()] + 1;
                queue.push_back(far);
            }
        }
    }

    let mut is_on_path = vec![false; is_crossed.len()];
    for &node in nearest_first.iter().rev() {
        if !is_on_path[node.index()] && !leaves.contains(&node) {
            continue;
        }

        is_crossed[node.index()] = true;
        for far in neighbours(topology, node) {
            if distance[far.index()] < distance[node.index()] {
                is_on_path[far.index()] = true;
            }
        }
    }
}

fn notes(hosts: &BTreeSet<String>, unknown: &UnknownHosts) -> Vec<String> {
    let all = listed(hostlist::ranges(hosts), 4);
    let mut notes = vec![format!("Only what affects {all} is shown.")];

    if let Some(absent) = unknown.absent() {
        notes.push(format!(
            "The input has no adapter of {absent}, so nothing is known of them."
        ));
    }

    notes
}
