//! Who has come, and which rank drives which port.

use super::groups::{self, Candidate};
use super::orders::{Greeting, Offer};
use fabtop_model::{AbsentRank, PortId, PortRef, PortState, Topology};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const NO_PARTNER: &str = "no port there is known to share a network with another host; compare \
                          the devices' names and addresses, or add a topology file or --fabric.";

/// The rank that drives a port.
pub struct Driver {
    pub rank: u32,
    /// The port's index among that rank's offers.
    pub index: usize,
    pub offer: Offer,
}

/// The ranks of a probe and their ports.
pub struct Roster {
    /// What rank 0 knows of the fabric, with every host's devices.
    pub topology: Arc<Topology>,
    /// The host of each rank that came.
    pub hosts: BTreeMap<u32, String>,
    /// The ports that can still be measured.
    pub drivers: BTreeMap<PortId, Driver>,
    /// The ranks whose absence leaves a port or a host unmeasured.
    pub absent: Vec<AbsentRank>,
    /// Why a port was given up.
    pub excuses: BTreeMap<PortId, String>,
}

impl Roster {
    /// Shares each host's ports out among its ranks. `launch_hosts` may be empty.
    pub fn new(
        fabric: &Topology,
        greetings: BTreeMap<u32, Greeting>,
        ranks: u32,
        launch_hosts: &[String],
    ) -> Roster {
        let mut topology = fabric.clone();
        // A recording among the files may hold an earlier probe, which is not this one's result.
        topology.probe = None;

        let mut offered: BTreeMap<PortId, Vec<Driver>> = BTreeMap::new();

        for (&rank, greeting) in &greetings {
            let merged = merge_fresh(&mut topology, &greeting.inventory);

            for (index, offer) in greeting.offers.iter().enumerate() {
                if let Some(port) = find(&greeting.inventory, offer) {
                    let offer = offer.clone();
                    let drivers = offered.entry(merged[port.index()]).or_default();
                    drivers.push(Driver { rank, index, offer });
                }
            }
        }

        let mut absent = never_came(&greetings, ranks, launch_hosts);
        absent.extend(unable(&greetings));

        let hosts = greetings.into_iter();
        Roster {
            topology: Arc::new(topology),
            hosts: hosts.map(|(rank, came)| (rank, came.host)).collect(),
            drivers: share_out(offered),
            absent,
            excuses: BTreeMap::new(),
        }
    }

    /// The first rank of each host but rank 0's, whose counters the leader reads itself.
    pub fn samplers(&self) -> BTreeSet<u32> {
        let mut first_ranks = BTreeMap::new();
        for (&rank, host) in &self.hosts {
            first_ranks.entry(host).or_insert(rank);
        }

        first_ranks.into_values().filter(|&rank| rank > 0).collect()
    }

    /// The hosts of the launch, if the topology has others too.
    pub fn job_hosts(&self) -> Option<BTreeSet<String>> {
        let topology = &self.topology;
        let host_of = |port: PortId| topology.node_of(port).host();

        let mut hosts: BTreeSet<String> = self.hosts.values().cloned().collect();
        hosts.extend(self.drivers.keys().copied().map(host_of));
        hosts.extend(self.absent.iter().filter_map(|rank| rank.host.clone()));

        let has_others = topology
            .host_ports()
            .any(|port| !hosts.contains(&host_of(port)));
        has_others.then_some(hosts)
    }

    /// The groups of ports that can reach each other. A host that is in none counts as absent.
    pub fn groups(&mut self, are_chosen: bool) -> Vec<Vec<PortId>> {
        let mut candidates = Vec::new();
        for (&port, driver) in &self.drivers {
            candidates.push(Candidate {
                port,
                host: &self.hosts[&driver.rank],
                device: &driver.offer.device,
                network: driver.offer.network.as_deref(),
            });
        }
        let groups = groups::groups(&self.topology, &candidates, are_chosen);

        let grouped: BTreeSet<&PortId> = groups.iter().flatten().collect();
        let host_of = |port: &&PortId| &self.hosts[&self.drivers[*port].rank];
        let mut settled_hosts: BTreeSet<&String> = grouped.iter().map(host_of).collect();

        for (port, driver) in &self.drivers {
            if grouped.contains(port) {
                continue;
            }
            let excuse = "no other port is known to be on the same network";
            self.excuses.insert(*port, excuse.into());

            // With no group at all there is no verdict, which says more.
            let host = &self.hosts[&driver.rank];
            if !groups.is_empty() && settled_hosts.insert(host) {
                self.absent.push(AbsentRank {
                    rank: driver.rank,
                    host: Some(host.clone()),
                    left_in_round: None,
                    reason: Some(NO_PARTNER.into()),
                });
            }
        }

        groups
    }

