//! The pauses in each direction of each link during one window, from whichever end counts them.

use fabtop_engine::View;
use fabtop_model::{
    CounterSet, Layout, NodeId, PortId, Role, Signal, Span, Topology, Unit, Window,
};
use std::collections::BTreeMap;
use std::sync::Arc;

/// One frame asks for at most 65,535 quanta of 512 bit times, which are this many bytes.
const MAX_PAUSE_BYTES: f64 = 65_535.0 * 64.0;

/// Where a link's rate is unknown, it is taken for the slowest that RoCE uses: 10 Gb/s.
const SLOWEST_LINK: f64 = 1.25e9;

/// The pauses in one direction of a link. At least one of its ends is known.
#[derive(Clone, Copy, Default)]
pub struct Pauses {
    /// The port that sends the pauses.
    pub pauser: Option<PortId>,
    /// The port whose sending they stop.
    pub paused: Option<PortId>,
    /// The share of the time for which the worst priority was paused, if either end counts it.
    pub time: Option<f64>,
    /// The paused port counts that time itself, so the search for roots sees it.
    pub is_stall: bool,
    /// The frames a second on the worst priority.
    pub frames: f64,
    pub priority: Option<u8>,
    /// The bytes a second that the link can carry.
    pub capacity: Option<f64>,
    /// The bytes a second that the paused port sent all the same.
    pub sent: Option<f64>,
    pub storms: u64,
    pub storm_warnings: u64,
    pub watchdog_trips: u64,
}

/// All that one window shows of pauses.
#[derive(Default)]
pub struct Links {
    /// The directions in which something was counted.
    pub paused: Vec<Pauses>,
    /// Whether any counter of pauses was read.
    pub was_read: bool,
    /// The switches of which such a counter was read.
    pub read_switches: Vec<NodeId>,
}

/// The checks share the work on the latest window.
#[derive(Default)]
struct Latest {
    span: Option<Span>,
    layout: Arc<Layout>,
    /// By port, its index among the owners. It is empty if no port counts pauses.
    owners: Vec<Option<usize>>,
    links: Arc<Links>,
}

impl Pauses {
    /// The port by which the link is known, which is the pauser if that is in view.
    pub fn port(&self) -> PortId {
        self.pauser.or(self.paused).expect("one end is known")
    }

    /// The share of the link's rate that the paused port sent.
    pub fn used(&self) -> Option<f64> {
        Some(self.sent? / self.capacity?)
    }

    /// The share of the time that the frames can have asked for, which may be far more than all.
    pub fn asked_for(&self) -> f64 {
        self.frames * MAX_PAUSE_BYTES / self.capacity.unwrap_or(SLOWEST_LINK)
    }

    /// The most of the time for which the port can have been paused.
    pub fn at_most(&self) -> f64 {
        let idle = 1.0 - self.used().unwrap_or(0.0);
        self.time
            .unwrap_or(self.asked_for().min(idle))
            .clamp(0.0, 1.0)
    }

    pub fn has_events(&self) -> bool {
        self.storms > 0 || self.storm_warnings > 0 || self.watchdog_trips > 0
    }

    /// Whether the pauses come from a host. The far end of an unknown cable is taken for a switch.
    pub fn is_from_host(&self, topology: &Topology) -> bool {
        self.pauser
            .is_some_and(|port| !topology.node_of(port).is_switch())
    }

    fn add_time(&mut self, share: f64, priority: Option<u8>) {
        if share > self.time.unwrap_or(0.0) {
            self.priority = priority;
        }
        self.time = Some(self.time.unwrap_or(0.0).max(share));
    }

    fn add_frames(&mut self, rate: f64, priority: Option<u8>) {
        if rate > self.frames && self.time.is_none_or(|time| time == 0.0) {
            self.priority = priority;
        }
        self.frames = self.frames.max(rate);
    }
}

/// What a counter counts of the pauses that its port has received or sent.
enum Count {
    Time(Option<u8>),
    Frames(Option<u8>),
    Storms,
    StormWarnings,
    WatchdogTrips,
}

fn received(role: Role, unit: Unit) -> Option<Count> {
    match role {
        Role::Stall if unit == Unit::Seconds => Some(Count::Time(None)),
        Role::LaneStall(priority) if unit == Unit::Seconds => Some(Count::Time(Some(priority))),
        Role::Flow(Signal::PausesReceived(priority)) => Some(Count::Frames(priority)),
        Role::Flow(Signal::WatchdogTrips) => Some(Count::WatchdogTrips),
        _ => None,
    }
}

fn sent(role: Role, _: Unit) -> Option<Count> {
    match role {
        Role::Flow(Signal::TimePausing(priority)) => Some(Count::Time(priority)),
        Role::Flow(Signal::PausesSent(priority)) => Some(Count::Frames(priority)),
        Role::Flow(Signal::Storms) => Some(Count::Storms),
        Role::Flow(Signal::StormWarnings) => Some(Count::StormWarnings),
        _ => None,
    }
}

/// The indices of the counters that may count pauses.
fn candidates(set: &CounterSet) -> impl Iterator<Item = usize> {
    let of_lanes = set.lane_stalls.iter().map(|&(_, index)| index);
    let signals = set.signals.iter().map(|&(_, index)| index);

    of_lanes.chain(set.stall).chain(signals)
}

