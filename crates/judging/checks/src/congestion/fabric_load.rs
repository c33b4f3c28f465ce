//! `fabric-load`: many ports wait, and none is to blame.

use super::graph::{Direction, Tier};
use super::loads::Loads;
use fabtop_engine::{Context, Description, Detection, Evidence, View};
use fabtop_model::text::{bit_rate, count, percent};
use fabtop_model::{PortId, Severity};
use serde_json::json;
use std::collections::BTreeMap;

/// Fewer waiting ports than this are no property of the fabric.
const MIN_PORTS: usize = 4;

/// A port that sends or waits for less of the time than this is idle, and has nothing to lose.
const IDLE: f64 = 0.02;

/// The waiting at the ports of one tier.
#[derive(Clone, Copy, Default)]
struct TierLoad {
    waiting_ports: usize,
    /// The bytes a second that its links could have carried while they waited.
    lost: f64,
    /// The bytes a second that its links in use can carry.
    capacity: f64,
}

struct EvenLoad {
    /// The tiers at which ports wait, the one that loses the largest share first.
    tiers: Vec<(Tier, TierLoad)>,
    /// The tier by which the cost is judged.
    costed: TierLoad,
}

impl TierLoad {
    fn lost_share(&self) -> f64 {
        self.lost / self.capacity.max(1.0)
    }
}

/// One detection for all the stalled ports that belong to no root, if there are enough.
pub fn detection(view: &View, loads: &Loads, waiting: &[PortId]) -> Option<Detection> {
    if waiting.len() < MIN_PORTS {
        return None;
    }
    let graph = &loads.graph;

    let mut by_tier: BTreeMap<Tier, TierLoad> = BTreeMap::new();
    for &port in waiting {
        let tier = by_tier.entry(graph.tier(port)).or_default();
        tier.waiting_ports += 1;
        tier.lost += loads.stall(port) * loads.capacity(port);
    }

    let mut senders = TierLoad::default();
    for port in graph.topology.port_ids() {
        if loads.busy_share(port) < IDLE || !loads.knows_stall(port) {
            continue;
        }

        if let Some(tier) = by_tier.get_mut(&graph.tier(port)) {
            tier.capacity += loads.capacity(port);
        }
        if graph.direction(port) == Direction::FromHost {
            senders.capacity += loads.capacity(port);
        }
    }

    let mut tiers = Vec::from_iter(by_tier);
    tiers.sort_by(|(_, a), (_, b)| b.lost_share().total_cmp(&a.lost_share()));
    for (tier, load) in &tiers {
        if tier.direction == Direction::FromHost {
            senders.lost += load.lost;
        }
    }

    // Waiting between switches costs nothing until it reaches a host, if the hosts can be seen.
    let costed = if senders.capacity > 0.0 {
        senders
    } else {
        tiers[0].1
    };
    let severity = if costed.lost_share() >= view.thresholds().fabric_load {
        Severity::Warning
    } else {
        Severity::Info
    };

    let detection = Detection::new(
        view.topology,
        "fabric",
        severity,
        EvenLoad { tiers, costed },
    );
    Some(detection.weighing(costed.lost))
}

fn tier_name(tier: Tier) -> String {
    match (tier.direction, tier.level) {
        (Direction::FromHost, _) => "the hosts' adapters".into(),
        (Direction::ToHost, _) => "the links down to the hosts".into(),
        (Direction::Up, 1) => "the leaves' uplinks".into(),
        (Direction::Up, level) => format!("the uplinks of level {level}"),
        (Direction::Down, 2) => "the links down to the leaves".into(),
        (Direction::Down, level) => format!("the links down from level {level}"),
        (Direction::Across, _) => "the links between switches".into(),
    }
}

impl Evidence for EvenLoad {
    fn describe(&self, _: &Context) -> Description {
        let ports: usize = self.tiers.iter().map(|(_, load)| load.waiting_ports).sum();
        let (worst_tier, worst_load) = self.tiers[0];

        let summary = format!(
            "Busy, and nobody is to blame: {} wait, most of all {}, for {} of the time. \
             That costs the senders {} of their capacity, or {}.",
            count(ports, "port"),
            tier_name(worst_tier),
            percent(worst_load.lost_share()),
            percent(self.costed.lost_share()),
            bit_rate(self.costed.lost)
        );
        let mut directions = self.tiers.iter().map(|(tier, _)| tier.direction);
        let advice = if directions.any(|direction| direction == Direction::ToHost) {
            "the hosts all take less than their links bring, \
             so compare their PCIe rate with the links'."
        } else {
            "nothing on any one link; to wait less, place jobs on fewer switches, \
             turn on adaptive routing, or add capacity."
        };

        let mut tiers = Vec::new();
        for &(tier, load) in &self.tiers {
            tiers.push(json!({
                "tier": tier_name(tier),
                "waiting_ports": load.waiting_ports,
                "lost_share": load.lost_share(),
            }));
        }

        Description::new("the whole fabric", summary, advice)
            .with("waiting_ports", ports)
            .with("lost_share", self.costed.lost_share())
            .with("lost_gbps", self.costed.lost * 8.0 / 1e9)
            .with("tiers", tiers)
    }
}
