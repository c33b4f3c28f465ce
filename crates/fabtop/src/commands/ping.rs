use crate::input::InputArgs;
use crate::output;
use crate::pacing::{self, Clock};
use anyhow::{Error, Result, bail};
use fabtop_model::text::duration;
use fabtop_topology::Lookup;
use serde_json::json;
use std::io::Write;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// A name, GUID or LID
    node: String,
    /// How many round trips
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The time between them
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "200ms")]
    interval: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> Result<()> {
    let (mut fabric, input) = args.input.open_fabric("ping")?;
    let (topology, mut out) = (input.topology(), output::stdout());
    let port = topology.resolve_endpoint(&args.node).map_err(Error::msg)?;
    let (mut clock, mut answers) = (Clock::new(args.interval, None), Vec::new());
    pacing::catch_signals()?;
    let mut text: Box<dyn Write> = if args.json {
        Box::new(std::io::sink())
    } else {
        Box::new(std::io::stdout())
    };
    input.heading(&mut text)?;
    while answers.len() < args.count as usize && clock.tick() {
        let answer = fabric.ping(port).map(|time| time.as_secs_f64());
        writeln!(
            text,
            "{} {}",
            topology.label(port),
            answer
                .as_ref()
                .map_or_else(Clone::clone, |&seconds| format!(
                    "answered in {}",
                    duration(seconds)
                ))
        )?;
        answers.push(answer.ok());
    }
    let received = answers.iter().flatten().count();
    writeln!(text, "{received} of {} answered", answers.len())?;
    if args.json {
        input.json(json!({"port": topology.reference(port), "sent": answers.len(), "received": received, "round_trip_seconds": answers}), &mut out)?;
    }
    if received == 0 {
        bail!(
            "{} does not answer by LID; `fabtop diagnose --only route-unreachable` checks the routes",
            topology.label(port)
        );
    }
    Ok(())
}
