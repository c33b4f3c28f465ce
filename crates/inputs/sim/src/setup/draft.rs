//! A routed topology, to which flows and faults are being added.

use super::error::SetupError;
use crate::ethernet::is_ethernet;
use crate::network::{Ecmp, Mechanics, Network};
use crate::traffic::Flow;
use crate::truth::{Planted, Truth};
use fabtop_model::{Node, PortId, Topology, hostlist};
use fabtop_topology::Lookup;
use fastrand::Rng;
use std::collections::BTreeSet;

/// A fault that acts on the network, and so must wait until there is one.
pub enum Impairment {
    /// The host takes in only this share of its link's rate.
    SlowReceiver { host: u32, share: f64 },
    /// This share of the port's packets arrives damaged.
    Damage { port: PortId, share: f64 },
}

/// All that a network is made from. A host is known by its index in `hosts`.
pub struct Draft {
    /// The topology, with routes.
    pub topology: Topology,
    /// The hosts' ports. There are at least two.
    pub hosts: Vec<PortId>,
    /// One link's share of what a host can send. It is below 1 where a host has several links.
    pub link_share: f64,
    /// The source of the scenario's random choices.
    pub rng: Rng,
    /// The flows so far.
    pub flows: Vec<Flow>,
    /// How many patterns so far have ranks.
    pub jobs: u32,
    /// The impairments so far.
    pub impairments: Vec<Impairment>,
    /// What the faults so far add to the truth.
    pub truth: Truth,
    /// The causes of congestion so far.
    pub planted: Vec<Planted>,
    /// The hosts that take part in an incast or a fault, and so are no bystanders.
    pub involved: BTreeSet<u32>,
    /// The routes of an Ethernet fabric, which its topology does not hold.
    ecmp: Option<Ecmp>,
}

impl Draft {
    /// A draft without flows or faults.
    pub fn new(topology: Topology, links_per_host: u8, seed: u64) -> Result<Draft, SetupError> {
        let hosts: Vec<PortId> = topology.host_ports().collect();
        if hosts.len() < 2 {
            return Err(SetupError::TooFewHosts);
        }

        Ok(Draft {
            ecmp: is_ethernet(&topology).then(|| Ecmp::new(&topology, &hosts, seed)),
            topology,
            hosts,
            link_share: 1.0 / f64::from(links_per_host),
            rng: Rng::with_seed(seed),
            flows: Vec::new(),
            jobs: 0,
            impairments: Vec::new(),
            truth: Truth::default(),
            planted: Vec::new(),
            involved: BTreeSet::new(),
        })
    }

    /// Moves the flows and the impairments into a new network.
    pub fn take_network(&mut self, mechanics: Mechanics) -> Network {
        let flows = std::mem::take(&mut self.flows);
        let mut network = Network::new(&self.topology, flows, mechanics);

        for impairment in self.impairments.drain(..) {
            match impairment {
                Impairment::SlowReceiver { host, share } => network.slow_receiver(host, share),
                Impairment::Damage { port, share } => network.damage(port, share),
            }
        }

        network
    }

    /// How many hosts there are.
    pub fn host_count(&self) -> u32 {
        self.hosts.len() as u32
    }

    /// The host's port.
    pub fn port_of(&self, host: u32) -> PortId {
        self.hosts[host as usize]
    }

    /// The host's adapter.
    pub fn adapter_of(&self, host: u32) -> &Node {
        self.topology.node_of(self.port_of(host))
    }

    /// The switches' sending ports on the route between two hosts, where their rates are known.
    pub fn hops(&self, from: u32, to: u32) -> Vec<PortId> {
        let topology = &self.topology;
        if let Some(ecmp) = &self.ecmp {
            return ecmp.path(topology, self.port_of(from), from, to);
        }

        let receiver = self.port_of(to);
        let Some(lid) = topology[receiver].lid else {
            return Vec::new();
        };

        let mut hops = fabtop_routing::path(topology, self.port_of(from), receiver, lid).hops;
        hops.retain(|&port| topology.node_of(port).is_switch() && topology[port].rate.is_some());
        hops
    }

    /// The port, and the one at the other end of its cable.
    pub fn ends_of_cable(&self, port: PortId) -> Vec<PortId> {
        match self.topology[port].peer {
            Some(peer) => vec![port, peer],
            None => vec![port],
        }
    }

    /// Any host.
    pub fn random_host(&mut self) -> u32 {
        self.rng.u32(..self.host_count())
    }

    /// Any host but this one.
    pub fn random_other_host(&mut self, host: u32) -> u32 {
        let distance = self.rng.u32(1..self.host_count());
        (host + distance) % self.host_count()
    }

    /// The first host that has the name, or any host if there is no name.
    pub fn named_or_random_host(&mut self, name: Option<&str>) -> Result<u32, SetupError> {
        match name {
            Some(name) => Ok(self.find_hosts(name)?[0]),
            None => Ok(self.random_host()),
        }
    }

    /// The hosts that a node's name or a host list stands for. There is at least one.
    pub fn find_hosts(&self, list: &str) -> Result<Vec<u32>, SetupError> {
        // A node's own name may hold a comma or brackets, so the whole text is tried first.
        let names = match self.topology.resolve(list) {
            Ok(_) => vec![list.to_owned()],
            Err(_) => hostlist::expand(list)?,
        };
        if names.is_empty() {
            return Err(SetupError::NoSuchHost(list.into()));
        }

        let mut hosts = Vec::new();
        for name in names {
            let found = self.hosts_called(&name);
            if found.is_empty() {
                return Err(SetupError::NoSuchHost(name));
            }
            hosts.extend(found);
        }

        Ok(hosts)
    }

    /// The ports of the adapter with this name, or of all adapters in the machine with this name.
    fn hosts_called(&self, name: &str) -> Vec<u32> {
        let adapter = self.topology.resolve(name).ok();
        let fits = |&host: &u32| {
            let node = self.topology[self.port_of(host)].node;
            adapter == Some(node) || self.topology[node].host() == name
        };

        (0..self.host_count()).filter(fits).collect()
    }
}
