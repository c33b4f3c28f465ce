//! What is known of one node and of one port. `None` always means "not known".
//!
//! Recordings store these types by their field names: add fields, never rename one.

use crate::text::printable;
use crate::{Guid, Identity, Lid, NodeId, PortId, Rate};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Switch,
    #[default]
    Adapter,
    Router,
}

impl Kind {
    /// From NodeInfo's NodeType.
    pub fn from_code(code: u64) -> Option<Kind> {
        [Kind::Adapter, Kind::Switch, Kind::Router].get(code.wrapping_sub(1) as usize).copied()
    }

    pub fn name(self) -> &'static str {
        ["switch", "adapter", "router"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Down,
    Init,
    Armed,
    Active,
}

impl State {
    pub fn from_code(code: u64) -> Option<State> {
        [State::Down, State::Init, State::Armed, State::Active, State::Active]
            .get(code.wrapping_sub(1) as usize)
            .copied()
    }

    /// `Active`, `ACT`, `Initializing` and so on.
    pub fn named(name: &str) -> Option<State> {
        match name.trim().get(..3)?.to_ascii_lowercase().as_str() {
            "dow" | "dwn" => Some(State::Down),
            "ini" => Some(State::Init),
            "arm" => Some(State::Armed),
            "act" => Some(State::Active),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        ["down", "init", "armed", "active"][self as usize]
    }
}

/// The name of a PortPhysicalState.
pub fn physical_state(code: u8) -> &'static str {
    let names = [
        "unknown",
        "Sleep",
        "Polling",
        "Disabled",
        "PortConfigurationTraining",
        "LinkUp",
        "LinkErrorRecovery",
        "PhyTest",
    ];
    names.get(usize::from(code)).unwrap_or(&names[0])
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkLayer {
    #[default]
    Infiniband,
    Ethernet,
    Tofu,
    Unknown,
}

impl LinkLayer {
    pub fn named(name: &str) -> LinkLayer {
        match name.trim().to_ascii_lowercase().as_str() {
            "infiniband" | "ib" => LinkLayer::Infiniband,
            "ethernet" => LinkLayer::Ethernet,
            "tofu" => LinkLayer::Tofu,
            _ => LinkLayer::Unknown,
        }
    }

    pub fn name(self) -> &'static str {
        ["infiniband", "ethernet", "tofu", "unknown"][self as usize]
    }
}

/// A forwarding table's entry for a LID that has no route.
pub const NO_ROUTE: u8 = 255;

/// A switch's unicast forwarding table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The output port for each LID.
    pub ports: Vec<u8>,
    /// Part of it could not be read, so a missing entry says nothing of the fabric.
    pub damaged: bool,
}

impl Table {
    #[inline]
    pub fn get(&self, lid: Lid) -> u8 {
        self.ports.get(usize::from(lid.0)).copied().unwrap_or(NO_ROUTE)
    }

    #[inline]
    pub fn set(&mut self, lid: Lid, port: u8) {
        let at = usize::from(lid.0);
        if self.ports.len() <= at {
            self.ports.resize(at + 1, NO_ROUTE);
        }
        self.ports[at] = port;
    }
}

/// A node's SL2VL tables: for each output and input port, sixteen lanes of four bits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LaneMap(Vec<Vec<u64>>);

impl LaneMap {
    #[inline]
    pub fn lane(&self, input: u8, output: u8, level: u8) -> u8 {
        let row = self.0.get(usize::from(output)).and_then(|inputs| inputs.get(usize::from(input)));
        row.map_or(0, |lanes| (lanes >> (4 * (level & 15)) & 15) as u8)
    }

    /// One more than the highest data lane in use.
    pub fn lanes(&self) -> usize {
        let all = self
            .0
            .iter()
            .flatten()
            .flat_map(|lanes| (0..16).map(move |level| (lanes >> (4 * level) & 15) as usize));
        all.filter(|&lane| lane < 15).max().unwrap_or(0) + 1
    }

