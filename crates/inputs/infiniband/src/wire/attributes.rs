//! The fields of each attribute, counted from the attribute's start.

/// The fields of NodeInfo.
pub mod node_info {
    use crate::wire::field::Field;

    /// Whether the node is an adapter, a switch or a router.
    pub const NODE_TYPE: Field = Field::new(16, 8);
    /// How many ports can take a cable.
    pub const NUM_PORTS: Field = Field::new(24, 8);
    /// The GUID that the chips of one chassis share.
    pub const SYSTEM_GUID: Field = Field::new(32, 64);
    /// The node's GUID.
    pub const NODE_GUID: Field = Field::new(96, 64);
    /// The GUID of the port by which the request came in.
    pub const PORT_GUID: Field = Field::new(160, 64);
    /// How many entries that port's partition table has.
    pub const PARTITION_CAP: Field = Field::new(224, 16);
    /// The maker's number for the chip.
    pub const DEVICE_ID: Field = Field::new(240, 16);
    /// The number of the port by which the request came in.
    pub const LOCAL_PORT: Field = Field::new(288, 8);
    /// The maker's IEEE number.
    pub const VENDOR_ID: Field = Field::new(296, 24);
}

/// The fields of SwitchInfo.
pub mod switch_info {
    use crate::wire::field::Field;

    /// How many LIDs the forwarding table can hold.
    pub const LINEAR_FDB_CAP: Field = Field::new(0, 16);
    /// How many multicast LIDs its multicast table can hold.
    pub const MULTICAST_FDB_CAP: Field = Field::new(32, 16);
    /// The highest LID for which the forwarding table is valid.
    pub const LINEAR_FDB_TOP: Field = Field::new(48, 16);
    /// The code of the time for which a packet may live in the switch.
    pub const LIFE_TIME: Field = Field::new(88, 5);
    /// Whether a link has come or gone. A Set of 1 clears it.
    pub const PORT_STATE_CHANGE: Field = Field::new(93, 1);
    /// How many entries the partition table of each external port has.
    pub const PARTITION_ENFORCEMENT_CAP: Field = Field::new(112, 16);
    /// Whether its ports can filter by partition what they receive.
    pub const INBOUND_ENFORCEMENT_CAP: Field = Field::new(128, 1);
    /// Whether they can filter what they send.
    pub const OUTBOUND_ENFORCEMENT_CAP: Field = Field::new(129, 1);
    /// Whether the management port has counters of its own.
    pub const ENHANCED_PORT0: Field = Field::new(132, 1);
    /// The highest multicast LID that it forwards.
    pub const MULTICAST_FDB_TOP: Field = Field::new(144, 16);
}

/// The fields of PortInfo. Widths and speeds are masks, with one bit for each.
pub mod port_info {
    use crate::wire::field::Field;

    /// The key that guards the port.
    pub const M_KEY: Field = Field::new(0, 64);
    /// The upper half of its GIDs.
    pub const GID_PREFIX: Field = Field::new(64, 64);
    /// The port's base LID.
    pub const LID: Field = Field::new(128, 16);
    /// The LID of the subnet manager that it obeys.
    pub const SM_LID: Field = Field::new(144, 16);
    /// The CapabilityMask.
    pub const CAPABILITIES: Field = Field::new(160, 32);
    /// The seconds after a violation for which it keeps its key.
    pub const M_KEY_LEASE_PERIOD: Field = Field::new(208, 16);
    /// The number of the port by which the request came in.
    pub const LOCAL_PORT: Field = Field::new(224, 8);
    /// The widths that the port is set to accept.
    pub const WIDTH_ENABLED: Field = Field::new(232, 8);
    /// The widths that it is built for.
    pub const WIDTH_SUPPORTED: Field = Field::new(240, 8);
    /// The width at which the link runs.
    pub const WIDTH: Field = Field::new(248, 8);
    /// The speeds up to QDR that the port is built for.
    pub const SPEED_SUPPORTED: Field = Field::new(256, 4);
    /// How far the link has come up.
    pub const STATE: Field = Field::new(260, 4);
    /// The PortPhysicalState.
    pub const PHYSICAL_STATE: Field = Field::new(264, 4);
    /// The physical state that it takes when its link goes down.
    pub const LINK_DOWN_DEFAULT: Field = Field::new(268, 4);
    /// What a request with the wrong key may read.
    pub const M_KEY_PROTECT_BITS: Field = Field::new(272, 2);
    /// The LID mask control.
    pub const LMC: Field = Field::new(277, 3);
    /// The link's speed, up to QDR.
    pub const SPEED: Field = Field::new(280, 4);
    /// The speeds up to QDR that the port is set to accept.
    pub const SPEED_ENABLED: Field = Field::new(284, 4);
    /// The code of the link's MTU.
    pub const NEIGHBOR_MTU: Field = Field::new(288, 4);
    /// The service level on which it reaches the manager.
    pub const SM_SL: Field = Field::new(292, 4);
    /// The code of the number of data lanes that it has.
    pub const VL_CAP: Field = Field::new(296, 4);
    /// How much traffic of high priority may pass before that of low.
    pub const VL_HIGH_LIMIT: Field = Field::new(304, 8);
    /// The entries of its arbitration table of high priority.
    pub const VL_ARBITRATION_HIGH_CAP: Field = Field::new(312, 8);
    /// The entries of that of low priority.
    pub const VL_ARBITRATION_LOW_CAP: Field = Field::new(320, 8);
    /// The code of the largest MTU that it can take.
    pub const MTU_CAP: Field = Field::new(332, 4);
    /// The drops in a row that stall a lane.
    pub const VL_STALL_COUNT: Field = Field::new(336, 3);
    /// The code of the time for which a packet may head a queue.
    pub const HOQ_LIFE: Field = Field::new(339, 5);
    /// The code of the number of data lanes in operation.
    pub const OPERATIONAL_VLS: Field = Field::new(344, 4);
    /// Whether a switch's port filters by partition, inbound and outbound.
    pub const PARTITION_ENFORCEMENT: Field = Field::new(348, 2);
    /// A Set of 1 makes its users register with the administrator again.
    pub const CLIENT_REREGISTER: Field = Field::new(408, 1);
    /// The code of the longest time that a packet takes across the subnet.
    pub const SUBNET_TIMEOUT: Field = Field::new(411, 5);
    /// The physical errors after which it sends a trap.
    pub const LOCAL_PHY_ERRORS: Field = Field::new(424, 4);
    /// The overruns after which it sends a trap.
    pub const OVERRUN_ERRORS: Field = Field::new(428, 4);
    /// The link's speed, beyond NDR.
    pub const EXTENDED_SPEED_2: Field = Field::new(449, 2);
    /// The speeds beyond NDR that the port is built for.
    pub const EXTENDED_SPEED_2_SUPPORTED: Field = Field::new(451, 2);
    /// The speeds beyond NDR that the port is set to accept.
    pub const EXTENDED_SPEED_2_ENABLED: Field = Field::new(453, 3);
    /// The CapabilityMask2.
    pub const CAPABILITIES_2: Field = Field::new(480, 16);
    /// The link's speed, from FDR to NDR.
    pub const EXTENDED_SPEED: Field = Field::new(496, 4);
    /// The speeds from FDR to NDR that the port is built for.
    pub const EXTENDED_SPEED_SUPPORTED: Field = Field::new(500, 4);
    /// The speeds from FDR to NDR that it is set to accept.
    pub const EXTENDED_SPEED_ENABLED: Field = Field::new(507, 5);
}

