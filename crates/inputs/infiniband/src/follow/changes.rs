//! The signs by which a sweep shows that the subnet has changed.

use super::poll::PollList;
use super::reason::Reason;
use crate::client::Client;
use crate::discovery::Access;
use crate::port_info;
use crate::sweep::Failures;
use crate::wire::attribute;
use fabtop_model::{Fault, Frame, NodeId, Owner, PortId, Role, Topology};
use std::collections::BTreeMap;

/// At most this many ports are polled because their neighbours have begun to fail.
const MAX_SUSPECT_PORTS: usize = 256;

/// For how long a node has been failing to give its counters.
#[derive(Clone, Copy, PartialEq)]
enum Failing {
    /// It failed in the last sweep only, which one lost request is enough for.
    Once,
    /// It keeps failing, and a discovery has seen that or has been asked for.
    Lasting,
}

/// Compares each sweep with the one before.
#[derive(Default)]
pub struct ChangeDetector {
    /// The last LinkDownedCounter of each port, indexed by [`PortId`].
    link_drops: Vec<Option<u64>>,
    failing: BTreeMap<NodeId, Failing>,
    /// No sweep of this topology has been seen yet.
    is_first_sweep: bool,
    /// The ports that lead to the nodes which began to fail in the last sweep.
    suspects: Vec<PortId>,
    poll_list: PollList,
}

impl ChangeDetector {
    /// Starts afresh on a topology whose links are not those of `old`.
    pub fn move_to(&mut self, old: &Topology, new: &Topology, access: &Access) {
        self.link_drops = vec![None; new.ports().len()];
        self.failing.clear();
        self.is_first_sweep = true;
        self.suspects.clear();
        self.poll_list.move_to(old, new, access);
    }

    /// The change that a sweep shows by itself, at no cost in requests.
    pub fn inspect(&mut self, frame: &Frame, failures: &Failures) -> Option<Reason> {
        let dropped_link = self.note_link_drops(frame);
        let failing_node = self.note_failures(&frame.layout.topology, failures);
        self.is_first_sweep = false;

        dropped_link.or(failing_node)
    }

    /// Asks some ports for their state, and returns the change that any of them shows.
    pub fn poll(
        &mut self,
        client: &mut Client,
        topology: &Topology,
        access: &Access,
    ) -> Option<Reason> {
        let mut ports = self.poll_list.next_ports();
        ports.append(&mut self.suspects);

        let jobs = ports.into_iter().map(|port| {
            let number = topology[port].number;
            access.job(topology, port, attribute::PORT_INFO, number.into())
        });

        let mut changed = None;
        client.run(jobs, |port, reply| {
            if reply.is_ok_and(|info| port_info::differs(&topology[port], info)) {
                changed = Some(port);
            }
        });

        changed.map(|port| Reason::PortChanged(topology.label(port)))
    }

    fn note_link_drops(&mut self, frame: &Frame) -> Option<Reason> {
        let mut dropped = None;

        for (index, port) in frame.layout.ports() {
            let Some(drops) = link_drops(frame, &frame.layout.owners[index]) else {
                continue;
            };

            let last = &mut self.link_drops[port.index()];
            if last.is_some_and(|last| drops > last) {
                dropped = Some(port);
            }
            *last = Some(drops);
        }

        dropped.map(|port| Reason::LinkDropped(frame.layout.topology.label(port)))
    }

    fn note_failures(&mut self, topology: &Topology, failures: &Failures) -> Option<Reason> {
        let failed_before = std::mem::take(&mut self.failing);
        let mut reason = None;
        self.suspects.clear();

        for &node in failures.keys() {
            let before = failed_before.get(&node);

            match before {
                None => self.suspect_links_of(topology, node),
                Some(Failing::Once) => reason = Some(Reason::NodeFailing(topology[node].name())),
                Some(Failing::Lasting) => {}
            }

            // A node that fails straight after a discovery was most likely failing during it.
            if before.is_some() || self.is_first_sweep {
                self.failing.insert(node, Failing::Lasting);
            } else {
                self.failing.insert(node, Failing::Once);
            }
        }

        for (node, before) in failed_before {
            if before == Failing::Lasting && !failures.contains_key(&node) {
                reason = Some(Reason::NodeRecovered(topology[node].name()));
            }
        }

        reason
    }

    /// A node's neighbours can tell cheaply whether its links are down.
    fn suspect_links_of(&mut self, topology: &Topology, node: NodeId) {
        let room = MAX_SUSPECT_PORTS - self.suspects.len();
        let ports = topology[node].ports();
        let peers = ports.filter_map(|port| topology[port].peer);

        self.suspects.extend(peers.take(room));
    }
}

/// A port's LinkDownedCounter, if it was read.
fn link_drops(frame: &Frame, owner: &Owner) -> Option<u64> {
    let counts_drops =
        |&&position: &&usize| owner.set.counters[position].role == Role::Error(Fault::Downed);

    let position = owner.set.errors.iter().find(counts_drops)?;
    frame.get(owner.first + position)
}
