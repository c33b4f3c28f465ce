//! `opensm.conf`, which has one option and its value on each line.

mod parse;
mod qos;
mod stock;

pub use qos::{PortRole, Qos, VlWeight};

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

/// A secret, which is never printed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub u64);

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

/// The options that `fabtop-sm` honours, under OpenSM's names.
///
/// The defaults are OpenSM's. Where a field is `None`, the manager has a default of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The GUID of the local port on which to run.
    pub guid: Option<u64>,
    /// The key that guards every port against other managers.
    pub m_key: Key,
    /// The seconds after a violation for which a port keeps its key. 0 is for ever.
    pub m_key_lease_period: u16,
    /// The M_KeyProtectBits.
    pub m_key_protection_level: u8,
    /// The key by which managers trust each other.
    pub sm_key: Key,
    /// The key by which the subnet administrator trusts a request.
    pub sa_key: Key,
    /// The upper half of every GID.
    pub subnet_prefix: u64,
    /// Each adapter's port gets `2^lmc` LIDs.
    pub lmc: u8,
    /// The service level on which ports reach the manager.
    pub sm_sl: u8,
    /// The code of the time for which a packet may live in a switch.
    pub packet_life_time: u8,
    /// The drops in a row that stall a lane between switches.
    pub vl_stall_count: u8,
    /// The same towards an adapter.
    pub leaf_vl_stall_count: u8,
    /// The code of the time for which a packet may head a queue between switches.
    pub head_of_queue_lifetime: u8,
    /// The same towards an adapter.
    pub leaf_head_of_queue_lifetime: u8,
    /// The code of the most lanes that a link may run.
    pub max_op_vls: u8,
    /// The code of the longest time that a packet takes across the subnet.
    pub subnet_timeout: u8,
    /// The physical errors after which a port sends trap 129.
    pub local_phy_errors_threshold: u8,
    /// The overruns after which a port sends trap 130.
    pub overrun_errors_threshold: u8,
    /// The file of partitions.
    pub partition_config_file: Option<PathBuf>,
    /// Whether switches filter by partition what comes from adapters.
    pub enforces_inbound: bool,
    /// Whether they filter what goes to adapters.
    pub enforces_outbound: bool,
    /// Whether a port may be a full and a limited member at once.
    pub allow_both_pkeys: bool,
    /// The seconds between light sweeps. 0 turns them off.
    pub sweep_interval: u32,
    /// Whether every periodic sweep is heavy.
    pub force_heavy_sweep: bool,
    /// Whether a trap starts a sweep.
    pub sweep_on_trap: bool,
    /// Whether stored LIDs go before those that running ports have.
    pub honor_guid2lid_file: bool,
    /// The names of the routing engines, in order.
    pub routing_engine: Vec<String>,
    /// The file of the root switches' GUIDs.
    pub root_guid_file: Option<PathBuf>,
    /// The priority in elections.
    pub sm_priority: u8,
    /// The milliseconds between a standby's polls of the master.
    pub sminfo_polling_timeout: Option<u32>,
    /// The missed polls after which the master is taken for dead.
    pub polling_retry_number: Option<u32>,
    /// The most SMPs in flight. 0 asks for no limit.
    pub max_wire_smps: Option<u32>,
    /// The milliseconds for which a reply is awaited.
    pub transaction_timeout: Option<u32>,
    /// Whether ports are not asked to register again with a new manager.
    pub no_clients_rereg: bool,
    /// Whether there are no multicast groups.
    pub disable_multicast: bool,
    /// Whether SL2VL and arbitration tables are written.
    pub qos: bool,
    /// Those tables, as far as they are stated. `None` is for all ports.
    pub qos_by_role: BTreeMap<Option<PortRole>, Qos>,
    /// The line of each honoured option that the file states.
    pub lines: BTreeMap<String, usize>,
    /// The other options to which the file gives another value than OpenSM's default.
    pub unhonoured: Vec<String>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            guid: None,
            m_key: Key(0),
            m_key_lease_period: 0,
            m_key_protection_level: 0,
            sm_key: Key(1),
            sa_key: Key(1),
            subnet_prefix: 0xfe80_0000_0000_0000,
            lmc: 0,
            sm_sl: 0,
            packet_life_time: 0x12,
            vl_stall_count: 7,
            leaf_vl_stall_count: 7,
            head_of_queue_lifetime: 0x12,
            leaf_head_of_queue_lifetime: 0x10,
            max_op_vls: 5,
            subnet_timeout: 0x12,
            local_phy_errors_threshold: 8,
            overrun_errors_threshold: 8,
            partition_config_file: None,
            enforces_inbound: true,
            enforces_outbound: true,
            allow_both_pkeys: false,
            sweep_interval: 10,
            force_heavy_sweep: false,
            sweep_on_trap: true,
            honor_guid2lid_file: false,
            routing_engine: Vec::new(),
            root_guid_file: None,
            sm_priority: 0,
            sminfo_polling_timeout: None,
            polling_retry_number: None,
            max_wire_smps: None,
            transaction_timeout: None,
            no_clients_rereg: false,
            disable_multicast: false,
            qos: false,
            qos_by_role: BTreeMap::new(),
            lines: BTreeMap::new(),
            unhonoured: Vec::new(),
        }
    }
}
