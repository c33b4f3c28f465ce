//! How much waiting like switches cause.
//!
//! On an evenly busy fabric, short queues form and go at every switch. That is the price of load,
//! and nobody is to blame. So waiting counts against a switch only if it stands out from its likes.

use super::graph::{Direction, Tier};
use super::loads::Loads;
use fabtop_model::{NodeId, PortId};
use std::collections::{BTreeMap, BTreeSet};

/// The usual pressure is that which this share of like switches reach.
const USUAL_SHARE: f64 = 0.3;

/// The pressure that each switch puts on its inputs of each tier, highest first.
pub struct Background(BTreeMap<Tier, Vec<(NodeId, f64)>>);

/// The highest stall of a switch's outputs, which is what it only passes on.
pub struct PassedOn {
    to_any_input: f64,
    /// What comes down a fat-tree cannot wait for an uplink.
    to_inputs_from_above: f64,
}

impl PassedOn {
    pub fn by(loads: &Loads, switch: NodeId) -> PassedOn {
        let graph = &loads.graph;

        let mut passed_on = PassedOn {
            to_any_input: 0.0,
            to_inputs_from_above: 0.0,
        };

        for output in graph.topology[switch].ports() {
            let stall = loads.stall(output);

            passed_on.to_any_input = stall.max(passed_on.to_any_input);
            if graph.direction(output) != Direction::Up {
                passed_on.to_inputs_from_above = stall.max(passed_on.to_inputs_from_above);
            }
        }

        passed_on
    }

    /// The part of an input's stall that arises in the switch itself.
    pub fn pressure(&self, loads: &Loads, input: PortId, stall: f64) -> f64 {
        match loads.graph.direction(input) {
            Direction::Down => stall - self.to_inputs_from_above,
            _ => stall - self.to_any_input,
        }
    }
}

impl Background {
    /// Measures every switch but those with known roots, whose pressure is no background.
    pub fn measure(loads: &Loads, with_roots: &BTreeSet<NodeId>) -> Background {
        let graph = &loads.graph;
        let mut by_tier: BTreeMap<Tier, Vec<(NodeId, f64)>> = BTreeMap::new();

        for switch in graph.topology.switches() {
            if with_roots.contains(&switch) {
                continue;
            }
            let passed_on = PassedOn::by(loads, switch);

            for &input in graph.inputs(switch) {
                let pressure = passed_on.pressure(loads, input, loads.stall(input));

                let switches = by_tier.entry(graph.tier(input)).or_default();
                match switches.last_mut() {
                    Some((last, highest)) if *last == switch => *highest = highest.max(pressure),
                    _ => switches.push((switch, pressure.max(0.0))),
                }
            }
        }

        for switches in by_tier.values_mut() {
            switches.sort_unstable_by(|(_, a), (_, b)| b.total_cmp(a));
        }
        Background(by_tier)
    }

    /// The pressure on inputs of this tier that is usual at other switches.
    ///
    /// It takes two others to make a background, so that two faults do not excuse each other.
    pub fn usual(&self, tier: Tier, switch: NodeId) -> f64 {
        let Some(switches) = self.0.get(&tier) else {
            return 0.0;
        };

        let other_count = switches.len().saturating_sub(1);
        let rank = ((other_count as f64 * USUAL_SHARE) as usize).max(1);

        let mut others = switches.iter().filter(|&&(node, _)| node != switch);
        others.nth(rank).map_or(0.0, |&(_, pressure)| pressure)
    }
}
