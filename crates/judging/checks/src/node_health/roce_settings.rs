//! The MTU, PFC and DSCP of a RoCE port, held against those of its likes.
//!
//! No setting is right in itself, since a fabric may be meant to run without PFC. A port is compared
//! with its host's like ports, and then with the ports in its place on like hosts.

use super::hosts::{CLEAR_MAJORITY, Host, is_active, is_infiniband};
use fabtop_engine::Description;
use fabtop_model::catalogue::PRIORITIES;
use fabtop_model::text::listed;
use fabtop_model::{Port, PortId, Topology, roce_mtu};
use std::collections::BTreeMap;

/// How a port departs from its likes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    SmallMtu {
        mtu: u16,
        usual: u16,
    },
    /// Each has a bit for every priority that is paused.
    Pfc {
        own: u8,
        usual: u8,
    },
    /// The first DSCP that leads to another priority, or to none.
    Dscp {
        dscp: u8,
        own: Option<u8>,
        usual: Option<u8>,
    },
}

/// How many ports must agree before the others are blamed.
#[derive(Clone, Copy)]
enum Majority {
    Simple,
    /// Hosts may have different jobs.
    Clear,
}

pub fn is_known(port: &Port) -> bool {
    rdma_mtu(port).is_some() || pfc_mask(port).is_some() || dscp_map(port).is_some()
}

/// Each active port that departs from its likes, with how it does.
pub fn differences(topology: &Topology, hosts: &[Host]) -> BTreeMap<PortId, Vec<Difference>> {
    let mut found = BTreeMap::new();
    let mut across_hosts: BTreeMap<_, Vec<PortId>> = BTreeMap::new();

    for host in hosts {
        for mut group in host.likes() {
            group.retain(|port| is_active(&topology[port.id]));

            let likes: Vec<PortId> = group.iter().map(|port| port.id).collect();
            compare(topology, &likes, Majority::Simple, &mut found);

            for port in group {
                let rail = topology
                    .node_of(port.id)
                    .host_and_rail()
                    .map(|(_, rail)| rail);
                let place = (&port.kind, rail, topology[port.id].number);
                across_hosts.entry(place).or_default().push(port.id);
            }
        }
    }

    // A rail that differs on every host is meant to, and a host's own majority may be the odd one.
    for likes in across_hosts.values() {
        if likes.len() > CLEAR_MAJORITY {
            for port in likes {
                found.remove(port);
            }
            compare(topology, likes, Majority::Clear, &mut found);
        }
    }

    found
}

fn compare(
    topology: &Topology,
    likes: &[PortId],
    majority: Majority,
    found: &mut BTreeMap<PortId, Vec<Difference>>,
) {
    let ports = || likes.iter().map(|&port| &topology[port]);
    let usual_mtu = usual_mtu(ports().filter_map(rdma_mtu).collect(), majority);
    let usual_pfc = usual(ports().filter_map(pfc_mask), majority);
    let usual_dscp = usual(ports().filter_map(dscp_map), majority);

    for &id in likes {
        let port = &topology[id];
        let mut add = |difference| found.entry(id).or_default().push(difference);

        if let (Some(mtu), Some(usual)) = (rdma_mtu(port), usual_mtu)
            && mtu < usual
        {
            add(Difference::SmallMtu { mtu, usual });
        }
        if let (Some(own), Some(usual)) = (pfc_mask(port), usual_pfc)
            && own != usual
        {
            add(Difference::Pfc { own, usual });
        }
        if let (Some(own), Some(usual)) = (dscp_map(port), usual_dscp)
            && let Some(difference) = dscp_difference(own, usual)
        {
            add(difference);
        }
    }
}

impl Majority {
    fn is_reached(self, agreeing: usize, all: usize) -> bool {
        let others = all - agreeing;

        match self {
            Majority::Simple => agreeing > others,
            Majority::Clear => agreeing >= others * CLEAR_MAJORITY,
        }
    }
}

fn usual<T: Ord>(values: impl Iterator<Item = T>, majority: Majority) -> Option<T> {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }

    let all = counts.values().sum();
    let (value, agreeing) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    majority.is_reached(agreeing, all).then_some(value)
}

