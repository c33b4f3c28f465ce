//! `partitions.conf`: its mistakes, and where the fabric departs from it.

use super::{MAX_NAMED, Setting, Stated, against_best_subnet, mistakes, warning_if};
use crate::advice::SWEEP_AGAIN;
use fabtop_engine::{Detection, Judgement, Verdict, View, require};
use fabtop_model::text::{count, listed};
use fabtop_model::{Guid, Manager, PortId, SettingsFile, Severity, Topology};
use fabtop_opensm::{
    DEFAULT_PKEY, EndPort, EndPortKind, FULL_MEMBER, Group, Membership, Partition, Partitions,
    Ports,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The Gb/s of each code of a rate, from 2 on.
const RATES: [f64; 23] = [
    2.5, 10.0, 30.0, 5.0, 20.0, 40.0, 60.0, 80.0, 120.0, 14.0, 56.0, 112.0, 168.0, 25.0, 100.0,
    200.0, 300.0, 28.0, 50.0, 400.0, 600.0, 800.0, 1200.0,
];

/// A few hosts are always switched off, so it takes more than one in this many to warn.
const ABSENT_ONE_IN: usize = 20;

const NOT_COMPARED: &str = "The input has no P_Key tables to compare partitions.conf with.";

pub fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let files = &topology.manager_files.partitions;
    require(!files.is_empty(), "the input has no partitions.conf")?;

    let mut judgement = Judgement::default();
    for file in files {
        let parsed = Partitions::parse(&file.text);
        let detections = &mut judgement.detections;
        detections.extend(mistakes(view, file, &parsed.mistakes));

        // What is left of such a file is not what its writer meant.
        if parsed.mistakes.iter().any(|mistake| mistake.is_fatal) {
            continue;
        }

        let partitions = &parsed.value;
        let has_all_guids = has_all_port_guids(topology);
        for partition in partitions.all() {
            // Sites limit the default partition on purpose, so that hosts meet only in others.
            if partition.pkey != DEFAULT_PKEY || partitions.all().len() == 1 {
                detections.extend(only_limited(topology, file, partition));
            }
            if has_all_guids {
                detections.extend(absent_members(topology, file, partition));
            }
        }

        detections.extend(against_best_subnet(view, |subnet| {
            let mut found = other_tables(subnet, file, partitions);
            for partition in partitions.all() {
                found.extend(unfit_members(subnet, file, partition));
            }
            found
        }));
    }

    if topology
        .host_ports()
        .all(|port| topology[port].pkeys.is_none())
    {
        judgement.gaps.push(Box::new(NOT_COMPARED));
    }
    Ok(judgement)
}

/// Whether a GUID that no port has is surely not on the fabric.
pub fn has_all_port_guids(topology: &Topology) -> bool {
    let mut ports = topology.host_ports().peekable();

    !topology.damaged && ports.peek().is_some() && ports.all(|port| topology[port].guid.is_some())
}

fn name(partition: &Partition) -> String {
    match partition.name.as_str() {
        "" => format!("{:#06x}", partition.pkey),
        name => format!("{name} ({:#06x})", partition.pkey),
    }
}

fn named_ports(topology: &Topology, ports: &[PortId]) -> String {
    let labels = ports.iter().map(|&port| topology.label(port));
    format!(
        "{}: {}",
        count(ports.len(), "port"),
        listed(labels, MAX_NAMED)
    )
}

fn only_limited(
    topology: &Arc<Topology>,
    file: &SettingsFile,
    partition: &Partition,
) -> Option<Detection> {
    let overridden = partition.members.get(&Ports::All).map(|all| all.position);
    let mut written = partition
        .members
        .values()
        .filter(|member| member.line > 0)
        .peekable();
    let is_empty = written.peek().is_none();
    let has_full_member = written.any(|member| {
        member.membership != Membership::Limited && Some(member.position) >= overridden
    });
    if has_full_member || is_empty {
        return None;
    }

    let summary = format!(
        "The members of partition {} are all limited, so none can reach another.",
        name(partition)
    );
    let advice = "Give one member `=full`, or the partition `defmember=full`.";
    let line = partition.line;
    let evidence = Stated(Setting { file, line }.describe("only-limited", &summary, advice));

    // The ports' own tables give this fault the same key, so it is one finding.
    let key = format!("{:#06x}", partition.pkey);
    Some(Detection::new(topology, key, Severity::Warning, evidence))
}

fn absent_members(
    topology: &Arc<Topology>,
    file: &SettingsFile,
    partition: &Partition,
) -> Option<Detection> {
    let mut absent = BTreeSet::new();
    let mut names_a_node = false;

    for (ports, member) in &partition.members {
        let Ports::Guid(guid) = *ports else {
            continue;
        };
        let guid = Guid(guid);

        match topology.find_guid(guid).map(|node| &topology[node]) {
            None => absent.insert((member.line, guid.to_string())),
            Some(node) if node.is_switch() || topology.find_port_guid(guid).is_some() => continue,
            Some(node) => {
                names_a_node = true;
                absent.insert((
                    member.line,
                    format!("{guid} (the node GUID of {})", node.name()),
                ))
            }
        };
    }

    let &(line, _) = absent.first()?;
    let summary = format!(
        "Partition {} lists {} that no port on the fabric has: {}.",
        name(partition),
        count(absent.len(), "GUID"),
        listed(absent.iter().map(|(_, guid)| guid), MAX_NAMED)
    );
    let advice = "Write each port's GUID as `ibstat -p` prints it. \
                  A host that is off, or a virtual function, needs no change.";

    let severity =
        warning_if(names_a_node || absent.len() * ABSENT_ONE_IN > partition.members.len());
    Some(Setting { file, line }.detection(topology, "absent-guid", severity, &summary, advice))
}

