//! Events that a recorder or a server has already made.

use super::Args;
use super::listing::Listing;
use crate::input::InputArgs;
use crate::input::prometheus::secret;
use crate::output::Problems;
use anyhow::{Context, Result, bail};
use fabtop_model::text::{count, listed};
use fabtop_model::{Event, Problem, time};
use fabtop_prometheus::{Credentials, Endpoint};
use serde::Deserialize;
use std::io::BufReader;

const MAX_NAMED_FILES: usize = 3;

/// The events in recordings. No reading is judged, so a week of them is listed at once.
pub fn from_recordings(flags: &InputArgs) -> Result<Listing> {
    let mut events = Vec::new();
    let mut found = Vec::new();
    let mut topologies = Vec::new();

    for path in &flags.files {
        events.extend(fabtop_store::events(
            path,
            flags.since,
            flags.until,
            &mut found,
        )?);

        let hosts = fabtop_store::open(path, None, None, &mut found)?;
        topologies.extend(hosts.iter().map(|host| host.topology()));
    }
    events.sort_by_key(|event| event.time);

    let mut problems = Problems::default();
    problems.extend(found);

    let paths = flags.files.iter().map(|path| path.display());
    Ok(Listing {
        name: listed(paths, MAX_NAMED_FILES),
        simulated: topologies.iter().any(|topology| topology.simulated),
        events,
        problems: problems.list,
        topologies,
    })
}

/// The document at `/api/v1/events`.
#[derive(Deserialize)]
struct Served {
    simulated: bool,
    input: String,
    problems: Vec<Problem>,
    events: Vec<Event>,
    dropped: u64,
}

/// The events that a running `serve` remembers.
pub fn from_server(url: &str, args: &Args) -> Result<Listing> {
    let served = fetch(url, args)?;

    let mut problems = Problems::default();
    problems.extend(served.problems);

    if served.dropped > 0
        && let Some(oldest) = served.events.first()
        && args.input.since.is_none_or(|since| since <= oldest.time)
    {
        let message = format!(
            "no longer has {} from before {}; `serve --record` keeps all",
            count(served.dropped, "event"),
            time::brief(oldest.time)
        );
        problems.push(Problem::new(url, message));
    }

    Ok(Listing {
        name: format!("{}, served at {url}", served.input),
        simulated: served.simulated,
        events: served.events,
        problems: problems.list,
        topologies: Vec::new(),
    })
}

fn fetch(url: &str, args: &Args) -> Result<Served> {
    let credentials = Credentials {
        token: secret(args.token_file.as_deref(), "FABTOP_TOKEN")?,
        ..Credentials::default()
    };
    let endpoint = Endpoint::new(url, &credentials)
        .ok()
        .context("--server takes a URL without a password, such as http://127.0.0.1:9683")?;

    let request = endpoint.get("api/v1/events");
    let mut response = request
        .call()
        .with_context(|| format!("cannot reach {url}; see whether `fabtop serve` runs there"))?;

    match response.status().as_u16() {
        200 => {}
        401 => bail!("{url} wants its token; give --token-file, or set FABTOP_TOKEN"),
        status => bail!("{url} answered with status {status}; give the URL that `serve` prints"),
    }

    let body = BufReader::new(response.body_mut().as_reader());
    serde_json::from_reader(body)
        .with_context(|| format!("{url} gave no list of events; give the URL that `serve` prints"))
}
