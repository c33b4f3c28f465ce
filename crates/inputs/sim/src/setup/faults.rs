//! Placing faults.
//!
//! A fault that no traffic meets would show nothing. So when the seed picks a fault's place, flows
//! are also sent across that place.

use super::draft::{Draft, Impairment};
use super::error::SetupError;
use crate::scenario::{Fault, FaultKind};
use crate::traffic::{Flow, Goal};
use fabtop_model::{LinkLayer, PortId};
use fabtop_topology::Lookup;

/// The share of its rate that a slow host keeps, unless the scenario says.
const DEFAULT_SLOW_SHARE: f64 = 0.3;

/// The share of its packets that a bad cable damages, unless the scenario says.
const DEFAULT_DAMAGE_SHARE: f64 = 0.02;

/// An Ethernet link states no width, and is taken to have this one.
const ETHERNET_LANES: f32 = 4.0;

/// How many random routes are searched for a link between two switches.
const MAX_TRIES_FOR_LINK: usize = 200;

/// How many random routes are searched for those that cross one link.
const MAX_TRIES_FOR_FLOWS: usize = 100_000;

/// The flows that make a fault show.
#[derive(Clone, Copy)]
struct Load {
    flows: usize,
    /// Each flow's share of one link.
    rate: f64,
}

const SLOW_RECEIVER_LOAD: Load = Load {
    flows: 3,
    rate: 0.5,
};
const NARROW_LINK_LOAD: Load = Load {
    flows: 2,
    rate: 0.5,
};
const COLLISION_LOAD: Load = Load {
    flows: 3,
    rate: 0.7,
};
const BAD_CABLE_LOAD: Load = Load {
    flows: 1,
    rate: 0.2,
};

/// The route between two different hosts.
struct Route {
    from: u32,
    to: u32,
    /// The switches' sending ports on it whose rates are known.
    hops: Vec<PortId>,
}

impl Draft {
    /// Adds the fault of one `[[fault]]` table.
    pub fn add_fault(&mut self, fault: &Fault) -> Result<(), SetupError> {
        let place = fault.at.as_deref();
        let slow_share = fault.share.unwrap_or(DEFAULT_SLOW_SHARE);
        let damage_share = fault.share.unwrap_or(DEFAULT_DAMAGE_SHARE);

        match fault.kind {
            FaultKind::SlowReceiver => self.add_slow_receiver(place, slow_share),
            FaultKind::SlowSender => self.add_slow_sender(place, slow_share),
            FaultKind::NarrowLink => self.add_narrow_link(place),
            FaultKind::Collision => self.add_collision(place),
            FaultKind::BadCable => self.add_bad_cable(place, damage_share),
        }
    }

    fn add_slow_receiver(&mut self, place: Option<&str>, share: f64) -> Result<(), SetupError> {
        let host = self.named_or_random_host(place)?;
        let share = share * self.link_share;
        self.impairments
            .push(Impairment::SlowReceiver { host, share });
        self.plant_slow_receiver(host);

        if place.is_none() {
            for _ in 0..SLOW_RECEIVER_LOAD.flows {
                let sender = self.random_other_host(host);
                self.add_load(sender, host, SLOW_RECEIVER_LOAD);
            }
        }

        Ok(())
    }

    fn add_slow_sender(&mut self, place: Option<&str>, share: f64) -> Result<(), SetupError> {
        let host = self.named_or_random_host(place)?;

        for flow in &mut self.flows {
            if flow.from == host {
                flow.rate *= share;
            }
        }

        self.involved.insert(host);
        let port = self.topology.reference(self.port_of(host));
        self.truth.slow_senders.insert(port);
        Ok(())
    }

    fn add_narrow_link(&mut self, place: Option<&str>) -> Result<(), SetupError> {
        let port = self.named_or_loaded_port(place, NARROW_LINK_LOAD)?;

        for end in self.ends_of_cable(port) {
            let end = &mut self.topology[end];

            if end.link_layer == LinkLayer::Ethernet {
                end.stated_gbps = end.stated_gbps.map(|gbps| gbps / ETHERNET_LANES);
            } else if let Some(rate) = &mut end.rate {
                rate.width = 1;
            }
        }

        self.plant_narrow_link(port);
        Ok(())
    }

    fn add_collision(&mut self, place: Option<&str>) -> Result<(), SetupError> {
        if place.is_some() {
            return Err(SetupError::PlacedCollision);
        }

        let port = self.random_busy_port()?;
        let routes = self.load_port(port, COLLISION_LOAD);

        let paths: Vec<Vec<PortId>> = routes.into_iter().map(|route| route.hops).collect();
        self.plant_collision(&paths);
        Ok(())
    }

    fn add_bad_cable(&mut self, place: Option<&str>, share: f64) -> Result<(), SetupError> {
        let port = self.named_or_loaded_port(place, BAD_CABLE_LOAD)?;
        self.impairments.push(Impairment::Damage { port, share });

        for end in self.ends_of_cable(port) {
            self.truth.bad_cables.insert(self.topology.reference(end));
        }

        Ok(())
    }

    /// The port or the host that is named, or else a random port with `load` sent through it.
    fn named_or_loaded_port(
        &mut self,
        place: Option<&str>,
        load: Load,
    ) -> Result<PortId, SetupError> {
        let Some(name) = place else {
            let port = self.random_busy_port()?;
            self.load_port(port, load);
            return Ok(port);
        };

        match self.topology.resolve_part(name)?.port {
            Some(port) => Ok(port),
            None => Ok(self.port_of(self.find_hosts(name)?[0])),
        }
    }

    /// A port that some route uses. It leads to another switch, if the fabric has such links.
    fn random_busy_port(&mut self) -> Result<PortId, SetupError> {
        for _ in 0..MAX_TRIES_FOR_LINK {
            let mut hops = self.random_route().hops;
            hops.retain(|&port| self.topology.leads_to_switch(port));

            if let Some(port) = self.rng.choice(hops) {
                return Ok(port);
            }
        }

        let last_hop = self.random_route().hops.pop();
        last_hop.ok_or(SetupError::NoRoute)
    }

    /// Sends flows through `port` that share no sender and no receiver, as many as can be found.
    fn load_port(&mut self, port: PortId, load: Load) -> Vec<Route> {
        let mut chosen: Vec<Route> = Vec::new();

        for _ in 0..MAX_TRIES_FOR_FLOWS {
            let route = self.random_route();
            let shares_a_host = |other: &Route| other.from == route.from || other.to == route.to;
            if !route.hops.contains(&port) || chosen.iter().any(shares_a_host) {
                continue;
            }

            self.add_load(route.from, route.to, load);
            chosen.push(route);
            if chosen.len() == load.flows {
                return chosen;
            }
        }

        tracing::info!(
            wanted = load.flows,
            found = chosen.len(),
            "too few routes cross the fault's link"
        );
        chosen
    }

    fn add_load(&mut self, from: u32, to: u32, load: Load) {
        let rate = load.rate * self.link_share;
        self.flows.push(Flow::new(from, Goal::One(to), rate));
        self.involved.extend([from, to]);
    }

    fn random_route(&mut self) -> Route {
        let from = self.random_host();
        let to = self.random_other_host(from);
        let hops = self.hops(from, to);

        Route { from, to, hops }
    }
}
