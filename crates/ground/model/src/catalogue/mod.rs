//! The counters that fabtop knows, with their units, widths, roles and other names.

mod drivers;
mod ethernet;
pub mod mpi;

pub use ethernet::PRIORITIES;

use crate::fabric::tofu;
use crate::{Counter, Fault, Measure, Role, SeriesKind, Unit, text};
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// The histogram of codewords by the number of symbols that forward error correction mended.
pub const FEC_HISTOGRAM: &str = "fec_corrected_symbols";

/// InfiniBand counts data in words of four bytes, at any link width.
const WORD_BYTES: f64 = 4.0;

const SYMBOL: Role = Role::Error(Fault::Symbol);
const PHYSICAL: Role = Role::Error(Fault::Physical);
const DOWNED: Role = Role::Error(Fault::Downed);
const DROPPED: Role = Role::Error(Fault::Dropped);
const ELSEWHERE: Role = Role::Error(Fault::Elsewhere);

/// InfiniBand's port counters: the name, the width of the narrow form, and the role.
const INFINIBAND: &[(&str, u8, Role)] = &[
    ("PortXmitData", 32, Role::SentBytes),
    ("PortRcvData", 32, Role::ReceivedBytes),
    ("PortXmitPkts", 32, Role::SentPackets),
    ("PortRcvPkts", 32, Role::ReceivedPackets),
    ("PortXmitWait", 32, Role::Stall),
    ("SymbolErrorCounter", 16, SYMBOL),
    ("LinkErrorRecoveryCounter", 8, PHYSICAL),
    ("LinkDownedCounter", 8, DOWNED),
    ("PortRcvErrors", 16, PHYSICAL),
    ("PortRcvRemotePhysicalErrors", 16, ELSEWHERE),
    ("PortRcvSwitchRelayErrors", 16, ELSEWHERE),
    ("PortXmitDiscards", 16, DROPPED),
    ("PortXmitConstraintErrors", 8, DROPPED),
    ("PortRcvConstraintErrors", 8, DROPPED),
    ("LocalLinkIntegrityErrors", 4, PHYSICAL),
    ("ExcessiveBufferOverrunErrors", 4, PHYSICAL),
    ("VL15Dropped", 16, ELSEWHERE),
    ("QP1Dropped", 16, ELSEWHERE),
    ("PortUnicastXmitPkts", 64, Role::Other),
    ("PortUnicastRcvPkts", 64, Role::Other),
    ("PortMulticastXmitPkts", 64, Role::Other),
    ("PortMulticastRcvPkts", 64, Role::Other),
];

/// Other tools' names for them, beyond those that differ only in case and punctuation.
const ALIASES: &[(&str, &str)] = &[
    ("XmtData", "PortXmitData"),
    ("XmitData", "PortXmitData"),
    ("RcvData", "PortRcvData"),
    ("XmtPkts", "PortXmitPkts"),
    ("XmitPkts", "PortXmitPkts"),
    ("RcvPkts", "PortRcvPkts"),
    ("XmtWait", "PortXmitWait"),
    ("XmitWait", "PortXmitWait"),
    ("SymbolError", "SymbolErrorCounter"),
    ("SymbolErrors", "SymbolErrorCounter"),
    ("LinkErrorRecovery", "LinkErrorRecoveryCounter"),
    ("LinkRecovers", "LinkErrorRecoveryCounter"),
    ("LinkDowned", "LinkDownedCounter"),
    ("LinkDownCounter", "LinkDownedCounter"),
    ("RcvErrors", "PortRcvErrors"),
    ("RcvRemotePhysErrors", "PortRcvRemotePhysicalErrors"),
    ("RcvSwRelayErrors", "PortRcvSwitchRelayErrors"),
    ("XmtDiscards", "PortXmitDiscards"),
    ("PortXmitDiscard", "PortXmitDiscards"),
    ("XmtConstraintErrors", "PortXmitConstraintErrors"),
    ("RcvConstraintErrors", "PortRcvConstraintErrors"),
    ("LinkIntegrityErrors", "LocalLinkIntegrityErrors"),
    ("ExcBufOverrunErrors", "ExcessiveBufferOverrunErrors"),
    ("ExcessiveBufferErrors", "ExcessiveBufferOverrunErrors"),
    ("UnicastXmitPkts", "PortUnicastXmitPkts"),
    ("UnicastRcvPkts", "PortUnicastRcvPkts"),
    ("MulticastXmitPkts", "PortMulticastXmitPkts"),
    ("MulticastRcvPkts", "PortMulticastRcvPkts"),
];

static BY_KEY: LazyLock<HashMap<String, Counter>> = LazyLock::new(|| {
    let mut by_key = HashMap::new();

    let groups = [
        infiniband_counters(),
        drivers::counters(),
        ethernet::counters(),
        Measure::all().into_iter().map(Measure::counter).collect(),
        tofu::counters(),
    ];
    for counter in groups.into_iter().flatten() {
        by_key.insert(key(&counter.name), counter);
    }

    for (alias, name) in ALIASES {
        let counter = by_key[&key(name)].clone();
        by_key.insert(key(alias), counter);
    }

    by_key
});

