//! Naming the peers whose address no input has, from the hosts that are known to be in trouble.

use super::directory::Directory;
use super::facts::{Naming, Timeout};
use std::collections::{BTreeMap, BTreeSet};

/// Each address is held against this many suspects at most. Among more, none would stand out.
const MAX_SUSPECTS: usize = 256;

/// The timeouts on one address, with the suspects that it may belong to.
struct Claim<'a> {
    timeouts: Vec<usize>,
    witnesses: usize,
    host: &'a str,
    is_only_fit: bool,
}

/// Names the peers that can be one of the suspects. `fits` says whether a timeout can be on the
/// suspect with this index.
///
/// A host has one socket address and does not time out on itself. Where several addresses fit one
/// host, it gets the one with the most witnesses.
pub fn name_peers(
    timeouts: &mut [Timeout],
    suspects: &[&str],
    directory: &Directory,
    fits: impl Fn(usize, &Timeout) -> bool,
) {
    let mut by_address: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, timeout) in timeouts.iter().enumerate() {
        if timeout.peer.host.is_empty() {
            by_address.entry(timeout.address).or_default().push(index);
        }
    }

    let unknown = suspects.iter().copied().enumerate();
    let unknown = unknown.filter(|&(_, host)| !host.is_empty() && !directory.knows_socket_of(host));
    let unknown: Vec<(usize, &str)> = unknown.take(MAX_SUSPECTS).collect();

    let mut claims = Vec::new();
    for indices in by_address.into_values() {
        let on_address = || indices.iter().map(|&index| &timeouts[index]);
        let witnesses: BTreeSet<&str> = on_address().map(|one| one.from.host.as_str()).collect();

        let mut fitting = unknown.iter().filter(|&&(suspect, host)| {
            !witnesses.contains(host) && on_address().any(|one| fits(suspect, one))
        });
        if let Some(&(_, host)) = fitting.next() {
            claims.push(Claim {
                is_only_fit: fitting.all(|&(_, other)| other == host),
                witnesses: witnesses.len(),
                timeouts: indices,
                host,
            });
        }
    }

    let mut rivals: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for claim in claims.iter().filter(|claim| claim.is_only_fit) {
        rivals.entry(claim.host).or_default().push(claim.witnesses);
    }
    for witnesses in rivals.values_mut() {
        witnesses.sort_by(|a, b| b.cmp(a));
    }

    for claim in claims {
        let naming = match rivals.get(claim.host).map(Vec::as_slice) {
            _ if !claim.is_only_fit => Naming::Possible,
            Some([most, ..]) if *most > claim.witnesses => continue,
            Some([most, next, ..]) if most == next => Naming::Possible,
            _ => Naming::Inferred,
        };

        for index in claim.timeouts {
            timeouts[index].peer.host = claim.host.into();
            timeouts[index].naming = naming;
        }
    }
}
