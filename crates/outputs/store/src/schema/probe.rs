//! What a probe measured, as it is stored.

use crate::schema::real::Real;
use crate::schema::words::{Operation, PairFailure};
use fabtop_model::{AbsentRank, Latency, Pair, PortActivity, PortKey, PortRef};
use serde::{Deserialize, Serialize};

/// The stored form of [`Pair`], whose documentation explains the fields.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredPair {
    from: StoredPortRef,
    to: StoredPortRef,
    round: u32,
    half: u8,
    time: i64,
    operation: Operation,
    both_ways: bool,
    size: u32,
    bytes_per_second: Option<Real>,
    latency: Option<StoredLatency>,
    failure: Option<PairFailure>,
}

/// The stored form of [`PortActivity`].
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredActivity {
    port: StoredPortRef,
    errors: Option<u64>,
    peak_stall: Option<Real>,
    peak_use: Option<Real>,
}

/// The stored form of [`AbsentRank`].
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredAbsentRank {
    rank: u32,
    host: Option<String>,
    left_in_round: Option<u32>,
    reason: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct StoredLatency {
    size: u32,
    min: Real,
    median: Real,
    p99: Real,
    max: Real,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct StoredPortRef {
    node: String,
    port: StoredPortKey,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum StoredPortKey {
    Number(u8),
    Interface(String),
}

impl From<&Pair> for StoredPair {
    fn from(pair: &Pair) -> StoredPair {
        StoredPair {
            from: (&pair.from).into(),
            to: (&pair.to).into(),
            round: pair.round,
            half: pair.half,
            time: pair.time,
            operation: pair.operation.into(),
            both_ways: pair.both_ways,
            size: pair.size,
            bytes_per_second: pair.bandwidth.map(Real),
            latency: pair.latency.map(Into::into),
            failure: pair.failure.map(Into::into),
        }
    }
}

impl From<StoredPair> for Pair {
    fn from(pair: StoredPair) -> Pair {
        Pair {
            from: pair.from.into(),
            to: pair.to.into(),
            round: pair.round,
            half: pair.half,
            time: pair.time,
            operation: pair.operation.into(),
            both_ways: pair.both_ways,
            size: pair.size,
            bandwidth: pair.bytes_per_second.map(|real| real.0),
            latency: pair.latency.map(Into::into),
            failure: pair.failure.map(Into::into),
        }
    }
}

impl From<&PortActivity> for StoredActivity {
    fn from(activity: &PortActivity) -> StoredActivity {
        StoredActivity {
            port: (&activity.port).into(),
            errors: activity.errors,
            peak_stall: activity.peak_stall.map(Real),
            peak_use: activity.peak_use.map(Real),
        }
    }
}

impl From<StoredActivity> for PortActivity {
    fn from(activity: StoredActivity) -> PortActivity {
        PortActivity {
            port: activity.port.into(),
            errors: activity.errors,
            peak_stall: activity.peak_stall.map(|real| real.0),
            peak_use: activity.peak_use.map(|real| real.0),
        }
    }
}

impl From<&AbsentRank> for StoredAbsentRank {
    fn from(absent: &AbsentRank) -> StoredAbsentRank {
        StoredAbsentRank {
            rank: absent.rank,
            host: absent.host.clone(),
            left_in_round: absent.left_in_round,
            reason: absent.reason.clone(),
        }
    }
}

impl From<StoredAbsentRank> for AbsentRank {
    fn from(absent: StoredAbsentRank) -> AbsentRank {
        AbsentRank {
            rank: absent.rank,
            host: absent.host,
            left_in_round: absent.left_in_round,
            reason: absent.reason,
        }
    }
}

impl From<Latency> for StoredLatency {
    fn from(latency: Latency) -> StoredLatency {
        StoredLatency {
            size: latency.size,
            min: Real(latency.min),
            median: Real(latency.median),
            p99: Real(latency.p99),
            max: Real(latency.max),
        }
    }
}

impl From<StoredLatency> for Latency {
    fn from(latency: StoredLatency) -> Latency {
        Latency {
            size: latency.size,
            min: latency.min.0,
            median: latency.median.0,
            p99: latency.p99.0,
            max: latency.max.0,
        }
    }
}

impl From<&PortRef> for StoredPortRef {
    fn from(reference: &PortRef) -> StoredPortRef {
        StoredPortRef {
            node: reference.node.to_string(),
            port: match &reference.port {
                PortKey::Number(number) => StoredPortKey::Number(*number),
                PortKey::Interface(name) => StoredPortKey::Interface(name.to_string()),
            },
        }
    }
}

impl From<StoredPortRef> for PortRef {
    fn from(reference: StoredPortRef) -> PortRef {
        PortRef {
            node: reference.node.into(),
            port: match reference.port {
                StoredPortKey::Number(number) => PortKey::Number(number),
                StoredPortKey::Interface(name) => PortKey::Interface(name.into()),
            },
        }
    }
}
