//! What flows reach when they all run at once through a fabric's real routes and real rates.

use fabtop_model::{PortId, Topology};
use fabtop_sim::{Flow, Goal, Mechanics, Network};
use std::collections::HashMap;

/// The slots in which the queues fill, and those in which packets are counted.
const WARM_UP_SLOTS: u32 = 150;
const COUNTED_SLOTS: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mechanism {
    /// The simulator moves each packet, with buffers and credits.
    Packets,
    /// The flows share each link max-min fairly.
    FairShares,
}

impl Mechanism {
    /// The bytes a second of each flow, which is given by its sender and its receiver.
    pub fn rates(self, real: &Topology, flows: &[(PortId, PortId)]) -> Vec<f64> {
        match self {
            Mechanism::Packets => by_packets(real, flows),
            Mechanism::FairShares => by_fair_shares(real, flows),
        }
    }
}

fn by_packets(real: &Topology, flows: &[(PortId, PortId)]) -> Vec<f64> {
    let hosts: Vec<PortId> = real.host_ports().collect();
    let host = |port| hosts.binary_search(&port).unwrap() as u32;
    let offer = |&(from, to): &(PortId, PortId)| Flow::new(host(from), Goal::One(host(to)), 1.0);

    let offered = flows.iter().map(offer).collect();
    let mut network = Network::new(real, offered, Mechanics::default());
    network.run(WARM_UP_SLOTS);
    let before = network.tallies.clone();
    network.run(COUNTED_SLOTS);

    let arrived = |&(_, to): &(PortId, PortId)| {
        let last_hop = real[to].peer.unwrap().index();
        let packets = network.tallies[last_hop].sent - before[last_hop].sent;
        f64::from(packets) / f64::from(COUNTED_SLOTS) * network.slot_rate
    };
    flows.iter().map(arrived).collect()
}

/// Raises all flows together, and stops each when a link on its route is full.
fn by_fair_shares(real: &Topology, flows: &[(PortId, PortId)]) -> Vec<f64> {
    let route = |&(from, to): &(PortId, PortId)| {
        fabtop_routing::path(real, from, to, real[to].lid.unwrap()).hops
    };
    let routes: Vec<Vec<PortId>> = flows.iter().map(route).collect();

    let mut spare: HashMap<PortId, f64> = HashMap::new();
    for &hop in routes.iter().flatten() {
        spare.insert(hop, real[hop].capacity().unwrap());
    }

    let mut rates = vec![0.0; flows.len()];
    let mut rising: Vec<usize> = (0..flows.len()).collect();
    while !rising.is_empty() {
        let mut users: HashMap<PortId, f64> = HashMap::new();
        for &hop in rising.iter().flat_map(|&flow| &routes[flow]) {
            *users.entry(hop).or_default() += 1.0;
        }

        let shares = users.iter().map(|(hop, users)| spare[hop] / users);
        let step = shares.fold(f64::INFINITY, f64::min);
        for (hop, users) in users {
            *spare.get_mut(&hop).unwrap() -= step * users;
        }
        for &flow in &rising {
            rates[flow] += step;
        }

        rising.retain(|&flow| routes[flow].iter().all(|hop| spare[hop] > 1.0));
    }

    rates
}
