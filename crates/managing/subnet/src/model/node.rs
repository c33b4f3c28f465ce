//! What is known of one node and of its ports.

use super::{Attribute, PortAt};
use fabtop_infiniband::client::Route;
use fabtop_infiniband::wire::{self, Field, node_info, port_info};
use fabtop_model::text::printable;
use fabtop_model::{Guid, Lft, Lid, NodeKind, PortState, Sl2Vl};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A digest of each block that a port is known to hold, by attribute and modifier.
pub(crate) type Digests = FxHashMap<(u16, u32), u64>;

/// One port. The end ports are those of adapters and routers, and each switch's port 0.
#[derive(Clone, Default)]
pub struct Port {
    /// Its PortInfo, if it has been read. It may hold the M_Key.
    pub info: Option<Attribute>,
    /// The port at the other end of its link.
    pub peer: Option<PortAt>,
    /// An end port's GUID.
    pub guid: Option<Guid>,
    /// The base LID that an end port has been assigned.
    pub lid: Option<Lid>,
    /// It answers to `2^lmc` LIDs.
    pub lmc: u8,
    /// Its partition table, as it was last read or written. Unused entries are 0.
    pub pkeys: Option<Arc<[u16]>>,
    /// The service level of its path to each LID, where the engine has a use for that.
    pub path_sls: Option<Arc<[u8]>>,
    /// Its link runs at FDR10, which PortInfo calls QDR.
    pub is_fdr10: bool,
    /// The directed route to an end port.
    pub route: Route,
    /// The M_Key that an end port accepts.
    pub m_key: u64,
    pub(crate) blocks: Option<Arc<Digests>>,
    /// A digest of what was last set in its PortInfo, and of what the port made of that.
    pub(crate) last_set: Option<u64>,
    /// The number of the sweep that last got an answer through its link.
    pub(crate) confirmed_in: u64,
    /// The sweeps in a row that got none.
    pub(crate) silences: u8,
    /// The passes in a row that have left its link short of Active.
    pub(crate) failed_activations: u8,
}

impl Port {
    /// A field of its PortInfo, or 0 if that has not been read.
    #[inline]
    pub fn get(&self, field: Field) -> u64 {
        self.info.as_ref().map_or(0, |info| field.get(info))
    }

    /// How far its link has come up.
    #[inline]
    pub fn state(&self) -> Option<PortState> {
        PortState::from_code(self.get(port_info::STATE))
    }

    /// Whether its link carries traffic.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.state() == Some(PortState::Active)
    }

    /// All LIDs that it has been assigned.
    pub fn lids(&self) -> impl Iterator<Item = Lid> + use<> {
        let count = 1 << self.lmc;
        let base = self.lid.into_iter();

        base.flat_map(move |base| (0..count).map(move |offset| Lid(base.0 + offset)))
    }

    /// Forgets its tables, which a restart or another manager may have changed.
    pub(crate) fn forget_tables(&mut self) {
        self.pkeys = None;
        self.blocks = None;
        self.last_set = None;
    }
}

/// What only a switch has.
#[derive(Clone)]
pub struct Switch {
    /// Its SwitchInfo.
    pub info: Attribute,
    /// The forwarding table that it is to have.
    pub planned_lft: Arc<Lft>,
    /// The lanes that the engine needs it to use.
    pub(crate) planned_sl2vl: Option<Arc<Sl2Vl>>,
    /// The forwarding table that it holds, in whole blocks, if that is known.
    pub(crate) lft: Option<Arc<Lft>>,
    /// The blocks of that which could not be read or written.
    pub(crate) unsure_blocks: BTreeSet<usize>,
}

impl Switch {
    pub(crate) fn new(info: Attribute) -> Switch {
        Switch {
            info,
            planned_lft: Arc::default(),
            planned_sl2vl: None,
            lft: None,
            unsure_blocks: BTreeSet::new(),
        }
    }
}

/// A switch, an adapter or a router.
#[derive(Clone)]
pub struct Node {
    /// Its NodeInfo, through the port by which it was first reached.
    pub info: Attribute,
    /// Its NodeDescription, which anyone may have set to anything.
    pub description: Attribute,
    /// Its ports, by number. Only a switch uses the first.
    pub ports: Vec<Port>,
    /// It is there for a switch whose SwitchInfo has been read.
    pub switch: Option<Switch>,
    /// The number of the sweep that last read it.
    pub(crate) read_in: u64,
}

impl Node {
    pub(crate) fn new(info: Attribute) -> Node {
        let highest_port = node_info::NUM_PORTS.get(&info) as usize;

        Node {
            info,
            description: [0; wire::SMP_DATA_BYTES],
            ports: vec![Port::default(); highest_port + 1],
            switch: None,
            read_in: 0,
        }
    }

    /// The node's GUID.
    pub fn guid(&self) -> Guid {
        Guid(node_info::NODE_GUID.get(&self.info))
    }

    /// Whether it is a switch, an adapter or a router.
    #[inline]
    pub fn kind(&self) -> NodeKind {
        NodeKind::from_code(node_info::NODE_TYPE.get(&self.info)).unwrap_or_default()
    }

    /// Whether it is a switch.
    #[inline]
    pub fn is_switch(&self) -> bool {
        self.kind() == NodeKind::Switch
    }

    /// Whether any of its links is active.
    pub(crate) fn carries_traffic(&self) -> bool {
        self.ports[1..].iter().any(Port::is_active)
    }

    /// A field of its SwitchInfo, or 0 if it has none.
    pub fn switch_field(&self, field: Field) -> u64 {
        let switch = self.switch.as_ref();
        switch.map_or(0, |switch| field.get(&switch.info))
    }

    /// Its description and its GUID, safe for a terminal.
    pub fn name(&self) -> String {
        let description = wire::text(&self.description);

        match printable(description.trim()).as_ref() {
            "" => self.guid().to_string(),
            description => format!("{description} ({})", self.guid()),
        }
    }

    pub(crate) fn forget_tables(&mut self) {
        for port in &mut self.ports {
            port.forget_tables();
        }

        if let Some(switch) = &mut self.switch {
            switch.lft = None;
            switch.unsure_blocks.clear();
        }
    }
}
