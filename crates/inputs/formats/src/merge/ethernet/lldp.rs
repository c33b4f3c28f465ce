//! Cabling a fabric from the neighbours that its hosts and switches list.

use super::port_of;
use super::unnamed::system_of_file;
use crate::part::Part;
use crate::read::UNKNOWN_HOST;
use fabtop_model::text::listed;
use fabtop_model::{NodeId, NodeKind, PortId, PortState, Problem, Topology};
use fabtop_topology::lldp::Announcement;
use fabtop_topology::{is_mac, kind_of_interface, short_name};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

/// The most cables that one problem names.
const MAX_LISTED: usize = 3;

/// How the names of a switch's management ports begin, in lower case.
const MANAGEMENT_PORTS: [&str; 3] = ["mgmt", "management", "m-gigabit"];

/// One end's account of a cable.
struct Sighting {
    /// The system that lists it.
    system: String,
    heard: Announcement,
}

/// Puts the cables of all tables of neighbours into the topology of the first part that has one.
pub fn cable(parts: &mut [Part], problems: &mut Vec<Problem>) {
    let Some(first) = parts.iter().position(|part| !part.lldp_tables.is_empty()) else {
        return;
    };

    let mut sightings = take_sightings(parts, problems);
    unify_names(&mut sightings);

    let switches = switches(&sightings);
    sightings.retain(|sighting| !is_of_management(sighting, &switches));
    resolve_aliases(&mut sightings);

    // A host knows its interfaces' names best, and also hears its own card and its guests.
    sightings.sort_by_key(|Sighting { system, heard }| {
        let far = &heard.neighbour;
        let is_switch = |name| switches.contains(name);
        (
            is_switch(system),
            !is_switch(&far.system),
            is_mac(&far.port),
        )
    });

    let topology = &mut parts[first].topology;
    let mut conflicts = Vec::new();
    for sighting in &sightings {
        conflicts.extend(add(topology, sighting, &switches));
    }
    list_spines(topology);

    if !conflicts.is_empty() {
        let message = format!(
            "the tables of neighbours disagree on {}; take them again, and give each system a \
             name of its own",
            listed(conflicts, MAX_LISTED)
        );
        topology.damaged = true;
        problems.push(Problem::new(&parts[first].file, message));
    }
}

fn take_sightings(parts: &mut [Part], problems: &mut Vec<Problem>) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    let mut seen = FxHashSet::default();

    for part in parts {
        let tables = mem::take(&mut part.lldp_tables);
        let mut has_nameless = false;

        for table in tables {
            if table.system.is_none() && mem::replace(&mut has_nameless, true) {
                let message = "it has several tables of neighbours, and does not say whose they \
                               are; keep each in a file that is named after its system";
                problems.push(Problem::unusable(&part.file, message));
                continue;
            }

            let system = table.system.or_else(|| system_of_file(&part.file));
            let system = system.unwrap_or_else(|| UNKNOWN_HOST.into());
            for mut heard in table.announcements {
                // A VLAN interface hears what the interface below it does.
                let far = &mut heard.neighbour;
                if let Some((below, tag)) = far.interface.rsplit_once('.')
                    && tag.parse::<u16>().is_ok()
                {
                    far.interface = below.into();
                }

                let cable = [&system, &far.interface, &far.system, &far.port].map(String::clone);
                if !seen.insert(cable) {
                    continue;
                }

                let system = system.clone();
                sightings.push(Sighting { system, heard });
            }
        }
    }

    sightings
}

/// Leaves the domain off a name that also comes without one, unless it comes with two.
fn unify_names(sightings: &mut [Sighting]) {
    let mut spellings: FxHashMap<String, BTreeSet<String>> = FxHashMap::default();
    for sighting in sightings.iter() {
        for name in [&sighting.system, &sighting.heard.neighbour.system] {
            let known = spellings.entry(short_name(name).into()).or_default();
            known.insert(name.clone());
        }
    }

    for sighting in sightings {
        for name in [&mut sighting.system, &mut sighting.heard.neighbour.system] {
            let short = short_name(name);
            if spellings[short].len() == 2 && spellings[short].contains(short) {
                *name = short.into();
            }
        }
    }
}

/// Interfaces' names count for more than capabilities, since a host with containers is a bridge.
fn switches(sightings: &[Sighting]) -> FxHashSet<String> {
    let mut switches = FxHashSet::default();
    let mut hosts = FxHashSet::default();
    let mut forwarders = FxHashSet::default();

    for Sighting { system, heard } in sightings {
        let far = &heard.neighbour;

        for (system, interface) in [(system, &far.interface), (&far.system, &far.port)] {
            match kind_of_interface(interface) {
                Some(NodeKind::Switch) => _ = switches.insert(system.clone()),
                Some(_) => _ = hosts.insert(system),
                None => {}
            }
        }

        if heard.forwards {
            forwarders.insert(&far.system);
        }
    }

    switches.extend(forwarders.difference(&hosts).map(|&name| name.clone()));
    switches
}

