//! The server's answers about the past, compared with the data.

mod live;
mod recording;
mod table;

use crate::service::Agent;
use crate::support::{list, text};
use fabtop_model::time::{self, SECOND};
use fabtop_model::{Nanos, Span};
use serde_json::Value;

/// 2026-12-21T09:00:00Z.
const START: Nanos = 1_797_843_600 * SECOND;

/// The time so many seconds after the start.
fn at(seconds: i64) -> String {
    time::rfc3339(START + seconds * SECOND)
}

fn between(from: i64, to: i64) -> String {
    format!("from={}&to={}", at(from), at(to))
}

#[track_caller]
fn api(agent: &Agent, request: &str) -> Value {
    let body = agent.get(&format!("api/v1/{request}"));
    serde_json::from_str(&body).unwrap_or_else(|_| panic!("{request}: {body}"))
}

/// The seconds after the start that something with a `start` and an `end` covers.
fn seconds_of(interval: &Value) -> [i64; 2] {
    let span: Span = serde_json::from_value(interval.clone()).unwrap();
    [span.start, span.end].map(|time| (time - START) / SECOND)
}

fn sum(counts: &Value) -> u64 {
    list(counts).iter().filter_map(Value::as_u64).sum()
}

/// The ids of the findings that need action.
fn faults(findings: &Value) -> Vec<String> {
    let serious = list(findings)
        .iter()
        .filter(|found| found["severity"] != "info");
    serious.map(|found| text(&found["id"]).to_owned()).collect()
}

fn faults_shown(agent: &Agent, when: &str) -> Vec<String> {
    faults(&api(agent, &format!("overview?{when}"))["findings"]["items"])
}
