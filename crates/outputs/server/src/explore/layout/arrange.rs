//! Giving every node of a topology one place, whatever its subnets and their shapes.

use super::block::{Block, GroupKind, SCREEN_ASPECT, pack, stack};
use super::grid::{self, Grid};
use super::{sort_by_name, tree};
use fabtop_model::{Family, NodeId, Topology};
use fabtop_topology::torus::Torus;
use fabtop_topology::{shape, subnets};
use std::sync::Arc;

const SUBNET_GAP: f32 = 4.0;

/// The room for a node without a switch, which leaves some for its name.
const LOOSE_WIDTH: f32 = 4.0;
const LOOSE_HEIGHT: f32 = 2.5;

pub fn arrange(whole: &Arc<Topology>) -> Grid {
    // TofuD's coordinates hold across routers that no known cable joins.
    let mut arranged = grid::tofu(whole);
    let mut blocks = Vec::new();

    let mut is_placed = vec![false; whole.nodes().len()];
    for spot in &arranged.block.spots {
        is_placed[spot.node.index()] = true;
    }

    for subnet in subnets(whole) {
        let in_whole = |node: NodeId| {
            if Arc::ptr_eq(&subnet.topology, whole) {
                return Some(node);
            }
            whole.find(&subnet.topology[node].id)
        };

        let Grid { mut block, places } = by_shape(&subnet.topology);
        for (node, place) in places {
            if let Some(node) = in_whole(node) {
                arranged.places.insert(node, place);
            }
        }

        for frame in &mut block.frames {
            frame.members = frame.members.iter().filter_map(|&m| in_whole(m)).collect();
        }

        // An adapter with ports in several subnets is drawn in the first.
        for spot in std::mem::take(&mut block.spots) {
            if let Some(node) = in_whole(spot.node)
                && !is_placed[node.index()]
            {
                is_placed[node.index()] = true;
                block.put(node, spot.x, spot.y);
            }
        }

        if block.spots.is_empty() {
            continue;
        }
        blocks.push(match subnet.name {
            Some(name) => block.framed(GroupKind::Subnet, format!("Subnet {name}")),
            None => block,
        });
    }

    let cabled = pack(blocks, SUBNET_GAP, SCREEN_ASPECT);
    let loose = loose_nodes(whole, is_placed, cabled.width.max(arranged.block.width));

    arranged.block = stack(vec![arranged.block, cabled, loose], SUBNET_GAP);
    arranged
}

fn by_shape(subnet: &Topology) -> Grid {
    let family = shape::recognise(subnet).map(|shape| shape.kind);

    if family == Some(Family::Tofu) {
        return Grid::default();
    }
    if family == Some(Family::Torus)
        && let Some(torus) = Torus::recognise(subnet)
    {
        return grid::torus(subnet, &torus);
    }

    Grid {
        block: tree::place(subnet, family == Some(Family::Dragonfly)),
        ..Grid::default()
    }
}

/// The nodes that have no place yet, by name. Those that are cabled back to back lie side by side.
fn loose_nodes(topology: &Topology, mut is_placed: Vec<bool>, width_above: f32) -> Block {
    let mut nodes: Vec<NodeId> = topology.node_ids().collect();
    nodes.retain(|node| !is_placed[node.index()]);
    sort_by_name(topology, &mut nodes);

    let area = nodes.len() as f32 * LOOSE_WIDTH * LOOSE_HEIGHT;
    let aspect = (width_above * width_above / area.max(1.0)).max(SCREEN_ASPECT);

    let mut blocks = Vec::new();
    for node in nodes {
        let far_node = topology[node].ports().find_map(|p| topology.far_node(p));
        let mut block = Block::sized(0.0, LOOSE_HEIGHT);

        for member in std::iter::once(node).chain(far_node) {
            if !is_placed[member.index()] {
                is_placed[member.index()] = true;
                block.put(member, block.width + LOOSE_WIDTH / 2.0, LOOSE_HEIGHT / 2.0);
                block.width += LOOSE_WIDTH;
            }
        }

        if !block.spots.is_empty() {
            blocks.push(block);
        }
    }

    pack(blocks, 0.0, aspect).framed(GroupKind::Pod, "No known cable to a switch".into())
}
