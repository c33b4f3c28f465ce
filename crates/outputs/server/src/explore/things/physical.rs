//! One end of a cable: its settings, its module, and its levels against the module's limits.

use super::{Things, shown};
use fabtop_engine::dbm;
use fabtop_model::{Fec, Limits, Measure, Medium, Module, PortId, physical_state};
use serde::Serialize;
use utoipa::ToSchema;

/// What is known of a cable's end beyond its row.
#[derive(Debug, Serialize, ToSchema)]
pub struct EndFacts {
    /// The GUID by which the port is reached.
    pub guid: Option<String>,
    /// The LID by which the port is reached.
    pub lid: Option<u16>,
    /// Its PortPhysicalState.
    pub physical_state: Option<&'static str>,
    /// The best rate that it is set to accept.
    pub best_rate: Option<String>,
    /// Its MTU in bytes.
    pub mtu: Option<u16>,
    /// How it corrects errors.
    pub fec: Option<&'static str>,
    /// The bit error ratio after retransmission.
    pub symbol_ber: Option<f64>,
    /// What the firmware says is wrong with the link.
    pub trouble: Option<String>,
    /// How the module carries the signal.
    pub medium: Option<&'static str>,
    /// The module's maker.
    pub vendor: Option<String>,
    /// The module's firmware.
    pub firmware: Option<String>,
    /// The cable's length.
    pub length_metres: Option<f64>,
    /// What the module measures.
    pub levels: Vec<ModuleLevel>,
}

/// One measurement of a module.
#[derive(Debug, Serialize, ToSchema)]
pub struct ModuleLevel {
    /// What is measured, in words.
    pub name: &'static str,
    /// The port's lane, from 1, or null for the whole module.
    pub lane: Option<u8>,
    /// The unit of the value and of the limits.
    pub unit: &'static str,
    /// What was measured.
    pub value: f64,
    /// The module's lower alarm limit.
    pub low: Option<f64>,
    /// The module's upper alarm limit.
    pub high: Option<f64>,
}

impl Things<'_> {
    pub(super) fn end_facts(&self, id: PortId) -> EndFacts {
        let topology = self.topology;
        let port = &topology[id];
        let addressed = &topology[topology.addressed(id)];
        let physical = port.physical.as_deref().cloned().unwrap_or_default();
        let module = physical.module.unwrap_or_default();
        let measured = self.levels.at(&topology.reference(id));

        let mut levels = Vec::new();
        for (measure, value) in measured.all() {
            levels.extend(level(measure, value, &module));
        }
        levels.sort_by_key(|level| (level.name, level.lane));

        EndFacts {
            guid: addressed.guid.map(|guid| guid.to_string()),
            lid: addressed.lid.map(|lid| lid.0),
            physical_state: port.physical_state.map(physical_state),
            best_rate: port.max_enabled_rate.map(|rate| rate.to_string()),
            mtu: port.mtu,
            fec: physical.fec.map(Fec::name),
            symbol_ber: measured.get(Measure::SymbolBer),
            trouble: shown(
                physical
                    .trouble
                    .as_ref()
                    .map(|trouble| trouble.text.as_str()),
            ),
            medium: module.medium.map(Medium::name),
            vendor: shown(module.vendor.as_deref()),
            firmware: shown(module.firmware.as_deref()),
            length_metres: module.metres,
            levels,
        }
    }
}

fn level(measure: Measure, value: f64, module: &Module) -> Option<ModuleLevel> {
    let plain = |name, lane: Option<u8>, unit, limits: Limits| ModuleLevel {
        name,
        lane: lane.map(|lane| lane + 1),
        unit,
        value,
        low: limits.low,
        high: limits.high,
    };
    let light = |name, lane, limits: Limits| ModuleLevel {
        value: dbm(value),
        low: limits.low.map(dbm),
        high: limits.high.map(dbm),
        ..plain(name, Some(lane), "dBm", limits)
    };

    let level = match measure {
        Measure::ReceivedLight(lane) => light("Light received", lane, module.received_light),
        Measure::SentLight(lane) => light("Light sent", lane, module.sent_light),
        Measure::Bias(lane) => plain("Transmitter bias", Some(lane), "mA", module.bias),
        Measure::ModuleTemperature => plain("Temperature", None, "°C", module.temperature),
        Measure::ModuleVoltage => plain("Supply", None, "V", module.voltage),
        _ => return None,
    };

    value.is_finite().then_some(level)
}
