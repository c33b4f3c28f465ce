//! All that is known of the subnet, and how it is brought up to date.
//!
//! The topology's `Arc` is replaced only when something differs, because everything downstream
//! derives its own structures anew from each one that it has not seen.

use crate::client::Client;
use crate::discovery::{self, Access, ORIGIN, Subnet};
use crate::error::Error;
use crate::follow::Outcome;
use crate::port_info::{awaits_manager, has_manager};
use crate::queries;
use crate::sweep::{self, Blocked, Failures, LaneWaits, ProbeOptions, Sweep};
use crate::vendor::{Budget, VendorReader};
use fabtop_model::{Manager, Needs, PortId, Problem, Topology};
use std::sync::Arc;
use std::time::Duration;

/// The arbitration tables of at most this many waiting ports are read at a time.
const MAX_WEIGHED_PORTS: usize = 256;

/// The subnet as it was last seen.
pub struct Inventory {
    needs: Needs,
    /// Its nodes, links and tables.
    pub topology: Arc<Topology>,
    /// How to reach them.
    pub access: Access,
    /// What could not be learned.
    pub problems: Vec<Problem>,
    /// How to read the counters, once they are wanted.
    sweep: Option<Sweep>,
    /// The nodes whose counters cannot be read from here.
    blocked: Blocked,
    /// The devices have been probed a second time since the last discovery.
    has_probed_again: bool,
    /// What NVIDIA's devices tell of their physical layer.
    pub vendor: VendorReader,
}

impl Inventory {
    /// Discovers the subnet for the first time.
    pub fn discover(client: &mut Client, needs: Needs) -> Result<Inventory, Error> {
        let mut inventory = Inventory {
            needs,
            topology: Arc::default(),
            access: Access::default(),
            problems: Vec::new(),
            sweep: None,
            blocked: Blocked::Nothing,
            has_probed_again: false,
            vendor: VendorReader::default(),
        };

        inventory.update(client, true, Duration::ZERO)?;
        Ok(inventory)
    }

    /// Walks the subnet again. The tables are read if `wants_tables`, or if any link has changed.
    ///
    /// After an error, all is as it was.
    pub fn rediscover(
        &mut self,
        client: &mut Client,
        wants_tables: bool,
        now: Duration,
    ) -> Result<Outcome, Error> {
        let mut outcome = self.update(client, wants_tables, now)?;

        // Without fresh tables there is no saying that the subnet has settled, or has not.
        outcome.unfinished = outcome.tables_read && self.is_unfinished();
        Ok(outcome)
    }

    fn update(
        &mut self,
        client: &mut Client,
        wants_tables: bool,
        now: Duration,
    ) -> Result<Outcome, Error> {
        let mut subnet = discovery::discover(client)?;

        // The rest of the fabric is then out of sight, and not gone.
        let has_links = |topology: &Topology| topology.links().next().is_some();
        if has_links(&self.topology) && !has_links(&subnet.topology) {
            return Err(Error::OwnLinkDown);
        }

        let counterparts = discovery::match_nodes(&self.topology, &subnet.topology);
        if let Some(counterparts) = &counterparts {
            subnet.renumber_as(&self.topology, counterparts);
        }
        let links_changed = counterparts.is_none();

        let wants_counters = self.needs.counters || self.sweep.is_some();
        let mut blocked = Blocked::Nothing;
        if wants_counters || self.needs.physical {
            blocked = Blocked::find(client, &subnet.topology);
        }
        if !wants_counters {
            let origin = subnet.topology.label(ORIGIN);
            subnet.problems.extend(blocked.problem(&origin));
        }

        let reach_changed = links_changed || blocked != self.blocked;
        let tables_read = wants_tables || reach_changed;

        if self.needs.managers {
            subnet.topology.managers = Some(self.find_managers(client, &subnet));
        }
        if tables_read {
            self.read_tables(client, &mut subnet);
        }

        let mut ports = sweep::readable_ports(&subnet.topology);
        ports.retain(|target| !blocked.covers(&subnet.topology, target.port));

        let needs = self.needs;
        if tables_read && (needs.physical || needs.lane_waits || needs.routes) {
            self.vendor.survey(client, &subnet, &ports, now);
        }

        let mut targets = None;
        if wants_counters {
            let options = ProbeOptions {
                lanes: self.needs.lane_waits,
                unknown_ticks: reach_changed,
                blocked,
            };
            targets = Some(sweep::probe(client, &mut subnet.topology, options));
        }

        client.log_retries("the queries after discovery", &subnet.topology);
        if client.is_stopped() {
            return Err(Error::Interrupted);
        }

        if needs.physical && tables_read {
            self.vendor
                .move_to(&self.topology, &subnet.topology, &ports);
        }
        if tables_read {
            self.vendor.describe(&mut subnet.topology, now);
        }

        self.blocked = blocked;
        self.has_probed_again = false;

        let changed = self.adopt(subnet);
        if let Some(mut targets) = targets {
            self.vendor.equip(&self.topology, &mut targets, needs);

            match &mut self.sweep {
                Some(sweep) if !links_changed && sweep.reads(&targets) => {
                    sweep.move_to(&self.topology);
                }
                _ => self.sweep = Some(Sweep::new(self.topology.clone(), targets)),
            }
        }

        Ok(Outcome {
            links_changed,
            changed,
            tables_read,
            unfinished: false,
        })
    }

