//! The checks. Each is one module, with its detection, its evidence, its wording and its tests.
//!
//! A check does no I/O, and knows neither where its input came from nor what kind of fabric it
//! describes. To add one, write its module and list it in [`REGISTRY`].

mod absent_hosts;
mod congestion;
mod congestion_marks;
mod counter_saturated;
mod credit_loop;
mod design;
mod duplicate_description;
mod duplicate_guid;
mod duplicate_lid;
mod failover;
mod firmware_mismatch;
mod lid_missing;
mod link_ber;
mod link_degraded;
mod link_down;
mod link_errors;
mod link_flapping;
mod link_loopback;
mod link_mismatch;
mod link_not_active;
mod lost_planes;
mod manager_files;
mod module_health;
mod multicast;
mod nccl_log;
mod no_counters;
mod node_health;
mod partition;
mod pauses;
mod rdma_errors;
mod route_imbalance;
mod route_unreachable;
mod slow_ethernet;
mod slow_host;
mod slow_path;
mod slow_rank;
mod subnet_manager;
mod switch_health;
mod topology_mismatch;
mod unresponsive_node;

// These hold what several checks share.
mod advice;
mod drop_cause;
mod duplicates;
mod like_links;
mod measured;
mod overlap;
mod per_subnet;
mod route_audit;
mod tally;
mod transitions;

// These hold fabrics for the tests.
#[cfg(test)]
mod auditing;
#[cfg(test)]
mod ethernet;
#[cfg(test)]
mod watching;

use fabtop_engine::{Definition, Reach};

pub use node_health::is_seen_from_host;
pub use topology_mismatch::plan_problems;

/// Every check, in the order in which findings of equal severity are listed.
pub const REGISTRY: &[Definition] = &[
    paused(pauses::OLD_STORMS),
    pauses::STORMS.explaining_others(),
    congestion::ROOTS
        .relying_on_rates()
        .giving_way(pauses::is_root_of_storm),
    pauses::UNFOLLOWED.secondary(),
    credit_loop::CHECK,
    congestion::DEADLOCKS.secondary().relying_on_rates(),
    managed(subnet_manager::CHECK.reaching(Reach::Everyone)),
    failover::CHECK.reaching(Reach::Everyone),
    manager_files::OPTIONS,
    manager_files::LOG,
    link_down::CHECK,
    duplicate_guid::CHECK,
    manager_files::DUPLICATES,
    managed(duplicate_lid::CHECK),
    managed(route_unreachable::CHECK),
    managed(multicast::CHECK),
    inferred(design::ADAPTERS),
    inferred(node_health::ADAPTERS),
    node_health::VANISHED,
    node_health::HOST_SETUP,
    congestion::FABRIC_LOAD.relying_on_rates(),
    paused(congestion_marks::CHECK).giving_way(congestion_marks::is_told_by_root),
    rdma_errors::TOTALS,
    rdma_errors::RISES,
    nccl_log::CHECK,
    slow_rank::CHECK.reaching(Reach::Victims),
    slow_rank::INSPECTOR,
    slow_host::CHECK
        .relying_on_rates()
        .giving_way(slow_host::is_told_by_rank),
    slow_path::CHECK.giving_way(slow_path::is_told_by_degraded_link),
    absent_hosts::CHECK.secondary(),
    link_flapping::CHECK,
    manager_files::FLAPS,
    link_ber::TROUBLE.secondary(),
    link_ber::CHECK,
    link_ber::WINDOWS.secondary(),
    link_errors::TOTALS.giving_way(link_errors::is_told_by_others),
    link_errors::RISES.secondary(),
    manager_files::LINK_TRAPS,
    module_health::CHECK,
    module_health::FLAGS.secondary(),
    switch_health::CHECK,
    link_degraded::CHECK,
    link_not_active::CHECK,
    managed(lid_missing::CHECK),
    unresponsive_node::CHECK.giving_way(route_unreachable::is_cut_off),
    no_counters::CHECK.secondary(),
    topology_mismatch::CHECK,
    inferred(design::RAILS),
    inferred(design::UPLINKS),
    link_loopback::CHECK,
    managed(link_mismatch::CHECK),
    managed(partition::CHECK),
    manager_files::PARTITIONS,
    manager_files::BAD_P_KEYS,
    managed(route_imbalance::CHECK),
    firmware_mismatch::CHECK,
    duplicate_description::CHECK,
    counter_saturated::CHECK,
];

/// A check that holds hosts or switches against their likes. It names all the hosts that suffer.
const fn inferred(check: Definition) -> Definition {
    check
        .reaching(Reach::Victims)
        .giving_way(overlap::is_known_better)
}

/// A check of what a subnet manager sets up.
const fn managed(check: Definition) -> Definition {
    check.only_on(|fabric| fabric.has_subnet_manager())
}

/// A check of pauses or marks.
const fn paused(check: Definition) -> Definition {
    check.only_on(|fabric| fabric.has_pauses())
}
