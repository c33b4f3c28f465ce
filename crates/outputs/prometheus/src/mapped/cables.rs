//! Cables, from tables of LLDP neighbours.

use super::fabric::Fabric;
use super::mapping::Kind;
use super::target::LldpEntry;
use fabtop_model::{NodeKind, PortId, Problem, text};
use fabtop_topology::{is_mac, kind_of_interface};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

const MAX_NAMED_SWITCHES: usize = 3;

/// A neighbour in the table of the system of this name.
pub(super) struct Announcement {
    pub system: String,
    pub entry: LldpEntry,
}

/// Lays the cables that the announcements tell of.
pub(super) fn connect(
    fabric: &mut Fabric,
    mut announcements: Vec<Announcement>,
    problems: &mut Vec<Problem>,
) {
    // A cable that was moved is where it was last seen. An adapter's firmware may announce itself
    // beside its host, but without a name.
    announcements.sort_by_key(|Announcement { entry, .. }| {
        (Reverse(entry.port.millis), entry.system.text.is_empty())
    });

    let mut claims = HashMap::new();
    for Announcement { system, entry } in &announcements {
        *claims.entry(claim(system, entry)).or_insert(0) += 1;
    }

    let mut has_cables = BTreeMap::new();
    for Announcement { system, entry } in &announcements {
        let has_cable = has_cables.entry(system).or_insert(false);

        // One far port cannot be at several near ones, so something in between repeats it.
        if claims[&claim(system, entry)] > 1 {
            continue;
        }

        let names: Vec<String> = entry.interfaces.iter().map(|name| decoded(name)).collect();
        let Some(near) = counted_port(fabric, system, &names) else {
            continue;
        };

        if fabric.topology[near].peer.is_none()
            && let Some(far) = far_port(fabric, entry)
        {
            fabric.topology.connect(near, far);
        }
        *has_cable |= fabric.topology[near].peer.is_some();
    }

    has_cables.retain(|_, has_cable| !*has_cable);
    if !has_cables.is_empty() {
        let systems = text::listed(has_cables.keys(), MAX_NAMED_SWITCHES);
        let message = "no LLDP neighbour fits an interface that has counters; check the mapping's \
                       [lldp], or give the topology as a file";
        problems.push(Problem::new(systems, message));
    }
}

/// What is the same for the entries of one scrape that name one far port.
fn claim<'a>(system: &'a str, entry: &'a LldpEntry) -> (i64, [&'a str; 4]) {
    let texts = [
        system,
        &entry.system.text,
        &entry.chassis.text,
        &entry.port.text,
    ];
    (entry.port.millis, texts)
}

fn counted_port(fabric: &Fabric, system: &str, names: &[String]) -> Option<PortId> {
    let ports = fabric.counted.get(system)?;
    names.iter().find_map(|name| ports.get(name).copied())
}

fn far_port(fabric: &mut Fabric, entry: &LldpEntry) -> Option<PortId> {
    let id = decoded(&entry.port.text);
    let description = decoded(&entry.port_description.text);

    // A Linux host gives its MAC address as the port's id, and the interface as its description.
    let is_one_word = !description.is_empty() && !description.contains(' ');
    let interface = if is_mac(&id) && is_one_word {
        &description
    } else {
        &id
    };

    // This counts only for a neighbour that is not scraped.
    let kind = match kind_of_interface(interface) {
        Some(NodeKind::Switch) => Kind::Switch,
        _ => Kind::Host,
    };

    let names = [&entry.system.text, &entry.chassis.text];
    let name = names.into_iter().find(|name| !name.is_empty())?;
    let system = fabric.directory.enter(&decoded(name), kind);

    counted_port(fabric, &system.name, &[id.clone(), description.clone()])
        .or_else(|| Some(fabric.port(&system, interface)))
}

/// Undoes the hexadecimal in which snmp_exporter gives an octet string: a name, or a MAC address.
fn decoded(text: &str) -> String {
    let octets = || -> Option<Vec<u8>> {
        let digits = text.strip_prefix("0x")?;
        let octet = |start| u8::from_str_radix(digits.get(start..start + 2)?, 16).ok();
        (0..digits.len()).step_by(2).map(octet).collect()
    };
    let Some(octets) = octets() else {
        return text.to_owned();
    };

    let is_in_names = |octet: &u8| octet.is_ascii_alphanumeric() || b"/.-_:".contains(octet);
    if octets.len() == 6 && !octets.iter().all(is_in_names) {
        let pairs: Vec<String> = octets.iter().map(|octet| format!("{octet:02x}")).collect();
        return pairs.join(":");
    }

    String::from_utf8(octets).unwrap_or_else(|_| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_octet_string_is_a_name_or_a_mac_address() {
        assert_eq!(decoded("0x737770313073"), "swp10s");
        assert_eq!(decoded("0x0C42A1000001"), "0c:42:a1:00:00:01");
        assert_eq!(decoded("0xé1"), "0xé1");
        assert_eq!(decoded("Ethernet1/1"), "Ethernet1/1");
    }
}