    /// The excuses, for any topology that has these ports.
    pub fn excuses_by_reference(&self) -> BTreeMap<PortRef, String> {
        let mut excuses = BTreeMap::new();
        for (&port, excuse) in &self.excuses {
            excuses.insert(self.topology.reference(port), excuse.clone());
        }

        excuses
    }

    /// Takes a port out of the rounds to come.
    pub fn give_up(&mut self, port: PortId, excuse: String) {
        self.drivers.remove(&port);
        self.excuses.insert(port, excuse);
    }

    /// Notes that these ranks have fallen silent, and gives up their ports.
    pub fn lose(&mut self, ranks: &BTreeSet<u32>, round: Option<u32>) {
        for &rank in ranks {
            self.absent.push(AbsentRank {
                rank,
                host: self.hosts.remove(&rank),
                left_in_round: round,
                reason: None,
            });
        }

        let is_lost = |_: &PortId, driver: &mut Driver| ranks.contains(&driver.rank);
        for (port, _) in self.drivers.extract_if(.., is_lost) {
            self.excuses.insert(port, "the rank fell silent".into());
        }
    }
}

/// Merges what hosts see of their own ports, whose states and rates outdate those of a file.
pub fn merge_fresh(topology: &mut Topology, inventory: &Topology) -> Vec<PortId> {
    let merged = fabtop_topology::merge(topology, inventory, &mut Vec::new());

    for (own, &port) in inventory.port_ids().zip(&merged) {
        let fresh = &inventory[own];
        if inventory.node_of(own).local.is_none() || fresh.state.is_none() {
            continue;
        }

        for end in std::iter::once(port).chain(topology[port].peer) {
            let end = &mut topology[end];
            if end.state != fresh.state {
                end.state = fresh.state;
                end.physical_state = fresh.physical_state;
            }
            if fresh.state == Some(PortState::Active) {
                end.rate = fresh.rate.or(end.rate);
            }
        }
    }

    merged
}

fn find(inventory: &Topology, offer: &Offer) -> Option<PortId> {
    for node in inventory.nodes() {
        let local = node.local.as_ref();
        if local.is_some_and(|local| local.device == offer.device) {
            return node.port(offer.number);
        }
    }

    None
}

/// Each port goes to whichever of the ranks that offer it has the fewest so far.
fn share_out(offered: BTreeMap<PortId, Vec<Driver>>) -> BTreeMap<PortId, Driver> {
    let mut loads: BTreeMap<u32, usize> = BTreeMap::new();
    let mut drivers = BTreeMap::new();

    for (port, able) in offered {
        let load = |driver: &Driver| loads.get(&driver.rank).copied();
        if let Some(driver) = able.into_iter().min_by_key(load) {
            *loads.entry(driver.rank).or_default() += 1;
            drivers.insert(port, driver);
        }
    }

    drivers
}

fn never_came(
    greetings: &BTreeMap<u32, Greeting>,
    ranks: u32,
    launch_hosts: &[String],
) -> Vec<AbsentRank> {
    let mut absent = Vec::new();

    for rank in (0..ranks).filter(|rank| !greetings.contains_key(rank)) {
        absent.push(AbsentRank {
            rank,
            host: None,
            left_in_round: None,
            reason: None,
        });
    }

    // Slurm deals out an even number of ranks in blocks. Those that came show whether it did here.
    let ranks_on_each = ranks as usize / launch_hosts.len().max(1);
    let host_of = |rank: u32| launch_hosts.get((rank as usize).checked_div(ranks_on_each)?);
    let is_in_blocks = ranks_on_each * launch_hosts.len() == ranks as usize
        && greetings
            .iter()
            .all(|(&rank, came)| host_of(rank) == Some(&came.host));

    if is_in_blocks {
        for missing in &mut absent {
            missing.host = host_of(missing.rank).cloned();
        }
    }
    absent
}

/// One rank for each host on which no rank can send.
fn unable(greetings: &BTreeMap<u32, Greeting>) -> Vec<AbsentRank> {
    let able = greetings.values().filter(|came| !came.offers.is_empty());
    let mut settled_hosts: BTreeSet<&str> = able.map(|came| came.host.as_str()).collect();
    let mut absent = Vec::new();

    for (&rank, greeting) in greetings {
        if settled_hosts.insert(&greeting.host) {
            absent.push(AbsentRank {
                rank,
                host: Some(greeting.host.clone()),
                left_in_round: None,
                reason: greeting.refusal.clone(),
            });
        }
    }

    absent
}
