//! Choosing among the ports that a rule allows, afresh or with as few changes as can be.
//!
//! A switch's table depends on no other's, so all are filled in parallel.

use super::minhop::Minhop;
use super::rule::Rule;
use super::targets::{Target, Targets};
use crate::graph::Graph;
use fabtop_model::{Lft, Lid};
use rayon::prelude::*;
use std::sync::Arc;

/// How many hosts' LIDs leave by each port.
type Loads = [u32; 256];

/// What the tables of all switches are made from.
pub struct Filler<'a> {
    /// The switches.
    pub graph: &'a Graph,
    /// The LIDs.
    pub targets: &'a Targets,
    /// The engine's rule.
    pub rule: &'a dyn Rule,
    /// The rule for where that has no port.
    pub minhop: &'a Minhop<'a>,
}

impl Filler<'_> {
    /// The table of each switch. A switch that has one in `present` keeps what it can of it.
    pub fn fill_all(&self, present: &[Option<Arc<Lft>>]) -> Vec<Lft> {
        // A link that has come back would carry nothing if all routes stayed.
        let rebalances = present.par_iter().enumerate().any(|(switch, lft)| {
            lft.as_ref()
                .is_some_and(|lft| self.has_wrongly_idle_link(switch, lft))
        });

        let fill = |(switch, lft): (usize, &Option<Arc<Lft>>)| match lft {
            Some(lft) => self.refill(switch, lft, rebalances),
            None => self.fill(switch),
        };
        present.par_iter().enumerate().map(fill).collect()
    }

    #[inline]
    fn allowed_ports(&self, switch: usize, target: &Target, allowed: &mut Vec<u8>) {
        allowed.clear();
        self.rule.allowed_ports(switch, target.switch, allowed);

        if allowed.is_empty() {
            // Management traffic must get through even where no host's traffic may.
            self.minhop.allowed_ports(switch, target.switch, allowed);
        }
    }

    fn fill(&self, switch: usize) -> Lft {
        let mut lft = Lft::default();
        let mut loads = [0; 256];
        let mut allowed = Vec::new();
        let mut preferred = Vec::new();

        for target in self.targets.all() {
            if target.switch == switch {
                deliver(target, &mut lft);
                continue;
            }

            self.allowed_ports(switch, target, &mut allowed);

            for delivery in &target.deliveries {
                preferred.clear();
                self.rule
                    .preferred_ports(switch, delivery.lid, &mut preferred);
                preferred.retain(|port| allowed.contains(port));

                let candidates = if preferred.is_empty() {
                    &allowed
                } else {
                    &preferred
                };
                let Some(port) = least_loaded(candidates, &loads) else {
                    continue;
                };

                lft.set(delivery.lid, port);
                loads[usize::from(port)] += u32::from(target.is_hosts);
            }
        }

        lft
    }

    /// Keeps the entries that the rule allows, and gives the others the least loaded ports.
    fn refill(&self, switch: usize, present: &Lft, rebalances: bool) -> Lft {
        let mut lft = Lft::default();
        let mut loads = [0; 256];
        let mut allowed = Vec::new();
        let mut homeless: Vec<(&Target, Lid)> = Vec::new();

        for target in self.targets.all() {
            if target.switch == switch {
                deliver(target, &mut lft);
                continue;
            }

            self.allowed_ports(switch, target, &mut allowed);

            for delivery in &target.deliveries {
                let port = present.get(delivery.lid);

                if allowed.contains(&port) {
                    lft.set(delivery.lid, port);
                    loads[usize::from(port)] += u32::from(target.is_hosts);
                } else {
                    homeless.push((target, delivery.lid));
                }
            }
        }

        if homeless.is_empty() && !rebalances {
            return lft;
        }

        let ideal = self.fill(switch);
        for (target, lid) in homeless {
            self.allowed_ports(switch, target, &mut allowed);
            let Some(mut port) = least_loaded(&allowed, &loads) else {
                continue;
            };

            if loads[usize::from(ideal.get(lid))] == loads[usize::from(port)] {
                port = ideal.get(lid);
            }

            lft.set(lid, port);
            loads[usize::from(port)] += u32::from(target.is_hosts);
        }

        if rebalances {
            self.move_towards(&ideal, &mut lft, &mut loads);
        }
        lft
    }

    /// Gives an entry its ideal port wherever that makes the loads more even.
    fn move_towards(&self, ideal: &Lft, lft: &mut Lft, loads: &mut Loads) {
        for lid in self.host_lids() {
            let from = usize::from(lft.get(lid));
            let to = usize::from(ideal.get(lid));

            if loads[to] + 1 < loads[from] {
                lft.set(lid, ideal.get(lid));
                loads[from] -= 1;
                loads[to] += 1;
            }
        }
    }

    /// Whether a link carries no host's LID, though a fresh table would give it one.
    fn has_wrongly_idle_link(&self, switch: usize, present: &Lft) -> bool {
        let loads = self.loads(present);

        let ports = self.graph.edges[switch]
            .iter()
            .map(|edge| usize::from(edge.port));
        let idle: Vec<usize> = ports.filter(|&port| loads[port] == 0).collect();
        if idle.is_empty() {
            return false;
        }

        let ideal_loads = self.loads(&self.fill(switch));
        idle.iter().any(|&port| ideal_loads[port] > 0)
    }

    fn loads(&self, lft: &Lft) -> Loads {
        let mut loads = [0; 256];
        for lid in self.host_lids() {
            loads[usize::from(lft.get(lid))] += 1;
        }
        loads
    }

    fn host_lids(&self) -> impl Iterator<Item = Lid> {
        let deliveries = self.targets.hosts().flat_map(|target| &target.deliveries);
        deliveries.map(|delivery| delivery.lid)
    }
}

