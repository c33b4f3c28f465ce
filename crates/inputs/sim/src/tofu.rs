//! TofuD's nodes and routes, in terms of the tables and lanes that the network knows.

use fabtop_model::{Lft, Lid, NodeId, NodeKind, Sl2Vl, Topology, tofu};
use std::sync::Arc;

/// The port that stands for all of a TofuD router's network interfaces. It has no counters.
const TOFU_INTERFACES: u8 = 11;

/// Gives each router its node, and routes in the order X, Y, Z, A, C, B.
///
/// A path that crosses the end of the X or Z ring takes the odd channel on that ring. The B ring is a triangle, so
/// it needs none. Channels 2 and 3 are a second pair, for flows that ask for service level 8.
pub fn route(topology: &mut Topology) -> Result<(), String> {
    let routers: Vec<(NodeId, tofu::Coordinates)> = topology
        .node_ids()
        .filter_map(|node| Some((node, tofu::coordinates(&topology[node].id)?)))
        .collect();
    let extent: [u8; 6] = std::array::from_fn(|axis| {
        routers
            .iter()
            .map(|(_, at)| at[axis] + 1)
            .max()
            .unwrap_or(1)
    });
    if routers.len()
        != extent
            .iter()
            .map(|&size| usize::from(size))
            .product::<usize>()
    {
        return Err(
            "only a whole box of TofuD routers can be simulated; try --topology tofu:3x2x1".into(),
        );
    }
    let forward = |from: u8, to: u8, axis: usize| match tofu::WRAPS[axis] && extent[axis] > 2 {
        true => (to + extent[axis] - from) % extent[axis] * 2 <= extent[axis],
        false => to > from,
    };
    for (&(router, from), lid) in routers.iter().zip(1..) {
        let node = topology.node(format!("{}/node", topology[router].id), NodeKind::Adapter);
        topology[node].description = topology[router].id.to_string();
        let (inner, outer) = (
            topology.port(router, TOFU_INTERFACES),
            topology.port(node, 1),
        );
        topology.connect(inner, outer);
        topology[outer].lid = Some(Lid(lid));
        // Six interfaces, each as fast as a link.
        [inner, outer]
            .into_iter()
            .for_each(|port| topology[port].stated_gbps = Some(6.0 * 54.4));
        let (mut table, mut levels, mut map) = (Lft::default(), vec![0], Sl2Vl::default());
        for (&(_, to), lid) in routers.iter().zip(1..) {
            let axis = [0, 1, 2, 3, 5, 4]
                .into_iter()
                .find(|&axis| from[axis] != to[axis]);
            let port = |axis: usize| {
                if forward(from[axis], to[axis], axis) {
                    tofu::AXIS_PORTS[axis].0
                } else {
                    tofu::AXIS_PORTS[axis].1
                }
            };
            table.set(Lid(lid), axis.map_or(TOFU_INTERFACES, port));
            levels.push(
                [0, 2]
                    .map(|axis| {
                        u8::from(
                            from[axis] != to[axis]
                                && forward(from[axis], to[axis], axis) == (to[axis] < from[axis]),
                        ) << axis
                    })
                    .iter()
                    .sum(),
            );
        }
        for (axis, (plus, minus)) in tofu::AXIS_PORTS.into_iter().enumerate() {
            let lanes =
                std::array::from_fn(|level| ((level & 5) >> axis & 1 | level >> 3 << 1) as u8);
            (0..=TOFU_INTERFACES).for_each(|input| {
                [plus, minus]
                    .into_iter()
                    .for_each(|output| map.set(input, output, lanes))
            });
        }
        (topology[router].lft, topology[router].sl2vl) =
            (Some(Arc::new(table)), Some(Arc::new(map)));
        topology[node].path_sls = Some(levels.into());
    }
    Ok(())
}
