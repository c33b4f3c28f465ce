//! Giving each timeout to a cause.
//!
//! The surest causes take theirs first: ports that failed, then processes that had ended, and then
//! the ends that the rest have in common. A host that times out gives up, so each cause also takes
//! the later timeouts on its victims.

use super::citation::Citation;
use super::common_end;
use super::directory::{Directory, End};
use super::facts::{Death, Facts, Timeout};
use super::failure::Failure;
use super::inference::name_peers;
use fabtop_model::NodeId;
use fabtop_model::text::printable;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

/// So many hosts that lose their ports on one switch together are no coincidence.
const HOSTS_OF_A_SWITCH: usize = 3;

/// What is left after this many common ends has no one cause.
const MAX_COMMON_ENDS: usize = 16;

/// Why connections broke.
pub enum Cause<'a> {
    /// A host's port went down, or its adapter failed.
    Port(Failure<'a>),
    /// Several hosts lost their ports on this switch.
    Switch(NodeId, Vec<Failure<'a>>),
    /// Processes had ended before anything timed out.
    Ended(Vec<Death<'a>>),
    /// Several hosts time out on this one, of which nothing is heard but perhaps its end.
    Silent(End, Option<Death<'a>>),
    /// This host is alive, and reaches none of its peers.
    CutOff(End),
    /// The timeouts are between the hosts of this switch and the others.
    Uplinks(NodeId),
    /// No end stands out.
    Unplaced,
}

/// One cause with its effects.
pub struct Case<'a> {
    pub cause: Cause<'a>,
    pub timeouts: Vec<Timeout<'a>>,
    /// The timeouts that probably came only because the job was failing by then.
    pub followers: Vec<Timeout<'a>>,
    /// Its peer has no name, and may be a host that another fault made give up.
    pub may_follow: bool,
}

impl<'a> Case<'a> {
    pub fn new(cause: Cause<'a>, timeouts: Vec<Timeout<'a>>) -> Case<'a> {
        Case {
            cause,
            timeouts,
            followers: Vec::new(),
            may_follow: false,
        }
    }

    /// The doubt that is left by a peer which could be any host.
    pub fn unnamed_peer(&self) -> Option<String> {
        let timeout = self.timeouts.iter().find(|one| one.peer.host.is_empty())?;
        let is_blamed = matches!(self.cause, Cause::Silent(..) | Cause::Unplaced);

        is_blamed.then(|| {
            format!(
                "no input says which host NCCL timed out on at {}",
                timeout.at
            )
        })
    }

    /// Why the case does not clear the fabric, although it blames none of it.
    pub fn doubt(&self) -> Option<String> {
        let Cause::Ended(deaths) = &self.cause else {
            return None;
        };

        deaths.iter().all(|death| death.is_hearsay).then(|| {
            let name = deaths.first().map_or("", |death| &death.name);
            format!(
                "the logs do not say why {} ended; add its own",
                printable(name)
            )
        })
    }
}

/// Every cause that the logs show.
pub fn cases<'a>(facts: &Facts<'a>, directory: &Directory) -> Vec<Case<'a>> {
    let mut open = facts.timeouts.clone();

    let mut cases = of_ports(&facts.failures, &mut open, directory);
    cases = join_switches(cases, directory);
    take_followers(&mut cases, &mut open);

    cases.extend(of_deaths(facts, &mut open, directory));
    take_followers(&mut cases, &mut open);

    let earlier_fault = first_timeout(&cases).map(|(_, at)| at);
    common_end::name_cut_off_hosts(&mut open, earlier_fault, directory);

    for _ in 0..MAX_COMMON_ENDS {
        let earlier_fault = first_timeout(&cases).map(|(_, at)| at);
        let Some(case) = common_end::take(&mut open, earlier_fault, facts, directory) else {
            break;
        };

        cases.push(case);
        take_followers(&mut cases, &mut open);
    }

    // An address that nobody is known to have may be that of any host that gave up.
    if let Some((index, first)) = first_timeout(&cases) {
        let follows = |one: &mut Timeout| one.peer.host.is_empty() && !one.at.precedes(first);
        cases[index].followers.extend(open.extract_if(.., follows));
    }
    if !open.is_empty() {
        cases.push(Case::new(Cause::Unplaced, open));
    }

    cases
}

