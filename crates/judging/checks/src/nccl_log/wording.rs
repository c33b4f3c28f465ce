//! The words for each cause.

use super::account::{Account, Worded, host_name, label, names, shown_peer};
use super::blame::{Case, Cause};
use super::directory::{Directory, End};
use super::facts::{Naming, Remark, Timeout};
use super::failure::Failure;
use crate::advice::MAX_NAMED_PORTS;
use fabtop_engine::{Description, Detection};
use fabtop_model::text::{count, listed};
use fabtop_model::{Confidence, NodeId, Place, Severity, Topology};
use std::collections::BTreeSet;
use std::sync::Arc;

const LOOK_AT_THE_FABRIC: &str =
    "run `fabtop diagnose --fabric` to find a link that is down or a broken route";

impl Case<'_> {
    pub fn detection(&self, topology: &Arc<Topology>, directory: &Directory) -> Detection {
        let account = match &self.cause {
            Cause::Port(failure) => self.of_port(topology, failure),
            Cause::Switch(switch, failures) => of_switch(topology, *switch, failures),
            Cause::Uplinks(switch) => self.of_uplinks(topology, *switch),
            Cause::CutOff(end) => self.of_cut_off_host(topology, end, directory),
            Cause::Silent(end, _) => self.of_silent_peer(topology, end, directory),
            Cause::Ended(_) => self.of_deaths(),
            Cause::Unplaced => self.of_no_common_end(),
        };

        self.complete(account, topology, directory)
    }

    /// Who timed out on this host, if anybody did.
    fn witnesses(&self, host: &str) -> Option<String> {
        let is_on_it = |one: &&Timeout| one.from.host != host && one.naming != Naming::Possible;
        let on_it = self.timeouts.iter().filter(is_on_it);
        let hosts = names(on_it.map(|one| one.from.host.as_str()));

        (!hosts.is_empty()).then_some(hosts)
    }

    fn of_port(&self, topology: &Topology, failure: &Failure) -> Account {
        let name = label(&failure.end);
        let event = match (failure.is_of_adapter, failure.recovery) {
            (true, _) => format!("The adapter {name} failed"),
            (false, None) => format!("The port of {name} went down"),
            (false, Some(_)) => format!("The port of {name} went down and came back"),
        };
        let summary = match self.witnesses(&failure.end.host) {
            Some(hosts) => format!("{event}, and NCCL on {hosts} timed out on it."),
            None if self.timeouts.is_empty() => format!("{event} while NCCL ran."),
            None => format!("{event}, and NCCL timed out."),
        };
        let advice = if failure.is_of_adapter {
            "drain the host, and read `dmesg` there. Restart it, and replace the adapter if it \
             fails again."
        } else {
            "unless the port was taken down on purpose, drain the host, and reseat or replace the \
             cable. `fabtop cables` shows its modules."
        };

        let description = Description::new(&name, summary, advice);
        let mut account = Account::new("nccl-port", &name, description);
        account.blame(topology, &failure.end, failure.port);
        account.confidence = Confidence::High;
        if failure.recovery.is_none() && !self.timeouts.is_empty() {
            account.severity = Severity::Critical;
        }

        account.detail(format!("The event is at {}.", failure.first));
        if failure.port.is_none() {
            account.detail(match failure.end.adapter {
                Some(_) => "To see its cable, add a topology that has this adapter.",
                None => "NCCL names the adapter only from 2.20, so look at all of this host's.",
            });
        }
        account
    }

    fn of_uplinks(&self, topology: &Topology, switch: NodeId) -> Account {
        let name = topology[switch].name();
        let summary = "NCCL timed out between several hosts of this switch and hosts of others, and \
                       no host's port went down.";
        let advice = format!("look at the switch and its uplinks, and {LOOK_AT_THE_FABRIC}.");

        let mut account = Account::new(
            "nccl-uplinks",
            &name,
            Description::new(&name, summary, advice),
        );
        account.repair(Place::of_node(topology, switch));
        account
    }

    fn of_cut_off_host(&self, topology: &Topology, end: &End, directory: &Directory) -> Account {
        let name = label(end);
        let own = self.timeouts.iter().filter(|one| one.from.host == end.host);
        let peers: BTreeSet<&str> = own.map(Timeout::peer_name).collect();

        let mut summary = format!("NCCL on {name} timed out on {}", count(peers.len(), "peer"));
        if let Some(hosts) = self.witnesses(&end.host) {
            summary += &format!(", and {hosts} on it");
        }
        summary += ". It is the end that all these connections share.";
        let advice = "run `fabtop diagnose` on this host, and look at its adapter, its cable and its \
                      switch's port.";

        let mut account = Account::new(
            "nccl-cut-off",
            &name,
            Description::new(&name, summary, advice),
        );
        account.blame(topology, end, directory.port(end, None));
        account
    }

    fn of_silent_peer(&self, topology: &Topology, end: &End, directory: &Directory) -> Account {
        let is_named = !self.timeouts[0].peer.host.is_empty();
        let name = label(end);
        let summary = format!(
            "NCCL on {} timed out on this peer, which logged no port error. Its process may have \
             died, so no cable is blamed.",
            self.witnesses(&end.host).unwrap_or_default()
        );
        let advice = format!(
            "see whether the peer crashed or was killed, in its own log and in `dmesg`. If not, \
             {LOOK_AT_THE_FABRIC}."
        );

        let mut account = Account::new(
            "nccl-silent",
            &name,
            Description::new(&name, summary, advice),
        );
        account.repair(Place::named(host_name(&end.host)));

        if let Cause::Silent(_, Some(death)) = &self.cause {
            account.detail(format!(
                "{}. It is the first end in the log.",
                death.sentence()
            ));
        }
        if let Some(port) = directory.port(end, None) {
            account.detail(format!(
                "Its cable is {}.",
                topology.link_label(port, "<->")
            ));
        }
        if !is_named {
            account.detail(
                "No input says which host has this address. With NCCL_DEBUG=INFO the log does.",
            );
        }
        if self.may_follow {
            account.confidence = Confidence::Low;
            account.detail("It may be a host that had given up after another fault.");
        }
        account
    }

    fn of_deaths(&self) -> Account {
        let peers = names(self.timeouts.iter().map(shown_peer));
        let description = Description::new(
            &peers,
            "NCCL timed out on processes that had already ended, so no cable is blamed.",
            "find out why they ended, in the job's log and in `dmesg` on their hosts.",
        );

        let mut account = Account::new("nccl-ended", "job", description);
        account.severity = Severity::Info;

        if let Cause::Ended(deaths) = &self.cause {
            for death in deaths.iter().take(MAX_NAMED_PORTS) {
                account.detail(death.sentence() + ".");
            }
        }
        account
    }

    fn of_no_common_end(&self) -> Account {
        let first = &self.timeouts[0];
        let location = format!(
            "{} and {}",
            label(&first.from),
            host_name(first.peer_name())
        );
        let summary = "NCCL timed out between these two first. No end stands out, so the fault may \
                       be at either or on the path between them.";
        let advice = format!(
            "see whether the peer crashed or was killed, and add the other ranks' logs. Then \
             {LOOK_AT_THE_FABRIC}."
        );

        let description = Description::new(location, summary, advice);
        let mut account = Account::new("nccl-timeouts", "job", description);
        account.confidence = Confidence::Low;
        account
    }
}

