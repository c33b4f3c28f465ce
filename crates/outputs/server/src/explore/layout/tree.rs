//! Fat-trees, rails and Dragonfly+, and whatever else has no grid: in levels above the hosts.

use super::block::{Block, Facing, GroupKind, SCREEN_ASPECT, pack, row, stack};
use super::{hosts_of, sort_by_name};
use fabtop_model::{NodeId, Topology};
use fabtop_topology::shape::{LEAF, Levels};
use std::collections::{BTreeMap, BTreeSet};

/// The room for a leaf, whose hosts hang in a column on either side.
const LEAF_WIDTH: f32 = 4.2;
const SWITCH_ROOM: f32 = 2.0;
const LEAF_GAP: f32 = 0.3;

/// Leaves and pods stay in one row until it is this many times as wide as it is high.
const MAX_LEAVES_ASPECT: f32 = 14.0;
const MAX_PODS_ASPECT: f32 = 5.0;

/// The room for the cables between two levels grows with their width, so that they fan out.
const LEVEL_GAP_SHARE: f32 = 0.08;
const LONE_POD_GAP_SHARE: f32 = 0.15;
const MIN_LEVEL_GAP: f32 = 3.5;

const POD_GAP: f32 = 3.0;

/// The share of a leaf's adapters that must have one name, and of the leaves that must be so.
const MIN_RAIL_SHARE: f32 = 0.75;

#[derive(Default)]
struct Pod {
    leaves: Vec<NodeId>,
    spines: Vec<NodeId>,
}

/// Places every switch that has a cable, with its hosts.
pub fn place(topology: &Topology, is_dragonfly: bool) -> Block {
    let levels = Levels::of(topology);
    let group_of = levels.groups(topology);
    let rails = rails(topology, &levels);

    let is_cabled = |&switch: &NodeId| topology[switch].ports().any(|p| topology[p].peer.is_some());
    let mut switches: Vec<NodeId> = topology.switches().filter(is_cabled).collect();
    sort_by_name(topology, &mut switches);

    let mut pods: Vec<Pod> = Vec::new();
    let mut pod_of_group = BTreeMap::new();
    let mut above_pods = BTreeMap::<u32, Vec<NodeId>>::new();

    for switch in switches {
        let Some(group) = group_of[switch.index()] else {
            let level = levels.level(switch);
            above_pods.entry(level).or_default().push(switch);
            continue;
        };

        let index = *pod_of_group.entry(group).or_insert(pods.len());
        if index == pods.len() {
            pods.push(Pod::default());
        }

        if levels.level(switch) == LEAF {
            pods[index].leaves.push(switch);
        } else {
            pods[index].spines.push(switch);
        }
    }

    let (pods, strays): (Vec<Pod>, Vec<Pod>) = pods.into_iter().partition(|p| !p.spines.is_empty());
    let mut blocks = pod_blocks(topology, &pods, &rails, is_dragonfly);

    let strays: Vec<NodeId> = strays.into_iter().flat_map(|pod| pod.leaves).collect();
    if !strays.is_empty() {
        let leaves = strays.iter().map(|&stray| leaf(topology, stray)).collect();
        let block = pack(leaves, SWITCH_ROOM, SCREEN_ASPECT);

        if pods.is_empty() {
            blocks.push(block);
        } else {
            blocks.push(block.framed(GroupKind::Pod, "Other leaves".into()));
        }
    }

    let max_row_aspect = if is_dragonfly { 0.0 } else { MAX_PODS_ASPECT };
    let body = Facing::of(blocks, POD_GAP, max_row_aspect);

    let mut floors = Vec::new();
    for (&level, switches) in above_pods.iter().rev() {
        let label = match level {
            0 => "Switches that reach no host".into(),
            3 if levels.top() == level => "Cores".into(),
            _ => format!("Level {level}"),
        };
        floors.push(tier(topology, switches, body.width(), label));
    }

    let share = if is_dragonfly {
        LONE_POD_GAP_SHARE
    } else {
        LEVEL_GAP_SHARE / 2.0
    };
    let gap = (body.width() * share).max(MIN_LEVEL_GAP);
    body.around(floors, gap)
}