/// The index of the first case that has timeouts, and the first of those.
fn first_timeout<'a>(cases: &[Case<'a>]) -> Option<(usize, Citation<'a>)> {
    let mut cases = cases.iter().enumerate();
    cases.find_map(|(index, case)| Some((index, case.timeouts.first()?.at)))
}

fn may_be_same(one: &Option<String>, other: &Option<String>) -> bool {
    one.is_none() || other.is_none() || one == other
}

fn of_ports<'a>(
    failures: &[Failure<'a>],
    open: &mut Vec<Timeout<'a>>,
    directory: &Directory,
) -> Vec<Case<'a>> {
    let mut cases = Vec::new();
    let mut by_host: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, failure) in failures.iter().enumerate() {
        cases.push(Case::new(Cause::Port(failure.clone()), Vec::new()));
        if !failure.end.host.is_empty() {
            by_host.entry(&failure.end.host).or_default().push(index);
        }
    }

    let explains = |index: usize, adapter: &Option<String>, at: Citation| {
        may_be_same(&failures[index].end.adapter, adapter) && failures[index].may_explain(at)
    };
    let failure_at = |end: &End, at: Citation| {
        let mut on_host = by_host.get(end.host.as_str())?.iter().copied();
        on_host.find(|&index| explains(index, &end.adapter, at))
    };

    // A host's own timeouts go first, since they say nothing of their peers.
    for timeout in mem::take(open) {
        match failure_at(&timeout.from, timeout.at) {
            Some(index) => cases[index].timeouts.push(timeout),
            None => open.push(timeout),
        }
    }

    let hosts: Vec<&str> = failures.iter().map(|one| one.end.host.as_str()).collect();
    name_peers(open, &hosts, directory, |index, timeout| {
        explains(index, &timeout.from.adapter, timeout.at)
    });

    // NCCL may cross rails, so a port that stays down will do where no GID rules it out.
    let lasting_failure_of_peer = |timeout: &Timeout| {
        let mut on_host = by_host.get(timeout.peer.host.as_str())?.iter().copied();
        on_host.find(|&index| {
            failures[index].recovery.is_none() && explains(index, &timeout.peer.adapter, timeout.at)
        })
    };

    for timeout in mem::take(open) {
        let on_rail = failure_at(&timeout.far_end(), timeout.at);
        match on_rail.or_else(|| lasting_failure_of_peer(&timeout)) {
            Some(index) => cases[index].timeouts.push(timeout),
            None => open.push(timeout),
        }
    }

    for case in &mut cases {
        case.find_port_by_rail(directory);
    }
    cases
}

impl Case<'_> {
    /// Before 2.20 an event names no adapter, but the timeouts may all be on one rail.
    fn find_port_by_rail(&mut self, directory: &Directory) {
        let Cause::Port(failure) = &mut self.cause else {
            return;
        };

        if failure.end.adapter.is_none() && failure.port.is_none() {
            failure.end = common_end::end_of(&failure.end.host, &self.timeouts);
            failure.port = directory.port(&failure.end, None);
        }
    }
}

