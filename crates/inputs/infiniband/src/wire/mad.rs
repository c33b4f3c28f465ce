//! What all MADs have in common: the header, and the numbers that it holds.

/// The size of every MAD.
pub const MAD_BYTES: usize = 256;
/// The byte at which the attribute starts, in subnet and in performance management alike.
pub const DATA: usize = 64;
/// The byte at which the attribute starts in the vendor class.
pub const VENDOR_DATA: usize = 32;
/// The size of the attribute in a subnet management packet (SMP).
pub const SMP_DATA_BYTES: usize = 64;
/// The byte at which a directed route starts. Its first entry is unused.
pub const INITIAL_PATH: usize = 128;
/// The most hops that a directed route can have.
pub const MAX_HOPS: usize = 63;
/// The LID that every port accepts, to which directed routes are sent.
pub const PERMISSIVE_LID: u16 = 0xffff;
/// The Q_Key of the general services interface.
pub const GSI_QKEY: u32 = 0x8001_0000;

/// One management datagram.
pub type Mad = [u8; MAD_BYTES];

/// The queue pair that serves a management class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueuePair {
    /// It is 0 for subnet management, and 1 for general services.
    pub number: u8,
    /// The Q_Key that it demands.
    pub q_key: u32,
}

impl QueuePair {
    /// The queue pair to which MADs of this class are sent.
    #[inline]
    pub fn of_class(management_class: u8) -> QueuePair {
        if class::is_subnet_management(management_class) {
            QueuePair {
                number: 0,
                q_key: 0,
            }
        } else {
            QueuePair {
                number: 1,
                q_key: GSI_QKEY,
            }
        }
    }
}

/// Reads text that is padded with NULs.
pub fn text(bytes: &[u8]) -> String {
    let length = bytes.iter().position(|&byte| byte == 0);
    String::from_utf8_lossy(&bytes[..length.unwrap_or(bytes.len())]).into_owned()
}

/// The fields before the attribute.
pub mod header {
    use crate::wire::field::Field;

    /// The version of the MAD format, which is 1.
    pub const BASE_VERSION: Field = Field::new(0, 8);
    /// The management class.
    pub const CLASS: Field = Field::new(8, 8);
    /// The version of that class.
    pub const CLASS_VERSION: Field = Field::new(16, 8);
    /// What is to be done with the attribute.
    pub const METHOD: Field = Field::new(24, 8);
    /// The status, without the bit that tells a directed route's direction.
    pub const STATUS: Field = Field::new(33, 15);
    /// Whether a directed route is followed backwards, as by a reply.
    pub const DIRECTION: Field = Field::new(32, 1);
    /// How far a directed route has been followed.
    pub const HOP_POINTER: Field = Field::new(48, 8);
    /// The length of a directed route.
    pub const HOP_COUNT: Field = Field::new(56, 8);
    /// The whole transaction id.
    pub const TRANSACTION: Field = Field::new(64, 64);
    /// The half of the transaction id that the kernel does not overwrite.
    pub const OWN_TRANSACTION: Field = Field::new(96, 32);
    /// The attribute's id.
    pub const ATTRIBUTE: Field = Field::new(128, 16);
    /// The attribute modifier, which selects a port or a block of a table.
    pub const MODIFIER: Field = Field::new(160, 32);
    /// The key that guards subnet management.
    pub const M_KEY: Field = Field::new(192, 64);
    /// The key that guards NVIDIA's vendor class.
    pub const VS_KEY: Field = Field::new(192, 64);
    /// The LID at which a directed route begins.
    pub const DR_SLID: Field = Field::new(256, 16);
    /// The LID to which a MAD goes on where its directed route ends.
    pub const DR_DLID: Field = Field::new(272, 16);
}

/// The management classes.
pub mod class {
    /// Subnet management, routed by LID.
    pub const SUBNET: u8 = 0x01;
    /// Subnet administration, which answers queries about paths and groups.
    pub const ADMINISTRATION: u8 = 0x03;
    /// Performance management, which holds the counters.
    pub const PERFORMANCE: u8 = 0x04;
    /// Communication management, which sets up connections.
    pub const COMMUNICATION: u8 = 0x07;
    /// NVIDIA's vendor class, which holds the registers of the physical layer.
    pub const VENDOR: u8 = 0x0a;
    /// Subnet management, by directed route.
    pub const DIRECTED: u8 = 0x81;

    /// Whether MADs of this class are SMPs, however they are routed.
    #[inline]
    pub fn is_subnet_management(class: u8) -> bool {
        matches!(class, SUBNET | DIRECTED)
    }
}

/// The methods.
pub mod method {
    /// Reads an attribute.
    pub const GET: u8 = 0x01;
    /// Writes an attribute.
    pub const SET: u8 = 0x02;
    /// Answers either.
    pub const RESPONSE: u8 = 0x81;
    /// Tells the manager of an event, again and again.
    pub const TRAP: u8 = 0x05;
    /// Makes a trap stop.
    pub const TRAP_REPRESS: u8 = 0x07;
}

/// The attributes' ids, first of subnet management and then of performance management.
pub mod attribute {
    /// Notice describes an event.
    pub const NOTICE: u16 = 0x02;
    /// NodeDescription holds a node's name.
    pub const NODE_DESCRIPTION: u16 = 0x10;
    /// NodeInfo tells what a node is, and by which port it was reached.
    pub const NODE_INFO: u16 = 0x11;
    /// SwitchInfo gives the sizes of a switch's tables.
    pub const SWITCH_INFO: u16 = 0x12;
    /// PortInfo gives a port's address, state and rate.
    pub const PORT_INFO: u16 = 0x15;
    /// P_KeyTable is one block of a port's partition keys.
    pub const PARTITION_TABLE: u16 = 0x16;
    /// SLtoVLMappingTable gives the lanes between one input and one output.
    pub const SL2VL_TABLE: u16 = 0x17;
    /// VLArbitrationTable is one block of the weights of a port's lanes.
    pub const ARBITRATION_TABLE: u16 = 0x18;
    /// LinearForwardingTable is one block of a switch's routes.
    pub const FORWARDING_TABLE: u16 = 0x19;
    /// MulticastForwardingTable gives 16 ports' part in 32 multicast groups.
    pub const MULTICAST_TABLE: u16 = 0x1b;
    /// SMInfo describes the subnet manager on a port.
    pub const SM_INFO: u16 = 0x20;
    /// MlnxExtPortInfo tells FDR10 from QDR.
    pub const MELLANOX_PORT_INFO: u16 = 0xff90;

    /// ClassPortInfo tells which counters a device offers.
    pub const CLASS_PORT_INFO: u16 = 0x01;
    /// PortSamplesControl gives the length of a tick.
    pub const SAMPLES_CONTROL: u16 = 0x10;
    /// PortCounters holds the narrow counters.
    pub const COUNTERS: u16 = 0x12;
    /// PortVLXmitWaitCounters holds the wait of each lane.
    pub const LANE_WAIT: u16 = 0x1c;
    /// PortCountersExtended holds the 64-bit counters.
    pub const COUNTERS_EXTENDED: u16 = 0x1d;
}
