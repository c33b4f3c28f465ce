//! What is known of one node. `None` always means "not known".

use crate::text::printable;
use crate::{Attachment, Guid, Identity, Lft, Mft, PortId, Sl2Vl};
use serde::Serialize;
use std::sync::Arc;

/// The endings of descriptions that a factory gave.
const MAKERS: [&str; 5] = [
    "Mellanox Technologies",
    "Voltaire",
    "QLogic",
    "InfiniPath",
    "Nvidia Technologies",
];

/// How the models of XDR switches begin, such as Q3400. Each has several chips.
const MULTI_CHIP_SERIES: &str = "Q3";

/// The device id of the chips in XDR switches.
const QUANTUM_3: u16 = 54004;

/// Such a chip has this many ports when each is a single lane.
const MIN_PLANE_CHIP_PORTS: u8 = 144;

/// What a node does in a fabric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    /// It forwards packets within a subnet.
    Switch,
    /// It sends and receives for a host. A node is taken for one until an input says otherwise.
    #[default]
    Adapter,
    /// It forwards packets between subnets.
    Router,
}

impl NodeKind {
    /// Decodes NodeInfo's NodeType.
    pub fn from_code(code: u64) -> Option<NodeKind> {
        match code {
            1 => Some(NodeKind::Adapter),
            2 => Some(NodeKind::Switch),
            3 => Some(NodeKind::Router),
            _ => None,
        }
    }

    /// The kind as output spells it.
    pub fn name(self) -> &'static str {
        match self {
            NodeKind::Switch => "switch",
            NodeKind::Adapter => "adapter",
            NodeKind::Router => "router",
        }
    }
}

/// An adapter's PCIe link, as it runs and as it could run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pcie {
    /// The lanes in use.
    pub width: u8,
    /// The lanes that the adapter has.
    pub max_width: u8,
    /// Gigatransfers a second on each lane.
    pub speed: f64,
    /// The highest speed that the adapter supports.
    pub max_speed: f64,
}

impl Pcie {
    /// Whether the link is narrower or slower than the adapter allows.
    pub fn degraded(&self) -> bool {
        self.width < self.max_width || self.speed < self.max_speed
    }
}

/// A device as its own host names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalDevice {
    /// The host's name.
    pub host: String,
    /// The device's name on that host, such as `mlx5_0`.
    pub device: String,
}

/// A switch, an adapter or a router.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// What names it across inputs and runs.
    pub id: Identity,
    /// Whether it is a switch, an adapter or a router.
    pub kind: NodeKind,
    /// Its NodeDescription, which anyone may have set to anything.
    pub description: String,
    /// Its name in a node name map.
    pub alias: Option<String>,
    /// `id` is really a port's GUID, since the input had no other.
    pub known_by_port: bool,
    /// The SystemImageGUID, which the chips of one chassis share.
    pub system: Option<Guid>,
    /// The maker's IEEE number, or 0.
    pub vendor_id: u32,
    /// The maker's number for the chip, or 0.
    pub device_id: u16,
    /// How many numbered ports can take a cable.
    pub port_count: u8,
    /// The switch's management port has counters of its own.
    pub enhanced_port0: bool,
    /// Its names, where the node was read on its own host.
    pub local: Option<LocalDevice>,
    /// The firmware's version.
    pub firmware: Option<String>,
    /// The board's PSID.
    pub board: Option<String>,
    /// The chip's model, such as `MT4129`.
    pub model: Option<String>,
    /// An adapter's PCIe link.
    pub pcie: Option<Pcie>,
    /// How an adapter sits in its host, where it was read there.
    pub attachment: Option<Box<Attachment>>,
    /// A switch's forwarding table.
    pub lft: Option<Arc<Lft>>,
    /// A switch's multicast forwarding table.
    pub mft: Option<Arc<Mft>>,
    /// Its SL2VL tables.
    pub sl2vl: Option<Arc<Sl2Vl>>,
    /// The service level of this adapter's path to each LID.
    pub path_sls: Option<Arc<[u8]>>,
    /// Indexed by port number.
    pub(crate) numbered_ports: Vec<Option<PortId>>,
    pub(crate) named_ports: Vec<PortId>,
}

impl Node {
    /// The port with this number, if it is known.
    #[inline]
    pub fn port(&self, number: u8) -> Option<PortId> {
        *self.numbered_ports.get(usize::from(number))?
    }

