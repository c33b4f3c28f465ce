//! One agent's stored series as a collector, which gives a frame for each scrape.

use super::counters::{RawSeries, drop_repeats, separate_buckets};
use super::inventory::Inventory;
use super::ports;
use super::processes::{self, ProcessSeries, StoredProcess};
use super::series::{LabelSet, MILLISECOND, Sample, Stored, value_at};
use crate::families::{
    AGENT_INFO, APP_RANKS_DROPPED, INFO, MANAGER_PRIORITY, NEIGHBOUR_INFO, NETDEV_INFO, READ_TIME,
    UP,
};
use fabtop_model::{
    Collector, CounterSet, Frame, Layout, Nanos, PortRef, Problem, Subject, Topology,
};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

const RANKS_DROPPED: &str =
    "its agent left out the counters of some ranks; raise --max-app-series of `fabtop serve`";

/// What one `fabtop serve` stored.
pub struct Agent {
    inventory: Inventory,
    /// All ports that had counters at any time in the span.
    whole: Arc<Layout>,
    /// The layout at the last scrape that was read, or at first that at the span's end.
    layout: Arc<Layout>,
    /// For each port of `layout`, its index in `whole`. The ports come before the processes.
    origins: Vec<usize>,
    /// Every process that ran at any time in the span.
    processes: Vec<StoredProcess>,
    /// For each process of `layout`, its index in `processes`.
    running: Vec<usize>,
    /// The scrapes at which the processes or their counters are others than before.
    process_changes: BTreeSet<i64>,
    /// What the first reading reports.
    problems: Vec<Problem>,
    /// The scrapes at which the topology is another than before.
    changes: BTreeSet<i64>,
    /// The times, in milliseconds, of the scrapes that are still to be read.
    scrapes: BTreeSet<i64>,
    /// The raw values of each slot of `whole`.
    values: Vec<Vec<Sample<u64>>>,
    /// When each owner was really read, in seconds. That may be well before the scrape.
    read_times: Vec<Vec<Sample>>,
}

impl Agent {
    /// Returns `None` if the series hold no scrape.
    pub fn new(stored: Stored) -> Option<Agent> {
        let mut builder = Builder::default();
        for (labels, samples) in stored {
            if !samples.is_empty() {
                builder.add(labels, samples);
            }
        }

        let last_scrape = *builder.scrapes.last()?;
        let mut agent = builder.finish();
        agent.move_to(last_scrape);
        Some(agent)
    }

    /// Lays the counters out on the topology of one scrape.
    fn move_to(&mut self, millis: i64) {
        let whole = &self.whole;
        let reference = |port| whole.topology.reference(port);

        let counted: Vec<PortRef> = whole.ports().map(|(_, port)| reference(port)).collect();
        let topology = self.inventory.at(millis, &counted);

        let mut owners = Vec::new();
        self.origins.clear();

        for (index, owner) in whole.owners.iter().enumerate() {
            let subject = match owner.port() {
                Some(port) => topology.find_port(&reference(port)).map(Subject::Port),
                None => Some(owner.subject.clone()),
            };

            if let Some(subject) = subject {
                owners.push((subject, owner.set.clone()));
                self.origins.push(index);
            }
        }

        self.lay_out(Arc::new(topology), owners, millis);
    }

    /// Changes the processes to those of one scrape. The topology keeps its identity.
    fn move_processes_to(&mut self, millis: i64) {
        let ports = self.layout.owners[..self.origins.len()].iter();
        let ports = ports.map(|owner| (owner.subject.clone(), owner.set.clone()));

        self.lay_out(self.layout.topology.clone(), ports.collect(), millis);
    }

    /// Makes the layout of the ports in `owners`, and of the processes that ran at one scrape.
    fn lay_out(
        &mut self,
        topology: Arc<Topology>,
        mut owners: Vec<(Subject, Arc<CounterSet>)>,
        millis: i64,
    ) {
        self.running.clear();

        for (index, process) in self.processes.iter().enumerate() {
            if let Some(owner) = process.owner_at(millis) {
                owners.push(owner);
                self.running.push(index);
            }
        }

        self.layout = Layout::new(topology, owners);
    }
}

impl Collector for Agent {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        problems.append(&mut self.problems);

        let Some(millis) = self.scrapes.pop_first() else {
            return false;
        };
        if self.changes.contains(&millis) {
            self.move_to(millis);
        } else if self.process_changes.contains(&millis) {
            self.move_processes_to(millis);
        }
        frame.reset(&self.layout, millis.saturating_mul(MILLISECOND));

