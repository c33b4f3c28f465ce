//! One agent's stored series as a collector, which gives a frame for each scrape.

use super::counters::{RawSeries, separate_buckets};
use super::ports;
use super::series::{LabelSet, Sample, Stored, value_at};
use crate::families::{AGENT_INFO, INFO, READ_TIME};
use fabtop_model::{Collector, CounterSet, Frame, Layout, Nanos, Problem, Subject, Topology, time};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

const MILLISECOND: Nanos = time::SECOND / 1000;

/// What one `fabtop serve` stored.
pub struct Agent {
    layout: Arc<Layout>,
    /// The times, in milliseconds, of the scrapes that are still to be read.
    scrapes: BTreeSet<i64>,
    /// The raw values of each slot.
    values: Vec<Vec<Sample<u64>>>,
    /// When each owner was really read, in seconds. That may be well before the scrape.
    read_times: Vec<Vec<Sample>>,
}

impl Agent {
    /// Returns `None` if the series hold no scrape.
    pub fn new(stored: Stored) -> Option<Agent> {
        let mut series: Vec<_> = stored.into_iter().collect();
        series.retain(|(_, samples)| !samples.is_empty());

        // The latest come first, so that the cabling is that of the span's end.
        series.sort_by_key(|(_, samples)| Reverse(samples.last().map(|sample| sample.millis)));

        let mut builder = Builder::default();
        for (labels, samples) in series {
            builder.add(&labels, samples);
        }

        if builder.scrapes.is_empty() {
            return None;
        }

        Some(builder.finish())
    }
}

impl Collector for Agent {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, _: &mut Vec<Problem>) -> bool {
        let Some(millis) = self.scrapes.pop_first() else {
            return false;
        };
        frame.reset(&self.layout, millis.saturating_mul(MILLISECOND));

        for (owner, samples) in self.read_times.iter().enumerate() {
            if let Some(seconds) = value_at(samples, millis) {
                frame.times[owner] = (seconds * 1e9) as Nanos;
            }
        }

        for (slot, samples) in self.values.iter().enumerate() {
            if let Some(raw) = value_at(samples, millis) {
                frame.set(slot, raw);
            }
        }

        true
    }
}

#[derive(Default)]
struct Builder {
    topology: Topology,
    scrapes: BTreeSet<i64>,
    /// The subjects that have counters, in the order in which they were met.
    subjects: Vec<Subject>,
    series: HashMap<Subject, Vec<RawSeries>>,
    read_times: HashMap<Subject, Vec<Sample>>,
}

impl Builder {
    fn add(&mut self, labels: &LabelSet, samples: Vec<Sample>) {
        let metric = labels.metric();

        // Every scrape has this series, so its samples tell when the scrapes were.
        if metric == AGENT_INFO.name {
            self.topology.simulated |= labels.text("simulated") == "true";
            self.scrapes
                .extend(samples.iter().map(|sample| sample.millis));
            return;
        }

        let Some(subject) = ports::subject(labels, &mut self.topology) else {
            return;
        };

        if metric == INFO.name {
            self.add_info(&subject, labels);
        } else if metric == READ_TIME.name {
            self.read_times.insert(subject, samples);
        } else if let Some(series) = RawSeries::new(labels, samples) {
            self.add_counter(subject, series);
        }
    }

    /// The latest description that gives a rate stands, since it is of the link when it was up.
    fn add_info(&mut self, subject: &Subject, labels: &LabelSet) {
        if let Subject::Port(port) = *subject
            && self.topology[port].rate_name().is_none()
        {
            ports::describe(port, labels, &mut self.topology);
        }
    }

    fn add_counter(&mut self, subject: Subject, series: RawSeries) {
        if !self.series.contains_key(&subject) {
            self.subjects.push(subject.clone());
        }

        let known = self.series.entry(subject).or_default();
        let name = &series.counter.name;

        match known.iter_mut().find(|known| known.counter.name == *name) {
            Some(same_counter) => same_counter.merge(series),
            None => known.push(series),
        }
    }

    fn finish(mut self) -> Agent {
        let mut owners = Vec::new();
        let mut values = Vec::new();
        let mut read_times = Vec::new();

        for subject in self.subjects {
            let mut all_series = self.series.remove(&subject).unwrap_or_default();
            separate_buckets(&mut all_series);

            let mut counters = Vec::new();
            for series in all_series {
                counters.push(series.counter);
                values.push(series.samples);
            }

            read_times.push(self.read_times.remove(&subject).unwrap_or_default());
            owners.push((subject, CounterSet::new(counters)));
        }

        Agent {
            layout: Layout::new(Arc::new(self.topology), owners),
            scrapes: self.scrapes,
            values,
            read_times,
        }
    }
}
