//! The recent past of every port and application counter, small enough to keep for a whole fabric.

use crate::applications::{self, MAX_APP_COUNTERS, Spread};
use crate::past::Past;
use fabtop_model::{Event, Load, Nanos, PortId, Report, Topology, Window};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

const MAX_COLUMNS: usize = 120;
const MAX_EVENTS: usize = 10_000;

/// One of the three things that are kept of each port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    /// The percent of the link's rate that the port sent.
    Use,
    /// The percent of the time for which it waited.
    Stall,
    /// How many errors it counted, up to 254.
    Errors,
}

/// A number up to 254, or unknown, in one byte. Unknown is less than every number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Level(u8);

impl Level {
    fn of_count(count: u64) -> Level {
        let capped = u8::try_from(count).unwrap_or(u8::MAX);
        Level(capped.saturating_add(1))
    }

    fn of_share(share: Option<f64>) -> Level {
        match share {
            Some(share) => Level::of_count((share.min(1.0) * 100.0).round() as u64),
            None => Level::default(),
        }
    }

    fn get(self) -> Option<u8> {
        self.0.checked_sub(1)
    }
}

/// The figures of one port in one column.
#[derive(Clone, Copy, Debug, Default)]
struct Sample {
    used: Level,
    stall: Level,
    errors: Level,
}

impl Sample {
    fn get(self, figure: Figure) -> Option<u8> {
        match figure {
            Figure::Use => self.used.get(),
            Figure::Stall => self.stall.get(),
            Figure::Errors => self.errors.get(),
        }
    }

    fn peak(self, other: Sample) -> Sample {
        Sample {
            used: self.used.max(other.used),
            stall: self.stall.max(other.stall),
            errors: self.errors.max(other.errors),
        }
    }
}

/// One step of the history, which covers one window or several.
pub struct Column {
    /// When its last window ended.
    pub time: Nanos,
    /// Each application counter's rate, or a gauge's level, summed over all processes.
    pub apps: BTreeMap<String, f64>,
    /// Indexed by port.
    ports: Vec<Sample>,
    windows: usize,
}

impl Column {
    /// Ports keep their peaks, so that a burst is not averaged away. Applications are averaged.
    fn absorb(&mut self, later: Column) {
        for (own, other) in self.ports.iter_mut().zip(later.ports) {
            *own = own.peak(other);
        }

        self.time = later.time;
        self.windows += later.windows;

        let later_share = later.windows as f64 / self.windows as f64;
        for (name, value) in later.apps {
            let average = self.apps.entry(name).or_insert(value);
            *average += (value - *average) * later_share;
        }
    }
}

/// What the terminal view and the page show: the latest report, and a short past.
#[derive(Default)]
pub struct RecentHistory {
    /// The name of the input.
    pub title: String,
    /// The topology to which all ports here belong.
    pub topology: Arc<Topology>,
    /// The latest report.
    pub report: Arc<Report>,
    /// Keep the whole past at falling resolution, where otherwise the oldest column goes.
    pub whole_past: bool,
    /// Keep `past` for live input too. It is always kept with `whole_past`.
    pub looks_back: bool,
    /// The longer past, in true figures and times.
    pub past: Past,
    /// The past in a byte for each figure, oldest first.
    pub columns: VecDeque<Column>,
    /// What each port did in the last window.
    pub latest: Vec<Load>,
    /// How processes differed in each application counter during the last window.
    pub app_spreads: BTreeMap<String, Spread>,
    /// The latest events, oldest first.
    pub events: VecDeque<Event>,
    /// How many older events have made room for them.
    pub dropped_events: u64,
}

impl RecentHistory {
    /// Adds events. Their findings lose their victims, of which there may be thousands.
    pub fn push_events(&mut self, events: &[Event]) {
        for event in events {
            let mut event = event.clone();
            if let Some(finding) = &mut event.finding {
                finding.victims = Vec::new();
                finding.tree = Vec::new();
            }

            if self.events.len() == MAX_EVENTS {
                self.events.pop_front();
                self.dropped_events += 1;
            }
            self.events.push_back(event);
        }
    }

