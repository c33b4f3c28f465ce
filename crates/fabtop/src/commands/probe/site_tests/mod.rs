//! InfiniBand sites, from the ranks' own inventories and a topology to the findings.

mod cases;

use super::Args;
use super::orders::{Greeting, Offer};
use super::roster::Roster;
use super::tests::Line;
use super::verdict::{Ending, Judge};
use clap::Parser;
use fabtop_model::{
    Finding, Latency, LocalDevice, NodeKind, Operation, Pair, PortId, PortState, Probe, Rate,
    Severity, Topology,
};
use fabtop_routing::engine::{self, Engine};
use fabtop_tomography::{Schedule, Scope};
use std::collections::BTreeMap;
use std::sync::Arc;

struct Site {
    /// The fabric as it is now.
    real: Topology,
    /// What rank 0 is given.
    file: Topology,
    /// The adapters of the job's hosts.
    ports: Vec<PortId>,
    /// The bytes a second to which a fault holds what a port sends.
    limits: BTreeMap<PortId, f64>,
    /// The hosts that have other names for their devices.
    renamed: Vec<String>,
}

impl Site {
    fn new(form: &str) -> Site {
        let mut real = fabtop_sim::build::topology(form).unwrap();
        engine::route(&mut real, Engine::Minhop, &Default::default()).unwrap();

        Site {
            file: real.clone(),
            ports: real.host_ports().collect(),
            real,
            limits: BTreeMap::new(),
            renamed: Vec::new(),
        }
    }

    fn host(&self, port: PortId) -> String {
        self.real.node_of(port).host()
    }

    fn ends(&self, port: PortId) -> [PortId; 2] {
        [port, self.real[port].peer.unwrap()]
    }

    fn slow(&mut self, port: PortId, share: f64) {
        let limit = self.real[port].capacity().unwrap() * share;
        self.limits.extend(self.ends(port).map(|end| (end, limit)));
    }

    fn set_rate(&mut self, port: PortId, rate: &str) {
        for end in self.ends(port) {
            self.real[end].rate = Rate::parse(rate);
            self.file[end].rate = Rate::parse(rate);
        }
    }

    fn greetings(&self) -> BTreeMap<u32, Greeting> {
        let mut by_host: BTreeMap<String, Greeting> = BTreeMap::new();

        for &port in &self.ports {
            let host = self.host(port);
            let adapter = self.real.node_of(port);
            let mut device = adapter.host_and_rail().unwrap().1.to_owned();
            if self.renamed.contains(&host) {
                device.insert_str(0, "ib");
            }

            let greeting = by_host.entry(host.clone()).or_default();
            greeting.host.clone_from(&host);
            if self.real[port].state != Some(PortState::Down) {
                greeting.offers.push(Offer {
                    device: device.clone(),
                    number: 1,
                    network: None,
                });
            }

            let inventory = &mut greeting.inventory;
            let node = inventory.add_node(adapter.id.clone(), NodeKind::Adapter);
            inventory[node].local = Some(LocalDevice { host, device });
            let own = inventory.port(node, 1);
            inventory[own].rate = self.real[port].rate;
            inventory[own].state = self.real[port].state;
        }

        (0..).zip(by_host.into_values()).collect()
    }

    fn measure(&self, known: &Topology, ends: [PortId; 2], round: u32, half: u8) -> Pair {
        let [sender, receiver] = ends.map(|port| known.reference(port));
        let [from, to] = [&sender, &receiver].map(|port| self.real.find_port(port).unwrap());
        let hops = fabtop_routing::path(&self.real, from, to, self.real[to].lid.unwrap()).hops;

        let carries = |hop: &PortId| {
            let sound = self.real[*hop].capacity().unwrap() * 0.95;
            self.limits.get(hop).copied().unwrap_or(sound)
        };
        let far_numa_node = 0.4e-6 * f64::from(from.0 % 2 + to.0 % 2);
        let median = 0.25e-6 + 0.375e-6 * hops.len() as f64 + far_numa_node;

        Pair {
            from: sender,
            to: receiver,
            round,
            half,
            time: 0,
            operation: Operation::Write,
            both_ways: false,
            size: 65_536,
            bandwidth: hops.iter().chain([&from]).map(carries).reduce(f64::min),
            latency: Some(Latency {
                size: 8,
                min: median,
                median,
                p99: median,
                max: median,
            }),
            failure: None,
        }
    }

    fn warnings(&self) -> Vec<Finding> {
        let greetings = self.greetings();
        let ranks = greetings.len() as u32;
        let mut roster = Roster::new(&self.file, greetings, ranks, &[]);
        let args: Args = Line::parse_from(["probe"]).args;
        let mut judge = Judge::new(&args, String::new(), &roster, &[]).unwrap();

        let known = roster.topology.clone();
        let mut schedule = Schedule::new(&known, roster.groups(false), Scope::FewRounds);
        let mut pairs = Vec::new();
        let mut round = 0;
        while let Some(matches) = schedule.next_round(&pairs) {
            for ends in matches {
                pairs.push(self.measure(&known, [ends.first, ends.second], round, 0));
                pairs.push(self.measure(&known, [ends.second, ends.first], round, 1));
            }
            round += 1;
        }

        let mut topology = Topology::clone(&known);
        topology.probe = Some(Arc::new(Probe {
            pairs,
            activity: Vec::new(),
            absent: roster.absent,
        }));
        let ending = Ending {
            topology: Arc::new(topology),
            excuses: BTreeMap::new(),
            was_interrupted: false,
        };

        let mut findings = judge.judge(&ending).findings;
        findings.retain(|finding| finding.severity > Severity::Info);
        findings
    }

    fn slow_paths(&self) -> Vec<String> {
        let mut findings = self.warnings();
        findings.retain(|finding| finding.check == "slow-path");

        let mut locations: Vec<_> = findings.into_iter().map(|found| found.location).collect();
        locations.sort();
        locations
    }
}
