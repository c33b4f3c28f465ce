//! The SL2VL and arbitration tables, which are written where the engine or the site asks for them.

use super::Programmer;
use super::blocks::Block;
use crate::model::{PortAt, Subnet, capability};
use fabtop_infiniband::port_info::lane_count;
use fabtop_infiniband::wire::{SMP_DATA_BYTES, attribute, port_info};
use fabtop_model::NodeKind;
use fabtop_opensm::{Options, PortRole, VlWeight};

const SERVICE_LEVELS: usize = 16;
const SL2VL_BYTES: usize = SERVICE_LEVELS / 2;

/// A service level that is given this lane is dropped.
const MANAGEMENT_VL: u8 = 15;

const ENTRIES_PER_BLOCK: usize = SMP_DATA_BYTES / 2;
const BLOCKS_PER_TABLE: usize = 2;
const FIRST_LOW_BLOCK: u32 = 1;
const FIRST_HIGH_BLOCK: u32 = 3;

/// Each of an engine's lanes may send one packet of 4,096 bytes in its turn.
const ENGINE_WEIGHT: u8 = 64;

/// The kind of port, as the options for QoS tell them apart.
pub(super) fn role(subnet: &Subnet, port: PortAt) -> PortRole {
    match subnet[port.node].kind() {
        NodeKind::Adapter => PortRole::Adapter,
        NodeKind::Router => PortRole::Router,
        NodeKind::Switch if port.number == 0 => PortRole::SwitchManagement,
        NodeKind::Switch => PortRole::SwitchExternal,
    }
}

/// The tables of one sending port.
struct Output<'a> {
    subnet: &'a Subnet,
    options: &'a Options,
    port: PortAt,
    /// How many lanes the engine uses, if it chooses them.
    engine_lanes: Option<u8>,
}

impl Programmer<'_> {
    pub(super) fn write_lanes(&mut self, subnet: &mut Subnet) {
        let switches = subnet
            .nodes()
            .iter()
            .filter_map(|node| node.switch.as_ref());
        let tables = switches.filter_map(|switch| switch.planned_sl2vl.as_ref());
        let engine_lanes = tables.map(|sl2vl| sl2vl.lanes() as u8).max();

        let options = self.settings.options;
        if engine_lanes.is_none() && !options.qos {
            return;
        }

        let mut blocks = Vec::new();
        for port in subnet.ports().filter(|&port| subnet.is_physical(port)) {
            let output = Output {
                subnet,
                options,
                port,
                engine_lanes,
            };

            let all = output
                .sl2vl_blocks()
                .into_iter()
                .chain(output.arbitration_blocks());
            blocks.extend(all.filter(|block| !block.is_held(subnet)));
        }

        self.read_blocks(subnet, &blocks);
        self.changes.lane_blocks += self.write_blocks(subnet, &blocks, "a table of its lanes");
    }
}

impl Output<'_> {
    /// Lanes that the link does not run are folded onto those that it does.
    fn folded(&self, vl: u8) -> u8 {
        let lanes = lane_count(self.subnet.link_lanes(self.port, self.options));

        match vl {
            MANAGEMENT_VL => vl,
            _ => vl % lanes.unwrap_or(1),
        }
    }

    fn sl2vl_blocks(&self) -> Vec<Block> {
        let Output { subnet, port, .. } = *self;

        if !subnet.is_capable(port, capability::SL_MAPPING) {
            return Vec::new();
        }
        if !subnet[port.node].is_switch() {
            return vec![self.sl2vl_block(0, 0)];
        }

        let inputs = subnet.ports_of(port.node);
        let used = inputs.filter(|&input| input.number == 0 || subnet[input].peer.is_some());

        used.map(|input| {
            let modifier = u16::from_be_bytes([input.number, port.number]);
            self.sl2vl_block(input.number, modifier.into())
        })
        .collect()
    }

    fn sl2vl_block(&self, input: u8, modifier: u32) -> Block {
        let lanes = self.lanes_from(input).map(|vl| self.folded(vl));

        let mut data = [0; SMP_DATA_BYTES];
        for (byte, pair) in data.iter_mut().zip(lanes.chunks(2)) {
            *byte = (pair[0] << 4) | pair[1];
        }

        Block {
            port: self.port,
            attribute: attribute::SL2VL_TABLE,
            modifier,
            data,
            length: SL2VL_BYTES,
        }
    }

    /// An engine's lanes are what its audit relied on, so the site's table gives way to them.
    fn lanes_from(&self, input: u8) -> [u8; SERVICE_LEVELS] {
        if self.engine_lanes.is_none() {
            return self.options.sl2vl(role(self.subnet, self.port));
        }

        let switch = self.subnet[self.port.node].switch.as_ref();
        match switch.and_then(|switch| switch.planned_sl2vl.as_ref()) {
            Some(tables) => {
                std::array::from_fn(|sl| tables.lane(input, self.port.number, sl as u8))
            }
            None => [0; SERVICE_LEVELS],
        }
    }

    fn arbitration_blocks(&self) -> Vec<Block> {
        let port = &self.subnet[self.port];
        if port.get(port_info::VL_CAP) <= 1 {
            return Vec::new();
        }

        let role = role(self.subnet, self.port);
        let mut low = self.options.vlarb_low(role);
        let mut high = self.options.vlarb_high(role);

        // A lane without a weight would never send, so the site's tables give way here too.
        if let Some(lanes) = self.engine_lanes {
            let weight = ENGINE_WEIGHT;
            low = (0..lanes).map(|vl| VlWeight { vl, weight }).collect();
            high.clear();
        }

        let low_capacity = port.get(port_info::VL_ARBITRATION_LOW_CAP) as usize;
        let high_capacity = port.get(port_info::VL_ARBITRATION_HIGH_CAP) as usize;

        let mut blocks = self.arbitration_table(low, low_capacity, FIRST_LOW_BLOCK);
        blocks.extend(self.arbitration_table(high, high_capacity, FIRST_HIGH_BLOCK));
        blocks
    }

    fn arbitration_table(
        &self,
        mut entries: Vec<VlWeight>,
        capacity: usize,
        first_block: u32,
    ) -> Vec<Block> {
        entries.resize(capacity, VlWeight { vl: 0, weight: 0 });

        let mut blocks = Vec::new();
        for (entries, number) in entries
            .chunks(ENTRIES_PER_BLOCK)
            .take(BLOCKS_PER_TABLE)
            .zip(first_block..)
        {
            let mut data = [0; SMP_DATA_BYTES];
            for (pair, entry) in data.as_chunks_mut().0.iter_mut().zip(entries) {
                *pair = [self.folded(entry.vl), entry.weight];
            }

            blocks.push(Block {
                port: self.port,
                attribute: attribute::ARBITRATION_TABLE,
                modifier: (number << 16) | u32::from(self.port.number),
                data,
                length: 2 * entries.len(),
            });
        }

        blocks
    }
}
