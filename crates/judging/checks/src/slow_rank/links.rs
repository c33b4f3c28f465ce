//! The links of a job's hosts, as they are watched during one slice.

use super::activity::{HostActivity, HostPorts, LinkActivity};
use fabtop_engine::View;
use fabtop_model::amounts::median;
use fabtop_model::{PortId, PortRef, Window};
use std::collections::{BTreeMap, BTreeSet, HashMap};

struct Link {
    port: PortRef,
    /// The index among the layout's owners of the host's port.
    near: usize,
    /// The same for its peer.
    far: Option<usize>,
    activity: LinkActivity,
}

/// The links that have counters, by their hosts' names.
#[derive(Default)]
pub struct Links(BTreeMap<String, Vec<Link>>);

impl Links {
    /// Finds the hosts' links in a new layout, whose ports have these `owners`.
    pub fn rearrange(
        &mut self,
        view: &View,
        hosts: BTreeSet<&str>,
        owners: &HashMap<PortId, usize>,
    ) {
        let topology = view.topology;
        let ports = HostPorts::of(view);
        let mut by_host = BTreeMap::new();

        for host in hosts {
            let so_far = self.of_host(host);
            let mut links = Vec::new();

            for &id in ports.on(host) {
                let Some(&near) = owners.get(&id) else {
                    continue;
                };

                let port = topology.reference(id);
                links.push(Link {
                    near,
                    far: topology[id]
                        .peer
                        .and_then(|peer| owners.get(&peer).copied()),
                    activity: so_far.get(&port).copied().unwrap_or_default(),
                    port,
                });
            }
            by_host.insert(host.to_owned(), links);
        }

        self.0 = by_host;
    }

    /// Adds a window of the layout that they were last found in.
    pub fn add_window(&mut self, view: &View, window: &Window) {
        for link in self.0.values_mut().flatten() {
            link.activity.add_window(view, window, link.near, link.far);
        }
    }

    /// Forgets what they have done.
    pub fn begin_slice(&mut self) {
        for link in self.0.values_mut().flatten() {
            link.activity = LinkActivity::default();
        }
    }

    /// What one host's links have done.
    pub fn of_host(&self, host: &str) -> HostActivity {
        let links = self.0.get(host).into_iter().flatten();
        links
            .map(|link| (link.port.clone(), link.activity))
            .collect()
    }

    /// The stall of a usual host's worst link. Of two hosts, it is the lesser.
    pub fn usual_stall(&self) -> f64 {
        let worst = |links: &Vec<Link>| {
            let stalls = links.iter().filter_map(|link| link.activity.stall());
            stalls.reduce(f64::max)
        };

        let stalls = self.0.values().filter_map(worst);
        let negated = median(stalls.map(|stall| -stall));
        negated.map_or(0.0, |stall| -stall)
    }
}
