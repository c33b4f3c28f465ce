//! Cables, their levels and PCIe links, as the commands and the page show them.

use crate::cable_ends;
use fabtop_model::{Frame, Measure, Pcie, PortId, PortRef, Topology};
use rustc_hash::FxHashMap;

/// A module reports no light below this, which is its least count of 0.1 µW.
const DARK_DBM: f64 = -40.0;

/// The last value of each measure of each port.
pub struct Levels(FxHashMap<PortRef, Vec<(Measure, f64)>>);

/// The last value of each measure of one port.
#[derive(Clone, Copy)]
pub struct PortLevels<'a>(&'a [(Measure, f64)]);

impl Levels {
    /// The levels that a reading has.
    pub fn of(last: Option<&Frame>) -> Levels {
        let mut by_port: FxHashMap<PortRef, Vec<(Measure, f64)>> = FxHashMap::default();
        let Some(last) = last else {
            return Levels(by_port);
        };

        for (index, port) in last.layout.ports() {
            let owner = &last.layout.owners[index];

            for &(measure, counter) in &owner.set.measures {
                if let Some(raw) = last.get(owner.first + counter) {
                    let levels = by_port.entry(last.layout.topology.reference(port));
                    let value = owner.set.counters[counter].value(raw);
                    levels.or_default().push((measure, value));
                }
            }
        }

        Levels(by_port)
    }

    /// Those of one port.
    pub fn at(&self, port: &PortRef) -> PortLevels<'_> {
        PortLevels(self.0.get(port).map_or(&[], Vec::as_slice))
    }
}

impl PortLevels<'_> {
    /// The value of a measure, if it was read.
    pub fn get(self, wanted: Measure) -> Option<f64> {
        let found = self.0.iter().find(|&&(measure, _)| measure == wanted);
        found.map(|&(_, value)| value)
    }

    /// Every measure that was read, with its value.
    pub fn all(self) -> impl Iterator<Item = (Measure, f64)> {
        self.0.iter().copied()
    }
}

/// The ends of each cable. A module whose far end is down or unknown is a cable with one end.
pub fn cables(topology: &Topology, levels: &Levels) -> Vec<Vec<PortId>> {
    let mut cables = Vec::new();

    for port in topology.nodes().iter().flat_map(|node| node.ports()) {
        let ends = cable_ends(topology, port);

        let is_plugged = ends.len() > 1
            || topology[port].module().is_some()
            || levels.0.contains_key(&topology.reference(port));
        let is_internal = ends
            .iter()
            .any(|&end| topology.node_of(end).is_aggregation());

        if ends[0] == port && is_plugged && !is_internal {
            cables.push(ends);
        }
    }

    cables
}

/// Light in dBm, to the hundredth that modules' own tools print.
pub fn dbm(milliwatts: f64) -> f64 {
    let exact = (10.0 * milliwatts.log10()).max(DARK_DBM);
    (exact * 100.0).round() / 100.0
}

/// A PCIe link in words. It is degraded if it runs below what its slot supports.
pub fn describe_pcie(pcie: Pcie, is_degraded: bool) -> String {
    let actual = format!("x{} at {} GT/s", pcie.width, pcie.speed);
    if !pcie.degraded() {
        return actual;
    }

    if !is_degraded {
        return format!("{actual}, all that its slot supports");
    }

    let maximum = format!("x{} at {} GT/s", pcie.max_width, pcie.max_speed);
    format!("{actual}, BELOW its maximum of {maximum}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn light_is_given_in_dbm_and_darkness_is_a_number() {
        assert_eq!([1.585, 0.25, 0.0].map(dbm), [2.0, -6.02, -40.0]);
    }
}
