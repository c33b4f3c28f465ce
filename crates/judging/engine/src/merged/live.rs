//! Live collectors, read in turn.

use crate::Combiner;
use fabtop_model::{Collector, Frame, Layout, Problem, Topology};
use std::sync::Arc;

pub(super) struct LiveInputs {
    collectors: Vec<Box<dyn Collector>>,
    /// The last frame of each collector. One that has only a topology keeps an empty frame.
    frames: Vec<Frame>,
    combiner: Combiner,
}

impl LiveInputs {
    pub fn new(collectors: Vec<Box<dyn Collector>>, combiner: Combiner) -> LiveInputs {
        let mut frames = Vec::new();
        for collector in &collectors {
            frames.push(Frame::empty(Layout::new(collector.topology(), []), 0));
        }

        LiveInputs {
            collectors,
            frames,
            combiner,
        }
    }
}

impl Collector for LiveInputs {
    fn topology(&self) -> Arc<Topology> {
        let mut topologies = Vec::new();
        for collector in &self.collectors {
            topologies.push(collector.topology());
        }

        self.combiner.topology(topologies.iter().map(Arc::as_ref))
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        let mut any_was_read = false;
        for (collector, own_frame) in self.collectors.iter_mut().zip(&mut self.frames) {
            any_was_read |= collector.read(own_frame, problems);
        }

        if any_was_read {
            let frames: Vec<&Frame> = self.frames.iter().collect();
            self.combiner.combine(&frames, frame);
        }
        any_was_read
    }

    fn conclude(&mut self) {
        for collector in &mut self.collectors {
            collector.conclude();
        }
    }
}
