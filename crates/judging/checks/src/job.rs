//! One job's view: what affects its hosts, and which of its adapters lag.

use crate::Options;
use fabtop_model::text::{count, listed, percent, printable};
use fabtop_model::{
    Check, Confidence, Finding, Node, NodeId, PortId, PortRef, Severity, Topology, Window, hostlist,
};
use fabtop_topology::shape::neighbours;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

/// Peers that use less of their links than this set no standard.
const BUSY: f64 = 0.1;
/// The share of the busy windows in which an adapter must lag.
const MOSTLY: f64 = 0.8;
const FEWEST_PEERS: usize = 3;

fn in_job(hosts: &BTreeSet<String>, node: &Node) -> bool {
    (node.is_host_adapter() || node.local.is_some() || fabtop_model::tofu::is_router(&node.id))
        && hostlist::has(hosts, &node.host())
}

/// The job's nodes, and the switches on the shortest paths between them.
fn reach(topology: &Topology, hosts: &BTreeSet<String>) -> Vec<bool> {
    let mut reached: Vec<bool> = topology
        .nodes()
        .iter()
        .map(|node| in_job(hosts, node))
        .collect();
    let leaves: BTreeSet<NodeId> = topology
        .host_ports()
        .filter(|&port| reached[topology[port].node.index()])
        .filter_map(|port| topology.far_node(port))
        .collect();
    for &target in &leaves {
        let (mut distance, mut order, mut queue) = (
            vec![u32::MAX; reached.len()],
            Vec::new(),
            VecDeque::from([target]),
        );
        distance[target.index()] = 0;
        while let Some(node) = queue.pop_front() {
            order.push(node);
            for far in neighbours(topology, node) {
                if distance[far.index()] == u32::MAX {
                    distance[far.index()] = distance[node.index()] + 1;
                    queue.push_back(far);
                }
            }
        }
        let mut on_path = vec![false; reached.len()];
        for &node in order.iter().rev() {
            if on_path[node.index()] || leaves.contains(&node) {
                reached[node.index()] = true;
                neighbours(topology, node)
                    .filter(|far| distance[far.index()] < distance[node.index()])
                    .for_each(|far| on_path[far.index()] = true);
            }
        }
    }
    reached
}

pub fn narrow(
    topology: &Topology,
    hosts: &BTreeSet<String>,
    findings: &mut Vec<Finding>,
    notes: &mut Vec<String>,
) {
    let reached = reach(topology, hosts);
    let own = |port: &PortRef| {
        topology
            .find(&port.node)
            .map(|node| &topology[node])
            .filter(|node| in_job(hosts, node))
    };
    let near = |port: &PortRef| {
        topology
            .find(&port.node)
            .is_none_or(|node| reached[node.index()])
    };
    findings.retain_mut(|finding| {
        let far_ends: Vec<PortRef> = finding
            .ports
            .iter()
            .filter_map(|port| Some(topology.reference(topology[topology.find_port(port)?].peer?)))
            .collect();
        let mut rails: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for node in finding
            .ports
            .iter()
            .chain(&finding.victims)
            .chain(&far_ends)
            .filter_map(own)
        {
            rails
                .entry(node.host_and_rail().map_or("", |(_, rail)| rail))
                .or_default()
                .insert(node.host());
        }
        let by_rail: BTreeMap<_, _> = rails
            .iter()
            .map(|(rail, hosts)| (printable(rail), hostlist::compress(hosts)))
            .collect();
        if !by_rail.is_empty() {
            finding.details.push(format!(
                "In this job: {}",
                listed(
                    by_rail
                        .iter()
                        .map(|(rail, hosts)| format!("{hosts} {rail}").trim_end().to_owned()),
                    8
                )
            ));
            finding
                .evidence
                .insert("job_hosts_by_rail".into(), serde_json::json!(by_rail));
        }
        // Congestion affects only those whom it stalls. A fault affects all whose traffic may cross it.
        !by_rail.is_empty()
            || finding.check != Check::CongestionRoot
                && finding.ports.iter().chain(&far_ends).all(near)
    });
    let known: BTreeSet<String> = topology
        .nodes()
        .iter()
        .filter(|node| in_job(hosts, node))
        .map(Node::host)
        .flat_map(|host| [host.split('.').next().unwrap_or("").to_owned(), host])
        .collect();
    let unknown: Vec<&String> = hosts.difference(&known).collect();
    notes.push(format!(
        "Only what affects {} is shown.",
        listed(hostlist::ranges(hosts), 4)
    ));
    notes.extend((!unknown.is_empty()).then(|| {
        format!(
            "The input has no adapter of {}, so nothing is known of them.",
            listed(hostlist::ranges(unknown), 4)
        )
    }));
}

