//! Fetching a span in queries that are small enough for the server.

use super::agent::Agent;
use super::client::{self, Range, ReadBackError};
use super::series::Stored;
use super::{counters, processes};
use crate::Endpoint;
use crate::families::{
    AGENT_INFO, INFO, MANAGER_PRIORITY, NEIGHBOUR_INFO, NETDEV_INFO, READ_TIME, UP,
};
use crate::text::PREFIX;
use fabtop_model::{Collector, Nanos, hostlist, limits};
use std::collections::{BTreeMap, BTreeSet};

/// So many agents or switches are asked for at once.
pub const NODES_PER_QUERY: usize = 50;

/// A host's processes may have 10,000 series, each of which comes with all its labels.
const HOSTS_PER_QUERY: usize = 16;

/// The step from one query to the next grows or shrinks so that each brings about this many.
const SAMPLES_PER_QUERY: usize = 1_000_000;

const FIRST_STEP_MILLIS: i64 = 10_000;
const MIN_STEP_MILLIS: i64 = 1000;
const MAX_STEP_MILLIS: i64 = 3_600_000;

/// Where there are no samples, nothing tells how dense the next will be, so steps stay short.
const MAX_BLIND_STEP_MILLIS: i64 = 120_000;

/// One collector for each agent that stored anything between the two times.
///
/// With `hosts`, only their processes are fetched. Every port is, since a cause may lie anywhere.
pub fn read_back(
    endpoint: &Endpoint,
    since: Nanos,
    until: Nanos,
    hosts: Option<&BTreeSet<String>>,
) -> Result<Vec<Box<dyn Collector>>, ReadBackError> {
    let span = Range::between(since, until);
    let instances = client::label_values(endpoint, "instance", "fabtop_agent_info", span)?;

    let mut collectors: Vec<Box<dyn Collector>> = Vec::new();
    let mut samples = 0;
    let mut applications = fetch_applications(endpoint, hosts, span, &mut samples)?;

    for group in instances.chunks(NODES_PER_QUERY) {
        let agents = fetch(endpoint, &selector(group), "instance", span, &mut samples)?;

        for (instance, mut stored) in agents {
            stored.extend(applications.remove(&instance).unwrap_or_default());
            if let Some(agent) = Agent::new(stored) {
                collectors.push(Box::new(agent));
            }
        }
    }

    // Of these agents the database has kept nothing else.
    for agent in applications.into_values().filter_map(Agent::new) {
        collectors.push(Box::new(agent));
    }

    tracing::info!(agents = collectors.len(), samples, "read from Prometheus");
    if collectors.is_empty() {
        return Err(ReadBackError::Empty);
    }

    Ok(collectors)
}

/// The series of the processes on these hosts, or on all, by their agent.
fn fetch_applications(
    endpoint: &Endpoint,
    wanted: Option<&BTreeSet<String>>,
    span: Range,
    total_samples: &mut usize,
) -> Result<BTreeMap<String, Stored>, ReadBackError> {
    let metrics = format!("__name__=~\"{PREFIX}({})\"", processes::METRICS.join("|"));

    let mut hosts = client::label_values(endpoint, "host", &format!("{{{metrics}}}"), span)?;
    if let Some(wanted) = wanted {
        hosts.retain(|host| hostlist::has(wanted, host));
    }

    let mut agents = BTreeMap::<String, Stored>::new();
    for group in hosts.chunks(HOSTS_PER_QUERY) {
        let selector = format!("{{{metrics},{}}}", one_of("host", group));

        for (instance, stored) in fetch(endpoint, &selector, "instance", span, total_samples)? {
            agents.entry(instance).or_default().extend(stored);
        }
    }

    Ok(agents)
}

/// The series over the span, by their value of `label`. The samples are added to `total_samples`.
pub fn fetch(
    endpoint: &Endpoint,
    selector: &str,
    label: &str,
    span: Range,
    total_samples: &mut usize,
) -> Result<BTreeMap<String, Stored>, ReadBackError> {
    let mut agents = BTreeMap::<String, Stored>::new();
    let mut after = span.after;
    let mut step = FIRST_STEP_MILLIS;

    while after < span.end {
        let end = (after + step).min(span.end);
        let range = Range { after, end };
        let mut new_samples = 0;

        for mut series in client::select(endpoint, selector, range)? {
            let samples = series.samples(range);
            new_samples += samples.len();

            let instance = series.metric.0.remove(label).unwrap_or_default();
            let stored = agents.entry(instance).or_default();
            stored.entry(series.metric).or_default().extend(samples);
        }
        tracing::debug!(?range, new_samples, "queried Prometheus");

        *total_samples += new_samples;
        if *total_samples > limits::SERIES {
            return Err(ReadBackError::TooManySamples);
        }

        after = end;
        step = next_step(step, new_samples);
    }

    Ok(agents)
}

fn next_step(step: i64, samples: usize) -> i64 {
    if samples > SAMPLES_PER_QUERY {
        (step / 2).max(MIN_STEP_MILLIS)
    } else if samples == 0 {
        (step * 2).min(MAX_BLIND_STEP_MILLIS).max(step)
    } else {
        (step * 2).min(MAX_STEP_MILLIS)
    }
}

/// Selects every metric of these instances that is read back, except applications'.
fn selector(instances: &[String]) -> String {
    let mut metrics = vec![
        AGENT_INFO.name,
        INFO.name,
        UP.name,
        MANAGER_PRIORITY.name,
        READ_TIME.name,
        NETDEV_INFO.name,
        NEIGHBOUR_INFO.name,
    ];
    metrics.extend(counters::METRICS);
    let metrics = metrics.join("|");

    let instances = one_of("instance", instances);
    format!("{{__name__=~\"{PREFIX}({metrics})\",{instances}}}")
}

/// The matcher for a label that has exactly one of these values.
pub fn one_of(label: &str, values: &[String]) -> String {
    let values: Vec<String> = values.iter().map(|value| escape_regex(value)).collect();
    regex_matcher(label, &values.join("|"))
}

/// The matcher for a label whose whole value fits a regular expression.
pub fn regex_matcher(label: &str, regex: &str) -> String {
    // PromQL quotes a string as JSON does.
    format!("{label}=~{}", serde_json::Value::from(regex))
}

/// The regular expression that only this text fits.
pub fn escape_regex(text: &str) -> String {
    let mut escaped = String::new();

    for letter in text.chars() {
        if letter.is_ascii_punctuation() {
            escaped.push('\\');
        }
        escaped.push(letter);
    }

    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_is_matched_literally() {
        let selector = selector(&["n1.site:9683".into(), "a\"b".into()]);

        assert!(selector.ends_with(r#",instance=~"n1\\.site\\:9683|a\\\"b"}"#));
    }

    #[test]
    fn the_step_follows_the_density_of_samples() {
        assert_eq!(next_step(10_000, 2_000_000), 5000);
        assert_eq!(next_step(100_000, 50), 200_000);
        assert_eq!(next_step(100_000, 0), 120_000);
        assert_eq!(next_step(400_000, 0), 400_000);
    }
}