    /// The ports that can take a cable: the numbered ones in order, and then the named ones.
    #[inline]
    pub fn ports(&self) -> impl Iterator<Item = PortId> + '_ {
        let numbered = self.numbered_ports.iter().skip(1).flatten();
        numbered.chain(&self.named_ports).copied()
    }

    /// Whether any port is known, a switch's management port included.
    pub fn has_ports(&self) -> bool {
        self.port(0).is_some() || self.ports().next().is_some()
    }

    /// Whether it is a switch.
    #[inline]
    pub fn is_switch(&self) -> bool {
        self.kind == NodeKind::Switch
    }

    /// Whether it is a SHARP aggregation node, which is an adapter inside a switch.
    pub fn is_aggregation(&self) -> bool {
        self.kind == NodeKind::Adapter && self.description.contains("Aggregation Node")
    }

    /// Whether it is a switch's chip that carries one plane of each of the switch's cables.
    pub fn is_plane_chip(&self) -> bool {
        self.is_switch() && self.device_id == QUANTUM_3 && self.port_count >= MIN_PLANE_CHIP_PORTS
    }

    /// Whether it is an adapter in a host.
    pub fn is_host_adapter(&self) -> bool {
        self.kind == NodeKind::Adapter && !self.is_aggregation()
    }

    /// Whether the description is one that the maker or an unconfigured system gave.
    pub fn is_unnamed(&self) -> bool {
        let description = self.description.trim();

        description.is_empty()
            || description.starts_with("localhost")
            || description.starts_with("@ ")
            || MAKERS.iter().any(|maker| description.ends_with(maker))
    }

    /// The name to print, safe for a terminal.
    pub fn name(&self) -> String {
        let description = self.description.trim();

        let name = if let Some(alias) = &self.alias {
            alias.clone()
        } else if let Some(local) = &self.local {
            format!("{} {}", local.host, local.device)
        } else if self.is_unnamed() {
            self.id.to_string()
        } else {
            managed_switch_name(description).unwrap_or_else(|| description.to_owned())
        };

        printable(&name).into_owned()
    }

    /// The host and the rail, which is the adapter's name within it, as in `gpu112 mlx5_0`.
    pub fn host_and_rail(&self) -> Option<(&str, &str)> {
        if let Some(local) = &self.local {
            return Some((&local.host, &local.device));
        }

        let has_name = self.alias.is_some() || !self.is_unnamed();
        if !has_name || !self.is_host_adapter() {
            return None;
        }

        let name = self.alias.as_ref().unwrap_or(&self.description).trim();
        let (host, rail) = name.split_once(' ').unwrap_or((name, ""));
        Some((host, rail.trim()))
    }

    /// The host's name, or else the node's id.
    pub fn host(&self) -> String {
        match self.host_and_rail() {
            Some((host, _)) => printable(host).into_owned(),
            None => self.id.to_string(),
        }
    }
}

/// A managed switch calls itself `MF0;name:model/U1`, and a director's chip adds its slot, as in
/// `MF0;name:model/L03/U1`. The name keeps whatever tells the chips of one switch apart.
fn managed_switch_name(description: &str) -> Option<String> {
    let (name, model) = description.strip_prefix("MF0;")?.rsplit_once(':')?;

    let Some((model, slot)) = model.split_once('/') else {
        return Some(name.to_owned());
    };

    let is_only_chip = slot == "U1" && !model.starts_with(MULTI_CHIP_SERIES);
    let names_chip = slot.contains('/') || slot.starts_with('U');

    if names_chip && !is_only_chip {
        Some(format!("{name}/{slot}"))
    } else {
        Some(name.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(kind: NodeKind, description: &str) -> Node {
        Node {
            id: Guid(7).into(),
            kind,
            description: description.into(),
            ..Node::default()
        }
    }

    #[test]
    fn a_managed_switch_is_called_by_its_host_name_and_slot() {
        let leaf = node(NodeKind::Switch, "MF0;leaf01:MQM8700/U1");
        let blade = node(NodeKind::Switch, "MF0;core:MCS8500/L03/U1");

        assert_eq!(leaf.name(), "leaf01");
        assert_eq!(blade.name(), "core/L03/U1");
    }

    #[test]
    fn a_factory_description_names_no_host() {
        let adapter = node(NodeKind::Adapter, "MT4123 ConnectX6 Mellanox Technologies");

        assert_eq!(adapter.host_and_rail(), None);
        assert_eq!(adapter.name(), "0x0000000000000007");
    }

    #[test]
    fn an_alias_gives_the_host_and_rail() {
        let mut adapter = node(NodeKind::Adapter, "localhost HCA-1");
        adapter.alias = Some("gpu112  mlx5_0".into());

        assert_eq!(adapter.host_and_rail(), Some(("gpu112", "mlx5_0")));
    }
}
