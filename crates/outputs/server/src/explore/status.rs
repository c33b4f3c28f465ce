//! How fabtop itself is doing.

use crate::service::Service;
use crate::sync::lock;
use fabtop_engine::{Feed, FeedStatus, RecentHistory};
use fabtop_model::Problem;
use fabtop_model::text::printable;
use serde::Serialize;
use std::collections::BTreeMap;
use utoipa::ToSchema;

/// The page asks every few seconds, and `/api/v1/findings` has all problems.
const MAX_PROBLEMS: usize = 20;

/// The input, and the health of all that can fail. Ages are in seconds, so no clocks need agree.
#[derive(Serialize, ToSchema)]
pub struct Status {
    /// The name of the input.
    pub input: String,
    /// Whether the readings come from the simulator.
    pub simulated: bool,
    /// Whether new readings keep coming.
    pub live: bool,
    /// Whether any process has had counters.
    pub has_processes: bool,
    /// For how long the oldest reading that is not yet judged has waited.
    pub checks_behind_seconds: f64,
    /// Each live source.
    pub sources: Vec<SourceStatus>,
    /// The recording, remote write and the webhook, where they are in use.
    pub outputs: Vec<OutputStatus>,
    /// The first few things that cannot be read.
    pub problems: Vec<String>,
    /// How many things cannot be read.
    pub problem_count: usize,
    /// Whether one of them could hide a fault.
    pub voids_verdict: bool,
    /// How many documents of each route a single file had no room for.
    pub left_out: BTreeMap<&'static str, usize>,
    /// In the single file of a job, the verdict for its owner as sentences.
    pub job_verdict: Vec<String>,
}

/// How a live source is doing.
#[derive(Serialize, ToSchema)]
pub struct SourceStatus {
    /// Its name in the metrics.
    name: &'static str,
    /// Whether its readings come on time and have values.
    up: bool,
    /// The age of its last reading that had values.
    values_age_seconds: f64,
    /// How long its last reading took.
    read_seconds: f64,
    /// How many values that reading lacks.
    unread_values: usize,
}

/// How a recording, remote write or a webhook is doing.
#[derive(Serialize, ToSchema)]
pub struct OutputStatus {
    /// What it is.
    name: &'static str,
    /// Why it fails, if it does.
    failure: Option<String>,
}

impl Status {
    /// The status of an input that has been read to its end.
    pub fn of_input(history: &RecentHistory, problems: &[Problem]) -> Status {
        Status {
            input: history.title.clone(),
            simulated: history.topology.simulated,
            live: false,
            has_processes: history.past.has_processes(),
            checks_behind_seconds: 0.0,
            sources: Vec::new(),
            outputs: Vec::new(),
            problems: problems.iter().take(MAX_PROBLEMS).map(in_words).collect(),
            problem_count: problems.len(),
            voids_verdict: problems.iter().any(|problem| problem.voids_verdict),
            left_out: BTreeMap::new(),
            job_verdict: Vec::new(),
        }
    }

    /// The status of a running server.
    pub fn of_service(service: &Service) -> Status {
        let problems: Vec<Problem> = service.feeds.iter().flat_map(Feed::problems).collect();
        let of_input = Status::of_input(&lock(&service.history), &problems);

        let feeds = service.feeds.iter().map(Feed::status);
        let live_feeds = feeds.filter(|feed| feed.is_live);
        let sources: Vec<SourceStatus> = live_feeds.map(SourceStatus::new).collect();

        Status {
            live: !sources.is_empty(),
            checks_behind_seconds: service.backlog.delay().unwrap_or_default().as_secs_f64(),
            sources,
            outputs: outputs(service),
            ..of_input
        }
    }
}

impl SourceStatus {
    fn new(feed: FeedStatus) -> SourceStatus {
        SourceStatus {
            name: feed.name,
            up: feed.is_up,
            values_age_seconds: feed.values_age.as_secs_f64(),
            read_seconds: feed.read_time.as_secs_f64(),
            unread_values: feed.unread_values,
        }
    }
}

fn outputs(service: &Service) -> Vec<OutputStatus> {
    let mut outputs = Vec::new();
    let mut add = |name, failure: Option<Problem>| {
        let failure = failure.as_ref().map(in_words);
        outputs.push(OutputStatus { name, failure });
    };

    if let Some(recording) = &*lock(&service.recording) {
        add("recording", recording.failure.clone());
    }
    if let Some(writer) = &service.remote_writer {
        add("remote write", writer.problem());
    }
    if let Some(webhook) = &service.webhook {
        add("webhook", webhook.problem());
    }

    outputs
}

fn in_words(problem: &Problem) -> String {
    printable(&problem.to_string()).into()
}
