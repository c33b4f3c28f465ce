//! `slow-rank`: in a collective, the straggler is the rank that waits least.
//!
//! A call's time is counted only when it returns, so one window says little. Each job's time is
//! cut into slices that hold several steps, its ranks are compared in each, and a rank is named
//! when it has lagged in slice after slice.

mod activity;
mod cause;
mod comparison;
mod coverage;
mod evidence;
mod gaps;
mod history;
mod inspector;
mod job;
mod links;
mod rank;
mod record;
mod steps;
#[cfg(test)]
mod tests;

use coverage::Coverage;
use fabtop_engine::{Definition, Judgement, Skip, Verdict, View, WindowCheck};
use fabtop_model::catalogue::mpi::{self, Call};
use fabtop_model::time::SECOND;
use fabtop_model::{Frame, Layout, Nanos, Needs, Process, Subject, Window};
use history::History;
use job::Job;
use rank::Rank;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub use inspector::CHECK as INSPECTOR;

pub const CHECK: Definition =
    Definition::of_windows::<SlowRanks>("slow-rank", Needs::COUNTERS).of_jobs();

/// The check vouches for this long after its last comparison, in which time its findings clear.
const MEMORY: Nanos = 300 * SECOND;

const NOT_COMPARABLE: Skip = Skip(
    "no two ranks were seen to make the same collectives three times; record all ranks of a \
     longer run, or add a barrier to each step if the program has only single messages, \
     broadcasts or reductions to a root",
);

const MOSTLY_UNCOMPARED: Skip = Skip(
    "for most of their time the ranks passed only single messages, broadcasts or reductions to a \
     root, in which no straggler stands apart; a barrier in each step would show one",
);

#[derive(Default)]
struct SlowRanks {
    /// By the scheduler's id and the program. The programs of a coupled job differ by design.
    jobs: BTreeMap<(Option<String>, String), Job>,
    history: History,
    /// The layout of the last reading.
    layout: Arc<Layout>,
    /// Whether the jobs' links have been found in that layout.
    knows_links: bool,
    /// Whether any process has counted calls of MPI.
    has_seen_mpi: bool,
    /// The time of the last reading.
    now: Option<Nanos>,
    coverage: Coverage,
    /// Whether the last reading's layout had such a process.
    has_mpi: bool,
}

/// Where a layout has a rank's counters.
struct Seat {
    number: u32,
    owner: usize,
    calls: Arc<[Call]>,
}

impl WindowCheck for SlowRanks {
    fn note_reading(&mut self, frame: &Frame) {
        if !Arc::ptr_eq(&self.layout, &frame.layout) {
            self.rearrange(&frame.layout, frame.time);
        }

        for rank in self.jobs.values_mut().flat_map(|job| &mut job.ranks) {
            rank.read(frame);
        }
        self.now = Some(frame.time);
    }

    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        // A window that a file holds as differences comes with no reading.
        if Arc::ptr_eq(&self.layout, &window.layout) {
            self.watch_links(view, window);
        }

        let mut judgement = Judgement::default();
        for job in self.jobs.values_mut() {
            if job.is_slice_due(window.end) {
                job.end_slice(window.end, &mut self.coverage);
            }

            let has_gone = |rank: &Rank| rank.owner.is_none();
            job.name_stragglers(view, has_gone, &mut self.history, &mut judgement);
        }
        if !judgement.detections.is_empty() {
            self.coverage.note_straggler(window.end);
        }
        self.history.forget_old(window.end);

        // A rank that has just come may yet be compared.
        let is_settled =
            |rank: &Rank| rank.owner.is_none() || window.end.saturating_sub(rank.appeared) > MEMORY;
        self.add_gaps(is_settled, &mut judgement);

        self.forget_ended();

