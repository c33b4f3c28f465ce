//! What each counter means: its unit, width, role and other names.

use crate::tofu;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

/// What an error counter's rise points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Bits damaged on this cable.
    Symbol,
    /// Packets damaged on this cable, or retraining.
    Physical,
    Downed,
    /// Packets dropped by congestion, routing or policy: the cable is not at fault.
    Dropped,
    /// Trouble whose cause is elsewhere, such as a packet damaged on an earlier link.
    Elsewhere,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    SentBytes,
    ReceivedBytes,
    SentPackets,
    ReceivedPackets,
    Stall,
    LaneStall(u8),
    Error(Fault),
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Bytes,
    Packets,
    Seconds,
    Ticks,
    #[default]
    Events,
}

impl Unit {
    pub fn name(self) -> &'static str {
        ["bytes", "packets", "seconds", "ticks", "events"][self as usize]
    }
}

/// Recordings store this type by its field names: add fields, never rename one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counter {
    pub name: String,
    pub role: Role,
    pub unit: Unit,
    /// `unit`s in one count.
    pub scale: f64,
    pub bits: u8,
    /// Starts again from zero at the top, where others stick.
    pub wraps: bool,
    /// A signed level, not a count.
    pub gauge: bool,
    /// The width of the narrow form, where the input does not say which form it holds.
    pub maybe_bits: Option<u8>,
    pub help: String,
}

impl Default for Counter {
    fn default() -> Self {
        let (name, help) = Default::default();
        Counter {
            name,
            role: Role::Other,
            unit: Unit::Events,
            scale: 1.0,
            bits: 64,
            wraps: false,
            gauge: false,
            maybe_bits: None,
            help,
        }
    }
}

fn top(bits: u8) -> u64 {
    u64::MAX >> (64 - bits.clamp(1, 64))
}

impl Counter {
    pub fn plain(name: impl Into<String>) -> Counter {
        Counter { name: name.into(), ..Counter::default() }
    }

    #[inline]
    pub fn top(&self) -> u64 {
        top(self.bits)
    }

    /// The lowest value at which it might be stuck.
    pub fn ceiling(&self) -> u64 {
        top(self.maybe_bits.unwrap_or(self.bits))
    }

    #[inline]
    pub fn is_saturated(&self, raw: u64) -> bool {
        // Every top is all ones, which is far quicker to rule out.
        raw & raw.wrapping_add(1) == 0
            && raw != 0
            && !self.wraps
            && !self.gauge
            && (raw == self.top() || raw == self.ceiling())
    }

    /// The exact integer that was read.
    pub fn integer(&self, raw: u64) -> i128 {
        if self.gauge { (raw as i64).into() } else { raw.into() }
    }

    pub fn value(&self, raw: u64) -> f64 {
        self.integer(raw) as f64 * self.scale
    }

    /// The 64-bit form.
    pub fn wide(self) -> Counter {
        Counter { bits: 64, ..self }
    }

    /// The form for a file that does not say how wide its values are.
    pub fn of_unknown_width(self) -> Counter {
        Counter { bits: 64, maybe_bits: (!self.wraps).then_some(self.bits), wraps: false, ..self }
    }
}

