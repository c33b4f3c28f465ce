//! Giving LIDs to the ports that need them.

use super::error::RouteError;
use crate::walk::MANAGEMENT_PORT;
use fabtop_model::{Lid, NodeId, PortId, Topology};

/// The highest LID mask control that the specification allows.
const MAX_LMC: u8 = 7;

/// Keeps the LIDs that are there, unless they clash or a new LMC is asked for.
pub fn assign(topology: &mut Topology, new_lmc: Option<u8>) -> Result<(), RouteError> {
    // An input may not have mentioned the port that holds a switch's LID.
    let switches: Vec<NodeId> = topology.switches().collect();
    for switch in switches {
        topology.port(switch, MANAGEMENT_PORT);
    }

    let mut is_taken = vec![false; usize::from(Lid::LAST_UNICAST) + 1];
    let mut unassigned = Vec::new();

    for port in topology
        .port_ids()
        .filter(|&port| needs_lid(topology, port))
    {
        if new_lmc.is_some() || !has_free_lids(topology, port, &is_taken) {
            unassigned.push(port);
            continue;
        }

        for lid in topology[port].lids() {
            is_taken[usize::from(lid.0)] = true;
        }
    }

    // Switches have one LID each and go first, so that aligning the hosts' ranges wastes none.
    unassigned.sort_by_key(|&port| !topology.node_of(port).is_switch());

    let mut lowest_untried = 1;
    for port in unassigned {
        let lmc = if topology.node_of(port).is_switch() {
            0
        } else {
            new_lmc.unwrap_or(topology[port].lmc).min(MAX_LMC)
        };

        let length = 1 << lmc;
        let base = free_range(&is_taken, lowest_untried, length).ok_or(RouteError::OutOfLids)?;
        lowest_untried = base + length;

        topology[port].lid = Some(Lid(base as u16));
        topology[port].lmc = lmc;
    }

    Ok(())
}

fn needs_lid(topology: &Topology, port: PortId) -> bool {
    if topology.node_of(port).is_switch() {
        topology[port].is_management()
    } else {
        topology[port].peer.is_some()
    }
}

fn has_free_lids(topology: &Topology, port: PortId, is_taken: &[bool]) -> bool {
    let is_free = |lid: Lid| !is_taken[usize::from(lid.0)];
    topology[port].lid.is_some() && topology[port].lids().all(is_free)
}

/// The first free range of `length` LIDs from `start` on, whose base is a multiple of its length.
fn free_range(is_taken: &[bool], start: usize, length: usize) -> Option<usize> {
    let mut base = start.next_multiple_of(length);

    while is_taken.get(base..base + length)?.contains(&true) {
        base += length;
    }

    Some(base)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{port, unrouted};

    fn host_lids(topology: &Topology) -> Vec<u16> {
        let lid = |port: PortId| topology[port].lid.unwrap().0;
        topology.host_ports().map(lid).collect()
    }

    #[test]
    fn of_two_ports_with_one_lid_the_first_keeps_it() {
        let mut topology = unrouted("fat-tree:1,3,1");
        for name in ["node001", "node002"] {
            let host = port(&topology, name);
            topology[host].lid = Some(Lid(4));
        }

        assign(&mut topology, None).unwrap();

        assert_eq!(host_lids(&topology), [4, 3, 5]);
    }

    #[test]
    fn ranges_of_lids_are_aligned_after_those_of_the_switches() {
        let mut topology = unrouted("fat-tree:1,3,1");

        assign(&mut topology, Some(2)).unwrap();

        assert_eq!(host_lids(&topology), [4, 8, 12]);
    }

    #[test]
    fn an_lmc_that_needs_too_many_lids_is_refused() {
        let mut topology = unrouted("fat-tree:4,96,1");

        assert_eq!(assign(&mut topology, Some(7)), Err(RouteError::OutOfLids));
    }
}
