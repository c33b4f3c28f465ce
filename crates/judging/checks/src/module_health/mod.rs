//! `module-health`: a transceiver or an active cable's end is outside its own alarm limits, or
//! flags a fault.

mod flags;
mod levels;
#[cfg(test)]
mod tests;

use crate::measured::NEEDS;
use fabtop_engine::Definition;
use fabtop_model::text::{listed, printable};
use fabtop_model::{Place, PortId, Repair, Topology};

const NAME: &str = "module-health";

/// What modules measure.
pub const CHECK: Definition = Definition::of_totals(NAME, NEEDS, levels::judge);

/// What modules flag. A port that is down has flags, but no counters.
pub const FLAGS: Definition = Definition::of_topology(NAME, NEEDS, flags::judge);

/// No module has more ports than this.
const MAX_PORTS: usize = 8;

fn serial(topology: &Topology, port: PortId) -> Option<String> {
    let serial = topology[port].module()?.serial.as_deref()?;
    Some(printable(serial).into_owned())
}

/// The ports of a twin module share a key. A cable's two ends share a serial, but not a device.
fn key(topology: &Topology, port: PortId) -> String {
    match serial(topology, port) {
        Some(serial) => format!("{}/{serial}", topology.node_of(port).id),
        None => topology.reference(port).to_string(),
    }
}

fn labels(topology: &Topology, ports: &[PortId]) -> String {
    listed(ports.iter().map(|&port| topology.label(port)), MAX_PORTS)
}

/// Names the module that these ports share.
fn location(topology: &Topology, ports: &[PortId]) -> String {
    let labels = labels(topology, ports);

    match serial(topology, ports[0]) {
        Some(serial) => format!("module {serial} in {labels}"),
        None => labels,
    }
}

/// A module with several ports is one thing to mend. That of one port is mended with its cable.
fn one_repair(topology: &Topology, ports: &[PortId], summary: &str) -> Option<Vec<Repair>> {
    if ports.len() < 2 {
        return None;
    }

    let fault = format!("{summary} The module serves {}.", labels(topology, ports));
    let repair = Repair::at([Place::of_port(topology, ports[0])]);
    Some(vec![repair.because(fault)])
}
