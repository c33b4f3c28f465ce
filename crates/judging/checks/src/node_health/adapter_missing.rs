//! `adapter-missing`, as a host sees it: ports that are down, absent, or fewer than expected.

use super::elsewhere::{Unlisted, may_lack_signal};
use super::{absent, down, expected, hosts};
use fabtop_engine::{Definition, Judgement, Verdict, View, require};
use fabtop_model::{Needs, PortId};
use std::collections::BTreeSet;

pub const ADAPTERS: Definition = Definition::of_topology("adapter-missing", Needs::TOPOLOGY, judge);

fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let expected_ports = &view.options.expected_ports;
    let hosts = hosts::of(view);

    let has_adapters = |host: &hosts::Host| !host.ports.is_empty() || !host.absent.is_empty();
    let can_judge = hosts
        .iter()
        .any(|host| has_adapters(host) || !expected_ports.is_empty());
    require(can_judge, "the input has no host's own list of adapters")?;

    let unlisted = match view.baseline {
        Some(baseline) => Unlisted::since(baseline, topology, &hosts),
        None => Unlisted::default(),
    };

    let mut detections = Vec::new();
    for host in hosts.iter() {
        // An expectation that is not met names the causes itself.
        if let Some(detection) = expected::detect(topology, host, expected_ports) {
            detections.push(detection);
            continue;
        }

        detections.extend(absent::cards_without_device(topology, host));
        detections.extend(down::detect(topology, host));

        let vanished = unlisted.devices.get(&host.key).into_iter().flatten();
        detections.extend(absent::detect(topology, host, "vanished", vanished));
    }

    let mut judgement = Judgement::from(detections);
    if let Some(note) = unlisted.note() {
        judgement.gaps.push(Box::new(note));
    }
    Ok(judgement)
}

/// The ports whose state calls for no other remark: this check has them, or they do not matter.
pub fn ports_accounted_for(view: &View) -> BTreeSet<PortId> {
    let topology = view.topology;
    let mut ports = hosts::virtual_and_management_ports(view);

    for host in hosts::of(view).iter() {
        for port in &host.ports {
            let state = &topology[port.id];

            // `rdma link` names a port's interface, and does not say whether that is up.
            let is_in_doubt = may_lack_signal(state) && state.netdev.is_some();
            if hosts::is_disabled(state) && !is_in_doubt {
                ports.insert(port.id);
            }
        }

        if view.options.wants(ADAPTERS.name) {
            ports.extend(down::faulty_ports(topology, host));
        }
    }

    ports
}
