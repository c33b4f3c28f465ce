//! The counts of all targets as one collector, which reads them at common moments.
//!
//! Prometheus scrapes each target at a moment of its own. Taken as they are, one switch's readings
//! would show a stall up to a whole interval before another's showed its cause. So a count is
//! interpolated between its scrapes, and never across a gap or a reset. At the span's two ends a
//! port gives its first and its last real reading, with their own times, so that totals are whole.

use super::counts::Count;
use crate::read_back::counters::raw_value;
use crate::read_back::series::{MILLISECOND, Sample};
use fabtop_model::{
    Collector, Counter, CounterSet, Frame, Layout, PortId, PortState, Problem, Subject, Topology,
};
use std::collections::HashMap;
use std::sync::Arc;

/// Two scrapes that are more than this many intervals apart have a gap between them.
const MAX_INTERVALS_APART: f64 = 2.5;

/// What is stored of one port.
pub(super) struct PortSeries {
    port: PortId,
    counts: Vec<Count>,
    states: Vec<Sample<PortState>>,
}

impl PortSeries {
    pub fn new(port: PortId) -> PortSeries {
        PortSeries {
            port,
            counts: Vec::new(),
            states: Vec::new(),
        }
    }

    /// Adds what one mapping found. What an earlier one found stays.
    pub fn add(&mut self, counts: Vec<Count>, states: Vec<Sample<PortState>>) {
        for count in counts {
            let is_new = self
                .counts
                .iter()
                .all(|known| known.counter != count.counter);
            if is_new && !count.samples.is_empty() {
                self.counts.push(count);
            }
        }

        if self.states.is_empty() {
            self.states = states;
        }
    }

    /// The samples of the count that was scraped most often, whose times stand for the port's.
    fn scrapes(&self) -> &[Sample] {
        let all = self.counts.iter().map(|count| &count.samples[..]);
        all.max_by_key(|samples| samples.len()).unwrap_or_default()
    }

    /// The state that was last scraped by then, or else the first.
    fn state_at(&self, millis: i64) -> Option<PortState> {
        let later = self.states.partition_point(|state| state.millis <= millis);
        Some(self.states.get(later.saturating_sub(1))?.value)
    }
}

/// The collector.
pub(super) struct Readings {
    /// Every cable is in it, and no state.
    cabling: Topology,
    ports: Vec<PortSeries>,
    /// The counters of each of `ports`.
    sets: Vec<Arc<CounterSet>>,
    /// For each count of each port, how far apart its scrapes may be, in milliseconds.
    max_gaps: Vec<Vec<i64>>,
    /// The usual time between scrapes, in milliseconds.
    interval: i64,
    moments: Vec<i64>,
    /// The index of the moment that is read next.
    next: usize,
    /// The state of each port in `layout`.
    states: Vec<Option<PortState>>,
    layout: Arc<Layout>,
}

impl Readings {
    pub fn new(cabling: Topology, ports: Vec<PortSeries>) -> Readings {
        let interval = common_interval(&cabling, &ports);

        let max_gap = |count: &Count| {
            let own = usual_interval(&count.samples).unwrap_or(0);
            (own.max(interval) as f64 * MAX_INTERVALS_APART) as i64
        };
        let max_gaps = ports
            .iter()
            .map(|port| port.counts.iter().map(max_gap).collect());

        let mut readings = Readings {
            cabling,
            sets: shared_sets(&ports),
            max_gaps: max_gaps.collect(),
            interval,
            moments: moments(&ports, interval),
            next: 0,
            states: Vec::new(),
            layout: Arc::default(),
            ports,
        };
        readings.move_to(i64::MAX);
        readings
    }

    /// Makes the layout that of a time, with the links that were then up.
    fn move_to(&mut self, millis: i64) {
        let states: Vec<_> = self
            .ports
            .iter()
            .map(|port| port.state_at(millis))
            .collect();
        if states == self.states {
            return;
        }

        let mut topology = self.cabling.clone();
        let mut owners = Vec::new();

        for ((series, set), &state) in self.ports.iter().zip(&self.sets).zip(&states) {
            topology[series.port].state = state;
            if state == Some(PortState::Down) {
                topology.disconnect(series.port);
            }
            owners.push((Subject::Port(series.port), set.clone()));
        }

        self.states = states;
        self.layout = Layout::new(Arc::new(topology), owners);
    }

    /// The time at which a port is read for the moment with this index.
    fn time_of(&self, port: &PortSeries, index: usize) -> i64 {
        let moment = self.moments[index];
        let scrapes = port.scrapes();

        let own = if index + 1 == self.moments.len() {
            scrapes.last()
        } else if index == 0 {
            scrapes.first()
        } else {
            None
        };

        let max_distance = (self.interval as f64 * MAX_INTERVALS_APART) as u64;
        match own {
            Some(own) if self.interval == 0 || own.millis.abs_diff(moment) <= max_distance => {
                own.millis
            }
            _ => moment,
        }
    }
}

