//! The topology at each scrape, from the series that describe ports and subnet managers.

use super::series::{LabelSet, Sample, value_at};
use super::{netdev, ports};
use fabtop_model::{Guid, Identity, Manager, NodeKind, PortRef, PortState, Topology};
use std::collections::{BTreeSet, HashMap, HashSet};

/// What one agent said of its topology over the span.
#[derive(Default)]
pub struct Inventory {
    /// The agent read the simulator.
    pub simulated: bool,
    infos: Vec<Info>,
    netdevs: Vec<Info>,
    up: HashMap<PortRef, Vec<Sample>>,
    managers: Vec<StoredManager>,
}

struct Info {
    port: PortRef,
    labels: LabelSet,
    samples: Vec<Sample>,
}

struct StoredManager {
    port_guid: Guid,
    state: u8,
    priorities: Vec<Sample>,
}

impl Inventory {
    /// Takes a series of `fabtop_port_info`.
    pub fn add_info(&mut self, port: PortRef, labels: LabelSet, samples: Vec<Sample>) {
        self.infos.push(Info {
            port,
            labels,
            samples,
        });
    }

    /// Takes a series of `fabtop_port_netdev_info` or `fabtop_port_neighbour_info`.
    pub fn add_netdev(&mut self, port: PortRef, labels: LabelSet, samples: Vec<Sample>) {
        self.netdevs.push(Info {
            port,
            labels,
            samples,
        });
    }

    /// Takes a series of `fabtop_port_up`.
    pub fn add_up(&mut self, port: PortRef, samples: Vec<Sample>) {
        self.up.insert(port, samples);
    }

    /// Takes a series of `fabtop_subnet_manager_priority`.
    pub fn add_manager(&mut self, labels: &LabelSet, priorities: Vec<Sample>) {
        let Some(port_guid) = Guid::parse(labels.text("port_guid")) else {
            return;
        };

        let state = match labels.text("state") {
            "master" => Manager::MASTER,
            "standby" => Manager::STANDBY,
            "discovering" => Manager::DISCOVERING,
            _ => Manager::NOT_ACTIVE,
        };
        self.managers.push(StoredManager {
            port_guid,
            state,
            priorities,
        });
    }

    /// Those of the scrapes whose topology is not that of the one before.
    pub fn changes(&self, scrapes: &BTreeSet<i64>) -> BTreeSet<i64> {
        let infos = self
            .infos
            .iter()
            .chain(&self.netdevs)
            .map(|info| &info.samples);
        let managers = self.managers.iter().map(|manager| &manager.priorities);
        let mut changes = BTreeSet::new();

        for samples in infos.chain(self.up.values()).chain(managers) {
            let mut before = scrapes.first().and_then(|&first| value_at(samples, first));

            for &millis in scrapes {
                let value = value_at(samples, millis);
                if value != before {
                    changes.insert(millis);
                }
                before = value;
            }
        }

        changes
    }

    /// The topology at one scrape. It has those of the `counted` ports whose nodes were there.
    pub fn at(&self, millis: i64, counted: &[PortRef]) -> Topology {
        let is_listed = |info: &&Info| value_at(&info.samples, millis).is_some();
        let infos: Vec<&Info> = self.infos.iter().filter(is_listed).collect();
        let gone = self.gone_nodes(&infos, millis);

        let mut topology = Topology::default();
        topology.simulated = self.simulated;
        topology.managers = self.managers_at(millis);

        for info in infos {
            if gone.contains(&info.port.node) {
                continue;
            }

            let node = topology.node(info.port.node.clone(), NodeKind::Adapter);
            let port = topology.keyed_port(node, &info.port.port);
            ports::describe(port, &info.labels, &mut topology);

            let state = self.state(&info.port, millis);
            topology[port].state = state;
            if state != Some(PortState::Down) {
                ports::connect(port, &info.labels, &mut topology);
            }
        }

        for info in self.netdevs.iter().filter(is_listed) {
            if let Some(port) = topology.find_port(&info.port) {
                netdev::describe(&mut topology[port], &info.labels);
            }
        }

        for port in counted.iter().filter(|port| !gone.contains(&port.node)) {
            let node = topology.node(port.node.clone(), NodeKind::Adapter);
            topology.keyed_port(node, &port.port);
        }

        topology
    }

    /// An agent goes on listing a node that has left the fabric, with all of its links down.
    fn gone_nodes<'a>(&self, infos: &[&'a Info], millis: i64) -> HashSet<&'a Identity> {
        let mut gone = HashSet::new();

        for info in infos {
            if info.labels.get("peer_node").is_some() {
                gone.insert(&info.port.node);
            }
        }
        for info in infos {
            if self.state(&info.port, millis) != Some(PortState::Down) {
                gone.remove(&info.port.node);
            }
        }

        // A host describes its interface even while that has no link.
        for info in &self.netdevs {
            if value_at(&info.samples, millis).is_some() {
                gone.remove(&info.port.node);
            }
        }

        gone
    }

    fn state(&self, port: &PortRef, millis: i64) -> Option<PortState> {
        let up = value_at(self.up.get(port)?, millis)?;

        Some(if up > 0.0 {
            PortState::Active
        } else {
            PortState::Down
        })
    }

    /// An agent that never listed a manager may not have looked for any.
    fn managers_at(&self, millis: i64) -> Option<Vec<Manager>> {
        if self.managers.is_empty() {
            return None;
        }

        let mut managers = Vec::new();
        for stored in &self.managers {
            if let Some(priority) = value_at(&stored.priorities, millis) {
                managers.push(Manager {
                    port_guid: stored.port_guid,
                    priority: priority as u8,
                    state: stored.state,
                    activity: None,
                    stalled: false,
                });
            }
        }

        Some(managers)
    }
}
