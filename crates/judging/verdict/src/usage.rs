//! What a job's links and ranks did, added up over windows.

use fabtop_model::catalogue::mpi;
use fabtop_model::{
    Layout, Nanos, PortId, PortState, Process, Span, Subject, Topology, Window, hostlist, time,
};
use fabtop_topology::short_name;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A link that waits for this share of a window is held up.
const STALLED: f64 = 0.05;

/// A link that receives this share of its rate is full.
const FULL: f64 = 0.9;

/// The senders of an incast send what its receivers take, to within this share.
const INCAST_TOLERANCE: f64 = 0.2;

/// A sum over the windows in which it was known.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Total {
    pub sum: f64,
    pub seconds: f64,
}

impl Total {
    fn add(&mut self, rate: Option<f64>, seconds: f64) {
        if let Some(rate) = rate {
            self.sum += rate * seconds;
            self.seconds += seconds;
        }
    }

    pub fn mean(self) -> Option<f64> {
        (self.seconds > 0.0).then(|| self.sum / self.seconds)
    }
}

/// One link of a host.
#[derive(Debug, Default)]
pub(crate) struct LinkUse {
    pub host: String,
    pub rail: String,
    pub is_up: bool,
    /// The lowest rate at which it was up, in bytes a second.
    pub capacity: Option<f64>,
    pub sent: Total,
    pub stall: Total,
    /// The errors at both its ends.
    pub errors: Total,
    /// The most bytes a second that it carried in either direction.
    pub peak: Option<f64>,
}

impl LinkUse {
    /// For how long its traffic, its waits or its errors were known.
    pub fn seconds_read(&self) -> f64 {
        let totals = [self.sent, self.stall, self.errors];
        totals.iter().map(|total| total.seconds).fold(0.0, f64::max)
    }
}

#[derive(Debug, Default)]
pub(crate) struct RankUse {
    pub host: String,
    pub number: u32,
    pub in_mpi: Total,
    /// The end of the last window that had it.
    pub last_read: Nanos,
}

/// How the job's links waited in one window.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    pub span: Span,
    /// The longest that any of them waited.
    pub seconds: f64,
    /// Those that waited sent just what some full links of the job received.
    pub is_own_incast: bool,
}

/// Where the present layout has a link's counters.
struct LinkOwners {
    link: usize,
    near: Option<usize>,
    far: Option<usize>,
}

/// Where the present layout has a rank's times in MPI.
struct RankOwner {
    rank: usize,
    owner: usize,
    /// Like ranks share this list.
    times: Arc<[usize]>,
}

/// Some links in one window, with the bytes a second that they carried together.
#[derive(Default)]
struct Flow {
    links: usize,
    rate: f64,
}

impl Flow {
    fn add(&mut self, rate: f64) {
        self.links += 1;
        self.rate += rate;
    }
}

/// The totals of some hosts' links and ranks. Hosts go by their names without the domain.
#[derive(Default)]
pub struct Usage {
    chosen: Option<BTreeSet<String>>,
    tick: Option<f64>,
    pub(crate) span: Option<Span>,
    pub(crate) links: Vec<LinkUse>,
    pub(crate) ranks: Vec<RankUse>,
    /// The windows in which any link waited, in their order.
    pub(crate) waits: Vec<Waiting>,
    /// The jobs to which the ranks belong.
    jobs: BTreeSet<Option<String>>,
    link_places: BTreeMap<(String, String), usize>,
    rank_places: BTreeMap<(String, u32), usize>,
    layout: Arc<Layout>,
    link_owners: Vec<LinkOwners>,
    rank_owners: Vec<RankOwner>,
}

impl Usage {
    /// Follows these hosts, or all. `tick` is the length of a tick, if the user gave it.
    pub fn new(hosts: Option<BTreeSet<String>>, tick: Option<f64>) -> Usage {
        Usage {
            chosen: hosts,
            tick,
            ..Usage::default()
        }
    }

    /// Adds the next window.
    pub fn push(&mut self, window: &Window) {
        if window.end <= window.start {
            return;
        }
        if !Arc::ptr_eq(&self.layout, &window.layout) {
            self.arrange(&window.layout);
        }

        let span = self.span.get_or_insert(window.span());
        span.start = span.start.min(window.start);
        span.end = span.end.max(window.end);

        self.add_links(window);
        self.add_ranks(window);
    }

