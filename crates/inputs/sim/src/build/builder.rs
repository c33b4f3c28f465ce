//! Cabling the InfiniBand topologies.
//!
//! A node's GUID follows from how many nodes came before it, and each cable takes a switch's next
//! port. So the order of the steps here decides all GUIDs and port numbers.

use fabtop_model::{Guid, NodeId, NodeKind, PortId, PortState, Rate, Speed, Topology};

const RATE: Rate = Rate {
    width: 4,
    speed: Speed::Hdr,
};

const QUANTUM_DEVICE_ID: u16 = 0xd2f0;
const CONNECTX_6_DEVICE_ID: u16 = 0x101b;

/// A locally administered prefix, which no real device has.
const GUID_PREFIX: u64 = 0x02fa_b700_0000_0000;
const GUID_STEP: u64 = 0x10;

const HOSTS_PER_RAIL_LEAF: usize = 8;
const RAIL_SPINES: usize = 8;

/// A topology in the making.
#[derive(Default)]
pub struct Builder {
    topology: Topology,
    hosts: usize,
}

/// Whole topologies.
impl Builder {
    /// Leaves with `hosts` each, and a cable from every leaf to every spine.
    pub fn fat_tree(mut self, leaves: usize, hosts: usize, spines: usize) -> Topology {
        self.add_pod("", leaves, hosts, spines);
        self.topology
    }

    /// Pods under planes of cores. Plane `n` joins spine `n` of every pod.
    pub fn three_levels(mut self, pods: usize, radix: usize, hosts: usize) -> Topology {
        let width = radix / 2;
        let spines_by_pod = self.add_pods(pods, width, hosts);

        for plane in 0..width {
            let cores = self.add_switches(&format!("core{}-", plane + 1), width);
            let spines: Vec<NodeId> = spines_by_pod.iter().map(|pod| pod[plane]).collect();
            self.join_all(&spines, &cores);
        }

        self.topology
    }

    /// Groups whose spines share half of their ports out among the like spines of the others.
    pub fn dragonfly(mut self, groups: usize, radix: usize) -> Topology {
        let width = radix / 2;
        let spines_by_group = self.add_pods(groups, width, width);
        let parallel_cables = (width / (groups - 1)).max(1);

        for (group, spines) in spines_by_group.iter().enumerate() {
            for earlier_spines in &spines_by_group[..group] {
                for (&near, &far) in spines.iter().zip(earlier_spines) {
                    for _ in 0..parallel_cables {
                        self.add_cable(near, far);
                    }
                }
            }
        }

        self.topology
    }

    /// A fat-tree in which adapter `n` of every host goes to a leaf of rail `n`.
    pub fn rails(mut self, hosts: usize, rails: usize) -> Topology {
        let leaves = self.add_switches("leaf", rails * hosts.div_ceil(HOSTS_PER_RAIL_LEAF));

        for host in 0..hosts {
            let first_leaf = host / HOSTS_PER_RAIL_LEAF * rails;

            for rail in 0..rails {
                let adapter = self.add_adapter(format!("gpu{:03} mlx5_{rail}", host + 1));
                self.add_cable(leaves[first_leaf + rail], adapter);
            }
        }

        let spines = self.add_switches("spine", RAIL_SPINES);
        self.join_all(&leaves, &spines);
        self.topology
    }

    /// A torus with `hosts` on each switch. The switches are numbered with Z counting fastest.
    pub fn torus(mut self, size: [usize; 3], hosts: usize) -> Topology {
        let [x, y, z] = size;
        let switches = self.add_switches("sw", x * y * z);
        for &switch in &switches {
            self.add_hosts(switch, hosts);
        }

        self.add_rings(&switches, x, y * z);
        self.add_rings(&switches, y, z);
        self.add_rings(&switches, z, 1);
        self.topology
    }
}

/// Their parts.
impl Builder {
    /// Cables one axis of a torus, along which neighbours are `stride` apart in `switches`.
    fn add_rings(&mut self, switches: &[NodeId], length: usize, stride: usize) {
        for (index, &switch) in switches.iter().enumerate() {
            let coordinate = index / stride % length;

            if coordinate + 1 < length {
                self.add_cable(switch, switches[index + stride]);
            } else if length > 2 {
                // A ring of two would join the same pair twice, so only longer ones are closed.
                self.add_cable(switch, switches[index - coordinate * stride]);
            }
        }
    }

    /// Adds pods of `width` leaves and as many spines, and returns the spines of each.
    fn add_pods(&mut self, pods: usize, width: usize, hosts: usize) -> Vec<Vec<NodeId>> {
        let mut spines_by_pod = Vec::new();

        for pod in 1..=pods {
            let spines = self.add_pod(&format!("{pod}-"), width, hosts, width);
            spines_by_pod.push(spines);
        }

        spines_by_pod
    }

    /// Adds a fat-tree of two levels whose names contain `tag`, and returns its spines.
    fn add_pod(&mut self, tag: &str, leaves: usize, hosts: usize, spines: usize) -> Vec<NodeId> {
        let leaves = self.add_switches(&format!("leaf{tag}"), leaves);
        let spines = self.add_switches(&format!("spine{tag}"), spines);

        for &leaf in &leaves {
            self.add_hosts(leaf, hosts);
        }
        self.join_all(&leaves, &spines);

        spines
    }

    fn join_all(&mut self, lower: &[NodeId], upper: &[NodeId]) {
        for &below in lower {
            for &above in upper {
                self.add_cable(below, above);
            }
        }
    }

    fn add_hosts(&mut self, switch: NodeId, count: usize) {
        for _ in 0..count {
            self.hosts += 1;
            let adapter = self.add_adapter(format!("node{:03} HCA-1", self.hosts));
            self.add_cable(switch, adapter);
        }
    }

    fn add_switches(&mut self, prefix: &str, count: usize) -> Vec<NodeId> {
        let mut switches = Vec::new();

        for number in 1..=count {
            let switch = self.add_node(NodeKind::Switch, format!("{prefix}{number:02}"));
            self.topology[switch].device_id = QUANTUM_DEVICE_ID;
            switches.push(switch);
        }

        switches
    }

    fn add_adapter(&mut self, description: String) -> NodeId {
        let adapter = self.add_node(NodeKind::Adapter, description);
        self.topology[adapter].device_id = CONNECTX_6_DEVICE_ID;
        adapter
    }

    /// Adds a node, with the port that has its GUID.
    fn add_node(&mut self, kind: NodeKind, description: String) -> NodeId {
        let serial = self.topology.nodes().len() as u64 + 1;
        let guid = Guid(GUID_PREFIX + GUID_STEP * serial);
        let node = self.topology.node(guid, kind);
        self.topology[node].description = description;

        let number = if kind == NodeKind::Switch { 0 } else { 1 };
        let port = self.topology.port(node, number);
        self.topology.set_port_guid(port, guid);

        node
    }

    fn add_cable(&mut self, near: NodeId, far: NodeId) {
        let near = self.activate_next_port(near);
        let far = self.activate_next_port(far);
        self.topology.connect(near, far);
    }

    /// A new port of a switch, or the only port of an adapter.
    fn activate_next_port(&mut self, node: NodeId) -> PortId {
        let number = if self.topology[node].is_switch() {
            self.topology[node].port_count.saturating_add(1)
        } else {
            1
        };

        let id = self.topology.port(node, number);
        let port = &mut self.topology[id];
        port.rate = Some(RATE);
        port.max_enabled_rate = Some(RATE);
        port.state = Some(PortState::Active);

        id
    }
}
