//! `link-not-active`: a link is up but was never activated, or an adapter's port is down.

use crate::like_links::{ends, one_end_each};
use crate::link_ber;
use crate::node_health;
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, require,
};
use fabtop_model::text::printable;
use fabtop_model::{Needs, Port, PortId, PortState, Severity, Topology, Trouble, physical_state};
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_topology("link-not-active", Needs::TOPOLOGY, judge);

/// PDDR's status opcodes that name no fault: closed by command, still being diagnosed, unplugged,
/// forced down by management, and a module disabled by command.
const NO_FAULT: [u16; 5] = [1, 128, 1024, 1033, 1034];

/// How far one end of a link has come up. The lesser has come less far.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LinkState {
    state: PortState,
    physical_state: Option<u8>,
}

impl LinkState {
    fn of(port: &Port) -> Option<LinkState> {
        Some(LinkState {
            state: port.state?,
            physical_state: port.physical_state,
        })
    }
}

fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let has_states = topology.ports().iter().any(|port| port.state.is_some());
    require(has_states, "the input has no port states")?;

    let accounted_for = node_health::ports_accounted_for(view);
    let detections: Vec<Detection> = one_end_each(topology)
        .filter(|port| !accounted_for.contains(port))
        .filter_map(|port| detect(topology, port))
        .collect();

    Ok(detections.into())
}

fn detect(topology: &Arc<Topology>, port: PortId) -> Option<Detection> {
    let lowest = ends(topology, port).filter_map(LinkState::of).min()?;

    if let Some(trouble) = named_fault(topology, port) {
        let evidence = KeptDown {
            link: lowest,
            trouble: trouble.clone(),
        };
        return Some(Detection::on_cable(
            topology,
            port,
            Severity::Warning,
            evidence,
        ));
    }

    let severity = match lowest.state {
        PortState::Active => return None,
        // Most switches have ports to spare.
        PortState::Down if topology.node_of(port).is_switch() => return None,
        PortState::Down => Severity::Info,
        PortState::Init | PortState::Armed => Severity::Warning,
    };

    Some(Detection::on_cable(topology, port, severity, lowest))
}

/// The fault for which a port is down, if somebody asked `mlxlink` about that port.
fn named_fault(topology: &Topology, port: PortId) -> Option<&Trouble> {
    let trouble = topology[port].physical.as_ref()?.trouble.as_ref()?;

    // Only `mlxlink` gives a diagnosis without a GUID. The other sources give every port's, and a
    // spare port has "no signal" too.
    let was_asked_about = topology.node_of(port).id.guid().is_none();
    let is_down = topology[port].state == Some(PortState::Down);
    let is_fault = !NO_FAULT.contains(&trouble.code);
    let is_told_elsewhere = link_ber::means_bad_signal(trouble.code);

    (was_asked_about && is_down && is_fault && !is_told_elsewhere).then_some(trouble)
}

/// A port that is down for a fault which its firmware names.
struct KeptDown {
    link: LinkState,
    trouble: Trouble,
}

impl Evidence for KeptDown {
    fn describe(&self, context: &Context) -> Description {
        let physical = self.link.physical_state.map_or("unknown", physical_state);
        let code = self.trouble.code;
        let text = printable(self.trouble.text.trim().trim_end_matches('.'));

        let diagnosis = if text.is_empty() {
            format!("gives status opcode {code}")
        } else {
            format!("says \"{text}\" (status opcode {code})")
        };

        Description::new(
            context.cable(),
            format!("The port is down ({physical}), and its firmware {diagnosis}."),
            "see that the far port is powered and enabled; then reseat the cable at both ends, and \
             replace it if the link stays down.",
        )
        .with("state", self.link.state)
        .with("physical_state", physical)
        .with("status_opcode", code)
    }
}

