//! Finding the nodes and ports that a plan names.

use fabtop_model::text::printable;
use fabtop_model::{CableEnd, Guid, NodeId, NodeKind, Place, PortId, PortKey, Topology};
use std::collections::{HashMap, HashSet};

/// Shorter text is taken for a name, though it may be hexadecimal.
const MIN_GUID_LENGTH: usize = 11;

pub(super) const MAX_ADAPTER_PORT: u8 = 2;

pub(super) struct Names<'a> {
    pub topology: &'a Topology,
    /// The nodes that go by each name, which is in lower case.
    nodes: HashMap<String, Vec<NodeId>>,
    /// The stems of the names that adapters have within their hosts.
    adapters: HashSet<String>,
}

impl Names<'_> {
    pub fn of(topology: &Topology) -> Names<'_> {
        let mut nodes: HashMap<String, Vec<NodeId>> = HashMap::new();
        let mut adapters = HashSet::new();

        for id in topology.node_ids() {
            let node = &topology[id];
            let description = node.description.trim().to_owned();

            let mut names = vec![node.name(), description, node.host(), node.id.to_string()];

            if let Some((host, adapter)) = node.host_and_rail() {
                adapters.insert(stem(adapter));
                if let Some((short, _domain)) = host.split_once('.') {
                    names.extend([short.to_owned(), format!("{short} {adapter}")]);
                }
            } else if let Some((director, _slot)) = node.name().split_once('/') {
                names.push(director.to_owned());
            }

            for name in names {
                let named = nodes.entry(name.to_lowercase()).or_default();
                if named.last() != Some(&id) {
                    named.push(id);
                }
            }
        }

        Names {
            topology,
            nodes,
            adapters,
        }
    }

    /// Whether any host has an adapter of this name, its numbers aside.
    pub fn is_adapter_name(&self, name: &str) -> bool {
        self.adapters.contains(&stem(name))
    }

    /// The nodes that fit the first of the end's names to fit any. A host's fits all its adapters.
    pub fn nodes(&self, end: &CableEnd) -> Vec<NodeId> {
        for name in &end.names {
            if let Some(nodes) = self.nodes.get(&name.to_lowercase()) {
                return nodes.clone();
            }

            if name.len() >= MIN_GUID_LENGTH
                && let Some(guid) = Guid::parse(name)
                && let Some(node) = self.topology.find_guid(guid)
            {
                return vec![node];
            }

            // A plan may give a host's domain, which its adapters seldom do.
            if let Some((short, _domain)) = name.split_once('.')
                && !name.contains([' ', '/'])
                && let Some(nodes) = self.nodes.get(&short.to_lowercase())
                && self.topology[nodes[0]].host().eq_ignore_ascii_case(short)
            {
                return nodes.clone();
            }

            // So may a plan that fabtop wrote from what the switches call their neighbours.
            if let Some((host, adapter)) = name.split_once(' ')
                && let Some((short, _domain)) = host.split_once('.')
                && let Some(nodes) = self.nodes.get(&format!("{short} {adapter}").to_lowercase())
                && self.topology[nodes[0]].host().eq_ignore_ascii_case(short)
            {
                return nodes.clone();
            }
        }

        Vec::new()
    }

    /// The end's port on each node that fits.
    pub fn ports(&self, end: &CableEnd) -> Vec<PortId> {
        let key = PortKey::parse(&end.port);

        let nodes = self.nodes(end).into_iter();
        nodes.filter_map(|node| self.port(node, &key)).collect()
    }

    /// Where an end is: as the fabric names it if that is sure, and else as the plan does.
    pub fn place(&self, end: &CableEnd) -> Place {
        if let [port] = self.ports(end)[..]
            && self.nodes(end).len() == 1
        {
            return Place::of_port(self.topology, port);
        }

        let device = match self.nodes(end)[..] {
            [node] => Place::of_node(self.topology, node),
            _ => Place::named(printable(end.name())),
        };
        Place {
            port: Some(printable(&end.port).into_owned()),
            ..device
        }
    }

    /// The host that an end is on, even if its adapter is gone.
    pub fn host(&self, end: &CableEnd) -> Option<String> {
        if let Some(&node) = self.nodes(end).first() {
            let node = &self.topology[node];
            return node.is_host_adapter().then(|| node.host());
        }

        // Where the plan does not say what an absent device is, its port's number must tell.
        let is_switch = match end.kind {
            Some(kind) => kind != NodeKind::Adapter,
            None => !matches!(
                PortKey::parse(&end.port),
                PortKey::Number(..=MAX_ADAPTER_PORT)
            ),
        };
        let host = end.name().split(' ').next().filter(|_| !is_switch)?;
        Some(printable(host).into_owned())
    }

    /// A port that is not given by number is an interface, or else a label on the faceplate.
    fn port(&self, node: NodeId, key: &PortKey) -> Option<PortId> {
        let topology = self.topology;

        if let Some(port) = topology.find_keyed_port(node, key) {
            return Some(port);
        }

        let PortKey::Interface(label) = key else {
            return None;
        };
        topology[node].ports().find(|&port| {
            let interface = fabtop_topology::cabled_interface(topology, port);
            [topology[port].label.as_deref(), interface].contains(&Some(label))
        })
    }
}

/// A name without its digits, which `mlx5_0` and `mlx5_3` share.
fn stem(name: &str) -> String {
    name.to_lowercase().replace(char::is_numeric, "")
}
