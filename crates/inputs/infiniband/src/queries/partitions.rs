//! The ports' partition keys.

use crate::client::Client;
use crate::discovery::Access;
use crate::wire::{SMP_DATA_BYTES, attribute};
use fabtop_model::{PortId, PortState, Topology};
use std::collections::HashMap;

const KEYS_PER_BLOCK: u16 = 32;

/// A key's bits without the one for full membership. They are zero in an empty entry.
const PARTITION_MASK: u16 = 0x7fff;

/// Reads the keys of hosts' ports, and of the switch ports that filter for them.
pub fn read_partitions(client: &mut Client, topology: &mut Topology, access: &Access) {
    let mut unfinished = ports_with_keys(topology, access);
    let mut tables: HashMap<PortId, Vec<u16>> = HashMap::new();

    for block in 0..u16::MAX / KEYS_PER_BLOCK {
        let mut ports = std::mem::take(&mut unfinished);
        ports.retain(|&port| {
            block * KEYS_PER_BLOCK < access[topology[port].node].partition_capacity
        });
        if ports.is_empty() {
            break;
        }

        let jobs = ports.into_iter().map(|port| {
            let modifier = modifier(topology, port, block);
            access.job(topology, port, attribute::PARTITION_TABLE, modifier)
        });

        client.run(jobs, |port, reply| {
            // Part of a table would make its port look shut out of the other partitions.
            let Ok(data) = reply else {
                tables.remove(&port);
                return;
            };

            let entries = &data[..SMP_DATA_BYTES];
            tables.entry(port).or_default().extend(keys(entries));

            // Managers fill a table from the start, so a block with an empty second half ends it.
            let second_half = &entries[SMP_DATA_BYTES / 2..];
            if keys(second_half).next().is_some() {
                unfinished.push(port);
            }
        });
    }

    for (port, keys) in tables {
        topology[port].pkeys = Some(keys.into());
    }
}

fn ports_with_keys(topology: &Topology, access: &Access) -> Vec<PortId> {
    let mut ports = Vec::new();

    for port in topology.host_ports() {
        if topology[port].state != Some(PortState::Active) {
            continue;
        }

        if let Some(peer) = topology[port].peer {
            let enforcing_ports = &access[topology[peer].node].enforcing_ports;
            if enforcing_ports.contains(&topology[peer].number) {
                ports.push(peer);
            }
        }
        ports.push(port);
    }

    ports
}

/// The upper half selects a switch's port. An adapter answers for the port that is asked.
fn modifier(topology: &Topology, port: PortId, block: u16) -> u32 {
    if topology.node_of(port).is_switch() {
        (u32::from(topology[port].number) << 16) | u32::from(block)
    } else {
        u32::from(block)
    }
}

/// The keys in those entries that are in use.
fn keys(entries: &[u8]) -> impl Iterator<Item = u16> {
    let (entries, _) = entries.as_chunks();

    entries
        .iter()
        .map(|&entry| u16::from_be_bytes(entry))
        .filter(|key| key & PARTITION_MASK != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_with_only_the_membership_bit_is_empty() {
        let entries = [0xff, 0xff, 0x80, 0x00, 0x00, 0x00, 0x00, 0x07];

        assert_eq!(keys(&entries).collect::<Vec<_>>(), [0xffff, 7]);
    }
}
