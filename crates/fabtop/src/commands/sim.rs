use crate::input::{self, SimulatorArgs};
use crate::output::{self, Problems, save};
use crate::pacing;
use anyhow::{Context, Result, bail};
use fabtop_formats::write;
use fabtop_model::{Collector, Frame, tofu};
use fabtop_sim::scenario::BUILT_IN;
use fabtop_terminal::Table;
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A scenario's name, several joined by +, a TOML file or a CSV of flows [default: list them]
    #[arg(requires = "output")]
    scenario: Option<String>,
    /// A topology, and perhaps routes, to run it on
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder for topology.txt, the routes, counters.csv and truth.json
    #[arg(short, long, value_name = "DIR", requires = "scenario")]
    output: Option<PathBuf>,
    /// How long to simulate, at one reading a second [default: the scenario's own]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    duration: Option<std::time::Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    simulator: SimulatorArgs,
}

fn list(json: bool, out: &mut dyn Write) -> Result<()> {
    if json {
        return output::json(
            &json!({"schema_version": output::SCHEMA_VERSION, "simulated": true, "scenarios": BUILT_IN.map(|(name, description, _)| json!({"name": name, "description": description}))}),
            out,
        );
    }
    let mut table = Table::new("SCENARIO|WHAT IT SHOWS");
    BUILT_IN
        .iter()
        .for_each(|(name, description, _)| table.row([name.to_string(), description.to_string()]));
    table.write(out)?;
    writeln!(
        out,
        "Mix them with +. --topology takes {}.",
        fabtop_sim::build::FORMS
    )?;
    Ok(out.flush()?)
}

pub fn run(args: Args) -> Result<()> {
    let mut out = output::stdout();
    let Some((name, folder)) = args.scenario.zip(args.output) else {
        return list(args.json, &mut out);
    };
    let given = input::stored(&args.files, None, None, &mut Problems::default())?
        .sources
        .first()
        .map(|source| (*source.topology()).clone());
    let mut simulation = input::simulation(&name, &args.simulator, given, args.duration)?;
    let topology = simulation.topology();
    if folder
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
    {
        bail!("{} is not empty; name a new folder", folder.display());
    }
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}", folder.display()))?;
    // TofuD's topology follows from the coordinates in the counter table.
    if !topology
        .nodes()
        .iter()
        .any(|node| tofu::is_router(&node.id))
    {
        save(&folder.join("topology.txt"), |out| {
            write::ibnetdiscover(&topology, out)
        })?;
        save(&folder.join("routes.txt"), |out| {
            write::lfts(&topology, out)
                .and_then(|()| write::lanes(&topology, out))
                .and_then(|()| write::levels(&topology, out))
        })?;
    }
    save(&folder.join("counters.csv"), |out| {
        let (mut table, mut frame) = (write::CounterTable::default(), Frame::default());
        while simulation.read(&mut frame, &mut Vec::new()) {
            table.write(
                &frame,
                &Vec::from_iter(0..frame.layout.owners.len()),
                &[],
                out,
            )?;
        }
        Ok(())
    })?;
    let truth = output::Document {
        schema_version: output::SCHEMA_VERSION,
        simulated: true,
        input: &name,
        body: &simulation.truth,
        problems: &[],
    };
    save(&folder.join("truth.json"), |out| {
        Ok(serde_json::to_writer_pretty(out, &truth)?)
    })?;
    if args.json {
        return output::json(&truth, &mut out);
    }
    writeln!(
        out,
        "Wrote SIMULATED files. Try: fabtop diagnose {}",
        folder.display()
    )?;
    Ok(out.flush()?)
}
