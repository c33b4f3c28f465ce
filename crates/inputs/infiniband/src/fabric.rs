//! The live subnet as a source of frames, following its changes.

use crate::Error;
use crate::client::{Client, Failure, Request};
use crate::discovery::{Subnet, discover};
use crate::sweep::{self, Sweep};
use crate::wire::{Field, attribute, port_info};
use fabtop_model::{
    Collector, Fault, Frame, Lid, Manager, PortId, PortState, Problem, Role, Topology,
};
use std::sync::Arc;
use std::time::{Duration, Instant};

const REDISCOVER_EVERY: Duration = Duration::from_secs(600);
/// Every port's state is polled within this many sweeps.
const SWEEPS_PER_POLL: usize = 30;
/// An idle OpenSM sweeps every 10 s, so a shorter silence proves nothing.
const MANAGER_SILENCE: Duration = Duration::from_secs(25);
/// Arbitration tables are read for this many waiting ports.
const MOST_WEIGHED_PORTS: usize = 256;

/// What to learn beyond nodes and links.
#[derive(Clone, Copy, Debug, Default)]
pub struct DiscoveryOptions {
    pub needs: fabtop_model::Needs,
    /// Watch for changes after each sweep, and rediscover.
    pub follow: bool,
}

pub struct Fabric {
    client: Client,
    survey: DiscoveryOptions,
    /// Its topology is lent to `topology` between queries.
    subnet: Subnet,
    topology: Arc<Topology>,
    sweep: Option<Sweep>,
    discovered: Instant,
    /// When the managers' activity counts last moved.
    active: Instant,
    last_activity: Option<u32>,
    stale: bool,
    /// Failed requests and link drops in the last sweep.
    signs: Option<(usize, u64)>,
    next_polled: usize,
    waiting: Vec<PortId>,
}

impl Fabric {
    pub fn discover(client: Client, survey: DiscoveryOptions) -> Result<Fabric, Error> {
        let (subnet, topology, sweep, signs, waiting) = Default::default();
        let now = Instant::now();
        let mut fabric = Fabric {
            client,
            survey,
            subnet,
            topology,
            sweep,
            discovered: now,
            active: now,
            stale: false,
            last_activity: None,
            signs,
            next_polled: 0,
            waiting,
        };
        fabric.rediscover()?;
        Ok(fabric)
    }

    fn rediscover(&mut self) -> Result<(), Error> {
        let mut subnet = discover(&mut self.client)?;
        if self.survey.needs.managers {
            subnet.topology.managers = Some(subnet.read_managers(&mut self.client));
        }
        if self.survey.needs.routes {
            subnet.read_tables(&mut self.client);
        }
        if self.survey.needs.partitions {
            subnet.read_partitions(&mut self.client);
        }
        self.topology = Arc::new(std::mem::take(&mut subnet.topology));
        (self.subnet, self.sweep, self.signs, self.stale) = (subnet, None, None, false);
        (self.discovered, self.active) = (Instant::now(), Instant::now());
        Ok(())
    }

    /// Runs a query that adds to the topology.
    fn amend<T>(&mut self, query: impl FnOnce(&mut Subnet, &mut Client) -> T) -> T {
        self.subnet.topology = Arc::unwrap_or_clone(std::mem::take(&mut self.topology));
        let result = query(&mut self.subnet, &mut self.client);
        self.topology = Arc::new(std::mem::take(&mut self.subnet.topology));
        result
    }

    /// What went wrong in discovery and has not been reported.
    pub fn take_problems(&mut self) -> Vec<Problem> {
        std::mem::take(&mut self.subnet.problems)
    }

    /// For a benchmark's bare loop, which must share the one open port.
    pub fn transport(&mut self) -> &mut dyn crate::client::Transport {
        &mut *self.client.transport
    }

    pub fn mads_sent(&self) -> u64 {
        self.client.sent
    }

    fn lid(&self, port: PortId) -> Result<Lid, String> {
        self.topology
            .lid(port)
            .ok_or_else(|| "has no LID; check that a subnet manager runs".into())
    }

    /// One round trip by LID, so that it crosses the routes that traffic takes.
    pub fn ping(&mut self, port: PortId) -> Result<Duration, String> {
        let (request, start) = (
            Request::routed(self.lid(port)?, attribute::NODE_INFO, 0),
            Instant::now(),
        );
        let attempts = std::mem::replace(&mut self.client.settings.attempts, 1);
        let answer = self.client.ask(request);
        self.client.settings.attempts = attempts;
        answer
            .map(|_| start.elapsed())
            .map_err(|failure| failure.to_string())
    }

    /// Clears a port's counters. The only call here that writes to a device.
    pub fn reset(&mut self, port: PortId) -> Result<(), String> {
        let (lid, number, select) = (self.lid(port)?, self.topology[port].number, Field(16, 16));
        let mut clear = |attribute, selects: &[_]| {
            self.client
                .ask(Request::performance(lid, attribute, number).clearing(selects))
        };
        clear(attribute::COUNTERS, &[(select, 0xffff), (Field(144, 8), 1)])
            .map_err(|failure| failure.to_string())?;
        for (optional, selects) in [
            (
                attribute::COUNTERS_EXTENDED,
                &[(select, 0xff), (Field(32, 32), 0x3fff)][..],
            ),
            (attribute::LANE_WAIT, &[(select, 0xffff)]),
        ] {
            match clear(optional, selects) {
                Ok(_) | Err(Failure::Refused(_)) => {}
                Err(failure) => return Err(failure.to_string()),
            }
        }
        Ok(())
    }

