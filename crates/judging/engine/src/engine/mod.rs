//! The engine: frames in, and reports and events out.

mod differences;
mod events;
mod report;

use crate::changes::ChangeLog;
use crate::check::Definition;
use crate::job_scope::JobScope;
use crate::options::Options;
use crate::overspeed::Overspeed;
use crate::panel::Panel;
use crate::slowdown::{CounterNames, Progress};
use crate::tracker::{Outlook, horizon};
use crate::twins::Twins;
use crate::withheld::Withheld;
use crate::{baseline, coverage};
use fabtop_model::catalogue::mpi;
use fabtop_model::time::SECOND;
use fabtop_model::{
    Coverage, Finding, Frame, Layout, Nanos, Span, Subject, Topology, Window, Windower, hostlist,
};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

/// Going through every total costs several times what a window does, and totals change slowly.
const TOTALS_INTERVAL: Nanos = 60 * SECOND;

/// Judges topologies and frames as they come.
///
/// Its memory grows with the fabric and with the number of findings, and not with time.
pub struct Engine {
    panel: Panel,
    outlook: Outlook,
    inventory: Inventory,
    changes: ChangeLog,
    twins: Twins,
    withheld: Withheld,
    overspeed: Overspeed,
    windower: Windower,
    /// An earlier snapshot that waits for the first frame.
    baseline: Option<Frame>,
    /// The windows that the input holds as differences, and that wait for their time. The
    /// earliest comes last.
    differences: Vec<Window>,
    /// Two frames have made a window.
    has_compared_frames: bool,
    /// The baseline had counters, and not only a topology.
    has_baseline_counters: bool,
    /// The hosts on which a process has counted calls of MPI.
    hosts_of_ranks: BTreeSet<String>,
    readings: usize,
    /// How often a reading was older than the one before it.
    steps_back: usize,
    /// The time of the latest frame or window.
    now: Option<Nanos>,
    /// The time over which a report judges counters.
    span: Option<Span>,
    /// What applications' counters have done in all.
    progress: Progress,
    counter_names: CounterNames,
    /// The time of the frame whose totals were last judged.
    totals_judged: Option<Nanos>,
}

/// The current topology, and what follows from it.
#[derive(Default)]
struct Inventory {
    topology: Arc<Topology>,
    /// The time of its first and its last frame.
    span: Option<Span>,
    /// It is `None` until the topology has been judged.
    coverage: Option<Coverage>,
    job_scope: Option<JobScope>,
}

impl Engine {
    /// An engine that runs those checks of `registry` that the options want.
    pub fn new(registry: &'static [Definition], options: Options, outlook: Outlook) -> Engine {
        Engine {
            panel: Panel::new(registry, options, outlook),
            outlook,
            inventory: Inventory::default(),
            changes: ChangeLog::default(),
            twins: Twins::default(),
            withheld: Withheld::default(),
            overspeed: Overspeed::default(),
            windower: Windower::default(),
            baseline: None,
            differences: Vec::new(),
            has_compared_frames: false,
            has_baseline_counters: false,
            hosts_of_ranks: BTreeSet::new(),
            readings: 0,
            steps_back: 0,
            now: None,
            span: None,
            progress: Progress::default(),
            counter_names: CounterNames::default(),
            totals_judged: None,
        }
    }

    /// What the user set.
    pub fn options(&self) -> &Options {
        &self.panel.setting.options
    }

    /// Gives an earlier snapshot, since which links and errors are judged. Give it before any frame.
    pub fn set_baseline(&mut self, frame: Frame) {
        self.panel.setting.baseline = Some(frame.layout.topology.clone());
        self.panel.setting.has_past = true;

        self.has_baseline_counters = frame.present.contains(&true);
        self.baseline = self.has_baseline_counters.then_some(frame);
    }

    /// Gives a topology that no frame has brought: there are no counters, or it is newer.
    pub fn set_topology(&mut self, topology: &Arc<Topology>) {
        if Arc::ptr_eq(topology, &self.inventory.topology) {
            return;
        }

        if **topology == *self.inventory.topology {
            self.inventory.topology = topology.clone();
            return;
        }

        // A topology is judged as late as possible, since a route audit would delay a reading.
        if self.inventory.span.is_some() {
            self.judge_topology();
            for runner in &mut self.panel.runners {
                runner.tracker.freeze();
            }
        }

        self.inventory = Inventory {
            topology: topology.clone(),
            ..Inventory::default()
        };
    }

