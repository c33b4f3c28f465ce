//! Rebuilding each agent's topology and raw counters from what it stored.

use crate::Endpoint;
use crate::families::{
    APP_EVENTS, ERRORS, INFO, LANE_STALL, LANE_WAIT, READ_TIME, RECEIVED, SATURATED, SENT, WAIT,
};
use fabtop_model::{
    Collector, Counter, CounterSet, Frame, Layout, LinkLayer, Nanos, NodeKind, Problem, Process,
    Rate, Subject, Topology, catalogue, limits, tofu,
};
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

const AGENTS_IN_QUERY: usize = 50;
const MOST_RESPONSE_BYTES: u64 = 256 << 20;
/// A query's span grows or shrinks so that it brings about this many samples.
const SAMPLES_IN_QUERY: usize = 1_000_000;

type Labels = BTreeMap<String, String>;
/// Each series' samples, by time in milliseconds.
type Stored = BTreeMap<Labels, Vec<(i64, f64)>>;

#[derive(Deserialize)]
struct Answer<T> {
    data: T,
}

#[derive(Deserialize)]
struct Matrix {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    metric: Labels,
    values: Vec<(f64, String)>,
}

fn ask<T: serde::de::DeserializeOwned>(
    endpoint: &Endpoint,
    route: &str,
    query: &[(&str, &str)],
) -> Result<T, String> {
    let request = endpoint
        .authorize(
            endpoint
                .agent
                .get(format!("{}/api/v1/{route}", endpoint.url)),
        )
        .query_pairs(query.iter().copied());
    let mut response = request.call().map_err(|error| {
        format!("cannot be reached: {error}; check the URL, and for TLS --prometheus-ca-file")
    })?;
    let status = response.status().as_u16();
    let body = std::io::BufReader::new(
        response
            .body_mut()
            .with_config()
            .limit(MOST_RESPONSE_BYTES)
            .reader(),
    );
    match status {
        200 => serde_json::from_reader::<_, Answer<T>>(body).map(|answer| answer.data).map_err(|error| {
            format!("gave an answer that is too large or not Prometheus's ({error}); give the server's base URL")
        }),
        401 | 403 => {
            Err(format!("refused with status {status}; set FABTOP_PROMETHEUS_TOKEN or FABTOP_PROMETHEUS_BASIC"))
        }
        _ => Err(format!("answered with status {status}; give the server's base URL, or a shorter span")),
    }
}

/// One source for each agent that stored anything in the span.
pub fn read_back(
    endpoint: &Endpoint,
    since: Nanos,
    until: Nanos,
) -> Result<Vec<Box<dyn Collector>>, String> {
    let (since, until, seconds) = (since / 1_000_000, until / 1_000_000, |time: i64| {
        format!("{:.3}", time as f64 / 1e3)
    });
    let instances: Vec<String> = ask(
        endpoint,
        "label/instance/values",
        &[
            ("match[]", "fabtop_agent_info"),
            ("start", &seconds(since)),
            ("end", &seconds(until)),
        ],
    )?;
    let names = [
        INFO, READ_TIME, SATURATED, SENT, RECEIVED, WAIT, LANE_WAIT, LANE_STALL, ERRORS, APP_EVENTS,
    ]
    .map(|family| family.0)
    .join("|");
    let (mut sources, mut total) = (Vec::<Box<dyn Collector>>::new(), 0);
    for some in instances.chunks(AGENTS_IN_QUERY) {
        let literal = |name: &String| {
            name.chars()
                .map(|c| {
                    if c.is_ascii_punctuation() {
                        format!("\\{c}")
                    } else {
                        c.into()
                    }
                })
                .collect::<String>()
        };
        let pattern =
            serde_json::Value::from(some.iter().map(literal).collect::<Vec<_>>().join("|"));
        let (mut agents, mut start, mut span) =
            (BTreeMap::<String, Stored>::new(), since - 1, 10_000);
        while start < until {
            let (end, before) = ((start + span).min(until), total);
            let query = format!(
                "{{__name__=~\"fabtop_({names}|agent_info)\",instance=~{pattern}}}[{}s]",
                (end - start) / 1000 + 1
            );
            for mut series in ask::<Matrix>(
                endpoint,
                "query",
                &[("query", &query), ("time", &seconds(end))],
            )?
            .result
            {
                let samples = agents
                    .entry(series.metric.remove("instance").unwrap_or_default())
                    .or_default()
                    .entry(series.metric)
                    .or_default();
                let known = samples.len();
                samples.extend(
                    series
                        .values
                        .iter()
                        .filter_map(|(time, value)| {
                            Some(((time * 1e3).round() as i64, value.parse().ok()?))
                        })
                        .filter(|(time, _)| (start + 1..=end).contains(time)),
                );
                total += samples.len() - known;
            }
            if total > limits::SERIES {
                return Err(format!(
                    "holds more than {} samples in that span; narrow it with --since and --until",
                    limits::SERIES
                ));
            }
            (start, span) = (
                end,
                if total - before > SAMPLES_IN_QUERY {
                    (span / 2).max(1000)
                } else if total == before {
                    (span * 2).min(120_000).max(span)
                } else {
                    (span * 2).min(3_600_000)
                },
            );
        }
        sources.extend(
            agents
                .into_values()
                .filter_map(|stored| Some(Box::new(Agent::new(stored)?) as Box<dyn Collector>)),
        );
    }
    if sources.is_empty() {
        Err("holds no samples of `fabtop serve` in that span; check --since and --until".into())
    } else {
        Ok(sources)
    }
}

