//! A subnet's tables and cables, laid out so that one hop costs two array lookups.

use crate::graph::Graph;
use crate::walk::MANAGEMENT_PORT;
use fabtop_model::{Lid, NodeId, PortId, Topology};
use std::collections::BTreeMap;

/// A switch that has hosts.
pub struct Leaf {
    /// The switch's index.
    pub switch: usize,
    /// The hosts' ports that are cabled to it and have a LID.
    pub hosts: Vec<PortId>,
}

/// One LID of a host.
#[derive(Clone, Copy)]
pub struct Destination {
    /// The LID.
    pub lid: Lid,
    /// The port that has it.
    pub port: PortId,
    /// The switch to which that port is cabled.
    pub leaf: usize,
}

/// A switch's port whose cable leads to a switch.
#[derive(Clone, Copy)]
pub struct SwitchLink {
    /// The sending port.
    pub port: PortId,
    /// The switch at the far end.
    pub far: usize,
}

/// All that the audit's threads share.
pub struct Tables<'a> {
    /// The subnet.
    pub topology: &'a Topology,
    /// Its switches.
    pub graph: Graph,
    /// Its leaves, in the order of the switches.
    pub leaves: Vec<Leaf>,
    /// Whether any switch has SL2VL tables.
    pub has_sl2vl: bool,
    /// Indexed by switch, and then by LID.
    lfts: Vec<&'a [u8]>,
    /// Indexed by switch, and then by port number.
    links: Vec<Vec<Option<SwitchLink>>>,
}

impl<'a> Tables<'a> {
    /// Lays out the topology's tables, without copying them.
    pub fn of(topology: &'a Topology) -> Tables<'a> {
        let graph = Graph::of(topology);
        let mut lfts: Vec<&[u8]> = Vec::new();
        let mut links = Vec::new();
        let mut has_sl2vl = false;

        for &node in &graph.switches {
            match &topology[node].lft {
                Some(lft) => lfts.push(&lft.ports),
                None => lfts.push(&[]),
            }
            links.push(links_of(topology, &graph, node));
            has_sl2vl |= topology[node].sl2vl.is_some();
        }

        Tables {
            topology,
            leaves: leaves(topology, &graph),
            graph,
            has_sl2vl,
            lfts,
            links,
        }
    }

    /// Every LID of the leaf's hosts.
    pub fn destinations(&self, leaf: &Leaf) -> impl Iterator<Item = Destination> {
        leaf.hosts.iter().flat_map(move |&port| {
            self.topology[port].lids().map(move |lid| Destination {
                lid,
                port,
                leaf: leaf.switch,
            })
        })
    }

    /// The number in the switch's entry for `lid`. Without an entry it is one that has no cable.
    #[inline]
    pub fn output_number(&self, switch: usize, lid: Lid) -> u8 {
        let entry = self.lfts[switch].get(usize::from(lid.0));
        entry.copied().unwrap_or(MANAGEMENT_PORT)
    }

    /// The link at the switch's port with this number, if it leads to a switch.
    #[inline]
    pub fn link(&self, switch: usize, number: u8) -> Option<SwitchLink> {
        *self.links[switch].get(usize::from(number))?
    }
}

fn links_of(topology: &Topology, graph: &Graph, node: NodeId) -> Vec<Option<SwitchLink>> {
    let link = |number| {
        let port = topology[node].port(number)?;
        let far = graph.far_switch(topology, port)?;
        Some(SwitchLink { port, far })
    };

    (0..=topology[node].port_count).map(link).collect()
}

fn leaves(topology: &Topology, graph: &Graph) -> Vec<Leaf> {
    let mut hosts_by_switch: BTreeMap<usize, Vec<PortId>> = BTreeMap::new();

    for port in topology.host_ports() {
        if topology[port].lid.is_some()
            && let Some(switch) = graph.far_switch(topology, port)
        {
            hosts_by_switch.entry(switch).or_default().push(port);
        }
    }

    hosts_by_switch
        .into_iter()
        .map(|(switch, hosts)| Leaf { switch, hosts })
        .collect()
}