    pub fn set(&mut self, input: u8, output: u8, lanes: [u8; 16]) {
        let (input, output) = (usize::from(input), usize::from(output));
        self.0.resize(self.0.len().max(output + 1), Vec::new());
        let row = &mut self.0[output];
        row.resize(row.len().max(input + 1), 0);
        row[input] = lanes.iter().rev().fold(0, |packed, lane| packed << 4 | u64::from(lane & 15));
    }
}

/// Lanes and gigatransfers a second of a PCIe link: now, and at best.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pcie {
    pub width: u8,
    pub max_width: u8,
    pub speed: f64,
    pub max_speed: f64,
}

impl Pcie {
    pub fn degraded(&self) -> bool {
        self.width < self.max_width || self.speed < self.max_speed
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    pub id: Identity,
    pub kind: Kind,
    pub description: String,
    /// From a node name map.
    pub alias: Option<String>,
    /// `id` is really a port's GUID, since the input had no other.
    pub known_by_port: bool,
    pub system: Option<Guid>,
    pub vendor_id: u32,
    pub device_id: u16,
    pub port_count: u8,
    pub enhanced_port0: bool,
    /// The host's and the device's name, where the node was read on its own host.
    pub local: Option<(String, String)>,
    pub firmware: Option<String>,
    pub board: Option<String>,
    pub model: Option<String>,
    pub pcie: Option<Pcie>,
    pub table: Option<Arc<Table>>,
    pub lane_map: Option<Arc<LaneMap>>,
    /// The service level of this adapter's path to each LID.
    pub path_levels: Option<Arc<[u8]>>,
    /// By port number.
    #[serde(skip)]
    pub(crate) ports: Vec<Option<PortId>>,
}

impl Node {
    #[inline]
    pub fn port(&self, number: u8) -> Option<PortId> {
        *self.ports.get(usize::from(number))?
    }

    /// The ports that can take a cable, in order.
    pub fn ports(&self) -> impl Iterator<Item = PortId> + '_ {
        self.ports.iter().skip(1).flatten().copied()
    }

    pub fn is_switch(&self) -> bool {
        self.kind == Kind::Switch
    }

    /// A SHARP aggregation node: an adapter inside a switch.
    pub fn is_aggregation(&self) -> bool {
        self.kind == Kind::Adapter && self.description.contains("Aggregation Node")
    }

    pub fn is_host_adapter(&self) -> bool {
        self.kind == Kind::Adapter && !self.is_aggregation()
    }

    /// Whether the description is one that the maker or an unconfigured system gave.
    pub fn is_unnamed(&self) -> bool {
        let text = self.description.trim();
        let makers = ["Mellanox Technologies", "Voltaire", "QLogic", "InfiniPath", "Nvidia Technologies"];
        text.is_empty()
            || text.starts_with("localhost")
            || text.starts_with("@ ")
            || makers.iter().any(|maker| text.ends_with(maker))
    }

    /// The name to print, safe for a terminal.
    pub fn name(&self) -> String {
        let description = self.description.trim();
        let name = match (&self.alias, &self.local) {
            (Some(alias), _) => alias.clone(),
            (_, Some((host, device))) => format!("{host} {device}"),
            _ if self.is_unnamed() => self.id.to_string(),
            // A managed switch says `MF0;name:model/U1`, and a director's chip adds its slot.
            _ => match description.strip_prefix("MF0;").and_then(|rest| rest.rsplit_once(':')) {
                Some((name, model)) if model.matches('/').count() > 1 => {
                    format!("{name}{}", &model[model.find('/').unwrap_or(0)..])
                }
                Some((name, _)) => name.to_owned(),
                None => description.to_owned(),
            },
        };
        printable(&name).into_owned()
    }