struct Agent {
    layout: Arc<Layout>,
    /// The times of its scrapes that are still to be read, latest first.
    times: Vec<i64>,
    /// By slot.
    values: Vec<Vec<(i64, f64)>>,
    /// By owner: when it was really read, which may be well before the scrape.
    read_times: Vec<Vec<(i64, f64)>>,
}

fn port(
    labels: &Labels,
    node: &str,
    number: &str,
    topology: &mut Topology,
) -> Option<fabtop_model::PortId> {
    let node = topology.node(labels.get(node)?.clone(), NodeKind::Adapter);
    Some(topology.port(node, labels.get(number)?.parse().ok()?))
}

fn describe(labels: &Labels, topology: &mut Topology) -> Option<()> {
    let (id, get) = (port(labels, "node", "port", topology)?, |name: &str| {
        labels.get(name).map_or("", String::as_str)
    });
    let own = &mut topology[id];
    (own.link_layer, own.tick, own.stated_gbps) = (
        LinkLayer::named(get("link_layer")),
        get("tick_field").parse().ok(),
        get("rate")
            .strip_suffix(" Gb/s")
            .and_then(|gbps| gbps.parse().ok()),
    );
    own.rate = if own.link_layer == LinkLayer::Tofu {
        Some(tofu::RATE)
    } else {
        Rate::parse(get("rate"))
    };
    let node = own.node;
    let node = &mut topology[node];
    node.kind = [NodeKind::Switch, NodeKind::Router]
        .into_iter()
        .find(|kind| kind.name() == get("kind"))
        .unwrap_or_default();
    (node.description, node.device_id, node.local) = (
        get("description").into(),
        get("device_id").parse().unwrap_or(0),
        labels
            .get("device")
            .map(|device| (get("host").into(), device.clone()))
            .map(|(host, device)| fabtop_model::LocalDevice { host, device }),
    );
    let peer = port(labels, "peer_node", "peer_port", topology)?;
    topology.connect(id, peer).then_some(())
}

fn counter(family: &str, labels: &Labels) -> Option<Counter> {
    let name = match family {
        _ if family == SENT.0 => "PortXmitData".into(),
        _ if family == RECEIVED.0 => "PortRcvData".into(),
        _ if family == WAIT.0 => "PortXmitWait".into(),
        _ if family == LANE_WAIT.0 => format!("PortVLXmitWait{}", labels.get("lane")?),
        _ if family == LANE_STALL.0 => format!("zero_credit_cycles_vc{}", labels.get("lane")?),
        _ if family == APP_EVENTS.0 => return Some(Counter::plain(labels.get("counter")?)),
        _ => labels.get("counter")?.clone(),
    };
    // Only a counter that is stuck keeps its narrow width, so that it reads as stuck.
    Some(if family == SATURATED.0 {
        catalogue::counter(&name)
    } else {
        Counter {
            wraps: false,
            ..catalogue::counter(&name).wide()
        }
    })
}

