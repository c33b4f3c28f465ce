//! From a scenario to a network that is ready to run.

use crate::scenario::{Fault, FaultKind, Pattern, Scenario, Traffic};
use crate::{Flow, Goal, Mechanics, Network, Truth, build};
use fabtop_model::{PortId, Topology, hostlist, tofu};
use fabtop_routing::engine::{self, Engine, Options};
use fabtop_topology::Lookup;
use fastrand::Rng;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Setup {
    pub visible: Topology,
    pub whole: Topology,
    pub network: Network,
    pub truth: Truth,
}

struct Stage {
    topology: Topology,
    hosts: Vec<PortId>,
    /// A link's share of what a host can send: below 1 where a node has several links.
    link_share: f64,
    rng: Rng,
    flows: Vec<Flow>,
    slow_receivers: Vec<(u32, f64)>,
    damaged: Vec<(PortId, f64)>,
    truth: Truth,
}

fn route(topology: &mut Topology, engine: Option<&str>) -> Result<(), String> {
    let mut run = |engine: Engine| {
        engine::route(topology, engine, &Options::default())
            .map_err(|why| format!("{} does not fit: {why}", engine.name()))
    };
    match engine {
        Some(name) => run(name.parse()?),
        None => run(Engine::FatTree)
            .or_else(|_| run(Engine::Dragonfly))
            .or_else(|_| run(Engine::Torus))
            .or_else(|_| run(Engine::UpDown)),
    }
}

pub fn prepare(scenario: &Scenario, given: Option<Topology>) -> Result<Setup, String> {
    let mut topology = given.map_or_else(
        || build::topology(scenario.topology.as_deref().unwrap_or("fat-tree")),
        Ok,
    )?;
    topology.simulated = true;
    let routers = topology
        .nodes()
        .iter()
        .any(|node| tofu::is_router(&node.id))
        .then(|| topology.clone());
    if routers.is_some() {
        crate::tofu::route(&mut topology)?;
    } else if scenario.engine.is_some() || !topology.has_routes() {
        route(&mut topology, scenario.engine.as_deref())?;
    }
    topology.adaptive = Some(scenario.adaptive);
    for port in topology
        .port_ids()
        .filter(|_| !scenario.lane_weights.is_empty())
    {
        topology[port].vl_arbitration = Some(scenario.lane_weights.clone().into());
    }
    let hosts: Vec<PortId> = topology.host_ports().collect();
    if hosts.len() < 2 {
        return Err("a simulation needs at least two hosts".into());
    }
    let (flows, slow_receivers, damaged, truth) = Default::default();
    let mut stage = Stage {
        topology,
        hosts,
        link_share: if routers.is_some() { 1.0 / 6.0 } else { 1.0 },
        rng: Rng::with_seed(scenario.seed),
        flows,
        slow_receivers,
        damaged,
        truth,
    };
    scenario
        .traffic
        .iter()
        .try_for_each(|traffic| stage.offer(traffic))?;
    scenario
        .faults
        .iter()
        .try_for_each(|fault| stage.inflict(fault))?;
    let Scenario {
        buffer_packets,
        adaptive,
        fifo_inputs,
        timeout_slots: timeout,
        seed,
        ..
    } = *scenario;
    let mut network = Network::new(
        &stage.topology,
        stage.flows,
        Mechanics {
            buffer_packets,
            weights: scenario.lane_weights.clone(),
            adaptive,
            fifo_inputs,
            timeout,
            seed,
        },
    );
    stage
        .slow_receivers
        .into_iter()
        .for_each(|(host, share)| network.slow_receiver(host, share));
    stage
        .damaged
        .into_iter()
        .for_each(|(port, share)| network.damage(port, share));
    let mut visible = routers.unwrap_or_else(|| stage.topology.clone());
    visible
        .port_ids()
        .for_each(|port| visible[port].rate = stage.topology[port].rate);
    Ok(Setup {
        visible,
        whole: stage.topology,
        network,
        truth: stage.truth,
    })
}

impl Stage {
    fn any_host(&mut self) -> u32 {
        self.rng.u32(..self.hosts.len() as u32)
    }

    fn named(&self, list: &str) -> Result<Vec<u32>, String> {
        let names = if self.topology.resolve(list).is_ok() {
            vec![list.to_owned()]
        } else {
            hostlist::expand(list).map_err(|error| error.to_string())?
        };
        let mut found = Vec::new();
        for name in names {
            let node = self.topology.resolve(&name).ok();
            let fits = |&host: &u32| {
                Some(self.topology[self.hosts[host as usize]].node) == node
                    || self.topology.node_of(self.hosts[host as usize]).host() == name
            };
            let before = found.len();
            found.extend((0..self.hosts.len() as u32).filter(fits));
            if found.len() == before {
                return Err(format!(
                    "no host is called \"{name}\"; `fabtop discover --sim healthy` lists them"
                ));
            }
        }
        Ok(found)
    }

    fn host_at(&mut self, name: Option<&str>) -> Result<u32, String> {
        match name {
            Some(name) => Ok(self.named(name)?[0]),
            None => Ok(self.any_host()),
        }
    }

