//! What every port did during one window, or during several that have been joined.

use super::Processes;
use fabtop_model::{Change, Nanos, Report, Span, Window};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Shares are kept in these parts of one.
const PARTS: f32 = 10_000.0;

/// The most application counters that a joined step has.
const MAX_APPS: usize = 200;

/// What a port did during a step. `None` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Activity {
    /// The bytes a second that it sent, on average.
    pub sent: Option<f32>,
    /// The bytes a second that it received, on average.
    pub received: Option<f32>,
    /// The largest share of its link's rate that it sent in one window.
    pub used: Option<f32>,
    /// The largest share of one window for which it waited.
    pub stall: Option<f32>,
    /// How many errors it counted.
    pub errors: Option<u64>,
}

impl Activity {
    pub(super) fn of(window: &Window, owner: usize, tick: Option<f64>) -> Activity {
        let load = window.load(owner, tick);

        Activity {
            sent: load.sent.map(|rate| rate as f32),
            received: load.received.map(|rate| rate as f32),
            used: load.used.map(|share| share.min(1.0) as f32),
            stall: load.stall.map(|share| share.min(1.0) as f32),
            errors: errors_of(window, owner),
        }
    }

    /// Adds another activity, which accounts for `weight` of the averages.
    pub fn join(self, other: Activity, weight: f32) -> Activity {
        let average = |own: f32, other: f32| own + (other - own) * weight;

        Activity {
            sent: either_or_both(self.sent, other.sent, average),
            received: either_or_both(self.received, other.received, average),
            used: either_or_both(self.used, other.used, f32::max),
            stall: either_or_both(self.stall, other.stall, f32::max),
            errors: either_or_both(self.errors, other.errors, u64::saturating_add),
        }
    }

    fn errors_alone(self) -> Activity {
        Activity {
            errors: self.errors.filter(|&errors| errors > 0),
            ..Activity::default()
        }
    }
}

fn either_or_both<T: Copy>(a: Option<T>, b: Option<T>, both: impl Fn(T, T) -> T) -> Option<T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(both(a, b)),
        _ => a.or(b),
    }
}

/// Counters that were not read, or of which one is stuck at its top, do not prove a zero.
fn errors_of(window: &Window, owner: usize) -> Option<u64> {
    let rises = window.errors(owner).map(|(_, rise)| rise);
    let errors = rises.fold(0, u64::saturating_add);

    let series = &window.layout.owners[owner];
    let has = |change| {
        let mut counters = series.set.errors.iter();
        counters.any(|counter| window.changes[series.first + counter] == change)
    };

    (errors > 0 || has(Change::Known) && !has(Change::Saturated)).then_some(errors)
}

/// An activity in 16 bytes. An unknown rate is NaN. Any other figure is kept plus one, or as zero.
#[derive(Clone, Copy)]
pub(super) struct Packed {
    sent: f32,
    received: f32,
    used: u16,
    stall: u16,
    errors: u32,
}

impl From<Activity> for Packed {
    fn from(activity: Activity) -> Packed {
        let parts = |share: f32| (share * PARTS + 1.5) as u16;
        let count = |errors: u64| u32::try_from(errors).unwrap_or(u32::MAX).saturating_add(1);

        Packed {
            sent: activity.sent.unwrap_or(f32::NAN),
            received: activity.received.unwrap_or(f32::NAN),
            used: activity.used.map_or(0, parts),
            stall: activity.stall.map_or(0, parts),
            errors: activity.errors.map_or(0, count),
        }
    }
}

impl From<Packed> for Activity {
    fn from(packed: Packed) -> Activity {
        let rate = |rate: f32| rate.is_finite().then_some(rate);
        let share = |parts: u16| Some(f32::from(parts.checked_sub(1)?) / PARTS);

        Activity {
            sent: rate(packed.sent),
            received: rate(packed.received),
            used: share(packed.used),
            stall: share(packed.stall),
            errors: packed.errors.checked_sub(1).map(u64::from),
        }
    }
}

/// One step of the past.
#[derive(Clone)]
pub struct Step {
    /// The time that it covers.
    pub span: Span,
    /// How many windows it was made of.
    pub windows: usize,
    /// Readings had stopped, so all that is known is how many errors were counted meanwhile.
    pub is_gap: bool,
    /// The worst use and stall of any port, and the errors of all.
    pub worst: Activity,
    /// Each application counter's average.
    pub apps: BTreeMap<String, f64>,
    /// What each process counted.
    pub processes: Processes,
    /// What was judged at its end, without the findings.
    pub judged: Option<Arc<Report>>,
    /// Indexed by row. Ports that came later have none.
    pub(super) ports: Vec<Packed>,
}

impl Step {
    pub(super) fn new(span: Span, rows: usize, apps: BTreeMap<String, f64>) -> Step {
        Step {
            span,
            windows: 1,
            is_gap: false,
            worst: Activity::default(),
            apps,
            processes: Processes::default(),
            judged: None,
            ports: vec![Activity::default().into(); rows],
        }
    }

    pub(super) fn set(&mut self, row: usize, activity: Activity) {
        self.ports[row] = activity.into();
        self.worst = self.worst.join(self.port(row), 0.0);
    }

    /// The average length of its windows.
    pub fn window_length(&self) -> Nanos {
        (self.span.end - self.span.start) / self.windows as Nanos
    }

    /// What the port in a row of the past did.
    pub fn port(&self, row: usize) -> Activity {
        let packed = self.ports.get(row);
        packed.map_or_else(Activity::default, |&packed| packed.into())
    }

    /// An average over hours without a reading would pass for a calm that nobody saw.
    pub(super) fn make_gap(&mut self) {
        self.is_gap = true;
        self.apps.clear();
        self.processes = Processes::default();
        self.worst = self.worst.errors_alone();

        for port in &mut self.ports {
            *port = Activity::from(*port).errors_alone().into();
        }
    }

    pub(super) fn absorb(&mut self, later: &Step) {
        let weight = later.span.seconds() / (self.span.seconds() + later.span.seconds());

        let rows = self.ports.len().max(later.ports.len());
        self.ports.resize(rows, Activity::default().into());
        for (own, &other) in self.ports.iter_mut().zip(&later.ports) {
            let joined = Activity::from(*own).join(other.into(), weight as f32);
            *own = joined.into();
        }

        for (name, &value) in &later.apps {
            if let Some(average) = self.apps.get_mut(name) {
                *average += (value - *average) * weight;
            } else if self.apps.len() < MAX_APPS {
                self.apps.insert(name.clone(), value);
            }
        }

        self.processes.absorb(&later.processes);
        self.span.end = self.span.end.max(later.span.end);
        self.windows += later.windows;
        self.is_gap &= later.is_gap;
        self.worst = self.worst.join(later.worst, 0.0);
        self.judged = later.judged.clone().or(self.judged.take());
    }
}
