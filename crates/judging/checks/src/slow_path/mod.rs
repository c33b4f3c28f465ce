//! `slow-path`: what explains the pairs that a probe found slow, late, dead or corrupt.
//!
//! The `fabtop-tomography` crate finds the place. This check adds what the counters and the
//! adapters' PCIe links say of the cause, and the words.

mod absent;
mod cause;
mod culprit;
mod even;
mod gaps;
#[cfg(test)]
mod tests;
mod whole_host;
mod wording;

use fabtop_engine::{Definition, Judgement, Skip, Verdict, View, require};
use fabtop_model::{Finding, Needs, Severity};
use fabtop_tomography::Analysis;

pub const CHECK: Definition = Definition::of_topology("slow-path", Needs::TOPOLOGY, judge);

fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let Some(probe) = &topology.probe else {
        return Err(Skip("it needs a recording of `fabtop probe`"));
    };

    let analysis = Analysis::new(topology, &absent::unaffected_pairs(topology, probe));
    let has_results = !analysis.samples.is_empty() || !probe.absent.is_empty();
    require(has_results, "the probe measured no pair")?;

    let earlier = view.baseline.and_then(|baseline| {
        let pairs = &baseline.probe.as_ref()?.pairs;
        Some(Analysis::new(baseline, pairs))
    });

    let mut detections = culprit::detect(topology, probe, &analysis);
    detections.extend(even::detect(topology, &analysis, earlier.as_ref()));
    detections.extend(absent::detect(topology, probe));

    let mut judgement = Judgement::from(detections);
    for gap in gaps::sentences(topology, probe, &analysis) {
        judgement.gaps.push(Box::new(gap));
    }

    Ok(judgement)
}

/// Whether a slow PCIe link is the cause, and `link-degraded` warns of it at each port at fault.
pub fn is_told_by_degraded_link(finding: &Finding, others: &[Finding]) -> bool {
    let cause = finding.evidence.get("cause");
    if cause.is_none_or(|cause| cause != "pcie") || finding.ports.is_empty() {
        return false;
    }

    let is_of_pcie = |other: &&Finding| {
        other.check == "link-degraded"
            && other.severity > Severity::Info
            && other.evidence.contains_key("pcie")
    };
    let told = others.iter().filter(is_of_pcie);

    let mut ports = finding.ports.iter();
    ports.all(|port| told.clone().any(|other| other.ports.contains(port)))
}
