//! Where the page draws each node. Nodes share a cell when there are too many to draw apart.

use fabtop_model::Family;
use fabtop_model::{NodeId, Topology, tofu};
use fabtop_topology::shape::{self, Levels};
use fabtop_topology::torus::Torus;
use std::collections::BTreeMap;

const CELLS_IN_ROW: usize = 48;
const MOST_GRID_CELLS: usize = 600;

/// A place from 0 to 1 across and down, and the nodes that are drawn there.
pub type Cell = (f64, f64, Vec<NodeId>);

/// Hosts at the bottom, in the order of their leaves, and each level above them by pod or group.
fn layered(topology: &Topology) -> Vec<Cell> {
    let levels = Levels::of(topology);
    let (groups, mut rows) = (levels.groups(topology), BTreeMap::<u32, Vec<NodeId>>::new());
    topology.node_ids().for_each(|node| {
        rows.entry(levels.level(node).max(topology[node].is_switch().into()))
            .or_default()
            .push(node)
    });
    let (count, mut cells) = (rows.len(), Vec::new());
    for (height, mut row) in rows.into_values().enumerate() {
        let anchor = |node: NodeId| {
            if topology[node].is_switch() {
                node
            } else {
                topology[node]
                    .ports()
                    .find_map(|port| topology.far_node(port))
                    .unwrap_or(node)
            }
        };
        row.sort_by_cached_key(|&node| {
            (
                groups[anchor(node).index()],
                natural(topology[anchor(node)].name()),
                natural(topology[node].name()),
            )
        });
        let share = row.len().div_ceil(CELLS_IN_ROW);
        let across = row.len().div_ceil(share) as f64;
        cells.extend(row.chunks(share).zip(0..).map(|(nodes, at)| {
            (
                (f64::from(at) + 0.5) / across,
                1.0 - (height as f64 + 0.5) / count as f64,
                nodes.to_vec(),
            )
        }));
    }
    cells
}

/// So that `leaf2` comes before `leaf10`.
fn natural(name: String) -> (usize, String) {
    (name.len(), name)
}

/// Three axes, the third drawn askew. Coarser cells keep the grid within what can be seen.
fn grid(places: Vec<([usize; 3], NodeId)>) -> Vec<Cell> {
    let extent = |coarse: usize| {
        [0, 1, 2].map(|axis| {
            places
                .iter()
                .map(|(at, _)| at[axis] / coarse + 1)
                .max()
                .unwrap_or(1)
        })
    };
    let coarse = (1..64)
        .find(|&coarse| extent(coarse).iter().product::<usize>() <= MOST_GRID_CELLS)
        .unwrap_or(64);
    let ([x, y, z], mut cells) = (
        extent(coarse).map(|size| size as f64),
        BTreeMap::<[usize; 3], Vec<NodeId>>::new(),
    );
    places.iter().for_each(|(at, node)| {
        cells
            .entry(at.map(|place| place / coarse))
            .or_default()
            .push(*node)
    });
    let skew = |at: [usize; 3], axis: usize, size: f64| {
        (at[axis] as f64 + 0.15 + 0.7 * (at[2] as f64 + 0.5) / z) / size
    };
    cells
        .into_iter()
        .map(|(at, nodes)| (skew(at, 0, x), skew(at, 1, y), nodes))
        .collect()
}

pub fn cells(topology: &Topology) -> Vec<Cell> {
    let mut places = Vec::new();
    if let Some(torus) = shape::recognise(topology)
        .filter(|shape| shape.kind == Family::Torus)
        .and_then(|_| Torus::recognise(topology))
    {
        for (cell, switch) in torus
            .cells
            .iter()
            .enumerate()
            .filter_map(|(cell, node)| Some((cell, (*node)?)))
        {
            let hosts = topology[switch]
                .ports()
                .filter_map(|port| topology.far_node(port))
                .filter(|&far| !topology[far].is_switch());
            places.extend(
                [switch]
                    .into_iter()
                    .chain(hosts)
                    .map(|node| (torus.place(cell), node)),
            );
        }
    }
    for (node, [x, y, z, a, b, c]) in topology.node_ids().filter_map(|node| {
        Some((
            node,
            tofu::coordinates(&topology[node].id)?.map(usize::from),
        ))
    }) {
        places.push(([2 * x + a, 3 * y + b, 2 * z + c], node));
    }
    if places.is_empty() {
        layered(topology)
    } else {
        grid(places)
    }
}