        match self.coverage.last_judged {
            Some(time) if window.end.saturating_sub(time) <= MEMORY => Ok(judgement),
            _ if self.has_mpi => Err(NOT_COMPARABLE),
            _ => Err(Skip::NO_JOB),
        }
    }

    fn conclude(&mut self, view: &View) -> Option<Verdict> {
        let now = self.now.filter(|_| self.has_seen_mpi)?;

        let mut judgement = Judgement::default();
        for job in self.jobs.values_mut() {
            job.end_slice(now, &mut self.coverage);
            job.name_stragglers(view, |_| true, &mut self.history, &mut judgement);
        }
        if !judgement.detections.is_empty() {
            self.coverage.note_straggler(now);
        }
        self.add_gaps(|_| true, &mut judgement);

        // More readings may follow a report, so the slices that are under way stay out of the sums.
        let mut coverage = self.coverage.clone();
        for rank in self.jobs.values().flat_map(|job| &job.ranks) {
            coverage.add_uncompared(rank);
        }

        if coverage.last_judged.is_none() {
            Some(Err(NOT_COMPARABLE))
        } else if !coverage.is_enough() {
            Some(Err(MOSTLY_UNCOMPARED))
        } else {
            Some(Ok(judgement))
        }
    }
}

impl SlowRanks {
    /// Finds each rank in a new layout, and adds those that are new.
    fn rearrange(&mut self, layout: &Arc<Layout>, now: Nanos) {
        self.layout = layout.clone();
        self.knows_links = false;
        self.has_mpi = false;

        let mut seats: HashMap<&Process, Seat> = HashMap::new();
        let mut calls_of_sets: HashMap<_, Arc<[Call]>> = HashMap::new();

        for (owner, series) in layout.owners.iter().enumerate() {
            let Subject::Process(process) = &series.subject else {
                continue;
            };

            // Like ranks share one list, which then stays in the processor's cache.
            let known = calls_of_sets.entry(Arc::as_ptr(&series.set));
            let calls = known
                .or_insert_with(|| mpi::calls(&series.set).into())
                .clone();
            if calls.is_empty() {
                continue;
            }

            self.has_mpi = true;
            if let Some(number) = process.rank {
                seats.insert(
                    process,
                    Seat {
                        number,
                        owner,
                        calls,
                    },
                );
            }
        }
        self.has_seen_mpi |= self.has_mpi;

        for rank in self.jobs.values_mut().flat_map(|job| &mut job.ranks) {
            rank.owner = None;
            if let Some(seat) = seats.remove(&rank.process) {
                rank.owner = Some(seat.owner);
                rank.calls = seat.calls;
            }
        }

        let mut newcomers: Vec<(&Process, Seat)> = seats.into_iter().collect();
        newcomers.sort_by_key(|&(process, _)| (&process.host, process.started, process.pid));

        for (process, seat) in newcomers {
            let mut rank = Rank::new(process.clone(), seat.number, self.now, now);
            rank.owner = Some(seat.owner);
            rank.calls = seat.calls;

            let key = (process.job.clone(), process.command.clone());
            let job = self.jobs.entry(key).or_default();
            job.ranks.push(rank);

            // What the links did before a step began says nothing of that step.
            job.links = Default::default();
        }
    }

    /// Drops the ranks that have gone, and the jobs that have none left.
    fn forget_ended(&mut self) {
        for job in self.jobs.values_mut() {
            for rank in job.ranks.extract_if(.., |rank| rank.owner.is_none()) {
                self.coverage.add_uncompared(&rank);
            }
        }

        self.jobs.retain(|_, job| !job.ranks.is_empty());
    }

    fn watch_links(&mut self, view: &View, window: &Window) {
        if !self.knows_links && !self.jobs.is_empty() {
            let ports = window.layout.ports();
            let owners = ports.map(|(owner, port)| (port, owner)).collect();

            for job in self.jobs.values_mut() {
                let hosts = job.ranks.iter().map(|rank| rank.process.host.as_str());
                job.links.rearrange(view, hosts.collect(), &owners);
            }
            self.knows_links = true;
        }

        for job in self.jobs.values_mut() {
            job.links.add_window(view, window);
        }
    }

    fn add_gaps(&self, is_settled: impl Fn(&Rank) -> bool, judgement: &mut Judgement) {
        let ranks = self.jobs.values().flat_map(|job| &job.ranks);
        let settled: Vec<&Rank> = ranks.filter(|rank| is_settled(rank)).collect();

        judgement.gaps = gaps::among(&settled);
    }
}
