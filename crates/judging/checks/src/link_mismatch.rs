//! `link-mismatch`: a link's ends differ in MTU or in virtual lanes, or have less than its likes.

use crate::advice::{SWEEP_AGAIN, at_both_ends};
use crate::like_links::{self, usual};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, require,
};
use fabtop_model::fabric::PortCommand;
use fabtop_model::{Needs, Port, PortId, PortState, Severity, Topology};
use serde_json::{Value, json};
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_topology("link-mismatch", Needs::TOPOLOGY, judge);

/// Something that the subnet manager sets on both ends of a link.
struct Setting {
    /// Its name in a sentence.
    noun: &'static str,
    /// Its name in JSON.
    field: &'static str,
    value: fn(&Port) -> Option<u16>,
}

const SETTINGS: &[Setting] = &[
    Setting {
        noun: "MTU",
        field: "mtu",
        value: |port| port.mtu,
    },
    Setting {
        noun: "number of virtual lanes",
        field: "operational_vls",
        value: |port| port.operational_vls.map(u16::from),
    },
];

/// A setting, with the value that a group of like links has for it.
struct Standard {
    setting: &'static Setting,
    usual: Option<u16>,
}

struct Mismatch {
    near: PortId,
    far: PortId,
    differences: Vec<Difference>,
}

struct Difference {
    setting: &'static Setting,
    values: Values,
}

#[derive(Clone, Copy)]
enum Values {
    EndsDiffer { near: u16, far: u16 },
    BelowLikes { value: u16, usual: u16 },
}

fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let mut links = topology.links();
    let has_settings = links.any(|(near, _)| {
        topology[near].mtu.is_some() && topology.fabric(near).has_subnet_manager()
    });
    require(has_settings, "the input has no MTUs or lanes")?;

    let mut detections = Vec::new();

    for links in like_links::groups(view) {
        let standards = standards(topology, &links);

        for port in links {
            if let Some(detection) = detect(topology, port, &standards) {
                detections.push(detection);
            }
        }
    }

    Ok(detections.into())
}

fn standards(topology: &Topology, links: &[PortId]) -> Vec<Standard> {
    let mut standards = Vec::new();

    for setting in SETTINGS {
        let ports = links.iter().map(|&port| &topology[port]);
        let usual = usual(ports.filter_map(setting.value));
        standards.push(Standard { setting, usual });
    }

    standards
}

fn detect(topology: &Arc<Topology>, near: PortId, standards: &[Standard]) -> Option<Detection> {
    let far = topology[near].peer?;

    // The manager has not yet set up a link that is not active.
    let is_active = |port: PortId| topology[port].state == Some(PortState::Active);
    if !is_active(near) || !is_active(far) || !topology.fabric(near).has_subnet_manager() {
        return None;
    }

    let differences: Vec<Difference> = standards
        .iter()
        .filter_map(|standard| standard.compare(&topology[near], &topology[far]))
        .collect();
    let severity = differences.iter().map(Difference::severity).max()?;

    let evidence = Mismatch {
        near,
        far,
        differences,
    };
    Some(Detection::on_cable(topology, near, severity, evidence))
}

impl Standard {
    fn compare(&self, near: &Port, far: &Port) -> Option<Difference> {
        let setting = self.setting;
        let near = (setting.value)(near)?;
        let far = (setting.value)(far)?;

        let values = if near == far {
            let usual = self.usual.filter(|&usual| near < usual)?;
            Values::BelowLikes { value: near, usual }
        } else {
            Values::EndsDiffer { near, far }
        };

        Some(Difference { setting, values })
    }
}

impl Difference {
    fn severity(&self) -> Severity {
        match self.values {
            Values::EndsDiffer { .. } => Severity::Warning,
            Values::BelowLikes { .. } => Severity::Info,
        }
    }
}

impl Mismatch {
    fn sentence(&self, topology: &Topology, difference: &Difference) -> String {
        let noun = difference.setting.noun;

        match difference.values {
            Values::EndsDiffer { near, far } => format!(
                "The {noun} is {near} at {} and {far} at {}.",
                topology.label(self.near),
                topology.label(self.far)
            ),
            Values::BelowLikes { value, usual } => {
                format!("The {noun} is {value}, where like links have {usual}.")
            }
        }
    }

    fn numbers(&self, topology: &Topology, values: Values) -> Value {
        let name = |port| topology.reference(port).to_string();

        match values {
            Values::EndsDiffer { near, far } => {
                json!({ name(self.near): near, name(self.far): far })
            }
            Values::BelowLikes { value, usual } => json!({ "value": value, "usual": usual }),
        }
    }
}

impl Evidence for Mismatch {
    fn describe(&self, context: &Context) -> Description {
        let mut sentences = Vec::new();
        for difference in &self.differences {
            sentences.push(self.sentence(context.topology, difference));
        }

        let advice = match at_both_ends(context.topology, self.near, PortCommand::ShowSettings) {
            Some(queries) => format!("{SWEEP_AGAIN}, and compare {queries}."),
            None => format!("{SWEEP_AGAIN}."),
        };
        let mut description = Description::new(context.cable(), sentences.join(" "), advice);

        for difference in &self.differences {
            let numbers = self.numbers(context.topology, difference.values);
            description = description.with(difference.setting.field, numbers);
        }

        description
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::{findings, healthy, only_finding, only_warning, port};

    fn with_node003(change: impl FnOnce(&mut Port)) -> Topology {
        let mut topology = healthy();
        let host = port(&topology, "node003");
        change(&mut topology[host]);
        topology
    }

    #[test]
    fn a_healthy_fabric_gives_nothing() {
        assert_eq!(findings(&[CHECK], healthy()), []);
    }

    #[test]
    fn ends_that_differ_in_mtu_are_a_warning() {
        let finding = only_warning(with_node003(|host| host.mtu = Some(2048)));

        assert_eq!(finding.check, "link-mismatch");
        assert_eq!(
            finding.summary,
            "The MTU is 2048 at node003 HCA-1 and 4096 at leaf02[1]."
        );
        assert_eq!(finding.evidence["mtu"][finding.ports[1].to_string()], 2048);
    }

    #[test]
    fn ends_that_differ_in_lanes_are_a_warning() {
        let finding = only_warning(with_node003(|host| host.operational_vls = Some(1)));

        assert_eq!(finding.check, "link-mismatch");
        assert!(finding.summary.contains("virtual lanes"));
    }

    #[test]
    fn ends_that_agree_on_less_than_their_likes_are_only_info() {
        let mut topology = with_node003(|host| host.mtu = Some(2048));
        let far = port(&topology, "leaf02[1]");
        topology[far].mtu = Some(2048);

        let finding = only_finding(&[CHECK], topology);

        assert_eq!(finding.severity, Severity::Info);
        assert_eq!(
            finding.summary,
            "The MTU is 2048, where like links have 4096."
        );
    }

    #[test]
    fn a_link_that_is_not_yet_active_is_left_alone() {
        let topology = with_node003(|host| {
            host.mtu = Some(256);
            host.state = Some(PortState::Init);
        });

        assert_eq!(findings(&[CHECK], topology), []);
    }
}
