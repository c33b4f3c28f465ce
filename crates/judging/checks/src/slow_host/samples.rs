//! What each of a job's adapters did in one window, by rail.

use super::IDLE;
use fabtop_engine::{View, is_in_job};
use fabtop_model::{PortId, Topology, Window};
use std::collections::{BTreeMap, BTreeSet};

/// One that receives this many times what its peers send is where their traffic converges.
const CONVERGING: f64 = 1.5;

/// Bytes a second.
pub type LinkRate = u64;

/// What one adapter did in one window.
pub struct Sample {
    pub port: PortId,
    pub rate: LinkRate,
    pub used: f64,
    /// What it received, as a share of the link's rate.
    pub received: Option<f64>,
    pub is_stalled: bool,
    /// The most that any adapter of its host sent, as a share of that link's rate.
    host_used: f64,
}

impl Sample {
    /// Whether something explains why it may send less than the `usual` share.
    pub fn is_excused(&self, usual: f64) -> bool {
        // A host that only receives or only directs the others has nothing to send.
        let is_no_sender = self.host_used < IDLE * usual;
        let is_server = self.received >= Some(CONVERGING * usual);

        // An adapter that is held up is a victim, and not slow.
        self.is_stalled || is_no_sender || is_server
    }
}

pub fn rail_of(topology: &Topology, port: PortId) -> &str {
    let names = topology.node_of(port).host_and_rail();
    names.map_or("", |(_, rail)| rail)
}

/// The job's adapters, grouped with those that have the same name and port number in other hosts.
struct Rails {
    /// By port, the index of its rail.
    of_port: Vec<Option<usize>>,
    /// How many adapters each rail has.
    sizes: Vec<usize>,
}

impl Rails {
    fn new(topology: &Topology, hosts: &BTreeSet<String>) -> Rails {
        let mut rails: BTreeMap<_, Vec<PortId>> = BTreeMap::new();
        for port in topology.port_ids() {
            let node = topology[port].node;

            if topology[node].is_host_adapter() && is_in_job(topology, node, hosts) {
                let rail = (rail_of(topology, port), topology[port].number);
                rails.entry(rail).or_default().push(port);
            }
        }

        let mut of_port = vec![None; topology.ports().len()];
        for (index, ports) in rails.values().enumerate() {
            for port in ports {
                of_port[port.index()] = Some(index);
            }
        }

        Rails {
            of_port,
            sizes: rails.values().map(Vec::len).collect(),
        }
    }
}

/// What the adapters of each rail did. A rail of which nothing was read is left out.
pub fn samples_by_rail(view: &View, window: &Window, hosts: &BTreeSet<String>) -> Vec<Vec<Sample>> {
    let topology = view.topology;
    let rails = view.derived(|topology| Rails::new(topology, hosts));

    let sizes = rails.sizes.iter().copied();
    let mut samples: Vec<Vec<Sample>> = sizes.map(Vec::with_capacity).collect();

    for (owner, port) in window.layout.ports() {
        let Some(rail) = rails.of_port[port.index()] else {
            continue;
        };

        let load = window.load(owner, view.options.tick);
        if let Some(used) = load.used
            && let Some(capacity) = topology[port].capacity()
        {
            samples[rail].push(Sample {
                port,
                rate: capacity as LinkRate,
                used,
                received: load.received.map(|received| received / capacity),
                is_stalled: load.stall >= Some(view.thresholds().stall),
                host_used: used,
            });
        }
    }

    samples.retain(|rail| !rail.is_empty());
    add_hosts_use(topology, &mut samples);
    samples
}

fn add_hosts_use(topology: &Topology, rails: &mut [Vec<Sample>]) {
    // It matters only where an adapter is next to idle, and finding hosts copies their names.
    if rails.iter().flatten().all(|sample| sample.used >= IDLE) {
        return;
    }

    let host_of = |sample: &Sample| topology.node_of(sample.port).host();
    let mut most: BTreeMap<String, f64> = BTreeMap::new();
    for sample in rails.iter().flatten() {
        let used = most.entry(host_of(sample)).or_default();
        *used = used.max(sample.used);
    }

    for sample in rails.iter_mut().flatten() {
        if sample.used < IDLE {
            sample.host_used = most[&host_of(sample)];
        }
    }
}
