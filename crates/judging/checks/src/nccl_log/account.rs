//! What the findings of all causes have in common: their timeouts, their victims and their names.

use super::blame::{Case, Cause};
use super::directory::{Directory, End};
use super::facts::{Naming, Timeout};
use crate::advice::MAX_NAMED_PORTS;
use fabtop_engine::{Context, Description, Detection, Evidence, cable_ends};
use fabtop_model::text::{listed, printable};
use fabtop_model::{Confidence, Place, PortId, Repair, Severity, Topology, hostlist};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;

/// How many timeouts the JSON evidence lists.
const MAX_LISTED: usize = 100;

const UNNAMED_HOST: &str = "an unnamed host";

/// Logs never change, so each case is worded once.
pub struct Worded(pub Description);

impl Evidence for Worded {
    fn describe(&self, _: &Context) -> Description {
        self.0.clone()
    }
}

/// What differs from one cause to the next.
pub struct Account {
    kind: &'static str,
    /// What tells it from others of its kind.
    subject: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub ports: Vec<PortId>,
    pub description: Description,
}

impl Account {
    pub fn new(kind: &'static str, subject: &str, description: Description) -> Account {
        Account {
            kind,
            subject: subject.replace(' ', "/"),
            severity: Severity::Warning,
            confidence: Confidence::Medium,
            ports: Vec::new(),
            description,
        }
    }

    pub fn detail(&mut self, sentence: impl AsRef<str>) {
        let sentence = printable(sentence.as_ref());
        self.description.details.push(sentence.into_owned());
    }

    /// Blames the cable at this end, or else names the end.
    pub fn blame(&mut self, topology: &Topology, end: &End, port: Option<PortId>) {
        if let Some(port) = port {
            self.ports = cable_ends(topology, port);
            self.description.location = topology.link_label(self.ports[0], "<->");
        } else {
            self.repair(Place::named(label(end)));
        }
    }

    pub fn repair(&mut self, place: Place) {
        self.description.repairs = Some(vec![Repair::at([place])]);
    }
}

pub fn host_name(host: &str) -> String {
    match host {
        "" => UNNAMED_HOST.into(),
        _ => printable(host).into_owned(),
    }
}

pub fn label(end: &End) -> String {
    match &end.adapter {
        Some(adapter) => format!("{} {}", host_name(&end.host), printable(adapter)),
        None => host_name(&end.host),
    }
}

/// Hosts as ranges. Addresses stay as they are.
pub fn names<'t>(names: impl Iterator<Item = &'t str>) -> String {
    let names: BTreeSet<String> = names.map(host_name).collect();
    let is_address = |name: &String| name.contains(['.', ':']);
    let (addresses, hosts): (Vec<String>, Vec<String>) = names.into_iter().partition(is_address);

    let all = hostlist::ranges(hosts).into_iter().chain(addresses);
    listed(all, MAX_NAMED_PORTS)
}

fn who_on_whom(timeouts: &[&Timeout]) -> String {
    format!(
        "{} timed out on {}",
        names(timeouts.iter().map(|one| one.from.host.as_str())),
        names(timeouts.iter().map(|one| shown_peer(one)))
    )
}

/// A name that is one guess among several is not shown.
pub fn shown_peer<'t>(timeout: &'t Timeout) -> &'t str {
    match timeout.naming {
        Naming::Possible => timeout.address,
        _ => timeout.peer_name(),
    }
}

impl Case<'_> {
    /// Adds the case's timeouts and victims to the account of its cause.
    pub fn complete(
        &self,
        mut account: Account,
        topology: &Arc<Topology>,
        directory: &Directory,
    ) -> Detection {
        self.add_timeouts(&mut account);
        self.add_victims(&mut account, topology, directory);

        let all = self.timeouts.iter().take(MAX_LISTED);
        let description = account
            .description
            .with("kind", account.kind)
            .with("timeouts", all.map(as_json).collect::<Vec<Value>>());

        let key = format!("{}:{}", account.kind, account.subject);
        Detection::new(topology, key, account.severity, Worded(description))
            .blaming(account.ports)
            .with_confidence(account.confidence)
            .weighing(self.timeouts.len() as f64)
    }

    fn add_timeouts(&self, account: &mut Account) {
        let all: Vec<&Timeout> = self.timeouts.iter().collect();
        if let Some(first) = all.first() {
            account.detail(format!(
                "Retries ran out (status 12), first at {}.",
                first.at
            ));
        }
        if matches!(
            self.cause,
            Cause::Switch(..) | Cause::Uplinks(_) | Cause::Ended(_) | Cause::Unplaced
        ) {
            for one in all.iter().take(MAX_NAMED_PORTS) {
                account.detail(format!(
                    "{} timed out on {}.",
                    label(&one.from),
                    host_name(shown_peer(one))
                ));
            }
            if all.len() > MAX_NAMED_PORTS {
                account.detail(format!("In all, {}.", who_on_whom(&all)));
            }
        }

        if let Some(one) = all.iter().find(|one| one.naming == Naming::Inferred) {
            account.confidence = account.confidence.min(Confidence::Medium);
            account.detail(format!(
                "That {} is {} is inferred: no input gives the address, and no other host fits.",
                host_name(one.address),
                one.peer.host
            ));
        }

        let mut possible = all.clone();
        possible.retain(|one| one.naming == Naming::Possible);
        if !possible.is_empty() && matches!(self.cause, Cause::Port(_)) {
            let timeouts = who_on_whom(&possible);
            account.detail(format!(
                "{timeouts}, which may be this host or another that failed."
            ));
        }

        if !self.followers.is_empty() {
            let timeouts = who_on_whom(&Vec::from_iter(&self.followers));
            account.detail(format!(
                "Then {timeouts}, probably since the job was failing."
            ));
        }
    }

    fn add_victims(&self, account: &mut Account, topology: &Topology, directory: &Directory) {
        let mut ends = BTreeSet::new();
        let mut hosts = BTreeSet::new();

        for timeout in self.timeouts.iter().chain(&self.followers) {
            ends.insert(&timeout.from);
            hosts.insert(&timeout.from.host);
            hosts.insert(&timeout.peer.host);
        }
        match &self.cause {
            Cause::Port(failure) => hosts.extend([&failure.end.host]),
            Cause::Switch(_, failures) => hosts.extend(failures.iter().map(|one| &one.end.host)),
            _ => {}
        }

        for port in ends.into_iter().filter_map(|end| directory.port(end, None)) {
            if !account.ports.contains(&port) {
                account.description.victims.push(topology.reference(port));
            }
        }

        let named = hosts.into_iter().filter(|host| !host.is_empty());
        account.description.hosts = Some(named.map(|host| host_name(host)).collect());
    }
}

fn as_json(timeout: &Timeout) -> Value {
    let known = |name: &str| (!name.is_empty()).then(|| name.to_owned());

    json!({
        "host": known(&timeout.from.host),
        "adapter": timeout.from.adapter,
        "peer": known(&timeout.peer.host).filter(|_| timeout.naming != Naming::Possible),
        "peer_address": known(timeout.address),
        "peer_is_inferred": timeout.naming == Naming::Inferred,
        "file": timeout.at.file,
        "line": timeout.at.line.number,
    })
}