    /// Polls the next share of the ports. The managers' change bit is theirs alone, and is never used.
    fn polled_change(&mut self) -> bool {
        let (topology, subnet) = (&self.topology, &self.subnet);
        let total = topology.ports().len();
        let share = (total / SWEEPS_PER_POLL).max(256).min(total);
        let ports =
            (self.next_polled..self.next_polled + share).map(|at| PortId((at % total) as u32));
        self.next_polled += share;
        let requests = ports.map(|port| {
            let (node, number) = (topology[port].node, topology[port].number);
            (
                node,
                Request::directed(
                    &subnet.route_in(topology, port),
                    attribute::PORT_INFO,
                    number.into(),
                ),
                port,
            )
        });
        let mut changed = false;
        self.client.run(requests, |id, reply| {
            let (Ok(info), port) = (reply, &topology[id]) else {
                return;
            };
            let addresses = (
                Lid::assigned(port_info::LID.get(info)),
                Lid::assigned(port_info::MANAGER_LID.get(info)),
            );
            changed |= port.state.is_some()
                && PortState::from_code(port_info::STATE.get(info)) != port.state;
            changed |= port.capability_mask.is_some_and(|mask| {
                u64::from(mask) != port_info::CAPABILITIES.get(info)
                    || addresses != (port.lid, port.sm_lid)
            });
        });
        changed
    }

    /// The managers as they are now, if that differs from what is known.
    fn changed_managers(&mut self) -> Option<Vec<Manager>> {
        let known = self.topology.managers.clone()?;
        let requests = known
            .iter()
            .filter_map(|manager| self.topology.find_port_guid(manager.port_guid));
        let routes: Vec<_> = requests
            .map(|port| (port, self.subnet.route_in(&self.topology, port)))
            .collect();
        let mut now = crate::queries::read_managers(&mut self.client, &self.topology, routes);
        let count = |managers: &[Manager]| {
            managers
                .iter()
                .find(|manager| manager.state == Manager::MASTER)
                .and_then(|master| master.activity)
        };
        if count(&now) != self.last_activity.or(count(&known)) {
            self.active = Instant::now();
        }
        self.last_activity = count(&now);
        now.iter_mut().for_each(|manager| {
            manager.stalled =
                manager.state == Manager::MASTER && self.active.elapsed() > MANAGER_SILENCE
        });
        let roles = |managers: &[Manager]| {
            managers
                .iter()
                .map(|one| (one.port_guid, one.state, one.priority, one.stalled))
                .collect::<Vec<_>>()
        };
        (roles(&now) != roles(&known)).then_some(now)
    }
}

impl Collector for Fabric {
    fn topology(&self) -> Arc<Topology> {
        self.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        if self.stale
            && let Err(error) = self.rediscover()
        {
            problems.push(Problem::new("rediscovery", error));
        }
        problems.append(&mut self.subnet.problems);
        let sweep = self.sweep.take().unwrap_or_else(|| {
            let (ports, lanes) = (
                sweep::readable(&self.topology),
                self.survey.needs.lane_waits,
            );
            let offers = self
                .amend(|subnet, client| sweep::probe(client, &mut subnet.topology, &ports, lanes));
            Sweep::new(self.topology.clone(), &ports, &offers)
        });
        let failed = sweep.run(&mut self.client, frame, problems);
        self.sweep = Some(sweep);
        if self.survey.needs.lane_waits {
            let waits = |owner: &&fabtop_model::Owner| {
                owner
                    .set
                    .lane_stalls
                    .iter()
                    .any(|(_, at)| frame.values[owner.first + at] > 0)
            };
            self.waiting = frame
                .layout
                .owners
                .iter()
                .filter(waits)
                .filter_map(|owner| owner.port())
                .take(MOST_WEIGHED_PORTS)
                .collect();
        }
        if self.survey.follow {
            let drops = frame
                .layout
                .owners
                .iter()
                .flat_map(|owner| owner.series())
                .filter(|(_, counter)| counter.role == Role::Error(Fault::Downed));
            let signs = (
                failed,
                drops.fold(0u64, |sum, (slot, _)| sum.wrapping_add(frame.values[slot])),
            );
            self.stale = self
                .signs
                .replace(signs)
                .is_some_and(|before| before != signs)
                || self.discovered.elapsed() > REDISCOVER_EVERY
                || self.polled_change();
            if let Some(managers) = self.changed_managers() {
                self.stale |= !managers.iter().any(|manager| manager.stalled);
                self.amend(|subnet, _| subnet.topology.managers = Some(managers));
                self.sweep = None;
            }
        }
        true
    }

    fn conclude(&mut self) {
        let (managers, waiting) = (self.changed_managers(), std::mem::take(&mut self.waiting));
        if managers.is_some() || !waiting.is_empty() {
            self.amend(|subnet, client| {
                subnet.topology.managers = managers.or(subnet.topology.managers.take());
                subnet.read_weights(client, &waiting);
            });
        }
    }
}
