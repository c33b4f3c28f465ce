//! What a node is, and how its hardware is doing.

use super::{Things, shown};
use fabtop_engine::{PortLevels, describe_pcie};
use fabtop_model::{Measure, NodeId};
use serde::Serialize;
use utoipa::ToSchema;

/// A switch, an adapter or a router.
#[derive(Debug, Serialize, ToSchema)]
pub struct NodeFacts {
    /// Its GUID, or else its name in the input.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// `switch`, `adapter` or `router`.
    pub kind: &'static str,
    /// Its NodeDescription.
    pub description: Option<String>,
    /// The GUID of its chassis.
    pub system_guid: Option<String>,
    /// The GUIDs of its ports.
    pub port_guids: Vec<String>,
    /// The base LIDs of its ports.
    pub lids: Vec<u16>,
    /// The chip's model.
    pub model: Option<String>,
    /// The firmware's version.
    pub firmware: Option<String>,
    /// The board's PSID.
    pub board: Option<String>,
    /// Its PCIe link, in words.
    pub pcie: Option<String>,
    /// Whether that link runs below what its slot supports.
    pub pcie_degraded: Option<bool>,
    /// What it measures of itself.
    pub health: DeviceHealth,
}

/// A device's own measurements.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct DeviceHealth {
    /// The chip's temperature, in degrees Celsius.
    pub temperature: Option<f64>,
    /// The device's own limit for that.
    pub temperature_limit: Option<f64>,
    /// The revolutions a minute of each fan.
    pub fan_speeds: Vec<f64>,
    /// How many fans it finds too slow or too fast.
    pub failed_fans: Option<f64>,
    /// How many power supplies are fitted.
    pub power_supplies: Option<f64>,
    /// How many of those have failed.
    pub failed_power_supplies: Option<f64>,
    /// The time since it started.
    pub uptime_seconds: Option<f64>,
}

impl Things<'_> {
    pub(super) fn node_facts(&self, id: NodeId) -> NodeFacts {
        let node = &self.topology[id];
        let pcie_degraded = node.pcie_in_slot().map(|pcie| pcie.degraded());

        let mut port_guids = Vec::new();
        let mut lids = Vec::new();
        for port in node.port(0).into_iter().chain(node.ports()) {
            port_guids.extend(self.topology[port].guid.map(|guid| guid.to_string()));
            lids.extend(self.topology[port].lid.map(|lid| lid.0));
        }
        port_guids.dedup();
        lids.dedup();

        // A switch's own measures belong to its port 0, and an adapter's to one of its ports.
        let all_ports = node.port(0).into_iter().chain(node.ports());
        let own_levels = all_ports
            .map(|port| self.levels.at(&self.topology.reference(port)))
            .find(|levels| levels.all().any(|(measure, _)| is_of_device(measure)));

        NodeFacts {
            id: node.id.to_string(),
            name: node.name(),
            kind: node.kind.name(),
            description: shown(Some(node.description.trim())).filter(|text| !text.is_empty()),
            system_guid: node.system.map(|guid| guid.to_string()),
            port_guids,
            lids,
            model: shown(node.model.as_deref()),
            firmware: shown(node.firmware.as_deref()),
            board: shown(node.board.as_deref()),
            pcie: node
                .pcie
                .map(|pcie| describe_pcie(pcie, pcie_degraded == Some(true))),
            pcie_degraded,
            health: own_levels.map(health).unwrap_or_default(),
        }
    }
}

fn is_of_device(measure: Measure) -> bool {
    matches!(
        measure,
        Measure::ChipTemperature
            | Measure::FanSpeed(_)
            | Measure::FailedFans
            | Measure::PowerSupplies
            | Measure::Uptime
    )
}

fn health(levels: PortLevels) -> DeviceHealth {
    let fans = levels
        .all()
        .filter(|(measure, _)| matches!(measure, Measure::FanSpeed(_)));

    DeviceHealth {
        temperature: levels.get(Measure::ChipTemperature),
        temperature_limit: levels.get(Measure::ChipTemperatureLimit),
        fan_speeds: fans.map(|(_, speed)| speed).collect(),
        failed_fans: levels.get(Measure::FailedFans),
        power_supplies: levels.get(Measure::PowerSupplies),
        failed_power_supplies: levels.get(Measure::FailedPowerSupplies),
        uptime_seconds: levels.get(Measure::Uptime),
    }
}