    /// Whether it has had a window.
    pub fn has_window(&self) -> bool {
        self.span.is_some()
    }

    /// Whether it has seen ranks, and all of one job.
    pub fn has_ranks_of_one_job(&self) -> bool {
        self.jobs.len() == 1
    }

    /// The hosts that were asked for, or else all that have a link or a rank.
    pub fn hosts(&self) -> BTreeSet<String> {
        if let Some(chosen) = &self.chosen {
            return chosen.clone();
        }

        let links = self.links.iter().filter(|link| link.is_up);
        let of_ranks = self.ranks.iter().map(|rank| rank.host.clone());
        links
            .map(|link| link.host.clone())
            .chain(of_ranks)
            .collect()
    }

    /// For how long each of [`Usage::hosts`] was read.
    pub(crate) fn seconds_read(&self) -> BTreeMap<String, f64> {
        let links = self.links.iter();
        let of_links = links.map(|link| (&link.host, link.seconds_read()));

        // A rank shows only from its first call of MPI, and its start-up is no gap in the readings.
        let start = self.span.map_or(0, |span| span.start);
        let linked: BTreeSet<&String> = self.links.iter().map(|link| &link.host).collect();
        let of_ranks = self.ranks.iter().map(|rank| {
            let seconds = if linked.contains(&rank.host) {
                rank.in_mpi.seconds
            } else {
                time::seconds(start, rank.last_read.max(start))
            };
            (&rank.host, seconds)
        });

        let mut longest: BTreeMap<&str, f64> = BTreeMap::new();
        for (host, seconds) in of_links.chain(of_ranks) {
            let known = longest.entry(host).or_default();
            *known = known.max(seconds);
        }

        let with_seconds = |host: String| {
            let seconds = longest.get(short_name(&host)).copied();
            (host, seconds.unwrap_or(0.0))
        };
        self.hosts().into_iter().map(with_seconds).collect()
    }

    /// How many of [`Usage::hosts`] were read at all.
    pub(crate) fn hosts_read(&self) -> usize {
        let seconds_read = self.seconds_read().into_values();
        seconds_read.filter(|&seconds| seconds > 0.0).count()
    }

    /// The host's link that has this port at either end.
    pub(crate) fn link_at(&self, topology: &Topology, port: PortId) -> Option<&LinkUse> {
        let mut ends = [Some(port), topology[port].peer].into_iter().flatten();
        let place = ends.find_map(|end| self.link_places.get(&name_of(topology, end)?))?;

        Some(&self.links[*place])
    }

    fn add_links(&mut self, window: &Window) {
        let mut longest_wait: f64 = 0.0;
        let mut stalled = Flow::default();
        let mut full = Flow::default();

        for owners in &self.link_owners {
            let link = &mut self.links[owners.link];
            let near = owners.near.map(|owner| window.load(owner, self.tick));
            let near = near.unwrap_or_default();

            // The switch's end tells the traffic as well, though not the adapter's wait.
            let (timed, sent, received) = match (owners.near, owners.far) {
                (Some(owner), far) if near.sent.is_some() || far.is_none() => {
                    (owner, near.sent, near.received)
                }
                (_, Some(owner)) => {
                    let far = window.load(owner, self.tick);
                    (owner, far.received, far.sent)
                }
                _ => continue,
            };
            let seconds = window.seconds[timed];

            // A tick is an estimate, and no link waits while it sends.
            let idle = (1.0 - near.used.unwrap_or(0.0)).max(0.0);
            let stall = near.stall.map(|stall| stall.min(idle));

            link.sent.add(sent, seconds);
            link.stall.add(stall, seconds);
            add_errors(&mut link.errors, window, owners, seconds);
            for rate in [sent, received].into_iter().flatten() {
                link.peak = Some(rate.max(link.peak.unwrap_or(0.0)));
            }

            longest_wait = longest_wait.max(stall.unwrap_or(0.0) * seconds);
            if stall >= Some(STALLED) {
                stalled.add(sent.unwrap_or(0.0));
            }
            if let Some((received, capacity)) = received.zip(link.capacity)
                && received >= FULL * capacity
            {
                full.add(received);
            }
        }

        if longest_wait > 0.0 {
            let is_balanced = (stalled.rate - full.rate).abs() <= INCAST_TOLERANCE * full.rate;

            self.waits.push(Waiting {
                span: window.span(),
                seconds: longest_wait,
                is_own_incast: full.links > 0 && stalled.links >= 2 * full.links && is_balanced,
            });
        }
    }