#[derive(Default)]
struct Record {
    busy: f64,
    lagging: f64,
    used: f64,
    peers: f64,
}

#[derive(Default)]
pub struct SlowHosts {
    topology: Arc<Topology>,
    records: BTreeMap<PortRef, Record>,
}

impl SlowHosts {
    pub fn push(&mut self, window: &Window, options: &Options) {
        let Some(hosts) = &options.hosts else { return };
        self.topology = window.layout.topology.clone();
        let (topology, thresholds) = (&*self.topology, options.config.thresholds);
        let mut rails: BTreeMap<_, Vec<(PortId, f64, bool)>> = BTreeMap::new();
        for (at, port) in window.layout.ports().filter(|&(_, port)| {
            topology.node_of(port).is_host_adapter() && in_job(hosts, topology.node_of(port))
        }) {
            let (load, rail) = (
                window.load(at, options.tick),
                topology.node_of(port).host_and_rail().map(|(_, rail)| rail),
            );
            rails
                .entry((rail, topology[port].number))
                .or_default()
                .extend(
                    load.used
                        .map(|used| (port, used, load.stall >= Some(thresholds.stall))),
                );
        }
        for rail in rails.values_mut().filter(|rail| rail.len() >= FEWEST_PEERS) {
            rail.sort_by(|a, b| a.1.total_cmp(&b.1));
            let usual = rail[rail.len() / 2].1;
            for &(port, used, stalled) in rail.iter().filter(|_| usual >= BUSY) {
                let record = self.records.entry(topology.reference(port)).or_default();
                // An adapter that is held up is a victim.
                record.lagging += f64::from(used < thresholds.slow_host * usual && !stalled);
                (record.busy, record.used, record.peers) =
                    (record.busy + 1.0, record.used + used, record.peers + usual);
            }
        }
    }

    /// Lets recent windows outweigh older ones.
    pub fn fade(&mut self) {
        self.records
            .values_mut()
            .flat_map(|record| {
                [
                    &mut record.busy,
                    &mut record.lagging,
                    &mut record.used,
                    &mut record.peers,
                ]
            })
            .for_each(|sum| *sum *= 0.95);
        self.records.retain(|_, record| record.busy > 0.1);
    }

    pub fn findings(&self, options: &Options) -> Vec<Finding> {
        let topology = &*self.topology;
        let (mut findings, mut rails) = (Vec::new(), BTreeMap::<&str, Vec<f64>>::new());
        for (port, record) in self
            .records
            .iter()
            .filter_map(|(port, record)| Some((topology.find_port(port)?, record)))
        {
            let (node, used, peers) = (
                topology.node_of(port),
                record.used / record.busy,
                record.peers / record.busy,
            );
            rails
                .entry(node.host_and_rail().map_or("", |(_, rail)| rail))
                .or_default()
                .push(peers);
            if record.lagging >= MOSTLY * record.busy {
                let summary = format!(
                    "It sends at {} of its link's rate where its peers send at {}, and nothing holds it up.",
                    percent(used),
                    percent(peers)
                );
                let advice = format!(
                    "check {} itself: PCIe width (`fabtop ports`), GPU and CPU clocks, and NUMA placement.",
                    node.host()
                );
                let finding = Finding::new(
                    Check::SlowHost,
                    Severity::Warning,
                    topology.reference(port),
                    topology.label(port),
                )
                .at(topology, [port])
                .says(summary, advice);
                findings.push(
                    Finding {
                        confidence: Confidence::Medium,
                        ..finding
                    }
                    .with("utilisation", used)
                    .with("peers_utilisation", peers)
                    .weighing(peers - used),
                );
            }
        }
        // A ring that runs in lock step goes at its slowest member's pace, so all of a rail lag alike.
        let mut paces: Vec<f64> = rails.values().map(|peers| peers[0]).collect();
        paces.sort_by(f64::total_cmp);
        for (rail, peers) in rails.iter().filter(|(_, peers)| {
            paces.len() >= FEWEST_PEERS
                && peers[0] < options.config.thresholds.slow_host * paces[paces.len() / 2]
        }) {
            let summary = format!(
                "All {} of this rail send at {}, and other rails at {}. If they form a ring, one of them sets the pace; counters cannot tell which.",
                count(peers.len(), "adapter"),
                percent(peers[0]),
                percent(paces[paces.len() / 2])
            );
            let finding = Finding::new(
                Check::SlowHost,
                Severity::Warning,
                format!("rail:{rail}"),
                format!("rail {}", printable(rail)),
            );
            findings.push(Finding {
                confidence: Confidence::Low,
                ..finding.says(
                    summary,
                    "test this rail's adapters in pairs with `ib_write_bw`.",
                )
            });
        }
        findings
    }
}
