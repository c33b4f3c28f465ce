//! Subnet managers and partitions.

use super::{Check, Finding};
use super::{Outcome, needs};
use fabtop_model::text::{count, listed};
use fabtop_model::{Manager, PortId, Severity, Topology};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

const FULL_MEMBER: u16 = 0x8000;
const DEFAULT_PARTITION: u16 = 0x7fff;

pub fn managers(topology: &Topology, earlier: Option<&Topology>) -> Outcome {
    let all = topology
        .managers
        .as_ref()
        .ok_or("the input says nothing of subnet managers")?;
    let port = |manager: &Manager| topology.find_port_guid(manager.port_guid);
    let name = |manager: &Manager| {
        format!(
            "{} (priority {})",
            port(manager).map_or(manager.port_guid.to_string(), |port| topology.label(port)),
            manager.priority
        )
    };
    let finding = |severity, kind: &str, managers: &[&Manager]| {
        let location = if managers.is_empty() {
            "the subnet".into()
        } else {
            listed(managers.iter().map(|manager| name(manager)), 4)
        };
        Finding::new(Check::SubnetManager, severity, kind, location)
            .at(
                topology,
                managers.iter().filter_map(|manager| port(manager)),
            )
            .with("kind", kind)
    };
    let in_state = |state| {
        all.iter()
            .filter(|manager| manager.state == state)
            .collect::<Vec<_>>()
    };
    let (masters, standbys) = (in_state(Manager::MASTER), in_state(Manager::STANDBY));
    let master = match masters[..] {
        [] => {
            return Ok(vec![finding(Severity::Critical, "no-master", &[]).says(
                "No subnet manager is master, so no link that comes up gets a LID or a route.",
                "start OpenSM or a switch's manager; `sminfo` confirms it.",
            )]);
        }
        [master] => master,
        _ => {
            return Ok(vec![
                finding(Severity::Critical, "several-masters", &masters).says(
                    format!(
                        "{} are master at once.",
                        count(masters.len(), "subnet manager")
                    ),
                    "stop all but one, and give them all the same SM_Key.",
                ),
            ]);
        }
    };
    let mut findings = Vec::new();
    let claim = |manager: &&Manager| (manager.priority, Reverse(manager.port_guid));
    match standbys.iter().copied().max_by_key(claim) {
        None => findings.push(finding(Severity::Info, "no-standby", &masters).says(
            "No standby manager was seen.",
            "run a second one on another node.",
        )),
        Some(best) if claim(&best) > claim(&master) => {
            let summary = format!(
                "It is master, though priority and GUID would elect {}.",
                name(best)
            );
            findings.push(finding(Severity::Warning, "wrong-master", &masters).says(
                summary,
                "see in the managers' logs why no handover happens.",
            ));
        }
        Some(_) => {}
    }
    let mut before = earlier
        .into_iter()
        .flat_map(|earlier| earlier.managers.iter().flatten());
    if master.stalled
        || before.any(|old| {
            old.port_guid == master.port_guid
                && old.activity.is_some()
                && old.activity == master.activity
        })
    {
        findings.push(finding(Severity::Warning, "stalled", &masters).says(
            "Its activity count stands still, so it is not sweeping.",
            "run `sminfo` twice, a minute apart; if the count is the same, restart it.",
        ));
    }
    Ok(findings)
}

pub fn partitions(topology: &Topology) -> Outcome {
    needs(
        topology.ports().iter().any(|port| port.pkeys.is_some()),
        "the input has no partition tables",
    )?;
    let (mut findings, mut members) = (Vec::new(), BTreeMap::<u16, (Vec<PortId>, bool)>::new());
    let bases = |keys: &[u16]| {
        keys.iter()
            .map(|key| key & !FULL_MEMBER)
            .collect::<BTreeSet<_>>()
    };
    for (port, keys) in topology
        .port_ids()
        .filter(|&port| !topology.node_of(port).is_switch())
        .filter_map(|port| Some((port, topology[port].pkeys.as_deref()?)))
    {
        for key in keys {
            let (ports, has_full) = members.entry(key & !FULL_MEMBER).or_default();
            ports.push(port);
            *has_full |= key & FULL_MEMBER != 0;
        }
        let Some(allowed) = topology[port]
            .peer
            .and_then(|peer| topology[peer].pkeys.as_deref())
            .map(bases)
        else {
            continue;
        };
        let blocked: Vec<String> = bases(keys)
            .difference(&allowed)
            .map(|key| format!("{key:#06x}"))
            .collect();
        if !blocked.is_empty() {
            let finding = Finding::on_cable(Check::Partition, Severity::Warning, topology, port)
                .with("blocked", &blocked);
            findings.push(finding.says(
                format!(
                    "The host is in partition {}, which the switch's port filters out.",
                    listed(&blocked, 4)
                ),
                "compare both ends with `smpquery pkeys`, and let the subnet manager sweep again.",
            ));
        }
    }
    // The manager is always a full member of the default partition, and it may run on a switch.
    for (key, (ports, _)) in members
        .into_iter()
        .filter(|&(key, (_, has_full))| !has_full && key != DEFAULT_PARTITION)
    {
        let summary = format!(
            "Its {} are all limited, so none can reach another: {}.",
            count(ports.len(), "member"),
            listed(ports.iter().map(|&port| topology.label(port)), 4)
        );
        let finding = Finding::new(
            Check::Partition,
            Severity::Warning,
            format!("{key:#06x}"),
            format!("partition {key:#06x}"),
        )
        .at(topology, ports);
        findings.push(finding.says(
            summary,
            "make at least one port a full member in the manager's partitions.conf.",
        ));
    }
    Ok(findings)
}