/// The fields of MlnxExtPortInfo.
pub mod mellanox_port_info {
    use crate::wire::field::Field;

    /// The link's speed, of which the lowest bit means FDR10.
    pub const SPEED: Field = Field::new(120, 8);
}

/// The fields of SMInfo.
pub mod sm_info {
    use crate::wire::field::Field;

    /// The GUID of the manager's port.
    pub const GUID: Field = Field::new(0, 64);
    /// The key by which managers trust each other.
    pub const SM_KEY: Field = Field::new(64, 64);
    /// The ActCount, which rises while the manager works.
    pub const ACTIVITY: Field = Field::new(128, 32);
    /// Its priority in elections.
    pub const PRIORITY: Field = Field::new(160, 4);
    /// Whether it is master, standby or neither.
    pub const STATE: Field = Field::new(164, 4);
}

/// The fields of a Notice, which a trap carries.
pub mod notice {
    use crate::wire::field::Field;

    /// Whether the specification defines it, and not a vendor.
    pub const IS_GENERIC: Field = Field::new(0, 1);
    /// How grave it is.
    pub const TYPE: Field = Field::new(1, 7);
    /// The type of its sender's node.
    pub const PRODUCER: Field = Field::new(8, 24);
    /// The trap's number.
    pub const TRAP_NUMBER: Field = Field::new(32, 16);
    /// Its sender's LID.
    pub const ISSUER_LID: Field = Field::new(48, 16);
    /// The number of the port, in traps 129 to 131.
    pub const ERROR_PORT: Field = Field::new(112, 8);
    /// The LID of the port that has changed, in trap 144.
    pub const CHANGED_LID: Field = Field::new(96, 16);
    /// Whether something beside its capabilities has changed.
    pub const OTHER_LOCAL_CHANGES: Field = Field::new(127, 1);
    /// Its new CapabilityMask.
    pub const CAPABILITIES: Field = Field::new(128, 32);
    /// What else has changed.
    pub const CHANGE_FLAGS: Field = Field::new(160, 16);
}

/// The fields of ClassPortInfo.
pub mod class_port_info {
    use crate::wire::field::Field;

    /// The CapabilityMask.
    pub const CAPABILITIES: Field = Field::new(16, 16);
    /// The CapabilityMask2.
    pub const CAPABILITIES_2: Field = Field::new(32, 27);
}

/// The fields of PortSamplesControl.
pub mod samples_control {
    use crate::wire::field::Field;

    /// The length of PortXmitWait's tick, in symbol times less one.
    pub const TICK: Field = Field::new(16, 8);
}

/// The fields that select a port and its counters, in the attributes that hold counters.
pub mod port_counters {
    use crate::wire::field::Field;

    /// The port's number.
    pub const PORT_SELECT: Field = Field::new(8, 8);
    /// The counters that a Set clears.
    pub const COUNTER_SELECT: Field = Field::new(16, 16);
    /// The further counters that a Set of PortCounters clears.
    pub const COUNTER_SELECT_2: Field = Field::new(144, 8);
    /// The further counters that a Set of PortCountersExtended clears.
    pub const EXTENDED_COUNTER_SELECT_2: Field = Field::new(32, 32);

    /// The wait of one lane, in PortVLXmitWaitCounters.
    pub const fn lane_wait(lane: u8) -> Field {
        Field::new(32 + 16 * lane as u16, 16)
    }
}