impl Evidence for LinkState {
    fn describe(&self, context: &Context) -> Description {
        let physical = self.physical_state.map_or("unknown", physical_state);

        let description = if self.state == PortState::Down {
            Description::new(
                context.cable(),
                format!("The port is down ({physical})."),
                "nothing if it is unused; otherwise check its cable and the switch's port.",
            )
        } else {
            let state = self.state.name().to_uppercase();
            Description::new(
                context.cable(),
                format!("The link is up but left in {state}, so it carries no traffic."),
                context
                    .topology
                    .fabric(context.ports[0])
                    .advice()
                    .not_active,
            )
        };

        description
            .with("state", self.state)
            .with("physical_state", physical)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::{findings, healthy, node, only_finding, only_warning, port};
    use crate::measured::testing::physical;
    use fabtop_model::{Identity, NodeKind, PortKey};

    const POLLING: u8 = 2;

    /// The healthy fabric, where a node has one more port, which is down.
    fn with_port_down(name: &str, key: &str) -> Topology {
        let mut topology = healthy();

        let port = topology.keyed_port(node(&topology, name), &PortKey::parse(key));
        topology[port].state = Some(PortState::Down);
        topology[port].physical_state = Some(POLLING);

        topology
    }

    fn diagnosis(code: u16) -> Option<Trouble> {
        let text = "Signal not detected.".into();
        Some(Trouble { code, text })
    }

    /// A port that is down, as `mlxlink` gives it.
    fn asked_about(code: u16) -> Topology {
        let mut topology = Topology::default();
        let node = topology.node(Identity::Named("out:1/mlxlink".into()), NodeKind::Adapter);
        let port = topology.port(node, 1);

        topology[port].state = Some(PortState::Down);
        topology[port].physical_state = Some(POLLING);
        topology[port].physical.get_or_insert_default().trouble = diagnosis(code);

        topology
    }

    #[test]
    fn a_port_that_mlxlink_finds_down_for_a_fault_is_one_warning() {
        let finding = only_finding(&[CHECK], asked_about(57));

        assert_eq!(finding.severity, Severity::Warning);
        assert_eq!(
            finding.summary,
            "The port is down (Polling), and its firmware says \"Signal not detected\" \
             (status opcode 57)."
        );
    }

    #[test]
    fn failed_training_is_left_to_link_ber() {
        let mut all = findings(&[CHECK, link_ber::TROUBLE], asked_about(5));
        all.retain(|finding| finding.severity == Severity::Warning);

        assert_eq!(all.len(), 1);
        assert_eq!(all[0].check, "link-ber");
    }

    #[test]
    fn a_port_that_is_closed_or_unplugged_is_info() {
        for code in [1, 1024] {
            assert_eq!(
                only_finding(&[CHECK], asked_about(code)).severity,
                Severity::Info
            );
        }
    }

    #[test]
    fn a_fabrics_spare_port_without_a_signal_is_no_fault() {
        let mut topology = with_port_down("leaf01", "9");
        physical(&mut topology, "leaf01[9]").trouble = diagnosis(57);

        assert_eq!(findings(&[CHECK], topology), []);
    }

    #[test]
    fn a_spare_port_of_a_switch_gives_nothing() {
        assert_eq!(findings(&[CHECK], with_port_down("leaf01", "9")), []);
    }

    #[test]
    fn a_link_with_one_end_left_in_init_is_one_warning() {
        let mut topology = healthy();
        let host = port(&topology, "node003");
        topology[host].state = Some(PortState::Init);

        let finding = only_warning(topology);

        assert_eq!(finding.location, "leaf02[1] <-> node003 HCA-1 (4xHDR)");
        assert_eq!(finding.evidence["state"], "init");
    }

    #[test]
    fn an_adapters_port_that_is_down_is_info() {
        let finding = only_finding(&[CHECK], with_port_down("node003", "2"));

        assert_eq!(finding.severity, Severity::Info);
        assert_eq!(finding.summary, "The port is down (Polling).");
    }

    #[test]
    fn a_named_port_is_judged_like_a_numbered_one() {
        let finding = only_finding(&[CHECK], with_port_down("node003", "eth2"));

        assert_eq!(finding.location, "node003 HCA-1[eth2]");
    }
}
