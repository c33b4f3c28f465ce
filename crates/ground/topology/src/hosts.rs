//! Hosts, which tie subnets together by having an adapter, or rail, in several.

use crate::switches::SwitchSets;
use fabtop_model::text::printable;
use fabtop_model::{NodeId, PortId, Topology};
use std::collections::BTreeMap;

/// A machine that runs programs.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    /// Its name. An adapter that names no host is a host of its own, called by the adapter's id.
    pub name: String,
    /// Its adapters, in the order of their names.
    pub rails: Vec<Rail>,
}

/// One adapter of a host.
#[derive(Clone, Debug, PartialEq)]
pub struct Rail {
    /// Its name within the host, such as `mlx5_0`. It is empty if the input gives none.
    pub name: String,
    /// The adapter.
    pub node: NodeId,
    /// Its ports, cabled or not.
    pub ports: Vec<RailPort>,
}

/// One port of a rail.
#[derive(Clone, Debug, PartialEq)]
pub struct RailPort {
    /// The port, in the topology that the hosts were taken from.
    pub port: PortId,
    /// The [name](crate::Subnet::name) of its subnet, if it is cabled to one of several.
    pub subnet: Option<String>,
}

/// The hosts of a topology, in the order of their names.
pub fn hosts(topology: &Topology) -> Vec<Host> {
    let subnets = SubnetNames::of(topology);
    let mut rails_by_host: BTreeMap<String, Vec<Rail>> = BTreeMap::new();

    for node in topology.node_ids() {
        if topology.is_on_host(node) {
            let rails = rails_by_host.entry(topology[node].host()).or_default();
            rails.push(rail(topology, node, &subnets));
        }
    }

    let mut hosts = Vec::new();
    for (name, mut rails) in rails_by_host {
        rails.sort_by(|a, b| a.name.cmp(&b.name));
        hosts.push(Host { name, rails });
    }

    hosts
}

fn rail(topology: &Topology, node: NodeId, subnets: &SubnetNames) -> Rail {
    let name = match topology[node].host_and_rail() {
        Some((_, rail)) => printable(rail).into_owned(),
        None => String::new(),
    };

    let mut ports = Vec::new();
    for port in topology[node].ports() {
        let subnet = subnets.of_port(topology, port);
        ports.push(RailPort { port, subnet });
    }

    Rail { name, node, ports }
}

struct SubnetNames {
    switches: SwitchSets,
    /// The name of each set of switches. It is empty for a lone subnet.
    names: Vec<Option<String>>,
}

impl SubnetNames {
    fn of(topology: &Topology) -> SubnetNames {
        let switches = SwitchSets::of(topology);

        let mut names = Vec::new();
        if switches.are_several_subnets(topology) {
            for set in 0..switches.sets.len() {
                names.push(switches.name(topology, set));
            }
        }

        SubnetNames { switches, names }
    }

    fn of_port(&self, topology: &Topology, port: PortId) -> Option<String> {
        let set = self.switches.of_port(topology, port)?;
        self.names.get(set)?.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{adapter, cable, switch};
    use fabtop_model::{Guid, NodeKind};

    fn plug(topology: &mut Topology, adapter_name: &str, switch_name: &str) {
        let adapter = adapter(topology, adapter_name);
        let switch = switch(topology, switch_name);
        cable(topology, adapter, switch);
    }

    fn subnets_of(rail: &Rail) -> Vec<Option<&str>> {
        let ports = rail.ports.iter();
        ports.map(|port| port.subnet.as_deref()).collect()
    }

    #[test]
    fn a_host_has_its_rails_from_every_subnet() {
        let mut topology = Topology::default();
        plug(&mut topology, "gpu01 mlx5_1", "storage");
        plug(&mut topology, "gpu01 mlx5_0", "compute");
        plug(&mut topology, "gpu01 mlx5_1", "compute");

        let hosts = hosts(&topology);

        assert_eq!(hosts.len(), 1);
        assert_eq!(hosts[0].name, "gpu01");
        let rails = &hosts[0].rails;
        assert_eq!(rails[0].name, "mlx5_0");
        assert_eq!(subnets_of(&rails[0]), [Some("compute")]);
        assert_eq!(subnets_of(&rails[1]), [Some("storage"), Some("compute")]);
    }

    #[test]
    fn a_lone_subnet_is_not_named() {
        let mut topology = Topology::default();
        plug(&mut topology, "gpu01 mlx5_0", "leaf");

        assert_eq!(subnets_of(&hosts(&topology)[0].rails[0]), [None]);
    }

    #[test]
    fn adapters_with_a_factory_description_are_not_one_host() {
        let mut topology = Topology::default();
        for guid in [1, 2] {
            let node = topology.node(Guid(guid), NodeKind::Adapter);
            topology[node].description = "localhost HCA-1".into();
        }

        assert_eq!(hosts(&topology).len(), 2);
    }

    #[test]
    fn an_aggregation_node_is_no_host() {
        let mut topology = Topology::default();
        plug(&mut topology, "Mellanox Aggregation Node", "leaf");

        assert_eq!(hosts(&topology), []);
    }
}