/// The port as the file sees it, both as a host and as the manager if the input cannot tell.
fn end_ports(topology: &Topology, port: PortId) -> Vec<EndPort> {
    let port = &topology[port];
    let Some(guid) = port.guid else {
        return Vec::new();
    };

    let is_manager = match &topology.managers {
        Some(managers) => Some(
            managers
                .iter()
                .any(|manager| manager.state == Manager::MASTER && manager.port_guid == guid),
        ),
        None => port.sm_lid.map(|lid| Some(lid) == port.lid),
    };

    let roles = [false, true].into_iter();
    let possible = roles.filter(|&role| is_manager.is_none_or(|known| known == role));
    possible
        .map(|is_manager| EndPort {
            guid: guid.0,
            kind: EndPortKind::Adapter,
            is_manager,
        })
        .collect()
}

/// For each partition in a table, whether the port is a full member.
fn memberships(pkeys: &[u16]) -> BTreeMap<u16, bool> {
    let mut is_full = BTreeMap::new();
    for pkey in pkeys {
        *is_full.entry(pkey & !FULL_MEMBER).or_default() |= pkey & FULL_MEMBER != 0;
    }
    is_full
}

fn role(is_full: Option<&bool>) -> &'static str {
    match is_full {
        Some(true) => "a full member",
        Some(false) => "a limited member",
        None => "no member",
    }
}

/// Finds the hosts whose P_Key tables are not what the file gives them.
fn other_tables(
    topology: &Arc<Topology>,
    file: &SettingsFile,
    partitions: &Partitions,
) -> Vec<Detection> {
    let mut differences: BTreeMap<_, Vec<PortId>> = BTreeMap::new();

    for port in topology.host_ports() {
        let Some(actual) = topology[port].pkeys.as_deref().map(memberships) else {
            continue;
        };

        let ends = end_ports(topology, port).into_iter();
        let possible: Vec<_> = ends
            .map(|end| memberships(&partitions.pkeys(end, false)))
            .collect();
        let Some(wanted) = possible.first().filter(|_| !possible.contains(&actual)) else {
            continue;
        };

        let pkeys: BTreeSet<u16> = wanted.keys().chain(actual.keys()).copied().collect();
        for pkey in pkeys {
            if wanted.get(&pkey) != actual.get(&pkey) {
                let difference = (pkey, role(wanted.get(&pkey)), role(actual.get(&pkey)));
                differences.entry(difference).or_default().push(port);
            }
        }
    }

    let mut detections = Vec::new();
    for ((pkey, wanted, actual), ports) in differences {
        let partition = partitions.find(pkey);
        let summary = format!(
            "In partition {}, the file has {wanted} where the fabric has {actual}, on {}.",
            partition.map_or_else(|| format!("{pkey:#06x}"), name),
            named_ports(topology, &ports)
        );
        let advice = format!("If the master has this file, {SWEEP_AGAIN}, and see its log.");

        let line = partition.map_or(0, |partition| partition.line);
        let evidence = Stated(Setting { file, line }.describe("table-differs", &summary, &advice));
        let key = format!("table-differs:{pkey:#06x}:{wanted}:{actual}").replace(' ', "-");
        detections.push(Detection::new(topology, key, Severity::Warning, evidence).blaming(ports));
    }

    detections
}

/// Finds the members whose links cannot carry one of the partition's groups.
fn unfit_members(
    topology: &Arc<Topology>,
    file: &SettingsFile,
    partition: &Partition,
) -> Vec<Detection> {
    let mut detections = Vec::new();
    let members = || {
        topology.host_ports().filter(|&port| {
            let ends = end_ports(topology, port);
            ends.first()
                .is_some_and(|&end| partition.membership(end).is_some())
        })
    };

    let mut report = |group: &Group, kind, limit: String, ports: Vec<PortId>| {
        if ports.is_empty() {
            return;
        }

        let summary = format!(
            "The multicast group of partition {} has {limit}. That is too much for {}.",
            name(partition),
            named_ports(topology, &ports)
        );
        let advice = "They cannot join, so IPoIB stays down there. Lower it, or mend their links.";

        let line = group.line;
        let setting = Setting { file, line };
        let detection = setting.detection(topology, kind, Severity::Warning, &summary, advice);
        detections.push(detection.blaming(ports));
    };

    if let Some(group) = partition.groups.iter().rev().max_by_key(|group| group.mtu) {
        let bytes = 128 << group.mtu;
        let small = members().filter(|&port| topology[port].mtu.is_some_and(|mtu| mtu < bytes));
        report(
            group,
            "group-mtu",
            format!("an MTU of {bytes}"),
            small.collect(),
        );
    }

    let gbps = |group: &Group| {
        RATES
            .get(usize::from(group.rate) - 2)
            .copied()
            .unwrap_or(0.0)
    };
    let groups = partition.groups.iter().rev();
    if let Some(group) = groups.max_by(|a, b| gbps(a).total_cmp(&gbps(b))) {
        let rate = gbps(group);
        let of_link = |port| topology.link_rate(port)?.nominal_gbps();
        let slow = members().filter(|&port| of_link(port).is_some_and(|own| own < rate));
        report(
            group,
            "group-rate",
            format!("a rate of {rate} Gb/s"),
            slow.collect(),
        );
    }

    detections
}
