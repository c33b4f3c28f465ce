//! The switches' forwarding tables, and the SwitchInfo that says how far they reach.

use super::{Programmer, Smp};
use crate::model::{Attribute, PortAt, Subnet, Switch, capability};
use fabtop_infiniband::wire::{SMP_DATA_BYTES, attribute, switch_info};
use fabtop_model::{Lft, Lid, NO_ROUTE, NodeId};
use std::sync::Arc;

const LIDS_PER_BLOCK: usize = SMP_DATA_BYTES;

fn smp(switch: NodeId, block: usize, data: Option<Attribute>) -> Smp {
    Smp {
        port: PortAt::new(switch, 0),
        attribute: attribute::FORWARDING_TABLE,
        modifier: block as u32,
        data,
    }
}

/// A block of a table. Beyond its end, no LID has a route.
fn block_of(lft: &Lft, block: usize) -> Attribute {
    let mut data = [NO_ROUTE; LIDS_PER_BLOCK];

    if let Some(entries) = lft.ports.chunks(LIDS_PER_BLOCK).nth(block) {
        data[..entries.len()].copy_from_slice(entries);
    }
    data
}

impl Switch {
    /// The highest LID that it routes, or 0 if it has never been given a table.
    fn top(&self) -> usize {
        let top = switch_info::LINEAR_FDB_TOP.get(&self.info);
        let capacity = switch_info::LINEAR_FDB_CAP.get(&self.info);

        // Some switches start with a top that means nothing.
        let is_valid = top <= Lid::LAST_UNICAST.into() && top < capacity;
        if is_valid { top as usize } else { 0 }
    }

    /// Notes what a block holds now, or with `None` that this is not known.
    fn hold(&mut self, block: usize, data: Option<&Attribute>) {
        let ports = &mut Arc::make_mut(self.lft.get_or_insert_default()).ports;
        let start = block * LIDS_PER_BLOCK;
        ports.resize(ports.len().max(start + LIDS_PER_BLOCK), NO_ROUTE);

        if let Some(data) = data {
            ports[start..][..LIDS_PER_BLOCK].copy_from_slice(data);
            self.unsure_blocks.remove(&block);
        } else {
            self.unsure_blocks.insert(block);
        }
    }
}

impl Programmer<'_> {
    /// Reads the tables that switches hold from another manager, or from before a restart.
    pub fn read_forwarding_tables(&mut self, subnet: &mut Subnet) {
        let mut smps = Vec::new();

        for id in subnet.node_ids() {
            if let Some(switch) = &subnet[id].switch
                && switch.lft.is_none()
                && switch.top() > 0
            {
                let blocks = 0..=switch.top() / LIDS_PER_BLOCK;
                smps.extend(blocks.map(|block| smp(id, block, None)));
            }
        }

        for (smp, reply) in smps.iter().zip(self.exchange(subnet, &smps)) {
            if let Some(switch) = &mut subnet[smp.port.node].switch {
                switch.hold(smp.modifier as usize, reply.as_ref().ok());
            }
        }
    }

    pub(super) fn write_forwarding_tables(&mut self, subnet: &mut Subnet, switches: &[NodeId]) {
        let highest_lid = subnet.port_by_lid.len().saturating_sub(1);

        let mut switches = switches.to_vec();
        switches.retain(|&switch| self.check_capacity(subnet, switch, highest_lid));

        let mut smps = Vec::new();
        for &id in &switches {
            if let Some(switch) = &subnet[id].switch {
                self.add_stale_blocks(id, switch, highest_lid, &mut smps);
            }
        }
        self.changes.forwarding_blocks += smps.len();

        for (smp, reply) in smps.iter().zip(self.exchange(subnet, &smps)) {
            if let Some(switch) = &mut subnet[smp.port.node].switch {
                let held = smp.data.as_ref().filter(|_| reply.is_ok());
                switch.hold(smp.modifier as usize, held);
            }

            if let Err(failure) = reply {
                self.note_failure(subnet, smp.port, failure, "part of its forwarding table");
            }
        }

        // The top is raised last, so that no entry counts before it has been written.
        self.write_switch_info(subnet, &switches, |switch, info| {
            switch_info::LINEAR_FDB_TOP.set(info, highest_lid.max(switch.top()) as u64);
        });
    }

    /// Whether the switch's table has room for every LID. If not, that is noted as a problem.
    fn check_capacity(&mut self, subnet: &Subnet, switch: NodeId, highest_lid: usize) -> bool {
        let capacity = subnet[switch].switch_field(switch_info::LINEAR_FDB_CAP) as usize;
        if highest_lid < capacity {
            return true;
        }

        self.note(subnet, PortAt::new(switch, 0), || {
            format!(
                "can route LIDs only up to {}, and the subnet has them up to {highest_lid}, so \
                 the switch is left out; replace it with a larger one",
                capacity.saturating_sub(1)
            )
        });
        false
    }

    fn add_stale_blocks(
        &mut self,
        id: NodeId,
        switch: &Switch,
        highest_lid: usize,
        smps: &mut Vec<Smp>,
    ) {
        let held = switch.lft.clone().unwrap_or_default();
        let held_blocks = held.ports.len() / LIDS_PER_BLOCK;

        for block in 0..=highest_lid.max(switch.top()) / LIDS_PER_BLOCK {
            let planned = block_of(&switch.planned_lft, block);
            let present = block_of(&held, block);

            let is_known = block < held_blocks && !switch.unsure_blocks.contains(&block);
            if is_known && planned == present {
                continue;
            }

            for (&old, &new) in present.iter().zip(&planned) {
                self.changes.new_routes += usize::from(old != new && old == NO_ROUTE);
                self.changes.moved_routes += usize::from(old != new && old != NO_ROUTE);
            }
            smps.push(smp(id, block, Some(planned)));
        }
    }

    /// Tells the switches that heed it which multicast LIDs are in use.
    pub(super) fn write_multicast_top(&mut self, subnet: &mut Subnet, top: u16) {
        let is_heeded =
            |&id: &NodeId| subnet.is_capable(PortAt::new(id, 0), capability::MULTICAST_FDB_TOP);
        let switches: Vec<NodeId> = subnet.switches().filter(is_heeded).collect();

        self.write_switch_info(subnet, &switches, |_, info| {
            switch_info::MULTICAST_FDB_TOP.set(info, top.into());
        });
    }

    fn write_switch_info(
        &mut self,
        subnet: &mut Subnet,
        switches: &[NodeId],
        change: impl Fn(&Switch, &mut Attribute),
    ) {
        let mut smps = Vec::new();

        for &id in switches {
            let Some(switch) = &subnet[id].switch else {
                continue;
            };

            let mut info = switch.info;
            switch_info::LIFE_TIME.set(&mut info, self.settings.options.packet_life_time.into());
            change(switch, &mut info);
            if info == switch.info {
                continue;
            }

            // A change that the next sweep has yet to see must not be cleared.
            switch_info::PORT_STATE_CHANGE.set(&mut info, self.settings.is_last_sweep.into());
            smps.push(Smp {
                port: PortAt::new(id, 0),
                attribute: attribute::SWITCH_INFO,
                modifier: 0,
                data: Some(info),
            });
        }

        for (smp, reply) in smps.iter().zip(self.exchange(subnet, &smps)) {
            match (reply, &mut subnet[smp.port.node].switch) {
                (Ok(info), Some(switch)) => switch.info = info,
                (Err(failure), _) => self.note_failure(subnet, smp.port, failure, "its SwitchInfo"),
                (Ok(_), None) => {}
            }
        }
    }
}
