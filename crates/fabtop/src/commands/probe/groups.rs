//! Which ports can reach each other.
//!
//! Two ports on separate networks would look like a dead path. So ports are paired only where
//! cables, addresses or likeness say that they belong together, and any other is left unmeasured.

use fabtop_model::{LinkLayer, PortId, Topology};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A port that is ready to send.
pub struct Candidate<'a> {
    pub port: PortId,
    pub host: &'a str,
    pub device: &'a str,
    /// Its subnet prefix or IP network.
    pub network: Option<&'a str>,
}

/// What is known of the network that a port is on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Network<'a> {
    /// The cables lead into this subnet of the topology.
    Cabled(usize),
    /// It has an address in this IP network.
    Ip(&'a str),
    /// It has this prefix and the manager at this LID. Separate subnets often agree in both.
    Managed(Option<&'a str>, Option<u16>),
    /// It is an Ethernet port with no address.
    Unaddressed,
}

impl Network<'_> {
    fn is_certain(&self) -> bool {
        matches!(self, Network::Cabled(_) | Network::Ip(_))
    }
}

type Group<'a> = Vec<&'a Candidate<'a>>;

/// The groups within which any two ports may be paired. A port with no partner is in none.
///
/// `are_chosen` tells that the user named the devices, and so vouches for them.
pub fn groups(
    topology: &Arc<Topology>,
    candidates: &[Candidate],
    are_chosen: bool,
) -> Vec<Vec<PortId>> {
    let subnets = subnet_of_each(topology, candidates);
    let networks = split(candidates, |candidate| match subnets.get(&candidate.port) {
        Some(&subnet) => Network::Cabled(subnet),
        None => uncabled_network(topology, candidate),
    });

    let is_one_host = hosts(candidates).len() == 1;
    let mut groups = if is_one_host {
        within_host(topology, networks)
    } else {
        rails(topology, networks)
    };
    groups.retain(|group| group.len() > 1);

    if groups.is_empty() && are_chosen {
        let layers = split(candidates, |candidate| {
            topology[candidate.port].link_layer.name()
        });
        groups.extend(layers.into_values().filter(|group| group.len() > 1));
    }

    let ports = |group: Group| group.iter().map(|candidate| candidate.port).collect();
    groups.into_iter().map(ports).collect()
}

fn split<'a, K: Ord>(
    candidates: impl IntoIterator<Item = &'a Candidate<'a>>,
    key: impl Fn(&'a Candidate<'a>) -> K,
) -> BTreeMap<K, Group<'a>> {
    let mut groups: BTreeMap<K, Group> = BTreeMap::new();
    for candidate in candidates {
        groups.entry(key(candidate)).or_default().push(candidate);
    }

    groups
}

fn hosts<'a>(group: impl IntoIterator<Item = &'a Candidate<'a>>) -> BTreeSet<&'a str> {
    group.into_iter().map(|candidate| candidate.host).collect()
}

/// The subnet of each InfiniBand port whose switch is known.
fn subnet_of_each(topology: &Arc<Topology>, candidates: &[Candidate]) -> BTreeMap<PortId, usize> {
    let subnets = fabtop_topology::subnets(topology);
    let mut found = BTreeMap::new();

    for candidate in candidates {
        let port = candidate.port;
        if topology[port].link_layer != LinkLayer::Infiniband || !topology.leads_to_switch(port) {
            continue;
        }

        let reference = topology.reference(port);
        let subnet = subnets.iter().position(|subnet| {
            let copy = subnet.topology.find_port(&reference);
            copy.is_some_and(|copy| subnet.topology.leads_to_switch(copy))
        });
        if let Some(subnet) = subnet {
            found.insert(port, subnet);
        }
    }

    found
}

fn uncabled_network<'a>(topology: &Topology, candidate: &Candidate<'a>) -> Network<'a> {
    let port = &topology[candidate.port];

    if port.link_layer == LinkLayer::Infiniband {
        let manager = port.sm_lid.map(|lid| lid.0);
        return Network::Managed(candidate.network, manager);
    }
    candidate.network.map_or(Network::Unaddressed, Network::Ip)
}

/// A host's cards for computing and for storage are mostly of different kinds.
fn within_host<'a>(topology: &Topology, networks: BTreeMap<Network, Group<'a>>) -> Vec<Group<'a>> {
    let mut groups = Vec::new();

    for (network, group) in networks {
        if network.is_certain() {
            groups.push(group);
        } else if network != Network::Unaddressed {
            let kinds = split(group, |candidate| &topology.node_of(candidate.port).board);
            groups.extend(kinds.into_values());
        }
    }

    groups
}