impl Agent {
    fn new(stored: Stored) -> Option<Agent> {
        let (mut topology, mut times, mut read_times) =
            (Topology::default(), Vec::new(), HashMap::new());
        let (mut owners, mut places) = (
            Vec::<(Subject, Vec<(Counter, Vec<(i64, f64)>)>)>::new(),
            HashMap::new(),
        );
        // The latest come first, so that the cabling is that of the span's end.
        let mut stored: Vec<_> = stored
            .into_iter()
            .filter(|(_, samples)| !samples.is_empty())
            .collect();
        stored.sort_by_key(|(_, samples)| std::cmp::Reverse(samples.last().map(|sample| sample.0)));
        for (labels, mut samples) in stored {
            let family = labels
                .get("__name__")
                .and_then(|name| name.strip_prefix("fabtop_"))
                .unwrap_or("");
            let process = || {
                Some(Subject::Process(Box::new(Process {
                    host: labels.get("host")?.clone(),
                    pid: labels.get("pid")?.parse().ok()?,
                    command: labels.get("command").cloned().unwrap_or_default(),
                    ..Process::default()
                })))
            };
            match (
                family,
                port(&labels, "node", "port", &mut topology)
                    .map(Subject::Port)
                    .or_else(process),
            ) {
                ("agent_info", _) => {
                    topology.simulated |=
                        labels.get("simulated").is_some_and(|value| value == "true");
                    times.extend(samples.iter().map(|sample| sample.0));
                }
                (_, Some(Subject::Port(port))) if family == INFO.0 => {
                    _ = topology[port]
                        .rate
                        .is_none()
                        .then(|| describe(&labels, &mut topology))
                }
                (_, Some(subject)) if family == READ_TIME.0 => {
                    drop(read_times.insert(subject, samples))
                }
                (_, Some(subject)) => {
                    let Some(counter) = counter(family, &labels) else {
                        continue;
                    };
                    samples.iter_mut().for_each(|sample| {
                        sample.1 = if family == SATURATED.0 {
                            counter.top() as f64
                        } else {
                            (sample.1 / counter.scale).round()
                        }
                    });
                    let at = *places
                        .entry(subject.clone())
                        .or_insert_with(|| (owners.len(), owners.push((subject, Vec::new()))).0);
                    match owners[at]
                        .1
                        .iter_mut()
                        .find(|(known, _)| known.name == counter.name)
                    {
                        Some((known, all)) => {
                            known.bits = known.bits.min(counter.bits);
                            all.extend(samples);
                            all.sort_by_key(|sample| sample.0);
                        }
                        None => owners[at].1.push((counter, samples)),
                    }
                }
                _ => {}
            }
        }
        times.sort_by_key(|&time| std::cmp::Reverse(time));
        let read_times = owners
            .iter()
            .map(|(subject, _)| read_times.remove(subject).unwrap_or_default())
            .collect();
        let sets: Vec<_> = owners
            .iter()
            .map(|(subject, series)| {
                (
                    subject.clone(),
                    CounterSet::new(series.iter().map(|(counter, _)| counter.clone()).collect()),
                )
            })
            .collect();
        let values = owners
            .into_iter()
            .flat_map(|(_, series)| series)
            .map(|(_, samples)| samples)
            .collect();
        (!times.is_empty()).then(|| Agent {
            layout: Layout::new(Arc::new(topology), sets),
            times,
            values,
            read_times,
        })
    }
}

impl Collector for Agent {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, _: &mut Vec<Problem>) -> bool {
        let Some(time) = self.times.pop() else {
            return false;
        };
        let at = |samples: &[(i64, f64)]| {
            samples
                .binary_search_by_key(&time, |sample| sample.0)
                .ok()
                .map(|at| samples[at].1)
        };
        frame.reset(&self.layout, time * 1_000_000);
        self.read_times
            .iter()
            .enumerate()
            .filter_map(|(owner, samples)| Some((owner, at(samples)?)))
            .for_each(|(owner, seconds)| frame.times[owner] = (seconds * 1e9) as Nanos);
        self.values
            .iter()
            .enumerate()
            .filter_map(|(slot, samples)| Some((slot, at(samples)?)))
            .for_each(|(slot, raw)| frame.set(slot, raw as u64));
        true
    }
}
