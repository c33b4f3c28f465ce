//! The past in true figures and true times, for charts and for looking back.
//!
//! Its memory is bounded. When there are too many steps, the two that cover least are joined. Of
//! live input those are the two that cover least for their age, so the latest stay sharp.

mod processes;
mod spells;
mod step;
#[cfg(test)]
mod tests;

pub use processes::{Counted, MpiUse, Processes};
pub use spells::{Spell, Spells};
pub use step::{Activity, Step};

use crate::rate_suffix;
use fabtop_model::time::SECOND;
use fabtop_model::{Layout, Nanos, PortRef, Report, Span, Subject, Topology, Window};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

const MAX_STEPS: usize = 360;
const MIN_STEPS: usize = 32;

/// The memory that the steps may take.
const MAX_BYTES: usize = 96 << 20;

/// The memory that processes may take in them, beside that.
const MAX_PROCESS_BYTES: usize = 64 << 20;

/// How far back the past of live input reaches.
const MAX_LIVE_AGE: Nanos = 24 * 3600 * SECOND;

const MAX_TOPOLOGIES: usize = 64;

/// How many ports the topologies that are kept may have in all.
const MAX_TOPOLOGY_PORTS: usize = 300_000;

const MAX_APP_UNITS: usize = 1_000;

/// A window is a gap if it is this many times as long as is usual.
pub const GAP_FACTOR: Nanos = 10;

/// No window up to this length is a gap.
pub const MIN_GAP: Nanos = 5 * SECOND;

/// The usual length is the median of this many windows.
const USUAL_WINDOWS: usize = 5;

/// Steps, topologies and findings over time. A clone shares all that is large.
#[derive(Clone, Default)]
pub struct Past {
    /// The steps, oldest first. Nothing is known of a time that none covers.
    pub steps: VecDeque<Arc<Step>>,
    /// The span of the window that came last.
    pub latest_window: Option<Span>,
    /// When live input's findings held.
    pub spells: Spells,
    /// The unit of each application counter.
    pub app_units: BTreeMap<String, String>,
    /// The only ports that are kept, if not all are.
    pub only_ports: Option<Vec<PortRef>>,
    /// A port keeps its row when it leaves the fabric, and so keeps its past.
    rows: Arc<FxHashMap<PortRef, usize>>,
    layout: Arc<Layout>,
    /// The row of each of that layout's owners that has one.
    owner_rows: Arc<Vec<Option<usize>>>,
    /// That layout's processes.
    members: Arc<Vec<processes::Member>>,
    topologies: VecDeque<DatedTopology>,
    latest_lengths: VecDeque<Nanos>,
}

#[derive(Clone)]
struct DatedTopology {
    /// It holds for the windows that end after this.
    since: Nanos,
    topology: Arc<Topology>,
}

/// Whether a step has any of a span. A moment belongs to the step that ends with it.
pub fn overlaps(step: Span, span: Span) -> bool {
    step.start < span.end && (step.end > span.start || step.end == span.end)
}

impl Past {
    /// Adds a window and its applications' values. With `is_whole`, age counts for nothing.
    pub(crate) fn push(
        &mut self,
        window: &Window,
        tick: Option<f64>,
        apps: BTreeMap<String, f64>,
        is_whole: bool,
    ) {
        if window.end <= window.start {
            return;
        }
        self.set_layout(&window.layout, window.start);
        self.latest_window = Some(window.span());

        let mut step = Step::new(window.span(), self.rows.len(), apps);
        step.processes = Processes::of(window, &self.members, is_whole);
        for (owner, row) in self.owner_rows.iter().enumerate() {
            if let Some(row) = *row {
                step.set(row, Activity::of(window, owner, tick));
            }
        }

        // After the clock has stepped back, the place is not the end.
        let is_earlier = |step: &Arc<Step>| step.span.start <= window.start;
        let place = self.steps.partition_point(is_earlier);
        self.steps.insert(place, Arc::new(step));
        self.mark_gaps(place);

        if !is_whole {
            let oldest = window.end.saturating_sub(MAX_LIVE_AGE);
            self.steps.retain(|step| step.span.end > oldest);
        }

        while self.is_too_large() {
            self.join_two(is_whole);
        }
    }

    fn is_too_large(&self) -> bool {
        let steps = self.steps.len();
        let step_bytes = self.rows.len().max(1) * size_of::<step::Packed>();
        let process_bytes = self.steps.iter().map(|step| step.processes.size_in_bytes());

        let has_too_many = steps > (MAX_BYTES / step_bytes).min(MAX_STEPS);
        steps > MIN_STEPS && (has_too_many || process_bytes.sum::<usize>() > MAX_PROCESS_BYTES)
    }

    /// Whether any process has had counters.
    pub fn has_processes(&self) -> bool {
        !self.app_units.is_empty()
    }

