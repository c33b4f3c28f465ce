//! The switches' multicast forwarding tables (MFTs).

use crate::client::{Client, Job, Request};
use crate::discovery::Access;
use crate::wire::{SMP_DATA_BYTES, attribute};
use fabtop_model::{Mft, NodeId, Topology};
use std::collections::BTreeSet;
use std::sync::Arc;

const LIDS_PER_BLOCK: u16 = 32;
const PORTS_PER_MASK: u8 = 16;
const MAX_BLOCKS: u16 = 512;

/// The request's modifier has the position of the mask from this bit on.
const POSITION_SHIFT: u32 = 28;

/// Gives each switch that can forward multicast its table.
pub fn read_mfts(client: &mut Client, topology: &mut Topology, access: &Access) {
    let mut switches: Vec<NodeId> = topology.switches().collect();
    switches.retain(|&switch| access[switch].mft_capacity > 0);

    let tops = switches.iter().map(|&switch| access[switch].mft_top);
    let highest_top = tops.max().unwrap_or(0);
    let mut tables = vec![Mft::default(); topology.nodes().len()];

    for block in 0..MAX_BLOCKS {
        let first = fetch(client, topology, access, &switches, block);
        let is_empty = first.iter().all(|table| table.groups.is_empty());

        // Hosts join and leave all the time, and a tree that is read while it changes looks broken.
        let second = if is_empty {
            first.clone()
        } else {
            fetch(client, topology, access, &switches, block)
        };
        add_steady_groups(&mut tables, first, &second);

        // Managers hand out the lowest LIDs first, so without a top an empty block is the end.
        let last_lid = Mft::FIRST_LID + block * LIDS_PER_BLOCK + (LIDS_PER_BLOCK - 1);
        if is_empty && last_lid >= highest_top {
            break;
        }
        switches.retain(|switch| !tables[switch.index()].damaged);
    }

    for (node, table) in topology.node_ids().zip(tables) {
        if access[node].mft_capacity > 0 {
            topology[node].mft = Some(Arc::new(table));
        }
    }
}

/// Adds the groups that two readings of one block give alike on every switch.
fn add_steady_groups(tables: &mut [Mft], first: Vec<Mft>, second: &[Mft]) {
    let mut changing = BTreeSet::new();

    for (first, second) in first.iter().zip(second) {
        for lid in first.groups.keys().chain(second.groups.keys()) {
            let is_whole = !first.damaged && !second.damaged;
            if is_whole && first.groups.get(lid) != second.groups.get(lid) {
                changing.insert(*lid);
            }
        }
    }

    for (index, mut block) in first.into_iter().enumerate() {
        block.groups.retain(|lid, _| !changing.contains(lid));
        tables[index].groups.extend(block.groups);
        tables[index].damaged |= block.damaged;
    }
}

/// Returns one block of each node's table.
fn fetch(
    client: &mut Client,
    topology: &Topology,
    access: &Access,
    switches: &[NodeId],
    block: u16,
) -> Vec<Mft> {
    let offset = block * LIDS_PER_BLOCK;
    let is_forwarded = |switch: NodeId, offset: u16| {
        let top = access[switch].mft_top;
        offset < access[switch].mft_capacity && (top == 0 || Mft::FIRST_LID + offset <= top)
    };

    let mut jobs = Vec::new();
    for &switch in switches.iter().filter(|&&node| is_forwarded(node, offset)) {
        for position in 0..=topology[switch].port_count / PORTS_PER_MASK {
            let modifier = (u32::from(position) << POSITION_SHIFT) | u32::from(block);
            let route = &access[switch].route;
            let request = Request::directed(route, attribute::MULTICAST_TABLE, modifier);
            jobs.push(Job::new(switch, request, (switch, position)));
        }
    }

    let mut tables = vec![Mft::default(); topology.nodes().len()];

    client.run(jobs, |(switch, position), reply| {
        let table = &mut tables[switch.index()];
        let Ok(data) = reply else {
            table.damaged = true;
            return;
        };

        let (masks, _) = data[..SMP_DATA_BYTES].as_chunks();
        for (offset, &mask) in (offset..).zip(masks) {
            let mask = u16::from_be_bytes(mask);
            if mask == 0 || !is_forwarded(switch, offset) {
                continue;
            }

            let ports = table.groups.entry(Mft::FIRST_LID + offset).or_default();
            let bits = (0..PORTS_PER_MASK).filter(|bit| mask & (1 << bit) != 0);
            ports.extend(bits.map(|bit| position * PORTS_PER_MASK + bit));
            ports.sort_unstable();
        }
    });

    tables
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(groups: &[(u16, &[u8])]) -> Mft {
        let groups = groups.iter().map(|&(lid, ports)| (lid, ports.to_vec()));
        Mft {
            groups: groups.collect(),
            ..Mft::default()
        }
    }

    #[test]
    fn a_group_that_changes_on_one_switch_is_left_out_on_all() {
        let steady = table(&[(0xc000, &[1]), (0xc001, &[2])]);
        let joined = table(&[(0xc000, &[1]), (0xc001, &[2, 3])]);
        let mut tables = vec![Mft::default(); 2];

        add_steady_groups(&mut tables, vec![steady.clone(); 2], &[steady, joined]);

        assert_eq!(tables, vec![table(&[(0xc000, &[1])]); 2]);
    }
}
