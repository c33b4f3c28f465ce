//! What a probe cannot vouch for.

use super::wording::name;
use fabtop_model::text::{count, listed};
use fabtop_model::{PortId, Probe, Topology};
use fabtop_tomography::{Analysis, Level, leaf};
use std::collections::BTreeSet;

/// A sentence names this many things.
const MAX_NAMED: usize = 3;

pub fn sentences(topology: &Topology, probe: &Probe, analysis: &Analysis) -> Vec<String> {
    let mut gaps = Vec::new();
    gaps.extend(unknown_ports(topology, probe));
    gaps.extend(unknown_routes(topology, analysis));
    gaps.extend(uncrossed_links(topology, analysis));
    gaps.extend(held_back(topology, analysis));

    let levels = analysis.levels.iter();
    gaps.extend(levels.filter_map(|level| uncompared(topology, analysis, level)));

    if !analysis.unproven.is_empty() {
        let names = analysis.unproven.iter().map(|&part| name(topology, part));
        gaps.push(format!(
            "The probe was slow at {}, but cannot tell that from noise or collisions.",
            listed(names.collect::<BTreeSet<_>>(), MAX_NAMED)
        ));
    }
    if analysis.passing_failures > 0 {
        gaps.push(format!(
            "{} got no answer at first, and worked on another try.",
            count(analysis.passing_failures, "measurement")
        ));
    }

    gaps
}

fn unknown_ports(topology: &Topology, probe: &Probe) -> Option<String> {
    let pairs = probe.pairs.iter();
    let unknown = pairs.filter(|pair| {
        topology.find_port(&pair.from).is_none() || topology.find_port(&pair.to).is_none()
    });

    let unknown = unknown.count();
    (unknown > 0).then(|| {
        let measurements = count(unknown, "measurement");
        format!("The topology lacks the ports of {measurements}, which cannot be judged.")
    })
}

fn unknown_routes(topology: &Topology, analysis: &Analysis) -> Option<String> {
    let mut samples = analysis.samples.iter();
    if samples.all(|sample| sample.trunks.is_some()) {
        return None;
    }

    let why = if topology.adaptive == Some(true) {
        "Routing is adaptive"
    } else {
        "Routes are not known"
    };
    Some(format!(
        "{why}, so the probe cannot vouch for single links between switches."
    ))
}

/// Counts the links between the switches that the probe used, where no pair went one of the ways.
fn uncrossed_links(topology: &Topology, analysis: &Analysis) -> Option<String> {
    let mut is_crossed = vec![false; topology.ports().len()];
    let mut is_used = vec![false; topology.nodes().len()];
    let mut is_probed_leaf = is_used.clone();

    for sample in &analysis.samples {
        for &trunk in sample.trunks.as_ref()? {
            is_crossed[trunk.index()] = true;
            is_used[topology[trunk].node.index()] = true;
        }
        if let Some(leaf) = leaf(topology, sample.from) {
            is_probed_leaf[leaf.index()] = true;
        }
    }

    let is_missed = |&(near, far): &(PortId, PortId)| {
        let nodes = [near, far].map(|port| topology[port].node);
        let is_of_probe = nodes.iter().all(|node| is_used[node.index()])
            || nodes.iter().any(|node| is_probed_leaf[node.index()]);

        nodes.iter().all(|&node| topology[node].is_switch())
            && is_of_probe
            && !(is_crossed[near.index()] && is_crossed[far.index()])
    };
    let missed: Vec<_> = topology.links().filter(is_missed).collect();

    let &(example, _) = missed.first()?;
    Some(format!(
        "The probe did not cross {} between switches in both directions, such as {}.",
        count(missed.len(), "link"),
        topology.link_label(example, "<->")
    ))
}

/// Names the adapters whose partners all had slower links.
fn held_back(topology: &Topology, analysis: &Analysis) -> Option<String> {
    let mut held = BTreeSet::new();
    let mut matched = BTreeSet::new();

    for sample in &analysis.samples {
        for [own, partner] in [[sample.from, sample.to], [sample.to, sample.from]] {
            let rates = topology[own].capacity().zip(topology[partner].capacity());
            if rates.is_some_and(|(own, partner)| partner < own) {
                held.insert(own);
            } else {
                matched.insert(own);
            }
        }
    }

    let names = held.difference(&matched).map(|&port| topology.label(port));
    let names: Vec<String> = names.collect();
    (!names.is_empty()).then(|| {
        let names = listed(names, MAX_NAMED);
        format!("The probe did not try {names} at full rate, since all partners had slower links.")
    })
}

/// Says so if nothing shows whether the usual bandwidth of these pairs is a good one.
fn uncompared(topology: &Topology, analysis: &Analysis, level: &Level) -> Option<String> {
    if level.is_far_below_line_rate() && level.alone.is_none() {
        return Some(
            "The probe's pairs stayed far below their links' rate, \
             but may all have been in each other's way."
                .into(),
        );
    }
    if level.line_rate().is_some() {
        return None;
    }

    let samples = level.samples.iter().map(|&index| &analysis.samples[index]);
    let ports: BTreeSet<_> = samples
        .flat_map(|sample| [sample.from, sample.to])
        .collect();
    if ports.len() > 2 {
        return None;
    }

    let names: Vec<String> = ports.into_iter().map(|port| topology.label(port)).collect();
    Some(format!(
        "Whether {} are fast enough is not known: they have no like pair and no rate to be held to.",
        names.join(" and ")
    ))
}