    /// Takes the report that live input's latest window has led to.
    pub fn note_report(&mut self, report: &Report) {
        let Some(window) = self.latest_window else {
            return;
        };
        self.spells.update(&report.findings, window);

        if let Some(step) = self
            .steps
            .iter_mut()
            .rfind(|step| step.span.end == window.end)
        {
            Arc::make_mut(step).judged = Some(Arc::new(Report {
                findings: Vec::new(),
                judged: report.judged.clone(),
                skipped: report.skipped.clone(),
                no_verdict: report.no_verdict.clone(),
                window: None,
                coverage: report.coverage.clone(),
            }));
        }
    }

    fn set_layout(&mut self, layout: &Arc<Layout>, since: Nanos) {
        if Arc::ptr_eq(layout, &self.layout) {
            return;
        }
        if !Arc::ptr_eq(&layout.topology, &self.layout.topology) {
            self.add_topology(&layout.topology, since);
        }

        let mut owner_rows = vec![None; layout.owners.len()];
        for (owner, port) in layout.ports() {
            let port = layout.topology.reference(port);

            if self
                .only_ports
                .as_ref()
                .is_none_or(|only| only.contains(&port))
            {
                let rows = Arc::make_mut(&mut self.rows);
                let next_row = rows.len();
                owner_rows[owner] = Some(*rows.entry(port).or_insert(next_row));
            }
        }

        self.add_app_units(layout);
        self.members = Arc::new(processes::members(layout));
        self.owner_rows = Arc::new(owner_rows);
        self.layout = layout.clone();
    }

    fn add_topology(&mut self, topology: &Arc<Topology>, since: Nanos) {
        self.topologies.push_back(DatedTopology {
            since,
            topology: topology.clone(),
        });

        let room = (MAX_TOPOLOGY_PORTS / topology.ports().len().max(1)).clamp(1, MAX_TOPOLOGIES);
        while self.topologies.len() > room {
            self.topologies.pop_front();
        }
    }

    fn add_app_units(&mut self, layout: &Layout) {
        let owners = layout.owners.iter();
        let processes = owners.filter(|owner| matches!(owner.subject, Subject::Process(_)));

        for (_, counter) in processes.flat_map(|owner| owner.series()) {
            if self.app_units.len() < MAX_APP_UNITS {
                let suffix = rate_suffix(counter);
                let unit = format!("{}{suffix}", counter.unit.name());
                self.app_units
                    .insert(format!("{}{suffix}", counter.name), unit);
            }
        }
    }

    /// Judges the step at `place`, and the first steps once enough have followed them.
    fn mark_gaps(&mut self, place: usize) {
        let length = |step: &Step| step.span.end.saturating_sub(step.span.start);

        let is_young = self.latest_lengths.len() < USUAL_WINDOWS;
        if !is_young {
            self.latest_lengths.pop_front();
        }
        self.latest_lengths.push_back(length(&self.steps[place]));

        let mut lengths = Vec::from(self.latest_lengths.clone());
        lengths.sort_unstable();
        let usual = lengths[lengths.len() / 2];
        let longest = usual.saturating_mul(GAP_FACTOR).max(MIN_GAP);

        let first = if is_young { 0 } else { place };
        for step in self.steps.range_mut(first..=place) {
            if length(step) > longest {
                Arc::make_mut(step).make_gap();
            }
        }

        self.steps
            .retain(|step| !step.is_gap || step.worst.errors.is_some());
    }

    fn join_two(&mut self, is_whole: bool) {
        let now = self.steps.back().map_or(0, |step| step.span.end);

        // Steps with a gap in or between them are joined only if no others are left.
        let cost = |index: usize| {
            let earlier = &self.steps[index];
            let later = &self.steps[index + 1];
            let hides_gap = earlier.is_gap
                || later.is_gap
                || later.span.start.saturating_sub(earlier.span.end) > MIN_GAP;

            let length = later.span.end.saturating_sub(earlier.span.start);
            let age = now.saturating_sub(earlier.span.start).max(1);
            let cost = if is_whole {
                length as f64
            } else {
                length as f64 / age as f64
            };

            // The bits of positive floats sort as their values do.
            (hides_gap, cost.to_bits())
        };

        let cheapest = (0..self.steps.len() - 1).min_by_key(|&index| cost(index));
        if let Some(index) = cheapest
            && let Some(later) = self.steps.remove(index + 1)
        {
            Arc::make_mut(&mut self.steps[index]).absorb(&later);
        }
    }

    /// The time from its first step to its last.
    pub fn span(&self) -> Option<Span> {
        Some(Span {
            start: self.steps.front()?.span.start,
            end: self.steps.iter().map(|step| step.span.end).max()?,
        })
    }

    /// The steps that have any of a span.
    pub fn steps_in(&self, span: Span) -> impl Iterator<Item = &Step> + Clone {
        let steps = self.steps.iter().map(Arc::as_ref);
        steps.filter(move |step| overlaps(step.span, span))
    }

    /// A port's row in each step, if it has ever had counters.
    pub fn row(&self, port: &PortRef) -> Option<usize> {
        self.rows.get(port).copied()
    }

    /// The topology of the window that had this time, if it is still kept.
    pub fn topology_at(&self, time: Nanos) -> Option<&Arc<Topology>> {
        let dated = self.topologies.iter().rfind(|dated| dated.since < time)?;
        Some(&dated.topology)
    }
}