/// A rail is the ports of one network that have the same name in each host.
fn rails<'a>(topology: &Topology, networks: BTreeMap<Network, Group<'a>>) -> Vec<Group<'a>> {
    let rail_of = |candidate: &Candidate<'a>| (candidate.device, topology[candidate.port].number);
    let mut groups = Vec::new();
    let mut ip_rails = Vec::new();

    for (network, group) in networks {
        // Names tell rails apart, and so do not matter where no host has two ports.
        let is_one_rail =
            network != Network::Unaddressed && hosts(group.iter().copied()).len() == group.len();
        let name = |candidate| (!is_one_rail).then(|| rail_of(candidate));

        let mut rails: Vec<Group> = split(group, name).into_values().collect();
        if network.is_certain() {
            adopt_strays(&mut rails);
        }

        match network {
            Network::Ip(_) => ip_rails.extend(rails),
            _ => groups.extend(rails),
        }
    }

    // A routed rail has an IP network for each leaf or for each port, and no host in two of them.
    let mut routed: BTreeMap<_, Group> = BTreeMap::new();
    for rail in ip_rails {
        let name = rail_of(rail[0]);
        if rail.iter().all(|candidate| rail_of(candidate) == name) {
            routed.entry(name).or_default().extend(rail);
        } else {
            groups.push(rail);
        }
    }

    groups.extend(routed.into_values());
    groups
}

/// A port whose name no other host has on this network joins the largest rail that lacks its host.
fn adopt_strays(rails: &mut Vec<Group>) {
    rails.sort_by_key(|rail| std::cmp::Reverse(rail.len()));
    let strays = rails.split_off(rails.partition_point(|rail| rail.len() > 1));

    for stray in strays {
        let lacks_host = |rail: &&mut Group| rail.iter().all(|other| other.host != stray[0].host);
        match rails.iter_mut().find(lacks_host) {
            Some(rail) => rail.extend(stray),
            None => rails.push(stray),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::{Guid, NodeKind};

    /// Groups ports that are given as `HOST DEVICE NETWORK BOARD SWITCH`, by their indices.
    fn grouped(lines: &[&str], are_chosen: bool) -> Vec<Vec<usize>> {
        let mut topology = Topology::default();
        let mut candidates = Vec::new();

        for (index, line) in lines.iter().enumerate() {
            let words: Vec<&str> = line.split(' ').collect();
            let node = topology.node(Guid(100 + index as u64), NodeKind::Adapter);
            let port = topology.port(node, 1);
            topology[node].board = words.get(3).map(ToString::to_string);

            if words[2] != "fe80" {
                topology[port].link_layer = LinkLayer::Ethernet;
            }
            if let Some(switch) = words.get(4) {
                let switch = topology.node(Guid(switch.parse().unwrap()), NodeKind::Switch);
                let far = topology.port(switch, index as u8 + 1);
                topology.connect(port, far);
            }

            candidates.push(Candidate {
                port,
                host: words[0],
                device: words[1],
                network: Some(words[2]).filter(|&network| network != "-"),
            });
        }

        let index = |port: &PortId| candidates.iter().position(|other| other.port == *port);
        let groups = groups(&Arc::new(topology), &candidates, are_chosen);
        let indices = |group: &Vec<PortId>| group.iter().filter_map(index).collect();
        groups.iter().map(indices).collect()
    }

    #[test]
    fn a_hosts_storage_cards_and_management_port_stay_apart() {
        let ports = [
            "a mlx5_0 fe80 compute",
            "a mlx5_1 fe80 storage",
            "a mlx5_2 fe80 compute",
            "a mlx5_3 10.0.0.0/24",
            "a mlx5_4 -",
            "a mlx5_5 -",
        ];

        assert_eq!(grouped(&ports, false), [[0, 2]]);
    }

    #[test]
    fn cables_count_before_the_kind_of_card() {
        let ports = [
            "a mlx5_0 fe80 old 1",
            "a mlx5_1 fe80 new 1",
            "a mlx5_2 fe80 old 2",
            "a mlx5_3 fe80 new 2",
        ];

        assert_eq!(grouped(&ports, false), [[0, 1], [2, 3]]);
    }

    #[test]
    fn hosts_are_paired_rail_by_rail() {
        let ports = [
            "a mlx5_0 fe80",
            "a mlx5_1 fe80",
            "b mlx5_0 fe80",
            "b mlx5_1 fe80",
            "c mlx5_1 fe80",
        ];

        assert_eq!(grouped(&ports, false), [vec![0, 2], vec![1, 3, 4]]);
    }

    #[test]
    fn a_routed_rail_is_one_group() {
        let ports = [
            "a mlx5_0 10.0.1.0/31",
            "a mlx5_1 10.1.1.0/31",
            "b mlx5_0 10.0.2.0/31",
            "b mlx5_1 10.1.2.0/31",
        ];

        assert_eq!(grouped(&ports, false), [[0, 2], [1, 3]]);
    }

    #[test]
    fn addresses_count_before_names_that_differ_between_hosts() {
        let ports = [
            "a mlx5_0 10.0.0.0/16",
            "a mlx5_1 10.1.0.0/16",
            "b mlx5_1 10.0.0.0/16",
            "b mlx5_0 10.1.0.0/16",
        ];

        assert_eq!(grouped(&ports, false), [[0, 2], [1, 3]]);
    }

    #[test]
    fn devices_that_the_user_named_are_paired_if_nothing_else_is() {
        let ports = ["a mlx5_0 10.0.1.0/31", "a mlx5_1 10.1.1.0/31"];

        assert!(grouped(&ports, false).is_empty());
        assert_eq!(grouped(&ports, true), [[0, 1]]);
    }
}