    fn add_ranks(&mut self, window: &Window) {
        for RankOwner { rank, owner, times } in &self.rank_owners {
            let shares = times
                .iter()
                .filter_map(|&counter| window.rate(*owner, counter));
            let share = shares.reduce(|a, b| a + b);

            let rank = &mut self.ranks[*rank];
            rank.in_mpi.add(share, window.seconds[*owner]);
            if share.is_some() {
                rank.last_read = window.end;
            }
        }
    }

    fn arrange(&mut self, layout: &Arc<Layout>) {
        self.layout = layout.clone();
        self.link_owners.clear();
        self.rank_owners.clear();

        let topology = &layout.topology;
        let mut owner_of = vec![None; topology.ports().len()];
        for (owner, port) in layout.ports() {
            owner_of[port.index()] = Some(owner);
        }

        for port in topology.port_ids() {
            if let Some(link) = self.place_link(topology, port) {
                self.link_owners.push(LinkOwners {
                    link,
                    near: owner_of[port.index()],
                    far: topology[port].peer.and_then(|peer| owner_of[peer.index()]),
                });
            }
        }

        let mut times_of_sets: BTreeMap<_, Arc<[usize]>> = BTreeMap::new();
        for (owner, series) in layout.owners.iter().enumerate() {
            let Subject::Process(process) = &series.subject else {
                continue;
            };

            let find_times = || {
                mpi::calls(&series.set)
                    .iter()
                    .map(|call| call.time)
                    .collect()
            };
            let known = times_of_sets.entry(Arc::as_ptr(&series.set));
            let times = known.or_insert_with(find_times).clone();
            if !times.is_empty()
                && let Some(rank) = self.place_rank(process)
            {
                self.rank_owners.push(RankOwner { rank, owner, times });
            }
        }
    }

    fn is_chosen(&self, host: &str) -> bool {
        let chosen = self.chosen.as_ref();
        chosen.is_none_or(|chosen| hostlist::has(chosen, host))
    }

    fn place_link(&mut self, topology: &Topology, port: PortId) -> Option<usize> {
        let name = name_of(topology, port)?;
        if !self.is_chosen(&topology.node_of(port).host()) {
            return None;
        }

        let place = *self.link_places.entry(name).or_insert_with_key(|name| {
            self.links.push(LinkUse {
                host: name.0.clone(),
                rail: name.1.clone(),
                ..LinkUse::default()
            });
            self.links.len() - 1
        });

        let link = &mut self.links[place];
        link.is_up = topology[port]
            .state
            .is_none_or(|state| state == PortState::Active);

        if link.is_up
            && let Some(capacity) = topology[port].capacity()
        {
            link.capacity = Some(capacity.min(link.capacity.unwrap_or(capacity)));
        }
        Some(place)
    }

    fn place_rank(&mut self, process: &Process) -> Option<usize> {
        let number = process.rank.filter(|_| self.is_chosen(&process.host))?;
        let host = short_name(&process.host).to_owned();
        self.jobs.insert(process.job.clone());

        let entry = self.rank_places.entry((host.clone(), number));
        Some(*entry.or_insert_with(|| {
            self.ranks.push(RankUse {
                host,
                number,
                ..RankUse::default()
            });
            self.ranks.len() - 1
        }))
    }
}

/// The host and the rail of a host's port.
fn name_of(topology: &Topology, port: PortId) -> Option<(String, String)> {
    let node = topology.node_of(port);
    if !node.is_host_adapter() && node.local.is_none() {
        return None;
    }

    let mut rail = node.host_and_rail().map_or("", |(_, rail)| rail).to_owned();
    if topology[port].number != 1 || topology[port].interface.is_some() {
        rail += &format!("[{}]", topology[port].key());
    }

    Some((short_name(&node.host()).into(), rail))
}

fn add_errors(total: &mut Total, window: &Window, owners: &LinkOwners, seconds: f64) {
    let mut was_read = false;

    for owner in [owners.near, owners.far].into_iter().flatten() {
        let series = &window.layout.owners[owner];

        for &counter in &series.set.errors {
            if let Some(rise) = window.delta(series.first + counter) {
                total.sum += rise as f64;
                was_read = true;
            }
        }
    }

    if was_read {
        total.seconds += seconds;
    }
}
