//! Where the page draws each node. Nodes share a cell when there are too many to draw apart.

use fabtop_model::{Family, NodeId, Topology};
use fabtop_topology::shape::{self, Levels};
use fabtop_topology::torus::Torus;
use std::collections::BTreeMap;

const MAX_CELLS_IN_ROW: usize = 48;
const MAX_GRID_CELLS: usize = 600;

/// The most positions along one axis of a grid that may share a cell.
const MAX_COARSENESS: usize = 64;

/// The share of a grid's square over which its third axis is spread, as a diagonal.
const DEPTH_SPREAD: f64 = 0.7;

/// A place on the map.
#[derive(Debug, PartialEq)]
pub struct Cell {
    /// How far across it is, from 0 to 1.
    pub x: f64,
    /// How far down it is, from 0 to 1.
    pub y: f64,
    /// The nodes that are drawn there. There is at least one.
    pub nodes: Vec<NodeId>,
}

/// A node of a fabric that has three axes.
struct GridNode {
    position: [usize; 3],
    node: NodeId,
}

/// Lays a topology out: a torus as a grid, and any other in levels.
pub fn cells(topology: &Topology) -> Vec<Cell> {
    let mut grid_nodes = torus_nodes(topology);

    for node in topology.node_ids() {
        if let Some(position) = topology.node_fabric(node).grid_position(&topology[node]) {
            grid_nodes.push(GridNode { position, node });
        }
    }

    if grid_nodes.is_empty() {
        layered(topology)
    } else {
        grid(&grid_nodes)
    }
}

/// Hosts are at the bottom, in the order of their leaves, and each level above is by pod or group.
fn layered(topology: &Topology) -> Vec<Cell> {
    let levels = Levels::of(topology);
    let group_of = levels.groups(topology);

    let mut rows = BTreeMap::<u32, Vec<NodeId>>::new();
    for node in topology.node_ids() {
        // Even a switch that no host reaches is drawn above the hosts.
        let lowest_level = u32::from(topology[node].is_switch());
        let level = levels.level(node).max(lowest_level);
        rows.entry(level).or_default().push(node);
    }

    let row_count = rows.len();
    let mut cells = Vec::new();

    for (height, mut row) in rows.into_values().enumerate() {
        row.sort_by_cached_key(|&node| {
            let switch = nearest_switch(topology, node);
            let group = group_of[switch.index()];
            (
                group,
                name_order(topology, switch),
                name_order(topology, node),
            )
        });

        let y = 1.0 - centre(height, row_count);
        cells.extend(spread_across(&row, y));
    }

    cells
}

/// The node itself if it is a switch or has no cable, and else the far end of its first cable.
fn nearest_switch(topology: &Topology, node: NodeId) -> NodeId {
    if topology[node].is_switch() {
        return node;
    }

    let mut ports = topology[node].ports();
    let far_node = ports.find_map(|port| topology.far_node(port));
    far_node.unwrap_or(node)
}

/// Shorter names sort first, so that `leaf2` comes before `leaf10`.
pub(crate) fn name_order(topology: &Topology, node: NodeId) -> impl Ord + use<> {
    let name = topology[node].name();
    (name.len(), name)
}

fn spread_across(row: &[NodeId], y: f64) -> Vec<Cell> {
    let nodes_per_cell = row.len().div_ceil(MAX_CELLS_IN_ROW);
    let cell_count = row.len().div_ceil(nodes_per_cell);

    let mut cells = Vec::new();
    for (index, nodes) in row.chunks(nodes_per_cell).enumerate() {
        let x = centre(index, cell_count);
        let nodes = nodes.to_vec();
        cells.push(Cell { x, y, nodes });
    }

    cells
}

/// The middle of one of `count` equal parts of the range from 0 to 1.
fn centre(index: usize, count: usize) -> f64 {
    (index as f64 + 0.5) / count as f64
}

/// The switches of a torus, each with its hosts at the same position. Other fabrics give none.
fn torus_nodes(topology: &Topology) -> Vec<GridNode> {
    let mut nodes = Vec::new();

    let is_torus = shape::recognise(topology).is_some_and(|shape| shape.kind == Family::Torus);
    if !is_torus {
        return nodes;
    }
    let Some(torus) = Torus::recognise(topology) else {
        return nodes;
    };

    for (cell, switch) in torus.cells.iter().enumerate() {
        let Some(switch) = *switch else {
            continue;
        };

        let hosts = topology[switch]
            .ports()
            .filter_map(|port| topology.far_node(port))
            .filter(|&far_node| !topology[far_node].is_switch());

        let position = torus.place(cell);
        for node in std::iter::once(switch).chain(hosts) {
            nodes.push(GridNode { position, node });
        }
    }

    nodes
}

/// Two axes run across and down, and the third runs diagonally within each square.
fn grid(nodes: &[GridNode]) -> Vec<Cell> {
    let fits = |&coarseness: &usize| {
        let cell_count: usize = grid_size(nodes, coarseness).iter().product();
        cell_count <= MAX_GRID_CELLS
    };
    let coarseness = (1..MAX_COARSENESS).find(fits).unwrap_or(MAX_COARSENESS);
    let [columns, rows, layers] = grid_size(nodes, coarseness);

    let mut members = BTreeMap::<[usize; 3], Vec<NodeId>>::new();
    for GridNode { position, node } in nodes {
        let cell = position.map(|coordinate| coordinate / coarseness);
        members.entry(cell).or_default().push(*node);
    }

    let margin = (1.0 - DEPTH_SPREAD) / 2.0;
    let mut cells = Vec::new();

    for ([column, row, layer], nodes) in members {
        let depth = margin + DEPTH_SPREAD * centre(layer, layers);
        let x = (column as f64 + depth) / columns as f64;
        let y = (row as f64 + depth) / rows as f64;
        cells.push(Cell { x, y, nodes });
    }

    cells
}

/// The cells along each axis, when `coarseness` positions along it share one.
fn grid_size(nodes: &[GridNode], coarseness: usize) -> [usize; 3] {
    std::array::from_fn(|axis| {
        let highest = nodes.iter().map(|node| node.position[axis]).max();
        highest.unwrap_or(0) / coarseness + 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::leaf_with_hosts;

    #[test]
    fn hosts_lie_below_their_switch_in_the_order_of_their_numbers() {
        let topology = leaf_with_hosts(10);

        let cells = cells(&topology);

        let name = |index: usize| topology[cells[index].nodes[0]].name();
        assert_eq!([1, 9, 10].map(name), ["gpu2", "gpu10", "leaf"]);
        assert_eq!([cells[0].x, cells[0].y], [0.05, 0.75]);
        assert_eq!([cells[10].x, cells[10].y], [0.5, 0.25]);
    }

    #[test]
    fn the_nodes_of_a_long_row_share_cells() {
        let cells = cells(&leaf_with_hosts(100));

        assert_eq!(cells.len(), 34 + 1);
        assert_eq!(cells[0].nodes.len(), 3);
    }

    #[test]
    fn a_large_grid_is_drawn_coarser_and_loses_no_node() {
        let nodes: Vec<GridNode> = (0..1000)
            .map(|index| GridNode {
                position: [index / 100, index / 10 % 10, index % 10],
                node: NodeId(index as u32),
            })
            .collect();

        let cells = grid(&nodes);

        assert_eq!(cells.len(), 125);
        assert!(cells.iter().all(|cell| cell.nodes.len() == 8));
    }

    #[test]
    fn an_empty_topology_has_no_cells() {
        assert_eq!(cells(&Topology::default()), []);
    }
}
