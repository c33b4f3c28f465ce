//! What the names of Ethernet's systems and interfaces tell.

use fabtop_model::NodeKind;
use std::net::IpAddr;

/// What stands for the host in the identity of a device of which only the name is known.
pub const UNKNOWN_HOST: &str = "unknown";

/// What stands before the first digit in the names that Linux and drivers give to a host's ports.
const HOST_STEMS: [&str; 11] = [
    "eth", "enp", "ens", "eno", "enP", "em", "bond", "benic", "rdma", "roce", "rail",
];

/// The same for switches, in lower case.
const SWITCH_STEMS: [&str; 6] = ["swp", "ethernet", "etp", "et", "et-", "xe-"];

/// Whether an interface of this name is a switch's or a host's, where the name tells.
pub fn kind_of_interface(name: &str) -> Option<NodeKind> {
    let stem = &name[..name.find(|letter: char| letter.is_ascii_digit())?];
    let lower = stem.to_ascii_lowercase();

    let is_in_slot = name.contains('/') && (lower.starts_with("eth") || lower.ends_with("ge"));
    let is_of_switch = SWITCH_STEMS.contains(&lower.as_str()) || lower.contains("gig");

    if is_of_switch || is_in_slot {
        Some(NodeKind::Switch)
    } else if HOST_STEMS.contains(&stem) || stem.starts_with("enx") {
        Some(NodeKind::Adapter)
    } else {
        None
    }
}

/// Whether the text is a MAC address, as in `02:00:00:00:00:01`.
pub fn is_mac(text: &str) -> bool {
    let is_octet = |part: &str| part.len() == 2 && part.bytes().all(|b| b.is_ascii_hexdigit());

    text.split(':').count() == 6 && text.split(':').all(is_octet)
}

/// A system's name without its domain.
pub fn short_name(system: &str) -> &str {
    match system.split_once('.') {
        Some((short, _)) if system.parse::<IpAddr>().is_err() => short,
        _ => system,
    }
}

/// Whether two names are one system's. Either may lack the domain, but two domains make two.
pub(crate) fn is_same_system(a: &str, b: &str) -> bool {
    a == b || a == short_name(b) || b == short_name(a)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_a_switch_from_a_host() {
        for name in ["swp1s0", "Ethernet4", "Eth1/1", "FourHundredGigE1/0/9"] {
            assert_eq!(kind_of_interface(name), Some(NodeKind::Switch), "{name}");
        }
        for name in ["eth2", "ens14f0np0", "enP2p1s0", "bond0"] {
            assert_eq!(kind_of_interface(name), Some(NodeKind::Adapter), "{name}");
        }
        for name in ["12", "1/5/1", "P12", "IB1/12", "mlx5_0/1x", "uplink"] {
            assert_ne!(kind_of_interface(name), Some(NodeKind::Switch), "{name}");
        }
    }

    #[test]
    fn only_a_lacking_domain_is_overlooked() {
        assert!(is_same_system("gpu01", "gpu01.east"));
        assert!(!is_same_system("gpu01.west", "gpu01.east"));
        assert!(!is_same_system("10", "10.0.0.1"));
    }
}
