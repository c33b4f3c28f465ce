//! One process of a job, and what it has done in MPI since its job's slice began.

use super::record::Record;
use fabtop_model::catalogue::mpi::{Call, CallKind};
use fabtop_model::{Frame, Nanos, Process, time};
use std::sync::Arc;

/// A call that was made less often is part of a job's start or end, and not of its steps.
pub const MIN_STEPS: f64 = 3.0;

/// Its collectives and exchanges are over once they have paused this many times as long as ever.
const PAUSE_OF_END: Nanos = 4;

/// What a rank has done in MPI.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Totals {
    /// Its calls of any kind.
    pub calls: f64,
    /// The collectives that hold all ranks together. A gather and a broadcast make one.
    pub collectives: f64,
    /// The exchanges with neighbours.
    pub exchanges: f64,
    /// The messages that it blocked to receive.
    pub receives: f64,
    /// The seconds in all calls, except those in which it waited for a root.
    pub waited: f64,
    /// The seconds in broadcasts and scatters.
    pub waited_for_roots: f64,
    /// The bytes that it sent.
    pub sent: f64,
    /// Those that it sent as the root of a broadcast or a scatter.
    pub sent_as_root: f64,
}

impl Totals {
    fn read(frame: &Frame, owner: usize, calls: &[Call]) -> Option<Totals> {
        let owner = &frame.layout.owners[owner];
        let value = |counter: usize| {
            let raw = frame.get(owner.first + counter)?;
            Some(owner.set.counters[counter].value(raw))
        };

        let mut totals = Totals::default();
        let mut from_root = 0.0;
        let mut to_root = 0.0;

        for call in calls {
            let count = value(call.calls)?;
            let seconds = value(call.time)?;
            let sent = call.sent.and_then(value).unwrap_or(0.0);

            totals.calls += count;
            totals.sent += sent;
            match call.kind {
                CallKind::Collective => totals.collectives += count,
                CallKind::Exchange => totals.exchanges += count,
                CallKind::Receive => totals.receives += count,
                CallKind::FromRoot => from_root += count,
                CallKind::ToRoot => to_root += count,
                CallKind::Message => {}
            }

            if count < MIN_STEPS {
                continue;
            }
            if call.kind == CallKind::FromRoot {
                totals.waited_for_roots += seconds;
                totals.sent_as_root += sent;
            } else {
                totals.waited += seconds;
            }
        }

        totals.collectives += f64::min(from_root, to_root);
        Some(totals)
    }

    fn since(&self, earlier: &Totals) -> Totals {
        Totals {
            calls: self.calls - earlier.calls,
            collectives: self.collectives - earlier.collectives,
            exchanges: self.exchanges - earlier.exchanges,
            receives: self.receives - earlier.receives,
            waited: self.waited - earlier.waited,
            waited_for_roots: self.waited_for_roots - earlier.waited_for_roots,
            sent: self.sent - earlier.sent,
            sent_as_root: self.sent_as_root - earlier.sent_as_root,
        }
    }

    fn has_fallen_from(&self, earlier: &Totals) -> bool {
        self.calls < earlier.calls
    }

    /// The calls in which it met other ranks, which leaves out single messages.
    fn meetings(&self) -> f64 {
        self.collectives + self.exchanges
    }
}

/// A process that has a rank and counts its calls of MPI.
pub struct Rank {
    pub process: Process,
    pub number: u32,
    /// Its index among the layout's owners. It is `None` once the process has gone.
    pub owner: Option<usize>,
    pub calls: Arc<[Call]>,
    /// When it first showed.
    pub appeared: Nanos,
    /// When its part of the slice began.
    pub since: Nanos,
    /// When a call had last returned.
    pub last_active: Nanos,
    pub record: Record,
    /// When a collective or an exchange had last returned.
    last_meeting: Option<Nanos>,
    /// The longest time between two of those.
    longest_pause: Nanos,
    /// Its totals when the slice began.
    start: Totals,
    /// Its latest totals, if it has any to count from.
    latest: Option<Totals>,
}

impl Rank {
    /// A rank that shows `now`, and did not at the `previous` reading. So all that it counts is new.
    ///
    /// Without such a reading its totals are of unknown age, and only what it adds to them counts.
    pub fn new(process: Process, number: u32, previous: Option<Nanos>, now: Nanos) -> Rank {
        let since = previous.unwrap_or(now);

        Rank {
            process,
            number,
            owner: None,
            calls: Arc::default(),
            appeared: now,
            since,
            last_active: since,
            record: Record::default(),
            last_meeting: None,
            longest_pause: 0,
            start: Totals::default(),
            latest: previous.map(|_| Totals::default()),
        }
    }

    /// Takes its totals from a reading, if that has them.
    pub fn read(&mut self, frame: &Frame) {
        let Some(owner) = self.owner else {
            return;
        };
        let Some(totals) = Totals::read(frame, owner, &self.calls) else {
            return;
        };

        let before = self.latest.replace(totals);
        if before != Some(totals) {
            self.last_active = frame.times[owner];
        }
        if totals.meetings() > before.unwrap_or_default().meetings() {
            self.note_meeting();
        }
        if before.is_none_or(|before| totals.has_fallen_from(&before)) {
            self.begin_slice();
        }
    }

    fn note_meeting(&mut self) {
        if let Some(previous) = self.last_meeting {
            let pause = self.last_active.saturating_sub(previous);
            self.longest_pause = self.longest_pause.max(pause);
        }

        self.last_meeting = Some(self.last_active);
    }

    /// The time from the start of its slice to its last call.
    pub fn seconds_in_slice(&self) -> f64 {
        time::seconds(self.since, self.last_active).max(0.0)
    }

    /// What it has done in the slice.
    pub fn in_slice(&self) -> Totals {
        self.latest.unwrap_or_default().since(&self.start)
    }

    /// Whether it has ever taken part in repeated collectives.
    pub fn joins_collectives(&self) -> bool {
        self.latest
            .is_some_and(|totals| totals.collectives >= MIN_STEPS)
    }

    /// Whether it makes no collectives or exchanges, or has ceased to, as after its start.
    pub fn only_passes_messages(&self) -> bool {
        let Some(last_meeting) = self.last_meeting else {
            return true;
        };

        let pause = self.last_active.saturating_sub(last_meeting);
        self.latest.unwrap_or_default().meetings() < MIN_STEPS
            || pause > self.longest_pause.saturating_mul(PAUSE_OF_END)
    }

    /// Counts anew from its last call.
    pub fn begin_slice(&mut self) {
        self.start = self.latest.unwrap_or_default();
        self.since = self.last_active;
    }
}