    fn offer(&mut self, traffic: &Traffic) -> Result<(), String> {
        let mut hosts = traffic
            .hosts
            .as_deref()
            .map_or(Ok((0..self.hosts.len() as u32).collect()), |list| {
                self.named(list)
            })?;
        let all: Arc<[u32]> = hosts.clone().into();
        let shifted = |hosts: &[u32], by: usize| {
            (0..hosts.len())
                .map(|at| {
                    (
                        hosts[at],
                        Goal::One(hosts[(at + by % hosts.len()) % hosts.len()]),
                    )
                })
                .collect::<Vec<_>>()
        };
        let pairs = match traffic.pattern {
            Pattern::Uniform => hosts
                .iter()
                .map(|&from| (from, Goal::Any(all.clone())))
                .collect(),
            Pattern::AllToAll => hosts
                .iter()
                .map(|&from| (from, Goal::InTurn(all.clone())))
                .collect(),
            Pattern::Shift => shifted(&hosts, traffic.count),
            Pattern::Permutation => {
                self.rng.shuffle(&mut hosts);
                shifted(&hosts, 1)
            }
            Pattern::Ring | Pattern::AllReduce => {
                let mut rails: BTreeMap<_, Vec<u32>> = BTreeMap::new();
                hosts.iter().for_each(|&host| {
                    rails
                        .entry(
                            self.topology
                                .node_of(self.hosts[host as usize])
                                .host_and_rail()
                                .map(|(_, rail)| rail),
                        )
                        .or_default()
                        .push(host)
                });
                rails.values().flat_map(|rail| shifted(rail, 1)).collect()
            }
            Pattern::Incast => {
                let to = self.host_at(traffic.to.as_deref())?;
                self.rng.shuffle(&mut hosts);
                hosts
                    .iter()
                    .filter(|&&from| from != to)
                    .take(traffic.count)
                    .map(|&from| (from, Goal::One(to)))
                    .collect()
            }
        };
        let Traffic {
            rate,
            duty,
            level,
            start,
            end,
            pattern,
            ..
        } = *traffic;
        self.flows.extend(pairs.into_iter().map(|(from, to)| Flow {
            from,
            to,
            rate,
            duty,
            level,
            lock_step: pattern == Pattern::AllReduce,
            during: start..end,
        }));
        Ok(())
    }

    /// Two different hosts, and the sending ports of the switches between them.
    fn any_path(&mut self) -> (u32, u32, Vec<PortId>) {
        let from = self.any_host();
        let to = (from + self.rng.u32(1..self.hosts.len() as u32)) % self.hosts.len() as u32;
        let (start, end) = (self.hosts[from as usize], self.hosts[to as usize]);
        let hops = self.topology[end]
            .lid
            .map(|lid| fabtop_routing::path(&self.topology, start, end, lid).hops)
            .unwrap_or_default();
        (
            from,
            to,
            hops.into_iter()
                .filter(|&port| {
                    self.topology.node_of(port).is_switch() && self.topology[port].rate.is_some()
                })
                .collect(),
        )
    }

    /// The named port; or else any, with up to `count` flows of different hosts sent through it.
    fn port_at(&mut self, name: Option<&str>, count: usize, rate: f64) -> Result<PortId, String> {
        if let Some(name) = name {
            return self
                .topology
                .resolve_part(name)
                .map_err(|error| error.to_string())?
                .port
                .map_or_else(|| Ok(self.hosts[self.named(name)?[0] as usize]), Ok);
        }
        let inner = (0..200).find_map(|_| {
            let hops = self.any_path().2;
            self.rng.choice(
                hops.into_iter()
                    .filter(|&port| self.topology.leads_to_switch(port))
                    .collect::<Vec<_>>(),
            )
        });
        let port = inner
            .or_else(|| self.any_path().2.pop())
            .ok_or("no route joins two hosts")?;
        let mut used = Vec::new();
        for _ in 0..100_000 {
            let (from, to, hops) = self.any_path();
            if hops.contains(&port)
                && used
                    .iter()
                    .all(|&(sender, receiver)| sender != from && receiver != to)
            {
                used.push((from, to));
                self.flows
                    .push(Flow::new(from, Goal::One(to), rate * self.link_share));
            }
            if used.len() == count {
                break;
            }
        }
        Ok(port)
    }

    fn inflict(&mut self, fault: &Fault) -> Result<(), String> {
        let (at, share) = (fault.at.as_deref(), fault.share.unwrap_or(0.3));
        match fault.kind {
            FaultKind::SlowReceiver => {
                let host = self.host_at(at)?;
                self.slow_receivers.push((host, share * self.link_share));
                for _ in 0..if at.is_none() { 3 } else { 0 } {
                    let from =
                        (host + self.rng.u32(1..self.hosts.len() as u32)) % self.hosts.len() as u32;
                    self.flows
                        .push(Flow::new(from, Goal::One(host), 0.5 * self.link_share));
                }
            }
            FaultKind::SlowSender => {
                let host = self.host_at(at)?;
                self.flows
                    .iter_mut()
                    .filter(|flow| flow.from == host)
                    .for_each(|flow| flow.rate *= share);
                self.truth
                    .slow_senders
                    .insert(self.topology.reference(self.hosts[host as usize]));
            }
            FaultKind::NarrowLink => {
                let port = self.port_at(at, 2, 0.5)?;
                for end in self.topology[port].peer.into_iter().chain([port]) {
                    self.topology[end]
                        .rate
                        .iter_mut()
                        .for_each(|rate| rate.width = 1);
                }
            }
            FaultKind::Collision if at.is_some() => {
                return Err(
                    "a collision takes no `at`; to place one, give its flows as traffic".into(),
                );
            }
            FaultKind::Collision => drop(self.port_at(None, 3, 0.7)?),
            FaultKind::BadCable => {
                let port = self.port_at(at, 1, 0.2)?;
                self.damaged.push((port, fault.share.unwrap_or(0.02)));
                self.truth.bad_cables.extend(
                    self.topology[port]
                        .peer
                        .into_iter()
                        .chain([port])
                        .map(|end| self.topology.reference(end)),
                );
            }
        }
        Ok(())
    }
}
