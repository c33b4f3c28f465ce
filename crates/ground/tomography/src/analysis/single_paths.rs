//! Pairs that stay slow between sound adapters, so that an unknown part of their route is at fault.

use super::chance::Background;
use super::speeds::VERY_SLOW;
use super::{Analysis, Fault, Symptom};
use crate::blame::{BAD_PER_GOOD, Observation};
use crate::parts::leaf;
use crate::samples::MAX_QUIET_FLOWS;
use fabtop_model::{NodeId, PortId, Topology};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A single pair must be slow this often while alone before its path is blamed.
const MIN_RESULTS_OF_SLOW_PATH: usize = 3;

/// Where more crowded pairs than this are slow, only a few of them are followed up.
const MAX_CROWDED_TO_RETEST: usize = 32;

pub(super) fn explain(topology: &Topology, rest: &[Observation], analysis: &mut Analysis) {
    let ends = |seen: &Observation| (seen.sample.from, seen.sample.to);

    let mut by_pair: BTreeMap<(PortId, PortId), Vec<Observation>> = BTreeMap::new();
    for seen in rest.iter().filter(|seen| seen.is_bad) {
        by_pair.entry(ends(seen)).or_default().push(*seen);
    }

    let mut good: FxHashMap<(PortId, PortId), usize> = FxHashMap::default();
    let mut others = Vec::new();
    for seen in rest.iter().filter(|seen| !seen.is_bad) {
        *good.entry(ends(seen)).or_default() += 1;
        others.push(*seen);
    }

    let mut repeated = Vec::new();
    let mut lone = Vec::new();
    let mut crowded = Vec::new();
    for (pair, mut bad) in by_pair {
        let first = bad[0];
        others.push(first);
        bad.retain(|seen| !seen.sample.is_crowded);

        let is_routed = first.sample.trunks.is_some();
        if good
            .get(&pair)
            .is_some_and(|good| good * BAD_PER_GOOD > bad.len())
        {
            continue;
        } else if bad.len() >= MIN_RESULTS_OF_SLOW_PATH {
            // Pairs that collided are tested again together, and may collide again.
            if bad.iter().any(|seen| seen.sample.is_solo) {
                repeated.push(bad);
            } else {
                analysis.doubts.solo_pairs.push(pair);
            }
        } else if !bad.is_empty() && (!is_routed || first.share < VERY_SLOW) {
            lone.push(first);
        } else if !is_routed {
            crowded.push(first);
        }
    }

    if crowded.len() > MAX_CROWDED_TO_RETEST {
        // A few pairs that run alone tell collisions from slow links, and more would add nothing.
        let mut samples = rest.iter().map(|seen| seen.sample);
        let was_tried = samples.any(|sample| sample.trunks.is_none() && !sample.is_crowded);

        crowded.sort_by(|a, b| a.share.total_cmp(&b.share));
        crowded.truncate(if was_tried { 0 } else { MAX_QUIET_FLOWS / 2 });
    }
    for mut pairs in [lone, crowded] {
        pairs.sort_by(|a, b| a.share.total_cmp(&b.share));
        analysis.doubts.pairs.extend(pairs.iter().map(ends));
    }

    // Pairs that were measured again for being slow would make slowness look common.
    let background = Background::new(&others);
    let (proven, unproven): (Vec<_>, Vec<_>) = repeated
        .into_iter()
        .partition(|bad| background.rules_out_luck(bad, false));

    let undecided = unproven.iter().map(|bad| ends(&bad[0]));
    analysis.doubts.pairs.extend(undecided);
    analysis.faults.extend(by_common_leaf(topology, proven));
}

/// One bad link slows many paths, which then all begin or end at one leaf.
fn by_common_leaf(topology: &Topology, paths: Vec<Vec<Observation>>) -> Vec<Fault> {
    let leaves = |path: &[Observation]| {
        let sample = path[0].sample;
        [sample.from, sample.to].map(|port| leaf(topology, port))
    };

    let mut uses: FxHashMap<Option<NodeId>, usize> = FxHashMap::default();
    for leaf in paths.iter().flat_map(|path| leaves(path)) {
        *uses.entry(leaf).or_default() += 1;
    }

    let mut groups: BTreeMap<Option<NodeId>, Vec<Observation>> = BTreeMap::new();
    for path in paths {
        let [first, last] = leaves(&path);
        let common = if uses[&last] > uses[&first] {
            last
        } else {
            first
        };
        groups.entry(common).or_default().extend(path);
    }

    let fault = |evidence: &Vec<Observation>| Fault::new(Symptom::Slow, Vec::new(), evidence);
    groups.values().map(fault).collect()
}
