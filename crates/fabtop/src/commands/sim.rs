//! `fabtop sim`: lists the scenarios, or writes one out as the files of a real fabric.

use crate::input::{self, SimulatorArgs};
use crate::output::{self, Document, Problems, save};
use crate::pacing;
use anyhow::{Context, Result, bail};
use fabtop_formats::write;
use fabtop_model::{Collector, Frame, Topology};
use fabtop_sim::Simulation;
use fabtop_sim::build::FORMS;
use fabtop_sim::scenario::BUILT_IN;
use fabtop_store::Query;
use fabtop_terminal::Table;
use serde::Serialize;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The arguments of `fabtop sim`.
#[derive(clap::Args)]
pub struct Args {
    /// A scenario's name, several joined by +, a TOML file or a CSV of flows [default: list them]
    #[arg(requires = "output")]
    scenario: Option<String>,

    /// A topology, and perhaps routes, to run it on
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The folder for the topology, the routes, counters.csv and truth.json
    #[arg(short, long, value_name = "DIR", requires = "scenario")]
    output: Option<PathBuf>,

    /// How long to simulate, at one reading a second [default: the scenario's own]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    duration: Option<Duration>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    simulator: SimulatorArgs,
}

#[derive(Serialize)]
struct ScenarioList {
    schema_version: u32,
    simulated: bool,
    scenarios: Vec<ListedScenario>,
}

#[derive(Serialize)]
struct ListedScenario {
    name: &'static str,
    description: &'static str,
}

/// Runs `fabtop sim`.
pub fn run(args: Args) -> Result<()> {
    let mut out = output::stdout();

    match (&args.scenario, &args.output) {
        (Some(name), Some(folder)) => write_scenario(&args, name, folder, &mut out)?,
        _ if args.json => list_as_json(&mut out)?,
        _ => list_as_text(&mut out)?,
    }

    Ok(out.flush()?)
}

fn list_as_json(out: &mut dyn Write) -> Result<()> {
    let scenarios = BUILT_IN.map(|scenario| ListedScenario {
        name: scenario.name,
        description: scenario.description,
    });

    let list = ScenarioList {
        schema_version: output::SCHEMA_VERSION,
        simulated: true,
        scenarios: scenarios.into(),
    };
    output::json(&list, out)
}

fn list_as_text(out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new("SCENARIO|WHAT IT SHOWS");
    for scenario in BUILT_IN {
        table.row([scenario.name.to_owned(), scenario.description.to_owned()]);
    }

    table.write(out)?;
    writeln!(out, "Mix them with +. --topology takes {FORMS}.")
}

fn write_scenario(args: &Args, name: &str, folder: &Path, out: &mut dyn Write) -> Result<()> {
    let stored = input::stored(&args.files, &Query::default(), &mut Problems::default())?;
    let given = stored.sources.first().map(|source| source.topology());
    let given = given.as_deref().cloned();
    let mut simulation = input::simulation(name, &args.simulator, given, args.duration)?;

    make_empty_folder(folder)?;
    save_fabric(&simulation.topology(), folder)?;
    save(&folder.join("counters.csv"), |file| {
        write_counters(&mut simulation, file)
    })?;

    // The truth is complete only now that all readings are taken.
    let truth = Document {
        schema_version: output::SCHEMA_VERSION,
        simulated: true,
        input: name,
        body: &simulation.truth,
        problems: &[],
    };
    save(&folder.join(input::TRUTH_FILE), |file| {
        Ok(serde_json::to_writer_pretty(file, &truth)?)
    })?;

    if args.json {
        return output::json(&truth, out);
    }

    let folder = folder.display();
    writeln!(out, "Wrote SIMULATED files. Try: fabtop diagnose {folder}")?;
    Ok(())
}

fn make_empty_folder(folder: &Path) -> Result<()> {
    if let Ok(mut entries) = folder.read_dir()
        && entries.next().is_some()
    {
        bail!("{} is not empty; name a new folder", folder.display());
    }

    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))
}

fn save_fabric(topology: &Topology, folder: &Path) -> Result<()> {
    // Ports that have names and no numbers do not fit the formats of InfiniBand's tools.
    if topology.ports().iter().any(|port| port.interface.is_some()) && !topology.has_routes() {
        return save(&folder.join("cables.csv"), |file| {
            write::plan(topology, &|_| true, file)
        });
    }

    // A fabric without tables routes by coordinates, and those in the counters give its cabling.
    if !topology.has_routes() {
        return Ok(());
    }

    save(&folder.join("topology.txt"), |file| {
        write::ibnetdiscover(topology, file)
    })?;
    save(&folder.join("routes.txt"), |file| {
        write::lfts(topology, file)?;
        write::lanes(topology, file)?;
        write::levels(topology, file)
    })
}

fn write_counters(simulation: &mut Simulation, file: &mut dyn Write) -> io::Result<()> {
    let mut table = write::CounterTable::default();
    let mut frame = Frame::default();

    while simulation.read(&mut frame, &mut Vec::new()) {
        let all_owners = Vec::from_iter(0..frame.layout.owners.len());
        table.write(&frame, &all_owners, &[], file)?;
    }

    Ok(())
}