    /// Takes the next frame, and returns the window that it ends.
    pub fn push(&mut self, frame: &Frame) -> Option<&Window> {
        self.judge_differences_before(frame);

        self.readings += 1;
        self.panel.setting.has_past |= self.readings > 1;
        self.advance(&frame.layout.topology, frame.time);
        self.panel.note_reading(frame);
        self.note_hosts_of_ranks(&frame.layout);

        if let Some(snapshot) = self.baseline.take()
            && let Some(window) = baseline::window(snapshot, frame)
        {
            self.panel
                .judge_window(&window, &Progress::default(), |check, view| {
                    check.judge_since_baseline(view, &window)
                });
        }

        // The windower is lent out, so that the engine can be changed while its window is read.
        let mut windower = std::mem::take(&mut self.windower);
        if let Some(window) = windower.push(frame) {
            self.has_compared_frames = true;
            self.judge_window(window);
        }
        self.windower = windower;

        // The first frame is passed over, so that one missed reading does not blame a node.
        let since_totals = self
            .totals_judged
            .map(|time| frame.time.saturating_sub(time));
        if self.readings > 1 && since_totals.is_none_or(|since| since.abs() >= TOTALS_INTERVAL) {
            self.judge_totals();
        }

        self.windower.window()
    }

    fn judge_window(&mut self, window: &Window) {
        self.advance(&window.layout.topology, window.end);

        if window.end < window.start {
            self.steps_back += 1;
            return;
        }

        let is_stored = self.options().is_stored;
        let corrected = is_stored.then(|| self.overspeed.check(window)).flatten();
        let window = corrected.as_ref().unwrap_or(window);

        let progress = Progress::of(window, &mut self.counter_names);
        self.progress.add(&progress);
        self.panel.judge_window(window, &progress, |check, view| {
            Some(check.judge(view, window))
        });

        let span = self.span.get_or_insert(window.span());
        span.start = span.start.min(window.start);
        span.end = span.end.max(window.end);

        if self.outlook == Outlook::Now {
            let horizon = horizon(window.span());
            span.start = span.start.max(horizon);
            span.end = window.end;
            self.progress.forget_before(horizon);
        }
    }

    /// Whether any window has been judged.
    pub fn has_window(&self) -> bool {
        self.span.is_some()
    }

    /// Whether any counter has ever been read.
    pub fn has_judged_counters(&self) -> bool {
        let last = self.windower.last();
        last.is_some_and(|last| last.present.contains(&true))
    }

    /// Whether any process has counted calls of MPI.
    pub fn has_seen_ranks(&self) -> bool {
        !self.hosts_of_ranks.is_empty()
    }

    fn note_hosts_of_ranks(&mut self, layout: &Arc<Layout>) {
        let last = self.windower.last();
        if last.is_some_and(|last| Arc::ptr_eq(&last.layout, layout)) {
            return;
        }

        for owner in &layout.owners {
            if let Subject::Process(process) = &owner.subject
                && !self.hosts_of_ranks.contains(&process.host)
                && !mpi::calls(&owner.set).is_empty()
            {
                self.hosts_of_ranks.insert(process.host.clone());
            }
        }
    }

    /// Whether the input has no fabric in which to look for the job's hosts, but has their ranks.
    fn has_only_ranks_of_job(&self) -> bool {
        let is_of_job = |host: &String| {
            let hosts = self.options().hosts.as_ref();
            hosts.is_some_and(|hosts| hostlist::has(hosts, host))
        };

        self.inventory.topology.nodes().is_empty() && self.hosts_of_ranks.iter().any(is_of_job)
    }

    fn advance(&mut self, topology: &Arc<Topology>, time: Nanos) {
        self.set_topology(topology);
        self.now = Some(time);

        let instant = Span {
            start: time,
            end: time,
        };
        self.inventory.span.get_or_insert(instant).end = time;
    }

    /// Brings the findings about the topology up to date, judging it only if it is new.
    fn judge_topology(&mut self) {
        let inventory = &mut self.inventory;
        let instant = self.now.map(|now| Span {
            start: now,
            end: now,
        });
        let span = inventory.span.or(instant);

        if inventory.coverage.is_some() {
            if let Some(span) = span {
                self.panel.topology_still_holds(span);
            }
            return;
        }

        let started = Instant::now();
        self.panel.judge_topology(&inventory.topology, span);

        let view = self.panel.setting.view(&inventory.topology);
        inventory.coverage = Some(coverage::of_topology(&view));
        if let Some(hosts) = &view.options.hosts {
            inventory.job_scope = Some(JobScope::new(&inventory.topology, hosts));
        }

        let nodes = inventory.topology.nodes().len();
        tracing::info!(nodes, took = ?started.elapsed(), "judged the topology");
    }

    fn judge_totals(&mut self) {
        let Some(last) = self.windower.last() else {
            return;
        };

        let has_port_counters = last.layout.ports().any(|(index, _)| last.was_read(index));
        if has_port_counters && self.totals_judged != Some(last.time) {
            self.panel.judge_totals(last);
            self.totals_judged = Some(last.time);
        }
    }

    fn concerns_job(&self, finding: &mut Finding) -> bool {
        let Some(scope) = &self.inventory.job_scope else {
            return true;
        };

        let reach = self.panel.reach_of(&finding.check);
        scope.admit(&self.inventory.topology, finding, reach)
    }
}
