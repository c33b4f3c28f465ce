//! `pause-storm`, and the pauses that the search for congestion's roots cannot follow.
//!
//! Either end of a link may count the pauses in one direction. `links` joins both ends' counts,
//! `storm` finds the ports that pause without end, and `unfollowed` accounts for the rest.

mod links;
mod old_storms;
mod storm;
#[cfg(test)]
mod tests;
mod unfollowed;
mod wording;

use crate::overlap;
use fabtop_engine::{Definition, Reach};
use fabtop_model::{Finding, Needs};

const NAME: &str = "pause-storm";

const NO_COUNTERS: &str = "the input has no counters of pauses";

/// The storms that a single dump has counted.
pub const OLD_STORMS: Definition = Definition::of_totals(NAME, Needs::COUNTERS, old_storms::judge);

/// Ports that pause their peers without end.
pub const STORMS: Definition = Definition::of_windows::<storm::Storms>(NAME, Needs::COUNTERS);

/// Pauses whose time the paused port does not count.
pub const UNFOLLOWED: Definition =
    Definition::of_windows::<unfollowed::Unfollowed>("congestion-root", Needs::COUNTERS)
        .reaching(Reach::Victims);

/// Whether a storm on the finding's cable is reported.
pub fn has_storm_on_cable(finding: &Finding, others: &[Finding]) -> bool {
    let mut storms = others.iter().filter(|other| other.check == NAME);
    storms.any(|storm| overlap::covers(storm, finding))
}

/// Whether a root of congestion is only the place where a storm's stalls end.
pub fn is_root_of_storm(root: &Finding, others: &[Finding]) -> bool {
    let kind = root.evidence.get("kind").and_then(|kind| kind.as_str());

    match kind {
        Some("slow-receiver") => has_storm_on_cable(root, others),
        Some("out-of-view" | "undecided" | "standstill") => {
            let mut storms: Vec<&Finding> = others.iter().filter(|one| one.check == NAME).collect();
            storms.retain(|storm| overlap::is_as_pressing(storm, root));

            let is_explained = |port| storms.iter().any(|storm| storm.victims.contains(port));
            !storms.is_empty() && !root.victims.is_empty() && root.victims.iter().all(is_explained)
        }
        _ => false,
    }
}
