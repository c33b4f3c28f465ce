//! What fabtop and the simple rule make of one simulation's counters.

use super::conditions::Condition;
use fabtop_checks::REGISTRY;
use fabtop_engine::{Engine, Options, Outlook, Thresholds};
use fabtop_model::{Collector, Finding, Frame, Layout, PortId, PortRef, Topology, Window};
use fabtop_sim::Simulation;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A port's use and stall, as means over all windows.
#[derive(Clone, Copy, Default)]
pub struct MeanLoad {
    pub used: f64,
    pub stall: f64,
}

/// All that was concluded from the counters.
pub struct Diagnosis {
    pub topology: Arc<Topology>,
    /// The findings of every severity.
    pub findings: Vec<Finding>,
    /// The loads of the ports that could be read.
    pub loads: BTreeMap<PortId, MeanLoad>,
}

impl Diagnosis {
    /// Runs the simulation to its end, which takes this many windows.
    pub fn of(simulation: &mut Simulation, condition: Condition, windows: u32) -> Diagnosis {
        let topology = Arc::new(known_topology(simulation, condition));
        let mut engine = Engine::new(REGISTRY, options(&topology, condition), Outlook::WholeSpan);
        let mut frame = Frame::default();
        let mut loads = BTreeMap::new();

        while simulation.read(&mut frame, &mut Vec::new()) {
            frame.layout = Arc::new(Layout {
                topology: topology.clone(),
                owners: frame.layout.owners.clone(),
            });

            if let Some(window) = engine.push(&frame) {
                add_loads(&mut loads, window, 1.0 / f64::from(windows));
            }
        }

        // A ring in lock step slows as a whole, so `slow-host` names its rail and claims no port.
        let mut findings = engine.report().findings;
        findings.retain(|finding| finding.check != "slow-host" || !finding.ports.is_empty());

        // A straggler's port is named without being blamed, unless its link is at fault.
        for finding in findings.iter_mut().filter(|one| one.check == "slow-rank") {
            let port = serde_json::from_value(finding.evidence["port"].clone());
            finding.ports = Vec::from_iter(port.ok());
        }

        Diagnosis {
            topology,
            findings,
            loads,
        }
    }

    /// The switches' ports that are full and not stalled, or are stalled by a host.
    pub fn named_by_simple_rule(&self) -> Vec<PortRef> {
        let thresholds = Thresholds::default();
        let mut named = Vec::new();

        for (&port, load) in &self.loads {
            let is_root = if load.stall >= thresholds.stall {
                !self.topology.leads_to_switch(port)
            } else {
                load.used >= thresholds.full
            };

            if is_root && self.topology.node_of(port).is_switch() {
                named.push(self.topology.reference(port));
            }
        }

        named
    }

    /// The port's label, use and stall.
    pub fn describe(&self, reference: &PortRef) -> String {
        let port = self.topology.find_port(reference).unwrap();
        let label = self.topology.label(port);

        match self.loads.get(&port) {
            Some(MeanLoad { used, stall }) => format!("{label} (use {used:.2}, stall {stall:.2})"),
            None => format!("{label} (not read)"),
        }
    }
}

fn known_topology(simulation: &Simulation, condition: Condition) -> Topology {
    let mut topology = Topology::clone(&simulation.topology());

    if condition == Condition::NoTables {
        for node in topology.node_ids() {
            topology[node].lft = None;
        }
    }

    topology
}

fn options(topology: &Topology, condition: Condition) -> Options {
    let mut options = Options {
        only: vec!["congestion-root", "credit-loop"],
        ..Options::default()
    };

    if condition == Condition::SlowSender {
        options.only.extend(["slow-host", "slow-rank"]);
        options.hosts = Some(topology.nodes().iter().map(|node| node.host()).collect());
    }
    if condition.is_ring() {
        options.only = vec!["slow-rank"];
    }

    options
}

fn add_loads(means: &mut BTreeMap<PortId, MeanLoad>, window: &Window, weight: f64) {
    for (owner, port) in window.layout.ports() {
        let load = window.load(owner, None);

        if let Some(used) = load.used
            && let Some(stall) = load.stall
        {
            let mean = means.entry(port).or_default();
            mean.used += weight * used;
            mean.stall += weight * stall;
        }
    }
}