fn pod_blocks(
    topology: &Topology,
    pods: &[Pod],
    rails: &BTreeMap<NodeId, &str>,
    is_dragonfly: bool,
) -> Vec<Block> {
    let mut blocks = Vec::new();

    for (index, pod) in pods.iter().enumerate() {
        let mut by_rail = BTreeMap::<Option<&str>, Vec<Block>>::new();
        for switch in &pod.leaves {
            let rail = rails.get(switch).copied();
            let leaves = by_rail.entry(rail).or_default();
            leaves.push(leaf(topology, *switch));
        }

        let mut parts = Vec::new();
        for (rail, leaves) in by_rail {
            let Some(rail) = rail else {
                parts.extend(leaves);
                continue;
            };

            let part = pack(leaves, LEAF_GAP, MAX_LEAVES_ASPECT);
            parts.push(part.framed(GroupKind::Rail, format!("Rail {rail}")));
        }

        let leaves = Facing::of(parts, LEAF_GAP, MAX_LEAVES_ASPECT);
        let spines = tier(topology, &pod.spines, leaves.width(), String::new());

        let share = if pods.len() > 1 {
            LEVEL_GAP_SHARE
        } else {
            LONE_POD_GAP_SHARE
        };
        let gap = (leaves.width() * share).max(MIN_LEVEL_GAP);

        let mut block = leaves.around(vec![spines], gap);
        if pods.len() > 1 {
            let noun = if is_dragonfly { "Group" } else { "Pod" };
            block = block.framed(GroupKind::Pod, format!("{noun} {}", index + 1));
        }
        blocks.push(block);
    }

    blocks
}

/// The switches of one level, spread over most of this width.
fn tier(topology: &Topology, switches: &[NodeId], width: f32, label: String) -> Block {
    let blocks: Vec<Block> = switches.iter().map(|&s| with_hosts(topology, s)).collect();
    let length: f32 = blocks.iter().map(|block| block.width).sum();

    let row_count = (length / width.max(4.0 * LEAF_WIDTH)).ceil();
    let per_row = blocks.len().div_ceil(row_count as usize);
    let gap = ((width - length / row_count) / per_row as f32).max(0.0);

    let mut blocks = blocks.into_iter().peekable();
    let mut rows = Vec::new();
    while blocks.peek().is_some() {
        rows.push(row(blocks.by_ref().take(per_row), gap));
    }

    let rows = stack(rows, LEAF_GAP);
    let margin = (width - rows.width).max(0.0) / 2.0;
    let mut block = Block::sized(width, 0.0);
    block.add(rows, margin, 0.0);

    if label.is_empty() {
        block.outlined(GroupKind::Tier, label)
    } else {
        block.framed(GroupKind::Tier, label)
    }
}

fn leaf(topology: &Topology, switch: NodeId) -> Block {
    with_hosts(topology, switch).outlined(GroupKind::Leaf, topology[switch].name())
}

/// A switch with its hosts in two columns below it.
fn with_hosts(topology: &Topology, switch: NodeId) -> Block {
    let hosts = hosts_of(topology, switch);
    let rows = hosts.len().div_ceil(2) as f32;

    let mut block = if hosts.is_empty() {
        Block::sized(SWITCH_ROOM, SWITCH_ROOM)
    } else {
        Block::sized(LEAF_WIDTH, SWITCH_ROOM + rows + 0.6)
    };

    let middle = block.width / 2.0;
    block.put(switch, middle, SWITCH_ROOM / 2.0);

    for (index, host) in hosts.into_iter().enumerate() {
        let side = if index % 2 == 0 { -1.0 } else { 1.0 };
        block.put(host, middle + side, SWITCH_ROOM + 0.6 + (index / 2) as f32);
    }

    block
}

/// The rail of each leaf that has one. It is empty unless the fabric is cabled by rail.
fn rails<'a>(topology: &'a Topology, levels: &Levels) -> BTreeMap<NodeId, &'a str> {
    let mut rail_of_leaf = BTreeMap::new();
    let mut host_names = BTreeSet::new();
    let mut adapter_count = 0;
    let mut leaf_count = 0;

    for leaf in topology.switches().filter(|&s| levels.level(s) == LEAF) {
        let adapters = hosts_of(topology, leaf);
        leaf_count += 1;

        let mut counts = BTreeMap::<&str, usize>::new();
        for (host, rail) in adapters.iter().filter_map(|&a| topology[a].host_and_rail()) {
            *counts.entry(rail).or_default() += 1;
            host_names.insert(host);
            adapter_count += 1;
        }

        if let Some((rail, count)) = counts.into_iter().max_by_key(|&(_, count)| count)
            && !rail.is_empty()
            && count as f32 >= MIN_RAIL_SHARE * adapters.len() as f32
        {
            rail_of_leaf.insert(leaf, rail);
        }
    }

    let hosts_have_several = 2 * adapter_count >= 3 * host_names.len();
    let leaves_have_one = rail_of_leaf.len() as f32 >= MIN_RAIL_SHARE * leaf_count as f32;
    if !hosts_have_several || !leaves_have_one {
        rail_of_leaf.clear();
    }

    rail_of_leaf
}
