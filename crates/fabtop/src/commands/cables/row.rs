//! All that is known of a cable, under the names that JSON gives it.

use fabtop_engine::{Levels, dbm};
use fabtop_model::{Fec, Identity, Measure, Medium, PortId, PortKey, Topology};
use serde::Serialize;

#[derive(Serialize)]
pub struct CableRow {
    pub a: End,
    pub b: Option<End>,
    pub rate: Option<String>,
}

#[derive(Serialize)]
pub struct End {
    pub node: Identity,
    pub port: PortKey,
    pub name: String,
    pub device: String,
    pub faceplate: Option<String>,
    pub medium: Option<&'static str>,
    pub vendor: Option<String>,
    pub part: Option<String>,
    pub serial: Option<String>,
    pub firmware: Option<String>,
    pub length_metres: Option<f64>,
    pub temperature: Option<f64>,
    pub rx_light_dbm: Vec<f64>,
    pub tx_light_dbm: Vec<f64>,
    pub fec: Option<&'static str>,
    pub raw_ber: Option<f64>,
    pub effective_ber: Option<f64>,
    pub symbol_ber: Option<f64>,
}

impl CableRow {
    pub fn new(topology: &Topology, ends: &[PortId], levels: &Levels) -> CableRow {
        CableRow {
            a: End::new(topology, ends[0], levels),
            b: ends.get(1).map(|&end| End::new(topology, end, levels)),
            rate: ends.iter().find_map(|&end| topology[end].rate_name()),
        }
    }

    pub fn ends(&self) -> impl Iterator<Item = &End> {
        std::iter::once(&self.a).chain(&self.b)
    }

    pub fn has_physical_layer(&self) -> bool {
        self.ends().any(|end| {
            let levels = [
                end.temperature,
                end.raw_ber,
                end.effective_ber,
                end.symbol_ber,
            ];
            end.part.is_some() || end.serial.is_some() || levels.iter().any(Option::is_some)
        })
    }
}

impl End {
    fn new(topology: &Topology, id: PortId, levels: &Levels) -> End {
        let port = &topology[id];
        let reference = topology.reference(id);
        let module = port.module().cloned().unwrap_or_default();
        let fec = port.physical.as_ref().and_then(|physical| physical.fec);

        let levels = levels.at(&reference);
        let level = |measure| levels.get(measure);
        let light = |of_lane: fn(u8) -> Measure| {
            let lanes = (0..Measure::LANES).filter_map(|lane| level(of_lane(lane)));
            lanes.map(dbm).collect()
        };

        End {
            node: reference.node,
            port: reference.port,
            name: topology.label(id),
            device: topology.node_of(id).name(),
            faceplate: port.label.as_deref().map(String::from),
            medium: module.medium.map(Medium::name),
            vendor: module.vendor,
            part: module.part,
            serial: module.serial,
            firmware: module.firmware,
            length_metres: module.metres,
            temperature: level(Measure::ModuleTemperature),
            rx_light_dbm: light(Measure::ReceivedLight),
            tx_light_dbm: light(Measure::SentLight),
            fec: fec.map(Fec::name),
            raw_ber: level(Measure::RawBer),
            effective_ber: level(Measure::EffectiveBer),
            symbol_ber: level(Measure::SymbolBer),
        }
    }
}
