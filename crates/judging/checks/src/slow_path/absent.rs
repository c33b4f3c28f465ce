//! Ranks that did not take their part, so that their adapters are not proven.

use fabtop_engine::{Context, Description, Detection, Evidence};
use fabtop_model::text::{listed, printable};
use fabtop_model::{AbsentRank, Pair, PairFailure, PortRef, Probe, Severity, Topology, hostlist};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A location names this many ranks.
const MAX_NAMED: usize = 8;

/// Ranks that are absent in the same way. There is at least one.
struct Absent(Vec<AbsentRank>);

pub fn detect(topology: &Arc<Topology>, probe: &Probe) -> Vec<Detection> {
    let mut alike: BTreeMap<_, Vec<AbsentRank>> = BTreeMap::new();
    for rank in &probe.absent {
        let how = (rank.left_in_round, &rank.reason);
        alike.entry(how).or_default().push(rank.clone());
    }

    let detection = |ranks: Vec<AbsentRank>| {
        let key = format!("absent:{}", ranks[0].rank);
        Detection::new(topology, key, Severity::Warning, Absent(ranks))
    };
    alike.into_values().map(detection).collect()
}

/// The pairs, less those that failed only because the rank at one end had left.
pub fn unaffected_pairs(topology: &Topology, probe: &Probe) -> Vec<Pair> {
    let departures = probe.absent.iter();
    let departures: BTreeMap<&str, u32> = departures
        .filter_map(|rank| Some((rank.host.as_deref()?, rank.left_in_round?)))
        .collect();

    let left_in = |port: &PortRef| {
        let host = topology[topology.find(&port.node)?].host();
        departures.get(host.as_str()).copied()
    };
    let is_affected = |pair: &Pair| {
        let mut rounds = [&pair.from, &pair.to].into_iter().filter_map(left_in);
        pair.failure
            .is_some_and(|failure| failure != PairFailure::Corrupt)
            && rounds.any(|round| round <= pair.round)
    };

    let pairs = probe.pairs.iter();
    pairs.filter(|pair| !is_affected(pair)).cloned().collect()
}

impl Evidence for Absent {
    fn describe(&self, _: &Context) -> Description {
        let Absent(absent) = self;
        let ranks: Vec<u32> = absent.iter().map(|rank| rank.rank).collect();

        let hosts = absent.iter().filter_map(|rank| rank.host.as_deref());
        let mut hosts: Vec<String> = hosts.map(|host| printable(host).into_owned()).collect();
        hosts.sort();
        hosts.dedup();

        let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
        let mut location = format!("{noun} {}", listed(&ranks, MAX_NAMED));
        if !hosts.is_empty() {
            location += &format!(" on {}", hostlist::compress(&hosts));
        }

        let first = &absent[0];
        let summary = match first.left_in_round {
            Some(round) => format!(
                "The {noun} fell silent in round {}, so the adapters there are not fully tested.",
                u64::from(round) + 1
            ),
            None => format!("The {noun} took no part, so the adapters there are not tested."),
        };
        let advice = match &first.reason {
            Some(reason) => printable(reason).into_owned(),
            None => "read the launcher's output, and check that every host is up \
                     and sees the probe's folder."
                .into(),
        };

        Description {
            hosts: Some(hosts),
            ..Description::new(location, summary, advice)
        }
        .with("kind", "absent")
        .with("ranks", ranks)
        .with("left_in_round", first.left_in_round)
    }
}