/// A switch's management port carries none of the fabric's traffic.
fn is_of_management(sighting: &Sighting, switches: &FxHashSet<String>) -> bool {
    let far = &sighting.heard.neighbour;
    let ends = [(&sighting.system, &far.interface), (&far.system, &far.port)];

    ends.into_iter().any(|(system, interface)| {
        let name = interface.to_lowercase();
        let is_named_so = MANAGEMENT_PORTS.iter().any(|word| name.starts_with(word));
        switches.contains(system) && (is_named_so || name == "eth0")
    })
}

/// What puts `Ethernet8` before `Ethernet12`.
fn numbers(name: &str) -> Vec<u64> {
    let words = name.split(|letter: char| !letter.is_ascii_digit());
    words.filter_map(|word| word.parse().ok()).collect()
}

/// SONiC announces `Ethernet4` as `etp2`.
///
/// Where two systems list as many cables to each other, and one announces none of the names that
/// it lists, its names are paired in order.
fn resolve_aliases(sightings: &mut [Sighting]) {
    let mut by_pair: BTreeMap<(String, String), Vec<usize>> = BTreeMap::new();
    for (index, Sighting { system, heard }) in sightings.iter().enumerate() {
        let pair = (system.clone(), heard.neighbour.system.clone());
        by_pair.entry(pair).or_default().push(index);
    }

    for ((near, far), outward) in &by_pair {
        let Some(inward) = by_pair.get(&(far.clone(), near.clone())) else {
            continue;
        };
        let end = |index: usize| &sightings[index].heard.neighbour;

        let own_names: FxHashSet<&String> = inward.iter().map(|&at| &end(at).interface).collect();
        let is_alias = |&at: &usize| !own_names.contains(&end(at).port) && !is_mac(&end(at).port);
        if outward.len() != inward.len() || !outward.iter().all(is_alias) {
            continue;
        }

        let mut own_names: Vec<String> = own_names.into_iter().cloned().collect();
        own_names.sort_by_cached_key(|name| (numbers(name), name.clone()));
        let mut outward = outward.clone();
        outward.sort_by_cached_key(|&at| numbers(&end(at).port));

        for (at, name) in outward.into_iter().zip(own_names) {
            sightings[at].heard.neighbour.port = name;
        }
    }
}

/// Adds the cable. Returns its label if it contradicts an earlier one.
fn add(
    topology: &mut Topology,
    sighting: &Sighting,
    switches: &FxHashSet<String>,
) -> Option<String> {
    let neighbour = &sighting.heard.neighbour;
    let kind = |system| {
        if switches.contains(system) {
            NodeKind::Switch
        } else {
            NodeKind::Adapter
        }
    };
    let near_kind = kind(&sighting.system);
    let far_kind = kind(&neighbour.system);

    let mut near = port_of(topology, near_kind, &sighting.system, &neighbour.interface);
    if near_kind == NodeKind::Switch {
        topology[near].state = Some(PortState::Active);
    }

    // Both a host and its card may announce one port.
    let is_uplink = near_kind == NodeKind::Switch && topology.leads_to_switch(near);
    if far_kind == NodeKind::Adapter && topology[near].peer.is_some() && !is_uplink {
        return None;
    }

    let mut far = port_of(topology, far_kind, &neighbour.system, &neighbour.port);
    if topology[near].peer != Some(far) {
        near = free_member(topology, near, far);
        far = free_member(topology, far, near);
    }

    if !topology.connect(near, far) {
        return Some(format!(
            "{} - {}",
            topology.label(near),
            topology.label(far)
        ));
    }

    topology[far].stated_gbps = topology[far].stated_gbps.or(sighting.heard.gbps);
    if let Some(netdev) = &mut topology[near].netdev
        && netdev.neighbours.is_empty()
    {
        netdev.neighbours.push(neighbour.clone());
    }

    None
}

/// A bond's name or address comes on each of its cables, so each after the first gets its own port.
fn free_member(topology: &mut Topology, port: PortId, peer: PortId) -> PortId {
    let is_shared = |name: &str| name.starts_with("bond") || is_mac(name);

    match topology.node_of(port).local.clone() {
        Some(local) if topology[port].peer.is_some() && is_shared(&local.device) => {
            let name = format!("{}@{}", local.device, topology.reference(peer));
            topology.host_interface(&local.host, &name)
        }
        _ => port,
    }
}

/// A switch that only leaves list is a spine, whose cables are known without a table of its own.
fn list_spines(topology: &mut Topology) {
    let has_hosts = |&switch: &NodeId| {
        let mut ports = topology[switch].ports();
        ports.any(|port| topology[port].peer.is_some() && !topology.leads_to_switch(port))
    };
    let leaves: FxHashSet<NodeId> = topology.switches().filter(has_hosts).collect();

    for switch in topology.switches().collect::<Vec<_>>() {
        let ports: Vec<PortId> = topology[switch].ports().collect();
        let leads_to_leaf = |&port: &PortId| {
            let far = topology.far_node(port);
            far.is_some_and(|far| leaves.contains(&far))
        };

        if ports.iter().all(leads_to_leaf) {
            for port in ports {
                topology[port].state = Some(PortState::Active);
            }
        }
    }
}
