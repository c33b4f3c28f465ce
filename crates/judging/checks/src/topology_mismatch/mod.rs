//! `topology-mismatch`: the cables differ from those of a saved topology or a cabling plan.

mod evidence;
mod missing;
mod names;
mod notes;
mod plan;
mod scope;
mod spelling;
#[cfg(test)]
mod tests;

use crate::like_links::stated_gbps;
use evidence::{MissingCable, Swap, WrongCable};
use fabtop_engine::{Definition, Detection, Skip, Verdict, View, cable_ends};
use fabtop_model::text::{count, printable};
use fabtop_model::{Cable, LinkLayer, Needs, PortId, Problem, Severity, Topology};
use missing::Missing;
use names::Names;
use plan::Plan;
use scope::{Scope, is_internal};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_topology("topology-mismatch", Needs::TOPOLOGY, judge);

/// Swaps rank first, then cables that are not where they belong, then wrong rates and extra cables.
const SWAP_WEIGHT: f64 = 3.0;
const LOST_WEIGHT: f64 = 2.0;
const RATE_WEIGHT: f64 = 1.0;

fn judge(view: &View) -> Verdict {
    let Some(plan) = &view.options.expected else {
        return Err(Skip("it needs --expect"));
    };
    let names = Names::of(view.topology);
    let plan = Plan::of(&names, plan);
    if plan.cables.is_empty() {
        return Err(Skip("no cable of the plan can be judged"));
    }

    let comparison = Comparison::of(view.topology, &names, &plan);
    let mut detections = missing::by_cause(view.topology, comparison.missing);
    detections.extend(comparison.detections);

    Ok(notes::attach(&names, &plan.cables, detections).into())
}

/// What keeps a plan, which `name` stands for in messages, from judging all of a fabric.
pub fn plan_problems(name: &str, topology: &Arc<Topology>, cables: &[Cable]) -> Vec<Problem> {
    let names = Names::of(topology);
    let plan = Plan::of(&names, cables);

    if !plan.obstacles.is_empty() {
        let unusable = |obstacle| Problem::unusable(name, obstacle);
        return plan.obstacles.iter().map(unusable).collect();
    }

    let outside = Comparison::of(topology, &names, &plan).outside_plan;
    let message = format!(
        "the plan is for part of the fabric, and says nothing of {}",
        count(outside, "cable")
    );
    Vec::from_iter((outside > 0).then(|| Problem::new(name, message)))
}

struct Comparison<'a> {
    topology: &'a Arc<Topology>,
    names: &'a Names<'a>,
    /// For each port, whether its cable has been matched with one of the plan.
    is_accounted_for: Vec<bool>,
    missing: Vec<Missing>,
    detections: Vec<Detection>,
    /// How many cables lie outside the part of the fabric that the plan is for.
    outside_plan: usize,
}

impl<'a> Comparison<'a> {
    fn of(topology: &'a Arc<Topology>, names: &'a Names<'a>, plan: &Plan) -> Self {
        let mut comparison = Comparison {
            topology,
            names,
            is_accounted_for: vec![false; topology.ports().len()],
            missing: Vec::new(),
            detections: Vec::new(),
            outside_plan: 0,
        };

        // Cables that are in place come first, so that none of them is taken for one that moved.
        let mut absent = Vec::new();
        for cable in &plan.cables {
            match comparison.find(cable) {
                Some(port) => comparison.in_place(cable, port),
                None => absent.push(cable),
            }
        }

        for cable in comparison.without_swaps(absent) {
            comparison.absent(cable);
        }

        for &port in &plan.unjudged_ports {
            comparison.account_for(port);
        }
        comparison.blame_the_rest(&Scope::of(names, &plan.cables));
        comparison
    }

