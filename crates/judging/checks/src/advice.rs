//! Pieces of advice, and rows of a work order, that several checks give.

use fabtop_engine::{Context, Description, cable_ends};
use fabtop_model::fabric::PortCommand;
use fabtop_model::text::listed;
use fabtop_model::{Place, PortId, Repair, Topology};
use fabtop_topology::UNKNOWN_HOST;
use std::collections::BTreeSet;

/// A location or a sentence names this many ports.
pub const MAX_NAMED_PORTS: usize = 4;

/// How to have the subnet manager look at everything again. It follows "and" or "Next:".
pub const SWEEP_AGAIN: &str =
    "make the subnet manager sweep again (`pkill -HUP opensm` on its host)";

/// Sentences that tell how to take the cable at `port` out of service, and what that would cost.
///
/// They begin with a space, and are empty if no command is known.
pub fn isolation(topology: &Topology, port: PortId) -> String {
    // A switch's end comes first. An adapter's could not be reached to enable it again.
    let ends = cable_ends(topology, port);
    let Some(command) = topology.command(ends[0], PortCommand::Disable) else {
        return String::new();
    };

    for &end in &ends {
        if is_only_trunk(topology, end) {
            let switch = topology.node_of(end).name();
            return format!(" Do not disable it: {switch} has no other link to a switch.");
        }
        if has_master_manager(topology, end) {
            return " Do not disable it while the master subnet manager runs there.".into();
        }
    }

    let mut advice = format!(" Until then, `{command}` isolates it");
    let mut nodes = ends.iter().map(|&end| topology.node_of(end));
    if let Some(adapter) = nodes.find(|node| node.is_host_adapter()) {
        advice += &format!(
            "; that cuts the adapter off, so drain {} first",
            adapter.host()
        );
    }
    advice + "."
}

fn is_only_trunk(topology: &Topology, port: PortId) -> bool {
    let node = topology.node_of(port);
    let trunks = node.ports().filter(|&own| topology.leads_to_switch(own));

    node.is_switch() && trunks.eq([port])
}

fn has_master_manager(topology: &Topology, port: PortId) -> bool {
    let mut managers = topology.managers.iter().flatten();

    managers.any(|manager| {
        manager.state == fabtop_model::Manager::MASTER
            && Some(manager.port_guid) == topology[port].guid
    })
}

/// The command for each known end of a cable, in backquotes and joined by "and".
pub fn at_both_ends(topology: &Topology, port: PortId, command: PortCommand) -> Option<String> {
    let mut lines = Vec::new();
    for end in cable_ends(topology, port) {
        if let Some(line) = topology.command(end, command) {
            lines.push(format!("`{line}`"));
        }
    }

    (!lines.is_empty()).then(|| lines.join(" and "))
}

/// The names of the first few ports, and how many more there are.
pub fn labels(topology: &Topology, ports: &[PortId]) -> String {
    listed(
        ports.iter().map(|&port| topology.label(port)),
        MAX_NAMED_PORTS,
    )
}

/// What a sentence calls a port's host, which a file may have left without a name.
pub fn host_in_words(topology: &Topology, port: PortId) -> String {
    let host = topology.node_of(port).host();

    if host == UNKNOWN_HOST {
        "the host".into()
    } else {
        host
    }
}

/// The hosts to which these ports themselves belong, in order and once each.
pub fn hosts_of(topology: &Topology, ports: &[PortId]) -> Vec<String> {
    let mut hosts = BTreeSet::new();

    for &port in ports {
        if topology.is_on_host(topology[port].node) {
            hosts.insert(topology.node_of(port).host());
        }
    }

    hosts.into_iter().collect()
}

/// Completes a finding whose ports stand for whole devices, and not for their cables.
pub fn about_devices(mut description: Description, context: &Context) -> Description {
    let topology = context.topology;
    let mut repairs = Vec::new();

    for &port in context.ports {
        if topology.node_of(port).is_switch() {
            repairs.push(Repair::at([Place::of_node(topology, topology[port].node)]));
        } else {
            // An adapter's name may be in doubt, and then its cable leads to it.
            repairs.push(Repair::of_cable(topology, port));
        }
    }

    description.hosts = Some(hosts_of(topology, context.ports));
    description.repairs = Some(repairs);
    description
}

/// Completes a finding that is mended in the manager's settings, and not at any of its ports.
pub fn about_the_manager(mut description: Description) -> Description {
    description.repairs = Some(vec![Repair::at([Place::named("subnet manager")])]);
    description
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::{healthy, node, port};

    fn isolation_at(topology: &Topology, name: &str) -> String {
        isolation(topology, port(topology, name))
    }

    #[test]
    fn a_hosts_link_is_disabled_at_the_switch_once_the_host_is_drained() {
        let topology = healthy();
        let leaf = &topology[node(&topology, "leaf02")].id;

        assert_eq!(
            isolation_at(&topology, "node003"),
            format!(
                " Until then, `ibportstate -G {leaf} 1 disable` isolates it; \
                 that cuts the adapter off, so drain node003 first."
            )
        );
    }

    #[test]
    fn one_of_several_uplinks_needs_no_drain() {
        assert!(isolation_at(&healthy(), "leaf01[3]").ends_with("disable` isolates it."));
    }

    #[test]
    fn no_command_cuts_off_a_switch_or_the_master_manager() {
        let one_spine = fabtop_sim::build::topology("fat-tree:2,2,1").unwrap();
        let only_uplink = one_spine
            .port_ids()
            .find(|&id| one_spine.node_of(id).is_switch() && one_spine.leads_to_switch(id));

        assert!(isolation(&one_spine, only_uplink.unwrap()).starts_with(" Do not disable"));
        assert!(isolation_at(&healthy(), "node001").starts_with(" Do not disable"));
    }
}
