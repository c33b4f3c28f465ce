//! What a host's links did while its rank was slow.

use fabtop_engine::View;
use fabtop_model::amounts::add_known;
use fabtop_model::{Fault, PortId, PortRef, Role, Topology, Window};
use fabtop_topology::short_name;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// What each of a host's links did, by the port at the host's end.
pub type HostActivity = BTreeMap<PortRef, LinkActivity>;

/// What one link did over some windows. What was not counted is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkActivity {
    /// The length of the windows.
    pub seconds: f64,
    /// The bytes that the host sent.
    pub sent: Option<f64>,
    /// The seconds for which the host had something to send, and could not.
    pub stalled: Option<f64>,
    /// The damaged, resent and unacknowledged packets that either end counted.
    pub errors: Option<f64>,
    /// Whether it went down.
    pub went_down: bool,
}

impl LinkActivity {
    /// Adds a window. `near` and `far` are the owners of the host's port and of its peer.
    pub fn add_window(&mut self, view: &View, window: &Window, near: usize, far: Option<usize>) {
        let seconds = window.seconds[near];
        let load = window.load(near, view.options.tick);

        self.seconds += seconds;
        add_known(&mut self.sent, load.sent.map(|rate| rate * seconds));
        add_known(&mut self.stalled, load.stall.map(|share| share * seconds));

        self.add_errors(window, near);
        if let Some(far) = far {
            self.add_errors(window, far);
        }
    }

    fn add_errors(&mut self, window: &Window, owner: usize) {
        let owner = &window.layout.owners[owner];

        for &counter in &owner.set.errors {
            let rise = window.delta(owner.first + counter);

            match owner.set.counters[counter].role {
                Role::Error(Fault::Downed) => self.went_down |= rise > Some(0),
                Role::Error(Fault::Symbol | Fault::Physical | Fault::Resent | Fault::TimedOut) => {
                    add_known(&mut self.errors, rise.map(|rise| rise as f64));
                }
                _ => {}
            }
        }
    }

    /// Adds what it did in other windows.
    pub fn add(&mut self, other: &LinkActivity) {
        self.seconds += other.seconds;
        add_known(&mut self.sent, other.sent);
        add_known(&mut self.stalled, other.stalled);
        add_known(&mut self.errors, other.errors);
        self.went_down |= other.went_down;
    }

    /// The share of the time for which it stalled.
    pub fn stall(&self) -> Option<f64> {
        self.per_second(self.stalled)
    }

    /// One of its amounts, for each second.
    pub fn per_second(&self, amount: Option<f64>) -> Option<f64> {
        amount
            .filter(|_| self.seconds > 0.0)
            .map(|amount| amount / self.seconds)
    }
}

/// The ports of each host's adapters.
pub struct HostPorts(HashMap<String, Vec<PortId>>);

impl HostPorts {
    /// Those of the view's topology.
    pub fn of(view: &View) -> Arc<HostPorts> {
        view.derived(|topology| HostPorts::new(topology))
    }

    fn new(topology: &Topology) -> HostPorts {
        let mut by_host: HashMap<String, Vec<PortId>> = HashMap::new();

        for node in topology.nodes() {
            if let Some((host, _)) = node.host_and_rail() {
                let ports = by_host.entry(short_name(host).into()).or_default();
                ports.extend(node.ports());
            }
        }

        HostPorts(by_host)
    }

    /// The ports of one host, whether or not either side gives its domain.
    pub fn on(&self, host: &str) -> &[PortId] {
        self.0.get(short_name(host)).map_or(&[], Vec::as_slice)
    }
}
