//! The simulator as an input.

use anyhow::{Context, Error, Result, bail};
use fabtop_model::Topology;
use fabtop_sim::{Scenario, Simulation};
use std::path::Path;
use std::time::Duration;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Simulator")]
pub struct SimulatorArgs {
    /// Simulate on a generated topology, such as fat-tree:8,6,6 or torus:4x4x4, or else name a topology FILE
    #[arg(long, value_name = "FORM")]
    pub topology: Option<String>,
    /// Seed of the simulator's random choices [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

fn scenario(name: &str) -> Result<Scenario> {
    let path = Path::new(name);
    if !path.is_file() {
        return Scenario::named(name).map_err(Error::msg);
    }
    let scenario = match super::files::parse(path)?.filter(|content| !content.flows.0.is_empty()) {
        Some(content) => {
            content.problems.iter().for_each(crate::output::warn);
            Scenario::of_flows(&content.flows.0, content.flows.1)
        }
        None => Scenario::parse(&super::read_text(path)?),
    };
    let scenario = scenario
        .map_err(Error::msg)
        .with_context(|| format!("{name} is no scenario in TOML or CSV of flows"))?;
    if scenario.traffic.is_empty() && scenario.faults.is_empty() {
        bail!(
            "{name} has no traffic; add a [[traffic]] table, or rows under the columns from and to"
        );
    }
    Ok(scenario)
}

pub fn simulation(
    name: &str,
    args: &SimulatorArgs,
    given: Option<Topology>,
    duration: Option<Duration>,
) -> Result<Simulation> {
    let mut scenario = scenario(name)?;
    (scenario.topology, scenario.seed) = (
        args.topology.clone().or(scenario.topology),
        args.seed.unwrap_or(scenario.seed),
    );
    scenario.readings = duration.map_or(scenario.readings, |duration| {
        duration.as_secs().clamp(1, 1_000_000) as u32 + 1
    });
    Simulation::new(&scenario, given).map_err(Error::msg)
}
