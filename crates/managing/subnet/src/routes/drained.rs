//! Links and switches that stay up but carry no host's traffic, so that they can be worked on.

use crate::model::{PortAt, Subnet};
use fabtop_infiniband::wire;
use fabtop_model::text::printable;
use fabtop_model::{Guid, Lft, Lid, NodeId};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

/// A switch, or the link at one of its ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Drained {
    /// The switch's GUID.
    pub switch: Guid,
    /// The port's number, or `None` for the whole switch.
    pub port: Option<u8>,
}

/// Why something cannot be drained.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DrainError {
    /// No switch has this name.
    #[error("no switch is called {0}; give a description or a GUID, as in leaf3 or leaf3[17]")]
    Unknown(String),
    /// Several have it.
    #[error("several switches are called {0}; give a GUID")]
    Ambiguous(String),
    /// The switch lacks this port.
    #[error("{0} has no port {1}")]
    NoSuchPort(String, u8),
    /// Hosts would lose their only path.
    #[error("hosts have no other path than {0}, so it cannot be drained; drain those hosts' jobs")]
    Needed(String),
}

impl fmt::Display for Drained {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}[{port}]", self.switch),
            None => self.switch.fmt(f),
        }
    }
}

impl Drained {
    /// Reads `SWITCH` or `SWITCH[PORT]`. A switch that is absent can be named only by its GUID.
    pub fn named(subnet: &Subnet, name: &str) -> Result<Drained, DrainError> {
        let numbered = name
            .strip_suffix(']')
            .and_then(|rest| rest.rsplit_once('['));
        let (switch, port) = match numbered.map(|(switch, port)| (switch, port.parse())) {
            Some((switch, Ok(port))) => (switch, Some(port)),
            _ => (name, None),
        };

        let mut guids = subnet
            .switches()
            .filter(|&node| is_called(subnet, node, switch))
            .map(|node| subnet[node].guid());
        let stated_guid = switch
            .starts_with("0x")
            .then(|| Guid::parse(switch))
            .flatten();

        let switch_name = || printable(switch).into_owned();
        match (stated_guid.or(guids.next()), guids.next()) {
            (Some(switch), None) => Ok(Drained { switch, port }),
            (Some(_), Some(_)) => Err(DrainError::Ambiguous(switch_name())),
            (None, _) => Err(DrainError::Unknown(switch_name())),
        }
    }

    /// Checks that it is there, and that all hosts can do without it and the others.
    pub fn check(self, subnet: &Subnet, others: &BTreeSet<Drained>) -> Result<(), DrainError> {
        let Some(node) = self.node(subnet) else {
            return Err(DrainError::Unknown(self.switch.to_string()));
        };

        if let Some(number) = self.port
            && !(1..subnet[node].ports.len()).contains(&usize::from(number))
        {
            return Err(DrainError::NoSuchPort(subnet[node].name(), number));
        }

        let mut all = others.clone();
        all.insert(self);
        if cuts_off_hosts(subnet, &ports(subnet, &all)) {
            return Err(DrainError::Needed(self.name(subnet)));
        }

        Ok(())
    }

    /// The same link, named by its other end.
    pub fn other_end(self, subnet: &Subnet) -> Option<Drained> {
        let ports = &subnet[self.node(subnet)?].ports;
        let peer = ports.get(usize::from(self.port?))?.peer?;

        Some(Drained {
            switch: subnet[peer.node].guid(),
            port: Some(peer.number),
        })
    }

    /// Its name, safe for a terminal.
    pub fn name(self, subnet: &Subnet) -> String {
        match (self.node(subnet), self.port) {
            (Some(node), Some(number)) => subnet.port_name(PortAt::new(node, number)),
            (Some(node), None) => subnet[node].name(),
            (None, _) => format!("{self}, which is absent"),
        }
    }

    fn node(self, subnet: &Subnet) -> Option<NodeId> {
        let node = subnet.find_node(self.switch);
        node.filter(|&node| subnet[node].is_switch())
    }

    /// Whether the present routes may use it all the same, as when hosts have no other path.
    pub fn is_in_use(self, subnet: &Subnet) -> bool {
        let ports = ports(subnet, &BTreeSet::from([self]));

        ports
            .iter()
            .any(|port| subnet[*port].is_active() && !subnet.drained_ports.contains(port))
    }
}

/// Whether the name is the switch's description, or the name by which `fabtop` knows it.
fn is_called(subnet: &Subnet, switch: NodeId, name: &str) -> bool {
    let mut node = fabtop_model::Node::default();
    node.description = wire::text(&subnet[switch].description);

    node.description.trim() == name || node.name() == name
}

/// Both ends of every link that is drained.
pub(super) fn ports(subnet: &Subnet, drained: &BTreeSet<Drained>) -> FxHashSet<PortAt> {
    let mut ports = FxHashSet::default();

    for item in drained {
        let of_switch = item
            .node(subnet)
            .into_iter()
            .flat_map(|node| subnet.ports_of(node));

        for port in of_switch.filter(|port| item.port.is_none_or(|number| number == port.number)) {
            if let Some(peer) = subnet[port].peer {
                ports.extend([port, peer]);
            }
        }
    }

    ports
}

