//! Several collectors as one.
//!
//! Live collectors are read in turn. Stored ones are put on one timeline, whether they ran side by
//! side, as the nodes of a job do, or one after the other.

mod live;
mod stored;
#[cfg(test)]
mod tests;
mod track;
mod viewpoints;

use crate::Combiner;
use fabtop_model::{Collector, Frame, Nanos, Problem, Topology, Window};
use live::LiveInputs;
use std::sync::Arc;
use stored::Timeline;
pub use viewpoints::Viewpoints;

/// A collector that gives the readings of several others.
pub struct MergedCollector(Box<dyn Collector>);

impl MergedCollector {
    /// Merges collectors that take a fresh reading whenever they are asked.
    pub fn live(collectors: Vec<Box<dyn Collector>>, combiner: Combiner) -> MergedCollector {
        MergedCollector(Box::new(LiveInputs::new(collectors, combiner)))
    }

    /// Merges stored readings by their times, which may differ by `skew` for one moment.
    ///
    /// The topology of `files` has no date, and so applies throughout. That of a recording applies
    /// from its first reading until another recording of the same fabric or node takes over.
    pub fn stored(
        files: Option<Box<dyn Collector>>,
        recordings: Vec<Box<dyn Collector>>,
        combiner: Combiner,
        skew: Nanos,
    ) -> MergedCollector {
        MergedCollector(Box::new(Timeline::new(files, recordings, combiner, skew)))
    }
}

impl Collector for MergedCollector {
    fn topology(&self) -> Arc<Topology> {
        self.0.topology()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        self.0.read(frame, problems)
    }

    fn differences(&mut self) -> Option<Window> {
        self.0.differences()
    }

    fn conclude(&mut self) {
        self.0.conclude();
    }
}
