//! A cabling plan as the topology of an Ethernet fabric, which cannot be discovered from a host.

use super::port_of;
use crate::content::Content;
use crate::part::Part;
use fabtop_model::{Cable, CableEnd, NodeKind, Problem};
use fabtop_topology::kind_of_interface;
use rustc_hash::FxHashSet;
use std::mem;

/// Makes the plans of Ethernet fabrics the topology, unless another file gives cables.
pub fn adopt_plans(contents: &mut [Content]) {
    let has_cables = |part: &Part| {
        let mut tables = part.lldp_tables.iter();
        part.topology.links().next().is_some() || tables.any(|one| !one.announcements.is_empty())
    };
    let mut parts = contents.iter().flat_map(|content| &content.parts);
    if parts.any(has_cables) {
        return;
    }

    let all_cables = contents.iter().flat_map(|content| &content.cables);
    let switches = switches(all_cables);

    for content in contents {
        if is_of_ethernet(&content.cables) {
            adopt(content, &switches);
        }
    }
}

fn has_switch_port(end: &CableEnd) -> bool {
    kind_of_interface(&end.port) == Some(NodeKind::Switch)
}

/// Plans of InfiniBand may call a port `swp1` too, so some other name must tell.
fn is_of_ethernet(cables: &[Cable]) -> bool {
    let has_switch = |cable: &&Cable| cable.ends.iter().any(has_switch_port);
    let is_telling = |end: &CableEnd| {
        let (_, interface) = host_and_interface(end);
        kind_of_interface(interface).is_some() && !interface.starts_with("swp")
    };
    let mut ends = cables.iter().flat_map(|cable| &cable.ends);

    2 * cables.iter().filter(has_switch).count() > cables.len() && ends.any(is_telling)
}

fn switches<'a>(cables: impl Iterator<Item = &'a Cable>) -> FxHashSet<String> {
    let ends = cables.flat_map(|cable| &cable.ends);

    ends.filter(|end| has_switch_port(end))
        .map(|end| end.name().into())
        .collect()
}

fn adopt(content: &mut Content, switches: &FxHashSet<String>) {
    let mut part = Part {
        file: content.name.clone(),
        ..Part::default()
    };

    for cable in mem::take(&mut content.cables) {
        let topology = &mut part.topology;
        let [near, far] = cable.ends.each_ref().map(|end| {
            if switches.contains(end.name()) {
                return topology.switch_interface(end.name(), &end.port);
            }

            let (host, interface) = host_and_interface(end);
            port_of(topology, NodeKind::Adapter, host, interface)
        });

        if !topology.connect(near, far) {
            let message = format!(
                "it has two cables for {} or {}; mend the plan",
                topology.label(near),
                topology.label(far)
            );
            content
                .problems
                .push(Problem::unusable(&part.file, message));
            break;
        }

        let gbps = cable.rate.and_then(|rate| rate.nominal_gbps());
        for port in [near, far] {
            topology[port].stated_gbps = gbps.map(|gbps| gbps as f32);
        }
    }

    let message = "it stands for the topology, so the fabric is taken to be cabled as planned";
    content.problems.push(Problem::new(&part.file, message));
    content.parts.push(part);
}

/// A plan that fabtop wrote has `gpu01 eth2` for the device, and 1 for the port.
fn host_and_interface(end: &CableEnd) -> (&str, &str) {
    match end.name().split_once(' ') {
        Some(names) if end.port == "1" => names,
        _ => (end.name(), end.port.strip_suffix("/1").unwrap_or(&end.port)),
    }
}
