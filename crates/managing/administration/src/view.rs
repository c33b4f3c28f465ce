//! A snapshot made ready for questions: who is where, and who may know of whom.

use crate::Snapshot;
use crate::selection::LARGEST_MTU;
use crate::wire::Gid;
use fabtop_infiniband::wire::port_info;
use fabtop_model::{Guid, Lid, Manager, NodeId};
use fabtop_opensm::{FULL_MEMBER, Options, Partitions};
use fabtop_subnet::{PortAt, Subnet};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A P_Key without its bit of membership.
pub fn partition_of(pkey: u16) -> u16 {
    pkey & !FULL_MEMBER
}

/// The subnet, as the administrator sees it.
pub struct View {
    pub subnet: Subnet,
    pub options: Arc<Options>,
    pub partitions: Arc<Partitions>,
    pub managers: Vec<Manager>,
    /// The nodes, in the order of a table.
    pub nodes: Vec<NodeId>,
    /// The end ports that have a LID, in the order of a table.
    pub ends: Vec<PortAt>,
    /// One key for each partition of an end port, in order. It is the full one where it has both.
    pkeys: FxHashMap<PortAt, Vec<u16>>,
}

impl View {
    pub fn new(snapshot: Snapshot) -> View {
        let subnet = snapshot.subnet;

        // This is OpenSM's order, so that a script which reads the first record gets the same.
        let mut nodes: Vec<NodeId> = subnet.node_ids().collect();
        nodes.sort_by_cached_key(|&node| subnet[node].guid().0.swap_bytes());

        let mut ends: Vec<PortAt> = subnet.end_ports().collect();
        ends.retain(|&end| subnet[end].lid.is_some());
        ends.sort_by_key(|&end| subnet[end].guid.map(|guid| guid.0.swap_bytes()));

        let with_keys = |&end: &PortAt| (end, usable_keys(&subnet, &snapshot.partitions, end));
        View {
            pkeys: ends.iter().map(with_keys).collect(),
            subnet,
            options: snapshot.options,
            partitions: snapshot.partitions,
            managers: snapshot.managers,
            nodes,
            ends,
        }
    }

    /// The base LID by which a port is known, which on a switch is that of port 0.
    pub fn lid(&self, port: PortAt) -> u16 {
        let end = self.subnet.end_port(port);
        self.subnet[end].lid.map_or(0, |lid| lid.0)
    }

    pub fn guid(&self, end: PortAt) -> Guid {
        self.subnet[end].guid.unwrap_or(Guid(0))
    }

    pub fn gid(&self, end: PortAt) -> Gid {
        Gid::new(self.options.subnet_prefix, self.guid(end))
    }

    pub fn find_lid(&self, lid: u16) -> Option<PortAt> {
        self.subnet.find_lid(Lid(lid))
    }

    pub fn find_gid(&self, gid: Gid) -> Option<PortAt> {
        let is_local = [self.options.subnet_prefix, Gid::LINK_LOCAL_PREFIX].contains(&gid.prefix());
        self.subnet.find_port(gid.guid()).filter(|_| is_local)
    }

    /// Whether the end port carries traffic. A switch's needs no link for that.
    pub fn is_in_service(&self, end: PortAt) -> bool {
        end.number == 0 || self.subnet[end].is_active()
    }

    /// The code of the largest packet that passes the port.
    pub fn mtu(&self, id: PortAt) -> u8 {
        let port = &self.subnet[id];
        let agreed = port.peer.map(|_| port.get(port_info::NEIGHBOR_MTU));

        let codes = agreed.into_iter().chain([port.get(port_info::MTU_CAP)]);
        let known = codes.filter(|code| (1..=LARGEST_MTU.into()).contains(code));

        // Every port passes 256 bytes.
        known.min().unwrap_or(1) as u8
    }

    pub fn gbps(&self, port: PortAt) -> Option<f64> {
        self.subnet.rate(port)?.nominal_gbps()
    }

    fn keys(&self, port: PortAt) -> &[u16] {
        let keys = self.pkeys.get(&self.subnet.end_port(port));
        keys.map_or(&[], Vec::as_slice)
    }

    /// The port's own key of the partition that `pkey` names, if it is a member.
    pub fn key_in(&self, port: PortAt, pkey: u16) -> Option<u16> {
        let keys = self.keys(port);
        let found = keys.binary_search_by_key(&partition_of(pkey), |&key| partition_of(key));

        found.ok().map(|index| keys[index])
    }

    /// Whether both are members of the partition, and at least one a full member.
    pub fn can_talk_in(&self, first: PortAt, second: PortAt, pkey: u16) -> bool {
        let keys = self.key_in(first, pkey).zip(self.key_in(second, pkey));
        keys.is_some_and(|(first, second)| (first | second) & FULL_MEMBER != 0)
    }

    /// The first of the source's keys with which it can talk to the destination.
    pub fn shared_key(&self, source: PortAt, destination: PortAt) -> Option<u16> {
        let mut keys = self.keys(source).iter().copied();
        keys.find(|&key| self.can_talk_in(source, destination, key))
    }

    /// A port is told only of itself, and of those to which it can talk.
    pub fn shows(&self, viewer: PortAt, port: PortAt) -> bool {
        viewer == self.subnet.end_port(port) || self.shared_key(viewer, port).is_some()
    }
}

fn usable_keys(subnet: &Subnet, partitions: &Partitions, end: PortAt) -> Vec<u16> {
    // A small table lacks some of the configured keys, and a host may claim any in its own.
    let mut keys = partitions.pkeys(subnet.partition_member(end), false);
    if let Some(held) = &subnet[end].pkeys {
        keys.retain(|key| held.contains(key));
    }

    keys.sort_by_key(|&key| partition_of(key));
    keys
}
