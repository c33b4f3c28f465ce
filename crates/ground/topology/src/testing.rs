//! Small fabrics for this crate's tests.

use crate::merge;
use fabtop_model::{Guid, Manager, NodeId, NodeKind, PortId, Topology};

/// Adds a switch whose id and description are `name`, unless it is there.
pub fn switch(topology: &mut Topology, name: &str) -> NodeId {
    named_node(topology, name, NodeKind::Switch)
}

/// Adds an adapter whose id and description are `name`, unless it is there.
pub fn adapter(topology: &mut Topology, name: &str) -> NodeId {
    named_node(topology, name, NodeKind::Adapter)
}

fn named_node(topology: &mut Topology, name: &str, kind: NodeKind) -> NodeId {
    let node = topology.node(name.to_owned(), kind);
    topology[node].description = name.into();
    node
}

/// The node that has this name for its id.
pub fn find(topology: &Topology, name: &str) -> NodeId {
    topology.find(&name.to_owned().into()).unwrap()
}

/// Cables two nodes by a new port of each, and returns the port of `near`.
pub fn cable(topology: &mut Topology, near: NodeId, far: NodeId) -> PortId {
    let near = topology.port(near, topology[near].port_count + 1);
    let far = topology.port(far, topology[far].port_count + 1);
    assert!(topology.connect(near, far));
    near
}

/// Two spines above three leaves of four hosts each. Every name starts with `prefix`.
pub fn fat_tree(prefix: &str) -> Topology {
    let mut topology = Topology::default();

    for leaf_number in 0..3 {
        let leaf = switch(&mut topology, &format!("{prefix}leaf{leaf_number}"));

        for spine_number in 0..2 {
            let spine = switch(&mut topology, &format!("{prefix}spine{spine_number}"));
            cable(&mut topology, leaf, spine);
        }

        for host_number in 0..4 {
            let name = format!("{prefix}host{leaf_number}{host_number}");
            let host = adapter(&mut topology, &name);
            cable(&mut topology, host, leaf);
        }
    }

    topology
}

/// A torus of two dimensions with a host on each switch. With one row it is a ring.
pub fn torus(prefix: &str, columns: usize, rows: usize) -> Topology {
    let mut topology = Topology::default();
    let name = |x: usize, y: usize| format!("{prefix}{}-{}", x % columns, y % rows);

    for x in 0..columns {
        for y in 0..rows {
            let here = switch(&mut topology, &name(x, y));

            for next in [name(x + 1, y), name(x, y + 1)] {
                let next = switch(&mut topology, &next);
                if next != here {
                    cable(&mut topology, here, next);
                }
            }

            let host = adapter(&mut topology, &format!("host-{}", name(x, y)));
            cable(&mut topology, host, here);
        }
    }

    topology
}

/// Runs a master manager on the first port of `host`, which gets this GUID.
pub fn run_master(topology: &mut Topology, host: &str, guid: u64) {
    let port = topology.port(find(topology, host), 1);
    topology.set_port_guid(port, Guid(guid));
    topology.managers = Some(vec![master(guid)]);
}

/// A master manager on the port with this GUID.
pub fn master(guid: u64) -> Manager {
    Manager {
        port_guid: Guid(guid),
        priority: 0,
        state: Manager::MASTER,
        activity: None,
        stalled: false,
    }
}

/// The topologies as one, which must not contradict each other.
pub fn merged(parts: &[Topology]) -> Topology {
    let mut whole = Topology::default();
    let mut conflicts = Vec::new();

    for part in parts {
        merge(&mut whole, part, &mut conflicts);
    }

    assert_eq!(conflicts, []);
    whole
}
