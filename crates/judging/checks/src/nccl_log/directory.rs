//! Finding the hosts and ports that NCCL's files name, from those files and the topology alone.

use fabtop_model::{Guid, NcclHost, NcclTrouble, NodeId, PortId, Topology};
use fabtop_topology::short_name;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

/// The bit in which an IPv6 interface's identifier differs from the GUID that it is made from.
const UNIVERSAL_BIT: u64 = 1 << 57;

/// A host, and the adapter on it if that is known. A host that is not known has no name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct End {
    pub host: String,
    pub adapter: Option<String>,
}

/// Who is who.
pub struct Directory<'a> {
    topology: &'a Topology,
    /// The topology's ports, by their host's short name.
    ports: BTreeMap<&'a str, Vec<PortId>>,
    /// What each log says of a host.
    logged: BTreeMap<&'a str, Vec<&'a NcclHost>>,
    /// `None` stands for an address that several hosts have, such as that of a container bridge.
    owners: BTreeMap<IpAddr, Option<End>>,
}

impl<'a> Directory<'a> {
    pub fn new(topology: &'a Topology) -> Directory<'a> {
        let mut directory = Directory {
            topology,
            ports: BTreeMap::new(),
            logged: BTreeMap::new(),
            owners: BTreeMap::new(),
        };

        for port in topology.host_ports() {
            directory.add_port(port);
        }

        for log in &topology.nccl.logs {
            for (name, host) in &log.hosts {
                directory.logged.entry(name).or_default().push(host);
                for address in &host.addresses {
                    directory.add_address(address, name, None);
                }
            }
            for warning in log.warnings.iter().filter(|one| !one.host.is_empty()) {
                if let NcclTrouble::Completion(completion) = &warning.what
                    && let Some(gid) = &completion.local_gid
                {
                    directory.add_address(gid, &warning.host, completion.adapter.as_deref());
                }
            }
        }

        directory
    }

    fn add_port(&mut self, port: PortId) {
        let topology = self.topology;
        let Some((host, rail)) = topology.node_of(port).host_and_rail() else {
            return;
        };
        self.ports.entry(short_name(host)).or_default().push(port);

        let of_interface = topology[port].netdev.iter().flat_map(|one| &one.addresses);
        for address in topology[port].gids.iter().chain(of_interface) {
            self.add_address(address, short_name(host), Some(rail));
        }
    }

    fn add_address(&mut self, text: &str, host: &str, adapter: Option<&str>) {
        let without_prefix = text.split('/').next().unwrap_or(text);
        let Ok(address) = without_prefix.parse::<IpAddr>() else {
            return;
        };

        let end = End {
            host: host.into(),
            adapter: adapter.map(String::from),
        };
        let entry = self.owners.entry(address.to_canonical());
        let owner = entry.or_insert_with(|| Some(end.clone()));

        // Output that lacks its end of line sticks to the front of a host's name.
        match owner {
            Some(known) if known.host == host => {
                known.adapter = known.adapter.take().or(end.adapter);
            }
            Some(known) if host.ends_with(&known.host) => {}
            Some(known) if known.host.ends_with(host) => *known = end,
            _ => *owner = None,
        }
    }

    /// Who has this address or name.
    pub fn owner(&self, text: &str) -> Option<End> {
        let Ok(address) = text.parse::<IpAddr>() else {
            let host = short_name(text).into();
            return Some(End {
                host,
                adapter: None,
            });
        };

        match self.owners.get(&address) {
            Some(owner) => owner.clone(),
            None => self.owner_by_guid(address),
        }
    }

    /// The link-local address of an IPoIB interface is made from its port's GUID.
    fn owner_by_guid(&self, address: IpAddr) -> Option<End> {
        let IpAddr::V6(address) = address else {
            return None;
        };

        let identifier = address.to_bits() as u64;
        let guids = [identifier ^ UNIVERSAL_BIT, identifier].map(Guid);
        let port = guids
            .into_iter()
            .find_map(|guid| self.topology.find_port_guid(guid))?;

        let (host, rail) = self.topology.node_of(port).host_and_rail()?;
        Some(End {
            host: short_name(host).into(),
            adapter: Some(rail.into()),
        })
    }

    /// Whether a warning that named the host's socket would be known to mean that host.
    pub fn knows_socket_of(&self, host: &str) -> bool {
        let mut addresses = self.entries(host).flat_map(|entry| &entry.addresses);
        addresses.any(|address| self.owner(address).is_some())
    }

    fn entries(&self, host: &str) -> impl Iterator<Item = &'a NcclHost> + use<'a, '_> {
        self.logged.get(host).into_iter().flatten().copied()
    }

    /// The hosts that wrote to a log.
    pub fn logged_hosts(&self) -> impl Iterator<Item = &'a str> + '_ {
        self.logged.keys().copied()
    }

    /// Whether the host wrote to a log.
    pub fn is_logged(&self, host: &str) -> bool {
        self.logged.contains_key(host)
    }

    /// The adapters over which a process made connections, or else all that NCCL found on its host.
    pub fn adapters(&self, host: &str, pid: Option<u32>) -> BTreeSet<&'a str> {
        let of_process = |entry: &'a NcclHost| entry.used_adapters.get(&pid?);
        let used = self.entries(host).filter_map(of_process).flatten();
        let used: BTreeSet<&str> = used.map(String::as_str).collect();
        if !used.is_empty() {
            return used;
        }

        let found = self.entries(host).flat_map(|entry| &entry.adapters);
        found.map(String::as_str).collect()
    }

    /// The topology's ports on this host.
    pub fn ports_of(&self, host: &str) -> &[PortId] {
        self.ports.get(host).map_or(&[], Vec::as_slice)
    }

    /// The one port of the topology that fits.
    pub fn port(&self, end: &End, number: Option<u8>) -> Option<PortId> {
        let topology = self.topology;
        let ports = self.ports_of(&end.host);

        let fits = |&port: &PortId| {
            let rail = topology.node_of(port).host_and_rail();
            let rail = rail.map_or("", |(_, rail)| rail);

            // A description such as `gpu05 HCA-1` does not say what the host calls the adapter.
            let is_only_one = ports.len() == 1 && (rail.is_empty() || rail.starts_with("HCA"));
            let is_named = end.adapter.as_ref().is_none_or(|adapter| adapter == rail);

            is_only_one || (is_named && number.is_none_or(|number| number == topology[port].number))
        };

        only(ports.iter().copied().filter(fits))
    }

    /// The switch that the port is cabled to.
    pub fn switch(&self, port: PortId) -> Option<NodeId> {
        let far = self.topology.far_node(port);
        far.filter(|&node| self.topology[node].is_switch())
    }

    /// How many of the hosts that wrote to a log are cabled to each switch.
    pub fn logged_hosts_by_switch(&self) -> BTreeMap<NodeId, usize> {
        let mut counts = BTreeMap::new();

        for host in self.logged_hosts() {
            let ports = self.ports_of(host).iter();
            let switches: BTreeSet<NodeId> = ports.filter_map(|&port| self.switch(port)).collect();
            for switch in switches {
                *counts.entry(switch).or_default() += 1;
            }
        }

        counts
    }
}

/// The item, if there is exactly one.
pub fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next()?;

    items.next().is_none().then_some(first)
}
