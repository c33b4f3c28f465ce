//! Finding the host or the switch that timeouts have in common, where no event names one.

use super::blame::{Case, Cause};
use super::citation::Citation;
use super::directory::{Directory, End, only};
use super::facts::{Facts, Naming, Timeout};
use super::inference::name_peers;
use fabtop_model::NodeId;
use std::collections::{BTreeMap, BTreeSet};

/// With one partner, the fault may as well be the partner's.
const MIN_PARTNERS: usize = 2;

/// One host's part in the timeouts.
#[derive(Default)]
struct Party<'t, 'a> {
    /// The hosts that timed out on it.
    witnesses: BTreeSet<&'t str>,
    /// The hosts and addresses that it timed out on.
    peers: BTreeSet<&'t str>,
    first_on_it: Option<Citation<'a>>,
    first_own: Option<Citation<'a>>,
    has_named_peer: bool,
    timeouts: usize,
}

fn parties<'t, 'a>(timeouts: &'t [Timeout<'a>]) -> BTreeMap<&'t str, Party<'t, 'a>> {
    let mut parties: BTreeMap<&str, Party> = BTreeMap::new();

    for timeout in timeouts {
        let own = parties.entry(&timeout.from.host).or_default();
        own.peers.insert(timeout.peer_name());
        own.first_own.get_or_insert(timeout.at);
        own.has_named_peer |= !timeout.peer.host.is_empty();
        own.timeouts += 1;

        let peer = parties.entry(timeout.peer_name()).or_default();
        peer.witnesses.insert(&timeout.from.host);
        peer.first_on_it.get_or_insert(timeout.at);
        peer.timeouts += 1;
    }

    parties.remove("");
    parties
}

impl Party<'_, '_> {
    fn partners(&self) -> usize {
        self.witnesses.len().max(self.peers.len())
    }

    /// Whether others may have timed out on it only because it had given up on a third.
    fn is_link_in_chain(&self) -> bool {
        let order = self.first_on_it.zip(self.first_own);
        let failed_first = order.is_some_and(|(on_it, own)| !on_it.precedes(own));

        failed_first && self.peers.len() < MIN_PARTNERS && self.peers.is_disjoint(&self.witnesses)
    }

    /// Whether its peers may all be hosts that had given up after that fault.
    fn only_follows(&self, fault: Citation) -> bool {
        let is_later = self.first_own.is_some_and(|own| !own.precedes(fault));
        is_later && !self.has_named_peer && self.witnesses.is_empty()
    }
}

/// Gives a host that times out on several peers the address on which others time out.
pub fn name_cut_off_hosts(
    open: &mut [Timeout],
    earlier_fault: Option<Citation>,
    directory: &Directory,
) {
    let before = open.to_vec();
    let parties = parties(&before);

    let mut hosts: Vec<&str> = parties.keys().copied().collect();
    hosts.retain(|host| {
        let party = &parties[host];
        let follows = earlier_fault.is_some_and(|fault| party.only_follows(fault));
        party.peers.len() >= MIN_PARTNERS && !follows
    });

    // A host with fewer peers that comes last has more likely met hosts that had given up.
    name_peers(open, &hosts, directory, |index, timeout| {
        let suspect = &parties[hosts[index]];
        let witnesses = parties
            .get(timeout.address)
            .map_or(0, |one| one.witnesses.len());
        let is_later = suspect
            .first_own
            .is_some_and(|own| timeout.at.precedes(own));

        suspect.peers.len() >= witnesses || !is_later
    });

    for (timeout, before) in open.iter_mut().zip(&before) {
        if timeout.naming == Naming::Possible {
            timeout.clone_from(before);
        }
    }
}

/// Takes the timeouts of the end that has the most in common, if any stands out.
pub fn take<'a>(
    open: &mut Vec<Timeout<'a>>,
    earlier_fault: Option<Citation>,
    facts: &Facts<'a>,
    directory: &Directory,
) -> Option<Case<'a>> {
    let mut parties = parties(open);
    parties.retain(|_, party| {
        party.partners() >= MIN_PARTNERS
            && !party.is_link_in_chain()
            && !earlier_fault.is_some_and(|fault| party.only_follows(fault))
    });

    let best = parties
        .into_iter()
        .max_by_key(|(_, party)| (party.partners(), party.witnesses.len(), party.timeouts));
    let of_host = best.as_ref().map_or(0, |(_, party)| party.timeouts);
    let best = best.map(|(name, party)| (name.to_owned(), !party.peers.is_empty()));

    if let Some(switch) = common_switch(open, of_host, directory) {
        let crosses =
            |one: &mut Timeout| switches(one, directory).is_some_and(|ends| ends.contains(&switch));
        let timeouts = open.extract_if(.., crosses).collect();
        return Some(Case::new(Cause::Uplinks(switch), timeouts));
    }

    let (name, is_alive) = best?;
    let is_involved = |one: &mut Timeout| one.from.host == name || one.peer_name() == name;
    let timeouts: Vec<Timeout> = open.extract_if(.., is_involved).collect();

    let end = end_of(&name, &timeouts);
    if is_alive {
        return Some(Case::new(Cause::CutOff(end), timeouts));
    }

    let death = facts.deaths.first().filter(|death| death.name == name);
    Some(Case {
        may_follow: earlier_fault.is_some() && timeouts[0].peer.host.is_empty(),
        ..Case::new(Cause::Silent(end, death.cloned()), timeouts)
    })
}

/// The host's end of these timeouts. It has an adapter if they are all on one.
pub fn end_of(host: &str, timeouts: &[Timeout]) -> End {
    let mut adapters = BTreeSet::new();
    for timeout in timeouts {
        if timeout.from.host == host {
            adapters.extend(timeout.from.adapter.clone());
        } else {
            adapters.extend(timeout.far_end().adapter);
        }
    }

    End {
        host: host.into(),
        adapter: only(adapters),
    }
}

/// The switches of the end that timed out, and of its peer.
fn switches(timeout: &Timeout, directory: &Directory) -> Option<[NodeId; 2]> {
    let switch_of = |end: &End| directory.switch(directory.port(end, None)?);

    Some([switch_of(&timeout.from)?, switch_of(&timeout.far_end())?])
}

#[derive(Default)]
struct Crossings<'t> {
    /// Its hosts on which others timed out.
    unreached: BTreeSet<&'t str>,
    timeouts: usize,
    /// Two of its own hosts timed out on each other, which needs no uplink.
    fails_within: bool,
}

/// The switch that more timeouts enter or leave than this many, and than any other switch.
fn common_switch(open: &[Timeout], to_beat: usize, directory: &Directory) -> Option<NodeId> {
    let mut all: BTreeMap<NodeId, Crossings> = BTreeMap::new();

    for timeout in open {
        if let Some([near, far]) = switches(timeout, directory) {
            all.entry(near).or_default().timeouts += 1;

            let entered = all.entry(far).or_default();
            entered.timeouts += 1;
            entered.unreached.insert(timeout.peer_name());
            entered.fails_within |= near == far;
        }
    }

    all.retain(|_, one| one.unreached.len() >= MIN_PARTNERS && !one.fails_within);
    let most = all.values().map(|one| one.timeouts).max()?;

    all.retain(|_, one| one.timeouts == most && most > to_beat);
    only(all.into_keys())
}
