//! Prometheus's text format, as node_exporter and UFM Telemetry serve it.

mod link_layers;
mod names;
mod node_exporter;
mod sample;
mod ufm;

pub use link_layers::is_ethernet_device;

use super::reader::{Outcome, Reader};
use crate::part::Part;
use node_exporter::Scrapes;
use sample::Sample;

/// How a scrape of node_exporter begins, whole or filtered.
const FIRST_METRICS: [&str; 4] = [
    "go_gc_duration_seconds",
    names::PREFIX,
    "node_time_seconds",
    "node_uname_info",
];

/// Whether a scrape can begin with this line.
pub fn opens(line: &str) -> bool {
    let metric = described_metric(line).unwrap_or(line);
    if FIRST_METRICS.iter().any(|name| metric.starts_with(name)) {
        return metric != line || Sample::parse(line).is_some();
    }

    line.contains('{') && Sample::parse(line).is_some_and(|sample| ufm::names_port(&sample))
}

fn described_metric(line: &str) -> Option<&str> {
    line.strip_prefix("# HELP ")
        .or_else(|| line.strip_prefix("# TYPE "))
}

/// Reads any number of scrapes.
#[derive(Default)]
pub struct MetricsReader {
    scrapes: Scrapes,
    ufm: ufm::Ports,
}

impl Reader for MetricsReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if described_metric(line).is_some() {
            return Outcome::Taken;
        }

        let result = match Sample::parse(line) {
            Some(sample) if ufm::names_port(&sample) => self.ufm.read(&sample, part),
            Some(sample) => self.scrapes.read(&sample, part),
            None if line.starts_with(names::PREFIX) || line.contains("port_num=") => None,
            None => return Outcome::Foreign,
        };

        // Each line is the only word on its counter or state.
        if result.is_none() {
            part.report_loss(part.line, "this sample is damaged; save the scrape again");
        }
        Outcome::Taken
    }

    fn finish(&mut self, part: &mut Part) {
        self.scrapes.finish(part);

        if part.topology.nodes().is_empty() {
            let message = "the scrape has no node_infiniband metrics; check that the host has \
                           its adapters, and that node_exporter's infiniband collector is on";
            part.report_loss(part.line, message);
        }
    }
}
