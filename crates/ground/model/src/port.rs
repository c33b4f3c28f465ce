//! What is known of one port. `None` always means "not known".

use crate::{Guid, Lid, Module, Netdev, NodeId, Physical, PortId, PortKey, Rate};
use serde::Serialize;
use std::sync::Arc;

/// The highest LID mask control that the specification allows.
const MAX_LMC: u8 = 7;

/// How far a link has come up, as PortInfo's PortState gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PortState {
    /// There is no link.
    Down,
    /// The link is up, and waits for a subnet manager.
    Init,
    /// The port is configured, and waits to be activated.
    Armed,
    /// The link carries traffic.
    Active,
}

impl PortState {
    /// Decodes PortInfo's PortState. Linux's "active defer" counts as active.
    pub fn from_code(code: u64) -> Option<PortState> {
        match code {
            1 => Some(PortState::Down),
            2 => Some(PortState::Init),
            3 => Some(PortState::Armed),
            4 | 5 => Some(PortState::Active),
            _ => None,
        }
    }

    /// Reads `Active`, `ACT`, `Initializing` and so on.
    pub fn named(name: &str) -> Option<PortState> {
        let start = name.trim().get(..3)?;

        match start.to_ascii_lowercase().as_str() {
            "dow" | "dwn" => Some(PortState::Down),
            "ini" => Some(PortState::Init),
            "arm" => Some(PortState::Armed),
            "act" => Some(PortState::Active),
            _ => None,
        }
    }

    /// The state as output spells it.
    pub fn name(self) -> &'static str {
        match self {
            PortState::Down => "down",
            PortState::Init => "init",
            PortState::Armed => "armed",
            PortState::Active => "active",
        }
    }
}

/// The name of a PortPhysicalState.
pub fn physical_state(code: u8) -> &'static str {
    match code {
        1 => "Sleep",
        2 => "Polling",
        3 => "Disabled",
        4 => "PortConfigurationTraining",
        5 => "LinkUp",
        6 => "LinkErrorRecovery",
        7 => "PhyTest",
        _ => "unknown",
    }
}

/// The kind of fabric to which a port belongs. [`crate::fabric::of`] tells what follows from it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::EnumString, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum LinkLayer {
    /// InfiniBand, which a port is taken for until an input says otherwise.
    #[default]
    #[strum(to_string = "infiniband", serialize = "ib")]
    Infiniband,
    /// Ethernet, which carries RoCE and iWARP.
    Ethernet,
    /// Fujitsu's TofuD.
    Tofu,
    /// A layer that the device does not name, or that fabtop does not know.
    Unknown,
}

impl LinkLayer {
    /// Reads the name that sysfs and the InfiniBand tools print.
    pub fn named(name: &str) -> LinkLayer {
        name.trim().parse().unwrap_or(LinkLayer::Unknown)
    }

    /// The layer as output spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One port of a node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Port {
    /// The node that has it.
    pub node: NodeId,
    /// Its number. It is 0 for a switch's management port, and for a port known by `interface`.
    pub number: u8,
    /// The interface's name, for a port that has no number.
    pub interface: Option<Arc<str>>,
    /// The port's own GUID. A switch has one only on its management port.
    pub guid: Option<Guid>,
    /// Its base LID. A switch has one only on its management port.
    pub lid: Option<Lid>,
    /// An input gave a LID that means none. That tells only while `lid` is `None`.
    pub lid_unassigned: bool,
    /// The LID mask control: the port answers to `2^lmc` LIDs.
    pub lmc: u8,
    /// The port at the other end of its cable.
    pub peer: Option<PortId>,
    /// The link is up, but its far end does not answer.
    pub silent_peer: bool,
    /// The width and speed at which the link runs.
    pub rate: Option<Rate>,
    /// The best width and the best speed that the port is set to accept.
    pub max_enabled_rate: Option<Rate>,
    /// The rate in Gb/s where only that is known, as on Ethernet.
    pub stated_gbps: Option<f32>,
    /// How far the link has come up.
    pub state: Option<PortState>,
    /// The PortPhysicalState, which [`physical_state`] names.
    pub physical_state: Option<u8>,
    /// Whether a port that is down has counted a drop of its link, and so has been up.
    pub has_dropped: Option<bool>,
    /// Whether an Ethernet port's interface is administratively up.
    pub is_switched_on: Option<bool>,
    /// The kind of fabric to which it belongs.
    pub link_layer: LinkLayer,
    /// The MTU in bytes.
    pub mtu: Option<u16>,
    /// How many data lanes are in operation.
    pub operational_vls: Option<u8>,
    /// PortSamplesControl's Tick field.
    pub tick: Option<u8>,
    /// The LID of the subnet manager that the port obeys.
    pub sm_lid: Option<Lid>,
    /// The upper half of its GIDs, which the subnet manager sets.
    pub gid_prefix: Option<u64>,
    /// PortInfo's CapabilityMask.
    pub capability_mask: Option<u32>,
    /// What the faceplate says.
    pub label: Option<Box<str>>,
    /// Its module, its error correction and its last drop.
    pub physical: Option<Box<Physical>>,
    /// The network interface below it, on a host with RoCE.
    pub netdev: Option<Box<Netdev>>,
    /// Its partition keys.
    pub pkeys: Option<Box<[u16]>>,
    /// The arbitration weight of each lane, with both priorities added.
    pub vl_arbitration: Option<Box<[u16]>>,
    /// Its GIDs, as the host prints them.
    pub gids: Box<[String]>,
}

