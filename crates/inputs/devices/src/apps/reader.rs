//! Reading the counters of all instrumented processes.

use super::error::SegmentError;
use super::segment::{self, Segment};
use crate::budget::Budget;
use crate::filler::{Filler, OwnerEntry};
use crate::scan::Scan;
use crate::selection::Selection;
use fabtop_model::{Counter, CounterSet, Problem, Process, Subject};
use std::collections::HashMap;
use std::sync::Arc;

const STALE: &str = "is stale: its process has ended; `fabtop counters --remove-stale` removes it";

/// A job's ended processes go on showing their last values until there are more than this. So the
/// ranks of a host all stay, and a stream of short processes does not make each reading longer.
const MAX_ENDED_APPS: usize = 256;

/// The instrumented processes, as one scan found them.
#[derive(Default)]
pub struct Apps {
    pub scan: Scan,
    apps: Vec<App>,
}

impl Apps {
    /// Scans again, and carries over the job's processes whose segments it has used up.
    pub fn rescan(&mut self, selection: &Selection, budget: &Budget) {
        // The other readers go first, so that their descriptors return to the budget.
        let mut ended = std::mem::take(&mut self.apps);
        ended.retain(|app| app.stage == Stage::Ended);
        if ended.len() > MAX_ENDED_APPS {
            ended.clear();
        }

        *self = Apps::scan(selection, budget);

        // The sort is stable, so of two entries for one process the fresh one stays.
        self.apps.append(&mut ended);
        self.apps.sort_by_key(|app| identity(&app.process));
        self.apps.dedup_by_key(|app| identity(&app.process));
    }

    /// Finds the selected processes, and prepares to read them.
    pub fn scan(selection: &Selection, budget: &Budget) -> Apps {
        if !selection.wants_processes() {
            return Apps::default();
        }

        let mut scan = Scan::default();
        scan.watch.add(segment::folder(selection));

        let mut wanted = Vec::new();
        for segment in segment::find_all(selection, budget, &mut scan) {
            if is_of_another_job(selection, &segment) {
                continue;
            }

            if segment.live || is_kept_for(selection, &segment) {
                // Its header changes when the process makes another counter.
                scan.watch.add_untrusted(segment.path.clone());
                wanted.push(segment);
            } else if selection.keeper.is_none() {
                scan.report(&segment.path, STALE);
            }
        }

        let mut apps = Vec::new();
        for segments in group_by_process(wanted) {
            apps.push(App::new(segments, selection, &mut scan));
        }

        Apps { scan, apps }
    }

    /// Whether a process has come, ended or made another counter since the scan.
    pub fn is_outdated(&self) -> bool {
        if self.scan.is_outdated() {
            return true;
        }

        let mut parts = self.apps.iter().flat_map(|app| &app.parts);
        parts.any(|part| part.segment.has_ended())
    }

    /// The processes, in the order in which they are read.
    pub fn owners(&self) -> impl Iterator<Item = OwnerEntry> {
        self.apps.iter().map(|app| {
            let subject = Subject::Process(Box::new(app.process.clone()));
            (subject, app.set.clone())
        })
    }

    /// Reads every counter once.
    pub fn read(&mut self, filler: &mut Filler) {
        for app in &mut self.apps {
            app.read(filler);
        }
    }
}

/// A kept segment is there to be read, by its wrapper or by whoever names its pid.
fn is_kept_for(selection: &Selection, segment: &Segment) -> bool {
    if segment.keeper.is_empty() {
        return false;
    }

    selection.keeper.as_ref() == Some(&segment.keeper) || !selection.pids.is_empty()
}

/// Jobs may share a node, and one's recording must not hold the other's counts or stragglers.
fn is_of_another_job(selection: &Selection, segment: &Segment) -> bool {
    let Some(keeper) = &selection.keeper else {
        return false;
    };
    if *keeper == segment.keeper || !selection.pids.is_empty() {
        return false;
    }

    match (&selection.job, &segment.process.job) {
        (Some(own), Some(its)) => own != its,
        // Without ids, only another wrapper's word tells.
        _ => !segment.keeper.is_empty(),
    }
}

fn identity(process: &Process) -> (u32, u64) {
    (process.pid, process.started)
}

