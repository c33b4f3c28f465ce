//! Following forwarding tables.

use fabtop_model::{Lid, NO_ROUTE, NodeId, PortId, Topology};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    Arrived,
    /// The table is missing or damaged, which says nothing of the fabric.
    Unknown,
    NoEntry,
    /// The entry names a port with no cable.
    DeadPort,
    WrongNode,
    Loop,
}

impl End {
    pub fn describe(self) -> &'static str {
        match self {
            End::Arrived => "arrives",
            End::Unknown => "has no known table entry",
            End::NoEntry => "has no route",
            End::DeadPort => "routes to a port with no cable",
            End::WrongNode => "routes to the wrong node",
            End::Loop => "routes in a circle",
        }
    }
}

pub struct Path {
    /// The sending ports, in order.
    pub hops: Vec<PortId>,
    pub end: End,
    pub last: NodeId,
}

/// The port by which a switch sends to `lid`.
#[inline]
pub fn next(topology: &Topology, switch: NodeId, lid: Lid) -> Result<PortId, End> {
    let table = topology[switch].lft.as_ref().ok_or(End::Unknown)?;
    match table.get(lid) {
        NO_ROUTE if table.damaged => Err(End::Unknown),
        NO_ROUTE => Err(End::NoEntry),
        0 => Err(End::WrongNode),
        number => match topology[switch].port(number) {
            Some(port) if topology[port].peer.is_some() => Ok(port),
            Some(port) if topology[port].silent_peer => Err(End::Unknown),
            _ if topology.damaged => Err(End::Unknown),
            _ => Err(End::DeadPort),
        },
    }
}

/// From an adapter's port, or from a switch, to the port that has `lid`.
pub fn path(topology: &Topology, from: PortId, to: PortId, lid: Lid) -> Path {
    let (mut hops, mut at) = (Vec::new(), from);
    let end = loop {
        let node = topology[at].node;
        let out = match topology[node].is_switch() {
            _ if topology.addressed(at) == to => break End::Arrived,
            true => next(topology, node, lid),
            false if hops.is_empty() => Ok(at),
            false => Err(End::WrongNode),
        };
        match out.map(|out| (out, topology[out].peer)) {
            Err(end) => break end,
            Ok((out, _)) if hops.contains(&out) => break End::Loop,
            Ok((_, None)) => break End::DeadPort,
            Ok((out, Some(peer))) => {
                hops.push(out);
                at = peer;
            }
        }
    };
    Path {
        hops,
        end,
        last: topology[at].node,
    }
}

/// The hosts' LIDs, with the ports that have them.
pub fn destinations(topology: &Topology) -> Vec<(PortId, Lid)> {
    topology
        .host_ports()
        .flat_map(|port| topology[port].lids().map(move |lid| (port, lid)))
        .collect()
}

/// A set of a switch's port numbers.
#[derive(Clone, Copy, Default)]
pub struct Exits([u64; 4]);

impl Exits {
    /// The ports by which traffic sent by `input` leaves the next switch. All of them where tables cannot tell.
    pub fn after(topology: &Topology, input: PortId) -> Exits {
        let whole = |node: NodeId| topology[node].lft.as_deref().filter(|table| !table.damaged);
        let (Some(before), Some(next)) = (
            whole(topology[input].node),
            topology.far_node(input).and_then(whole),
        ) else {
            return Exits([u64::MAX; 4]);
        };
        let (mut exits, own) = (Exits::default(), topology[input].number);
        before
            .ports
            .iter()
            .zip(&next.ports)
            .filter(|(first, _)| **first == own)
            .for_each(|(_, &then)| exits.add(then));
        exits
    }

    #[inline]
    pub(crate) fn add(&mut self, number: u8) {
        self.0[usize::from(number / 64)] |= 1 << (number % 64);
    }

    pub(crate) fn union(self, other: Exits) -> Exits {
        Exits(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline]
    pub fn has(&self, number: u8) -> bool {
        self.0[usize::from(number / 64)] >> (number % 64) & 1 == 1
    }
}

/// The hosts' ports that send through `port`, and those that are reached through it.
pub fn crossing(topology: &Topology, port: PortId) -> (Vec<PortId>, Vec<PortId>) {
    let through: Vec<(PortId, Lid)> = destinations(topology)
        .into_iter()
        .filter(|&(_, lid)| next(topology, topology[port].node, lid) == Ok(port))
        .collect();
    let (mut sources, mut reached) = (vec![false; topology.ports().len()], Vec::new());
    for &(to, lid) in &through {
        let (mut upstream, mut used) = (vec![topology[port].node], false);
        let mut budget = topology.nodes().len();
        while let Some(switch) = upstream.pop().filter(|_| budget > 0) {
            budget -= 1;
            for input in topology[switch]
                .ports()
                .filter_map(|own| topology[own].peer)
                .filter(|&input| input != to)
            {
                if topology.node_of(input).is_host_adapter() {
                    (sources[input.index()], used) = (true, true);
                } else if next(topology, topology[input].node, lid) == Ok(input) {
                    upstream.push(topology[input].node);
                }
            }
        }
        reached.extend(used.then_some(to));
    }
    reached.dedup();
    (
        topology
            .port_ids()
            .filter(|port| sources[port.index()])
            .collect(),
        reached,
    )
}