/// Name, narrow width, role, and other names beyond those that differ only in case and punctuation.
const INFINIBAND: &[(&str, u8, Role, &str)] = &[
    ("PortXmitData", 32, Role::SentBytes, "XmtData XmitData"),
    ("PortRcvData", 32, Role::ReceivedBytes, "RcvData"),
    ("PortXmitPkts", 32, Role::SentPackets, "XmtPkts XmitPkts"),
    ("PortRcvPkts", 32, Role::ReceivedPackets, "RcvPkts"),
    ("PortXmitWait", 32, Role::Stall, "XmtWait XmitWait"),
    ("SymbolErrorCounter", 16, Role::Error(Fault::Symbol), "SymbolError SymbolErrors"),
    ("LinkErrorRecoveryCounter", 8, Role::Error(Fault::Physical), "LinkErrorRecovery LinkRecovers"),
    ("LinkDownedCounter", 8, Role::Error(Fault::Downed), "LinkDowned LinkDownCounter"),
    ("PortRcvErrors", 16, Role::Error(Fault::Physical), "RcvErrors"),
    ("PortRcvRemotePhysicalErrors", 16, Role::Error(Fault::Elsewhere), "RcvRemotePhysErrors"),
    ("PortRcvSwitchRelayErrors", 16, Role::Error(Fault::Elsewhere), "RcvSwRelayErrors"),
    ("PortXmitDiscards", 16, Role::Error(Fault::Dropped), "XmtDiscards PortXmitDiscard"),
    ("PortXmitConstraintErrors", 8, Role::Error(Fault::Dropped), "XmtConstraintErrors"),
    ("PortRcvConstraintErrors", 8, Role::Error(Fault::Dropped), "RcvConstraintErrors"),
    ("LocalLinkIntegrityErrors", 4, Role::Error(Fault::Physical), "LinkIntegrityErrors"),
    ("ExcessiveBufferOverrunErrors", 4, Role::Error(Fault::Physical), "ExcBufOverrunErrors ExcessiveBufferErrors"),
    ("VL15Dropped", 16, Role::Error(Fault::Elsewhere), ""),
    ("QP1Dropped", 16, Role::Error(Fault::Elsewhere), ""),
    ("PortUnicastXmitPkts", 64, Role::Other, "UnicastXmitPkts"),
    ("PortUnicastRcvPkts", 64, Role::Other, "UnicastRcvPkts"),
    ("PortMulticastXmitPkts", 64, Role::Other, "MulticastXmitPkts"),
    ("PortMulticastRcvPkts", 64, Role::Other, "MulticastRcvPkts"),
];

/// Drivers' own counters: their names, width and role. Those of 32 bits wrap.
const DRIVERS: &[(&str, u8, Role)] = &[
    ("tx_bytes", 64, Role::SentBytes),
    ("rx_bytes", 64, Role::ReceivedBytes),
    ("tx_pkts sent_pkts", 64, Role::SentPackets),
    ("rx_pkts rcvd_pkts", 64, Role::ReceivedPackets),
    ("rx_drops oos_drop_count", 64, Role::Error(Fault::Dropped)),
    (
        "rx_icrc_encapsulated to_retransmits tcpRetransSegs RcResend retry_exceeded_err out_of_seq_request rdma_read_wr_err rdma_write_wr_err",
        64,
        Role::Error(Fault::Elsewhere),
    ),
    (
        "out_of_buffer out_of_sequence packet_seq_err duplicate_request implied_nak_seq_err local_ack_timeout_err",
        32,
        Role::Error(Fault::Elsewhere),
    ),
    (
        "rnr_nak_retry_err req_cqe_error resp_cqe_error req_transport_retries_exceeded roce_adp_retrans",
        32,
        Role::Error(Fault::Elsewhere),
    ),
    ("roce_slow_restart rx_write_requests rx_read_requests rx_atomic_requests", 32, Role::Other),
];

fn key(name: &str) -> String {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    letters.to_ascii_lowercase().replace("packets", "pkts")
}

fn unit_of(name: &str, role: Role) -> Unit {
    let name = key(name);
    match role {
        Role::SentBytes | Role::ReceivedBytes => Unit::Bytes,
        Role::Stall | Role::LaneStall(_) => Unit::Ticks,
        _ if name.ends_with("bytes") || name.ends_with("octets") => Unit::Bytes,
        _ if name.ends_with("pkts") || name.contains("cnp") => Unit::Packets,
        _ => Unit::Events,
    }
}

