//! `fabtop ping`: round trips to one node, along the routes that traffic takes.

use crate::input::InputArgs;
use crate::output;
use crate::pacing::{self, Clock};
use anyhow::{Result, bail};
use fabtop_infiniband::PortError;
use fabtop_infiniband::client::Failure;
use fabtop_model::PortRef;
use fabtop_model::text::duration;
use fabtop_topology::Lookup;
use serde::Serialize;
use std::io::{self, Write};
use std::time::Duration;

/// The arguments of `ping`.
#[derive(clap::Args)]
pub struct Args {
    /// A name, GUID or LID
    node: String,

    /// How many round trips
    #[arg(short, long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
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

/// The body of the JSON document.
#[derive(Serialize)]
struct Pings {
    port: PortRef,
    sent: usize,
    received: usize,
    /// It is `None` for each ping that was not answered.
    round_trip_seconds: Vec<Option<f64>>,
}

/// Pings the node, and fails if it never answers.
pub fn run(args: Args) -> Result<()> {
    let (mut fabric, input) = args.input.open_fabric("ping")?;
    let topology = input.topology();
    let port = topology.resolve_endpoint(&args.node)?;
    let label = topology.label(port);

    let mut text: Box<dyn Write> = if args.json {
        Box::new(io::sink())
    } else {
        Box::new(io::stdout())
    };
    input.heading(&mut text)?;

    pacing::catch_signals()?;
    let mut clock = Clock::new(args.interval, None);
    let mut round_trips = Vec::new();

    while round_trips.len() < args.count as usize && clock.tick() {
        let answer = fabric.ping(port).map(|time| time.as_secs_f64());

        match answer {
            Ok(seconds) => writeln!(text, "{label} answered in {}", duration(seconds))?,
            Err(PortError::Request(Failure::Interrupted)) => break,
            Err(error) => writeln!(text, "{label} {error}")?,
        }
        round_trips.push(answer.ok());
    }

    let sent = round_trips.len();
    let received = round_trips.iter().flatten().count();
    writeln!(text, "{received} of {sent} answered")?;

    if args.json {
        let pings = Pings {
            port: topology.reference(port),
            sent,
            received,
            round_trip_seconds: round_trips,
        };
        input.json(pings, &mut output::stdout())?;
    }

    if sent == 0 {
        bail!("interrupted before {label} could answer");
    }
    if received == 0 {
        bail!(
            "{label} does not answer by LID; \
             `fabtop diagnose --only route-unreachable` checks the routes"
        );
    }
    Ok(())
}