        for (index, &origin) in self.origins.iter().enumerate() {
            if let Some(seconds) = value_at(&self.read_times[origin], millis) {
                frame.times[index] = (seconds * 1e9) as Nanos;
            }

            let values = &self.values[self.whole.owners[origin].slots()];
            for (slot, samples) in self.layout.owners[index].slots().zip(values) {
                if let Some(raw) = value_at(samples, millis) {
                    frame.set(slot, raw);
                }
            }
        }

        for (index, &process) in (self.origins.len()..).zip(&self.running) {
            self.processes[process].fill(millis, frame, index);
        }

        true
    }
}

#[derive(Default)]
struct Builder {
    /// Every port that any series names, with nothing known of it.
    topology: Topology,
    inventory: Inventory,
    scrapes: BTreeSet<i64>,
    /// The subjects that have counters, in the order in which they were met.
    subjects: Vec<Subject>,
    series: HashMap<Subject, Vec<RawSeries>>,
    read_times: HashMap<Subject, Vec<Sample>>,
    processes: ProcessSeries,
    problems: Vec<Problem>,
}

impl Builder {
    fn add(&mut self, labels: LabelSet, samples: Vec<Sample>) {
        let metric = labels.metric();

        // Every scrape has this series, so its samples tell when the scrapes were.
        if metric == AGENT_INFO.name {
            self.inventory.simulated |= labels.text("simulated") == "true";
            self.scrapes
                .extend(samples.iter().map(|sample| sample.millis));
            return;
        }

        if metric == MANAGER_PRIORITY.name {
            self.inventory.add_manager(&labels, samples);
            return;
        }

        if metric == APP_RANKS_DROPPED.name {
            let problem = Problem::unusable(labels.text("host"), RANKS_DROPPED);
            self.problems.push(problem);
            return;
        }

        // A database may keep nothing but these, so they tell of scrapes too.
        if processes::METRICS.contains(&metric) {
            self.scrapes
                .extend(samples.iter().map(|sample| sample.millis));
            self.processes.add(&labels, samples);
            return;
        }

        match ports::subject(&labels, &mut self.topology) {
            Some(Subject::Port(port)) if metric == INFO.name => {
                let port = self.topology.reference(port);
                self.inventory.add_info(port, labels, samples);
            }
            Some(Subject::Port(port))
                if [NETDEV_INFO.name, NEIGHBOUR_INFO.name].contains(&metric) =>
            {
                let port = self.topology.reference(port);
                self.inventory.add_netdev(port, labels, samples);
            }
            Some(Subject::Port(port)) if metric == UP.name => {
                let port = self.topology.reference(port);
                self.inventory.add_up(port, samples);
            }
            Some(subject) if metric == READ_TIME.name => {
                self.read_times.insert(subject, samples);
            }
            Some(subject) => {
                if let Some(series) = RawSeries::new(&labels, samples) {
                    self.add_counter(subject, series);
                }
            }
            None => {}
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
            drop_repeats(&mut all_series);
            separate_buckets(&mut all_series);

            let mut counters = Vec::new();
            for series in all_series {
                counters.push(series.counter);
                values.push(series.samples);
            }

            read_times.push(self.read_times.remove(&subject).unwrap_or_default());
            owners.push((subject, CounterSet::new(counters)));
        }

        // Reading begins by going back from the topology of the span's end.
        let mut changes = self.inventory.changes(&self.scrapes);
        if !changes.is_empty() {
            changes.extend(self.scrapes.first());
        }

        let processes = self.processes.finish();

        Agent {
            process_changes: process_changes(&processes, &self.scrapes),
            processes,
            running: Vec::new(),
            problems: self.problems,
            inventory: self.inventory,
            whole: Layout::new(Arc::new(self.topology), owners),
            layout: Arc::default(),
            origins: Vec::new(),
            changes,
            scrapes: self.scrapes,
            values,
            read_times,
        }
    }
}

/// The scrapes at which a process has a new counter, or is no longer there.
fn process_changes(processes: &[StoredProcess], scrapes: &BTreeSet<i64>) -> BTreeSet<i64> {
    let mut changes = BTreeSet::new();

    for process in processes {
        changes.extend(process.appearances());
        changes.extend(scrapes.range(process.last_scrape + 1..).next());
    }

    // Reading begins by going back from the processes of the span's end.
    if !changes.is_empty() {
        changes.extend(scrapes.first());
    }
    changes
}