/// Whether any port has a counter of pauses.
pub fn are_counted(layout: &Layout) -> bool {
    layout.ports().any(|(owner, port)| {
        let set = &layout.owners[owner].set;
        let counts_pauses = |index: usize| {
            let counter = &set.counters[index];
            received(counter.role, counter.unit)
                .or(sent(counter.role, counter.unit))
                .is_some()
        };

        layout.topology.fabric(port).has_pauses() && candidates(set).any(counts_pauses)
    })
}

/// The pauses of a window. Only the first check to ask works them out.
pub fn of(view: &View, window: &Window) -> Arc<Links> {
    view.with_shared(|latest: &mut Latest| {
        if !Arc::ptr_eq(&latest.layout, &window.layout) {
            latest.arrange(&window.layout);
        }
        if latest.span != Some(window.span()) {
            latest.span = Some(window.span());
            latest.links = Arc::new(latest.measure(window));
        }

        latest.links.clone()
    })
}

impl Latest {
    fn arrange(&mut self, layout: &Arc<Layout>) {
        self.layout = layout.clone();
        self.span = None;
        self.owners.clear();

        if are_counted(layout) {
            self.owners.resize(layout.topology.ports().len(), None);
            for (owner, port) in layout.ports() {
                self.owners[port.index()] = Some(owner);
            }
        }
    }

    fn measure(&self, window: &Window) -> Links {
        let topology = &window.layout.topology;
        let mut links = Links::default();
        if self.owners.is_empty() {
            return links;
        }

        for port in topology
            .port_ids()
            .filter(|&port| topology.fabric(port).has_pauses())
        {
            self.add_direction(window, topology[port].peer, Some(port), &mut links);
            if topology[port].peer.is_none() {
                self.add_direction(window, Some(port), None, &mut links);
            }
        }

        links.read_switches.sort();
        links.read_switches.dedup();
        links
    }

    fn add_direction(
        &self,
        window: &Window,
        pauser: Option<PortId>,
        paused: Option<PortId>,
        links: &mut Links,
    ) {
        let topology = &window.layout.topology;
        let mut pauses = Pauses {
            pauser,
            paused,
            ..Pauses::default()
        };

        self.add_end(window, paused, received, &mut pauses, links);
        if pauses.time > Some(0.0) {
            let owner = paused.and_then(|port| self.owners[port.index()]);
            pauses.is_stall = owner.and_then(|owner| window.port_stall(owner, None)) > Some(0.0);
        }
        self.add_end(window, pauser, sent, &mut pauses, links);

        // A duration that stands still while frames come is not kept by that chip or for that pause.
        if pauses.time == Some(0.0) {
            pauses.time = None;
        }
        if pauses.time.is_none() && pauses.frames == 0.0 && !pauses.has_events() {
            return;
        }

        let mut ends = paused.into_iter().chain(pauser);
        pauses.capacity = ends.find_map(|port| topology[port].capacity());

        let sent = self.rate(window, paused, |set| set.sent);
        pauses.sent = sent.or(self.rate(window, pauser, |set| set.received));
        links.paused.push(pauses);
    }

    fn add_end(
        &self,
        window: &Window,
        port: Option<PortId>,
        classify: fn(Role, Unit) -> Option<Count>,
        pauses: &mut Pauses,
        links: &mut Links,
    ) {
        let Some((port, owner)) = port.and_then(|port| Some((port, self.owners[port.index()]?)))
        else {
            return;
        };
        let series = &window.layout.owners[owner];
        let mut was_read = false;

        for index in candidates(&series.set) {
            let counter = &series.set.counters[index];
            let (Some(count), Some(rate)) = (
                classify(counter.role, counter.unit),
                window.rate(owner, index),
            ) else {
                continue;
            };
            was_read = true;

            let rise = window.deltas[series.first + index];
            match count {
                Count::Time(priority) => pauses.add_time(rate, priority),
                Count::Frames(priority) => pauses.add_frames(rate, priority),
                Count::Storms => pauses.storms = pauses.storms.max(rise),
                Count::StormWarnings => pauses.storm_warnings = rise,
                Count::WatchdogTrips => pauses.watchdog_trips = rise,
            }
        }

        let topology = &window.layout.topology;
        links.was_read |= was_read;
        if was_read && topology.node_of(port).is_switch() {
            links.read_switches.push(topology[port].node);
        }
    }

    fn rate(
        &self,
        window: &Window,
        port: Option<PortId>,
        counter: fn(&CounterSet) -> Option<usize>,
    ) -> Option<f64> {
        let owner = self.owners[port?.index()]?;
        window.rate(owner, counter(&window.layout.owners[owner].set)?)
    }
}

impl Links {
    pub fn has_read(&self, switch: NodeId) -> bool {
        self.read_switches.binary_search(&switch).is_ok()
    }

    /// By node, the directions that it pauses and that `wanted` accepts.
    pub fn by_pauser(
        &self,
        topology: &Topology,
        wanted: impl Fn(&Pauses) -> bool,
    ) -> BTreeMap<NodeId, Vec<Pauses>> {
        let mut by_node: BTreeMap<NodeId, Vec<Pauses>> = BTreeMap::new();

        for pauses in self.paused.iter().filter(|pauses| wanted(pauses)) {
            if let Some(pauser) = pauses.pauser {
                by_node
                    .entry(topology[pauser].node)
                    .or_default()
                    .push(*pauses);
            }
        }

        by_node
    }
}
