//! `host-setup`: what stops RDMA on a host whose links are fine.

use super::down::short_label;
use super::hosts::{self, CLEAR_MAJORITY, Host, is_active, is_infiniband};
use super::roce_settings::{self, Difference};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, require,
};
use fabtop_model::text::listed;
use fabtop_model::{Confidence, Needs, Place, PortId, Repair, Severity, Topology};
use std::collections::{BTreeMap, BTreeSet};

pub const HOST_SETUP: Definition = Definition::of_topology("host-setup", Needs::TOPOLOGY, judge);

/// The P_Key of a limited member of the default partition, which every port has at the least.
const LIMITED_DEFAULT: u16 = 0x7fff;

/// The bit of a P_Key that makes a port a full member.
const FULL_MEMBER: u16 = 0x8000;

/// A location names this many ports.
const MAX_NAMED: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    NoUverbs,
    NoKeys,
    OnlyLimitedDefault,
    LacksKey(u16),
    Differs(Difference),
}

/// One fault of one host. The ports at fault are all that have it.
struct BadSetup {
    host: String,
    fault: Fault,
}

fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let hosts = hosts::of(view);

    let mut ports = hosts.iter().flat_map(|host| &host.ports);
    let has_settings = ports.any(|port| {
        let settings = &topology[port.id];
        let has_own =
            settings.pkeys.is_some() || settings.mtu.is_some() || roce_settings::is_known(settings);
        has_own || has_uverbs(topology, port.id).is_some()
    });
    require(has_settings, "the input has no host's settings")?;

    let differences = roce_settings::differences(topology, &hosts);

    let mut detections = Vec::new();
    for host in hosts.iter() {
        let mut faults = faults(topology, host);
        for port in &host.ports {
            for &difference in differences.get(&port.id).into_iter().flatten() {
                faults
                    .entry(Fault::Differs(difference))
                    .or_default()
                    .push(port.id);
            }
        }

        for (fault, ports) in faults {
            let key = format!("{}:{}", fault.key(), host.key);
            let evidence = BadSetup {
                host: host.label(),
                fault,
            };

            let detection = Detection::new(topology, key, Severity::Warning, evidence);
            detections.push(detection.with_confidence(fault.confidence()).blaming(ports));
        }
    }

    Ok(detections.into())
}

fn has_uverbs(topology: &Topology, port: PortId) -> Option<bool> {
    topology.node_of(port).attachment.as_ref()?.has_uverbs
}

/// Each fault of the host's active ports, with the ports that have it.
fn faults(topology: &Topology, host: &Host) -> BTreeMap<Fault, Vec<PortId>> {
    let mut faults: BTreeMap<Fault, Vec<PortId>> = BTreeMap::new();

    // A client of storage may be meant to reach only the servers, but not with all of its ports.
    let has_usable_key = host.ports.iter().any(|port| {
        let mut keys = topology[port.id].pkeys.iter().flatten();
        keys.any(|&key| key != LIMITED_DEFAULT)
    });

    for group in host.likes() {
        let mut likes: Vec<PortId> = group.iter().map(|port| port.id).collect();
        likes.retain(|&port| is_active(&topology[port]));

        for &port in &likes {
            let lacks_uverbs = has_uverbs(topology, port) == Some(false);
            let found = [
                lacks_uverbs.then_some(Fault::NoUverbs),
                key_fault(topology, port, &likes, has_usable_key),
            ];

            for fault in found.into_iter().flatten() {
                faults.entry(fault).or_default().push(port);
            }
        }
    }

    faults
}

fn key_fault(
    topology: &Topology,
    port: PortId,
    likes: &[PortId],
    host_has_usable_key: bool,
) -> Option<Fault> {
    let keys_of = |port: PortId| topology[port].pkeys.as_deref();
    let own = keys_of(port).filter(|_| is_infiniband(&topology[port]))?;

    if own.is_empty() {
        return Some(Fault::NoKeys);
    }
    if !host_has_usable_key {
        return Some(Fault::OnlyLimitedDefault);
    }

    let tables: Vec<&[u16]> = likes.iter().filter_map(|&like| keys_of(like)).collect();
    let all_keys: BTreeSet<u16> = tables.iter().copied().flatten().copied().collect();

    // A full member can do all that a limited one can.
    let has = |table: &[u16], key: u16| {
        table
            .iter()
            .any(|&own| own == key || own == key | FULL_MEMBER)
    };
    let is_usual = |key: u16| {
        let members = tables.iter().filter(|table| has(table, key)).count();
        let others = tables.len() - members;

        // Rails may have a partition each, but hardly one that is left out of them all.
        members >= others * CLEAR_MAJORITY || (own == [LIMITED_DEFAULT] && members > others)
    };

    let mut keys = all_keys.into_iter();
    let lacking = keys.find(|&key| !has(own, key) && is_usual(key));
    lacking.map(Fault::LacksKey)
}

impl Fault {
    fn key(self) -> String {
        match self {
            Fault::NoUverbs => "uverbs".into(),
            Fault::NoKeys => "no-pkey".into(),
            Fault::OnlyLimitedDefault => "limited-pkey".into(),
            Fault::LacksKey(key) => format!("pkey-{key:#06x}"),
            Fault::Differs(difference) => difference.key(),
        }
    }

    fn confidence(self) -> Confidence {
        match self {
            Fault::NoUverbs | Fault::NoKeys => Confidence::High,
            _ => Confidence::Medium,
        }
    }

    fn summary(self) -> String {
        match self {
            Fault::NoUverbs => {
                "The link is up, but there is no uverbs device, so no program can use it.".into()
            }
            Fault::NoKeys => "The P_Key table is empty, so nothing can be sent.".into(),
            Fault::OnlyLimitedDefault => {
                "The only P_Key is 0x7fff, which reaches none but the default partition's full \
                 members."
                    .into()
            }
            Fault::LacksKey(key) => format!("P_Key {key:#06x} is missing, and like ports have it."),
            Fault::Differs(difference) => difference.summary(),
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Fault::NoUverbs => {
                "run `modprobe ib_uverbs`. If it is loaded, `dmesg` says why the device was not made."
            }
            Fault::NoKeys | Fault::OnlyLimitedDefault | Fault::LacksKey(_) => {
                "add the port's GUID, which `fabtop ports` shows, to its partition in the subnet \
                 manager's partitions.conf or in UFM."
            }
            Fault::Differs(difference) => difference.advice(),
        }
    }
}

impl Evidence for BadSetup {
    fn describe(&self, context: &Context) -> Description {
        let BadSetup { host, fault } = self;
        let ports = context.ports.iter();

        let labels = ports
            .clone()
            .map(|&port| short_label(context.topology, port));
        let location = format!("{host} {}", listed(labels, MAX_NAMED));
        let repairs = ports.map(|&port| Repair::at([Place::of_port(context.topology, port)]));

        let description = Description {
            repairs: Some(repairs.collect()),
            ..Description::new(location, fault.summary(), fault.advice())
        };

        match *fault {
            Fault::NoUverbs => description.with("setting", "uverbs"),
            Fault::NoKeys | Fault::OnlyLimitedDefault => description.with("setting", "pkeys"),
            Fault::LacksKey(key) => description
                .with("setting", "pkeys")
                .with("pkey", format!("{key:#06x}")),
            Fault::Differs(difference) => difference.add_to(description),
        }
    }
}
