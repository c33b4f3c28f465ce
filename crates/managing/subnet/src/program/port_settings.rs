//! What each field of a port's PortInfo is to be.

use super::{Settings, lanes, partitions};
use crate::model::{PortAt, Subnet};
use fabtop_infiniband::wire::{Field, port_info, switch_info};
use fabtop_model::NodeKind;
use fabtop_opensm::Options;

/// The PortPhysicalState from which a link comes up by itself.
const POLLING: u8 = 2;

/// The name of the setting that users know by its number.
pub(super) const LID: &str = "the LID";
const M_KEY: &str = "the M_Key";
const MANAGER: &str = "the manager's address";
pub(super) const TIMEOUTS: &str = "timeouts and thresholds";

/// One field, as it is to be.
pub(super) struct Setting {
    /// What users call it, with the fields that belong to it.
    pub name: &'static str,
    pub field: Field,
    pub value: u64,
}

#[derive(Default)]
struct List(Vec<Setting>);

impl List {
    fn add(&mut self, name: &'static str, field: Field, value: impl Into<u64>) {
        let value = value.into();
        self.0.push(Setting { name, field, value });
    }
}

impl Subnet {
    /// The code of the number of lanes that the port's link is to run.
    pub(crate) fn link_lanes(&self, port: PortAt, options: &Options) -> u64 {
        let limit = options.max_op_vls.into();
        self.link_value(port, port_info::OPERATIONAL_VLS, port_info::VL_CAP, limit)
    }

    /// The code of the MTU that the port's link is to have.
    pub fn link_mtu(&self, port: PortAt) -> u64 {
        self.link_value(port, port_info::NEIGHBOR_MTU, port_info::MTU_CAP, u64::MAX)
    }

    /// What both ends can take. An active link keeps what it has, since a change needs a reset.
    fn link_value(&self, port: PortAt, present: Field, capacity: Field, limit: u64) -> u64 {
        let near = &self[port];
        let far = &self[near.peer.unwrap_or(port)];

        if port.number != 0 && (near.is_active() || far.is_active()) {
            return near.get(present).min(far.get(present)).max(1);
        }

        near.get(capacity).min(far.get(capacity)).min(limit).max(1)
    }

    /// Whether the port has a state, lanes and an MTU. A switch's base port 0 has none.
    pub(crate) fn is_physical(&self, port: PortAt) -> bool {
        port.number != 0 || self[port.node].switch_field(switch_info::ENHANCED_PORT0) != 0
    }
}

/// Every field that the manager sets on this port.
pub(super) fn wanted(subnet: &Subnet, port: PortAt, settings: &Settings) -> Vec<Setting> {
    let options = settings.options;
    let mut list = List::default();

    if subnet[port].guid.is_some() {
        add_address(&mut list, subnet, port, options);
    }

    if subnet.is_physical(port) {
        add_link(&mut list, subnet, port, options);
    }

    if let Some(peer) = subnet[port].peer {
        add_queue_limits(
            &mut list,
            subnet[port.node].kind(),
            subnet[peer.node].kind(),
            options,
        );

        if subnet[port.node].is_switch() {
            add_enforcement(&mut list, subnet, port, options);
        }
    }

    list.0
}

fn add_address(list: &mut List, subnet: &Subnet, id: PortAt, options: &Options) {
    let port = &subnet[id];
    let sm_lid = subnet[subnet.own_port()].lid.map_or(0, |lid| lid.0);
    let sm_sl = match &port.path_sls {
        Some(path_sls) => path_sls.get(usize::from(sm_lid)).copied().unwrap_or(0),
        None => options.sm_sl,
    };

    list.add(LID, port_info::LID, port.lid.map_or(0, |lid| lid.0));
    list.add("the LMC", port_info::LMC, port.lmc);
    list.add(
        "the GID prefix",
        port_info::GID_PREFIX,
        options.subnet_prefix,
    );
    list.add(MANAGER, port_info::SM_LID, sm_lid);
    list.add(MANAGER, port_info::SM_SL, sm_sl);
    list.add(M_KEY, port_info::M_KEY, options.m_key.0);
    list.add(
        M_KEY,
        port_info::M_KEY_PROTECT_BITS,
        options.m_key_protection_level,
    );
    list.add(TIMEOUTS, port_info::SUBNET_TIMEOUT, options.subnet_timeout);

    if options.m_key.0 != 0 {
        list.add(
            M_KEY,
            port_info::M_KEY_LEASE_PERIOD,
            options.m_key_lease_period,
        );
    }
}

fn add_link(list: &mut List, subnet: &Subnet, port: PortAt, options: &Options) {
    // Where the ends of an active link disagree, each keeps its own until the link is reset.
    if port.number == 0 || !subnet[port].is_active() {
        list.add("the MTU", port_info::NEIGHBOR_MTU, subnet.link_mtu(port));
        list.add(
            "the lanes",
            port_info::OPERATIONAL_VLS,
            subnet.link_lanes(port, options),
        );
    }

    list.add(TIMEOUTS, port_info::LINK_DOWN_DEFAULT, POLLING);
    list.add(
        TIMEOUTS,
        port_info::LOCAL_PHY_ERRORS,
        options.local_phy_errors_threshold,
    );
    list.add(
        TIMEOUTS,
        port_info::OVERRUN_ERRORS,
        options.overrun_errors_threshold,
    );

    if options.qos {
        let limit = options.high_limit(lanes::role(subnet, port));
        list.add("the VLHighLimit", port_info::VL_HIGH_LIMIT, limit);
    }
}

fn add_queue_limits(list: &mut List, near: NodeKind, far: NodeKind, options: &Options) {
    match (near, far) {
        (NodeKind::Switch, NodeKind::Switch) => {
            list.add(
                TIMEOUTS,
                port_info::HOQ_LIFE,
                options.head_of_queue_lifetime,
            );
            list.add(TIMEOUTS, port_info::VL_STALL_COUNT, options.vl_stall_count);
        }
        (NodeKind::Switch, _) => {
            list.add(
                TIMEOUTS,
                port_info::HOQ_LIFE,
                options.leaf_head_of_queue_lifetime,
            );
            list.add(
                TIMEOUTS,
                port_info::VL_STALL_COUNT,
                options.leaf_vl_stall_count,
            );
        }
        (NodeKind::Router, _) => {
            list.add(
                TIMEOUTS,
                port_info::HOQ_LIFE,
                options.leaf_head_of_queue_lifetime,
            );
        }
        (NodeKind::Adapter, _) => {}
    }
}

fn add_enforcement(list: &mut List, subnet: &Subnet, port: PortAt, options: &Options) {
    let has_table = partitions::capacity(subnet, port) > 0;

    // While a table could not be written, neither filtering by it nor opening the port is right.
    if has_table && subnet[port].pkeys.is_none() {
        return;
    }

    let can = |field| has_table && subnet[port.node].switch_field(field) != 0;
    let inbound = options.enforces_inbound && can(switch_info::INBOUND_ENFORCEMENT_CAP);
    let outbound = options.enforces_outbound && can(switch_info::OUTBOUND_ENFORCEMENT_CAP);

    let bits = (u8::from(inbound) << 1) | u8::from(outbound);
    list.add(
        "the filtering by partition",
        port_info::PARTITION_ENFORCEMENT,
        bits,
    );
}