    /// The host and the rail (the adapter's name within it), as in `gpu112 mlx5_0`.
    pub fn host_and_rail(&self) -> Option<(&str, &str)> {
        if let Some((host, device)) = &self.local {
            return Some((host, device));
        }
        let named = self.alias.is_some() || !self.is_unnamed();
        let text = self.alias.as_ref().unwrap_or(&self.description).trim();
        let (host, rail) = text.split_once(' ').unwrap_or((text, ""));
        (named && self.is_host_adapter()).then_some((host, rail.trim()))
    }

    /// The host's name, or else the node's id.
    pub fn host(&self) -> String {
        self.host_and_rail().map_or_else(|| self.id.to_string(), |(host, _)| printable(host).into_owned())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Port {
    pub node: NodeId,
    pub number: u8,
    pub guid: Option<Guid>,
    pub lid: Option<Lid>,
    pub lmc: u8,
    pub peer: Option<PortId>,
    /// The link is up, but its far end does not answer.
    pub silent_peer: bool,
    pub rate: Option<Rate>,
    /// The best width and the best speed that the port is set to accept.
    pub best: Option<Rate>,
    /// Gb/s where only the number is known, as on Ethernet, whose speed names are borrowed.
    pub stated_gbps: Option<f32>,
    pub state: Option<State>,
    pub physical: Option<u8>,
    pub link_layer: LinkLayer,
    pub mtu: Option<u16>,
    /// Operational data lanes.
    pub lanes: Option<u8>,
    /// PortSamplesControl's Tick field.
    pub tick: Option<u8>,
    pub manager_lid: Option<Lid>,
    pub capabilities: Option<u32>,
    /// What the faceplate says.
    pub label: Option<Box<str>>,
    pub partitions: Option<Box<[u16]>>,
    /// Arbitration weight of each lane, both priorities added.
    pub weights: Option<Box<[u16]>>,
    pub gids: Box<[String]>,
}

impl Port {
    /// Bytes a second.
    #[inline]
    pub fn capacity(&self) -> Option<f64> {
        match self.stated_gbps {
            Some(gbps) => Some(f64::from(gbps) * 1e9 / 8.0).filter(|&bytes| bytes > 0.0),
            None => self.rate?.bytes_per_second(),
        }
    }

    /// From text such as `100 Gb/sec (4X EDR)`, once the state and the link layer are set.
    ///
    /// A port that is down shows a rate that means nothing, and Ethernet only borrows the names of speeds.
    pub fn set_rate_from(&mut self, text: &str) {
        if self.state == Some(State::Down) {
            return;
        }
        let named = text.split_once('(').and_then(|(_, name)| Rate::parse(name.trim_end_matches(')')));
        self.rate =
            named.filter(|rate| self.link_layer == LinkLayer::Infiniband && rate.bytes_per_second().is_some());
        let gbps = text.split(' ').next().and_then(|gbps| gbps.parse::<f32>().ok());
        self.stated_gbps = gbps.filter(|gbps| self.rate.is_none() && gbps.is_finite());
    }

    /// The rate as people say it.
    pub fn rate_name(&self) -> Option<String> {
        self.stated_gbps.map(|gbps| format!("{gbps} Gb/s")).or(self.rate.map(|rate| rate.to_string()))
    }

    /// Every LID that the port answers to.
    pub fn lids(&self) -> impl Iterator<Item = Lid> + use<> {
        let count = 1u64 << self.lmc.min(7);
        self.lid
            .into_iter()
            .flat_map(move |base| (0..count).filter_map(move |n| Lid::assigned(u64::from(base.0) + n)))
    }
}

/// A subnet manager, as SMInfo describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manager {
    pub port_guid: Guid,
    pub priority: u8,
    /// SMState: 0 not active, 1 discovering, 2 standby, 3 master.
    pub state: u8,
    pub activity: Option<u32>,
    /// The activity count stood still while it was watched.
    pub stalled: bool,
}

impl Manager {
    pub const STANDBY: u8 = 2;
    pub const MASTER: u8 = 3;

    pub fn state_name(&self) -> &'static str {
        ["not active", "discovering", "standby", "master"].get(usize::from(self.state)).unwrap_or(&"unknown")
    }
}
