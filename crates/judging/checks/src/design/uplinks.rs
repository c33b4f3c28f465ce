//! `uplinks-missing`: switches have fewer uplinks than their likes.

use super::{MAX_NAMES, first_lines, require_whole_fabric, vacant_place, vacant_port};
use crate::per_subnet::{self, SubnetName};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, require,
};
use fabtop_model::text::{count, listed};
use fabtop_model::{Family, Needs, Place, Repair, Severity, Topology};
use fabtop_topology::Subnet;
use fabtop_topology::design::{ShortSwitch, Shortage, has_clear_leaves, uplink_shortages};
use fabtop_topology::shape::{self, LEAF};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub const CHECK: Definition = Definition::of_topology("uplinks-missing", Needs::TOPOLOGY, judge);

struct ShortSwitches(Shortage);

fn judge(view: &View) -> Verdict {
    require_whole_fabric(view.topology)?;

    // Hosts know their leaves by LLDP, and nothing above them.
    let topology = view.topology;
    let is_switch = |port| topology.node_of(port).is_switch();
    let has_trunks = topology
        .links()
        .any(|(near, far)| is_switch(near) && is_switch(far));
    let is_from_lldp = topology
        .switches()
        .all(|switch| topology[switch].port_count == 0);
    require(
        has_trunks || !is_from_lldp,
        "the input has no links between switches",
    )?;

    per_subnet::judge(view, "Uplinks", |subnet| {
        let family = match subnet.name {
            None => Option::as_ref(&view.shape()).map(|shape| shape.kind),
            Some(_) => shape::recognise(&subnet.topology).map(|shape| shape.kind),
        };
        let is_torus = matches!(family, Some(Family::Torus | Family::Tofu));
        require(!is_torus, "a torus has no uplinks")?;
        require(
            has_clear_leaves(&subnet.topology),
            "too few switches have hosts",
        )?;

        let shortages = uplink_shortages(&subnet.topology).into_iter();
        Ok(shortages.map(|shortage| detect(subnet, shortage)).collect())
    })
}

fn detect(subnet: &Subnet, shortage: Shortage) -> Detection {
    let topology = &subnet.topology;

    let key = if shortage.lacks_spine {
        format!("spine-above-{}", topology[shortage.switches[0].switch].id)
    } else {
        SubnetName::of(subnet).key(format!("level-{}", shortage.level))
    };

    let mut ports = Vec::new();
    for short in &shortage.switches {
        for uplink in &short.absent {
            ports.extend(vacant_port(topology, short.switch, uplink.port));
        }
    }

    let weight = shortage.hosts.len() as f64;
    Detection::new(topology, key, Severity::Warning, ShortSwitches(shortage))
        .blaming(ports)
        .weighing(weight)
}

impl Evidence for ShortSwitches {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let shortage = &self.0;

        let names = shortage
            .switches
            .iter()
            .map(|short| topology[short.switch].name());
        let location = listed(names, MAX_NAMES);

        let mut description = if shortage.lacks_spine {
            self.describe_absent_spine(&location)
        } else {
            self.describe_cables(topology, location)
        };
        description.hosts = Some(shortage.hosts.clone());

        let switches = shortage
            .switches
            .iter()
            .map(|short| as_json(topology, short));
        description
            .with(
                "kind",
                if shortage.lacks_spine {
                    "absent-spine"
                } else {
                    "absent-cables"
                },
            )
            .with("level", shortage.level)
            .with("switches", switches.collect::<Vec<_>>())
    }
}

impl ShortSwitches {
    fn describe_absent_spine(&self, leaves: &str) -> Description {
        let location = format!("a spine above {leaves}");
        let summary = format!(
            "The {} leaves of this pod have one spine less than those of like pods.",
            self.0.switches.len()
        );
        let advice = "find the pod's other spine, and check its power and its cables.";

        let repair = Repair::at([Place::named(&location)]).because("The spine is absent.");
        Description {
            repairs: Some(vec![repair]),
            ..Description::new(location, summary, advice)
        }
    }

    fn describe_cables(&self, topology: &Topology, location: String) -> Description {
        let switches = &self.0.switches;
        let advice = "reseat or replace those cables, and enable any port that was disabled.";

        let mut repairs = Vec::new();
        for short in switches {
            let fault = format!(
                "An uplink is missing: {} of {} are up.",
                short.uplinks, short.usual
            );

            for uplink in &short.absent {
                let mut ends = vec![vacant_place(topology, short.switch, uplink.port)];
                ends.extend(uplink.upper.map(|upper| Place::of_node(topology, upper)));
                repairs.push(Repair::at(ends).because(&fault));
            }
        }

        let summary = match switches.as_slice() {
            [short] => format!(
                "The switch has {}, where its likes have {}.",
                count(short.uplinks, "uplink"),
                short.usual
            ),
            _ if self.0.level == LEAF => format!(
                "{} leaves lack {} uplinks that their likes have.",
                switches.len(),
                repairs.len()
            ),
            _ => format!(
                "{} switches of level {} lack {} uplinks that their likes have.",
                switches.len(),
                self.0.level,
                repairs.len()
            ),
        };

        let lines = switches.iter().map(|short| line(topology, short));
        Description {
            details: first_lines(lines.collect()),
            repairs: Some(repairs),
            ..Description::new(location, summary, advice)
        }
    }
}

fn line(topology: &Topology, short: &ShortSwitch) -> String {
    let name = topology[short.switch].name();
    let line = format!("{name} has {} of {}", short.uplinks, short.usual);

    let uppers = uppers(topology, short);
    if uppers.is_empty() {
        return line;
    }

    format!("{line}, and lacks cables to {}", listed(uppers, MAX_NAMES))
}

/// The switches to which cables are missing.
fn uppers(topology: &Topology, short: &ShortSwitch) -> BTreeSet<String> {
    let uppers = short.absent.iter().filter_map(|uplink| uplink.upper);
    uppers.map(|upper| topology[upper].name()).collect()
}

fn as_json(topology: &Topology, short: &ShortSwitch) -> Value {
    json!({
        "switch": topology[short.switch].name(),
        "id": topology[short.switch].id.to_string(),
        "uplinks": short.uplinks,
        "usual": short.usual,
        "short_to": uppers(topology, short),
    })
}