    /// Blames each pair of cables that have each other's ends, and returns the other cables.
    fn without_swaps<'c>(&mut self, absent: Vec<&'c Cable>) -> Vec<&'c Cable> {
        let topology = self.topology;

        let mut by_ends = BTreeMap::new();
        for (index, cable) in absent.iter().enumerate() {
            let [near, far] = self.candidates(cable);
            if let [near] = near[..]
                && let [far] = far[..]
            {
                by_ends.insert([near.min(far), near.max(far)], index);
            }
        }

        let mut is_swapped = vec![false; absent.len()];
        for (&ports, &index) in &by_ends {
            let [Some(near), Some(far)] = ports.map(|port| topology[port].peer) else {
                continue;
            };
            let Some(&other) = by_ends.get(&[near.min(far), near.max(far)]) else {
                continue;
            };
            if ports.iter().any(|port| self.is_accounted_for[port.index()]) {
                continue;
            }

            is_swapped[index] = true;
            is_swapped[other] = true;
            self.swapped([absent[index].clone(), absent[other].clone()], ports);
        }

        let cables = absent.into_iter().zip(is_swapped);
        cables
            .filter_map(|(cable, is_swapped)| (!is_swapped).then_some(cable))
            .collect()
    }

    fn swapped(&mut self, planned: [Cable; 2], ports: [PortId; 2]) {
        let topology = self.topology;
        for port in ports {
            self.account_for(port);
        }

        // The order must not depend on that of the input, since the first cable gives the key.
        let mut cables = ports.map(|port| cable_ends(topology, port));
        cables.sort_by_key(|ends| topology.reference(ends[0]));
        let ports = cables.each_ref().map(|ends| ends[0]);

        let detection = Detection::on_cable(
            topology,
            ports[0],
            Severity::Warning,
            Swap { planned, ports },
        );
        let [_, second] = cables;
        self.detections
            .push(detection.blaming(second).weighing(SWAP_WEIGHT));
    }

    /// The ports that each end of a planned cable may mean.
    fn candidates(&self, cable: &Cable) -> [Vec<PortId>; 2] {
        cable.ends.each_ref().map(|end| self.names.ports(end))
    }

    /// One end of the real cable that joins the planned ends.
    fn find(&self, cable: &Cable) -> Option<PortId> {
        let [near, far] = self.candidates(cable);

        near.into_iter().find(|&port| {
            let peer = self.topology[port].peer;
            peer.is_some_and(|peer| far.contains(&peer))
        })
    }

    fn in_place(&mut self, cable: &Cable, port: PortId) {
        self.account_for(port);

        let Some(planned) = cable.rate else {
            return;
        };

        if let Some(rate) = self.topology.link_rate(port)
            && (rate.slower_than(planned) || planned.slower_than(rate))
            && rate.nominal_gbps() != planned.nominal_gbps()
        {
            let [rate, planned] = [rate, planned].map(|rate| rate.to_string());
            self.blame(port, WrongCable::Rate { rate, planned });
        }

        if let Some(gbps) = stated_gbps(self.topology, port)
            && let Some(planned_gbps) = planned.nominal_gbps()
            && self.topology[port].link_layer == LinkLayer::Ethernet
            && gbps != planned_gbps
        {
            let [rate, planned] = [gbps, planned_gbps].map(|gbps| format!("{gbps} Gb/s"));
            self.blame(port, WrongCable::Rate { rate, planned });
        }
    }

    /// A planned cable has moved if one of its ends has an unplanned cable, and else is missing.
    fn absent(&mut self, cable: &Cable) {
        let candidates = self.candidates(cable);

        let has_unplanned_cable = |&port: &PortId| {
            self.topology[port].peer.is_some() && !self.is_accounted_for[port.index()]
        };
        let recabled_end = candidates.concat().into_iter().find(has_unplanned_cable);

        if let Some(port) = recabled_end {
            self.account_for(port);
            self.blame(port, WrongCable::Moved(cable.clone()));
        } else if !self.topology.damaged {
            self.missing(cable, candidates);
        }
    }

    fn missing(&mut self, cable: &Cable, candidates: [Vec<PortId>; 2]) {
        let mut absent_devices = Vec::new();
        for end in &cable.ends {
            if !self.names.nodes(end).is_empty() {
                continue;
            }

            let name = printable(end.name()).into_owned();
            absent_devices.push(self.names.host(end).unwrap_or(name));
        }

        let mut ends = cable.ends.iter();
        let unknown_end = ends.find(|end| self.names.nodes(end).is_empty());
        let evidence = MissingCable {
            cable: cable.clone(),
            unknown_end: unknown_end.cloned(),
            places: cable.ends.each_ref().map(|end| self.names.place(end)),
            hosts: cable
                .ends
                .iter()
                .filter_map(|end| self.names.host(end))
                .collect(),
        };

        // An end that may mean several ports blames none of them.
        let sure_ends = candidates.into_iter().filter(|ports| ports.len() == 1);

        self.missing.push(Missing {
            evidence,
            ports: sure_ends.flatten().collect(),
            absent_devices,
        });
    }

    /// Within the plan's part of the fabric, every cable that it does not account for is extra.
    fn blame_the_rest(&mut self, scope: &Scope) {
        let topology = self.topology;

        for (near, far) in topology.links() {
            if self.is_accounted_for[near.index()] || is_internal(topology, near, far) {
                continue;
            }

            if scope.covers(topology, near, far) {
                self.blame(near, WrongCable::Extra);
            } else {
                self.outside_plan += 1;
            }
        }
    }

    fn account_for(&mut self, port: PortId) {
        self.is_accounted_for[port.index()] = true;

        if let Some(peer) = self.topology[port].peer {
            self.is_accounted_for[peer.index()] = true;
        }
    }

    fn blame(&mut self, port: PortId, evidence: WrongCable) {
        let weight = match evidence {
            WrongCable::Moved(_) => LOST_WEIGHT,
            WrongCable::Rate { .. } => RATE_WEIGHT,
            WrongCable::Extra => 0.0,
        };

        let detection = Detection::on_cable(self.topology, port, Severity::Warning, evidence);
        self.detections.push(detection.weighing(weight));
    }
}
