//! InfiniBand sites, from the ranks' own inventories and a topology to the findings.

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

#[test]
fn sound_fabrics_pass_and_a_fifth_of_slow_adapters_is_named() {
    for form in [
        "fat-tree:4,4,4",
        "fat-tree3:4,6",
        "dragonfly+:4,6",
        "torus:4x4",
    ] {
        for knowledge in ["routes", "adaptive", "nothing"] {
            let mut site = Site::new(form);
            site.file.adaptive = Some(knowledge == "adaptive");
            if knowledge == "nothing" {
                site.file = Topology::default();
            }
            assert_eq!(site.slow_paths(), [""; 0], "{form} {knowledge}");

            let slow: Vec<PortId> = site.ports.iter().copied().step_by(5).collect();
            for &port in &slow {
                site.slow(port, 0.6);
            }
            assert_eq!(site.slow_paths().len(), slow.len(), "{form} {knowledge}");
        }
    }
}

#[test]
fn a_slow_link_between_switches_is_named_by_the_files_routes() {
    let mut site = Site::new("fat-tree:4,4,4");
    let leaf = site.real.far_node(site.ports[0]).unwrap();
    let trunk = site.real[leaf].port(6).unwrap();
    site.slow(trunk, 0.5);

    assert_eq!(site.slow_paths(), [site.real.link_label(trunk, "<->")]);
}

#[test]
fn a_few_hosts_have_one_finding_for_one_slow_adapter() {
    for hosts in [2, 3, 5] {
        let mut site = Site::new("fat-tree:4,4,4");
        site.ports.truncate(hosts);
        assert_eq!(site.slow_paths(), [""; 0]);

        site.slow(site.ports[1], 0.5);
        let found = site.slow_paths();
        assert!(
            found.len() == 1 && found[0].contains("node002"),
            "{found:?}"
        );
    }
}

#[test]
fn a_fault_at_a_host_outside_the_job_does_not_fail_it() {
    let mut site = Site::new("fat-tree:4,4,4");
    site.set_rate(site.ports[15], "1xHDR");
    assert_eq!(site.warnings().len(), 1);

    site.ports.truncate(6);
    assert_eq!(site.warnings(), []);
}

#[test]
fn what_hosts_see_of_their_ports_outdates_the_file() {
    let mut site = Site::new("rails:8,4");
    let port = site.ports[1];
    for end in site.ends(port) {
        site.file[end].rate = Rate::parse("1xSDR");
    }
    assert_eq!(site.warnings(), []);

    site.file = site.real.clone();
    site.real[port].state = Some(PortState::Down);
    let found = site.warnings();
    let is_named = |found: &Finding| found.ports.contains(&site.real.reference(port));
    assert!(found.iter().any(is_named), "{found:#?}");
}

#[test]
fn a_host_that_is_slow_on_all_rails_is_one_finding() {
    for hosts in [3, 5, 16] {
        let mut site = Site::new(&format!("rails:{hosts},8"));
        let host = site.host(site.ports[0]);
        for port in site.ports.clone() {
            if site.host(port) == host {
                site.slow(port, 0.5);
            }
        }

        assert_eq!(site.slow_paths(), [host]);
    }
}

#[test]
fn a_host_with_other_names_is_measured_or_else_is_a_finding() {
    for (form, is_measured) in [("fat-tree:4,4,4", true), ("rails:8,4", false)] {
        let mut site = Site::new(form);
        site.renamed.push(site.host(site.ports[0]));
        assert_eq!(site.slow_paths(), [""; 0]);

        site.file = Topology::default();
        assert_eq!(site.slow_paths().is_empty(), is_measured);
    }
}

#[test]
fn a_slower_partner_does_not_clear_an_adapter_at_half_its_rate() {
    for index in [0, 5, 6, 15] {
        let mut site = Site::new("fat-tree:4,4,4");
        for (place, port) in site.ports.clone().into_iter().enumerate() {
            if place % 3 == 1 {
                site.set_rate(port, "4xEDR");
            }
        }
        assert_eq!(site.slow_paths(), [""; 0]);

        let port = site.ports[index];
        site.slow(port, 0.5);
        let found = site.slow_paths();
        assert!(
            found.len() == 1 && found[0].contains(&site.host(port)),
            "{index} {found:?}"
        );
    }
}
