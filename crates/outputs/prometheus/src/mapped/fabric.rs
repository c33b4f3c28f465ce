//! One topology from the targets of all mappings.

use super::cables::{self, Announcement};
use super::collector::PortSeries;
use super::counts;
use super::mapping::Kind;
use super::names::{self, Directory, System};
use super::target::Target;
use fabtop_model::{PortId, Problem, Topology, text};
use std::collections::{BTreeMap, HashMap};

const MAX_NAMED_SWITCHES: usize = 3;

/// The topology as it is being built.
#[derive(Default)]
pub(super) struct Fabric {
    pub topology: Topology,
    pub directory: Directory,
    /// The ports that have counters, by the names of their system and their interface.
    pub counted: HashMap<String, HashMap<String, PortId>>,
}

impl Fabric {
    /// The port of a system's interface, which is added if it is new.
    pub fn port(&mut self, system: &System, interface: &str) -> PortId {
        match system.kind {
            Kind::Switch => self.topology.switch_interface(&system.name, interface),
            Kind::Host => self.topology.host_interface(&system.name, interface),
        }
    }
}

/// The topology, and the series of its ports. Each group holds the targets of one mapping.
pub(super) fn assemble(
    groups: Vec<Vec<Target>>,
    problems: &mut Vec<Problem>,
) -> (Topology, Vec<PortSeries>) {
    let mut fabric = Fabric::default();
    let mut ports = BTreeMap::<PortId, PortSeries>::new();
    let mut announcements = Vec::new();
    let mut frozen = Vec::new();

    for targets in groups {
        let names = names::of_targets(&targets, problems);

        for (mut target, name) in targets.into_iter().zip(names) {
            let mut system = fabric.directory.enter(&name, target.kind);
            system.kind = target.kind;

            if target.kind == Kind::Switch && !keep_fresh_scrapes(&mut target) {
                frozen.push(system.name.clone());
            }

            for (name, interface) in target.interfaces {
                let port = fabric.port(&system, &name);
                let stated_gbps = &mut fabric.topology[port].stated_gbps;
                *stated_gbps = stated_gbps.or(interface.gbps);

                let counted = fabric.counted.entry(system.name.clone()).or_default();
                counted.insert(name, port);

                let series = ports.entry(port).or_insert_with(|| PortSeries::new(port));
                series.add(interface.counts, interface.states);
            }

            for entry in target.neighbours {
                let system = system.name.clone();
                announcements.push(Announcement { system, entry });
            }
        }
    }

    if !frozen.is_empty() {
        let message = "no counter changed, so the readings are taken for stale and are not judged; \
                       check that the exporter still hears from there";
        problems.push(Problem::new(
            text::listed(frozen, MAX_NAMED_SWITCHES),
            message,
        ));
    }

    cables::connect(&mut fabric, announcements, problems);
    (fabric.topology, ports.into_values().collect())
}

/// Drops a switch's repeated scrapes. Returns false if it had several, and all were the same.
fn keep_fresh_scrapes(target: &mut Target) -> bool {
    let has_rates = |target: &Target| {
        let mut counts = target
            .interfaces
            .values()
            .flat_map(|interface| &interface.counts);
        counts.any(|count| count.samples.len() > 1)
    };
    let had_rates = has_rates(target);

    let interfaces = target.interfaces.values_mut();
    counts::drop_repeated_scrapes(
        interfaces
            .flat_map(|interface| &mut interface.counts)
            .collect(),
    );

    !had_rates || has_rates(target)
}
