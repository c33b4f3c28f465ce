//! What each process counted during one window, or during several that have been joined.

use fabtop_model::catalogue::mpi::{self, Call};
use fabtop_model::{Counter, CounterSet, Layout, Process, Subject, Window};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The most processes that a step has. The page's `ranks/list.js` repeats it.
const MAX_PROCESSES: usize = 50_000;

/// The most single counters that a step has. Further processes keep only their sums of MPI.
const MAX_AMOUNTS: usize = 500_000;

/// No process has more of its counters kept than this.
const MAX_COUNTERS: usize = 200;

/// What a process did in MPI. `None` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MpiUse {
    /// The time over which its counters were read.
    pub seconds: f64,
    /// How much of that it spent in MPI.
    pub mpi_seconds: Option<f64>,
    /// The bytes that its calls sent.
    pub bytes: Option<f64>,
    /// How many calls it made.
    pub calls: Option<f64>,
}

impl MpiUse {
    fn of(window: &Window, member: &Member) -> MpiUse {
        let series = &window.layout.owners[member.owner];
        let rise = |counter: usize| {
            let delta = window.delta(series.first + counter)?;
            Some(series.set.counters[counter].value(delta))
        };

        let mut used = MpiUse::default();
        if series.slots().any(|slot| window.delta(slot).is_some()) {
            used.seconds = window.seconds[member.owner];
        }

        for call in &member.calls {
            used.mpi_seconds = sum(used.mpi_seconds, rise(call.time));
            used.bytes = sum(used.bytes, call.sent.and_then(rise));
            used.calls = sum(used.calls, rise(call.calls));
        }

        used
    }

    /// The share of the time that it spent in MPI. Threads can take it past 1.
    pub fn share(&self) -> Option<f64> {
        Some(self.mpi_seconds? / self.seconds)
    }

    /// Adds what it did at another time.
    pub fn add(&mut self, other: &MpiUse) {
        self.seconds += other.seconds;
        self.mpi_seconds = sum(self.mpi_seconds, other.mpi_seconds);
        self.bytes = sum(self.bytes, other.bytes);
        self.calls = sum(self.calls, other.calls);
    }
}

fn sum(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(|a, b| a + b)
}

/// What one process counted during a step.
#[derive(Clone)]
pub struct Counted {
    /// The sums of its counters of MPI.
    pub mpi: MpiUse,
    set: Arc<CounterSet>,
    /// For the set's first counters, the rise, or a gauge's level times the seconds. NaN is unknown.
    amounts: Vec<f32>,
}

impl Counted {
    fn of(window: &Window, member: &Member, room: usize) -> Counted {
        let owner = member.owner;
        let series = &window.layout.owners[owner];

        let amount_of = |(slot, counter): (usize, &Counter)| match window.delta(slot) {
            Some(raw) if counter.is_gauge() => (counter.value(raw) * window.seconds[owner]) as f32,
            Some(rise) => counter.value(rise) as f32,
            None => f32::NAN,
        };
        let kept = series.series().take(room.min(MAX_COUNTERS));

        Counted {
            mpi: MpiUse::of(window, member),
            set: series.set.clone(),
            amounts: kept.map(amount_of).collect(),
        }
    }

    /// Each known counter with its rate, or for a gauge its average level.
    pub fn averages(&self) -> impl Iterator<Item = (&Counter, f32)> {
        let seconds = self.mpi.seconds as f32;
        let amounts = self.set.counters.iter().zip(&self.amounts);

        amounts
            .map(move |(counter, amount)| (counter, amount / seconds))
            .filter(|(_, average)| average.is_finite())
    }

    /// Whether the step had no room for some of its counters.
    pub fn lacks_counters(&self) -> bool {
        self.amounts.len() < self.set.counters.len()
    }

    /// The later set is kept, since a process only ever gains counters.
    fn absorb(&mut self, later: &Counted) {
        self.mpi.add(&later.mpi);

        if !Arc::ptr_eq(&self.set, &later.set) {
            let earlier_amount = |counter: &Counter| {
                let position = self.set.position(&counter.name)?;
                self.amounts.get(position).copied()
            };
            let counters = later.set.counters.iter().take(later.amounts.len());
            let amounts = counters.map(|counter| earlier_amount(counter).unwrap_or(f32::NAN));

            self.amounts = amounts.collect();
            self.set = later.set.clone();
        }

        self.amounts.truncate(later.amounts.len());
        for (own, &other) in self.amounts.iter_mut().zip(&later.amounts) {
            if own.is_nan() {
                *own = other;
            } else if !other.is_nan() {
                *own += other;
            }
        }
    }
}

/// A process of a layout, which all steps share.
#[derive(Clone)]
pub(super) struct Member {
    owner: usize,
    process: Arc<Process>,
    calls: Vec<Call>,
}

/// The first processes of a layout.
pub(super) fn members(layout: &Layout) -> Vec<Member> {
    let mut members = Vec::new();

    for (owner, series) in layout.owners.iter().enumerate() {
        if let Subject::Process(process) = &series.subject
            && members.len() < MAX_PROCESSES
        {
            members.push(Member {
                owner,
                process: Arc::new(Process::clone(process)),
                calls: mpi::calls(&series.set),
            });
        }
    }

    members
}

/// What each process counted during a step.
#[derive(Clone, Default)]
pub struct Processes {
    counted: FxHashMap<Arc<Process>, Counted>,
    /// How many amounts they have in all.
    amounts: usize,
}

impl Processes {
    /// Stored input repeats the last reading of a recording that has ended, which is left out.
    pub(super) fn of(window: &Window, members: &[Member], is_stored: bool) -> Processes {
        let mut processes = Processes::default();

        for member in members {
            if is_stored && window.seconds[member.owner] <= 0.0 {
                continue;
            }

            let counted = Counted::of(window, member, processes.room());
            processes.insert(&member.process, counted);
        }

        processes
    }

    fn room(&self) -> usize {
        MAX_AMOUNTS.saturating_sub(self.amounts)
    }

    fn insert(&mut self, process: &Arc<Process>, counted: Counted) {
        self.amounts += counted.amounts.len();
        self.counted.insert(process.clone(), counted);
    }

    /// What one process counted, if it ran.
    pub fn get(&self, process: &Process) -> Option<&Counted> {
        self.counted.get(process)
    }

    /// Every process, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (&Arc<Process>, &Counted)> {
        self.counted.iter()
    }

    /// Roughly the memory that it takes.
    pub(super) fn size_in_bytes(&self) -> usize {
        let entry = size_of::<(Arc<Process>, Counted)>();
        self.counted.capacity() * entry + self.amounts * size_of::<f32>()
    }

    pub(super) fn absorb(&mut self, later: &Processes) {
        for (process, counted) in &later.counted {
            if let Some(own) = self.counted.get_mut(process) {
                self.amounts -= own.amounts.len();
                own.absorb(counted);
                self.amounts += own.amounts.len();
            } else if self.counted.len() < MAX_PROCESSES {
                let kept = counted.amounts.len().min(self.room());
                let counted = Counted {
                    mpi: counted.mpi,
                    set: counted.set.clone(),
                    amounts: counted.amounts[..kept].to_vec(),
                };
                self.insert(process, counted);
            }
        }
    }
}