impl Port {
    /// What tells it from the other ports of its node.
    pub fn key(&self) -> PortKey {
        match &self.interface {
            Some(name) => PortKey::Interface(name.clone()),
            None => PortKey::Number(self.number),
        }
    }

    /// What is plugged into it, if that is known.
    pub fn module(&self) -> Option<&Module> {
        self.physical.as_ref()?.module.as_ref()
    }

    /// Whether it is a switch's port 0, which takes no cable.
    #[inline]
    pub fn is_management(&self) -> bool {
        self.number == 0 && self.interface.is_none()
    }

    /// The bytes a second that the link can carry.
    #[inline]
    pub fn capacity(&self) -> Option<f64> {
        match self.stated_gbps {
            Some(gbps) if gbps > 0.0 => Some(f64::from(gbps) * 1e9 / 8.0),
            Some(_) => None,
            None => self.rate?.bytes_per_second(),
        }
    }

    /// The rate in Gb/s as `ibstat` states it, such as 56 for FDR and 400 for NDR.
    pub fn nominal_gbps(&self) -> Option<f64> {
        match self.stated_gbps {
            Some(gbps) => (gbps > 0.0).then_some(gbps.into()),
            None => self.rate?.nominal_gbps(),
        }
    }

    /// Takes the rate from text such as `100 Gb/sec (4X EDR)`.
    ///
    /// Set the state and the link layer first: a port that is down shows a rate that means
    /// nothing, and Ethernet only borrows the names of InfiniBand's speeds.
    pub fn set_rate_from(&mut self, text: &str) {
        if self.state == Some(PortState::Down) {
            return;
        }

        self.rate = None;
        self.stated_gbps = None;

        if self.link_layer == LinkLayer::Infiniband
            && let Some((_, name)) = text.split_once('(')
            && let Some(rate) = Rate::parse(name.trim_end_matches(')'))
            && rate.bytes_per_second().is_some()
        {
            self.rate = Some(rate);
            return;
        }

        let number = text.split(' ').next().unwrap_or(text);
        self.stated_gbps = number.parse::<f32>().ok().filter(|gbps| gbps.is_finite());
    }

    /// The rate as people say it.
    pub fn rate_name(&self) -> Option<String> {
        match self.stated_gbps {
            Some(gbps) => Some(format!("{gbps} Gb/s")),
            None => self.rate.map(|rate| rate.to_string()),
        }
    }

    /// Every LID that the port answers to.
    pub fn lids(&self) -> impl Iterator<Item = Lid> + use<> {
        let range = match self.lid {
            Some(Lid(base)) => {
                let base = u64::from(base);
                base..base + (1 << self.lmc.min(MAX_LMC))
            }
            None => 0..0,
        };

        range.filter_map(Lid::assigned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ethernet_keeps_the_number_and_not_the_borrowed_name() {
        let mut port = Port {
            link_layer: LinkLayer::named("Ethernet"),
            ..Port::default()
        };

        port.set_rate_from("100 Gb/sec (4X EDR)");

        assert_eq!(port.rate, None);
        assert_eq!(port.capacity(), Some(12.5e9));
    }

    #[test]
    fn a_port_that_is_down_has_no_rate() {
        let mut port = Port {
            state: Some(PortState::Down),
            ..Port::default()
        };

        port.set_rate_from("10 Gb/sec (4X SDR)");

        assert_eq!(port.rate_name(), None);
    }

    #[test]
    fn the_lmc_gives_a_range_of_lids() {
        let port = Port {
            lid: Some(Lid(8)),
            lmc: 1,
            ..Port::default()
        };

        assert_eq!(port.lids().collect::<Vec<_>>(), [Lid(8), Lid(9)]);
    }

    #[test]
    fn link_layers_are_read_in_any_case() {
        assert_eq!(LinkLayer::named("InfiniBand\n").name(), "infiniband");
        assert_eq!(LinkLayer::named("IB"), LinkLayer::Infiniband);
        assert_eq!(LinkLayer::named("Omni-Path"), LinkLayer::Unknown);
    }
}
