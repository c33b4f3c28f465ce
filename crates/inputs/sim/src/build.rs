//! Generated topologies.

use fabtop_model::{Guid, NodeId, NodeKind, PortState, Rate, Speed, Topology, tofu};

const RATE: Rate = Rate {
    width: 4,
    speed: Speed::Hdr,
};
const QUANTUM: u16 = 0xd2f0;
const CONNECTX_6: u16 = 0x101b;
/// The simulator keeps a route for each pair of switch and host.
const MOST_NODES: usize = 20_000;
pub const FORMS: &str = "fat-tree:LEAVES,HOSTS,SPINES, fat-tree3:PODS,RADIX[,HOSTS], rails:HOSTS,RAILS, ring:N, torus:XxY[xZ][,HOSTS], dragonfly+:GROUPS,RADIX or tofu:XxYxZ";

#[derive(Default)]
struct Builder {
    topology: Topology,
    hosts: usize,
}

impl Builder {
    fn node(&mut self, kind: NodeKind, description: String) -> NodeId {
        // A locally administered prefix, which no real device has.
        let guid = Guid(0x02fa_b700_0000_0000 + 0x10 * (self.topology.nodes().len() as u64 + 1));
        let id = self.topology.node(guid, kind);
        let node = &mut self.topology[id];
        (node.description, node.device_id) = (
            description,
            if kind == NodeKind::Switch {
                QUANTUM
            } else {
                CONNECTX_6
            },
        );
        let port = self.topology.port(id, u8::from(kind != NodeKind::Switch));
        self.topology.set_port_guid(port, guid);
        id
    }

    fn switches(&mut self, prefix: &str, count: usize) -> Vec<NodeId> {
        (1..=count)
            .map(|n| self.node(NodeKind::Switch, format!("{prefix}{n:02}")))
            .collect()
    }

    fn cable(&mut self, a: NodeId, b: NodeId) {
        let [a, b] = [a, b].map(|node| {
            let number = if self.topology[node].is_switch() {
                self.topology[node].port_count.saturating_add(1)
            } else {
                1
            };
            let id = self.topology.port(node, number);
            let port = &mut self.topology[id];
            (port.rate, port.max_enabled_rate, port.state) =
                (Some(RATE), Some(RATE), Some(PortState::Active));
            id
        });
        self.topology.connect(a, b);
    }

    fn add_hosts(&mut self, switch: NodeId, count: usize) {
        for _ in 0..count {
            self.hosts += 1;
            let host = self.node(NodeKind::Adapter, format!("node{:03} HCA-1", self.hosts));
            self.cable(switch, host);
        }
    }

    fn join_all(&mut self, lower: &[NodeId], upper: &[NodeId]) {
        lower
            .iter()
            .for_each(|&low| upper.iter().for_each(|&high| self.cable(low, high)));
    }

    /// Returns the spines.
    fn pod(&mut self, tag: &str, leaves: usize, hosts: usize, spines: usize) -> Vec<NodeId> {
        let (leaves, spines) = (
            self.switches(&format!("leaf{tag}"), leaves),
            self.switches(&format!("spine{tag}"), spines),
        );
        leaves.iter().for_each(|&leaf| self.add_hosts(leaf, hosts));
        self.join_all(&leaves, &spines);
        spines
    }

    fn pods(&mut self, pods: usize, half: usize, hosts: usize) -> Vec<Vec<NodeId>> {
        (1..=pods)
            .map(|pod| self.pod(&format!("{pod}-"), half, hosts, half))
            .collect()
    }

    fn three_levels(&mut self, pods: usize, half: usize, hosts: usize) {
        let pods = self.pods(pods, half, hosts);
        for plane in 0..half {
            let cores = self.switches(&format!("core{}-", plane + 1), half);
            self.join_all(
                &pods.iter().map(|spines| spines[plane]).collect::<Vec<_>>(),
                &cores,
            );
        }
    }

    fn dragonfly(&mut self, groups: usize, half: usize) {
        let groups = self.pods(groups, half, half);
        for (at, near) in groups.iter().enumerate() {
            for (&a, &b) in groups[..at].iter().flat_map(|far| near.iter().zip(far)) {
                (0..(half / (groups.len() - 1)).max(1)).for_each(|_| self.cable(a, b));
            }
        }
    }

