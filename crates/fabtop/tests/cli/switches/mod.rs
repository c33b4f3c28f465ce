//! Switches' and hosts' counters from other exporters, through a real Prometheus.
//!
//! The samples are loaded with their cases' own times, so that a busy machine changes no rate.

mod presets;
mod snmp;

use crate::as_ethernet::{EthernetCase, Interface, Reading};
use crate::service::Database;
use crate::support::{Folder, Run, list};
use fabtop_lab::{Daemon, eventually};
use fabtop_model::{Nanos, PortRef, time};
use serde_json::json;
use std::fmt::Write;

/// When the small case's first reading was taken.
const START: Nanos = 1_700_000_000 * time::SECOND;

const BYTES_PER_SECOND: f64 = 12.5e9;

/// Three hosts send to gpu03, so the root is `leaf02[Ethernet1]`.
///
/// Each cable has its ends, the share of its rate that goes from the first to the second, and the
/// share of the time that the first is paused.
const INCAST: [(&str, &str, f64, f64); 6] = [
    ("gpu01 eth2", "leaf01 Ethernet1", 0.25, 0.75),
    ("gpu02 eth2", "leaf01 Ethernet2", 0.25, 0.75),
    ("leaf01 Ethernet9", "spine01 Ethernet1", 0.5, 0.5),
    ("spine01 Ethernet2", "leaf02 Ethernet9", 0.5, 0.5),
    ("gpu04 eth2", "leaf02 Ethernet2", 0.5, 0.5),
    ("leaf02 Ethernet1", "gpu03 eth2", 1.0, 0.0),
];

/// Each system is read at a moment of its own.
fn small_incast() -> EthernetCase {
    let end = |name: &str, peer, [sent, received, paused]: [f64; 3]| {
        let (system, name) = name.split_once(' ').unwrap();
        let delay = system.bytes().map(i64::from).sum::<i64>() * 3 % 10;

        let reading = |step: i64| {
            let seconds = delay + 10 * step;
            let count = |rate: f64| 1000 + (rate * seconds as f64) as u64;
            Reading {
                time: START + seconds * time::SECOND,
                octets_out: count(sent * BYTES_PER_SECOND),
                octets_in: count(received * BYTES_PER_SECOND),
                paused_microseconds: count(paused * 1e6),
            }
        };

        Interface {
            system: system.into(),
            name: name.into(),
            is_on_switch: !system.starts_with("gpu"),
            gbps: 100.0,
            peer,
            readings: (0..4).map(reading).collect(),
            original: PortRef {
                node: system.to_owned().into(),
                port: 1.into(),
            },
        }
    };

    let mut interfaces = Vec::new();
    for (near, far, sent, paused) in INCAST {
        let first = interfaces.len();
        interfaces.push(end(near, first + 1, [sent, 0.0, paused]));
        interfaces.push(end(far, first, [0.0, sent, 0.0]));
    }

    EthernetCase { interfaces }
}

fn small_root() -> PortRef {
    serde_json::from_value(json!({"node": "leaf02", "port": "Ethernet1"})).unwrap()
}

/// Samples for Prometheus to load.
#[derive(Default)]
struct Samples(Vec<(Nanos, String)>);

impl Samples {
    /// Adds the lines of an exporter's answer, with the labels that its scrape would add.
    fn scrape(&mut self, time: Nanos, target_labels: &str, answer: &str) {
        for line in answer.lines().filter(|line| !line.starts_with('#')) {
            let line = match line.split_once('{') {
                Some((name, rest)) => format!("{name}{{{target_labels},{rest}"),
                None => line.replacen(' ', &format!("{{{target_labels}}} "), 1),
            };
            self.0.push((time, line));
        }
    }

    /// Starts a Prometheus that holds them.
    fn serve(mut self, folder: &Folder) -> Server {
        self.0.sort_by_key(|(time, _)| *time);

        let mut text = String::new();
        for (time, line) in &self.0 {
            writeln!(text, "{line} {}", time / time::SECOND).unwrap();
        }
        folder.write("samples", text + "# EOF\n");
        folder.tool("promtool tsdb create-blocks-from openmetrics samples data");

        let database = Database::new(folder);
        let prometheus = database.start_prometheus(&json!({}));
        eventually("Prometheus", || database.count("up").is_some());

        let since = time::rfc3339(self.0[0].0);
        let until = time::rfc3339(self.0[self.0.len() - 1].0);
        Server {
            flags: format!(
                "--prometheus {} --since {since} --until {until}",
                database.url
            ),
            _prometheus: prometheus,
        }
    }
}

struct Server {
    /// The flags that read all of its samples.
    flags: String,
    _prometheus: Daemon,
}

/// The ports of every warning. Each must be the root of an incast.
#[track_caller]
fn roots(result: &Run) -> Vec<PortRef> {
    assert_eq!(result.status, 1, "{}{}", result.out, result.err);
    assert_eq!(
        result.checks(),
        ["congestion-root incast"],
        "{}",
        result.out
    );

    let mut ports = Vec::new();
    for finding in result.warnings() {
        let port = |value: &serde_json::Value| serde_json::from_value::<PortRef>(value.clone());
        ports.extend(
            list(&finding["ports"])
                .iter()
                .map(|value| port(value).unwrap()),
        );
    }

    ports
}
