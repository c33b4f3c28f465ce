//! What the transport and congestion control of each port counted, beside its packets.
//!
//! Several counters of one driver may count the same event, so of each role the largest is taken.

use fabtop_model::amounts::add_known;
use fabtop_model::time::SECOND;
use fabtop_model::{
    Change, CounterSet, Fault, Frame, Layout, Nanos, Owner, PortId, Role, Signal, Window,
};
use std::collections::VecDeque;
use std::sync::Arc;

/// A port is judged on this much of the latest time, or on one window if that is longer.
const JUDGED_SPAN: Nanos = 10 * SECOND;

/// RDMA's largest MTU, by which bytes prove the least number of packets.
const MAX_PACKET_BYTES: f64 = 4096.0;

/// What to do where events are counted and traffic is not.
pub const ADD_TRAFFIC: &str =
    "add the output of `rdma link` and `ethtool -S`, or run `fabtop diagnose` on the host";

/// The counts of one port over some time.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The time over which they were counted. That of old totals is unknown.
    pub seconds: Option<f64>,
    /// The time is exact enough to give rates.
    pub is_timed: bool,
    pub sent_packets: Option<f64>,
    pub received_packets: Option<f64>,
    pub sent_bytes: Option<f64>,
    /// Those that are not zero.
    events: Vec<Events>,
}

#[derive(Clone, Copy, Debug)]
struct Events {
    role: Role,
    count: f64,
    /// The length of the windows in which they rose.
    seconds: f64,
}

/// Whether a check counts the events of a role.
pub type Wanted = fn(Role) -> bool;

pub fn has_counters(set: &CounterSet, wanted: Wanted) -> bool {
    let signals = set.signals.iter().map(|(_, index)| index);
    let mut indices = set.errors.iter().chain(signals);

    indices.any(|&index| wanted(set.counters[index].role))
}

impl Tally {
    /// What rose during a window, if any wanted counter was read.
    pub fn of_window(window: &Window, owner: usize, wanted: Wanted) -> Option<Tally> {
        let rise = |slot: usize| match window.changes[slot] {
            Change::Known | Change::Reset => Some(window.deltas[slot]),
            Change::Missing | Change::Saturated => None,
        };

        let seconds = Some(window.seconds[owner]);
        Tally::of(&window.layout.owners[owner], seconds, wanted, rise)
    }

    /// What the counters show in all, if any wanted counter was read.
    pub fn of_totals(frame: &Frame, owner: usize, wanted: Wanted) -> Option<Tally> {
        let owner = &frame.layout.owners[owner];
        let total = |slot: usize| {
            let counter = &owner.set.counters[slot - owner.first];
            frame.get(slot).filter(|&raw| !counter.is_saturated(raw))
        };

        Tally::of(owner, None, wanted, total)
    }

    fn of(
        owner: &Owner,
        seconds: Option<f64>,
        wanted: Wanted,
        value: impl Fn(usize) -> Option<u64>,
    ) -> Option<Tally> {
        let mut tally = Tally {
            seconds,
            is_timed: seconds.is_some(),
            ..Tally::default()
        };
        let mut was_read = false;

        for (slot, counter) in owner.series() {
            let Some(raw) = value(slot) else {
                continue;
            };

            // Most counters stand still, and by now such a one can tell nothing new.
            let knows_traffic = tally.sent_bytes.is_some() && tally.received_packets.is_some();
            if raw == 0 && was_read && knows_traffic {
                continue;
            }

            let amount = raw as f64 * counter.scale;
            match counter.role {
                Role::SentPackets => raise(&mut tally.sent_packets, amount),
                Role::ReceivedPackets => raise(&mut tally.received_packets, amount),
                Role::SentBytes => {
                    raise(&mut tally.sent_bytes, amount);
                    raise(&mut tally.sent_packets, amount / MAX_PACKET_BYTES);
                }
                Role::ReceivedBytes => {
                    raise(&mut tally.received_packets, amount / MAX_PACKET_BYTES);
                }
                role if wanted(role) => {
                    was_read = true;
                    if amount > tally.count(role) {
                        let events = tally.events_mut(role);
                        events.count = amount;
                        events.seconds = seconds.unwrap_or(0.0);
                    }
                }
                _ => {}
            }
        }

        was_read.then_some(tally)
    }

    fn events(&self, role: Role) -> Option<&Events> {
        self.events.iter().find(|events| events.role == role)
    }

    fn events_mut(&mut self, role: Role) -> &mut Events {
        let known = self.events.iter().position(|events| events.role == role);
        let index = known.unwrap_or_else(|| {
            self.events.push(Events {
                role,
                count: 0.0,
                seconds: 0.0,
            });
            self.events.len() - 1
        });

        &mut self.events[index]
    }

    fn add(&mut self, other: &Tally) {
        self.is_timed |= other.is_timed;
        add_known(&mut self.seconds, other.seconds);
        add_known(&mut self.sent_packets, other.sent_packets);
        add_known(&mut self.received_packets, other.received_packets);
        add_known(&mut self.sent_bytes, other.sent_bytes);

        for theirs in &other.events {
            let ours = self.events_mut(theirs.role);
            ours.count += theirs.count;
            ours.seconds += theirs.seconds;
        }
    }

