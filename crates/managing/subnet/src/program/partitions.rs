//! The partition tables of end ports, and of the switches' ports that filter for them.

use super::{Programmer, Smp};
use crate::model::{Attribute, PortAt, Subnet};
use fabtop_infiniband::wire::{SMP_DATA_BYTES, attribute, node_info, switch_info};
use fabtop_opensm::FULL_MEMBER;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

const KEYS_PER_BLOCK: usize = SMP_DATA_BYTES / 2;

/// A host may claim any size, and the manager must not spend minutes on it.
const MAX_TABLE_KEYS: usize = 4096;

/// A port's table, as it is to be.
struct Table {
    port: PortAt,
    pkeys: Arc<[u16]>,
}

/// How many keys the port's table holds. For a switch's port it is 0 unless that leads to a host.
pub(super) fn capacity(subnet: &Subnet, port: PortAt) -> usize {
    let node = &subnet[port.node];
    let leads_to_host = || {
        subnet[port]
            .peer
            .is_some_and(|peer| !subnet[peer.node].is_switch())
    };

    let keys = if subnet[port].guid.is_some() {
        node_info::PARTITION_CAP.get(&node.info)
    } else if leads_to_host() {
        node.switch_field(switch_info::PARTITION_ENFORCEMENT_CAP)
    } else {
        0
    };

    (keys as usize).min(MAX_TABLE_KEYS)
}

fn smp(subnet: &Subnet, port: PortAt, block: usize, data: Option<Attribute>) -> Smp {
    let selected_port = if subnet[port.node].is_switch() {
        port.number
    } else {
        0
    };

    Smp {
        port,
        attribute: attribute::PARTITION_TABLE,
        modifier: (u32::from(selected_port) << 16) | block as u32,
        data,
    }
}

impl Programmer<'_> {
    pub(super) fn write_partitions(&mut self, subnet: &mut Subnet) {
        self.read_partitions(subnet);

        let tables = self.changed_tables(subnet);
        self.changes.partition_tables += tables.len();

        let mut smps = Vec::new();
        for Table { port, pkeys } in tables {
            let held = subnet[port]
                .pkeys
                .replace(pkeys.clone())
                .unwrap_or_default();
            let blocks = pkeys
                .chunks(KEYS_PER_BLOCK)
                .zip(held.chunks(KEYS_PER_BLOCK));

            for (block, (wanted, held)) in blocks.enumerate() {
                if wanted != held {
                    smps.push(smp(subnet, port, block, Some(encode(wanted))));
                }
            }
        }

        for (smp, reply) in smps.iter().zip(self.exchange(subnet, &smps)) {
            if let Err(failure) = reply {
                subnet[smp.port].pkeys = None;
                self.note_failure(subnet, smp.port, failure, "its partition table");
            }
        }
    }

    fn read_partitions(&mut self, subnet: &mut Subnet) {
        let mut smps = Vec::new();
        for port in subnet.ports().filter(|&port| subnet[port].pkeys.is_none()) {
            let blocks = capacity(subnet, port).div_ceil(KEYS_PER_BLOCK);
            smps.extend((0..blocks).map(|block| smp(subnet, port, block, None)));
        }

        let mut replies = self.exchange(subnet, &smps).into_iter();

        for of_port in smps.chunk_by(|first, second| first.port == second.port) {
            let port = of_port[0].port;
            let blocks: Vec<_> = replies.by_ref().take(of_port.len()).collect();

            match blocks.into_iter().collect::<Result<Vec<Attribute>, _>>() {
                Ok(blocks) => {
                    let pairs = blocks.as_flattened().as_chunks().0.iter();
                    let pkeys = pairs.map(|&pair| u16::from_be_bytes(pair));
                    subnet[port].pkeys = Some(pkeys.take(capacity(subnet, port)).collect());
                }
                Err(failure) => self.note_failure(subnet, port, failure, "its partition table"),
            }
        }
    }

    fn changed_tables(&mut self, subnet: &Subnet) -> Vec<Table> {
        let mut tables = Vec::new();

        for end in subnet.end_ports() {
            let wanted = self.keys_of(subnet, end);

            for port in [end].into_iter().chain(subnet[end].peer) {
                let is_own_table = port == end || subnet[port.node].is_switch();
                let Some(held) = subnet[port].pkeys.as_ref().filter(|_| is_own_table) else {
                    continue;
                };

                if wanted.len() > held.len() {
                    tracing::warn!(
                        "{} has room for only {} of its {} P_Keys; take it out of some partitions",
                        subnet.port_name(port),
                        held.len(),
                        wanted.len()
                    );
                }

                let pkeys = placed(&wanted, held);
                if *pkeys != **held {
                    let pkeys = pkeys.into();
                    tables.push(Table { port, pkeys });
                }
            }
        }

        tables
    }

    fn keys_of(&self, subnet: &Subnet, end: PortAt) -> Vec<u16> {
        let port = subnet.partition_member(end);
        let allows_both = self.settings.options.allow_both_pkeys;
        self.settings.partitions.pkeys(port, allows_both)
    }
}

fn encode(pkeys: &[u16]) -> Attribute {
    let mut data = [0; SMP_DATA_BYTES];

    for (pair, pkey) in data.as_chunks_mut().0.iter_mut().zip(pkeys) {
        *pair = pkey.to_be_bytes();
    }
    data
}

/// The table that holds the wanted keys, with the first of them first.
///
/// A queue pair names its partition by index, so the other keys stay where they are.
fn placed(wanted: &[u16], held: &[u16]) -> Vec<u16> {
    let mut table = vec![0; held.len()];
    let Some((&first, others)) = wanted.split_first() else {
        return table;
    };
    let Some(first_entry) = table.first_mut() else {
        return table;
    };
    *first_entry = first;

    let index_of: FxHashMap<u16, usize> = held.iter().copied().zip(0..).collect();
    let mut unplaced: FxHashSet<u16> = others.iter().copied().collect();

    // A key whose membership changes keeps its place too, if no other needs that.
    for flipped_bit in [0, FULL_MEMBER] {
        for &pkey in others {
            if let Some(&index) = index_of.get(&(pkey ^ flipped_bit))
                && table[index] == 0
                && unplaced.remove(&pkey)
            {
                table[index] = pkey;
            }
        }
    }

    // An entry that was just given up may still be in use, so those that were empty go first.
    let mut free: Vec<usize> = (0..table.len())
        .filter(|&index| table[index] == 0)
        .collect();
    free.sort_by_key(|&index| held[index] & !FULL_MEMBER != 0);

    let newcomers = others.iter().filter(|pkey| unplaced.contains(pkey));
    for (index, &pkey) in free.into_iter().zip(newcomers) {
        table[index] = pkey;
    }

    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_their_index_when_others_come_and_go() {
        let held = [0xffff, 0x8001, 0x0002, 0, 0];

        let table = placed(&[0x7fff, 0x8003, 0x8002], &held);

        assert_eq!(table, [0x7fff, 0, 0x8002, 0x8003, 0]);
    }

    #[test]
    fn a_key_that_must_come_first_displaces_the_default() {
        assert_eq!(placed(&[0x8001, 0xffff], &[0xffff, 0]), [0x8001, 0xffff]);
    }

    #[test]
    fn a_small_table_takes_the_first_keys() {
        assert_eq!(placed(&[0xffff, 1, 2], &[0, 0]), [0xffff, 1]);
    }
}