/// The segments of each process, in the order of their pids. No group is empty.
fn group_by_process(mut segments: Vec<Segment>) -> Vec<Vec<Segment>> {
    let process_of = |segment: &Segment| identity(&segment.process);
    segments.sort_by_key(process_of);

    let mut groups: Vec<Vec<Segment>> = Vec::new();
    for segment in segments {
        match groups.last_mut() {
            Some(group) if process_of(&group[0]) == process_of(&segment) => group.push(segment),
            _ => groups.push(vec![segment]),
        }
    }

    groups
}

/// How far a process is from its last reading.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Counting,
    /// It has ended, and has left its segments for this reader to read once more and remove.
    Kept,
    /// Its segments are removed, and its sums are final.
    Ended,
}

/// A process. It has a segment for each copy of the library, and counters of one name are added up.
struct App {
    process: Process,
    set: Arc<CounterSet>,
    parts: Vec<Part>,
    stage: Stage,
    /// The value of each counter of the set, at the last reading.
    sums: Vec<u64>,
}

/// One of a process's segments.
struct Part {
    segment: Segment,
    /// For each of the segment's counters that is selected, its index in the process's set.
    indices: Vec<Option<usize>>,
}

/// Counters with different names, in the order in which they were first seen.
#[derive(Default)]
struct DistinctCounters {
    counters: Vec<Counter>,
    by_name: HashMap<String, usize>,
}

impl DistinctCounters {
    /// The index of the counter with this one's name, which is added if it is new.
    fn index_of(&mut self, counter: Counter) -> usize {
        if let Some(&index) = self.by_name.get(&counter.name) {
            return index;
        }

        let index = self.counters.len();
        self.by_name.insert(counter.name.clone(), index);
        self.counters.push(counter);
        index
    }
}

impl App {
    fn new(segments: Vec<Segment>, selection: &Selection, scan: &mut Scan) -> App {
        // The MPI library, which knows the rank best, counts only after the program has started.
        let mut process = segments[0].process.clone();
        process.rank = segments.iter().rev().find_map(|it| it.process.rank);

        let is_left_for_us = |segment: &Segment| {
            segment.is_final && selection.keeper.as_ref() == Some(&segment.keeper)
        };
        let stage = if segments.iter().all(is_left_for_us) {
            Stage::Kept
        } else {
            Stage::Counting
        };

        let mut distinct = DistinctCounters::default();
        let mut parts = Vec::new();

        for mut segment in segments {
            let description = segment.describe();
            if let Some(error) = &description.error {
                segment::report(scan, &segment.path, error);
            }

            let mut indices = Vec::new();
            for counter in description.counters {
                if selection.wants_counter(&counter.name) {
                    indices.push(Some(distinct.index_of(counter)));
                } else {
                    indices.push(None);
                }
            }
            parts.push(Part { segment, indices });
        }

        App {
            process,
            sums: vec![0; distinct.counters.len()],
            set: CounterSet::new(distinct.counters),
            parts,
            stage,
        }
    }

    /// Fills the process's values. If any segment fails, all are missing, since a sum would fall.
    fn read(&mut self, filler: &mut Filler) {
        if self.stage != Stage::Ended && !self.add_up(filler.problems) {
            filler.skip_owner();
            return;
        }
        filler.fill_owner(|index, _| Some(self.sums[index]));

        if self.stage == Stage::Kept {
            for part in self.parts.drain(..) {
                part.segment.remove();
            }
            self.stage = Stage::Ended;
        }
    }

    /// Reads the sums, and returns whether every segment could be read.
    fn add_up(&mut self, problems: &mut Vec<Problem>) -> bool {
        self.sums.fill(0);
        let mut is_whole = true;

        for part in &mut self.parts {
            let Err(error) = part.add_to(&mut self.sums) else {
                continue;
            };

            is_whole = false;
            if !matches!(error, SegmentError::Removed) {
                problems.push(Problem::new(part.segment.path.display(), error));
            }
        }

        is_whole
    }
}

impl Part {
    fn add_to(&mut self, sums: &mut [u64]) -> Result<(), SegmentError> {
        let mut indices = self.indices.iter().copied();

        self.segment.values(|value| {
            if let Some(index) = indices.next().flatten() {
                sums[index] = sums[index].wrapping_add(value);
            }
        })
    }
}
