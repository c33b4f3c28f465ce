//! The checks. Each is one module, with its detection, its evidence, its wording and its tests.
//!
//! A check does no I/O, and knows neither where its input came from nor what kind of fabric it
//! describes. To add one, write its module and list it in [`REGISTRY`].

mod audit;
mod congestion;
mod counter_saturated;
mod link_errors;
mod link_flapping;
mod no_counters;
mod slow_host;
#[cfg(test)]
mod watching;

use fabtop_engine::Definition;

/// Every check, in the order in which findings of equal severity are listed.
pub const REGISTRY: &[Definition] = &[
    congestion::ROOTS,
    audit::CREDIT_LOOP,
    congestion::DEADLOCKS,
    audit::SUBNET_MANAGER,
    audit::DUPLICATE_GUID,
    audit::DUPLICATE_LID,
    audit::ROUTE_UNREACHABLE,
    slow_host::CHECK,
    link_flapping::CHECK,
    link_errors::TOTALS,
    link_errors::RISES,
    audit::LINK_DEGRADED,
    audit::LINK_NOT_ACTIVE,
    audit::UNRESPONSIVE_NODE,
    no_counters::CHECK,
    audit::TOPOLOGY_MISMATCH,
    audit::LINK_MISMATCH,
    audit::PARTITION,
    audit::ROUTE_IMBALANCE,
    audit::FIRMWARE_MISMATCH,
    audit::DUPLICATE_DESCRIPTION,
    counter_saturated::CHECK,
];
