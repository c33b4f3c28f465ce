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

/// The instrumented processes, as one scan found them.
#[derive(Default)]
pub struct Apps {
    pub scan: Scan,
    apps: Vec<App>,
    /// A job's wrapper goes on reading a process that has ended, and anyone else drops it.
    drops_ended: bool,
}

impl Apps {
    /// Finds the selected processes, and prepares to read them.
    pub fn scan(selection: &Selection, budget: &Budget) -> Apps {
        if !selection.wants_processes() {
            return Apps::default();
        }

        let mut scan = Scan::default();
        scan.watch.add(segment::folder(selection));

        let mut wanted = Vec::new();
        for segment in segment::find_all(selection, budget, &mut scan) {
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

        Apps {
            scan,
            apps,
            drops_ended: selection.keeper.is_none(),
        }
    }

    /// Whether a process has come, ended or made another counter since the scan.
    pub fn is_outdated(&self) -> bool {
        if self.scan.is_outdated() {
            return true;
        }

        let mut parts = self.apps.iter().flat_map(|app| &app.parts);
        self.drops_ended && parts.any(|part| part.segment.has_ended())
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

/// The segments of each process, in the order of their pids. No group is empty.
fn group_by_process(mut segments: Vec<Segment>) -> Vec<Vec<Segment>> {
    let process_of = |segment: &Segment| (segment.process.pid, segment.process.started);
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

/// A process. It has a segment for each copy of the library, and counters of one name are added up.
struct App {
    process: Process,
    set: Arc<CounterSet>,
    parts: Vec<Part>,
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
        let process = segments[0].process.clone();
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
        }
    }

    /// Fills the process's values. If any segment fails, all are missing, since a sum would fall.
    fn read(&mut self, filler: &mut Filler) {
        self.sums.fill(0);
        let mut is_whole = true;

        for part in &mut self.parts {
            let Err(error) = part.add_to(&mut self.sums) else {
                continue;
            };

            is_whole = false;
            if !matches!(error, SegmentError::Removed) {
                let problem = Problem::new(part.segment.path.display(), error);
                filler.problems.push(problem);
            }
        }

        if is_whole {
            filler.fill_owner(|index, _| Some(self.sums[index]));
        } else {
            filler.skip_owner();
        }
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
