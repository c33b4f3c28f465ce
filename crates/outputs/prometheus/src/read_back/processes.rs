//! Instrumented processes and their counters, from stored series.

use super::counters::raw_value;
use super::series::{LabelSet, Sample, value_at};
use crate::families::{
    APP_BYTES, APP_EVENTS, APP_LEVEL, APP_RANKS_DROPPED, APP_READ_TIME, APP_SECONDS, APP_START,
};
use fabtop_model::{Counter, CounterSet, Frame, Nanos, Process, SeriesKind, Subject, Unit};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The metrics of applications that are read back. Each has the label `host`.
pub const METRICS: [&str; 7] = [
    APP_EVENTS.name,
    APP_BYTES.name,
    APP_SECONDS.name,
    APP_LEVEL.name,
    APP_READ_TIME.name,
    APP_START.name,
    APP_RANKS_DROPPED.name,
];

/// The finest unit in which an application can count time.
const NANOSECOND: f64 = 1e-9;

/// What the labels say of a process. Several may have had the same, one after another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    host: String,
    pid: u32,
    command: String,
    job: Option<String>,
    rank: Option<u32>,
}

#[derive(Default)]
struct NamedSeries {
    starts: Vec<Sample>,
    read_times: Vec<Sample>,
    counters: BTreeMap<String, (Counter, Vec<Sample>)>,
}

/// Gathers the series of one agent's processes.
#[derive(Default)]
pub struct ProcessSeries(BTreeMap<Name, NamedSeries>);

impl ProcessSeries {
    /// Takes a series of one of [`METRICS`]. One whose labels name no process is ignored.
    pub fn add(&mut self, labels: &LabelSet, samples: Vec<Sample>) {
        let Some(pid) = labels.number("pid") else {
            return;
        };
        let name = Name {
            host: labels.text("host").into(),
            pid,
            command: labels.text("command").into(),
            job: labels.get("job_id").map(String::from),
            rank: labels.number("rank"),
        };
        let series = self.0.entry(name).or_default();

        let known = if labels.metric() == APP_START.name {
            &mut series.starts
        } else if labels.metric() == APP_READ_TIME.name {
            &mut series.read_times
        } else if let Some(counter) = counter_of(labels) {
            let entry = series.counters.entry(counter.name.clone());
            &mut entry.or_insert((counter, Vec::new())).1
        } else {
            return;
        };

        // A series goes on under other labels if those of its target change.
        known.extend(samples);
        known.sort_by_key(|sample| sample.millis);
        known.dedup_by_key(|sample| sample.millis);
    }

    /// Each process that has a counter.
    pub fn finish(self) -> Vec<StoredProcess> {
        let mut processes = Vec::new();

        for (name, series) in self.0 {
            for life in lives(&series.starts) {
                processes.extend(StoredProcess::new(&name, &series, &life));
            }
        }

        processes
    }
}

fn counter_of(labels: &LabelSet) -> Option<Counter> {
    let metric = labels.metric();
    let mut counter = Counter::plain(labels.get("counter")?);

    counter.unit = if metric == APP_BYTES.name {
        Unit::Bytes
    } else if metric == APP_SECONDS.name {
        Unit::Seconds
    } else {
        labels.text("unit").parse().unwrap_or_default()
    };

    if counter.unit == Unit::Seconds {
        counter.scale = NANOSECOND;
    }
    if metric == APP_LEVEL.name {
        counter.kind = SeriesKind::IntegerGauge;
    }

    Some(counter)
}

/// The scrapes that belong to one of the processes of a name.
struct Life {
    started: u64,
    from: i64,
    before: i64,
}

impl Life {
    fn part_of<'a>(&self, samples: &'a [Sample]) -> &'a [Sample] {
        let first = samples.partition_point(|sample| sample.millis < self.from);
        let end = samples.partition_point(|sample| sample.millis < self.before);

        &samples[first..end]
    }
}

/// Another start time means that the pid was used again. Release 0.1 gave no start times.
fn lives(starts: &[Sample]) -> Vec<Life> {
    let mut lives = vec![Life {
        started: starts.first().map_or(0, |first| first.value as u64),
        from: i64::MIN,
        before: i64::MAX,
    }];

    for sample in starts {
        let started = sample.value as u64;

        if let Some(life) = lives.last_mut()
            && life.started != started
        {
            life.before = sample.millis;
            lives.push(Life {
                started,
                from: sample.millis,
                before: i64::MAX,
            });
        }
    }

    lives
}

/// One process, from the first scrape that has a counter of it to the last.
pub struct StoredProcess {
    process: Process,
    /// In the order in which they appeared. None is without samples.
    series: Vec<(Counter, Vec<Sample<u64>>)>,
    /// When it was really read, in seconds. That may be well before the scrape.
    read_times: Vec<Sample>,
    /// The time of its last scrape.
    pub last_scrape: i64,
}

impl StoredProcess {
    fn new(name: &Name, all: &NamedSeries, life: &Life) -> Option<StoredProcess> {
        let mut series = Vec::new();
        let mut last_scrape = None;

        for (counter, samples) in all.counters.values() {
            let samples = life.part_of(samples);
            let Some(last) = samples.last() else {
                continue;
            };
            last_scrape = last_scrape.max(Some(last.millis));

            let to_raw = |sample: &Sample| Sample {
                millis: sample.millis,
                value: raw_value(counter, sample.value),
            };
            series.push((counter.clone(), Vec::from_iter(samples.iter().map(to_raw))));
        }
        series.sort_by_key(|(_, samples)| samples[0].millis);

        Some(StoredProcess {
            process: Process {
                host: name.host.clone(),
                pid: name.pid,
                started: life.started,
                command: name.command.clone(),
                job: name.job.clone(),
                rank: name.rank,
            },
            series,
            read_times: life.part_of(&all.read_times).to_vec(),
            last_scrape: last_scrape?,
        })
    }

    /// The scrape at which each counter appeared. A program may make one when it first needs it.
    pub fn appearances(&self) -> impl Iterator<Item = i64> {
        self.series.iter().map(|(_, samples)| samples[0].millis)
    }

    /// The process with the counters that it had at a scrape, if it was running then.
    pub fn owner_at(&self, millis: i64) -> Option<(Subject, Arc<CounterSet>)> {
        let made = self.appearances().filter(|&first| first <= millis).count();
        if made == 0 || millis > self.last_scrape {
            return None;
        }

        let counters = self.series[..made].iter();
        let counters = counters.map(|(counter, _)| counter.clone()).collect();
        let subject = Subject::Process(Box::new(self.process.clone()));

        Some((subject, CounterSet::new(counters)))
    }

    /// Enters its values at a scrape for the owner with this index, which `owner_at` gave.
    pub fn fill(&self, millis: i64, frame: &mut Frame, index: usize) {
        if let Some(seconds) = value_at(&self.read_times, millis) {
            frame.times[index] = (seconds * 1e9) as Nanos;
        }

        let slots = frame.layout.owners[index].slots();
        for (slot, (_, samples)) in slots.zip(&self.series) {
            if let Some(raw) = value_at(samples, millis) {
                frame.set(slot, raw);
            }
        }
    }
}
