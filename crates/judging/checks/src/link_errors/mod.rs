//! `link-errors`: what the error counters at a cable's two ends say.

mod background;
mod counts;
mod rises;
mod standards;
#[cfg(test)]
mod tests;
mod totals;
#[cfg(test)]
mod totals_tests;

use crate::{link_ber, pauses};
use fabtop_engine::Definition;
use fabtop_model::{Counter, Fault, Finding, Needs, Role};

const NAME: &str = "link-errors";

/// Errors that were already counted when the watch began.
pub const TOTALS: Definition = Definition::of_totals(NAME, Needs::COUNTERS, totals::judge);

/// Errors that rise during the watch.
pub const RISES: Definition = Definition::of_windows::<rises::RisingErrors>(NAME, Needs::COUNTERS);

/// Whether the cable's bit errors, or a storm that causes its discards, are a finding already.
pub fn is_told_by_others(finding: &Finding, others: &[Finding]) -> bool {
    let is_of_discards = finding.evidence.contains_key("only_discards");

    link_ber::tells_of_the_cable(finding, others)
        || (is_of_discards && pauses::has_storm_on_cable(finding, others))
}

/// What a counter says of its link. The transport's errors belong to `rdma-errors`.
fn fault_of_link(counter: &Counter) -> Option<Fault> {
    match counter.role {
        Role::Error(fault) if !fault.is_of_transport() => Some(fault),
        _ => None,
    }
}