    /// Moves to another topology. A port that is in both keeps its past.
    pub fn set_topology(&mut self, topology: &Arc<Topology>) {
        if Arc::ptr_eq(topology, &self.topology) {
            return;
        }

        let old_ids: Vec<Option<PortId>> = topology
            .port_ids()
            .map(|port| self.topology.find_port(&topology.reference(port)))
            .collect();

        for column in &mut self.columns {
            column.ports = reindex(&column.ports, &old_ids);
        }
        self.latest = reindex(&self.latest, &old_ids);
        self.topology = topology.clone();
    }

    /// Adds a window. `tick` is the length of a tick in seconds, in place of the estimate.
    pub fn push(&mut self, window: &Window, tick: Option<f64>) {
        self.set_topology(&window.layout.topology);

        let mut ports = vec![Sample::default(); self.latest.len()];
        for (owner, port) in window.layout.ports() {
            let load = window.load(owner, tick);
            let rises = window.errors(owner).map(|(_, rise)| rise);

            self.latest[port.index()] = load;
            ports[port.index()] = Sample {
                used: Level::of_share(load.used),
                stall: Level::of_share(load.stall),
                errors: Level::of_count(rises.fold(0, u64::saturating_add)),
            };
        }

        self.app_spreads = applications::spreads(window);
        let apps = applications::sums(&self.app_spreads);

        if self.whole_past || self.looks_back {
            self.past.push(window, tick, apps.clone(), self.whole_past);
        }

        self.append(Column {
            time: window.end,
            apps,
            ports,
            windows: 1,
        });
    }

    /// Adds a window to `past` alone.
    pub fn push_to_past(&mut self, window: &Window, tick: Option<f64>) {
        let apps = applications::sums(&applications::spreads(window));
        self.past.push(window, tick, apps, self.whole_past);
    }

    /// A copy without the columns and the latest loads. It shares all that grows with the fabric.
    pub fn snapshot(&self) -> RecentHistory {
        RecentHistory {
            title: self.title.clone(),
            topology: self.topology.clone(),
            report: self.report.clone(),
            whole_past: self.whole_past,
            looks_back: self.looks_back,
            past: self.past.clone(),
            columns: VecDeque::new(),
            latest: Vec::new(),
            app_spreads: BTreeMap::new(),
            events: self.events.clone(),
            dropped_events: self.dropped_events,
        }
    }

    fn append(&mut self, column: Column) {
        // The last column fills up until it covers as many windows as the others.
        let full_windows = self.columns.front().map_or(1, |first| first.windows);
        match self.columns.back_mut() {
            Some(last) if last.windows < full_windows => last.absorb(column),
            _ => self.columns.push_back(column),
        }

        if self.columns.len() <= MAX_COLUMNS {
            return;
        }

        if self.whole_past {
            self.halve_resolution();
        } else {
            self.columns.pop_front();
        }
    }

    fn halve_resolution(&mut self) {
        let mut old_columns = std::mem::take(&mut self.columns).into_iter();

        while let Some(mut first) = old_columns.next() {
            if let Some(second) = old_columns.next() {
                first.absorb(second);
            }
            self.columns.push_back(first);
        }
    }

    /// When the last window ended.
    pub fn time(&self) -> Option<Nanos> {
        Some(self.columns.back()?.time)
    }

    /// A port's figure in each column, oldest first.
    pub fn history(
        &self,
        port: PortId,
        figure: Figure,
    ) -> impl DoubleEndedIterator<Item = Option<u8>> + '_ {
        let columns = self.columns.iter();
        columns.map(move |column| column.ports[port.index()].get(figure))
    }

    /// A port's latest figure, or its peak if the whole past is kept.
    pub fn figure(&self, port: PortId, figure: Figure) -> Option<u8> {
        let mut history = self.history(port, figure);

        if self.whole_past {
            history.max()?
        } else {
            history.next_back()?
        }
    }

    /// Each application counter's value in each column, oldest first.
    pub fn apps(&self) -> BTreeMap<&str, Vec<Option<f64>>> {
        let columns = self.columns.iter();
        let names: BTreeSet<&String> = columns.flat_map(|column| column.apps.keys()).collect();

        let mut apps = BTreeMap::new();
        for name in names.into_iter().take(MAX_APP_COUNTERS) {
            let columns = self.columns.iter();
            let values = columns.map(|column| column.apps.get(name).copied());
            apps.insert(name.as_str(), values.collect());
        }

        apps
    }
}

