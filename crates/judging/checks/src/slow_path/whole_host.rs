//! A host whose adapters are bad together, which is one fault and is not in their cables.

use super::cause::Cause;
use super::culprit::{Culprit, Site};
use fabtop_engine::{Context, Description, Detection, Evidence};
use fabtop_model::text::listed;
use fabtop_model::{Place, PortId, Repair, Topology};
use fabtop_tomography::{Analysis, Part, Symptom};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// So many adapters of one host do not go bad by chance.
const MIN_ADAPTERS: usize = 3;

/// A sentence names this many adapters.
const MAX_NAMED: usize = 8;

struct WholeHost {
    host: String,
    /// How many of its ports were measured.
    measured: usize,
    worst: Culprit,
}

/// One detection for each such host, and one for each other culprit.
pub fn detect(
    topology: &Arc<Topology>,
    analysis: &Analysis,
    culprits: impl Iterator<Item = Culprit>,
) -> Vec<Detection> {
    let measured = measured_ports(topology, analysis);
    let mut detections = Vec::new();
    let mut by_host: BTreeMap<(String, Symptom), Vec<Culprit>> = BTreeMap::new();

    for culprit in culprits {
        // A probe within one host has no other host to compare it with.
        match unexplained_adapter(&culprit).filter(|_| measured.len() > 1) {
            Some(port) => {
                let key = (topology.node_of(port).host(), culprit.symptom);
                by_host.entry(key).or_default().push(culprit);
            }
            None => detections.push(culprit.into_detection(topology)),
        }
    }

    for ((host, _), mut alike) in by_host {
        let measured = measured.get(&host).copied().unwrap_or_default();
        let is_all = alike.len() > 1 && alike.len() == measured;
        if alike.len() < MIN_ADAPTERS && !is_all {
            detections.extend(alike.into_iter().map(|one| one.into_detection(topology)));
            continue;
        }

        let ports: Vec<PortId> = alike.iter().filter_map(unexplained_adapter).collect();
        let results: usize = alike.iter().map(|culprit| culprit.results).sum();
        alike.sort_by(|a, b| share(a).total_cmp(&share(b)));
        let worst = alike.swap_remove(0);

        let key = format!("{}:host:{host}", worst.symptom_name());
        let severity = worst.severity();
        let evidence = WholeHost {
            host,
            measured,
            worst,
        };
        let detection = Detection::new(topology, key, severity, evidence);
        detections.push(detection.weighing(results as f64).blaming(ports));
    }

    detections
}

fn measured_ports(topology: &Topology, analysis: &Analysis) -> BTreeMap<String, usize> {
    let samples = analysis.samples.iter();
    let ports: BTreeSet<PortId> = samples
        .flat_map(|sample| [sample.from, sample.to])
        .collect();

    let mut counts = BTreeMap::new();
    for port in ports {
        *counts.entry(topology.node_of(port).host()).or_default() += 1;
    }
    counts
}

/// The adapter at fault, unless its own link or slot is known to be the cause.
fn unexplained_adapter(culprit: &Culprit) -> Option<PortId> {
    let Site::Known(Part::Adapter(port)) = culprit.site else {
        return None;
    };

    matches!(
        culprit.cause,
        Cause::Host { .. } | Cause::NoErrors | Cause::Unknown
    )
    .then_some(port)
}

fn share(culprit: &Culprit) -> f64 {
    let worst = &culprit.measured[0];
    match culprit.symptom {
        Symptom::Late => worst.usual / worst.value,
        _ => worst.value / worst.usual,
    }
}

impl Evidence for WholeHost {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let mut description = self.worst.describe(context);

        description.summary = format!(
            "{} of the {} ports measured on this host are affected, such as {}. {}",
            context.ports.len(),
            self.measured,
            description.location,
            description.summary
        );
        description.location.clone_from(&self.host);

        let labels = context.ports.iter().map(|&port| topology.label(port));
        let affected = format!("Affected: {}.", listed(labels, MAX_NAMED));
        description.details.insert(0, affected);

        match self.worst.symptom {
            Symptom::Slow | Symptom::Late => {
                description.advice = "look at the host and not its cables: its load, memory, \
                                      power saving, IOMMU and PCIe settings, and the processors \
                                      that its rank was given."
                    .into();
            }
            Symptom::Unreachable => {
                description.advice = "look at the host and not its cables: its driver, firewall \
                                      and addresses, and its ports' partitions or VLANs."
                    .into();
            }
            Symptom::Corrupt | Symptom::Refused => {}
        }

        let card = |&port: &PortId| Repair::at([Place::of_node(topology, topology[port].node)]);
        description.repairs = Some(context.ports.iter().map(card).collect());
        description
    }
}