    fn count(&self, role: Role) -> f64 {
        self.events(role).map_or(0.0, |events| events.count)
    }

    pub fn faults(&self, fault: Fault) -> f64 {
        self.count(Role::Error(fault))
    }

    pub fn signals(&self, signal: Signal) -> f64 {
        self.count(Role::Flow(signal))
    }

    /// The length of the windows in which a fault was counted.
    pub fn seconds_with(&self, fault: Fault) -> f64 {
        let events = self.events(Role::Error(fault));
        events.map_or(0.0, |events| events.seconds)
    }

    /// How many of these events there were in a second.
    pub fn rate(&self, events: f64) -> Option<f64> {
        Some(events / self.seconds.filter(|_| self.is_timed)?)
    }

    pub fn is_quiet(&self) -> bool {
        self.events.is_empty()
    }

    /// The packets of the busier direction, since a requester of reads receives its data.
    pub fn packets(&self) -> Option<f64> {
        let directions = self.sent_packets.into_iter().chain(self.received_packets);
        directions.reduce(f64::max)
    }
}

/// The share of some packets that these events stand for, which is at most all.
pub fn share(events: f64, packets: Option<f64>) -> Option<f64> {
    Some(events / packets?.max(events).max(1.0))
}

/// A share in two figures, since that of lost packets may be far below a percent.
pub fn fine_percent(share: f64) -> String {
    let percent = share * 100.0;

    match percent {
        ..0.001 => "under 0.001%".into(),
        ..0.1 => format!("{percent:.3}%"),
        ..1.0 => format!("{percent:.2}%"),
        ..10.0 => format!("{percent:.1}%"),
        _ => format!("{percent:.0}%"),
    }
}

fn raise(known: &mut Option<f64>, amount: f64) {
    *known = Some(known.unwrap_or(0.0).max(amount));
}

/// A port that counted something within [`JUDGED_SPAN`].
pub struct Counted {
    pub port: PortId,
    /// All of that span.
    pub recent: Tally,
    /// The latest window.
    pub latest: Tally,
}

/// The recent past of every port that has the wanted counters.
#[derive(Default)]
pub struct RecentTallies {
    layout: Arc<Layout>,
    ports: Vec<PortPast>,
}

struct PortPast {
    owner: usize,
    port: PortId,
    /// A tally for each second, with its end, oldest first.
    seconds: VecDeque<(Nanos, Tally)>,
    /// None of those has an event, so they need not be searched.
    is_quiet: bool,
}

impl RecentTallies {
    /// Takes the next window. It returns `None` if no wanted counter was read in it.
    pub fn push(&mut self, window: &Window, wanted: Wanted) -> Option<Vec<Counted>> {
        if !Arc::ptr_eq(&self.layout, &window.layout) {
            self.arrange(&window.layout, wanted);
        }

        let mut counted = Vec::new();
        let mut was_read = false;

        for past in &mut self.ports {
            let Some(latest) = Tally::of_window(window, past.owner, wanted) else {
                continue;
            };
            was_read = true;
            past.push(window.end, &latest);

            if !past.is_quiet {
                counted.push(Counted {
                    port: past.port,
                    recent: past.sum(),
                    latest,
                });
            }
        }

        was_read.then_some(counted)
    }

    /// Ports keep their past for as long as the topology, and so their ids, stay the same.
    fn arrange(&mut self, layout: &Arc<Layout>, wanted: Wanted) {
        let mut pasts = vec![VecDeque::new(); layout.topology.ports().len()];
        let before = std::mem::take(&mut self.ports);

        if Arc::ptr_eq(&self.layout.topology, &layout.topology) {
            for past in before {
                pasts[past.port.index()] = past.seconds;
            }
        }

        for (owner, port) in layout.ports() {
            if has_counters(&layout.owners[owner].set, wanted) {
                self.ports.push(PortPast {
                    owner,
                    port,
                    seconds: std::mem::take(&mut pasts[port.index()]),
                    is_quiet: false,
                });
            }
        }

        self.layout = layout.clone();
    }
}

impl PortPast {
    fn push(&mut self, now: Nanos, latest: &Tally) {
        let oldest = now.saturating_sub(JUDGED_SPAN);
        while self
            .seconds
            .pop_front_if(|(end, _)| *end <= oldest)
            .is_some()
        {}

        // The clock may have stepped back.
        while self.seconds.pop_back_if(|(end, _)| *end > now).is_some() {}

        match self.seconds.back_mut() {
            Some((end, tally)) if *end / SECOND == now / SECOND => {
                *end = now;
                tally.add(latest);
            }
            _ => self.seconds.push_back((now, latest.clone())),
        }

        if !self.is_quiet || !latest.is_quiet() {
            self.is_quiet = self.seconds.iter().all(|(_, tally)| tally.is_quiet());
        }
    }

    fn sum(&self) -> Tally {
        let mut sum = Tally::default();
        for (_, tally) in &self.seconds {
            sum.add(tally);
        }
        sum
    }
}
