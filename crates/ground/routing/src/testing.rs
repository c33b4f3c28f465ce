//! Small fabrics for the unit tests.

use crate::engine::{self, Engine, Options};
use fabtop_model::{NodeId, PortId, Topology};
use fabtop_topology::Lookup;
use std::sync::Arc;

/// A generated topology, such as `ring:6`, with neither LIDs nor routes.
pub fn unrouted(form: &str) -> Topology {
    fabtop_sim::build::topology(form).unwrap()
}

/// A generated topology with the engine's routes.
pub fn routed(form: &str, engine: Engine) -> Topology {
    let mut topology = unrouted(form);
    engine::route(&mut topology, engine, &Options::default()).unwrap();
    topology
}

/// Two leaves under one spine. Each leaf has two hosts on ports 1 and 2, and its uplink on port 3.
pub fn two_leaves() -> Topology {
    routed("fat-tree:2,2,1", Engine::Minhop)
}

/// The node with this name.
pub fn node(topology: &Topology, name: &str) -> NodeId {
    topology.resolve(name).unwrap()
}

/// A port such as `leaf01[3]`, or a host's only port.
pub fn port(topology: &Topology, name: &str) -> PortId {
    let part = topology.resolve_part(name).unwrap();
    part.port.or(topology[part.node].port(1)).unwrap()
}

/// Makes a switch send a host's packets out of the port with this number.
pub fn misroute(topology: &mut Topology, switch: &str, host: &str, number: u8) {
    let switch = node(topology, switch);
    let lid = topology[port(topology, host)].lid.unwrap();

    let lft = topology[switch].lft.as_mut().unwrap();
    Arc::make_mut(lft).set(lid, number);
}