impl Collector for Readings {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, _: &mut Vec<Problem>) -> bool {
        let index = self.next;
        let Some(&moment) = self.moments.get(index) else {
            return false;
        };
        self.next += 1;

        let is_last = self.next == self.moments.len();
        self.move_to(if is_last { i64::MAX } else { moment });
        frame.reset(&self.layout, moment.saturating_mul(MILLISECOND));

        for (owner, port) in self.ports.iter().enumerate() {
            let millis = self.time_of(port, index);
            frame.times[owner] = millis.saturating_mul(MILLISECOND);

            let counts = port.counts.iter().zip(&self.max_gaps[owner]);
            for (slot, (count, &max_gap)) in self.layout.owners[owner].slots().zip(counts) {
                if let Some(value) = value_at(count, millis, max_gap) {
                    frame.set(slot, raw_value(&count.counter, value));
                }
            }
        }

        true
    }
}

fn value_at(count: &Count, millis: i64, max_gap: i64) -> Option<f64> {
    let later = count
        .samples
        .partition_point(|sample| sample.millis <= millis);
    let before = count.samples.get(later.checked_sub(1)?)?;
    if before.millis == millis {
        return Some(before.value);
    }

    let after = count.samples.get(later)?;
    if after.millis - before.millis > max_gap {
        return None;
    }
    if count.counter.is_gauge() {
        return Some(before.value);
    }

    let share = (millis - before.millis) as f64 / (after.millis - before.millis) as f64;
    let rise = after.value - before.value;
    (rise >= 0.0).then_some(before.value + rise * share)
}

/// Evenly spaced times, about an interval apart, from when all ports were first read to when all
/// were last read. Ports that began late or ended early do not count.
fn moments(ports: &[PortSeries], interval: i64) -> Vec<i64> {
    let times = |end: fn(&[Sample]) -> Option<&Sample>| -> Vec<i64> {
        let samples = ports.iter().filter_map(|port| end(port.scrapes()));
        samples.map(|sample| sample.millis).collect()
    };
    let firsts = times(<[Sample]>::first);
    let lasts = times(<[Sample]>::last);

    let (Some(&earliest), Some(&latest)) = (firsts.iter().min(), lasts.iter().max()) else {
        return Vec::new();
    };
    if interval == 0 {
        return vec![latest];
    }

    let start = firsts
        .into_iter()
        .filter(|&time| time < earliest + interval)
        .max();
    let end = lasts
        .into_iter()
        .filter(|&time| time > latest - interval)
        .min();
    let (start, end) = match start.zip(end) {
        Some((start, end)) if start < end => (start, end),
        _ => (earliest, latest),
    };

    let length = (end - start) as f64;
    let steps = (length / interval as f64).round().max(1.0);
    let moment = |step| start + (length * step as f64 / steps).round() as i64;
    (0..=steps as i64).map(moment).collect()
}

/// The usual interval of the switches or of the hosts, whichever is longer. In shorter windows,
/// the one kind would show bursts that the other cannot.
fn common_interval(topology: &Topology, ports: &[PortSeries]) -> i64 {
    let of_kind = |is_switch: bool| {
        let is_of_kind = |port: &&PortSeries| topology.node_of(port.port).is_switch() == is_switch;
        let ports = ports.iter().filter(is_of_kind);
        median(
            ports
                .filter_map(|port| usual_interval(port.scrapes()))
                .collect(),
        )
    };

    of_kind(true).max(of_kind(false)).unwrap_or(0)
}

fn usual_interval(samples: &[Sample]) -> Option<i64> {
    median(
        samples
            .windows(2)
            .map(|pair| pair[1].millis - pair[0].millis)
            .collect(),
    )
}

/// The lower of the two in the middle, so that one gap among two intervals is not the usual one.
fn median(mut numbers: Vec<i64>) -> Option<i64> {
    let middle = numbers.len().checked_sub(1)? / 2;
    Some(*numbers.select_nth_unstable(middle).1)
}

/// The set of each port. Ports with the same counters share one.
fn shared_sets(ports: &[PortSeries]) -> Vec<Arc<CounterSet>> {
    let mut by_names = HashMap::<Vec<&str>, Arc<CounterSet>>::new();
    let mut sets = Vec::new();

    for port in ports {
        let counters = || port.counts.iter().map(|count| &count.counter);
        let names = counters().map(|counter| &*counter.name).collect();
        let new_set = || CounterSet::new(counters().cloned().collect::<Vec<Counter>>());

        sets.push(by_names.entry(names).or_insert_with(new_set).clone());
    }

    sets
}
