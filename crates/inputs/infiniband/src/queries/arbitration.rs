//! The weights by which a port shares its link among its lanes.

use crate::client::Client;
use crate::discovery::Access;
use crate::wire::{SMP_DATA_BYTES, attribute};
use fabtop_model::{PortId, Topology};
use std::collections::HashMap;

const LANES: usize = 16;

/// The first block of the low priority table, and that of the high priority table.
const FIRST_BLOCKS: [u32; 2] = [1, 3];

/// The weight of each lane, with both priorities added, for those of `ports` that answer.
pub fn read_arbitration(
    client: &mut Client,
    topology: &Topology,
    access: &Access,
    ports: &[PortId],
) -> HashMap<PortId, [u16; LANES]> {
    let jobs = ports.iter().flat_map(|&port| {
        FIRST_BLOCKS.map(|block| {
            let modifier = (block << 16) | u32::from(topology[port].number);
            access.job(topology, port, attribute::ARBITRATION_TABLE, modifier)
        })
    });

    let mut weights: HashMap<PortId, [u16; LANES]> = HashMap::new();

    client.run(jobs, |port, reply| {
        let Ok(data) = reply else {
            return;
        };

        let by_lane = weights.entry(port).or_default();
        let (entries, _) = data[..SMP_DATA_BYTES].as_chunks();

        for &[lane, weight] in entries {
            by_lane[usize::from(lane) % LANES] += u16::from(weight);
        }
    });

    weights
}
