//! The simulator as an input.

use super::files;
use crate::output;
use anyhow::{Context, Result, bail};
use fabtop_formats::Content;
use fabtop_model::Topology;
use fabtop_sim::{Scenario, Simulation};
use std::path::Path;
use std::time::Duration;

/// The longest that `--duration` can make a simulation.
const MAX_SECONDS: u64 = 1_000_000;

/// The flags that override a scenario's own settings.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Simulator")]
pub struct SimulatorArgs {
    /// Simulate on a generated topology, such as fat-tree:8,6,6 or torus:4x4x4, or else name a
    /// topology FILE
    #[arg(long, value_name = "FORM")]
    pub topology: Option<String>,

    /// Seed of the simulator's random choices [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

/// Starts the scenario that `name` stands for, on the `given` topology if there is one.
pub fn simulation(
    name: &str,
    args: &SimulatorArgs,
    given: Option<Topology>,
    duration: Option<Duration>,
) -> Result<Simulation> {
    let path = Path::new(name);
    let mut scenario = if path.is_file() {
        read_scenario(path)?
    } else {
        Scenario::named(name)?
    };

    if let Some(form) = &args.topology {
        scenario.topology = Some(form.clone());
    }
    if let Some(seed) = args.seed {
        scenario.seed = seed;
    }
    if let Some(duration) = duration {
        // Each second ends with a reading, and one more comes before the first.
        let seconds = duration.as_secs().clamp(1, MAX_SECONDS);
        scenario.readings = seconds as u32 + 1;
    }

    Ok(Simulation::new(&scenario, given)?)
}

/// Reads a table of flows, or else TOML.
fn read_scenario(path: &Path) -> Result<Scenario> {
    let name = path.display();

    let scenario = match files::parse(path)? {
        Some(Content {
            flows: Some(flows),
            problems,
            ..
        }) => {
            for problem in &problems {
                output::warn(problem);
            }
            let rows = flows.rows.into_iter().map(|row| (row.line, row.cells));
            Scenario::of_flows(&flows.columns, rows)
        }
        _ => Scenario::parse(&files::read_text(path)?),
    };
    let scenario =
        scenario.with_context(|| format!("{name} is no scenario in TOML or CSV of flows"))?;

    if scenario.traffic.is_empty() && scenario.faults.is_empty() {
        bail!(
            "{name} has no traffic; add a [[traffic]] table, or rows under the columns from and to"
        );
    }

    Ok(scenario)
}