/// Makes one case of the ports that went down together on one switch.
fn join_switches<'a>(of_ports: Vec<Case<'a>>, directory: &Directory) -> Vec<Case<'a>> {
    let mut cases = Vec::new();
    let mut by_switch: BTreeMap<NodeId, Vec<(Failure, Case)>> = BTreeMap::new();

    for case in of_ports {
        if let Cause::Port(failure) = &case.cause
            && !failure.is_of_adapter
            && let Some(switch) = failure.port.and_then(|port| directory.switch(port))
        {
            let on_switch = by_switch.entry(switch).or_default();
            on_switch.push((failure.clone(), case));
        } else {
            cases.push(case);
        }
    }

    let logged_hosts = directory.logged_hosts_by_switch();
    for (switch, members) in by_switch {
        let (failures, members): (Vec<Failure>, Vec<Case>) = members.into_iter().unzip();

        let hosts: BTreeSet<&str> = failures.iter().map(|one| one.end.host.as_str()).collect();
        let are_all = hosts.len() > 1 && logged_hosts.get(&switch) == Some(&hosts.len());
        let first = failures[0].first;
        let is_apart =
            |one: &Failure| one.first.long_precedes(first) || first.long_precedes(one.first);

        if (are_all || hosts.len() >= HOSTS_OF_A_SWITCH) && !failures.iter().any(is_apart) {
            let timeouts = members.into_iter().flat_map(|case| case.timeouts);
            cases.push(Case::new(
                Cause::Switch(switch, failures),
                timeouts.collect(),
            ));
        } else {
            cases.extend(members);
        }
    }

    cases
}

/// Every process ends once a connection breaks, so only an end before the first timeout counts.
fn of_deaths<'a>(
    facts: &Facts<'a>,
    open: &mut Vec<Timeout<'a>>,
    directory: &Directory,
) -> Option<Case<'a>> {
    let mut first_timeouts = BTreeMap::new();
    for timeout in &facts.timeouts {
        first_timeouts.entry(timeout.at.run).or_insert(timeout.at);
    }
    let first_of_all = facts.timeouts.first()?.at;

    let mut deaths: BTreeMap<&str, Vec<&Death>> = BTreeMap::new();
    for death in &facts.deaths {
        let first = first_timeouts.get(&death.at.run).unwrap_or(&first_of_all);
        if death.at.precedes(*first) && !death.at.long_precedes(*first) {
            deaths.entry(&death.name).or_default().push(death);
        }
    }

    let explanation = |name: &str, timeout: &Timeout| {
        let mut known = deaths.get(name)?.iter().copied();
        known.find(|death| death.at.precedes(timeout.at))
    };
    let is_address = |name: &&str| name.contains(['.', ':']);

    let hosts: Vec<&str> = deaths
        .keys()
        .copied()
        .filter(|name| !is_address(name))
        .collect();
    name_peers(open, &hosts, directory, |index, timeout| {
        explanation(hosts[index], timeout).is_some()
    });

    let mut causes: BTreeMap<&str, Death> = BTreeMap::new();
    let is_explained = |timeout: &mut Timeout| {
        let names = [timeout.peer_name(), timeout.address, ""];
        let Some(death) = names.iter().find_map(|name| explanation(name, timeout)) else {
            return false;
        };

        causes.entry(&death.name).or_insert_with(|| death.clone());
        true
    };

    let timeouts: Vec<Timeout> = open.extract_if(.., is_explained).collect();
    let cause = Cause::Ended(causes.into_values().collect());
    (!timeouts.is_empty()).then(|| Case::new(cause, timeouts))
}

/// Moves to each case the later timeouts on the hosts that it made give up, and so on.
fn take_followers<'a>(cases: &mut [Case<'a>], open: &mut Vec<Timeout<'a>>) {
    let mut by_peer: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, timeout) in open.iter().enumerate() {
        if !timeout.peer.host.is_empty() {
            by_peer.entry(&timeout.peer.host).or_default().push(index);
        }
    }

    let mut owners = vec![None; open.len()];
    for (owner, case) in cases.iter().enumerate() {
        let mut given_up: Vec<&Timeout> = case.timeouts.iter().rev().collect();

        while let Some(cause) = given_up.pop() {
            for index in by_peer.remove(cause.from.host.as_str()).unwrap_or_default() {
                let later = &open[index];
                if !later.at.precedes(cause.at) && !cause.at.long_precedes(later.at) {
                    owners[index] = Some(owner);
                    given_up.push(later);
                }
            }
        }
    }

    for (timeout, owner) in mem::take(open).into_iter().zip(owners) {
        match owner {
            Some(owner) => cases[owner].followers.push(timeout),
            None => open.push(timeout),
        }
    }
}
