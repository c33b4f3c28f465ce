//! Where the map draws each node and cable.
//!
//! Nodes and ports are listed in the order of their ids, so two discoveries of one fabric give one
//! version. An index means nothing outside the version that it came with.

mod arrange;
mod block;
mod cables;
mod grid;
#[cfg(test)]
mod tests;
mod tree;

use crate::sync::lock;
use block::{Block, GroupKind};
use cables::{Course, Router};
use fabtop_model::{NodeId, PortId, Topology};
use serde::Serialize;
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, Weak};
use utoipa::ToSchema;

/// Coordinates are whole numbers, with this many between two hosts.
const STEPS_PER_UNIT: f32 = 10.0;

/// The present, and a few times in the past.
const MAX_CACHED: usize = 4;

static CACHE: Mutex<VecDeque<Cached>> = Mutex::new(VecDeque::new());

struct Cached {
    topology: Weak<Topology>,
    plan: Arc<Plan>,
}

/// The map of a topology. Its lists are columns, and are whole, since a part cannot be drawn.
#[derive(Clone, Debug, Default, Hash, Serialize, ToSchema)]
pub struct LayoutDocument {
    /// It changes only with the nodes, their names and their cables.
    pub version: String,
    pub width: i32,
    pub height: i32,
    pub nodes: Nodes,
    /// The number or interface name of each port, node after node.
    pub ports: Vec<String>,
    pub cables: Cables,
    /// Each comes before those within it.
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Default, Hash, Serialize, ToSchema)]
#[schema(as = LayoutNodes)]
pub struct Nodes {
    pub id: Vec<String>,
    pub name: Vec<String>,
    /// The host that it is part of, if any.
    pub host: Vec<Option<String>>,
    pub is_switch: Vec<bool>,
    pub x: Vec<i32>,
    pub y: Vec<i32>,
    /// How many of `ports` are its own.
    pub port_count: Vec<usize>,
    /// The index of the group with whose other switches its cables may be bundled.
    pub tier: Vec<Option<usize>>,
}

#[derive(Clone, Debug, Default, Hash, Serialize, ToSchema)]
#[schema(as = LayoutCables)]
pub struct Cables {
    /// The index in `ports` of the first end.
    pub from: Vec<usize>,
    pub to: Vec<usize>,
    pub course: Vec<Course>,
}

/// A labelled rectangle around nodes that belong together.
#[derive(Clone, Debug, Hash, Serialize, ToSchema)]
#[schema(as = LayoutGroup)]
pub struct Group {
    pub kind: GroupKind,
    pub label: String,
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

/// A layout, and how its indices relate to one topology's.
pub struct Plan {
    pub document: LayoutDocument,
    /// The topology's port for each of the document's.
    pub ports: Vec<PortId>,
    /// The document's index for each of the topology's nodes.
    pub node_index: Vec<usize>,
    /// The same for ports. A switch's management port has none.
    pub port_index: Vec<Option<usize>>,
}

/// The plan of a topology, which is made once.
pub fn plan(topology: &Arc<Topology>) -> Arc<Plan> {
    let key = Arc::downgrade(topology);
    if let Some(cached) = lock(&CACHE).iter().find(|c| c.topology.ptr_eq(&key)) {
        return cached.plan.clone();
    }

    let plan = Arc::new(Plan::new(topology));

    let mut cache = lock(&CACHE);
    cache.retain(|cached| cached.topology.strong_count() > 0);
    cache.truncate(MAX_CACHED - 1);
    cache.push_front(Cached {
        topology: key,
        plan: plan.clone(),
    });

    plan
}

impl Plan {
    fn new(topology: &Arc<Topology>) -> Plan {
        let mut plan = Plan {
            document: LayoutDocument::default(),
            ports: Vec::new(),
            node_index: vec![0; topology.nodes().len()],
            port_index: vec![None; topology.ports().len()],
        };

        let mut arranged = arrange::arrange(topology);
        let spots = &mut arranged.block.spots;
        spots.sort_by_key(|spot| &topology[spot.node].id);

        plan.add_nodes(topology, &arranged.block);
        plan.add_groups(arranged.block);

        let nodes = &plan.document.nodes;
        let router = Router::new(topology, nodes, &plan.node_index, &arranged.places);
        plan.document.cables = plan.cables(topology, &router);

        let mut hasher = DefaultHasher::new();
        plan.document.hash(&mut hasher);
        plan.document.version = format!("{:016x}", hasher.finish());

        plan
    }

    fn add_nodes(&mut self, topology: &Topology, block: &Block) {
        let nodes = &mut self.document.nodes;

        for (index, spot) in block.spots.iter().enumerate() {
            let node = &topology[spot.node];
            self.node_index[spot.node.index()] = index;

            let mut ports: Vec<PortId> = node.ports().collect();
            ports.sort_by_key(|&port| topology[port].key());

            let host = topology.is_on_host(spot.node).then(|| node.host());
            nodes.id.push(node.id.to_string());
            nodes.name.push(node.name());
            nodes.host.push(host);
            nodes.is_switch.push(node.is_switch());
            nodes.x.push(steps(spot.x));
            nodes.y.push(steps(spot.y));
            nodes.port_count.push(ports.len());
            nodes.tier.push(None);

            for port in ports {
                self.port_index[port.index()] = Some(self.ports.len());
                self.ports.push(port);
                self.document.ports.push(topology[port].key().to_string());
            }
        }
    }

    fn add_groups(&mut self, block: Block) {
        self.document.width = steps(block.width);
        self.document.height = steps(block.height);

        for (index, frame) in block.frames.into_iter().rev().enumerate() {
            for member in frame.members {
                self.document.nodes.tier[self.node_index[member.index()]] = Some(index);
            }

            self.document.groups.push(Group {
                kind: frame.kind,
                label: frame.label,
                x: steps(frame.x),
                y: steps(frame.y),
                width: steps(frame.width),
                height: steps(frame.height),
            });
        }
    }

    fn cables(&self, topology: &Topology, router: &Router) -> Cables {
        let mut cables = Cables::default();

        for (near, &port) in self.ports.iter().enumerate() {
            if let Some(peer) = topology[port].peer
                && let Some(far) = self.port_index[peer.index()]
                && near < far
            {
                let run = router.run(topology[port].node, topology[peer].node);
                cables.from.push(if run.is_reversed { far } else { near });
                cables.to.push(if run.is_reversed { near } else { far });
                cables.course.push(run.course);
            }
        }

        cables
    }
}

fn steps(units: f32) -> i32 {
    (units * STEPS_PER_UNIT).round() as i32
}

/// What hangs from a switch, by its ports. An adapter on several switches hangs from its first.
fn hosts_of(topology: &Topology, switch: NodeId) -> Vec<NodeId> {
    let mut hosts = Vec::new();

    for port in topology[switch].ports() {
        if let Some(far) = topology.far_node(port)
            && !topology[far].is_switch()
            && let Some(first) = topology[far].ports().find(|&p| topology.leads_to_switch(p))
            && topology[first].peer == Some(port)
        {
            hosts.push(far);
        }
    }

    hosts
}

fn sort_by_name(topology: &Topology, nodes: &mut [NodeId]) {
    nodes.sort_by_cached_key(|&node| (crate::map::name_order(topology, node), &topology[node].id));
}