static BY_KEY: LazyLock<HashMap<String, Counter>> = LazyLock::new(|| {
    let entry = |name: &str, bits, role| Counter { role, bits, unit: unit_of(name, role), ..Counter::plain(name) };
    let mut all = HashMap::new();
    for &(name, bits, role, aliases) in INFINIBAND {
        let mut counter = entry(name, bits, role);
        // Data counts four-byte words at any link width.
        counter.scale = if counter.unit == Unit::Bytes { 4.0 } else { 1.0 };
        all.extend(aliases.split_whitespace().chain([name]).map(|name| (key(name), counter.clone())));
    }
    for &(names, bits, role) in DRIVERS {
        all.extend(
            names.split(' ').map(|name| (key(name), Counter { wraps: bits == 32, ..entry(name, bits, role) })),
        );
    }
    let lanes = (0..16).map(|lane| entry(&format!("PortVLXmitWait{lane}"), 16, Role::LaneStall(lane)));
    let words =
        ["TxWords", "RxWords"].map(|name| Counter { unit: Unit::Bytes, scale: 4.0, ..Counter::plain(name) });
    let wait = Counter { unit: Unit::Ticks, ..Counter::plain("TxWait") };
    all.extend(
        lanes.chain(tofu::counters()).chain(words).chain([wait]).map(|counter| (key(&counter.name), counter)),
    );
    all
});

/// The catalogue's entry for any spelling of a name. An ending such as `_64` or `Extended` gives the wide form.
pub fn find(name: &str) -> Option<Counter> {
    let key = key(name);
    let wide = || ["extended", "ext", "64"].iter().find_map(|ending| BY_KEY.get(key.strip_suffix(ending)?));
    BY_KEY.get(&key).cloned().or_else(|| Some(wide()?.clone().wide()))
}

/// Whether a counter's name fits one of the user's patterns, in any spelling. No pattern selects all.
pub fn is_selected(patterns: &[String], name: &str) -> bool {
    let fits = |pattern: &String| {
        crate::text::matches(pattern, name)
            || crate::text::matches(&pattern.split('*').map(key).collect::<Vec<_>>().join("*"), &key(name))
    };
    let same =
        |pattern: &String| find(pattern).zip(find(name)).is_some_and(|(wanted, own)| wanted.name == own.name);
    patterns.is_empty() || patterns.iter().any(|pattern| fits(pattern) || same(pattern))
}

/// The catalogue's entry, or else a counter that keeps the name.
pub fn counter(name: &str) -> Counter {
    find(name).unwrap_or_else(|| {
        let gauge = name.starts_with("active_") || name.starts_with("watermark_");
        // hfi1 ends a name with its width.
        let (name, bits) = name.strip_suffix(",32").map_or((name, 64), |name| (name, 32));
        Counter { unit: unit_of(name, Role::Other), gauge, bits, wraps: bits == 32, ..Counter::plain(name) }
    })
}

/// The counters of one owner, with the places of those that play a role. Like owners share one.
#[derive(Debug, PartialEq, Default)]
pub struct CounterSet {
    pub counters: Vec<Counter>,
    pub sent: Option<usize>,
    pub received: Option<usize>,
    pub packets: Option<usize>,
    pub stall: Option<usize>,
    pub lane_stalls: Vec<(u8, usize)>,
    pub errors: Vec<usize>,
}

impl CounterSet {
    pub fn new(counters: Vec<Counter>) -> Arc<CounterSet> {
        let mut set = CounterSet::default();
        for (at, counter) in counters.iter().enumerate().rev() {
            match counter.role {
                Role::SentBytes => set.sent = Some(at),
                Role::ReceivedBytes => set.received = Some(at),
                Role::SentPackets => set.packets = Some(at),
                Role::Stall => set.stall = Some(at),
                Role::LaneStall(lane) => set.lane_stalls.insert(0, (lane, at)),
                Role::Error(_) => set.errors.insert(0, at),
                Role::ReceivedPackets | Role::Other => {}
            }
        }

        Arc::new(CounterSet { counters, ..set })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.counters.iter().position(|counter| counter.name == name)
    }
}
