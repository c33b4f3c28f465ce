//! The switches' linear forwarding tables (LFTs).

use crate::client::{Client, Job, Request};
use crate::discovery::Access;
use crate::port_info::has_link;
use crate::wire::attribute;
use fabtop_model::{Lft, Lid, NO_ROUTE, NodeId, Topology};
use std::sync::Arc;

const LIDS_PER_BLOCK: usize = 64;

/// One block of one switch's table.
struct Block {
    switch: NodeId,
    first_lid: usize,
}

/// Gives each switch its table. One that is the same as in `earlier` shares its memory.
pub fn read_lfts(
    client: &mut Client,
    topology: &mut Topology,
    access: &Access,
    earlier: &Topology,
) {
    let tables = fetch(client, topology, access);

    for (node, mut table) in topology.node_ids().zip(tables) {
        if !topology[node].is_switch() {
            continue;
        }

        if access[node].lft_top.is_none() {
            table.damaged = true;
        }

        let earlier_node = earlier.find(&topology[node].id);
        let earlier_table = earlier_node.and_then(|node| earlier[node].lft.as_ref());

        topology[node].lft = match earlier_table {
            Some(earlier_table) if **earlier_table == table => Some(earlier_table.clone()),
            _ => Some(Arc::new(table)),
        };
    }
}

/// Returns a table for each node, which is empty unless that is a switch.
fn fetch(client: &mut Client, topology: &Topology, access: &Access) -> Vec<Lft> {
    let starts = &starts_of_used_blocks(topology);
    let used_length = starts.last().map_or(0, |start| start + LIDS_PER_BLOCK);

    let length_of = |switch: NodeId| {
        let top = access[switch].lft_top.unwrap_or(0).min(Lid::LAST_UNICAST);
        used_length.min(usize::from(top) + 1)
    };

    let jobs = topology.switches().flat_map(|switch| {
        let length = length_of(switch);
        let valid = starts.iter().take_while(move |&&start| start < length);

        valid.map(move |&first_lid| {
            let number = (first_lid / LIDS_PER_BLOCK) as u32;
            let route = &access[switch].route;
            let request = Request::directed(route, attribute::FORWARDING_TABLE, number);
            Job::new(switch, request, Block { switch, first_lid })
        })
    });

    let mut tables = vec![Lft::default(); topology.nodes().len()];

    client.run(jobs, |block, reply| {
        let table = &mut tables[block.switch.index()];
        let Ok(entries) = reply else {
            table.damaged = true;
            return;
        };

        let length = length_of(block.switch);
        if table.ports.is_empty() {
            table.ports.reserve_exact(length);
        }

        let end = length.min(block.first_lid + LIDS_PER_BLOCK);
        if table.ports.len() < end {
            table.ports.resize(end, NO_ROUTE);
        }
        table.ports[block.first_lid..end].copy_from_slice(&entries[..end - block.first_lid]);
    });

    tables
}

/// The first LID of each block that holds an assigned one, in order. No other is asked for.
fn starts_of_used_blocks(topology: &Topology) -> Vec<usize> {
    let mut starts = Vec::new();

    for lid in topology.ports().iter().flat_map(|port| port.lids()) {
        starts.push(usize::from(lid.0) / LIDS_PER_BLOCK * LIDS_PER_BLOCK);
    }

    starts.sort_unstable();
    starts.dedup();
    starts
}

/// Whether any switch sends an assigned LID out of a port that is down.
///
/// That is how tables look after a link was lost, while the manager computes new ones.
pub fn routes_into_dead_link(topology: &Topology) -> bool {
    let ports = topology.ports().iter();
    let lids: Vec<Lid> = ports.flat_map(|port| port.lids()).collect();

    for node in topology.nodes() {
        let Some(lft) = &node.lft else {
            continue;
        };

        let mut is_dead = [false; 1 << u8::BITS];
        for port in node.ports() {
            let port = &topology[port];
            is_dead[usize::from(port.number)] = !has_link(port);
        }

        if lids.iter().any(|&lid| is_dead[usize::from(lft.get(lid))]) {
            return true;
        }
    }

    false
}