/// The value that each port had under its old id, or the default for a port that is new.
fn reindex<T: Copy + Default>(values: &[T], old_ids: &[Option<PortId>]) -> Vec<T> {
    let value_of = |old_id: &Option<PortId>| match old_id {
        Some(port) => values[port.index()],
        None => T::default(),
    };

    old_ids.iter().map(value_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::{
        Counter, CounterSet, Frame, Guid, Layout, NodeKind, Process, Subject, catalogue,
    };

    const FIRST_PORT: PortId = PortId(0);

    fn topology(port_numbers: &[u8]) -> Arc<Topology> {
        let mut topology = Topology::default();
        let switch = topology.node(Guid(1), NodeKind::Switch);
        for &number in port_numbers {
            topology.port(switch, number);
        }

        Arc::new(topology)
    }

    /// A window of two seconds in which every series rose by `rise`.
    fn window(layout: Arc<Layout>, rise: u64) -> Window {
        let mut differences = Frame::empty(layout, 0);
        differences.values.fill(rise);
        differences.present.fill(true);

        Window::from_differences(differences, 2.0)
    }

    /// The history of a port that counts these errors in one window after another.
    fn history_of(errors: impl IntoIterator<Item = u64>, whole_past: bool) -> RecentHistory {
        let set = CounterSet::new(vec![catalogue::counter("SymbolErrorCounter")]);
        let layout = Layout::new(topology(&[7]), [(Subject::Port(FIRST_PORT), set)]);
        let mut history = RecentHistory {
            whole_past,
            ..RecentHistory::default()
        };

        for rise in errors {
            history.push(&window(layout.clone(), rise), None);
        }

        history
    }

    fn errors(history: &RecentHistory, port: PortId) -> Vec<Option<u8>> {
        history.history(port, Figure::Errors).collect()
    }

    #[test]
    fn errors_are_capped_and_a_figure_without_a_counter_is_unknown() {
        let history = history_of([0, 3, 5000], false);

        assert_eq!(errors(&history, FIRST_PORT), [Some(0), Some(3), Some(254)]);
        assert_eq!(history.figure(FIRST_PORT, Figure::Stall), None);
    }

    #[test]
    fn a_live_history_forgets_its_oldest_columns() {
        let history = history_of(0..130, false);

        assert_eq!(history.columns.len(), 120);
        assert_eq!(errors(&history, FIRST_PORT)[0], Some(10));
        assert_eq!(history.figure(FIRST_PORT, Figure::Errors), Some(129));
    }

    #[test]
    fn the_whole_past_keeps_an_early_burst() {
        let rises = (0..1000).map(|window| if window == 3 { 200 } else { 0 });

        let history = history_of(rises, true);

        assert_eq!(history.columns.len(), 63);
        assert_eq!(history.figure(FIRST_PORT, Figure::Errors), Some(200));
    }

    #[test]
    fn a_port_keeps_its_past_when_its_index_changes() {
        let mut history = history_of([9], false);

        history.set_topology(&topology(&[1, 7]));

        assert_eq!(errors(&history, PortId(0)), [None]);
        assert_eq!(errors(&history, PortId(1)), [Some(9)]);
    }

    #[test]
    fn the_rates_of_all_processes_are_added() {
        let set = CounterSet::new(vec![Counter::plain("steps")]);
        let owners = [1, 2].map(|pid| {
            let process = Process {
                pid,
                ..Process::default()
            };
            (Subject::Process(Box::new(process)), set.clone())
        });
        let mut history = RecentHistory::default();

        history.push(&window(Layout::new(topology(&[]), owners), 10), None);

        assert_eq!(history.apps()["steps/s"], [Some(10.0)]);
    }
}
