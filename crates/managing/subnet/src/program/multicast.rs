//! The switches' multicast tables.
//!
//! Every group uses its part of one spanning tree. So no packet is ever copied twice to a port,
//! and the groups cannot form a credit loop among themselves. The tree hangs from a root of the
//! engine, so that its packets go up and then down, as all others do.

use super::Programmer;
use super::blocks::Block;
use crate::model::{Attribute, PortAt, Subnet};
use fabtop_infiniband::wire::{SMP_DATA_BYTES, attribute, switch_info};
use fabtop_model::{Guid, Lid, NodeId};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The lowest LID that names a multicast group.
pub const FIRST_MLID: u16 = Lid::LAST_UNICAST + 1;

const GROUPS_PER_BLOCK: usize = SMP_DATA_BYTES / 2;
const PORTS_PER_MASK: usize = 16;
const POSITION_SHIFT: u32 = 28;

/// The choice of a root looks at no more switches than this.
const MAX_CANDIDATES: usize = 64;

/// A port that has joined a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupMember {
    /// The port's GUID.
    pub port: Guid,
    /// Whether it gets the group's packets. If not, it only sends them.
    pub receives: bool,
}

/// The members of one multicast LID.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MulticastGroup {
    /// The LID, from 0xc000 on.
    pub mlid: u16,
    /// The members. Those that are absent are passed over.
    pub members: Vec<GroupMember>,
}

/// Where a switch hangs in the tree.
#[derive(Clone, Copy)]
struct Branch {
    depth: usize,
    /// The port that leads to its parent, and the parent's port. The root has none.
    uplink: Option<(PortAt, PortAt)>,
}

type Tree = FxHashMap<NodeId, Branch>;

impl Programmer<'_> {
    /// Makes the switches forward these groups and no others.
    pub fn write_multicast_tables(&mut self, subnet: &mut Subnet, groups: &[MulticastGroup]) {
        let index = |group: &MulticastGroup| usize::from(group.mlid.saturating_sub(FIRST_MLID));
        let in_use = groups
            .iter()
            .map(|group| index(group) + 1)
            .max()
            .unwrap_or(0);
        subnet.multicast_lids = subnet.multicast_lids.max(in_use);

        let has_members = groups.iter().any(|group| !group.members.is_empty());
        let tree = if has_members {
            spanning_tree(subnet, &|port| self.will_carry(subnet, port))
        } else {
            Tree::default()
        };

        let mut filled: FxHashMap<(NodeId, u32), Attribute> = FxHashMap::default();
        for group in groups {
            for port in ports_of_group(subnet, &tree, group) {
                let number = usize::from(port.number);
                let key = (
                    port.node,
                    modifier(index(group) / GROUPS_PER_BLOCK, number / PORTS_PER_MASK),
                );

                let block = filled.entry(key).or_insert([0; SMP_DATA_BYTES]);
                let mask = &mut block.as_chunks_mut().0[index(group) % GROUPS_PER_BLOCK];
                *mask = (u16::from_be_bytes(*mask) | 1 << (number % PORTS_PER_MASK)).to_be_bytes();
            }
        }

        let blocks = stale_blocks(subnet, &filled);
        self.changes.multicast_blocks +=
            self.write_blocks(subnet, &blocks, "part of its multicast table");
        self.write_multicast_top(subnet, Lid::LAST_UNICAST + subnet.multicast_lids as u16);
    }

    /// Whether the port's link is active, or is about to be made so.
    fn will_carry(&self, subnet: &Subnet, port: PortAt) -> bool {
        let ends = [port, subnet[port].peer.unwrap_or(port)];
        let is_ready = |&end: &PortAt| self.has_configured && self.is_sound(subnet, end);

        ends.iter().all(|&end| subnet[end].is_active()) || ends.iter().all(is_ready)
    }
}

fn modifier(block: usize, position: usize) -> u32 {
    ((position as u32) << POSITION_SHIFT) | block as u32
}

