//! What the recordings among an input know beyond the readings that were asked for.

use crate::output::Problems;
use fabtop_engine::Combiner;
use fabtop_model::{Finding, FindingState, Frame, Layout, Span, Topology};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

/// These find what has gone, which no reading after its going can show.
const CHECKS_OF_LOSSES: [&str; 3] = ["link-down", "adapter-missing", "unresponsive-node"];

/// The recordings among an input.
#[derive(Default)]
pub struct Recordings {
    /// Those that have readings within `--since` and `--until`.
    pub folders: Vec<PathBuf>,
    /// How many hosts have recorded in them all.
    pub hosts: usize,
    /// The last topologies of those that ended earlier, and that one of these has taken over from.
    pub superseded: Vec<Arc<Topology>>,
}

impl Recordings {
    /// Whether all were made within one job of a scheduler.
    pub fn are_of_one_job(&self) -> bool {
        let folders = self.folders.iter();
        let jobs: BTreeSet<_> = folders.flat_map(|path| fabtop_store::jobs(path)).collect();

        jobs.len() == 1 && !jobs.contains(&None)
    }

    /// The links that the superseded recordings last saw, as a reading without values.
    pub fn earlier_links(&self) -> Option<Frame> {
        if self.superseded.is_empty() {
            return None;
        }

        let latest_first = self.superseded.iter().rev().map(|topology| &**topology);
        let merged = Combiner::default().topology(latest_first);
        let links = fabtop_topology::without_what_changes(&merged);

        Some(Frame::empty(Layout::new(links.into(), []), 0))
    }

    /// The recorders' findings of what had gone before the span began.
    pub fn earlier_losses(&self, span: Span, problems: &mut Problems) -> Vec<Finding> {
        let mut losses = Vec::new();

        for folder in &self.folders {
            let mut open_at = |time| {
                let mut found = Vec::new();
                let findings = fabtop_store::open_findings(folder, time, &mut found);

                problems.extend(found);
                findings.unwrap_or_default()
            };

            let mut at_start = open_at(span.start);
            at_start.retain(|finding| CHECKS_OF_LOSSES.contains(&finding.check.as_str()));
            if at_start.is_empty() {
                continue;
            }

            let at_end = open_at(span.end);
            for mut finding in at_start {
                if at_end.iter().any(|open| open.id == finding.id) {
                    finding.last_seen = Some(span.end);
                } else {
                    finding.state = FindingState::Cleared;
                }
                losses.push(finding);
            }
        }

        losses
    }
}
