//! The scenarios that have names.

use super::definition::{Scenario, Traffic};
use super::error::ScenarioError;

/// The share of its link that each host offers as uniform background traffic.
const BACKGROUND_RATE: f64 = 0.15;

/// A scenario that has a name.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    /// What a user calls it.
    pub name: &'static str,
    /// What it shows.
    pub description: &'static str,
    has_background: bool,
    toml: &'static str,
}

/// Every scenario that has a name.
pub const BUILT_IN: [BuiltIn; 14] = [
    BuiltIn {
        name: "healthy",
        description: "Background traffic alone",
        has_background: true,
        toml: "",
    },
    BuiltIn {
        name: "incast",
        description: "Many hosts send to one",
        has_background: true,
        toml: "traffic = [{ pattern = 'incast', count = 8 }]",
    },
    BuiltIn {
        name: "slow-receiver",
        description: "A host takes in less than it is sent",
        has_background: true,
        toml: "fault = [{ kind = 'slow-receiver' }]",
    },
    BuiltIn {
        name: "narrow-link",
        description: "A link runs on one lane of four",
        has_background: true,
        toml: "fault = [{ kind = 'narrow-link' }]",
    },
    BuiltIn {
        name: "collision",
        description: "Routes share one uplink",
        has_background: true,
        toml: "fault = [{ kind = 'collision' }]",
    },
    BuiltIn {
        name: "bad-cable",
        description: "A cable damages packets",
        has_background: true,
        toml: "fault = [{ kind = 'bad-cable' }]",
    },
    BuiltIn {
        name: "burst",
        description: "An incast that lasts two seconds of ten",
        has_background: true,
        toml: "
            readings = 11
            traffic = [{ pattern = 'incast', start = 4, end = 6 }]",
    },
    BuiltIn {
        name: "slow-sender",
        description: "An all-reduce on GPU rails with one slow adapter \
            (use --nodes 'gpu[001-016]')",
        has_background: false,
        toml: "
            topology = 'rails'
            traffic = [{ pattern = 'ring', rate = 0.8 }]
            fault = [{ kind = 'slow-sender' }]",
    },
    BuiltIn {
        name: "straggler",
        description: "A job in lock step on GPU rails waits for one slow rank",
        has_background: false,
        toml: "
            topology = 'rails'
            readings = 11
            traffic = [{ pattern = 'all-reduce', rate = 0.8, ranks = true }]
            fault = [{ kind = 'slow-sender' }]",
    },
    BuiltIn {
        name: "deadlock",
        description: "A credit loop on a ring under minhop",
        has_background: false,
        toml: "
            topology = 'ring:8,2'
            engine = 'minhop'
            traffic = [{ pattern = 'shift', count = 6 }]",
    },
    BuiltIn {
        name: "qos",
        description: "A lane of low weight yields to one of high weight",
        has_background: false,
        toml: "
            topology = 'fat-tree:1,4,1'
            lane_weights = [1, 8]
            traffic = [
                { pattern = 'incast', hosts = 'node001', to = 'node003' },
                { pattern = 'incast', hosts = 'node002', to = 'node003', rate = 0.6, level = 1 },
            ]",
    },
    BuiltIn {
        name: "tofu",
        description: "Routes that share a TofuD link",
        has_background: false,
        toml: "
            topology = 'tofu'
            traffic = [{ pattern = 'uniform', rate = 0.05 }]
            fault = [{ kind = 'collision' }]",
    },
    BuiltIn {
        name: "roce",
        description: "Background traffic alone, on Ethernet with PFC and ECMP",
        has_background: true,
        toml: "fabric = 'ethernet'",
    },
    BuiltIn {
        name: "pause-storm",
        description: "A RoCE host hardly takes anything in, and its pauses spread",
        has_background: true,
        toml: "
            fabric = 'ethernet'
            fault = [{ kind = 'slow-receiver', share = 0.005 }]",
    },
];

impl Scenario {
    /// A built-in scenario, or several joined by `+`.
    ///
    /// The first gives the fabric and the background. The others add their traffic and faults.
    pub fn named(names: &str) -> Result<Scenario, ScenarioError> {
        let mut names = names.split('+');

        let first = find(names.next().unwrap_or_default())?;
        let mut scenario = Scenario::parse(first.toml)?;
        if first.has_background {
            scenario.traffic.push(Traffic {
                rate: BACKGROUND_RATE,
                ..Traffic::default()
            });
        }

        for name in names {
            let part = Scenario::parse(find(name)?.toml)?;
            scenario.readings = scenario.readings.max(part.readings);
            scenario.traffic.extend(part.traffic);
            scenario.faults.extend(part.faults);
        }

        Ok(scenario)
    }
}

fn find(name: &str) -> Result<BuiltIn, ScenarioError> {
    let found = BUILT_IN.into_iter().find(|built_in| built_in.name == name);

    found.ok_or_else(|| ScenarioError::UnknownName {
        name: name.into(),
        known: BUILT_IN.map(|built_in| built_in.name).into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::Pattern;

    #[test]
    fn every_built_in_scenario_has_traffic() {
        for built_in in BUILT_IN {
            let scenario = Scenario::named(built_in.name).unwrap();
            assert!(!scenario.traffic.is_empty(), "{}", built_in.name);
        }
    }

    #[test]
    fn a_mix_has_one_background_and_lasts_as_long_as_its_longest_part() {
        let mix = Scenario::named("bad-cable+burst").unwrap();

        let patterns: Vec<Pattern> = mix.traffic.iter().map(|traffic| traffic.pattern).collect();
        assert_eq!(patterns, [Pattern::Uniform, Pattern::Incast]);
        assert_eq!(mix.faults.len(), 1);
        assert_eq!(mix.readings, 11);
    }

    #[test]
    fn an_unknown_part_is_named() {
        let message = Scenario::named("incast+incats").unwrap_err().to_string();

        assert!(message.contains("\"incats\"; the scenarios are healthy,"));
    }
}