/// Whether some host cannot reach the others without these ports.
pub(super) fn cuts_off_hosts(subnet: &Subnet, left_out: &FxHashSet<PortAt>) -> bool {
    if left_out.is_empty() {
        return false;
    }

    let reached = reached_from_hosts(subnet, left_out);
    !hosts(subnet).all(|host| reached.contains(&host))
}

/// Also leaves out the links of the switches that hosts reach only through what is drained.
pub(super) fn add_stranded(subnet: &Subnet, left_out: &mut FxHashSet<PortAt>) {
    if left_out.is_empty() {
        return;
    }

    let reached = reached_from_hosts(subnet, left_out);
    let is_stranded = |port: &PortAt| !reached.contains(&subnet.end_port(*port));
    let linked = subnet.ports().filter(|&port| subnet[port].peer.is_some());
    left_out.extend(linked.filter(is_stranded));
}

/// The SHARP node inside a switch is no host, and goes with its switch.
fn hosts(subnet: &Subnet) -> impl Iterator<Item = PortAt> {
    subnet.end_ports().filter(|end| {
        let node = &subnet[end.node];
        !node.is_switch() && !wire::text(&node.description).contains("Aggregation Node")
    })
}

/// The end ports that the first host reaches without these ports.
fn reached_from_hosts(subnet: &Subnet, left_out: &FxHashSet<PortAt>) -> FxHashSet<PortAt> {
    let start = hosts(subnet).next().unwrap_or(subnet.own_port());
    let mut reached = FxHashSet::from_iter([start]);
    let mut unexplored = vec![start];

    while let Some(end) = unexplored.pop() {
        let exits = subnet.ports_of(end.node);

        for exit in exits.filter(|&exit| subnet.end_port(exit) == end) {
            if let Some(far) = subnet[exit].peer.map(|peer| subnet.end_port(peer))
                && !left_out.contains(&exit)
                && reached.insert(far)
            {
                unexplored.push(far);
            }
        }
    }

    reached
}

/// Keeps drained switches reachable by LID, through one neighbour each.
pub(super) fn route_management(subnet: &mut Subnet, drained_switches: &[NodeId]) {
    let mut waiting: BTreeSet<NodeId> = drained_switches.iter().copied().collect();

    while let Some((exit, entry)) = next_door(subnet, &waiting) {
        waiting.remove(&exit.node);

        let mut lft = table_of_drained(subnet, exit, &waiting);
        let delivered = own_lids(subnet, exit.node);
        for &(lid, port) in &delivered {
            lft.set(lid, port);
        }

        // The others send its LIDs the way of its neighbour's.
        let neighbour_lid = subnet[PortAt::new(entry.node, 0)].lid;
        for id in subnet.node_ids().filter(|id| !waiting.contains(id)) {
            let (Some(switch), Some(neighbour_lid)) = (&mut subnet[id].switch, neighbour_lid)
            else {
                continue;
            };

            let mut port = switch.planned_lft.get(neighbour_lid);
            if id == entry.node {
                port = entry.number;
            }

            for &(lid, _) in &delivered {
                Arc::make_mut(&mut switch.planned_lft).set(lid, port);
            }
        }

        if let Some(switch) = &mut subnet[exit.node].switch {
            switch.planned_lft = Arc::new(lft);
        }
    }
}

/// A port of a waiting switch that leads to a switch which has its routes, and that switch's port.
fn next_door(subnet: &Subnet, waiting: &BTreeSet<NodeId>) -> Option<(PortAt, PortAt)> {
    let mut exits = waiting.iter().flat_map(|&node| subnet.ports_of(node));

    exits.find_map(|exit| Some((exit, routed_peer(subnet, exit, waiting)?)))
}

fn routed_peer(subnet: &Subnet, port: PortAt, waiting: &BTreeSet<NodeId>) -> Option<PortAt> {
    let peer = subnet[port.node]
        .ports
        .get(usize::from(port.number))?
        .peer?;
    let is_other_switch = peer.node != port.node && subnet[peer.node].is_switch();

    (is_other_switch && !waiting.contains(&peer.node)).then_some(peer)
}

/// Old entries stay, since they carry traffic until the other switches have their new tables.
fn table_of_drained(subnet: &Subnet, exit: PortAt, waiting: &BTreeSet<NodeId>) -> Lft {
    let switch = subnet[exit.node].switch.as_ref();
    let present = switch
        .and_then(|switch| switch.lft.clone())
        .unwrap_or_default();

    let mut lft = Lft::default();
    for lid in subnet.end_ports().flat_map(|end| subnet[end].lids()) {
        let old_exit = PortAt::new(exit.node, present.get(lid));

        match routed_peer(subnet, old_exit, waiting) {
            Some(_) => lft.set(lid, old_exit.number),
            None => lft.set(lid, exit.number),
        }
    }

    lft
}

/// The LIDs of the switch and of its SHARP node, each with the port that delivers it.
fn own_lids(subnet: &Subnet, switch: NodeId) -> Vec<(Lid, u8)> {
    let mut lids = Vec::new();

    for port in subnet.ports_of(switch) {
        let end = subnet[port].peer.unwrap_or(port);
        lids.extend(subnet[end].lids().map(|lid| (lid, port.number)));
    }

    lids
}