    /// Adapter `r` of every host goes to a leaf of rail `r`, eight hosts to a leaf.
    fn rails(&mut self, hosts: usize, rails: usize) {
        let leaves = self.switches("leaf", rails * hosts.div_ceil(8));
        for (host, rail) in (0..hosts).flat_map(|host| (0..rails).map(move |rail| (host, rail))) {
            let adapter = self.node(NodeKind::Adapter, format!("gpu{:03} mlx5_{rail}", host + 1));
            self.cable(leaves[host / 8 * rails + rail], adapter);
        }
        let spines = self.switches("spine", 8);
        self.join_all(&leaves, &spines);
    }

    fn torus(&mut self, size: [usize; 3], hosts: usize) {
        let switches = self.switches("sw", size.iter().product());
        switches
            .iter()
            .for_each(|&switch| self.add_hosts(switch, hosts));
        for (size, stride) in size.into_iter().zip([size[1] * size[2], size[2], 1]) {
            for (at, &switch) in switches.iter().enumerate() {
                let place = at / stride % size;
                if place + 1 < size || size > 2 {
                    self.cable(
                        switch,
                        switches[at - place * stride + (place + 1) % size * stride],
                    );
                }
            }
        }
    }
}

fn tofu(size: [usize; 3]) -> Topology {
    let extent = [size[0] as u8, size[1] as u8, size[2] as u8, 2, 3, 2];
    let mut topology = Topology::default();
    for mut cell in 0..extent
        .iter()
        .map(|&size| usize::from(size))
        .product::<usize>()
    {
        let at = extent.map(|size| {
            let place = cell % usize::from(size);
            cell /= usize::from(size);
            place as u8
        });
        tofu::add_router(&mut topology, tofu::identity(at));
    }
    topology.extent = Some(extent);
    tofu::connect(&mut topology);
    topology
}

/// From a form such as `fat-tree:8,6,6`. A name alone gives a small one of its kind.
pub fn topology(form: &str) -> Result<Topology, String> {
    let usual = [
        ("fat-tree", "8,6,6"),
        ("fat-tree3", "4,6"),
        ("rails", "16,4"),
        ("ring", "6"),
        ("torus", "4x3x3"),
        ("dragonfly+", "4,6"),
        ("tofu", "3x2x1"),
    ];
    let unknown =
        || format!("\"{form}\" is no topology; the forms are {FORMS}, with sizes from 1 to 120");
    let (name, sizes) = form
        .split_once(':')
        .or(usual.into_iter().find(|(name, _)| *name == form))
        .ok_or_else(unknown)?;
    let numbers = |text: &str, separator| {
        text.split(separator)
            .map(|n| n.parse().ok().filter(|n| (1..=120).contains(n)))
            .collect::<Option<Vec<usize>>>()
    };
    let (first, hosts) = sizes.split_once(',').unwrap_or((sizes, "1"));
    let grid = numbers(first, 'x')
        .filter(|grid| grid.len() <= 3)
        .map(|grid| std::array::from_fn(|axis| grid.get(axis).copied().unwrap_or(1)));
    let within = |nodes: usize| {
        if nodes > MOST_NODES {
            Err(format!(
                "\"{form}\" has more than the {MOST_NODES} hosts that can be simulated"
            ))
        } else {
            Ok(())
        }
    };
    let mut builder = Builder::default();
    match (
        name,
        numbers(sizes, ',').as_deref(),
        grid.zip(numbers(hosts, ',').as_deref()),
    ) {
        ("fat-tree", Some(&[leaves, hosts, spines]), _) => {
            drop(builder.pod("", leaves, hosts, spines))
        }
        ("fat-tree3", Some(&[pods, radix @ 2..=120, ref hosts @ ..]), _) if hosts.len() < 2 => {
            let hosts = hosts.first().copied().unwrap_or(radix / 2);
            within(pods * radix / 2 * hosts)?;
            builder.three_levels(pods, radix / 2, hosts);
        }
        ("rails", Some(&[hosts, rails @ ..=16]), _) => builder.rails(hosts, rails),
        ("dragonfly+", Some(&[groups @ 2..=120, radix @ 2..=120]), _) => {
            within(groups * radix * radix / 4).map(|()| builder.dragonfly(groups, radix / 2))?
        }
        ("ring" | "torus", _, Some((size, &[hosts]))) => {
            within(size.iter().product::<usize>() * hosts).map(|()| builder.torus(size, hosts))?
        }
        ("tofu", _, Some((size, _))) if size.iter().all(|&size| size <= 32) => {
            builder.topology = within(size.iter().product::<usize>() * 60).map(|()| tofu(size))?
        }
        _ => return Err(unknown()),
    }
    builder.topology.simulated = true;
    Ok(builder.topology)
}