static ETHERNET_NAMES: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let counters = ethernet::counters().into_iter();
    counters.map(|counter| counter.name).collect()
});

fn entry(name: &str, bits: u8, role: Role) -> Counter {
    Counter {
        role,
        bits,
        unit: unit_of(name, role),
        ..Counter::plain(name)
    }
}

fn infiniband_counters() -> Vec<Counter> {
    let mut counters = Vec::new();

    for &(name, bits, role) in INFINIBAND {
        let mut counter = entry(name, bits, role);
        if counter.unit == Unit::Bytes {
            counter.scale = WORD_BYTES;
        }
        counters.push(counter);
    }

    for lane in 0..16 {
        let name = format!("PortVLXmitWait{lane}");
        counters.push(entry(&name, 16, Role::LaneStall(lane)));
    }

    counters
}

/// What all spellings of one name have in common.
fn key(name: &str) -> String {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    letters.to_ascii_lowercase().replace("packets", "pkts")
}

fn unit_of(name: &str, role: Role) -> Unit {
    let key = key(name);

    match role {
        Role::SentBytes | Role::ReceivedBytes => Unit::Bytes,
        Role::Stall | Role::LaneStall(_) => Unit::Ticks,
        _ if key.ends_with("bytes") || key.ends_with("octets") => Unit::Bytes,
        _ if key.ends_with("pkts") || key.contains("cnp") => Unit::Packets,
        _ => Unit::Events,
    }
}

/// The catalogue's entry for any spelling of a name.
///
/// An ending such as `_64` or `Extended` gives the wide form.
pub fn find(name: &str) -> Option<Counter> {
    let key = key(name);
    if let Some(counter) = BY_KEY.get(&key) {
        return Some(counter.clone());
    }

    for ending in ["extended", "ext", "64"] {
        if let Some(stem) = key.strip_suffix(ending)
            && let Some(counter) = BY_KEY.get(stem)
        {
            return Some(counter.clone().wide());
        }
    }

    None
}

/// The catalogue's entry, or else a counter that keeps the name.
pub fn counter(name: &str) -> Counter {
    if let Some(counter) = find(name) {
        return counter;
    }

    // The hfi1 driver ends the name of a narrow counter with its width.
    let mut counter = match name.strip_suffix(",32") {
        Some(name) => Counter {
            wraps: true,
            ..entry(name, 32, Role::Other)
        },
        None => entry(name, 64, Role::Other),
    };

    if name.starts_with("active_") || name.starts_with("watermark_") {
        counter.kind = SeriesKind::IntegerGauge;
    }

    counter
}

/// The counter for a name that `ethtool -S` prints.
///
/// An interface's `tx_bytes` misses the RDMA traffic that a driver counts under the same name. So
/// such a name gets `netdev_` before it, and no role.
pub fn of_interface(name: &str) -> Counter {
    match find(name) {
        Some(known) if ETHERNET_NAMES.contains(&known.name) => known,
        Some(_) => entry(&format!("netdev_{name}"), 64, Role::Other),
        None => entry(name, 64, Role::Other),
    }
}

/// Whether a counter's name fits one of the user's patterns. No pattern selects all.
pub fn is_selected(patterns: &[String], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| fits(pattern, name))
}

/// Whether the pattern fits the name as it is, in another spelling, or by an alias.
fn fits(pattern: &str, name: &str) -> bool {
    let pieces: Vec<String> = pattern.split('*').map(key).collect();
    if text::matches(pattern, name) || text::matches(&pieces.join("*"), &key(name)) {
        return true;
    }

    match (find(pattern), find(name)) {
        (Some(wanted), Some(own)) => wanted.name == own.name,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_counter() {
        for name in ["port_xmit_data", "XmtData", "PORT XMIT DATA"] {
            let counter = counter(name);

            assert_eq!(counter.name, "PortXmitData");
            assert_eq!(counter.value(10), 40.0);
        }
    }

    #[test]
    fn an_ending_gives_the_wide_form() {
        assert_eq!(counter("port_rcv_packets").bits, 32);
        assert_eq!(counter("port_rcv_packets_64").bits, 64);
        assert_eq!(counter("PortXmitWaitExtended").bits, 64);
    }

    #[test]
    fn an_unknown_counter_is_kept() {
        let counter = counter("RxDroppedPkts,32");

        assert_eq!(counter.name, "RxDroppedPkts");
        assert_eq!(counter.unit, Unit::Packets);
        assert!(counter.wraps);
    }

    #[test]
    fn patterns_select_by_any_spelling() {
        let selects = |pattern: &str| is_selected(&[pattern.into()], "PortXmitWait");

        assert!(selects("port_xmit_*"));
        assert!(selects("XmtWait"));
        assert!(!selects("PortRcv*"));
    }
}
