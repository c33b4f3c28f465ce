//! A small subnet that is up, for tests and fuzzers that have no fabric to sweep.

use super::{PortAt, Subnet, Switch, capability};
use fabtop_infiniband::wire::{SMP_DATA_BYTES, node_info, port_info, switch_info};
use fabtop_model::{Guid, Lid, NodeId};
use std::sync::Arc;

const SWITCHES: u16 = 2;
const HOSTS_PER_SWITCH: u16 = 2;
const TRUNK_PORT: u8 = 3;

impl Subnet {
    /// Two switches with the LIDs 1 and 2, cabled by their ports 3, and two hosts on each.
    ///
    /// The hosts have the LIDs 4, 6, 8 and 10 with an LMC of 1, and the first has the manager.
    /// Every GUID is 0x100 more than its LID. Links run at 40 Gb/s, with an MTU of 4,096 bytes.
    #[doc(hidden)]
    pub fn example() -> Subnet {
        let mut subnet = Subnet::default();

        let switches = [1, 2].map(|lid| subnet.add_example_node(lid, true).node);
        subnet.cable(switches.map(|switch| PortAt::new(switch, TRUNK_PORT)));

        for index in 0..SWITCHES * HOSTS_PER_SWITCH {
            let host = subnet.add_example_node(4 + 2 * index, false);
            let switch = switches[usize::from(index / HOSTS_PER_SWITCH)];

            subnet.cable([
                host,
                PortAt::new(switch, 1 + (index % HOSTS_PER_SWITCH) as u8),
            ]);
            if index == 0 {
                subnet.own_port = host;
            }
        }

        for switch in switches {
            subnet.route_example_switch(switch);
        }
        subnet.reindex();
        subnet
    }

    fn add_example_node(&mut self, lid: u16, is_switch: bool) -> PortAt {
        let guid = Guid(0x100 + u64::from(lid));

        let mut info = [0; SMP_DATA_BYTES];
        node_info::NODE_TYPE.set(&mut info, if is_switch { 2 } else { 1 });
        node_info::NUM_PORTS.set(&mut info, if is_switch { TRUNK_PORT.into() } else { 1 });
        node_info::NODE_GUID.set(&mut info, guid.0);
        let end = PortAt::new(self.add_node(info), u8::from(!is_switch));

        let mut info = [0; SMP_DATA_BYTES];
        for (field, value) in [
            (port_info::CAPABILITIES, capability::SL_MAPPING),
            (port_info::STATE, 4),
            (port_info::WIDTH, 2),
            (port_info::SPEED, 4),
            (port_info::MTU_CAP, 5),
            (port_info::VL_ARBITRATION_LOW_CAP, 8),
        ] {
            field.set(&mut info, value);
        }
        for port in &mut self[end.node].ports[end.number.into()..] {
            port.info = Some(info);
        }

        self[end].guid = Some(guid);
        self[end].lid = Some(Lid(lid));
        self[end].lmc = u8::from(!is_switch);
        end
    }

    fn cable(&mut self, [near, far]: [PortAt; 2]) {
        self[near].peer = Some(far);
        self[far].peer = Some(near);
    }

    fn route_example_switch(&mut self, node: NodeId) {
        let mut switch = Switch::new([0; SMP_DATA_BYTES]);
        switch_info::MULTICAST_FDB_CAP.set(&mut switch.info, 32);

        for end in self.end_ports() {
            let edge = self[end].peer.unwrap_or(end);
            let exit = if edge.node == node {
                edge.number
            } else {
                TRUNK_PORT
            };

            for lid in self[end].lids() {
                Arc::make_mut(&mut switch.planned_lft).set(lid, exit);
            }
        }

        self[node].switch = Some(switch);
    }
}