    fn find_managers(&self, client: &mut Client, subnet: &Subnet) -> Vec<Manager> {
        let topology = &subnet.topology;
        let ports = topology.port_ids();
        let ports = ports.filter(|&port| has_manager(&topology[port]));
        let found = queries::read_managers(client, topology, &subnet.access, ports);

        // Activity counts rise all the time, which alone must not make a new topology.
        match &self.topology.managers {
            Some(known) if queries::same_roles(known, &found) => known.clone(),
            _ => found,
        }
    }

    fn read_tables(&self, client: &mut Client, subnet: &mut Subnet) {
        let known = &*self.topology;
        let topology = &mut subnet.topology;

        if self.needs.routes {
            queries::read_lfts(client, topology, &subnet.access, known);
            queries::read_mfts(client, topology, &subnet.access);
        }
        if self.needs.partitions {
            queries::read_partitions(client, topology, &subnet.access);
        }

        let weighed: Vec<PortId> = known
            .port_ids()
            .filter(|&port| known[port].vl_arbitration.is_some())
            .filter_map(|port| topology.find_port(&known.reference(port)))
            .collect();

        let found = queries::read_arbitration(client, topology, &subnet.access, &weighed);
        for (port, weights) in found {
            topology[port].vl_arbitration = Some(weights.into());
        }
    }

    /// Takes over what a discovery found, and returns whether the topology differs.
    fn adopt(&mut self, subnet: Subnet) -> bool {
        self.access = subnet.access;
        self.problems = subnet.problems;

        for node in subnet.topology.nodes() {
            if node.lft.as_ref().is_some_and(|lft| lft.damaged) {
                let message = "its forwarding table could not be read whole";
                self.problems.push(Problem::new(node.name(), message));
            }
        }

        let changed = subnet.topology != *self.topology;
        if changed {
            self.topology = Arc::new(subnet.topology);
        }
        changed
    }

    /// Whether the subnet manager has work left, or part of the subnet could not be read.
    fn is_unfinished(&self) -> bool {
        let mut ports = self.topology.ports().iter();

        !self.problems.is_empty()
            || self.blocked != Blocked::Nothing
            || ports.any(|port| awaits_manager(port) || port.silent_peer)
            || queries::routes_into_dead_link(&self.topology)
    }

    /// The name of the local port, which tells one subnet from another in messages.
    pub fn origin(&self) -> String {
        self.topology.label(ORIGIN)
    }

    /// The sweep, for which the devices are probed first if that has not been done.
    pub fn sweep(&mut self, client: &mut Client) -> &mut Sweep {
        self.sweep.get_or_insert_with(|| {
            self.blocked = Blocked::find(client, &self.topology);

            let options = ProbeOptions {
                lanes: self.needs.lane_waits,
                unknown_ticks: true,
                blocked: self.blocked,
            };
            let mut targets = sweep::probe(client, Arc::make_mut(&mut self.topology), options);
            self.vendor.equip(&self.topology, &mut targets, self.needs);

            Sweep::new(self.topology.clone(), targets)
        })
    }

    /// Reports what a sweep with these `failures` did not even ask for.
    ///
    /// If a node gave counters but had given no ClassPortInfo, the next sweep probes once more.
    pub fn review_sweep(&mut self, failures: &Failures, problems: &mut Vec<Problem>) {
        problems.extend(self.blocked.problem(&self.origin()));

        let mut nodes = self
            .sweep
            .as_ref()
            .map(Sweep::undescribed_nodes)
            .unwrap_or_default();
        nodes.retain(|node| !failures.contains_key(node));

        for &node in &nodes {
            let message = "gave no ClassPortInfo, so only its 32-bit counters are read, \
                           and not its wait";
            problems.push(Problem::new(self.topology[node].name(), message));
        }

        if !nodes.is_empty() && !self.has_probed_again {
            self.has_probed_again = true;
            self.sweep = None;
        }
    }

    /// Reads the weights that are missing for ports whose lanes `wait`. Returns whether any were.
    pub fn weigh_ports(&mut self, client: &mut Client, wait: fn(&LaneWaits) -> bool) -> bool {
        let Some(sweep) = &self.sweep else {
            return false;
        };

        let ports: Vec<PortId> = sweep
            .lane_waits()
            .filter(|&(port, lanes)| wait(lanes) && self.topology[port].vl_arbitration.is_none())
            .map(|(port, _)| port)
            .take(MAX_WEIGHED_PORTS)
            .collect();

        let found = queries::read_arbitration(client, &self.topology, &self.access, &ports);

        if !found.is_empty() && !client.is_stopped() {
            tracing::debug!(ports = found.len(), "read arbitration tables");
            self.amend(|topology| {
                for (port, weights) in found {
                    topology[port].vl_arbitration = Some(weights.into());
                }
            });
        }

        !ports.is_empty()
    }

    /// Reads the physical layer for the first time, as far as `budget` goes.
    pub fn read_physical(&mut self, client: &mut Client, budget: Budget) {
        let now = Duration::ZERO;

        self.vendor.take_turn(client, &self.topology, budget, now);
        client.log_retries("the reads of the physical layer", &self.topology);
        self.enter_physical(now);
    }

    /// Brings the topology up to date with what has been read of the physical layer.
    pub fn enter_physical(&mut self, now: Duration) {
        if self.vendor.has_news() {
            let mut vendor = std::mem::take(&mut self.vendor);
            self.amend(|topology| vendor.describe(topology, now));
            self.vendor = vendor;
        }
    }

    /// Makes a change to the topology that leaves its nodes and links alone.
    pub fn amend(&mut self, change: impl FnOnce(&mut Topology)) {
        change(Arc::make_mut(&mut self.topology));

        if let Some(sweep) = &mut self.sweep {
            sweep.move_to(&self.topology);
        }
    }
}
