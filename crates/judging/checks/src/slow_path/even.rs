//! Pairs that are all slow alike, which only their links' rate or an earlier probe can show.

use super::cause::limiting_pcie;
use crate::advice::hosts_of;
use fabtop_engine::{Context, Description, Detection, Evidence};
use fabtop_model::text::{bit_rate, listed, percent};
use fabtop_model::{Confidence, Place, PortId, Repair, Severity, Topology};
use fabtop_tomography::{Analysis, Kind, Level};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Pairs that keep less than this share of what they reached earlier have become slower.
const SLOWER: f64 = 0.75;

/// A location names this many adapters.
const MAX_NAMED: usize = 4;

struct EvenlySlow {
    kind: Kind,
    bandwidth: f64,
    expected: f64,
    /// What is expected is what an earlier probe measured, and not the links' rate.
    was_faster: bool,
    is_pcie: bool,
    adapters: Vec<PortId>,
}

pub fn detect(
    topology: &Arc<Topology>,
    analysis: &Analysis,
    earlier: Option<&Analysis>,
) -> Vec<Detection> {
    let mut detections = Vec::new();

    for level in &analysis.levels {
        let mut earlier_levels = earlier.iter().flat_map(|earlier| &earlier.levels);
        let before = earlier_levels.find(|before| before.kind == level.kind);
        let Some(mut slow) = EvenlySlow::of(analysis, level, before) else {
            continue;
        };

        let mut at_fault = slow.adapters.clone();
        at_fault.retain(|&port| limiting_pcie(topology, port, slow.bandwidth).is_some());
        slow.is_pcie = !at_fault.is_empty();
        if !slow.is_pcie {
            at_fault.extend(only_common_adapter(analysis, level));
        }

        let kind = level.kind;
        let ways = if kind.both_ways { "/both-ways" } else { "" };
        let ceiling = kind.ceiling.unwrap_or(0);
        let mut key = format!(
            "even:{}/{}/{ceiling}{ways}",
            kind.operation.name(),
            kind.size
        );

        for model in kind.models.into_iter().flatten() {
            key += &format!("/{model:x}");
        }

        let detection = Detection::new(topology, key, Severity::Warning, slow);
        detections.push(
            detection
                .with_confidence(Confidence::Medium)
                .blaming(at_fault),
        );
    }

    detections
}

/// An adapter with a rate of its own has no likes, and is in every pair of its kind.
fn only_common_adapter(analysis: &Analysis, level: &Level) -> Option<PortId> {
    let first = &analysis.samples[level.samples[0]];
    let mut common = vec![first.from, first.to];

    for &index in &level.samples {
        let sample = &analysis.samples[index];
        common.retain(|&port| port == sample.from || port == sample.to);
    }

    (common.len() == 1).then(|| common[0])
}

impl EvenlySlow {
    fn of(analysis: &Analysis, level: &Level, before: Option<&Level>) -> Option<EvenlySlow> {
        // Pairs that were all in each other's way say nothing of the links.
        let bandwidth = level.alone?.max(level.usual);

        let earlier = before.map(|before| before.usual);
        let earlier = earlier.filter(|&earlier| bandwidth < SLOWER * earlier);
        let line_rate = level.line_rate().filter(|_| level.is_far_below_line_rate());
        let expected = earlier.or(line_rate)?;

        let samples = level.samples.iter().map(|&index| &analysis.samples[index]);
        let adapters: BTreeSet<_> = samples
            .flat_map(|sample| [sample.from, sample.to])
            .collect();

        Some(EvenlySlow {
            kind: level.kind,
            bandwidth,
            expected,
            was_faster: earlier.is_some(),
            is_pcie: false,
            adapters: adapters.into_iter().collect(),
        })
    }
}

impl Evidence for EvenlySlow {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let named = if context.ports.is_empty() {
            &self.adapters
        } else {
            context.ports
        };
        let location = listed(named.iter().map(|&port| topology.label(port)), MAX_NAMED);

        let standard = if self.was_faster {
            "that the baseline's probe measured"
        } else {
            "that their links can carry"
        };
        let mut summary = format!(
            "The pairs all reach about {}, which is {} of the {} {standard}.",
            bit_rate(self.bandwidth),
            percent(self.bandwidth / self.expected),
            bit_rate(self.expected)
        );

        let mut advice = "look at what they share: the MTU, PCIe slots and settings, firmware, \
                          power saving, rate limits, and other traffic.";
        let mut repairs = None;
        if self.is_pcie {
            summary += " The adapters' PCIe links carry no more.";
            advice = "move the cards to faster slots; `lspci -vv` shows LnkCap and LnkSta.";

            let card = |&port: &PortId| Repair::at([Place::of_node(topology, topology[port].node)]);
            repairs = Some(named.iter().map(card).collect());
        } else if self.adapters.len() == 2 {
            summary += " Two adapters cannot tell which of them is at fault.";
        }

        Description {
            hosts: Some(hosts_of(topology, named)),
            repairs,
            ..Description::new(location, summary, advice)
        }
        .with(
            "kind",
            if self.was_faster {
                "slower-than-baseline"
            } else {
                "below-line-rate"
            },
        )
        .with("cause", if self.is_pcie { "pcie" } else { "unknown" })
        .with("operation", self.kind.operation.name())
        .with("size", self.kind.size)
        .with("bytes_per_second", self.bandwidth)
        .with("expected_bytes_per_second", self.expected)
    }
}
