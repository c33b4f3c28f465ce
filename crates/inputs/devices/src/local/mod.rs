//! All of this node's devices and processes as one collector.

mod log;
#[cfg(test)]
mod tests;

use crate::apps::Apps;
use crate::budget::Budget;
use crate::filler::Filler;
use crate::hardware::Hardware;
use crate::network::Network;
use crate::rdma::Roster;
use crate::selection::Selection;
use fabtop_model::{Collector, Frame, Layout, Problem, Topology, time};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a reading first checks whether devices or processes have come or gone.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// This node as a live collector. While nothing changes or fails, a reading allocates nothing.
pub struct Local {
    selection: Selection,
    budget: Budget,
    hardware: Hardware,
    roster: Roster,
    network: Network,
    apps: Apps,
    layout: Arc<Layout>,
    next_check: Instant,
}

impl Local {
    /// Finds what the selection asks for. Whatever cannot be read becomes a problem.
    pub fn open(selection: Selection) -> Local {
        Local::open_within(Budget::half_of_free_descriptors(), selection)
    }

    fn open_within(budget: Budget, selection: Selection) -> Local {
        let mut roster = Roster::default();
        let mut network = Network::default();
        let mut local = Local {
            hardware: Hardware::scan(&selection, &budget, &mut roster, &mut network),
            roster,
            network,
            apps: Apps::scan(&selection, &budget),
            layout: Arc::default(),
            next_check: Instant::now() + CHECK_INTERVAL,
            selection,
            budget,
        };

        local.update_layout();
        local
    }

    /// Whether it has found neither a device nor a process.
    pub fn is_empty(&self) -> bool {
        self.layout.owners.is_empty() && self.layout.topology.nodes().is_empty()
    }

    /// The problems of the last scan, for a caller that may take no reading.
    ///
    /// Every reading reports them again, for as long as they hold.
    pub fn take_problems(&mut self) -> Vec<Problem> {
        self.scan_problems().collect()
    }

    fn scan_problems(&self) -> impl Iterator<Item = Problem> {
        let of_hardware = self.hardware.scan.problems.iter();
        of_hardware.chain(&self.apps.scan.problems).cloned()
    }

    /// Scans again for the hardware or the processes, if they have changed.
    fn rescan_if_outdated(&mut self) {
        // The causes of problems are checked each time, so that none is reported once it is over.
        let mut rescan_hardware =
            self.hardware.scan.causes_changed() || self.network.has_stale_names();
        let mut rescan_apps = self.apps.scan.causes_changed();

        let now = Instant::now();
        if now >= self.next_check {
            self.next_check = now + CHECK_INTERVAL;
            rescan_hardware |= self.hardware.is_outdated() || self.network.is_outdated();
            rescan_apps |= self.apps.is_outdated();
        }

        // The old readers go first, so that their descriptors return to the budget.
        if rescan_hardware {
            tracing::debug!("scanning this node's devices again");
            self.hardware = Hardware::default();
            self.hardware = Hardware::scan(
                &self.selection,
                &self.budget,
                &mut self.roster,
                &mut self.network,
            );
        }
        if rescan_apps {
            tracing::debug!("scanning this node's processes again");
            self.apps.rescan(&self.selection, &self.budget);
        }

        if rescan_hardware || rescan_apps {
            self.update_layout();
        }
    }

    fn update_layout(&mut self) {
        let owners = self.hardware.owners().chain(self.apps.owners());
        let layout = Layout::new(self.hardware.topology.clone(), owners);

        // Whatever others have derived from a layout stays good while its `Arc` is the same.
        if layout == self.layout {
            return;
        }

        log::changes(&self.layout, &layout);
        tracing::debug!(
            series = layout.series(),
            descriptors_left = self.budget.available(),
            "listed this node's counters"
        );
        self.layout = layout;
    }
}

impl Collector for Local {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        self.rescan_if_outdated();
        problems.extend(self.scan_problems());

        frame.reset(&self.layout, time::now());
        let mut filler = Filler::new(frame, problems);
        self.hardware.read(&mut self.network, &mut filler);
        self.apps.read(&mut filler);

        true
    }

    /// Makes the next reading check for changes first.
    fn conclude(&mut self) {
        self.next_check = Instant::now();
    }
}
