//! Rings as circles, and tori and TofuD as planes side by side.

use super::block::{Block, GroupKind, SCREEN_ASPECT, pack};
use super::hosts_of;
use fabtop_model::fabric::tofu;
use fabtop_model::{NodeId, Topology};
use fabtop_topology::torus::{Place, Torus};
use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::TAU;

const PLANE_GAP: f32 = 2.0;

/// The room for a switch of a torus, apart from its hosts.
const SWITCH_PITCH: f32 = 4.0;

/// The 12 nodes of a TofuD unit lie on a circle, so that no cable among them crosses a third.
const UNIT_RADIUS: f32 = 4.0;
const UNIT_SIZE: f32 = 10.5;
const UNIT_PITCH: f32 = 14.0;

/// Placed nodes, with the coordinates of those that lie on a grid.
#[derive(Default)]
pub struct Grid {
    pub block: Block,
    pub places: BTreeMap<NodeId, Place>,
}

pub fn torus(topology: &Topology, torus: &Torus) -> Grid {
    let switches = torus.cells.iter().flatten();
    let most_hosts = switches.map(|&s| hosts_of(topology, s).len()).max();
    let most_hosts = most_hosts.unwrap_or(0);

    let [columns, rows, _] = torus.size;
    if rows == 1 {
        return ring(topology, torus, most_hosts);
    }

    // Hosts lie below and to the right of their switch, where no cable of the torus runs.
    let host_columns = (most_hosts as f32).sqrt().ceil().max(1.0);
    let pitch = SWITCH_PITCH + host_columns;
    let new_plane = || Block::sized(columns as f32 * pitch, rows as f32 * pitch);

    let mut planes = BTreeMap::new();
    let mut places = BTreeMap::new();

    for (cell, switch) in torus.cells.iter().enumerate() {
        let Some(switch) = *switch else {
            continue;
        };

        let place = torus.place(cell);
        places.insert(switch, place);

        let plane = planes.entry(place[2]).or_insert_with(new_plane);
        let x = place[0] as f32 * pitch + SWITCH_PITCH / 2.0;
        let y = place[1] as f32 * pitch + SWITCH_PITCH / 2.0;
        plane.put(switch, x, y);

        for (index, host) in hosts_of(topology, switch).into_iter().enumerate() {
            let across = index as f32 % host_columns;
            let down = (index as f32 / host_columns).floor();
            plane.put(host, x + 1.8 + across, y + 1.4 + down);
        }
    }

    let block = side_by_side(planes, |z| format!("Plane {}", z + 1));
    Grid { block, places }
}

/// Hosts lie on a larger circle around the switches.
fn ring(topology: &Topology, torus: &Torus, most_hosts: usize) -> Grid {
    let count = torus.cells.len() as f32;
    let pitch = (1.5 * most_hosts as f32).max(SWITCH_PITCH);
    let radius = (count * pitch / TAU).max(SWITCH_PITCH);
    let host_radius = radius + 3.0;
    let centre = host_radius + 1.0;

    let mut block = Block::sized(2.0 * centre, 2.0 * centre);
    let mut put = |node, radius: f32, angle: f32| {
        let (sine, cosine) = angle.sin_cos();
        block.put(node, centre + radius * sine, centre - radius * cosine);
    };

    for (cell, switch) in torus.cells.iter().enumerate() {
        let Some(switch) = *switch else {
            continue;
        };

        let angle = TAU * cell as f32 / count;
        put(switch, radius, angle);

        let hosts = hosts_of(topology, switch);
        let middle = (hosts.len() as f32 - 1.0) / 2.0;
        for (index, host) in hosts.into_iter().enumerate() {
            let turn = 1.5 * (index as f32 - middle) / host_radius;
            put(host, host_radius, angle + turn);
        }
    }

    let places = BTreeMap::new();
    Grid { block, places }
}

/// The routers that have TofuD coordinates. Rows and columns in which none lies take no room.
pub fn tofu(topology: &Topology) -> Grid {
    let mut units = BTreeMap::<Place, Block>::new();
    let mut places = BTreeMap::new();

    for node in topology.node_ids() {
        let Some(coordinates) = tofu::coordinates(&topology[node].id) else {
            continue;
        };
        let [x, y, z, a, b, c] = coordinates.map(usize::from);

        // The turn by a quarter of a step gives each node a row and a column of its own.
        let step = (6 * a + 3 * c + b) as f32 + 0.25;
        let angle = TAU * step / 12.0;
        let (sine, cosine) = angle.sin_cos();
        let centre = UNIT_SIZE / 2.0;

        let new_unit = || Block::sized(UNIT_SIZE, UNIT_SIZE);
        let unit = units.entry([x, y, z]).or_insert_with(new_unit);
        unit.put(
            node,
            centre + UNIT_RADIUS * sine,
            centre - UNIT_RADIUS * cosine,
        );
        places.insert(node, [x, y, z]);
    }

    let used = |axis: usize| -> BTreeSet<usize> { units.keys().map(|place| place[axis]).collect() };
    let columns = used(0);
    let rows = used(1);

    let mut planes = BTreeMap::<usize, Block>::new();
    for ([x, y, z], unit) in units {
        let left = columns.range(..x).count() as f32 * UNIT_PITCH;
        let top = rows.range(..y).count() as f32 * UNIT_PITCH;

        let unit = unit.outlined(GroupKind::Tier, format!("{x},{y},{z}"));
        planes.entry(z).or_default().add(unit, left, top);
    }

    let block = side_by_side(planes, |z| format!("Z = {z}"));
    Grid { block, places }
}

fn side_by_side(planes: BTreeMap<usize, Block>, label: fn(usize) -> String) -> Block {
    let are_several = planes.len() > 1;
    let mut blocks = Vec::new();

    for (z, plane) in planes {
        if are_several {
            blocks.push(plane.framed(GroupKind::Pod, label(z)));
        } else {
            blocks.push(plane);
        }
    }

    pack(blocks, PLANE_GAP, SCREEN_ASPECT)
}