fn stale_blocks(subnet: &Subnet, filled: &FxHashMap<(NodeId, u32), Attribute>) -> Vec<Block> {
    let mut blocks = Vec::new();

    for switch in subnet.switches() {
        let capacity = subnet[switch].switch_field(switch_info::MULTICAST_FDB_CAP) as usize;
        let positions = subnet[switch].ports.len().div_ceil(PORTS_PER_MASK);

        for number in 0..subnet
            .multicast_lids
            .min(capacity)
            .div_ceil(GROUPS_PER_BLOCK)
        {
            for modifier in (0..positions).map(|position| modifier(number, position)) {
                let data = filled.get(&(switch, modifier)).copied();
                let block = Block {
                    port: PortAt::new(switch, 0),
                    attribute: attribute::MULTICAST_TABLE,
                    modifier,
                    data: data.unwrap_or([0; SMP_DATA_BYTES]),
                    length: SMP_DATA_BYTES,
                };

                if !block.is_held(subnet) {
                    blocks.push(block);
                }
            }
        }
    }

    blocks
}

/// The shallowest tree under any of the engine's roots, or without those under any switch.
fn spanning_tree(subnet: &Subnet, carries: &dyn Fn(PortAt) -> bool) -> Tree {
    let mut candidates: Vec<NodeId> = subnet
        .roots
        .iter()
        .filter_map(|&guid| subnet.find_node(guid))
        .collect();
    if candidates.is_empty() {
        candidates = subnet.switches().collect();
    }

    let step = candidates.len().div_ceil(MAX_CANDIDATES).max(1);
    let trees = candidates
        .into_iter()
        .step_by(step)
        .map(|root| tree_under(subnet, root, carries));

    let hosts = subnet.end_ports().filter_map(|end| subnet[end].peer);
    let leaves: BTreeSet<NodeId> = hosts.map(|port| port.node).collect();
    let depth_of_leaves = |tree: &Tree| {
        let depths = leaves
            .iter()
            .map(|leaf| tree.get(leaf).map_or(usize::MAX, |branch| branch.depth));
        depths.max()
    };

    trees.min_by_key(depth_of_leaves).unwrap_or_default()
}

fn tree_under(subnet: &Subnet, root: NodeId, carries: &dyn Fn(PortAt) -> bool) -> Tree {
    let top = Branch {
        depth: 0,
        uplink: None,
    };
    let mut tree = Tree::from_iter([(root, top)]);
    let mut queue = VecDeque::from([root]);

    while let Some(parent) = queue.pop_front() {
        let depth = tree[&parent].depth + 1;

        for down in subnet.ports_of(parent) {
            if let Some(up) = subnet[down].peer
                && subnet[up.node].is_switch()
                && !tree.contains_key(&up.node)
                && !subnet.drained_ports.contains(&down)
                && carries(down)
            {
                let uplink = Some((up, down));
                tree.insert(up.node, Branch { depth, uplink });
                queue.push_back(up.node);
            }
        }
    }

    tree
}

/// The switches' ports that send the group's packets.
fn ports_of_group(subnet: &Subnet, tree: &Tree, group: &MulticastGroup) -> Vec<PortAt> {
    let mut ports = Vec::new();

    // The switches that have yet to be joined, with the deepest last.
    let mut loose = BTreeMap::new();

    for member in &group.members {
        let end = subnet.find_port(member.port);
        let Some(edge) = end.map(|end| subnet[end].peer.unwrap_or(end)) else {
            continue;
        };

        if let Some(&branch) = tree.get(&edge.node) {
            loose.insert((branch.depth, edge.node), branch);
            if member.receives {
                ports.push(edge);
            }
        }
    }

    // The climb ends where all have met, which may be below the root.
    while loose.len() > 1 {
        if let Some((up, down)) = loose.pop_last().and_then(|(_, branch)| branch.uplink) {
            let parent = tree[&down.node];

            ports.extend([up, down]);
            loose.insert((parent.depth, down.node), parent);
        }
    }

    ports
}
