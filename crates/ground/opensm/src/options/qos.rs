//! The options that fill SL2VL and arbitration tables.

use super::Options;
use super::parse::{UNSET, Unused};
use crate::number::within;

const DEFAULT_SL2VL: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 7];
const DEFAULT_WEIGHT: u8 = 4;
const DATA_LANES: u8 = 15;
const MAX_ARBITRATION_ENTRIES: usize = 64;

/// The kinds of port for which the options can differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PortRole {
    /// An adapter's port, with the options `qos_ca_*`.
    Adapter,
    /// A switch's port 0, with `qos_sw0_*`.
    SwitchManagement,
    /// A switch's other ports, with `qos_swe_*`.
    SwitchExternal,
    /// A router's port, with `qos_rtr_*`.
    Router,
}

const PREFIXES: [(&str, Option<PortRole>); 5] = [
    ("qos_ca_", Some(PortRole::Adapter)),
    ("qos_sw0_", Some(PortRole::SwitchManagement)),
    ("qos_swe_", Some(PortRole::SwitchExternal)),
    ("qos_rtr_", Some(PortRole::Router)),
    ("qos_", None),
];

/// One entry of an arbitration table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VlWeight {
    /// The lane.
    pub vl: u8,
    /// How many units of 64 bytes it may send in its turn.
    pub weight: u8,
}

/// What a file states for one kind of port.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Qos {
    high_limit: Option<u8>,
    vlarb_high: Option<Vec<VlWeight>>,
    vlarb_low: Option<Vec<VlWeight>>,
    sl2vl: Option<[u8; 16]>,
}

impl Options {
    /// The VLHighLimit of such a port.
    pub fn high_limit(&self, role: PortRole) -> u8 {
        self.stated(role, |qos| qos.high_limit).unwrap_or(0)
    }

    /// The arbitration table of high priority. By default only lane 0 has a weight there.
    pub fn vlarb_high(&self, role: PortRole) -> Vec<VlWeight> {
        let stated = self.stated(role, |qos| qos.vlarb_high.clone());
        stated.unwrap_or_else(|| default_weights(|vl| vl == 0))
    }

    /// The arbitration table of low priority. By default all other lanes have a weight there.
    pub fn vlarb_low(&self, role: PortRole) -> Vec<VlWeight> {
        let stated = self.stated(role, |qos| qos.vlarb_low.clone());
        stated.unwrap_or_else(|| default_weights(|vl| vl != 0))
    }

    /// The lane of each service level.
    pub fn sl2vl(&self, role: PortRole) -> [u8; 16] {
        self.stated(role, |qos| qos.sl2vl).unwrap_or(DEFAULT_SL2VL)
    }

    fn stated<T>(&self, role: PortRole, read: impl Fn(&Qos) -> Option<T>) -> Option<T> {
        let scopes = [Some(role), None];
        scopes
            .iter()
            .find_map(|scope| read(self.qos_by_role.get(scope)?))
    }

    pub(super) fn set_qos(&mut self, name: &str, value: &str) -> Result<(), Unused> {
        let (role, option) = PREFIXES
            .iter()
            .find_map(|&(prefix, role)| Some((role, name.strip_prefix(prefix)?)))
            .ok_or(Unused::UnknownName)?;

        let stated = Some(value).filter(|&value| value != UNSET && value != "-1");
        let qos = self.qos_by_role.entry(role).or_default();

        match option {
            "high_limit" => qos.high_limit = stated.map(high_limit).transpose()?,
            "vlarb_high" => qos.vlarb_high = stated.map(weights).transpose()?,
            "vlarb_low" => qos.vlarb_low = stated.map(weights).transpose()?,
            "sl2vl" => qos.sl2vl = stated.map(lanes).transpose()?,
            _ => return Err(Unused::UnknownName),
        }

        Ok(())
    }
}

fn default_weights(has_weight: impl Fn(u8) -> bool) -> Vec<VlWeight> {
    let entry = |vl| VlWeight {
        vl,
        weight: if has_weight(vl) { DEFAULT_WEIGHT } else { 0 },
    };

    (0..DATA_LANES).map(entry).collect()
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    let items = list.split(',').map(str::trim);
    items.filter(|item| !item.is_empty())
}

fn high_limit(value: &str) -> Result<u8, String> {
    within(value, 0..=255)
}

fn weights(list: &str) -> Result<Vec<VlWeight>, String> {
    let entry = |item: &str| {
        let (vl, weight) = item.split_once(':')?;

        Some(VlWeight {
            vl: within(vl, 0..=14).ok()?,
            weight: within(weight, 0..=255).ok()?,
        })
    };

    let entries: Option<Vec<VlWeight>> = items(list).map(entry).collect();
    entries
        .filter(|entries| (1..=MAX_ARBITRATION_ENTRIES).contains(&entries.len()))
        .ok_or_else(|| "up to 64 pairs of a lane and a weight, such as 0:64,1:192".to_owned())
}

/// The service levels that a short list leaves out take lane 0.
fn lanes(list: &str) -> Result<[u8; 16], String> {
    let expected = || "up to 16 lanes from 0 to 15, with commas between them".to_owned();
    let mut lanes = [0; 16];

    for (sl, item) in items(list).enumerate() {
        let lane = lanes.get_mut(sl).ok_or_else(expected)?;
        *lane = within(item, 0..=15).map_err(|_| expected())?;
    }

    Ok(lanes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_of_port_overrides_what_is_stated_for_all() {
        let text = "qos_sl2vl 0,1\nqos_ca_sl2vl 1,1\nqos_swe_sl2vl (null)\nqos_high_limit -1";

        let options = Options::parse(text).value;

        assert_eq!(options.sl2vl(PortRole::Adapter)[..3], [1, 1, 0]);
        assert_eq!(options.sl2vl(PortRole::SwitchExternal)[..3], [0, 1, 0]);
        assert_eq!(options.high_limit(PortRole::Adapter), 0);
    }

    #[test]
    fn tables_that_cannot_be_written_are_mistakes() {
        let text = "qos_vlarb_low 15:4\nqos_vlarb_high 0:256\nqos_sl2vl 0,16\nqos_vlarb_low 0:1";

        let parsed = Options::parse(text);

        assert_eq!(parsed.mistakes.len(), 3);
        let only = VlWeight { vl: 0, weight: 1 };
        assert_eq!(parsed.value.vlarb_low(PortRole::Router), [only]);
    }
}
