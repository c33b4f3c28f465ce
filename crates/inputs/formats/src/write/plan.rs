//! A first cabling plan, which is the fabric as it is cabled now.

use super::cell::inert;
use fabtop_model::{PortId, Topology};
use std::io::{Result, Write};

const HEADER: [&str; 7] = [
    "from",
    "from_port",
    "to",
    "to_port",
    "rate",
    "from_guid",
    "to_guid",
];

/// Writes a row for each cable that has an admitted end, with a switch's end first.
pub fn plan(
    topology: &Topology,
    admits: &dyn Fn(PortId) -> bool,
    out: &mut dyn Write,
) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(HEADER)?;

    for (near, far) in topology.links() {
        let mut ends = [near, far];
        ends.sort_by_key(|&end| topology.node_of(end).kind);

        let [from, to] = ends.map(|end| topology.node_of(end));
        if from.is_aggregation() || to.is_aggregation() || !ends.into_iter().any(admits) {
            continue;
        }

        let rate = topology
            .link_rate(near)
            .filter(|rate| rate.bytes_per_second().is_some());
        let stated = topology[near].stated_gbps.map(|gbps| format!("{gbps}G"));
        let cells = [
            from.name(),
            topology[ends[0]].key().to_string(),
            to.name(),
            topology[ends[1]].key().to_string(),
            rate.map(|rate| rate.to_string())
                .or(stated)
                .unwrap_or_default(),
            from.id.to_string(),
            to.id.to_string(),
        ];
        writer.write_record(cells.iter().map(|cell| inert(cell)))?;
    }

    // The library's errors would hide that a reader has only closed the pipe.
    writer.flush()?;
    out.write_all(writer.get_ref())
}