fn deliver(target: &Target, lft: &mut Lft) {
    for delivery in &target.deliveries {
        lft.set(delivery.lid, delivery.port);
    }
}

/// The port that has the fewest LIDs, and of those the lowest.
#[inline]
fn least_loaded(ports: &[u8], loads: &Loads) -> Option<u8> {
    // With the load above the port's number in one integer, a minimum without branches finds both.
    let key = |&port: &u8| (loads[usize::from(port)] << u8::BITS) | u32::from(port);

    let lowest_key = ports.iter().map(key).min()?;
    Some(lowest_key as u8)
}

#[cfg(test)]
mod tests {
    use crate::engine::{Engine, Options, route};
    use crate::testing::{port, unrouted};
    use crate::{Audit, End, path};
    use fabtop_model::Topology;

    fn reroute(topology: &mut Topology, engine: Engine) {
        let options = Options {
            keeps_routes: true,
            ..Options::default()
        };
        route(topology, engine, &options).unwrap();
    }

    #[test]
    fn after_a_failure_only_the_routes_that_crossed_the_link_move() {
        for engine in [Engine::Minhop, Engine::UpDown, Engine::FatTree] {
            let mut before = unrouted("fat-tree:6,4,4");
            reroute(&mut before, engine);
            before.disconnect(port(&before, "leaf02[5]"));

            let mut after = before.clone();
            reroute(&mut after, engine);

            let mut moved = 0;
            for from in before.host_ports() {
                for to in before.host_ports().filter(|&to| to != from) {
                    let lid = before[to].lid.unwrap();
                    let old = path(&before, from, to, lid);
                    let new = path(&after, from, to, lid);

                    assert_eq!(new.end, End::Arrived);
                    assert_eq!(old.hops == new.hops, old.end == End::Arrived);
                    moved += usize::from(old.hops != new.hops);
                }
            }
            assert!(moved > 0);
        }
    }

    #[test]
    fn a_link_that_comes_back_gets_its_load_back() {
        let mut topology = unrouted("fat-tree:6,4,4");
        reroute(&mut topology, Engine::FatTree);
        let loads = Audit::of(&topology).pairs;

        let uplink = port(&topology, "leaf02[5]");
        let downlink = topology[uplink].peer.unwrap();
        topology.disconnect(uplink);
        reroute(&mut topology, Engine::FatTree);
        topology.connect(uplink, downlink);
        reroute(&mut topology, Engine::FatTree);

        assert_eq!(Audit::of(&topology).pairs, loads);
    }
}