/// The largest MTU that a majority reaches.
fn usual_mtu(mut mtus: Vec<u16>, majority: Majority) -> Option<u16> {
    mtus.sort_by(|a, b| b.cmp(a));

    let enough = (1..=mtus.len()).find(|&count| majority.is_reached(count, mtus.len()))?;
    Some(mtus[enough - 1])
}

/// On InfiniBand the manager sets the MTU, and `link-mismatch` judges it.
fn rdma_mtu(port: &Port) -> Option<u16> {
    if is_infiniband(port) {
        return None;
    }

    port.mtu.or_else(|| roce_mtu(port.netdev.as_ref()?.mtu?))
}

fn pfc_mask(port: &Port) -> Option<u8> {
    let priorities = port.netdev.as_ref()?.pfc_priorities.as_ref()?;
    let paused = (0..PRIORITIES).filter(|priority| priorities.contains(priority));

    Some(paused.map(|priority| 1 << priority).sum())
}

fn dscp_map(port: &Port) -> Option<&[(u8, u8)]> {
    port.netdev.as_ref()?.dscp_priorities.as_deref()
}

fn dscp_difference(own: &[(u8, u8)], usual: &[(u8, u8)]) -> Option<Difference> {
    let priority_in = |map: &[(u8, u8)], wanted: u8| {
        let entry = map.iter().find(|&&(dscp, _)| dscp == wanted);
        entry.map(|&(_, priority)| priority)
    };

    let mut all = usual.iter().chain(own).map(|&(dscp, _)| dscp);
    let dscp = all.find(|&dscp| priority_in(own, dscp) != priority_in(usual, dscp))?;

    Some(Difference::Dscp {
        dscp,
        own: priority_in(own, dscp),
        usual: priority_in(usual, dscp),
    })
}

fn priorities(mask: u8) -> Vec<u8> {
    (0..PRIORITIES)
        .filter(|bit| mask & (1 << bit) != 0)
        .collect()
}

fn in_words(priorities: &[u8]) -> String {
    match priorities {
        [] => "no priority".into(),
        [only] => format!("priority {only}"),
        all => format!("priorities {}", listed(all, all.len())),
    }
}

impl Difference {
    pub fn key(self) -> String {
        match self {
            Difference::SmallMtu { mtu, .. } => format!("mtu-{mtu}"),
            Difference::Pfc { own, .. } => format!("pfc-{own:#04x}"),
            Difference::Dscp { dscp, .. } => format!("dscp-{dscp}"),
        }
    }

    pub fn summary(self) -> String {
        match self {
            Difference::SmallMtu { mtu, usual } => {
                format!("The RDMA MTU is {mtu}, and like ports have {usual}.")
            }
            Difference::Pfc { own, usual } => format!(
                "PFC is on for {}, and on like ports for {}.",
                in_words(&priorities(own)),
                in_words(&priorities(usual))
            ),
            Difference::Dscp { dscp, own, usual } => format!(
                "DSCP {dscp} maps to {}, and on like ports to {}.",
                in_words(own.as_slice()),
                in_words(usual.as_slice())
            ),
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Difference::SmallMtu { .. } => {
                "give its interface the MTU of the others with `ip link set`; `rdma link` names \
                 the interface."
            }
            Difference::Pfc { .. } => {
                "give its interface the PFC of the others with `dcb pfc set` or the vendor's tool. \
                 If it takes its settings from the switch by DCBX, mend the switch's port."
            }
            Difference::Dscp { .. } => {
                "give its interface the DSCP map of the others with `dcb app` or the vendor's \
                 tool, so that RoCE travels in the lossless priority."
            }
        }
    }

    pub fn add_to(self, description: Description) -> Description {
        match self {
            Difference::SmallMtu { mtu, usual } => description
                .with("setting", "mtu")
                .with("mtu", mtu)
                .with("expected", usual),
            Difference::Pfc { own, usual } => description
                .with("setting", "pfc")
                .with("priorities", priorities(own))
                .with("expected_priorities", priorities(usual)),
            Difference::Dscp { dscp, own, usual } => description
                .with("setting", "dscp")
                .with("dscp", dscp)
                .with("priority", own)
                .with("expected_priority", usual),
        }
    }
}