fn of_switch(topology: &Topology, switch: NodeId, failures: &[Failure]) -> Account {
    let name = topology[switch].name();
    let hosts = names(failures.iter().map(|one| one.end.host.as_str()));
    let are_back = failures.iter().all(|one| one.recovery.is_some());

    let ending = if are_back { ", and came back" } else { "" };
    let summary = format!("The ports of {hosts} on this switch went down while NCCL ran{ending}.");
    let advice = "look at the switch, its power and its log before any cable.";

    let mut account = Account::new(
        "nccl-switch",
        &name,
        Description::new(&name, summary, advice),
    );
    if !are_back {
        account.severity = Severity::Critical;
    }

    let ports = failures.iter().filter_map(|one| topology[one.port?].peer);
    account.ports = ports.collect();
    account.repair(Place::of_node(topology, switch));
    account.detail(format!("One such event is at {}.", failures[0].first));
    account
}

/// One finding for all the errors that are not the fabric's.
pub fn misuse(topology: &Arc<Topology>, misuses: &[Remark]) -> Option<Detection> {
    let first = misuses.first()?;
    let kinds: BTreeSet<&str> = misuses.iter().map(|one| one.text.as_str()).collect();
    let hosts: BTreeSet<&str> = misuses.iter().map(|one| one.host).collect();

    let mut description = Description::new(
        names(hosts.iter().copied()),
        format!(
            "NCCL's requests were refused ({}), which no cable or switch causes.",
            listed(kinds, MAX_NAMED_PORTS)
        ),
        "look at the program's buffers, at whether a peer had ended, and at the host's setup for \
         GPUDirect: ACS, the IOMMU and nvidia-peermem.",
    );
    description
        .details
        .push(format!("The first is at {}.", first.at));

    let named = hosts.into_iter().filter(|host| !host.is_empty());
    description.hosts = Some(named.map(host_name).collect());

    let evidence = Worded(description.with("kind", "nccl-program"));
    Some(Detection::new(
        topology,
        "nccl-program",
        Severity::Info,
        evidence,
    ))
}
