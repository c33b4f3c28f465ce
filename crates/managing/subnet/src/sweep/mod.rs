//! Reading the devices, to bring a [`Subnet`] up to date.
//!
//! A heavy sweep follows every link and reads every port. A light one asks switches whether a link
//! has come or gone, and reads only around those that say so.

mod links;
mod walk;

use crate::model::{PortAt, Subnet, attribute_of};
use fabtop_infiniband::client::{Client, Failure, Request, Route};
use fabtop_infiniband::wire::attribute;
use fabtop_model::{Lid, NodeId, PortState, Problem};
use std::collections::BTreeSet;
use walk::Walk;

/// Why a sweep saw nothing.
#[derive(Debug, thiserror::Error)]
pub enum SweepError {
    /// Even the local port gave no answer.
    #[error(
        "this node's own port {0}; if the subnet has an M_Key, give it as m_key in --config, \
         or copy the other manager's guid2mkey into the folder of --state"
    )]
    OwnPortSilent(Failure),
    /// The local port has no link.
    #[error("this node's own link is down; check its cable")]
    OwnLinkDown,
    /// A stop was asked for.
    #[error("interrupted")]
    Interrupted,
}

/// What a sweep may use and do.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// The M_Keys to try, with the configured one first.
    pub m_keys: &'a [u64],
    /// Only the master may clear the bit by which a switch tells of a change.
    pub is_master: bool,
}

/// What a sweep found.
#[derive(Debug, Default)]
pub struct Swept {
    /// Whether anything was read that may need new routes or settings.
    pub has_changes: bool,
    /// Whether a light sweep met something that only a heavy one can settle.
    pub needs_heavy_sweep: bool,
    /// The links that came and went, in words.
    pub events: Vec<String>,
    /// What could not be read. The last that is known of it is kept.
    pub problems: Vec<Problem>,
}

/// Follows every link from the local port on.
pub fn heavy(
    subnet: &mut Subnet,
    client: &mut Client,
    access: Access,
) -> Result<Swept, SweepError> {
    let mut answer = Err(Failure::Silent);
    let mut key_index = 0;

    for (index, &m_key) in access.m_keys.iter().enumerate() {
        let request = Request::directed(&Route::default(), attribute::NODE_INFO, 0);
        answer = client.ask(request.with_m_key(m_key));
        key_index = index;

        if answer != Err(Failure::Silent) {
            break;
        }
    }

    let own_info = answer.map_err(|failure| match failure {
        Failure::Interrupted => SweepError::Interrupted,
        failure => SweepError::OwnPortSilent(failure),
    })?;

    let mut walk = Walk::new(subnet, client, access, true);
    walk.start_at_own_port(attribute_of(&own_info), key_index);
    walk.follow_replies();

    let mut swept = walk.finish();
    swept.has_changes = true;
    conclude(subnet, client, swept)
}

/// Reads the ports that have these LIDs and what lies around them, or with `None` asks every switch.
pub fn light(
    subnet: &mut Subnet,
    client: &mut Client,
    access: Access,
    suspects: Option<&BTreeSet<Lid>>,
) -> Result<Swept, SweepError> {
    let mut to_read = BTreeSet::new();
    let mut to_ask = BTreeSet::from([subnet.own_port()]);

    match suspects {
        None => to_ask.extend(subnet.switches().map(|switch| PortAt::new(switch, 0))),
        Some(lids) => to_read.extend(lids.iter().filter_map(|&lid| subnet.find_lid(lid))),
    }

    // The route to a suspect may cross the very link that has gone.
    for &suspect in &to_read {
        let on_the_way = switches_before(subnet, suspect);
        to_ask.extend(on_the_way.into_iter().map(|switch| PortAt::new(switch, 0)));
    }

    let mut pending: Vec<PortAt> = to_ask.union(&to_read).copied().collect();
    let mut walk = Walk::new(subnet, client, access, false);

    while let Some(nearest) = pending.iter().map(|&end| walk.hops_to(end)).min() {
        let next: Vec<PortAt> = pending
            .extract_if(.., |end| walk.hops_to(*end) == nearest)
            .collect();

        for end in next {
            if to_read.contains(&end) {
                walk.read_again(end);
            } else {
                walk.ask_for_changes(end);
            }
        }
        walk.follow_replies();

        if let Some(reached) = walk.routes_after_losses() {
            pending.retain(|end| reached.contains(end));
        }
    }

    let mut swept = walk.finish();
    swept.needs_heavy_sweep |= !swept.problems.is_empty();
    conclude(subnet, client, swept)
}

/// The switches that the directed route to an end port crosses.
fn switches_before(subnet: &Subnet, end: PortAt) -> Vec<NodeId> {
    let mut switches = Vec::new();
    let mut node = subnet.own_port().node;

    for &number in subnet[end].route.iter() {
        if subnet[node].is_switch() {
            switches.push(node);
        }

        match subnet[PortAt::new(node, number)].peer {
            Some(peer) => node = peer.node,
            None => break,
        }
    }

    switches
}

/// The ports of different nodes that have one GUID, and so one GID.
fn shared_port_guids(subnet: &Subnet) -> impl Iterator<Item = Problem> {
    subnet.end_ports().filter_map(|port| {
        let other = subnet
            .find_port(subnet[port].guid?)
            .filter(|&other| other != port)?;
        let message = format!(
            "has the port GUID of {}; give one of them another",
            subnet.port_name(other)
        );

        Some(Problem::new(subnet.port_name(port), message))
    })
}

fn conclude(subnet: &mut Subnet, client: &Client, mut swept: Swept) -> Result<Swept, SweepError> {
    if swept.has_changes {
        subnet.prune();
        swept.problems.extend(shared_port_guids(subnet));
    }

    let own = subnet.own_port();
    let is_switch = subnet[own.node].is_switch();

    if client.is_stopped() {
        Err(SweepError::Interrupted)
    } else if subnet[own].info.is_none() || is_switch && subnet[own.node].switch.is_none() {
        Err(SweepError::OwnPortSilent(Failure::Silent))
    } else if !is_switch && subnet[own].state() == Some(PortState::Down) {
        Err(SweepError::OwnLinkDown)
    } else {
        Ok(swept)
    }
}
