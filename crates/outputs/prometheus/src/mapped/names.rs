//! One name for each switch and host, however exporters and LLDP spell it.

use super::mapping::Kind;
use super::target::Target;
use fabtop_model::{Problem, text};
use fabtop_topology::short_name;
use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

const MAX_NAMED_TARGETS: usize = 3;

/// A switch or a host that has been met.
#[derive(Clone)]
pub(super) struct System {
    pub name: String,
    pub kind: Kind,
}

/// The systems that have been met, by their names without a domain.
#[derive(Default)]
pub(super) struct Directory(HashMap<String, Vec<System>>);

impl Directory {
    /// The system of this name, with or without its domain. A new one is added, of this kind.
    pub fn enter(&mut self, name: &str, kind: Kind) -> System {
        let namesakes = self
            .0
            .entry(without_domain(name).to_lowercase())
            .or_default();

        let is_same = |known: &&System| known.name.eq_ignore_ascii_case(name);
        if let Some(known) = namesakes.iter().find(is_same) {
            return known.clone();
        }

        // The same name in two domains is two systems.
        if let [only] = &namesakes[..]
            && !(only.name.contains('.') && name.contains('.'))
        {
            return only.clone();
        }

        let name = name.to_owned();
        let system = System { name, kind };
        namesakes.push(system.clone());
        system
    }
}

/// An address with a port has no domain either.
fn without_domain(name: &str) -> &str {
    if name.contains(':') {
        name
    } else {
        short_name(name)
    }
}

/// The host in `udp://leaf01:161`, `[::1]:9100` and the like.
fn without_port(address: &str) -> &str {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    if address.parse::<IpAddr>().is_ok() {
        return address;
    }

    match address.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host.trim_matches(['[', ']']),
        _ => address,
    }
}

/// The name of each of one mapping's targets. Targets that would share one keep their addresses.
pub(super) fn of_targets(targets: &[Target], problems: &mut Vec<Problem>) -> Vec<String> {
    let mut claims = BTreeMap::<&str, Vec<&str>>::new();
    for target in targets {
        claims
            .entry(claim(target))
            .or_default()
            .push(&target.address);
    }

    for (name, addresses) in claims.iter().filter(|(_, addresses)| addresses.len() > 1) {
        let message = format!(
            "several targets have this name, so {} go by their addresses; name them in the \
             mapping's [names], or narrow it with `select`",
            text::listed(addresses, MAX_NAMED_TARGETS)
        );
        problems.push(Problem::new(name, message));
    }

    let name_of = |target: &Target| match claims[claim(target)][..] {
        [_] => claim(target).to_owned(),
        _ => target.address.clone(),
    };
    targets.iter().map(name_of).collect()
}

fn claim(target: &Target) -> &str {
    target
        .name
        .as_deref()
        .unwrap_or(without_port(&target.address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_its_scheme_and_its_port() {
        for (address, host) in [
            ("udp://leaf01:161", "leaf01"),
            ("[2001:db8::1]:9100", "2001:db8::1"),
            ("2001:db8::1", "2001:db8::1"),
            ("gpu01.site", "gpu01.site"),
        ] {
            assert_eq!(without_port(address), host);
        }
    }

    #[test]
    fn a_name_is_found_with_or_without_its_domain_but_not_in_another() {
        let mut directory = Directory::default();
        let mut enter = |name| directory.enter(name, Kind::Switch).name;

        assert_eq!(enter("leaf01.east"), "leaf01.east");
        assert_eq!(enter("LEAF01"), "leaf01.east");
        assert_eq!(enter("leaf01.west"), "leaf01.west");
        assert_eq!(enter("10"), "10");
        assert_eq!(enter("10.0.0.1"), "10.0.0.1");
    }
}
